//! The content of an INI file. An edit touches only the lines of the options that it names, unless
//! it asks for a layout.

use std::ops::Range;

use salar_data::{Map, Result, Str, Value, bail, error, map};

use super::syntax::{Item, Kind, parse, split_option};
use crate::support::text::end_line;

/// A section that the file has more than once is one section here. The section with no name is
/// what comes before the first header.
pub struct Document {
    separator: String,
    items: Vec<Item>,
}

pub const TOP: &str = "";

impl Document {
    pub fn parse(text: &str, separator: &str) -> Self {
        Self { separator: separator.to_owned(), items: parse(text, separator) }
    }

    /// Makes a document of items that were read from another.
    pub(super) fn of_items(items: Vec<Item>, separator: &str) -> Self {
        Self { separator: separator.to_owned(), items }
    }

    pub fn has_section(&self, name: &str) -> bool {
        !self.bodies(name).is_empty()
    }

    pub fn section_names(&self) -> Vec<Str> {
        let names = self.items.iter().filter_map(|item| match &item.kind {
            Kind::Header(name) => Some((name, ())),
            _ => None,
        });
        names.collect::<Map>().keys().iter().map(Value::to_str).collect()
    }

    /// Returns the names of a section's options, also of those that have no value.
    pub fn keys(&self, section: &str) -> Vec<Str> {
        self.indexes(section).filter_map(|index| self.items[index].key()).map(Str::from).collect()
    }

    /// Returns the options of a section that have values. Of one that is repeated, the last counts.
    pub fn options(&self, section: &str) -> Map {
        let items = self.indexes(section).map(|index| &self.items[index]);
        items.filter_map(|item| item.key().zip(item.value())).collect()
    }

    /// Returns the top-level options, and a map for each section.
    pub fn to_map(&self) -> Map {
        let map = self.options(TOP);
        for name in self.section_names() {
            map.insert(&name, self.options(&name));
        }
        map
    }

    /// Removes an option, and returns its value if it was there.
    pub fn remove_option(&mut self, section: &str, key: &str) -> Option<String> {
        let found = self.places(section, key);
        let value = self.items[*found.last()?].value().unwrap_or_default();
        for index in found.into_iter().rev() {
            self.items.remove(index);
        }
        Some(value)
    }

    /// Removes a section, and returns its options if it was there.
    pub fn remove_section(&mut self, name: &str) -> Option<Map> {
        if name == TOP || !self.has_section(name) {
            return None;
        }
        let options = self.options(name);
        for body in self.bodies(name).into_iter().rev() {
            let (mut start, mut end) = (body.start - 1, body.end);
            if end < self.items.len() {
                // The comments just above the next header are about that section.
                end -= self.items[body].iter().rev().take_while(|it| it.is_comment()).count();
            } else {
                start -= self.items[..start].iter().rev().take_while(|it| it.is_blank()).count();
            }
            self.items.drain(start..end);
        }
        Some(options)
    }

    /// Sets options, where a map stands for a section. Returns what changed. If anything did,
    /// `no_spaces` chooses a layout for the whole document.
    pub fn update(&mut self, wanted: &Map, no_spaces: Option<bool>) -> Result<Map> {
        let changes = Map::new();
        for (name, value) in wanted.entries().iter() {
            let Value::Map(options) = value else {
                changes.update(&self.set_all(TOP, &map! { name => value })?);
                continue;
            };
            let title = one_line(name)?;
            let is_new = !self.has_section(&title);
            if is_new {
                if self.items.last().is_some_and(|item| !item.is_blank()) {
                    self.insert(self.items.len(), Item::other("\n"));
                }
                let kind = Kind::Header(title.to_string());
                self.insert(self.items.len(), Item { text: format!("[{title}]\n"), kind });
            }
            let changed = self.set_all(&title, options)?;
            if is_new {
                changes.insert(name, change((), self.options(&title)));
            } else if !changed.is_empty() {
                changes.insert(name, changed);
            }
        }
        if let Some(no_spaces) = no_spaces.filter(|_| !changes.is_empty()) {
            self.lay_out(no_spaces);
        }
        Ok(changes)
    }

