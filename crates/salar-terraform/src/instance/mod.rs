//! `salar_instance`: a container or a virtual machine on Incus or LXD.

mod files;
mod lifecycle;
pub mod settings;

use salar_data::{self as data, Result, bail};
use salar_incus::{Addresses, Description, Instance, Status};

use crate::place;
use crate::resource::{Plan, Problems, ProviderContext, Resource};
use crate::schema::{Attribute, Block, FLAG, LIST, MAP, TEXT};
use crate::value::Value;

const VIRTUAL_MACHINE: &str = "virtual-machine";
/// The place in the notes of the flag that an import has filled `image` in.
const IMAGE_IS_GUESSED: usize = 2;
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
        Block::of(
            [
                Attribute::required("name", TEXT, "Its name.").replacing(),
                Attribute::required(
                    "image",
                    TEXT,
                    "An alias or a fingerprint, after `remote:` or not.",
                )
                .replacing(),
                found("type", "`container` or `virtual-machine`.").replacing(),
                found("target", "The member of a cluster.").replacing(),
                found("description", "Its description."),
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
                Attribute::optional("start_on_create", FLAG, "Start it once it is created.")
                    .or(true),
                Attribute::optional("wait_for_network", FLAG, "Then wait for an IPv4 address.")
                    .or(true),
                Attribute::optional(
                    "running",
                    FLAG,
                    "Keep it running, or stopped. By default it is left as it is.",
                )
                .or_computed(),
                Attribute::optional(
                    "wait_for_cloud_init",
                    FLAG,
                    "After a start, wait until cloud-init has finished.",
                ),
                Attribute::computed("id", TEXT, "What `on` of `salar_states` takes."),
                Attribute::computed("status", TEXT, "`Running`, `Stopped` and so on."),
                Attribute::computed(
                    "ip_address",
                    TEXT,
                    "Its IPv4 address, or else a global IPv6 one.",
                ),
                Attribute::computed("ipv4_address", TEXT, "Its IPv4 address."),
                Attribute::computed("ipv6_address", TEXT, "Its IPv6 address."),
                Attribute::computed("mac_address", TEXT, "The hardware address of that interface."),
            ]
            .into_iter()
            .chain(place::attributes()),
        )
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
            && config["running"].flag().or(config["start_on_create"].flag()) == Some(false)
            && !config["file"].items().is_empty()
        {
            problems.refuse("start_on_create", "a virtual machine takes files only while it runs");
        }
        if config["running"].flag() == Some(false) && config["ephemeral"].flag() == Some(true) {
            problems.refuse("running", "an ephemeral instance is deleted when it stops");
        }
        settings::validate(config, problems);
        files::validate(config, problems);
    }

    fn plan(&self, cx: &ProviderContext, plan: &mut Plan) -> Result<()> {
        place::plan(cx, plan)?;
        let Plan { prior, planned, .. } = plan;
        if prior["running"] != planned["running"] {
            OBSERVED.iter().for_each(|name| planned.set(name, Value::UNKNOWN));
        }
        let interface = |state: &Value| state["config"]["user.access_interface"].clone();
        if ["device", "profiles"].iter().any(|name| prior[name] != planned[name])
            || planned["config"].is_unknown()
            || interface(prior) != interface(planned)
        {
            OBSERVED[1..].iter().for_each(|name| planned.set(name, Value::UNKNOWN));
        }
        Ok(())
    }

    /// Returns the attributes whose change replaces the instance. After an import that names no image, the
    /// state has only a fingerprint, and the first alias that is configured is taken on trust.
    fn replacing(&self, plan: &Plan) -> Vec<&'static str> {
        let is_fingerprint = |image: &Value| {
            image
                .text()
                .is_some_and(|it| it.len() == 64 && it.bytes().all(|c| c.is_ascii_hexdigit()))
        };
        let is_guessed =
            plan.private.get(IMAGE_IS_GUESSED) == Some(&1) && is_fingerprint(&plan.prior["image"]);
        let is_trusted = plan.prior["image"].is_null()
            || (is_guessed && !is_fingerprint(&plan.planned["image"]));
        let mut names = self.schema().replacing(plan.prior, &plan.planned);
        names.retain(|name| *name != "image" || !is_trusted);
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
        place::settle(state, planned, &observed);
        Ok(())
    }

    fn destroy(&self, cx: &ProviderContext, state: &Value) -> Result<()> {
        lifecycle::destroy(cx, &locate(cx, state)?)
    }

    fn import(&self, id: &str, state: &mut Value) -> Result<Vec<u8>> {
        for (name, part) in ["remote", "name", "image", "project"].into_iter().zip(parse_id(id)?) {
            state.set(name, part);
        }
        Ok(vec![0, 0, state["image"].is_null().into()])
    }

    fn adopt(&self, cx: &ProviderContext, state: &mut Value) -> Result<()> {
        let instance = locate(cx, state)?;
        let base =
            instance.describe()?.0.get("config").and_then(|it| it.get("volatile.base_image"));
        if state["image"].is_null() {
            state.set("image", base.as_ref().and_then(data::Value::as_str));
        }
        identify(&instance, state);
        Ok(())
    }

    fn data_schema(&self) -> Option<Block> {
        let lacking =
            ["file", "privileged", "start_on_create", "wait_for_network", "wait_for_cloud_init"];
        Some(self.schema().for_reading(&["name", "remote", "project"], &lacking))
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

fn locate(cx: &ProviderContext, state: &Value) -> Result<Instance> {
    Instance::new(place::client(cx, state)?, state["name"].text().unwrap_or_default())
}

/// Describes an instance, or returns `None` if it or its whole project is gone.
fn find(instance: &Instance) -> Result<Option<Description>> {
    place::unless_gone(instance.find())
}

fn identify(instance: &Instance, state: &mut Value) {
    place::identify(&instance.client, &instance.name, state);
}

/// Records all that the server decides.
fn observe(instance: &Instance, found: &Description, state: &mut Value) -> Result<()> {
    let field = |name| found.0.get(name).unwrap_or_default();
    identify(instance, state);
    state.set("type", field("type").as_str());
    state.set("ephemeral", found.is_ephemeral());
    state.set("description", field("description").as_str().unwrap_or_default());
    state.set("running", found.status() == Status::Running);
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
