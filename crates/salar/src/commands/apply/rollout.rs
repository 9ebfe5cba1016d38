//! `salar apply` in waves. A master drives those of its minions, and this process those of other machines.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use salar_data::{Args, Map, Result, Value, map};
use salar_engine::{Job, Output};
use salar_fleet::client::{Batch, Client, operator};
use salar_fleet::fields::Fields;
use salar_fleet::rollout::{self, Stage, Status, waves};
use salar_host::Host;

use super::flags::{Flags, Manner, Ran, Session};
use crate::console::{self, defused};
use crate::jobs::{self, Log};
use crate::minions;
use crate::report::counted;
use crate::target::Target;

#[derive(clap::Args)]
pub struct Waves {
    /// Roll out in waves, of which the first has this many machines. A wave in which one fails halts the rest
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    canary: Option<u32>,
    /// Roll out in waves of this size, as in 10 or 25%
    #[arg(long, value_name = "SIZE", value_parser = |it: &str| Batch::parse(it).map(|_| it.to_owned()).map_err(|it| it.to_string()))]
    batch: Option<String>,
    /// If a machine fails or is silent, take back the waves so far
    #[arg(long)]
    undo_on_failure: bool,
}

impl Waves {
    pub fn are_wanted(&self) -> bool {
        self.canary.is_some() || self.batch.is_some() || self.undo_on_failure
    }
}

/// One command's rollout.
pub struct Rollout<'a> {
    pub host: &'a Host,
    pub flags: &'a Flags,
    pub waves: &'a Waves,
    pub session: &'a Session,
}

/// Gives the arguments of the run on the target that has a label.
type ArgsOf<'a> = &'a (dyn Fn(&str) -> Args + Sync);
type Applying<'a> = &'a (dyn Fn(&Target, &Job, Args) -> Result<Output> + Sync);

fn say(text: &str) {
    console::print_error(&format!("{}\n", defused(text)));
}

