//! Short questions to minions, of which no record is kept.

use salar_config::Config;
use salar_data::{Args, Result};

use super::follow::gather;
use super::{Client, Options, Order, Purpose, Returned};
use crate::fields::Fields;
use crate::job::{Target, Work};

impl Client {
    /// Returns the answers that come in time.
    fn probe(&mut self, target: Target, work: Work, options: &Options) -> Result<Vec<Returned>> {
        let (order, options) = (Order::new(target, work), options.brief());
        let all = gather(|listener| self.run_at_once(&order, Purpose::Probe, &options, listener))?;
        Ok(all.into_iter().filter(|one| one.no_return.is_none()).collect())
    }

    /// Returns all the minions that answer.
    pub(crate) fn answering(&mut self, options: &Options) -> Result<Vec<String>> {
        let work = Work::one("saltutil.running", Args::new());
        let answers = self.probe(Target::new("*", "glob")?, work, options)?;
        Ok(answers.into_iter().map(|one| one.id).collect())
    }

    /// Returns those of these minions that answer.
    pub(crate) fn roll_call(&mut self, ids: &[&String], options: &Options) -> Result<Vec<String>> {
        let work = Work::one("saltutil.find_job", Args::new().arg("presence"));
        let answers = self.probe(Target::list(ids.iter().copied()), work, options)?;
        Ok(answers.into_iter().map(|one| one.id).collect())
    }

    /// Returns those of these minions that answer, each with the ids of the jobs that it runs.
    pub(crate) fn running(
        &mut self,
        config: &Config,
        ids: &[String],
    ) -> Result<Vec<(String, Vec<String>)>> {
        let work = Work::one("saltutil.running", Args::new());
        let answers = self.probe(Target::list(ids), work, &Options::new(config, None))?;
        let jids = |one: &Returned| {
            one.value.one_or_many().iter().filter_map(|job| job.text("jid")).collect()
        };
        Ok(answers.iter().map(|one| (one.id.clone(), jids(one))).collect())
    }
}
