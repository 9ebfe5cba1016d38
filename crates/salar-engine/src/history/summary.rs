//! The history as data, for `salar history`. It holds nothing of the old content.

use std::path::Path;

use foldhash::HashMap;
use salar_data::{Map, Result, Value, glob, map};

use super::past::PastStep;
use super::{History, PastPath, PastRun};

/// Tells whether a run has left a path otherwise than it found it.
fn differs(past: &PastPath) -> bool {
    let is_same = match (&past.before, &past.after) {
        (Some(before), Some(after)) => before.holds_same(after) && before.has_attributes_of(after),
        (before, after) => before.is_none() && after.is_none(),
    };
    past.is_open || !is_same
}

fn fate(past: &PastPath) -> &'static str {
    match (&past.before, &past.after) {
        (None, _) => "created",
        (_, None) => "deleted",
        _ => "changed",
    }
}

impl PastRun {
    /// Returns the steps that have changed something or failed, each with its paths.
    fn changes(&self) -> Vec<(&PastStep, Vec<&PastPath>)> {
        let mut all: Vec<_> = self.steps.iter().map(|step| (step, Vec::new())).collect();
        for path in self.paths.iter().filter(|it| differs(it)) {
            let mut steps = path.steps.clone();
            steps.dedup();
            steps.into_iter().for_each(|step| all[step].1.push(path));
        }
        all.retain(|(step, _)| {
            let has_failed = step.ending.as_ref().is_some_and(|it| it.has_failed);
            has_failed
                || (step.has_changed()
                    && !(step.info.function == "undo.follow_up" && step.info.id == "folders"))
        });
        all
    }

    fn describe_step(&self, step: &PastStep, paths: &[&PastPath]) -> Map {
        let (info, ending) = (&step.info, step.ending.as_ref());
        let unkept = paths
            .iter()
            .find_map(|it| Some(format!("{}: {}", it.path.display(), it.unkept.as_ref()?)));
        map! {
            "id" => &info.id,
            "function" => &info.function,
            "name" => &info.name,
            "sls" => info.sls.clone(),
            "result" => ending.map(|it| !it.has_failed),
            "cause" => if ending.is_some_and(|it| it.is_corrective) { "corrective" } else { "intentional" },
            "comment" => ending.map(|it| it.comment.clone()),
            "changes" => ending.map(|it| it.changes.clone()).unwrap_or_default(),
            "paths" => paths.iter().map(|it| (it.path.as_path(), fate(it))).collect::<Map>(),
            "irreversible" => self.lost.as_ref().map(ToString::to_string).or_else(|| step.obstacle()).or(unkept),
        }
    }

    fn describe(&self, undone_by: Option<u64>) -> Map {
        let (header, changes) = (&self.header, self.changes());
        let count =
            |picks: fn(&PastStep) -> bool| changes.iter().filter(|(step, _)| picks(step)).count();
        map! {
            "run" => self.number,
            "started" => header.started,
            "purpose" => header.purpose.name(),
            "undoes" => header.purpose.undoes(),
            "undone_by" => undone_by,
            "user" => &header.user,
            "revision" => header.revision.clone(),
            "jid" => header.jid.clone(),
            "rollout" => header.rollout.clone(),
            "changed" => count(PastStep::has_changed),
            "corrective" => count(|step| step.ending.as_ref().is_some_and(|it| it.has_changed && it.is_corrective)),
            "failed" => count(|step| step.ending.as_ref().is_some_and(|it| it.has_failed)),
            "finished" => self.is_complete == Some(true),
            "lost" => self.lost.clone(),
        }
    }
}

impl History {
    /// Lists at most `limit` runs, the newest first. With a `path` or the glob of a `state`, they are
    /// those that touched it, and each comes with the states that did.
    pub fn list(&self, path: Option<&Path>, state: Option<&str>, limit: usize) -> Result<Vec<Map>> {
        let places = path.map(|path| [self.files.physical(path), self.files.real_path(path)]);
        let is_wanted = |past: &&PastPath| {
            places.as_ref().is_none_or(|all| all.iter().any(|it| past.path.starts_with(it)))
        };
        let (mut runs, mut undone) = (Vec::new(), HashMap::default());
        for number in self.numbers()?.into_iter().rev() {
            if runs.len() >= limit {
                break;
            }
            // A run that was killed at once has left an empty log, and has changed nothing.
            let Ok(run) = self.read(number) else { continue };
            if let Some(other) = run
                .header
                .purpose
                .undoes()
                .filter(|_| run.is_complete == Some(true) && !undone.contains_key(&number))
            {
                undone.entry(other).or_insert(number);
            }
            let summary = run.describe(undone.get(&number).copied());
            if path.is_some() || state.is_some() {
                let mut states = Vec::new();
                for (step, mut paths) in run.changes() {
                    paths.retain(is_wanted);
                    let fits = |pattern: &str| {
                        [&step.info.id, &step.info.name]
                            .iter()
                            .any(|it| *it == pattern || glob::matches(pattern, it))
                    };
                    if state.is_none_or(fits) && (path.is_none() || !paths.is_empty()) {
                        states.push(run.describe_step(step, &paths));
                    }
                }
                if states.is_empty() {
                    continue;
                }
                summary.insert("states", states);
            }
            runs.push(self.scope.secrets().redact_map(&summary));
        }
        Ok(runs)
    }

    /// Describes a run with all its changes. By default it is the one that an undo would take back.
    pub fn show(&self, number: Option<u64>) -> Result<Map> {
        let run = self.read(number.map_or_else(|| self.latest(), Ok)?)?;
        let later = self.numbers()?.into_iter().filter(|it| *it > run.number).count();
        let listed = self
            .list(None, None, later + 1)?
            .into_iter()
            .find(|it| it.get("run") == Some(run.number.into()));
        let summary = listed.unwrap_or_else(|| run.describe(None));
        summary.insert(
            "states",
            run.changes()
                .iter()
                .map(|(step, paths)| run.describe_step(step, paths))
                .collect::<Value>(),
        );
        Ok(self.scope.secrets().redact_map(&summary))
    }
}
