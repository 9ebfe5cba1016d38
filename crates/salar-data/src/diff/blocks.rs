//! Ratcliff and Obershelp's matching: keep the longest common run, then look on either side of it.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

/// After this many steps, what is still unmatched is shown as replaced whole.
const EFFORT: usize = 200_000_000;
/// In a text of this many lines, one that makes up over a hundredth of it cannot start a run.
const LONG_TEXT: usize = 200;

/// Lines of the old text, and the lines of the new one that take their place.
pub(super) struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// A run of lines that both texts have, with its start in each.
#[derive(Clone, Copy)]
struct Run {
    old: usize,
    new: usize,
    length: usize,
}

/// Returns the changes in order, with at least one common line between any two.
pub(super) fn changes(old: &[&str], new: &[&str]) -> Vec<Change> {
    let mut places: HashMap<&str, Vec<usize>> = HashMap::with_capacity(new.len());
    for (index, line) in new.iter().enumerate() {
        places.entry(line).or_default().push(index);
    }
    if new.len() >= LONG_TEXT {
        places.retain(|_, places| places.len() <= new.len() / 100 + 1);
    }
    let partners = old.iter().map(|line| places.get(line).map_or(&[][..], Vec::as_slice)).collect();
    let mut search = Search { partners, runs: vec![(0, 0); new.len() + 1], row: 0, steps: 0 };

    let mut changes = Vec::new();
    let mut pending = vec![(Change { old: 0..old.len(), new: 0..new.len() }, usize::MAX)];
    while let Some((region, bound)) = pending.pop() {
        let seed = search.longest(&region, bound);
        let run = grow(seed, &region, old, new);
        if run.length > 0 {
            let (old_end, new_end) = (run.old + run.length, run.new + run.length);
            let after = Change { old: old_end..region.old.end, new: new_end..region.new.end };
            let before = Change { old: region.old.start..run.old, new: region.new.start..run.new };
            pending.extend([(after, seed.length), (before, seed.length)]);
        } else if !region.old.is_empty() || !region.new.is_empty() {
            changes.push(region);
        }
    }
    changes
}

/// Takes in the equal lines at both ends, which were too frequent to be searched for.
fn grow(run: Run, region: &Change, old: &[&str], new: &[&str]) -> Run {
    let before = old[region.old.start..run.old]
        .iter()
        .rev()
        .zip(new[region.new.start..run.new].iter().rev());
    let back = before.take_while(|(a, b)| a == b).count();
    let onward = old[run.old..region.old.end].iter().zip(&new[run.new..region.new.end]);
    let forth = onward.take_while(|(a, b)| a == b).count();
    Run { old: run.old - back, new: run.new - back, length: back + forth }
}

/// The state of the search for common runs of lines.
struct Search<'a> {
    /// For each old line, where the new text has it.
    partners: Vec<&'a [usize]>,
    /// For each new line, counted from 1: the last row in which a run ended there, and its length.
    runs: Vec<(usize, usize)>,
    /// Counts old lines over all searches, so that `runs` never needs clearing.
    row: usize,
    steps: usize,
}

impl Search<'_> {
    /// Returns the earliest of the longest runs in a region, where none is longer than `bound`.
    fn longest(&mut self, region: &Change, bound: usize) -> Run {
        let mut best = Run { old: region.old.start, new: region.new.start, length: 0 };
        self.row += 1;
        for line in region.old.clone() {
            if best.length >= bound || self.steps > EFFORT {
                break;
            }
            self.row += 1;
            let partners = self.partners[line];
            let position = |limit| partners.partition_point(|partner| *partner < limit);
            let partners = &partners[position(region.new.start)..position(region.new.end)];
            self.steps += 1 + partners.len();
            // Going backwards reads the row before this one without overwriting it.
            for &partner in partners.iter().rev() {
                let (row, length) = self.runs[partner];
                let length = if row + 1 == self.row { length + 1 } else { 1 };
                self.runs[partner + 1] = (self.row, length);
                let run = Run { old: line + 1 - length, new: partner + 1 - length, length };
                if length > best.length || (length == best.length && run.old == best.old) {
                    best = run;
                }
            }
        }
        best
    }
}
