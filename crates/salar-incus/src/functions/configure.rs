use salar_data::{Arguments, Map, Result, Str, Value, bail};
use salar_engine::{Call, Function};

use crate::client::{Instance, section};
use crate::place::Place;
use crate::settings::{Config, Device, stored};

fn edit(instance: &Instance, part: &str, edit: impl Fn(&Map) -> Result<()>) -> Result<Value> {
    instance.describe()?;
    instance.edit(|record| edit(&section(record, part))).map(|()| true.into())
}

fn set(instance: &Instance, key: Str, value: Option<Str>) -> Result<Value> {
    let config = Config(vec![(key, value)]);
    edit(instance, "config", |old| {
        config.apply(old);
        Ok(())
    })
}

/// Set one of an instance's configuration keys.
#[derive(Arguments)]
pub struct ConfigSet {
    /// The instance.
    name: Str,
    /// Such as `limits.cpu`.
    key: Str,
    /// Text, a number or a boolean.
    #[arg(numbers_as_text)]
    value: Value,
    #[arg(flatten)]
    place: Place,
}

impl Function for ConfigSet {
    fn call(self, cx: &Call) -> Result<Value> {
        set(&self.place.instance(cx, &self.name)?, self.key, stored(self.value)?)
    }
}

/// Remove one of an instance's configuration keys.
#[derive(Arguments)]
pub struct ConfigUnset {
    /// The instance.
    name: Str,
    /// Such as `limits.cpu`.
    key: Str,
    #[arg(flatten)]
    place: Place,
}

impl Function for ConfigUnset {
    fn call(self, cx: &Call) -> Result<Value> {
        set(&self.place.instance(cx, &self.name)?, self.key, None)
    }
}

/// Add a device to an instance that has none of that name.
#[derive(Arguments)]
pub struct DeviceAdd {
    /// The instance.
    name: Str,
    /// The device.
    device_name: Str,
    /// Such as `disk`, `nic` or `proxy`.
    device_type: Str,
    #[arg(flatten)]
    place: Place,
    /// Properties whose names this function has taken, such as a NIC's `name`.
    #[arg(numbers_as_text)]
    properties: Option<Map>,
    /// The device's properties.
    #[arg(extra, numbers_as_text)]
    options: Map,
}

impl Function for DeviceAdd {
    fn call(self, cx: &Call) -> Result<Value> {
        let name = &self.device_name;
        self.options.update(&self.properties.unwrap_or_default());
        self.options.insert("type", self.device_type);
        let device = Device::new(name, self.options.into())?;
        edit(&self.place.instance(cx, &self.name)?, "devices", |devices| {
            match devices.insert(name, device.properties.clone()) {
                Some(_) => bail!("it has a device `{name}` already"),
                None => Ok(()),
            }
        })
    }
}

/// Remove a device from an instance.
#[derive(Arguments)]
pub struct DeviceRemove {
    /// The instance.
    name: Str,
    /// The device.
    device_name: Str,
    #[arg(flatten)]
    place: Place,
}

impl Function for DeviceRemove {
    fn call(self, cx: &Call) -> Result<Value> {
        let name = self.device_name.as_str();
        edit(&self.place.instance(cx, &self.name)?, "devices", |devices| {
            match devices.remove(name) {
                Some(_) => Ok(()),
                None => bail!("it has no device `{name}` of its own"),
            }
        })
    }
}
