//! The returner `rawfile_json`.

use std::io::Write;
use std::path::PathBuf;

use rustix::fs::{Mode, OFlags};
use salar_data::{Arguments, Context, Map, Result, Value};
use salar_host::File;

use super::{Returner, as_json};

/// Add each return or event to a file, as one line of JSON. The options start with `rawfile_json.`.
#[derive(Arguments)]
pub(super) struct RawFile {
    /// The file, which must not be a symbolic link. A new one is private.
    #[arg(default = "/var/log/salt/events")]
    filename: PathBuf,
}

impl Returner for RawFile {
    fn take_return(&mut self, returned: Map) -> Result<()> {
        self.take_events(&[returned.into()])
    }

    fn take_events(&mut self, events: &[Value]) -> Result<()> {
        let lines =
            events.iter().map(|event| Ok(as_json(event)? + "\n")).collect::<Result<String>>()?;
        let append = || {
            // The file is opened each time, so that it can be rotated.
            let flags = OFlags::WRONLY
                | OFlags::APPEND
                | OFlags::CREATE
                | OFlags::NOFOLLOW
                | OFlags::CLOEXEC;
            let mut file =
                File::from(rustix::fs::open(&self.filename, flags, Mode::RUSR | Mode::WUSR)?);
            file.lock()?;
            let before = file.metadata()?.len();
            // Half a line would spoil the next one too.
            let written =
                file.write_all(lines.as_bytes()).inspect_err(|_| drop(file.set_len(before)));
            written.and(file.unlock())
        };
        append().context(|| format!("cannot write to {}", self.filename.display()))
    }
}
