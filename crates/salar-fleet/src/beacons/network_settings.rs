//! The beacon `network_settings`.

use std::collections::HashMap;
use std::path::Path;

use salar_data::regex::{Flags, Pattern};
use salar_data::{Arguments, Context, FromValue, Map, Result, Value, error, map};
use salar_host::Host;

use super::{Beacon, NewJob};
use crate::daemon::host;
use crate::fields::Fields;

const INTERFACES: &str = "/sys/class/net";

/// Each attribute, with the file in an interface's folder that it is read from.
const ATTRIBUTES: [(&str, &str); 18] = [
    ("address", "address"),
    ("broadcast", "broadcast"),
    ("carrier", "carrier"),
    ("carrier_changes", "carrier_changes"),
    ("flags", "flags"),
    ("group", "netdev_group"),
    ("ifi_type", "type"),
    ("ifname", ""),
    ("index", "ifindex"),
    ("ipaddr", ""),
    ("linkmode", "link_mode"),
    ("mtu", "mtu"),
    ("num_rx_queues", "queues"),
    ("num_tx_queues", "queues"),
    ("operstate", "operstate"),
    ("ports", "brif"),
    ("promiscuity", "flags"),
    ("txqlen", "tx_queue_len"),
];

const PROMISCUOUS: u32 = 0x100;

/// The flags `RUNNING` and `LOWER_UP`, which the file leaves out.
const HAS_CARRIER: u32 = 0x1_0040;

/// Report the attributes of an interface that have changed, as `interface` and `change`.
#[derive(Arguments)]
pub(super) struct Network {
    /// For each interface, or a regular expression of them, its attributes. One with an `onvalue` is
    /// reported only when it takes that value. They are `address`, `broadcast`, `carrier`,
    /// `carrier_changes`, `flags`, `group`, `ifi_type`, `ifname`, `index`, `ipaddr`, `linkmode`, `mtu`,
    /// `num_rx_queues`, `num_tx_queues`, `operstate`, `ports`, `promiscuity` and `txqlen`.
    interfaces: Interfaces,
    /// Send all changes as one event, whose tag ends with `result`.
    #[arg(default)]
    coalesce: bool,
}

/// The patterns of the watched interfaces, each with its attributes.
struct Interfaces(Vec<(Pattern, Map)>);

impl FromValue for Interfaces {
    const KIND: &'static str = "map";

    fn from_value(value: Value) -> Result<Self> {
        let one = |(name, attributes): (&Value, &Value)| {
            let attributes = Map::from_value(attributes.clone()).context(|| format!("`{name}`"))?;
            let known = ATTRIBUTES.map(|(name, _)| name);
            if let Some(other) =
                attributes.keys().iter().map(Value::to_str).find(|it| !known.contains(&it.as_str()))
            {
                return Err(
                    error!("salar cannot watch an interface's `{other}`").suggest(&other, known)
                );
            }
            Ok((Pattern::new(&name.to_str(), Flags::default())?, attributes))
        };
        Map::from_value(value)?.entries().iter().map(one).collect::<Result<_>>().map(Self)
    }
}

fn addresses(interface: &str) -> Value {
    let own = salar_host::interface_addresses()
        .into_iter()
        .filter(|it| it.label.split(':').next() == Some(interface));
    let pairs = own.filter_map(|it| {
        let prefix = salar_data::net::to_number(it.netmask?).count_ones();
        Some(vec![Value::from(it.address?.to_string()), prefix.into()])
    });
    pairs.collect()
}

fn attribute(host: &Host, folder: &Path, interface: &str, name: &str) -> Value {
    let file = ATTRIBUTES.iter().find(|(it, _)| *it == name).map_or("", |(_, file)| file);
    let read = |file: &Path| Some(host.read_lossy(folder.join(file)).ok()??.trim().to_owned());
    let text = || read(file.as_ref());
    let flags = || u32::from_str_radix(text()?.trim_start_matches("0x"), 16).ok();
    let number = |text: Option<String>| text.and_then(|it| it.parse::<i64>().ok());
    let entries = || host.read_dir(folder.join(file)).unwrap_or_default().into_iter();
    // The kernel refuses to tell of the carrier while the interface is down.
    let carrier = || number(read("carrier".as_ref())).unwrap_or(0);
    match name {
        "address" | "broadcast" => text().into(),
        "carrier" => carrier().into(),
        "flags" => {
            flags().map(|flags| if carrier() > 0 { flags | HAS_CARRIER } else { flags }).into()
        }
        "ifname" => interface.into(),
        "ipaddr" => addresses(interface),
        "num_rx_queues" => entries().filter(|it| it.name().starts_with("rx")).count().into(),
        "num_tx_queues" => entries().filter(|it| it.name().starts_with("tx")).count().into(),
        "operstate" => text().map(|it| it.to_uppercase()).into(),
        "ports" => entries()
            .filter_map(|port| number(read(&Path::new("..").join(&*port.name()).join("ifindex"))))
            .collect(),
        "promiscuity" => flags().map(|flags| u32::from(flags & PROMISCUOUS != 0)).into(),
        _ => number(text()).into(),
    }
}

