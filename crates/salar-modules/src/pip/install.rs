//! The options of `pip install`.

use salar_data::{Arguments, Result, Str, Value, bail};
use salar_engine::Scope;
use salar_host::{Command, HostMut, Output};

use super::environment::{Environment, Packages};
use super::extra_args::ExtraArgs;
use super::requirement::Requirement;
use super::requirements_file;
use super::version::Version;
use crate::credentials;
use crate::fetch::Fetcher;
use crate::support::arguments::{Operand, Several, given};

/// The options that installing and removing share.
#[derive(Arguments, Clone, Default)]
pub struct General {
    /// Files of requirements, as paths or `salt://` addresses: a list, or text with commas.
    #[arg(default)]
    pub requirements: Several<String>,
    /// A file for pip's log.
    log: Option<Str>,
    /// The address of a proxy. By default it comes from the `proxy_host` and `proxy_port`
    /// settings, which False disregards.
    pub proxy: Option<Value>,
    /// The seconds to wait for a server.
    timeout: Option<u32>,
}

#[derive(Arguments, Default)]
#[arg(refuse(
    use_wheel = "pip has dropped it",
    no_use_wheel = "pip has dropped it; use `no_binary`",
    mirrors = "pip has dropped it; use `index_url`",
    build = "pip has dropped it",
    download = "pip has dropped it; run `pip download`",
    no_install = "pip has dropped it",
    no_download = "pip has dropped it",
    allow_all_external = "pip has dropped it",
    allow_external = "pip has dropped it",
    allow_unverified = "pip has dropped it",
    process_dependency_links = "pip has dropped it"
))]
pub struct Install {
    #[arg(flatten)]
    pub general: General,
    /// Paths or version-control addresses to install in editable mode.
    editable: Option<Several<Operand>>,
    /// Folders or pages that hold packages.
    #[arg(default)]
    find_links: Several<String>,
    /// The package index.
    pub index_url: Option<Str>,
    /// Further indexes.
    #[arg(default)]
    pub extra_index_url: Several<String>,
    /// Use no index, only `find_links`.
    #[arg(default)]
    no_index: bool,
    /// Install into this folder.
    pub target: Option<Str>,
    /// The folder for the checkouts of `editable`.
    source: Option<Str>,
    /// Move to the newest version that is allowed.
    #[arg(default)]
    pub upgrade: bool,
    /// Install again what is installed.
    #[arg(default)]
    force_reinstall: bool,
    /// Install over what is installed, without removing it.
    #[arg(default)]
    pub ignore_installed: bool,
    /// When a path exists: `s` to switch, `i` to ignore, `w` to wipe or `b` to back up.
    pub exists_action: Option<Str>,
    /// Install no dependencies.
    #[arg(default)]
    pub no_deps: bool,
    /// Options for `setup.py install`, where pip still has them.
    #[arg(default)]
    install_options: Several<String>,
    /// Options for `setup.py`.
    #[arg(default)]
    global_options: Several<String>,
    /// Accept pre-releases.
    #[arg(default)]
    pub pre_releases: bool,
    /// A file of certificates to trust.
    cert: Option<Str>,
    /// Hosts to accept without valid HTTPS.
    #[arg(default)]
    trusted_host: Several<String>,
    /// Use no cache.
    #[arg(default)]
    pub no_cache_dir: bool,
    /// The folder of the cache.
    #[arg(alias = "download_cache")]
    pub cache_dir: Option<Str>,
    /// The packages to build from source, or `:all:`.
    #[arg(default)]
    pub no_binary: Several<String>,
    /// Further arguments for pip: words, or `option: value` pairs.
    #[arg(default)]
    extra_args: ExtraArgs,
}

