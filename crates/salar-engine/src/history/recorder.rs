//! The journal of one state, which passes its changes on to the recording of the run.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use salar_compile::Chunk;
use salar_data::secrets::MASK;
use salar_data::{Result, Str, Value, error};
use salar_host::{Change, Journal, Note, Thing};

use super::endings::Ended;
use super::entry::{Ending, Entry};
use super::paths::{Touched, Tracking};
use super::recording::Open;
use super::traces::{self, Made};
use super::{Purpose, Recording, StepInfo, Watcher};
use crate::{Record, Scope};

/// A recorder is the journal of one step of a run.
pub(crate) struct Recorder {
    recording: Arc<Recording>,
    /// The state that the step is. A step of an undo has none.
    chunk: Option<Chunk>,
    activity: Mutex<Activity>,
}

/// What a step has done so far.
#[derive(Default)]
struct Activity {
    info: Option<StepInfo>,
    /// The step has a number once it is in the log.
    number: Option<usize>,
    /// The state is doing its work. At any other time, a command is a guard's question.
    is_armed: bool,
    has_target: bool,
    has_run: bool,
    touched: Touched,
    /// Each thing as the step found it, and as it left it if the step has said so.
    things: Vec<(Thing, Value, Option<Value>)>,
}

/// Describes a state. Until it starts its work, it can only change things through the journal.
fn describe(scope: &Scope, chunk: &Chunk) -> StepInfo {
    let is_private = chunk.asks_for("no_log");
    let shown = |text: &str| {
        Str::from(scope.secrets().redact(&salar_host::credentials::redact(text)).as_ref())
    };
    let hides_id = is_private && chunk.state == "cmd" && chunk.name == chunk.id.as_str();
    StepInfo {
        id: if hides_id { MASK.into() } else { shown(&chunk.id) },
        function: format!("{}.{}", chunk.state, chunk.function).into(),
        name: if is_private { MASK.into() } else { shown(&chunk.name.to_str()) },
        sls: chunk.sls.clone(),
        is_private,
        is_final: chunk.option("undo").is_some_and(|it| !it.is_truthy()),
        is_transparent: true,
        ..StepInfo::default()
    }
}

/// Returns the path of this machine that a state copies or links to, and where it puts that.
fn local_source(chunk: &Chunk) -> Option<(String, String)> {
    let source = chunk.low.get(if chunk.function == "hardlink" { "target" } else { "source" })?;
    let source = source.as_str().map(|it| it.strip_prefix("file://").unwrap_or(it))?;
    (chunk.state == "file" && source.starts_with('/'))
        .then(|| (source.into(), chunk.name.to_string()))
}

impl Activity {
    fn restriction(&self) -> Option<&'static str> {
        match &self.info {
            Some(StepInfo { is_final: true, .. }) => Some("its state has `undo: False`"),
            Some(StepInfo { is_private: true, .. }) => {
                Some("its state has `no_log`, so nothing was kept")
            }
            _ => None,
        }
    }
}

impl Recorder {
    pub(crate) fn of_state(recording: &Arc<Recording>, chunk: &Chunk) -> Arc<Self> {
        Arc::new(Self {
            recording: recording.clone(),
            chunk: Some(chunk.clone()),
            activity: Mutex::default(),
        })
    }

    pub(crate) fn of_undo(recording: &Arc<Recording>, info: StepInfo) -> Arc<Self> {
        let activity = Activity { info: Some(info), ..Activity::default() }.into();
        Arc::new(Self { recording: recording.clone(), chunk: None, activity })
    }

    fn scope(&self) -> &Scope {
        &self.recording.history.scope
    }

    /// Has `work` add to the log, with the step's number, and writes what it has added.
    fn write<T>(&self, work: impl FnOnce(usize, &mut Activity, &mut Open) -> T) -> T {
        self.add(|step, activity, open| {
            let result = work(step, activity, open);
            open.log.commit();
            result
        })
    }

    /// Works like [`Recorder::write`], but what is added is written only with the next entry that a change needs.
    fn add<T>(&self, work: impl FnOnce(usize, &mut Activity, &mut Open) -> T) -> T {
        let (mut activity, mut open) = (self.activity.lock(), self.recording.open());
        let step = activity.number.unwrap_or_else(|| {
            let info = activity.info.get_or_insert_with(|| {
                self.chunk.as_ref().map(|it| describe(self.scope(), it)).unwrap_or_default()
            });
            let step = open.steps;
            open.log.add(&Entry::Step(step, info.clone()));
            open.steps += 1;
            step
        });
        activity.number = Some(step);
        work(step, &mut activity, &mut open)
    }

