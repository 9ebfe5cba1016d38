use salar_data::{Args, Arguments, Map, Reader, Result, Str, Value, bail, error, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::firewall::{Saving, Table};
use super::specification::{spell, words};
use crate::support::arguments::Word;

pub const APPEND: u8 = 0;
pub const INSERT: u8 = 1;
pub const DELETE: u8 = 2;

/// Append, insert or delete a firewall rule. A rule that is anywhere in its chain counts as there,
/// and each copy of it is deleted.
///
/// Further arguments are the long options of `iptables`, such as `jump`, `source`, `protocol`,
/// `dport`, `dports`, `match` and `comment`. `if`, `of` and `connstate` stand for `-i`, `-o` and
/// `--state`. A value that starts with `!` or `not` is negated, and an empty one is a bare option.
#[derive(Arguments)]
pub struct Rules<const ACTION: u8> {
    /// Several rules, each a map of these same arguments.
    #[arg(numbers_as_text)]
    rules: Option<Vec<Map>>,
    #[arg(flatten)]
    rule: Rule,
}

#[derive(Arguments, Clone)]
pub struct Rule {
    /// A label.
    name: Str,
    #[arg(flatten)]
    table: Table,
    /// The chain.
    chain: Option<Word>,
    /// Where to insert it, from 1, or if negative from the end. For `delete` with no rule, the
    /// place of the one to delete.
    position: Option<i32>,
    /// Save all the rules afterwards: True for the system's usual file, or a path.
    #[arg(default)]
    save: Saving,
    /// The rule's matches and target.
    #[arg(extra, numbers_as_text)]
    options: Map,
}

impl Rule {
    fn chain(&self) -> Result<&str> {
        self.chain.as_deref().ok_or_else(|| error!("argument `chain` is required"))
    }

    fn is_due(&self, action: u8, cx: &Step) -> Result<bool> {
        let (chain, rule) = (self.chain()?, words(&self.options)?);
        match (action, self.position) {
            (INSERT, None | Some(0)) => bail!("`position` is required, and counts from 1"),
            (DELETE, Some(1..)) if rule.is_empty() => Ok(true),
            _ if rule.is_empty() => bail!("the rule is empty"),
            _ => Ok(self.table.holds(cx.host, chain, &rule)? == (action == DELETE)),
        }
    }

    fn enforce(&self, action: u8, host: &HostMut) -> Result<()> {
        let (table, chain, rule) = (&self.table, self.chain()?, words(&self.options)?);
        match (action, self.position) {
            (INSERT, Some(position)) => table.insert(host, chain, position, &rule),
            (DELETE, Some(position)) if rule.is_empty() => {
                table.run(host, &["-D", chain, &position.to_string()], &[])
            }
            (DELETE, _) => {
                while table.holds(host, chain, &rule)? {
                    table.run(host, &["-D", chain], &rule)?;
                }
                Ok(())
            }
            _ => table.run(host, &["-A", chain], &rule),
        }
    }
}

impl<const ACTION: u8> Rules<ACTION> {
    const DONE: &'static str = if ACTION == DELETE { "deleted" } else { "added" };

    fn each(&self) -> Result<Vec<Rule>> {
        match &self.rules {
            Some(rules) => rules.iter().map(|rule| Reader::parse(Args::from_map(rule))).collect(),
            None => Ok(vec![self.rule.clone()]),
        }
    }

    /// Adds the names of the rules that it changed to `changed`, even if a later one fails.
    fn enforce(
        &self,
        rules: &[Rule],
        cx: &Step,
        host: &HostMut,
        changed: &mut Vec<Str>,
    ) -> Result<()> {
        for rule in rules {
            // An earlier rule of the list may have been the same one.
            if rule.is_due(ACTION, cx)? {
                rule.enforce(ACTION, host)?;
                changed.push(rule.name.clone());
            }
        }
        for rule in rules.iter().chain(self.rules.is_some().then_some(&self.rule)) {
            if rule.table.family.is_unsaved(cx, host, &rule.save)? {
                rule.table.family.save(cx, host, &rule.save)?;
            }
        }
        Ok(())
    }
}

impl<const ACTION: u8> State for Rules<ACTION> {
    type Work = Vec<Rule>;
    const EDITS: bool = true;

    fn lint(&self, cx: &Step) -> Result<()> {
        for (key, usual) in [("table", "filter"), ("family", "ipv4")] {
            let is_unusual = cx.chunk.low.get(key).is_some_and(|value| value != usual);
            if is_unusual && self.rules.iter().flatten().any(|rule| !rule.contains(key)) {
                let error = error!("`{key}` beside `rules` does not reach the rules");
                return Err(cx.blame(key, error.hint("put it in each rule")));
            }
        }
        Ok(())
    }

    fn check(&self, cx: &Step) -> Result<Plan<Vec<Rule>>> {
        self.lint(cx)?;
        let rules = self.each()?;
        let mut due = Vec::new();
        let mut is_unsaved = false;
        for rule in &rules {
            if rule.is_due(ACTION, cx)? {
                due.push(format!("{} {}", rule.chain()?, spell(&words(&rule.options)?)));
            } else if ACTION != DELETE && !is_unsaved {
                is_unsaved = rule.table.family.is_unsaved(cx, cx.host, &rule.save)?;
            }
        }
        Ok(match (due.is_empty(), is_unsaved) {
            (true, false) => Plan::unchanged("The firewall is as it should be"),
            (true, true) => Plan::change(rules, Outcome::success("The rules would be saved")),
            _ => Plan::change(
                rules,
                Outcome::pending(format!("Would be {}: {}", Self::DONE, due.join("; "))),
            ),
        })
    }

    fn apply(&self, rules: Vec<Rule>, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let mut changed = Vec::new();
        let outcome = match self.enforce(&rules, cx, host, &mut changed) {
            Ok(()) if changed.is_empty() => return Ok(Outcome::success("The rules were saved")),
            Ok(()) => Outcome::success(format!("Rules {}: {}", Self::DONE, changed.join(", "))),
            Err(error) if changed.is_empty() => return Err(error),
            Err(error) => Outcome::failure(error.to_string()),
        };
        let names =
            if self.rules.is_some() { changed.into() } else { Value::from(&self.rule.name) };
        // Salt's key, odd as it is.
        Ok(outcome.changes(map! { "locale" => names }))
    }

    fn uses(&self, _: &str) -> bool {
        self.rules.is_none()
    }

    /// Accepts the `recent` module's options `name_` and `mask`, which are not typos of `name` and
    /// `umask`.
    fn expects(&self, extra: &str, _: &Step) -> bool {
        matches!(extra, "name_" | "mask")
    }
}