/// Adds `--NAME=VALUE` for each value, or where one holds a login, pip's variable for them all.
fn option<'a>(command: Command, name: &str, values: impl IntoIterator<Item = &'a str>) -> Command {
    let values: Vec<_> = values.into_iter().filter(|value| !value.is_empty()).collect();
    // A proxy needs no scheme before its login.
    if values
        .iter()
        .any(|value| credentials::are_in(value) || name == "proxy" && value.contains('@'))
    {
        return command
            .env(format!("PIP_{}", name.replace('-', "_").to_uppercase()), values.join(" "));
    }
    values.iter().fold(command, |command, value| command.arg(format!("--{name}={value}")))
}

fn each(values: &Several<String>) -> impl Iterator<Item = &str> {
    values.0.iter().map(String::as_str).filter(|value| !value.is_empty())
}

fn flags<const N: usize>(command: Command, flags: [(&str, bool); N]) -> Command {
    flags.iter().filter(|(_, on)| *on).map(|(flag, _)| flag).fold(command, Command::arg)
}

impl General {
    fn proxy(&self, scope: &Scope) -> Option<String> {
        match &self.proxy {
            Some(Value::Bool(false)) => return None,
            Some(proxy) if proxy.is_truthy() => return Some(proxy.to_string()),
            _ => {}
        }
        salar_net::Proxy::address_in(&scope.settings().downloads)
    }

    fn network(&self, command: Command, scope: &Scope) -> Command {
        let command = option(command, "proxy", self.proxy(scope).as_deref());
        option(command, "timeout", self.timeout.map(|seconds| seconds.to_string()).as_deref())
    }

    /// Returns the requirements that the files plainly state.
    pub fn listed(&self, fetcher: Fetcher, environment: &Environment) -> Result<Vec<Requirement>> {
        let mut listed = Vec::new();
        for source in each(&self.requirements) {
            let text = requirements_file::read(fetcher, source, given(&environment.cwd))?;
            let lines = text.lines().filter(|line| !line.contains(';'));
            let stated =
                lines.filter_map(|line| line.split(['#', '\\']).next()?.split(" --").next());
            listed.extend(stated.filter_map(|line| Requirement::parse(line).ok()));
        }
        Ok(listed.into_iter().filter(|requirement| requirement.name.is_some()).collect())
    }

    /// Runs pip on the files of requirements and on `subjects`.
    pub fn run(
        &self,
        fetcher: Fetcher,
        host: &HostMut,
        environment: &Environment,
        command: Command,
        subjects: &[String],
    ) -> Result<Output> {
        let (user, cwd) = (given(&environment.user), given(&environment.cwd));
        let mut command = option(self.network(command, fetcher.scope), "log", self.log.as_deref());
        let mut copies = Vec::new();
        for source in each(&self.requirements) {
            match requirements_file::copy(fetcher, source, user, cwd)? {
                Some(copy) => copies.push(copy),
                None => command = command.arg(format!("--requirement={source}")),
            }
        }
        for subject in subjects {
            if credentials::are_in(subject) {
                copies.push(host.scratch_file_for(user, subject.as_bytes())?);
            } else {
                command = command.arg(subject);
            }
        }
        host.run(&copies.iter().fold(command, |it, copy| it.arg("--requirement").arg(copy.path())))
    }
}

impl Install {
    pub fn editable(&self) -> &[Operand] {
        self.editable.as_ref().map_or(&[], |several| &several.0)
    }

    pub fn has_files(&self) -> bool {
        each(&self.general.requirements).next().is_some()
    }

    /// Tells whether PEP 668 lets pip install in this way into any Python.
    pub fn is_always_allowed(&self) -> bool {
        let options = ["--break-system-packages", "--target", "-t", "--prefix", "--root"];
        let is_one = |word: &String| options.iter().any(|option| word.starts_with(option));
        given(&self.target).is_some() || self.extra_args.words.iter().any(is_one)
    }

    /// Tells whether pip is to install a package that is already there.
    pub fn repeats(&self) -> bool {
        self.force_reinstall || self.ignore_installed
    }

    /// Returns the general options, with the proxy of `extra_args`, which pip would read last.
    fn general(&self) -> General {
        let proxy = self.extra_args.addresses("proxy").last().map(Value::from);
        General { proxy: proxy.or_else(|| self.general.proxy.clone()), ..self.general.clone() }
    }

