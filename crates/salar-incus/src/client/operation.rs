//! Waiting for what a server does in the background.

use std::time::{Duration, Instant};

use salar_data::{Error, Result, Value, bail};

use super::{Attempt, Client, Reply, member, section, text};

const SUCCESS: i128 = 200;

/// The servers word their transient failures so: an instance has another operation under way, or an
/// interface vanished while Incus was listing them all. Their status codes do not tell.
const TRANSIENT: [&str; 2] = ["is busy running", "bridge children interfaces"];

/// Decides by `reason`, which is the server's own text, whether a failed change is tried again.
fn classify(reason: &str, error: Error) -> Result<Attempt> {
    if TRANSIENT.iter().any(|words| reason.contains(words)) {
        Ok(Attempt::Busy(error))
    } else {
        Err(error)
    }
}

fn status_code(operation: &Value) -> i128 {
    operation.get("status_code").and_then(|code| code.as_int()).unwrap_or(0)
}

impl Client {
    /// Waits for the end of a change, whether the server answered at once or with an operation.
    pub(super) fn conclude(&self, reply: Reply, limit: Duration) -> Result<Attempt> {
        if reply.is_refusal() {
            return classify(&text(&reply.envelope, "error"), self.refusal(&reply));
        }
        if text(&reply.envelope, "type") != "async" {
            return Ok(Attempt::Done(reply.metadata()));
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
            let reason = failure(&operation);
            return classify(&reason, self.answered(&reason));
        }
        Ok(Attempt::Done(operation.get("metadata").unwrap_or(Value::None)))
    }

    /// Returns the operation once it has ended in any way, or `None` when it is no longer `wanted`.
    pub(super) fn await_operation(
        &self,
        path: &str,
        wanted: impl Fn() -> bool,
    ) -> Result<Option<Value>> {
        let seconds = (self.timeout.as_secs() / 2).min(5);
        while wanted() {
            let waited = self.ask("GET", &format!("{path}/wait?timeout={seconds}"), None, None)?;
            // Incus 6 answers with an error both when the operation failed and when time ran out.
            let operation = if waited.is_refusal() { self.get(path)? } else { waited.metadata() };
            if status_code(&operation) >= SUCCESS {
                return Ok(Some(operation));
            }
            // Such as `download_progress`.
            let news = section(&operation, "metadata").entries();
            if let Some((_, news)) =
                news.iter().find(|(key, _)| key.to_str().ends_with("_progress"))
            {
                self.host.report_progress(&news.to_str());
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(None)
    }
}

pub(super) fn failure(operation: &Value) -> String {
    Some(text(operation, "err")).filter(|it| !it.is_empty()).unwrap_or(text(operation, "status"))
}
