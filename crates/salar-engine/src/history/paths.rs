//! Recording what paths are like before and after a run changes them.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use salar_data::Str;
use salar_data::hash::{Algorithm, hex};
use salar_host::{Change, Form, Host, Kind, Snapshot};

use super::entry::Entry;
use super::large_files::largest_kept;
use super::log::Log;
use super::{History, LARGEST_HASHED};

/// What a run knows of a path that it has touched.
pub(super) struct Tracked {
    /// The log describes the path's content too, and not only its attributes.
    is_whole: bool,
    /// The run found nothing here.
    pub is_new: bool,
    pub last: Option<Snapshot>,
    /// The path where the run found what has been moved here.
    origin: Option<PathBuf>,
}

impl Tracked {
    /// Tells whether a file or a link is at the path that is not what the last step left there.
    fn has_other_content(&self, host: &Host, path: &Path) -> bool {
        let differs = |limit| match host.snapshot(path, limit) {
            Ok(Some((now, _))) => {
                now.form != Form::Folder
                    && !self.last.as_ref().is_some_and(|it| it.holds_same(&now))
            }
            _ => false,
        };
        self.is_whole && differs(None) && differs(Some(LARGEST_HASHED))
    }

    /// Tells whether the run has set only the path's attributes, and something else has since rewritten,
    /// replaced or removed it.
    fn is_displaced(&self, host: &Host, path: &Path) -> bool {
        let Some(last) = self.last.as_ref().filter(|_| !self.is_whole) else { return false };
        let Ok(now) = host.snapshot(path, None) else { return false };
        now.is_none_or(|(now, _)| match last.content().zip(now.content()) {
            // The run may have changed a file under another of its names.
            Some((old, new)) => {
                old.identity != new.identity || (old.names == 1 && !old.equals(new))
            }
            None => !last.holds_same(&now),
        })
    }
}

/// What one step has done to paths.
#[derive(Default)]
pub(super) struct Touched {
    /// Each path has the digest of its content, if that is known without reading it.
    pub paths: HashMap<PathBuf, Option<(u64, Str)>>,
    /// A command may make further paths below these.
    trees: Vec<PathBuf>,
    /// The paths of the last write: the one that was named, and where its links lead.
    written: Vec<PathBuf>,
    pub too_large: Vec<PathBuf>,
}

/// The paths of a whole run.
#[derive(Default)]
pub(super) struct Paths {
    pub tracked: HashMap<PathBuf, Tracked>,
    /// The run found each file that has several names like this. The flag says that its content was read.
    shared: HashMap<[u64; 3], (Snapshot, bool, Option<Str>)>,
    /// These are the names of a file, as far as the run has touched or made them.
    linked: HashMap<[u64; 3], Vec<PathBuf>>,
    /// No link leads to these folders. That was seen after the last change that could have put one there.
    plain: HashSet<OsString>,
    /// These steps are at work, and may change any folder without saying so.
    unruly: HashSet<usize>,
}

/// One step's view of the paths of its run.
pub(super) struct Tracking<'a> {
    pub history: &'a History,
    pub log: &'a mut Log,
    pub paths: &'a mut Paths,
    pub touched: &'a mut Touched,
    pub step: usize,
    /// The reason why the step may keep no content.
    pub restriction: Option<&'static str>,
}

/// Tells whether a path is as it was, as far as both snapshots say.
fn is_same(old: Option<&Snapshot>, new: Option<&Snapshot>) -> bool {
    match (old, new) {
        (Some(old), Some(new)) => {
            let identity = |it: &Snapshot| it.content().map(|it| it.identity);
            old.holds_same(new) && old.has_attributes_of(new) && identity(old) == identity(new)
        }
        (old, new) => old.is_none() && new.is_none(),
    }
}

