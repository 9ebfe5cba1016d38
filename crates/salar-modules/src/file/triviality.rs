//! Changes that are made but are not worth a restart.

use salar_data::{Arguments, Map, Str};

#[derive(Arguments)]
pub struct Triviality {
    /// Lines that only move do not set off `watch`, `onchanges` or `prereq`. The other two `ignore`
    /// arguments imply it.
    #[arg(default)]
    ignore_ordering: bool,
    /// Nor does white space at the ends of lines.
    #[arg(default)]
    ignore_whitespace: bool,
    /// Nor does what follows one of these marks on a line.
    ignore_comment_characters: Vec<Str>,
}

impl Triviality {
    /// Tells whether `changes` is only a diff, and one of nothing that matters.
    pub fn covers(&self, changes: &Map) -> bool {
        let is_on = self.ignore_ordering
            || self.ignore_whitespace
            || !self.ignore_comment_characters.is_empty();
        let diff = changes.get("diff").filter(|_| is_on && changes.len() == 1);
        let hunks = diff.as_ref().and_then(|diff| diff.as_str()?.strip_prefix("--- \n+++ \n"));
        hunks.is_some_and(|hunks| self.side(hunks, '-') == self.side(hunks, '+'))
    }

    fn side<'a>(&self, hunks: &'a str, sign: char) -> Vec<&'a str> {
        let rule_lines = |line: &'a str| {
            let marks = self.ignore_comment_characters.iter().filter(|mark| !mark.is_empty());
            let end = marks.filter_map(|mark| line.find(mark.as_str())).min();
            let line = &line[..end.unwrap_or(line.len())];
            if self.ignore_whitespace { line.trim() } else { line }
        };
        let lines = hunks.split_inclusive('\n').filter_map(|line| line.strip_prefix(sign));
        let mut lines: Vec<_> = lines.map(rule_lines).filter(|line| !line.is_empty()).collect();
        lines.sort_unstable();
        lines
    }
}
