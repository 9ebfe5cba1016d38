//! The plans that are made in the console, and the log of what its users do.

use salar_data::{Map, Result, Value, bail};

use super::{Store, packed, unpacked_map};

impl Store {
    fn records(&self, statement: &str, parameters: &[Value]) -> Result<Vec<Map>> {
        self.rows(statement, parameters)?.iter().map(|[data]| unpacked_map(data)).collect()
    }

    /// Stores a plan under the id of its dry run.
    pub(crate) fn add_plan(&self, jid: &str, taken: i64, plan: &Map) -> Result<()> {
        let row = [jid.into(), taken.into(), packed(plan.clone())?];
        self.change("INSERT INTO plans VALUES ($1, $2, $3)", &row).map(drop)
    }

    pub(crate) fn plan(&self, jid: &str) -> Result<Option<Map>> {
        Ok(self.records("SELECT data FROM plans WHERE jid = $1", &[jid.into()])?.pop())
    }

    /// Returns the last plans, the latest first.
    pub(crate) fn plans(&self) -> Result<Vec<Map>> {
        self.records("SELECT data FROM plans ORDER BY taken DESC LIMIT 100", &[])
    }

    /// Replaces a plan, and fails if it is no longer as it was read. So of two users, only one can apply it.
    pub(crate) fn replace_plan(&self, jid: &str, old: &Map, new: &Map) -> Result<()> {
        let row = [packed(new.clone())?, jid.into(), packed(old.clone())?];
        if self.change("UPDATE plans SET data = $1 WHERE jid = $2 AND data = $3", &row)? == 0 {
            bail!("someone else has just decided on this plan");
        }
        Ok(())
    }

    /// Adds an entry to the audit log, or completes one.
    pub(crate) fn put_audit(&self, id: &str, taken: i64, user: &str, entry: &Map) -> Result<()> {
        let statement = "INSERT INTO audit VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO UPDATE SET data = excluded.data";
        let row = [id.into(), taken.into(), Value::bytes(user.as_bytes()), packed(entry.clone())?];
        self.change(statement, &row).map(drop)
    }

    /// Returns a page of the entries before a time, of one user or of all, the latest first.
    pub(crate) fn audit(&self, user: Option<&str>, before: i64) -> Result<Vec<Map>> {
        match user {
            Some(user) => self.records(
                "SELECT data FROM audit WHERE taken < $1 AND who = $2 ORDER BY taken DESC LIMIT 200",
                &[before.into(), Value::bytes(user.as_bytes())],
            ),
            None => self.records(
                "SELECT data FROM audit WHERE taken < $1 ORDER BY taken DESC LIMIT 200",
                &[before.into()],
            ),
        }
    }

    /// Removes the plans and the entries of the audit log from before then.
    pub(crate) fn expire_audit(&self, before: i64) -> Result<()> {
        self.change("DELETE FROM plans WHERE taken < $1", &[before.into()])?;
        self.change("DELETE FROM audit WHERE taken < $1", &[before.into()]).map(drop)
    }
}
