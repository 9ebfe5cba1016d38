//! Decides whether a job is meant for this minion, and starts its process.

use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};

use salar_data::secrets::Secrets;
use salar_data::{Context, Map, Result, Str, error, map};

use super::job_input::report;
use super::link::Link;
use super::outbox::Outbox;
use super::{Channel, Minion, once, running};
use crate::daemon::{host, remove_own, spawn};
use crate::fields::Fields;
use crate::job::{Answer, Target, Work, check_jid, new_jid};
use crate::note::note;
use crate::resource::Share;
use crate::wire::Address;
use salar_data::pack;

impl Minion {
    /// Starts a published job, if it is meant for this minion or its resources.
    pub(super) fn handle_job(&self, link: &Link, job: &Map) -> Result<()> {
        let known = link.cache().ok_or_else(|| {
            error!("the minion has no grains, so it cannot tell if it is targeted")
        })?;
        let work = Work::read(job)?;
        let own = (self.config.machine.id.as_str(), &known.grains, known.pillar.as_ref());
        let share = Share::of(
            &Target::read(job)?,
            &work,
            &self.config.machine.nodegroups,
            own,
            &known.resources,
        )?;
        if share.is_empty() {
            return Ok(());
        }
        check_jid(&job.field::<String>("jid")?)?;
        match once::is_repeated(&self.config, job) {
            Ok(false) => self.admit(link, job, &share),
            Ok(true) => Ok(()),
            Err(error) => {
                let Some(channel) = link.channel() else { return Err(error) };
                let secrets = self.secrets_of(link, job)?;
                report_failure(&channel, job, &share.answerers(), error, &secrets);
                Ok(())
            }
        }
    }

    /// Starts a job that no master published. Its return gets a jid from the master.
    pub(super) fn start_own(&self, link: &Link, work: &Work, extra: Map) -> Result<()> {
        let job = map! { "fun" => &work.function, "arg" => &work.arguments, "unasked" => true };
        job.update(&extra);
        job.insert("jid", new_jid()?);
        self.admit(link, &job, &Share::own())
    }

    /// Returns all that must be hidden in a job's record and return.
    pub(super) fn secrets_of(&self, link: &Link, job: &Map) -> Result<Secrets> {
        let secrets = Secrets::of(job.field::<Vec<Str>>("secrets")?);
        secrets.add(
            link.cache().map_or_else(|| self.config.secrets().list(), |known| known.secrets.list()),
        );
        secrets.add(Work::read(job)?.secrets(self.platform.modules.built_in()));
        Ok(secrets)
    }

    /// Starts the process of a job.
    pub(super) fn start(&self, link: &Link, job: &Map, share: &Share) -> Result<()> {
        let (channel, cache, secrets) = (link.channel(), link.cache(), self.secrets_of(link, job)?);
        let known = cache.as_deref();
        let job_input = map! {
            "config" => known.map_or(&self.config, |known| &known.config).to_value(),
            "pillar" => known.and_then(|known| known.pillar.clone()),
            "python" => known.map(|known| known.python.clone()),
            "secrets" => secrets.list(),
            "decrypted" => known.map(|known| known.decrypted.clone()),
            "master" => channel.as_deref().map(Channel::to_value),
            "job" => job.clone(),
            "share" => share.to_value(),
        };
        note!(
            Info,
            "a job starts",
            jid = job.raw("jid"),
            function = job.raw("fun"),
            user = job.raw("user")
        );
        let started = pack::encode(&job_input.into()).and_then(|bytes| Ok((bytes, process()?)));
        let record = started.as_ref().ok().and_then(|(_, child)| {
            self.children.lock().insert(child.id());
            let master = channel.as_ref().map(|channel| channel.address.to_string());
            let if_lost = map! { "master" => master, "answerers" => share.answerers() };
            let record = running::record(&self.config, job, child.id(), &secrets, if_lost);
            record
                .inspect_err(|error| note!(Warn, "a job runs without a record", cause = error))
                .ok()
        });
        let (job, answerers, waiting) = (job.clone(), share.answerers(), self.waiting.clone());
        let (children, pid) =
            (self.children.clone(), started.as_ref().map_or(0, |(_, child)| child.id()));
        spawn("job", move || {
            if let Err(error) = started.and_then(|(bytes, child)| wait_for(child, &bytes)) {
                note!(Warn, "a job ended without its return", jid = job.raw("jid"), cause = error);
                channel
                    .inspect(|channel| report_failure(channel, &job, &answerers, error, &secrets));
            }
            if let Some(Err(error)) = record.map(remove_own) {
                note!(Warn, "a job's record stays behind", cause = error);
            }
            children.lock().remove(&pid);
            waiting.wake();
        })
    }

    /// Returns a failure for each job that has died while no minion waited for it, as in a reboot. The
    /// jobs of the masters in `others` are left to their own links.
    pub(super) fn report_lost_jobs(
        &self,
        channel: Option<&Channel>,
        others: &[&Address],
    ) -> Result<()> {
        for record in running::records(&self.config)? {
            let master = record.if_lost.text("master");
            let is_foreign = others.iter().any(|other| Some(other.to_string()) == master);
            // The thread that waited for it may have answered and removed the record meanwhile.
            if record.is_alive
                || is_foreign
                || self.children.lock().contains(&record.pid)
                || !host().exists(&record.path)
            {
                continue;
            }
            if let Some(channel) = channel.filter(|_| master.is_some()) {
                note!(Warn, "a job died with its minion", jid = record.job.raw("jid"));
                let loss =
                    error!("the job died with its minion, and may have done a part of its work");
                report_failure(
                    channel,
                    &record.job,
                    &record.if_lost.field::<Vec<_>>("answerers")?,
                    loss,
                    &Secrets::default(),
                );
            }
            remove_own(record.path)?;
        }
        self.report_dropped_jobs(channel, others)
    }
}

/// Starts `salar job` from this very binary, even if a job has replaced it on disk.
#[expect(
    clippy::disallowed_types,
    reason = "the job gets its input later, and outlives the minion"
)]
fn process() -> Result<Child> {
    let mut command = std::process::Command::new("/proc/self/exe");
    command.arg0("salar").arg("job").stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0);
    command.spawn().context(|| "cannot start the job's process")
}

fn wait_for(mut child: Child, job_input: &[u8]) -> Result<()> {
    // If it dies before it has read this, its status says so.
    let _ = child.stdin.take().map(|mut input| input.write_all(job_input));
    let status = child.wait().context(|| "cannot wait for the job's process")?;
    match status.signal() {
        Some(signal) => Err(error!("the job was ended by signal {signal}")),
        None if status.success() => Ok(()),
        None => Err(error!("the job's process failed; the minion's log has the cause")),
    }
}

/// Returns an error for a job whose process died. The master keeps only the first return for each
/// id, so this harms none that was sent.
pub(super) fn report_failure(
    channel: &Channel,
    job: &Map,
    answerers: &[Option<String>],
    error: salar_data::Error,
    secrets: &Secrets,
) {
    let (Ok(work), outbox) = (Work::read(job), Outbox::new(channel)) else { return };
    let answers = vec![Answer::failure(error); work.calls().len()];
    let config = &channel.identity.config;
    let loads = answerers
        .iter()
        .filter_map(|id| report(job, &work, &answers, id.as_deref(), config, secrets));
    loads.for_each(|load| outbox.post(load));
}
