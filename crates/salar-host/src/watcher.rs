//! Waiting for folders and systemd's units to change.

use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use salar_data::{Context, Result};

use crate::systemd::Signals;
use crate::{Host, failure};

/// The kernel's number for a folder that is watched.
pub type Watch = i32;

/// A piece of news from a [`Watcher`].
pub enum News {
    /// An entry of a folder has changed. If it `is_unfinished`, its writer may have more to write.
    Entry { folder: Watch, name: OsString, is_unfinished: bool },
    /// A folder is gone, and is watched no more.
    Gone(Watch),
    /// A unit has changed. An empty name stands for any unit.
    Unit(String),
    /// News was lost, so anything may have changed.
    Lost,
}

/// A watcher hears of changes in any number of folders, and to systemd's units if asked.
pub struct Watcher {
    inotify: OwnedFd,
    signals: Option<Signals>,
}

impl Watcher {
    pub fn new() -> Result<Self> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK);
        Ok(Self { inotify: inotify.context(|| "cannot watch files")?, signals: None })
    }

    /// Watches the entries of a folder. With `for_writes`, a write counts before its file is closed.
    /// Returns `None` if the folder is not there or may not be read.
    pub fn add(&self, folder: &Path, for_writes: bool) -> Result<Option<Watch>> {
        let mut flags =
            WatchFlags::ATTRIB | WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        flags |= WatchFlags::ONLYDIR | WatchFlags::MASK_ADD | WatchFlags::EXCL_UNLINK;
        flags.set(WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE, for_writes);
        match inotify::add_watch(&self.inotify, folder, flags) {
            Ok(watch) => Ok(Some(watch)),
            Err(Errno::NOSPC) => {
                Err(failure("watch", folder, std::io::Error::other("there are too many watches"))
                    .hint("raise `fs.inotify.max_user_watches`"))
            }
            Err(_) => Ok(None),
        }
    }

    /// Starts to listen to systemd, or starts again if it has gone away. Without systemd, this does nothing.
    pub fn listen_to_units(&mut self, host: &Host) {
        self.signals = self.signals.take().or_else(|| Signals::open(host));
    }

    /// Waits for news, for at most this long. A signal ends the wait too.
    pub fn wait(&mut self, limit: Duration) -> Vec<News> {
        let mut waits = vec![PollFd::new(&self.inotify, PollFlags::IN)];
        waits.extend(self.signals.iter().map(|it| PollFd::new(it.reader.get_ref(), PollFlags::IN)));
        let _ = poll(&mut waits, Timespec::try_from(limit).ok().as_ref());
        let has_signals = waits.get(1).is_some_and(|wait| !wait.revents().is_empty());
        let mut news = Vec::new();
        if has_signals {
            let units = self.signals.as_mut().and_then(Signals::read);
            self.signals.take_if(|_| units.is_none());
            news.extend(units.unwrap_or_else(|| vec![String::new()]).into_iter().map(News::Unit));
        }
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
        while let Ok(event) = reader.next() {
            let (folder, flags) = (event.wd(), event.events());
            news.extend(match event.file_name() {
                _ if flags.contains(ReadFlags::QUEUE_OVERFLOW) => Some(News::Lost),
                _ if flags.contains(ReadFlags::IGNORED) => Some(News::Gone(folder)),
                name => name.map(|name| News::Entry {
                    folder,
                    name: OsStr::from_bytes(name.to_bytes()).into(),
                    is_unfinished: flags.intersects(ReadFlags::MODIFY | ReadFlags::CREATE),
                }),
            });
            // A folder that never rests must not keep the caller from its work.
            if reader.is_buffer_empty() {
                break;
            }
        }
        news
    }
}
