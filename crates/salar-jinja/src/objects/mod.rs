//! The values of Python and Jinja that are not plain data.

mod function;
mod generator;
mod globals;
mod range;
mod set;
mod undefined;
mod view;

use std::cell::Cell;

use salar_data::{Result, Value};

pub(crate) use function::Builtin;
pub use function::Function;
pub use generator::Generator;
pub use globals::dict;
pub(crate) use globals::{Namespace, global};
pub(crate) use range::Range;
pub use set::Set;
pub(crate) use set::{as_set, inclusion};
pub use undefined::{Undefined, UndefinedVariable, defined, usable};
pub(crate) use view::{Group, Part, View};

/// Tells whether an object is a sequence with numbered items.
pub(crate) fn is_indexed(value: &Value) -> bool {
    value.as_object::<Range>().is_some() || value.as_object::<Group>().is_some()
}

/// Implements Python's `isinstance(value, Hashable)`, which does not look inside a tuple.
pub fn has_hash(value: &Value) -> bool {
    !matches!(value, Value::List(_) | Value::Map(_)) && as_set(value).is_none()
}

/// Evaluates `==`, where at least one side is an object.
pub(crate) fn equal(left: &Value, right: &Value) -> Result<bool> {
    if let Some((left, right)) = as_set(left).zip(as_set(right)) {
        return Ok(inclusion(&left, &right).is_some_and(std::cmp::Ordering::is_eq));
    }
    if let Some((left, right)) = left.as_object::<Range>().zip(right.as_object::<Range>()) {
        return Ok(left.numbers().eq(right.numbers()));
    }
    if left.as_object::<Undefined>().and(right.as_object::<Undefined>()).is_some() {
        return Ok(true);
    }
    let plain = |value: &Value| value.as_object::<Group>().map_or(value.clone(), Group::pair);
    plain(left).equals(&plain(right))
}

/// Returns the `repr` of what an object holds. Only the outermost objects show it: one may hold
/// itself.
fn inner_repr(content: &Value) -> String {
    thread_local!(static DEPTH: Cell<u8> = const { Cell::new(0) });
    let depth = DEPTH.get();
    if depth == 2 {
        return "...".into();
    }
    /// A guard that puts the depth back, also when work ahead is abandoned.
    struct Restored(u8);
    impl Drop for Restored {
        fn drop(&mut self) {
            DEPTH.set(self.0);
        }
    }
    let _outer = Restored(DEPTH.replace(depth + 1));
    format!("{content:?}")
}
