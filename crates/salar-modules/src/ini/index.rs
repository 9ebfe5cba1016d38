//! An index of an INI file, for the many states that find it already right.

use std::collections::HashMap;

use super::document::{Document, TOP};
use super::syntax::{Item, Kind, parse};

/// The options of an INI file, by section and name.
pub struct Index {
    pub separator: String,
    sections: HashMap<String, HashMap<String, Vec<Item>>>,
}

impl Index {
    pub fn parse(text: &str, separator: &str) -> Self {
        let (mut sections, mut section) = (HashMap::<_, HashMap<_, Vec<_>>>::new(), TOP.to_owned());
        for item in parse(text, separator) {
            match &item.kind {
                Kind::Header(name) => {
                    section.clone_from(name);
                    sections.entry(section.clone()).or_default();
                }
                Kind::Option { key, .. } => {
                    let options = sections.entry(section.clone()).or_default();
                    options.entry(key.clone()).or_default().push(item);
                }
                Kind::Other => {}
            }
        }
        Self { separator: separator.into(), sections }
    }

    /// Returns a document that has, of the whole, only the sections and options with these names. It is
    /// to be looked at and never saved.
    pub fn excerpt(&self, names: &[String]) -> Document {
        let mut names: Vec<_> =
            names.iter().flat_map(|name| [name, name.trim()]).chain([TOP]).collect();
        // The section with no name comes first.
        names.sort_unstable();
        names.dedup();
        let mut items = Vec::new();
        for (section, options) in names.iter().filter_map(|name| self.sections.get_key_value(*name))
        {
            if section != TOP {
                items.push(Item {
                    text: format!("[{section}]\n"),
                    kind: Kind::Header(section.clone()),
                });
            }
            items.extend(names.iter().filter_map(|name| options.get(*name)).flatten().cloned());
        }
        Document::of_items(items, &self.separator)
    }
}
