//! Python's `fnmatch`: `*`, `?`, `[abc]` and `[!a-z]`. Nothing is special about `/`, `.` or `\`.

mod index;

pub use index::GlobIndex;

/// Tells whether a pattern can match any text but itself.
pub fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

/// Takes time in proportion to the product of the two lengths at worst.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern, text.chars());
    // Only the latest star ever needs to take more.
    let mut star = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            star = Some((rest, text.clone()));
            continue;
        }
        let Some(c) = text.next() else { return pattern.is_empty() };
        match (step(pattern, c), &mut star) {
            (Some(rest), _) => pattern = rest,
            (None, Some((rest, from))) => {
                from.next();
                (pattern, text) = (rest, from.clone());
            }
            (None, None) => return false,
        }
    }
}

/// Matches as Salt's lists of allowed and forbidden names do: by a glob, or whole by a regular
/// expression.
pub fn matches_or_regex(pattern: &str, text: &str) -> bool {
    use crate::regex::{Flags, Pattern};
    let is_whole = |pattern: Pattern| matches!(pattern.full_match(text), Ok(Some(_)));
    matches(pattern, text) || Pattern::new(pattern, Flags::NONE).is_ok_and(is_whole)
}

/// Returns the rest of the pattern, if its first element matches `c`.
fn step(pattern: &str, c: char) -> Option<&str> {
    let mut rest = pattern.chars();
    let first = rest.next()?;
    if first == '['
        && let Some((found, rest)) = class(rest.as_str(), c)
    {
        return found.then_some(rest);
    }
    (first == '?' || first == c).then_some(rest.as_str())
}

/// Tells whether `c` is in the class, and what follows the class. Returns `None` if the class is
/// never closed.
fn class(pattern: &str, c: char) -> Option<(bool, &str)> {
    let (negated, pattern) =
        pattern.strip_prefix('!').map_or((false, pattern), |rest| (true, rest));
    let (end, _) = pattern.char_indices().skip(1).find(|(_, c)| *c == ']')?;
    let mut members = pattern[..end].chars();
    let mut found = false;
    while let Some(low) = members.next() {
        let mut ahead = members.clone();
        if let (Some('-'), Some(high)) = (ahead.next(), ahead.next()) {
            found |= (low..=high).contains(&c);
            members = ahead;
        } else {
            found |= low == c;
        }
    }
    Some((found != negated, &pattern[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_as_python_does() {
        for (pattern, text) in [
            ("web*", "web/1.x"),
            ("*", ""),
            ("?é*b", "aéxbb"),
            ("[!a-c]", "d"),
            ("[]-]", "-"),
            ("[a", "[a"),
            ("a\\*", "a\\b"),
        ] {
            assert!(matches(pattern, text), "{pattern}");
        }
        for (pattern, text) in
            [("web", "Web"), ("?", ""), ("[z-a]", "b"), ("[^a]", "b"), ("*a", "ab")]
        {
            assert!(!matches(pattern, text), "{pattern}");
        }
    }

    #[test]
    fn many_stars_do_not_backtrack_without_end() {
        assert!(!matches(&("*a".repeat(100) + "b"), &"a".repeat(1000)));
    }
}
