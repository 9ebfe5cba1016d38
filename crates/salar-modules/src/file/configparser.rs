//! INI files as Python's `configparser` writes and reads them.

use std::ops::Range;
use std::sync::Arc;

use salar_data::{Location, Map, Result, Source, Value, bail, error};

use crate::support::text::end_line;

const DEFAULT: &str = "DEFAULT";

/// Writes a map of sections as a file, with `DEFAULT` first.
pub fn dump(sections: &Map) -> Result<String> {
    let sections = sections.entries();
    let mut sections: Vec<_> = sections.iter().map(|(name, keys)| (name.to_str(), keys)).collect();
    sections.sort_by_key(|(name, _)| *name != DEFAULT);
    let mut text = String::new();
    for (name, options) in sections {
        let Some(options) = options.as_map() else {
            bail!("the section `{name}` must be a map, and is {}", options.kind());
        };
        if name == DEFAULT && options.is_empty() {
            continue;
        }
        text += &format!("[{name}]\n");
        // Keys that differ only in case are one option.
        let options: Map = options
            .entries()
            .iter()
            .map(|(key, value)| (key.to_str().to_lowercase(), value))
            .collect();
        for (key, value) in options.entries().iter() {
            if value.is_none() {
                bail!("`{key}` in the section `{name}` has no value");
            }
            text += &format!("{key} = {}\n", indented(value, ""));
        }
        text.push('\n');
    }
    Ok(text)
}

/// Returns a value whose further lines are indented below an option with this margin.
fn indented(value: &Value, margin: &str) -> String {
    value.to_string().replace('\n', &format!("\n{margin}\t"))
}

/// Parses the file into a map of sections. `DEFAULT` stays a section and `%` stays as written, so
/// that writing the data back loses neither.
pub fn load(source: &Arc<Source>) -> Result<Map> {
    Ok(Draft::parse(source)?.sections)
}

/// The data of a file, with the place of each header and option in it.
pub struct Draft<'a> {
    text: &'a str,
    pub sections: Map,
    entries: Vec<Entry<'a>>,
    /// The text has a comment, a capital in a key or a repeated key, which [`dump`] would lose.
    pub has_detail: bool,
}

/// An entry is a header, or an option with its further lines.
struct Entry<'a> {
    section: &'a str,
    /// The option's name in lower case. A header has none.
    key: Option<String>,
    margin: &'a str,
    /// Where the value is, or for a header, the end of its text.
    value: Range<usize>,
}

impl<'a> Draft<'a> {
    pub fn parse(source: &'a Arc<Source>) -> Result<Self> {
        let mut draft = Self {
            text: &source.text,
            sections: Map::new(),
            entries: Vec::new(),
            has_detail: false,
        };
        let mut options = Map::new();
        let (mut start, mut blank_lines) = (0, 0);
        for raw in source.text.split_inclusive('\n') {
            let span = start..start + raw.len();
            start = span.end;
            let (line, margin) = (raw.trim(), &raw[..raw.len() - raw.trim_start().len()]);
            if line.is_empty() || line.starts_with(['#', ';']) {
                blank_lines += usize::from(line.is_empty());
                draft.has_detail |= !line.is_empty();
                continue;
            }
            let end = span.start + margin.len() + line.len();
            let breaks = "\n".repeat(std::mem::take(&mut blank_lines) + 1);
            let header = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']'));
            match (draft.entries.last_mut(), header, line.split_once(['=', ':'])) {
                (Some(Entry { key: Some(key), margin: above, value, .. }), ..)
                    if margin.len() > above.len() =>
                {
                    let so_far = options.get(key).unwrap_or_default();
                    options.insert(key.as_str(), format!("{so_far}{breaks}{line}"));
                    value.end = end;
                }
                (_, Some((section, rest)), _) => {
                    let known = draft.sections.get(section);
                    options = known.as_ref().and_then(Value::as_map).cloned().unwrap_or_default();
                    draft.sections.insert(section, options.clone());
                    draft.has_detail |= !rest.is_empty();
                    draft.entries.push(Entry { section, key: None, margin, value: end..end });
                }
                (Some(above), _, Some((name, value))) => {
                    let (section, key) = (above.section, name.trim().to_lowercase());
                    let is_repeated = options.insert(&key, value.trim()).is_some();
                    draft.has_detail |= is_repeated || key != name.trim();
                    let value = end - value.trim().len()..end;
                    draft.entries.push(Entry { section, key: Some(key), margin, value });
                }
                // An option with no value, such as `skip-grants`, stays as it is.
                (Some(_), _, None) if !line.contains(char::is_whitespace) => {
                    draft.has_detail = true
                }
                _ => {
                    let error = error!("expected a section, or an option in one");
                    return Err(error.at(Location::new(source, span)));
                }
            }
        }
        Ok(draft)
    }

    /// Returns the text with `changes`, which are as [`load`] gives them, written into it.
    pub fn amend(&self, changes: &Map) -> Result<String> {
        let mut splices = Vec::new();
        let new_sections = Map::new();
        for (name, options) in changes.entries().iter() {
            let own = || self.entries.iter().filter(|entry| name.as_str() == Some(entry.section));
            let (Some(last), Some(options)) = (own().next_back(), options.as_map()) else {
                new_sections.insert(name, options);
                continue;
            };
            for (key, value) in options.entries().iter() {
                let splice = match own().rfind(|entry| entry.key.as_deref() == key.as_str()) {
                    Some(entry) => (entry.value.clone(), indented(value, entry.margin)),
                    None => {
                        let rest =
                            self.text[last.value.end..].split('\n').next().unwrap_or_default();
                        let (at, margin) = (last.value.end + rest.len(), last.margin);
                        (at..at, format!("\n{margin}{key} = {}", indented(value, margin)))
                    }
                };
                splices.push(splice);
            }
        }
        // An empty value that is filled comes before a line that is added at the same offset.
        splices.sort_by_key(|(range, new)| (range.start, new.starts_with('\n')));
        let mut text = String::new();
        let mut copied = 0;
        for (range, new) in splices {
            text.extend([self.text.get(copied..range.start).unwrap_or_default(), &new]);
            copied = range.end;
        }
        text += &self.text[copied..];
        if !new_sections.is_empty() {
            end_line(&mut text);
            if !text.ends_with("\n\n") {
                text.push('\n');
            }
            text += &dump(&new_sections)?;
        }
        Ok(text)
    }
}
