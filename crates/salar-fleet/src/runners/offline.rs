use salar_data::{Arguments, Map, Result, Value, glob, map, time};
use salar_engine::{Call, Function, Module, function};

use crate::MasterData;
use crate::fields::Fields;
use crate::job;

pub const MODULE: Module = Module::new("offline", "The jobs that `--queue-for` keeps for minions.")
    .functions(&[function::<Cancel>("cancel"), function::<List>("list").reads()]);

/// List the queued jobs by id, each with the minions that it has not been sent to.
#[derive(Arguments)]
struct List {}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        let (master_data, all) = (MasterData::of(cx)?, Map::new());
        let mut places = master_data.store()?.queued_unsent()?;
        places.retain(|place| place.expires > job::now());
        for of_job in places.chunk_by(|a, b| a.jid == b.jid) {
            let first = &of_job[0];
            let job = master_data.store()?.job(&first.jid)?.map(|job| job.load).unwrap_or_default();
            let expires =
                time::strftime(&time::from_timestamp_utc(first.expires)?, "%Y-%m-%dT%H:%M:%SZ")?;
            let minions: Value = of_job.iter().map(|place| &place.id).collect();
            all.insert(
                &first.jid,
                map! { "Function" => job.raw("fun"), "Expires" => expires, "Minions" => minions },
            );
        }
        Ok(all.into())
    }
}

/// Take a job out of the queue, and return the minions that will now not get it.
#[derive(Arguments)]
struct Cancel {
    /// The job's id.
    jid: String,
    /// A glob of the minions.
    #[arg(default = "*")]
    tgt: String,
}

impl Function for Cancel {
    fn call(self, cx: &Call) -> Result<Value> {
        let (master_data, mut cancelled) = (MasterData::of(cx)?, Vec::new());
        if master_data.store()?.job(&self.jid)?.is_none()
            && master_data.store()?.queued_in(&self.jid)?.is_empty()
        {
            salar_data::bail!("there is no job {}", self.jid);
        }
        for place in master_data.store()?.queued_in(&self.jid)? {
            if glob::matches(&self.tgt, &place.id)
                && master_data.store()?.cancel_queued(&self.jid, &place.id)?
            {
                cancelled.push(place.id);
            }
        }
        Ok(cancelled.into())
    }
}
