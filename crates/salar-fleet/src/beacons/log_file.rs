//! The beacon `log`.

use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use salar_data::regex::{Flags, Pattern};
use salar_data::{Arguments, Context, FromValue, Map, Result, Value, map};
use salar_host::File;

use super::{Beacon, Each, NewJob};
use crate::daemon::host;

/// The most bytes that one poll reads. The rest waits for the next.
const MOST: u64 = 4 << 20;

/// A longer line counts as several.
const LONGEST_LINE: usize = 64 << 10;

/// Report each new line of a file that matches, as `raw`. It follows the file when that is rotated.
#[derive(Arguments)]
pub(super) struct Log {
    /// The file.
    file: PathBuf,
    /// For each tag, a `regex` that must match from the start of the line.
    tags: Each<Tag>,
}

#[derive(Arguments)]
struct Tag {
    /// What the start of a line must match.
    regex: Expression,
}

/// A regular expression that is compiled when it is read.
pub(super) struct Expression(pub Pattern);

impl FromValue for Expression {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        Pattern::new(&String::from_value(value)?, Flags::default()).map(Self)
    }
}

/// The file that is being read, and what has come of its last line.
#[derive(Default)]
pub(super) struct Tail {
    file: Option<File>,
    unfinished: Vec<u8>,
    /// The bytes just before the place that has been reached. Others there mean that the file was emptied and filled again.
    mark: Vec<u8>,
}

fn mark_of(mut file: &File) -> std::io::Result<Vec<u8>> {
    let end = file.stream_position()?;
    let mut mark = vec![0; end.min(64) as usize];
    let count = file.read_at(&mut mark, end - end.min(64))?;
    mark.truncate(count);
    Ok(mark)
}

impl Tail {
    fn set_mark(&mut self) -> Result<()> {
        let mark = self.file.as_ref().map(mark_of).transpose();
        self.mark = mark.context(|| "cannot read the log")?.unwrap_or_default();
        Ok(())
    }
}

impl Log {
    fn open(&self) -> Result<Option<File>> {
        let host = host();
        host.is_file(&self.file).then(|| host.open(&self.file)).transpose()
    }

    /// Adds the new bytes to `unfinished`. A file that has been moved away is read to its end first.
    fn read(&self, Tail { file: current, unfinished, mark }: &mut Tail) -> Result<()> {
        let failed = || format!("cannot read {}", self.file.display());
        if let Some(file) = current {
            let open = file.metadata().context(failed)?;
            if mark_of(file).context(failed)? != *mark {
                file.rewind().context(failed)?;
                unfinished.clear();
            }
            let count = file.take(MOST).read_to_end(unfinished).context(failed)?;
            // A program goes on writing to the old file until it opens the new one.
            let is_replaced = host().stat(&self.file)?.is_some_and(|it| {
                it.size() > 0 && (it.dev(), it.ino()) != (open.dev(), open.ino())
            });
            if count as u64 == MOST || !is_replaced {
                return Ok(());
            }
            unfinished
                .extend(unfinished.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        }
        *current = self.open()?;
        current.as_ref().map_or(Ok(()), |file| {
            file.take(MOST).read_to_end(unfinished).map(drop).context(failed)
        })
    }
}

impl Beacon for Log {
    type Memory = Tail;

    fn begin(&self, tail: &mut Tail) -> Result<()> {
        tail.file = self.open()?;
        tail.file.as_mut().map_or(Ok(()), |file| {
            file.seek(SeekFrom::End(0)).map(drop).context(|| self.file.display())
        })?;
        tail.set_mark()
    }

    fn poll(&self, tail: &mut Tail, _: NewJob) -> Result<Vec<Map>> {
        self.read(tail)?;
        tail.set_mark()?;

        let bytes = std::mem::take(&mut tail.unfinished);
        let mut events = Vec::new();
        for line in
            bytes.split_inclusive(|byte| *byte == b'\n').flat_map(|line| line.chunks(LONGEST_LINE))
        {
            if !line.ends_with(b"\n") && line.len() < LONGEST_LINE {
                tail.unfinished = line.into();
                break;
            }
            let line = String::from_utf8_lossy(line);
            let line = line.trim_end_matches(['\r', '\n']);
            for (tag, Tag { regex }) in &self.tags.0 {
                match regex.0.match_start(line) {
                    Ok(None) => {}
                    Ok(Some(_)) => events.push(
                        map! { "tag" => tag, "match" => "yes", "raw" => line, "error" => "" },
                    ),
                    Err(_) => events.push(
                        map! { "tag" => tag, "match" => "no", "raw" => "", "error" => "bad match" },
                    ),
                }
            }
        }
        Ok(events)
    }
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "the test writes a log")]
mod tests {
    use std::io::Write;

    use salar_data::error;

    use super::*;
    use crate::beacons::built_in;
    use crate::fields::Fields;

    #[test]
    fn each_whole_line_is_seen_once_through_rotation_and_truncation() {
        let folder = tempfile::tempdir().unwrap();
        let (path, old) = (folder.path().join("log"), folder.path().join("log.1"));
        let add = |path: &PathBuf, text: &str| {
            File::options()
                .append(true)
                .create(true)
                .open(path)
                .unwrap()
                .write_all(text.as_bytes())
                .unwrap()
        };
        add(&path, "error 0\n");
        let options =
            map! { "file" => &path, "tags" => map! { "bad" => map! { "regex" => "error" } } };
        let mut watch = built_in("log", &options).unwrap().unwrap();
        watch.begin().unwrap();
        let mut lines = || -> Vec<String> {
            watch
                .poll(&|| Err(error!("no job")))
                .unwrap()
                .iter()
                .map(|it| it.raw("raw").to_string())
                .collect()
        };

        add(&path, "error 1\nno error\nerror");
        assert_eq!(lines(), ["error 1"]);
        add(&path, " 2\n");
        std::fs::rename(&path, &old).unwrap();
        add(&path, "error 3 is longer\n");
        assert_eq!(lines(), ["error 2", "error 3 is longer"]);
        std::fs::write(&path, "error 4\n").unwrap();
        assert_eq!(lines(), ["error 4"]);
        assert!(lines().is_empty());

        std::fs::write(&path, "error that is longer than all that the file held before\n").unwrap();
        assert_eq!(lines(), ["error that is longer than all that the file held before"]);
        std::fs::rename(&path, &old).unwrap();
        add(&path, "");
        assert!(lines().is_empty());
        add(&old, "error late\n");
        assert_eq!(lines(), ["error late"]);
    }
}
