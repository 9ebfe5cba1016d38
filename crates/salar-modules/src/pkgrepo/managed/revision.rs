//! What an entry of apt's sources becomes under a definition. An entry may give more than the
//! state names, and keeps all that.

use crate::pkgrepo::entry::{AXES, Entry, has, same_set};

/// `Wanted` is what a state asks of apt.
pub struct Wanted {
    /// The line as `name` has it.
    pub named: Entry,
    /// That line with the other arguments laid over it.
    pub entry: Entry,
    /// For each of [`AXES`], whether an argument gives the whole list.
    pub is_whole: [bool; 4],
    pub sets_comment: bool,
}

/// A `Place` is where the entry to revise is.
pub struct Place<'a> {
    pub is_stanza: bool,
    /// The file is to have nothing but what the state names.
    pub is_cleaned: bool,
    /// The components that other entries give already.
    pub given_elsewhere: &'a [String],
    /// The options that apt demands of an entry here, because an earlier one has them.
    pub demanded: &'a [(String, String)],
}

/// A `Revision` is the replacement of one apt entry.
pub struct Revision {
    /// The part of the old entry that the state concerns.
    pub old: Entry,
    pub new: Entry,
    /// The entries that give the other parts.
    pub rest: Vec<Entry>,
}

/// Returns an entry's keyring, and whether it is trusted. apt refuses entries of one address and
/// suite that differ in these.
fn trust(entry: &Entry) -> (Option<&str>, bool) {
    (entry.option("signed-by"), entry.option("trusted").is_some_and(|it| it != "no"))
}

impl Wanted {
    /// Tells whether an entry gives any of the repository that the state names or asks for.
    pub fn concerns(&self, entry: &Entry) -> bool {
        entry.overlaps(&self.entry) || entry.overlaps(&self.named)
    }

    /// Returns the entry for a file that has none of this repository.
    pub fn fresh(&self) -> Entry {
        let mut entry = self.entry.clone();
        entry.options.retain(|(key, value)| key != "trusted" || value != "no");
        entry
    }

    /// Returns the revision of an entry, or `None` when `old` is as it should be.
    pub fn revise(&self, old: &Entry, place: &Place) -> Option<Revision> {
        let switches = old.disabled != self.entry.disabled;
        let is_whole = self.is_whole.map(|given| place.is_cleaned || given && !switches);
        let mut new = self.entry.clone();
        let mut scope = Entry::default();
        for (axis, is_whole) in AXES.into_iter().zip(is_whole) {
            let (present, wanted) = (axis(&mut old.clone()).clone(), axis(&mut new).clone());
            // What stays keeps its order and its spelling.
            let list = axis(&mut new);
            *list = present.iter().filter(|it| has(&wanted, it)).cloned().collect();
            let is_found = !list.is_empty();
            if wanted.iter().any(|it| !has(&present, it)) {
                list.clone_from(&wanted);
            }
            if !is_whole {
                *axis(&mut scope) =
                    if is_found { wanted } else { axis(&mut self.named.clone()).clone() };
            }
        }
        let [whole_types, _, _, whole_comps] = is_whole;
        let mut is_shared = false;
        if !whole_comps && !switches {
            is_shared = old.comps.iter().any(|it| !self.entry.comps.contains(it));
            new.comps.retain(|it| old.comps.contains(it) || !place.given_elsewhere.contains(it));
            if is_shared {
                new.comps.retain(|it| !old.comps.contains(it));
                new.comps.splice(..0, old.comps.iter().cloned());
            }
            scope.comps.clear();
        }
        new.options = self.options(old, place.is_stanza || is_shared, place.demanded);
        if !whole_types && !switches && trust(&new) != trust(old) && old.overlaps(&self.entry) {
            new.types.retain(|it| !old.types.contains(it));
            new.types.splice(..0, old.types.iter().cloned());
            scope.types.clear();
        }

        let (concerned, mut rest) = old.split(&scope);
        let keeps_comment =
            !self.sets_comment || new.comment.trim_ascii() == old.comment.trim_ascii();
        if keeps_comment {
            new.comment.clone_from(&concerned.comment);
        }
        if new == concerned {
            return None;
        }
        // What is switched off may be prose, or be kept for later, so it stays whole.
        if old.disabled && switches && !rest.is_empty() {
            rest = vec![old.clone()];
        }
        Some(Revision { old: concerned, new, rest })
    }

    /// Returns the options that the entry should have. With `keeps_others`, the options that the
    /// state does not mention stay.
    fn options(
        &self,
        old: &Entry,
        keeps_others: bool,
        demanded: &[(String, String)],
    ) -> Vec<(String, String)> {
        let mut new = Entry { options: old.options.clone(), ..Entry::default() };
        if !keeps_others {
            new.options.retain(|(name, _)| demanded.iter().any(|(it, _)| it == name));
        }
        for (name, value) in &self.entry.options {
            let parts = |list: &str| list.split(',').map(String::from).collect::<Vec<_>>();
            let same = old.option(name).filter(|old| same_set(&parts(old), &parts(value)));
            new.set_option(name, same.unwrap_or(value));
        }
        if old.option("trusted") != Some("no") {
            new.options.retain(|(name, value)| name != "trusted" || value != "no");
        }
        if same_set(&new.options, &old.options) { old.options.clone() } else { new.options }
    }
}
