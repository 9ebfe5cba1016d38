//! Reading the log of a run. A log may end in the middle of an entry, and then counts up to there.

use std::io::{BufReader, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use foldhash::HashMap;
use salar_data::hash::Algorithm;
use salar_data::{Context, Result, Str, Value, bail, error};
use salar_host::{File, Snapshot, Thing};

use super::entry::{Ending, Entry, Header};
use super::{History, Purpose, StepInfo};
use crate::frame;

/// A run as its log tells it.
pub(crate) struct PastRun {
    pub number: u64,
    pub header: Header,
    pub steps: Vec<PastStep>,
    pub paths: Vec<PastPath>,
    pub things: Vec<PastThing>,
    /// The reason why the run cannot be undone at all.
    pub lost: Option<Str>,
    /// Whether the run did all that it set out to do. One that was killed has not said.
    pub is_complete: Option<bool>,
    file: File,
    /// The offset and the size of each content, by its digest.
    contents: HashMap<Str, (u64, u64)>,
}

pub(crate) struct PastStep {
    pub info: StepInfo,
    pub ending: Option<Ending>,
    has_run: bool,
    /// The log tells what the step's commands changed.
    is_covered: bool,
    has_paths: bool,
    reasons: Vec<Str>,
}

/// All that a run did to one path.
pub(crate) struct PastPath {
    /// The place among the run's paths and things, by when each was first touched.
    pub rank: usize,
    pub path: PathBuf,
    pub steps: Vec<usize>,
    pub before: Option<Snapshot>,
    /// The last that the log says of the path.
    pub after: Option<Snapshot>,
    /// More than the attributes are concerned.
    pub is_whole: bool,
    pub unkept: Option<Str>,
    /// The run was killed while it was changing the path.
    pub is_open: bool,
    /// The run is not all that changed the content while it ran.
    pub is_foreign: bool,
    /// The digests of all the content that the run may have left at the path.
    pub digests: Vec<Str>,
    pub origin: Option<PathBuf>,
}

/// All that a run did to one thing.
pub(crate) struct PastThing {
    pub rank: usize,
    pub thing: Thing,
    pub steps: Vec<usize>,
    pub before: Value,
    /// The last that the log says of the thing.
    pub after: Value,
    /// The run was killed while it was changing the thing.
    pub is_open: bool,
}

impl PastStep {
    /// Tells whether the step has changed something, or may have.
    pub(crate) fn has_changed(&self) -> bool {
        self.ending.as_ref().is_none_or(|it| it.has_changed)
    }

    /// Returns why no undo can take all of the step back, if none can.
    pub(crate) fn obstacle(&self) -> Option<String> {
        let info = &self.info;
        Some(match () {
            () if !self.has_changed() => return None,
            () if info.is_final => "it has `undo: False`".into(),
            () if !self.reasons.is_empty() => self.reasons.join("; "),
            () if info.is_opaque => "it ran code whose effects salar cannot know".into(),
            () if self.has_run && !self.is_covered => "it ran a command".into(),
            () if self.is_covered || self.has_paths || info.is_transparent => return None,
            () => format!("salar has no way to reverse `{}`", info.function),
        })
    }
}

fn next_entry(reader: &mut dyn Read) -> Option<Entry> {
    Entry::from_value(&frame::read(reader).ok()?.ok()?)
}

impl History {
    /// Reads only the start of a run's log. A run that was killed at once has none.
    pub(crate) fn header(&self, number: u64) -> Option<Header> {
        let mut reader = BufReader::new(self.files.open(self.log_of(number)).ok()?);
        if let Entry::Start(header) = next_entry(&mut reader)? { Some(header) } else { None }
    }

    /// Reads the log of a run.
    pub(crate) fn read(&self, number: u64) -> Result<PastRun> {
        let path = self.log_of(number);
        if self.files.stat(&path)?.is_none() {
            return Err(
                error!("the history has no run {number}").hint("`salar history` lists the runs")
            );
        }
        let mut reader = BufReader::new(self.files.open(&path)?);
        let Some(Entry::Start(header)) = next_entry(&mut reader) else {
            bail!("{} is not the log of a run", path.display());
        };
        let (steps, paths, things, contents) = Default::default();
        let file = self.files.open(&path)?;
        let mut run = PastRun {
            number,
            header,
            steps,
            paths,
            things,
            lost: None,
            is_complete: None,
            file,
            contents,
        };
        let found = run.file.metadata().context(|| format!("cannot read {}", path.display()))?;
        let mut places = HashMap::default();
        while let Some(entry) = next_entry(&mut reader) {
            if let Entry::Content(digest, size) = entry {
                let fail = || format!("cannot read {}", path.display());
                run.contents.insert(digest, (reader.stream_position().context(fail)?, size));
                reader.seek_relative(size.try_into().unwrap_or(i64::MAX)).context(fail)?;
            } else if let Entry::Hidden(secrets) = entry {
                self.scope.hide(secrets);
            } else {
                run.take(entry, &mut places);
            }
        }

        // The log of a run that has ended is read-only, which tells a damaged one from that of a killed run.
        if run.is_complete.is_none() && found.permissions().readonly() {
            run.lost = Some("its log is damaged".into());
        }
        let size = run.file.metadata().map_or(0, |it| it.len());
        run.contents.retain(|_, (offset, length)| offset.saturating_add(*length) <= size);
        Ok(run)
    }

    /// Returns the run that an undo takes back if it names none. An undo that was cut short is taken up again.
    pub(crate) fn latest(&self) -> Result<u64> {
        for number in self.numbers()?.into_iter().rev() {
            match self.header(number).map(|header| header.purpose) {
                None | Some(Purpose::Verify) => {}
                Some(Purpose::Undo(undone)) if self.read(number)?.is_complete != Some(true) => {
                    return Ok(undone);
                }
                Some(_) => return Ok(number),
            }
        }
        Err(error!("the history has no run to undo")
            .hint(format!("it is kept in {}", self.files.root().display())))
    }

    /// Returns the runs of a rollout that have not been undone, the newest first.
    pub fn of_rollout(&self, id: &str) -> Result<Vec<u64>> {
        let (mut runs, mut undone) = (Vec::new(), Vec::new());
        for number in self.numbers()?.into_iter().rev() {
            match self.header(number).filter(|_| !undone.contains(&number)) {
                Some(Header { purpose: Purpose::Undo(other), .. })
                    if self.read(number)?.is_complete == Some(true) =>
                {
                    undone.push(other)
                }
                Some(Header { purpose: Purpose::Apply, rollout: Some(own), .. }) if own == id => {
                    runs.push(number)
                }
                _ => {}
            }
        }
        Ok(runs)
    }

    /// Returns the undos of a run that were cut short or failed, the oldest first.
    pub(crate) fn attempts_on(&self, number: u64) -> Result<Vec<PastRun>> {
        let is_attempt = |later: &u64| {
            *later > number
                && self.header(*later).is_some_and(|it| it.purpose == Purpose::Undo(number))
        };
        let mut attempts = Vec::new();
        for later in self.numbers()?.into_iter().filter(is_attempt) {
            let attempt = self.read(later)?;
            if attempt.is_complete == Some(true) {
                attempts.clear();
            } else {
                attempts.push(attempt);
            }
        }
        Ok(attempts)
    }
}

impl PastRun {
    /// Takes in one entry. One that names no known step or path is passed over.
    fn take(&mut self, entry: Entry, places: &mut HashMap<PathBuf, usize>) -> Option<()> {
        let rank = self.paths.len() + self.things.len();
        match entry {
            Entry::Start(_) | Entry::Content(..) | Entry::Hidden(_) => {}
            Entry::Foreign(path) => self.paths[*places.get(&path)?].is_foreign = true,
            Entry::Step(_, info) => {
                let reasons = Vec::new();
                self.steps.push(PastStep {
                    info,
                    ending: None,
                    has_run: false,
                    is_covered: false,
                    has_paths: false,
                    reasons,
                });
            }
            Entry::Ran(step) => self.steps.get_mut(step)?.has_run = true,
            Entry::Covered(step) => self.steps.get_mut(step)?.is_covered = true,
            Entry::Irreversible(step, reason) => {
                let reasons = &mut self.steps.get_mut(step)?.reasons;
                reasons.extend((!reasons.contains(&reason)).then_some(reason));
            }
            Entry::Before { step, path, was, is_whole, unkept } => {
                self.steps.get(step)?;
                let place = *places.entry(path.clone()).or_insert(self.paths.len());
                if let Some(known) = self.paths.get_mut(place) {
                    // An earlier step has changed only the attributes, which stay as the run found them.
                    if let Some((before, was)) =
                        known.before.as_mut().zip(was).filter(|(a, b)| a.is_of_kind(b))
                    {
                        before.form = was.form;
                    }
                    (known.is_whole, known.unkept) = (is_whole, unkept);
                } else {
                    let (steps, digests, after) = (Vec::new(), Vec::new(), was.clone());
                    let path = path.clone();
                    self.paths.push(PastPath {
                        rank,
                        path,
                        steps,
                        before: was,
                        after,
                        is_whole,
                        unkept,
                        is_open: true,
                        is_foreign: false,
                        digests,
                        origin: None,
                    });
                }
                self.take(Entry::Again(step, path), places);
            }
            Entry::Again(step, path) => {
                self.steps.get_mut(step)?.has_paths = true;
                let known = &mut self.paths[*places.get(&path)?];
                known.steps.push(step);
                known.is_open = true;
            }
            Entry::Announced(path, digest) => self.paths[*places.get(&path)?].digests.push(digest),
            Entry::Moved(path, origin) => self.paths[*places.get(&path)?].origin = Some(origin),
            Entry::After(path, after) => {
                let known = &mut self.paths[*places.get(&path)?];
                (known.after, known.is_open) = (after, false);
            }
            Entry::Found(step, thing, value) => {
                self.steps.get_mut(step)?.is_covered = true;
                match self.things.iter_mut().find(|it| it.thing.is(&thing)) {
                    Some(known) => {
                        known.steps.push(step);
                        (known.thing, known.after, known.is_open) = (thing, value, true);
                    }
                    None => self.things.push(PastThing {
                        rank,
                        thing,
                        steps: vec![step],
                        before: value.clone(),
                        after: value,
                        is_open: true,
                    }),
                }
            }
            Entry::Left(thing, value) => {
                let known = self.things.iter_mut().rfind(|it| it.thing.is(&thing))?;
                (known.after, known.is_open) = (value, false);
            }
            Entry::Done(step, ending) => self.steps.get_mut(step)?.ending = Some(ending),
            Entry::Lost(reason) => self.lost = Some(reason),
            Entry::End(is_complete) => self.is_complete = Some(is_complete),
        }
        Some(())
    }

    /// Tells whether the log has the content with this digest.
    pub(crate) fn has_content(&self, digest: &Str) -> bool {
        self.contents.contains_key(digest)
    }

    /// Returns the content with this digest, and fails if it is not as it was written.
    pub(crate) fn content(&self, digest: &Str) -> Result<Vec<u8>> {
        let (offset, size) = self.contents.get(digest).copied().unwrap_or_default();
        let mut bytes = vec![0; size as usize];
        self.file.read_exact_at(&mut bytes, offset).context(|| "cannot read the history")?;
        if Algorithm::Sha256.hex(&bytes) != digest.as_str() {
            bail!("the old content in the log of run {} is damaged", self.number);
        }
        Ok(bytes)
    }
}
