//! The settings of state runs, of modules and of output.

use std::path::PathBuf;
use std::time::Duration;

use salar_data::{Args, Arguments, FromValue, Map, Reader, Result, Str, Value, bail};
use salar_derive::Settings;

use crate::{Family, Imposed};

/// These settings shape a state run.
#[derive(Clone, Settings)]
pub struct RunSettings {
    /// Make every run a dry run, unless it says `test=False`.
    #[setting(default = false, in_opts, sent_to_agent)]
    pub test: bool,
    /// Stop a run at its first failure. On a master, also stop a batch.
    #[setting(default = false, in_opts, sent_to_agent, imposed = Imposed::TurningOn)]
    pub failhard: bool,
    /// Run states in the order in which they are written.
    #[setting(default = true, in_opts, sent_to_agent, imposed = Imposed::Replacing)]
    pub state_auto_order: bool,
    /// Wait for another run to end. Otherwise the later run is refused.
    #[setting(sent_to_agent)]
    pub state_queue: bool,
    /// The most states with `parallel: True` that run at once. Zero means no limit.
    #[setting(default = 0, sent_to_agent, tuning)]
    pub state_max_parallel: usize,
    /// How many instances a run works on at once. `--jobs` sets it.
    #[setting(default = 1, tuning)]
    pub state_jobs: usize,
    /// The kinds of requisite that have no effect, such as `require_in`.
    #[setting(sent_to_agent)]
    pub disabled_requisites: Vec<Str>,
    /// For `*`, a module or a state, the compound targets of which the machine must match one for
    /// it to run.
    #[setting(sent_to_agent)]
    pub global_state_conditions: Map,
    /// Send the master an event for each state.
    #[setting(master_default = false, imposed = Imposed::TurningOn, tuning)]
    pub state_events: bool,
    /// With `terse`, a run returns only the states that changed or failed.
    pub state_data: Option<Str>,
    /// With `True`, or a list that has `pkg`, package states [share one transaction](../states.md#many-packages-at-once).
    #[setting(sent_to_agent, imposed = Imposed::TurningOn)]
    pub state_aggregate: Option<Aggregated>,
    /// Whether files are rendered and checked [ahead of their turn](../performance.md#work-ahead), on
    /// other threads: `auto`, `always` or `never`. No result depends on it.
    #[setting(default = "auto", sent_to_agent, tuning)]
    pub state_work_ahead: WorkAhead,
    /// Record each run that changes something, so that it [can be undone](../undo.md).
    #[setting(default = true, sent_to_agent)]
    pub state_history: bool,
    /// For how many days a run stays in the history.
    #[setting(default = 90, sent_to_agent)]
    pub state_history_days: u32,
    /// How many MiB the history may take. The oldest runs go first, and one run may take half.
    #[setting(default = 1024, sent_to_agent)]
    pub state_history_size: u32,
    /// How many MiB the largest file has whose old content the history keeps.
    #[setting(default = 64, sent_to_agent)]
    pub state_history_file_size: u32,
}

/// The modules whose states are aggregated.
#[derive(Clone)]
pub enum Aggregated {
    All(bool),
    Listed(Vec<Str>),
}

impl Aggregated {
    /// Tells whether the states of a module are aggregated.
    pub fn has(&self, module: &str) -> bool {
        match self {
            Self::All(all) => *all,
            Self::Listed(modules) => modules.iter().any(|name| name == module),
        }
    }
}

impl FromValue for Aggregated {
    const KIND: &'static str = "boolean or list";

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::List(_) => Vec::from_value(value).map(Self::Listed),
            _ => bool::from_value(value).map(Self::All),
        }
    }
}

/// The choice of when a run works ahead on other threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WorkAhead {
    /// It does so where that is likely to save time.
    Auto,
    Always,
    Never,
}

impl FromValue for WorkAhead {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            Some("auto") => Ok(Self::Auto),
            Some("always") => Ok(Self::Always),
            Some("never") => Ok(Self::Never),
            _ => bail!("expected `auto`, `always` or `never`"),
        }
    }
}

