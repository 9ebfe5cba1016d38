//! Waits for the minions of syndics, which a master does not know until they are named.

use std::time::{Duration, Instant};

use salar_data::{Result, Value};

use super::{Awaited, Report, Returned, Stage, Wait};
use crate::fields::Fields;

impl Wait<'_> {
    /// Gives the syndics time to name the `unknown` ids of a list, or any ids if the target `is_open`.
    pub(super) fn await_syndics(
        &mut self,
        jid: &str,
        syndics: Vec<String>,
        patience: Duration,
        unknown: Vec<String>,
        is_open: bool,
    ) {
        let until = Instant::now() + patience;
        for id in unknown {
            self.awaited.insert(id.clone(), Awaited::new(jid, id, Stage::Unclaimed, until));
        }
        if is_open {
            self.syndics.insert(jid.into(), (until, syndics.into_iter().collect()));
        }
        self.earliest = self.earliest.min(until);
    }

    /// Takes a syndic's word on whom it has sent a job to.
    pub(super) fn hear_syndic(&mut self, syndic: &str, jid: &str, word: &Value) -> Result<()> {
        if let Some((_, silent)) = self.syndics.get_mut(jid).filter(|_| word.flag("complete")) {
            silent.remove(syndic);
            self.syndics.retain(|_, (_, silent)| !silent.is_empty());
        }
        if let Some(why) = word.text("refusal") {
            let value = format!("ERROR: the syndic did not pass the job on: {why}").into();
            let (id, jid) = (syndic.into(), Some(jid.into()));
            return self.settle(Returned {
                id,
                jid,
                value,
                retcode: 1,
                out: None,
                no_return: None,
            });
        }
        let (minions, managers) = (word.field::<Vec<String>>("minions")?, word.map("managers"));
        if !minions.iter().any(|id| id == syndic) {
            match self.awaited.get_mut(syndic).filter(|own| own.jid == jid) {
                Some(own) if word.flag("is_minion") => own.is_optional = true,
                Some(_) => self.excuse(syndic)?,
                None => {}
            }
        }
        let (until, mut added) = (Instant::now() + self.options.timeout, 0);
        for id in minions {
            if self.jids.get(jid).is_some_and(|heard| heard.contains(&id)) {
                added += 1;
                continue;
            }
            let minion = managers.text(&id).unwrap_or_else(|| id.clone());
            let awaited = Awaited::new(jid, minion, Stage::Quiet, until);
            added += isize::from(self.awaited.insert(id, awaited).is_none());
        }
        self.earliest = self.earliest.min(until);
        self.expect_more(added)
    }

    /// Stops waiting for a syndic that has no minion of its own id.
    pub(super) fn excuse(&mut self, id: &str) -> Result<()> {
        self.awaited.remove(id);
        self.expect_more(-1)
    }

    /// Tells the listener how many returns there will now be.
    pub(super) fn expect_more(&mut self, more: isize) -> Result<()> {
        self.expected = self.expected.map(|count| count.saturating_add_signed(more));
        self.expected.map_or(Ok(()), |count| (self.listener)(Report::Expecting(count)))
    }
}
