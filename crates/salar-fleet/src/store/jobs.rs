use salar_data::{Map, Result, Value};

use super::{Sql, Store, packed, unpacked, unpacked_map};
use crate::job;

/// A job as the store keeps it.
pub(crate) struct StoredJob {
    /// What was published.
    pub load: Map,
    /// Whose returns are awaited.
    pub minions: Vec<String>,
}

pub(super) const ADD_RETURN: &str =
    "INSERT INTO returns VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";

fn insert_job(sql: &mut dyn Sql, load: &Map, minions: &[String]) -> Result<String> {
    loop {
        let jid = job::new_jid()?;
        load.insert("jid", &jid);
        let row = [
            (&jid).into(),
            (job::now() as i64).into(),
            packed(load.clone())?,
            packed(minions.to_vec())?,
        ];
        if sql.execute("INSERT INTO jobs VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING", &row)? > 0
        {
            return Ok(jid);
        }
    }
}

impl Store {
    /// Gives the job an id that no other has, and puts it in `load`.
    pub(crate) fn add_job(&self, load: &Map, minions: &[String]) -> Result<String> {
        self.with(|sql| insert_job(sql, load, minions))
    }

    /// Stores a job that no master published together with its return, and returns its id. It returns
    /// `None` if a return with this ticket has come before.
    pub(crate) fn add_finished_job(
        &self,
        load: &Map,
        id: &str,
        returned: &Map,
        ticket: Option<String>,
    ) -> Result<Option<String>> {
        self.atomically(|sql| {
            if let Some(ticket) = ticket {
                let row = [id.into(), ticket.into(), (job::now() as i64).into()];
                if sql.execute(
                    "INSERT INTO tickets VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                    &row,
                )? == 0
                {
                    return Ok(None);
                }
            }
            let jid = insert_job(sql, load, &[id.into()])?;
            sql.execute(ADD_RETURN, &[(&jid).into(), id.into(), packed(returned.clone())?])?;
            Ok(Some(jid))
        })
    }

    pub(crate) fn job(&self, jid: &str) -> Result<Option<StoredJob>> {
        let rows = self.rows("SELECT load, minions FROM jobs WHERE jid = $1", &[jid.into()])?;
        let read = |[load, minions]: &[Value; 2]| {
            let minions = unpacked(minions)?.one_or_many().iter().map(Value::to_string).collect();
            Ok(StoredJob { load: unpacked_map(load)?, minions })
        };
        rows.first().map(read).transpose()
    }

    /// Returns the jobs whose ids lie within two bounds, the latest first. They are read as they are
    /// asked for.
    pub(crate) fn jobs(
        &self,
        first: Option<String>,
        mut last: Option<String>,
    ) -> impl Iterator<Item = Result<Map>> {
        let (first, mut comparison, mut size) = (first.unwrap_or_default(), "<=", 16);
        let pages = std::iter::from_fn(move || {
            let statement = format!(
                "SELECT jid, load FROM jobs WHERE jid >= $1 AND jid {comparison} $2 ORDER BY jid DESC LIMIT {size}"
            );
            let bounds = [(&first).into(), last.take().unwrap_or_else(|| "9".repeat(21)).into()];
            let rows: Vec<[Value; 2]> = match self.rows(&statement, &bounds) {
                Ok(rows) => rows,
                Err(error) => return Some(vec![Err(error)]),
            };
            (last, comparison, size) =
                (Some(rows.last()?[0].to_string()), "<", (4 * size).min(1024));
            Some(rows.iter().map(|[_, load]| unpacked_map(load)).collect())
        });
        pages.flatten()
    }

    /// Stores a return, or returns false if that id has returned before.
    pub(crate) fn add_return(&self, jid: &str, id: &str, load: &Map) -> Result<bool> {
        let row = [jid.into(), id.into(), packed(load.clone())?];
        Ok(self.change(ADD_RETURN, &row)? > 0)
    }

    /// Returns the ids that have returned for a job.
    pub(crate) fn returned(&self, jid: &str) -> Result<Vec<Value>> {
        let rows = self.rows("SELECT id FROM returns WHERE jid = $1 ORDER BY id", &[jid.into()])?;
        Ok(rows.into_iter().map(|[id]| id).collect())
    }

    /// Returns the returns of a job, by id.
    pub(crate) fn returns(&self, jid: &str) -> Result<Map> {
        let rows =
            self.rows("SELECT id, load FROM returns WHERE jid = $1 ORDER BY id", &[jid.into()])?;
        rows.iter().map(|[id, load]| Ok((id, unpacked(load)?))).collect()
    }

    /// Removes the jobs that started before then, a few at a time so that returns are not held up.
    pub(crate) fn expire_jobs(&self, before: f64) -> Result<()> {
        loop {
            let old = self.rows(
                "SELECT jid FROM jobs WHERE started < $1 AND jid NOT IN (SELECT jid FROM queued) LIMIT 50",
                &[(before as i64).into()],
            )?;
            if old.is_empty() {
                return self
                    .change("DELETE FROM tickets WHERE taken < $1", &[(before as i64).into()])
                    .map(drop);
            }
            self.atomically(|sql| {
                old.iter().try_for_each(|jid: &[Value; 1]| {
                    sql.execute("DELETE FROM returns WHERE jid = $1", jid)?;
                    sql.execute("DELETE FROM unforwarded WHERE jid = $1", jid)?;
                    sql.execute("DELETE FROM jobs WHERE jid = $1", jid).map(drop)
                })
            })?;
        }
    }
}
