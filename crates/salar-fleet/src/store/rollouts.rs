//! The records of rollouts. They share the table of the minions' data, where no minion's id starts with a slash.

use salar_data::{Result, Value, error};

use super::{Store, packed, unpacked};
use crate::rollout::Rollout;

const RECORDS: &str = "rollouts.v1";
/// This bank has the sealed arguments of each rollout that may still send jobs.
const ORDERS: &str = "rollout-orders.v1";
const PUT: &str = "INSERT INTO cache VALUES ($1, '/' || $2, $3) ON CONFLICT (bank, id) DO UPDATE SET data = excluded.data";
const GET: &str = "SELECT data FROM cache WHERE bank = $1 AND id = '/' || $2";
const DELETE: &str = "DELETE FROM cache WHERE bank = $1 AND id = '/' || $2";

impl Store {
    /// Stores a rollout, with its sealed arguments if it is new. They are forgotten once it is over.
    pub(crate) fn put_rollout(&self, rollout: &Rollout, order: Option<Value>) -> Result<()> {
        let id = || Value::from(&rollout.id);
        self.atomically(|sql| {
            sql.execute(PUT, &[RECORDS.into(), id(), packed(rollout.to_value())?])?;
            match order {
                Some(order) => sql.execute(PUT, &[ORDERS.into(), id(), order]),
                None if rollout.is_over() => sql.execute(DELETE, &[ORDERS.into(), id()]),
                None => Ok(0),
            }
            .map(drop)
        })
    }

    fn of_rollout(&self, bank: &str, id: &str) -> Result<Value> {
        let row = self.rows(GET, &[bank.into(), id.into()])?.pop();
        row.map(|[data]| data).ok_or_else(|| error!("there is no rollout {id}"))
    }

    pub(crate) fn rollout(&self, id: &str) -> Result<Rollout> {
        Rollout::read(&unpacked(&self.of_rollout(RECORDS, id)?)?)
    }

    pub(crate) fn rollout_order(&self, id: &str) -> Result<Value> {
        self.of_rollout(ORDERS, id)
    }

    /// Returns the rollouts, the latest first.
    pub(crate) fn rollouts(&self) -> Result<Vec<Rollout>> {
        let rows = self
            .rows("SELECT data FROM cache WHERE bank = $1 ORDER BY id DESC", &[RECORDS.into()])?;
        rows.iter().map(|[data]| Rollout::read(&unpacked(data)?)).collect()
    }

    pub(crate) fn forget_rollout(&self, id: &str) -> Result<()> {
        self.change(DELETE, &[RECORDS.into(), id.into()]).map(drop)
    }

    pub(crate) fn return_of(&self, jid: &str, id: &str) -> Result<Option<Value>> {
        let rows = self.rows(
            "SELECT load FROM returns WHERE jid = $1 AND id = $2",
            &[jid.into(), id.into()],
        )?;
        rows.first().map(|[load]| unpacked(load)).transpose()
    }
}
