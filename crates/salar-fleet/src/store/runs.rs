//! What the console knows of state runs, of the machines, and of the fleet's health over time.

use salar_data::hash::Algorithm;
use salar_data::{Map, Result, Value, map};

use super::{Sql, Store, packed, unpacked_map};
use crate::fields::{Fields, bytes_of};

/// One machine's run of states, or one report of drift.
pub(crate) struct StoredRun {
    pub jid: String,
    pub id: String,
    /// When the master heard of it, in microseconds since 1970.
    pub taken: i64,
    pub function: String,
    /// The git revision of the master's tree, or nothing if it has none.
    pub revision: String,
    /// It was a dry run.
    pub is_dry: bool,
    /// How many states it had.
    pub total: usize,
    /// Its `status`, and the `states` that did not end as they began. Machines that fared alike share it.
    pub outcome: Map,
}

/// Returns the digest under which an outcome is kept, and the outcome as it is kept.
pub(crate) fn digest_of(outcome: &Map) -> Result<(String, Value)> {
    let data = packed(outcome.clone())?;
    Ok((Algorithm::Sha256.hex(bytes_of(&data).unwrap_or_default()), data))
}

fn machine(sql: &mut dyn Sql, id: &str) -> Result<Map> {
    let rows = sql.query("SELECT data FROM machines WHERE id = $1", &[id.into()])?;
    rows.iter().flatten().next().map_or_else(|| Ok(Map::new()), unpacked_map)
}

fn insert_run(sql: &mut dyn Sql, run: &StoredRun, problems: &Map) -> Result<()> {
    let StoredRun { jid, id, taken, function, revision, is_dry, total, outcome } = run;
    let ((digest, data), states) = (digest_of(outcome)?, outcome.raw("states").one_or_many());
    let failed = states.iter().filter(|it| it.raw("status") == "failed").count();
    let changed = states.iter().filter(|it| it.flag("changes")).count();
    let summary = map! { "function" => function, "revision" => revision, "dry" => *is_dry, "total" => *total, "changed" => changed, "failed" => failed };
    sql.execute(
        "INSERT INTO outcomes VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        &[jid.into(), (&digest).into(), data],
    )?;
    sql.execute(
        "INSERT INTO runs VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
        &[
            jid.into(),
            id.into(),
            (*taken).into(),
            outcome.raw("status"),
            digest.into(),
            packed(summary)?,
        ],
    )?;
    for state in states.iter().filter(|it| it.raw("status") != "unsure") {
        let key = state.raw("key");
        let problem = problems.map(&key.to_str());
        let is_failing = problem.raw("status") == "failed" && state.raw("status") == "failed";
        let onset = |name, none: Value| problem.get(name).filter(|_| is_failing).unwrap_or(none);
        let row = [
            jid.into(),
            id.into(),
            key,
            (*taken).into(),
            state.raw("title"),
            onset("since", 0.into()),
            onset("revision", "".into()),
            onset("previous", "".into()),
        ];
        sql.execute(
            "INSERT INTO results VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING",
            &row,
        )?;
    }
    Ok(())
}

impl Store {
    /// Notes that machines have been heard from, and stores runs. `advance` brings the record of a
    /// machine up to date with the run at an index.
    pub(crate) fn add_runs(
        &self,
        heard: &[(String, i64)],
        runs: &[&StoredRun],
        advance: &dyn Fn(usize, &Map),
    ) -> Result<()> {
        self.atomically(|sql| {
            for (id, time) in heard {
                sql.execute(
                    "INSERT INTO machines VALUES ($1, $2, 0, $3) ON CONFLICT (id) DO UPDATE SET seen = excluded.seen, silent = 0",
                    &[id.into(), (*time).into(), packed(Map::new())?],
                )?;
            }
            for (index, run) in runs.iter().enumerate() {
                let record = machine(sql, &run.id)?;
                advance(index, &record);
                insert_run(sql, run, &record.map("problems"))?;
                let row = [packed(record)?, (&run.id).into()];
                sql.execute("UPDATE machines SET data = $1 WHERE id = $2", &row)?;
            }
            Ok(())
        })
    }

