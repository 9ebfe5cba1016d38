use salar_data::{Arguments, Map, Result, Str, Value, glob};
use salar_engine::{Call, Function};

use super::init::{self, ActionOptions, Init, Name};
use super::systemd;

pub const START: usize = 0;
pub const STOP: usize = 1;
pub const RESTART: usize = 2;
pub const RELOAD: usize = 3;
pub const FORCE_RELOAD: usize = 4;
const VERBS: [&str; 5] = ["start", "stop", "restart", "reload", "force-reload"];

pub const AVAILABLE: u8 = 0;
pub const ENABLED: u8 = 1;
pub const DISABLED: u8 = 2;
pub const STATIC: u8 = 3;
pub const RUNNING: u8 = 4;

fn prepared(cx: &Call, name: &Name, options: &ActionOptions) -> Result<&'static dyn Init> {
    let init = init::find(cx, cx.host)?;
    init.prepare(&cx.host_mut()?, name, init.status(cx.host, name, None)?, options)?;
    Ok(init)
}

/// Start, stop, restart or reload a service, as the function's name says. Returns true.
#[derive(Arguments)]
pub struct Act<const VERB: usize> {
    /// The service.
    name: Name,
    #[arg(flatten)]
    options: ActionOptions,
}

impl<const VERB: usize> Function for Act<VERB> {
    fn call(self, cx: &Call) -> Result<Value> {
        prepared(cx, &self.name, &self.options)?.act(
            &cx.host_mut()?,
            &self.name,
            VERBS[VERB],
            &self.options,
        )?;
        Ok(true.into())
    }
}

/// Make a service start at boot, or with `service.disable`, not. Returns true.
#[derive(Arguments)]
pub struct Enable<const ENABLE: bool> {
    /// The service.
    name: Name,
    #[arg(flatten)]
    options: ActionOptions,
}

impl<const ENABLE: bool> Function for Enable<ENABLE> {
    fn call(self, cx: &Call) -> Result<Value> {
        prepared(cx, &self.name, &self.options)?.set_enabled(
            &cx.host_mut()?,
            &self.name,
            ENABLE,
        )?;
        Ok(true.into())
    }
}

/// Tell whether a service is available, missing, enabled or disabled, as the function's name says.
#[derive(Arguments)]
pub struct Is<const QUALITY: u8, const HAS: bool> {
    /// The service.
    name: Name,
}

impl<const QUALITY: u8, const HAS: bool> Function for Is<QUALITY, HAS> {
    fn call(self, cx: &Call) -> Result<Value> {
        let status = init::find(cx, cx.host)?.status(cx.host, &self.name, None)?;
        Ok((HAS == if QUALITY == AVAILABLE { status.exists } else { status.is_enabled() }).into())
    }
}

/// Tell whether a service is running. For a name with wildcards, a map.
#[derive(Arguments)]
pub struct Status {
    /// The service.
    name: Str,
    /// With init scripts, a regular expression for its command line.
    sig: Option<Str>,
}

impl Function for Status {
    fn call(self, cx: &Call) -> Result<Value> {
        let init = init::find(cx, cx.host)?;
        let runs = |name: &str| {
            Ok(init.status(cx.host, &Name::new(name)?, self.sig.as_deref())?.is_running())
        };
        if !glob::has_wildcard(&self.name) {
            return runs(&self.name).map(Value::from);
        }
        let names =
            init.services(cx.host)?.into_keys().filter(|name| glob::matches(&self.name, name));
        Ok(Value::Map(names.map(|name| Ok((name.clone(), runs(&name)?))).collect::<Result<_>>()?))
    }
}

/// List all services, or those that are enabled, disabled, static or running, as the function's name says.
#[derive(Arguments)]
pub struct List<const QUALITY: u8>;

impl<const QUALITY: u8> Function for List<QUALITY> {
    fn call(self, cx: &Call) -> Result<Value> {
        let init = init::find(cx, cx.host)?;
        if QUALITY == RUNNING {
            return Ok(init.running(cx.host)?.into());
        }
        let fits = |(_, state): &(String, String)| match QUALITY {
            ENABLED => state == "enabled",
            DISABLED => state == "disabled",
            STATIC => state == "static",

            _ => true,
        };
        Ok(init.services(cx.host)?.into_iter().filter(fits).map(|(name, _)| name).collect())
    }
}

/// Return the properties of a systemd unit.
#[derive(Arguments)]
pub struct Show {
    /// The unit.
    name: Name,
}

impl Function for Show {
    fn call(self, cx: &Call) -> Result<Value> {
        init::find(cx, cx.host)?.require_systemd()?;
        let property = |(key, text): (&str, &str)| {
            let value = match text.strip_prefix('{') {
                Some(fields) => {
                    let fields = fields
                        .trim_end_matches('}')
                        .split(" ; ")
                        .filter_map(|it| it.split_once('='));
                    fields.map(|(key, text)| (key.trim(), text.trim())).collect::<Map>().into()
                }
                None if ["Before", "After", "Wants"].contains(&key) => {
                    text.split_whitespace().collect()
                }
                None => Value::from(text),
            };
            (Value::from(key), value)
        };
        let text = systemd::show(cx.host, &self.name)?;
        Ok(Value::Map(text.lines().filter_map(|line| line.split_once('=')).map(property).collect()))
    }
}

/// Make systemd read its units again. Returns true.
#[derive(Arguments)]
pub struct SystemctlReload;

impl Function for SystemctlReload {
    fn call(self, cx: &Call) -> Result<Value> {
        init::find(cx, cx.host)?.require_systemd()?;
        systemd::reload(&cx.host_mut()?).map(|()| true.into())
    }
}

/// Tell whether systemd is installed and not running, as while an image is built.
#[derive(Arguments)]
pub struct Offline;

impl Function for Offline {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(init::find(cx, cx.host)?.is_offline().into())
    }
}
