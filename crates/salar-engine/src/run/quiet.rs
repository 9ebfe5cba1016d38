//! Keeps the messages of `no_log` states and of libraries out of the log.

use std::cell::Cell;

thread_local! {
    static QUIET: Cell<bool> = const { Cell::new(false) };
}

/// Tells whether a logger may pass a message on. It may not from inside a `no_log` state, nor from
/// a library, which may quote URLs and headers. Work that was begun ahead of its turn is abandoned here.
pub fn may_log(message: &log::Metadata) -> bool {
    salar_data::ahead::needs_turn();
    !QUIET.get() && message.target().starts_with("salar")
}

/// Tells whether this thread is inside a `no_log` state.
pub(crate) fn is_quiet() -> bool {
    QUIET.get()
}

/// Makes [`may_log`] false until it is dropped.
pub(super) struct Quiet {
    before: bool,
}

impl Quiet {
    pub(super) fn begin() -> Self {
        Self { before: QUIET.replace(true) }
    }
}

impl Drop for Quiet {
    fn drop(&mut self) {
        QUIET.set(self.before);
    }
}
