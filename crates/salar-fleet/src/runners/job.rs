//! One call of a runner as a job of its own, with events and a place in the job store.

use std::sync::Arc;

use salar_data::secrets::Secrets;
use salar_data::{Args, Map, Result, Str, map};
use salar_engine::{Job, JobOptions};

use super::Family;
use super::under_way::Record;
use crate::daemon::catch_panic;
use crate::job::{Answer, Work, new_jid, pack_arguments};
use crate::note::note;
use crate::{MasterData, Platform};

/// A call of a runner or a wheel function that is yet to start.
pub struct RunnerCall {
    pub family: Family,
    /// The function's name, such as `manage.up`.
    pub name: String,
    pub args: Args,
    /// The decrypted values among the arguments.
    pub secrets: Vec<Str>,
}

/// A call of a runner that has been stored and announced.
pub struct RunnerJob {
    job: Job,
    data: Arc<MasterData>,
    call: RunnerCall,
    pub jid: String,
    /// The start of the tags of the job's events.
    pub tag: String,
    /// The fields that both of the job's events have.
    event: Map,
    stored: bool,
}

impl RunnerJob {
    /// Stores and announces a call in the name of `user`.
    pub fn begin(
        data: &Arc<MasterData>,
        platform: &Platform,
        call: RunnerCall,
        user: &str,
    ) -> Result<Self> {
        let RunnerCall { family, name, args, secrets } = &call;
        family.check_on(data, platform, name)?;
        let config = &data.config;
        let hidden = Secrets::of([secrets.clone(), config.secrets().list()].concat());
        hidden.add(family.registry().secret_arguments(name, args));
        let function = format!("{}.{name}", family.name());
        let arguments = hidden.redact_data(&pack_arguments(args.clone()));
        // Looking at the store must not fill it, and keys, settings and pillar stay out of it.
        let stored = *family == Family::Runner
            && !["jobs.", "cache.", "config.", "pillar.", "sdb."]
                .iter()
                .any(|module| name.starts_with(module))
            && config.master.job_cache
            && config.master.runner_returns;
        let load = map! { "fun" => &function, "arg" => &arguments, "tgt" => &config.machine.id, "tgt_type" => "list", "user" => user };
        let jid = if stored { data.store()?.add_job(&load, &[])? } else { new_jid()? };

        let options = JobOptions {
            jid: Some(jid.as_str().into()),
            user: Some(user.into()),
            ..JobOptions::default()
        };
        let job = data.job(platform, options)?;
        job.conceal(secrets.clone());
        let prefix = if *family == Family::Runner { "run" } else { "wheel" };
        let tag = format!("salt/{prefix}/{jid}");
        let event =
            map! { "fun" => function, "jid" => &jid, "user" => user, "fun_args" => arguments };
        let begun = Self { job, data: data.clone(), call, jid, tag, event, stored };
        begun.announce("new", begun.event.shallow_copy());
        Ok(begun)
    }

    /// Has `state.event` print with this function, which returns false once nobody reads.
    pub fn print_events_with(&self, print: fn(&str) -> Result<bool>) {
        super::state::print_events_with(&self.job, print);
    }

    fn announce(&self, stage: &str, data: Map) {
        let tag = format!("{}/{stage}", self.tag);
        let sent = match self.data.try_connect() {
            Ok(Some(mut master)) => master.fire(&tag, data),
            other => other.map(drop),
        };
        sent.unwrap_or_else(|error| note!(Warn, "a runner's event was not sent", cause = error));
    }

    /// Calls the function, and returns its answer and the data of the job's last event.
    pub fn finish(self) -> (Result<Answer>, Map) {
        let (outcome, event) = self.finish_masked();
        event.insert("return", outcome.clone().unwrap_or_else(Answer::failure).value);
        (outcome, event)
    }

    /// Does what [`RunnerJob::finish`] does, but the data of the event has its secrets masked.
    pub(crate) fn finish_masked(self) -> (Result<Answer>, Map) {
        // A runner must work on a full disk too.
        let _record = self.stored.then(|| Record::keep(&self.data.config, &self.event).ok());
        let RunnerCall { family, name, args, .. } = &self.call;
        let outcome = catch_panic(|| {
            let returned =
                self.job.call_entry(name, &*family.find(&self.job, name)?, args.clone())?;
            Ok(Answer { value: returned.output.to_value(), retcode: returned.retcode })
        });
        let Answer { value, retcode } = outcome.clone().unwrap_or_else(Answer::failure);
        let masked = Work::one(name, args.clone()).masked(&value, self.job.secrets());
        let returned = map! { "return" => masked, "retcode" => retcode, "success" => retcode == 0 };
        let keep = || self.data.store()?.add_return(&self.jid, &self.job.id(), &returned);
        if let Some(Err(error)) = self.stored.then(keep) {
            note!(Error, "a runner's result was not stored", jid = self.jid, cause = error);
        }
        let event = self.event.shallow_copy();
        event.update(&returned);
        let announced = event.shallow_copy();
        if !self.stored {
            announced.remove("return");
        }
        self.announce("ret", announced);
        (outcome, event)
    }
}
