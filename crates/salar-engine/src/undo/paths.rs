//! Deciding what becomes of each path that a run has changed, and bringing it back.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use foldhash::HashMap;
use salar_data::{Map, Result, bail, map};
use salar_host::{Attributes, Form, Host, HostMut, OwnFiles, Replace, Snapshot};

use super::{Left, links};
use crate::Action;
use crate::history::{LARGEST_HASHED, PastPath, PastRun};

/// A path that is to be brought back.
#[derive(Clone)]
pub(super) struct PathDeed<'a> {
    pub past: &'a PastPath,
    now: Option<Snapshot>,
}

fn look(host: &Host, past: &PastPath) -> Result<Option<Snapshot>> {
    let size = |it: &Option<Snapshot>| {
        it.as_ref().and_then(Snapshot::content).filter(|it| it.digest.is_some()).map(|it| it.size)
    };
    let limit = LARGEST_HASHED.max(size(&past.before).unwrap_or(0));
    Ok(host.snapshot(&past.path, past.is_whole.then_some(limit))?.map(|(snapshot, _)| snapshot))
}

fn is_folder(snapshot: &Option<Snapshot>) -> bool {
    matches!(snapshot, Some(Snapshot { form: Form::Folder, .. }))
}

/// Tells whether two snapshots agree in all that the run was about.
fn agree(past: &PastPath, a: &Option<Snapshot>, b: &Option<Snapshot>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => {
            a.has_attributes_of(b) && if past.is_whole { a.holds_same(b) } else { a.is_of_kind(b) }
        }
        (a, b) => a.is_none() && b.is_none(),
    }
}

/// Tells whether the run has joined a path to other names of a file or parted it from them, and that still holds.
fn is_relinked(past: &PastPath, now: &Option<Snapshot>) -> bool {
    let [before, now] = [&past.before, now].map(|it| it.as_ref().and_then(Snapshot::content));
    let after = if past.is_open { now } else { past.after.as_ref().and_then(Snapshot::content) };
    matches!((before, after, now), (Some(before), Some(after), Some(now))
        if past.is_whole && now.identity == after.identity && now.identity != before.identity && before.names.max(now.names) > 1)
}

/// Tells whether a path is as a run has left it, or may have if it was killed at work on the path.
fn is_as_left(run: &PastPath, now: &Option<Snapshot>) -> bool {
    let Some(content) = now.as_ref().and_then(Snapshot::content).filter(|_| run.is_open) else {
        // A folder that is to go is removed only if it is empty, so nothing is lost with it.
        let is_new_folder = !is_folder(&run.before) && is_folder(&run.after) && is_folder(now);
        return run.is_open && (run.is_whole || now.is_some())
            || is_new_folder
            || agree(run, &run.after, now);
    };
    let is_known = |it: &Option<Snapshot>| {
        it.as_ref().and_then(Snapshot::content).is_some_and(|it| it.equals(content))
    };
    !run.is_whole
        || content.names > 1
        || is_known(&run.before)
        || is_known(&run.after)
        || run.digests.iter().any(|it| Some(it) == content.digest.as_ref())
}

/// Tells whether bringing back a file's attributes alone would open it to others, although it has other content by now.
fn would_expose(past: &PastPath, now: &Option<Snapshot>) -> bool {
    let (Some(before), Some(after), Some(now)) = (&past.before, &past.after, now) else {
        return false;
    };
    let ([old, new], mode) =
        ([before, now].map(|it| it.attributes), |it: Attributes| it.mode.unwrap_or(0));
    let is_wider = mode(old) & !mode(new) & 0o077 != 0 || (old.uid, old.gid) != (new.uid, new.gid);
    let is_rewritten = now
        .content()
        .zip(after.content())
        .is_some_and(|(now, after)| now.names == 1 && !now.equals(after));
    !past.is_whole && !past.is_open && is_wider && is_rewritten
}

