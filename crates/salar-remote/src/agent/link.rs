//! The agent's end of the pipe.

use std::io::Write;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use salar_data::secrets::fit_to_log;
use salar_data::{Context, Map, Result, Severity, map};
use salar_engine::{Event, Observer, Status};

use crate::message::Message;

/// The agent's end of the connection to its controller.
pub(super) struct Link {
    inbox: Mutex<Receiver<Message>>,
    /// The bytes that go out with the next message.
    held: Mutex<Vec<u8>>,
    /// How many threads wait for the controller, and since when any has.
    waits: Mutex<(usize, Instant)>,
    /// If there is a limit, a controller that takes longer has been cut off.
    pub patience: Mutex<Option<Duration>>,
}

/// An exchange is one question and its replies. States that run side by side ask in turn.
pub(super) struct Exchange<'a>(MutexGuard<'a, Receiver<Message>>, &'a Link);

impl Exchange<'_> {
    pub(super) fn next(&self) -> Result<Message> {
        self.1.waiting(|| self.0.recv()).context(|| "the controller has gone")
    }
}

impl Link {
    pub(super) fn new(inbox: Receiver<Message>) -> Self {
        Self {
            inbox: Mutex::new(inbox),
            held: Mutex::default(),
            waits: Mutex::new((0, Instant::now())),
            patience: Mutex::default(),
        }
    }

    fn waiting<T>(&self, wait: impl FnOnce() -> T) -> T {
        let mut waits = self.waits.lock();
        *waits = (waits.0 + 1, if waits.0 == 0 { Instant::now() } else { waits.1 });
        drop(waits);
        let result = wait();
        self.waits.lock().0 -= 1;
        result
    }

    /// Tells whether the controller has kept the agent waiting for longer than it may.
    pub(super) fn is_stalled(&self) -> bool {
        let (count, since) = *self.waits.lock();
        count > 0 && self.patience.lock().is_some_and(|limit| since.elapsed() > limit)
    }

    pub(super) fn send(&self, message: &Message) -> Result<()> {
        let mut held = self.held.lock();
        message.send(&mut *held)?;
        let mut out = std::io::stdout().lock();
        let sent =
            self.waiting(|| out.write_all(&std::mem::take(&mut *held)).and_then(|()| out.flush()));
        sent.context(|| "the connection broke")
    }

    pub(super) fn next(&self) -> Result<Message> {
        self.inbox.lock().recv().context(|| "the controller has gone")
    }

    pub(super) fn ask(&self, kind: &str, fields: Map) -> Result<Exchange<'_>> {
        let exchange = Exchange(self.inbox.lock(), self);
        self.send(&Message::new(kind, fields)).map(|()| exchange)
    }

    /// News is not worth failing for: if the controller has gone, the process is ending anyway.
    fn tell(&self, kind: &str, fields: Map) {
        let _ = self.send(&Message::new(kind, fields));
    }
}

impl Observer for Link {
    fn observe(&self, depth: usize, event: Event) {
        // Each write wakes three programs on its way, and the next state starts at once.
        let can_wait = matches!(event, Event::Finished(it) if it.status() == Status::Unchanged);
        let (kind, fields) = match event {
            Event::Problem(severity, error) => (
                "problem",
                map! { "error" => error.to_value(), "fatal" => severity == Severity::Error },
            ),
            Event::Refused(error) => ("refused", map! { "error" => error.to_value() }),
            Event::Planned(count) => ("planned", map! { "count" => count }),
            Event::Started { id, function } => {
                ("started", map! { "id" => id, "function" => function })
            }
            // Every controller takes this kind of message, and may overlook its text.
            Event::Progress(text) => ("alive", map! { "progress" => text }),
            Event::Notice(text) => ("alive", map! { "progress" => text, "is_notice" => true }),
            Event::Finished(record) => ("finished", map! { "record" => record.to_wire() }),
        };
        fields.insert("depth", depth);
        if can_wait {
            let _ = Message::new(kind, fields).send(&mut *self.held.lock());
        } else {
            self.tell(kind, fields);
        }
    }
}

/// A logger that sends the agent's messages to the controller.
struct Log(Arc<Link>);

/// Sends the log to the controller.
pub(super) fn start_log(link: &Arc<Link>, level: &str) {
    static LOG: OnceLock<Log> = OnceLock::new();
    if log::set_logger(LOG.get_or_init(|| Log(link.clone()))).is_ok() {
        log::set_max_level(level.parse().unwrap_or(log::LevelFilter::Warn));
    }
}

impl log::Log for Log {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        salar_engine::may_log(metadata)
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            self.0.tell(
                "log",
                map! { "level" => record.level().as_str(), "text" => fit_to_log(record.args().to_string()) },
            );
        }
    }

    fn flush(&self) {}
}
