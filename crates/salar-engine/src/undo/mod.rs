//! Taking a run back. The whole undo is planned first, and what it must leave is named before anything is done.

mod links;
mod paths;
mod things;

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;
use paths::{PathDeed, Restoring};
use salar_data::{Map, Result, error};
use salar_host::HostMut;
use salar_host::interrupt::Deferral;
use things::ThingDeed;

use crate::history::{
    Aftermath, Destination, FollowUp, History, PastRun, Purpose, Recorder, Recording, StepInfo,
    Undoing,
};
use crate::{Action, Event, Outcome, Record, Report, Run, Scope, Synopsis};

/// A record that has this function names something that an undo leaves as it is.
pub const LEFT: &str = "undo.left";

/// The result of an undo.
pub struct Undone {
    pub report: Report,
    /// Nothing of the run is left.
    pub is_whole: bool,
}

/// One piece of an undo's work.
enum Deed<'a> {
    Path(PathDeed<'a>),
    Thing(ThingDeed<'a>),
    FollowUp(FollowUp),
    /// The folders that were made again get their attributes.
    Close,
}

/// Something that is not taken back: its step, and the reason.
type Left = (usize, String);

/// An undo that is under way.
struct Undo<'a> {
    scope: &'a Scope,
    past: &'a PastRun,
    recording: Option<Arc<Recording>>,
    restoring: Restoring<'a>,
    report: Report,
    is_whole: bool,
}

impl Deed<'_> {
    fn steps(&self) -> &[usize] {
        match self {
            Self::Path(deed) => &deed.past.steps,
            Self::Thing(deed) => &deed.past.steps,
            Self::FollowUp(_) | Self::Close => &[],
        }
    }

    /// Returns the deed's place in the undo, which goes backwards. `bound` has the rank after which the paths of a step come.
    fn order(&self, bound: &HashMap<usize, usize>) -> impl Ord + use<> {
        let (stage, rank) = match self {
            Self::Path(deed) => (0, deed.past.rank),
            Self::Thing(deed) => (if deed.comes_last { 3 } else { 0 }, deed.past.rank),
            Self::Close => (1, 0),
            Self::FollowUp(_) => (2, 0),
        };
        let after = if let Self::Path(deed) = self { bound.get(&deed.past.steps[0]) } else { None };
        (stage, Reverse(*after.unwrap_or(&rank)), after.is_some(), Reverse(rank))
    }

    fn describe(&self, changes: &Map) -> Action {
        match self {
            Self::Path(deed) => deed.describe(changes),
            Self::Thing(deed) => deed.describe(changes),
            Self::FollowUp(FollowUp { subject, deed, .. }) => {
                changes.insert(subject, *deed);
                Action::Change
            }
            Self::Close => Action::Change,
        }
    }
}

