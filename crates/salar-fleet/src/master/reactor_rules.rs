//! The rules of a running reactor, which the runners of `reactor` change until the master stops.

use std::sync::Arc;

use parking_lot::Mutex;
use salar_data::{Map, Result, Value, bail, error, glob, map};

use super::reactor::Rule;
use crate::daemon::{Bus, Subscription};
use crate::fields::Fields;

/// What a reactor goes by. There is nothing while no reactor runs.
#[derive(Default)]
pub(super) struct Rules(Mutex<Option<Live>>);

struct Live {
    rules: Vec<Rule>,
    /// Of several masters, only one may be meant to react.
    is_leader: bool,
    subscription: Arc<Subscription>,
}

impl Rules {
    /// Returns a new subscription to the tags of the rules. `first` are the rules if there are none yet.
    pub(super) fn subscribe(&self, bus: &Bus, first: Vec<Rule>) -> Arc<Subscription> {
        let mut live = self.0.lock();
        let (rules, is_leader) =
            live.take().map_or((first, true), |live| (live.rules, live.is_leader));
        let subscription =
            bus.subscribe(rules.iter().map(|(pattern, _)| pattern.clone()).collect());
        subscription.trust_as_reactor();
        *live = Some(Live { rules, is_leader, subscription: subscription.clone() });
        subscription
    }

    /// Returns the files to render for a tag.
    pub(super) fn files_for(&self, tag: &str) -> Vec<String> {
        let live = self.0.lock();
        let rules = live.iter().filter(|live| live.is_leader).flat_map(|live| &live.rules);
        rules
            .filter(|(pattern, _)| glob::matches(pattern, tag))
            .flat_map(|(_, files)| files.clone())
            .collect()
    }

    /// Does what a runner of `reactor` asks.
    pub(super) fn manage(&self, function: &str, arguments: &Map) -> Result<Value> {
        let mut live = self.0.lock();
        let lack = || {
            error!("the master runs no reactor")
                .hint("set `reactor`, or list `reactor` under `engines`")
        };
        let Live { rules, is_leader, subscription } = live.as_mut().ok_or_else(lack)?;
        let pattern = arguments.text("event").unwrap_or_default();
        let is_known = rules.iter().any(|(other, _)| *other == pattern);
        let done = |comment: &str| map! { "status" => true, "comment" => comment }.into();
        Ok(match function {
            "list" => {
                rules.iter().map(|(pattern, files)| map! { pattern => files.clone() }).collect()
            }
            "add" if is_known => bail!("there is a rule for `{pattern}` already"),
            "add" => {
                rules.push((pattern.clone(), arguments.field("reactors")?));
                subscription.watch(pattern);
                done("Reactor added.")
            }
            "delete" if !is_known => bail!("there is no rule for `{pattern}`"),
            "delete" => {
                rules.retain(|(other, _)| *other != pattern);
                done("Reactor deleted.")
            }
            "is_leader" => (*is_leader).into(),
            "set_leader" => {
                *is_leader = arguments.field("value")?;
                (*is_leader).into()
            }
            other => bail!("the reactor does not know the order `{other}`"),
        })
    }
}