    /// Spaces all options alike, leaves at most one empty line above a header, and ends the last line.
    fn lay_out(&mut self, no_spaces: bool) {
        let (mark, space) = (self.separator.trim(), if no_spaces { "" } else { " " });
        for mut item in std::mem::take(&mut self.items) {
            match &item.kind {
                Kind::Option { key, value: Some(start) } if !mark.is_empty() => {
                    let lead = [item.margin(), key, space, mark, space].concat();
                    item = option(key, &lead, &item.text[*start..], "");
                }
                Kind::Header(_) => {
                    let blanks = self.items.iter().rev().take_while(|it| it.is_blank()).count();
                    self.items.truncate(self.items.len() - blanks.saturating_sub(1));
                }
                _ => {}
            }
            end_line(&mut item.text);
            self.items.push(item);
        }
    }

    /// Returns the text, unless it would be read back as something other than what was set.
    pub fn render(&self) -> Result<String> {
        let text: String = self.items.iter().map(|item| item.text.as_str()).collect();
        let again = parse(&text, &self.separator);
        let mut read = again.iter().filter(|item| item.kind != Kind::Other);
        for item in self.items.iter().filter(|item| item.kind != Kind::Other) {
            let is_same = |other: &Item| other.key() == item.key() && other.text == item.text;
            if let Kind::Header(name) | Kind::Option { key: name, .. } = &item.kind
                && !read.next().is_some_and(is_same)
            {
                return Err(error!("`{name}` would not be read back as it is written").hint(
                    "a name cannot hold the separator or start with a comment mark, \
                     and only the further lines of a value may be indented below it",
                ));
            }
        }
        Ok(text)
    }

    fn set_all(&mut self, section: &str, options: &Map) -> Result<Map> {
        let changes = Map::new();
        for (name, value) in options.entries().iter() {
            if value.as_map().is_some() {
                bail!("the option `{name}` is a map, but sections do not nest");
            }
            let (key, text) = (one_line(name)?, value.to_str().replace("\r\n", "\n"));
            let new = text.trim_end_matches(['\r', '\n']).trim_start_matches([' ', '\t']);
            if new.contains('\r') || new.lines().skip(1).any(|line| !line.starts_with([' ', '\t']))
            {
                bail!("the further lines of the option `{name}` must be indented");
            }
            let places = self.places_to_set(section, key.trim());
            if places.is_empty() {
                self.add(section, key.trim(), new);
                changes.insert(name, change((), new));
            }
            for index in places {
                let item = &self.items[index];
                let old = item.value();
                let is_set = match (&item.kind, &old) {
                    (Kind::Option { value: Some(start), .. }, Some(old)) => {
                        [old, &item.text[*start..]].iter().any(|it| self.is_same_value(it, new))
                    }
                    _ => new.is_empty() || value.is_none(),
                };
                if !is_set {
                    self.items[index] = self.with_value(index, new);
                    changes.insert(name, change(old, new));
                }
            }
        }
        Ok(changes)
    }

    /// Tells whether two values are the same. Where blanks separate, a tab is as good as a space
    /// between the words of a value too.
    fn is_same_value(&self, old: &str, new: &str) -> bool {
        let (old, new) = (old.trim_end(), new.trim_end());
        old == new || (self.separator.trim().is_empty() && old.replace('\t', " ") == new)
    }

    /// Returns the lines that decide an option's value. In an INI file that is the last. Where
    /// blanks separate, as in `sshd_config`, it may be the first, and an indented one belongs to a
    /// block.
    fn places_to_set(&self, section: &str, key: &str) -> Vec<usize> {
        let mut places = self.places(section, key);
        if !self.separator.trim().is_empty() {
            return places.pop().into_iter().collect();
        }
        let depth = |index: &usize| self.items[*index].margin().len();
        let least = places.iter().map(depth).min();
        places.retain(|index| Some(depth(index)) == least);
        places
    }

    /// Returns the option at `index` with another value, and the rest of its line as it is.
    fn with_value(&self, index: usize, value: &str) -> Item {
        let item = &self.items[index];
        let key = item.key().unwrap_or_default();
        let mut lead = match item.kind {
            Kind::Option { value: Some(start), .. } => item.text[..start].to_owned(),
            _ => [item.margin(), key, &self.spaced_separator(index)].concat(),
        };
        // `key =` had no value to put a space before.
        if lead.ends_with(&format!(" {}", self.separator.trim())) && !lead.ends_with(' ') {
            lead.push(' ');
        }
        let end = if item.text.ends_with('\n') { "\n" } else { "" };
        option(key, &lead, value, end)
    }

