use salar_data::{Arguments, Map, Prerequisite, Result, bail, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::{Attributes, HostMut, Metadata, Replace};

use super::path::{UserPath, ensure_parent, parent, refuse_overlap};
use super::permissions::{Mode, Ownership, Permissions};

/// Copy a file or a folder of this machine, unless the copy exists.
#[derive(Arguments)]
pub struct Copy {
    /// The absolute path of the copy.
    name: UserPath,
    /// What to copy.
    source: UserPath,
    /// Replace the copy on every run.
    #[arg(default)]
    force: bool,
    /// Make the folders above the copy.
    #[arg(default)]
    makedirs: bool,
    /// Give the copy the owner, group and mode of the source, in place of the arguments.
    #[arg(default)]
    preserve: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// The mode. By default it is that of the source.
    mode: Option<Mode>,
    /// The mode of the folders above. By default it follows `mode`.
    dir_mode: Option<Mode>,
    /// When `name` is a folder, copy into it.
    #[arg(default)]
    subdir: bool,
}

impl State for Copy {
    /// The work holds where the copy goes, and what the source is.
    type Work = (UserPath, Metadata);

    fn target(&self) -> Target<'_> {
        Target::Itself(self.name.trimmed())
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let (host, name, source) = (cx.host, self.name.absolute()?, &self.source);
        let original = host.stat(source)?.ok_or_else(|| source.absent())?;
        if !original.is_file() && !original.is_dir() {
            bail!("{source} is neither a file nor a folder");
        }
        let mut copy = name.clone();
        if self.subdir && host.is_dir(name) {
            let Some(last) = source.file_name() else { bail!("{source} does not end in a name") };
            copy = UserPath::new(&name.join(last));
        }
        if !self.force && host.lstat(&copy)?.is_some() {
            return Ok(name.unchanged("exists, and `force` is off"));
        }
        host.check_links(source)?;
        host.check_links_above(copy.trimmed())?;
        refuse_overlap(host, &host.real_path(source), &copy)?;
        let preview = name.pending(&format!("would be copied from {source}"), Map::new());
        let plan = Plan::change((copy.clone(), original), preview);
        Ok(plan.creates(Prerequisite::path(&copy)).fills(copy.trimmed()))
    }

    fn apply(&self, (copy, original): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let (path, source_mode) = (copy.trimmed(), Mode::of(&original));
        let (permissions, attributes) = if !self.preserve {
            let mode = self.mode.unwrap_or(source_mode);
            let permissions = self.ownership.with_mode(Some(mode)).or_ours(host)?;
            (permissions.clone(), permissions.resolve(host)?)
        } else if host.uid() == 0 {
            (Permissions::default(), Attributes::of(&original))
        } else {
            (Permissions::default(), Attributes::mode(source_mode.0))
        };
        let folder_mode = self.dir_mode.or(attributes.mode.map(|mode| Mode(mode).searchable()));
        let folders = Attributes { mode: folder_mode.map(|mode| mode.0), ..attributes };
        ensure_parent(host, path, self.makedirs, folders)?;
        let changes = map! { copy.text() => self.source.text() };
        changes.update(&permissions.drift_of_new(host, parent(path), source_mode)?);

        let how = Replace { attributes, replace_link: true, ..Replace::default() };
        if original.is_file() && !host.is_dir(path) {
            host.write_from(path, host.open(&self.source)?, how)?;
        } else {
            // What is there goes only once its successor is whole.
            // After a kill, an undo looks for the staging folder beside the paths that were being changed.
            host.will_change_tree(path)?;
            let staging = host.scratch_dir_in(parent(path))?;
            let staged = staging.path().join("copy");
            let owner = if self.preserve { Attributes::default() } else { attributes };
            host.copy_tree(host.real_path(&self.source), &staged, owner)?;
            // Moving a folder needs the right to write to it, so its mode comes last.
            if original.is_dir() {
                host.chmod(&staged, 0o700)?;
            } else {
                host.set_attributes(&staged, attributes)?;
            }
            host.remove(path)?;
            host.rename(&staged, path)?;
            host.set_attributes(path, attributes)?;
        }
        Ok(self.name.done(&format!("was copied from {}", self.source), changes))
    }
}