    fn tracking<'a>(
        &'a self,
        step: usize,
        activity: &'a mut Activity,
        open: &'a mut Open,
    ) -> Tracking<'a> {
        let (restriction, history) = (activity.restriction(), &self.recording.history);
        Tracking {
            history,
            log: &mut open.log,
            paths: &mut open.paths,
            touched: &mut activity.touched,
            step,
            restriction,
        }
    }

    /// Notes that the state starts its work. One that `has_target` changes only paths, unless it runs a command.
    pub(crate) fn arm(&self, watchers: Vec<Watcher>, has_target: bool, is_custom: bool) {
        let Some(chunk) = &self.chunk else { return };
        let mut activity = self.activity.lock();
        let is_opaque = is_custom || chunk.state == "module";
        let is_transparent = has_target || ["test", "environ"].contains(&chunk.state.as_str());
        (activity.is_armed, activity.has_target) = (true, has_target);
        activity.info.get_or_insert_with(|| StepInfo {
            watchers,
            is_opaque,
            is_transparent,
            ..describe(self.scope(), chunk)
        });
        drop(activity);
        // Any other state may change things without a word, so a kill must find it in the log.
        if is_opaque || !is_transparent {
            self.write(|step, _, open| open.paths.doubt_folders_during(step));
        }
    }

    /// Notes that the state's work has ended.
    pub(crate) fn disarm(&self) {
        self.activity.lock().is_armed = false;
    }

    /// Gives up the log if it takes room on a file system where the step has run out of it, and tells
    /// whether it has.
    pub(crate) fn make_room(&self) -> bool {
        let files = &self.recording.history.files;
        let device =
            |path: &Path| path.ancestors().find_map(|it| Some(files.stat(it).ok()??.dev()));
        let is_beside =
            self.activity.lock().touched.paths.keys().any(|it| device(it) == device(files.root()));
        is_beside
            && self.write(|_, _, open| {
                let was_whole = open.log.is_whole();
                open.log.give_up(&error!("the disk of {} is full", files.root().display()));
                was_whole
            })
    }

    fn found(&self, thing: &Thing, given: Option<&Value>) {
        let scope = self.scope();
        self.write(|step, activity, open| {
            if activity.things.iter().any(|(other, ..)| other.is(thing)) {
                return;
            }
            let found = scope.modules().built_in().keeper(&thing.kind).and_then(|keeper| {
                match (activity.restriction().filter(|_| !keeper.is_public()), given) {
                    (Some(reason), _) => Err(error!("{reason}")),
                    (None, Some(value)) => Ok(value.clone()),
                    (None, None) => keeper.observe(scope, thing),
                }
            });
            match found {
                Ok(value) => {
                    open.log.add(&Entry::Found(step, thing.clone(), value.clone()));
                    activity.things.push((thing.clone(), value, given.cloned()));
                    if given.is_none() {
                        open.log.demand_sync();
                    }
                }
                Err(error) => {
                    open.log.add(&Entry::Covered(step));
                    open.log.add(&Entry::Irreversible(
                        step,
                        scope.secrets().redact(&error.to_string()).as_ref().into(),
                    ));
                }
            }
        });
    }

    /// Records what the step has left of its things, and tells whether any has changed.
    fn settle_things(&self, activity: &mut Activity, open: &mut Open, made: &mut Made) -> bool {
        let (scope, mut has_changed) = (self.scope(), false);
        for (thing, before, given) in activity.things.drain(..) {
            let Ok(keeper) = scope.modules().built_in().keeper(&thing.kind) else { continue };
            let is_observed = given.is_none();
            let Ok(after) = given.map_or_else(|| keeper.observe(scope, &thing), Ok) else {
                continue;
            };
            has_changed |= after != before;
            if !is_observed && after != before {
                made.contents.push(traces::content_of(&thing, &keeper.content(&after)));
            }
            made.things.extend(
                keeper
                    .made(&thing, &before, &after)
                    .into_iter()
                    .map(|name| (thing.kind.clone(), name)),
            );
            open.log.add(&Entry::Left(thing.clone(), after.clone()));
            if is_observed {
                open.things.retain(|(other, _)| !other.is(&thing));
                open.things.push((thing, after));
            }
        }
        has_changed
    }

    /// Ends the step, and adds its warnings to its record. `is_reaction` says that it answered other changes.
    pub(crate) fn finish(&self, record: &mut Record, is_reaction: bool) {
        let reports_changes = record.ran() && !record.changes.is_empty();
        if self.activity.lock().number.is_none() && !reports_changes {
            return;
        }
        let (scope, purpose) = (self.scope(), self.recording.purpose);
        self.add(|step, activity, open| {
            // A state that has a path for its target may still have changed it in a way that the journal has not seen.
            let is_unseen = activity.touched.paths.is_empty()
                && activity.things.is_empty()
                && !activity.has_run;
            if let Some(chunk) = self
                .chunk
                .as_ref()
                .filter(|_| is_unseen && reports_changes && !record.failed() && activity.has_target)
            {
                let reason =
                    format!("salar has no way to reverse `{}.{}`", chunk.state, chunk.function);
                open.log.add(&Entry::Irreversible(step, reason.into()));
            }
            let has_changed_paths = self.tracking(step, activity, open).after();
            open.paths.end_step(step);
            if let Some((source, target)) = self.chunk.as_ref().and_then(local_source) {
                self.tracking(step, activity, open).note_copies(source.as_ref(), target.as_ref());
            }
            let is_new = |path: &PathBuf| open.paths.tracked.get(path).is_some_and(|it| it.is_new);
            let is_only_new = self.chunk.is_some()
                && activity.things.is_empty()
                && !activity.has_run
                && activity.touched.paths.keys().all(is_new);
            let mut made = Made::default();
            let has_changed_things = self.settle_things(activity, open, &mut made);
            let is_certain = has_changed_paths || has_changed_things;
            let has_changed =
                is_certain || reports_changes || (activity.has_run && record.failed());

            // The commands of a health check are no reason to keep it.
            open.has_changed |= if purpose == Purpose::Verify { is_certain } else { has_changed };
            let is_hidden =
                activity.restriction().is_some() || scope.settings().output.show_secrets;
            let (comment, changes) = if is_hidden {
                Default::default()
            } else {
                (record.comment.as_str().into(), record.changes.clone())
            };
            let left = |(path, _): (PathBuf, _)| {
                let tracked = open.paths.tracked.get(&path)?;
                Some((
                    path,
                    tracked.is_new,
                    tracked.last.as_ref().map(|it| it.content().and_then(|it| it.digest.clone())),
                ))
            };
            made.paths = activity.touched.paths.drain().filter_map(left).collect();
            let ended = Ended {
                step,
                chunk: self.chunk.clone(),
                info: activity.info.clone().unwrap_or_default(),
                made,
                is_reaction,
                ending: Ending {
                    has_failed: record.failed(),
                    has_changed,
                    is_corrective: false,
                    comment,
                    changes,
                },
            };
            open.endings.add(&self.recording.history, purpose, &mut open.log, ended);
            // After a kill, a new path is known by what was announced. Anything else needs to have been written.
            if !is_only_new {
                open.log.commit();
            }
            record.warnings.extend(super::large_files::too_large(&activity.touched.too_large));
            record.warnings.extend(open.log.warning.take());
        });
    }
}

