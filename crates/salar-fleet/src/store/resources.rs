//! The registry of resources: whose each is.

use salar_data::{Map, Result, Value};

use super::{Store, packed, unpacked_map};

/// A resource as the master's registry has it.
pub(crate) struct Registered {
    pub id: String,
    pub kind: String,
    pub manager: String,
    pub grains: Map,
}

impl Registered {
    fn read([id, kind, manager, grains]: &[Value; 4]) -> Result<Self> {
        let grains = if grains.is_none() { Map::new() } else { unpacked_map(grains)? };
        Ok(Self {
            id: id.to_string(),
            kind: kind.to_string(),
            manager: manager.to_string(),
            grains,
        })
    }
}

impl Store {
    pub(crate) fn resources(&self, with_grains: bool) -> Result<Vec<Registered>> {
        let grains = if with_grains { "grains" } else { "NULL" };
        let rows = self
            .rows(&format!("SELECT id, kind, manager, {grains} FROM resources ORDER BY id"), &[])?;
        rows.iter().map(Registered::read).collect()
    }

    pub(crate) fn resource(&self, id: &str) -> Result<Option<Registered>> {
        let rows = self
            .rows("SELECT id, kind, manager, grains FROM resources WHERE id = $1", &[id.into()])?;
        rows.first().map(Registered::read).transpose()
    }

    /// Replaces a manager's resources. Gives each id that stays another's, with that owner.
    pub(crate) fn register(
        &self,
        manager: &str,
        claims: &[Registered],
        is_minion: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, String)>> {
        self.atomically(|sql| {
            sql.execute("DELETE FROM resources WHERE manager = $1", &[manager.into()])?;
            let mut taken = Vec::new();
            for Registered { id, kind, grains, .. } in claims {
                let owner =
                    sql.query("SELECT manager FROM resources WHERE id = $1", &[id.into()])?;
                if let Some(owner) =
                    owner.iter().flatten().map(Value::to_string).find(|owner| is_minion(owner))
                {
                    taken.push((id.clone(), owner));
                    continue;
                }
                sql.execute("DELETE FROM resources WHERE id = $1", &[id.into()])?;
                let row = [id.into(), kind.into(), manager.into(), packed(grains.clone())?];
                sql.execute("INSERT INTO resources VALUES ($1, $2, $3, $4)", &row)?;
            }
            Ok(taken)
        })
    }
}
