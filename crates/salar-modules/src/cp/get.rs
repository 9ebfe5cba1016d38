//! Copying sources to a path of the caller's choice.

use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Result, Str, Value, bail, error};
use salar_engine::{Call, Function};
use salar_host::{Attributes, HostMut};

use super::Environment;
use super::cache::{cache, path_or_false};
use crate::fetch::{Checksum, Download, Fetcher, Origin};
use crate::file::Content;

/// Leaves a file that is already right untouched.
pub fn copy(host: &HostMut, from: &Path, to: &Path, attributes: Attributes) -> Result<()> {
    let content = Content::File(from.into());
    if host.is_file(to) && content.is_held_by(host, to)? {
        return Ok(());
    }
    content.write(host, to, attributes.into())
}

/// Returns the file that `dest` stands for, or `None` when its folder is missing and is not to be
/// made.
fn destination(
    host: &HostMut,
    origin: &Origin,
    dest: &str,
    makedirs: bool,
) -> Result<Option<PathBuf>> {
    let mut path = PathBuf::from(dest);
    if dest.ends_with('/') || host.is_dir(dest) {
        path.push(Some(origin.file_name()).filter(|name| !name.is_empty()).unwrap_or("index.html"));
    }
    match path.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        Some(folder) if makedirs => drop(host.mkdirs(folder, Attributes::default())?),
        Some(folder) if !host.is_dir(folder) => return Ok(None),
        _ => {}
    }
    Ok(Some(path))
}

/// Copies a source to `dest`, or into the cache when that is empty.
fn get(
    cx: &Call,
    fetcher: &Fetcher,
    origin: &Origin,
    how: &Download,
    dest: &str,
    makedirs: bool,
) -> Result<Option<PathBuf>> {
    if dest.is_empty() {
        return cache(fetcher, origin, how);
    }
    let Some(file) = fetcher.find(origin, how)? else { return Ok(None) };
    let Some(dest) = destination(&cx.host_mut()?, origin, dest, makedirs)? else { return Ok(None) };
    copy(&cx.host_mut()?, &file, &dest, Attributes::default())?;
    Ok(Some(dest))
}

#[derive(Arguments)]
#[arg(inert(gzip = "files are not compressed on the way"))]
struct Route {
    /// A `salt://` address.
    path: Str,
    /// Where to put it.
    dest: Str,
    #[arg(flatten)]
    environment: Environment,
}

impl Route {
    /// Returns the environment, the path in it and the destination.
    fn resolve(&self, cx: &Call, engine: Option<&str>) -> Result<(Str, Str, String)> {
        let saltenv = self.environment.name(cx);
        let render = |text: &Str| match engine {
            Some(engine) => {
                Fetcher::for_call(cx, &saltenv).render_text(text, "the path", engine, Map::new())
            }
            None => Ok(text.to_string()),
        };
        let (saltenv, path) = Origin::parse(&render(&self.path)?, &saltenv)?.in_roots()?;
        Ok((saltenv, path, render(&self.dest)?))
    }
}

/// Copy a file of the file roots, and return where it went, or empty text if there is none.
#[derive(Arguments)]
pub struct GetFile {
    #[arg(flatten)]
    route: Route,
    /// Make the folders above `dest`.
    #[arg(default)]
    makedirs: bool,
    /// Render `path` and `dest`, but not the file, with this engine.
    template: Option<Str>,
}

impl Function for GetFile {
    fn call(self, cx: &Call) -> Result<Value> {
        let (saltenv, path, dest) = self.route.resolve(cx, self.template.as_deref())?;
        if cx.files().fetch(&saltenv, &path)?.is_none() {
            return Ok("".into());
        }
        let (fetcher, origin) =
            (Fetcher::for_call(cx, &saltenv), Origin::Roots { saltenv: saltenv.clone(), path });
        get(cx, &fetcher, &origin, &Download::default(), &dest, self.makedirs).map(path_or_false)
    }
}

/// Copy a folder of the file roots into `dest`, and return the paths of the copies.
#[derive(Arguments)]
pub struct GetDir {
    #[arg(flatten)]
    route: Route,
    /// Render `path` and `dest`, but not the files, with this engine.
    template: Option<Str>,
}

impl Function for GetDir {
    fn call(self, cx: &Call) -> Result<Value> {
        let (saltenv, path, dest) = self.route.resolve(cx, self.template.as_deref())?;
        let (fetcher, listing) =
            (Fetcher::for_call(cx, &saltenv), cx.files().list(&saltenv, &path)?);
        if let Some(link) = listing.broken_links().next() {
            bail!("salt://{link} is a link that leads nowhere, or in a circle");
        }
        let above = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        let place = |path: &str| format!("{dest}/{}", path.strip_prefix(above).unwrap_or(path));
        let mut made = Vec::new();
        for file in &listing.files {
            let origin = Origin::Roots { saltenv: saltenv.clone(), path: file.into() };
            get(cx, &fetcher, &origin, &Download::default(), &place(file), true)?;
            made.push(place(file));
        }
        for folder in &listing.empty_folders {
            cx.host_mut()?.mkdirs(place(folder), Attributes::default())?;
            made.push(place(folder));
        }
        made.sort();
        Ok(made.into())
    }
}

