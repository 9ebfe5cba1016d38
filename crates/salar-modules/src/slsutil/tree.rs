//! Looking for paths in the file roots.

use salar_data::{Arguments, Result, Str, Value, bail};
use salar_engine::{Call, Function};

fn is_file(cx: &Call, saltenv: &str, path: &str) -> Result<bool> {
    Ok(is_normal(path) && cx.files().fetch(saltenv, path)?.is_some())
}

fn is_folder(cx: &Call, saltenv: &str, path: &str) -> Result<bool> {
    Ok(path == "."
        || is_normal(path)
            && cx.files().list(saltenv, path)?.folders.iter().any(|folder| folder == path))
}

fn is_path(cx: &Call, saltenv: &str, path: &str) -> Result<bool> {
    Ok(is_file(cx, saltenv, path)? || is_folder(cx, saltenv, path)?)
}

/// Tells whether a path has no empty, `.` or `..` part. Salt looks the text up in a listing, so no
/// other spelling of a path is found.
fn is_normal(path: &str) -> bool {
    path.split('/').all(|step| !matches!(step, "" | "." | ".."))
}

fn steps(path: &str) -> Vec<&str> {
    let mut steps = Vec::new();
    for step in path.split('/').filter(|step| !matches!(*step, "" | ".")) {
        if step != ".." || steps.pop_if(|last| *last != "..").is_none() {
            steps.push(step);
        }
    }
    steps
}

/// Tell whether the file roots hold a file (`file_exists`), a folder (`dir_exists`) or either.
#[derive(Arguments)]
pub struct Exists<const FILE: bool, const FOLDER: bool> {
    /// The path below the roots.
    path: Str,
    /// The environment.
    #[arg(default = "base")]
    saltenv: Str,
}

impl<const FILE: bool, const FOLDER: bool> Function for Exists<FILE, FOLDER> {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { path, saltenv } = self;
        Ok((FILE && is_file(cx, &saltenv, &path)? || FOLDER && is_folder(cx, &saltenv, &path)?)
            .into())
    }
}

/// Find a name in a folder of the file roots, or in the nearest folder above it.
#[derive(Arguments)]
pub struct Findup {
    /// The folder to start in, such as `tpldir`.
    startpath: Option<Str>,
    /// A name, or several in order of preference.
    filenames: Vec<Str>,
    /// The environment.
    #[arg(default = "base")]
    saltenv: Str,
}

impl Function for Findup {
    fn call(self, cx: &Call) -> Result<Value> {
        let start = self.startpath.unwrap_or_default();
        let folders = steps(&start);
        if !folders.is_empty() && !is_path(cx, &self.saltenv, &folders.join("/"))? {
            bail!("the file roots have no `{start}`");
        }
        for depth in (0..=folders.len()).rev() {
            for name in &self.filenames {
                let path = steps(&format!("{}/{name}", folders[..depth].join("/"))).join("/");
                if is_path(cx, &self.saltenv, &path)? {
                    return Ok(path.into());
                }
            }
        }
        bail!("`{}` is neither in `{start}` nor above it", self.filenames.join("` or `"))
    }
}
