//! What the master and the minion share as processes: their user, folders, threads and end.

mod bounded_queue;
mod bus;
pub(crate) mod control;
mod service;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

pub(crate) use bounded_queue::BoundedQueue;
pub(crate) use bus::{Bus, Original};
pub use bus::{Event, Subscription};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use salar_config::Config;
use salar_data::{Context, Result, bail, error, limits};
use salar_host::{Attributes, Host, Lock, OwnFiles};
pub use service::Service;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::note::note;

/// Opens the machine afresh. A daemon runs for months, so it must not keep the accounts that it has
/// looked up, nor pass one job's environment on to the next.
#[expect(clippy::disallowed_methods, reason = "a daemon opens the host for each piece of work")]
pub fn host() -> Host {
    Host::new()
}

/// Returns the handle that writes one of the daemon's own files or folders.
#[expect(clippy::disallowed_methods, reason = "a daemon keeps keys, sockets and returns on disk")]
pub(crate) fn own(path: impl Into<PathBuf>) -> OwnFiles {
    OwnFiles::new(&host(), path)
}

/// Creates or replaces one of the daemon's own files.
pub(crate) fn write_own(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
    own(path.as_ref()).write(path, content)
}

/// Removes one of the daemon's own files, and tells whether it was there.
pub(crate) fn remove_own(path: impl AsRef<Path>) -> Result<bool> {
    own(path.as_ref()).remove(path)
}

/// Files that a daemon removes when it ends, so that no client waits for it.
#[derive(Default)]
pub(crate) struct Transient(pub Vec<PathBuf>);

impl Drop for Transient {
    fn drop(&mut self) {
        for error in self.0.iter().filter_map(|path| remove_own(path).err()) {
            note!(Warn, "a socket stays behind", cause = error);
        }
    }
}

/// Makes a folder that only its owner may enter. Those above it are open as usual.
pub(crate) fn private_folder(path: &Path) -> Result<()> {
    own(path).make_folder(path, Attributes::mode(0o700))
}

/// Returns salar's own part of Salt's cache folder, which Salt does not look at.
pub(crate) fn own_folder(config: &Config) -> Result<PathBuf> {
    let folder = config.process.cachedir.join("salar");
    private_folder(&folder).map(|()| folder)
}

/// Becomes the `user` of the configuration, so that what is written belongs to that user.
pub fn assume_user(config: &Config) -> Result<()> {
    let (host, settings) = (host(), &config.process);
    let Some(name) = settings.user.as_ref().filter(|_| host.uid() == 0) else { return Ok(()) };
    let user = host.user(name).context(|| "`user`")?;
    if user.uid == 0 {
        return Ok(());
    }
    let owner = Attributes { uid: Some(user.uid), gid: Some(user.gid), mode: Some(0o750) };
    let log_folder = settings.log_file.as_deref().and_then(Path::parent);
    let folders = [&settings.cachedir, &settings.pki_dir, &settings.sock_dir].map(PathBuf::as_path);
    for folder in folders.into_iter().chain(log_folder) {
        own(folder).make_folder(folder, owner)?;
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
    pub(crate) fn begin(config: &Config) -> Result<Self> {
        Self::begin_as(config, config.role.name())
    }

    /// Works like [`Daemon::begin`], for a daemon that shares its configuration with another.
    pub(crate) fn begin_as(config: &Config, role: &str) -> Result<Self> {
        let path = own_folder(config)?.join(format!("{role}.lock"));
        let Some(lock) = Lock::try_acquire(&path)? else {
            let holder = Lock::holder(&path).map(|pid| format!(", as process {pid}"));
            bail!(
                "a {role} already runs on {}{}",
                config.process.cachedir.display(),
                holder.unwrap_or_default()
            );
        };
        let pid_file = config.process.pidfile.clone().filter(|file| {
            let folder = file.parent().unwrap_or(file);
            let made = own(folder).make_folder(folder, Attributes::default());
            let written = made.and_then(|()| write_own(file, std::process::id().to_string()));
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
        if let Some(Err(error)) = self.pid_file.as_ref().map(remove_own) {
            note!(Warn, "the pid file stays behind", cause = error);
        }
    }
}

/// The status that a daemon gives systemd once it has signed in or, as a master, serves.
pub const AT_WORK: &str = "at work";

pub(crate) fn report_at_work() {
    if let Err(error) = sd_notify::notify(false, &[sd_notify::NotifyState::Status(AT_WORK)]) {
        note!(Warn, "systemd was not told that the daemon is at work", cause = error);
    }
}
