//! Turns the system's I/O errors into messages that name the action and the path.

use std::io;
use std::path::Path;

use salar_data::{Error, ErrorKind, Prerequisite};

/// Says that `path` could not be treated as `verb` says, and why: "cannot read /etc/x: ...".
pub fn failure(verb: &str, path: &Path, cause: impl Into<io::Error>) -> Error {
    let cause = cause.into();
    let error = Error::new(format!("cannot {verb} {}: {}", path.display(), describe(&cause)));
    let kind = match cause.kind() {
        io::ErrorKind::NotFound => ErrorKind::Missing(Prerequisite::path(path)),
        io::ErrorKind::PermissionDenied => ErrorKind::Denied,
        _ => ErrorKind::Failed,
    };
    error.with_kind(kind).caused_by(cause)
}

/// Works like [`failure`], for making `path`: what can be missing is its folder.
pub(crate) fn creation_failure(verb: &str, path: &Path, cause: impl Into<io::Error>) -> Error {
    let cause = cause.into();
    let folder = folder_of(path);
    if cause.kind() == io::ErrorKind::NotFound && !folder.exists() {
        let message = format!(
            "cannot {verb} {}: the folder {} does not exist",
            path.display(),
            folder.display()
        );
        return Error::new(message).missing(Prerequisite::path(folder));
    }
    failure(verb, path, cause)
}

/// Returns the folder that holds `path`, which is `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ if path.is_absolute() => path,
        _ => Path::new("."),
    }
}

/// Returns the system's words for a cause, without its number.
pub(crate) fn describe(cause: &io::Error) -> String {
    let text = cause.to_string();
    match text.split_once(" (os error") {
        Some((words, _)) => words.to_lowercase(),
        None => text,
    }
}

/// Turns "there is no such path" into `None`.
pub(crate) fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Ok(value) => Ok(Some(value)),
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(None),
        Err(cause) => Err(cause),
    }
}
