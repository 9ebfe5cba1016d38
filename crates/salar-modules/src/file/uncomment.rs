use salar_data::Result;
use salar_data::regex::Flags;
use salar_engine::{Arguments, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::commenting::{Commenting, Parts};
use super::document::Document;
use super::path::UserPath;
use super::replace::search;

/// Take the comment mark off the lines of a file that match a regular expression.
#[derive(Arguments)]
pub struct Uncomment {
    /// The absolute path of the file.
    name: UserPath,
    #[arg(flatten)]
    commenting: Commenting,
}

impl Uncomment {
    fn uncommented(&self) -> String {
        let Parts { flags, core, end, .. } = self.commenting.parts();
        format!("{flags}^[ \t]*{core}{end}")
    }
}

impl State for Uncomment {
    type Work = Document;

    fn check(&self, cx: &Step) -> Result<Plan<Document>> {
        let document = Document::open(cx.host, self.name.absolute()?, None)?;
        let has = |pattern: &str| search(&document.text, pattern, Flags::MULTILINE);
        let Parts { flags, mark, core, end } = self.commenting.parts();
        if has(&format!("{flags}{mark}[ \t]*{core}{end}"))? {
            Ok(self.commenting.plan(document))
        } else if has(&self.uncommented())? {
            Ok(self.name.unchanged("has the lines uncommented"))
        } else {
            Err(self.commenting.not_found(&self.name))
        }
    }

    fn apply(&self, document: Document, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.commenting.apply(host, document, false, &self.uncommented())
    }
}
