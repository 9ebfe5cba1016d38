use salar_data::Result;
use salar_data::regex::Flags;
use salar_engine::{Arguments, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::addition::{Addition, Work, has_words};
use super::content::diff_lines;
use super::document::Edit;
use super::encoding::split_lines;
use super::replace::search;
use crate::machine::end_line;

/// Add text at the end of a file, unless it is somewhere in it.
#[derive(Arguments)]
pub struct Append {
    #[arg(flatten)]
    addition: Addition,
    /// Overlook white space when looking for the text. Otherwise it is looked for as it is, and as
    /// a regular expression.
    #[arg(default = true)]
    ignore_whitespace: bool,
}

impl State for Append {
    type Work = Work;

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (document, lines) = self.addition.lacking(cx, |document, text| {
            Ok(if self.ignore_whitespace {
                has_words(&document.text, text)
            } else {
                // Text need not be a valid pattern.
                document.text.contains(text)
                    || search(&document.text, text, Flags::MULTILINE).unwrap_or(false)
            })
        })?;
        let mut text = document.text.clone();
        if !lines.is_empty() {
            end_line(&mut text);
        }
        self.addition.plan(document, text + &lines, diff)
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.addition.apply(work, host)
    }
}

/// Salt's form for this state: an empty line after each header, and no line break at the end.
fn diff(edit: &Edit) -> String {
    let lines = |text| split_lines(text).map(|line| format!("{line}\n")).collect::<Vec<_>>();
    let plain = diff_lines(&lines(&edit.document.text), &lines(&edit.text));
    let spaced = plain.split_terminator('\n').enumerate().map(|(index, line)| {
        if index < 2 || line.starts_with('@') { format!("{line}\n") } else { line.into() }
    });
    spaced.collect::<Vec<_>>().join("\n")
}
