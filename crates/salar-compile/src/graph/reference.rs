//! How one state names others: by id or name, with or without a module, by glob, or by SLS.

use std::fmt;

use foldhash::HashMap;
use salar_data::{Map, Result, Str, Value, bail, error, glob};

use crate::site::Site;
use crate::{Chunk, Problems};

/// One entry of a requisite's list, which names other states.
pub(crate) struct Reference {
    pub selector: Selector,
    pub pattern: Str,
    /// The reference's position in the requisite's list.
    pub index: usize,
}

/// The kind of thing that a reference's pattern is matched against.
#[derive(PartialEq)]
pub(crate) enum Selector {
    /// `- name` or `- id: name`
    Any,
    /// `- file: name`
    Module(Str),
    /// `- sls: name`
    Sls,
}

impl Reference {
    /// Reads the value of the requisite `key`. Only the `_in` forms and `use` may be a bare map
    /// or name.
    pub(crate) fn list(
        key: &str,
        value: &Value,
        site: impl Fn() -> Site,
        problems: &mut Problems,
    ) -> Vec<Self> {
        let lenient = key.ends_with("_in") || key == "use";
        let entries = match value {
            Value::List(list) | Value::Tuple(list) => list.to_vec(),
            Value::Map(map) if lenient => {
                map.entries().iter().map(|pair| Map::from_iter([pair]).into()).collect()
            }
            Value::None if lenient => Vec::new(),
            Value::Str(name) if lenient && name.is_empty() => Vec::new(),
            Value::Str(_) if lenient => vec![value.clone()],
            Value::Bool(false) if lenient => Vec::new(),
            other => {
                problems.error(site().blame(error!("`{key}` takes a list, not {}", other.kind())));
                Vec::new()
            }
        };
        let parse = |(index, entry)| {
            problems.take(Self::parse(index, entry).map_err(|e| site().index(index).blame(e)))?
        };
        entries.iter().enumerate().filter_map(parse).collect()
    }

    fn parse(index: usize, entry: &Value) -> Result<Option<Self>> {
        let (key, pattern) = match entry {
            Value::Str(_) => ("id".into(), entry.clone()),
            Value::Map(map) if let Some((key, pattern)) = map.only_entry() => {
                (key.to_str(), pattern)
            }
            _ => bail!("a requisite is an id, a name, or one `module: name` pair"),
        };
        let selector = match key.split_once('.') {
            Some((module, _)) => {
                return Err(error!("a requisite names a module, not a function")
                    .hint(format!("did you mean `{module}`?")));
            }
            None if key == "id" => Selector::Any,
            None if key == "sls" => Selector::Sls,
            None => Selector::Module(key),
        };
        match pattern {
            Value::None => Ok(None),
            Value::Str(pattern) => Ok(Some(Self { selector, pattern, index })),
            other => Err(error!("a requisite names a state with text, not {}", other.kind())
                .hint("put it in quotes")),
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.selector {
            Selector::Any => write!(f, "{}", self.pattern),
            Selector::Module(module) => write!(f, "{module}: {}", self.pattern),
            Selector::Sls => write!(f, "sls: {}", self.pattern),
        }
    }
}

/// Finds chunks by reference without going through all of them.
#[derive(Default)]
pub(super) struct Index {
    by_word: HashMap<Str, Vec<usize>>,
    /// A state counts for its own file and for those that included it.
    by_sls: HashMap<Str, Vec<usize>>,
}

impl Index {
    pub(super) fn new(chunks: &[Chunk]) -> Self {
        let mut index = Self::default();
        for (number, chunk) in chunks.iter().enumerate() {
            let name = Some(chunk.name.to_str()).filter(|name| *name != chunk.id);
            for word in name.into_iter().chain([chunk.id.clone()]) {
                index.by_word.entry(word).or_default().push(number);
            }
            let includers =
                chunk.low.get("__sls_included_from__").unwrap_or_default().one_or_many();
            for sls in includers.iter().map(Value::to_str).chain(chunk.sls.clone()) {
                index.by_sls.entry(sls).or_default().push(number);
            }
        }
        index
    }

    /// Returns the numbers of the chunks that match, rising.
    pub(super) fn find(&self, chunks: &[Chunk], reference: &Reference) -> Vec<usize> {
        let pattern = &reference.pattern;
        let table = self.table(reference);
        let mut found = table.get(pattern).cloned().unwrap_or_default();
        if glob::has_wildcard(pattern) {
            found.extend(
                table
                    .iter()
                    .filter(|(key, _)| glob::matches(pattern, key))
                    .flat_map(|(_, numbers)| numbers),
            );
            found.sort_unstable();
            found.dedup();
        }
        if let Selector::Module(module) = &reference.selector {
            found.retain(|number| chunks[*number].state == *module);
        }
        found
    }

    fn table(&self, reference: &Reference) -> &HashMap<Str, Vec<usize>> {
        if reference.selector == Selector::Sls { &self.by_sls } else { &self.by_word }
    }

    /// Returns what the user may have meant by a reference that matches nothing.
    pub(super) fn hint(&self, chunks: &[Chunk], reference: &Reference) -> Option<String> {
        let table = self.table(reference);
        let near = salar_data::closest(&reference.pattern, table.keys().map(Str::as_str))?;
        Some(match reference.selector {
            Selector::Module(_) => {
                format!("did you mean `{}: {near}`?", chunks[*table.get(near)?.first()?].state)
            }
            Selector::Sls if reference.pattern == near => {
                "that SLS only includes others: name the one that declares the states".into()
            }
            _ => format!("did you mean `{near}`?"),
        })
    }
}
