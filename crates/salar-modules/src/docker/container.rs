use salar_data::{Arguments, Map, Result, Str, Value, bail, error, keypath, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::api::{Daemon, at, place, state_of, stopping, thing};
use super::image::pull;
use super::settings::Settings;
use super::values::{pairs, texts};
use crate::pkg::change;
use crate::support::arguments::Word;

/// Keep a container running with these settings. One that differs is replaced, and so loses what it has
/// outside its volumes. It is put back if the new one does not start. A dry run creates nothing.
#[derive(Arguments)]
#[arg(refuse(skip_translate = "each setting is read in either form"))]
#[arg(inert(
    detach = "it always is",
    client_timeout = "salar waits for half an hour",
    validate_ip_addrs = "Docker checks them",
    ignore_collisions = "a setting has one value"
))]
pub struct Running {
    /// The container.
    name: Word,
    /// Its image, which is pulled if it is missing.
    image: Word,
    /// Replace it on every run.
    #[arg(default)]
    force: bool,
    /// What a `watch` does: `force` replaces it, and a name such as `SIGHUP` sends that signal.
    #[arg(default = "force")]
    watch_action: Word,
    /// Start one that exists and is stopped.
    #[arg(default = true)]
    start: bool,
    /// The seconds that the old one has to stop.
    shutdown_timeout: Option<u32>,
    /// All of its networks. Each may have `aliases`, `links`, `ipv4_address` and `ipv6_address`.
    networks: Option<Value>,
    #[arg(flatten)]
    settings: Settings,
}

pub struct Work {
    daemon: Daemon,
    old: Option<Value>,
    is_made: bool,
    pulls: bool,
    signals: bool,
    changes: Map,
}

/// Returns how a container is to be attached to a network, in Docker's fields.
fn endpoint(given: &Value) -> Result<Map> {
    let all = Map::new();
    for (key, value) in if given.is_truthy() { pairs(given, '=') } else { Map::new() }.entries() {
        match key.to_str().as_str() {
            "aliases" => keypath::set(&all, "Aliases", texts(&value), ":"),
            "links" => keypath::set(&all, "Links", texts(&value), ":"),
            "ipv4_address" => keypath::set(&all, "IPAMConfig:IPv4Address", value, ":"),
            "ipv6_address" => keypath::set(&all, "IPAMConfig:IPv6Address", value, ":"),
            other => bail!("a container's network has no setting `{other}`"),
        }
    }
    Ok(all)
}

fn attached(container: &Value) -> Map {
    at(container, "NetworkSettings:Networks").as_map().cloned().unwrap_or_default()
}

impl Running {
    fn networks(&self) -> Result<Option<Map>> {
        let read = |all: &Value| {
            pairs(all, '\0')
                .entries()
                .into_iter()
                .map(|(name, it)| Ok((name, endpoint(&it)?)))
                .collect()
        };
        self.networks.as_ref().map(read).transpose()
    }

    /// Returns how a container's networks differ, by network.
    fn compare_networks(&self, container: &Value) -> Result<Map> {
        let (Some(wanted), found) = (self.networks()?, attached(container)) else {
            return Ok(Map::new());
        };
        let changes: Map = found
            .keys()
            .into_iter()
            .filter(|it| wanted.lookup(it).is_none())
            .map(|it| (it, change("connected", ())))
            .collect();
        let is_own = |alias: &Value| {
            at(container, "Id").to_str().starts_with(&*alias.to_str()) || *alias == *self.name
        };
        for (name, new) in wanted.entries() {
            let Some(old) = found.lookup(&name) else {
                changes.insert(name, change((), "connected"));
                continue;
            };
            let of = |it: &Value, field| {
                at(it, field)
                    .one_or_many()
                    .into_iter()
                    .filter(|it| it.is_truthy() && !is_own(it))
                    .collect::<Value>()
            };
            let fields = ["Aliases", "Links", "IPAMConfig:IPv4Address", "IPAMConfig:IPv6Address"]
                .into_iter();
            let differing: Map = fields
                .filter(|it| of(&old, it) != of(&new, it))
                .map(|it| (it.rsplit(':').next(), change(at(&old, it), at(&new, it))))
                .collect();
            changes.update(
                &(!differing.is_empty()).then_some((name, differing)).into_iter().collect(),
            );
        }
        Ok(changes)
    }