/// Render a source into a file, and return its path, or empty text if there is no such source.
#[derive(Arguments)]
pub struct GetTemplate {
    /// An address or a local path.
    path: Str,
    /// Where to put the result. A new file gets the mode `0600`.
    dest: Str,
    /// The engine.
    #[arg(default = "jinja")]
    template: Str,
    #[arg(flatten)]
    environment: Environment,
    /// Make the folders above `dest`.
    #[arg(default)]
    makedirs: bool,
    /// Variables for the template.
    context: Option<Map>,
    /// Further variables.
    #[arg(extra)]
    variables: Map,
}

impl Function for GetTemplate {
    fn call(self, cx: &Call) -> Result<Value> {
        let saltenv = self.environment.name(cx);
        let fetcher = Fetcher::for_call(cx, &saltenv);
        let how = Download::default();
        let origin = fetcher.origin(&self.path)?;
        if !matches!(origin, Origin::Web(_)) && fetcher.find(&origin, &how)?.is_none() {
            return Ok("".into());
        }
        self.variables.update(&self.context.unwrap_or_default());
        let bytes = fetcher.render(&origin, &how, &self.template, self.variables)?;
        let in_cache = format!("{}/rendered/", cx.settings().process.cachedir.display());
        let (dest, makedirs) =
            if self.dest.is_empty() { (&*in_cache, true) } else { (&*self.dest, self.makedirs) };
        let Some(dest) = destination(&cx.host_mut()?, &origin, dest, makedirs)? else {
            return Ok("".into());
        };
        if !matches!(origin, Origin::Web(_))
            && cx.host.real_path(fetcher.file(&origin, &how)?) == cx.host.real_path(&dest)
        {
            bail!("the template {origin} is `dest` itself, and rendering it would destroy it");
        }
        cx.host_mut()?.write_from(&dest, &bytes[..], Attributes::mode(0o600))?;
        Ok(dest.into())
    }
}

/// Copy or download a source, and return where it went, or false if there is no such file.
#[derive(Arguments)]
pub struct GetUrl {
    /// An address. A local path is returned as it is.
    path: Str,
    /// Where to put it; by default in the cache. With null, the content is returned.
    #[arg(default = "")]
    dest: Option<Str>,
    #[arg(flatten)]
    environment: Environment,
    /// Make the folders above `dest`.
    #[arg(default)]
    makedirs: bool,
    /// What a download must hash to.
    source_hash: Option<Str>,
}

impl Function for GetUrl {
    fn call(self, cx: &Call) -> Result<Value> {
        let saltenv = self.environment.name(cx);
        let fetcher = Fetcher::for_call(cx, &saltenv);
        let origin = fetcher.origin(&self.path)?;
        let checksum = self.source_hash.as_deref().map(Checksum::parse).transpose()?;
        let how = Download { checksum, ..Download::default() };
        let got = match self.dest.as_deref() {
            None => text(&fetcher, &origin, &how),
            Some(_) if matches!(origin, Origin::Local(_)) => {
                cache(&fetcher, &origin, &how).map(path_or_false)
            }
            Some(dest) => get(cx, &fetcher, &origin, &how, dest, self.makedirs).map(path_or_false),
        };
        if self.dest.as_deref() != Some("") {
            fetcher.forget(&origin)?;
        }
        got
    }
}

/// Return the text of a source, or false if there is no such file.
#[derive(Arguments)]
pub struct GetFileStr {
    /// An address or a local path.
    path: Str,
    #[arg(flatten)]
    environment: Environment,
}

impl Function for GetFileStr {
    fn call(self, cx: &Call) -> Result<Value> {
        let saltenv = self.environment.name(cx);
        let fetcher = Fetcher::for_call(cx, &saltenv);
        text(&fetcher, &fetcher.origin(&self.path)?, &Download::default())
    }
}

fn text(fetcher: &Fetcher, origin: &Origin, how: &Download) -> Result<Value> {
    let file = fetcher.find(origin, how)?.filter(|file| fetcher.host.is_file(file));
    let Some(bytes) = file.map(|file| fetcher.host.read(file)).transpose()?.flatten() else {
        return Ok(false.into());
    };
    String::from_utf8(bytes).map(Value::from).map_err(|_| error!("{origin} is not UTF-8 text"))
}
