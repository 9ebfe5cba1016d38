//! The arguments that describe an account, and making one from them.

use salar_data::{Arguments, Result};
use salar_host::{Host, HostMut};

use super::database::{Database, Field, revise_gecos};
use crate::support::arguments::{Account, given};

#[derive(Arguments)]
#[arg(inert(loginclass = "only the BSDs have login classes"))]
pub struct Profile {
    /// The user's name.
    pub name: Account,
    /// The user's id. By default the next free one.
    pub uid: Option<u32>,
    /// The primary group, by name or id. It must exist.
    pub gid: Option<Account>,
    /// Further groups, which must exist. Left out, the user stays in those that they are in.
    pub groups: Option<Vec<Account>>,
    /// The home folder.
    pub home: Option<Field>,
    /// The login shell.
    pub shell: Option<Field>,
    /// Refuse a `uid` that another user has.
    #[arg(default = true)]
    pub unique: bool,
    /// Give a new user an id from the range for system accounts.
    #[arg(default)]
    system: bool,
    /// The full name.
    fullname: Option<Field>,
    /// The room number.
    roomnumber: Option<Field>,
    /// The telephone number at work.
    workphone: Option<Field>,
    /// The telephone number at home.
    homephone: Option<Field>,
    /// The rest of the comment field.
    other: Option<Field>,
    /// Make the home folder if it is missing. The folder above it must exist.
    #[arg(default = true)]
    pub createhome: bool,
    /// Keep a new user out of the `lastlog` and `faillog` databases.
    #[arg(default)]
    nologinit: bool,
    /// Whether the primary group is one with the user's name. By default the system decides.
    pub usergroup: Option<bool>,
    /// Look only at the machine's own files, and create the user with `luseradd`.
    #[arg(default)]
    pub local: bool,
}

impl Profile {
    /// Returns the comment field `old`, with the parts that are given replaced.
    pub fn gecos(&self, old: &str) -> Result<String> {
        revise_gecos(old, self.gecos_parts())
    }

    /// Returns the five parts of the comment field, each if it is given.
    pub fn gecos_parts(&self) -> [Option<&str>; 5] {
        [&self.fullname, &self.roomnumber, &self.workphone, &self.homephone, &self.other]
            .map(Option::as_deref)
    }

    pub fn groups(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().flatten().map(|group| &**group)
    }

    pub fn create(&self, host: &HostMut, database: &Database, groups: &[&str]) -> Result<()> {
        let (name, local) = (&*self.name, self.local);
        let (uid, gecos) = (self.uid.map(|uid| uid.to_string()), Some(self.gecos("")?));
        // `useradd` will not make the user's own group when it is there already.
        let joins_own =
            self.usergroup.unwrap_or_else(|| groups.contains(&name) && makes_user_groups(host))
                && database.group(host, name)?.is_some();
        let gid = self.gid.as_deref().or(joins_own.then_some(name));
        let valued = [
            ("-s", given(&self.shell)),
            ("-u", uid.as_deref()),
            ("-g", gid),
            ("-d", given(&self.home)),
            ("-c", given(&gecos)),
        ];
        let switches = [
            ("-U", self.usergroup == Some(true) && gid.is_none() && !local),
            (if local { "-n" } else { "-N" }, self.usergroup == Some(false)),
            ("-m", self.createhome && !local),
            ("-M", !self.createhome),
            ("-l", self.nologinit),
            ("-o", !self.unique && uid.is_some()),
            ("-r", self.system),
        ];
        let valued = valued.into_iter().filter_map(|(option, value)| Some([option, value?]));
        let switches = switches.into_iter().filter_map(|(option, on)| on.then_some(option));
        let options: Vec<_> = valued.flatten().chain(switches).collect();
        database.run(host, if local { "luseradd" } else { "useradd" }, &options, name)?;
        if groups.is_empty() { Ok(()) } else { database.set_groups(host, name, groups, false) }
    }
}

/// Returns a setting of `useradd`.
fn login_setting(host: &Host, key: &str) -> Option<String> {
    let files = ["/etc/login.defs", "/usr/etc/login.defs"];
    let settings = files.iter().find_map(|file| host.read_lossy(file).ok()?)?;
    settings.lines().rev().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next()? == key).then(|| words.next().unwrap_or_default().trim_matches('"').into())
    })
}

fn makes_user_groups(host: &Host) -> bool {
    login_setting(host, "USERGROUPS_ENAB").is_some_and(|answer| answer == "yes")
}

/// Returns the mode that `useradd` gives a home.
pub fn home_mode(host: &Host) -> u32 {
    let octal = |key| u32::from_str_radix(&login_setting(host, key)?, 8).ok();
    octal("HOME_MODE").unwrap_or_else(|| 0o777 & !octal("UMASK").unwrap_or(0o022)) & 0o7777
}

/// Returns the home that `useradd` gives a user by default.
pub fn usual_home(host: &Host, name: &str) -> std::path::PathBuf {
    let defaults = host.read_lossy("/etc/default/useradd").ok().flatten().unwrap_or_default();
    std::path::Path::new(
        defaults.lines().rev().find_map(|line| line.strip_prefix("HOME=")).unwrap_or("/home"),
    )
    .join(name)
}
