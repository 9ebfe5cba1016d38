use salar_data::{Arguments, Map, Prerequisite, Result, Value, map};
use salar_engine::{Call, Function, Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::document::{Document, Edit};
use super::line_change::LineChange;
use super::other_editors::OtherEditors;
use super::path::UserPath;
use super::permissions::{Mode, Ownership};

/// Insert, replace or delete a line of a file.
#[derive(Arguments)]
pub struct Line {
    /// The absolute path of the file.
    name: UserPath,
    #[arg(flatten)]
    change: LineChange,
    /// Create the file if it is not there.
    #[arg(default)]
    create: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// The mode of the file.
    file_mode: Option<Mode>,
}

/// Insert, replace or delete a line of a file, and return the diff.
#[derive(Arguments)]
pub struct LineFunction {
    /// The file.
    path: UserPath,
    #[arg(flatten)]
    change: LineChange,
}

/// `Work` is the edit to save, if any, and the changes to report.
pub struct Work {
    edit: Option<Edit>,
    changes: Map,
}

impl State for Line {
    type Work = Work;
    const EDITS: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (host, name) = (cx.host, self.name.absolute()?);
        let document = Document::open_or_new(host, name)?;
        if document.is_new() && !self.create {
            return Err(name.absent());
        }
        let permissions = self.ownership.with_mode(self.file_mode);
        let is_right =
            host.stat(name)?.is_some_and(|file| permissions.drift(host, &file).is_empty());
        let edit = self.change.edit(document, &OtherEditors::of(cx))?;
        let (changes, preview) = match &edit {
            None if is_right => return Ok(name.unchanged("is as it should be")),
            // As in Salt, only a change to the text counts as one.
            None => {
                let predicate = "would be created or have its permissions set";
                (Map::new(), name.done(predicate, Map::new()).noticeable())
            }
            Some(edit) => {
                let changes = map! { "diff" => edit.summary(self.change.show_changes) };
                (changes.clone(), name.pending("would be edited", changes))
            }
        };
        Ok(Plan::change(Work { edit, changes }, preview).creates(Prerequisite::path(name)))
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let permissions = self.ownership.with_mode(self.file_mode);
        if host.exists(&self.name) {
            permissions.enforce(host, &self.name, true)?;
        } else {
            host.write_from(&self.name, std::io::empty(), permissions.resolve(host)?)?;
        }
        let Some(edit) = work.edit else {
            return Ok(self
                .name
                .done("was created or had its permissions set", work.changes)
                .noticeable());
        };
        self.change.save(host, &edit)?;
        Ok(self.name.done("was edited", work.changes))
    }
}

impl Function for LineFunction {
    fn call(self, cx: &Call) -> Result<Value> {
        if self.change.quiet && !cx.host.is_file(&self.path) {
            return Ok(false.into());
        }
        let document = Document::open(cx.host, &self.path, None)?;
        let Some(edit) = self.change.edit(document, &OtherEditors::default())? else {
            return Ok(false.into());
        };
        if !cx.settings().run.test {
            self.change.save(&cx.host_mut()?, &edit)?;
        }
        Ok(edit.returned(cx, self.change.show_changes))
    }
}
