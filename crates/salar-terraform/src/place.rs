//! The server and the project of a resource on Incus or LXD.

use std::sync::Arc;

use salar_data::{Result, bail};
use salar_incus::{Client, Flavour};

use crate::resource::{Plan, ProviderContext};
use crate::schema::{Attribute, TEXT};
use crate::value::Value;

const PLACES: [&str; 2] = ["remote", "project"];

/// Returns the attributes that say where a resource is.
pub fn attributes() -> [Attribute; 3] {
    let found =
        |name, description| Attribute::optional(name, TEXT, description).or_computed().replacing();
    [
        found("remote", "A remote from the client's config.yml."),
        found("project", "Its project."),
        Attribute::computed("server", TEXT, "`incus` or `lxd`, as the provider says.").replacing(),
    ]
}

/// Returns the flavour that a `server` attribute names, which is Incus by default.
pub fn flavour(server: &Value) -> Flavour {
    if server.text() == Some("lxd") { Flavour::Lxd } else { Flavour::Incus }
}

fn connect(
    cx: &ProviderContext,
    flavour: Flavour,
    remote: Option<&str>,
    project: Option<&str>,
) -> Result<Client> {
    Client::new(&cx.host, None, flavour, remote.map(|it| it.trim_end_matches(':')), project)
}

/// Returns the client for the place that a state names.
pub fn client(cx: &ProviderContext, state: &Value) -> Result<Arc<Client>> {
    connect(cx, flavour(&state["server"]), state["remote"].text(), state["project"].text())
        .map(Arc::new)
}

/// Plans the place. A resource stays where it is when the client's default changes. It moves to the default
/// only when the attribute is taken out, so the first two notes tell which were written.
pub fn plan(
    cx: &ProviderContext,
    Plan { config, prior, planned, private }: &mut Plan,
) -> Result<()> {
    planned.set("server", cx.flavour.name());
    private.resize(private.len().max(PLACES.len()), 0);
    for (at, name) in PLACES.into_iter().enumerate() {
        if private[at] == 1 && config[name].is_null() && !prior.is_null() {
            let usual = connect(cx, cx.flavour, planned["remote"].text().filter(|_| at > 0), None)?;
            planned.set(name, [usual.remote(), &usual.project][at]);
        }
        private[at] = u8::from(!config[name].is_null());
    }
    Ok(())
}

/// Records in the state where the thing with this name is.
pub fn identify(client: &Client, name: &str, state: &mut Value) {
    let (server, remote, project) = (client.flavour.name(), client.remote(), &client.project);
    state.set("id", format!("{server}:{remote}:{project}/{name}"));
    state.set("project", project.as_str());
    if state["remote"].text().is_none() {
        state.set("remote", remote);
    }
}

/// Reads the id of an import, `[REMOTE:]PART/PART[,project=PROJECT]`, into the attributes that `parts` names.
pub fn import(id: &str, parts: &[&str], state: &mut Value) -> Result<()> {
    let (rest, project) = id.split_once(",project=").map_or((id, None), |(a, b)| (a, Some(b)));
    // A later part may be an IPv6 address, with colons of its own.
    let remote = rest.split_once(':').filter(|(remote, _)| !remote.contains('/'));
    let (remote, rest) = remote.map_or((None, rest), |(a, b)| (Some(a), b));
    let words: Vec<_> = rest.splitn(parts.len(), '/').collect();
    if words.len() < parts.len()
        || words.iter().chain(&remote).chain(&project).any(|it| it.is_empty() || it.contains(','))
    {
        bail!(
            "expected [REMOTE:]{}[,project=PROJECT], found `{id}`",
            parts.join("/").to_uppercase()
        );
    }
    parts.iter().zip(words).for_each(|(name, word)| state.set(name, word));
    state.set("remote", remote);
    state.set("project", project);
    Ok(())
}

/// Takes a thing whose project or holder is gone for one that is gone itself.
pub fn unless_gone<T>(found: Result<Option<T>>) -> Result<Option<T>> {
    found.or_else(|error| error.prerequisite().map(|_| None).ok_or(error))
}

/// Fills in what the plan left unknown. What it has promised must stand, and the next refresh corrects that.
pub fn settle(state: &mut Value, planned: &Value, observed: &Value) {
    *state = planned.clone();
    for (name, _) in planned.entries().filter(|(_, value)| value.is_unknown()) {
        state.set(name, &observed[name]);
    }
}
