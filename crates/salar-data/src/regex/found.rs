//! A match of a regular expression, and its groups.

use std::ops::Range;

/// A match of a regular expression. Offsets are in bytes, and group 0 is the whole of it.
#[derive(Clone, Debug)]
pub struct Match<'t> {
    text: &'t str,
    spans: Vec<Option<Range<usize>>>,
}

impl<'t> Match<'t> {
    pub(super) fn new(text: &'t str, spans: Vec<Option<Range<usize>>>) -> Self {
        Self { text, spans }
    }

    pub fn start(&self) -> usize {
        self.span(0).unwrap_or_default().start
    }

    pub fn end(&self) -> usize {
        self.span(0).unwrap_or_default().end
    }

    pub fn as_str(&self) -> &'t str {
        self.group(0).unwrap_or_default()
    }

    pub fn span(&self, group: usize) -> Option<Range<usize>> {
        self.spans.get(group)?.clone()
    }

    /// Returns the text of a group, or `None` if the group took no part in the match.
    pub fn group(&self, group: usize) -> Option<&'t str> {
        self.text.get(self.span(group)?)
    }

    /// Returns every group from the first on.
    pub fn groups(&self) -> impl Iterator<Item = Option<&'t str>> {
        (1..self.spans.len()).map(|group| self.group(group))
    }
}
