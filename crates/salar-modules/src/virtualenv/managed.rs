use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Result, Str, Value, map};
use salar_engine::{Outcome, Plan, State, Step, Target, Verdict};
use salar_host::HostMut;

use super::create::Create;
use crate::fetch::Fetcher;
use crate::pip::{Environment, Install, Requirement, answer};
use crate::support::Program;
use crate::support::arguments::Several;

/// Make a virtual environment, and install packages in it.
#[derive(Arguments)]
#[arg(refuse(
    use_wheel = "pip has dropped it",
    no_use_wheel = "pip has dropped it; use `no_binary`",
    pip_download = "pip has dropped it; run `pip download`",
    process_dependency_links = "pip has dropped it"
))]
pub struct Managed {
    #[arg(flatten)]
    create: Create,
    /// Files of requirements to install, as paths or `salt://` addresses.
    #[arg(default)]
    requirements: Several<String>,
    /// Packages to install.
    pip_pkgs: Option<Several<Requirement>>,
    /// As for `pip.installed`.
    cwd: Option<Str>,
    /// As for `pip.installed`.
    #[arg(text)]
    env_vars: Option<Map>,
    /// As for `pip.installed`.
    index_url: Option<Str>,
    /// As for `pip.installed`.
    #[arg(default)]
    extra_index_url: Several<String>,
    /// As for `pip.installed`.
    #[arg(default)]
    pre_releases: bool,
    /// As for `pip.installed`.
    #[arg(default)]
    no_deps: bool,
    /// As for `pip.installed`.
    #[arg(default)]
    no_binary: Several<String>,
    /// As for `pip.installed`.
    proxy: Option<Value>,
    /// As `exists_action` of `pip.installed`.
    pip_exists_action: Option<Str>,
    /// As `ignore_installed` of `pip.installed`.
    #[arg(default)]
    pip_ignore_installed: bool,
    /// As `upgrade` of `pip.installed`.
    #[arg(default)]
    pip_upgrade: bool,
    /// As `no_cache_dir` of `pip.installed`.
    #[arg(default)]
    pip_no_cache_dir: bool,
    /// As `cache_dir` of `pip.installed`.
    #[arg(alias = "pip_download_cache")]
    pip_cache_dir: Option<Str>,
}

impl Managed {
    fn packages(&self) -> &[Requirement] {
        self.pip_pkgs.as_ref().map_or(&[], |several| &several.0)
    }

    fn pip(&self) -> (Environment, Install) {
        let environment = Environment {
            bin_env: Some(self.create.name.text().clone()),
            pip_bin: None,
            user: self.create.user.clone(),
            cwd: self.cwd.clone(),
            env_vars: self.env_vars.clone(),
        };
        let mut install = Install::default();
        install.general.requirements.0.clone_from(&self.requirements.0);
        install.general.proxy.clone_from(&self.proxy);
        install.index_url.clone_from(&self.index_url);
        install.extra_index_url.0.clone_from(&self.extra_index_url.0);
        install.no_binary.0.clone_from(&self.no_binary.0);
        install.exists_action.clone_from(&self.pip_exists_action);
        install.cache_dir.clone_from(&self.pip_cache_dir);
        (install.pre_releases, install.no_deps) = (self.pre_releases, self.no_deps);
        (install.upgrade, install.no_cache_dir) = (self.pip_upgrade, self.pip_no_cache_dir);
        install.ignore_installed = self.pip_ignore_installed;
        (environment, install)
    }
}

/// Returns the lines that `others` lacks, in Salt's form.
fn missing_from(others: &[String], lines: &[String]) -> Value {
    let missing: Value = lines.iter().filter(|line| !others.contains(line)).collect();
    if missing.is_truthy() { missing } else { "".into() }
}

impl State for Managed {
    /// The work says whether to make the environment, and the changes that clearing it brings.
    type Work = (bool, Map);

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.create.name)
    }

    fn makes(&self, _: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        let own = &*self.create.name;
        let parts = ["bin", "include", "lib", "lib64", "share", "pyvenv.cfg"];
        Ok(parts.iter().map(|part| own.join(part)).chain([own.into()]).collect())
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let (name, (environment, install)) = (self.create.name.absolute()?, self.pip());
        let exists = cx.host.exists(name.join("bin/python"));
        let listed = install.general.listed(Fetcher::for_state(cx), &environment)?;
        if !exists || self.create.clear {
            drop(self.create.command(cx, cx.host)?);
            let changes = if exists {
                // Salt reads the Python's version from where only Python 2 printed it.
                map! { "cleared_packages" => environment.freeze(cx.host)?, "old" => "" }
            } else {
                Map::new()
            };
            let preview = name.pending("would be made", changes.shallow_copy());
            return Ok(Plan::change((true, changes), preview).fills(name.to_path_buf()));
        }
        if !install.has_files() && self.packages().is_empty() {
            return Ok(name.unchanged("is a virtual environment"));
        }
        let installed = environment.packages(cx.host, None)?;
        let is_complete = listed.iter().chain(self.packages()).all(|it| it.is_met(&installed));
        if is_complete && !install.has_files() && !install.upgrade && !install.repeats() {
            return Ok(name.unchanged("has its packages"));
        }
        let plan = |preview| Plan::change((false, Map::new()), preview);
        Ok(if is_complete {
            plan(name.outcome(Verdict::Success, "has its packages"))
        } else {
            plan(name.outcome(Verdict::Pending, "would get packages")).fills(name.to_path_buf())
        })
    }

    fn apply(&self, (make, changes): Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let (name, (environment, install)) = (&self.create.name, self.pip());
        if make {
            Program::stdout("virtualenv", self.create.run(cx, host)?)?;
            changes.insert("new", "");
        }
        if install.has_files() || !self.packages().is_empty() {
            let before = environment.freeze(host)?;
            let output = install.run(Fetcher::for_state(cx), host, &environment, self.packages());
            let after = environment.freeze(host)?;
            if before != after {
                let (new, old) = (missing_from(&before, &after), missing_from(&after, &before));
                changes.insert("packages", map! { "new" => new, "old" => old });
            }
            if let Err(error) = output.and_then(|output| answer(&output)) {
                return Ok(Outcome::failure(error.to_string()).changes(changes));
            }
        }
        Ok(name.done(if make { "was made" } else { "has its packages" }, changes))
    }
}
