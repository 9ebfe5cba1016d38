//! Minions as the targets of `--on`, reached through the master on this machine.

use std::collections::HashMap;
use std::time::Duration;

use salar_config::Config;
use salar_data::{Args, Error, Result, Value, bail, error};
use salar_engine::{Event, Job, Report, Returned};
use salar_fleet::client::{Client, Options, Order, Reveal};
use salar_fleet::job::{self, Work, reports_states};

use crate::target::Target;

/// Returns the minions that a compound target selects.
pub fn matching(config: &Config, expression: &str) -> Result<Vec<Target>> {
    let order =
        Order::new(job::Target::new(expression, "compound")?, Work::one("test.ping", Args::new()));
    let names = Client::connect_as_user(config)?.preview(&order)?.minions;
    if names.is_empty() {
        bail!("no minion matches `{expression}`");
    }
    Ok(names.into_iter().map(|name| Target::Minion { name }).collect())
}

/// Calls a function on a minion, and tells the job's observer of its states as a run here would. With a
/// `limit`, the minion must answer in that time.
pub fn call(
    job: &Job,
    name: &str,
    function: &str,
    args: Args,
    limit: Option<Duration>,
) -> Result<Returned> {
    relay(job, function, gather(job.settings(), vec![name], function, args, limit)?.get(name))
}

/// What minions have answered, by their ids. The exit status of one that has not is `None`.
pub type Answers = HashMap<String, (Value, Option<i32>)>;

/// Calls a function on minions with one job.
pub fn gather(
    config: &Config,
    names: Vec<&str>,
    function: &str,
    args: Args,
    limit: Option<Duration>,
) -> Result<Answers> {
    let reveal = if config.output.show_secrets { Reveal::Everything } else { Reveal::Data };
    let order =
        Order { reveal, ..Order::new(job::Target::new(names, "list")?, Work::one(function, args)) };
    let options = Options::new(config, limit);
    let options = if limit.is_some() { options.brief() } else { options };
    let returns = Client::connect_as_user(config)?.collect(&order, &options)?;
    Ok(returns
        .into_iter()
        .map(|it| (it.id, (it.value, it.no_return.is_none().then_some(it.retcode))))
        .collect())
}

/// Tells the job's observer of the states in a minion's answer.
pub fn relay(job: &Job, function: &str, answer: Option<&(Value, Option<i32>)>) -> Result<Returned> {
    let (value, retcode) = answer.ok_or_else(|| error!("the master does not know this minion"))?;
    let Some(retcode) = retcode.filter(|it| *it == 0 || value.as_str().is_none()) else {
        bail!("{}", value.to_str().replace('\n', " "));
    };
    let tell = |event| job.events().relay(1, event);
    match Report::from_salt(value).filter(|_| reports_states(function)) {
        Some(report) => {
            tell(Event::Planned(
                report.records.iter().filter(|it| it.function != salar_engine::LEFT).count(),
            ));
            report.records.iter().for_each(|record| job.events().relay(1, Event::Finished(record)));
        }
        None if reports_states(function) => {
            for line in value.one_or_many() {
                job.events().relay(
                    1,
                    Event::Refused(&Error::new(line.to_str().trim_start_matches("error: "))),
                );
            }
        }
        None => {}
    }
    Ok(Returned { output: value.clone().into(), retcode })
}
