//! Policies, and the upstreams of federation.

use salar_data::{Map, Result, Str, Value, error, json, list, map};
use salar_host::Host;

use super::control::{Control, vhost as virtual_host};
use crate::support::arguments::{Line, Word};
use crate::support::{Steps, states};

const UPSTREAM: &str = "federation-upstream";

/// Reads a value that may be JSON text.
fn data(value: &Value) -> Result<Value> {
    value.as_str().map_or_else(|| Ok(value.clone()), json::load_str)
}

fn policy(control: &Control, host: &Host, vhost: &str, name: &str) -> Result<Option<Value>> {
    match control.table(host, &["list_policies", &format!("--vhost={vhost}")], "name") {
        Err(error) if error.prerequisite().is_none() && !control.vhosts(host)?.contains(vhost) => {
            Err(error!("there is no virtual host {vhost}").missing(virtual_host(vhost)))
        }
        all => Ok(all?.get(name).inspect(|it| _ = it.as_map().map(|it| it.remove("vhost")))),
    }
}

fn upstream(control: &Control, host: &Host, name: &str) -> Result<Option<Value>> {
    let all = control.ask(host, &["list_parameters"])?.one_or_many();
    let is_it = |row: &&Value| {
        row.get("component").is_some_and(|it| it == UPSTREAM)
            && row.get("name").is_some_and(|it| it == name)
    };
    all.iter().find(is_it).and_then(|row| row.get("value")).as_ref().map(data).transpose()
}

states! {
    /// Create a policy, or change it.
    Policy(cx) {
        /// The policy.
        name: Line,
        /// A regular expression for the queues or exchanges that it concerns.
        pattern: Line,
        /// What it sets: a map, or JSON text.
        definition: Value,
        /// Of several policies that match, the highest wins.
        #[arg(default = 0)]
        priority: i32,
        /// The virtual host.
        #[arg(default = "/")]
        vhost: Line,
        #[arg(flatten)]
        control: Control,
        /// `queues`, `exchanges` or `all`.
        apply_to: Option<Word>,
    } => {
        let (definition, found) = (data(definition)?, policy(control, cx.host, vhost, name)?);
        let old = |key| found.as_ref().and_then(|it| it.get(key)).unwrap_or_default();
        let target = apply_to.as_deref().map_or_else(|| old("apply-to").as_str().unwrap_or("all").into(), Str::from);
        let differences = [
            ("Pattern", old("pattern") != **pattern),
            ("Definition", data(&old("definition"))? != definition),
            ("Applyto", old("apply-to") != *target),
            ("Priority", old("priority") != Value::from(*priority)),
        ];
        let updates: Value = differences.iter().filter(|it| it.1).map(|it| it.0).collect();
        let options = [format!("--vhost={vhost}"), format!("--priority={priority}"), format!("--apply-to={target}")];
        let text = json::dump(&definition, &Default::default())?;
        let steps = Steps::new(format!("The policy {name}"), "set").run(control.program(&["set_policy"]).args(options).args(["--", name, pattern, &text]));
        match found {
            None => steps.going(Map::new(), &**name).plan(),
            Some(found) => steps.going(found, &updates).when(updates.is_truthy()),
        }
    };

    /// Delete a policy.
    NoPolicy(cx) {
        /// The policy.
        name: Line,
        /// The virtual host.
        #[arg(default = "/")]
        vhost: Line,
        #[arg(flatten)]
        control: Control,
    } => Steps::new(format!("The policy {name}"), "deleted")
        .run(control.program(&["clear_policy", &format!("--vhost={vhost}"), "--", name]))
        .going(&**name, "")
        .when(control.vhosts(cx.host)?.contains(vhost) && policy(control, cx.host, vhost, name)?.is_some());

    /// Define an upstream. The plugin `rabbitmq_federation` must be enabled.
    Upstream(cx) {
        /// The upstream.
        name: Line,
        /// Its AMQP address.
        uri: Value,
        /// The most messages that are on their way at once.
        prefetch_count: Option<u32>,
        /// The seconds before a new try to connect.
        reconnect_delay: Option<u32>,
        /// `on-confirm`, `on-publish` or `no-ack`.
        ack_mode: Option<Str>,
        /// Believe the user ids in its messages.
        trust_user_id: Option<bool>,
        /// Its exchange.
        exchange: Option<Str>,
        /// The most links that a message may cross.
        max_hops: Option<u32>,
        /// The milliseconds for which its queue outlives a lost connection.
        expires: Option<u64>,
        /// The milliseconds for which a message waits there.
        message_ttl: Option<u64>,
        /// The `x-ha-policy` of that queue.
        ha_policy: Option<Str>,
        /// Its queue.
        queue: Option<Str>,
        #[arg(flatten)]
        control: Control,
    } => {
        let all = map! {
            "uri" => uri, "prefetch-count" => *prefetch_count, "reconnect-delay" => *reconnect_delay, "ack-mode" => ack_mode.as_ref(),
            "trust-user-id" => *trust_user_id, "exchange" => exchange.as_ref(), "max-hops" => *max_hops, "expires" => *expires,
            "message-ttl" => *message_ttl, "ha-policy" => ha_policy.as_ref(), "queue" => queue.as_ref(),
        };
        let new: Map = all.entries().into_iter().filter(|it| !it.1.is_none()).collect();
        let old = upstream(control, cx.host, name)?.and_then(|it| it.as_map().cloned());
        let only_in = |one: &Map, other: Option<&Map>| {
            let shown = |it: Value| it.as_str().map_or(it.clone(), |it| crate::credentials::redact(it).into());
            one.entries().into_iter().filter(|(key, it)| other.and_then(|all| all.lookup(key)).as_ref() != Some(it)).map(|(key, it)| (key, shown(it))).collect::<Map>()
        };
        let (before, after) = (old.as_ref().map(|old| only_in(old, Some(&new))), only_in(&new, old.as_ref()));
        let parameter = map! { "component" => UPSTREAM, "vhost" => "/", "name" => &**name, "value" => new.clone() };
        let text = json::dump(&map! { "parameters" => list![parameter] }.into(), &Default::default())?;
        let is_needed = !after.is_empty() || before.as_ref().is_some_and(|it| !it.is_empty());
        let steps = Steps::new(format!("The upstream {name}"), "set").run(control.program(&["import_definitions"]).stdin(text));
        steps.changes(crate::pkg::change(before, after)).when(is_needed)
    };

    /// Delete an upstream.
    NoUpstream(cx) {
        /// The upstream.
        name: Line,
        #[arg(flatten)]
        control: Control,
    } => Steps::new(format!("The upstream {name}"), "deleted")
        .run(control.program(&["clear_parameter", "--", UPSTREAM, name]))
        .changes(crate::pkg::change(&**name, ()))
        .when(upstream(control, cx.host, name)?.is_some());
}
