use std::net::ToSocketAddrs;

use salar_data::{Args, Arguments, Context, Result, Value, time};
use salar_engine::{Call, Function, Module, function};

use crate::dig;
use crate::support::Program;

pub const MODULE: Module =
    Module::new("dnsutil", "Looking up names, and the serial numbers of zones.").functions(&[
        function::<Addresses<false>>("A").reads(),
        function::<Addresses<true>>("AAAA").reads(),
        function::<Serial>("serial").may_answer(),
    ]);

/// Return a name's IPv4 (`A`) or IPv6 (`AAAA`) addresses: from `dig` if it is installed, or else from the system's resolver.
#[derive(Arguments)]
struct Addresses<const SIX: bool> {
    #[arg(flatten)]
    question: dig::Addresses<SIX>,
}

impl<const SIX: bool> Function for Addresses<SIX> {
    fn call(self, cx: &Call) -> Result<Value> {
        if self.question.nameserver.is_some() || Program::is_installed(cx.host, "dig") {
            return self.question.call(cx);
        }
        let host = self.question.host.as_str();
        let found = (host, 0).to_socket_addrs().context(|| format!("cannot look up `{host}`"))?;
        Ok(found
            .filter(|socket| socket.is_ipv6() == SIX)
            .map(|socket| socket.ip().to_string())
            .collect())
    }
}

/// Return a zone's serial number, of the form `YYYYMMDDNN`. It is kept in a grain.
#[derive(Arguments)]
struct Serial {
    /// The zone.
    #[arg(default)]
    zone: String,
    /// Move on to the next number.
    #[arg(default)]
    update: bool,
}

impl Function for Serial {
    fn call(self, cx: &Call) -> Result<Value> {
        let key = if self.zone.is_empty() {
            "dnsserial".into()
        } else {
            format!("dnsserial_{}", self.zone)
        };
        let stored = cx.grains()?.get(&key).filter(Value::is_truthy);
        let today = time::strftime(&time::now(), "%Y%m%d01")?;
        if !self.update {
            return Ok(stored.unwrap_or_else(|| today.into()));
        }
        let following =
            stored.and_then(|stored| stored.to_str().parse::<u64>().ok()?.checked_add(1));
        let next = following.max(today.parse().ok()).unwrap_or_default().to_string();
        cx.call("grains.setval", Args::new().arg(key).arg(&next)).map(|_| next.into())
    }
}
