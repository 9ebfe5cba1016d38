use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Prerequisite, Result, Value, ahead, bail, map};
use salar_engine::{Outcome, Plan, State, Step, Target, Verdict};
use salar_host::{Attributes, Host, HostMut, ScratchDir};

use super::clean::Strays;
use super::directory::new_folder;
use super::path::UserPath;
use super::permissions::{FileMode, Mode};
use super::placement::{self, Found, Wanted};
use super::selection::{Manifest, Selection};
use super::sourcing::Sourcing;
use super::symlink::{self, Symlink};
use crate::fetch::{Download, Fetcher};

/// Once this many rendered bytes wait to be written, further ones wait in temporary files.
const MOST_HELD: usize = 8 << 20;

/// Copy a folder of the file roots, with all that it holds.
#[derive(Arguments)]
#[arg(refuse(mode = "use `file_mode` and `dir_mode`"))]
pub struct Recurse {
    /// The absolute path of the folder to fill.
    name: UserPath,
    #[arg(flatten)]
    selection: Selection,
    /// Remove whatever else the folder holds, except what the states that this one requires make.
    /// Nothing is removed unless the whole source has been copied.
    #[arg(default)]
    clean: bool,
    /// The mode of folders.
    #[arg(alias = "dirmode")]
    dir_mode: Option<Mode>,
    /// The mode of files, or `keep` for that of each source.
    file_mode: Option<FileMode>,
    /// The mode of the folders that are made only to hold links.
    sym_mode: Option<Mode>,
    /// Replace a file that is in the way of a link.
    #[arg(default)]
    force_symlinks: bool,
    /// The folders above `name` are made in any case.
    #[arg(name = "makedirs")]
    _makedirs: Option<Value>,
    #[arg(flatten)]
    sourcing: Sourcing,
}

/// `Work` holds the paths to make or correct, and those to remove.
pub struct Work {
    /// The folder with the content that is not held in memory.
    _aside: Option<ScratchDir>,
    items: Vec<(UserPath, Item)>,
    strays: Strays,
    /// What `check` already found to be impossible.
    failures: Vec<String>,
}

enum Item {
    Folder,
    File(Box<placement::Work>),

    Link(Box<Symlink>, symlink::Work),
}

/// The changes to preview and the work for one path, unless it is right.
type Finding = Option<(Map, Item)>;

/// The outcomes of the paths, joined into one.
#[derive(Default)]
struct Tally {
    changes: Map,
    failures: Vec<String>,
}

impl Tally {
    fn add(&mut self, path: &UserPath, changes: Result<Map>) {
        match changes {
            Ok(changes) if changes.is_empty() => {}
            Ok(changes) => drop(self.changes.insert(path.text(), changes)),
            Err(error) => self.failures.push(format!("{path}: {error}")),
        }
    }

    fn or_failure(&self, outcome: Outcome) -> Outcome {
        if self.failures.is_empty() {
            return outcome;
        }
        Outcome { result: Verdict::Failure, comment: self.failures.join("\n"), ..outcome }
    }
}

