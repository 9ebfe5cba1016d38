use std::fmt;
use std::ops::Range;
use std::sync::Arc;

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
    /// Any `span` is accepted: it is narrowed to whole characters inside the text.
    pub fn new(source: &Arc<Source>, span: Range<usize>) -> Self {
        let start = source.text.floor_char_boundary(span.start);
        let end = source.text.floor_char_boundary(span.end).max(start);
        Self { source: source.clone(), span: start..end }
    }

    /// The line of the first character, counted from 1.
    pub fn line(&self) -> usize {
        self.source.text[..self.span.start].matches('\n').count() + 1
    }

    /// The column of the first character, counted from 1.
    pub fn column(&self) -> usize {
        self.source.text[..self.span.start].chars().rev().take_while(|c| *c != '\n').count() + 1
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.name, self.line(), self.column())
    }
}
