use std::time::Duration;

use salar_data::{Arguments, Result, Str, Value};
use salar_engine::{Call, Function};

use crate::client::{self, Creation};
use crate::place::Place;
use crate::settings::{Config, Devices};
use crate::states::present::InstanceType;

/// Create an instance, and return what `info` does.
#[derive(Arguments)]
pub struct Create {
    /// The instance.
    name: Str,
    /// An alias or a fingerprint, after `remote:` if it is on another server.
    image: String,
    /// By default, and when empty, the profile `default`.
    profiles: Vec<String>,
    /// Configuration keys.
    config: Config,
    /// Devices by name, each with its `type`.
    devices: Devices,
    /// Start it too.
    #[arg(default)]
    start: bool,
    /// Delete it when it stops.
    #[arg(default)]
    ephemeral: bool,
    #[arg(flatten)]
    place: Place,
    /// By default, a container.
    #[arg(name = "type")]
    kind: Option<InstanceType>,
    /// The member of a cluster to create it on.
    target: Option<String>,
}

impl Function for Create {
    fn call(self, cx: &Call) -> Result<Value> {
        let instance = self.place.instance(cx, &self.name)?;
        instance.create(&Creation {
            image: self.image,
            copy_of: None,
            profiles: Some(self.profiles).filter(|profiles| !profiles.is_empty()),
            config: self.config.to_map(),
            devices: self.devices.to_map(),
            description: None,
            is_ephemeral: self.ephemeral,
            is_virtual_machine: self.kind == Some(InstanceType::VirtualMachine),
            target: self.target,
        })?;
        if self.start {
            instance.start()?;
        }
        super::inspect::info(&instance)
    }
}

/// Copy an instance or a snapshot within its project, and return what `info` does of the copy.
#[derive(Arguments)]
pub struct Copy {
    /// The instance to copy, or `INSTANCE/SNAPSHOT`. Its snapshots are not copied.
    source: String,
    /// The new instance.
    name: Str,
    /// Start it too.
    #[arg(default)]
    start: bool,
    #[arg(flatten)]
    place: Place,
    /// The member of a cluster to create it on.
    target: Option<String>,
}

impl Function for Copy {
    fn call(self, cx: &Call) -> Result<Value> {
        let instance = self.place.instance(cx, &self.name)?;
        instance.client.require_origin(&self.source)?;
        if instance.find()?.is_some() {
            salar_data::bail!("the instance `{}` exists already", self.name);
        }
        instance.create(&Creation {
            copy_of: Some(self.source),
            target: self.target,
            ..Creation::default()
        })?;
        if self.start {
            instance.start()?;
        }
        super::inspect::info(&instance)
    }
}

/// Take an instance back to a snapshot. All that it has written since is lost.
#[derive(Arguments)]
pub struct Restore {
    /// The instance.
    name: Str,
    /// The snapshot.
    snapshot: Str,
    /// Restore its memory too.
    #[arg(default)]
    stateful: bool,
    #[arg(flatten)]
    place: Place,
}

impl Function for Restore {
    fn call(self, cx: &Call) -> Result<Value> {
        self.place
            .instance(cx, &self.name)?
            .restore(&self.snapshot, self.stateful)
            .map(|()| true.into())
    }
}

/// Delete an instance.
#[derive(Arguments)]
pub struct Delete {
    /// The instance.
    name: Str,
    /// Kill it first if it is not stopped.
    #[arg(default = true)]
    force: bool,
    #[arg(flatten)]
    place: Place,
}

impl Function for Delete {
    fn call(self, cx: &Call) -> Result<Value> {
        self.place.instance(cx, &self.name)?.delete(self.force).map(|()| true.into())
    }
}

/// Start or thaw an instance, unless it runs.
#[derive(Arguments)]
pub struct Start {
    /// The instance.
    name: Str,
    #[arg(flatten)]
    place: Place,
}

impl Function for Start {
    fn call(self, cx: &Call) -> Result<Value> {
        self.place.instance(cx, &self.name)?.start().map(|()| true.into())
    }
}

#[derive(Arguments)]
pub struct Shutdown {
    /// The instance.
    pub name: Str,
    /// Fail if a clean shutdown takes longer than this. 0 kills it.
    #[arg(default = 30)]
    timeout: Duration,
    /// Kill it at once.
    #[arg(default)]
    force: bool,
    #[arg(flatten)]
    pub place: Place,
}

impl Shutdown {
    pub fn how(&self) -> client::Stop {
        if self.force || self.timeout.is_zero() {
            client::Stop::Kill
        } else {
            client::Stop::Within(self.timeout)
        }
    }
}

/// Stop an instance, unless it is stopped.
#[derive(Arguments)]
pub struct Stop {
    #[arg(flatten)]
    shutdown: Shutdown,
}

impl Function for Stop {
    fn call(self, cx: &Call) -> Result<Value> {
        let instance = self.shutdown.place.instance(cx, &self.shutdown.name)?;
        instance.stop(self.shutdown.how()).map(|()| true.into())
    }
}

/// Restart a running instance.
#[derive(Arguments)]
pub struct Restart {
    #[arg(flatten)]
    shutdown: Shutdown,
}

impl Function for Restart {
    fn call(self, cx: &Call) -> Result<Value> {
        let instance = self.shutdown.place.instance(cx, &self.shutdown.name)?;
        instance.restart(self.shutdown.how()).map(|()| true.into())
    }
}