impl State for Recurse {
    type Work = Work;
    const KEEPS: &'static [&'static str] = &["check_cmd"];

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(self.selection.manifest(cx, cx.saltenv())?.leaves(&self.name))
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (host, root) = (cx.host, self.name.absolute()?.trimmed());
        let manifest = self.selection.manifest(cx, cx.saltenv());
        let manifest = manifest.map_err(|error| cx.blame("source", error))?;
        let is_there = host.is_dir(root);
        if !is_there && host.lstat(root)?.is_some() {
            bail!("{} exists and is not a folder", self.name);
        }
        let mut tally = Tally::default();
        let mut items = Vec::new();
        let mut note = |below: &PathBuf, check: &dyn Fn(&UserPath) -> Result<Finding>| {
            let path = UserPath::new(root.join(below).components().as_path());
            match check(&path) {
                Ok(None) => {}
                Ok(Some((changes, item))) => {
                    tally.add(&path, Ok(changes));
                    items.push((path, item));
                }
                Err(error) if error.prerequisite().is_some() => return Err(error),
                Err(error) => tally.add(&path, Err(error)),
            }
            Ok(())
        };
        for below in &manifest.folders {
            note(below, &|path| self.check_folder(host, path))?;
        }
        let (held, aside) = (Cell::new(0), OnceCell::new());
        for (number, (below, source)) in manifest.files.iter().enumerate() {
            note(below, &|path| {
                let Some((changes, mut work)) = self.check_file(cx, path, source)? else {
                    return Ok(None);
                };
                if held.get() > MOST_HELD && work.bytes_held() > 0 {
                    ahead::needs_turn();
                    // What finds no room there stays in memory.
                    let cache = cx.cache_folder();
                    let make = || {
                        cache.make_folder(cache.root(), Attributes::default())?;
                        host.scratch_dir_in(cache.root())
                    };
                    if let Ok(folder) = aside.get_or_init(make) {
                        let _ = work.set_aside(&cache, folder.path().join(number.to_string()));
                    }
                }
                held.set(held.get() + work.bytes_held());
                Ok(Some((changes, Item::File(work.into()))))
            })?;
        }
        for (below, target) in &manifest.links {
            note(below, &|path| self.check_link(cx, path, target))?;
        }
        for below in &manifest.broken {
            note(below, &|_| bail!("its source is a link that leads nowhere, or in a circle"))?;
        }
        let top = UserPath::new(&root.join("."));
        if let Some((changes, item)) =
            manifest.lists_top.then(|| self.check_folder(host, &top)).transpose()?.flatten()
        {
            tally.add(&top, Ok(changes));
            items.push((top, item));
        }
        let mut strays = Strays::default();
        // What could not be read of the source may be what a stray was deployed from.
        if self.clean && is_there && tally.failures.is_empty() {
            strays = Strays::find(cx, root, &manifest.paths(), &self.selection.exclude_pat)?;
            if !strays.0.is_empty() {
                self.vet_cleaning(cx, &manifest, &strays)?;
            }
        }
        if is_there && items.is_empty() && strays.0.is_empty() {
            let outcome = self.name.outcome(Verdict::Success, "is as it should be");
            return Ok(Plan::settled(tally.or_failure(outcome)));
        }
        let mut predicate = String::from("would be updated");
        predicate.extend(strays.0.iter().map(|path| format!("\nwould remove {}", path.display())));
        let preview = tally.or_failure(self.name.pending(&predicate, tally.changes.clone()));
        let made: Vec<_> = items.iter().map(|(path, _)| Prerequisite::path(path)).collect();
        let plan = Plan::change(
            Work {
                _aside: aside.into_inner().and_then(Result::ok),
                items,
                strays,
                failures: tally.failures,
            },
            preview,
        );
        Ok(made.into_iter().fold(plan.creates(Prerequisite::path(root)), Plan::creates))
    }

    fn lint(&self, cx: &Step) -> Result<()> {
        let manifest = self.selection.manifest(cx, cx.saltenv());
        for (below, source) in &manifest.map_err(|error| cx.blame("source", error))?.files {
            let path = UserPath::new(&self.name.as_ref().join(below));
            self.sourcing.lint(cx, &source.into(), &self.sourcing.placement(&path, None))?;
        }
        Ok(())
    }

    fn apply(&self, work: Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let folders = self.sourcing.ownership.with_mode(self.dir_mode).resolve(host)?;
        host.mkdirs(&self.name, folders)?;
        let mut tally = Tally { changes: Map::new(), failures: work.failures };
        for (path, item) in work.items {
            let changes = match item {
                Item::Folder => self.apply_folder(host, &path),
                Item::File(work) => self.apply_file(cx, host, &path, *work),

                Item::Link(link, work) => link.apply(work, cx, host).map(|done| done.changes),
            };
            tally.add(&path, changes);
        }
        let removed =
            if tally.failures.is_empty() { work.strays.remove(host)? } else { Vec::new() };
        if !removed.is_empty() {
            tally.changes.insert("removed", removed);
        }
        Ok(tally.or_failure(self.name.done("was updated", tally.changes.clone())))
    }

    fn uses(&self, _: &str) -> bool {
        self.sourcing.engine().is_some()
    }

    fn expects(&self, extra: &str, cx: &Step) -> bool {
        let manifest = self.selection.manifest(cx, cx.saltenv()).unwrap_or_default();
        Fetcher::for_state(cx).has_variable(manifest.files.values(), extra)
    }
}