/// Returns the deed that a path needs, or why it is left as it is.
fn judge<'a>(
    host: &Host,
    run: &PastRun,
    past: &'a PastPath,
    attempts: &[&PastPath],
) -> Result<Option<PathDeed<'a>>, String> {
    let now = look(host, past).map_err(|error| error.to_string())?;
    let is_untouched = !past.is_open && agree(past, &past.before, &past.after);
    let is_socket = matches!(past.before, Some(Snapshot { form: Form::Socket, .. }));
    if is_socket || ((is_untouched || agree(past, &past.before, &now)) && !is_relinked(past, &now))
    {
        return Ok(None);
    }
    let wanted = past.before.as_ref().and_then(Snapshot::content).filter(|_| past.is_whole);
    let lacks_content = wanted.is_some_and(|wanted| {
        !wanted.digest.as_ref().is_some_and(|it| run.has_content(it))
            && (is_relinked(past, &now)
                || !now.as_ref().and_then(Snapshot::content).is_some_and(|it| it.equals(wanted)))
    });
    let path = past.path.display();
    if past.steps.iter().any(|step| run.steps[*step].info.is_final) {
        Err(format!("{path} was changed by a state that has `undo: False`"))
    } else if past.is_foreign && now.is_some() {
        Err(format!("{path} was also changed by a command, or by another program, during the run"))
    } else if would_expose(past, &now) {
        Err(format!("{path} has other content now, which its old owner or mode might expose"))
    } else if lacks_content {
        Err(format!(
            "{path}: {}",
            past.unkept.as_deref().unwrap_or("its old content is not in the history")
        ))
    } else if !is_as_left(past, &now) && !attempts.iter().any(|it| is_as_left(it, &now)) {
        Err(format!("{path} has changed since"))
    } else {
        Ok(Some(PathDeed { past, now }))
    }
}

/// Tells whether a path is a temporary one that a killed run may have left.
fn is_litter(host: &Host, run: &PastRun, path: &Path) -> bool {
    let is_recent = |it: std::fs::Metadata| it.ctime() as f64 >= run.header.started - 2.0;
    Host::is_temporary(path) && host.lstat(path).ok().flatten().is_some_and(is_recent)
}

/// Removes the temporary files beside the paths that a run was changing when it was killed.
pub(super) fn sweep(host: &Host, run: &PastRun) {
    let mut folders: Vec<_> =
        run.paths.iter().filter(|it| it.is_open).filter_map(|it| it.path.parent()).collect();
    folders.sort_unstable();
    folders.dedup();
    for entry in folders.into_iter().flat_map(|it| host.read_dir(it).unwrap_or_default()) {
        if is_litter(host, run, &entry.path) {
            // One that stays only keeps its folder from being removed.
            let _ = OwnFiles::new(host, &entry.path).remove(&entry.path);
        }
    }
}

