//! Finds the id of a machine whose configuration names none, in the way that Salt does.

use std::net::{IpAddr, ToSocketAddrs};

use salar_data::Value;
use salar_host::{Host, canonical_name, interface_addresses};

use crate::Config;

/// Tells whether a name or an address would suit every machine.
fn is_generic(name: &str) -> bool {
    let starts = ["localhost", "ip6-", "ipv6-", "127.", "0.0.0.0", "::1", "fe00::", "fe02::"];
    name.is_empty()
        || starts.iter().any(|start| name.starts_with(start))
        || name.ends_with(".ip6.arpa")
}

fn words(line: &str) -> Vec<&str> {
    line.split('#').next().unwrap_or_default().split_whitespace().collect()
}

/// Returns the full name of a host. That is the first one with a dot on its address's line of
/// `/etc/hosts`, or else what DNS calls its address.
fn full_name(hosts: &str, name: &str, may_ask_dns: bool) -> Option<String> {
    let lines = || hosts.lines().map(words).filter(|words| words.len() > 1);
    let Some(own) = lines().find(|words| words[1..].iter().any(|it| it.eq_ignore_ascii_case(name)))
    else {
        let address = may_ask_dns.then(|| (name, 0).to_socket_addrs().ok()?.next())??;
        return canonical_name(address.ip());
    };
    let names = &lines().find(|words| words[0] == own[0])?[1..];
    names.iter().find(|name| name.contains('.')).or(names.first()).map(|name| name.to_string())
}

/// Returns the first of a machine's names and addresses that tells it from other machines.
fn generated(host: &Host, may_ask_dns: bool) -> String {
    let text = |path| host.read_lossy(path).ok().flatten().unwrap_or_default();
    let name = salar_host::grains::core(host, "").get("nodename").unwrap_or_default().to_string();
    let hosts = text("/etc/hosts");
    let own = full_name(&hosts, &name, may_ask_dns).into_iter().chain([name]);
    let listed = || {
        let all = [text("/etc/hostname"), text("/etc/nodename"), hosts.clone()].join("\n");
        let own = all.lines().map(words).filter(|it| {
            it.len() == 1 || it.first().is_some_and(|it| it.starts_with("127.") || *it == "::1")
        });
        own.flatten().find(|name| !is_generic(name)).map(String::from)
    };
    let address = || {
        let all = interface_addresses().into_iter().filter_map(|interface| interface.address);
        all.filter(|it| it.is_ipv4() && !it.is_loopback()).min().map(|it| it.to_string())
    };
    let named = own.into_iter().find(|name| !is_generic(name));
    named.or_else(listed).or_else(address).unwrap_or_else(|| "localhost".into())
}

impl Config {
    /// Returns the id that the machine's name and the `minion_id_` settings give. DNS is asked only
    /// for a configuration from files, which a daemon may share.
    pub(crate) fn generated_id(&self, host: &Host) -> String {
        let mut id = generated(host, self.process.config_dir.is_some());
        if id.parse::<IpAddr>().is_ok() {
            return id;
        }
        if self.machine.minion_id_lowercase {
            id = id.to_lowercase();
        }
        let kept = match &self.machine.minion_id_remove_domain {
            Some(Value::Bool(true)) => id.find('.'),
            Some(domain) if domain.is_truthy() => {
                let ending = format!(".{domain}").to_ascii_lowercase();
                id.to_ascii_lowercase().strip_suffix(&ending).map(str::len)
            }
            _ => None,
        };
        id.truncate(kept.unwrap_or(id.len()));
        self.with_domain(id)
    }

    /// Returns an id with `append_domain` after it, unless it ends in that or in a dot.
    pub(crate) fn with_domain(&self, id: String) -> String {
        match &self.machine.append_domain {
            Some(domain) if !id.ends_with(domain.as_str()) && !id.ends_with('.') => {
                format!("{id}.{domain}")
            }
            _ => id,
        }
    }
}
