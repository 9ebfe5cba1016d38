//! The trait that each init system implements, and the choice of the one that a machine uses.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::time::SystemTime;

use salar_data::{Arguments, Error, FromValue, Prerequisite, Result, Value, bail, error, glob};
use salar_engine::Scope;
use salar_host::{Host, HostMut};

use super::scripts::Scripts;
use super::systemd::{OfflineSystemd, Systemd};
use crate::support::arguments::Word;
use crate::support::{Program, machine};

/// The name of one service or other unit.
pub struct Name(Word);

impl Name {
    pub fn new(text: &str) -> Result<Self> {
        if text.contains('/') || glob::has_wildcard(text) {
            bail!("`{text}` is not the name of one service");
        }
        Word::new(text.trim()).map(Self)
    }

    /// Returns the error that says that this service does not exist.
    pub fn unknown(&self) -> Error {
        error!("there is no service `{}`", self.0)
            .missing(Prerequisite::Service(self.0.to_string()))
    }
}

impl FromValue for Name {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        Self::new(&String::from_value(value)?)
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// `Boot` says what the next boot does with a service.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Boot {
    Enabled,
    #[default]
    Disabled,
    /// The service is enabled only until then, or only some of the units that start it are enabled.
    Partly,
    /// The service counts as enabled, and there is nothing to disable: a static unit, for one.
    Fixed,
}

impl Boot {
    /// Returns `Enabled` or `Disabled`.
    pub fn of(enabled: bool) -> Self {
        if enabled { Self::Enabled } else { Self::Disabled }
    }

    /// Returns what holds for two units together.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Fixed, only) | (only, Self::Fixed) => only,
            _ if self == other => self,
            _ => Self::Partly,
        }
    }
}

/// An `Activity` is what a service is doing now.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Activity {
    Running,
    #[default]
    Stopped,
    /// The service is starting or stopping.
    Changing,
    /// The service has ended, and systemd is waiting to start it again.
    AwaitingRestart,
}

/// A `Status` is what an init system knows about one service.
#[derive(Clone, Copy, Default)]
pub struct Status {
    pub exists: bool,
    pub activity: Activity,
    /// When it last started, if that is known.
    pub since: Option<SystemTime>,
    pub boot: Boot,
    /// systemd has yet to read a change to its files.
    pub stale: bool,
}

impl Status {
    pub fn is_running(&self) -> bool {
        self.activity == Activity::Running
    }

    pub fn is_enabled(&self) -> bool {
        matches!(self.boot, Boot::Enabled | Boot::Fixed)
    }

    /// Tells whether enabling (true) or disabling (false) the service would change anything.
    pub fn would_switch(&self, enable: bool) -> bool {
        self.boot != Boot::of(enable) && self.boot != Boot::Fixed
    }
}

/// The arguments that say how to start, stop or enable a service.
#[derive(Arguments, Default)]
pub struct ActionOptions {
    /// With systemd, do not wait for the service to start or stop.
    #[arg(default)]
    pub no_block: bool,
    /// With systemd, unmask the service first.
    #[arg(default)]
    pub unmask: bool,
    /// With systemd, first remove a mask that lasts until the next boot.
    #[arg(default)]
    pub unmask_runtime: bool,
}

/// An init system. A method with a default concerns something that not every init system has.
pub trait Init: Sync {
    /// Returns the status of a service. `signature` is a regular expression that finds the process
    /// of a script that cannot tell its status.
    fn status(&self, host: &Host, name: &Name, signature: Option<&str>) -> Result<Status>;
    /// Returns each service with its state at boot: `enabled`, `disabled`, `static` and so on.
    fn services(&self, host: &Host) -> Result<BTreeMap<String, String>>;
    /// Returns the names of the services that are running, sorted.
    fn running(&self, host: &Host) -> Result<Vec<String>>;
    /// Tells a service to `start`, `stop`, `restart`, `reload` or `force-reload`, as `verb` says.
    fn act(&self, host: &HostMut, name: &Name, verb: &str, options: &ActionOptions) -> Result<()>;
    /// Enables or disables a service. Call `set_enabled`, which also checks the effect.
    fn switch_boot(&self, host: &HostMut, name: &Name, enable: bool) -> Result<()>;
    /// Fails unless this is systemd, whether running or not.
    fn require_systemd(&self) -> Result<()>;

    /// Tells whether the init system is installed and not running, so that only what the next boot
    /// does can be set.
    fn is_offline(&self) -> bool {
        false
    }

    /// Tells whether `prepare` would lift a mask from the service.
    fn would_unmask(&self, _: &Host, _: &Name, _: &ActionOptions) -> bool {
        false
    }

    /// Makes the init system read a changed service, and lifts the masks that the options ask to.
    /// Returns whether it did either.
    fn prepare(&self, _: &HostMut, _: &Name, _: Status, _: &ActionOptions) -> Result<bool> {
        Ok(false)
    }

    /// Tells whether the init system has restarted the service by itself, after it ended.
    fn has_restarted(&self, _: &Host, _: &Name) -> Result<bool> {
        Ok(false)
    }

    /// Tells whether the service counts as started before it has shown that it is ready.
    fn starts_unconfirmed(&self, _: &Host, _: &Name) -> Result<bool> {
        Ok(false)
    }

    /// Enables or disables a service, and fails if that had no effect.
    fn set_enabled(&self, host: &HostMut, name: &Name, enable: bool) -> Result<()> {
        self.switch_boot(host, name, enable)?;
        if self.status(host, name, None)?.would_switch(enable) {
            bail!("{} is still not {}", &**name, super::boot::participle(enable));
        }
        Ok(())
    }
}

/// Returns the init system that the `providers` setting names, or else the one that the machine uses.
pub fn find(scope: &Scope, host: &Host) -> Result<&'static dyn Init> {
    let provider = scope.settings().modules.providers.get("service");
    match provider.as_ref().and_then(Value::as_str) {
        Some("debian_service" | "rh_service" | "linux_service" | "service") => Ok(&Scripts),
        Some(other) if !other.starts_with("systemd") => {
            bail!("salar manages services with systemd and init scripts, not `{other}`")
        }
        _ if machine::runs_systemd(host) => Ok(&Systemd),
        _ if host.is_dir("/run/openrc") => {
            bail!("salar manages services with systemd and init scripts, not OpenRC")
        }
        _ if Program::is_installed(host, "systemctl") => Ok(&OfflineSystemd),
        _ => Ok(&Scripts),
    }
}
