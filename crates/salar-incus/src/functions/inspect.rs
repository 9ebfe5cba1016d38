use salar_data::{Arguments, Result, Str, Value, error, map};
use salar_engine::{Call, Caller, Function};

use crate::addresses;
use crate::client::Instance;
use crate::place::Place;

/// Return an instance as the API describes it, with its state, or null if it does not exist.
#[derive(Arguments)]
pub struct Info {
    /// The instance.
    name: Str,
    #[arg(flatten)]
    place: Place,
}

impl Function for Info {
    fn call(self, cx: &Call) -> Result<Value> {
        info(&self.place.instance(cx, &self.name)?)
    }
}

/// Returns the server's full record of an instance, or `None` if it does not exist.
pub fn info(instance: &Instance) -> Result<Value> {
    Ok(instance.client.find(&format!("{}?recursion=1", instance.path))?.into())
}

/// Tell whether an instance exists.
#[derive(Arguments)]
pub struct Exists {
    /// The instance.
    name: Str,
    #[arg(flatten)]
    place: Place,
}

impl Function for Exists {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.place.instance(cx, &self.name)?.find()?.is_some().into())
    }
}

/// List the names of a project's instances.
#[derive(Arguments)]
pub struct List {
    #[arg(flatten)]
    place: Place,
}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.place.client(cx)?.instances()?.into())
    }
}

/// Return an instance's `ipv4`, `ipv6` and `mac` addresses and their `interface`, or nulls.
///
/// In a template or a slot, an instance with no address is an error, so that no `None` is written in its place.
///
/// The interface is the one in the key `user.access_interface`, or else the first by name that is
/// not loopback, with those that the server attached coming first.
#[derive(Arguments)]
pub struct Addresses {
    /// The instance.
    name: Str,
    #[arg(flatten)]
    place: Place,
}

impl Function for Addresses {
    fn call(self, cx: &Call) -> Result<Value> {
        let instance = self.place.instance(cx, &self.name)?;
        let addresses::Addresses { interface, ipv4, ipv6, mac, .. } =
            addresses::Addresses::of(&instance, &instance.describe()?)?;
        if ipv4.is_none() && ipv6.is_none() && matches!(cx.caller, Caller::Template | Caller::State)
        {
            instance.require_running()?;
            let error = error!("the instance `{}` has no address yet", self.name)
                .missing(instance.liveness());
            return Err(error.hint("give it `wait_for_network: True`, and require it"));
        }
        Ok(map! { "ipv4" => ipv4, "ipv6" => ipv6, "mac" => mac, "interface" => interface }.into())
    }
}
