//! apt refuses all its sources when an entry lacks the `signed-by` or `trusted` of an earlier
//! one with the same address and suite.

use std::path::Path;

use salar_data::{Result, error};

use crate::pkgrepo::entry::{Entry, has};
use crate::pkgrepo::sources::{List, MAIN};

const OPTIONS: [&str; 2] = ["signed-by", "trusted"];

/// Returns the options that `entry` must have at a place, which is a list and an index in it.
/// The list `cleaned` is about to lose its other entries.
pub fn demanded(
    lists: &[List],
    place: (usize, usize),
    entry: &Entry,
    cleaned: Option<usize>,
) -> Vec<(String, String)> {
    let order = |(file, index): (usize, usize)| {
        let path = &lists[file].path;
        (path != Path::new(MAIN), path.as_os_str(), index)
    };
    let is_same_release = |other: &Entry| {
        entry.uris.iter().all(|uri| has(&other.uris, uri))
            && entry.suites.iter().all(|suite| has(&other.suites, suite))
    };
    let mut demands = Entry::default();
    for (file, list) in lists.iter().enumerate().filter(|(file, _)| Some(*file) != cleaned) {
        for (index, other) in list.entries() {
            if other.disabled || !is_same_release(other) || order((file, index)) >= order(place) {
                continue;
            }
            for (name, value) in other.options.iter().filter(|(it, _)| OPTIONS.contains(&&**it)) {
                demands.set_option(name, value);
            }
        }
    }
    demands.options
}

/// Gives the entry at a place the options that apt demands and that it lacks.
pub fn inherit(lists: &mut [List], place: (usize, usize), cleaned: Option<usize>) -> Result<()> {
    let (file, index) = place;
    let Some(mut entry) = lists[file].items[index].entry.clone().filter(|it| !it.disabled) else {
        return Ok(());
    };
    let mut lacking = demanded(lists, place, &entry, cleaned);
    lacking.retain(|(name, _)| entry.option(name).is_none());
    for (name, value) in lacking {
        if value.contains("-----BEGIN") {
            return Err(error!(
                "an earlier entry of this repository holds its key, and apt wants it in this one too"
            )
            .hint("add the component to that entry, by naming it beside one that the entry has"));
        }
        entry.set_option(&name, &value.split_whitespace().collect::<Vec<_>>().join(","));
    }
    lists[file].replace(index, vec![entry]);
    Ok(())
}