impl Rollout<'_> {
    fn each(
        &self,
        targets: &[Target],
        work: impl Fn(&Target, &str, &Job) -> Result<Output> + Sync,
    ) -> Vec<(String, Ran)> {
        self.flags.each(self.host, self.session, targets, Manner::Wave, work)
    }

    fn announce(&self, is_undo: bool, [wave, count]: [usize; 2], size: usize) {
        let size = counted(size, self.flags.placement.noun());
        say(&format!(
            "{} {wave} of {count}: {size}",
            if is_undo { "Undoing wave" } else { "Wave" }
        ));
    }

    /// Drives the waves from this process, and tells whether they all went well.
    pub fn here(&self, args: ArgsOf, apply: Applying) -> Result<bool> {
        let batch = self.waves.batch.as_deref().map(Batch::parse).transpose()?;
        let all = waves(&self.session.targets, self.waves.canary.unwrap_or(0) as usize, batch);
        let (id, mut runs, mut begun) =
            (format!("{:016x}", fastrand::u64(..)), Vec::<(_, Ran)>::new(), 0);
        let is_well = |runs: &[(String, Ran)]| !runs.iter().any(|(_, it)| it.tally.is_failure());
        let tree = || {
            salar_sources::digest_of_tree(&*jobs::local(
                self.host,
                self.session.config.clone(),
                Arc::new(Log),
            )?)
        };
        // A saved plan holds each machine to what was reviewed.
        let first = args("").get("plan").is_none().then(tree).transpose()?;
        let mut is_held = true;
        while begun < all.len() && is_held && is_well(&runs) && !self.host.cancel().is_cancelled() {
            self.announce(false, [begun + 1, all.len()], all[begun].len());
            runs.extend(self.each(all[begun], |target, label, job| {
                apply(target, job, args(label).with("rollout", &id))
            }));
            begun += 1;
            is_held = all.len() == 1
                || first.as_ref().is_none_or(|first| tree().is_ok_and(|now| now == *first));
        }
        if !is_held {
            say(&format!("The rollout stops, because {}", rollout::TREE_CHANGED));
        }
        let (is_done, untouched) = (
            is_held && is_well(&runs) && begun == all.len(),
            self.session.targets.len() - runs.len(),
        );
        let mut undos = Vec::new();
        if self.waves.undo_on_failure && !is_well(&runs) {
            for (index, wave) in all[..begun].iter().enumerate().rev() {
                self.announce(true, [index + 1, all.len()], wave.len());
                let args = Args::new().with("rollout", &id).with("queue", true);
                undos.extend(self.each(wave, |target, _, job| {
                    target.call(job, "state.undo", args.clone()).map(|it| it.output)
                }));
            }
        }
        self.flags.finish(runs)?;
        if !is_done {
            say(&format!(
                "The rollout has halted, with {} not reached",
                counted(untouched, "machine")
            ));
        }
        undos.retain(|(_, it)| it.tally.is_failure() || it.tally.is_partial());
        tell_of_remains(undos.iter().map(|it| it.0.as_str()).collect());
        Ok(is_done)
    }

    /// Has the master drive the waves, and follows them. Tells whether they all went well.
    pub fn through_master(&self, args: ArgsOf) -> Result<bool> {
        let names: Vec<_> = self.session.targets.iter().map(Target::name).collect();
        let plans: Map = names
            .iter()
            .filter_map(|name| Some((*name, args(name).get("plan")?.clone())))
            .collect();
        let Args { positional, named } = args(names.first().unwrap_or(&""));
        let shared: Map = named.into_iter().filter(|(name, _)| name != "plan").collect();
        shared.insert("mods", positional.into_iter().next());
        let Waves { canary, batch, undo_on_failure } = self.waves;
        let request = map! {
            "minions" => names, "args" => shared, "plans" => (!plans.is_empty()).then_some(plans), "canary" => canary.unwrap_or(0),
            "batch" => batch.clone(), "undo_on_failure" => *undo_on_failure, "user" => operator(),
        };
        let id = self.client()?.manage_rollout("start", request)?.to_string();
        say(&format!("Rollout {id} has started. It goes on if this command ends"));
        let (mut told, mut runs, mut was_away) = (HashSet::new(), Vec::new(), false);
        let last = loop {
            if self.host.cancel().sleep(Duration::from_millis(200)).is_err() {
                say(&format!(
                    "The rollout goes on. `salar run rollout.pause {id}` pauses it, and `rollout.cancel` ends it"
                ));
                return Ok(false);
            }
            match self.follow(&id, &mut told, &mut runs) {
                Ok(now) if !now.is_active() && now.status != Status::Paused => break now,
                Ok(_) => was_away = false,
                Err(error) if !std::mem::replace(&mut was_away, true) => {
                    say(&format!("Waiting for the master: {error}"))
                }
                Err(_) => {}
            }
        };
        self.flags.finish(runs)?;
        let at = |stage| {
            Vec::from_iter(
                last.members.iter().filter(|(_, it)| it.stage == stage).map(|it| it.0.as_str()),
            )
        };
        if last.status != Status::Done {
            let untouched = counted(at(Stage::Waiting).len(), "minion");
            say(&format!(
                "The rollout is {} ({}), with {untouched} not reached",
                last.status.word(),
                last.reason
            ));
        }
        if last.status == Status::Halted {
            say(&format!("`salar run rollout.resume {id}` tries again and goes on"));
        }
        tell_of_remains(at(Stage::NotUndone));
        Ok(last.status == Status::Done)
    }

    fn client(&self) -> Result<Client> {
        Client::connect_as_user(&self.session.config)
    }

    /// Asks how far a rollout is, and reports each wave that has ended since. `told` has the jobs that were reported.
    fn follow(
        &self,
        id: &str,
        told: &mut HashSet<String>,
        runs: &mut Vec<(String, Ran)>,
    ) -> Result<rollout::Rollout> {
        let mut client = self.client()?;
        let now = rollout::Rollout::read(
            &client.manage_rollout("show", map! { "id" => id, "user" => operator() })?,
        )?;
        // Each job that a wave was sent has its minions. The undos come after the applies, and go backwards.
        let mut jobs = BTreeMap::<_, Vec<_>>::new();
        for (name, member) in &now.members {
            for (index, jid) in
                member.jids.iter().enumerate().filter(|(_, jid)| !told.contains(*jid))
            {
                let is_last = index + 1 == member.jids.len() && member.ticket.is_none();
                let is_undo = is_last
                    && matches!(member.stage, Stage::SentUndo | Stage::Undone | Stage::NotUndone);
                let place = (
                    is_undo,
                    if is_undo { usize::MAX - member.wave } else { member.wave },
                    member.wave,
                );
                jobs.entry(place).or_default().push((
                    name,
                    jid,
                    is_last && member.stage.is_awaited(),
                ));
            }
        }
        let count = now.members.values().map(|it| it.wave).max().unwrap_or(0);
        for ((is_undo, _, wave), sent) in
            jobs.into_iter().take_while(|(_, sent)| !sent.iter().any(|it| it.2))
        {
            let (mut returns, mut answers) = (BTreeMap::new(), minions::Answers::new());
            for (name, jid, _) in &sent {
                if !returns.contains_key(jid) {
                    returns.insert(jid, client.returns_of(jid)?);
                }
                let answer = |load: Value| {
                    (load.raw("return"), Some(load.field_or("retcode", 0).unwrap_or(1)))
                };
                answers.insert(
                    (*name).clone(),
                    returns[jid].get(name).map_or(("it is silent".into(), None), answer),
                );
            }
            told.extend(sent.iter().map(|it| it.1.clone()));
            let targets: Vec<_> = self
                .session
                .targets
                .iter()
                .filter(|it| answers.contains_key(it.name()))
                .cloned()
                .collect();
            self.announce(is_undo, [wave, count], targets.len());
            let ran = self.each(&targets, |target, _, job| {
                minions::relay(job, "state.converge", answers.get(target.name()))
                    .map(|it| it.output)
            });
            runs.extend(ran.into_iter().filter(|_| !is_undo));
        }
        Ok(now)
    }
}

fn tell_of_remains(machines: Vec<&str>) {
    if !machines.is_empty() {
        say(&format!("The change is not wholly taken back on {}", machines.join(", ")));
    }
}
