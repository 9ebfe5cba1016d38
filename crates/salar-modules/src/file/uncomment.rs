use salar_data::{Arguments, Result};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::commenting::Commenting;
use super::document::{Document, Edit};
use super::path::UserPath;

/// Take the comment mark off the lines of a file that match a regular expression.
#[derive(Arguments)]
pub struct Uncomment {
    /// The absolute path of the file.
    name: UserPath,
    #[arg(flatten)]
    commenting: Commenting,
}

impl State for Uncomment {
    type Work = Edit;
    const EDITS: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Edit>> {
        let document = Document::open(cx.host, self.name.absolute()?, None)?;
        let lines = self.commenting.lines(false)?;
        let (text, _) = lines.rewrite(&document.text, &[])?;
        let has_one_done = lines.has_one_done(&text)?;
        match document.revise(text)? {
            Some(edit) => Ok(self.commenting.plan(edit)),
            None if has_one_done => Ok(self.name.unchanged("has the lines uncommented")),
            None => Err(self.commenting.not_found(&self.name)),
        }
    }

    fn apply(&self, edit: Edit, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.commenting.apply(host, &edit)
    }
}
