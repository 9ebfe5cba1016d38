//! Waiting for what a server does in the background.

use std::time::{Duration, Instant};

use salar_data::{Result, Value, bail};

use super::{Client, Reply, member, text};

const SUCCESS: i128 = 200;

fn status_code(operation: &Value) -> i128 {
    operation.get("status_code").and_then(|code| code.as_int()).unwrap_or(0)
}

impl Client {
    /// Sees a request through, whether the server answered at once or with an operation.
    pub(super) fn conclude(&self, reply: Reply, limit: Duration) -> Result<Value> {
        let reply = self.accepted(reply)?;
        if text(&reply.envelope, "type") != "async" {
            return Ok(reply.metadata());
        }
        let path = member("/operations", &text(&reply.metadata(), "id"))?;
        let deadline = Instant::now() + limit;
        let title = self.flavour.title();
        let Some(operation) = self.await_operation(&path, || Instant::now() < deadline)? else {
            // Few operations can be cancelled, so a refusal is no news.
            let _ = self.ask("DELETE", &path, None, None);
            bail!("{title} did not finish within {limit:?}, and may still be at work");
        };
        if status_code(&operation) != SUCCESS {
            bail!("{title} answered: {}", failure(&operation));
        }
        Ok(operation.get("metadata").unwrap_or(Value::None))
    }

    /// The operation once it has ended, well or badly, or `None` when it is no longer `wanted`.
    pub(super) fn await_operation(
        &self,
        path: &str,
        wanted: impl Fn() -> bool,
    ) -> Result<Option<Value>> {
        let seconds = (self.pool.patience.as_secs() / 2).min(10);
        while wanted() {
            let waited = self.ask("GET", &format!("{path}/wait?timeout={seconds}"), None, None)?;
            // Incus 6 answers with an error both when the operation failed and when time ran out.
            let operation = if waited.is_refusal() { self.get(path)? } else { waited.metadata() };
            if status_code(&operation) >= SUCCESS {
                return Ok(Some(operation));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(None)
    }
}

pub(super) fn failure(operation: &Value) -> String {
    Some(text(operation, "err")).filter(|it| !it.is_empty()).unwrap_or(text(operation, "status"))
}
