//! The thread that takes one rollout through its waves.
//!
//! A minion is marked as sent before its job goes out, and the master stores a job before it sends it. So
//! after a kill, a marked minion whose job is not in the store has never had it, and any other may have.
//! A job that a minion shows no sign of is sent again under the same id, which a minion runs only once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use salar_data::{Args, Result, Value, error, map};

use crate::access::Principal;
use crate::client::{Client, Order};
use crate::daemon::catch_panic;
use crate::fields::{Fields, bytes_of};
use crate::job::{self, Target, Work};
use crate::master::Master;
use crate::note::note;
use crate::rollout::{Rollout, Stage, Status};

const TICK: Duration = Duration::from_millis(100);
/// After a start of the master, minions have this long to come back.
const RECONNECTING: Duration = Duration::from_secs(120);

struct Driver {
    master: Arc<Master>,
    id: String,
    /// No minion counts as silent before this time.
    patient_until: Instant,
}

/// Drives a rollout until it has ended, or waits for a user.
pub(super) fn run(master: Arc<Master>, id: String, is_restart: bool) {
    let driver =
        Driver { master, id, patient_until: Instant::now() + RECONNECTING * is_restart.into() };
    loop {
        match catch_panic(|| driver.step()) {
            Ok(true) => {}
            Ok(false) => return,
            Err(error) => {
                note!(
                    Error,
                    "a rollout is held up, and will try again",
                    id = driver.id,
                    cause = error
                );
                std::thread::sleep(Duration::from_secs(5));
            }
        }
    }
}

/// Returns what a minion's stored return makes of it.
fn outcome(stage: Stage, load: &Value) -> Stage {
    let states = load.map("return").entries();
    match (stage, job::retcode(load)) {
        (Stage::SentUndo, 0) => Stage::Undone,
        (Stage::SentUndo, _) => Stage::NotUndone,
        (_, 0) if states.values().any(|it| it.raw("changes").is_truthy()) => Stage::Changed,
        (_, 0) if !states.is_empty() => Stage::Right,
        _ => Stage::Failed,
    }
}

impl Driver {
    fn change(&self, change: impl FnOnce(&mut Rollout)) -> Result<Rollout> {
        let _lock = self.master.rollouts.driven.lock();
        let change = |rollout: &mut Rollout| {
            change(rollout);
            Ok(())
        };
        self.master.change_rollout(&self.id, change).map(|it| it.0)
    }

    /// Waits for the wave that is out, and sends the next. Returns false when there is nothing more to do.
    fn step(&self) -> Result<bool> {
        self.await_returns(self.recover()?)?;
        let is_held = self.master.store()?.rollout(&self.id)?.tree.is_some();
        let tree = is_held.then(|| self.master.digest_of_tree()).transpose()?;
        let mut driven = self.master.rollouts.driven.lock();
        let (rollout, next) = self.master.change_rollout(&self.id, |rollout| {
            rollout.hold_to(tree);
            let Some((ids, stage)) = rollout.advance() else { return Ok(None) };
            let ticket = job::new_jid()?;
            for (_, member) in
                rollout.members.iter_mut().filter(|(id, _)| ids.binary_search(id).is_ok())
            {
                (member.stage, member.ticket) = (stage, Some(ticket.clone()));
            }
            Ok(Some((ids, stage, ticket)))
        })?;
        let Some((ids, stage, ticket)) = next else { return Ok(!driven.remove(&self.id)) };
        drop(driven);
        self.send(&rollout, &ids, stage, &ticket).map(|()| true)
    }

    /// Returns the orders for some minions. With a saved plan each minion has its own. `own_jobs` is 1 if the
    /// job is among those that the members have been sent already.
    fn orders(
        &self,
        rollout: &Rollout,
        ids: &[String],
        stage: Stage,
        own_jobs: usize,
    ) -> Result<Vec<(Vec<String>, Order)>> {
        let sealed = self.master.store()?.rollout_order(&self.id)?;
        let orders = self.master.queue_key()?.open("", bytes_of(&sealed).unwrap_or_default())?;
        let orders = orders.ok_or_else(|| error!("a master with another key has started it"))?;
        let plans = orders.get("plans").filter(|it| !it.is_none() && stage == Stage::Sent);
        let order = |ids: &[String]| {
            let (function, args) = match stage {
                Stage::Sent => ("state.converge", Args::from_map(&orders.map("args"))),
                _ => ("state.undo", Args::new().with("queue", true)),
            };
            let args = plans.iter().fold(args, |args, plans| {
                let is_resumed =
                    rollout.members.get(&ids[0]).is_some_and(|it| it.jids.len() > own_jobs);
                args.with("plan", plans.raw(&ids[0])).with("resumed", is_resumed)
            });
            let order = Order {
                user: rollout.user.clone(),
                metadata: Some(map! { "rollout" => &self.id }.into()),
                ..Order::new(Target::list(ids), Work::one(function, args.with("rollout", &self.id)))
            };
            (ids.to_vec(), order)
        };
        Ok(ids.chunks(if plans.is_some() { 1 } else { ids.len().max(1) }).map(order).collect())
    }

    /// Publishes the jobs of a wave, whose ids [`Driver::recover`] then finds.
    fn send(&self, rollout: &Rollout, ids: &[String], stage: Stage, ticket: &str) -> Result<()> {
        let mut client = Client::in_process(&self.master, Principal::Operator)?;
        for (ids, mut order) in self.orders(rollout, ids, stage, 0)? {
            order.metadata = Some(map! { "rollout" => &self.id, "ticket" => ticket }.into());
            // A minion whose key has gone gets no job, and must not be tried for ever.
            let sent: HashSet<_> = client.publish(&order)?.minions.into_iter().collect();
            self.settle(
                ids.into_iter().filter(|it| !sent.contains(it)).map(|it| (it, None)).collect(),
            )?;
        }
        Ok(())
    }