impl Recurse {
    /// Refuses to clean when a source is out of reach, or would itself be removed.
    fn vet_cleaning(&self, cx: &Step, manifest: &Manifest, strays: &Strays) -> Result<()> {
        if let Some(source) = &manifest.broken_source {
            bail!("the source {source} is a link that leads nowhere, so nothing can be cleaned");
        }
        let fetcher = Fetcher::for_state(cx);
        for source in manifest.files.values() {
            let origin = fetcher.origin(source)?;
            let file = fetcher.file(&origin, &Download::default())?;
            if strays.include(cx.host, self.name.trimmed(), &file) {
                bail!("the source {origin} lies in {}, and `clean` would remove it", self.name);
            }
        }
        Ok(())
    }

    fn check_folder(&self, host: &Host, path: &UserPath) -> Result<Finding> {
        let change = match host.lstat(path)? {
            None => new_folder(),
            Some(found) if found.is_dir() || host.is_dir(path) => {
                let drift = self.sourcing.ownership.with_mode(self.dir_mode).drift(host, &found);
                if drift.is_empty() {
                    return Ok(None);
                }
                drift
            }
            Some(_) if self.clean => return Ok(Some((Map::new(), Item::Folder))),
            Some(_) => bail!("it exists and is not a folder"),
        };
        Ok(Some((map! { path.text() => change }, Item::Folder)))
    }

    fn apply_folder(&self, host: &HostMut, path: &UserPath) -> Result<Map> {
        let permissions = self.sourcing.ownership.with_mode(self.dir_mode);
        if !host.is_dir(path) {
            let obstacle = |above: &&Path| above.starts_with(&self.name) && !host.is_dir(above);
            for above in path.ancestors().filter(|_| self.clean).take_while(obstacle) {
                host.remove(above)?;
            }
            host.mkdirs(path, permissions.resolve(host)?)?;
            return Ok(map! { path.text() => new_folder() });
        }
        let drift = permissions.enforce(host, path, false)?;
        if !drift.is_empty() {
            drift.insert(path.text(), drift.shallow_copy());
        }
        Ok(drift)
    }

    fn displaces_folder(&self, host: &Host, path: &Path) -> bool {
        self.clean && self.sourcing.replace && host.is_dir(path)
    }

    fn check_file(
        &self,
        cx: &Step,
        path: &UserPath,
        source: &str,
    ) -> Result<Option<(Map, placement::Work)>> {
        let displaces = self.displaces_folder(cx.host, path);
        let found = if displaces { Found::default() } else { Found::at(cx.host, path)? };
        let mut placement = self.sourcing.placement(path, self.file_mode);
        let wanted = match found.file {
            None if !self.sourcing.writing.create => return Ok(None),
            Some(_) if !self.sourcing.replace => Wanted::Anything,
            _ => self.sourcing.fetch(cx, &source.into(), &mut placement, self.file_mode, &found)?.0,
        };
        let (preview, work) = placement.check(cx, found, wanted)?.into_parts();
        let changes = if displaces { Map::new() } else { preview.changes };
        Ok(work.map(|work| (changes, work)))
    }

    fn apply_file(
        &self,
        cx: &Step,
        host: &HostMut,
        path: &UserPath,
        work: placement::Work,
    ) -> Result<Map> {
        if self.displaces_folder(host, path) {
            host.remove(path)?;
        }
        Ok(self.sourcing.placement(path, self.file_mode).apply(work, cx, host)?.changes)
    }

    fn check_link(&self, cx: &Step, path: &UserPath, target: &str) -> Result<Finding> {
        let ownership = &self.sourcing.ownership;
        let link = Symlink::in_tree(path, target, ownership, self.sym_mode, self.force_symlinks);
        let (preview, work) = link.check(cx)?.into_parts();
        Ok(work.map(|work| (preview.changes, Item::Link(link.into(), work))))
    }
}
