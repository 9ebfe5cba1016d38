//! Finding a pip, and asking it what is installed.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use salar_data::hash::Algorithm;
use salar_data::{Arguments, Error, Map, Prerequisite, Result, Str, Value, error, json};
use salar_host::{Command, Host, Output};

use super::requirement::normalize;
use crate::credentials::redact;
use crate::support::Program;
use crate::support::arguments::given;

/// Ends with status 0 if Python has the marker of PEP 668, outside a virtual environment.
const HAS_MARKER: &str = "import os, sys, sysconfig; sys.exit(sys.prefix != sys.base_prefix or not os.path.exists(sysconfig.get_path('stdlib') + '/EXTERNALLY-MANAGED'))";

/// The version of each package, by its normal name.
pub type Packages = BTreeMap<String, String>;

#[derive(Arguments)]
#[arg(inert(use_vt = "the output is collected"))]
pub struct Environment {
    /// A virtual environment, or the path of a pip or a Python. By default, `python3 -m pip`.
    pub bin_env: Option<Str>,
    /// An older name for `bin_env`, which counts only without that.
    pub pip_bin: Option<Str>,
    /// The user to run pip as.
    pub user: Option<Str>,
    /// The folder to run pip in.
    pub cwd: Option<Str>,
    /// Further environment variables.
    #[arg(text)]
    pub env_vars: Option<Map>,
}

/// Returns what pip printed, or its complaint as an error.
pub fn answer(output: &Output) -> Result<String> {
    if output.success() {
        return Ok(output.stdout_text().into());
    }
    let error = error!("{}", redact(&Program::failure("pip", output).to_string()));
    if output.stderr_text().contains("No module named pip") {
        return Err(error.missing(Prerequisite::Program("pip".into())));
    }
    if output.stderr_text().contains("externally-managed-environment") {
        return Err(externally_managed());
    }
    Err(error)
}

/// Returns the error for pip's refusal under PEP 668.
pub fn externally_managed() -> Error {
    error!("this system does not let pip change the packages of its own Python").hint(
        "set `bin_env` to a virtual environment, use `pkg.installed`, or set PIP_BREAK_SYSTEM_PACKAGES to 1 in `env_vars`",
    )
}

impl Environment {
    fn place(&self) -> Option<&str> {
        given(&self.bin_env).or(given(&self.pip_bin))
    }

    fn program(&self, host: &Host) -> Result<Command> {
        let module = |python: &Path| Command::program([python]).arg("-m").arg("pip");
        let Some(place) = self.place() else { return Ok(module("python3".as_ref())) };
        let path = Path::new(place);
        if host.is_file(path) {
            let is_python = place.rsplit('/').next().is_some_and(|name| name.contains("python"));
            return Ok(if is_python { module(path) } else { Command::program([path]) });
        }
        let mut pythons =
            ["python", "bin/python", "bin/python3"].iter().map(|name| path.join(name));
        match pythons.find(|python| host.is_file(python)) {
            Some(python) => Ok(module(&python).env("VIRTUAL_ENV", place)),
            None => Err(error!("{place} is neither a program nor a virtual environment")
                .missing(Prerequisite::path(place))),
        }
    }

    /// Returns a pip command for this environment, which never prompts.
    pub fn command(&self, host: &Host, arguments: &[&str]) -> Result<Command> {
        let mut command = (arguments.iter().fold(self.program(host)?, Command::arg))
            .env("PIP_DISABLE_PIP_VERSION_CHECK", "1")
            .env("PIP_NO_INPUT", "1")
            .in_home();
        for (name, value) in self.env_vars.clone().unwrap_or_default().entries().iter() {
            command = command.env(name.to_string(), value.to_string());
        }
        let command = given(&self.cwd).into_iter().fold(command, Command::cwd);
        Ok(given(&self.user).into_iter().fold(command, Command::runas))
    }

    /// Runs a pip command that only looks, and returns what it printed.
    pub fn ask(&self, host: &Host, arguments: &[&str]) -> Result<String> {
        answer(&host.query(&self.command(host, arguments)?)?)
    }

    /// Tells whether this is the system's Python, and pip refuses to change it.
    pub fn is_externally_managed(&self, host: &Host) -> bool {
        const OVERRIDE: &str = "PIP_BREAK_SYSTEM_PACKAGES";
        let has_marker = || {
            let python = Command::program(["python3", "-I", "-c", HAS_MARKER]);
            host.query(&python).is_ok_and(|output| output.success())
        };
        let is_configured = || {
            let settings = self.ask(host, &["config", "list"]).unwrap_or_default();
            settings.contains("break-system-packages")
        };
        self.place().is_none()
            && !self.env_vars.as_ref().is_some_and(|variables| variables.contains(OVERRIDE))
            && has_marker()
            && !is_configured()
    }

    /// Returns the entries of `pip list`, by their names as written.
    pub fn listing(&self, host: &Host, options: &[&str]) -> Result<Vec<(String, Value)>> {
        let printed = self.ask(host, &[&["list", "--format=json"], options].concat())?;
        let list = printed.lines().find(|line| line.starts_with('[')).unwrap_or(&printed);
        let entries = json::load_str(list).map_err(|error| error.context("pip's list"))?;
        let named = |entry: Value| Some((entry.get("name")?.to_string(), entry));
        Ok(entries.one_or_many().into_iter().filter_map(named).collect())
    }

    /// Returns what is installed, in the environment or in a folder of its own.
    pub fn packages(&self, host: &Host, target: Option<&str>) -> Result<Packages> {
        let path = target.map(|folder| format!("--path={folder}"));
        let listing = self.listing(host, path.as_deref().as_slice())?.into_iter();
        Ok(listing
            .filter_map(|(name, it)| Some((normalize(&name), it.get("version")?.to_string())))
            .collect())
    }

    /// Returns a mark for each package that changes when its files do, also within one version.
    pub fn marks(&self, host: &Host, target: Option<&str>) -> Result<BTreeMap<PathBuf, String>> {
        let path = target.map(|folder| format!("--path={folder}"));
        let options: Vec<_> = path.as_deref().into_iter().chain(["--verbose"]).collect();
        let listing = self.listing(host, &options)?.into_iter();
        let folders: BTreeSet<_> =
            listing.filter_map(|(_, it)| Some(it.get("location")?.to_string())).collect();
        let mut marks = BTreeMap::new();
        for entry in folders.iter().filter_map(|folder| host.read_dir(folder).ok()).flatten() {
            if entry.name().ends_with(".dist-info") {
                let record = host.read(entry.path.join("RECORD"))?.unwrap_or_default();
                marks.insert(entry.path, Algorithm::Sha256.hex(&record));
            } else if entry.name().ends_with(".egg-info")
                && let Some(found) = host.stat(&entry.path)?
            {
                // This older form has no digests, so each installation counts as a change.
                marks.insert(entry.path, format!("{}.{}", found.ctime(), found.ctime_nsec()));
            }
        }
        Ok(marks)
    }

    /// Returns the lines of `pip freeze`, with credentials hidden.
    pub fn freeze(&self, host: &Host) -> Result<Vec<String>> {
        Ok(self.ask(host, &["freeze", "--all"])?.lines().map(redact).collect())
    }
}