/// Returns the paths to bring back, and adds the others to `left`.
pub(super) fn plan<'a>(
    host: &Host,
    run: &'a PastRun,
    attempts: &[PastRun],
    left: &mut Vec<Left>,
) -> Vec<PathDeed<'a>> {
    let mut tried = HashMap::<&Path, Vec<&PastPath>>::default();
    attempts
        .iter()
        .flat_map(|it| &it.paths)
        .for_each(|it| tried.entry(&it.path).or_default().push(it));
    let (mut deeds, mut kept) = (BTreeMap::new(), HashMap::default());
    for past in &run.paths {
        match judge(host, run, past, tried.get(past.path.as_path()).map_or(&[], Vec::as_slice)) {
            Ok(deed) => deeds.extend(deed.map(|it| (past.path.as_path(), it))),
            Err(reason) => _ = kept.insert(past.path.as_path(), (past.steps[0], reason)),
        }
    }
    let paths: Vec<&Path> = deeds.keys().copied().collect();
    let has_mounts = run.things.iter().any(|it| it.thing.kind == "mount");
    let has_packages = run.things.iter().any(|it| it.thing.kind == "package");
    type Deeds<'a> = BTreeMap<&'a Path, PathDeed<'a>>;
    type Kept<'a> = HashMap<&'a Path, Left>;
    let mut refuse =
        |paths: &mut dyn Iterator<Item = &&'a Path>,
         object: &dyn Fn(&PathDeed, &Deeds, &Kept) -> Option<String>| {
            for &path in paths {
                if let Some((step, reason)) = deeds
                    .get(path)
                    .and_then(|it| Some((it.past.steps[0], object(it, &deeds, &kept)?)))
                {
                    deeds.remove(path);
                    kept.insert(path, (step, format!("{} {reason}", path.display())));
                }
            }
        };
    refuse(&mut paths.iter(), &|deed, deeds, _| {
        let folder = deed.past.path.parent()?;
        let is_there = deeds.get(folder).map_or_else(
            || {
                matches!(
                    host.snapshot(folder, None),
                    Ok(Some((Snapshot { form: Form::Folder, .. }, _)))
                )
            },
            |it| is_folder(&it.past.before),
        );
        // A package that comes back may bring the folder.
        (deed.past.before.is_some() && !is_there && !has_packages)
            .then(|| "has lost its folder".into())
    });
    let touched = foldhash::HashSet::from_iter(run.paths.iter().map(|it| it.path.as_path()));
    refuse(&mut paths.iter(), &|deed, _, kept| {
        // The original of a copy may have been removed by a command, or since the run.
        let is_lost =
            |it: &Path| kept.contains_key(it) || !(touched.contains(it) || host.exists(it));
        let origin = deed.past.origin.as_ref().filter(|it| is_lost(it))?;
        Some(format!("holds what was {}, which cannot come back", origin.display()))
    });
    refuse(&mut paths.iter().rev(), &|deed, deeds, _| {
        let (path, device) = (&deed.past.path, |path: &Path| Some(host.stat(path).ok()??.dev()));
        if !is_folder(&deed.now)
            || is_folder(&deed.past.before)
            || (has_mounts && device(path) != path.parent().and_then(device))
        {
            return None;
        }
        let goes = |path: &Path| {
            deeds.get(path).is_some_and(|it| it.past.before.is_none()) || is_litter(host, run, path)
        };
        let other = host.read_dir(path).ok()?.into_iter().find(|it| !goes(&it.path))?;
        Some(format!("stays, because it holds {}", other.name()))
    });
    let mut kept: Vec<_> =
        kept.into_values().filter(|(step, _)| !run.steps[*step].info.is_final).collect();
    kept.sort_unstable();
    left.extend(kept);
    deeds.into_values().collect()
}

impl PathDeed<'_> {
    pub(super) fn removes(&self) -> bool {
        self.past.before.is_none()
    }

    pub(super) fn makes_folder(&self) -> bool {
        is_folder(&self.past.before) && !is_folder(&self.now)
    }

    /// Adds the deed to a record's changes. It shows no content, since that may be an old secret.
    pub(super) fn describe(&self, changes: &Map) -> Action {
        let path = &self.past.path;
        let (Some(wanted), Some(now)) = (&self.past.before, &self.now) else {
            changes.insert(path, if self.removes() { "removed" } else { "brought back" });
            return if self.removes() { Action::Delete } else { Action::Create };
        };
        let own = Map::new();
        match (&now.form, &wanted.form) {
            (Form::Link(_), Form::Link(_)) if !wanted.holds_same(now) => {
                _ = own.insert("target", "as before the run")
            }
            _ if self.past.is_whole
                && (!wanted.holds_same(now) || wanted.has_attributes_of(now)) =>
            {
                _ = own.insert("content", "as before the run")
            }
            _ => {}
        }
        let facts = |it: Attributes| {
            [
                it.uid.map(|it| it.to_string()),
                it.gid.map(|it| it.to_string()),
                it.mode.map(|it| format!("{it:04o}")),
            ]
        };
        for ((name, old), new) in ["uid", "gid", "mode"]
            .into_iter()
            .zip(facts(now.attributes))
            .zip(facts(wanted.attributes))
        {
            if old != new {
                own.insert(name, map! { "old" => old, "new" => new });
            }
        }
        if now.extended != wanted.extended {
            own.insert("extended attributes", "as before the run");
        }
        changes.insert(path, own);
        Action::Change
    }
}

