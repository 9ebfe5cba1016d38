//! Writing the log of one run. No fault here stops the run: the log then gives up all but its summary.

use std::fs::File;
use std::io::Write;

use foldhash::HashSet;
use salar_data::{Context, Error, Result, Str, bail, error};

use super::History;
use super::entry::{Entry, Header};

/// The log leaves a twentieth of its file system free, or else this many bytes.
const RESERVE: u64 = 256 << 20;
/// Entries wait in memory until they have this many bytes, or until a change depends on them.
const BUFFER: usize = 256 << 10;

/// The log of a run that is under way.
pub(super) struct Log {
    history: History,
    /// The run's number and its file, until the log is given up.
    file: Option<(u64, File)>,
    waiting: Vec<u8>,
    /// The entries that are written in the end if the log has been given up.
    summary: Vec<u8>,
    size: u64,
    contents: HashSet<Str>,
    must_sync: bool,
    /// No entry waits for the disk.
    is_hasty: bool,
    /// The warning that the log has been given up, until someone takes it.
    pub warning: Option<Error>,
}

impl Log {
    pub(super) fn open(history: &History, header: Header) -> Self {
        let mut log = Self {
            history: history.clone(),
            file: None,
            waiting: Vec::new(),
            summary: Vec::new(),
            size: 0,
            contents: HashSet::default(),
            must_sync: false,
            is_hasty: false,
            warning: None,
        };
        let created = log.check_room(0).and_then(|()| history.create());
        let fault = created.map(|file| log.file = Some(file)).err();
        log.add(&Entry::Start(header));
        if let Some(fault) = fault {
            log.lose(&fault);
        }
        log
    }

    /// Tells whether the log still holds all that an undo needs.
    pub(super) fn is_whole(&self) -> bool {
        self.file.is_some()
    }

    /// Returns the number of the run, unless the log has been given up.
    pub(super) fn number(&self) -> Option<u64> {
        self.file.as_ref().map(|(number, _)| *number)
    }

    fn check_room(&self, wanted: u64) -> Result<()> {
        let files = &self.history.files;
        let Some(room) = files.root().ancestors().find_map(|it| files.statvfs(it).ok()) else {
            return Ok(());
        };
        let [free, total] =
            [room.f_bavail, room.f_blocks].map(|it| it.saturating_mul(room.f_frsize));
        if total > 0 && free < wanted + RESERVE.min(total / 20) {
            bail!("the disk of {} is too full", files.root().display());
        }
        Ok(())
    }

    fn lose(&mut self, cause: &Error) {
        self.waiting.clear();
        self.add(&Entry::Lost(cause.to_string().into()));
        self.warning = Some(error!("this run cannot be undone: {cause}"));
    }

    /// Removes the log, and so gives its room back to the run.
    pub(super) fn give_up(&mut self, cause: &Error) {
        if let Some((number, _)) = self.file.take() {
            let _ = self.history.files.remove(self.history.log_of(number));
            self.lose(cause);
        }
    }

    pub(super) fn add(&mut self, entry: &Entry) {
        match entry.encode() {
            Ok(bytes) => {
                if entry.is_summary() && (self.summary.len() as u64) < self.history.largest() / 2 {
                    self.summary.extend_from_slice(&bytes);
                }
                self.waiting.extend_from_slice(&bytes);
            }
            Err(cause) => self.give_up(&cause),
        }
        if self.waiting.len() > BUFFER {
            self.write(&[]);
        }
    }

    /// Keeps the old content of a file, and returns false if the run has used up its share of the history.
    pub(super) fn add_content(&mut self, digest: &Str, bytes: &[u8]) -> bool {
        let size = bytes.len() as u64;
        if !self.is_whole() || self.contents.contains(digest) {
            return true;
        }
        if self.size + size > self.history.largest() / 2 {
            return false;
        }
        if let Err(cause) = self.check_room(size) {
            self.give_up(&cause);
        }
        self.contents.insert(digest.clone());
        self.add(&Entry::Content(digest.clone(), size));
        self.write(bytes);
        self.must_sync = true;
        true
    }

    pub(super) fn hasty(self, is_hasty: bool) -> Self {
        Self { is_hasty, ..self }
    }

    /// Has the next [`Log::commit`] wait for the disk.
    pub(super) fn demand_sync(&mut self) {
        self.must_sync = true;
    }

    fn write(&mut self, more: &[u8]) {
        self.size += (self.waiting.len() + more.len()) as u64;
        let written = match &mut self.file {
            None => Ok(()),
            Some(_) if self.size > self.history.largest() => {
                Err(error!("it changes more than `state_history_size` can hold"))
            }
            Some((_, file)) => file
                .write_all(&self.waiting)
                .and_then(|()| file.write_all(more))
                .context(|| "cannot write its history"),
        };
        self.waiting.clear();
        if let Err(cause) = written {
            self.give_up(&cause);
        }
    }

    /// Writes the entries, so that they outlast a kill. If a change would destroy what they hold, they
    /// outlast a loss of power too.
    pub(super) fn commit(&mut self) {
        self.write(&[]);
        if std::mem::take(&mut self.must_sync)
            && !self.is_hasty
            && let Some(Err(cause)) = self
                .file
                .as_ref()
                .map(|(_, file)| file.sync_data().context(|| "cannot sync its history"))
        {
            self.give_up(&cause);
        }
    }

    /// Ends the log, and returns the run's number if there was room for at least its summary.
    pub(super) fn close(&mut self, is_complete: bool) -> Option<u64> {
        self.add(&Entry::End(is_complete));
        self.write(&[]);
        let number = match &self.file {
            Some((number, file)) => {
                // Without the mark, damage would look like a kill.
                let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o400));
                *number
            }
            None => {
                let (number, mut file) = self.history.create().ok()?;
                // What was written of it can still be read.
                let _ = file.write_all(&self.summary);
                number
            }
        };
        self.history.keep(number);
        Some(number)
    }

    /// Removes the log of a run that has turned out to change nothing.
    pub(super) fn discard(&mut self) {
        if let Some((number, _)) = self.file.take() {
            let _ = self.history.files.remove(self.history.log_of(number));
        }
    }
}
