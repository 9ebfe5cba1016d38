//! Turns a [`Command`] into a process to spawn: its user, environment, folder and program.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process;
use std::time::Duration;

use salar_data::{Prerequisite, Result, bail, error};

use crate::host::check_variable;
use crate::search::SYSTEM_PATH;
use crate::sys::{self, Identity};
use crate::{Command, Host, User};

type Variables = BTreeMap<OsString, OsString>;
/// The variables that are set (`Some`) or unset (`None`) over those that a command inherits.
type Overlay = BTreeMap<OsString, Option<OsString>>;

const USER_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const LOGIN_TIMEOUT: Duration = Duration::from_secs(10);
/// The empty entry sets the variables apart from whatever the profile prints.
const PRINT_VARIABLES: &str = r"printf '\0\0'; exec env -0";

impl Host {
    /// Builds the process for a command, with its user, group and environment.
    pub(crate) fn prepare(&self, command: &Command) -> Result<process::Command> {
        let Some((program, arguments)) = command.argv.split_first() else {
            bail!("the command is empty");
        };
        let user = command.runas.as_deref().or(self.runas()).map(|name| self.user(name));
        let user = user.transpose()?;
        let user = user.as_deref();
        let mut identity = self.identity(user, command.group.as_deref())?;
        let variables = self.variables(command, user, &identity)?;
        identity.umask = command.umask.or(self.chosen_umask());

        let path = if program.as_bytes().contains(&b'/') {
            PathBuf::from(program)
        } else {
            let search = search_path(command, &variables).unwrap_or_default();
            self.which_in(program, &search).ok_or_else(|| {
                let name = program.to_string_lossy();
                error!("cannot run {name}: there is no such program on the PATH")
                    .missing(Prerequisite::Program(name.to_string()))
            })?
        };
        let mut process = process::Command::new(path);
        process.arg0(program).args(arguments);
        if command.clean_env {
            process.env_clear();
        }
        for (name, value) in variables {
            match value {
                Some(value) => process.env(name, value),
                None => process.env_remove(name),
            };
        }
        if let Some(folder) = &command.cwd {
            if !self.is_dir(folder) {
                let error = error!("the working folder {} does not exist", folder.display());
                return Err(error.missing(Prerequisite::path(folder)));
            }
            process.current_dir(folder);
        } else if command.in_home || user.is_some() {
            process.current_dir(self.starting_folder(user));
        }
        sys::assume(&mut process, identity);
        Ok(process)
    }

    /// Returns the home of this process's user.
    pub fn home(&self) -> Option<String> {
        self.env("HOME").or_else(|| Some(self.user_by_id(self.uid()).ok()?.home.clone()))
    }

    fn starting_folder(&self, user: Option<&User>) -> String {
        let home = user.map(|user| user.home.clone()).or_else(|| self.home());
        let usable = |home: &String| self.can_access(home, 5) && self.is_dir(home);
        home.filter(usable).unwrap_or_else(|| "/".into())
    }

    fn identity(&self, user: Option<&User>, group: Option<&str>) -> Result<Identity> {
        let gid = group.map(|name| self.group(name)).transpose()?.map(|group| group.gid);
        if user.is_none() && gid.is_none() {
            return Ok(Identity::default());
        }
        if self.uid() == 0 {
            return Ok(Identity {
                uid: user.map(|user| user.uid),
                gid: gid.or(user.map(|user| user.gid)),
                groups: user.map(|user| self.groups_of(user)),
                umask: None,
            });
        }
        match (user, group) {
            (Some(user), _) if user.uid != self.uid() => {
                bail!("only root can run a command as the user {}", user.name)
            }
            (_, Some(group)) if gid != Some(self.gid()) => {
                bail!("only root can run a command in the group {group}")
            }
            _ => Ok(Identity::default()),
        }
    }

    fn variables(
        &self,
        command: &Command,
        user: Option<&User>,
        identity: &Identity,
    ) -> Result<Overlay> {
        let mut variables = Overlay::new();
        if !command.clean_env {
            variables.extend(
                self.overlay()
                    .into_iter()
                    .map(|(name, value)| (name.into(), value.map(Into::into))),
            );
            // A child must not be taken by systemd for the service that salar runs in.
            variables.insert("NOTIFY_SOCKET".into(), None);
        }
        if let Some(user) = user {
            let shell = command.argv.first().filter(|_| command.is_shell);
            let shell = shell.map_or(Path::new("/bin/sh"), Path::new);
            let exported = self.login_variables(user, shell, identity);
            variables.extend(exported.into_iter().map(|(name, value)| (name, Some(value))));
        }
        for (name, value) in &command.env {
            check_variable(name, value)?;
            variables.insert(name.into(), Some(value.into()));
        }
        if let Some(folders) = &command.prepend_path {
            let mut path = OsString::from(format!("{folders}:"));
            path.push(search_path(command, &variables).unwrap_or_else(|| SYSTEM_PATH.into()));
            variables.insert("PATH".into(), Some(path));
        }
        Ok(variables)
    }

    /// Returns what a login shell of this user exports, so that their profile's `PATH` is honoured.
    fn login_variables(&self, user: &User, shell: &Path, identity: &Identity) -> Variables {
        let fixed = [("HOME", &user.home), ("USER", &user.name), ("LOGNAME", &user.name)]
            .map(|(name, value)| (OsString::from(name), OsString::from(value)));
        let mut variables = Variables::from(fixed.clone());
        variables.insert("SHELL".into(), (&user.shell).into());
        variables.insert("PATH".into(), if user.uid == 0 { SYSTEM_PATH } else { USER_PATH }.into());

        let mut name = OsString::from("-");
        name.push(shell.file_name().unwrap_or_default());
        let mut login = process::Command::new(shell);
        login.arg0(name).args(["-c", PRINT_VARIABLES]).env_clear().envs(&variables);
        login.current_dir(self.starting_folder(Some(user)));
        sys::assume(&mut login, Identity { groups: identity.groups.clone(), ..*identity });
        match crate::process::capture(
            login,
            &Command::default().timeout(LOGIN_TIMEOUT),
            self.cancel(),
            &mut crate::last_line::LastLine::new(None),
        ) {
            Ok(output) if output.success() => variables.extend(printed_variables(&output.stdout)),
            _ => log::warn!("the login shell of {} did not report its environment", user.name),
        }
        variables.extend(fixed);
        variables
    }
}

/// Returns the `PATH` that a command gets.
fn search_path(command: &Command, overlay: &Overlay) -> Option<OsString> {
    let inherited = || std::env::var_os("PATH").filter(|_| !command.clean_env);
    overlay.get(OsStr::new("PATH")).cloned().unwrap_or_else(inherited)
}

fn printed_variables(output: &[u8]) -> impl Iterator<Item = (OsString, OsString)> {
    let entries = output.split(|byte| *byte == 0).skip(1).skip_while(|entry| !entry.is_empty());
    entries.filter_map(|entry| {
        let mut halves = entry.splitn(2, |byte| *byte == b'=');
        let (name, value) = (halves.next()?, halves.next()?);
        let describes_the_shell = matches!(name, b"_" | b"PWD" | b"OLDPWD" | b"SHLVL");
        (!describes_the_shell)
            .then(|| (OsStr::from_bytes(name).into(), OsStr::from_bytes(value).into()))
    })
}
