use salar_data::{Arguments, Result, Str, Value, bail};
use salar_engine::{Call, Function, Scope};
use salar_host::{Command, Host, HostMut, Output};

use crate::file::UserPath;
use crate::support::Program;
use crate::support::arguments::{Several, given};

/// Make a virtual environment, and return how the program that made it ended.
#[derive(Arguments)]
#[arg(inert(
    distribute = "virtualenv has dropped it",
    pip = "every new environment has pip",
    use_vt = "the output is collected"
))]
pub struct Create {
    /// The absolute path of the environment.
    #[arg(alias = "path")]
    pub name: UserPath,
    /// The program that makes it: a `virtualenv`, or `venv` or a Python for Python's own module.
    /// By default, the `venv_bin` of pillar or the configuration, `virtualenv`, or else `venv`.
    venv_bin: Option<Str>,
    /// Let it see the system's packages.
    #[arg(default)]
    system_site_packages: bool,
    /// Empty it first, on every run.
    #[arg(default)]
    pub clear: bool,
    /// The Python that it is for.
    python: Option<Str>,
    /// Folders with wheels of pip and setuptools, for `virtualenv`.
    #[arg(default)]
    extra_search_dir: Several<String>,
    /// Whether `virtualenv` must not, or must, download the newest pip.
    never_download: Option<bool>,
    /// What a shell shows while it is active.
    prompt: Option<Str>,
    /// Link to Python rather than copy it, for `venv`.
    #[arg(default)]
    symlinks: bool,
    /// Move it to a Python that was upgraded in place, for `venv`.
    #[arg(default)]
    upgrade: bool,
    /// The user who makes it.
    pub user: Option<Str>,
}

impl Create {
    fn maker(&self, scope: &Scope, host: &Host) -> Result<Str> {
        if let Some(maker) = given(&self.venv_bin) {
            return Ok(maker.into());
        }
        let in_pillar = scope.pillar()?.get("venv_bin").filter(Value::is_truthy);
        let configured =
            in_pillar.map(|it| it.to_str()).or_else(|| scope.settings().modules.venv_bin.clone());
        let installed = || Program::find(host, &["virtualenv", "virtualenv3"]);
        Ok(configured.unwrap_or_else(|| installed().unwrap_or("venv").into()))
    }

    /// Returns the command that makes the environment.
    pub fn command(&self, scope: &Scope, host: &Host) -> Result<Command> {
        let (maker, python) = (self.maker(scope, host)?, given(&self.python));
        let program = maker.rsplit('/').next().unwrap_or_default();
        let is_python = program.starts_with("python") || program.starts_with("pypy");
        let mut words: Vec<String> = Vec::new();
        if maker == "venv" || is_python {
            if is_python && python.is_some() {
                bail!("name the Python in `venv_bin` or in `python`, not in both");
            }
            if self.never_download.is_some() || !self.extra_search_dir.0.is_empty() {
                bail!("`never_download` and `extra_search_dir` need `virtualenv`");
            }
            let python = if is_python { maker.as_str() } else { python.unwrap_or("python3") };
            words.extend([python, "-m", "venv"].map(String::from));
            words.extend(self.symlinks.then(|| "--symlinks".into()));
            words.extend(self.upgrade.then(|| "--upgrade".into()));
        } else {
            if self.symlinks || self.upgrade {
                bail!("`symlinks` and `upgrade` need `venv_bin: venv`");
            }
            words.push(maker.to_string());
            words.extend(python.map(|python| format!("--python={python}")));
            words.extend(
                self.extra_search_dir.0.iter().map(|it| format!("--extra-search-dir={it}")),
            );
            let download = |never| if never { "--never-download" } else { "--download" }.into();
            words.extend(self.never_download.map(download));
        }
        words.extend(given(&self.prompt).map(|prompt| format!("--prompt={prompt}")));
        words.extend(self.clear.then(|| "--clear".into()));
        words.extend(self.system_site_packages.then(|| "--system-site-packages".into()));
        let command = Command::program(words).arg(&**self.name.absolute()?).in_home();
        Ok(given(&self.user).into_iter().fold(command, Command::runas))
    }

    /// Makes the environment. A new one is removed again if that fails.
    pub fn run(&self, scope: &Scope, host: &HostMut) -> Result<Output> {
        let command = self.command(scope, host)?;
        if let Some(point) = self.clear.then(|| host.mounts_below(&self.name).pop()).flatten() {
            salar_data::bail!(
                "refusing to clear {}: a file system is mounted on {}",
                self.name,
                point.display()
            );
        }
        let is_new = host.lstat(&self.name)?.is_none();
        let output = host.run(&command)?;
        if is_new && !output.success() {
            // Half an environment would pass for a whole one on the next run.
            host.remove(&self.name)?;
        }
        Ok(output)
    }
}

impl Function for Create {
    fn call(self, cx: &Call) -> Result<Value> {
        let output = self.run(cx, &cx.host_mut()?)?;
        cx.set_retcode(output.status);
        Ok(Program::report(&output).into())
    }
}
