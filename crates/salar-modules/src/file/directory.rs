use std::path::PathBuf;

use salar_data::{Arguments, FromValue, Map, Prerequisite, Result, Str, Value, bail, error, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::{Host, HostMut, Kind};

use super::clean::Strays;
use super::path::{UserPath, ensure_parent, refuse_overlap};
use super::permissions::{Mode, Ownership, Permissions, inspect};
use super::selection::Patterns;

/// Keep a folder, with its owner and mode, and if asked those of all that it holds.
#[derive(Arguments)]
pub struct Directory {
    /// The absolute path of the folder.
    name: UserPath,
    #[arg(flatten)]
    ownership: Ownership,
    /// What to enforce below the folder too: a list of `user`, `group` and `mode`. It may also hold
    /// `ignore_files`, `ignore_dirs`, and `silent` to leave the paths out of the report.
    #[arg(default)]
    recurse: Recursion,
    /// How many levels `recurse` reaches.
    max_depth: Option<usize>,
    /// The mode of folders.
    #[arg(alias = "dirmode")]
    dir_mode: Option<Mode>,
    /// Another name for `dir_mode`.
    mode: Option<Mode>,
    /// The mode of files under `recurse`. By default it is `dir_mode`.
    file_mode: Option<Mode>,
    /// Make the folders above it.
    #[arg(default, alias = "make_dirs")]
    makedirs: bool,
    /// Remove whatever the folder holds, except what the states that this one requires make.
    #[arg(default)]
    clean: bool,
    /// Paths that `clean` spares: shell patterns, or regular expressions after `E@`.
    exclude_pat: Patterns,
    /// Set the owner and mode of what symbolic links point to.
    #[arg(default)]
    follow_symlinks: bool,
    /// Replace a file or a link that is in the way, or one that is in the way of `backupname`.
    #[arg(default)]
    force: bool,
    /// Where to move a file or a link that is in the way.
    backupname: Option<UserPath>,
    /// Accept a symbolic link to a folder.
    #[arg(default = true)]
    allow_symlink: bool,
    /// Leave the owner and mode of the folder itself alone.
    #[arg(default)]
    children_only: bool,
}

#[derive(Default)]
struct Recursion(Vec<Str>);

impl FromValue for Recursion {
    const KIND: &'static str = "list";

    fn from_value(value: Value) -> Result<Self> {
        const WORDS: [&str; 6] = ["user", "group", "mode", "ignore_files", "ignore_dirs", "silent"];
        let words =
            Self(if value.is_truthy() { Vec::from_value(value.clone())? } else { Vec::new() });
        let is_known = |word: &Str| WORDS.contains(&word.as_str());
        if value.is_truthy() && (value.as_list().is_none() || !words.0.iter().all(is_known)) {
            bail!("expected a list of some of these: {}", WORDS.join(", "));
        }
        if words.has("ignore_files") && words.has("ignore_dirs") {
            bail!("`ignore_files` and `ignore_dirs` together leave nothing to act on");
        }
        Ok(words)
    }
}

impl Recursion {
    fn has(&self, word: &str) -> bool {
        self.0.iter().any(|it| it == word)
    }

    fn narrow(&self, all: Permissions) -> Permissions {
        Permissions {
            user: all.user.filter(|_| self.has("user")),
            group: all.group.filter(|_| self.has("group")),
            mode: all.mode.filter(|_| self.has("mode")),
        }
    }
}

/// `Work` says whether the folder is to be made, or an existing one corrected.
pub enum Work {
    Make {
        is_blocked: bool,
    },
    /// `drifted` holds each path, and whether it is a folder.
    Mend {
        changes: Map,
        drifted: Vec<(PathBuf, bool)>,
        strays: Strays,
    },
}

/// Returns the changes that Salt reports for a new folder.
pub fn new_folder() -> Map {
    map! { "directory" => "new" }
}

impl State for Directory {
    type Work = Work;

    fn target(&self) -> Target<'_> {
        Target::Itself(self.name.trimmed())
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (host, path) = (cx.host, self.name.absolute()?.trimmed());
        if self.clean && self.max_depth.is_some() {
            bail!("`clean` cannot be combined with `max_depth`");
        }
        let Some(mut found) = host.lstat(path)? else {
            return Ok(self.making(false, map! { path => new_folder() }));
        };
        let is_accepted_link = found.is_symlink() && self.allow_symlink && !self.force;
        if !(found.is_dir() || is_accepted_link && host.is_dir(path)) {
            return self.check_obstacle(host);
        }
        // Its own owner and mode are the link's, but all that is below it is reached through it.
        if found.is_symlink() && (self.follow_symlinks || self.clean || !self.recurse.0.is_empty())
        {
            host.check_links(path)?;
        }
        if found.is_symlink() && self.follow_symlinks {
            found = host.stat(path)?.unwrap_or(found);
        }

        let changes = Map::new();
        let mut drifted = Vec::new();
        if !self.recurse.0.is_empty() {
            self.survey(host, &changes, &mut drifted)?;
        }
        let mut strays = Strays::default();
        if self.clean {
            strays = Strays::find(cx, path, &[], &self.exclude_pat)?;
        }
        if !self.children_only {
            // Under `recurse`, Salt lists only the parts that it names, if anything is listed.
            let mut drift = self.below(true).drift(host, &found);
            let is_all_so_far = drift.is_empty() && changes.is_empty() && strays.0.is_empty();
            if self.recurse.0.is_empty() || is_all_so_far {
                drift = self.permissions().drift(host, &found);
            }
            if !drift.is_empty() {
                changes.insert(path, drift);
            }
        }
        for stray in &strays.0 {
            changes.insert(stray, map! { "removed" => "Removed due to clean" });
        }
        if changes.is_empty() {
            return Ok(self.name.unchanged("is as it should be"));
        }
        let preview = self.name.pending("would be updated", changes.clone());
        Ok(Plan::change(Work::Mend { changes, drifted, strays }, preview))
    }

    fn apply(&self, work: Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let (path, permissions) = (self.name.trimmed(), self.permissions());
        let attributes = permissions.resolve(host)?;
        let (mut changes, drifted, strays) = match work {
            Work::Mend { changes, drifted, strays } => (changes, drifted, strays),
            Work::Make { is_blocked } => {
                let changes = if is_blocked { self.clear_obstacle(host)? } else { Map::new() };
                changes.insert(path, new_folder());
                if let Err(error) = ensure_parent(host, path, self.makedirs, attributes) {
                    // Salt lists the folder that it could not make.
                    return Ok(
                        Outcome::failure(cx.blame("name", error).to_string()).changes(changes)
                    );
                }
                host.mkdir_unless_there(path, attributes)?;
                return Ok(self.name.done("was created", changes));
            }
        };
        if !self.children_only {
            changes.update(&permissions.enforce(host, path, self.follow_symlinks)?);
        }
        if self.recurse.has("silent") {
            changes = map! { "recursion" => "Changes silenced" };
        }
        for (path, is_folder) in drifted {
            changes.update(&self.below(is_folder).enforce(host, &path, self.follow_symlinks)?);
        }
        let removed = strays.remove(host)?;
        if !removed.is_empty() {
            changes.insert("removed", removed);
        }
        for (word, given) in [("user", permissions.user), ("group", permissions.group)] {
            if self.recurse.has(word) && given.is_none() {
                let error = error!("`recurse` lists `{word}`, but there is no `{word}` argument");
                return Ok(
                    Outcome::failure(cx.blame("recurse", error).to_string()).changes(changes)
                );
            }
        }
        Ok(self.name.done("was updated", changes))
    }
}

