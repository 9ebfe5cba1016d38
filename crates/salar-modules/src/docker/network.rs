use salar_data::{Arguments, Map, Result, Str, Value, bail, error, map};

use salar_host::HostMut;

use super::api::{Daemon, at, place, thing};
use super::values::{named_texts, texts};
use crate::pkg::change;
use crate::support::arguments::Word;
use crate::support::{Steps, states};

#[derive(Arguments)]
#[arg(inert(
    check_duplicate = "a name is never used twice",
    validate_ip_addrs = "Docker checks them",
    ignore_collisions = "a setting has one value"
))]
pub struct Settings {
    /// Its driver.
    #[arg(default = "bridge")]
    driver: Str,
    /// The driver's options.
    #[arg(text, alias = "options", alias = "driver_opt")]
    driver_opts: Option<Value>,
    /// Its labels.
    #[arg(text, alias = "label")]
    labels: Option<Value>,
    /// Keep it from the outside.
    #[arg(default)]
    internal: bool,
    /// Give it IPv6 addresses.
    #[arg(default, alias = "ipv6")]
    enable_ipv6: bool,
    /// Let single containers join it in a swarm.
    #[arg(default)]
    attachable: bool,
    /// The driver that gives out its addresses.
    #[arg(default = "default")]
    ipam_driver: Str,
    /// That driver's options.
    #[arg(text)]
    ipam_opts: Option<Value>,
    /// Its subnet.
    subnet: Option<Str>,
    /// The part of it that is given out.
    #[arg(alias = "ip_range")]
    iprange: Option<Str>,
    /// Its gateway.
    gateway: Option<Str>,
    /// Addresses that are never given out, by name.
    aux_addresses: Option<Value>,
    /// Several subnets, each a map of the last four arguments.
    ipam_pools: Vec<Map>,
}

fn pool(given: &Map) -> Result<Map> {
    let one = |(key, value): (Value, Value)| match key.to_str().as_str() {
        "subnet" => Ok(("Subnet", value)),
        "iprange" | "ip_range" => Ok(("IPRange", value)),
        "gateway" => Ok(("Gateway", value)),
        "aux_addresses" => Ok(("AuxiliaryAddresses", named_texts(&value, '=').into())),
        other => Err(error!("a pool has no `{other}`")),
    };
    given.entries().into_iter().filter(|it| !it.1.is_none()).map(one).collect()
}

impl Settings {
    fn creation(&self, name: &str) -> Result<Map> {
        let named = |given: &Option<Value>| {
            given.as_ref().map(|it| named_texts(it, '=')).unwrap_or_default()
        };
        let own = map! { "subnet" => self.subnet.as_ref(), "iprange" => self.iprange.as_ref(), "gateway" => self.gateway.as_ref(), "aux_addresses" => self.aux_addresses.as_ref() };
        let pools = [own]
            .iter()
            .chain(&self.ipam_pools)
            .map(pool)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .filter(|it| !it.is_empty());
        Ok(map! {
            "Name" => name, "CheckDuplicate" => true, "Driver" => &self.driver, "Options" => named(&self.driver_opts), "Labels" => named(&self.labels),
            "Internal" => self.internal, "EnableIPv6" => self.enable_ipv6, "Attachable" => self.attachable,
            "IPAM" => map! { "Driver" => &self.ipam_driver, "Options" => named(&self.ipam_opts), "Config" => pools.collect::<Value>() },
        })
    }
}

/// Tells whether `found` has all that `wanted` has. Docker adds a gateway, and options of its own.
fn covers(found: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Map(map) => map
            .entries()
            .iter()
            .all(|(key, it)| covers(&found.get(&key.to_str()).unwrap_or_default(), it)),
        Value::List(list) => {
            list.to_vec().iter().all(|it| found.one_or_many().iter().any(|found| covers(found, it)))
        }
        _ => found == wanted,
    }
}

fn compare(old: &Value, new: &Map) -> Map {
    let differs = |(key, new): &(Value, Value)| match old.get(&key.to_str()) {
        Some(old) if *key == "Labels" => old != *new,
        found => found.is_some_and(|old| !covers(&old, new)),
    };
    new.entries()
        .into_iter()
        .filter(differs)
        .map(|(key, new)| (key.clone(), change(old.get(&key.to_str()), new)))
        .collect()
}

/// Returns how each container is attached to a network, by its name. Stopped ones count too.
fn members(daemon: &Daemon, name: &str) -> Result<Map> {
    let all = Map::new();
    for listed in daemon.get("/containers/json?all=1")?.unwrap_or_default().one_or_many() {
        let is_member = at(&listed, "NetworkSettings:Networks").get(name).is_some();
        let Some(whole) =
            is_member.then(|| daemon.container(&at(&listed, "Id").to_str())).transpose()?.flatten()
        else {
            continue;
        };
        let found = at(&whole, "NetworkSettings:Networks").get(name).unwrap_or_default();
        let kept: Map = ["Aliases", "Links", "IPAMConfig"]
            .into_iter()
            .map(|key| (key, at(&found, key)))
            .collect();
        all.insert(at(&whole, "Name").to_str().trim_start_matches('/'), kept);
    }
    Ok(all)
}

