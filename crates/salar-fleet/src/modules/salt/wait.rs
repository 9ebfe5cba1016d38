use std::time::{Duration, Instant};

use salar_data::{Args, Arguments, Map, Prerequisite, Result, Value, bail, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use crate::MasterData;
use crate::client::{NoReturn, Options};
use crate::fields::Fields;
use crate::job::{Target, Work};
use crate::keys::KeyState;
use crate::runners::order;

/// Wait until an event has come for each of some ids.
#[derive(Arguments)]
pub struct ForEvent {
    /// A glob of tags.
    name: String,
    /// A list of the ids.
    id_list: Value,
    /// The key that holds the id, in the event or in its `data`.
    #[arg(default = "id")]
    event_id: String,
    /// How long to wait.
    #[arg(default = 300)]
    timeout: Duration,
    /// Whose bus it is. Only `master` has one.
    #[arg(default = "master")]
    node: String,
}

impl State for ForEvent {
    type Work = ();

    fn check(&self, _: &Step) -> Result<Plan<()>> {
        if self.node != "master" {
            bail!("`node` can only be `master`");
        }
        Ok(Plan::change((), Outcome::pending(format!("It would wait for `{}`", self.name)))
            .unpredictable())
    }

    fn apply(&self, (): (), cx: &Step, _: &HostMut) -> Result<Outcome> {
        let mut client = MasterData::of(cx)?.connect()?;
        client.watch(&self.name)?;
        let (end, mut awaited, mut seen) =
            (Instant::now() + self.timeout, self.id_list.one_or_many(), Vec::new());
        while !awaited.is_empty() && Instant::now() < end {
            let Some(event) = client.next_event(end.saturating_duration_since(Instant::now()))?
            else {
                continue;
            };
            let ids = event
                .data
                .get(&self.event_id)
                .unwrap_or_else(|| event.data.raw("data").raw(&self.event_id))
                .one_or_many();
            seen.extend(awaited.extract_if(.., |id| ids.contains(id)));
        }
        let outcome = match &awaited[..] {
            [] => Outcome::success("Every event came"),
            _ => Outcome::failure(format!(
                "No event came in {:?} for {}",
                self.timeout,
                Value::from(awaited)
            )),
        };
        Ok(outcome.changes(if seen.is_empty() {
            Map::new()
        } else {
            map! { "minions_seen" => seen }
        }))
    }
}

/// Wait until a minion's key is accepted and it answers.
#[derive(Arguments)]
pub struct ForMinion {
    /// Its id.
    name: String,
    /// How long to wait.
    #[arg(default = 300)]
    timeout: Duration,
    /// How long between two pings. The minion's start event ends the pause early.
    #[arg(default = 5)]
    interval: Duration,
}

impl ForMinion {
    /// Pings the minion. Returns `None` when it answers.
    fn ping(
        &self,
        cx: &Step,
        master_data: &MasterData,
        timeout: Duration,
    ) -> Result<Option<NoReturn>> {
        let ping = order(cx, Target::list([&self.name]), Work::one("test.ping", Args::new()));
        let options =
            Options::new(&master_data.config, Some(timeout.max(Duration::from_secs(1)))).brief();
        Ok(master_data
            .connect()?
            .collect(&ping, &options)?
            .first()
            .map_or(Some(NoReturn::Unknown), |one| one.no_return))
    }
}

impl State for ForMinion {
    type Work = ();

    fn check(&self, _: &Step) -> Result<Plan<()>> {
        Ok(Plan::delegated(()).creates(Prerequisite::Minion(self.name.to_string())).unpredictable())
    }

    fn rehearse(&self, (): (), cx: &Step) -> Result<Outcome> {
        Ok(match self.ping(cx, &*MasterData::of(cx)?, self.interval.min(self.timeout))? {
            None => Outcome::success(format!("`{}` answers", self.name)),
            Some(_) => Outcome::pending(format!("It would wait for `{}`", self.name)),
        })
    }

    fn apply(&self, (): (), cx: &Step, _: &HostMut) -> Result<Outcome> {
        let (master_data, name, end) =
            (MasterData::of(cx)?, &self.name, Instant::now() + self.timeout);
        let left = || end.saturating_duration_since(Instant::now());
        let mut starts = master_data.connect()?;
        starts.watch(&format!("salt/minion/{name}/start"))?;
        loop {
            let why = match self.ping(cx, &master_data, self.interval.min(left()))? {
                None => return Ok(Outcome::success(format!("`{name}` answers"))),
                Some(NoReturn::Unknown) if master_data.keys.has(KeyState::Pending, name) => {
                    "its key waits to be accepted"
                }
                Some(NoReturn::Unknown) => "the master has no accepted key for it",
                Some(_) => "its key is accepted, but it is offline",
            };
            if left().is_zero() {
                bail!("`{name}` did not answer in {:?}: {why}", self.timeout);
            }
            starts.next_event(self.interval.max(Duration::from_millis(100)).min(left()))?;
        }
    }
}
