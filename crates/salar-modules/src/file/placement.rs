//! Putting content at a path: the part that `managed`, `serialize` and `recurse` share.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use salar_data::{
    Arguments, Error, Map, Prerequisite, Result, Str, Value, bail, error, map, shell,
};
use salar_engine::{Outcome, Plan, Scope, Step};
use salar_host::{Attributes, Command, Host, HostMut, Metadata, OwnFiles, Replace};

use super::content::{Content, HIDDEN};
use super::path::{UserPath, ensure_parent, parent};
use super::permissions::{Account, Mode, Permissions};

#[derive(Arguments)]
pub struct Writing {
    /// `minion` keeps each replaced version under `file_backup` in the cache folder. The default
    /// is the `backup_mode` setting.
    pub backup: Option<Value>,
    /// Show a diff. Unless this is given, a file that only its owner may read shows only a count of lines.
    #[arg(default = true)]
    pub show_changes: bool,
    /// An older name for `show_changes`. Either one turns the diff off.
    #[arg(default = true)]
    pub show_diff: bool,
    /// Create the file if it is not there.
    #[arg(default = true)]
    pub create: bool,
    /// Show the content of a new file as a diff.
    #[arg(default)]
    pub new_file_diff: bool,
    /// Write to what a symbolic link points to. Otherwise the link is replaced with a file.
    #[arg(default = true)]
    pub follow_symlinks: bool,
    /// A command that must accept the new content. The path of a copy is added to its arguments.
    pub check_cmd: Vec<Str>,
    /// The folder of the copy for `check_cmd`.
    pub tmp_dir: Option<UserPath>,
    /// The end of the name of the copy for `check_cmd`, such as `.conf`.
    #[arg(default)]
    pub tmp_ext: Str,
}

impl Writing {
    pub fn shows_changes(&self) -> bool {
        self.show_changes && self.show_diff
    }
}

/// A `Placement` says where a file's content goes, and how it is written.
pub struct Placement<'a> {
    pub path: &'a UserPath,
    pub writing: &'a Writing,
    pub permissions: Permissions,
    pub makedirs: bool,
    pub dir_mode: Option<Mode>,
    /// Whether the next run would mend a file that a power cut has left empty.
    pub is_mended: bool,
}

/// `Wanted` is what the file should hold.
pub enum Wanted {
    /// Whatever it holds, or nothing when it is new.
    Anything,
    Inline(Vec<u8>),
    Sourced(Content),
}

/// `Found` is what is at the path now.
#[derive(Default)]
pub struct Found {
    pub file: Option<Metadata>,
    pub is_link: bool,
}

/// `Work` is what must be written to a file or set on it.
pub struct Work {
    /// `None` when only the permissions change.
    content: Option<Content>,
    /// How the content changes.
    pub changes: Map,
    old: Option<Metadata>,
    permissions: Permissions,
    /// The mode that Salt first gives a new file. Another one is reported as a change.
    first_mode: Option<Mode>,
    /// See [`Placement::is_mended`].
    is_mended: bool,
}

impl Work {
    /// Returns how much memory the new content takes.
    pub fn bytes_held(&self) -> usize {
        self.content.as_ref().map_or(0, Content::bytes_held)
    }

    /// Moves the new content out of memory and into a file, which must stay until the work is done.
    pub fn set_aside(&mut self, cache: &OwnFiles, file: PathBuf) -> Result<()> {
        if let Some(Content::Bytes(bytes)) = &self.content {
            cache.write_transient(&file, bytes)?;
            self.content = Some(Content::File(file));
        }
        Ok(())
    }
}

impl Found {
    /// Looks at what is at the path.
    pub fn at(host: &Host, path: &UserPath) -> Result<Self> {
        let file = host.lstat(path.absolute()?)?;
        let is_link = file.as_ref().is_some_and(Metadata::is_symlink);
        match if is_link { host.stat(path)? } else { file } {
            Some(file) if file.is_dir() => bail!("{path} is a folder"),
            None if path.text().ends_with('/') => bail!("{path} names a folder, not a file"),
            file => Ok(Self { file, is_link }),
        }
    }
}

