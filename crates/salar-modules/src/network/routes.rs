//! The routing table, as `ip` tells it.

use salar_data::net::{self, Network};
use salar_data::{Arguments, Map, Result, Str, Value, bail, error, json, map};
use salar_engine::{Call, Function};
use salar_host::Host;

use crate::support::Program;

fn ask(host: &Host, words: &[&str]) -> Result<Vec<Value>> {
    let ip = Program::new(["ip", "-json"].iter().chain(words).copied());
    Ok(json::load_str(&ip.read(host)?)?.one_or_many())
}

fn describe(route: &Value, family: &str) -> Option<Map> {
    let (is_old, gateway) = (family == "inet", route.get("gateway"));
    let everywhere = if is_old { "0.0.0.0" } else { "::" };
    let network = match route.get("dst")?.as_str()? {
        "default" => Network::new(net::parse_address(everywhere)?, 0)?,
        destination => Network::parse(destination)?,
    };
    let address = net::format_address(network.address());
    Some(map! {
        "addr_family" => family,
        "destination" => if is_old { address } else { format!("{address}/{}", network.prefix()) },
        "flags" => if gateway.is_some() { "UG" } else { "U" },
        "gateway" => gateway.unwrap_or_else(|| everywhere.into()),
        "netmask" => if is_old { network.netmask().to_string() } else { String::new() },
        "interface" => route.get("dev").unwrap_or_else(|| "".into()),
    })
}

/// List the routes of the main table (`network.routes`), or only the default ones
/// (`network.default_route`).
#[derive(Arguments)]
pub struct Routes<const DEFAULT: bool> {
    /// `inet` or `inet6`. By default both.
    family: Option<Str>,
}

impl<const DEFAULT: bool> Function for Routes<DEFAULT> {
    fn call(self, cx: &Call) -> Result<Value> {
        let families = match self.family.as_deref() {
            None => vec!["inet", "inet6"],
            Some(family @ ("inet" | "inet6")) => vec![family],
            Some(_) => bail!("`family` is `inet` or `inet6`"),
        };
        let mut routes = Vec::new();
        for family in families {
            let mut all = ask(cx.host, &["-family", family, "route", "show"])?;
            // One with a type, such as `unreachable`, leads nowhere.
            all.retain(|it| it.get("type").is_none());
            all.retain(|it| !DEFAULT || it.get("dst").is_some_and(|to| to == "default"));
            routes.extend(all.iter().filter_map(|route| describe(route, family)));
        }
        Ok(routes.into())
    }
}

/// Return the `gateway`, `interface` and `source` by which an address would be reached.
#[derive(Arguments)]
pub struct GetRoute {
    /// The address.
    ip: Str,
}

impl Function for GetRoute {
    fn call(self, cx: &Call) -> Result<Value> {
        net::parse_address(&self.ip).ok_or_else(|| error!("`ip` is not an IP address"))?;
        let route = ask(cx.host, &["route", "get", &self.ip])?.pop().unwrap_or_default();
        let [gateway, interface, source] = ["gateway", "dev", "prefsrc"].map(|key| route.get(key));
        Ok(map! { "destination" => self.ip, "gateway" => gateway, "interface" => interface, "source" => source }.into())
    }
}