impl Run {
    /// Takes back a run, by default the last. In a dry run, it only tells what it would do. With `is_urgent`,
    /// the ways into the machine come back even if they have changed since.
    pub fn undo(&self, number: Option<u64>, is_urgent: bool) -> Result<Undone> {
        let _deferral = Deferral::begin();
        let history = History::of(self)?;
        let past = history.read(number.map_or_else(|| history.latest(), Ok)?)?;
        if let Some(reason) = &past.lost {
            return Err(error!("run {} cannot be undone: {reason}", past.number));
        }
        let attempts = history.attempts_on(past.number)?;
        let mut left: Vec<Left> = past
            .steps
            .iter()
            .enumerate()
            .filter_map(|(step, it)| Some((step, it.obstacle()?)))
            .collect();
        let mut paths = paths::plan(self.host(), &past, &attempts, &mut left);
        let things = things::plan(self, &past, &mut paths, is_urgent, &mut left);
        let follow_ups = follow_ups(self, &past, &paths, &things, !attempts.is_empty());
        let restoring = Restoring::new(&past, &paths);
        let closes = paths.iter().any(PathDeed::makes_folder).then_some(Deed::Close);
        // The paths that are bound to a thing come after all the things of their step.
        let mut bound = HashMap::default();
        for step in things.iter().filter(|it| it.binds_paths).map(|it| it.past.steps[0]) {
            bound.insert(
                step,
                things
                    .iter()
                    .filter(|it| it.past.steps[0] == step)
                    .map(|it| it.past.rank)
                    .min()
                    .unwrap_or(0),
            );
        }
        let mut deeds: Vec<_> =
            paths.into_iter().map(Deed::Path).chain(things.into_iter().map(Deed::Thing)).collect();
        deeds.extend(closes.into_iter().chain(follow_ups.into_iter().map(Deed::FollowUp)));
        deeds.sort_by_key(|it| it.order(&bound));

        let is_dry = self.settings().run.test;
        if !is_dry {
            history.tell_watchers(self, &[]);
        }
        let recording =
            (!is_dry).then(|| Recording::start(self, Purpose::Undo(past.number), None)).flatten();
        let mut undo = Undo {
            scope: self,
            past: &past,
            recording,
            restoring,
            report: Report::default(),
            is_whole: true,
        };
        let groups: Vec<_> = deeds
            .chunk_by(|a, b| a.steps().first().is_some_and(|it| Some(it) == b.steps().first()))
            .collect();
        self.events().notify(Event::Planned(
            groups.iter().filter(|it| !matches!(it, [Deed::Close])).count(),
        ));
        undo.name_what_is_left(left);
        if !is_dry {
            [&past].into_iter().chain(&attempts).for_each(|run| paths::sweep(self.host(), run));
        }
        // Folders are closed even after an interruption, since they would stay private.
        groups
            .into_iter()
            .filter(|it| !self.cancel().is_cancelled() || matches!(it, [Deed::Close]))
            .for_each(|it| undo.perform(it));
        if let Err(error) = self.host().sync_changes().and_then(|()| self.cancel().check()) {
            undo.add(Record::of_work(
                "undo",
                "state.undo",
                "undo",
                Outcome::failure(error.to_string()),
            ));
        }
        let has_failed = undo.report.records.iter().any(Record::failed);
        undo.recording.inspect(|it| _ = it.finish(!has_failed));
        Ok(Undone { is_whole: undo.is_whole && !has_failed, report: undo.report })
    }
}

/// Returns what the keepers must do once all is back. An undo that `is_resumed` may have brought files back
/// already, and not have told their services.
fn follow_ups(
    scope: &Scope,
    past: &PastRun,
    paths: &[PathDeed],
    things: &[ThingDeed],
    is_resumed: bool,
) -> Vec<FollowUp> {
    let mut aftermath = Aftermath::default();
    let mut steps: Vec<&usize> = things.iter().flat_map(|it| &it.past.steps).collect();
    let restored: Vec<_> = if is_resumed {
        past.paths.iter().collect()
    } else {
        paths.iter().map(|it| it.past).collect()
    };
    for path in restored {
        aftermath.paths.push(&path.path);
        steps.extend(&path.steps);
    }
    steps.sort_unstable();
    steps.dedup();
    for watcher in steps.into_iter().flat_map(|step| &past.steps[*step].info.watchers) {
        if !aftermath.watchers.contains(watcher) {
            aftermath.watchers.push(watcher.clone());
        }
    }
    aftermath.things = things.iter().map(|it| (&it.past.thing, &it.now, &it.wanted)).collect();
    scope
        .modules()
        .built_in()
        .keepers()
        .flat_map(|keeper| keeper.follow_up(scope, &aftermath))
        .collect()
}

impl<'a> Undo<'a> {
    fn add(&mut self, mut record: Record) {
        record.number = self.report.records.len();
        // Several records may be of one state, and their keys must differ.
        record.tag = record.tag.replacen("_|-", &format!("_|-{} ", record.number), 1);
        self.scope.events().notify(Event::Finished(&record));
        self.report.records.push(record);
    }

    fn name_what_is_left(&mut self, mut left: Vec<Left>) {
        left.sort_by_key(|(step, _)| std::cmp::Reverse(*step));
        for reasons in left.chunk_by(|a, b| a.0 == b.0) {
            let info = &self.past.steps[reasons[0].0].info;
            let lines: Vec<_> =
                reasons.iter().map(|(_, reason)| format!("Not taken back: {reason}")).collect();
            self.is_whole = false;
            self.add(Record::of_work(
                &info.id,
                LEFT,
                &info.function,
                Outcome::success(lines.join("\n")).noticeable(),
            ));
        }
    }

