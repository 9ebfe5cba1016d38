//! Whom a step goes to, and how.

use std::time::Duration;

use salar_data::{Arguments, Prerequisite, Result, Value, error};
use salar_engine::Step;

use crate::MasterData;
use crate::client::{Batch, NoReturn, Options, Order, Returned};
use crate::job::{Target, Work};
use crate::returners::Route;
use crate::runners::order;

#[derive(Arguments)]
#[arg(refuse(
    ssh = "declare the hosts as `ssh` resources",
    roster = "declare the hosts as `ssh` resources",
))]
pub struct Targeting {
    /// The target expression.
    tgt: Value,
    /// How it is read.
    #[arg(default = "glob", alias = "expr_form")]
    tgt_type: String,
    /// How long a minion may be quiet before it is asked whether it still runs the job.
    timeout: Option<Duration>,
    /// Run on this many at a time: a number, or a share such as `10%`.
    batch: Option<String>,
    /// Run on only this many, at random.
    subset: Option<usize>,
    /// Minions whose failure does not count.
    fail_minions: Vec<String>,
    #[arg(flatten)]
    route: Route,
}

impl Targeting {
    /// Runs `work` on the targets and gives their returns by id. With `expected`, it is an error
    /// that there are none.
    pub(super) fn run(&self, cx: &Step, work: Work, expected: bool) -> Result<Vec<Returned>> {
        let master_data = MasterData::of(cx)?;
        let options = Options {
            batch: self.batch.as_deref().map(Batch::parse).transpose()?,
            subset: self.subset,
            failhard: cx
                .chunk
                .low
                .get("failhard")
                .map_or(cx.settings().run.failhard, |flag| flag.is_truthy()),
            ..Options::new(&master_data.config, self.timeout)
        };
        let order = Order {
            route: self.route.clone(),
            ..order(cx, Target::new(&self.tgt, &self.tgt_type)?, work)
        };
        let mut returns = master_data.connect()?.collect(&order, &options)?;
        if expected
            && returns
                .iter()
                .all(|one| one.jid.is_none() && one.no_return == Some(NoReturn::Unknown))
        {
            return Err(error!("no minion matches `{}`", self.tgt)
                .missing(Prerequisite::Minion(self.tgt.to_string())));
        }
        returns.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(returns)
    }

    /// Tells whether `fail_minions` names a minion.
    pub(super) fn forgives(&self, id: &str) -> bool {
        self.fail_minions.iter().flat_map(|names| names.split(',')).any(|name| name.trim() == id)
    }
}

/// Lists the ids for a message, as in `a, b and 3 more`.
pub(super) fn some_names<'a>(ids: impl IntoIterator<Item = &'a Returned>) -> String {
    let ids: Vec<_> = ids.into_iter().map(|one| one.id.as_str()).collect();
    match ids.split_at_checked(20).filter(|(_, rest)| !rest.is_empty()) {
        Some((first, rest)) => format!("{} and {} more", first.join(", "), rest.len()),
        None => ids.join(", "),
    }
}
