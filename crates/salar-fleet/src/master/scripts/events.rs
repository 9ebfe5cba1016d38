//! Salt's two event sockets, on which a script reads the bus and adds to it.

use std::io::{ErrorKind, Write};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use salar_data::{Context, Map, Result, Value, bail, error, map, pack};

use crate::daemon::control::{self, Connection};
use crate::daemon::{Event, Service, Subscription, host, spawn};
use crate::fields::Fields;
use crate::master::Master;
use crate::note::note;

/// What stands between an event's tag and its data.
const TAG_END: &[u8] = b"\n\n";
/// How often the files of old jobs are looked for.
const SWEEP: Duration = Duration::from_secs(3600);

/// The socket that scripts read events from, and those that do.
pub(super) struct Listeners {
    socket: UnixListener,
    subscriptions: Mutex<Vec<Weak<Subscription>>>,
}

fn check_user(connection: &Connection) -> Result<()> {
    if ![0, host().uid()].contains(&connection.peer_uid()?) {
        bail!("only the master's user may use the event sockets");
    }
    Ok(())
}

impl Listeners {
    pub(super) fn bind(path: &Path) -> Result<Self> {
        let socket = control::listen(path)?;
        socket.set_nonblocking(true).context(|| path.display())?;
        Ok(Self { socket, subscriptions: Mutex::default() })
    }

    /// Subscribes every script that has connected. This comes before each job of a script, which has
    /// connected first so as to miss no return.
    pub(super) fn admit(&self, master: &Master) -> Result<()> {
        let mut all = self.subscriptions.lock();
        all.retain(|subscription| subscription.strong_count() > 0);
        loop {
            let connection = match self.socket.accept() {
                Ok((stream, _)) => Connection::accepted(stream),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Err(error) => return Err(error).context(|| "cannot accept a connection"),
            };
            if check_user(&connection).is_err() {
                continue;
            }
            let subscription = master.bus.subscribe(vec!["*".into()]);
            all.push(Arc::downgrade(&subscription));
            let has_prefix = master.config().delegation.local_client_length_prefix;
            spawn("script events", move || {
                if let Err(error) = feed(&connection, &subscription, has_prefix) {
                    note!(Debug, "a script went away", cause = error);
                }
            })?;
        }
    }

    /// Calls `act` with the subscription of each script.
    pub(super) fn each(&self, act: impl Fn(&Subscription)) {
        self.subscriptions.lock().iter().filter_map(Weak::upgrade).for_each(|it| act(&it));
    }
}

/// Writes events to a script until it goes away.
fn feed(connection: &Connection, subscription: &Subscription, has_prefix: bool) -> Result<()> {
    while !connection.is_abandoned() {
        let Some(Event { tag, data, .. }) = subscription.next_event(Duration::from_secs(5))? else {
            continue;
        };
        let body = [tag.as_bytes(), TAG_END, &pack::encode(&data)?].concat();
        let message = map! { "head" => Map::new(), "body" => Value::bytes(body) }.into();
        let bytes = if has_prefix { control::frame(&message) } else { pack::encode(&message) }?;
        connection.stream().write_all(&bytes).context(|| "cannot send an event")?;
    }
    Ok(())
}

/// Puts the events that a script sends on the bus.
pub(super) fn take(master: &Master, mut connection: Connection) -> Result<()> {
    check_user(&connection)?;
    loop {
        let body = connection.receive()?.bytes("body")?;
        let end = body.windows(TAG_END.len()).position(|pair| pair == TAG_END);
        let (tag, rest) = body.split_at(end.ok_or_else(|| error!("an event has no tag"))?);
        let data = pack::decode(&rest[TAG_END.len()..])?.as_map().cloned().unwrap_or_default();
        master.bus.fire(&String::from_utf8_lossy(tag), data);
    }
}

/// The service that admits the scripts which only listen, and removes the files of old jobs.
pub(super) struct Doorman(pub Arc<Master>);

impl Service for Doorman {
    fn name(&self) -> &'static str {
        "scripts"
    }

    fn run(&mut self) -> Result<()> {
        let Some(listeners) = self.0.scripts.listeners.get() else { return Ok(()) };
        let mut sweep = Instant::now();
        loop {
            if sweep <= Instant::now() {
                sweep = Instant::now() + SWEEP;
                if let Err(error) = self.0.remove_old_files_of_scripts() {
                    note!(Warn, "the files of old jobs stay behind", cause = error);
                }
            }
            let timeout = Timespec::try_from(sweep.saturating_duration_since(Instant::now())).ok();
            // Whatever ends the wait, the socket is then asked without waiting.
            let _ = poll(&mut [PollFd::new(&listeners.socket, PollFlags::IN)], timeout.as_ref());
            listeners.admit(&self.0)?;
        }
    }
}