impl Tracking<'_> {
    fn host(&self) -> &Host {
        &self.history.files
    }

    /// Returns a path and all that is below it, each folder before what it holds.
    fn tree(&self, path: &Path) -> Vec<PathBuf> {
        let is_folder = matches!(self.host().lstat(path), Ok(Some(it)) if Kind::from(it.file_type()) == Kind::Directory);
        let below = if is_folder { self.host().walk(path).unwrap_or_default() } else { Vec::new() };
        [path.into()].into_iter().chain(below.into_iter().map(|entry| entry.path)).collect()
    }

    fn identity(&self, path: &Path) -> Option<[u64; 3]> {
        self.host().snapshot(path, None).ok()??.0.content().map(|it| it.identity)
    }

    /// Returns the known paths that change with a file, because they are names of it.
    fn other_names(&self, path: &Path) -> Vec<PathBuf> {
        let linked = &self.paths.linked;
        let names = if linked.is_empty() {
            None
        } else {
            self.identity(path).and_then(|it| linked.get(&it))
        };
        names
            .into_iter()
            .flatten()
            .filter(|it| self.identity(it) == self.identity(path))
            .cloned()
            .collect()
    }

    /// Returns the path that a write or a creation changes, with the links among its folders resolved.
    fn physical(&mut self, path: &Path) -> PathBuf {
        // The step has most often just made the path, and now sets its mode.
        if let Some((known, _)) =
            self.touched.paths.get_key_value(path).filter(|_| self.is_in_plain_folder(path))
        {
            return known.clone();
        }
        let physical = self.host().physical(path);
        if let Some(folder) = path.parent()
            && physical.as_os_str() == path.as_os_str()
            && !self.paths.plain.contains(folder.as_os_str())
            && (self.paths.tracked.get(folder).is_some_and(|it| it.last.is_some())
                || self.host().is_dir(folder))
        {
            self.paths.trust_folder(folder, self.step);
        }
        physical
    }

    fn is_in_plain_folder(&self, path: &Path) -> bool {
        let mut halves = path.as_os_str().as_bytes().rsplitn(2, |byte| *byte == b'/');
        let is_name = !matches!(halves.next(), Some(b"" | b"." | b".."));
        is_name && halves.next().is_some_and(|it| self.paths.plain.contains(OsStr::from_bytes(it)))
    }

    /// Records that nothing is at a path in a folder that is known to be plain, and tells whether that is so. This is
    /// the most common change by far, and takes one look at the disk.
    fn touch_if_new(&mut self, path: &Path) -> bool {
        let is_new = self.is_in_plain_folder(path)
            && !self.paths.tracked.contains_key(path)
            && !self.is_own(path)
            && self.log.is_whole()
            && matches!(self.host().lstat(path), Ok(None));
        if is_new {
            self.hide_secrets_in(path);
            self.touched.paths.insert(path.into(), None);
            self.track_as_new(path.into());
        }
        is_new
    }

    fn track_as_new(&mut self, path: PathBuf) {
        let step = self.step;
        self.log.add(&Entry::Before {
            step,
            path: path.clone(),
            was: None,
            is_whole: true,
            unkept: None,
        });
        self.paths
            .tracked
            .insert(path, Tracked { is_whole: true, is_new: true, last: None, origin: None });
    }

    fn hide_secrets_in(&mut self, path: &Path) {
        let secrets = self.history.scope.secrets();
        if let Some(found) =
            (!secrets.is_empty()).then(|| secrets.within(&path.into())).filter(|it| !it.is_empty())
        {
            self.log.add(&Entry::Hidden(found));
        }
    }

    /// Records what a change is about to destroy.
    pub(super) fn before(&mut self, change: Change) {
        if !matches!(change, Change::Write(_) | Change::Create(_) | Change::Attributes(_)) {
            self.paths.doubt_folders();
        }
        let is_whole = !matches!(change, Change::Attributes(_));
        match change {
            Change::Write(path) if self.touch_if_new(path) => {
                self.touched.written = vec![path.into()]
            }
            Change::Create(path) if self.touch_if_new(path) => {}
            Change::Write(path) | Change::Attributes(path) => {
                let mut paths = vec![self.physical(path)];
                let is_known = self.paths.tracked.contains_key(&paths[0]);
                self.touch(&paths[0], is_whole);
                // A path that has just been found missing is no link.
                let is_missing =
                    !is_known && self.paths.tracked.get(&paths[0]).is_some_and(|it| it.is_new);
                if !is_missing && self.host().is_symlink(path) {
                    paths.push(self.host().real_path(path));
                    self.touch(&paths[1], is_whole);
                }
                for path in &paths {
                    self.other_names(path).iter().for_each(|path| self.touch(path, is_whole));
                }
                self.touched.written = paths;
            }
            Change::Create(path) => {
                let path = self.physical(path);
                self.touch(&path, true);
            }
            Change::Link { from, to } => {
                let (from, to) = (self.host().physical(from), self.host().physical(to));
                if let Some(identity) = self.identity(&from) {
                    self.paths.linked.entry(identity).or_default().extend([from, to.clone()]);
                }
                self.touch(&to, true);
            }
            Change::Remove(path) | Change::Tree(path) => {
                let path = self.host().physical(path);
                self.tree(&path).iter().rev().for_each(|path| self.touch(path, true));
                self.touched.trees.extend(matches!(change, Change::Tree(_)).then_some(path));
            }
            Change::Move { from, to } => {
                self.before_move(&self.host().physical(from), &self.host().physical(to))
            }
            Change::Run(_) => self.touched.paths.values_mut().for_each(|known| *known = None),
        }
    }

    fn before_move(&mut self, from: &Path, to: &Path) {
        let sources = self.tree(from);
        for source in &sources {
            let below = source.strip_prefix(from).unwrap_or(source);
            let path: PathBuf = to.join(below).components().collect();
            self.touch(&path, true);
            let found = self.host().snapshot(source, Some(LARGEST_HASHED)).ok().flatten();
            if let Some(digest) = found.and_then(|(it, _)| it.content()?.digest.clone()) {
                self.log.add(&Entry::Announced(path.clone(), digest));
            }
            let origin = match self.paths.tracked.get(source) {
                Some(Tracked { origin: Some(origin), .. }) => Some(origin.clone()),
                Some(Tracked { is_new: true, .. }) => None,
                _ => Some(source.clone()).filter(|it| !Host::is_temporary(it)),
            };
            if let Some(names) = self.identity(source).and_then(|it| self.paths.linked.get_mut(&it))
            {
                names.push(path.clone());
            }
            if let Some((origin, tracked)) = origin.zip(self.paths.tracked.get_mut(&path)) {
                self.log.add(&Entry::Moved(path, origin.clone()));
                tracked.origin = Some(origin);
            }
        }
        sources.iter().rev().for_each(|path| self.touch(path, true));
    }

    /// Tracks a second name of a file that the run has edited in place. If this name goes, an undo needs that one
    /// to take the edit back.
    fn track_another_name(&mut self, path: &Path) {
        if self.paths.shared.is_empty() || !self.paths.tracked.contains_key(path) {
            return;
        }
        let Ok(Some((now, _))) = self.host().snapshot(path, None) else { return };
        let Some(content) = now.content().filter(|it| it.names > 1) else { return };
        let Some((first, is_whole, _)) = self.paths.shared.get(&content.identity) else { return };
        let is_whole = *is_whole;
        if (first.holds_same(&now) && first.has_attributes_of(&now))
            || self.other_names(path).iter().any(|it| it != path)
        {
            return;
        }
        if let Some(other) = super::links::search(self.host(), path, content.identity)
            .filter(|it| !self.paths.tracked.contains_key(it))
        {
            self.touch(&other, is_whole);
        }
    }

    fn is_own(&self, path: &Path) -> bool {
        let cache = &self.history.scope.settings().process.cachedir;
        // A backup is meant to outlast what it is of.
        let is_cached =
            path.strip_prefix(cache).is_ok_and(|below| below.starts_with("file_backup"));
        Host::is_temporary(path) || path.starts_with(self.history.files.root()) || is_cached
    }

    fn touch(&mut self, path: &Path, is_whole: bool) {
        if self.is_own(path) || !self.log.is_whole() {
            return;
        }
        self.track_another_name(path);
        let is_first_here = !self.touched.paths.contains_key(path);
        let is_displaced = |it: &Tracked| it.is_displaced(&self.history.files, path);
        if is_first_here && self.paths.tracked.get(path).is_some_and(is_displaced) {
            self.log.add(&Entry::Foreign(path.into()));
        }
        if is_whole || is_first_here {
            self.touched.paths.insert(path.into(), None);
        }
        if self.paths.tracked.get(path).is_some_and(|it| it.is_whole || !is_whole) {
            if is_first_here {
                if self
                    .paths
                    .tracked
                    .get(path)
                    .is_some_and(|it| it.has_other_content(&self.history.files, path))
                {
                    self.log.add(&Entry::Foreign(path.into()));
                }
                self.log.add(&Entry::Again(self.step, path.into()));
            }
            return;
        }
        self.hide_secrets_in(path);
        let limit = is_whole.then(|| largest_kept(&self.history.scope).max(LARGEST_HASHED));
        let (found, bytes) = match self.host().snapshot(path, limit) {
            Ok(found) => found.unzip(),
            Err(error) => {
                self.touched.paths.remove(path);
                return self.log.add(&Entry::Irreversible(self.step, error.to_string().into()));
            }
        };
        // Some writes make the folders on their way without saying so.
        if let Some(folder) = path.parent().filter(|it| {
            found.is_none() && !self.paths.tracked.contains_key(*it) && !self.host().exists(it)
        }) {
            self.touch(folder, true);
        }
        if let Some(content) = found.as_ref().and_then(Snapshot::content).filter(|it| it.names > 1)
        {
            self.paths.linked.entry(content.identity).or_default().push(path.into());
        }
        let (was, unkept) = self.keep(path, found.clone(), bytes.flatten(), is_whole);
        let is_new = was.is_none();
        self.log.add(&Entry::Before { step: self.step, path: path.into(), was, is_whole, unkept });
        self.paths
            .tracked
            .insert(path.into(), Tracked { is_whole, is_new, last: found, origin: None });
    }

    /// Keeps a file's content, and returns how the run found the file, with the reason if it is not kept.
    fn keep(
        &mut self,
        path: &Path,
        mut found: Option<Snapshot>,
        bytes: Option<Vec<u8>>,
        is_whole: bool,
    ) -> (Option<Snapshot>, Option<Str>) {
        let Some(Snapshot { form: Form::File(content), attributes, extended }) = &mut found else {
            return (found, None);
        };
        // The run may have changed the file under another of its names.
        match self.paths.shared.get(&content.identity) {
            Some((first, true, unkept)) => return (Some(first.clone()), unkept.clone()),
            Some((first, ..)) => {
                (*attributes, *extended) = (first.attributes, first.extended.clone());
                content.names = content.names.max(2);
            }
            None => {}
        }
        let is_small = content.size <= largest_kept(&self.history.scope);
        let unkept = match (self.restriction, content.digest.as_ref().zip(bytes)) {
            _ if !is_whole => None,
            (Some(reason), _) => Some(reason),
            (None, None) if is_small => Some("it could not be read"),
            (None, Some((digest, bytes))) if is_small && self.log.add_content(digest, &bytes) => {
                None
            }
            (None, _) => {
                self.touched.too_large.push(path.into());
                Some("it was too large to keep")
            }
        };
        let (unkept, identity, names) = (unkept.map(Str::from), content.identity, content.names);
        if let Some(found) = found.clone().filter(|_| names > 1) {
            self.paths.shared.insert(identity, (found, is_whole, unkept.clone()));
        }
        (found, unkept)
    }

    /// Records what the file of the last write is about to hold, so that it is known after a kill.
    pub(super) fn announce(&mut self, content: &mut dyn Read) {
        let mut hasher = Algorithm::Sha256.hasher();
        let size = std::io::copy(&mut content.take(LARGEST_HASHED + 1), &mut hasher);
        let Some(size) = size.ok().filter(|size| *size <= LARGEST_HASHED) else { return };
        let digest = Str::from(hex(&hasher.finish()));
        let is_plain = self.touched.written.len() == 1;
        for path in &self.touched.written {
            if let Some(known) = self.touched.paths.get_mut(path) {
                *known = is_plain.then(|| (size, digest.clone()));
                self.log.add(&Entry::Announced(path.clone(), digest.clone()));
            }
        }
    }

    /// Records that the new files at or below `target` are copies of those at `source`, or further names of them.
    pub(super) fn note_copies(&mut self, source: &Path, target: &Path) {
        let (source, target) = (self.host().real_path(source), self.host().real_path(target));
        for path in self.touched.paths.keys() {
            let Ok(below) = path.strip_prefix(&target) else { continue };
            let beside = below.strip_prefix(source.file_name().unwrap_or_default()).ok();
            let mut origins = [Some(below), beside]
                .into_iter()
                .flatten()
                .map(|it| self.history.files.real_path(source.join(it).components().as_path()));
            let origin = origins.find(|it| self.history.files.is_file(it));
            let origin =
                origin.filter(|it| !self.paths.tracked.get(it).is_some_and(|it| it.is_new));
            if let Some((origin, tracked)) =
                origin.zip(self.paths.tracked.get_mut(path).filter(|it| it.is_new))
            {
                self.log.add(&Entry::Moved(path.clone(), origin.clone()));
                tracked.origin = Some(origin);
            }
        }
    }

    /// Records what the step has left, and tells whether any path differs from before.
    pub(super) fn after(&mut self) -> bool {
        for path in std::mem::take(&mut self.touched.trees)
            .iter()
            .flat_map(|it| self.tree(it))
            .collect::<Vec<_>>()
        {
            if !self.paths.tracked.contains_key(&path) {
                self.track_as_new(path.clone());
                self.touched.paths.insert(path, None);
            }
        }
        // A step that has touched one path has left its folders as they were.
        let (mut has_changed, is_alone) = (false, self.touched.paths.len() == 1);
        for (path, known) in &self.touched.paths {
            let Some(tracked) = self.paths.tracked.get_mut(path) else { continue };
            let is_in_plain =
                path.parent().is_some_and(|it| self.paths.plain.contains(it.as_os_str()));
            let is_physical = is_alone || is_in_plain;
            let look = |limit| {
                self.history.files.snapshot_of(path, limit, is_physical).map(|it| it.map(|it| it.0))
            };
            let Ok(mut now) = look((tracked.is_whole && known.is_none()).then_some(LARGEST_HASHED))
            else {
                continue;
            };
            if let (Some(Snapshot { form: Form::File(content), .. }), Some((size, digest))) =
                (&mut now, known)
            {
                // A write that has failed has left the old file, whose time tells it from the new one.
                let is_old = tracked
                    .last
                    .as_ref()
                    .and_then(Snapshot::content)
                    .is_some_and(|it| it.modified == content.modified);
                if content.size == *size && !is_old {
                    content.digest = Some(digest.clone());
                } else if let Ok(read) = look(Some(LARGEST_HASHED)) {
                    now = read;
                }
            }
            let is_plain = is_in_plain && now.as_ref().is_some_and(|it| it.form == Form::Folder);
            has_changed |= !is_same(tracked.last.as_ref(), now.as_ref());
            self.log.add(&Entry::After(path.clone(), now.clone()));
            tracked.last = now;
            if is_plain {
                self.paths.trust_folder(path, self.step);
            }
        }
        has_changed
    }
}

