//! Reaching another repository. Passwords go to git in its environment, never in an address.

use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Prerequisite, Result, bail};
use salar_host::{Command, Host, HostMut, ScratchFile};

use super::repository::{Repository, answer};
use crate::credentials::{self, GIT_HELPER, Login};
use crate::fetch::{Download, Fetcher};
use crate::file::UserPath;
use crate::support::arguments::{Line, check_line};

/// Git hands this to a shell, which finds the key in a variable.
const SSH: &str = r#"ssh -oBatchMode=yes -i "$SALAR_GIT_IDENTITY""#;

#[derive(Arguments)]
pub struct Authentication {
    /// A private SSH key, as a path or a `salt://` address, or a list of them to try in turn. The
    /// server's host key must be known, as for any use of `ssh`.
    identity: Vec<UserPath>,
    /// The user name for an HTTPS address.
    https_user: Option<Line>,
    /// The password or token for an HTTPS address. It is not stored in the checkout.
    https_pass: Option<Line>,
}

/// A `Remote` is the address of a repository, with the credentials to reach it.
pub struct Remote {
    /// Without a login.
    pub url: String,
    login: Option<Login>,
    identities: Vec<PathBuf>,
    /// Private copies of the identities that came from the file roots.
    _copies: Vec<ScratchFile>,
}

impl Authentication {
    /// Returns the remote at `address`, with these credentials.
    pub fn remote(&self, fetcher: Fetcher, address: &str, user: Option<&str>) -> Result<Remote> {
        let (url, mut login) = credentials::split(address);
        if self.https_user.is_some() || self.https_pass.is_some() {
            if !url.to_lowercase().starts_with("https://") {
                bail!("`https_user` and `https_pass` need an `https://` address");
            }
            let Some(user) = &self.https_user else { bail!("`https_pass` needs `https_user`") };
            let password = self.https_pass.as_deref().map(String::from);
            login = Some(Login { user: user.to_string(), password });
        }
        for part in login.iter().flat_map(|login| login.password.iter().chain([&login.user])) {
            check_line(part).map_err(|error| error.context("the address's login"))?;
        }
        let mut identities = Vec::new();
        let mut copies = Vec::new();
        let mut missing = None;
        for identity in &self.identity {
            match find(fetcher, identity.text()) {
                Ok(path) if identity.is_absolute() => identities.push(path),
                Ok(path) => {
                    let key = fetcher.host.read(path)?.unwrap_or_default();
                    let copy = fetcher.host.scratch_file_for(user, &key)?;
                    identities.push(copy.path().into());
                    copies.push(copy);
                }
                Err(error) => missing = Some(error.context("argument `identity`")),
            }
        }
        match missing {
            Some(error) if identities.is_empty() => Err(error),
            _ => Ok(Remote { url, login, identities, _copies: copies }),
        }
    }
}

fn find(fetcher: Fetcher, identity: &str) -> Result<PathBuf> {
    if !identity.starts_with('/') && !identity.starts_with("salt://") {
        bail!("expected an absolute path or a `salt://` address");
    }
    fetcher.file(&fetcher.origin(identity)?, &Download::default())
}

impl Remote {
    /// Tells whether an address is this one, whatever login it has.
    pub fn is_at(&self, address: Option<&str>) -> bool {
        address.is_some_and(|address| credentials::split(address).0 == self.url)
    }

    fn command(&self, repository: Repository, arguments: &[&str]) -> Command {
        let Some(Login { user, password }) = &self.login else {
            return repository.command(arguments);
        };
        // Bound to the server, so that a submodule or a redirect elsewhere gets nothing.
        let server = self.url.split('/').take(3).collect::<Vec<_>>().join("/");
        let forget_others = format!("credential.{server}.helper=");
        let ours = format!("{forget_others}{GIT_HELPER}");
        let settings = ["-c", &forget_others, "-c", &ours];
        let settings = &settings[if password.is_some() { 0 } else { 2 }..];
        repository
            .command(&[settings, arguments].concat())
            .env("SALAR_GIT_USER", user)
            .env("SALAR_GIT_PASSWORD", password.as_deref().unwrap_or_default())
    }

    /// Runs a git command with each identity in turn, and returns what the first that succeeds has printed.
    pub fn attempt(
        &self,
        host: &Host,
        repository: Repository,
        arguments: &[&str],
    ) -> Result<String> {
        let command = self.command(repository, arguments);
        let mut failure = None;
        for identity in &self.identities {
            let command = command.clone().env("GIT_SSH_COMMAND", SSH);
            let command = command.env("SALAR_GIT_IDENTITY", identity.to_string_lossy());
            match answer(host.query(&command)?) {
                Ok(printed) => return Ok(printed),
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or_else(|| answer(host.query(&command)?), Err)
    }

    /// Runs a git command that talks to this remote and must succeed.
    pub fn run(&self, host: &HostMut, repository: Repository, arguments: &[&str]) -> Result<()> {
        host.note(salar_host::Note::Irreversible(
            "it ran git, and a checkout may hold work by now",
        ));
        self.attempt(host, repository, arguments).map(drop)
    }

    /// Returns the object of each of the remote's refs. `pattern` keeps those that match.
    pub fn refs(
        &self,
        host: &Host,
        here: Repository,
        options: &[&str],
        pattern: Option<&str>,
    ) -> Result<Map> {
        let arguments = [&["ls-remote"], options, &["--", &self.url], pattern.as_slice()].concat();
        let listed = self.attempt(host, here, &arguments).map_err(|error| {
            let error = error.context(format_args!("cannot list the refs of {}", self.url));
            match error.prerequisite() {
                Some(_) => error,
                None => error.missing(Prerequisite::path(self.url.trim_start_matches("file://"))),
            }
        })?;
        Ok(listed
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .map(|(id, name)| (name, id))
            .collect())
    }

    pub fn clone_to(&self, host: &HostMut, target: Repository, options: &[&str]) -> Result<()> {
        let folder = target.folder.to_string_lossy();
        let arguments = [&["clone"], options, &["--", &self.url, &folder]].concat();
        self.run(host, Repository { folder: Path::new("/"), ..target }, &arguments)
    }
}
