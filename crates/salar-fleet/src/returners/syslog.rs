//! The returner `syslog`.

use std::io::{self, Write};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::path::PathBuf;
use std::time::Duration;

use rustix::io::Errno;
use salar_data::{Arguments, Context, Map, Result, Value, bail, clip, error, time};

use super::{Returner, as_json};

/// The names of the levels and of the facilities, in the order of their numbers.
const LEVELS: &str = "EMERG ALERT CRIT ERR WARNING NOTICE INFO DEBUG";
const FACILITIES: &str = "KERN USER MAIL DAEMON AUTH SYSLOG LPR NEWS UUCP CRON AUTHPRIV FTP - - - - \
    LOCAL0 LOCAL1 LOCAL2 LOCAL3 LOCAL4 LOCAL5 LOCAL6 LOCAL7";

/// A message of this size fits the kernel's usual buffer.
const LARGEST: usize = 128 << 10;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Send each return or event to the system's log, as JSON. The options start with `syslog.`.
#[derive(Arguments)]
pub(super) struct Syslog {
    /// The level.
    #[arg(default = "LOG_INFO")]
    level: String,
    /// The facility.
    #[arg(default = "LOG_USER")]
    facility: String,
    /// The name of the sender.
    #[arg(default = "salt-minion")]
    tag: String,
    /// `LOG_PID` adds the process to the name. `LOG_NDELAY`, `LOG_ODELAY` and `LOG_NOWAIT` change nothing.
    options: Vec<String>,
    /// Where the log daemon listens.
    #[arg(default = "/dev/log")]
    socket: PathBuf,
}

fn number(names: &str, name: &str) -> Result<usize> {
    let found = names.split(' ').position(|it| it != "-" && name.strip_prefix("LOG_") == Some(it));
    found.ok_or_else(|| error!("syslog has no `{name}`"))
}

impl Syslog {
    fn header(&self) -> Result<String> {
        let priority = number(FACILITIES, &self.facility)? * 8 + number(LEVELS, &self.level)?;
        let known = ["LOG_PID", "LOG_NDELAY", "LOG_ODELAY", "LOG_NOWAIT"];
        if let Some(other) = self.options.iter().find(|it| !known.contains(&it.as_str())) {
            bail!("salar's syslog has no option `{other}`");
        }
        if !(1..=32).contains(&self.tag.len()) || self.tag.contains(char::is_control) {
            bail!("`tag` must be 1 to 32 characters on one line");
        }
        let process = self
            .options
            .iter()
            .any(|it| it == "LOG_PID")
            .then(|| format!("[{}]", std::process::id()));
        let when = time::strftime(&time::now(), "%b %e %H:%M:%S")?;
        Ok(format!("<{priority}>{when} {}{}: ", self.tag, process.unwrap_or_default()))
    }

    fn send(&self, message: &str) -> io::Result<()> {
        let socket = UnixDatagram::unbound()?;
        socket.set_write_timeout(Some(TIMEOUT))?;
        match socket.send_to(message.as_bytes(), &self.socket) {
            Err(cause) if Errno::from_io_error(&cause) == Some(Errno::PROTOTYPE) => {
                let mut stream = UnixStream::connect(&self.socket)?;
                stream.set_write_timeout(Some(TIMEOUT))?;
                stream.write_all(&[message.as_bytes(), b"\0"].concat())
            }
            sent => sent.map(drop),
        }
    }
}

impl Returner for Syslog {
    fn take_return(&mut self, returned: Map) -> Result<()> {
        self.take_events(&[returned.into()])
    }

    fn take_events(&mut self, events: &[Value]) -> Result<()> {
        for event in events {
            let mut text = as_json(event)?;
            if text.len() > LARGEST {
                text = clip::to_fit(event, LARGEST / 2)
                    .and_then(|shorter| as_json(&shorter))
                    .unwrap_or(text);
                text.truncate(text.floor_char_boundary(LARGEST));
            }
            self.send(&(self.header()? + &text))
                .context(|| format!("cannot send to {}", self.socket.display()))?;
        }
        Ok(())
    }
}
