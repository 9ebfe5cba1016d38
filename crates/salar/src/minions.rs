//! Minions as the targets of `--on`, reached through the master on this machine.

use std::time::Duration;

use salar_config::Config;
use salar_data::{Args, Error, Result, bail, error};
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
    let reveal = if job.settings().output.show_secrets { Reveal::Everything } else { Reveal::Data };
    let order = Order {
        reveal,
        ..Order::new(job::Target::new(vec![name], "list")?, Work::one(function, args))
    };
    let options = Options::new(job.settings(), limit);
    let options = if limit.is_some() { options.brief() } else { options };
    let returns = Client::connect_as_user(job.settings())?.collect(&order, &options)?;
    let returned = returns
        .into_iter()
        .next_back()
        .ok_or_else(|| error!("the master does not know this minion"))?;
    if returned.no_return.is_some() || (returned.retcode != 0 && returned.value.as_str().is_some())
    {
        bail!("{}", returned.value.to_str().replace('\n', " "));
    }
    let tell = |event| job.events().relay(1, event);
    match Report::from_salt(&returned.value).filter(|_| reports_states(function)) {
        Some(report) => {
            tell(Event::Planned(report.records.len()));
            report.records.iter().for_each(|record| job.events().relay(1, Event::Finished(record)));
        }
        None if reports_states(function) => {
            for line in returned.value.one_or_many() {
                job.events().relay(
                    1,
                    Event::Refused(&Error::new(line.to_str().trim_start_matches("error: "))),
                );
            }
        }
        None => {}
    }
    Ok(Returned { output: returned.value.into(), retcode: returned.retcode })
}