/// The paths of an undo that is under way.
pub(super) struct Restoring<'a> {
    run: &'a PastRun,
    /// The deeds that have yet to be done.
    due: HashMap<&'a Path, PathDeed<'a>>,
    /// The paths that are to come back as each file that had several names.
    names: HashMap<[u64; 3], Vec<&'a PastPath>>,
    /// These folders stay private and open to their owner until they are filled.
    unclosed: Vec<&'a PastPath>,
    /// The reason why each of these paths is left, which was found before its turn.
    reasons: HashMap<&'a Path, String>,
}

impl<'a> Restoring<'a> {
    pub(super) fn new(run: &'a PastRun, deeds: &[PathDeed<'a>]) -> Self {
        let mut names = HashMap::<_, Vec<_>>::default();
        for past in run.paths.iter().filter(|it| it.is_whole) {
            if let Some(content) =
                past.before.as_ref().and_then(Snapshot::content).filter(|it| it.names > 1)
            {
                names.entry(content.identity).or_default().push(past);
            }
        }
        let due = deeds.iter().map(|it| (it.past.path.as_path(), it.clone())).collect();
        Self { run, due, names, unclosed: Vec::new(), reasons: HashMap::default() }
    }

    /// Brings a path back, or returns why it is left after all.
    pub(super) fn restore(&mut self, host: &HostMut, past: &'a PastPath) -> Result<Option<String>> {
        let path = past.path.as_path();
        let Some(deed) = self.due.remove(path) else { return Ok(self.reasons.remove(path)) };
        if let Some(folder) = path
            .parent()
            .and_then(|it| self.due.get(it))
            .filter(|it| it.makes_folder() && past.before.is_some())
        {
            self.restore_early(host, folder.past)?;
        }
        let now = look(host, past)?;
        let is_foreign = |now: &Snapshot| {
            let is_known =
                [&deed.now, &past.before].into_iter().flatten().any(|it| it.holds_same(now));
            past.is_whole
                && !is_known
                && now.content().is_some_and(|it| it.names == 1)
                && deed.now.as_ref().and_then(Snapshot::content).is_none_or(|it| it.names <= 1)
        };
        if now.as_ref().is_some_and(is_foreign) {
            return Ok(Some(format!("{} has changed since", path.display())));
        }
        let is_back = |origin: &Path| {
            !self.due.contains_key(origin) && host.lstat(origin).is_ok_and(|it| it.is_some())
        };
        if let Some(origin) = past
            .origin
            .as_deref()
            .filter(|it| !is_back(it) && past.before.is_none() && now.is_some())
        {
            // A folder in the original's place may hold this very path, and so must wait for it.
            if let Some(origin) =
                self.due.get(origin).filter(|it| !is_folder(&it.now) || is_folder(&it.past.before))
            {
                self.restore_early(host, origin.past)?;
            }
            if host.lstat(origin)?.is_none()
                && self.run.paths.iter().any(|it| it.path == origin && it.before.is_some())
            {
                return Ok(Some(format!(
                    "{} holds what was {}, which has not come back",
                    path.display(),
                    origin.display()
                )));
            }
        }
        let is_kept = match (&past.before, &now) {
            (Some(wanted), Some(now)) if wanted.is_of_kind(now) => {
                !matches!(now.form, Form::Special(_)) || wanted.holds_same(now)
            }
            (_, now) => now.is_none(),
        };
        match &now {
            _ if !(past.is_whole || is_kept && now.is_some()) => return Ok(None),
            _ if is_kept => {}
            Some(Snapshot { form: Form::Folder, .. }) => match self.empty(host, path)? {
                Some(other) => {
                    return Ok(Some(format!(
                        "{} stays, because it holds {}",
                        path.display(),
                        other
                    )));
                }
                None => host.rmdir(path)?,
            },
            _ => _ = host.remove(path)?,
        }
        let Some(wanted) = &past.before else { return Ok(None) };
        if path.parent().is_some_and(|it| !host.exists(it)) {
            return Ok(Some(format!("{} has lost its folder", path.display())));
        }
        if host.physical(path) != path {
            bail!("cannot bring {} back: one of its folders is now a link", path.display());
        }
        self.make(host, past, wanted, now.filter(|_| is_kept)).map(|()| None)
    }

    /// Brings a path back before its turn, because another depends on it.
    fn restore_early(&mut self, host: &HostMut, past: &'a PastPath) -> Result<()> {
        let reason = self.restore(host, past)?;
        self.reasons.extend(reason.map(|it| (past.path.as_path(), it)));
        Ok(())
    }

    /// Takes back what is due in a folder, whatever its turn, and returns a name that is still there.
    fn empty(&mut self, host: &HostMut, folder: &Path) -> Result<Option<String>> {
        for entry in host.read_dir(folder)? {
            if let Some(deed) = self.due.get(entry.path.as_path()) {
                self.restore_early(host, deed.past)?;
            }
        }
        Ok(host.read_dir(folder)?.first().map(|it| it.name().to_string()))
    }

    fn make(
        &mut self,
        host: &HostMut,
        past: &'a PastPath,
        wanted: &Snapshot,
        now: Option<Snapshot>,
    ) -> Result<()> {
        let path = &past.path;
        match &wanted.form {
            Form::File(_) if past.is_whole => self.make_file(host, past, wanted, now)?,
            _ if now.is_some_and(|it| !past.is_whole || it.holds_same(wanted)) => {}
            Form::Folder => {
                host.mkdir(path, Attributes::mode(0o700))?;
                self.unclosed.push(past);
                return Ok(());
            }
            Form::Link(target) => host.symlink(target, path)?,
            Form::Special(node) => host.mknod(path, *node, wanted.attributes)?,
            Form::File(_) | Form::Socket => {}
        }
        host.restore_attributes(path, wanted)
    }

    fn make_file(
        &self,
        host: &HostMut,
        past: &PastPath,
        wanted: &Snapshot,
        mut now: Option<Snapshot>,
    ) -> Result<()> {
        let (path, Form::File(content)) = (&past.path, &wanted.form) else { return Ok(()) };
        let is_original = |now: &Option<Snapshot>| {
            now.as_ref()
                .and_then(Snapshot::content)
                .is_some_and(|it| it.identity == content.identity)
        };
        let is_shared = now.as_ref().and_then(Snapshot::content).is_some_and(|it| it.names > 1)
            && !is_original(&now);
        let mut is_linked = content.names > 1 && is_original(&now);
        if content.names > 1 && !is_linked {
            let others = self
                .names
                .get(&content.identity)
                .into_iter()
                .flatten()
                .filter(|it| it.path != *path);
            let others: Vec<_> = others
                .map(|it| (it.path.as_path(), self.due.contains_key(it.path.as_path())))
                .collect();
            if let Some(other) = links::other_name(host, path, content, &others) {
                host.hardlink(other, path)?;
                (now, is_linked) = (look(host, past)?, true);
            }
        }
        if now.is_some_and(|it| it.holds_same(wanted)) && (is_linked || !is_shared) {
            return Ok(());
        }
        let bytes = self.run.content(&content.digest.clone().unwrap_or_default())?;
        if path.starts_with("/proc") || path.starts_with("/sys") {
            return host.write_control(path, &String::from_utf8_lossy(&bytes));
        }
        let how = Replace {
            attributes: wanted.attributes,
            replace_link: true,
            keep_hard_links: is_linked,
            time: content.time(),
            ..Replace::default()
        };
        host.write_from(path, &bytes[..], how)
    }

    /// Gives the folders that were made again their own attributes, the innermost first.
    pub(super) fn close(&mut self, host: &HostMut) -> Result<()> {
        let folders =
            self.unclosed.drain(..).rev().filter_map(|it| Some((&it.path, it.before.as_ref()?)));
        folders
            .map(|(path, wanted)| host.restore_attributes(path, wanted))
            .fold(Ok(()), Result::and)
    }
}
