//! A queue between threads, bounded by the bytes that wait in it.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

pub(super) struct Lane<T> {
    queue: Mutex<Queue<T>>,
    filled: Condvar,
    capacity: usize,
}

struct Queue<T> {
    items: VecDeque<(usize, T)>,
    bytes: usize,
    closed: bool,
}

impl<T> Lane<T> {
    pub(super) fn new(capacity: usize) -> Self {
        let queue = Mutex::new(Queue { items: VecDeque::new(), bytes: 0, closed: false });
        Self { queue, filled: Condvar::new(), capacity }
    }

    pub(super) fn is_full(&self) -> bool {
        self.queue.lock().bytes >= self.capacity
    }

    /// False when the lane is full.
    pub(super) fn offer(&self, bytes: usize, item: T) -> bool {
        let mut queue = self.queue.lock();
        if queue.bytes >= self.capacity {
            return false;
        }
        // An empty message takes room too.
        let bytes = bytes + size_of::<T>();
        queue.bytes += bytes;
        queue.items.push_back((bytes, item));
        self.filled.notify_one();
        true
    }

    /// Waits for an item. `None` once the lane is closed.
    pub(super) fn take(&self) -> Option<T> {
        let mut queue = self.queue.lock();
        self.filled.wait_while(&mut queue, |queue| queue.items.is_empty() && !queue.closed);
        let (bytes, item) = queue.items.pop_front()?;
        queue.bytes -= bytes;
        Some(item)
    }

    pub(super) fn close(&self) {
        *self.queue.lock() = Queue { items: VecDeque::new(), bytes: 0, closed: true };
        self.filled.notify_all();
    }
}
