//! The shell script that starts the agent, and what it is told. No setting is on a command line.

use std::time::Duration;

use salar_data::Result;

use super::Ssh;
use crate::Process;

/// The script says this, and then `uname -sm`, when the binary is not there.
pub(crate) const WANTED: &[u8] = b"salar is wanted on ";

/// It says this before it starts a binary that was there.
pub(crate) const FOUND: &[u8] = b"salar is there\n";

/// Runs the script, which is `$1`. A password gets one attempt. Without a terminal sudo remembers
/// it by the parent process, which the last command keeps from being replaced.
const THROUGH_SUDO: &str = r#"read -r user; IFS= read -r word; [ -z "$word" ] || printf "%s\n" "$word" | sudo -S -p "" -u "$user" true; sudo -n -H -u "$user" /bin/sh -c "$1"; exit"#;

fn script() -> String {
    let lines = include_str!("start.sh").lines().map(str::trim);
    lines.filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(" ")
}

impl Ssh {
    /// Starts to log in. Gives the lines that the script must get before its first request.
    pub(crate) fn open(&self) -> Result<(Process, String)> {
        let settings = &self.settings;
        let folder = settings.thin_dir.as_deref().unwrap_or_default();
        if !settings.sudo {
            return Ok((self.start(&format!("exec sh -c '{}'", script()))?, format!("{folder}\n")));
        }
        let process = self.start(&format!("exec sh -c '{THROUGH_SUDO}' sh '{}'", script()))?;
        let password = settings.passwd.as_deref().unwrap_or_default();
        Ok((process, format!("{}\n{password}\n{folder}\n", settings.sudo_user)))
    }

    /// A little longer than `ssh` waits, which can say more exactly what went wrong.
    pub(crate) fn login_time(&self) -> Duration {
        self.settings.timeout + Duration::from_secs(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scripts_pass_through_any_login_shell() {
        for text in [script().as_str(), THROUGH_SUDO] {
            assert!(!text.contains(['\'', '\n']) && !text.contains(r"\\"));
            assert_eq!(text.matches('!').count(), text.matches("! ").count());
        }
    }
}
