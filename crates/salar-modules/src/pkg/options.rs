//! The arguments that are passed on to the package manager.

use std::time::Duration;

use salar_data::{Arguments, Map, Str};

use crate::support::arguments::{Line, Word};

#[derive(Arguments, Clone, Default)]
#[arg(inert(
    resolve_capabilities = "name the package itself",
    skip_suggestions = "it concerns Portage",
    normalize = "a name with the machine's own architecture is always the plain name"
))]
pub struct Repositories {
    /// With apt, the release to prefer. With dnf, the only repositories to use.
    #[arg(alias = "repo")]
    pub fromrepo: Option<Line>,
    /// With apt, do not refresh a package index that is younger than this.
    pub cache_valid_time: Option<Duration>,
    /// With dnf, repositories to use although they are disabled.
    pub enablerepo: Vec<Word>,
    /// With dnf, repositories not to use.
    pub disablerepo: Vec<Word>,
    /// With dnf, whose `exclude` settings to disregard: `all`, `main` or a repository.
    pub disableexcludes: Option<Word>,
    /// With dnf, settings as `name=value`.
    pub setopt: Vec<Line>,
}

#[derive(Arguments, Clone, Default)]
pub struct Options {
    #[arg(flatten)]
    pub repositories: Repositories,
    /// Accept packages that are not signed.
    #[arg(default)]
    pub skip_verify: bool,
    /// Whether to install what the packages recommend. By default the system's settings decide.
    pub install_recommends: Option<bool>,
    /// Upgrade the packages that are installed, and install no others.
    #[arg(default)]
    pub only_upgrade: bool,
    /// With dnf, change a held package, and hold it again. With apt that is always done.
    #[arg(default)]
    pub update_holds: bool,
    /// With apt, go ahead with what it takes to be dangerous.
    #[arg(default)]
    pub force_yes: bool,
    /// With apt, let an upgrade take packages to a lower version.
    #[arg(default)]
    pub allow_downgrades: bool,
    /// With apt, replace edited configuration files with the package's.
    #[arg(default)]
    pub force_conf_new: bool,
    /// With apt, a file of debconf answers to load first.
    pub debconf: Option<Str>,
    /// Fetch the packages, and do not install them.
    #[arg(default, alias = "download_only")]
    pub downloadonly: bool,
    /// Variables for the package manager: a map, or a list of maps.
    #[arg(text)]
    pub env: Vec<Map>,
}
