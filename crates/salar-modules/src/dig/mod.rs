use std::net::IpAddr;

use salar_data::{Arguments, Result, Value, bail};
use salar_engine::{Call, Function, Module, function};
use salar_host::Command;

pub const MODULE: Module = Module::new("dig", "DNS records, through the system's `dig`.")
    .needs_program("dig")
    .functions(&[
        function::<Addresses<false>>("A").reads(),
        function::<Addresses<true>>("AAAA").reads(),
        function::<Addresses<false>>("a").reads(),
        function::<Addresses<true>>("aaaa").reads(),
    ]);

/// Return a name's IPv4 (`A`) or IPv6 (`AAAA`) addresses. A server that does not answer is an error.
#[derive(Arguments)]
pub(crate) struct Addresses<const SIX: bool> {
    /// The name.
    pub host: String,
    /// The server to ask. By default, the system's.
    pub nameserver: Option<String>,
}

impl<const SIX: bool> Function for Addresses<SIX> {
    fn call(self, cx: &Call) -> Result<Value> {
        let question = Command::program([
            "dig",
            "+short",
            "-t",
            if SIX { "AAAA" } else { "A" },
            "-q",
            &self.host,
        ]);
        let output = cx.host.query(
            &self
                .nameserver
                .iter()
                .fold(question, |question, server| question.arg(format!("@{server}")))
                .merge_stderr(),
        )?;
        if !output.success() {
            bail!("cannot look up `{}`: {}", self.host, output.stdout_text().trim());
        }
        Ok(output.stdout_text().lines().filter(|line| line.parse::<IpAddr>().is_ok()).collect())
    }
}
