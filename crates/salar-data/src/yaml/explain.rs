//! Says what is likely to be wrong with a document, in terms of what its writer did.

use std::ops::Range;

use super::parser::Problem;
use crate::{Error, Location, error};

pub(super) fn explain(
    Problem { message, offset, context }: &Problem,
    text: &str,
    place: &dyn Fn(Range<usize>) -> Location,
) -> Error {
    // These two are noticed some lines after their cause.
    let late = message.contains("expected ':'") || message.contains("end of stream");
    let at = context.as_ref().filter(|_| late).map_or(*offset, |(_, began)| *began);
    let context = context.as_ref().map_or(String::new(), |(doing, _)| format!(" {doing}"));
    let error = error!("invalid YAML: {message}{context}").at(place(at..at + 1));
    let (above, below) = text.split_at(text.floor_char_boundary(at));
    let mut lines_above = above.rsplit('\n');
    let line = [lines_above.next(), below.lines().next()].map(Option::unwrap_or_default).concat();
    let pasted = [Some(line.as_str()), lines_above.next()].into_iter().flatten().any(|line| {
        line.contains(":\u{a0}")
            || line.contains("-\u{a0}")
            || line.trim_start_matches(' ').starts_with('\u{a0}')
    });
    let hint = match below.chars().next() {
        _ if line.starts_with("```") => "remove the Markdown fence",
        _ if pasted => PASTED,
        Some('\t') => "indent with spaces, not tabs",
        Some(':') => "check the indentation, or quote text that holds `: `",
        Some('%' | '@' | '`') => "quote text that starts with this character",
        _ if context.contains("block") && message.starts_with("did not find") => {
            "check the indentation and the quotes"
        }
        _ => return error,
    };
    error.hint(hint)
}

const PASTED: &str =
    "there is a no-break space (U+00A0) here or on the line before; use a plain one";

/// Warns of a key that was read as part of a scalar. `key: value` with a no-break space is valid
/// YAML, but is one piece of text.
pub(super) fn warn_of_hidden_key(plain: &str, place: impl FnOnce() -> Location) {
    if plain.split_once(":\u{a0}").is_some_and(|(key, _)| !key.contains(char::is_whitespace)) {
        let place = place();
        log::warn!(
            "{}: in line {} of its YAML a no-break space (U+00A0) follows a colon, which makes text of a key and its value",
            place.source.name,
            place.line()
        );
    }
}
