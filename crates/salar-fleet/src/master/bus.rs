//! The event bus: every event goes to the local clients that watch its tag.

use std::io::Write;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use salar_data::{Map, Result, Value, glob, map};

use super::bounded_queue::BoundedQueue;
use crate::note::note;
use crate::{control, job};

/// How far a client may fall behind before it is cut off, in bytes.
const BACKLOG: usize = 256 << 20;

/// A local client.
pub(super) struct Watcher {
    stream: UnixStream,
    patterns: Mutex<Vec<String>>,
    outbox: BoundedQueue<Arc<[u8]>>,
}

impl Watcher {
    pub(super) fn watch(&self, pattern: String) {
        let mut patterns = self.patterns.lock();
        if !patterns.contains(&pattern) {
            patterns.push(pattern);
        }
    }

    pub(super) fn send(&self, frame: Arc<[u8]>) {
        if !self.outbox.offer(frame.len(), frame) {
            note!(Warn, "a local client that does not read its events was cut off");
            self.close();
        }
    }

    /// Writes what is sent, until either side closes.
    pub(super) fn deliver(&self) {
        while self.outbox.take().is_some_and(|frame| (&self.stream).write_all(&frame).is_ok()) {}
    }

    pub(super) fn close(&self) {
        self.outbox.close();
        self.patterns.lock().clear();
        // It fails only if the client has gone already.
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

#[derive(Default)]
pub(super) struct Bus(Mutex<Vec<Weak<Watcher>>>);

impl Bus {
    pub(super) fn join(&self, stream: UnixStream) -> Arc<Watcher> {
        let watcher = Arc::new(Watcher {
            stream,
            patterns: Mutex::default(),
            outbox: BoundedQueue::new(BACKLOG),
        });
        let mut all = self.0.lock();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&watcher));
        watcher
    }

    pub(super) fn fire(&self, tag: &str, data: Map) {
        let wants = |watcher: &Arc<Watcher>| {
            watcher.patterns.lock().iter().any(|pattern| glob::matches(pattern, tag))
        };
        let watchers: Vec<_> =
            self.0.lock().iter().filter_map(Weak::upgrade).filter(wants).collect();
        if watchers.is_empty() {
            return;
        }
        match frame(tag, data) {
            Ok(frame) => watchers.iter().for_each(|watcher| watcher.send(frame.clone())),
            Err(error) => note!(Error, "an event was dropped", tag = tag, cause = error),
        }
    }
}

fn frame(tag: &str, data: Map) -> Result<Arc<[u8]>> {
    data.insert("_stamp", job::stamp()?);
    control::frame(&Value::from(map! { "tag" => tag, "data" => data })).map(Arc::from)
}
