//! The lines of a repository's file, as bytes, so that those which are not edited are written back as they were.

use std::borrow::Cow;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A `Line` is one line of a repository's file, which keeps its bytes and its end.
#[derive(Clone)]
pub struct Line {
    /// The line without its end.
    pub bytes: Vec<u8>,
    /// A new line has `None`, and gets the file's usual end.
    end: Option<&'static str>,
}

impl Line {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), end: None }
    }

    /// Returns a line with other content, and this line's end.
    pub fn rewritten(&self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), end: self.end }
    }

    /// Returns the line as text, which is for reading and is never written back.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    pub fn is_blank(&self) -> bool {
        self.bytes.trim_ascii().is_empty()
    }

    pub fn is_indented(&self) -> bool {
        matches!(self.bytes.first(), Some(b' ' | b'\t'))
    }

    pub fn is_comment(&self) -> bool {
        self.bytes.trim_ascii_start().starts_with(b"#")
    }

    /// Returns the line up to its value: the name, the `separator` and the white space after that.
    pub fn label(&self, separator: u8) -> &[u8] {
        let after = self.bytes.iter().position(|byte| *byte == separator).map_or(0, |at| at + 1);
        &self.bytes[..self.bytes.len() - self.bytes[after..].trim_ascii_start().len()]
    }
}

/// A `Layout` is what a file has besides its lines.
#[derive(Clone, Copy)]
pub struct Layout {
    has_mark: bool,
    usual_end: &'static str,
}

/// Splits a file into its layout and its lines.
pub fn split(file: &[u8]) -> (Layout, Vec<Line>) {
    let body = file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file);
    let line = |bytes: &[u8]| {
        let end = ["\r\n", "\n"].into_iter().find(|end| bytes.ends_with(end.as_bytes()));
        let end = end.unwrap_or_default();
        Line { bytes: bytes[..bytes.len() - end.len()].into(), end: Some(end) }
    };
    let lines: Vec<_> = body.split_inclusive(|byte| *byte == b'\n').map(line).collect();
    let first_end = lines.first().and_then(|line| line.end).filter(|end| !end.is_empty());
    (Layout { has_mark: body.len() < file.len(), usual_end: first_end.unwrap_or("\n") }, lines)
}

impl Layout {
    /// Joins lines into a file of this layout.
    pub fn join<'a>(self, lines: impl IntoIterator<Item = &'a Line>) -> Vec<u8> {
        let mut file = if self.has_mark { BYTE_ORDER_MARK.to_vec() } else { Vec::new() };
        let mut lines = lines.into_iter().peekable();
        while let Some(line) = lines.next() {
            let end = line.end.filter(|end| !end.is_empty() || lines.peek().is_none());
            file.extend(&line.bytes);
            file.extend(end.unwrap_or(self.usual_end).bytes());
        }
        file
    }
}
