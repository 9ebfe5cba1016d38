//! `salar job`: the process of one job. It returns to the master by itself, so the job may
//! restart its own minion.

use std::io::Read;
use std::sync::Arc;

use super::{blackout, running};
use parking_lot::Mutex;
use salar_config::{Config, OutputSettings, Overrides};
use salar_data::secrets::Secrets;
use salar_data::{Context, Map, Result, Str, Value, bail};
use salar_engine::{JobOptions, Scope};
use salar_python::Custom;

use super::outbox::Outbox;
use super::steps::Steps;
use super::{Channel, local, upstream};
use crate::Platform;
use crate::fields::Fields;
use crate::job::{Answer, UNPUBLISHED_JID, UNSTORED_JID, Work};
use crate::note::note;
use crate::resource::Share;
use crate::returners::Route;
use salar_data::pack;

/// All that a job's process needs. The minion sends it on standard input, where no other process
/// can read it.
pub struct JobInput(Value);

impl JobInput {
    /// Reads the input that the minion wrote.
    pub fn read(mut input: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        input.read_to_end(&mut bytes).context(|| "cannot read the job")?;
        pack::decode(&bytes).context(|| "only a minion can start a job").map(Self)
    }

    /// Returns the configuration that the job runs with.
    pub fn config(&self) -> Result<Config> {
        let config = Config::from_value(&self.0.raw("config"))?;
        if !self.0.raw("job").flag("show_secrets") {
            return Ok(config);
        }
        config.with(&Overrides::new().set(OutputSettings::SHOW_SECRETS, true))
    }

    /// Returns the job's id.
    pub fn jid(&self) -> String {
        self.0.raw("job").raw("jid").to_string()
    }

    /// Runs the job, and sends its returns.
    pub fn run(&self, platform: &Platform, config: &Config) -> Result<()> {
        let published = self.0.map("job");
        let master: Option<Value> = self.0.field("master")?;
        let channel =
            master.map(|master| Channel::from_value(config, &master)).transpose()?.map(Arc::new);
        let pillar: Option<Map> = self.0.field("pillar")?;
        let options = JobOptions {
            jid: Some(self.jid().into()),
            asker: published.text("id").map(Str::from),
            cached_pillar: pillar.clone(),
            ..JobOptions::default()
        };
        let (work, share) = (Work::read(&published)?, Share::from_value(&self.0.raw("share"))?);
        // With `--show-secrets`, the job does not mask what it tells of its states.
        let tells = published.flag("progress")
            && !config.output.show_secrets
            && share.answerers() == [None];
        let steps = channel.clone().filter(|_| tells);
        let steps =
            steps.map(|channel| Steps::start(platform, channel, &self.jid())).transpose()?;
        let observer = steps.clone().map_or(platform.observer.clone(), |steps| steps);
        let platform = &Platform { observer, ..platform.clone() };
        let job = upstream::job(platform, config.clone(), channel.clone(), options)?;
        Custom::of(&job).seed(&self.0.raw("python"));
        job.set_requester(
            &published
                .text("user")
                .or(published.text("schedule").map(|it| format!("schedule {it}")))
                .unwrap_or("the minion".into()),
        );
        job.hide(self.0.field::<Vec<Str>>("secrets")?);
        job.conceal(self.0.field::<Vec<Str>>("decrypted")?);
        let outbox = channel.as_deref().map(Outbox::new);
        let grains_file = local::grains_stamp(config);
        let (route, copies) = (route(&published, config), Mutex::new(Vec::new()));
        let deliver = |resource: Option<&str>, answers: Vec<Answer>| {
            steps.iter().for_each(|steps| steps.finish());
            if !route.is_empty() {
                copies.lock().push(describe(
                    &published,
                    &work,
                    &answers,
                    resource,
                    config,
                    job.secrets(),
                ));
            }
            // The next job may target the grain that this one set.
            if resource.is_none()
                && local::grains_stamp(config) != grains_file
                && let Err(error) = local::refresh(config)
            {
                note!(Warn, "the minion was not told of its new grains", cause = error);
            }
            match outbox.as_ref().zip(report(
                &published,
                &work,
                &answers,
                resource,
                config,
                job.secrets(),
            )) {
                Some((outbox, load)) => {
                    // With pillar at hand, this job knows all the secrets that the master does.
                    load.insert("masked", job.pillar_at_hand().is_some() && resource.is_none());
                    outbox.post(load);
                }
                None if answers.iter().any(|answer| answer.retcode != 0) => {
                    note!(
                        Error,
                        "a job failed",
                        function = work.function,
                        schedule = published.raw("schedule")
                    );
                }
                None => {}
            }
        };
        let pillar = pillar.map_or_else(|| blackout::last(config), Ok);
        match pillar.and_then(|pillar| refusal(&job, &published, &work, &pillar)) {
            Ok(()) => share.run(platform, &job, &work, &deliver),
            Err(error) => {
                let answers = vec![Answer::failure(error); work.calls().len()];
                share
                    .answerers()
                    .iter()
                    .for_each(|resource| deliver(resource.as_deref(), answers.clone()));
            }
        }
        if let Err(error) = running::forget_own(config) {
            note!(Info, "a job's record stays behind", cause = error);
        }
        route.deliver(&job, &copies.into_inner(), outbox.is_none_or(|outbox| !outbox.is_down()));
        Ok(())
    }
}

