//! What each line of an INI file is.

use std::ops::Range;

const BLANKS: [char; 2] = [' ', '\t'];

/// A stretch of an INI file: one line, or an option with its further lines.
#[derive(Clone)]
pub struct Item {
    /// The stretch as the file has it, with its line ends.
    pub text: String,
    pub kind: Kind,
}

/// A `Kind` says what an item of an INI file is.
#[derive(Clone, PartialEq)]
pub enum Kind {
    Header(String),
    /// `value` is where the value starts in the text. An option such as `skip-grants` has none.
    Option {
        key: String,
        value: Option<usize>,
    },
    /// A comment, an empty line, or anything else that is not understood.
    Other,
}

impl Item {
    /// Returns an item that is neither a header nor an option.
    pub fn other(text: &str) -> Self {
        Self { text: text.to_owned(), kind: Kind::Other }
    }

    pub fn key(&self) -> Option<&str> {
        match &self.kind {
            Kind::Option { key, .. } => Some(key),
            _ => None,
        }
    }

    /// Returns the value of an option that has one, without the comments among its lines.
    pub fn value(&self) -> Option<String> {
        let Kind::Option { value: Some(start), .. } = self.kind else { return None };
        let mut lines = self.text[start..].lines();
        let first = lines.next().unwrap_or_default();
        let further = lines.filter(|line| !is_comment(line));
        Some(std::iter::once(first).chain(further).collect::<Vec<_>>().join("\n"))
    }

    /// Returns the item's indentation.
    pub fn margin(&self) -> &str {
        margin(&self.text)
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }

    pub fn is_comment(&self) -> bool {
        is_comment(&self.text)
    }
}

pub fn parse(text: &str, separator: &str) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    // The index of the option that a more deeply indented line may continue.
    let mut open: Option<usize> = None;
    for line in text.split_inclusive('\n') {
        if line.trim_ascii().is_empty() || is_comment(line) {
            items.push(Item::other(line));
            continue;
        }
        let header = header(line);
        if header.is_none()
            && let Some(index) = open
            && continues(&items[index], &items[index + 1..], line)
        {
            let gap: String = items.drain(index + 1..).map(|item| item.text).collect();
            items[index].text.extend([&gap, line]);
            continue;
        }
        let kind = header.map_or_else(|| option(line, separator), |name| Kind::Header(name.into()));
        open = matches!(kind, Kind::Option { value: Some(_), .. }).then_some(items.len());
        items.push(Item { text: line.to_owned(), kind });
    }
    items
}

/// Returns the key of a line, and where its value starts. Any blanks are a separator that is blank.
pub fn split_option(line: &str, separator: &str) -> Option<(Range<usize>, usize)> {
    let start = margin(line).len();
    let from = start + line[start..].chars().next()?.len_utf8();
    let mark = separator.trim_matches(BLANKS);
    let at = from
        + match separator {
            _ if mark.len() == 1 => line[from..].bytes().position(|it| it == mark.as_bytes()[0]),
            _ if !mark.is_empty() => line[from..].find(mark),
            // Where tabs separate, a key may have spaces in it.
            "\t" => line[from..].find('\t'),
            _ => line[from..].find(BLANKS),
        }?;
    let value = line[at + mark.len()..].trim_start_matches(BLANKS);
    Some((start..line[..at].trim_end_matches(BLANKS).len(), line.len() - value.len()))
}

fn option(line: &str, separator: &str) -> Kind {
    // A word alone, perhaps with a comment, is an option. `!includedir /etc/x` is not.
    let text = line.trim_ascii();
    let (word, rest) = text.split_once(BLANKS).unwrap_or((text, ""));
    let is_alone = word.starts_with(char::is_alphanumeric) && (rest.is_empty() || is_comment(rest));
    match split_option(line, separator) {
        Some((key, value))
            if !is_alone || key.len() < word.len() || separator.trim().is_empty() =>
        {
            Kind::Option { key: line[key].to_owned(), value: Some(value) }
        }
        _ if is_alone => Kind::Option { key: word.to_owned(), value: None },
        _ => Kind::Other,
    }
}

/// Returns the name in `[name]`, which a comment may follow.
fn header(line: &str) -> Option<&str> {
    let inner = line.trim_ascii().strip_prefix('[')?;
    let mut ends = inner.match_indices(']').map(|(at, _)| at);
    let end = ends.find(|at| at + 1 == inner.len() || is_comment(&inner[at + 1..]))?;
    Some(&inner[..end]).filter(|name| !name.is_empty())
}

/// Tells whether `line` is a further line of `option`, with the comments and empty lines of `gap`
/// between.
fn continues(option: &Item, gap: &[Item], line: &str) -> bool {
    let is_deeper = |text: &str| indentation(text) > indentation(&option.text);
    if margin(line).is_empty() || !is_deeper(line) {
        return false;
    }
    if gap.is_empty() {
        return true;
    }
    // After a gap, an indented line is an option, unless the gap lies inside a list of lines.
    match option.text.lines().nth(1) {
        Some(further) => margin(further) == margin(line),
        None => {
            let is_empty = option.value().is_some_and(|value| value.trim().is_empty());
            is_empty && gap.iter().all(|item| item.is_comment() && is_deeper(&item.text))
        }
    }
}

fn margin(line: &str) -> &str {
    &line[..line.bytes().take_while(|it| matches!(it, b' ' | b'\t')).count()]
}

fn indentation(line: &str) -> usize {
    margin(line).chars().map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

fn is_comment(line: &str) -> bool {
    matches!(line.as_bytes().get(margin(line).len()), Some(b'#' | b';'))
}
