//! `salar call` against a master: signs in for one job, with no minion process.

use std::sync::Arc;

use salar_config::Config;
use salar_data::{Result, error};
use salar_engine::{Job, JobOptions};

use super::outbox::Outbox;
use super::{Channel, Identity, masters, upstream};
use crate::Platform;
use crate::job::{Answer, UNPUBLISHED_JID, Work};

/// The job of a `salar call` that has signed in to a master.
pub struct OneOffJob {
    pub job: Job,
    channel: Arc<Channel>,
}

impl OneOffJob {
    /// Signs in to the first of the masters that accepts the minion.
    pub fn open(platform: &Platform, config: Config) -> Result<Self> {
        let addresses = masters(&config)?;
        let (identity, mut fault) =
            (Identity::load(platform, &config)?, error!("there is no master"));
        for address in addresses {
            let channel = Arc::new(Channel::new(identity.clone(), address));
            match channel.credentials() {
                Ok(_) => {
                    return Ok(Self {
                        job: upstream::job(
                            platform,
                            config,
                            Some(channel.clone()),
                            JobOptions::default(),
                        )?,
                        channel,
                    });
                }
                Err(error) => fault = error,
            }
        }
        Err(fault)
    }

    /// Puts the result in the master's job store.
    pub fn report(&self, work: &Work, answer: &Answer) {
        if self.job.settings().minion.pub_ret {
            let load =
                work.report(std::slice::from_ref(answer), self.job.settings(), self.job.secrets());
            load.insert("jid", UNPUBLISHED_JID);
            load.insert("arg", self.job.secrets().redact_data(&work.arguments));
            Outbox::new(&self.channel).post(load);
        }
    }
}
