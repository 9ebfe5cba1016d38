//! Each minion's last grains and pillar, and what it has put in the mine.

use salar_data::{Map, Result, Value};

use super::{Sql, Store, packed, unpacked, unpacked_map};

/// The kind of a minion's cached data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bank {
    Grains,
    Pillar,
}

impl Bank {
    pub(crate) fn name(self) -> &'static str {
        if self == Self::Grains { "grains" } else { "pillar" }
    }
}

pub(super) fn put(sql: &mut dyn Sql, bank: Bank, id: &str, data: &Map) -> Result<()> {
    let statement = "INSERT INTO cache VALUES ($1, $2, $3) ON CONFLICT (bank, id) \
                     DO UPDATE SET data = excluded.data WHERE cache.data <> excluded.data";
    sql.execute(statement, &[bank.name().into(), id.into(), packed(data.clone())?]).map(drop)
}

pub(super) fn put_mine(sql: &mut dyn Sql, id: &str, entries: &Map) -> Result<()> {
    let statement = "INSERT INTO mine VALUES ($1, $2, $3) ON CONFLICT (name, id) DO UPDATE SET data = excluded.data";
    entries.entries().iter().try_for_each(|(name, value)| {
        sql.execute(statement, &[name.to_str().into(), id.into(), packed(value)?]).map(drop)
    })
}

impl Store {
    pub(crate) fn cache(&self, bank: Bank, id: &str, data: &Map) -> Result<()> {
        self.with(|sql| put(sql, bank, id, data))
    }

    pub(crate) fn cached(&self, bank: Bank, id: &str) -> Result<Option<Map>> {
        let rows = self.rows(
            "SELECT data FROM cache WHERE bank = $1 AND id = $2",
            &[bank.name().into(), id.into()],
        )?;
        rows.first().map(|[data]| unpacked_map(data)).transpose()
    }

    pub(crate) fn uncache(&self, bank: Bank, id: &str) -> Result<()> {
        self.change(
            "DELETE FROM cache WHERE bank = $1 AND id = $2",
            &[bank.name().into(), id.into()],
        )
        .map(drop)
    }

    /// Stores a minion's mine entries. With `clear`, its other entries are removed.
    pub(crate) fn update_mine(&self, id: &str, entries: &Map, clear: bool) -> Result<()> {
        self.atomically(|sql| {
            if clear {
                sql.execute("DELETE FROM mine WHERE id = $1", &[id.into()])?;
            }
            put_mine(sql, id, entries)
        })
    }

    pub(crate) fn delete_from_mine(&self, id: &str, name: &str) -> Result<()> {
        self.change("DELETE FROM mine WHERE name = $1 AND id = $2", &[name.into(), id.into()])
            .map(drop)
    }

    pub(crate) fn mine_entry(&self, id: &str, name: &str) -> Result<Option<Value>> {
        let rows = self
            .rows("SELECT data FROM mine WHERE name = $1 AND id = $2", &[name.into(), id.into()])?;
        rows.first().map(|[data]| unpacked(data)).transpose()
    }

    pub(crate) fn mine_of(&self, id: &str) -> Result<Map> {
        let rows =
            self.rows("SELECT name, data FROM mine WHERE id = $1 ORDER BY name", &[id.into()])?;
        rows.iter().map(|[name, data]| Ok((name, unpacked(data)?))).collect()
    }

    pub(crate) fn forget_minion(&self, id: &str) -> Result<()> {
        let statements = [
            "DELETE FROM cache WHERE id = $1",
            "DELETE FROM machines WHERE id = $1",
            "DELETE FROM mine WHERE id = $1",
            "DELETE FROM resources WHERE manager = $1",
        ];
        self.atomically(|sql| {
            statements.iter().try_for_each(|one| sql.execute(one, &[id.into()]).map(drop))
        })
    }
}
