//! A user's line of `/etc/shadow`.

use std::path::Path;

use salar_data::{Map, Result, error, map};
use salar_host::{Command, Host, HostMut};

use super::hash::is_hash_or_lock;
use crate::support::Program;
use crate::support::arguments::{check_line, forbid};
use crate::user::database::Database;

/// An `Age` is one of the counts of days that follow the hash.
#[derive(Clone, Copy)]
pub struct Age {
    index: usize,
    /// Its name in `shadow.info`.
    key: &'static str,
    /// Its name in `user.present`.
    pub argument: &'static str,
    option: &'static str,
}

pub const AGES: [Age; 6] = [
    Age { index: 0, key: "lstchg", argument: "date", option: "-d" },
    Age { index: 1, key: "min", argument: "mindays", option: "-m" },
    Age { index: 2, key: "max", argument: "maxdays", option: "-M" },
    Age { index: 3, key: "warn", argument: "warndays", option: "-W" },
    Age { index: 4, key: "inact", argument: "inactdays", option: "-I" },
    Age { index: 5, key: "expire", argument: "expire", option: "-E" },
];

impl Age {
    pub fn set(self, host: &HostMut, database: &Database, name: &str, days: &str) -> Result<()> {
        database.run(host, "chage", &[self.option, days], name)
    }
}

/// The default stands for a user who has no line.
#[derive(Default)]
pub struct Entry {
    pub name: String,
    pub hash: String,
    days: Vec<i64>,
}

impl Entry {
    /// Reads every entry of the shadow file.
    pub fn all(host: &Host, database: &Database) -> Result<Vec<Self>> {
        let path = database.root().unwrap_or(Path::new("/")).join("etc/shadow");
        Ok(host.read_lossy(path)?.unwrap_or_default().lines().filter_map(Self::parse).collect())
    }

    pub fn find(host: &Host, database: &Database, name: &str) -> Result<Option<Self>> {
        Ok(Self::all(host, database)?.into_iter().find(|entry| entry.name == name))
    }

    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split(':');
        let (name, hash) = (fields.next()?.into(), fields.next()?.into());
        Some(Self { name, hash, days: fields.map(|days| days.parse().unwrap_or(-1)).collect() })
    }

    /// Returns one of the counts of days, or -1 where there is no limit.
    pub fn days(&self, age: Age) -> i64 {
        self.days.get(age.index).copied().unwrap_or(-1)
    }

    /// Describes the entry as a map, in Salt's form.
    pub fn describe(&self) -> Map {
        let info = map! { "name" => &self.name, "passwd" => &self.hash };
        for age in AGES {
            if self.name.is_empty() {
                info.insert(age.key, "")
            } else {
                info.insert(age.key, self.days(age))
            };
        }
        info
    }
}

/// Refuses what has no place in `/etc/shadow`. The error never quotes it.
pub fn check_hash(hash: &str) -> Result<()> {
    if !is_hash_or_lock(hash) {
        return Err(error!("it is not a hash, and would be stored as plain text").hint(
            "hash it with `shadow.gen_password`, or give `user.present` `hash_password: True`",
        ));
    }
    check_line(hash).and_then(|()| forbid(hash, ":"))
}

/// Sets a user's password hash. The hash goes through a pipe, where no other user can see it.
pub fn set_hash(host: &HostMut, database: &Database, name: &str, hash: &str) -> Result<()> {
    check_hash(hash)?;
    if hash.is_empty() {
        return database.run(host, "passwd", &["-d"], name);
    }
    let command =
        Command::program(database.command("chpasswd")).arg("-e").stdin(format!("{name}:{hash}\n"));
    let mut output = host.run(&command)?;
    if !output.success() {
        output.stderr = output.stderr_text().replace(hash, "(the hash)").into();
    }
    Program::stdout("chpasswd", output).map(drop)
}

/// Locks or unlocks a user's password.
pub fn set_lock(host: &HostMut, database: &Database, name: &str, locked: bool) -> Result<()> {
    database.run(host, "passwd", &[if locked { "-l" } else { "-u" }], name)
}
