use salar_data::{Arguments, Map, Result, Str, Value, map};
use salar_engine::{Call, Function};
use salar_host::Output;

use super::environment::Environment;
use super::install::Install;
use super::requirement::{Requirement, normalize};
use crate::credentials::redact;
use crate::fetch::Fetcher;
use crate::support::Program;
use crate::support::arguments::Several;

/// Describes how pip ended, as a function's value.
pub fn returned(cx: &Call, output: &Output) -> Value {
    cx.set_retcode(output.status);
    let [stdout, stderr] =
        [output.stdout_text(), output.stderr_text()].map(|it| redact(&it).into());
    Program::report(&Output { stdout, stderr, ..*output }).into()
}

/// Install Python packages, and return how pip ended.
#[derive(Arguments)]
#[arg(inert(disable_version_check = "pip never looks for a newer version of itself"))]
pub struct InstallFunction {
    /// The packages: a list, or text with commas.
    pkgs: Option<Several<Requirement>>,
    #[arg(flatten)]
    install: Install,
    #[arg(flatten)]
    environment: Environment,
    /// The environment of the file roots.
    #[arg(default = "base")]
    saltenv: Str,
}

impl Function for InstallFunction {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = self.pkgs.map(|several| several.0).unwrap_or_default();
        if packages.is_empty() && !self.install.has_files() && self.install.editable().is_empty() {
            return Ok(map! { "retcode" => 0, "stdout" => "No packages to install." }.into());
        }
        let fetcher = Fetcher::for_call(cx, &self.saltenv);
        Ok(returned(cx, &self.install.run(fetcher, &cx.host_mut()?, &self.environment, &packages)?))
    }
}

/// Return the installed packages, with their versions.
#[derive(Arguments)]
pub struct List {
    /// Only those whose names start with this.
    #[arg(default)]
    prefix: String,
    #[arg(flatten)]
    environment: Environment,
}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        let (packages, prefix) =
            (self.environment.packages(cx.host, None)?, normalize(&self.prefix));
        Ok(packages
            .into_iter()
            .filter(|(name, _)| name.starts_with(&prefix))
            .collect::<Map>()
            .into())
    }
}

/// Tell whether a package is installed.
#[derive(Arguments)]
pub struct IsInstalled {
    /// The package.
    pkgname: Str,
    #[arg(flatten)]
    environment: Environment,
}

impl Function for IsInstalled {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.environment.packages(cx.host, None)?.contains_key(&normalize(&self.pkgname)).into())
    }
}

/// Return the lines of `pip freeze --all`.
#[derive(Arguments)]
pub struct Freeze {
    #[arg(flatten)]
    environment: Environment,
}

impl Function for Freeze {
    fn call(self, cx: &Call) -> Result<Value> {
        self.environment.freeze(cx.host).map(Value::from)
    }
}

/// Return the packages that have a newer version, each with that version and its kind of file.
#[derive(Arguments)]
pub struct ListUpgrades {
    #[arg(flatten)]
    environment: Environment,
}

impl Function for ListUpgrades {
    fn call(self, cx: &Call) -> Result<Value> {
        let newest = |(name, entry): (String, Value)| {
            let (version, kind) = (entry.get("latest_version")?, entry.get("latest_filetype")?);
            Some((name, format!("{version} [{kind}]")))
        };
        let listing = self.environment.listing(cx.host, &["--outdated"])?;
        Ok(listing.into_iter().filter_map(newest).collect::<Map>().into())
    }
}

/// Return the version of pip.
#[derive(Arguments)]
pub struct Version {
    #[arg(flatten)]
    environment: Environment,
}

impl Function for Version {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.environment.ask(cx.host, &["--version"])?.split_whitespace().nth(1).into())
    }
}
