use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::{Result, error};

/// A text that the user wrote, under the name that they know it by.
pub struct Source {
    pub name: String,
    pub text: String,
    /// Errors give the line number but do not quote the line: it may hold a secret.
    pub sensitive: bool,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), sensitive: false })
    }

    pub fn sensitive(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), sensitive: true })
    }

    /// Returns a source with another text in the place of this one.
    pub fn with_text(&self, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: self.name.clone(), text: text.into(), sensitive: self.sensitive })
    }

    /// Decodes the content of a file, which must be UTF-8. The error names the encoding, or the
    /// line.
    pub fn decode(name: impl Into<String>, bytes: Vec<u8>, sensitive: bool) -> Result<Arc<Self>> {
        let source = |text| Arc::new(Self { name: name.into(), text, sensitive });
        let (error, shown, at) = match String::from_utf8(bytes) {
            // With no byte-order mark, UTF-16 of ASCII is also valid UTF-8.
            Ok(text) if !is_utf16(text.as_bytes()) => return Ok(source(text)),
            Err(fault) if !is_utf16(fault.as_bytes()) => {
                let (bytes, at) = (fault.as_bytes(), fault.utf8_error().valid_up_to());
                let error = error!("byte {:#04x} is not UTF-8", bytes[at]);
                (error, String::from_utf8_lossy(bytes).into_owned(), at)
            }
            _ => (error!("the file is UTF-16"), String::new(), 0),
        };
        Err(error.hint("save the file as UTF-8").at(Location::new(&source(shown), at..at + 3)))
    }
}

fn is_utf16(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [1..=255, 0, 1..=255, 0, ..]
            | [0, 1..=255, 0, 1..=255, ..]
    )
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name).finish()
    }
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Debug)]
pub struct Location {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

impl Location {
    /// Makes a location in `source`. Any `span` is accepted: it is narrowed to whole characters
    /// inside the text.
    pub fn new(source: &Arc<Source>, span: Range<usize>) -> Self {
        let start = source.text.floor_char_boundary(span.start);
        let end = source.text.floor_char_boundary(span.end).max(start);
        Self { source: source.clone(), span: start..end }
    }

    /// Returns the line of the first character, counted from 1.
    pub fn line(&self) -> usize {
        self.source.text[..self.span.start].matches('\n').count() + 1
    }

    /// Returns the column of the first character, counted from 1.
    pub fn column(&self) -> usize {
        self.source.text[..self.span.start].chars().rev().take_while(|c| *c != '\n').count() + 1
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.name, self.line(), self.column())
    }
}
