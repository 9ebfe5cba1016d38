//! The agent protocol. After [`GREETING`], each message is its length in four bytes and then a
//! map whose `kind` is one of those below. Later versions may add keys, which are passed over.
//!
//! | from | kind | meaning |
//! |---|---|---|
//! | agent | `hello` | Its `protocol`, and the `hash` of its binary. |
//! | controller | `open` | The `opts` of the job and `cleanup`; for a resource also `resource_type` and `manager`. |
//! | controller | `call` | Run a function. It ends with `answer` or `failure`. |
//! | agent | `environments`, `list`, `fetch`, `bundle`, `pillar`, `tops`, `mine` | Questions. Each gets `answer` or `failure`; a file's `answer` is followed by `data`, of which the last is empty. |
//! | agent | `planned`, `started`, `finished`, `problem`, `refused`, `log`, `alive` | News. |
//! | controller | `cancel` | Stop the function that runs. It still ends with its `answer`. |
//! | controller | `close` | Tidy up. It ends with `answer`. |

use std::io::{ErrorKind, Read, Write};
use std::time::Duration;

use salar_data::{Context, Error, FromValue, Map, Result, Value, bail, error, map};
use salar_engine::frame;

pub(crate) const GREETING: &[u8] = b"\0salar agent\n";
pub(crate) const PROTOCOL: i32 = 1;
/// How often an agent says that it is alive.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(2);

/// A message between a controller and its agent.
pub(crate) struct Message(Map);

impl Message {
    pub(crate) fn new(kind: &str, fields: Map) -> Self {
        fields.insert("kind", kind);
        Self(fields)
    }

    /// Makes a message that has only a kind.
    pub(crate) fn bare(kind: &str) -> Self {
        Self::new(kind, Map::new())
    }

    pub(crate) fn reply(result: Result<Value>) -> Self {
        match result.and_then(|value| value.check_size().map(|()| value)) {
            Ok(value) => Self::new("answer", map! { "value" => value }),
            Err(error) => Self::new("failure", map! { "error" => error.to_value() }),
        }
    }

    pub(crate) fn with(self, name: &str, value: impl Into<Value>) -> Self {
        self.0.insert(name, value);
        self
    }

    /// Returns what a [`Message::reply`] holds.
    pub(crate) fn outcome(&self) -> Result<Value> {
        match self.kind().as_str() {
            "answer" => self.field("value"),
            "failure" => Err(self.error()?),
            other => bail!("expected an answer, and got `{other}`"),
        }
    }

    pub(crate) fn kind(&self) -> String {
        self.field("kind").unwrap_or_default()
    }

    pub(crate) fn field<T: FromValue>(&self, name: &str) -> Result<T> {
        T::from_value(self.0.get(name).unwrap_or_default())
            .context(|| format!("the message's `{name}`"))
    }

    pub(crate) fn error(&self) -> Result<Error> {
        Ok(Error::from_value(&self.field("error")?))
    }

    /// Sends the message. Nothing is written if it cannot be encoded.
    pub(crate) fn send(&self, to: &mut dyn Write) -> Result<()> {
        let frame = frame::encode(&self.0.clone().into())?;
        to.write_all(&frame).and_then(|()| to.flush()).context(|| "the connection broke")
    }

    pub(crate) fn receive(from: &mut dyn Read) -> Result<Self> {
        let broken = |fault: std::io::Error| match fault.kind() {
            ErrorKind::UnexpectedEof => error!("the connection ended"),
            _ => error!("the connection broke: {fault}"),
        };
        let fields = frame::read(from).map_err(broken)?.and_then(Map::from_value);
        fields.map(Self).context(|| "what came is not salar's protocol")
    }
}
