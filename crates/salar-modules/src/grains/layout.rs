//! The `grains` file as this job has last written it, so that the next state need not parse it and
//! write out every grain again.

use std::collections::BTreeMap;
use std::path::Path;

use parking_lot::Mutex;
use salar_data::{Map, Result, Str, Value, map};
use salar_host::Host;

use super::document::dump;

/// The text of each grain. Together they are a file in Salt's layout, with no comments.
#[derive(Default)]
pub struct Layout(Mutex<BTreeMap<Str, String>>);

/// Returns the text of each grain, unless one has an anchor or a name that is not text.
fn texts(grains: &Map) -> Result<Option<BTreeMap<Str, String>>> {
    let mut texts = BTreeMap::new();
    for (name, value) in grains.entries().iter() {
        let text = dump(map! { name => value })?;
        match name {
            Value::Str(name) if !text.contains(['&', '#']) => texts.insert(name.clone(), text),
            _ => return Ok(None),
        };
    }
    Ok(Some(texts))
}

fn whole(texts: &BTreeMap<Str, String>) -> String {
    texts.values().map(String::as_str).collect()
}

impl Layout {
    /// Remembers that the file is about to hold `text`, which has these grains.
    pub fn remember(&self, grains: &Map, text: &str) -> Result<()> {
        *self.0.lock() = texts(grains)?.filter(|texts| whole(texts) == text).unwrap_or_default();
        Ok(())
    }

    /// Returns the text of the file with these grains set, if it still holds what is remembered and
    /// they change it.
    pub fn revise(&self, host: &Host, path: &Path, grains: &Map) -> Result<Option<String>> {
        let mut known = self.0.lock();
        let old = whole(&known);
        if known.is_empty() || host.read(path)?.is_none_or(|bytes| bytes != old.as_bytes()) {
            return Ok(None);
        }
        let Some(new) = texts(grains)? else { return Ok(None) };
        known.extend(new);
        Ok(Some(whole(&known)).filter(|new| *new != old))
    }
}
