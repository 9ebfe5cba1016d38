use salar_data::{Str, bail, error, map};

use super::rule::{Part, Rule};
use super::ruleset::{Family, Name, Place, has_table, nft, thing};
use crate::support::{Steps, states};

states! {
    /// Create a table (`table_present`), or delete one with all its rules (`table_absent`).
    Table<IS_WANTED>(cx) {
        /// The table.
        name: Name,
        /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
        #[arg(default = "ipv4")]
        family: Family,
    } => {
        let ((verb, deed), table) = (if IS_WANTED { ("add", "created") } else { ("delete", "deleted") }, format!("{} {name}", family.0));
        let steps = Steps::new(format!("The table {table}"), deed).run(nft(format!("{verb} table {table}"))).changes(map! { "locale" => &**name });
        steps.when(has_table(cx.host, &table)? != IS_WANTED).creates(thing(&table))
    };

    /// Create a chain. One that exists is left as it is.
    ChainPresent(cx) {
        /// The chain.
        name: Name,
        #[arg(flatten)]
        place: Place,
        /// For a chain that gets packets: `filter`, `nat` or `route`.
        table_type: Option<Name>,
        /// Where it gets them, such as `input`.
        hook: Option<Name>,
        /// Its place among the chains of that hook.
        priority: Option<Part>,
    } => {
        let (table, base) = (place.table(), match (table_type, hook, priority) {
            (Some(kind), Some(hook), Some(priority)) => format!("{{ type {kind} hook {hook} priority {priority}; }}"),
            (None, None, None) => String::new(),
            _ => bail!("`table_type`, `hook` and `priority` go together"),
        });
                let chains = place.chains(cx.host)?;

        let steps = place.steps(name, "created", format!("add chain {table} {name} {base}"));
                let plan = steps.when(chains.iter().flatten().all(|it| it.name != **name)).creates(thing(&format!("{table} {name}")));
        if chains.is_some() { plan } else { plan.needs(error!("there is no table {table}").missing(thing(&table))) }
    };

    /// Delete a chain with its rules. One that a rule jumps to is refused, and keeps its rules.
    ChainAbsent(cx) {
        /// The chain.
        name: Name,
        #[arg(flatten)]
        place: Place,
    } => {
        let script = format!("flush chain {0} {name}\ndelete chain {0} {name}", place.table());
        place.steps(name, "deleted", script).when(place.chain(cx.host, name)?.is_some())
    };

    /// Add a rule, unless the chain has it: at the end (`append`), or at the start or a `position` (`insert`).
    Add<INSERTS>(cx) {
        /// Any name.
        name: Str,
        #[arg(flatten)]
        place: Place,
        /// The chain.
        chain: Name,
        /// The handle of the rule to put it beside.
        position: Option<u64>,
        #[arg(flatten)]
        rule: Rule,
    } => {
        let text = rule.spell(cx, place.family.0)?;
        let (normal, found) = (place.normal(cx.host, &text)?, place.existing(cx.host, chain)?);
        let (verb, beside) = (if INSERTS { "insert" } else { "add" }, position.map(|it| format!("position {it}")).unwrap_or_default());
        let steps = place.steps(name, &format!("added as `{normal}`"), format!("{verb} rule {} {chain} {beside} {text}", place.table()));
        steps.when(found.rules.iter().all(|it| it.0 != normal))
    };

    /// Delete a rule, each time that the chain has it.
    #[arg(inert(position = "the rule is found by what it says"))]
    Delete(cx) {
        /// Any name.
        name: Str,
        #[arg(flatten)]
        place: Place,
        /// The chain.
        chain: Name,
        #[arg(flatten)]
        rule: Rule,
    } => {
        let normal = place.normal(cx.host, &rule.spell(cx, place.family.0)?)?;
        let rules = place.chain(cx.host, chain)?.into_iter().flat_map(|it| it.rules).filter(|it| it.0 == normal);
        let script: String = rules.map(|it| format!("delete rule {} {chain} handle {}\n", place.table(), it.1)).collect();
        place.steps(name, "deleted", script.clone()).when(!script.is_empty())
    };

    /// Delete all the rules of a table or of one chain.
    Flush(cx) {
        /// Any name.
        name: Str,
        #[arg(flatten)]
        place: Place,
        /// The chain.
        chain: Option<Name>,
        /// Succeed if there is no such table or chain.
        #[arg(default)]
        ignore_absence: bool,
    } => {
        let what = chain.as_ref().map_or_else(|| format!("table {}", place.table()), |it| format!("chain {} {it}", place.table()));
        let found = match chain {
            Some(name) => place.chain(cx.host, name)?.map(|it| vec![it]),
            None => place.chains(cx.host)?,
        };
        if found.is_none() && !ignore_absence {
            return Err(error!("there is no {what}").missing(thing(&what["table ".len()..])));
        }
        place.steps(name, "emptied", format!("flush {what}")).when(found.iter().flatten().any(|it| !it.rules.is_empty()))
    };

    /// Set what becomes of a packet that no rule of a chain decides on.
    SetPolicy(cx) {
        /// Any name.
        name: Str,
        #[arg(flatten)]
        place: Place,
        /// The chain.
        chain: Name,
        /// `accept` or `drop`.
        policy: Name,
    } => {
        let policy = policy.to_lowercase();
        let Some(old) = place.existing(cx.host, chain)?.policy else { bail!("the chain {chain} has no hook, and so no policy") };
        place.steps(name, &format!("set to {policy}"), format!("add chain {} {chain} {{ policy {policy}; }}", place.table())).when(old != policy)
    };
}
