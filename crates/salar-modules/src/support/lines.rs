//! Configuration files that are edited line by line. They may hold any bytes, and an edit keeps all
//! those that it does not concern.

use std::ops::Range;

use bstr::ByteSlice;

/// The content of a file.
#[derive(Clone, Default, PartialEq)]
pub struct Lines {
    bytes: Vec<u8>,
    /// Whether new lines end in CR LF, as the first one did.
    is_crlf: bool,
}

/// A `Revision` says what becomes of one line.
pub enum Revision {
    Keep,
    Remove,
    /// One line or several, with no line break after the last.
    Replace(Vec<u8>),
}

impl<T: Into<Vec<u8>>> From<T> for Lines {
    fn from(bytes: T) -> Self {
        let bytes = bytes.into();
        let is_crlf = bytes.lines_with_terminator().next().is_some_and(|it| it.ends_with(b"\r\n"));
        Self { bytes, is_crlf }
    }
}

impl Lines {
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns each line without its line break.
    pub fn iter(&self) -> bstr::Lines<'_> {
        self.bytes.lines()
    }

    /// Returns each line that holds a text, without its line break.
    pub fn containing<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = &self.bytes[..];
        std::iter::from_fn(move || {
            let start = rest[..rest.find(text)?].rfind_byte(b'\n').map_or(0, |end| end + 1);
            let line = rest[start..].lines_with_terminator().next()?;
            rest = &rest[start + line.len()..];
            line.lines().next()
        })
    }

    fn line_break(&self) -> &'static [u8] {
        if self.is_crlf { b"\r\n" } else { b"\n" }
    }

    /// Adds a line, on a line of its own even where the file lacks its last line break.
    pub fn push(&mut self, line: impl AsRef<[u8]>) {
        let line_break = self.line_break();
        if !self.bytes.is_empty() && !self.bytes.ends_with(b"\n") {
            self.bytes.extend(line_break);
        }
        self.bytes.extend(line.as_ref());
        self.bytes.extend(line_break);
    }

    /// Asks `decide` about each line, given its index. Returns whether the content changed.
    pub fn revise(&mut self, mut decide: impl FnMut(usize, &[u8]) -> Revision) -> bool {
        let mut revised = Vec::with_capacity(self.bytes.len());
        for (index, (whole, line)) in
            self.bytes.lines_with_terminator().zip(self.iter()).enumerate()
        {
            match decide(index, line) {
                Revision::Remove => {}
                Revision::Replace(new) if new != line => {
                    let own = &whole[line.len()..];
                    let line_break = if own.is_empty() { self.line_break() } else { own };
                    revised.extend(new.replace("\n", line_break));
                    revised.extend(line_break);
                }
                Revision::Keep | Revision::Replace(_) => revised.extend(whole),
            }
        }
        let changed = revised != self.bytes;
        self.bytes = revised;
        changed
    }

    /// Puts `line` in the place of each one that `is_old` picks, or else at the end.
    pub fn set(&mut self, line: &str, is_old: impl Fn(&str) -> bool) {
        if !self.iter().any(|old| is_old(&old.to_str_lossy())) {
            return self.push(line);
        }
        self.revise(|_, old| {
            if is_old(&old.to_str_lossy()) {
                Revision::Replace(line.into())
            } else {
                Revision::Keep
            }
        });
    }
}

/// Returns the place of each word of a line.
pub fn word_places(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    line.split(u8::is_ascii_whitespace).filter_map(move |word| {
        let place = start..start + word.len();
        start = place.end + 1;
        (!place.is_empty()).then_some(place)
    })
}

/// Splits a line before the white space that precedes its first word that starts with `#`.
pub fn split_comment(line: &[u8]) -> (&[u8], &[u8]) {
    let comment = word_places(line).find(|word| line[word.start] == b'#');
    let before = comment.map_or(line, |word| line[..word.start].trim_ascii_end());
    line.split_at(before.len())
}