    fn has_login(&self) -> bool {
        let addresses = each(&self.extra_index_url).chain(each(&self.find_links));
        addresses.chain(given(&self.index_url)).any(credentials::are_in)
            || self.general.proxy.as_ref().is_some_and(|proxy| proxy.to_str().contains('@'))
    }

    fn sources(&self, command: Command) -> Result<Command> {
        if self.no_index && (given(&self.index_url).is_some() || !self.extra_index_url.0.is_empty())
        {
            bail!("`no_index` cannot be combined with `index_url` or `extra_index_url`");
        }
        if self.extra_args.isolate() && self.has_login() {
            bail!("`--isolated` makes pip disregard the variables that hand it a login");
        }
        let index = self.extra_args.addresses("index-url").last().or(self.index_url.as_deref());
        let command = option(command, "index-url", index);
        let command = option(command, "cert", self.cert.as_deref());
        let command = option(command, "cache-dir", self.cache_dir.as_deref());
        let lists = [
            ("extra-index-url", &self.extra_index_url),
            ("find-links", &self.find_links),
            ("trusted-host", &self.trusted_host),
            ("no-binary", &self.no_binary),
        ];
        let command = lists.iter().fold(command, |it, (name, values)| {
            option(it, name, each(values).chain(self.extra_args.addresses(name)))
        });
        Ok(flags(command, [("--no-index", self.no_index), ("--no-cache-dir", self.no_cache_dir)]))
    }

    /// Tells whether pip has work to do for a requirement. When it cannot say what is newest, it
    /// has.
    pub fn is_due(
        &self,
        fetcher: Fetcher,
        environment: &Environment,
        requirement: &Requirement,
        packages: &Packages,
    ) -> Result<bool> {
        if self.repeats() || !requirement.is_met(packages) {
            return Ok(true);
        }
        let Some(name) = requirement.name.as_ref().filter(|_| self.upgrade) else {
            return Ok(false);
        };
        let command =
            self.sources(environment.command(fetcher.host, &["index", "versions", name])?)?;
        let early = self.pre_releases || requirement.clauses.iter().any(|it| it.names_prerelease());
        let command = flags(self.general().network(command, fetcher.scope), [("--pre", early)]);
        let output = fetcher.host.query(&command)?;
        let printed = output.stdout_text();
        let offered = printed.lines().find_map(|line| line.strip_prefix("Available versions: "));
        let parse = |version: &str| version.parse::<Version>().ok();
        let installed = requirement.version_in(packages).and_then(parse);
        let is_better = |version| requirement.admits(version) && parse(version) > installed;
        Ok(offered.is_none_or(|offered| offered.split(", ").any(is_better)))
    }

    /// Runs `pip install`, and returns its output.
    pub fn run(
        &self,
        fetcher: Fetcher,
        host: &HostMut,
        environment: &Environment,
        packages: &[Requirement],
    ) -> Result<Output> {
        let mut command = self.sources(environment.command(host, &["install"])?)?;
        command = option(command, "target", self.target.as_deref());
        command = option(command, "src", self.source.as_deref());
        command = option(command, "exists-action", self.exists_action.as_deref());
        command = option(command, "install-option", each(&self.install_options));
        command = option(command, "global-option", each(&self.global_options));
        let switches = [
            ("--upgrade", self.upgrade),
            ("--force-reinstall", self.force_reinstall),
            ("--ignore-installed", self.ignore_installed),
            ("--no-deps", self.no_deps),
            ("--pre", self.pre_releases),
        ];
        command = flags(command, switches);
        command = self.extra_args.words.iter().fold(command, Command::arg);
        let editable = self.editable().iter().map(|source| format!("--editable={source}"));
        let subjects: Vec<_> = packages.iter().map(|it| it.text.clone()).chain(editable).collect();
        self.general().run(fetcher, host, environment, command, &subjects)
    }
}
