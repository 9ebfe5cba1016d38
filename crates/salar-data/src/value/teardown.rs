//! Frees nested values with bounded recursion: a template can nest a list a million levels deep.

use std::any::Any;
use std::cell::{Cell, RefCell};

const DEEPEST: usize = 64;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static POSTPONED: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// Drops the members of a list or map now, or once the stack has unwound if it is already deep.
pub(super) fn release<T: 'static>(members: T) {
    let depth = DEPTH.get();
    if depth >= DEEPEST {
        // This fails only while the thread ends, and then the members are dropped here.
        let _ = POSTPONED.try_with(|queue| queue.borrow_mut().push(Box::new(members)));
        return;
    }
    DEPTH.set(depth + 1);
    drop(members);
    if depth == 0 {
        while let Ok(Some(next)) = POSTPONED.try_with(|queue| queue.borrow_mut().pop()) {
            drop(next);
        }
    }
    DEPTH.set(depth);
}
