//! `order_masters`: the returns and events that syndics bring from the minions of lower masters.

use salar_data::target::Kind;
use salar_data::{Map, Result, Value, bail, glob, map};

use super::Master;
use super::events::may_use;
use crate::client::Published;
use crate::daemon::host;
use crate::fields::Fields;
use crate::job::{Target, check_jid, reports_states};
use crate::keys::{KeyState, check_id};
use crate::note::note;
use crate::selection::selects_minion;

/// Returns the job's id if a tag is `salt/job/JID/END`, also behind the names of lower syndics.
fn job_in<'a>(tag: &'a str, end: &str) -> Option<&'a str> {
    match tag.split('/').collect::<Vec<_>>()[..] {
        [.., "salt", "job", jid, last] if last == end && check_jid(jid).is_ok() => Some(jid),
        _ => None,
    }
}

impl Master {
    /// Returns the accepted ids that may act as syndics.
    fn syndics(&self) -> Result<Vec<String>> {
        if !self.config().delegation.order_masters {
            return Ok(Vec::new());
        }
        let mut ids = self.data.keys.list(KeyState::Accepted)?;
        let has_notes = host().is_dir(self.config().process.cachedir.join("syndics"));
        ids.retain(|id| self.is_named_syndic(id) || (has_notes && self.is_noted_syndic(id)));
        Ok(ids)
    }

    fn is_named_syndic(&self, id: &str) -> bool {
        self.config().delegation.syndics.iter().any(|pattern| glob::matches(pattern, id))
    }

    /// Tells whether a Salt master on this cache folder has known the id as a syndic. Those notes
    /// count only until the setting names the syndics.
    fn is_noted_syndic(&self, id: &str) -> bool {
        let config = self.config();
        config.delegation.syndics.is_empty()
            && config.process.cachedir.join("syndics").join(id).is_file()
    }

    fn check_syndic(&self, id: &str) -> Result<()> {
        if !self.config().delegation.order_masters {
            bail!("it takes nothing from a syndic without `order_masters: True`");
        }
        if !self.is_named_syndic(id) && !self.is_noted_syndic(id) {
            bail!("`{id}` is not among its `syndics`");
        }
        Ok(())
    }

    /// Says at the start that `order_masters` is of no use until a syndic is named.
    pub(super) fn warn_of_missing_syndics(&self) -> Result<()> {
        let settings = &self.config().delegation;
        if settings.order_masters && settings.syndics.is_empty() && self.syndics()?.is_empty() {
            note!(Warn, "`order_masters` has no effect until `syndics` names the syndics");
        }
        Ok(())
    }

    /// Adds the syndics to those who get a job, unless its target is a list of known ids.
    pub(super) fn add_syndics(&self, target: &Target, published: &mut Published) -> Result<()> {
        if target.kind != Kind::List || !published.missing.is_empty() {
            published.syndics = self.syndics()?;
            published.syndic_wait = self.config().delegation.syndic_wait;
        }
        Ok(())
    }

    /// Tells whether a syndic may speak for an id: its own, or one that is nobody's on this master.
    fn may_speak_for(&self, syndic: &str, id: &str) -> Result<bool> {
        Ok(id == syndic
            || (check_id(id).is_ok()
                && !self.data.keys.has(KeyState::Accepted, id)
                && self.data.store()?.resource(id)?.is_none()))
    }

    /// Takes the returns that a syndic forwards. An error asks it to send them again.
    pub(super) fn take_returns_from_below(&self, syndic: &str, load: &Map) -> Result<()> {
        self.check_syndic(syndic)?;
        let jobs = load
            .raw("load")
            .as_list()
            .map_or_else(|| vec![load.clone().into()], |all| all.to_vec());
        for of_job in jobs {
            let jid = of_job.raw("jid").to_string();
            // Salt's syndic also forwards the jobs that were started on its own master.
            let Some(job) = self.job(&jid)? else { continue };
            for (id, item) in of_job.map("return").entries().iter() {
                let id = &id.to_string();
                let is_meant =
                    selects_minion(&job.matcher, id, None)? || self.is_awaited(&jid, id)?;
                if !is_meant || !self.may_speak_for(syndic, id)? {
                    note!(
                        Warn,
                        "a syndic's return was refused",
                        syndic = syndic,
                        id = id,
                        jid = jid
                    );
                    continue;
                }
                let returned = item.as_map().map(Map::shallow_copy).unwrap_or_default();
                // Salt's syndic drops the format.
                if reports_states(&of_job.raw("fun").to_str())
                    && returned.raw("return").as_str().is_none()
                {
                    returned.insert("out", "highstate");
                }
                self.accept_return(&job, syndic, id, &returned)?;
            }
        }
        Ok(())
    }

    /// Puts the events of a lower master on the bus, under `syndic/ID/`. One that a minion there may
    /// send gets its own tag as well.
    pub(super) fn take_events_from_below(&self, syndic: &str, events: &[Value]) -> Result<()> {
        self.check_syndic(syndic)?;
        for event in events {
            let (tag, data) = (event.field::<String>("tag")?, event.map("data"));
            if tag.len() > 4096 || tag.contains(char::is_control) {
                continue;
            }
            if let Some(jid) = job_in(&tag, "new").or_else(|| job_in(&tag, "error")) {
                self.hear_of_recipients(syndic, jid, &data)?;
            }
            let mut tags = vec![format!("syndic/{syndic}/{tag}")];
            let id = match data.text("id") {
                Some(id) if self.may_speak_for(syndic, &id)? => {
                    tags.extend(may_use(&id, &tag).then_some(tag));
                    id
                }
                _ => syndic.into(),
            };
            let copies = tags.into_iter().map(|tag| (tag, data.shallow_copy())).collect();
            self.fire_for(syndic, &id, copies);
        }
        Ok(())
    }

    /// Notes whom a lower master has sent a job to, or why it has not, and tells the job's sender.
    fn hear_of_recipients(&self, syndic: &str, jid: &str, data: &Map) -> Result<()> {
        let store = self.data.store()?;
        let (Some(job), Some(stored)) = (self.job(jid)?, store.job(jid)?) else { return Ok(()) };
        let target = Target::read(&stored.load)?;
        // Only a lower master can tell which resources and managers a wider target stands for.
        let names_ids =
            target.kind == Kind::List || (target.kind == Kind::Glob && !target.is_wildcard());
        let mut minions = Vec::new();
        for id in data.raw("minions").one_or_many().iter().map(Value::to_string) {
            if self.may_speak_for(syndic, &id)?
                && (!names_ids || selects_minion(&job.matcher, &id, None)?)
            {
                minions.push(id);
            }
        }
        if !minions.is_empty() {
            store.add_awaited(jid, &minions)?;
        }
        let is_minion = !self.config().master.minion_data_cache
            || store.cached(crate::store::Bank::Grains, syndic)?.is_some();
        let word = map! {
            "jid" => jid,
            "minions" => minions,
            "managers" => data.map("managers"),
            "complete" => data.flag("complete"),
            "is_minion" => is_minion,
            "refusal" => data.raw("error").text("message"),
        };
        self.bus.fire(&format!("salt/job/{jid}/below/{syndic}"), word);
        Ok(())
    }
}
