//! Taking back changes to the kernel's firewall, whichever program made them.

use salar_data::{Map, Result, Value};
use salar_engine::Scope;
use salar_engine::history::{Aftermath, Case, FollowUp, Keeper, Reversal, Undoing};
use salar_host::{Host, Thing};

use crate::support::Program;

const KIND: &str = "firewall";
/// Each set of rules, with the program that lists it. nftables may hold the tables of the others, so it
/// is the first to be recorded, and the last to come back.
const SETS: [(&str, &str); 3] =
    [("nftables", "nft"), ("iptables", "iptables-save"), ("ip6tables", "ip6tables-save")];

/// The keeper of sets of rules, each of which is described by the text of its tables.
pub struct Firewall;

/// Returns the tables that do anything, without their counters.
fn iptables(host: &Host, program: &str) -> Result<Map> {
    let (dump, tables) =
        (Program::new([format!("{program}-save").as_str()]).read(host)?, Map::new());
    for table in dump.split("\nCOMMIT") {
        let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let lines: Vec<_> = lines
            .filter_map(
                |line| if line.starts_with(':') { line.split(" [").next() } else { Some(line) },
            )
            .collect();
        if let [name, rest @ ..] = &lines[..]
            && rest.iter().any(|line| !line.starts_with(':') || !line.ends_with(" ACCEPT"))
        {
            tables.insert(name.trim_start_matches('*'), rest.join("\n"));
        }
    }
    Ok(tables)
}

/// Returns the tables that `nft` could read again, which those with extensions of iptables are not.
fn nftables(host: &Host) -> Result<Map> {
    let dump = Program::new(["nft", "--stateless", "list", "ruleset"]).read(host)?;
    let tables = dump.split_inclusive("\n}\n").filter(|table| {
        !table.contains("xt match") && !table.contains("xt target") && !table.contains("# xt_")
    });
    let named = |table: &str| {
        let table = &table[table
            .find("table ")
            .filter(|_| !table.starts_with('#'))
            .or_else(|| Some(table.find("\ntable ")? + 1))?..];
        Some((table.split(" {").next()?.to_owned(), table.to_owned()))
    };
    Ok(tables.filter_map(named).collect())
}

impl Keeper for Firewall {
    fn kind(&self) -> &'static str {
        KIND
    }

    fn observe(&self, cx: &Scope, thing: &Thing) -> Result<Value> {
        if thing.name == "nftables" {
            nftables(cx.host())
        } else {
            iptables(cx.host(), &thing.name)
        }
        .map(Value::from)
    }

    fn plan(&self, _: &Scope, case: &Case) -> Result<Reversal> {
        Ok(Case { is_open: case.is_open || case.is_urgent, ..*case }.revert())
    }

    fn restore(
        &self,
        cx: &Undoing,
        thing: &Thing,
        now: &Value,
        wanted: &Value,
    ) -> Result<Option<String>> {
        cx.host.will_change(KIND, &thing.name);
        let [now, wanted] = [now, wanted].map(|it| it.as_map().cloned().unwrap_or_default());
        let (all, mut script) = (now.shallow_copy(), String::new());
        all.update(&wanted);
        for name in all.keys().iter().filter(|name| now.lookup(name) != wanted.lookup(name)) {
            let [old, new] = [&now, &wanted].map(|it| it.lookup(name).map(|text| text.to_string()));
            if thing.name == "nftables" {
                script += &format!("{name}\ndelete {name}\n{}", new.unwrap_or_default());
            } else {
                // A table that had no rule gets its own chains back, each of which accepts.
                let old = old.unwrap_or_default();
                let own = old
                    .lines()
                    .filter(|line| line.starts_with(':') && !line.ends_with(" -"))
                    .filter_map(|it| it.split(' ').next());
                let open = || Vec::from_iter(own.map(|chain| format!("{chain} ACCEPT"))).join("\n");
                script += &format!("*{name}\n{}\nCOMMIT\n", new.unwrap_or_else(open));
            }
        }
        let program = match thing.name.as_str() {
            "nftables" => Program::new(["nft", "--file", "-"]),
            name => Program::new([format!("{name}-restore").as_str(), "--wait"]),
        };
        program.stdin(script).run(&cx.host).map(|()| None)
    }

    fn follow_up(&self, cx: &Scope, aftermath: &Aftermath) -> Vec<FollowUp> {
        let reload = |cx: &Undoing| {
            let runs = Program::new(["firewall-cmd", "--state"]).query(&cx.host)?.success();
            runs.then(|| Program::new(["firewall-cmd", "--reload"]).run(&cx.host))
                .transpose()
                .map(|it| it.is_some())
        };
        let is_due = aftermath.paths.iter().any(|it| it.starts_with("/etc/firewalld"))
            && Program::is_installed(cx.host(), "firewall-cmd");
        Vec::from_iter(is_due.then(|| FollowUp {
            subject: "firewalld".into(),
            deed: "reloaded",
            work: Box::new(reload),
        }))
    }

    fn ways_in(&self, cx: &Scope) -> Vec<Thing> {
        SETS.iter()
            .filter(|(_, program)| Program::is_installed(cx.host(), program))
            .map(|(name, _)| Thing::new(KIND, name))
            .collect()
    }
}
