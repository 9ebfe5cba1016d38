//! Tells the observer and the master of drift. A master that is away holds up no repair.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use salar_data::{Map, Severity, error, map};

use crate::{Event, Record, Scope};

/// This many events wait for the master, and later ones are dropped.
const BACKLOG: usize = 1000;

/// A reporter passes on what a watch finds and does.
pub(super) struct Reporter {
    scope: Scope,
    events: SyncSender<(String, Map)>,
}

impl Reporter {
    pub(super) fn new(scope: &Scope) -> Self {
        let ((events, waiting), sender) = (sync_channel::<(String, Map)>(BACKLOG), scope.clone());
        let send = move || {
            for (tag, data) in waiting {
                match sender.events().fire(&tag, &data.into()) {
                    Ok(true) => {}
                    // There is no master.
                    Ok(false) => return,
                    Err(error) => log::warn!("the event `{tag}` was not sent: {error}"),
                }
            }
        };
        // Without the thread, the master hears nothing.
        let _ = std::thread::Builder::new().spawn(send);
        Self { scope: scope.clone(), events }
    }

    pub(super) fn say(&self, text: &str) {
        self.scope.events().relay(1, Event::Notice(text));
    }

    pub(super) fn warn(&self, warning: &salar_data::Error) {
        self.scope.events().relay(1, Event::Problem(Severity::Warning, warning));
    }

    fn fire(&self, what: &str, record: &Record) {
        let data = map! { "function" => &record.function, "ret" => record.redacted(self.scope.secrets()).to_salt() };
        let _ = self.events.try_send((format!("salar/drift/{}/{what}", self.scope.id()), data));
    }

    /// Reports a state that was `applied` or `repaired`, or that was `found` to differ.
    pub(super) fn tell(&self, what: &str, record: &Record) {
        self.scope.events().relay(1, Event::Finished(record));
        self.fire(what, record);
    }

    pub(super) fn tell_of_fight(&self, record: &Record, pause: Duration) {
        let verb = if record.failed() { "failing" } else { "drifting" };
        let warning =
            error!("`{}` keeps {verb}, so its next repair waits {} s", record.id, pause.as_secs());
        self.warn(
            &warning.hint("another program may be changing it, or the state may never settle"),
        );
        self.fire("slowed", record);
    }
}
