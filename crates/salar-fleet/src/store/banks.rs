//! The data that operators keep with `cache.store`. It shares the table of the minions' data: no bank of
//! theirs starts with the prefix, and no minion's id with a slash.

use std::collections::BTreeSet;

use salar_data::{Result, Value};

use super::{Store, packed, unpacked};

/// The start of the name under which a bank is stored, with the version of this layout.
const PREFIX: &str = "user.v1/";

fn place(bank: &str, key: &str) -> [Value; 2] {
    [format!("{PREFIX}{bank}").into(), format!("/{key}").into()]
}

impl Store {
    pub(crate) fn put_in_bank(&self, bank: &str, key: &str, data: &Value) -> Result<()> {
        let [bank, key] = place(bank, key);
        let statement = "INSERT INTO cache VALUES ($1, $2, $3) ON CONFLICT (bank, id) DO UPDATE SET data = excluded.data";
        self.change(statement, &[bank, key, packed(data)?]).map(drop)
    }

    pub(crate) fn get_from_bank(&self, bank: &str, key: &str) -> Result<Option<Value>> {
        let rows =
            self.rows("SELECT data FROM cache WHERE bank = $1 AND id = $2", &place(bank, key))?;
        rows.first().map(|[data]| unpacked(data)).transpose()
    }

    /// Returns each key of a bank and of those below it, after the name of its own bank.
    pub(crate) fn keys_within(&self, bank: &str) -> Result<Vec<(String, String)>> {
        let statement = format!("SELECT bank, id FROM cache WHERE {WITHIN}");
        let named = |[bank, key]: &[Value; 2]| {
            let (bank, key) = (bank.to_str(), key.to_str());
            Some((bank.strip_prefix(PREFIX)?.into(), key.strip_prefix('/')?.into()))
        };
        Ok(self.rows(&statement, &place(bank, "")[..1])?.iter().filter_map(named).collect())
    }

    /// Returns the keys of a bank, and the names of the banks right below it.
    pub(crate) fn list_bank(&self, bank: &str) -> Result<Vec<String>> {
        let entry = |(own, key): (String, String)| match own.strip_prefix(bank)?.split('/').nth(1) {
            Some(below) => Some(below.to_owned()),
            None => Some(key),
        };
        let names: BTreeSet<_> = self.keys_within(bank)?.into_iter().filter_map(entry).collect();
        Ok(names.into_iter().collect())
    }

    /// Removes one key, or a whole bank with those below it, and tells whether there was anything.
    pub(crate) fn flush_bank(&self, bank: &str, key: Option<&str>) -> Result<bool> {
        let place = place(bank, key.unwrap_or_default());
        let removed = match key {
            Some(_) => self.change("DELETE FROM cache WHERE bank = $1 AND id = $2", &place)?,
            None => self.change(&format!("DELETE FROM cache WHERE {WITHIN}"), &place[..1])?,
        };
        Ok(removed > 0)
    }
}

/// The condition for the rows of the bank `$1` and of those below it.
const WITHIN: &str = "substr(bank || '/', 1, length($1) + 1) = $1 || '/'";
