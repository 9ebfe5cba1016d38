use salar_data::{Arguments, Result, Str, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::firewall::{Saving, Table};
use crate::support::arguments::Word;

fn changed(name: &str, comment: String) -> Outcome {
    Outcome::success(comment).changes(map! { "locale" => name })
}

/// Make a chain, or with `iptables.chain_absent`, empty and delete it.
#[derive(Arguments)]
pub struct Chain<const PRESENT: bool> {
    /// The chain.
    name: Word,
    #[arg(flatten)]
    table: Table,
}

impl<const PRESENT: bool> Chain<PRESENT> {
    const DONE: &'static str = if PRESENT { "made" } else { "deleted" };
}

impl<const PRESENT: bool> State for Chain<PRESENT> {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let name = &self.name;
        Ok(match self.table.policy(cx.host, name)?.is_some() {
            exists if exists != PRESENT => Plan::change(
                (),
                Outcome::pending(format!("The chain {name} would be {}", Self::DONE)),
            ),
            true => Plan::unchanged(format!("The chain {name} exists")),
            false => Plan::unchanged(format!("There is no chain {name}")),
        })
    }

    fn apply(&self, (): (), _: &Step, host: &HostMut) -> Result<Outcome> {
        let (table, name) = (&self.table, &*self.name);
        if PRESENT {
            table.run(host, &["-N", name], &[])?;
        } else {
            table.ensure_deletable(host, name)?;
            table.run(host, &["-F", name], &[])?;
            table.run(host, &["-X", name], &[])?;
        }
        Ok(changed(name, format!("The chain {name} was {}", Self::DONE)))
    }
}

/// Set what a built-in chain does with the packets that no rule decides on.
#[derive(Arguments)]
pub struct SetPolicy {
    /// A label.
    name: Str,
    #[arg(flatten)]
    table: Table,
    /// The chain.
    #[arg(needed)]
    chain: Word,
    /// `ACCEPT` or `DROP`.
    #[arg(needed)]
    policy: Word,
    /// Save all the rules after a change: True for the system's usual file, or a path.
    #[arg(default)]
    save: Saving,
}

impl State for SetPolicy {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let (chain, policy) = (&*self.chain, &*self.policy);
        Ok(if self.table.policy(cx.host, chain)?.as_deref() == Some(policy) {
            Plan::unchanged(format!("The policy of {chain} is {policy}"))
        } else {
            Plan::change((), Outcome::pending(format!("The policy of {chain} would be {policy}")))
        })
    }

    fn apply(&self, (): (), cx: &Step, host: &HostMut) -> Result<Outcome> {
        let Self { chain, policy, .. } = self;
        self.table.run(host, &["-P", chain, policy], &[])?;
        self.table.family.save(cx, host, &self.save)?;
        Ok(changed(&self.name, format!("The policy of {chain} is now {policy}")))
    }
}

/// Delete all the rules of a chain or a table. It reports a change on every run.
#[derive(Arguments)]
pub struct Flush {
    /// A label.
    name: Str,
    #[arg(flatten)]
    table: Table,
    /// The chain. By default, all of them.
    chain: Option<Word>,
}

impl State for Flush {
    type Work = ();

    fn check(&self, _: &Step) -> Result<Plan<()>> {
        Ok(Plan::change((), Outcome::pending("The rules would be flushed")))
    }

    fn apply(&self, (): (), _: &Step, host: &HostMut) -> Result<Outcome> {
        self.table.run(host, &[&["-F"], self.chain.as_deref().as_slice()].concat(), &[])?;
        Ok(changed(&self.name, "The rules were flushed".into()))
    }
}
