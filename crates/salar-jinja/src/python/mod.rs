//! Python's operators and conversions on values, for the engine and for applications' filters.

mod access;
mod arguments;
mod arithmetic;
mod compare;
mod format;
mod iterate;
mod markup;
mod number;
mod percent;
mod pprint;
mod text;

pub(crate) use access::slice_range;
pub use access::{check_key, item, length, slice};
pub use arguments::{
    bind, expect_float, expect_int, expect_map, expect_str, flag, given, positional,
};
pub use arithmetic::{Operator, negative, positive};
pub use compare::{Comparison, contains, equals, extreme, is_true, sort_by_key};
pub use format::format;
pub use iterate::{Iter, is_iterable, iterate, members};
pub use markup::{escape, is_markup, join, write_escaped};
pub(crate) use number::too_large;
pub use number::{parse_float, parse_int, to_float, truncate};
pub use percent::percent;
pub use pprint::pprint;
pub use text::{capitalize, encode, is_space, repeat, replace, split_lines, to_str, write};
pub(crate) use text::{decode, pad};
