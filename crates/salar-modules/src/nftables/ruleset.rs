//! Reading and changing one table.

use salar_data::{Arguments, FromValue, Prerequisite, Result, Str, Value, bail, error, map};
use salar_host::Host;

use crate::file::UserPath;
use crate::support::arguments::checked_text;
use crate::support::{Program, Steps};

checked_text! {
    /// The name of a table or a chain, or one of nft's words.
    Name, |text| {
        if text.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c)) {
            bail!("it may have only letters, digits and any of `_-./`");
        }
        Ok(())
    }
}

/// A family of addresses, under nft's name for it.
#[derive(Clone, Copy)]
pub struct Family(pub &'static str);

impl FromValue for Family {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        let name = Str::from_value(value)?
            .replace("ipv4", "ip")
            .replace("ip4", "ip")
            .replace("ipv6", "ip6");
        let found =
            ["ip", "ip6", "inet", "arp", "bridge", "netdev"].into_iter().find(|it| *it == name);
        found
            .map(Self)
            .ok_or_else(|| error!("expected `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`"))
    }
}

#[derive(Arguments)]
pub struct Place {
    /// The table.
    #[arg(default = "filter")]
    table: Name,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default = "ipv4")]
    pub family: Family,
    /// After a change, write all rules to `/etc/nftables`, or to `salt-all-in-one.nft` in that folder.
    #[arg(default)]
    save: bool,
    /// Write them to this file instead.
    save_filename: Option<UserPath>,
}

/// A `Chain` is what nft lists of one.
pub struct Chain {
    pub name: String,
    pub policy: Option<String>,
    /// Each rule with its handle.
    pub rules: Vec<(String, String)>,
}

fn parse(listed: &str) -> Vec<Chain> {
    let (mut all, mut is_inside) = (Vec::<Chain>::new(), false);
    for line in listed.lines() {
        if let Some(rest) = line.strip_prefix("\tchain ") {
            all.push(Chain {
                name: rest.split(' ').next().unwrap_or_default().into(),
                policy: None,
                rules: Vec::new(),
            });
        }
        is_inside = line.starts_with("\tchain ") || is_inside && line != "\t}";
        let Some((chain, line)) =
            all.last_mut().filter(|_| is_inside).zip(line.strip_prefix("\t\t"))
        else {
            continue;
        };
        match (line.rsplit_once(" # handle "), line.split_once("policy ")) {
            (Some((rule, handle)), _) => chain.rules.push((rule.into(), handle.into())),
            (_, Some((_, policy))) => chain.policy = Some(policy.trim_end_matches(';').into()),
            _ => {}
        }
    }
    all
}

pub fn nft(script: String) -> Program {
    Program::new(["nft", "--file", "-"]).stdin(script + "\n")
}

pub fn has_table(host: &Host, table: &str) -> Result<bool> {
    Ok(Program::new(["nft", "list", "tables"])
        .read(host)?
        .lines()
        .any(|line| line.strip_prefix("table ") == Some(table)))
}

pub fn thing(name: &str) -> Prerequisite {
    Prerequisite::other("nftables", name)
}

impl Place {
    /// Returns the family and the name, as commands have them.
    pub fn table(&self) -> String {
        format!("{} {}", self.family.0, self.table)
    }

    /// Returns the chains, or `None` if there is no such table.
    pub fn chains(&self, host: &Host) -> Result<Option<Vec<Chain>>> {
        let list = || {
            Program::new([
                "nft",
                "--stateless",
                "--handle",
                "list",
                "table",
                self.family.0,
                &self.table,
            ])
            .read(host)
        };
        Ok(has_table(host, &self.table())?.then(list).transpose()?.as_deref().map(parse))
    }

    pub fn chain(&self, host: &Host, name: &str) -> Result<Option<Chain>> {
        Ok(self.chains(host)?.into_iter().flatten().find(|it| it.name == name))
    }

    pub fn existing(&self, host: &Host, name: &str) -> Result<Chain> {
        let whole = format!("{} {name}", self.table());
        self.chain(host, name)?
            .ok_or_else(|| error!("there is no chain {whole}").missing(thing(&whole)))
    }

    /// Returns a rule as nft would list it. nft is asked in an empty network namespace, so nothing is filtered.
    pub fn normal(&self, host: &Host, rule: &str) -> Result<String> {
        let target = rule.split(' ').skip_while(|it| !["jump", "goto"].contains(it)).nth(1);
        let other = target.map(|it| format!("chain {it} {{\n}}\n")).unwrap_or_default();
        let script =
            format!("table {} it {{\n{other}chain salar_trial {{\n{rule}\n}}\n}}\n", self.family.0);
        let trial = Program::new([
            "unshare",
            "--net",
            "sh",
            "-c",
            "nft --file - && nft --stateless --handle list ruleset",
        ])
        .named("nft");
        let mut rules = parse(&trial.stdin(script).read(host)?).into_iter().flat_map(|it| it.rules);
        rules.next().map(|it| it.0).ok_or_else(|| error!("the rule is empty"))
    }

    /// Returns the steps that run a script, and then save the rules if that is wanted.
    pub fn steps(&self, name: &str, deed: &str, script: String) -> Steps {
        let run = move |host: &salar_host::HostMut| {
            host.will_change("firewall", "nftables");
            nft(script).run(host)
        };
        let (steps, file) = (
            Steps::new(name, deed).then(run).changes(map! { "locale" => name }),
            self.save_filename.clone(),
        );
        if !self.save {
            return steps;
        }
        steps.then(move |host| {
            let file = file.map_or("/etc/nftables".into(), |it| it.to_path_buf());
            let rules = Program::new(["nft", "--stateless", "list", "ruleset"]).read(host)?;
            host.write(
                if host.is_dir(&file) { file.join("salt-all-in-one.nft") } else { file },
                format!("#! nft -f\n{rules}"),
            )
        })
    }
}
