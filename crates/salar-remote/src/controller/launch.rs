//! Gets an agent running on a target, sending the binary only if it is not there.

use std::io::Read;
use std::time::Duration;

use salar_data::{Context, FromValue, Result, Value, bail};
use salar_engine::Scope;

use super::binary::Binary;
use super::connection::{Connection, Opening};
use crate::message::{HEARTBEAT, PROTOCOL};
use crate::{HOME, Route, Ssh, Transport};

/// The source of the agent's binary.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// The controller's binary is sent to the target, and kept under its hash.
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

pub(super) fn launch(scope: &Scope, route: Route, delivery: Delivery) -> Result<Connection> {
    let timeout = scope.settings().ssh.agent_timeout.max(2 * HEARTBEAT);
    let launcher = Launcher { scope, timeout };
    let launched = match (route, delivery) {
        (Route::Transport(transport), Delivery::Thin) => launcher.thin(transport),
        (Route::Transport(transport), Delivery::Baked) => launcher
            .greet(transport, "salar", None)
            .map_err(|error| error.hint("`transport: baked` needs salar on its PATH")),
        (Route::Ssh(ssh), _) => launcher.over_ssh(ssh, delivery),
    };
    launched.context(|| format!("cannot start the agent on `{}`", route.name()))
}

struct Launcher<'a> {
    scope: &'a Scope,
    timeout: Duration,
}

impl Launcher<'_> {
    fn thin(&self, transport: &dyn Transport) -> Result<Connection> {
        let Binary { path, hash } = Binary::for_architecture(self.scope, transport.architecture())?;
        let folder = format!("{HOME}/agent");
        // Trying is quicker than asking first, and also finds a copy that is damaged.
        match self.greet(transport, &format!("{folder}/{hash}"), Some(&hash)) {
            Ok(connection) => return Ok(connection),
            Err(error) => log::info!("sending salar to `{}`: {error}", transport.name()),
        }
        let incoming = incoming_name();
        transport.upload(&folder, &incoming, &mut self.scope.host().open(path)?)?;
        self.greet(transport, &format!("{folder}/{incoming}"), Some(&hash))
    }

    fn greet(
        &self,
        transport: &dyn Transport,
        program: &str,
        hash: Option<&str>,
    ) -> Result<Connection> {
        let argv: Vec<_> = [program, "agent"]
            .into_iter()
            .chain(hash.into_iter().flat_map(|hash| ["--hash", hash]))
            .collect();
        let mut connection = Connection::new(transport.start(&argv)?, self.timeout)?;
        let opening = connection.opening().map_err(|error| connection.explain(error))?;
        check(&opening, hash).map(|()| connection)
    }

    fn over_ssh(&self, ssh: &Ssh, delivery: Delivery) -> Result<Connection> {
        if delivery == Delivery::Baked {
            let (connection, opening) = self.log_in(ssh, || Ok("baked".into()))?;
            return check(&opening, None).map(|()| connection);
        }
        // Most hosts are like this one. The binary is hashed while `ssh` logs in.
        let own = || Binary::for_architecture(self.scope, std::env::consts::ARCH);
        let (mut connection, mut opening) = self.log_in(ssh, || own().map(|own| own.hash))?;
        let mut binary = own()?;
        if let Opening::Wanted(system) = &opening {
            let Some(architecture) = system.strip_prefix("Linux ") else {
                bail!("it runs {system}, and salar needs Linux");
            };
            binary = Binary::for_architecture(self.scope, architecture)?;
            if architecture != std::env::consts::ARCH {
                opening = request(&mut connection, &format!("{}\n", binary.hash))?;
            }
        }
        let Err(error) = check(&opening, Some(&binary.hash)) else { return Ok(connection) };
        log::info!("sending salar to `{}`: {error}", ssh.id());
        if !matches!(opening, Opening::Wanted(_)) {
            // A damaged copy took the shell's place. No binary has this name, so the next shell
            // waits.
            (connection, _) = self.log_in(ssh, || Ok("none".into()))?;
        }
        let sent = self.send(&mut connection, &binary).and_then(|()| connection.opening());
        check(&sent.map_err(|error| connection.explain(error))?, Some(&binary.hash))?;
        Ok(connection)
    }

    fn log_in(
        &self,
        ssh: &Ssh,
        wanted: impl Fn() -> Result<String>,
    ) -> Result<(Connection, Opening)> {
        let (process, preamble) = ssh.open()?;
        let mut connection = Connection::new(process, ssh.login_time())?;
        let opening = request(&mut connection, &format!("{preamble}{}\n", wanted()?))?;
        connection.timeout = self.timeout;
        Ok((connection, opening))
    }

    fn send(&self, connection: &mut Connection, Binary { path, hash }: &Binary) -> Result<()> {
        let (mut file, mut piece) = (self.scope.host().open(path)?, vec![0; 1 << 20]);
        let unreadable = || format!("cannot read {}", path.display());
        let size = file.metadata().context(unreadable)?.len();
        connection.feed(format!("{hash} {size} {}\n", incoming_name()).as_bytes())?;
        while let count @ 1.. = file.read(&mut piece).context(unreadable)? {
            connection.feed(&piece[..count])?;
        }
        Ok(())
    }
}

fn incoming_name() -> String {
    format!(".{:016x}", fastrand::u64(..))
}

fn request(connection: &mut Connection, lines: &str) -> Result<Opening> {
    // If it has ended already, reading says so too.
    let _ = connection.feed(lines.as_bytes());
    connection.opening().map_err(|error| connection.explain(error))
}

fn check(opening: &Opening, hash: Option<&str>) -> Result<()> {
    let Opening::Hello(hello) = opening else { bail!("no working binary is there") };
    let protocol: i32 = hello.field("protocol")?;
    if protocol != PROTOCOL {
        bail!("it speaks version {protocol} of the protocol, and this salar version {PROTOCOL}");
    }
    if hello.field::<Option<String>>("hash")?.as_deref() != hash {
        bail!("its binary has the wrong hash");
    }
    Ok(())
}
