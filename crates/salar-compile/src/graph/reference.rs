//! How one state names others: by id or name, with or without a module, by glob, or by SLS.

use std::fmt;

use salar_data::{Map, Result, Str, Value, bail, error};

use crate::Problems;
use crate::site::Site;

/// One entry of a requisite's list, which names other states.
pub(crate) struct Reference {
    pub selector: Selector,
    pub pattern: Str,
    /// The reference's position in the requisite's list.
    pub index: usize,
}

/// The kind of thing that a reference's pattern is matched against.
#[derive(Clone, PartialEq, Eq, Hash)]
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
        let parse = |(index, entry): (usize, &Value)| {
            // Salt 3006 takes the first pair of several, and 3008 refuses them.
            if let Some(pairs) =
                entry.as_map().filter(|it| it.len() > 1 && !lenient).map(Map::entries)
            {
                let warning = error!("only the first pair of this requisite counts")
                    .hint("start each with a dash");
                problems.warn(site().index(index).blame(warning));
                let first = Map::from_iter(pairs.iter().take(1)).into();
                return problems
                    .take(Self::parse(index, &first).map_err(|e| site().index(index).blame(e)))?;
            }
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
