//! Generated text files, in the forms that real ones come in.

use std::collections::BTreeSet;

use fastrand::Rng;

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// Lines that no state is about.
const BYSTANDERS: [&str; 8] =
    ["", "", "# a note", "# caf\u{e9} \u{a0}", "  # indented note", "#", "#\ttabs\t ", "   "];

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Up to `most` of the choices, in any order and with repeats.
pub fn some_of(rng: &mut Rng, choices: &[&str], most: usize) -> Vec<String> {
    (0..rng.usize(..=most)).map(|_| pick(rng, choices).to_owned()).collect()
}

pub struct TextFile {
    /// The lines, without their ends.
    pub lines: Vec<String>,
    bytes: Vec<u8>,
}

impl TextFile {
    /// Stores the lines with LF, CRLF or both, in UTF-8, Latin-1 or both, perhaps with a byte order
    /// mark, and perhaps with no end to the last line.
    pub fn new(rng: &mut Rng, lines: Vec<String>) -> Self {
        let ends: &[&str] = pick(rng, &[&["\n"][..], &["\n"], &["\r\n"], &["\n", "\r\n"]]);
        let latin1: &[bool] = pick(rng, &[&[false][..], &[false], &[true], &[false, true]]);
        let is_unended = rng.u8(..4) == 0;
        let mut bytes = if rng.u8(..6) == 0 { BOM.to_vec() } else { Vec::new() };
        for (index, line) in lines.iter().enumerate() {
            let narrow: Result<Vec<u8>, _> = line.chars().map(u8::try_from).collect();
            match narrow {
                Ok(narrow) if pick(rng, latin1) => bytes.extend(narrow),
                _ => bytes.extend(line.bytes()),
            }
            if !is_unended || index + 1 < lines.len() || line.is_empty() {
                bytes.extend(pick(rng, ends).bytes());
            }
        }
        Self { lines, bytes }
    }

    /// Stores the lines in UTF-8, each with a `\n`.
    pub fn plain(lines: Vec<String>) -> Self {
        let bytes = lines.iter().flat_map(|line| line.bytes().chain(*b"\n")).collect();
        Self { lines, bytes }
    }

    /// As [`TextFile::new`], with comments and blank lines put among the lines.
    pub fn with_comments(rng: &mut Rng, mut lines: Vec<String>) -> Self {
        for line in some_of(rng, &BYSTANDERS, 4) {
            lines.insert(rng.usize(..=lines.len()), line);
        }
        Self::new(rng, lines)
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.bytes.clone()
    }
}

/// The lines of a file with their ends, and without its byte order mark.
pub fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.strip_prefix(BOM).unwrap_or(bytes).split_inclusive(|byte| *byte == b'\n').collect()
}

pub fn without_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)
}

/// The text of a line in UTF-8 or Latin-1, without its end.
pub fn text(line: &[u8]) -> String {
    let line = without_end(line);
    String::from_utf8(line.to_vec())
        .unwrap_or_else(|_| line.iter().copied().map(char::from).collect())
}

/// The kinds of line end that a file has.
pub fn ends(bytes: &[u8]) -> BTreeSet<&[u8]> {
    let ends = lines(bytes).into_iter().map(|line| &line[without_end(line).len()..]);
    ends.filter(|end| !end.is_empty()).collect()
}
