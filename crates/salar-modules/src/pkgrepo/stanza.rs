//! An entry of apt's sources in the deb822 form.

use std::ops::Range;

use super::entry::{Entry, words};
use super::lines::Line;

/// The options that both forms have, under the name that each gives them.
const FIELDS: [(&str, &str); 3] =
    [("trusted", "Trusted"), ("signed-by", "Signed-By"), ("arch", "Architectures")];

/// Tells whether a stanza has a field here for this option of a line.
pub fn takes(option: &str) -> bool {
    FIELDS.iter().any(|(short, _)| *short == option)
}

/// Reads a stanza as an entry. A stanza that has other bytes than UTF-8 in these fields is not an
/// entry, and is left alone.
pub fn parse(lines: &[Line]) -> Option<Entry> {
    let list = |name| Some(words(&field(lines, name)?));
    let mut options = Vec::new();
    for (short, long) in FIELDS {
        let value = field(lines, long)?;
        if !value.is_empty() {
            options.push((
                short.into(),
                if short == "arch" { words(&value).join(",") } else { value },
            ));
        }
    }
    let header: Vec<_> = lines.iter().map_while(|line| line.bytes.strip_prefix(b"#")).collect();
    let enabled = field(lines, "Enabled")?.to_lowercase();
    Some(Entry {
        disabled: ["no", "false", "off", "0", "without", "disable"].contains(&&*enabled),
        types: list("Types")?,
        uris: list("URIs").filter(|uris| !uris.is_empty())?,
        suites: list("Suites")?,
        comps: list("Components")?,
        options,
        comment: header.join(&b'\n'),
    })
}

/// Returns the stanza `old`, with the fields in which it differs from `entry` rewritten.
pub fn rewritten(old: &[Line], entry: &Entry) -> Vec<Line> {
    let fields = |entry: &Entry| {
        let option = |name| entry.option(name).unwrap_or_default().to_owned();
        [
            ("Types", entry.types.join(" ")),
            ("URIs", entry.uris.join(" ")),
            ("Suites", entry.suites.join(" ")),
            ("Components", entry.comps.join(" ")),
            ("Trusted", option("trusted")),
            ("Enabled", if entry.disabled { "no" } else { "" }.into()),
            ("Signed-By", option("signed-by")),
            ("Architectures", entry.architectures().join(" ")),
        ]
    };
    let (was, mut lines) = (parse(old).unwrap_or_default(), old.to_vec());
    for (new, old) in fields(entry).into_iter().zip(fields(&was)) {
        if new != old {
            set(&mut lines, new.0, &new.1);
        }
    }
    if entry.comment != was.comment {
        let comment =
            entry.comment.split(|byte| *byte == b'\n').filter(|_| !entry.comment.is_empty());
        lines.splice(..header(old).len(), comment.map(|text| Line::new([b"#", text].concat())));
    }
    lines
}

/// Returns the comments that a stanza starts with.
pub fn header(lines: &[Line]) -> &[Line] {
    &lines[..lines.iter().take_while(|line| is_comment(line)).count()]
}

/// Tells whether a line is a comment. An indented `#` is part of a value.
fn is_comment(line: &Line) -> bool {
    line.bytes.starts_with(b"#")
}

/// Sets a field. Empty text removes the field. The comments between its lines stay.
fn set(lines: &mut Vec<Line>, name: &str, value: &str) {
    let Some(place) = span(lines, name) else {
        return lines.push(Line::new(format!("{name}: {value}")));
    };
    let first = &lines[place.start];
    let mut new = Vec::new();
    if !value.is_empty() {
        let gap = if first.label(b':').ends_with(b":") { " " } else { "" };
        new.push(first.rewritten([first.label(b':'), gap.as_bytes(), value.as_bytes()].concat()));
    }
    new.extend(lines[place.clone()].iter().filter(|line| is_comment(line)).cloned());
    lines.splice(place, new);
}

/// Returns the lines of a field.
fn span(lines: &[Line], name: &str) -> Option<Range<usize>> {
    let starts = |line: &Line| {
        line.text()
            .split_once(':')
            .is_some_and(|(key, _)| key.trim_end().eq_ignore_ascii_case(name))
    };
    let start = lines.iter().position(starts)?;
    let following = &lines[start + 1..];
    let more = following.iter().take_while(|line| line.is_indented() || is_comment(line)).count();
    let continued =
        following[..more].iter().rposition(Line::is_indented).map_or(0, |last| last + 1);
    Some(start..start + 1 + continued)
}

/// Returns the value of a field, which is empty if the stanza lacks it, and `None` if it is not
/// UTF-8.
fn field(lines: &[Line], name: &str) -> Option<String> {
    let lines = lines[span(lines, name).unwrap_or_default()].iter();
    let lines: Vec<_> =
        lines.filter(|line| !is_comment(line)).map(|line| &line.bytes[..]).collect();
    let text = String::from_utf8(lines.join(&b'\n')).ok()?;
    Some(text.split_once(':').map_or("", |(_, value)| value.trim()).into())
}
