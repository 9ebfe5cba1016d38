//! Where accounts are kept: on this system, or in the files below another root.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use salar_data::{Arguments, Map, Result, Str, map};
use salar_host::{Group, Host, HostMut, User};

use crate::support::Program;
use crate::support::arguments::{check_line, checked_text, forbid};

/// The parts of the comment field, in order.
pub const GECOS: [&str; 5] = ["fullname", "roomnumber", "workphone", "homephone", "other"];

checked_text! {
    /// A field of `/etc/passwd`.
    Field, |text| check_line(text).and_then(|()| forbid(text, ":"))
}

#[derive(Arguments, Default)]
pub struct Database {
    /// Work on the system below this folder.
    root: Option<Str>,
}

impl Database {
    /// Returns the system's accounts, or if `local`, only those in its own files.
    pub fn of_system(local: bool) -> Self {
        Self { root: local.then(|| "/".into()) }
    }

    /// Returns the folder whose accounts are meant, unless they are the system's.
    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref().map(Path::new)
    }

    pub fn user(&self, host: &Host, name: &str) -> Result<Option<Arc<User>>> {
        Ok(match self.root() {
            None => host.user(name).ok(),
            root => host.users(root)?.into_iter().find(|user| user.name == name),
        })
    }

    /// Returns a user, or fails if there is none of this name.
    pub fn existing_user(&self, host: &Host, name: &str) -> Result<Arc<User>> {
        self.user(host, name)?.ok_or_else(|| salar_data::error!("the user {name} does not exist"))
    }

    pub fn group(&self, host: &Host, name: &str) -> Result<Option<Arc<Group>>> {
        Ok(match self.root() {
            None => host.group(name).ok(),
            root => host.groups(root)?.into_iter().find(|group| group.name == name),
        })
    }

    /// Returns the program, with the options that make it work on this database.
    pub fn command<'a>(&'a self, program: &'a str) -> Vec<&'a str> {
        match self.root.as_deref() {
            None | Some("/") => vec![program],
            Some(root) => vec![program, "--root", root],
        }
    }

    /// Runs one of the account tools on `name`.
    pub fn run(&self, host: &HostMut, program: &str, options: &[&str], name: &str) -> Result<()> {
        // One that is stopped may leave the files of accounts locked, or a home half moved.
        Program::localized([&self.command(program), options, &["--", name]].concat())
            .uninterruptible()
            .run(host)
    }

    /// Returns the names of a user's groups.
    pub fn group_names(&self, host: &Host, user: &User) -> Result<Vec<String>> {
        if self.root().is_none_or(|root| root == "/") {
            return Ok(host.group_names_of(user));
        }
        let mut groups = host.groups(self.root())?;
        groups.retain(|group| group.gid == user.gid || group.members.contains(&user.name));
        groups.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(groups.iter().map(|group| group.name.clone()).collect())
    }

    /// Describes a user as a map, in Salt's form.
    pub fn describe(&self, host: &Host, user: &User) -> Result<Map> {
        let info = map! {
            "gid" => user.gid,
            "groups" => self.group_names(host, user)?,
            "home" => &user.home,
            "name" => &user.name,
            "passwd" => &user.password,
            "shell" => &user.shell,
            "uid" => user.uid,
        };
        GECOS
            .into_iter()
            .zip(split_gecos(&user.gecos))
            .for_each(|(key, part)| _ = info.insert(key, part));
        Ok(info)
    }

    /// Replaces the parts of the comment field that are given. The others keep their bytes.
    pub fn set_gecos(&self, host: &HostMut, name: &str, parts: [Option<&str>; 5]) -> Result<()> {
        let file = host.read(self.root().unwrap_or(Path::new("/")).join("etc/passwd"))?;
        let (file, start) = (file.unwrap_or_default(), format!("{name}:"));
        let line = file.lines().find(|line| line.starts_with_str(&start)).unwrap_or_default();
        let mut old = line.split_str(":").nth(4).unwrap_or_default().splitn_str(5, ",");
        let revised = parts.map(|new| {
            let old = old.next().unwrap_or_default();
            new.map_or(old, str::as_bytes)
        });
        let gecos = bstr::join(",", revised);
        let mut argv: Vec<_> = self.command("usermod").into_iter().map(OsStr::new).collect();
        let gecos = OsStr::from_bytes(gecos.trim_end_with(|it| it == ','));
        argv.extend([OsStr::new("-c"), gecos, OsStr::new("--"), OsStr::new(name)]);
        Program::localized(argv).run(host)
    }

    /// Sets a user's groups, or with `append`, adds to them.
    pub fn set_groups(
        &self,
        host: &HostMut,
        name: &str,
        groups: &[&str],
        append: bool,
    ) -> Result<()> {
        let user = self.existing_user(host, name)?;
        let current = self.group_names(host, &user)?;
        if current.iter().all(|group| groups.contains(&group.as_str()))
            && groups.iter().all(|group| current.iter().any(|it| it == group))
        {
            return Ok(());
        }
        let option = if append { "-aG" } else { "-G" };
        if self.root.is_some() || Self::of_system(true).user(host, name)?.is_some() {
            return self.run(host, "usermod", &[option, &groups.join(",")], name);
        }
        // `usermod` refuses a user from a directory service, who can still join local groups.
        let mut new = groups.iter().filter(|group| !current.iter().any(|it| it == *group));
        new.try_for_each(|group| self.run(host, "gpasswd", &["--add", name], group))
    }
}

/// Splits the comment field into its five parts.
pub fn split_gecos(gecos: &str) -> [&str; 5] {
    let mut parts = gecos.splitn(5, ',');
    GECOS.map(|_| parts.next().unwrap_or_default())
}

/// Returns the comment field, with those of its parts replaced that are given.
pub fn revise_gecos(gecos: &str, parts: [Option<&str>; 5]) -> Result<String> {
    let mut revised = split_gecos(gecos);
    for ((old, new), key) in revised.iter_mut().zip(parts).zip(GECOS) {
        // The last two run to the end of the field.
        if !["homephone", "other"].contains(&key) {
            forbid(new.unwrap_or_default(), ",")
                .map_err(|error| error.context(format_args!("argument `{key}`")))?;
        }
        *old = new.unwrap_or(old);
    }
    Ok(revised.join(",").trim_end_matches(',').into())
}
