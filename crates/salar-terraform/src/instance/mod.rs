//! `salar_instance`: a container or a virtual machine on Incus or LXD.

mod files;
mod lifecycle;
mod settings;

use std::sync::Arc;

use salar_data::{self as data, Result, bail};
use salar_incus::{Addresses, Client, Description, Flavour, Instance};

use crate::resource::{Plan, Problems, ProviderContext, Resource};
use crate::schema::{Attribute, Block, FLAG, LIST, MAP, TEXT};
use crate::value::Value;

const VIRTUAL_MACHINE: &str = "virtual-machine";
/// What the state of a running instance tells.
const OBSERVED: [&str; 5] = ["status", "ip_address", "ipv4_address", "ipv6_address", "mac_address"];

/// The resource `salar_instance`.
pub struct Instances;

impl Resource for Instances {
    fn name(&self) -> &'static str {
        "salar_instance"
    }

    fn schema(&self) -> Block {
        let found = |name, description| Attribute::optional(name, TEXT, description).or_computed();
        Block::of([
            Attribute::required("name", TEXT, "Its name.").replacing(),
            Attribute::required(
                "image",
                TEXT,
                "An alias or a fingerprint, after `remote:` or not.",
            )
            .replacing(),
            found("type", "`container` or `virtual-machine`.").replacing(),
            found("remote", "A remote from the client's config.yml.").replacing(),
            found("target", "The member of a cluster.").replacing(),
            found("project", "Its project.").replacing(),
            Attribute::optional("ephemeral", FLAG, "Delete it when it stops.")
                .or(false)
                .replacing(),
            Attribute::optional("profiles", LIST, "Its profiles, in order.").or_computed(),
            Attribute::optional("config", MAP, "Configuration keys."),
            Attribute::optional("limits", MAP, "Configuration keys, without `limits.`."),
            Attribute::optional(
                "privileged",
                FLAG,
                "Deprecated: set `security.privileged` in `config`.",
            ),
            Attribute::optional("start_on_create", FLAG, "Start it once it is created.").or(true),
            Attribute::optional("wait_for_network", FLAG, "Then wait for an IPv4 address.")
                .or(true),
            Attribute::computed("id", TEXT, "What `on` of `salar_states` takes."),
            Attribute::computed("server", TEXT, "`incus` or `lxd`, as the provider says.")
                .replacing(),
            Attribute::computed("status", TEXT, "`Running`, `Stopped` and so on."),
            Attribute::computed("ip_address", TEXT, "Its IPv4 address, or else a global IPv6 one."),
            Attribute::computed("ipv4_address", TEXT, "Its IPv4 address."),
            Attribute::computed("ipv6_address", TEXT, "Its IPv6 address."),
            Attribute::computed("mac_address", TEXT, "The hardware address of that interface."),
        ])
        .with("device", settings::device_schema())
        .with("file", files::schema())
    }

    fn validate(&self, config: &Value, problems: &mut Problems) {
        problems
            .require_content(config, &["name", "image", "remote", "target", "project", "profiles"]);
        problems.choose("type", &config["type"], &["container", VIRTUAL_MACHINE]);
        let is_name = |name: &str| {
            name.len() < 64 && name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-')
        };
        if config["name"].text().is_some_and(|name| !is_name(name)) {
            problems.refuse("name", "it may have up to 63 letters, digits and hyphens");
        }
        if config["type"].text() == Some(VIRTUAL_MACHINE)
            && config["start_on_create"].flag() == Some(false)
            && !config["file"].items().is_empty()
        {
            problems.refuse("start_on_create", "a virtual machine takes files only while it runs");
        }
        settings::validate(config, problems);
        files::validate(config, problems);
    }

    fn plan(&self, cx: &ProviderContext, plan: &mut Plan) -> Result<()> {
        let Plan { config, prior, planned, private } = plan;
        planned.set("server", cx.flavour.name());
        // An instance stays where it is when the client's default changes. It moves to the default
        // only when the attribute is taken out, so the notes tell which were written.
        let places = ["remote", "project"];
        for (at, name) in places.into_iter().enumerate() {
            if private.get(at) == Some(&1) && config[name].is_null() && !prior.is_null() {
                let usual =
                    client(cx, cx.flavour, planned["remote"].text().filter(|_| at > 0), None)?;
                planned.set(name, [usual.remote(), &usual.project][at]);
            }
        }
        *private = places.map(|name| u8::from(!config[name].is_null())).into();
        let interface = |state: &Value| state["config"]["user.access_interface"].clone();
        if ["device", "profiles"].iter().any(|name| prior[name] != planned[name])
            || planned["config"].is_unknown()
            || interface(prior) != interface(planned)
        {
            OBSERVED[1..].iter().for_each(|name| planned.set(name, Value::UNKNOWN));
        }
        Ok(())
    }

    /// Returns the attributes whose change replaces the instance. The image is unknown after an
    /// import that names none, and is then taken on trust.
    fn replacing(&self, plan: &Plan) -> Vec<&'static str> {
        let mut names = self.schema().replacing(plan.prior, &plan.planned);
        names.retain(|name| *name != "image" || !plan.prior["image"].is_null());
        names
    }

    fn read(&self, cx: &ProviderContext, state: &mut Value, _: &mut Problems) -> Result<()> {
        let instance = locate(cx, state)?;
        let host = cx.host.clone();
        let mut fresh = state.clone();
        *state = cx.interrupt.during(move || {
            let Some(found) = find(&instance)? else { return Ok(Value::Null) };
            observe(&instance, &found, &mut fresh)?;
            settings::refresh(&found, &mut fresh);
            files::refresh(&host, &instance, &found, &mut fresh)?;
            Ok(fresh)
        })?;
        Ok(())
    }

    fn apply(&self, cx: &ProviderContext, state: &mut Value, planned: &Value) -> Result<()> {
        let instance = locate(cx, planned)?;
        let work = if state.is_null() { lifecycle::create } else { lifecycle::update };
        work(cx, &instance, state, planned)?;
        let mut observed = planned.clone();
        observe(&instance, &instance.describe()?, &mut observed)?;
        // What the plan has promised must stand. The next refresh corrects it.
        for (name, value) in planned.entries() {
            state.set(name, if value.is_unknown() { &observed[name] } else { value });
        }
        Ok(())
    }

    fn destroy(&self, cx: &ProviderContext, state: &Value) -> Result<()> {
        lifecycle::destroy(cx, &locate(cx, state)?)
    }

    fn import(&self, cx: &ProviderContext, id: &str) -> Result<Value> {
        let schema = self.schema();
        let mut state = schema.complete(&schema.blank(), &Value::Null);
        state.set("server", cx.flavour.name());
        for (name, part) in ["remote", "name", "image", "project"].into_iter().zip(parse_id(id)?) {
            state.set(name, part);
        }
        let instance = locate(cx, &state)?;
        instance.describe()?;
        identify(&instance, &mut state);
        Ok(state)
    }
}

