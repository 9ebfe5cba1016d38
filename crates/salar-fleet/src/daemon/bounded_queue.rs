//! A queue between threads, bounded by the bytes that wait in it.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// A queue that refuses new items while it holds more than a number of bytes.
pub(crate) struct BoundedQueue<T> {
    contents: Mutex<Contents<T>>,
    filled: Condvar,
    drained: Condvar,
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
        Self { contents, filled: Condvar::new(), drained: Condvar::new(), capacity }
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
        self.add(&mut contents, bytes, item);
        true
    }

    /// Adds an item of this size, and waits for room if the queue is full.
    pub(crate) fn put(&self, bytes: usize, item: T) {
        let mut contents = self.contents.lock();
        self.drained.wait_while(&mut contents, |contents| contents.bytes >= self.capacity);
        self.add(&mut contents, bytes, item);
    }

    /// Adds an item even if the queue is full. The caller takes in no more work while it is.
    pub(crate) fn force(&self, bytes: usize, item: T) {
        self.add(&mut self.contents.lock(), bytes, item);
    }

    fn add(&self, contents: &mut Contents<T>, bytes: usize, item: T) {
        // An empty message takes room too.
        let bytes = bytes + size_of::<T>();
        contents.bytes += bytes;
        contents.items.push_back((bytes, item));
        self.filled.notify_one();
    }

    /// Waits until the queue holds at most so many bytes, or the time runs out.
    pub(crate) fn await_at_most(&self, bytes: usize, timeout: Duration) {
        let is_above = |contents: &mut Contents<T>| contents.bytes > bytes;
        self.drained.wait_while_for(&mut self.contents.lock(), is_above, timeout);
    }

    /// Waits for an item, and returns `None` once the queue is closed.
    pub(crate) fn take(&self) -> Option<T> {
        let mut contents = self.contents.lock();
        self.filled.wait_while(&mut contents, Contents::must_wait);
        self.drained.notify_all();
        contents.pop()
    }

    /// Waits for an item, and returns `None` if the time runs out or the queue is closed.
    pub(crate) fn take_within(&self, timeout: Duration) -> Option<T> {
        let mut contents = self.contents.lock();
        self.filled.wait_while_for(&mut contents, Contents::must_wait, timeout);
        self.drained.notify_all();
        contents.pop()
    }

    /// Drops the items that wait, and wakes every reader.
    pub(crate) fn close(&self) {
        *self.contents.lock() = Contents { items: VecDeque::new(), bytes: 0, closed: true };
        self.filled.notify_all();
        self.drained.notify_all();
    }
}
