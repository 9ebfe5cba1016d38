use salar_data::{Arguments, Result};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::addition::{Addition, Work, has_words};
use super::document::Edit;

/// Add text at the start of a file, unless it is somewhere in it.
#[derive(Arguments)]
pub struct Prepend {
    #[arg(flatten)]
    addition: Addition,
    /// Add the text unless the file starts with exactly that.
    #[arg(default)]
    header: bool,
}

impl State for Prepend {
    type Work = Work;
    const EDITS: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.addition.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (document, mut lines) = self
            .addition
            .lacking(cx, |document, text| !self.header && has_words(&document.text, text))?;
        let head = document.text.lines().take(lines.lines().count());
        if self.header && head.eq(lines.lines()) {
            lines.clear();
        }
        lines += &document.text;
        self.addition.plan(document, lines, Edit::diff)
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.addition.apply(work, host)
    }
}