/// Returns the returners of a job. The setting `return` is not for the minion's own chores and schedule.
fn route(job: &Map, config: &Config) -> Route {
    let route = Route::read(job)
        .inspect_err(|error| note!(Error, "a job's returners cannot be read", cause = error));
    let is_sent = !job.contains("schedule") && job.allows("return_job");
    route.unwrap_or_default().and(if is_sent { &config.plugins.returners } else { &[] })
}

fn refusal(scope: &Scope, job: &Map, work: &Work, pillar: &Map) -> Result<()> {
    if job.flag("module_executors") {
        bail!(
            "the job asks for `module_executors: {}`, which salar lacks",
            job.raw("module_executors")
        );
    }
    for source in
        [pillar, &scope.grains()?].into_iter().filter(|source| source.flag("minion_blackout"))
    {
        let allowed = source.raw("minion_blackout_whitelist").one_or_many();
        if work
            .function
            .one_or_many()
            .iter()
            .any(|name| *name != "saltutil.refresh_pillar" && !allowed.contains(name))
        {
            bail!(
                "the minion is in `minion_blackout`, and runs only `saltutil.refresh_pillar` and its whitelist"
            );
        }
    }
    Ok(())
}

/// Returns the fields of a job's return.
fn describe(
    job: &Map,
    work: &Work,
    answers: &[Answer],
    resource: Option<&str>,
    config: &Config,
    secrets: &Secrets,
) -> Map {
    let load = work.report(answers, config, secrets);
    load.update(
        &["jid", "user", "metadata", "master_id", "schedule"]
            .into_iter()
            .filter_map(|key| Some((key, job.get(key)?)))
            .collect(),
    );
    if let Some(id) = resource {
        load.insert("resource_id", id);
    }
    load
}

/// Returns the message that carries a job's return, or `None` if the job asks for none.
pub(super) fn report(
    job: &Map,
    work: &Work,
    answers: &[Answer],
    resource: Option<&str>,
    config: &Config,
    secrets: &Secrets,
) -> Option<Map> {
    let load = describe(job, work, answers, resource, config, secrets);
    if job.flag("unasked") {
        load.insert(
            "jid",
            if job.raw("return_job") == UNSTORED_JID { UNSTORED_JID } else { UNPUBLISHED_JID },
        );
        load.insert("arg", secrets.redact_data(&work.arguments));
    }
    job.allows("return_job").then_some(load)
}
