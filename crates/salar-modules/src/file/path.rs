//! Paths as users write them, and Python's operations on them.

use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use salar_data::{Error, FromValue, Map, Prerequisite, Result, Str, Value, bail, error};
use salar_engine::{Outcome, Plan, Verdict};
use salar_host::{Attributes, Host, HostMut};

/// A path with `~` and `~user` expanded. As a state's `name`, it also names the outcome.
#[derive(Clone)]
pub struct UserPath(Str);

impl FromValue for UserPath {
    const KIND: &'static str = "path";

    #[expect(clippy::disallowed_methods, reason = "arguments are read before there is a host")]
    fn from_value(value: Value) -> Result<Self> {
        let text = Str::from_value(value)?;
        let Some(rest) = text.strip_prefix('~') else { return Ok(Self(text)) };
        let (user, below) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let home = match user {
            "" => Host::new().home(),
            user => Host::new().user(user).ok().map(|user| user.home.clone()),
        };
        let Some(home) = home else { return Ok(Self(text)) };
        let expanded = format!("{}{below}", home.trim_end_matches('/'));
        Ok(Self(if expanded.is_empty() { "/".into() } else { expanded.into() }))
    }
}

impl UserPath {
    pub fn new(path: &Path) -> Self {
        Self(path.to_string_lossy().as_ref().into())
    }

    pub fn text(&self) -> &Str {
        &self.0
    }

    /// Returns the path if it is absolute, and otherwise an error that says why it is not.
    pub fn absolute(&self) -> Result<&Self> {
        match self.0.strip_prefix('~').and_then(|rest| rest.split('/').next()) {
            Some(user) => Err(error!("the home of the user `{user}` in {self} is unknown")
                .missing(Prerequisite::User(user.to_string()))),
            None if self.is_absolute() => Ok(self),
            None => bail!("`{self}` is not an absolute path"),
        }
    }

    /// Returns the path without trailing slashes, which would make the system look through a link.
    pub fn trimmed(&self) -> &Path {
        self.components().as_path()
    }

    /// Replaces `$NAME` and `${NAME}`, where the variable is set.
    pub fn with_variables(&self, host: &Host) -> Self {
        let mut pieces = self.0.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (name, rest) = braced.unwrap_or(piece.split_at(end.unwrap_or(piece.len())));
            match host.env(name) {
                Some(value) => text.extend([&value, rest]),
                None => text.extend(["$", piece]),
            }
        }
        Self(text.into())
    }

    /// Returns the error that says that the path does not exist.
    pub fn absent(&self) -> Error {
        error!("{self} does not exist").missing(Prerequisite::path(self))
    }

    /// Returns a plan that changes nothing. `predicate` completes a sentence that starts with the
    /// path.
    pub fn unchanged<Work>(&self, predicate: &str) -> Plan<Work> {
        Plan::settled(self.outcome(Verdict::Success, predicate))
    }

    /// Returns the outcome of a dry run, whose comment is the path and then `predicate`.
    pub fn pending(&self, predicate: &str, changes: Map) -> Outcome {
        self.outcome(Verdict::Pending, predicate).changes(changes)
    }

    /// Returns a success whose comment is the path and then `predicate`.
    pub fn done(&self, predicate: &str, changes: Map) -> Outcome {
        self.outcome(Verdict::Success, predicate).changes(changes)
    }

    /// Returns an outcome that is named after the path. Its comment is the path and then
    /// `predicate`.
    pub fn outcome(&self, result: Verdict, predicate: &str) -> Outcome {
        Outcome::new(result, [&self.0, " ", predicate].concat()).named(&self.0)
    }
}

impl Deref for UserPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        Path::new(self.0.as_str())
    }
}

impl AsRef<Path> for UserPath {
    fn as_ref(&self) -> &Path {
        self
    }
}

impl fmt::Display for UserPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Returns the folder above a path, or the path itself if there is none.
pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Sees to it that the folder of `path` exists: by making it, if `makedirs`, or else by failing.
pub fn ensure_parent(
    host: &HostMut,
    path: &Path,
    makedirs: bool,
    attributes: Attributes,
) -> Result<()> {
    let folder = parent(path);
    if makedirs {
        host.mkdirs(folder, attributes)?;
    } else if !host.is_dir(folder) {
        return Err(error!("the folder {} does not exist", folder.display())
            .hint("set `makedirs: True` to make it")
            .missing(Prerequisite::path(folder)));
    }
    Ok(())
}

/// Refuses to put `source` in the place of `target` when clearing that place would destroy it.
pub fn refuse_overlap(host: &Host, source: &Path, target: &Path) -> Result<()> {
    let (from, to) = (place_of(host, source), place_of(host, target));
    if from.starts_with(&to) || to.starts_with(&from) || host.real_path(source).starts_with(&to) {
        bail!(
            "{} and {} overlap: one is, or lies in, the other",
            source.display(),
            target.display()
        );
    }
    Ok(())
}

/// Returns where the entry that `path` names really is. A link in that place is not followed.
pub fn place_of(host: &Host, path: &Path) -> PathBuf {
    match path.file_name() {
        Some(name) => host.real_path(parent(path)).join(name),
        None => host.real_path(path),
    }
}

/// Normalizes a path as Python's `os.path.normpath` does.
pub fn normalize(path: &str) -> String {
    let slashes = path.len() - path.trim_start_matches('/').len();
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match (part, parts.last()) {
            ("..", Some(last)) if *last != ".." => drop(parts.pop()),
            ("..", None) if slashes > 0 => {}
            _ => parts.push(part),
        }
    }
    let normal = "/".repeat(if slashes == 2 { 2 } else { slashes.min(1) }) + &parts.join("/");
    if normal.is_empty() { ".".into() } else { normal }
}

/// Splits a path as Python's `os.path.split` does.
pub fn split(path: &str) -> (&str, &str) {
    let (head, tail) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let trimmed = head.trim_end_matches('/');
    (if trimmed.is_empty() { head } else { trimmed }, tail)
}
