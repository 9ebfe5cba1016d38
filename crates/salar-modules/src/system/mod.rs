use salar_data::{Arguments, Result, Value, bail};
use salar_engine::{Call, Function, Module, function};
use salar_host::Command;

use crate::support::Program;

pub const MODULE: Module = Module::new("system", "Restarting and stopping this machine.")
    .functions(&[
        function::<Stop<false>>("halt"),
        function::<Stop<true>>("poweroff"),
        function::<Shutdown<true>>("reboot"),
        function::<Shutdown<false>>("shutdown"),
    ]);

fn run(cx: &Call, words: &[&str]) -> Result<Value> {
    let output = cx.host_mut()?.run(&Command::program(words).merge_stderr())?;
    Ok(Program::stdout(&words.join(" "), output)?.trim().into())
}

/// Restart the machine (`system.reboot`), or shut it down (`system.shutdown`).
#[derive(Arguments)]
struct Shutdown<const RESTART: bool> {
    /// In how many minutes, or at what `HH:MM`. By default, now.
    at_time: Option<String>,
}

impl<const RESTART: bool> Function for Shutdown<RESTART> {
    fn call(self, cx: &Call) -> Result<Value> {
        let when =
            self.at_time.as_deref().filter(|when| !matches!(*when, "" | "0")).unwrap_or("now");
        if when != "now" && !when.chars().all(|c| c.is_ascii_digit() || c == ':' || c == '+') {
            bail!("`at_time` is a number of minutes, or HH:MM");
        }
        run(cx, &["shutdown", if RESTART { "-r" } else { "-h" }, when])
    }
}

/// Stop the machine at once (`system.halt`), and turn it off (`system.poweroff`).
#[derive(Arguments)]
struct Stop<const POWER: bool>;

impl<const POWER: bool> Function for Stop<POWER> {
    fn call(self, cx: &Call) -> Result<Value> {
        run(cx, &[if POWER { "poweroff" } else { "halt" }])
    }
}
