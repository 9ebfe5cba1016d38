//! The content of an INI file, read and laid out as Salt does it.

use salar_data::{Map, Result, Str, Value, bail, map};

pub struct Document {
    separator: String,
    /// What comes before the first header.
    pub top: Section,
    sections: Vec<(String, Section)>,
}

#[derive(Default)]
pub struct Section(Vec<Line>);

enum Line {
    Option {
        key: String,
        value: String,
    },
    /// A comment, an empty line or anything else that is kept as it is.
    Other(String),
}

impl Document {
    pub fn parse(text: &str, separator: &str) -> Self {
        let mut blocks = vec![(None, Vec::new())];
        for line in text.lines() {
            let name = line.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            let Some((_, lines)) = blocks.last_mut() else { break };
            match name.filter(|name| !name.is_empty()) {
                Some(name) => {
                    while lines.pop_if(|line: &mut &str| line.trim().is_empty()).is_some() {}
                    blocks.push((Some(name), Vec::new()));
                }
                None if lines.is_empty() && line.trim().is_empty() => {}
                None => lines.push(line),
            }
        }
        let mut document =
            Self { separator: separator.to_owned(), top: Section::default(), sections: Vec::new() };
        for (name, mut lines) in blocks {
            while lines.pop_if(|line| line.is_empty()).is_some() {}
            let section = Section::parse(&lines, separator);
            match name {
                Some(name) => document.ensure(name).0.extend(section.0),
                None => document.top = section,
            }
        }
        document
    }

    pub fn section(&mut self, name: &str) -> Option<&mut Section> {
        self.sections.iter_mut().find(|(known, _)| known == name).map(|(_, section)| section)
    }

    fn ensure(&mut self, name: &str) -> &mut Section {
        let index =
            self.sections.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
                self.sections.push((name.to_owned(), Section::default()));
                self.sections.len() - 1
            });
        &mut self.sections[index].1
    }

    /// The options of a section that was there.
    pub fn remove_section(&mut self, name: &str) -> Option<Map> {
        let index = self.sections.iter().position(|(known, _)| known == name)?;
        Some(self.sections.remove(index).1.options())
    }

    /// The top-level options, and a map for each section.
    pub fn to_map(&self) -> Map {
        let map = self.top.options();
        map.update(
            &self.sections.iter().map(|(name, section)| (name, section.options())).collect(),
        );
        map
    }

    /// Sets options, where a map stands for a section. Returns what changed.
    pub fn update(&mut self, wanted: &Map) -> Result<Map> {
        let (changes, separator) = (Map::new(), self.separator.clone());
        for (name, value) in wanted.entries().iter() {
            let Value::Map(options) = value else {
                changes.update(&self.top.update(&map! { name => value }, &separator)?);
                continue;
            };
            let title = one_line(name)?;
            let is_new = self.section(&title).is_none();
            let section = self.ensure(&title);
            let changed = section.update(options, &separator)?;
            if is_new {
                changes.insert(name, change((), section.options()));
            } else if !changed.is_empty() {
                changes.insert(name, changed);
            }
        }
        Ok(changes)
    }

    pub fn render(&self, no_spaces: bool) -> String {
        let separator = match self.separator.trim() {
            "" if self.separator.contains('\t') => self.separator.clone(),
            "" => " ".to_owned(),
            mark if no_spaces => mark.to_owned(),
            mark => format!(" {mark} "),
        };
        let mut text = String::new();
        self.top.render(&separator, &mut text);
        for (name, section) in &self.sections {
            text.extend([if text.is_empty() { "[" } else { "\n[" }, name, "]\n"]);
            section.render(&separator, &mut text);
        }
        text
    }
}

pub fn change(before: impl Into<Value>, after: impl Into<Value>) -> Map {
    map! { "before" => before.into(), "after" => after.into() }
}

fn one_line(name: &Value) -> Result<Str> {
    let name = name.to_str();
    if name.is_empty() || name.contains(['\n', '\r']) {
        bail!("the name of an option or a section must be one line of text");
    }
    Ok(name)
}

