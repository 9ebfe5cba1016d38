//! What a piece of work looks at. Drift repair watches it, and a saved plan vouches for it.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use salar_data::hash::Algorithm;

thread_local! {
    static TAKEN: RefCell<Option<Footprint>> = const { RefCell::new(None) };
}

/// A footprint lists what one thread has looked at.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// The path that the work is about, if it names one.
    pub target: Option<PathBuf>,
    pub paths: Vec<PathBuf>,
    /// These folders were listed.
    pub folders: Vec<PathBuf>,
    /// systemd was asked about these units.
    pub units: Vec<String>,
    /// A command was run, which may have looked at anything.
    pub has_run: bool,
    /// These files are where content comes from.
    pub sources: Vec<PathBuf>,
    /// These are the digests of content that came from no file, such as a template's output.
    pub digests: Vec<Vec<u8>>,
}

/// A guard that gives the thread its earlier footprint back, after a panic too.
struct Outer(Option<Footprint>);

impl Drop for Outer {
    fn drop(&mut self) {
        TAKEN.set(self.0.take());
    }
}

/// Does `work`, and adds what it looks at to `footprint`.
pub fn take<T>(footprint: &mut Footprint, work: impl FnOnce() -> T) -> T {
    let _outer = Outer(TAKEN.replace(Some(std::mem::take(footprint))));
    let result = work();
    *footprint = TAKEN.take().unwrap_or_default();
    result
}

/// Adds to this thread's footprint, if one is being taken.
pub fn note(add: impl FnOnce(&mut Footprint)) {
    TAKEN.with_borrow_mut(|taken| taken.as_mut().map(add));
}

/// Notes a file that content comes from.
pub fn note_source(path: &Path) {
    note(|footprint| footprint.sources.push(path.into()));
}

/// Notes content that comes from no file.
pub fn note_content<T: AsRef<[u8]>>(content: impl FnOnce() -> T) {
    note(|footprint| footprint.digests.push(Algorithm::Sha256.digest(content().as_ref())));
}

pub(crate) fn looked_at(path: &Path) {
    note(|footprint| {
        if footprint.paths.last().is_none_or(|last| last != path) {
            footprint.paths.push(path.into());
        }
    });
}