impl Directory {
    fn permissions(&self) -> Permissions {
        self.ownership.with_mode(self.dir_mode.or(self.mode))
    }

    /// Returns what `recurse` asks of a folder or a file.
    fn below(&self, is_folder: bool) -> Permissions {
        let all = self.permissions();
        let mode = self.file_mode.filter(|_| !is_folder).or(all.mode);
        self.recurse.narrow(Permissions { mode, ..all })
    }

    fn making(&self, is_blocked: bool, changes: Map) -> Plan<Work> {
        let path = self.name.trimmed();
        let preview = self.name.pending("would be created", changes);
        Plan::change(Work::Make { is_blocked }, preview).creates(Prerequisite::path(path))
    }

    fn survey(&self, host: &Host, changes: &Map, drifted: &mut Vec<(PathBuf, bool)>) -> Result<()> {
        let mut pending = vec![(self.name.trimmed().to_path_buf(), 1)];
        while let Some((folder, depth)) = pending.pop() {
            if self.max_depth.is_some_and(|most| depth > most) {
                continue;
            }
            let entries = host.read_dir(folder)?;
            let (folders, files): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| {
                entry.kind == Kind::Directory
                    || entry.kind == Kind::Symlink && host.is_dir(&entry.path)
            });
            let inner = folders.iter().rev().filter(|entry| entry.kind == Kind::Directory);
            pending.extend(inner.map(|entry| (entry.path.clone(), depth + 1)));
            for (entries, is_folder) in [(files, false), (folders, true)] {
                if self.recurse.has(if is_folder { "ignore_dirs" } else { "ignore_files" }) {
                    continue;
                }
                let wanted = self.below(is_folder);
                for entry in entries {
                    let found = inspect(host, &entry.path, self.follow_symlinks)?;
                    let drift = found.map(|found| wanted.drift(host, &found));
                    if let Some(drift) = drift.filter(|drift| !drift.is_empty()) {
                        if self.follow_symlinks && entry.kind == Kind::Symlink {
                            host.check_links(&entry.path)?;
                        }
                        changes.insert(&entry.path, drift);
                        drifted.push((entry.path, is_folder));
                    }
                }
            }
        }
        Ok(())
    }

    fn check_obstacle(&self, host: &Host) -> Result<Plan<Work>> {
        let name = &self.name;
        let changes = Map::new();
        if let Some(backup) = &self.backupname {
            if host.lstat(backup.absolute()?)?.is_some() {
                if !self.force {
                    return Err(error!("{name} is in the way, and its backup {backup} exists")
                        .hint("set `force: True` to replace the backup"));
                }
                refuse_overlap(host, name, backup)?;
                changes.insert(
                    "forced",
                    format!("Existing file at backup path {backup} would be removed"),
                );
            }
            changes.insert("backup", format!("{name} would be renamed to {backup}"));
        } else if self.force {
            changes.insert("forced", format!("{} would be forcibly replaced", self.obstacle(host)));
        } else {
            return Err(error!("{name} exists and is not a folder")
                .hint("set `backupname` to move it away, or `force: True` to remove it"));
        }
        if self.backupname.is_some() || !host.is_dir(name) {
            changes.insert(name.trimmed(), new_folder());
        }
        Ok(self.making(true, changes))
    }

    fn obstacle(&self, host: &Host) -> &'static str {
        let path = self.name.trimmed();
        if host.is_symlink(path) && !host.is_file(path) { "Symlink" } else { "File" }
    }

    fn clear_obstacle(&self, host: &HostMut) -> Result<Map> {
        let path = self.name.trimmed();
        if let Some(backup) = &self.backupname {
            host.remove(backup)?;
            return host.rename(path, backup).map(|()| Map::new());
        }
        let changes = map! { "forced" => format!("{} was forcibly replaced", self.obstacle(host)) };
        host.remove(path).map(|_| changes)
    }
}
