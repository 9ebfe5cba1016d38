//! What a master or a minion does for the Python that it runs: beacons, engines, returners and runners.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use parking_lot::Mutex;
use salar_data::{Args, Context, Map, Result, Value, bail, error, limits, map};
use salar_engine::{Call, Caller, Job, Scope};
use salar_python::{Custom, Hosting};

use crate::MasterData;
use crate::client::{Client, operator};
use crate::fields::Fields;
use crate::runners::{Family, publish};

/// The most events that Python gets at a time.
const MOST_EVENTS: usize = 100;

/// Starts a job with the daemon's present files and pillar.
pub(crate) type NewJob = Box<dyn Fn() -> Result<Job> + Send + Sync>;

#[derive(Default)]
struct Daemon {
    /// Only code that runs for as long as its daemon has this.
    new_job: Option<NewJob>,
    /// The subscription to the master's events, once Python has asked for any.
    listener: Mutex<Option<Client>>,
}

/// Lets a job's Python reach the master or the minion for the length of one call.
pub(crate) fn host_briefly(scope: &Scope) {
    Custom::of(scope).host_in(Daemon::default());
}

/// Starts a job whose Python runs for as long as the daemon does. Each function that it calls gets a
/// job of its own.
pub(crate) fn lasting_job(new_job: NewJob) -> Result<Job> {
    let job = new_job()?;
    Custom::of(&job).host_in(Daemon { new_job: Some(new_job), listener: Mutex::default() });
    Ok(job)
}

/// Does some work of a job, and stops the job for good if that takes too long. Zero is no limit.
pub(crate) fn within<T>(
    job: &Scope,
    limit: Duration,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if limit.is_zero() {
        return work();
    }
    let ((finished, waiting), cancel) = (channel::<()>(), job.cancel().clone());
    let watchdog = std::thread::Builder::new().name("watchdog".into()).stack_size(limits::STACK);
    let watch = move || {
        (waiting.recv_timeout(limit) == Err(RecvTimeoutError::Timeout)).then(|| cancel.cancel())
    };
    watchdog.spawn(watch).context(|| "cannot start a thread")?;
    let outcome = work();
    drop(finished);
    outcome.map_err(|error| {
        if job.cancel().is_cancelled() { error!("it was stopped after {limit:?}") } else { error }
    })
}

impl Daemon {
    /// Returns the events that wait, or else the first that comes in time.
    fn events(&self, scope: &Scope, wait: Option<Duration>) -> Result<Value> {
        let mut listener = self.listener.lock();
        let mut client = match listener.take() {
            Some(client) => client,
            None => {
                let mut client = MasterData::of(scope)?.connect()?;
                client.watch("*").map(|()| client)?
            }
        };
        let (mut events, mut wait) = (Vec::new(), wait);
        while let Some(time) = wait.filter(|_| events.len() < MOST_EVENTS)
            && let Some(event) = client.next_event(time)?
        {
            events.push(map! { "tag" => event.tag, "data" => event.data });
            wait = Some(Duration::ZERO);
        }
        *listener = Some(client);
        Ok(events.into())
    }
}

impl Hosting for Daemon {
    fn answer(&self, scope: &Scope, question: &Value) -> Result<Value> {
        let want: String = question.field("want")?;
        match want.as_str() {
            "listen" => return self.events(scope, None),
            "events" => return self.events(scope, question.field("wait")?),
            _ => {}
        }
        let fresh = self.fresh_job()?;
        let scope = fresh.as_deref().unwrap_or(scope);
        let name = question.text("name").unwrap_or_default();
        let args = Args {
            positional: question.raw("args").one_or_many(),
            ..Args::from_map(&question.map("kwargs"))
        };
        Ok(match want.as_str() {
            "fire" => scope.events().fire(&question.field::<String>("tag")?, &question.field::<Map>("data")?.into())?.into(),
            "job" => map! { "jid" => scope.jid().cloned(), "user" => scope.user().map_or_else(operator, |it| it.to_string()) }.into(),
            "lacks_runner" => MasterData::of(scope).and_then(|_| Family::Runner.check(scope, &name)).err().map(|it| it.to_string()).into(),
            "runners" => Family::Runner.registry().functions().into_iter().map(|(name, _)| name).collect(),
            "runner" => {
                MasterData::of(scope)?;
                #[expect(clippy::disallowed_methods, reason = "the tree's own code may call any runner")]
                let cx = Call::new(scope, scope.host(), Caller::State);
                cx.enter(&name, &*Family::Runner.find(scope, &name)?, args)?.to_value()
            }
            "publish" => publish(scope, args)?,
            other => bail!("salar does not answer `{other}`"),
        })
    }

    fn is_lasting(&self) -> bool {
        self.new_job.is_some()
    }

    fn fresh_job(&self) -> Result<Option<Job>> {
        self.new_job.as_ref().map(|new_job| new_job()).transpose()
    }
}
