//! A queue between threads, bounded by the bytes that wait in it.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// A queue that refuses new items while it holds more than a number of bytes.
pub(crate) struct BoundedQueue<T> {
    contents: Mutex<Contents<T>>,
    filled: Condvar,
    capacity: usize,
}

struct Contents<T> {
    items: VecDeque<(usize, T)>,
    bytes: usize,
    closed: bool,
}

impl<T> Contents<T> {
    fn must_wait(&mut self) -> bool {
        self.items.is_empty() && !self.closed
    }

    fn pop(&mut self) -> Option<T> {
        let (bytes, item) = self.items.pop_front()?;
        self.bytes -= bytes;
        Some(item)
    }
}

impl<T> BoundedQueue<T> {
    /// Makes an empty queue with room for `capacity` bytes.
    pub(crate) fn new(capacity: usize) -> Self {
        let contents = Mutex::new(Contents { items: VecDeque::new(), bytes: 0, closed: false });
        Self { contents, filled: Condvar::new(), capacity }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.contents.lock().items.is_empty()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.contents.lock().bytes >= self.capacity
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.contents.lock().closed
    }

    /// Adds an item of this size, or returns false if the queue is full or closed.
    pub(crate) fn offer(&self, bytes: usize, item: T) -> bool {
        let mut contents = self.contents.lock();
        if contents.closed || contents.bytes >= self.capacity {
            return false;
        }
        // An empty message takes room too.
        let bytes = bytes + size_of::<T>();
        contents.bytes += bytes;
        contents.items.push_back((bytes, item));
        self.filled.notify_one();
        true
    }

    /// Waits for an item, and returns `None` once the queue is closed.
    pub(crate) fn take(&self) -> Option<T> {
        let mut contents = self.contents.lock();
        self.filled.wait_while(&mut contents, Contents::must_wait);
        contents.pop()
    }

    /// Waits for an item, and returns `None` if the time runs out or the queue is closed.
    pub(crate) fn take_within(&self, timeout: Duration) -> Option<T> {
        let mut contents = self.contents.lock();
        self.filled.wait_while_for(&mut contents, Contents::must_wait, timeout);
        contents.pop()
    }

    /// Drops the items that wait, and wakes every reader.
    pub(crate) fn close(&self) {
        *self.contents.lock() = Contents { items: VecDeque::new(), bytes: 0, closed: true };
        self.filled.notify_all();
    }
}
