use salar_data::secrets::KNOWN;
use salar_data::{Error, Severity};

use crate::Record;

/// What a run tells whoever is watching it.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// A fault that no result and no returned value will show, such as a warning from the compiler.
    Problem(Severity, &'a Error),
    /// A reason why nothing will run. The function returns it too.
    Refused(&'a Error),
    /// This many states are about to run.
    Planned(usize),
    Started {
        id: &'a str,
        function: &'a str,
    },
    Finished(&'a Record),
}

impl Event<'_> {
    /// Hands it to `show` without the decrypted values that this process knows.
    pub(crate) fn redacted(self, show: impl FnOnce(Event)) {
        match self {
            _ if KNOWN.is_empty() => show(self),
            Self::Problem(severity, error) => show(Event::Problem(severity, &error.redacted())),
            Self::Refused(error) => show(Event::Refused(&error.redacted())),
            Self::Planned(_) => show(self),
            Self::Started { id, function } => {
                show(Event::Started { id: &KNOWN.redact(id), function })
            }
            Self::Finished(record) => show(Event::Finished(&record.redacted())),
        }
    }
}

pub trait Observer: Send + Sync {
    /// `depth` is 1 for the job's own run, and more for a run that a state or template started.
    fn observe(&self, depth: usize, event: Event);
}
