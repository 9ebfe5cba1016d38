use salar_data::{Arguments, Map, Prerequisite, Result, Value, bail, error};
use salar_engine::{Module, Plan, function, state};
use salar_host::Host;

use crate::pkg::change;
use crate::support::arguments::{Line, Word};
use crate::support::{Program, Steps, functions, states};

pub const MODULE: Module =
    Module::new("firewalld", "The permanent zones and services of firewalld. A change reloads it.")
        .needs_program("firewall-cmd")
        .functions(&[
            function::<DefaultZone>("default_zone").reads(),
            function::<GetZones>("get_zones").reads(),
            function::<Reload>("reload_rules"),
        ])
        .states(&[state::<Present>("present").strict(), state::<Service>("service").strict()])
        .examples(include_str!("examples.sls"));

/// The status with which `firewall-cmd` says that the daemon is stopped.
const NOT_RUNNING: i32 = 252;

fn command(words: &[&str]) -> Program {
    Program::new(["firewall-cmd"]).args(words)
}

/// Returns the step that runs a program which changes the permanent rules.
fn edit(program: Program) -> impl FnOnce(&salar_host::HostMut) -> Result<()> {
    move |host| {
        host.will_change_tree("/etc/firewalld")?;
        program.run(host)
    }
}

fn ask(host: &Host, words: &[&str]) -> Result<String> {
    let output = command(words).query(host)?;
    if output.status == NOT_RUNNING {
        return Err(
            error!("firewalld is not running").missing(Prerequisite::other("service", "firewalld"))
        );
    }
    Program::stdout("firewall-cmd", output).map(|it| it.trim_end().into())
}

fn names(host: &Host, option: &str) -> Result<Vec<String>> {
    Ok(ask(host, &["--permanent", option])?.split_whitespace().map(String::from).collect())
}

/// Returns an entry in a form in which two that mean the same are equal. firewalld quotes and orders the parts of a rule.
fn comparable(entry: &str) -> Vec<String> {
    let mut words: Vec<_> =
        entry.replace(['"', '\''], "").split_whitespace().map(String::from).collect();
    words.sort();
    words
}

/// Reads `80:8080:tcp`, which may have an address after it, into firewalld's form.
fn forward(text: &Line) -> Result<Line> {
    let [from, to, protocol, ref address @ ..] = text.splitn(4, ':').collect::<Vec<_>>()[..] else {
        bail!("`{text}` is not `PORT:TO_PORT:PROTOCOL` or `PORT:TO_PORT:PROTOCOL:ADDRESS`");
    };
    Line::new(&format!("port={from}:proto={protocol}:toport={to}:toaddr={}", address.concat()))
}

fn shown(entry: &String) -> Value {
    let labels = ["Source port", "Protocol", "Destination port", "Destination address"];
    let parts = entry.splitn(4, ':').filter_map(|it| Some(it.split_once('=')?.1));
    if entry.starts_with("port=") {
        labels.into_iter().zip(parts).collect::<Map>().into()
    } else {
        entry.into()
    }
}

/// An `Edit` gathers the commands for one zone or service.
struct Edit {
    /// `--zone=NAME` or `--service=NAME`.
    subject: String,
    /// What `--info-zone` or `--info-service` has printed.
    info: String,
    steps: Steps,
    changes: Map,
}

impl Edit {
    /// Starts with the creation, if that is needed. It also returns the names that there were then.
    fn of(host: &Host, kind: &str, name: &str) -> Result<(Self, Option<Vec<String>>)> {
        let (all, steps) = (
            names(host, &format!("--get-{kind}s"))?,
            Steps::new(format!("The {kind} {name}"), "changed"),
        );
        let (subject, changes) = (format!("--{kind}={name}"), Map::new());
        Ok(if all.iter().any(|it| it == name) {
            (
                Self {
                    subject,
                    info: ask(host, &["--permanent", &format!("--info-{kind}={name}")])?,
                    steps,
                    changes,
                },
                None,
            )
        } else {
            (
                Self {
                    subject,
                    info: String::new(),
                    steps: steps
                        .then(edit(command(&["--permanent", &format!("--new-{kind}={name}")]))),
                    changes,
                },
                Some(all),
            )
        })
    }

    /// Returns the entries below a label. They follow it, or each has a line that starts with a tab.
    fn entries(&self, label: &str) -> Vec<String> {
        let mut lines = self
            .info
            .lines()
            .skip_while(|line| !line.trim_start().starts_with(&format!("{label}:")));
        let beside =
            lines.next().and_then(|it| it.split_once(':')).map_or("", |it| it.1).split_whitespace();
        beside.chain(lines.map_while(|line| line.strip_prefix('\t'))).map(String::from).collect()
    }

    fn run(mut self, options: Vec<String>) -> Self {
        if !options.is_empty() {
            self.steps =
                self.steps.then(edit(command(&["--permanent", &self.subject]).args(options)));
        }
        self
    }

