//! What the master and the minion share as processes: their user, folders, threads and end.

mod bounded_queue;
mod bus;
pub(crate) mod control;
mod service;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

pub(crate) use bounded_queue::BoundedQueue;
pub(crate) use bus::Bus;
pub use bus::{Event, Subscription};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use salar_data::{Context, Map, Result, bail, error, limits};
use salar_host::{Attributes, Host, HostMut, Lock};
pub use service::Service;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::fields::Fields;
use crate::note::note;

/// Returns a host for the daemon's own files.
pub(crate) fn host() -> HostMut {
    HostMut::new(Host::new())
}

/// Makes a folder that only its owner may enter. Those above it are open as usual.
pub(crate) fn private_folder(path: &Path) -> Result<()> {
    let host = host();
    if !host.is_dir(path) {
        host.mkdirs(path.parent().unwrap_or(path), Attributes::default())?;
        host.mkdirs(path, Attributes::mode(0o700))?;
    }
    Ok(())
}

/// Returns salar's own part of Salt's cache folder, which Salt does not look at.
pub(crate) fn own_folder(opts: &Map) -> Result<PathBuf> {
    let folder = opts.field::<PathBuf>("cachedir")?.join("salar");
    private_folder(&folder).map(|()| folder)
}

/// Becomes the `user` of the configuration, so that what is written belongs to that user.
pub fn assume_user(opts: &Map) -> Result<()> {
    let host = host();
    let Some(name) = opts.text("user").filter(|_| host.uid() == 0) else { return Ok(()) };
    let user = host.user(&name).context(|| "`user`")?;
    if user.uid == 0 {
        return Ok(());
    }
    let owner = Attributes { uid: Some(user.uid), gid: Some(user.gid), mode: Some(0o750) };
    let log_folder =
        opts.text("log_file").and_then(|file| Path::new(&file).parent().map(Into::into));
    let folders = ["cachedir", "pki_dir", "sock_dir"].map(|key| opts.text(key).map(PathBuf::from));
    for folder in folders.into_iter().chain([log_folder]).flatten() {
        host.mkdirs(folder.parent().unwrap_or(&folder), Attributes::default())?;
        host.mkdirs(folder, owner)?;
    }
    salar_host::become_user(user.uid, user.gid, &host.groups_of(&user))
        .context(|| format!("cannot become the user `{name}`"))
}

/// Raises the limit on open files, since every minion costs the master two connections.
pub(crate) fn raise_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        note!(Warn, "the limit on open files cannot be raised", cause = error);
    }
}

/// Starts a thread with a stack that is large enough for rendering.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name(name.into()).stack_size(limits::STACK);
    thread.spawn(work).map(drop).context(|| "cannot start a thread")
}

/// Turns a panic into an error, so that one piece of work cannot end a thread that serves many.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(error!("salar has a fault")))
}

/// Calls `on_interrupt` just before Ctrl-C ends the process.
pub fn before_interruption(on_interrupt: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut signals = Signals::new([SIGINT]).context(|| "cannot catch signals")?;
    spawn("signals", move || {
        signals.forever().next();
        on_interrupt();
        // It returns only for a signal that it does not know.
        let _ = signal_hook::low_level::emulate_default_handler(SIGINT);
    })
}

/// The process of a master or a minion: a set of services. Only one runs on a cache folder.
pub(crate) struct Daemon {
    signals: Signals,
    pid_file: Option<PathBuf>,
    _lock: Lock,
}

impl Daemon {
    /// Takes the lock of the cache folder, and writes the pid file.
    pub(crate) fn begin(opts: &Map, role: &str) -> Result<Self> {
        let path = own_folder(opts)?.join(format!("{role}.lock"));
        let Some(lock) = Lock::try_acquire(&path)? else {
            let holder = Lock::holder(&path).map(|pid| format!(", as process {pid}"));
            bail!(
                "a {role} already runs on {}{}",
                opts.raw("cachedir"),
                holder.unwrap_or_default()
            );
        };
        let pid_file = opts.text("pidfile").map(PathBuf::from).filter(|file| {
            let folder = host().mkdirs(file.parent().unwrap_or(file), Attributes::default());
            let written = folder.and_then(|_| host().write(file, std::process::id().to_string()));
            written.map_err(|error| note!(Info, "no pid file is kept", cause = error)).is_ok()
        });
        let signals = Signals::new([SIGTERM, SIGINT]).context(|| "cannot catch signals")?;
        Ok(Self { signals, pid_file, _lock: lock })
    }

    /// Starts a service on a thread of its own, and restarts it whenever it fails.
    pub(crate) fn spawn(&self, mut service: Box<dyn Service>) -> Result<()> {
        spawn(service.name(), move || service::supervise(service.as_mut(), std::thread::sleep))
    }

    /// Waits for SIGTERM or SIGINT.
    pub(crate) fn wait(&mut self) {
        let signal = self.signals.forever().next().unwrap_or_default();
        note!(Info, "stopping", signal = signal);
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.pid_file.as_ref().map(|file| host().remove(file)) {
            note!(Warn, "the pid file stays behind", cause = error);
        }
    }
}
