//! Bounds recursion for a whole thread, since a function that a template calls may render again.

use std::cell::Cell;

use salar_data::{Result, bail};

use crate::limits;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static STACK_BASE: Cell<usize> = const { Cell::new(0) };
}

/// A guard that counts one level of calls until it is dropped.
pub struct Depth(usize);

impl Depth {
    pub fn descend() -> Result<Self> {
        let depth = DEPTH.get();
        let here = std::ptr::from_ref(&depth).addr();
        if depth == 0 {
            STACK_BASE.set(here);
        }
        // Counting calls is not enough: each may sit inside a deeply nested expression.
        let is_stack_low = STACK_BASE.get().abs_diff(here) > salar_data::limits::STACK / 4;
        if depth >= limits::CALLS || is_stack_low {
            bail!(
                "macros and templates call each other too deeply (the limit is {})",
                limits::CALLS
            );
        }
        DEPTH.set(depth + 1);
        Ok(Self(depth))
    }
}

impl Drop for Depth {
    fn drop(&mut self) {
        DEPTH.set(self.0);
    }
}