fn removal(daemon: &Daemon, steps: Steps, name: &str, members: &Map) -> Result<Steps> {
    if ["bridge", "host", "none"].contains(&name) {
        bail!("the network {name} is Docker's own");
    }
    let leave = |steps, it| {
        daemon.step(
            steps,
            "POST",
            place("networks", name) + "/disconnect",
            Some(map! { "Container" => it }),
        )
    };
    Ok(daemon.step(
        members.keys().into_iter().fold(steps, leave),
        "DELETE",
        place("networks", name),
        None,
    ))
}

/// Puts a network and its containers back as they were, in place of whatever has its name.
fn restore(daemon: &Daemon, host: &HostMut, old: &Value, before: &Map) -> Result<()> {
    let (name, mut steps) = (at(old, "Name").to_str(), Steps::new("The old network", "put back"));
    if daemon.network(&name)?.is_some() {
        steps = removal(daemon, steps, &name, &members(daemon, &name)?)?;
    }
    let kept =
        ["Name", "Driver", "Options", "Labels", "IPAM", "Internal", "Attachable", "EnableIPv6"];
    let body = kept.into_iter().map(|key| (key, at(old, key))).collect();
    steps = daemon.step(steps, "POST", "/networks/create".into(), Some(body));
    for (member, endpoint) in before.entries() {
        let body = map! { "Container" => member, "EndpointConfig" => endpoint };
        steps = daemon.step(steps, "POST", place("networks", &name) + "/connect", Some(body));
    }
    steps.take(host)
}

fn note(changes: &Map, key: &str, names: Vec<Value>) {
    changes.update(&(!names.is_empty()).then_some((key, names)).into_iter().collect());
}

states! {
    /// Create a network. One that differs is made again, and its containers are attached to the new one.
    Present(cx) {
        /// The network.
        name: Word,
        /// Containers to attach. If the network is made again, no others are.
        containers: Option<Value>,
        /// Attach the containers of the old network to the new one.
        #[arg(default = true)]
        reconnect: bool,
        #[arg(flatten)]
        settings: Settings,
    } => {
        let (daemon, body, changes) = (Daemon::find(cx, cx.host)?, settings.creation(name)?, Map::new());
        let (old, before) = (daemon.network(name)?, members(&daemon, name)?);
        let differences = old.as_ref().map(|old| compare(old, &body));
        let mut steps = Steps::new(format!("The network {name}"), if old.is_some() { "changed" } else { "created" });
        let is_made = differences.as_ref().is_none_or(|it| !it.is_empty());
        if let Some(differences) = differences.filter(|_| is_made) {
            changes.insert(&**name, differences);
                        let (again, old, before) = (Daemon::find(cx, cx.host)?, old.clone().unwrap_or_default(), before.clone());
            steps = removal(&daemon, steps, name, &before)?.preview(changes.shallow_copy()).or_else(move |host| restore(&again, host, &old, &before));

        }
        if is_made {
            steps = daemon.step(steps, "POST", "/networks/create".into(), Some(body));
            changes.insert(if old.is_some() { "recreated" } else { "created" }, true);
        }
        let mut joining = if containers.is_none() && *reconnect && is_made { before.keys() } else { Vec::new() };
        for member in containers.iter().flat_map(texts).filter(|it| is_made || !before.contains(it)) {
            match daemon.container(&member)? {
                Some(_) => joining.push(member.into()),
                None => cx.warn(cx.blame("containers", error!("Docker has no container {member}"))),
            }
        }
        for member in &joining {
            let body = map! { "Container" => member, "EndpointConfig" => before.lookup(member) };
            steps = daemon.step(steps, "POST", place("networks", name) + "/connect", Some(body));
        }
        note(&changes, "disconnected", before.keys().into_iter().filter(|it| is_made && !joining.contains(it)).collect());
        let (again, new) = joining.into_iter().partition(|it| before.lookup(it).is_some());
        note(&changes, "reconnected", again);
        note(&changes, "connected", new);
        steps.changes(changes).plan().creates(thing("network", name))
    };

    /// Take all containers off a network, and remove it.
    Absent(cx) {
        /// The network.
        name: Word,
    } => {
        let (daemon, steps) = (Daemon::find(cx, cx.host)?, Steps::new(format!("The network {name}"), "removed"));
        if daemon.network(name)?.is_none() {
            return Ok(steps.plan());
        }
        let (before, changes) = (members(&daemon, name)?, map! { "removed" => true });
        note(&changes, "disconnected", before.keys());
        removal(&daemon, steps, name, &before)?.changes(changes).plan()
    };
}
