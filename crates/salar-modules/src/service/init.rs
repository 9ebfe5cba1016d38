//! What systemd and init scripts have in common.

use std::ops::Deref;
use std::time::SystemTime;

use salar_data::{Arguments, Error, FromValue, Prerequisite, Result, Value, bail, error, glob};
use salar_engine::Scope;
use salar_host::{Host, HostMut};

use super::{scripts, systemd, unit_file};
use crate::field::Word;
use crate::machine;

/// The name of one service or other unit.
pub struct Name(Word);

impl Name {
    pub fn new(text: &str) -> Result<Self> {
        if text.contains('/') || glob::has_wildcard(text) {
            bail!("`{text}` is not the name of one service");
        }
        Word::new(text.trim()).map(Self)
    }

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

/// What the next boot does with a service.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Boot {
    Enabled,
    #[default]
    Disabled,
    /// It is enabled only until then, or only some of the units that start it are enabled.
    Partly,
    /// It counts as enabled, and there is nothing to disable: a static unit, for one.
    Fixed,
}

impl Boot {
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

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Activity {
    Running,
    #[default]
    Stopped,
    /// It is starting or stopping.
    Changing,
    /// It has ended, and systemd is waiting to start it again.
    AwaitingRestart,
}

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

    /// Whether enabling (true) or disabling (false) it would change anything.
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Init {
    Systemd,
    /// systemd is installed and not running, as while an image is built.
    Offline,
    Scripts,
}

impl Init {
    pub fn find(scope: &Scope, host: &Host) -> Result<Self> {
        let provider = scope.settings().modules.providers.get("service");
        match provider.as_ref().and_then(Value::as_str) {
            Some("debian_service" | "rh_service" | "linux_service" | "service") => {
                Ok(Self::Scripts)
            }
            Some(other) if !other.starts_with("systemd") => {
                bail!("salar manages services with systemd and init scripts, not `{other}`")
            }
            _ if machine::runs_systemd(host) => Ok(Self::Systemd),
            _ if host.is_dir("/run/openrc") => {
                bail!("salar manages services with systemd and init scripts, not OpenRC")
            }
            _ if host.which("systemctl").is_some() => Ok(Self::Offline),
            _ => Ok(Self::Scripts),
        }
    }

    pub fn require_systemd(self) -> Result<Self> {
        if self == Self::Scripts {
            bail!("this needs systemd, and the machine uses init scripts")
        }
        Ok(self)
    }

    /// `signature` finds the process of a script that cannot tell its status.
    pub fn status(self, host: &Host, name: &Name, signature: Option<&str>) -> Result<Status> {
        match self {
            Self::Systemd => systemd::status(host, name),
            Self::Offline => systemd::status_on_disk(host, name),
            Self::Scripts => scripts::status(host, name, signature),
        }
    }

    /// Makes systemd read changed units, and lifts the masks that `options` asks to.
    pub fn prepare(
        self,
        host: &HostMut,
        name: &Name,
        status: Status,
        options: &ActionOptions,
    ) -> Result<bool> {
        let masks = self.masks_to_lift(host, name, options);
        for runtime in &masks {
            systemd::set_mask(host, name, false, *runtime)?;
        }
        if status.stale {
            systemd::reload(host)?;
        }
        Ok(status.stale || !masks.is_empty())
    }

    /// For each, whether it is the runtime mask.
    pub fn masks_to_lift(self, host: &Host, name: &Name, options: &ActionOptions) -> Vec<bool> {
        let asked = [(options.unmask, false), (options.unmask_runtime, true)].into_iter();
        let found = asked.filter(|(asked, runtime)| {
            *asked && self != Self::Scripts && systemd::is_masked(host, name, *runtime)
        });
        found.map(|(_, runtime)| runtime).collect()
    }

    /// `verb` is `start`, `stop`, `restart`, `reload` or `force-reload`.
    pub fn act(
        self,
        host: &HostMut,
        name: &Name,
        verb: &str,
        options: &ActionOptions,
    ) -> Result<()> {
        match self {
            Self::Systemd => systemd::act(host, name, verb, options.no_block),
            Self::Offline => bail!("cannot {verb} `{}`: systemd is not running", &**name),
            Self::Scripts => scripts::act(host, name, verb),
        }
    }

    pub fn set_enabled(self, host: &HostMut, name: &Name, enable: bool) -> Result<()> {
        match self {
            Self::Scripts => scripts::set_enabled(host, name, enable)?,
            _ if enable => unit_file::enable(host, &systemd::unit(name))?,
            _ => unit_file::disable(host, &systemd::unit(name))?,
        }
        if self.status(host, name, None)?.would_switch(enable) {
            bail!("{} is still not {}", &**name, super::boot::participle(enable));
        }
        Ok(())
    }
}
