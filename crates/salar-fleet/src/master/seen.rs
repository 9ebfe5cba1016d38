//! What has come lately, to tell when it comes again.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

/// The most entries of one generation. More shorten the time for which they are remembered.
const MOST: usize = 2_000_000;

/// A sender's id, and the word that it chose.
type Entry<'a> = (&'a str, &'a str);

/// A set that forgets old entries, kept as two generations of hashes.
#[derive(Default)]
pub(super) struct Seen {
    hasher: RandomState,
    begun: Option<Instant>,
    young: HashSet<u64>,
    old: HashSet<u64>,
}

impl Seen {
    pub(super) fn has(&self, entry: Entry) -> bool {
        let digest = self.hasher.hash_one(entry);
        self.young.contains(&digest) || self.old.contains(&digest)
    }

    /// Remembers an entry for at least `lifetime`.
    pub(super) fn add(&mut self, entry: Entry, lifetime: Duration) {
        if self.begun.is_none_or(|begun| begun.elapsed() > lifetime) || self.young.len() >= MOST {
            (self.old, self.begun) = (std::mem::take(&mut self.young), Some(Instant::now()));
        }
        self.young.insert(self.hasher.hash_one(entry));
    }
}