fn split_option<'a>(line: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let line = line.trim_start();
    let first = line.chars().next()?.len_utf8();
    let at = first + line[first..].find(separator)?;
    Some((line[..at].trim_end(), line[at + separator.len()..].trim_start()))
}

impl Section {
    fn parse(lines: &[&str], separator: &str) -> Self {
        let mut section = Self::default();
        let (mut latest, mut option_indent) = (0, 0);
        for line in lines {
            let content = line.trim_start();
            let margin = line.chars().take_while(|c| c.is_whitespace());
            let indent: usize = margin.map(|c| if c == '\t' { 4 } else { 1 }).sum();
            let comment = content.starts_with(['#', ';']);
            match (section.0.get_mut(latest), split_option(line, separator)) {
                (Some(Line::Option { value: text, .. } | Line::Other(text)), _)
                    if !comment && indent > option_indent =>
                {
                    text.extend(["\n", line]);
                }
                (_, Some((key, value))) if !comment => {
                    option_indent = indent;
                    latest = section.add(key, value, separator);
                }
                _ => {
                    latest = section.0.len();
                    section.0.push(Line::Other((*line).to_owned()));
                }
            }
        }
        section
    }

    /// A new option takes the place of a `#` comment that shows it. Returns where it went.
    fn add(&mut self, key: &str, value: &str, separator: &str) -> usize {
        let shows_key = |line: &Line| match line {
            Line::Other(text) if text.starts_with('#') && !text.contains('\n') => {
                split_option(text.trim_start_matches('#'), separator)
                    .is_some_and(|(shown, _)| shown == key)
            }
            _ => false,
        };
        let place = self.0.iter().position(shows_key).filter(|_| self.value(key).is_none());
        let line = Line::Option { key: key.to_owned(), value: value.to_owned() };
        match place {
            Some(place) => self.0[place] = line,
            None => self.0.push(line),
        }
        place.unwrap_or(self.0.len() - 1)
    }

    /// Of an option that is repeated, the last counts.
    pub fn value(&mut self, wanted: &str) -> Option<&mut String> {
        self.0.iter_mut().rev().find_map(|line| match line {
            Line::Option { key, value } if key == wanted => Some(value),
            _ => None,
        })
    }

    pub fn remove(&mut self, unwanted: &str) -> Option<String> {
        let value = self.value(unwanted).cloned();
        self.0.retain(|line| !matches!(line, Line::Option { key, .. } if key == unwanted));
        value
    }

    pub fn options(&self) -> Map {
        let options = self.0.iter().filter_map(|line| match line {
            Line::Option { key, value } => Some((key, value)),
            Line::Other(_) => None,
        });
        options.collect()
    }

    fn update(&mut self, options: &Map, separator: &str) -> Result<Map> {
        let changes = Map::new();
        for (name, value) in options.entries().iter() {
            if value.as_map().is_some() {
                bail!("the option `{name}` is a map, but sections do not nest");
            }
            let (key, new) = (one_line(name)?, value.to_str());
            let new = Str::from(new.trim_end_matches(['\r', '\n']));
            if new.lines().skip(1).any(|line| !line.starts_with([' ', '\t'])) {
                bail!("the further lines of the option `{name}` must be indented");
            }
            let old = self.value(&key).map(|old| std::mem::replace(old, new.to_string()));
            if old.is_none() {
                self.add(&key, &new, separator);
            }
            if old.as_deref() != Some(&new) {
                changes.insert(name, change(old, new));
            }
        }
        Ok(changes)
    }

    fn render(&self, separator: &str, out: &mut String) {
        for line in &self.0 {
            match line {
                Line::Option { key, value } => out.extend([key, separator, value, "\n"]),
                Line::Other(text) => out.extend([text, "\n"]),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_options_and_sections_survive_an_edit() {
        let mut document = Document::parse("[a]\n# one\nx=1\nx=2\n[b]\n[a]\n# two\ny=3\n", "=");
        document.update(&map! { "a" => map! { "y" => 4 } }).unwrap();
        assert_eq!(document.render(true), "[a]\n# one\nx=1\nx=2\n# two\ny=4\n\n[b]\n");
    }
}
