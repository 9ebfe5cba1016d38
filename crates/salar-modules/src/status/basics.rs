//! The time, the load and the memory.

use std::time::SystemTime;

use salar_data::{Arguments, Context, Map, Result, Value, error, map, time};
use salar_engine::{Call, Function};
use salar_host::Command;

use crate::support::kernel;

fn numbers(cx: &Call, name: &str) -> Result<Vec<f64>> {
    Ok(kernel::read(cx.host, name)?
        .split_whitespace()
        .map_while(|word| word.parse().ok())
        .collect())
}

/// Return how long the machine has been up, and since when, in UTC.
#[derive(Arguments)]
pub struct Uptime;

impl Function for Uptime {
    fn call(self, cx: &Call) -> Result<Value> {
        let seconds = *numbers(cx, "uptime")?
            .first()
            .ok_or_else(|| error!("/proc/uptime holds no number"))? as u64;
        let booted =
            SystemTime::UNIX_EPOCH.elapsed().context(|| "the clock is wrong")?.as_secs_f64()
                - seconds as f64;
        let uptime = map! {
            "seconds" => seconds,
            "since_iso" => time::strftime(&time::from_timestamp_utc(booted)?, "%Y-%m-%dT%H:%M:%S.%f")?,
            "since_t" => booted as i64,
            "days" => seconds / 86_400,
            "time" => format!("{}:{}", seconds % 86_400 / 3600, seconds % 3600 / 60),
        };
        if let Some(who) = cx.host.which("who") {
            uptime.insert(
                "users",
                cx.host.query(&Command::program([who]))?.stdout_text().lines().count(),
            );
        }
        Ok(uptime.into())
    }
}

/// Return the load over the last 1, 5 and 15 minutes.
#[derive(Arguments)]
pub struct Loadavg;

impl Function for Loadavg {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(["1-min", "5-min", "15-min"]
            .into_iter()
            .zip(numbers(cx, "loadavg")?)
            .collect::<Map>()
            .into())
    }
}

/// Return the kernel's figures on memory, each with its `value` and `unit`.
#[derive(Arguments)]
pub struct Meminfo;

impl Function for Meminfo {
    fn call(self, cx: &Call) -> Result<Value> {
        let figure = |line: &str| {
            let (name, rest) = line.split_once(':')?;
            Some((
                name.to_owned(),
                ["value", "unit"].into_iter().zip(rest.split_whitespace()).collect::<Map>(),
            ))
        };
        Ok(kernel::read(cx.host, "meminfo")?.lines().filter_map(figure).collect::<Map>().into())
    }
}

/// Return how many processors may be used.
#[derive(Arguments)]
pub struct Nproc;

impl Function for Nproc {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(std::thread::available_parallelism()
            .context(|| "cannot count the processors")?
            .get()
            .into())
    }
}

/// Return the kernel's version and how it was built.
#[derive(Arguments)]
pub struct Version;

impl Function for Version {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(kernel::read(cx.host, "version")?.trim().into())
    }
}

/// Return the local time.
#[derive(Arguments)]
pub struct Time {
    /// As for `strftime`.
    #[arg(default = "%A, %d. %B %Y %I:%M%p")]
    format: String,
}

impl Function for Time {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(time::strftime(&time::now(), &self.format)?.into())
    }
}