    /// Sends their jobs again to minions that are there, but neither run them nor have returned. A minion misses
    /// what is published while it reconnects, and a master that is killed may not have sent what it stored.
    fn repeat(&self, mut ids: Vec<String>) -> Result<()> {
        let rollout = self.master.store()?.rollout(&self.id)?;
        let job_of = |id: &String| {
            let member = rollout.members.get(id).filter(|it| it.stage.is_awaited())?;
            Some((member.jids.last()?, member.stage))
        };
        ids.retain(|id| rollout.status != Status::Cancelled && job_of(id).is_some());
        // The minions of a wave are all at the same stage.
        let Some((_, stage)) = ids.first().and_then(job_of) else { return Ok(()) };
        ids.sort_by_key(|id| job_of(id).map(|it| it.0));
        for (ids, order) in self.orders(&rollout, &ids, stage, 1)? {
            for ids in ids.chunk_by(|one, other| job_of(one) == job_of(other)) {
                let order = Order { target: Target::list(ids), ..order.clone() };
                job_of(&ids[0])
                    .iter()
                    .try_for_each(|it| self.master.publish_again(&order, it.0))?;
            }
        }
        Ok(())
    }

    /// Notes the job of each minion that is marked as sent, or takes the mark away if there is none.
    fn recover(&self) -> Result<Rollout> {
        let store = self.master.store()?;
        let rollout = store.rollout(&self.id)?;
        let Some(ticket) = rollout.members.values().find_map(|it| it.ticket.clone()) else {
            return Ok(rollout);
        };
        let mut jids = HashMap::new();
        // The search is not bounded by the ticket's time, since the clock may have been set back.
        for load in store.jobs(Some(self.id[..8.min(self.id.len())].into()), None) {
            let load = load?;
            if load.raw("metadata").raw("ticket") == ticket.as_str() {
                let jid = load.raw("jid").to_string();
                jids.extend(
                    store
                        .job(&jid)?
                        .into_iter()
                        .flat_map(|it| it.minions)
                        .map(|id| (id, jid.clone())),
                );
                if rollout
                    .members
                    .iter()
                    .all(|(id, it)| it.ticket.is_none() || jids.contains_key(id))
                {
                    break;
                }
            }
        }
        self.change(|rollout| {
            for (id, member) in rollout.members.iter_mut().filter(|(_, it)| it.ticket.is_some()) {
                member.ticket = None;
                match (jids.remove(id), member.stage) {
                    (Some(jid), _) => member.jids.push(jid),
                    (None, Stage::Sent) => member.stage = Stage::Waiting,
                    (None, Stage::SentUndo) => member.stage = Stage::Changed,
                    (None, _) => {}
                }
            }
        })
    }

    /// Notes the returns of minions. One that has none was silent.
    fn settle(&self, returns: BTreeMap<String, Option<Value>>) -> Result<()> {
        if returns.is_empty() {
            return Ok(());
        }
        let settle = |rollout: &mut Rollout| {
            for (member, load) in
                rollout.members.iter_mut().filter_map(|(id, it)| Some((it, returns.get(id)?)))
            {
                let silent =
                    if member.stage == Stage::Sent { Stage::Silent } else { Stage::NotUndone };
                member.stage = load.as_ref().map_or(silent, |load| outcome(member.stage, load));
            }
        };
        self.change(settle).map(drop)
    }

    fn await_returns(&self, rollout: Rollout) -> Result<()> {
        let (store, settings) = (self.master.store()?, &self.master.config().master);
        // Each job has its minions, with the time at which they last showed that they run it.
        let mut jobs = HashMap::<_, HashMap<_, _>>::new();
        for (id, member) in rollout.members.into_iter().filter(|(_, it)| it.stage.is_awaited()) {
            jobs.entry(member.jids.last().cloned().unwrap_or_default())
                .or_default()
                .insert(id, Instant::now());
        }
        let mut asked = Instant::now();
        while !jobs.is_empty() {
            std::thread::sleep(TICK);
            let (mut returns, is_time_to_ask) =
                (BTreeMap::new(), asked.elapsed() > settings.timeout);
            let mut idle = Vec::new();
            if is_time_to_ask {
                let ids = Vec::from_iter(jobs.values().flat_map(HashMap::keys).cloned());
                let mut client = Client::in_process(&self.master, Principal::Operator)?;
                for (id, jids) in client.running(self.master.config(), &ids)? {
                    let job =
                        jids.iter().find(|it| jobs.get(*it).is_some_and(|it| it.contains_key(&id)));
                    match job.and_then(|it| jobs.get_mut(it)) {
                        Some(minions) => drop(minions.insert(id, Instant::now())),
                        None => idle.push(id),
                    }
                }
                asked = Instant::now();
            }
            let is_silent = |heard: &Instant| {
                is_time_to_ask
                    && self.patient_until < asked
                    && heard.elapsed() > settings.timeout + settings.gather_job_timeout
            };
            for (jid, minions) in &mut jobs {
                for id in store
                    .returned(jid)?
                    .iter()
                    .map(Value::to_string)
                    .filter(|it| minions.remove(it).is_some())
                    .collect::<Vec<_>>()
                {
                    let load = store.return_of(jid, &id)?;
                    returns.insert(id, load);
                }
                returns.extend(
                    minions.extract_if(|_, heard| is_silent(heard)).map(|(id, _)| (id, None)),
                );
            }
            jobs.retain(|_, minions| !minions.is_empty());
            self.settle(returns)?;
            if !idle.is_empty() {
                self.repeat(idle)?;
            }
        }
        Ok(())
    }
}
