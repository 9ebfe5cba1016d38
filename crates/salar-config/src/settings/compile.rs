//! The settings that shape how files become states and pillar.

use salar_data::{Map, Str, list};
use salar_derive::Settings;

use crate::Imposed;

/// These settings choose the environments, and say how top files are read.
#[derive(Clone, Settings)]
pub struct TopSettings {
    /// The one environment of the file roots to use. Without it, a highstate reads all, and
    /// anything else reads `base`.
    #[setting(in_opts, sent_to_agent)]
    pub saltenv: Option<Str>,
    /// The older name of `saltenv`.
    pub environment: Option<Str>,
    /// Refuse a job that asks for another `saltenv`, and pass over a state that does.
    #[setting(sent_to_agent)]
    pub lock_saltenv: bool,
    /// The one environment of the pillar roots to use.
    #[setting(in_opts, sent_to_agent)]
    pub pillarenv: Option<Str>,
    /// Without `pillarenv`, use `saltenv` for pillar too.
    #[setting(sent_to_agent)]
    pub pillarenv_from_saltenv: bool,
    /// The order in which the environments count.
    #[setting(default = list![], in_opts, sent_to_agent, imposed = Imposed::Replacing)]
    pub env_order: Vec<Str>,
    /// The name of the top files.
    #[setting(default = "top.sls", in_opts, sent_to_agent, imposed = Imposed::Replacing)]
    pub state_top: Str,
    /// The one environment whose top file is read.
    #[setting(master_default = (), sent_to_agent, imposed = Imposed::Replacing)]
    pub state_top_saltenv: Option<Str>,
    /// How the top files of several environments combine: `merge`, `same` or `merge_all`.
    #[setting(default = "merge", in_opts, sent_to_agent, imposed = Imposed::Replacing)]
    pub top_file_merging_strategy: Str,
    /// With `same`, the environment whose top file serves those that have none.
    #[setting(default = "base", in_opts, sent_to_agent, imposed = Imposed::Replacing)]
    pub default_top: Str,
}

/// These settings say how pillar is merged and shown.
#[derive(Clone, Settings)]
pub struct PillarSettings {
    /// How pillar files and external sources merge, such as `recurse`, `overwrite` or `none`.
    #[setting(default = "smart", in_opts, sent_to_agent)]
    pub pillar_source_merging_strategy: Str,
    /// Join two lists under one key. Otherwise the later one wins.
    #[setting(default = false, in_opts, sent_to_agent)]
    pub pillar_merge_lists: bool,
    /// Let an included file win over the one that includes it.
    pub pillar_includes_override_sls: bool,
    /// Mask every value that `pillar.items` shows, and not only those that were decrypted.
    #[setting(default = false, in_opts, sent_to_agent)]
    pub pillar_mask_output: bool,
    /// Make `pillar.get` fail for a missing key, unless it has a default.
    pub pillar_raise_on_missing: bool,
}

/// These settings say how SLS files and templates are rendered.
#[derive(Clone, Settings)]
pub struct RenderSettings {
    /// The renderers of a file that has no `#!` line.
    #[setting(default = "jinja|yaml", in_opts, sent_to_agent, imposed = Imposed::Replacing)]
    pub renderer: Str,
    /// The only renderers that may run.
    #[setting(sent_to_agent)]
    pub renderer_whitelist: Vec<Str>,
    /// The renderers that may not run.
    #[setting(sent_to_agent)]
    pub renderer_blacklist: Vec<Str>,
    /// Jinja's options for the templates of files, such as `trim_blocks`.
    #[setting(sent_to_agent, imposed = Imposed::Replacing)]
    pub jinja_env: Map,
    /// Jinja's options for SLS files.
    #[setting(sent_to_agent, imposed = Imposed::Replacing)]
    pub jinja_sls_env: Map,
    /// Turn `trim_blocks` on for both.
    #[setting(sent_to_agent, imposed = Imposed::TurningOn)]
    pub jinja_trim_blocks: bool,
    /// Turn `lstrip_blocks` on for both.
    #[setting(sent_to_agent, imposed = Imposed::TurningOn)]
    pub jinja_lstrip_blocks: bool,
    /// Let a template print a variable that is not defined.
    #[setting(sent_to_agent)]
    pub allow_undefined: bool,
}
