//! Matches many globs against many names, without trying each name for each glob.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Str;

/// A glob whose first letters leave no more names than this needs no other help.
const FEW: usize = 32;
/// Sorting the endings of all names costs about as much as this many passes over them.
const PASSES: usize = 128;

/// A set of names that globs are matched against.
#[derive(Default)]
pub struct GlobIndex {
    /// The names are sorted.
    names: Vec<Str>,
    passes: AtomicUsize,
    /// Every ending of every name, sorted, as the number of the name and an offset in it.
    endings: OnceLock<Vec<(usize, usize)>>,
}

impl FromIterator<Str> for GlobIndex {
    fn from_iter<I: IntoIterator<Item = Str>>(names: I) -> Self {
        let mut names = Vec::from_iter(names);
        names.sort_unstable();
        names.dedup();
        Self { names, ..Self::default() }
    }
}

/// Returns the part of a sorted list whose texts begin with `start`.
fn beginning<'a, 'b, T>(sorted: &'a [T], start: &str, text: impl Fn(&T) -> &'b [u8]) -> &'a [T] {
    let rest = &sorted[sorted.partition_point(|it| text(it) < start.as_bytes())..];
    &rest[..rest.partition_point(|it| text(it).starts_with(start.as_bytes()))]
}

impl GlobIndex {
    /// Returns all the names, sorted.
    pub fn names(&self) -> &[Str] {
        &self.names
    }

    /// Returns the names that a glob matches, sorted.
    pub fn matching(&self, pattern: &str) -> Vec<&Str> {
        let mut names = self.candidates(pattern);
        names.retain(|name| super::matches(pattern, name));
        names
    }

    fn candidates(&self, pattern: &str) -> Vec<&Str> {
        // Whatever lies between the first and the last bracket may be part of a class.
        let before = pattern.split('[').next().unwrap_or_default();
        let after = pattern.rsplit_once(']').map_or("", |(_, after)| after);
        let literals = [before, after].into_iter().flat_map(|part| part.split(['*', '?', '[']));
        let start = literals.clone().next().unwrap_or_default();
        let rest = &self.names[self.names.partition_point(|name| name.as_str() < start)..];
        let by_start = &rest[..rest.partition_point(|name| name.starts_with(start))];
        if by_start.len() <= FEW || self.passes.fetch_add(1, Ordering::Relaxed) < PASSES {
            return by_start.iter().collect();
        }
        let ending = |(name, offset): &(usize, usize)| &self.names[*name].as_bytes()[*offset..];
        let endings = self.endings.get_or_init(|| {
            let of = |(number, name): (usize, &Str)| (0..name.len()).map(move |at| (number, at));
            let mut all: Vec<_> = self.names.iter().enumerate().flat_map(of).collect();
            all.sort_unstable_by(|a, b| ending(a).cmp(ending(b)));
            all
        });
        let places = literals.map(|literal| beginning(endings, literal, ending));
        match places.min_by_key(|places| places.len()).filter(|it| it.len() < by_start.len()) {
            Some(places) => {
                let mut numbers: Vec<_> = places.iter().map(|(name, _)| *name).collect();
                numbers.sort_unstable();
                numbers.dedup();
                numbers.into_iter().map(|number| &self.names[number]).collect()
            }
            None => by_start.iter().collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_agrees_with_trying_every_name() {
        let names = (0..300).flat_map(|n| [format!("c{n}-x"), format!("é[{n}]"), String::new()]);
        let index: GlobIndex = names.map(Str::from).collect();
        let forms =
            ["c#-*", "*c#-*", "*#-x", "?#?x", "[a-d]#*", "*[[]#]", "é[#", "*[!#]-x", "#", "*"];
        for pattern in (0..100).flat_map(|n| forms.map(|form| form.replace('#', &n.to_string()))) {
            let all = index.names().iter().filter(|name| crate::glob::matches(&pattern, name));
            assert_eq!(index.matching(&pattern), Vec::from_iter(all), "{pattern}");
        }
        assert!(index.endings.get().is_some());
        assert_eq!(index.candidates("*c123-*").len(), 1);
    }
}
