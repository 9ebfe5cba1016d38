//! Secret values, and keeping them out of what is shown or stored.

mod by_place;
mod discover;
mod finder;
mod names;
mod phrase;
mod spellings;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use by_place::{masked_by_name, masked_where_equal};
pub use discover::{Found, found_in};
use finder::Finder;
pub use names::is_secret_name;
use parking_lot::Mutex;

use crate::limits::Budget;
use crate::{Map, Str, Value};

/// What stands in the place of hidden text.
pub const MASK: &str = "**********";

/// The sets that are alive and not empty. A set leaves when its job or configuration ends.
static ALIVE: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// Returns the secrets of the configuration and of every job that is alive, for a logger to hide.
pub fn alive() -> Vec<Secrets> {
    ALIVE.lock().iter().filter_map(Weak::upgrade).map(Secrets).collect()
}

/// Returns a line of the log without the secrets of [`alive`], and without the logins in it.
pub fn fit_to_log(line: String) -> String {
    let mut found = Found::default();
    found.add_logins(&line);
    let mut all = alive();
    if !found.is_empty() {
        all.push(Secrets::apart(found));
    }
    match &all[..] {
        [] => line,
        [only] => only.redact(&line).into_owned(),
        // One search for all, since masking a short value first could hide a longer one from it.
        several => Secrets::union(several).redact(&line).into_owned(),
    }
}

/// A set of values that must not be shown. Clones share it.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Shared>);

#[derive(Default)]
struct Shared {
    any: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    values: BTreeSet<Str>,
    /// The finder is built when it is next needed.
    finder: Option<Arc<Finder>>,
}

impl Secrets {
    /// Makes a set of these values, which the logger hides for as long as the set lives.
    pub fn of(values: impl IntoIterator<Item = Str>) -> Self {
        let secrets = Self::default();
        secrets.add(values);
        secrets
    }

    /// Makes a set of these values for one piece of work. The logger does not hear of it.
    pub fn apart(values: impl IntoIterator<Item = Str>) -> Self {
        let values: BTreeSet<_> = values.into_iter().filter(|it| !it.trim().is_empty()).collect();
        let any = AtomicBool::new(!values.is_empty());
        Self(Arc::new(Shared { any, state: Mutex::new(State { values, finder: None }) }))
    }

    /// Makes a set with the values of several, which the logger does not count again.
    pub fn union(all: &[Self]) -> Self {
        Self::apart(all.iter().flat_map(Self::list))
    }

    /// Adds values. One that is only white space is left out.
    pub fn add(&self, values: impl IntoIterator<Item = Str>) {
        for value in values.into_iter().filter(|value| !value.trim().is_empty()) {
            let mut state = self.0.state.lock();
            if !state.values.contains(&value) {
                crate::ahead::needs_turn();
                state.values.insert(value);
                state.finder = None;
            }
            if !self.0.any.swap(true, Ordering::AcqRel) {
                let mut alive = ALIVE.lock();
                alive.retain(|other| other.strong_count() > 0);
                alive.push(Arc::downgrade(&self.0));
            }
        }
    }

    /// Tells whether there is nothing to hide.
    pub fn is_empty(&self) -> bool {
        !self.0.any.load(Ordering::Acquire)
    }

    /// Returns the values.
    pub fn list(&self) -> Vec<Str> {
        self.0.state.lock().values.iter().cloned().collect()
    }

    /// Returns the values, and lines of values, that `data` holds. Its receiver learns nothing new
    /// from them.
    pub fn within(&self, data: &Value) -> Vec<Str> {
        self.finder().map(|finder| finder.parts_in(&data.to_string())).unwrap_or_default()
    }

    fn finder(&self) -> Option<Arc<Finder>> {
        if self.is_empty() {
            return None;
        }
        let State { values, finder } = &mut *self.0.state.lock();
        Some(finder.get_or_insert_with(|| Arc::new(Finder::new(values))).clone())
    }

    /// Returns a text with a mask in the place of each secret.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.finder().map_or(text.into(), |finder| finder.text(text))
    }

    /// Hides the secrets in the key of a state's result, whose module and function stay.
    pub fn redact_key(&self, key: &str) -> String {
        self.finder().map_or(key.into(), |finder| finder.key(key))
    }

    /// Returns a copy that is fit to show. The value itself is left as it is.
    pub fn redact_value(&self, value: &Value) -> Value {
        if matches!(value, Value::None | Value::Bool(_)) {
            return value.clone();
        }
        let Some(finder) = self.finder() else { return value.clone() };
        finder.value(value, &mut Budget::default()).unwrap_or_else(|_| MASK.into())
    }

    /// Returns a copy of a map that is fit to show.
    pub fn redact_map(&self, map: &Map) -> Map {
        self.redact_value(&map.clone().into()).as_map().cloned().unwrap_or_default()
    }

    /// Returns a copy of a pillar without these values, which were decrypted into it. A plain value
    /// that merely equals one, as a user's name may equal a weak password, stays if it can be told apart.
    pub fn redact_pillar(&self, pillar: &Value) -> Value {
        let (unusual, ordinary): (Vec<_>, Vec<_>) =
            self.list().into_iter().partition(|it| finder::is_unusual(it.trim()));
        let shown = Self::apart(unusual).redact_value(pillar);
        if ordinary.is_empty() { shown } else { masked_where_equal(&shown, &ordinary) }
    }

    /// Returns a copy of data that is fit to store. It also hides the logins in the data, and what
    /// the data's own keys call secret.
    pub fn redact_data(&self, data: &Value) -> Value {
        let masked = masked_by_name(data);
        match found_in(data) {
            found if found.is_empty() => self.redact_value(&masked),
            found => Self::apart(found.into_iter().chain(self.list())).redact_value(&masked),
        }
    }
}
