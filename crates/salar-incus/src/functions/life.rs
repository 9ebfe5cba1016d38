use std::time::Duration;

use salar_data::{Arguments, Result, Str, Value};
use salar_engine::{Call, Function};

use crate::client::{self, Creation};
use crate::place::{Place, Server};
use crate::settings::{Config, Devices};
use crate::states::present::InstanceType;

/// Create an instance, and return what `info` does.
#[derive(Arguments)]
pub struct Create<S: Server> {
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
    place: Place<S>,
    /// By default, a container.
    #[arg(name = "type")]
    kind: Option<InstanceType>,
    /// The member of a cluster to create it on.
    target: Option<String>,
}

impl<S: Server> Function for Create<S> {
    fn call(self, cx: &Call) -> Result<Value> {
        let instance = self.place.instance(cx, &self.name)?;
        instance.create(&Creation {
            image: self.image,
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

/// Delete an instance.
#[derive(Arguments)]
pub struct Delete<S: Server> {
    /// The instance.
    name: Str,
    /// Kill it first if it is not stopped.
    #[arg(default = true)]
    force: bool,
    #[arg(flatten)]
    place: Place<S>,
}

impl<S: Server> Function for Delete<S> {
    fn call(self, cx: &Call) -> Result<Value> {
        self.place.instance(cx, &self.name)?.delete(self.force).map(|()| true.into())
    }
}

/// Start or thaw an instance, unless it runs.
#[derive(Arguments)]
pub struct Start<S: Server> {
    /// The instance.
    name: Str,
    #[arg(flatten)]
    place: Place<S>,
}

impl<S: Server> Function for Start<S> {
    fn call(self, cx: &Call) -> Result<Value> {
        self.place.instance(cx, &self.name)?.start().map(|()| true.into())
    }
}

#[derive(Arguments)]
pub struct Shutdown<S: Server> {
    /// The instance.
    pub name: Str,
    /// Fail if a clean shutdown takes longer than this. 0 kills it.
    #[arg(default = 30)]
    timeout: Duration,
    /// Kill it at once.
    #[arg(default)]
    force: bool,
    #[arg(flatten)]
    pub place: Place<S>,
}

impl<S: Server> Shutdown<S> {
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
pub struct Stop<S: Server> {
    #[arg(flatten)]
    shutdown: Shutdown<S>,
}

impl<S: Server> Function for Stop<S> {
    fn call(self, cx: &Call) -> Result<Value> {
        let instance = self.shutdown.place.instance(cx, &self.shutdown.name)?;
        instance.stop(self.shutdown.how()).map(|()| true.into())
    }
}

/// Restart a running instance.
#[derive(Arguments)]
pub struct Restart<S: Server> {
    #[arg(flatten)]
    shutdown: Shutdown<S>,
}

impl<S: Server> Function for Restart<S> {
    fn call(self, cx: &Call) -> Result<Value> {
        let instance = self.shutdown.place.instance(cx, &self.shutdown.name)?;
        instance.restart(self.shutdown.how()).map(|()| true.into())
    }
}
