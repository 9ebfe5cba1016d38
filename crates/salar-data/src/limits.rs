//! Bounds that turn runaway input into a quick refusal. `docs/limits.md` lists them for users.

use crate::{Error, Result};

/// How deeply lists and maps may nest.
pub const NESTING: usize = 500;
/// How many values one structure may hold, counting a shared part each time that it appears.
pub const VALUES: usize = large(10_000_000);
/// How many links between states one run may have. A set of states that many requisites name
/// counts once.
pub const LINKS: usize = large(10_000_000);
/// How many files may include one another in a row.
pub const INCLUDES: usize = 10_000;
/// The size in bytes of one download.
pub const DOWNLOAD: u64 = 256 << 30;
/// The size in bytes of one text: a template, its output or a string.
pub const TEXT: usize = large(256 << 20);
/// The stack of each thread that renders or runs states. Pages are paid for only when touched, but
/// the kernel refuses to map more than the machine has, and machines can be small.
pub const STACK: usize = if cfg!(debug_assertions) { 512 << 20 } else { 64 << 20 };

/// Marks a bound that takes seconds to reach. Under `dev/fuzz` it is far lower, so that an input is
/// slow there only if no bound applies to it.
pub const fn large(bound: usize) -> usize {
    if cfg!(fuzzing) { bound >> 10 } else { bound }
}

/// Guards a walk over a value, which may be cyclic or share its parts exponentially.
#[derive(Debug, Default)]
pub struct Budget {
    depth: usize,
    values: usize,
}

impl Budget {
    /// Runs `walk` over the `length` members of a list or map, one level deeper.
    pub fn within<T>(
        &mut self,
        length: usize,
        walk: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.values = self.values.saturating_add(length);
        if self.depth >= NESTING {
            return Err(Error::new(format!(
                "data nests more than {NESTING} levels deep, or contains itself"
            )));
        }
        if self.values > VALUES {
            return Err(Error::new(format!("data holds more than {VALUES} values")));
        }
        self.depth += 1;
        let result = walk(self);
        self.depth -= 1;
        result
    }
}

/// Refuses a text that has grown, or would grow, to `length` bytes past [`TEXT`].
pub fn check_text(length: usize) -> Result<()> {
    if length > TEXT {
        return Err(Error::new(format!("text is larger than the limit of {} MiB", TEXT >> 20)));
    }
    Ok(())
}