/// Splits the id of an import into the remote, the name, the image and the project.
fn parse_id(id: &str) -> Result<[Option<&str>; 4]> {
    let (rest, project) = id.split_once(",project=").map_or((id, None), |(a, b)| (a, Some(b)));
    let (rest, image) = rest.split_once('/').map_or((rest, None), |(a, b)| (a, Some(b)));
    let (remote, name) = rest.split_once(':').map_or((None, rest), |(a, b)| (Some(a), b));
    let parts = [remote, Some(name), image, project];
    if name.contains(':') || parts.iter().flatten().any(|it| it.is_empty() || it.contains(',')) {
        bail!("expected [REMOTE:]NAME[/IMAGE][,project=PROJECT], found `{id}`");
    }
    Ok(parts)
}

/// Returns the flavour that a `server` attribute names, which is Incus by default.
pub fn flavour(server: &Value) -> Flavour {
    if server.text() == Some("lxd") { Flavour::Lxd } else { Flavour::Incus }
}

fn client(
    cx: &ProviderContext,
    flavour: Flavour,
    remote: Option<&str>,
    project: Option<&str>,
) -> Result<Client> {
    Client::new(&cx.host, None, flavour, remote.map(|it| it.trim_end_matches(':')), project)
}

fn locate(cx: &ProviderContext, state: &Value) -> Result<Instance> {
    let remote = state["remote"].text();
    let project = state["project"].text();
    let client = client(cx, flavour(&state["server"]), remote, project)?;
    Instance::new(Arc::new(client), state["name"].text().unwrap_or_default())
}

/// Describes an instance, or returns `None` if it or its whole project is gone.
fn find(instance: &Instance) -> Result<Option<Description>> {
    instance.find().or_else(|error| error.prerequisite().map(|_| None).ok_or(error))
}

/// Records in the state where the instance is.
fn identify(instance: &Instance, state: &mut Value) {
    let Instance { client, name, .. } = instance;
    let server = client.flavour.name();
    let remote = client.remote();
    let project = &client.project;
    state.set("id", format!("{server}:{remote}:{project}/{name}"));
    state.set("project", project.as_str());
    if state["remote"].text().is_none() {
        state.set("remote", remote);
    }
}

/// Records all that the server decides.
fn observe(instance: &Instance, found: &Description, state: &mut Value) -> Result<()> {
    let field = |name| found.0.get(name).unwrap_or_default();
    identify(instance, state);
    state.set("type", field("type").as_str());
    state.set("ephemeral", found.is_ephemeral());
    let profiles = field("profiles").as_list().map(data::List::to_vec).unwrap_or_default();
    state.set("profiles", Value::from_iter(profiles.iter().map(data::Value::as_str)));
    // The server does not remember by which group of members it was placed.
    if !state["target"].text().is_some_and(|target| target.starts_with('@')) {
        state.set("target", field("location").as_str().filter(|it| !["", "none"].contains(it)));
    }
    let Addresses { ipv4, ipv6, has_global_ipv6, mac, .. } = Addresses::of(instance, found)?;
    let either = ipv4.clone().or(ipv6.clone().filter(|_| has_global_ipv6));
    let values = [Some(found.status_name()), either, ipv4, ipv6, mac];
    OBSERVED.into_iter().zip(values).for_each(|(name, value)| state.set(name, value));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_id_has_up_to_four_parts() {
        let parts = |id| parse_id(id).map(|parts| parts.map(|it| it.unwrap_or("-")).join(" "));
        assert_eq!(parts("web").unwrap(), "- web - -");
        assert_eq!(parts("web/images:debian/12").unwrap(), "- web images:debian/12 -");
        assert_eq!(parts("far:web/alpine,project=shop").unwrap(), "far web alpine shop");
        for id in ["", "web/", ":web", "a:b:c", "web,image=x", "web,project="] {
            assert!(parts(id).is_err(), "{id}");
        }
    }
}
