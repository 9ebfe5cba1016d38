//! Jobs that pass between masters: those from above, and the minions that syndics add.

use std::collections::BTreeSet;

use salar_data::{Map, Result, Value, bail};

use super::jobs::ADD_RETURN;
use super::{Sql, Store, packed, unpacked, unpacked_map};
use crate::fields::Fields;
use crate::job;

/// Adds ids to those that a job awaits, and returns the job, or `None` if there is no such job.
fn await_too(sql: &mut dyn Sql, jid: &str, more: &[String]) -> Result<Option<Map>> {
    let rows = sql.query("SELECT load, minions FROM jobs WHERE jid = $1", &[jid.into()])?;
    let Some([load, minions]) = rows.first().map(Vec::as_slice) else { return Ok(None) };
    let known = unpacked(minions)?.one_or_many();
    let all: BTreeSet<_> = known.iter().map(Value::to_string).chain(more.to_vec()).collect();
    let row = [packed(Vec::from_iter(all))?, jid.into()];
    sql.execute("UPDATE jobs SET minions = $1 WHERE jid = $2", &row)?;
    unpacked_map(load).map(Some)
}

impl Store {
    /// Stores a job under the id that its sender chose. The same job may come again for further
    /// minions, as it does in a batch or through a second syndic.
    pub(crate) fn add_job_as(&self, jid: &str, load: &Map, minions: &[String]) -> Result<()> {
        load.insert("jid", jid);
        self.atomically(|sql| match await_too(sql, jid, minions)? {
            Some(known) if known.raw("fun") == load.raw("fun") => Ok(()),
            Some(_) => bail!("another job has the id {jid}"),
            None => {
                let started = (job::now() as i64).into();
                let row = [jid.into(), started, packed(load.clone())?, packed(minions.to_vec())?];
                sql.execute("INSERT INTO jobs VALUES ($1, $2, $3, $4)", &row).map(drop)
            }
        })
    }

    /// Adds ids to those that a job awaits.
    pub(crate) fn add_awaited(&self, jid: &str, minions: &[String]) -> Result<()> {
        self.atomically(|sql| await_too(sql, jid, minions).map(drop))
    }

    /// Works like [`Store::add_return`], and notes that a higher master has yet to get the return.
    pub(crate) fn add_return_for(
        &self,
        master: &str,
        jid: &str,
        id: &str,
        load: &Map,
    ) -> Result<bool> {
        self.atomically(|sql| {
            let is_first =
                sql.execute(ADD_RETURN, &[jid.into(), id.into(), packed(load.clone())?])? > 0;
            if is_first {
                let row = [jid.into(), id.into(), master.into(), (job::now() as i64).into()];
                sql.execute("INSERT INTO unforwarded VALUES ($1, $2, $3, $4)", &row)?;
            }
            Ok(is_first)
        })
    }

    /// Returns the oldest few returns that came before then and that a higher master lacks, each with
    /// its `jid`, `id` and `fun`.
    pub(crate) fn unforwarded(&self, master: &str, before: f64) -> Result<Vec<Map>> {
        let statement = "SELECT u.jid, u.id, r.load, j.load FROM unforwarded u \
            JOIN returns r ON r.jid = u.jid AND r.id = u.id JOIN jobs j ON j.jid = u.jid \
            WHERE u.master = $1 AND u.taken < $2 ORDER BY u.jid, u.id LIMIT 20";
        let read = |[jid, id, returned, job]: &[Value; 4]| {
            let returned = unpacked_map(returned)?;
            returned.insert("jid", jid);
            returned.insert("id", id);
            returned.insert("fun", unpacked(job)?.raw("fun"));
            Ok(returned)
        };
        self.rows(statement, &[master.into(), (before as i64).into()])?.iter().map(read).collect()
    }

    /// Notes that a higher master has these returns, which are named by their `jid` and `id`.
    pub(crate) fn mark_forwarded(&self, returns: &[Map]) -> Result<()> {
        self.atomically(|sql| {
            returns.iter().try_for_each(|one| {
                let key = [one.raw("jid"), one.raw("id")];
                sql.execute("DELETE FROM unforwarded WHERE jid = $1 AND id = $2", &key).map(drop)
            })
        })
    }
}