    /// Adds an option. A new option takes the place of `#key = value`, follows `# key = value`,
    /// which may be prose, and otherwise goes at the end of its section.
    fn add(&mut self, section: &str, key: &str, value: &str) {
        let shows_key = |index: &usize| {
            let text = &self.items[*index].text;
            let shown = text.trim_start_matches('#');
            text.starts_with('#')
                && split_option(shown, &self.separator).is_some_and(|(it, _)| shown[it] == *key)
        };
        let shown = self.indexes(section).find(shows_key);
        let body = self.bodies(section).pop().unwrap_or_default();
        let last = body.clone().rfind(|index| !self.items[*index].is_blank());
        let mut place = shown.or(last).map_or(body.start, |index| index + 1);
        if let Some(index) = shown
            && self.items[index].text.trim_start_matches('#').starts_with(key)
        {
            self.items.remove(index);
            place = index;
        }
        // The option is indented as its neighbour is, so that neither continues the other.
        let below = self.items.get(place).filter(|item| item.key().is_some());
        let above = self.items[..place].iter().rfind(|item| item.kind != Kind::Other);
        let neighbour = below.or(above.filter(|item| item.key().is_some()));
        let margin = neighbour.map_or("", Item::margin);
        let lead = [margin, key, &self.spaced_separator(place)].concat();
        self.insert(place, option(key, &lead, value, "\n"));
        if section == TOP && last.is_none() && self.items.get(1).is_some_and(|it| !it.is_blank()) {
            self.insert(1, Item::other("\n"));
        }
    }

    /// Returns the separator for a line at `place`. It has spaces unless the nearest option has
    /// none.
    fn spaced_separator(&self, place: usize) -> String {
        let mark = self.separator.trim();
        if mark.is_empty() {
            return if self.separator.contains('\t') { self.separator.clone() } else { " ".into() };
        }
        let (above, below) = self.items.split_at(place);
        let nearest = above.iter().rev().chain(below).find_map(|item| match &item.kind {
            Kind::Option { key, value: Some(start) } => {
                item.text.get(item.margin().len() + key.len()..*start)
            }
            _ => None,
        });
        if nearest == Some(mark) { mark.to_owned() } else { format!(" {mark} ") }
    }

    fn insert(&mut self, place: usize, item: Item) {
        if let Some(above) = self.items[..place].last_mut() {
            end_line(&mut above.text);
        }
        self.items.insert(place, item);
    }

    /// Returns the indexes of the items under each header of a section.
    fn bodies(&self, section: &str) -> Vec<Range<usize>> {
        let mut bodies = Vec::new();
        let mut start = 0;
        let mut name = TOP;
        for (index, item) in self.items.iter().enumerate() {
            if let Kind::Header(next) = &item.kind {
                if name == section {
                    bodies.push(start..index);
                }
                (start, name) = (index + 1, next);
            }
        }
        if name == section {
            bodies.push(start..self.items.len());
        }
        bodies
    }

    fn indexes(&self, section: &str) -> impl Iterator<Item = usize> + use<> {
        self.bodies(section).into_iter().flatten()
    }

    fn places(&self, section: &str, key: &str) -> Vec<usize> {
        self.indexes(section).filter(|index| self.items[*index].key() == Some(key)).collect()
    }
}

/// Returns one entry of `changes`, with the value before and after.
pub fn change(before: impl Into<Value>, after: impl Into<Value>) -> Map {
    map! { "before" => before.into(), "after" => after.into() }
}

/// Returns an option whose line is `lead` up to its value.
fn option(key: &str, lead: &str, value: &str, end: &str) -> Item {
    let kind = Kind::Option { key: key.to_owned(), value: Some(lead.len()) };
    Item { text: [lead, value, end].concat(), kind }
}

fn one_line(name: &Value) -> Result<Str> {
    let name = name.to_str();
    if name.trim().is_empty() || name.contains(['\n', '\r']) {
        bail!("the name of an option or a section must be one line of text");
    }
    Ok(name)
}
