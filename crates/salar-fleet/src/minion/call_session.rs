//! `salar call` against a master: signs in for one job, with no minion process.

use std::sync::Arc;

use salar_data::secrets::KNOWN;
use salar_data::{Map, Result, error};
use salar_engine::Session;

use super::outbox::Outbox;
use super::{Channel, Identity, masters, upstream};
use crate::Platform;
use crate::fields::Fields;
use crate::job::{Answer, UNPUBLISHED_JID, Work};

/// The session of a `salar call` that has signed in to a master.
pub struct CallSession {
    pub session: Session,
    channel: Arc<Channel>,
}

impl CallSession {
    /// Signs in to the first of the masters that accepts the minion.
    pub fn open(platform: &Platform, opts: Map) -> Result<Self> {
        let addresses = masters(&opts)?;
        let (identity, mut fault) =
            (Identity::load(platform, &opts)?, error!("there is no master"));
        for address in addresses {
            let channel = Arc::new(Channel::new(identity.clone(), address));
            match channel.credentials() {
                Ok(_) => {
                    return Ok(Self {
                        session: upstream::session(platform, opts, Some(channel.clone()))?,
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
        if self.session.opts().allows("pub_ret") {
            let load = work.report(std::slice::from_ref(answer), false);
            load.insert("jid", UNPUBLISHED_JID);
            load.insert("arg", KNOWN.redact_value(&work.arguments));
            Outbox::new(&self.channel).post(load);
        }
    }
}