    /// Docker keeps `network_mode: container:NAME` by the id. Returns the container with the name, if that is still the same one.
    fn by_peer_s_name(&self, daemon: &Daemon, container: &Value) -> Result<Value> {
        let (field, container) = ("HostConfig:NetworkMode", container.deep_copy()?);
        let wanted = at(&self.settings.creation(&self.image).into(), field);
        if let Some(name) = wanted.to_str().strip_prefix("container:")
            && let Some(peer) = daemon.container(name)?
            && at(&container, field) == *format!("container:{}", at(&peer, "Id"))
        {
            keypath::replace(&container, field, wanted.clone(), ":");
        }
        Ok(container)
    }

    fn plan(&self, cx: &Step, is_watching: bool) -> Result<Plan<Work>> {
        let daemon = Daemon::find(cx, cx.host)?;
        let (old, image, changes) =
            (daemon.container(&self.name)?, daemon.image(&self.image)?, Map::new());
        // Docker spells a variable as `NAME=VALUE`, in which the usual search for secrets sees no name.
        let variables = [
            at(&old.clone().unwrap_or_default(), "Config:Env"),
            at(&self.settings.creation(&self.image).into(), "Env"),
        ];
        for variable in variables.iter().flat_map(Value::one_or_many).map(|it| it.to_str()) {
            let named: Map = variable.split_once('=').into_iter().collect();
            cx.hide(salar_data::secrets::found_in(&named.into()));
        }
        let [old_image, new_image] =
            [(&old, "Image"), (&image, "Id")].map(|(it, key)| it.as_ref().map(|it| at(it, key)));
        let is_forced = self.force || is_watching && &*self.watch_action == "force";
        let mut is_made = is_forced || old_image.is_none() || old_image != new_image;
        if is_forced {
            changes.insert("forced_update", true);
        } else if is_made {
            changes.insert("image", change(old_image, new_image));
        } else if let Some((old, image)) = old.as_ref().zip(image.as_ref()) {
            let (differences, networks) = (
                self.settings.compare(&self.by_peer_s_name(&daemon, old)?, image),
                self.compare_networks(old)?,
            );
            is_made = !differences.is_empty();
            differences.update(
                &(!networks.is_empty()).then_some(("Networks", networks)).into_iter().collect(),
            );
            changes.update(
                &(!differences.is_empty())
                    .then_some(("container", differences))
                    .into_iter()
                    .collect(),
            );
        }
        let state = old.as_ref().map(state_of);
        let signals = is_watching && !is_made && state == Some("running");
        changes.update(&signals.then_some(("signal", &*self.watch_action)).into_iter().collect());
        if changes.is_empty() && (state == Some("running") || !self.start) {
            return Ok(Plan::unchanged(format!("The container {} is as it should be", self.name)));
        }
        let deed =
            [(state.is_none(), "created"), (is_made, "replaced"), (!changes.is_empty(), "changed")]
                .into_iter()
                .find(|it| it.0);
        let preview = Outcome::pending(format!(
            "The container {} would be {}",
            self.name,
            deed.map_or("started", |it| it.1)
        ));
        let mut missing = Vec::new();
        for name in self.networks()?.unwrap_or_default().keys().iter().map(Value::to_str) {
            missing.extend(
                daemon.network(&name)?.is_none().then(|| {
                    error!("Docker has no network {name}").missing(thing("network", &name))
                }),
            );
        }
        let work = Work {
            daemon,
            old,
            is_made,
            pulls: image.is_none(),
            signals,
            changes: changes.shallow_copy(),
        };
        Ok(missing.into_iter().fold(
            Plan::change(work, preview.changes(changes)).creates(thing("container", &self.name)),
            Plan::needs,
        ))
    }

