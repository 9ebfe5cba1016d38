//! Gets an agent running on a target, sending the binary only if it is not there.

use std::time::Duration;

use salar_data::{Context, Result, Value, bail, error};
use salar_engine::{FromValue, Session};

use super::binary::Binary;
use super::connection::Connection;
use crate::message::{HEARTBEAT, PROTOCOL};
use crate::{HOME, Transport};

const PATIENCE: Duration = Duration::from_secs(30);

/// Where the agent's binary comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// This one is sent, and kept under its hash.
    Thin,
    /// The target has a `salar` on its `PATH`.
    Baked,
}

impl FromValue for Delivery {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        match String::from_value(value)?.as_str() {
            "thin" => Ok(Self::Thin),
            "baked" => Ok(Self::Baked),
            other => bail!("expected `thin` or `baked`, found `{other}`"),
        }
    }
}

pub(super) fn launch(
    session: &Session,
    transport: &dyn Transport,
    delivery: Delivery,
) -> Result<Connection> {
    let patience =
        Option::<Duration>::from_value(session.opts().get("agent_timeout").unwrap_or_default())
            .context(|| "`agent_timeout`")?;
    let launcher =
        Launcher { session, transport, patience: patience.unwrap_or(PATIENCE).max(2 * HEARTBEAT) };
    let launched = match delivery {
        Delivery::Thin => launcher.thin(),
        Delivery::Baked => launcher
            .greet("salar", None)
            .map_err(|error| error.hint("`transport: baked` needs salar on its PATH")),
    };
    launched.context(|| format!("cannot start the agent on `{}`", transport.name()))
}

struct Launcher<'a> {
    session: &'a Session,
    transport: &'a dyn Transport,
    patience: Duration,
}

impl Launcher<'_> {
    fn thin(&self) -> Result<Connection> {
        let Binary { path, hash } =
            Binary::for_architecture(self.session, self.transport.architecture())?;
        let folder = format!("{HOME}/agent");
        // Trying is quicker than asking first, and also finds a copy that is damaged.
        match self.greet(&format!("{folder}/{hash}"), Some(&hash)) {
            Ok(connection) => return Ok(connection),
            Err(error) => log::info!("sending salar to `{}`: {error}", self.transport.name()),
        }
        let incoming = format!(".{:016x}", fastrand::u64(..));
        self.transport.upload(&folder, &incoming, &mut self.session.host().open(path)?)?;
        self.greet(&format!("{folder}/{incoming}"), Some(&hash))
    }

    fn greet(&self, program: &str, hash: Option<&str>) -> Result<Connection> {
        let argv: Vec<_> = [program, "agent"]
            .into_iter()
            .chain(hash.into_iter().flat_map(|hash| ["--hash", hash]))
            .collect();
        let mut connection = Connection::new(self.transport.start(&argv)?, self.patience)?;
        let hello = connection.hello().map_err(|error| connection.explain(error))?;
        let protocol: i32 = hello.field("protocol")?;
        if protocol != PROTOCOL {
            return Err(error!(
                "it speaks version {protocol} of the protocol, and this salar version {PROTOCOL}"
            ));
        }
        if hello.field::<Option<String>>("hash")?.as_deref() != hash {
            bail!("its binary has the wrong hash");
        }
        Ok(connection)
    }
}