    /// Adds the entries that are missing, and with `prunes` removes the others.
    fn list(self, (key, label, option): (&str, &str, &str), wanted: &[Line], prunes: bool) -> Self {
        let old = self.entries(label);
        let added: Vec<_> = wanted
            .iter()
            .map(Line::to_string)
            .filter(|it| old.iter().all(|old| comparable(old) != comparable(it)))
            .collect();
        let (gone, kept): (Vec<_>, Vec<_>) = old
            .iter()
            .partition(|old| prunes && wanted.iter().all(|it| comparable(old) != comparable(it)));
        if !added.is_empty() || !gone.is_empty() {
            self.changes.insert(
                key,
                change(
                    old.iter().map(shown).collect::<Value>(),
                    kept.into_iter().chain(&added).map(shown).collect::<Value>(),
                ),
            );
        }
        let spelt = |verb: &str, it: &String| {
            format!("--{verb}-{option}={}", it.trim_end_matches(":toaddr="))
        };
        self.run(added.iter().map(|it| spelt("add", it)).collect())
            .run(gone.iter().map(|it| spelt("remove", it)).collect())
    }

    fn plan(self, last: Option<Program>) -> Plan<Steps> {
        let reload = (!self.steps.is_empty()).then(|| command(&["--reload"]));
        // The next run compares only the permanent rules, so the running ones must never be left behind.
        let steps = self.steps.or_else(|host| command(&["--reload"]).run(host));
        steps.run_all(reload).run_all(last).foreseen(self.changes).plan()
    }
}

#[derive(Arguments)]
struct Lists {
    /// The types of ICMP to block.
    block_icmp: Vec<Line>,
    /// Remove the others.
    #[arg(default)]
    prune_block_icmp: bool,
    /// The ports to open, such as `8080/tcp`.
    ports: Vec<Line>,
    /// Remove the others.
    #[arg(default)]
    prune_ports: bool,
    /// The ports to forward, as `80:8080:tcp`, perhaps with `:ADDRESS` after it.
    port_fwd: Vec<Line>,
    /// Remove the others.
    #[arg(default)]
    prune_port_fwd: bool,
    /// The services to allow.
    services: Vec<Line>,
    /// Remove the others.
    #[arg(default)]
    prune_services: bool,
    /// The interfaces in the zone.
    interfaces: Vec<Line>,
    /// Remove the others.
    #[arg(default)]
    prune_interfaces: bool,
    /// The addresses and networks in the zone.
    sources: Vec<Line>,
    /// Remove the others.
    #[arg(default)]
    prune_sources: bool,
    /// The rich rules.
    rich_rules: Vec<Line>,
    /// Remove the others.
    #[arg(default)]
    prune_rich_rules: bool,
}

states! {
    /// Keep a zone, which is created if it is missing.
    Present(cx) {
        /// The zone.
        name: Word,
        /// Make it the default zone.
        #[arg(default)]
        default: bool,
        /// Whether it masquerades.
        masquerade: Option<bool>,
        #[arg(flatten)]
        lists: Lists,
    } => {
        let (mut edit, zones) = Edit::of(cx.host, "zone", name)?;
        edit.changes.update(&zones.map(|all| (&**name, change(all, &**name))).into_iter().collect());
        let masquerades = edit.entries("masquerade") == ["yes"];
        if let Some(wanted) = masquerade.filter(|it| *it != masquerades) {
            let (option, word) = if wanted { ("--add-masquerade", "set") } else { ("--remove-masquerade", "disabled") };
            edit.changes.insert("masquerade", change(masquerades, format!("Masquerading successfully {word}.")));
            edit = edit.run(vec![option.into()]);
        }
        let forwards = lists.port_fwd.iter().map(forward).collect::<Result<Vec<_>>>()?;
        let edit = edit
            .list(("icmp_types", "icmp-blocks", "icmp-block"), &lists.block_icmp, lists.prune_block_icmp)
            .list(("ports", "ports", "port"), &lists.ports, lists.prune_ports)
            .list(("port_fwd", "forward-ports", "forward-port"), &forwards, lists.prune_port_fwd)
            .list(("services", "services", "service"), &lists.services, lists.prune_services)
            .list(("interfaces", "interfaces", "interface"), &lists.interfaces, lists.prune_interfaces)
            .list(("sources", "sources", "source"), &lists.sources, lists.prune_sources)
            .list(("rich_rules", "rich rules", "rich-rule"), &lists.rich_rules, lists.prune_rich_rules);
        let old = default.then(|| ask(cx.host, &["--get-default-zone"])).transpose()?.filter(|it| *it != **name);
        edit.changes.update(&old.iter().map(|old| ("default", change(old, &**name))).collect());
        // The zone becomes the default only once it has all its rules.
        edit.plan(old.map(|_| command(&[&format!("--set-default-zone={name}")])))
    };

    /// Keep a service with just these ports and protocols.
    Service(cx) {
        /// The service.
        name: Word,
        /// Its ports, such as `4505/tcp`.
        ports: Vec<Line>,
        /// Its protocols, such as `igmp`.
        protocols: Vec<Line>,
    } => {
        let edit = Edit::of(cx.host, "service", name)?.0.list(("ports", "ports", "port"), ports, true);
        edit.list(("protocols", "protocols", "protocol"), protocols, true).plan(None)
    };
}

functions! {
    /// Return the default zone.
    DefaultZone(cx) {} => ask(cx.host, &["--get-default-zone"])?;

    /// Return the names of the permanent zones.
    GetZones(cx) {} => names(cx.host, "--get-zones")?;

    /// Load the permanent rules in place of the running ones.
    Reload(cx) {} => command(&["--reload"]).output(&cx.host_mut()?)?;
}
