//! What a job tells whoever is watching it.

use salar_data::{Error, Result, Severity, Value};

use super::Scope;
use crate::Record;

/// An event is news of a run, for the job's observer.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// There is a fault that no result and no returned value will show, such as a warning from the
    /// compiler.
    Problem(Severity, &'a Error),
    /// Nothing will run, for this reason. The function returns the reason too.
    Refused(&'a Error),
    /// This many states are about to run.
    Planned(usize),
    /// A state starts.
    Started { id: &'a str, function: &'a str },
    /// A state is still at work: this is what it waits for, or what its command printed last.
    Progress(&'a str),
    /// The user should know this before the run goes on, although it is no fault.
    Notice(&'a str),
    /// A state has ended.
    Finished(&'a Record),
}

/// An observer shows or passes on the events of a job.
pub trait Observer: Send + Sync {
    /// Takes an event. `depth` is 1 for the job's own run, and more for a run inside that.
    fn observe(&self, depth: usize, event: Event);
}

/// The way out of a job for its events. It hides the job's secrets in all that passes.
pub struct Events<'a>(&'a Scope);

impl Scope {
    /// Returns the way to the job's observer and to the master's bus.
    pub fn events(&self) -> Events<'_> {
        Events(self)
    }
}

impl Events<'_> {
    /// Tells the job's observer.
    pub fn notify(&self, event: Event) {
        self.relay(0, event);
    }

    /// Passes on an event of a run that is `depth` levels inside this one.
    pub fn relay(&self, depth: usize, event: Event) {
        let secrets = self.0.secrets();
        let show = |event: Event| self.0.job().observer.observe(self.0.depth() + depth, event);
        match event {
            _ if self.0.0.is_silent && !matches!(event, Event::Refused(_)) => {}
            _ if secrets.is_empty() || self.0.settings().output.show_secrets => show(event),
            Event::Problem(severity, error) => {
                show(Event::Problem(severity, &error.redacted(secrets)))
            }
            Event::Refused(error) => show(Event::Refused(&error.redacted(secrets))),
            Event::Planned(_) => show(event),
            Event::Started { id, function } => {
                show(Event::Started { id: &secrets.redact(id), function })
            }
            Event::Progress(text) => show(Event::Progress(&secrets.redact(text))),
            Event::Notice(text) => show(Event::Notice(&secrets.redact(text))),
            Event::Finished(record) => show(Event::Finished(&record.redacted(secrets))),
        }
    }

    /// Puts an event on the master's bus, and returns false if there is no master. What was decrypted
    /// is hidden here. The master hides the other secrets from all but its reactor.
    pub fn fire(&self, tag: &str, data: &Value) -> Result<bool> {
        let secrets = &self.0.job().decrypted;
        self.0.job().upstream.fire(&secrets.redact(tag), secrets.redact_value(data))
    }
}