impl Journal for Recorder {
    fn record(&self, change: Change) -> Result<()> {
        self.scope().host().journal().map_or(Ok(()), |outer| outer.record(change))?;
        let is_command = matches!(change, Change::Run(_));
        let (is_armed, is_in_log) = {
            let activity = self.activity.lock();
            (activity.is_armed, activity.number.is_some())
        };
        if is_command && !is_armed && !is_in_log {
            self.recording.doubt_folders();
            return Ok(());
        }
        self.write(|step, activity, open| {
            open.has_run |= is_command;
            if is_command {
                open.paths.doubt_folders_during(step);
            }
            if is_command && is_armed && !std::mem::replace(&mut activity.has_run, true) {
                open.log.add(&Entry::Ran(step));
            }
            if matches!(change, Change::Tree(_)) {
                open.log.add(&Entry::Covered(step));
            }
            self.tracking(step, activity, open).before(change);
        });
        Ok(())
    }

    fn record_staged(&self, path: &Path) -> Result<()> {
        self.scope().host().journal().map_or(Ok(()), |outer| outer.record(Change::Write(path)))?;
        // The announcement writes these entries with its own.
        self.add(|step, activity, open| {
            self.tracking(step, activity, open).before(Change::Write(path))
        });
        Ok(())
    }

    fn announce(&self, _: &Path, content: &mut dyn Read) {
        self.write(|step, activity, open| self.tracking(step, activity, open).announce(content));
    }

    fn note(&self, note: Note) {
        match note {
            Note::Changing(thing) => self.found(thing, None),
            Note::Found(thing, value) => self.found(thing, Some(value)),
            Note::Left(thing, value) => {
                if let Some((.., left)) =
                    self.activity.lock().things.iter_mut().find(|it| it.0.is(thing))
                {
                    *left = Some(value.clone());
                }
            }
            Note::Irreversible(reason) => {
                self.write(|step, _, open| open.log.add(&Entry::Irreversible(step, reason.into())));
            }
        }
    }

    fn keeps_history(&self) -> bool {
        true
    }

    fn progress(&self, line: &str) {
        self.scope().host().report_progress(line);
    }

    fn syncs(&self) -> bool {
        self.scope().host().journal().is_some_and(Journal::syncs)
    }

    fn sync(&self) -> Result<()> {
        self.scope().host().sync_changes()
    }
}