    /// Attaches a container to its networks, and takes it off all others.
    fn connect(&self, daemon: &Daemon, host: &HostMut, id: &str) -> Result<()> {
        let (container, wanted) =
            (daemon.container(id)?.unwrap_or_default(), self.networks()?.unwrap_or_default());
        for name in self.compare_networks(&container)?.keys() {
            let network = place("networks", &name.to_str());
            if attached(&container).lookup(&name).is_some() {
                daemon.post(
                    host,
                    &format!("{network}/disconnect"),
                    Some(&map! { "Container" => id }),
                )?;
            }
            if let Some(endpoint) = wanted.lookup(&name) {
                daemon.post(
                    host,
                    &format!("{network}/connect"),
                    Some(&map! { "Container" => id, "EndpointConfig" => endpoint }),
                )?;
            }
        }
        Ok(())
    }

    /// Makes the container, in the place of `old`, and returns its id.
    fn make(&self, daemon: &Daemon, host: &HostMut, old: Option<&Value>) -> Result<Str> {
        let (name, old_id) = (&*self.name, old.map(|it| at(it, "Id").to_str()));
        let act = |id: &str, action: &str| {
            daemon.post(host, &format!("{}/{action}", place("containers", id)), None).map(drop)
        };
        let rename = |id: &str, to: &str| {
            act(id, &format!("rename?name={}", salar_net::percent_encoded(to)))
        };
        let remove =
            |id: &str| daemon.delete(host, &(place("containers", id) + "?force=1")).map(drop);
        let id = at(
            &daemon.post(host, "/containers/create", Some(&self.settings.creation(&self.image)))?,
            "Id",
        )
        .to_str();
        let take_over = || {
            self.connect(daemon, host, &id)?;
            if let Some(old) = &old_id {
                rename(old, &format!("{name}-replaced-{}", old.get(..8).unwrap_or_default()))?;
                daemon.post(host, &stopping(old, self.shutdown_timeout), None)?;
            }
            rename(&id, name)?;
            if self.start || old.is_none() { act(&id, "start") } else { Ok(()) }
        };
        if let Err(error) = take_over() {
            _ = remove(&id);
            if let Some((old, id)) = old.zip(old_id) {
                _ = rename(&id, name);
                if state_of(old) != "stopped" && act(&id, "start").is_err() {
                    return Err(error.hint("the old container did not start again"));
                }
            }
            return Err(error);
        }
        match old_id {
            // With `auto_remove` it goes by itself.
            Some(id) if !old.is_some_and(|it| at(it, "HostConfig:AutoRemove").is_truthy()) => {
                remove(&id)?
            }
            _ => {}
        }
        Ok(id)
    }
}

impl State for Running {
    type Work = Work;
    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        self.plan(cx, false)
    }

    fn react(&self, cx: &Step) -> Result<Plan<Work>> {
        self.plan(cx, true)
    }

    fn apply(
        &self,
        Work { daemon, old, is_made, pulls, signals, changes }: Work,
        _: &Step,
        host: &HostMut,
    ) -> Result<Outcome> {
        let (name, before) = (&*self.name, old.as_ref().map(state_of));
        let act = |action: &str| {
            daemon.post(host, &format!("{}/{action}", place("containers", name)), None)
        };
        changes.remove("forced_update");
        changes.remove("image");
        if pulls {
            changes.insert("image", pull(&daemon, host, &self.image)?);
        }
        if is_made {
            let ids = map! { "added" => self.make(&daemon, host, old.as_ref())? };
            ids.update(&old.iter().map(|it| ("removed", vec![at(it, "Id")])).collect());
            changes.insert("container_id", ids);
        } else {
            self.connect(&daemon, host, name)?;
            match before {
                _ if signals => {
                    _ = act(&format!(
                        "kill?signal={}",
                        salar_net::percent_encoded(&self.watch_action)
                    ))?
                }
                Some("paused") if self.start => _ = act("unpause")?,
                Some("stopped") if self.start => _ = act("start")?,
                _ => {}
            }
        }
        let new = daemon.container(name)?.unwrap_or_default();
        if let Some(old) = old.filter(|old| at(old, "Image") != at(&new, "Image")) {
            changes.insert("image", change(at(&old, "Image"), at(&new, "Image")));
        }
        let after = state_of(&new);
        changes.update(
            &(before != Some(after))
                .then(|| ("state", change(before, after)))
                .into_iter()
                .collect(),
        );
        Ok(Outcome::new(
            after == "running" || !self.start,
            format!("The container {name} is {after}"),
        )
        .changes(changes))
    }
}
