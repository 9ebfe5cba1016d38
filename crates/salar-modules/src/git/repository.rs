//! Running git in a folder.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use salar_data::{Arguments, ErrorKind, Result, Str, error};
use salar_host::{Command, Host, HostMut, Output};

use crate::credentials::redact;
use crate::support::Program;
use crate::support::arguments::given;

#[derive(Arguments)]
#[arg(inert(
    password = "only for Windows",
    output_encoding = "git's output is read as UTF-8",
    ignore_retcode = "a failure is returned, and never also logged"
))]
pub struct Runner {
    /// The user to run git as.
    user: Option<Str>,
}

impl Runner {
    /// Returns the repository in `folder`, to be used as this user.
    pub fn at<'a>(&'a self, folder: &'a Path) -> Repository<'a> {
        Repository { folder, user: given(&self.user) }
    }

    /// Returns a stand-in at `/`, for the commands that need no repository.
    pub fn nowhere(&self) -> Repository<'_> {
        self.at(Path::new("/"))
    }
}

/// A `Repository` is a folder to run git in, with the user to run it as.
#[derive(Clone, Copy)]
pub struct Repository<'a> {
    pub folder: &'a Path,
    pub user: Option<&'a str>,
}

/// The cause of the error for a fetch that would drop commits from a ref.
#[derive(Debug)]
pub struct NotFastForward;

impl std::fmt::Display for NotFastForward {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the remote's history was rewritten")
    }
}

impl std::error::Error for NotFastForward {}

/// Returns what git printed, or its complaint.
pub fn answer(output: Output) -> Result<String> {
    if output.success() {
        return Ok(output.stdout_text().trim_end().into());
    }
    let error = error!("{}", redact(&Program::failure("git", &output).to_string()));
    if output.stderr_text().contains("Host key verification failed") {
        let error = error.with_kind(ErrorKind::Denied);
        return Err(error.hint("check the server's key, and add it with `ssh_known_hosts.present`"));
    }
    if output.stderr_text().contains("non-fast-forward") {
        return Err(error.caused_by(NotFastForward));
    }
    Err(error)
}

impl Repository<'_> {
    /// Returns a git command for this repository, which is untranslated and never prompts.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let command = Program::new(["git"].into_iter().chain(arguments.iter().copied()))
            .into_command()
            .env("GIT_TERMINAL_PROMPT", "0")
            // Otherwise `status` rewrites the index, which a dry run must not.
            .env("GIT_OPTIONAL_LOCKS", "0")
            .cwd(self.folder);
        self.user.into_iter().fold(command, Command::runas)
    }

    /// Runs a git command that only looks, and returns what it printed.
    pub fn ask(&self, host: &Host, arguments: &[&str]) -> Result<String> {
        answer(host.query(&self.command(arguments))?)
    }

    /// Returns what a `clean` of `cleaned` keeps: the whole checkout, or inside it, what git
    /// tracks.
    pub fn made_in(&self, host: &Host, cleaned: &Path) -> Result<Vec<PathBuf>> {
        let top = self.folder;
        if !cleaned.starts_with(host.real_path(top)) {
            return Ok(vec![top.into()]);
        }
        if !host.exists(top.join(".git")) {
            // A bare repository is all that the folder holds.
            let entries =
                if host.exists(top.join("refs")) { host.read_dir(top)? } else { Vec::new() };
            return Ok(entries.into_iter().map(|entry| entry.path).collect());
        }
        let output = host.query(&self.command(&["ls-files", "-z"]))?;
        let names = output.stdout.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        let tracked = names.map(|name| top.join(OsStr::from_bytes(name)));
        let paths = tracked.chain([top.join(".git")]).collect();
        answer(output).map(|_| paths)
    }

    /// Asks a question that git answers with status 1 when there is no such thing, and returns
    /// `None` then.
    pub fn find(&self, host: &Host, arguments: &[&str]) -> Result<Option<String>> {
        let output = host.query(&self.command(arguments))?;
        if output.status == 1 { Ok(None) } else { answer(output).map(Some) }
    }

    /// Runs a git command that may change the repository, and returns what it printed.
    pub fn run(&self, host: &HostMut, arguments: &[&str]) -> Result<String> {
        answer(host.run(&self.command(arguments))?)
    }

    /// Returns the commits that `tips` lead to, and `others` do not.
    pub fn commits_only_in<'a>(
        &self,
        host: &Host,
        tips: impl Iterator<Item = &'a str>,
        others: impl Iterator<Item = &'a str>,
    ) -> Result<BTreeSet<String>> {
        let mut input: String = tips.map(|tip| format!("{tip}\n")).collect();
        if input.is_empty() {
            return Ok(BTreeSet::new());
        }
        input.extend(others.map(|other| format!("^{other}\n")));
        let listed = answer(host.query(&self.command(&["rev-list", "--stdin"]).stdin(input))?)?;
        Ok(listed.lines().map(String::from).collect())
    }

    /// Returns the whole id of a commit, if the repository has it.
    pub fn commit(&self, host: &Host, rev: &str) -> Result<Option<String>> {
        self.find(host, &["rev-parse", "--quiet", "--verify", &format!("{rev}^{{commit}}")])
    }
}