impl Placement<'_> {
    /// Compares what was found with what is wanted, and plans the difference.
    pub fn check(&self, cx: &Step, found: Found, wanted: Wanted) -> Result<Plan<Work>> {
        self.compare(cx, cx.host, found, wanted)
    }

    /// Works like [`Placement::check`], outside a state too.
    pub fn compare(
        &self,
        cx: &Scope,
        host: &Host,
        found: Found,
        wanted: Wanted,
    ) -> Result<Plan<Work>> {
        let path = self.path;
        let is_sourced = matches!(wanted, Wanted::Sourced(_));
        let content = match wanted {
            Wanted::Anything => None,
            Wanted::Inline(bytes) => Some(Content::Bytes(bytes)),
            Wanted::Sourced(content) => Some(content),
        };
        if found.is_link && self.writing.follow_symlinks {
            host.check_links(path)?;
        }
        let Some(old) = found.file else { return self.check_new(cx, host, content, is_sourced) };
        let mut diff = None;
        if let Some(content) = &content {
            if !old.is_file() {
                bail!("{path} is not a regular file");
            } else if !content.is_held_by_sized(host, path, old.len())? {
                diff =
                    Some(self.describe(cx, host, content, &Content::File(path.to_path_buf()))?);
            } else if found.is_link && !self.writing.follow_symlinks {
                diff = Some("Replace symbolic link with regular file".into());
            }
        }
        let unfollowed = found.is_link && !self.writing.follow_symlinks && diff.is_none();
        let link = if unfollowed { host.lstat(path)? } else { None };
        let drift = self.permissions.drift(host, link.as_ref().unwrap_or(&old));
        if diff.is_none() && drift.is_empty() {
            return Ok(path.unchanged("is as it should be"));
        }
        let content = content.filter(|_| diff.is_some());
        let changes: Map = diff.into_iter().map(|diff| ("diff", diff)).collect();
        let preview = changes.shallow_copy();
        preview.update(&drift);
        let permissions = self.permissions.clone();
        let work = Work {
            content,
            changes,
            old: Some(old),
            permissions,
            first_mode: None,
            is_mended: false,
        };
        Ok(Plan::change(work, path.pending("would be updated", preview)))
    }

    fn check_new(
        &self,
        cx: &Scope,
        host: &Host,
        content: Option<Content>,
        sourced: bool,
    ) -> Result<Plan<Work>> {
        let path = self.path;
        let mut preview = map! { "newfile" => path.text() };
        let changes = match &content {
            None => map! { "new" => format!("file {path} created") },
            Some(content) if self.writing.new_file_diff || cx.settings().output.new_file_diff => {
                preview = map! { "diff" => self.describe(cx, host, content, &Content::Bytes(Vec::new()))? };
                preview.shallow_copy()
            }
            Some(_) => map! { "diff" => "New file" },
        };
        let output = &cx.settings().output;
        // The content of any other file is that of its `source`, which is among the state's arguments.
        if let Some(Content::Bytes(bytes)) =
            content.as_ref().filter(|_| output.state_digests && self.writing.shows_changes())
        {
            preview
                .insert(salar_engine::DIGEST, cx.digest_of_text(&String::from_utf8_lossy(bytes)));
        }
        if output.new_file_diff || output.state_digests {
            let Permissions { user, group, mode } = &self.permissions;
            let owner = |account: &Option<Account>| account.as_ref().map(|it| it.0.clone());
            let given =
                [("user", owner(user)), ("group", owner(group)), ("mode", mode.map(Value::from))];
            preview.update(&given.into_iter().filter_map(|(name, it)| Some((name, it?))).collect());
            preview.insert("newfile", path.text());
        }
        let work = Work {
            content: content.or(Some(Content::Bytes(Vec::new()))),
            changes,
            old: None,
            permissions: self.permissions.clone(),
            first_mode: (sourced || self.permissions.mode.is_some()).then_some(Mode(0o600)),
            is_mended: self.is_mended,
        };
        let plan = Plan::change(work, path.pending("would be created", preview));
        Ok(plan.creates(Prerequisite::path(path)))
    }

    fn describe(&self, cx: &Scope, host: &Host, new: &Content, old: &Content) -> Result<String> {
        if !self.writing.shows_changes() {
            Ok(HIDDEN.into())
        } else if cx.settings().modules.obfuscate_templates {
            Ok("<Obfuscated Template>".into())
        } else {
            new.diff_from(host, old)
        }
    }

    pub fn apply(&self, work: Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        self.write(work, cx, Some(cx), host)
    }

    /// Works like [`Placement::apply`], with or without a state's `step`.
    pub fn write(
        &self,
        work: Work,
        cx: &Scope,
        step: Option<&Step>,
        host: &HostMut,
    ) -> Result<Outcome> {
        let Work { content, changes, old, mut permissions, first_mode, is_mended } = work;
        let (path, follow) = (self.path, self.writing.follow_symlinks);
        let attributes = permissions.resolve(host)?;
        let Some(content) = content else {
            return Ok(path.done("was updated", permissions.enforce(host, path, follow)?));
        };
        let usual = Mode(0o666 & !host.umask());
        // Spelling out the old owner and mode carries them over a link that is replaced, too.
        let kept = old.as_ref().filter(|_| !follow).map(Attributes::of).unwrap_or_default();
        let how = Replace {
            attributes: attributes.or(kept),
            replace_link: !follow,
            // A guard may keep the state from running again.
            syncs_later: is_mended
                && step.is_some_and(|it| !it.chunk.has_options && !it.is_conditional()),
            ..Replace::default()
        };
        let inherited = old.as_ref().map_or(Attributes::mode(usual.0), Attributes::of);
        self.validate(host, &content, attributes.or(inherited))?;
        if let Some(old) = &old {
            changes.update(&permissions.drift(host, old));
            self.back_up(cx, step, host, old)?;
        } else {
            let mode = self.dir_mode.or(permissions.mode.map(Mode::searchable)).map(|mode| mode.0);
            ensure_parent(host, path, self.makedirs, Attributes { mode, ..attributes })?;
            permissions.mode.get_or_insert(usual);
            let first_mode = first_mode.unwrap_or(usual);
            changes.update(&permissions.drift_of_new(host, parent(path), first_mode)?);
        }
        content.write(host, path, how)?;
        Ok(path.done(if old.is_some() { "was updated" } else { "was created" }, changes))
    }

    /// Runs `check_cmd` on a copy that no one can read who could not read the finished file.
    fn validate(&self, host: &HostMut, content: &Content, mut finished: Attributes) -> Result<()> {
        let Writing { check_cmd, tmp_dir, tmp_ext, .. } = self.writing;
        if check_cmd.iter().all(|line| line.is_empty()) {
            return Ok(());
        }
        let folder = tmp_dir.as_ref().filter(|folder| !folder.text().is_empty());
        let folder = folder.map_or_else(|| host.temp_dir(), |folder| folder.to_path_buf());
        let is_open =
            |folder: &Path| matches!(host.stat(folder), Ok(Some(it)) if it.mode() & 1 != 0);
        let is_reachable = host.real_path(self.path).ancestors().skip(1).all(is_open);
        finished.mode = finished.mode.map(|mode| mode & if is_reachable { 0o755 } else { 0o700 });
        if host.uid() != 0 {
            finished = Attributes {
                mode: finished.mode.map(|mode| mode & 0o700),
                ..Attributes::default()
            };
        }
        let copy = content.to_scratch(host, &folder, tmp_ext, finished)?;
        for line in check_cmd.iter().filter(|line| !line.is_empty()) {
            let command = Command::program(shell::split(line)?).arg(copy.path());
            let output = host.query(&command.in_home().merge_stderr())?;
            if !output.success() {
                return Err(self.rejection(output.status, output.stdout_text().trim_end()));
            }
        }
        Ok(())
    }

    fn rejection(&self, status: i32, said: &str) -> Error {
        // A checker quotes the line that it dislikes.
        let said = if self.writing.shows_changes() { said } else { HIDDEN };
        let message = format!("`check_cmd` rejected the new {} with status {status}", self.path);
        Error::new(if said.is_empty() { message } else { format!("{message}:\n{said}") })
    }

    fn back_up(
        &self,
        cx: &Scope,
        step: Option<&Step>,
        host: &HostMut,
        old: &Metadata,
    ) -> Result<()> {
        let given = self.writing.backup.as_ref().filter(|value| value.is_truthy());
        let given = given.map(Value::to_str).or_else(|| cx.settings().modules.backup_mode.clone());
        match given.as_deref() {
            None | Some("") => return Ok(()),
            Some("minion" | "both") => {}
            Some(_) => {
                let warning = error!("the backup is kept in the cache, as for `backup: minion`");
                step.inspect(|step| step.warn(step.blame("backup", warning)));
            }
        }
        super::backups::keep(cx, host, self.path, old)
    }
}
