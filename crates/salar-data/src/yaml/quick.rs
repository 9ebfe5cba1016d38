//! A reader for the plain YAML that most rendered SLS files are: ASCII, block maps and lists, and
//! scalars and flow collections that fit on a line. libyaml was a third of a whole run's work.
//!
//! It gives up on anything else, and on every fault. libyaml then reads the text from its start,
//! so it alone decides what is valid and words the errors. A property test holds the two together.

use ecow::EcoVec;

use super::scalar;
use crate::{Entries, Map, Str, Value};

/// Both keep a document far below the limits that the full loader enforces.
const LONGEST_TEXT: usize = 8 << 20;
const DEEPEST: usize = 100;
/// libyaml looks for a key's colon no further than 1,024 characters.
const LONGEST_KEY: usize = 1000;

pub(super) fn load(text: &str, ordered: bool) -> Option<Value> {
    let is_plain = |plain, byte: &u8| plain & (matches!(byte, b' '..=b'~' | b'\n'));
    if text.len() > LONGEST_TEXT || !text.as_bytes().iter().fold(true, is_plain) {
        return None;
    }
    let mut reader = Reader { text, at: 0, line: 0, ordered };
    reader.skip_to_content();
    if reader.column() == 0 && text[reader.at..].starts_with("---\n") {
        reader.at += 3;
        reader.skip_to_content();
    }
    let value = reader.block(0)?;
    reader.is_at_end().then_some(value)
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    /// Where the current line starts.
    line: usize,
    ordered: bool,
}

impl Reader<'_> {
    /// Returns the byte `ahead` bytes from here. The end of the text reads as the end of a line.
    fn peek(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    fn column(&self) -> usize {
        self.at - self.line
    }

    /// Tells whether `mark` is next, as an indicator and not as the start of a word.
    fn is_at(&self, mark: u8) -> bool {
        self.peek(0) == mark && matches!(self.peek(1), b' ' | b'\n')
    }

    fn skip_spaces(&mut self) {
        while self.peek(0) == b' ' {
            self.at += 1;
        }
    }

    /// Passes over spaces, comments and line ends. Says whether the line ended.
    fn skip_to_content(&mut self) -> bool {
        let line = self.line;
        while !self.is_at_end() {
            match self.peek(0) {
                b' ' => self.at += 1,
                b'\n' => (self.at, self.line) = (self.at + 1, self.at + 1),
                b'#' => {
                    self.at += self.text[self.at..].find('\n').unwrap_or(self.text.len() - self.at)
                }
                _ => break,
            }
        }
        self.line != line || self.is_at_end()
    }

    /// Tells whether what is next is indented further than `column`.
    fn is_inside(&self, column: usize) -> bool {
        !self.is_at_end() && self.column() > column
    }

    fn is_level_with(&self, column: usize) -> bool {
        !self.is_at_end() && self.column() == column
    }

    /// Reads a node that may be a block collection. Every node is read up to the next content.
    fn block(&mut self, depth: usize) -> Option<Value> {
        if depth > DEEPEST {
            return None;
        }
        if self.is_at(b'-') {
            return self.list(depth + 1);
        }
        let (start, column) = (self.at, self.column());
        let first = self.inline(false, depth)?;
        if self.is_at(b':') {
            self.map(first, start, column, depth + 1)
        } else {
            self.skip_to_content().then_some(first)
        }
    }

    fn list(&mut self, depth: usize) -> Option<Value> {
        let (column, mut items) = (self.column(), EcoVec::new());
        while self.is_level_with(column) && self.is_at(b'-') {
            self.at += 1;
            self.skip_to_content();
            items.push(if self.is_inside(column) { self.block(depth)? } else { Value::None });
        }
        (!self.is_inside(column)).then(|| Value::List(items.into()))
    }

    /// Starts at the colon after the first key.
    fn map(
        &mut self,
        mut key: Value,
        mut start: usize,
        column: usize,
        depth: usize,
    ) -> Option<Value> {
        let mut entries = Entries::with_capacity(1);
        loop {
            self.colon(start)?;
            let value = if !self.skip_to_content() {
                let value = self.inline(false, depth)?;
                self.skip_to_content().then_some(value)?
            } else if self.is_inside(column) || (self.is_level_with(column) && self.is_at(b'-')) {
                self.block(depth)?
            } else {
                Value::None
            };
            insert(&mut entries, key, value)?;
            if !self.is_level_with(column) {
                return (!self.is_inside(column)).then(|| self.finish(entries));
            }
            start = self.at;
            key = self.inline(false, depth)?;
        }
    }

    fn colon(&mut self, key_start: usize) -> Option<()> {
        (self.is_at(b':') && self.at - key_start < LONGEST_KEY).then(|| self.at += 1)
    }

    fn finish(&self, entries: Entries) -> Value {
        if self.ordered { Map::ordered(entries) } else { entries.into() }.into()
    }

    /// Reads a scalar or a flow collection, and the spaces after it.
    fn inline(&mut self, in_flow: bool, depth: usize) -> Option<Value> {
        let value = match self.peek(0) {
            b'[' => self.flow_list(depth + 1)?,
            b'{' => self.flow_map(depth + 1)?,
            quote @ (b'"' | b'\'') => Value::Str(self.quoted(quote)?),
            b'-' | b'.'
                if !self.peek(1).is_ascii_alphanumeric()
                    && (self.column() == 0 || self.peek(0) == b'-') =>
            {
                return None;
            }
            b'\n' | b'?' | b':' | b',' | b']' | b'}' | b'#' | b'&' | b'*' | b'!' | b'|' | b'>'
            | b'%' | b'@' | b'`' => return None,
            _ => self.plain(in_flow)?,
        };
        self.skip_spaces();
        Some(value)
    }

    fn plain(&mut self, in_flow: bool) -> Option<Value> {
        let start = self.at;
        loop {
            match self.peek(0) {
                b'\n' => break,
                b':' if self.is_at(b':') => break,
                b' ' if self.peek(1) == b'#' => break,
                b',' | b']' | b'}' if in_flow => break,
                b':' | b'?' | b'[' | b'{' if in_flow => return None,
                _ => self.at += 1,
            }
        }
        let text = self.text[start..self.at].trim_end_matches(' ');
        scalar::untyped(Some(text).filter(|text| *text != "<<")?.into()).ok()
    }

    fn quoted(&mut self, quote: u8) -> Option<Str> {
        self.at += 1;
        let (mut unescaped, mut start) = (String::new(), self.at);
        loop {
            let escaped = match (self.peek(0), self.peek(1)) {
                (b'\n', _) => return None,
                (b'\'', b'\'') if quote == b'\'' => '\'',
                (b'\\', next) if quote == b'"' => match next {
                    b'"' | b'\\' => char::from(next),
                    b'n' => '\n',
                    b't' => '\t',
                    _ => return None,
                },
                (byte, _) if byte == quote => break,
                _ => {
                    self.at += 1;
                    continue;
                }
            };
            unescaped.push_str(&self.text[start..self.at]);
            unescaped.push(escaped);
            self.at += 2;
            start = self.at;
        }
        let rest = &self.text[start..self.at];
        self.at += 1;
        Some(if unescaped.is_empty() { rest.into() } else { (unescaped + rest).into() })
    }

    /// Reads the members of a flow collection, from its opening bracket to `close`.
    fn members(
        &mut self,
        close: u8,
        depth: usize,
        mut member: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        if depth > DEEPEST {
            return None;
        }
        loop {
            self.at += 1;
            self.skip_spaces();
            if self.peek(0) != close {
                member(self)?;
            }
            if self.peek(0) != b',' {
                return (self.peek(0) == close).then(|| self.at += 1);
            }
        }
    }

    fn flow_list(&mut self, depth: usize) -> Option<Value> {
        let mut items = EcoVec::new();
        self.members(b']', depth, |reader| {
            reader.inline(true, depth).map(|item| items.push(item))
        })?;
        Some(Value::List(items.into()))
    }

    fn flow_map(&mut self, depth: usize) -> Option<Value> {
        let mut entries = Entries::default();
        self.members(b'}', depth, |reader| {
            let (start, key) = (reader.at, reader.inline(true, depth)?);
            reader.colon(start)?;
            reader.skip_spaces();
            insert(&mut entries, key, reader.inline(true, depth)?)
        })?;
        Some(self.finish(entries))
    }
}

