//! The shell script that starts the agent, and what it is told. No setting is on a command line.

use std::time::Duration;

use salar_data::Result;

use super::Ssh;
use crate::Process;

/// The script says this, and then `uname -sm`, when the binary is not there.
pub(crate) const WANTED: &[u8] = b"salar is wanted on ";

/// The start script prints this before it starts a binary that the host already had.
pub(crate) const FOUND: &[u8] = b"salar is there\n";

/// Gives the two scripts a controlling terminal, and leaves their input and output on the pipes.
/// A terminal from `ssh` would mix standard error into the protocol.
const IN_TERMINAL: &str = r#"SALAR_SUDO=$1 SALAR_START=$2 SHELL=/bin/sh exec script -qc "exec sh -c \"\$SALAR_SUDO\" sh \"\$SALAR_START\" <&3 >&4 2>&5 4>&- 5>&-" /dev/null 3<&0 4>&1 5>&2 </dev/null >/dev/null"#;

const START: &str = include_str!("start.sh");
const SUDO: &str = include_str!("sudo.sh");

fn one_line(script: &str) -> String {
    let lines = script.lines().map(str::trim);
    lines.filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(" ")
}

impl Ssh {
    /// Starts to log in. Gives the lines that the script must get before its first request.
    pub(crate) fn open(&self) -> Result<(Process, String)> {
        let settings = &self.settings;
        let folder = settings.thin_dir.as_deref().unwrap_or_default();
        let start = one_line(START);
        if !settings.sudo {
            return Ok((self.start(&format!("exec sh -c '{start}'"))?, format!("{folder}\n")));
        }
        let sudo = one_line(SUDO);
        let line = if settings.tty {
            format!("exec sh -c '{IN_TERMINAL}' sh '{sudo}' '{start}'")
        } else {
            format!("exec sh -c '{sudo}' sh '{start}'")
        };
        let password = settings.passwd.as_deref().unwrap_or_default();
        Ok((
            self.start(&line)?,
            format!("{}\n{password}\n{password}\n{folder}\n", settings.sudo_user),
        ))
    }

    /// Returns the time that a login may take. That is a little longer than `ssh` waits, since
    /// `ssh` can say more exactly what went wrong.
    pub(crate) fn login_time(&self) -> Duration {
        self.settings.timeout + Duration::from_secs(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scripts_pass_through_any_login_shell() {
        for text in [&one_line(START), &one_line(SUDO), IN_TERMINAL] {
            assert!(!text.contains(['\'', '\n']) && !text.contains(r"\\"));
            assert_eq!(text.matches('!').count(), text.matches("! ").count());
        }
    }
}
