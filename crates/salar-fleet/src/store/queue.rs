//! The jobs that wait for minions which are offline.

use salar_data::{Result, Value};

use super::Store;
use crate::job;

/// The place of one minion in the queue of one job.
pub(crate) struct Queued {
    pub jid: String,
    pub id: String,
    /// The time after which the job is no longer sent.
    pub expires: f64,
    /// The time at which the job was sent, or `None` while it waits.
    pub sent: Option<f64>,
}

fn now() -> Value {
    (job::now() as i64).into()
}

impl Store {
    /// Keeps a sealed job for these minions until it expires.
    pub(crate) fn queue(
        &self,
        jid: &str,
        sealed: Value,
        ids: &[String],
        expires: f64,
    ) -> Result<()> {
        self.atomically(|sql| {
            sql.execute("INSERT INTO queued_jobs VALUES ($1, $2)", &[jid.into(), sealed])?;
            ids.iter().try_for_each(|id| {
                let row = [jid.into(), id.into(), (expires.ceil() as i64).into()];
                sql.execute("INSERT INTO queued VALUES ($1, $2, $3, 0)", &row).map(drop)
            })
        })
    }

    fn places(&self, condition: &str, parameters: &[Value]) -> Result<Vec<Queued>> {
        let statement =
            format!("SELECT jid, id, expires, sent FROM queued WHERE {condition} ORDER BY jid, id");
        let time = |cell: &Value| cell.as_int().unwrap_or_default() as f64;
        let read = |[jid, id, expires, sent]: [Value; 4]| Queued {
            jid: jid.to_string(),
            id: id.to_string(),
            expires: time(&expires),
            sent: Some(time(&sent)).filter(|sent| *sent > 0.0),
        };
        Ok(self.rows(&statement, parameters)?.into_iter().map(read).collect())
    }

    /// Returns the places of the jobs that have not been sent, the oldest first.
    pub(crate) fn queued_unsent(&self) -> Result<Vec<Queued>> {
        self.places("sent = 0", &[])
    }

    /// Returns the ids for which a job has not been sent.
    pub(crate) fn queued_ids(&self) -> Result<Vec<String>> {
        let rows = self.rows("SELECT DISTINCT id FROM queued WHERE sent = 0", &[])?;
        Ok(rows.iter().map(|[id]| id.to_string()).collect())
    }

    /// Returns a minion's places, the oldest first.
    pub(crate) fn queued_for(&self, id: &str) -> Result<Vec<Queued>> {
        self.places("id = $1", &[id.into()])
    }

    /// Returns the places of the minions that have not returned for a job.
    pub(crate) fn queued_in(&self, jid: &str) -> Result<Vec<Queued>> {
        self.places("jid = $1", &[jid.into()])
    }

    /// Returns a job as [`Store::queue`] got it.
    pub(crate) fn queued_job(&self, jid: &str) -> Result<Option<Value>> {
        let rows = self.rows("SELECT load FROM queued_jobs WHERE jid = $1", &[jid.into()])?;
        Ok(rows.into_iter().next().map(|[sealed]| sealed))
    }

    /// Marks a job as sent to these minions, and returns those for which nobody had done so. The job
    /// is then kept as long as a new one.
    pub(crate) fn claim_queued(&self, jid: &str, ids: Vec<String>) -> Result<Vec<String>> {
        self.atomically(|sql| {
            let statement = "UPDATE queued SET sent = $1 \
                WHERE jid = $2 AND id = $3 AND sent = 0 AND expires > $1";
            let mut claimed = Vec::new();
            for id in ids {
                if sql.execute(statement, &[now(), jid.into(), (&id).into()])? > 0 {
                    claimed.push(id);
                }
            }
            sql.execute("UPDATE jobs SET started = $1 WHERE jid = $2", &[now(), jid.into()])?;
            Ok(claimed)
        })
    }

    /// Removes a minion's place in the queue of a job.
    pub(crate) fn unqueue(&self, jid: &str, id: &str) -> Result<()> {
        self.change("DELETE FROM queued WHERE jid = $1 AND id = $2", &[jid.into(), id.into()])
            .map(drop)
    }

    /// Removes a minion's place unless the job has been sent to it, and tells whether it did.
    pub(crate) fn cancel_queued(&self, jid: &str, id: &str) -> Result<bool> {
        let statement = "DELETE FROM queued WHERE jid = $1 AND id = $2 AND sent = 0";
        Ok(self.change(statement, &[jid.into(), id.into()])? > 0)
    }

    /// Removes all the places of a minion.
    pub(crate) fn unqueue_all(&self, id: &str) -> Result<()> {
        self.change("DELETE FROM queued WHERE id = $1", &[id.into()]).map(drop)
    }

    /// Removes what has expired, and the jobs that wait for nobody. Returns the places of the jobs
    /// that were never sent.
    pub(crate) fn expire_queue(&self) -> Result<Vec<Queued>> {
        let present = [now()];
        let mut expired = self.places("expires <= $1", &present)?;
        if !expired.is_empty() {
            self.change("DELETE FROM queued WHERE expires <= $1", &present)?;
        }
        let done =
            "SELECT jid FROM queued_jobs WHERE jid NOT IN (SELECT jid FROM queued WHERE sent = 0)";
        for jid in self.rows::<1>(done, &[])? {
            self.change("DELETE FROM queued_jobs WHERE jid = $1", &jid)?;
        }
        expired.retain(|place| place.sent.is_none());
        Ok(expired)
    }
}