fn insert(entries: &mut Entries, key: Value, value: Value) -> Option<()> {
    let is_scalar = !matches!(key, Value::List(_) | Value::Map(_) | Value::Float(_));
    (is_scalar && entries.insert(key, value).is_none()).then_some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::load::thoroughly;
    use super::*;

    const SLS: &str = "---\n# A comment\n/etc/a b:\n  file.managed:  # why\n  - mode: '0640'\n  - context: {n: -1, \"s\": [a b, 'it''s', \"x\\n\"], e: {}}\n  - source: salt://a#b\n  - require:\n    - file: x\n      more:\n    -\n    - - yes\n\nshort: test.nop";

    fn agree(text: &str) -> Result<bool, TestCaseError> {
        let Some(quick) = load(text, true) else { return Ok(false) };
        let exact = |value: &Value| {
            let mut out = String::new();
            value.write_exact_repr(&mut out).map(|()| out)
        };
        prop_assert_eq!(
            exact(&quick).ok(),
            thoroughly(text).and_then(|value| exact(&value)).ok(),
            "{:?}",
            text
        );
        Ok(true)
    }

    #[test]
    fn reads_an_ordinary_sls_file() {
        assert!(agree(SLS).unwrap());
    }

    fn piece() -> impl Strategy<Value = &'static str> {
        let pieces = [
            "a", "b", "1", "010", "no", "~", "a: ", "b:", ": ", ":", "- ", "-", "\n", "\n ",
            "\n  ", "\n- ", "\n  - ", "\nc: ", "\n  d: ", " ", "#", " #", "[", "]", "{", "}", ", ",
            ",", "'", "\"", "\\", "n", "?", "<<", "=", "---", "...", ".", "|", "&", "*", "!", "%",
        ];
        prop::sample::select(pieces.to_vec())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40_000, failure_persistence: None, ..Default::default() })]

        #[test]
        fn agrees_with_libyaml_on_fragments(pieces in prop::collection::vec(piece(), 1..9)) {
            agree(&pieces.concat())?;
        }

        #[test]
        fn agrees_with_libyaml_on_a_damaged_file(edits in prop::collection::vec((0..SLS.len() - 12, 0..3_usize, piece()), 1..4)) {
            let mut text = SLS.to_owned();
            edits.into_iter().for_each(|(at, length, piece)| text.replace_range(at..at + length, piece));
            agree(&text)?;
        }
    }
}
