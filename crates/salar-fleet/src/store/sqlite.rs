use std::path::Path;
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, params_from_iter};
use salar_data::{Result, Value, error};

use super::Sql;

fn failed(cause: rusqlite::Error) -> salar_data::Error {
    error!("{cause}")
}

pub(super) fn open(path: &Path, timeout: Duration) -> Result<Connection> {
    let connection = Connection::open(path).map_err(failed)?;
    connection.busy_timeout(timeout).map_err(failed)?;
    // A commit survives the master's death at once, and a power cut from the next checkpoint on.
    let settings =
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256";
    connection.execute_batch(settings).map_err(failed)?;
    Ok(connection)
}

fn bound(parameters: &[Value]) -> impl Params {
    params_from_iter(parameters.iter().map(|value| match value {
        Value::Int(number) => ValueRef::Integer(*number as i64),
        Value::Str(text) => ValueRef::Text(text.as_bytes()),
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
        _ => ValueRef::Null,
    }))
}

impl Sql for Connection {
    fn execute(&mut self, statement: &str, parameters: &[Value]) -> Result<usize> {
        self.prepare_cached(statement)
            .and_then(|mut ready| ready.execute(bound(parameters)))
            .map_err(failed)
    }

    fn query(&mut self, statement: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        let mut ready = self.prepare_cached(statement).map_err(failed)?;
        let width = ready.column_count();
        let cell = |cell: ValueRef| match cell {
            ValueRef::Integer(number) => number.into(),
            ValueRef::Text(text) => String::from_utf8_lossy(text).as_ref().into(),
            ValueRef::Blob(bytes) => Value::bytes(bytes),
            ValueRef::Null | ValueRef::Real(_) => Value::None,
        };
        let rows = ready.query_map(bound(parameters), |row| {
            (0..width).map(|index| row.get_ref(index).map(cell)).collect()
        });
        rows.and_then(Iterator::collect).map_err(failed)
    }

    fn begin(&mut self) -> Result<()> {
        self.execute_batch("BEGIN IMMEDIATE").map_err(failed)
    }

    fn end(&mut self, statement: &str) -> Result<()> {
        self.execute_batch(statement).map_err(failed)
    }
}
