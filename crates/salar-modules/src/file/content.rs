//! What a file should hold, and how that differs from what it does.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use salar_data::{FromValue, Result, Str, Value, diff};
use salar_engine::fetch::{BINARY_SAMPLE, is_binary};
use salar_host::{Attributes, Host, HostMut, Replace, ScratchFile, failure};

/// What stands in `changes` for a diff that must not be shown.
pub const HIDDEN: &str = "<show_changes=False>";
/// Larger files are streamed and never diffed.
const LARGEST_DIFF: u64 = 16 << 20;
const BLOCK: usize = 32 << 10;

/// `Content` is what a file is to hold: bytes in memory, or another file.
pub enum Content {
    Bytes(Vec<u8>),
    File(PathBuf),
}

impl Content {
    /// Works like [`Content::is_held_by`], more quickly, for a regular file that was just seen to have
    /// `size` bytes.
    pub fn is_held_by_sized(&self, host: &Host, path: &Path, size: u64) -> Result<bool> {
        let is_small = (1..BLOCK as u64).contains(&size);
        match (is_small.then(|| host.read_sized(path, size as usize)).transpose()?.flatten(), self)
        {
            (None, _) => self.is_held_by(host, path),
            (Some(held), Self::Bytes(bytes)) => Ok(*bytes == held),
            (Some(held), Self::File(source)) => {
                same_streams(&held[..], path, host.open(source)?, source)
            }
        }
    }

    /// Tells whether the file at `path` holds this.
    pub fn is_held_by(&self, host: &Host, path: &Path) -> Result<bool> {
        let file = host.open(path)?;
        match self {
            Self::Bytes(bytes) => same_streams(file, path, &bytes[..], path),
            Self::File(source) => same_streams(file, path, host.open(source)?, source),
        }
    }

    pub fn write(&self, host: &HostMut, path: &Path, how: Replace) -> Result<()> {
        match self {
            Self::Bytes(bytes) => host.write_from(path, &bytes[..], how),
            Self::File(source) => host.write_from(path, host.open(source)?, how),
        }
    }

    pub fn to_scratch(
        &self,
        host: &Host,
        folder: &Path,
        suffix: &str,
        attributes: Attributes,
    ) -> Result<ScratchFile> {
        match self {
            Self::Bytes(bytes) => host.scratch_file_in(folder, suffix, &bytes[..], attributes),
            Self::File(source) => {
                host.scratch_file_in(folder, suffix, host.open(source)?, attributes)
            }
        }
    }

    /// Returns how much memory the content takes.
    pub fn bytes_held(&self) -> usize {
        if let Self::Bytes(bytes) = self { bytes.len() } else { 0 }
    }

    /// Returns a unified diff from `old` to this, or a few words where a diff would be of no use.
    pub fn diff_from(&self, host: &Host, old: &Self) -> Result<String> {
        let (before, after) =
            (old.head(host, BINARY_SAMPLE as u64)?, self.head(host, BINARY_SAMPLE as u64)?);
        let words = match (is_binary(&before), is_binary(&after)) {
            (true, true) => "Replace binary file",
            (true, false) => "Replace binary file with text file",
            (false, true) => "Replace text file with binary file",
            (false, false) => {
                let before = old.head(host, LARGEST_DIFF + 1)?;
                let after = self.head(host, LARGEST_DIFF + 1)?;
                if before.len().max(after.len()) as u64 <= LARGEST_DIFF {
                    return Ok(diff_bytes(&before, &after));
                }
                "Replace large file"
            }
        };
        Ok(words.into())
    }

    fn head(&self, host: &Host, length: u64) -> Result<Cow<'_, [u8]>> {
        match self {
            Self::Bytes(bytes) => Ok(bytes.get(..length as usize).unwrap_or(bytes).into()),
            Self::File(path) => {
                let mut bytes = Vec::new();
                let read = host.open(path)?.take(length).read_to_end(&mut bytes);
                read.map(|_| bytes.into()).map_err(|cause| failure("read", path, cause))
            }
        }
    }
}

fn same_streams(a: impl Read, a_path: &Path, b: impl Read, b_path: &Path) -> Result<bool> {
    let (mut a, mut b) = (BufReader::with_capacity(BLOCK, a), BufReader::with_capacity(BLOCK, b));
    loop {
        let from_a = a.fill_buf().map_err(|cause| failure("read", a_path, cause))?;
        let from_b = b.fill_buf().map_err(|cause| failure("read", b_path, cause))?;
        let count = from_a.len().min(from_b.len());
        if count == 0 || from_a[..count] != from_b[..count] {
            return Ok(from_a == from_b);
        }
        a.consume(count);
        b.consume(count);
    }
}

/// Returns a unified diff of two contents. Each line is read as UTF-8 if it can be, and otherwise
/// as Latin-1.
fn diff_bytes(old: &[u8], new: &[u8]) -> String {
    fn lines(bytes: &[u8]) -> Vec<Cow<'_, str>> {
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let latin = |line: &[u8]| line.iter().copied().map(char::from).collect();
        lines.map(|line| str::from_utf8(line).map_or_else(|_| latin(line), Cow::from)).collect()
    }
    diff_lines(&lines(old), &lines(new))
}

/// Returns a unified diff of two lists of lines.
pub fn diff_lines(old: &[impl AsRef<str>], new: &[impl AsRef<str>]) -> String {
    let old: Vec<_> = old.iter().map(AsRef::as_ref).collect();
    let new: Vec<_> = new.iter().map(AsRef::as_ref).collect();
    diff::unified_lines(&old, &new, "", "")
}

/// Returns an item of `contents` or `text` as Salt writes it. A line with `: ` in it that the user
/// left unquoted is a map to YAML, and Python prints the renderer's maps as `OrderedDict`.
pub fn spell(item: &Value) -> Result<Str> {
    fn repr(value: &Value) -> String {
        let pair = |(key, value)| format!("({key:?}, {})", repr(value));
        match value {
            Value::Map(map) if map.is_ordered() && map.is_empty() => "OrderedDict()".into(),
            Value::Map(map) if map.is_ordered() => {
                format!(
                    "OrderedDict([{}])",
                    map.entries().iter().map(pair).collect::<Vec<_>>().join(", ")
                )
            }
            Value::List(list) => {
                format!("[{}]", list.items().iter().map(repr).collect::<Vec<_>>().join(", "))
            }
            other => format!("{other:?}"),
        }
    }
    if let Value::Bytes(_) = item {
        return Str::from_value(item.clone());
    }
    if !matches!(item, Value::Map(_) | Value::List(_)) {
        return Ok(item.to_str());
    }
    // Printing it the ordinary way first refuses data that is cyclic or huge.
    item.write_repr(&mut String::new())?;
    Ok(repr(item).into())
}
