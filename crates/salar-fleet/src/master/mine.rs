//! Who may read what of the mine.

use salar_data::{Context, FromValue, Map, Result, Value};

use crate::MasterData;
use crate::fields::Fields;
use crate::job::Target;
use crate::patterns::matches_start;
use crate::selection::Unknown;
use crate::wire::messages::{GetMine, Message};

/// The keys of an entry that names who may read it.
pub(crate) const GUARDED: &str = "__saltmine_acl__";
pub(crate) const CONTENT: &str = "__data__";

impl MasterData {
    /// Returns the mine entries that a request asks for and `reader` may see. With no reader it is
    /// the master itself, which may see all.
    pub(crate) fn read_mine(&self, reader: Option<&str>, request: &Map) -> Result<Value> {
        let asked = GetMine::read(request)?.names;
        let mut names: Vec<String> = match &asked {
            Value::Str(names) => names.split(',').map(String::from).collect(),
            _ => Vec::from_value(asked.clone()).context(|| "`fun`")?,
        };
        let several = names.len() > 1 || asked.as_list().is_some();
        let mut matcher = self.matcher(&Target::read(request)?)?;
        if let Some(reader) = reader {
            matcher = matcher.without_pillar_patterns()?;
            names.retain(|name| self.permits(reader, name));
        }
        let (minions, found) = (self.minions(&matcher, Unknown::Excluded)?, Map::new());
        for name in names {
            let values = if several { Map::new() } else { found.clone() };
            for id in &minions {
                match self.store()?.mine_entry(id, &name)? {
                    Some(entry) if entry.get(GUARDED).is_none() => values.insert(id, entry),
                    Some(entry) if reader.is_none_or(|reader| self.admits(&entry, reader)) => {
                        values.insert(id, entry.raw(CONTENT))
                    }
                    _ => None,
                };
            }
            if several && !values.is_empty() {
                found.insert(name, values);
            }
        }
        Ok(found.into())
    }

    /// Tells whether the `mine_get` setting lets a minion read an entry.
    fn permits(&self, reader: &str, name: &str) -> bool {
        let starts = |pattern: &Value, text| matches_start(&pattern.to_str(), text);
        let grants = |(who, names): (&Value, &Value)| {
            starts(who, reader) && names.one_or_many().iter().any(|one| starts(one, name))
        };
        self.config.master.mine_get.as_ref().is_none_or(|rules| rules.entries().iter().any(grants))
    }

    /// Tells whether an entry's `allow_tgt` selects a minion. A target that cannot be decided
    /// admits nobody.
    fn admits(&self, entry: &Value, reader: &str) -> bool {
        let decide = || {
            let target =
                Target::new(entry.raw("allow_tgt"), &entry.text_or("allow_tgt_type", "glob")?)?;
            self.selects(&self.matcher(&target)?, reader)
        };
        !entry.flag("allow_tgt") || matches!(decide(), Ok(Some(true)))
    }
}