impl Network {
    /// Returns what has changed since `known` was noted, by interface. All of a new interface has.
    fn changes(&self, root: &Path, known: &mut HashMap<(String, String), Value>) -> Result<Map> {
        let (host, changes, mut now) = (host(), Map::new(), HashMap::new());
        let all: Vec<_> =
            host.read_dir(root)?.into_iter().filter(|it| host.is_dir(&it.path)).collect();
        for (pattern, attributes) in &self.interfaces.0 {
            let is_a_name = all.iter().any(|it| it.name() == pattern.as_str());
            for entry in &all {
                let interface = entry.name().into_owned();
                if !(if is_a_name {
                    interface == pattern.as_str()
                } else {
                    pattern.is_found(&interface)?
                }) {
                    continue;
                }
                for (name, options) in attributes.entries().iter() {
                    let key = (interface.clone(), name.to_string());
                    let (value, wanted) =
                        (attribute(&host, &entry.path, &interface, &key.1), options.raw("onvalue"));
                    if known.get(&key) != Some(&value) && (wanted.is_none() || wanted == value) {
                        let change = changes.map(&interface);
                        change.insert(name, &value);
                        changes.insert(&interface, change);
                    }
                    now.insert(key, value);
                }
            }
        }
        *known = now;
        Ok(changes)
    }
}

impl Beacon for Network {
    /// The last value of each attribute of each interface.
    type Memory = HashMap<(String, String), Value>;

    fn begin(&self, known: &mut Self::Memory) -> Result<()> {
        self.changes(INTERFACES.as_ref(), known).map(drop)
    }

    fn poll(&self, known: &mut Self::Memory, _: NewJob) -> Result<Vec<Map>> {
        let changes = self.changes(INTERFACES.as_ref(), known)?;
        if self.coalesce && !changes.is_empty() {
            return Ok(vec![map! { "tag" => "result", "changes" => changes }]);
        }
        Ok(changes
            .entries()
            .iter()
            .map(|(name, change)| map! { "tag" => name, "interface" => name, "change" => change })
            .collect())
    }
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "the test stands in for the kernel")]
mod tests {
    use salar_data::yaml;

    use super::*;

    fn network(interfaces: &str) -> Network {
        Network {
            interfaces: Interfaces::from_value(yaml::load_str(interfaces).unwrap()).unwrap(),
            coalesce: false,
        }
    }

    #[test]
    fn only_the_watched_attributes_count() {
        let root = tempfile::tempdir().unwrap();
        let set = |file: &str, text: &str| {
            std::fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(file), text).unwrap();
        };
        let (network, mut known) = (
            network("{eth0: {mtu: , promiscuity: {onvalue: 1}}, '^wl': {operstate: }}"),
            HashMap::new(),
        );
        let mut changes =
            || Value::from(network.changes(root.path(), &mut known).unwrap()).to_string();
        for (file, text) in
            [("eth0/mtu", "1500\n"), ("eth0/flags", "0x1103\n"), ("eth01/mtu", "1\n")]
        {
            set(file, text);
        }
        changes();

        set("eth0/flags", "0x1003\n");
        set("eth01/mtu", "2\n");
        assert_eq!(changes(), "{}");
        set("eth0/flags", "0x1103\n");
        set("eth0/mtu", "9000\n");
        set("wlan0/operstate", "up\n");
        assert_eq!(
            changes(),
            "{'eth0': {'mtu': 9000, 'promiscuity': 1}, 'wlan0': {'operstate': 'UP'}}"
        );
    }

    #[test]
    fn the_kernel_tells_of_loopback() {
        let found = network("{lo: {ipaddr: , index: , ifi_type: }}")
            .changes(INTERFACES.as_ref(), &mut HashMap::new());
        let found = Value::from(found.unwrap()).to_string();
        assert!(
            found.contains("['127.0.0.1', 8]") && found.contains("'index': 1, 'ifi_type': 772"),
            "{found}"
        );
    }
}
