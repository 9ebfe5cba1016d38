//! Finding text in a line as whole words, so that `web1` is not taken for `web10`.

use std::ops::Range;

/// Returns where `sought` first stands in `line` without being part of a longer word.
pub fn find_whole(line: &str, sought: &str) -> Option<usize> {
    let mut starts = line.match_indices(sought).map(|(start, _)| start);
    starts.find(|start| is_whole(line, *start..start + sought.len()))
}

pub fn has_whole(line: &str, sought: &str) -> bool {
    find_whole(line, sought).is_some()
}

/// Tells whether a stretch of `line` neither starts nor ends inside a word.
pub fn is_whole(line: &str, span: Range<usize>) -> bool {
    let (before, text) = (&line[..span.start], &line[span.clone()]);
    let starts_inside = continues(text.chars().next(), before.chars().rev(), is_path(text));
    !starts_inside && ends_whole(line, span)
}

/// Tells whether a stretch of `line` does not end inside a word.
pub fn ends_whole(line: &str, span: Range<usize>) -> bool {
    let (text, after) = (&line[span.clone()], &line[span.end..]);
    // `/srv/old/` is the same path as `/srv/old`.
    let after = after
        .strip_prefix('/')
        .filter(|it| it.chars().next().is_none_or(char::is_whitespace))
        .unwrap_or(after);
    !continues(text.chars().next_back(), after.chars(), is_path(text))
}

fn is_path(text: &str) -> bool {
    text.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
}

/// Tells whether the word that has `edge` at one end goes on into the characters `beyond` it. A dot
/// or a hyphen between letters is part of a word, as in a host's name, and so is a slash in a path.
fn continues(edge: Option<char>, mut beyond: impl Iterator<Item = char>, is_path: bool) -> bool {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_' || (is_path && c == '/');
    let next = match beyond.next() {
        Some('.' | '-') => beyond.next(),
        other => other,
    };
    edge.is_some_and(is_letter) && next.is_some_and(is_letter)
}