/// These settings belong to single modules. Some modules also look in grains and pillar for options
/// such as `hosts.file` or `postgres.user`, which their own pages name.
#[derive(Clone, Settings)]
pub struct ModuleSettings {
    /// The file that [supplies a module](../bridge.md#providers) where salar should not choose, as in `{pkg: pacmanpkg}`.
    pub providers: Map,
    /// Keys that `config.get` and `config.option` refuse to look up. The roster `ansible` lists the variables here that are
    /// encrypted or are templates.
    pub unreadable_keys: Vec<Str>,
    /// Run the package manager in a scope of its own, so that it outlasts a restart of the minion.
    #[setting(name = "systemd.scope", default = true)]
    pub systemd_scope: bool,
    /// With `minion`, keep each replaced file under `file_backup` in the cache folder.
    #[setting(default = "", in_opts, sent_to_agent)]
    pub backup_mode: Option<Str>,
    /// Leave the diff out of the changes of a managed file.
    pub obfuscate_templates: bool,
    /// The hash of served files and of keys' fingerprints.
    #[setting(default = "sha256", in_opts, sent_to_agent)]
    pub hash_type: Str,
    /// With `False`, a `cmd` function uses a shell by default even if a template or a state
    /// calls it.
    #[setting(default = true, in_opts, sent_to_agent)]
    pub cmd_safe: bool,
    /// Globs of the commands that a job may not run with a `cmd` function. States and templates may.
    pub cmd_blacklist_glob: Vec<Str>,
    /// Globs of the only commands that a job may run so.
    pub cmd_whitelist_glob: Vec<Str>,
    /// The modules that cannot be used, with their states.
    pub disable_modules: Vec<Str>,
    /// The modules whose states cannot be used.
    pub disable_states: Vec<Str>,
    /// Folders on this machine with modules in Python: in the folder itself, or in `modules`,
    /// `states`, `grains` and `utils` below it, each also with `_` in front.
    pub module_dirs: Vec<PathBuf>,
    /// Folders on this machine with grains in Python.
    pub grains_dirs: Vec<PathBuf>,
    /// Folders on this machine with states in Python.
    pub states_dirs: Vec<PathBuf>,
    /// For a kind such as `modules` or `grains`, the only files of the tree's Python that are used.
    pub extmod_whitelist: Map,
    /// For such a kind, the files that are not used.
    pub extmod_blacklist: Map,
    /// The program that makes virtual environments. Pillar can name one too.
    pub venv_bin: Option<Str>,
    /// The signing policies by name. Pillar can hold them too.
    pub x509_signing_policies: Map,
    /// The functions whose results go to the mine. Grains and pillar can name more.
    pub mine_functions: Map,
    /// Under `timeout`, the seconds for which an Incus server may be silent.
    pub incus: ServerSettings,
    /// Under `timeout`, the seconds for which an LXD server may be silent.
    pub lxd: ServerSettings,
    /// These [settings](../kubernetes.md#connecting) say how to reach a cluster.
    #[setting(name = "kubernetes.", family = Family::Any)]
    pub kubernetes: Map,
    /// Read `~/.kube/config` if nothing else names a cluster. By default only `salar plan` and `salar apply` do.
    pub home_kubeconfig: Option<bool>,
    /// The program that runs a tree's [own Python](../python.md) and [Salt's modules](../bridge.md). By default it is that of an
    /// installed Salt, or else `python3`.
    pub python_interpreter: Option<Str>,
}

/// These settings say how `salar call`, `exec`, `ssh`, `run` and `key` print. Flags win over them.
#[derive(Clone, Settings)]
pub struct OutputSettings {
    /// The format, as for `--out`.
    pub output: Option<Str>,
    /// Which states are printed in full: `full`, `terse`, `mixed` or `changes`, each also with
    /// `_id` after it.
    #[setting(default = "full", in_opts, tuning)]
    pub state_output: Str,
    /// Print the states that are already right.
    #[setting(default = true, in_opts, tuning)]
    pub state_verbose: bool,
    /// Print only the states that changed or failed.
    #[setting(tuning)]
    pub state_output_diff: bool,
    /// Print when each state started, and how long it took.
    #[setting(default = true, in_opts, tuning)]
    pub state_output_profile: bool,
    /// Show secrets and the diffs of private files to the caller. `--show-secrets` sets it.
    #[setting(sent_to_agent)]
    pub show_secrets: bool,
    /// Show the content of every new file as a diff, and in a dry run its owner and mode. `salar plan --verbose` sets it.
    #[setting(sent_to_agent)]
    pub new_file_diff: bool,
    /// In a dry run, give a new file or a command a short digest of what the report does not show. A plan for several machines sets it.
    #[setting(sent_to_agent)]
    pub state_digests: bool,
    /// Make `salar exec` count the returns at the end.
    #[setting(tuning)]
    pub cli_summary: bool,
}

/// The settings under `incus` or `lxd`. A tree may keep its own keys beside them.
#[derive(Clone, Arguments)]
pub struct ServerSettings {
    /// How long the server may be silent.
    pub timeout: Option<Duration>,
}

impl FromValue for ServerSettings {
    const KIND: &'static str = "map";

    fn from_value(value: Value) -> Result<Self> {
        Self::read(&mut Reader::new(value.as_map().map(Args::from_map).unwrap_or_default()))
    }
}
