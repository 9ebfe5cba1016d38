//! Running `mount` and `umount`.

use std::path::Path;

use salar_data::Result;
use salar_host::{Attributes, Command, HostMut};

use super::options::Options;
use crate::support::Program;

/// A request says what to mount where.
pub struct Request<'a> {
    pub point: &'a str,
    /// Without one, all comes from the line in `/etc/fstab`.
    pub device: Option<&'a str>,
    pub fstype: &'a str,
    pub options: &'a Options,
    pub user: Option<&'a str>,
}

fn run(host: &HostMut, program: &str, command: Command, user: Option<&str>) -> Result<()> {
    let command = user.into_iter().fold(command, Command::runas);
    Program::from_command(program, command).run(host)
}

impl Request<'_> {
    /// Makes the mount point, which belongs to `user` if there is one.
    pub fn make_point(&self, host: &HostMut) -> Result<()> {
        let uid = self.user.map(|name| host.user(name)).transpose()?.map(|user| user.uid);
        host.mkdirs(self.point, Attributes { uid, ..Attributes::default() }).map(drop)
    }

    fn is_cifs(&self) -> bool {
        match self.fstype {
            "" | "auto" => self.device.is_some_and(|device| device.starts_with("//")),
            named => ["cifs", "smb3"].contains(&named),
        }
    }

    /// Mounts the device, or with `again`, changes the options of what is mounted.
    pub fn mount(&self, host: &HostMut, again: bool) -> Result<()> {
        super::keeper::announce(host, self.point.as_ref(), false);
        let (mut command, mut options) = (Command::program(["mount"]), Options::default());
        for option in &self.options.0 {
            match option.split_once('=') {
                // Every user can read a command line.
                Some(("password" | "pass", secret)) if self.is_cifs() => {
                    command = command.env("PASSWD", secret);
                }
                _ => options.0.push(option.clone()),
            }
        }
        options.0.extend(again.then(|| "remount".into()));
        if self.device.is_some() || !options.0.is_empty() {
            command = command.arg("-o").arg(options.to_string());
        }
        if !self.fstype.is_empty() {
            command = command.arg("-t").arg(self.fstype);
        }
        let operands = ["--"].into_iter().chain(self.device).chain([self.point]);
        run(host, "mount", operands.fold(command, Command::arg), self.user)
    }
}

pub fn unmount(host: &HostMut, what: &Path, lazy: bool, user: Option<&str>) -> Result<()> {
    super::keeper::announce(host, what, true);
    let words = ["umount"].into_iter().chain(lazy.then_some("-l")).chain(["--"]);
    run(host, "umount", Command::program(words).arg(what), user)
}
