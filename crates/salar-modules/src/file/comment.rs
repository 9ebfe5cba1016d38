use salar_data::Result;
use salar_data::regex::Flags;
use salar_engine::{Arguments, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::commenting::{Commenting, Parts};
use super::document::Document;
use super::path::UserPath;
use super::replace::search;

/// Comment out the lines of a file that match a regular expression.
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

impl Comment {
    fn commented(&self) -> String {
        let Parts { flags, mark, core, .. } = self.commenting.parts();
        format!("{flags}{mark}{core}")
    }
}

impl State for Comment {
    type Work = Document;

    fn check(&self, cx: &Step) -> Result<Plan<Document>> {
        let document = Document::open(cx.host, self.name.absolute()?, None)?;
        let has = |pattern: &str| search(&document.text, pattern, Flags::MULTILINE);
        let Parts { flags, mark, core, .. } = self.commenting.parts();
        if has(&format!(r"{flags}^(?!\s*{mark})\s*{core}"))? {
            Ok(self.commenting.plan(document))
        } else if has(&self.commented())? {
            Ok(self.name.unchanged("has the lines commented out"))
        } else if self.ignore_missing {
            Ok(self.name.unchanged("has no such line, and `ignore_missing` is on"))
        } else {
            Err(self.commenting.not_found(&self.name))
        }
    }

    fn apply(&self, document: Document, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.commenting.apply(host, document, true, &self.commented())
    }
}
