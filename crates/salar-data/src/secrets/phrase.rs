//! Finds a secret by its words, whatever quoting, escaping or folding has put between them.

use std::ops::Range;

/// With fewer letters and digits, the words of a secret could meet by chance.
const FEWEST: usize = 8;
/// The most bytes between two words, which leaves room for a deep indentation.
const WIDEST_GAP: usize = 120;

fn words(secret: &str) -> impl Iterator<Item = &str> {
    secret.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

/// Returns the first word of a secret that has several, and that is long enough to be found so.
pub(super) fn first_word(secret: &str) -> Option<&str> {
    // Joined only by these, its words are written as they are by every kind of quoting.
    let is_tame = secret.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let is_long =
        words(secret).nth(1).is_some() && words(secret).map(str::len).sum::<usize>() >= FEWEST;
    words(secret).next().filter(|_| is_long && !is_tame && !secret.contains('\n'))
}

/// Returns the length of the escape that `text` starts with, such as `%27`, `\xc3` or `&amp;`.
fn escape(text: &[u8]) -> Option<usize> {
    let digits = |from: usize, count: usize| {
        text.get(from..from + count)?.iter().all(u8::is_ascii_hexdigit).then_some(from + count)
    };
    match text {
        [b'%', ..] => digits(1, 2),
        [b'\\', b'x', ..] => digits(2, 2),
        [b'\\', b'u', ..] => digits(2, 4),
        [b'\\', b'n' | b't', ..] => Some(2),
        [b'&', rest @ ..] => rest.iter().take(6).position(|byte| *byte == b';').map(|at| at + 2),
        _ => None,
    }
}

/// Returns the stretch from `start` that holds all the words of a secret, if they stand there.
pub(super) fn extent(text: &[u8], start: usize, secret: &str) -> Option<Range<usize>> {
    let mut at = start;
    for (index, word) in words(secret).enumerate() {
        let gap = at;
        let is_there = |at: usize| {
            text.get(at..at + word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()))
        };
        while !is_there(at) || (index > 0 && at == gap) {
            let byte = text.get(at).filter(|_| at - gap < WIDEST_GAP)?;
            if byte.is_ascii_alphanumeric() {
                return None;
            }
            // What looks like an escape may be a mark of the secret's own, and its next word.
            at += if is_there(at + 1) { 1 } else { escape(&text[at..]).unwrap_or(1) };
        }
        at += word.len();
    }
    Some(start..at)
}