    /// Describes the step of this undo that does these deeds. It inherits what must not be kept, and who watches.
    fn info(&self, deeds: &[Deed]) -> StepInfo {
        let mut steps: Vec<_> = deeds.iter().flat_map(Deed::steps).collect();
        let mut info = match (steps.first(), deeds) {
            (Some(step), _) => self.past.steps[**step].info.clone(),
            (None, [Deed::FollowUp(it)]) => StepInfo {
                id: it.subject.as_str().into(),
                function: "undo.follow_up".into(),
                ..StepInfo::default()
            },
            (None, _) => StepInfo {
                id: "folders".into(),
                function: "undo.follow_up".into(),
                ..StepInfo::default()
            },
        };
        steps.sort_unstable();
        steps.dedup();
        for other in steps.into_iter().map(|step| &self.past.steps[*step].info) {
            info.is_private |= other.is_private;
            let new: Vec<_> =
                other.watchers.iter().filter(|it| !info.watchers.contains(it)).cloned().collect();
            info.watchers.extend(new);
        }
        StepInfo { is_final: false, is_opaque: false, is_transparent: true, ..info }
    }

    /// Does the deeds that take back one step, and reports them as one record.
    fn perform(&mut self, deeds: &[Deed<'a>]) {
        let (info, started, is_dry) =
            (self.info(deeds), Instant::now(), self.scope.settings().run.test);
        let recorder = self.recording.as_ref().map(|it| Recorder::of_undo(it, info.clone()));
        let (mut scope, mut host) = (self.scope.silenced(), self.scope.host().clone());
        if let Some(recorder) = &recorder {
            (scope, host) = (
                scope.recorded_in(Destination::Step(recorder.clone())),
                host.with_journal(recorder.clone()),
            );
        }
        #[expect(
            clippy::disallowed_methods,
            reason = "an undo changes the machine, and a dry one does no deed"
        )]
        let cx = Undoing { scope, host: HostMut::new(host) };
        self.scope.events().notify(Event::Started { id: &info.id, function: &info.function });
        let (changes, mut actions, mut faults, mut left) =
            (Map::new(), Vec::new(), Vec::new(), Vec::new());
        let mut is_held = false;
        for deed in deeds {
            let done = match deed {
                _ if is_dry => Ok(None),
                Deed::Path(_) if is_held => continue,
                Deed::Path(deed) => self.restoring.restore(&cx.host, deed.past),
                // A mount may hide a folder, and a package may start a service that needs one.
                Deed::Thing(deed) => {
                    self.restoring.close(&cx.host).and_then(|()| deed.restore(&cx))
                }
                Deed::FollowUp(it) => (it.work)(&cx).map(|is_done| (!is_done).then(String::new)),
                Deed::Close => self.restoring.close(&cx.host).map(|()| None),
            };
            is_held |=
                matches!(deed, Deed::Thing(it) if it.binds_paths) && !matches!(done, Ok(None));
            match done {
                Ok(None) => actions.push(deed.describe(&changes)),
                Ok(Some(reason)) => left.extend(deed.steps().first().map(|step| (*step, reason))),
                Err(error) => faults.push(error.to_string()),
            }
        }
        let action = actions.first().copied().filter(|first| actions.iter().all(|it| it == first));
        let outcome = match () {
            () if !faults.is_empty() => Outcome::failure(faults.join("\n")),
            () if is_dry => Outcome::pending(""),
            () => Outcome::success(""),
        };
        // A creation is shown in one line, which would leave out what comes back.
        let synopsis =
            Synopsis::new(action.filter(|it| *it == Action::Delete).unwrap_or_default(), "");
        let mut record = Record::of_work(
            &info.id,
            &info.function,
            &info.name,
            outcome.changes(changes).synopsis(synopsis),
        );
        (record.sls, record.duration) = (info.sls, started.elapsed());
        recorder.inspect(|it| it.finish(&mut record, false));
        if record.failed() || !matches!(deeds, [Deed::Close]) {
            self.add(record);
        }
        self.name_what_is_left(left);
    }
}
