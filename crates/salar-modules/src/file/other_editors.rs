//! The other states of a run that edit the same file, which an editor must not work against.

use std::cell::OnceCell;
use std::collections::HashSet;

use salar_data::{Map, Str};
use salar_engine::Step;

/// The arguments in which editors give text for the file.
const TEXTS: [&str; 6] =
    ["content", "text", "repl", "not_found_content", "marker_start", "marker_end"];

/// An execution function has no other editors, which is the default.
#[derive(Default)]
pub struct OtherEditors<'a> {
    step: Option<&'a Step<'a>>,
    lines: OnceCell<HashSet<String>>,
}

impl<'a> OtherEditors<'a> {
    /// Nothing is looked up until it is asked for.
    pub fn of(step: &'a Step<'a>) -> Self {
        Self { step: Some(step), lines: OnceCell::new() }
    }

    pub fn exist(&self) -> bool {
        self.declarations().next().is_some()
    }

    /// Whether one of them puts this line into the file.
    pub fn declare(&self, line: &str) -> bool {
        let gather = || {
            let texts = self.values(&TEXTS);
            texts.iter().flat_map(|text| text.lines()).map(|line| line.trim().to_owned()).collect()
        };
        self.lines.get_or_init(gather).contains(line.trim())
    }

    /// The markers of their blocks.
    pub fn markers(&self) -> Vec<Str> {
        self.values(&["marker_start", "marker_end"])
    }

    fn values(&self, arguments: &[&str]) -> Vec<Str> {
        let given =
            self.declarations().flat_map(|all| arguments.iter().filter_map(|it| all.get(it)));
        given.flat_map(|value| value.one_or_many()).map(|item| item.to_str()).collect()
    }

    fn declarations(&self) -> impl Iterator<Item = &'a Map> {
        let namesakes = self.step.into_iter().flat_map(|step| step.namesakes());
        namesakes.filter(|chunk| chunk.state == "file" || chunk.state == "ini").map(|it| &it.low)
    }
}
