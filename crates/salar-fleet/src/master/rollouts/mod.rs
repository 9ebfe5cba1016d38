//! The rollouts that a master keeps: starting, showing and steering them.

mod driver;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use salar_data::{Args, Map, Result, Value, bail, error, map};

use super::Master;
use crate::access::Principal;
use crate::client::{Batch, Order};
use crate::fields::Fields;
use crate::job::{self, Target, Work};
use crate::rollout::{Member, Rollout, Stage, Status, waves};
use crate::runners::Family;

/// This many rollouts that are over are kept.
const MOST_KEPT: usize = 100;

/// What the threads of a master share about rollouts.
#[derive(Default)]
pub(super) struct Rollouts {
    /// The rollouts that have a thread. The lock is held while any record is changed.
    driven: Mutex<HashSet<String>>,
    master: OnceLock<Weak<Master>>,
}

/// Goes on with the rollouts that were under way when the master stopped.
pub(super) fn start(master: &Arc<Master>) -> Result<()> {
    master.rollouts.master.get_or_init(|| Arc::downgrade(master));
    let mut driven = master.rollouts.driven.lock();
    let all = master.store()?.rollouts()?;
    all.iter()
        .filter(|it| it.master == master.own_name())
        .try_for_each(|it| master.drive(it, &mut driven, true))
}

impl Master {
    fn own_name(&self) -> String {
        format!("{}:{}", self.config().machine.id, self.config().master.ret_port)
    }

    fn digest_of_tree(&self) -> Result<String> {
        salar_sources::digest_of_tree(&self.file_server)
    }

    /// Gives a rollout a thread, if it needs one and has none.
    fn drive(
        &self,
        rollout: &Rollout,
        driven: &mut HashSet<String>,
        is_restart: bool,
    ) -> Result<()> {
        let master = self
            .rollouts
            .master
            .get()
            .and_then(Weak::upgrade)
            .ok_or_else(|| error!("the master is starting"))?;
        if rollout.is_active() && !driven.contains(&rollout.id) {
            let id = rollout.id.clone();
            crate::daemon::spawn("rollout", move || driver::run(master, id, is_restart))?;
            driven.insert(rollout.id.clone());
        }
        Ok(())
    }

    /// Changes the record of a rollout, and tells of that. The caller holds the lock.
    fn change_rollout<T>(
        &self,
        id: &str,
        change: impl FnOnce(&mut Rollout) -> Result<T>,
    ) -> Result<(Rollout, T)> {
        let before = self.store()?.rollout(id)?;
        let mut rollout = before.clone();
        let result = change(&mut rollout)?;
        if rollout != before {
            self.store()?.put_rollout(&rollout, None)?;
            self.bus.fire(&format!("salar/rollout/{id}"), rollout.summary());
        }
        Ok((rollout, result))
    }

    /// Answers one of the runners of `rollout`. Whoever may send a job may roll it out, and steer that rollout.
    pub(super) fn manage_rollout(
        &self,
        who: &Principal,
        function: &str,
        arguments: &Map,
    ) -> Result<Value> {
        let user = who.name().map_or_else(|| arguments.raw("user").to_string(), String::from);
        let may_call =
            || who.check_runner(Family::Runner, &format!("rollout.{function}"), &Args::new());
        match function {
            "start" => return self.start_rollout(who, user, arguments).map(Value::from),
            "list" => {
                let mut all = self.store()?.rollouts()?;
                all.retain(|it| it.user == user || may_call().is_ok());
                return Ok(all.iter().map(Rollout::summary).collect());
            }
            _ => {}
        }
        let rollout = self.store()?.rollout(&arguments.raw("id").to_str())?;
        if rollout.user != user {
            may_call()?;
        }
        if function == "show" {
            return Ok(rollout.to_value());
        }
        if rollout.master != self.own_name() {
            bail!("the master {} drives this rollout, so ask that one", rollout.master);
        }
        let tree = (function == "resume" && rollout.tree.is_some())
            .then(|| self.digest_of_tree())
            .transpose()?;
        let mut driven = self.rollouts.driven.lock();
        let store = self.store()?;
        let is_stored = |jid: &str| !matches!(store.job(jid), Ok(None));
        let (rollout, ()) =
            self.change_rollout(&rollout.id, |it| it.obey(function, &user, is_stored, tree))?;
        self.drive(&rollout, &mut driven, false).map(|()| rollout.summary().into())
    }

    fn start_rollout(&self, who: &Principal, user: String, arguments: &Map) -> Result<String> {
        let (mut minions, args): (Vec<String>, _) =
            (arguments.field("minions")?, arguments.map("args"));
        let mut seen = HashSet::new();
        minions.retain(|it| seen.insert(it.clone()));
        let (plans, undoes_on_failure) =
            (arguments.get("plans").filter(|it| !it.is_none()), arguments.flag("undo_on_failure"));
        if !self.config().master.job_cache {
            bail!("a rollout needs `job_cache`, in which it finds the returns");
        }
        let mut works = vec![Work::one("state.converge", Args::from_map(&args))];
        works.extend(undoes_on_failure.then(|| Work::one("state.undo", Args::new())));
        for work in works {
            let order = who.check_job(&self.data, Order::new(Target::list(&minions), work))?;
            let known: HashSet<_> = self
                .data
                .recipients(&order.target, &order.work)?
                .published()
                .minions
                .into_iter()
                .collect();
            if let Some(other) = minions.iter().find(|it| !known.contains(*it)) {
                bail!("`{other}` is no minion that this job can be sent to");
            }
        }
        if let Some(other) =
            minions.iter().find(|id| plans.as_ref().is_some_and(|it| it.get(id).is_none()))
        {
            bail!("the saved plan has nothing for `{other}`");
        }
        let batch = arguments.text("batch").map(|it| Batch::parse(&it)).transpose()?;
        let mut members = std::collections::BTreeMap::new();
        for (index, ids) in
            waves(&minions, arguments.field_or("canary", 0)?, batch).into_iter().enumerate()
        {
            let member =
                Member { wave: index + 1, stage: Stage::Waiting, jids: Vec::new(), ticket: None };
            members.extend(ids.iter().map(|id| (id.clone(), member.clone())));
        }
        if members.is_empty() {
            bail!("a rollout needs at least one minion");
        }
        let tree = plans.is_none().then(|| self.digest_of_tree()).transpose()?;
        let mut driven = self.rollouts.driven.lock();
        let rollout = Rollout {
            id: job::new_jid()?,
            user,
            created: job::now(),
            master: self.own_name(),
            mods: args.raw("mods"),
            undoes_on_failure,
            status: Status::Running,
            reason: String::new(),
            tree,
            members,
        };
        let sealed =
            self.queue_key()?.seal("", &map! { "args" => args, "plans" => plans }.into())?;
        self.store()?.put_rollout(&rollout, Some(sealed))?;
        for old in self.store()?.rollouts()?.iter().filter(|it| it.is_over()).skip(MOST_KEPT) {
            self.store()?.forget_rollout(&old.id)?;
        }
        self.drive(&rollout, &mut driven, false).map(|()| rollout.id)
    }
}
