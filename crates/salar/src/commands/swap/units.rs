//! Salt's systemd units, and the drop-ins that make them run salar.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use salar_config::Role;
use salar_data::{Result, bail, error};
use salar_fleet::AT_WORK;
use salar_host::{Attributes, Command, Host, OwnFiles};

/// A drop-in is here while it is on trial, so that a reboot brings Salt back.
const ON_TRIAL: &str = "/run/systemd/system";
const LASTING: &str = "/etc/systemd/system";
const HEAD: &str =
    "# Written by `salar swap`, format 1. `salar swap --back` removes it.\n[Service]\nExecStart=\n";

/// Runs one of systemd's programs, and returns its output.
pub fn systemd(host: &Host, words: &[&str]) -> Result<String> {
    let output = host.query(&Command::program(words))?;
    if !output.success() {
        bail!("`{}` failed: {}", words.join(" "), output.stderr_text().trim());
    }
    Ok(output.stdout_text().trim().into())
}

/// Returns a path as one word of a unit's command line.
fn quoted(path: &Path) -> Result<String> {
    let text =
        path.to_str().filter(|it| !it.contains(|c: char| c.is_control() || "\"'\\$".contains(c)));
    let text = text.ok_or_else(|| error!("a systemd unit cannot name {}", path.display()))?;
    Ok(format!("\"{}\"", text.replace('%', "%%")))
}

/// One of Salt's daemons, by the name of salar's subcommand for it.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    host: &'a Host,
    daemon: &'static str,
}

impl<'a> Unit<'a> {
    /// Returns the installed units of a role, the main one first. A master's talk through its sockets, so they move together.
    pub fn of(host: &'a Host, role: Role) -> Result<Vec<Self>> {
        let daemons: &[_] =
            if role == Role::Master { &["master", "syndic", "api"] } else { &["minion"] };
        let mut units = Vec::new();
        for unit in daemons.iter().map(|daemon| Self { host, daemon }) {
            if unit.fact("LoadState")? == "loaded" {
                units.push(unit);
            }
        }
        Ok(units)
    }

    pub fn name(self) -> String {
        format!("salt-{}.service", self.daemon)
    }

    fn fact(self, name: &str) -> Result<String> {
        systemd(self.host, &["systemctl", "show", "--value", "-p", name, &self.name()])
    }

    pub fn is_running(self) -> Result<bool> {
        Ok(["active", "activating"].contains(&self.fact("ActiveState")?.as_str()))
    }

    /// Fails if the unit gives Salt a configuration folder, and it is not this one.
    pub fn check_reads(self, folder: &Path) -> Result<()> {
        let line = self.fact("ExecStart")? + " " + &self.fact("Environment")?;
        let mut words = line
            .split([' ', '='])
            .skip_while(|it| !["-c", "--config-dir", "SALT_CONFIG_DIR"].contains(it));
        match words.nth(1).filter(|own| self.host.real_path(own) != folder) {
            Some(own) => {
                Err(error!("{} reads {own}", self.name()).hint("name that folder with `-c`"))
            }
            None => Ok(()),
        }
    }

    /// The name sorts last, so that no other drop-in replaces the command.
    fn drop_in(self, root: &str) -> PathBuf {
        Path::new(root).join(self.name() + ".d/zzz-salar.conf")
    }

    pub fn is_swapped(self) -> bool {
        [ON_TRIAL, LASTING].iter().any(|root| self.host.exists(self.drop_in(root)))
    }

    pub fn text(self, program: &Path, folder: &Path) -> Result<String> {
        if self.daemon == "api" {
            let idle = "Type=oneshot\nRestart=no\nRemainAfterExit=yes\nExecStart=/bin/true";
            return Ok(format!("{HEAD}# salar's master serves the API itself.\n{idle}\n"));
        }
        let start = format!("{} {} -c {}", quoted(program)?, self.daemon, quoted(folder)?);
        let own = match self.daemon {
            "minion" => "KillMode=process\n",
            "master" => "LimitNOFILE=1048576\n",
            _ => "",
        };
        Ok(format!(
            "{HEAD}ExecStart={start}\nType=simple\nNotifyAccess=main\nRestart=on-failure\nRestartSec=2\n{own}"
        ))
    }

    fn write(self, root: &str, text: &str) -> Result<()> {
        let (files, path) = (OwnFiles::new(self.host, root), self.drop_in(root));
        files.make_folder(path.parent().unwrap_or(&path), Attributes::default())?;
        files.write_with_mode(&path, text.as_bytes(), 0o644)
    }

    fn remove(self, root: &str) -> Result<()> {
        OwnFiles::new(self.host, root).remove(self.drop_in(root)).map(drop)
    }

    pub fn try_out(self, text: &str) -> Result<()> {
        self.write(ON_TRIAL, text)
    }

    pub fn keep(self, text: &str) -> Result<()> {
        self.write(LASTING, text).and_then(|()| self.remove(ON_TRIAL))
    }

    pub fn restore(self) -> Result<()> {
        self.remove(LASTING).and_then(|()| self.remove(ON_TRIAL))
    }

    pub fn stop(self) -> Result<()> {
        systemd(self.host, &["systemctl", "stop", &self.name()]).map(drop)
    }

    pub fn start(self) -> Result<()> {
        // A daemon that failed often would otherwise be refused another start. A unit that is not loaded has no such count.
        _ = systemd(self.host, &["systemctl", "reset-failed", &self.name()]);
        systemd(self.host, &["systemctl", "start", &self.name()]).map(drop)
    }

    /// Waits until salar has told systemd that it has signed in or, as a master, that it serves.
    pub fn await_work(self, end: Instant) -> Result<()> {
        while self.daemon != "api" && self.fact("StatusText")? != AT_WORK {
            if Instant::now() >= end {
                return Err(error!("{} has not come to work in time", self.name())
                    .hint(format!("`journalctl -u {}` has its log", self.name())));
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        Ok(())
    }
}
