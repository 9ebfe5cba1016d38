use salar_data::{Error, Severity};

use crate::{Chunk, Record};

/// What a run tells whoever is watching it.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// A fault that belongs to no one state's result, such as one in compiling.
    Problem(Severity, &'a Error),
    /// This many states are about to run.
    Planned(usize),
    Started(&'a Chunk),
    Finished(&'a Record),
}

pub trait Observer: Send + Sync {
    /// `depth` is 1 for the job's own run, and more for a run that a state or template started.
    fn observe(&self, depth: usize, event: Event);
}