    /// Marks machines as silent, but for those that any master has heard from since `before`.
    pub(crate) fn mark_silent(&self, ids: &[&String], before: i64) -> Result<()> {
        let statement = "INSERT INTO machines VALUES ($1, 0, 1, $2) ON CONFLICT (id) DO UPDATE SET silent = 1 WHERE machines.seen < $3";
        for some in ids.chunks(100) {
            self.atomically(|sql| {
                some.iter().try_for_each(|id| {
                    sql.execute(statement, &[(*id).into(), packed(Map::new())?, before.into()])
                        .map(drop)
                })
            })?;
        }
        Ok(())
    }

    /// Returns by id the record of one machine or of all, each with when it was `seen` and whether it is `silent`.
    pub(crate) fn machines(&self, id: Option<&str>) -> Result<Map> {
        let rows = match id {
            Some(id) => self.rows("SELECT * FROM machines WHERE id = $1", &[id.into()]),
            None => self.rows("SELECT * FROM machines", &[]),
        };
        let read = |[id, seen, silent, data]: [Value; 4]| {
            let record = unpacked_map(&data)?;
            record.insert("seen", seen);
            record.insert("silent", silent.is_truthy());
            Ok((id, record))
        };
        rows?.into_iter().map(read).collect()
    }

    /// Returns the last runs of a machine, the latest first.
    pub(crate) fn runs_of(&self, id: &str) -> Result<Vec<Map>> {
        let statement =
            "SELECT jid, taken, status, data FROM runs WHERE id = $1 ORDER BY taken DESC LIMIT 200";
        let read = |[jid, taken, status, data]: [Value; 4]| {
            let run = unpacked_map(&data)?;
            run.update(&map! { "jid" => jid, "taken" => taken, "status" => status });
            Ok(run)
        };
        self.rows(statement, &[id.into()])?.into_iter().map(read).collect()
    }

    /// Runs a query that ends in `jid IN` for some jobs. A rollout may have one for each machine, so
    /// many are asked for at a time.
    fn of_jobs<const N: usize>(&self, start: &str, jids: &[&str]) -> Result<Vec<[Value; N]>> {
        // Each number of parameters is one more statement to keep prepared, so there are only two.
        let size = if jids.len() == 1 { 1 } else { 100 };
        let places: Vec<_> = (1..=size).map(|place| format!("${place}")).collect();
        let (statement, mut rows) = (format!("{start} ({})", places.join(", ")), Vec::new());
        for some in jids.chunks(size) {
            let padded: Vec<Value> =
                some.iter().cycle().take(size).map(|jid| (*jid).into()).collect();
            rows.extend(self.rows(&statement, &padded)?);
        }
        Ok(rows)
    }

    /// Returns the job, the machine, the status and the digest of the outcome of each run of these jobs.
    pub(crate) fn runs_in(&self, jids: &[&str]) -> Result<Vec<[Value; 4]>> {
        self.of_jobs("SELECT jid, id, status, digest FROM runs WHERE jid IN", jids)
    }

    /// Returns the job, the machine and the packed data of each return of these jobs that is not among the runs.
    pub(crate) fn unrecorded_in(&self, jids: &[&str]) -> Result<Vec<[Value; 3]>> {
        let start = "SELECT jid, id, load FROM returns WHERE NOT EXISTS \
                     (SELECT 1 FROM runs WHERE runs.jid = returns.jid AND runs.id = returns.id) AND jid IN";
        self.of_jobs(start, jids)
    }

    /// Returns the `function` and the `revision` of a job's runs, or nothing if it has none.
    pub(crate) fn some_run(&self, jid: &str) -> Result<Option<Map>> {
        let rows = self.rows("SELECT data FROM runs WHERE jid = $1 LIMIT 1", &[jid.into()])?;
        rows.first().map(|[data]| unpacked_map(data)).transpose()
    }

    /// Returns how many returns a job has, and how many of its runs have each status.
    pub(crate) fn tally(&self, jid: &str) -> Result<Map> {
        let statement = "SELECT status, COUNT(*) FROM runs WHERE jid = $1 GROUP BY status \
                         UNION ALL SELECT 'returned', COUNT(*) FROM returns WHERE jid = $1";
        let rows = self.rows(statement, &[jid.into()])?;
        Ok(rows.into_iter().map(|[status, count]| (status, count)).collect())
    }

    /// Returns an outcome, and the number of bytes that it takes.
    pub(crate) fn outcome(&self, jid: &str, digest: &str) -> Result<(Map, usize)> {
        let statement = "SELECT data FROM outcomes WHERE jid = $1 AND digest = $2";
        let Some([data]) = self.rows(statement, &[jid.into(), digest.into()])?.pop() else {
            return Ok(Default::default());
        };
        Ok((unpacked_map(&data)?, bytes_of(&data).unwrap_or_default().len()))
    }

