//! Replacing the matches of a regular expression in such a way that a second run finds no work.

use salar_data::regex::{self, Flags, Match, Pattern, Replacement};
use salar_data::{Result, error};

use super::words::is_whole;

/// How often a replacement that leaves new matches is repeated.
const ROUNDS: usize = 100;

/// A `Substitution` replaces the matches of a regular expression.
pub struct Substitution {
    pub pattern: Pattern,
    replacement: Replacement,
    flags: Flags,
    /// How many matches to replace; 0 replaces all.
    count: usize,
}

impl Substitution {
    pub fn new(pattern: &str, flags: Flags, repl: &str, count: usize) -> Result<Self> {
        let pattern = Pattern::new(pattern, flags)?;
        Ok(Self { replacement: Replacement::parse(repl, &pattern)?, pattern, flags, count })
    }

    /// Makes one pass as `sed` does, and returns the new text and how many matches there were.
    pub fn apply(&self, text: &str) -> Result<(String, usize)> {
        self.pattern.sub_with(text, self.count, |found, out| self.replacement.expand(found, out))
    }

    /// Substitutes as [`Substitution::apply`] does, but with a result that the next run leaves as
    /// it is. Only a `count` can leave matches to that run.
    pub fn settle(&self, text: &str) -> Result<(String, usize)> {
        let (once, matches) = self.apply(text)?;
        if self.is_final(text, &once)? {
            return Ok((once, matches));
        }
        let mut text = text.to_owned();
        for _ in 0..ROUNDS {
            let next = self.apply_where_needed(&text)?;
            if self.count > 0 {
                return Ok((next, matches));
            }
            if next == text {
                let (again, _) = self.apply(&next)?;
                // The next run would make this pass, and take it for the only one needed.
                if again != next && self.is_final(&next, &again)? {
                    break;
                }
                return Ok((next, matches));
            }
            if next.len() > 2 * once.len().max(text.len() / 2) {
                break;
            }
            text = next;
        }
        Err(error!("`pattern` matches what `repl` makes of it, so every run would change the file")
            .hint("make the pattern match only what is still to change, or add `unless`"))
    }

    /// Tells whether a further pass leaves `once`, the result of one pass over `text`, as it is.
    fn is_final(&self, text: &str, once: &str) -> Result<bool> {
        Ok(once == text || self.apply(once)?.0 == once)
    }

    fn apply_where_needed(&self, text: &str) -> Result<String> {
        let replace = |found: &Match, out: &mut String| {
            let mut new = String::new();
            self.replacement.expand(found, &mut new)?;
            out.push_str(if self.is_replaced(text, found, &new)? { found.as_str() } else { &new });
            Ok(())
        };
        Ok(self.pattern.sub_with(text, self.count, replace)?.0)
    }

    /// Tells whether a match is the work of an earlier run, which `new` would only add to again.
    fn is_replaced(&self, text: &str, found: &Match, new: &str) -> Result<bool> {
        let old = found.as_str();
        if new.len() <= old.len() {
            return Ok(false);
        }
        // The match is a part of its replacement, as with `foo` and `foobar`.
        let mut starts = found.end().saturating_sub(new.len())..=found.start();
        if starts.any(|start| text.as_bytes()[start..].starts_with(new.as_bytes())) {
            return Ok(true);
        }
        // The match has taken in what was added, as with `(.*)` and `\1 quiet`.
        let groups: Vec<_> = self.replacement.parts().iter().map(|(_, group)| *group).collect();
        if groups.is_empty() || !groups.is_sorted_by(|a, b| a < b) {
            return Ok(false);
        }
        let (old_words, new_words) = (words(old), words(new));
        // `-p 1` is not in `-p 2 -n 1`.
        let has_in_a_row = |text: &str| old_words.join(" ").contains(&words(text).join(" "));
        if new_words.len() > old_words.len()
            && new_words.iter().all(|it| old_words.contains(it))
            && self.replacement.parts().iter().all(|(before, _)| has_in_a_row(before))
            && has_in_a_row(self.replacement.tail())
        {
            return Ok(true);
        }
        self.shape().map_or(Ok(false), |shape| Ok(shape.full_match(old)?.is_some()))
    }

    /// Tells whether `text` has the replacement where a match could have been.
    pub fn has_replacement(&self, text: &str) -> Result<bool> {
        let Some(shape) = self.shape() else { return Ok(false) };
        let source = self.pattern.as_str();
        let takes_the_rest = source.ends_with(['$', '*', '+']);
        for found in shape.find_iter(text) {
            let found = found?;
            let head = text[..found.start()].rsplit('\n').next().unwrap_or_default();
            let tail = text[found.end()..].split('\n').next().unwrap_or_default();
            let head_fits =
                if is_anchored(source) { head.is_empty() } else { !head.contains(['#', ';']) };
            let tail_fits = !takes_the_rest || tail.is_empty() || found.as_str().ends_with('\n');
            let is_text = !found.as_str().trim().is_empty();
            if is_text && head_fits && tail_fits && is_whole(text, found.start()..found.end()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the replacement where there is no match, unless it names a group that could be
    /// anything.
    pub fn text_without_match(&self) -> Option<String> {
        let groups = group_sources(self.pattern.as_str());
        let mut text = String::new();
        for (before, group) in self.replacement.parts() {
            let source = *groups.get(*group)?;
            text += before;
            if !source.contains(|c| r"^$*+?()[{|\.".contains(c)) {
                text += source;
            } else if ![r"\s*", " *", r"[ \t]*"].contains(&source.trim_start_matches('^')) {
                return None;
            }
        }
        Some(text + self.replacement.tail())
    }

    /// Returns a pattern for whatever the replacement can be.
    fn shape(&self) -> Option<Pattern> {
        let groups = group_sources(self.pattern.as_str());
        let mut shape = String::new();
        for (before, group) in self.replacement.parts() {
            shape += &format!("{}(?:{})", regex::escape(before), groups.get(*group)?);
        }
        Pattern::new(&(shape + &regex::escape(self.replacement.tail())), self.flags).ok()
    }
}

/// Tells whether a regular expression ties its match to the start of a line.
pub fn is_anchored(source: &str) -> bool {
    source.replace("[^", "").replace(r"\^", "").contains('^')
}

fn words(text: &str) -> Vec<&str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"',:;()[]".contains(c));
    words.filter(|word| !word.is_empty()).collect()
}

/// Returns the text of each group of a valid regular expression. Group 0 is all of it.
fn group_sources(source: &str) -> Vec<&str> {
    let mut groups = vec![source];
    let mut open = Vec::new();
    let (mut chars, mut class_start) = (source.char_indices(), None);
    while let Some((at, c)) = chars.next() {
        let rest = &source[at + c.len_utf8()..];
        match (c, class_start) {
            ('\\', _) => _ = chars.next(),
            (']', Some(start)) if at > start => class_start = None,
            (_, Some(_)) => {}
            ('[', None) => class_start = Some(at + 1 + usize::from(rest.starts_with('^'))),
            ('(', None) if rest.starts_with('?') && !rest.starts_with("?P<") => open.push(None),
            ('(', None) => {
                let name = if rest.starts_with('?') { rest.find('>') } else { None };
                open.push(Some((groups.len(), at + 1 + name.map_or(0, |end| end + 1))));
                groups.push("");
            }
            (')', None) => {
                if let Some(Some((number, start))) = open.pop() {
                    groups[number] = source.get(start..at).unwrap_or_default();
                }
            }
            _ => {}
        }
    }
    groups
}
