use salar_data::{Arguments, Result};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::commenting::Commenting;
use super::document::{Document, Edit};
use super::other_editors::OtherEditors;
use super::path::UserPath;

/// Comment out the lines of a file that match a regular expression.
///
/// A line that a later `file.blockreplace` keeps in its block is left as it is.
#[derive(Arguments)]
pub struct Comment {
    /// The absolute path of the file.
    name: UserPath,
    #[arg(flatten)]
    commenting: Commenting,
    /// Succeed when there is no such line, commented or not.
    #[arg(default)]
    ignore_missing: bool,
}

impl State for Comment {
    type Work = Edit;
    const EDITS: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Edit>> {
        let document = Document::open(cx.host, self.name.absolute()?, None)?;
        let lines = self.commenting.lines(true)?;
        let (mut text, _) = lines.rewrite(&document.text, &[])?;
        let has_one_done = lines.has_one_done(&text)?;
        if text != document.text {
            // The block's state would bring such a line back, so that both would change on every run.
            let spared = OtherEditors::of(cx).lines_of_later_blocks(&document.text);
            (text, _) = lines.rewrite(&document.text, &spared)?;
        }
        match document.revise(text)? {
            Some(edit) => Ok(self.commenting.plan(edit)),
            None if has_one_done => Ok(self.name.unchanged("has the lines commented out")),
            None if self.ignore_missing => {
                Ok(self.name.unchanged("has no such line, and `ignore_missing` is on"))
            }
            None => Err(self.commenting.not_found(&self.name)),
        }
    }

    fn apply(&self, edit: Edit, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.commenting.apply(host, &edit)
    }
}