impl Paths {
    /// Notes that any folder may have gone, or become a link.
    pub(super) fn doubt_folders(&mut self) {
        self.plain.clear();
    }

    /// Notes that a step may change any folder at any time, until [`Paths::end_step`].
    pub(super) fn doubt_folders_during(&mut self, step: usize) {
        self.unruly.insert(step);
        self.doubt_folders();
    }

    pub(super) fn end_step(&mut self, step: usize) {
        if self.unruly.remove(&step) {
            self.doubt_folders();
        }
    }

    /// Notes that a step has seen no link lead to a folder. A step in parallel could put one there.
    fn trust_folder(&mut self, folder: &Path, step: usize) {
        if self.unruly.iter().all(|it| *it == step) {
            self.plain.insert(folder.into());
        }
    }

    /// Records what commands, or writes under other names, have done to the run's paths since their steps.
    pub(super) fn refresh(&mut self, host: &Host, log: &mut Log, has_run: bool) {
        let is_shared = |it: &Tracked| {
            it.last.as_ref().and_then(Snapshot::content).is_some_and(|it| it.names > 1)
        };
        let has_shared = !self.shared.is_empty() || self.tracked.values().any(is_shared);
        for (path, tracked) in self.tracked.iter().filter(|_| has_run || has_shared) {
            if !has_shared && tracked.last.as_ref().is_some_and(|last| last.looks_like(path)) {
                continue;
            }
            // An undo must compare such a path with what the state left, and not with what it is now.
            if tracked.is_displaced(host, path) {
                continue;
            }
            let look = |limit| host.snapshot(path, limit).map(|it| it.map(|it| it.0));
            let Ok(glance) = look(None) else { continue };
            if has_run && tracked.has_other_content(host, path) {
                log.add(&Entry::Foreign(path.clone()));
            } else if (is_shared(tracked) || !is_same(tracked.last.as_ref(), glance.as_ref()))
                && let Ok(now) = look(tracked.is_whole.then_some(LARGEST_HASHED))
            {
                log.add(&Entry::After(path.clone(), now));
            }
        }
    }
}
