use salar_data::{Arguments, Result, Str, Value, bail};
use salar_engine::{Call, Function};

use super::clock::{self, Zone};
use crate::support::Program;

/// Return the time zone, such as `Europe/Paris`.
#[derive(Arguments)]
pub struct GetZone;

impl Function for GetZone {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(clock::zone(cx.host)?.into())
    }
}

/// Return the offset from UTC that is in force, such as `+0100` (`timezone.get_offset`), or its
/// code, such as `CET` (`timezone.get_zonecode`).
#[derive(Arguments)]
pub struct Now<const FORMAT: char>;

impl<const FORMAT: char> Function for Now<FORMAT> {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Program::new(["date", &format!("+%{FORMAT}")]).read(cx.host)?.trim().into())
    }
}

/// Set the time zone. Returns true.
#[derive(Arguments)]
pub struct SetZone {
    /// The zone, such as `Europe/Paris`.
    timezone: Zone,
}

impl Function for SetZone {
    fn call(self, cx: &Call) -> Result<Value> {
        self.timezone.set(&cx.host_mut()?).map(|()| true.into())
    }
}

/// Tell whether the machine is in a time zone.
#[derive(Arguments)]
pub struct ZoneCompare {
    /// The zone.
    timezone: Zone,
}

impl Function for ZoneCompare {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.timezone.is_current(cx.host)?.into())
    }
}

/// Return what the hardware clock keeps: `UTC` or `localtime`.
#[derive(Arguments)]
pub struct GetHwclock;

impl Function for GetHwclock {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(if clock::keeps_utc(cx.host)? { "UTC" } else { "localtime" }.into())
    }
}

/// Say what the hardware clock keeps. Returns true.
#[derive(Arguments)]
pub struct SetHwclock {
    /// `UTC` or `localtime`.
    clock: Str,
}

impl Function for SetHwclock {
    fn call(self, cx: &Call) -> Result<Value> {
        let utc = match self.clock.to_lowercase().as_str() {
            "utc" => true,
            "localtime" => false,
            _ => bail!("`clock` is `UTC` or `localtime`"),
        };
        clock::keep_utc(&cx.host_mut()?, utc).map(|()| true.into())
    }
}
