use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use rustix::fs::Mode;
use salar_data::{Result, bail};

use crate::accounts::Accounts;
use crate::{Cancel, Journal};

/// The read-only view of this machine. Clones share their caches and their environment.
#[derive(Clone)]
pub struct Host {
    shared: Arc<Shared>,
    umask: Option<u32>,
    runas: Option<Arc<str>>,
    journal: Option<Arc<dyn Journal>>,
    cancel: Cancel,
}

/// The data that the clones of a [`Host`] share.
#[derive(Default)]
struct Shared {
    accounts: Mutex<Accounts>,
    /// Variables set (`Some`) or unset (`None`) over the process's own.
    overlay: RwLock<BTreeMap<String, Option<String>>>,
}

/// A [`Host`] that may also change the machine. The engine makes one for a state's `apply`, and for
/// a function that is marked as changing.
#[derive(Clone)]
pub struct HostMut(Host);

impl Host {
    /// Opens this machine, with empty caches. The binary does that once, and hands the host on.
    #[expect(clippy::new_without_default, reason = "a lint restricts who may open the host")]
    pub fn new() -> Self {
        Self {
            shared: Arc::default(),
            umask: None,
            runas: None,
            journal: None,
            cancel: Cancel::default(),
        }
    }

    /// Returns a view of this host whose changes are reported to `journal`.
    pub fn with_journal(&self, journal: Arc<dyn Journal>) -> Self {
        Self { journal: Some(journal), ..self.clone() }
    }

    /// Returns a view of this host whose commands are stopped when `cancel` is set.
    pub fn with_cancel(&self, cancel: Cancel) -> Self {
        Self { cancel, ..self.clone() }
    }

    /// Returns the switch that stops this host's commands.
    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    pub(crate) fn without_journal(&self) -> Self {
        Self { journal: None, ..self.clone() }
    }

    /// Returns the journal that hears of this host's changes.
    pub fn journal(&self) -> Option<&dyn Journal> {
        self.journal.as_deref()
    }

    /// Returns a view of this host in which new files, folders and commands get this umask.
    pub fn with_umask(&self, umask: u32) -> Self {
        Self { umask: Some(umask & 0o777), ..self.clone() }
    }

    /// Returns a view of this host in which commands that name no user run as `user`.
    pub fn with_runas(&self, user: &str) -> Self {
        Self { runas: Some(user.into()), ..self.clone() }
    }

    /// Returns a view of this host in which commands run as this process does.
    pub fn without_runas(&self) -> Self {
        Self { runas: None, ..self.clone() }
    }

    /// Returns the user as whom commands run, if one was chosen.
    pub fn runas(&self) -> Option<&str> {
        self.runas.as_deref()
    }

    /// Returns the umask in force: the one given to [`Host::with_umask`], or the process's.
    pub fn umask(&self) -> u32 {
        self.umask.unwrap_or_else(process_umask)
    }

    pub(crate) fn chosen_umask(&self) -> Option<u32> {
        self.umask
    }

    pub(crate) fn accounts(&self) -> &Mutex<Accounts> {
        &self.shared.accounts
    }

    /// Returns the effective user id of this process.
    pub fn uid(&self) -> u32 {
        rustix::process::geteuid().as_raw()
    }

    /// Returns the effective group id of this process.
    pub fn gid(&self) -> u32 {
        rustix::process::getegid().as_raw()
    }

    /// Returns a variable, as commands would inherit it.
    pub fn env(&self, name: &str) -> Option<String> {
        match self.shared.overlay.read().get(name) {
            Some(value) => value.clone(),
            None => std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()),
        }
    }

    /// Returns all the variables that commands inherit, by name.
    pub fn environment(&self) -> BTreeMap<String, String> {
        let text = |raw: OsString| raw.to_string_lossy().into_owned();
        let inherited = std::env::vars_os().map(|(name, value)| (text(name), Some(text(value))));
        let all: BTreeMap<_, _> = inherited.chain(self.overlay()).collect();
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// Returns the variables that were set (`Some`) or unset (`None`) over the process's own.
    pub(crate) fn overlay(&self) -> BTreeMap<String, Option<String>> {
        self.shared.overlay.read().clone()
    }
}

impl HostMut {
    /// Grants the right to change the machine. A lint keeps this call inside the engine.
    pub fn new(host: Host) -> Self {
        Self(host)
    }

    /// Returns a view of this host in which commands run as this process does.
    pub fn without_runas(&self) -> Self {
        Self(self.0.without_runas())
    }

    /// Sets a variable for [`Host::env`] and for later commands.
    pub fn set_env(&self, name: &str, value: &str) -> Result<()> {
        check_variable(name, value)?;
        self.shared.overlay.write().insert(name.into(), Some(value.into()));
        Ok(())
    }

    /// Hides a variable from [`Host::env`] and from later commands.
    pub fn unset_env(&self, name: &str) {
        self.shared.overlay.write().insert(name.into(), None);
    }
}

impl Deref for HostMut {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.0
    }
}

pub(crate) fn check_variable(name: &str, value: &str) -> Result<()> {
    if name.is_empty() || name.contains(['=', '\0']) {
        bail!("{name:?} cannot be the name of an environment variable");
    }
    if value.contains('\0') {
        bail!("the value of the environment variable {name} holds a NUL byte");
    }
    Ok(())
}

fn process_umask() -> u32 {
    static UMASK: OnceLock<u32> = OnceLock::new();
    *UMASK.get_or_init(|| {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let listed = status.lines().find_map(|line| line.strip_prefix("Umask:"));
        listed.and_then(|text| u32::from_str_radix(text.trim(), 8).ok()).unwrap_or_else(|| {
            // Without /proc, the only way to read it is to swap it; a strict one is safe meanwhile.
            let umask = rustix::process::umask(Mode::from_raw_mode(0o077));
            rustix::process::umask(umask);
            umask.as_raw_mode()
        })
    })
}
