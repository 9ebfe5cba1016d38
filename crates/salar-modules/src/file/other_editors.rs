//! The other states of a run that edit the same file, which an editor must not work against.

use std::cell::OnceCell;
use std::collections::HashSet;

use salar_data::{Map, Str};
use salar_engine::Step;

use super::markers::{DEFAULT_END, DEFAULT_START};
use super::words::has_whole;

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
    /// Prepares to ask about the other states that edit the file. Nothing is looked up until it is
    /// asked for.
    pub fn of(step: &'a Step<'a>) -> Self {
        Self { step: Some(step), lines: OnceCell::new() }
    }

    /// Tells whether any other state edits the file.
    pub fn exist(&self) -> bool {
        self.declarations().next().is_some()
    }

    /// Tells whether one of the other states puts this line into the file.
    pub fn declare(&self, line: &str) -> bool {
        let gather = || {
            let texts = self.values(&TEXTS);
            texts.iter().flat_map(|text| text.lines()).map(|line| line.trim().to_owned()).collect()
        };
        self.lines.get_or_init(gather).contains(line.trim())
    }

    /// Returns the markers of the other states' blocks.
    pub fn markers(&self) -> Vec<Str> {
        self.values(&["marker_start", "marker_end"])
    }

    /// Returns the indexes of the lines of `text` that are the content of a block that a later
    /// state keeps.
    pub fn lines_of_later_blocks(&self, text: &str) -> Vec<usize> {
        let Some(step) = self.step else { return Vec::new() };
        let order = |low: &Map| low.get("order").and_then(|order| order.as_float());
        let is_later = |id: &Str, low: &Map| {
            order(low) > order(&step.chunk.low) || step.dependents().any(|it| it.id == *id)
        };
        let mut indexes = Vec::new();
        let blocks = step.namesakes().filter(|it| it.function == "blockreplace");
        for block in blocks.filter(|it| is_later(&it.id, &it.low)) {
            let argument =
                |name, default: &str| block.low.get(name).map_or(default.into(), |it| it.to_str());
            let start = argument("marker_start", DEFAULT_START);
            let end = argument("marker_end", DEFAULT_END);
            let content = argument("content", "");
            let mut lines = text.lines().enumerate();
            lines.find(|(_, line)| has_whole(line, start.trim()));
            let inside = lines.take_while(|(_, line)| !has_whole(line, end.trim()));
            let declared = inside.filter(|(_, line)| content.lines().any(|it| it == *line));
            indexes.extend(declared.map(|(index, _)| index));
        }
        indexes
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
