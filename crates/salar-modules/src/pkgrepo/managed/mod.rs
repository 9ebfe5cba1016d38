mod apt;
mod dnf;
mod revision;
mod trust;

use std::path::{Path, PathBuf};

pub use apt::is_ppa;
use salar_data::yaml::Spelling;
use salar_data::{Arguments, Error, FromValue, Map, Result, Str, Value, bail};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::edit::{self, Edit};
use super::keys::Key;
use crate::fetch::Fetcher;
use crate::pkg::Packages;
use crate::support::arguments::{Switch, Trimmed, Word};

/// Add a repository, or bring it up to date.
///
/// An entry of apt's that gives more than the state names keeps the rest: its other components,
/// suites, addresses and types. `comps`, `suites`, `uris`, `types` and `clean_file` remove those.
#[derive(Arguments)]
pub struct Managed {
    /// With apt, the whole line: `deb [options] address suite components`. With dnf, the repository's id.
    name: Str,
    #[arg(flatten)]
    definition: Definition,
}

#[derive(Arguments)]
#[arg(refuse(
    consolidate = "use `clean_file`, or `pkgrepo.absent` for the other lines",
    ppa_auth = "give the private archive's whole `deb` line as `name`"
))]
#[arg(inert(strict_config = "repeated settings are always accepted"))]
pub struct Definition {
    /// On Ubuntu, an archive as `owner/name`, which `add-apt-repository` adds in place of `name`.
    ppa: Option<Word>,
    /// With dnf, a COPR project as `owner/name`, which is enabled in place of `name`.
    copr: Option<Word>,
    /// Whether it is used. By default it is.
    enabled: Option<Switch>,
    /// The opposite of `enabled`.
    disabled: Option<Switch>,
    /// With dnf, its title. A new repository gets its id by default.
    humanname: Option<Trimmed>,
    /// Comments to write beside it.
    comments: Option<Vec<Trimmed>>,
    /// With apt, the file for a new or changed entry. One that ends in `.sources` is in deb822 form.
    file: Option<PathBuf>,
    /// With apt, remove the other entries of `file`.
    #[arg(default)]
    clean_file: bool,
    /// With apt, the address, in place of the line's.
    uri: Words,
    /// With apt, the suite, in place of the line's.
    dist: Words,
    /// With apt, all the entry's addresses. Only a deb822 file may have several.
    uris: Words,
    /// With apt, all the entry's suites. Only a deb822 file may have several.
    suites: Words,
    /// With apt, all the entry's types: `deb`, `deb-src`, or in a deb822 file both.
    types: Words,
    /// With apt, all the components of the suite, in place of the line's.
    comps: Words,
    /// With apt, the architectures, in place of the line's.
    architectures: Words,
    /// With apt, the file of the repository's key, in place of the line's `signed-by`.
    signedby: Option<Word>,
    /// With apt, use the repository without checking its signature.
    trusted: Option<Switch>,
    #[arg(flatten)]
    key: Key,
    /// With apt, refresh the package index after a change.
    #[arg(default = true, alias = "refresh_db")]
    refresh: bool,
    /// With dnf, the folders of `.repo` files, with commas between them.
    pub basedir: Option<Str>,
    /// With dnf, the repository's settings, such as `baseurl` and `gpgcheck`. An empty one is removed.
    #[arg(extra, numbers_as_text)]
    settings: Map,
}

/// A list, or text with commas.
struct Words(Vec<String>);

impl FromValue for Words {
    const KIND: &'static str = "list";
    const SPELLING: Spelling = Spelling::Text;

    fn from_value(value: Value) -> Result<Self> {
        let texts: Vec<Str> = Option::from_value(value)?.unwrap_or_default();
        let words: Vec<_> = texts
            .iter()
            .flat_map(|it| it.split([',', ' ', '\t', '\n', '\r']))
            .filter(|it| !it.is_empty())
            .collect();
        if words
            .iter()
            .any(|word| word.contains(['#', '[', ']']) || word.contains(char::is_control))
        {
            bail!("a list of sources cannot hold `#`, brackets or control characters here");
        }
        Ok(Self(words.into_iter().map(String::from).collect()))
    }

    fn absent() -> Option<Self> {
        Some(Self(Vec::new()))
    }
}

impl Definition {
    fn is_enabled(&self) -> Result<bool> {
        match (self.enabled, self.disabled) {
            (Some(_), Some(_)) => bail!("give `enabled` or `disabled`, not both"),
            (Some(enabled), _) => Ok(enabled.0),
            (_, disabled) => Ok(!disabled.is_some_and(|it| it.0)),
        }
    }

    /// Works out the change, as [`RepoManager::plan`](super::RepoManager::plan) describes.
    pub fn plan(
        &self,
        fetcher: &Fetcher,
        name: &str,
        enables: bool,
        warn: impl Fn(Error),
    ) -> Result<Edit> {
        let repos = Packages::new(fetcher.scope, fetcher.host)?.manager.repositories();
        repos.plan(fetcher, name, self, enables, &warn)
    }

    /// Makes the change. The inner error is the refresh's, after the files have changed.
    pub fn apply(
        &self,
        edit: &Edit,
        name: &str,
        fetcher: &Fetcher,
        host: &HostMut,
    ) -> Result<Result<()>> {
        let packages = Packages::new(fetcher.scope, host)?;
        packages.manager.repositories().install_key(fetcher, host, name, self)?;
        edit.write(&packages, host)?;
        Ok(if self.refresh { edit::refresh(&packages) } else { Ok(()) })
    }
}

impl State for Managed {
    type Work = Edit;
    const EDITS: bool = true;

    /// Accepts `type` and `url`, which are settings of `.repo` files and not typos of apt's `types`
    /// and `uri`.
    fn expects(&self, extra: &str, _: &Step) -> bool {
        matches!(extra, "type" | "url")
    }

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        let repos = Packages::new(cx, cx.host)?.manager.repositories();
        repos.files(cx.host, &self.name, &self.definition)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Edit>> {
        let warn = |warning| cx.warn(warning);
        let edit = self.definition.plan(&Fetcher::for_state(cx), &self.name, true, warn)?;
        if edit.is_empty() {
            return Ok(Plan::unchanged("The repository is configured"));
        }
        let preview =
            Outcome::pending("The repository would be configured").changes(edit.changes.clone());
        Ok(Plan::change(edit, preview).unpredictable())
    }

    fn apply(&self, edit: Edit, cx: &Step, host: &HostMut) -> Result<Outcome> {
        Ok(match self.definition.apply(&edit, &self.name, &Fetcher::for_state(cx), host)? {
            Ok(()) => Outcome::success("Configured the repository"),
            Err(error) => Outcome::failure(format!("Configured the repository, but {error}")),
        }
        .changes(edit.changes))
    }
}
