use salar_data::{Arguments, Result};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::addition::{Addition, Work, has_words};
use super::content::diff_lines;
use super::document::Edit;
use super::encoding::split_lines;
use crate::support::text::end_line;

/// Add text at the end of a file, unless it is somewhere in it.
#[derive(Arguments)]
pub struct Append {
    #[arg(flatten)]
    addition: Addition,
    /// Overlook white space when looking for the text. Otherwise only the white space around
    /// it may differ.
    #[arg(default = true)]
    ignore_whitespace: bool,
}

impl State for Append {
    type Work = Work;
    const EDITS: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.addition.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (document, lines) = self.addition.lacking(cx, |document, text| {
            if self.ignore_whitespace {
                has_words(&document.text, text)
            } else {
                has_lines(&document.text, text)
            }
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

/// Tells whether whole lines of `file` are `text`, but for white space before and after it.
fn has_lines(file: &str, text: &str) -> bool {
    let text = text.lines().collect::<Vec<_>>().join("\n");
    let text = text.trim_end_matches(['\r', '\n']);
    let mut starts = file.match_indices(text).map(|(start, _)| start);
    starts.any(|start| {
        let head = file[..start].rsplit('\n').next().unwrap_or_default();
        let tail = file[start + text.len()..].split('\n').next().unwrap_or_default();
        head.trim_ascii().is_empty() && tail.trim_ascii().is_empty()
    })
}

/// Returns the diff in Salt's form for this state: an empty line after each header, and no line
/// break at the end.
fn diff(edit: &Edit) -> String {
    let lines = |text| split_lines(text).map(|line| format!("{line}\n")).collect::<Vec<_>>();
    let plain = diff_lines(&lines(&edit.document.text), &lines(&edit.text));
    let spaced = plain.split_terminator('\n').enumerate().map(|(index, line)| {
        if index < 2 || line.starts_with('@') { format!("{line}\n") } else { line.into() }
    });
    spaced.collect::<Vec<_>>().join("\n")
}
