//! How `ssh` gets a password: it runs this binary, which reads it from the controller's memory.
//! So a secret is on no command line, in no environment and on no disk.

use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::process::{self, Command};

use rustix::fs::{MemfdFlags, Mode, fchmod, memfd_create};
use salar_data::{Context, Result};

/// Holds the controller's process id and the number of the file with the secrets.
const VARIABLE: &str = "SALAR_ASKPASS";

/// Makes `ssh` put its questions here, and never to a terminal. They are answered while the result
/// lives.
pub(super) fn offer(ssh: &mut Command, password: &str, passphrase: &str) -> Result<File> {
    let keep = || {
        let mut file = File::from(memfd_create("salar", MemfdFlags::CLOEXEC)?);
        fchmod(&file, Mode::RUSR | Mode::WUSR)?;
        write!(file, "{password}\n{passphrase}").map(|()| file)
    };
    let (file, own) = (keep().context(|| "cannot keep the passwords for ssh")?, process::id());
    ssh.env("SSH_ASKPASS", format!("/proc/{own}/exe")).env("SSH_ASKPASS_REQUIRE", "force");
    ssh.env(VARIABLE, format!("{own} {}", file.as_raw_fd()));
    Ok(file)
}

/// Returns `None` unless `ssh` started this process to ask something. The inner option then holds
/// the answer, if there is one.
pub fn answer() -> Option<Option<String>> {
    let place = std::env::var(VARIABLE).ok()?;
    let mut words = std::env::args_os();
    (words.next() == std::env::var_os("SSH_ASKPASS"))
        .then(|| look_up(&place, &words.next()?.to_string_lossy()))
}

fn look_up(place: &str, prompt: &str) -> Option<String> {
    if prompt.contains("(yes/no") {
        return Some("no".into());
    }
    let (controller, descriptor) = place.split_once(' ')?;
    let path = format!("/proc/{controller}/fd/{descriptor}");
    let secrets = fs::read_to_string(&path).ok()?;
    let (password, passphrase) = secrets.split_once('\n')?;
    let secret = if prompt.starts_with("Enter passphrase for key") {
        passphrase
    } else if prompt.to_lowercase().contains("password") && asker_parent()? == controller {
        // The `ssh` that talks to a jump host is a generation further down, and must not get it.
        // `ssh` asks once for each method, and each wrong answer may count towards a locked
        // account.
        fs::write(path, format!("\n{passphrase}")).ok()?;
        password
    } else {
        ""
    };
    (!secret.is_empty()).then(|| secret.into())
}

fn asker_parent() -> Option<String> {
    let path = format!("/proc/{}/status", std::os::unix::process::parent_id());
    let status = fs::read_to_string(path).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix("PPid:")?.trim().into()))
}
