//! The regular expressions in settings that grant or forbid. One that is faulty matches nothing.

use salar_data::glob;
use salar_data::regex::{Flags, Pattern};

/// Tells whether a regular expression matches at the start of a text.
pub(crate) fn matches_start(pattern: &str, text: &str) -> bool {
    Pattern::new(pattern, Flags::NONE).is_ok_and(|it| matches!(it.match_start(text), Ok(Some(_))))
}

/// Tells whether a regular expression matches all of a text.
pub(crate) fn matches_whole(pattern: &str, text: &str) -> bool {
    Pattern::new(pattern, Flags::NONE).is_ok_and(|it| matches!(it.full_match(text), Ok(Some(_))))
}

/// Tells whether a pattern matches all of a text, as a glob or as a regular expression.
pub(crate) fn matches_either_way(pattern: &str, text: &str) -> bool {
    glob::matches(pattern, text) || matches_whole(pattern, text)
}
