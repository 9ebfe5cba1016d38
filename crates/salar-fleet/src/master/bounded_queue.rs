//! A queue between threads, bounded by the bytes that wait in it.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

pub(super) struct BoundedQueue<T> {
    contents: Mutex<Contents<T>>,
    filled: Condvar,
    capacity: usize,
}

struct Contents<T> {
    items: VecDeque<(usize, T)>,
    bytes: usize,
    closed: bool,
}

impl<T> BoundedQueue<T> {
    pub(super) fn new(capacity: usize) -> Self {
        let contents = Mutex::new(Contents { items: VecDeque::new(), bytes: 0, closed: false });
        Self { contents, filled: Condvar::new(), capacity }
    }

    pub(super) fn is_full(&self) -> bool {
        self.contents.lock().bytes >= self.capacity
    }

    /// False when the lane is full.
    pub(super) fn offer(&self, bytes: usize, item: T) -> bool {
        let mut contents = self.contents.lock();
        if contents.bytes >= self.capacity {
            return false;
        }
        // An empty message takes room too.
        let bytes = bytes + size_of::<T>();
        contents.bytes += bytes;
        contents.items.push_back((bytes, item));
        self.filled.notify_one();
        true
    }

    /// Waits for an item. `None` once the lane is closed.
    pub(super) fn take(&self) -> Option<T> {
        let mut contents = self.contents.lock();
        self.filled
            .wait_while(&mut contents, |contents| contents.items.is_empty() && !contents.closed);
        let (bytes, item) = contents.items.pop_front()?;
        contents.bytes -= bytes;
        Some(item)
    }

    pub(super) fn close(&self) {
        *self.contents.lock() = Contents { items: VecDeque::new(), bytes: 0, closed: true };
        self.filled.notify_all();
    }
}
