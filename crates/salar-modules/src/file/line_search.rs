//! What `file.line` takes for the line that its arguments name.

use salar_data::Result;
use salar_data::regex::{Flags, Pattern};

use super::words::{has_whole, is_whole};

const SPECIAL: [char; 11] = ['^', '$', '*', '+', '?', '(', '[', '{', '|', '\\', '.'];

/// `Sought` is text to look for in a line, which may also be a regular expression.
pub struct Sought<'a> {
    text: &'a str,
    pattern: Option<Pattern>,
    reach: Reach,
}

/// A `Reach` says how much of a line a match must be.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Anywhere,
    WholeWords,
    /// The text must be whole words, and the regular expression the whole line.
    WholeLine,
}

impl<'a> Sought<'a> {
    /// Reads a `match`, `before` or `after`: a regular expression, or any piece of a line.
    pub fn pattern(text: &'a str) -> Result<Self> {
        let pattern = text.contains(SPECIAL).then(|| Pattern::new(text, Flags::DOTALL));
        Ok(Self { text, pattern: pattern.transpose()?, reach: Reach::Anywhere })
    }

    /// Prepares a search for text that is whole words of a line.
    pub fn words(text: &'a str) -> Self {
        Self { text: text.trim(), pattern: None, reach: Reach::WholeWords }
    }

    /// Prepares a search for the `content` to delete. Salt also takes it for a regular expression,
    /// but as one, a line such as `[main]` or `a || b` would match nearly every other.
    pub fn content(text: &'a str) -> Self {
        let text = text.trim();
        let has_syntax = [".*", ".+", "]*", "]+", "\\"].iter().any(|it| text.contains(it));
        let is_meant_as_pattern =
            text.starts_with('^') || (!text.contains('|') && (has_syntax || text.ends_with('$')));
        let may_be_pattern =
            is_meant_as_pattern || text.contains(|c| c != '.' && SPECIAL.contains(&c));
        let pattern = may_be_pattern.then(|| Pattern::new(text, Flags::DOTALL).ok()).flatten();
        let reach = if is_meant_as_pattern { Reach::WholeWords } else { Reach::WholeLine };
        Self { text, pattern, reach }
    }

    /// Narrows the search to whole words, if it is for plain text that is whole words of the
    /// replacing `content`.
    pub fn replaced_by(mut self, content: &str) -> Self {
        let plain = self.text.trim_start_matches('^');
        if !plain.contains(|c| c != '.' && SPECIAL.contains(&c)) && has_whole(content, plain) {
            self.reach = Reach::WholeWords;
        }
        self
    }

    pub fn is_in(&self, line: &str) -> Result<bool> {
        if self.text.is_empty() {
            return Ok(false);
        }
        let has_text = match self.reach {
            Reach::Anywhere => line.contains(self.text),
            Reach::WholeWords | Reach::WholeLine => has_whole(line, self.text),
        };
        let Some(pattern) = self.pattern.as_ref().filter(|_| !has_text) else {
            return Ok(has_text);
        };
        match self.reach {
            Reach::Anywhere => pattern.is_found(line),
            Reach::WholeLine => {
                let line = line.trim();
                Ok(!line.is_empty() && pattern.full_match(line)?.is_some())
            }
            Reach::WholeWords => {
                for found in pattern.find_iter(line) {
                    let found = found?;
                    if is_whole(line, found.start()..found.end()) {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
        }
    }

    /// Returns the indexes of the lines that hold what is sought.
    pub fn among(&self, lines: &[String]) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            if self.is_in(line)? {
                found.push(index);
            }
        }
        Ok(found)
    }
}