    /// Returns the machine, the state, the time, the revision and the previous revision with which
    /// each failure of these jobs began.
    pub(crate) fn onsets(&self, jids: &[&str]) -> Result<Vec<[Value; 5]>> {
        self.of_jobs(
            "SELECT id, state, since, revision, previous FROM results WHERE since > 0 AND jid IN",
            jids,
        )
    }

    /// Lists the states that have changed or failed on a machine, the latest first.
    pub(crate) fn states_of(&self, id: &str) -> Result<Vec<Map>> {
        let statement = "SELECT state, MAX(title), MAX(taken), COUNT(*) FROM results WHERE id = $1 \
                         GROUP BY state ORDER BY 3 DESC LIMIT 2000";
        let read = |[key, title, taken, count]: [Value; 4]| {
            map! { "key" => key, "title" => title, "taken" => taken, "count" => count }
        };
        Ok(self.rows(statement, &[id.into()])?.into_iter().map(read).collect())
    }

    /// Returns the last times that a state changed or failed on a machine, the latest first.
    pub(crate) fn history_of(&self, id: &str, key: &str) -> Result<Vec<Map>> {
        let statement = "SELECT runs.jid, runs.taken, runs.digest, runs.data FROM results \
                         JOIN runs ON runs.jid = results.jid AND runs.id = results.id \
                         WHERE results.id = $1 AND results.state = $2 ORDER BY results.taken DESC LIMIT 50";
        let read = |[jid, taken, digest, data]: [Value; 4]| {
            let states = self.outcome(&jid.to_str(), &digest.to_str())?.0.raw("states");
            let state = states.one_or_many().into_iter().find(|it| it.raw("key") == key);
            let run = unpacked_map(&data)?;
            run.update(&map! { "jid" => jid, "taken" => taken, "state" => state });
            Ok(run)
        };
        self.rows(statement, &[id.into(), key.into()])?.into_iter().map(read).collect()
    }

    /// Stores how many machines have each status at a time.
    pub(crate) fn add_census(&self, taken: i64, counts: &Map) -> Result<()> {
        let row = [taken.into(), packed(counts.clone())?];
        self.change("INSERT INTO census VALUES ($1, $2) ON CONFLICT DO NOTHING", &row).map(drop)
    }

    /// Returns about a hundred of the counts between two times, evenly spread.
    pub(crate) fn census(&self, since: i64, now: i64) -> Result<Vec<Map>> {
        let first = self.rows("SELECT MIN(taken) FROM census WHERE taken > $1", &[since.into()])?;
        let first = first.first().and_then(|[taken]| taken.as_int()).unwrap_or_default();
        let step = ((i128::from(now) - first) / 100).max(1);
        let statement = "SELECT taken, data FROM census WHERE taken IN \
                         (SELECT MAX(taken) FROM census WHERE taken > $1 GROUP BY taken / $2) ORDER BY taken";
        let read = |[taken, data]: [Value; 2]| {
            unpacked_map(&data).inspect(|counts| drop(counts.insert("taken", taken)))
        };
        self.rows(statement, &[since.into(), Value::Int(step)])?.into_iter().map(read).collect()
    }

    /// Removes what was recorded before then, a little at a time so that returns are not held up.
    pub(crate) fn expire_runs(&self, before: i64) -> Result<()> {
        let before = [before.into()];
        self.change("DELETE FROM census WHERE taken < $1", &before)?;
        loop {
            let old = self.rows("SELECT jid, id FROM runs WHERE taken < $1 LIMIT 20", &before)?;
            if old.is_empty() {
                return Ok(());
            }
            self.atomically(|sql| {
                old.iter().try_for_each(|run: &[Value; 2]| {
                    sql.execute("DELETE FROM results WHERE jid = $1 AND id = $2", run)?;
                    sql.execute("DELETE FROM runs WHERE jid = $1 AND id = $2", run)?;
                    let unused = "DELETE FROM outcomes WHERE jid = $1 AND NOT EXISTS (SELECT 1 FROM runs WHERE jid = $1)";
                    sql.execute(unused, &run[..1]).map(drop)
                })
            })?;
        }
    }
}
