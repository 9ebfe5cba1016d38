//! Work that is done ahead of its turn, and must leave no trace.
//!
//! An [`attempt`] may change only the lists and maps that it has made itself. Code that is about to
//! do anything else that another piece of work could notice calls [`effect`] or [`needs_turn`]
//! first. Either one abandons the attempt by unwinding, and the work is then done again in its turn.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering};

/// The piece of work that a thread is in.
#[derive(Clone, Copy)]
struct Work {
    /// Zero stands for work that nobody watches.
    number: u64,
    is_ahead: bool,
    has_effect: bool,
}

thread_local! {
    static CURRENT: Cell<Work> =
        const { Cell::new(Work { number: 0, is_ahead: false, has_effect: false }) };
}

/// A guard that puts the outer work back, which shares the effects of the inner.
struct Outer(Work);

impl Outer {
    fn enter(is_ahead: bool) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        Self(CURRENT.replace(Work { number, is_ahead, has_effect: false }))
    }
}

impl Drop for Outer {
    fn drop(&mut self) {
        let has_effect = self.0.has_effect || CURRENT.get().has_effect;
        CURRENT.set(Work { has_effect, ..self.0 });
    }
}

/// Does work ahead of its turn. Returns `None` if it was abandoned.
pub fn attempt<T>(work: impl FnOnce() -> T) -> Option<T> {
    let _outer = Outer::enter(true);
    let result = catch_unwind(AssertUnwindSafe(work)).ok();
    result.filter(|_| !CURRENT.get().has_effect)
}

/// Does work in its turn, and tells whether it had an effect, which outdates what was done ahead.
pub fn observe<T>(work: impl FnOnce() -> T) -> (T, bool) {
    let _outer = Outer::enter(CURRENT.get().is_ahead);
    let result = work();
    (result, CURRENT.get().has_effect)
}

/// Says that what follows may change what other work sees.
pub fn effect() {
    let work = CURRENT.get();
    CURRENT.set(Work { has_effect: true, ..work });
    if work.is_ahead && !std::thread::panicking() {
        // Unlike a panic, this prints nothing.
        resume_unwind(Box::new(()));
    }
}

/// Says that what follows must wait for its turn, although it changes nothing that was seen before.
pub fn needs_turn() {
    if CURRENT.get().is_ahead {
        effect();
    }
}

/// The piece of work that has made a list, a map or another value that can change.
#[derive(Clone, Copy)]
pub struct Maker(u64);

impl Default for Maker {
    fn default() -> Self {
        Self(CURRENT.get().number)
    }
}

impl Maker {
    /// Says that the value is about to change.
    pub fn before_change(self) {
        let current = CURRENT.get().number;
        if current != 0 && current != self.0 {
            effect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{list, map};

    #[test]
    fn an_attempt_changes_only_its_own_values() {
        let (map, list) = (map! { "a" => 1 }, list![1]);
        assert_eq!(attempt(|| map.insert("b", 2)), None);
        assert_eq!(attempt(|| map.remove("a")), None);
        assert_eq!(attempt(|| map.edit(|entries| entries.clear())), None);
        assert_eq!(attempt(|| list.push(2)), None);
        assert_eq!(attempt(|| list.edit(|items| items.clear())), None);
        assert_eq!(format!("{map:?} {list:?}"), "{'a': 1} [1]");

        let copy = attempt(|| {
            let copy = map.shallow_copy();
            copy.insert("b", 2);
            copy
        });
        assert_eq!(format!("{map:?} {:?}", copy.unwrap()), "{'a': 1} {'a': 1, 'b': 2}");
    }

    #[test]
    fn an_attempt_that_catches_its_abandonment_still_fails() {
        assert_eq!(attempt(|| catch_unwind(effect).is_err()), None);
    }

    #[test]
    fn work_inside_an_attempt_is_abandoned_with_it() {
        let went_on = Cell::new(false);
        assert_eq!(attempt(|| observe(|| (effect(), went_on.set(true)))), None);
        assert!(!went_on.get());
    }

    #[test]
    fn work_in_its_turn_tells_of_its_effects() {
        let shared = list![1];
        assert_eq!(observe(|| list![1].push(2)), ((), false));
        assert_eq!(observe(needs_turn), ((), false));
        assert_eq!(observe(|| shared.push(2)), ((), true));
        assert_eq!(observe(|| observe(effect).1), (true, true));
        assert_eq!(shared.len(), 2);
    }
}
