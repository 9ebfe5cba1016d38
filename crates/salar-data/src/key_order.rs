//! The order in which Python's serialisers sort the keys of a map.

use std::cmp::Ordering;

use crate::{Entries, Value};

/// Sorts the entries by key. Returns `None` if Python cannot compare the keys, as when some are
/// text and some are numbers.
pub(crate) fn sorted(entries: &Entries) -> Option<Vec<(&Value, &Value)>> {
    let mut pairs: Vec<_> = entries.iter().collect();
    let all = |test: fn(&Value) -> bool| entries.keys().all(test);
    if all(|key| key.as_str().is_some()) {
        pairs.sort_by_key(|(key, _)| key.as_str());
    } else if all(|key| key.as_int().is_some()) {
        pairs.sort_by_key(|(key, _)| key.as_int());
    } else if all(|key| key.as_float().is_some_and(|number| !number.is_nan())) {
        pairs
            .sort_by(|a, b| a.0.as_float().partial_cmp(&b.0.as_float()).unwrap_or(Ordering::Equal));
    } else if pairs.len() > 1 {
        return None;
    }
    Some(pairs)
}
