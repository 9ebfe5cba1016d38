use std::path::PathBuf;

use salar_data::{Arguments, Map, Prerequisite, Result, Str, Value, error, json, map};
use salar_engine::{Module, function, state};
use salar_host::Host;

use crate::file::UserPath;
use crate::support::arguments::{Operand, Word, given};
use crate::support::{Program, Steps, functions, states};

pub const MODULE: Module = Module::new("npm", "Node's packages, through `npm`.")
    .needs_program("npm")
    .functions(&[function::<List>("list").reads()])
    .states(&[
        state::<Bootstrap>("bootstrap").strict(),
        state::<CacheCleaned>("cache_cleaned").strict(),
        state::<Installed>("installed").strict(),
        state::<Removed>("removed").strict(),
    ])
    .examples(include_str!("examples.sls"));

#[derive(Arguments)]
struct Npm {
    /// The folder of a project. By default the packages are global.
    dir: Option<UserPath>,
    /// The user to run it as.
    #[arg(alias = "runas")]
    user: Option<Str>,
    /// Variables for it: a map, or a list of maps.
    #[arg(text)]
    env: Vec<Map>,
}

impl Npm {
    fn program(&self, words: &[&str]) -> Program {
        let program = Program::localized(["npm"])
            .args(words)
            .args(["--no-audit", "--no-fund", "--no-update-notifier"])
            .runas(given(&self.user));
        let program = self
            .env
            .iter()
            .flat_map(Map::entries)
            .fold(program, |it, (name, value)| it.env(name.to_string(), value.to_string()));
        match &self.dir {
            // Without the prefix, npm would take a project above the folder for this one.
            Some(dir) => program.arg("--prefix").arg(&**dir).with(|it| it.cwd(dir.to_path_buf())),
            None => program.arg("--global"),
        }
    }

    /// Returns what `npm list` says, which fails if a package is missing or does not fit.
    fn tree(&self, host: &Host, only: Option<&str>) -> Result<(bool, Map)> {
        if let Some(dir) = self.dir.as_ref().filter(|it| !host.is_dir(it)) {
            return Err(dir.absent());
        }
        let output = self
            .program(&["list", "--json", "--depth=0", "--logs-max=0"])
            .args(only)
            .query(host)?;
        let tree = json::load_str(&output.stdout_text())
            .map_err(|_| Program::failure("npm list", &output))?;
        Ok((
            output.success(),
            tree.get("dependencies").and_then(|it| it.as_map().cloned()).unwrap_or_default(),
        ))
    }

    /// Tells whether a package is installed. It is a name, perhaps with a version or a range, or else an address.
    fn has(&self, host: &Host, all: &Map, wanted: &str) -> Result<bool> {
        if wanted.contains("://") || wanted.starts_with(['/', '.']) {
            let tail = wanted.rsplit("://").next().unwrap_or_default();
            let is_from = |it: &Value| {
                it.get("resolved")
                    .is_some_and(|it| it.to_str().contains(tail.trim_end_matches(".git")))
            };
            return Ok(all.entries().values().any(is_from));
        }
        let (name, version) =
            wanted.rsplit_once('@').filter(|it| !it.0.is_empty()).unwrap_or((wanted, ""));
        Ok(match all.get(name).and_then(|it| it.get("version")) {
            None => false,
            Some(found) if version.is_empty() || found == version => true,
            Some(found) if version.starts_with(char::is_alphabetic) => {
                self.program(&["view", wanted, "version"]).read(host)?.trim()
                    == found.to_str().as_str()
            }
            Some(_) => self.tree(host, Some(wanted))?.1.contains(name),
        })
    }
}

states! {
    /// Install packages that are missing, or whose version does not fit.
    Installed(cx) {
        /// The package, perhaps with a version, a range or a tag after `@`. It may be an address.
        name: Operand,
        /// Several, in place of `name`.
        pkgs: Vec<Operand>,
        #[arg(flatten)]
        npm: Npm,
        /// Install them on every run.
        #[arg(default)]
        force_reinstall: bool,
        /// The address of the registry.
        registry: Option<Word>,
    } => {
        let mut env = npm.env.clone();
        env.extend(registry.iter().map(|it| map! { "npm_config_registry" => &**it }));
        let npm = Npm { dir: npm.dir.clone(), user: npm.user.clone(), env };
        let (all, mut lacking) = (npm.tree(cx.host, None)?.1, Vec::new());
        for wanted in if pkgs.is_empty() { std::slice::from_ref(name) } else { pkgs } {
            lacking.extend((*force_reinstall || !npm.has(cx.host, &all, wanted)?).then_some(&**wanted));
        }
        let steps = Steps::new(if lacking.is_empty() { name.to_string() } else { lacking.join(", ") }, "installed");
        let steps = steps.run(npm.program(&["install"]).args(&lacking)).going(Vec::<Value>::new(), lacking.clone());
        steps.when(!lacking.is_empty()).unpredictable()
    };

    /// Remove a package.
    Removed(cx) {
        /// The package.
        name: Word,
        #[arg(flatten)]
        npm: Npm,
    } => {
        let is_there = npm.dir.as_ref().is_none_or(|it| cx.host.exists(it)) && npm.has(cx.host, &npm.tree(cx.host, None)?.1, name)?;
        Steps::new(&**name, "removed").run(npm.program(&["uninstall", name])).changes(map! { &**name => "Removed" }).when(is_there)
    };

    /// Install what a project's `package.json` asks for, if anything is missing or does not fit.
    #[arg(inert(silent = "its output is shown only if it fails"))]
    Bootstrap(cx) {
        /// The folder of the project.
        name: UserPath,
        /// The user to run it as.
        user: Option<Str>,
    } => {
        let (npm, manifest) = (Npm { dir: Some(name.absolute()?.clone()), user: user.clone(), env: Vec::new() }, name.join("package.json"));
        if !cx.host.exists(&manifest) {
            return Err(error!("{} does not exist", manifest.display()).missing(Prerequisite::path(&manifest)));
        }
        let steps = Steps::new(name.to_string(), "given its packages").run(npm.program(&["install"]));
        steps.changes(map! { name.text() => "Bootstrapped" }).when(!npm.tree(cx.host, None)?.0).fills(name.to_path_buf())
    };

    /// Empty npm's cache. It cannot be emptied of one package alone.
    #[arg(inert(force = "npm always needs it"))]
    CacheCleaned(cx) {
        /// Any name.
        name: Str,
        /// The user whose cache it is.
        user: Option<Str>,
    } => {
        let npm = Npm { dir: None, user: user.clone(), env: Vec::new() };
        let cache = PathBuf::from(npm.program(&["config", "get", "cache", "--logs-max=0"]).read(cx.host)?.trim());
        let steps = Steps::new("npm's cache", "emptied").run(npm.program(&["cache", "clean", "--force"]));
        steps.changes(map! { name => "Removed" }).when(cx.host.exists(cache.join("_cacache")))
    };
}

functions! {
    /// Return the installed packages, each with its `version`.
    #[arg(inert(depth = "only the top is listed"))]
    List(cx) {
        /// Only this one.
        pkg: Option<Operand>,
        #[arg(flatten)]
        npm: Npm,
    } => npm.tree(cx.host, pkg.as_deref())?.1;
}
