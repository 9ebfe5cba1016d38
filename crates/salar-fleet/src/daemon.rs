//! What the master and the minion share as processes: their user, folders, threads and end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use salar_data::{Context, Map, Result, bail, error, limits};
use salar_host::{Attributes, Host, HostMut, Lock};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::fields::Fields;
use crate::note::note;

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

/// salar's own part of Salt's cache folder, which Salt does not look at.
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

/// Every minion costs the master two connections.
pub(crate) fn raise_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        note!(Warn, "the limit on open files cannot be raised", cause = error);
    }
}

pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name(name.into()).stack_size(limits::STACK);
    thread.spawn(work).map(drop).context(|| "cannot start a thread")
}

/// Keeps a fault in one piece of work from ending the thread that serves many.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(error!("salar has a fault")))
}

/// Has the last word when Ctrl-C ends the process.
pub fn before_interruption(on_interrupt: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut signals =
        signal_hook::iterator::Signals::new([SIGINT]).context(|| "cannot catch signals")?;
    spawn("signals", move || {
        signals.forever().next();
        on_interrupt();
        // It returns only for a signal that it does not know.
        let _ = signal_hook::low_level::emulate_default_handler(SIGINT);
    })
}

/// The one master or minion of a cache folder.
pub(crate) struct Daemon {
    ending: (Sender<Result<()>>, Receiver<Result<()>>),
    pid_file: Option<PathBuf>,
    _lock: Lock,
}

impl Daemon {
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
        let daemon = Self { ending: channel(), pid_file, _lock: lock };
        let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGINT])
            .context(|| "cannot catch signals")?;
        daemon.spawn("signals", move || {
            let signal = signals.forever().next().unwrap_or_default();
            note!(Info, "stopping", signal = signal);
            Ok(())
        })?;
        Ok(daemon)
    }

    /// Starts a thread whose end is the end of the process.
    pub(crate) fn spawn(
        &self,
        name: &str,
        work: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let over = self.ending.0.clone();
        // The send fails only when the process is ending already.
        spawn(name, move || drop(over.send(catch_panic(work))))
    }

    pub(crate) fn wait(&self) -> Result<()> {
        self.ending.1.recv().unwrap_or(Ok(()))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.pid_file.as_ref().map(|file| host().remove(file)) {
            note!(Warn, "the pid file stays behind", cause = error);
        }
    }
}
