//! The settings that say where files and pillar come from.

use std::path::PathBuf;
use std::time::Duration;

use salar_data::{Map, Str, Value, list, map};
use salar_derive::Settings;

use crate::Family;

/// These settings say where files and pillar come from. [Git and external pillar](../sources.md)
/// has examples.
#[derive(Clone, Settings)]
pub struct SourceSettings {
    /// With `local`, a minion reads the sources below itself, and does not ask a master.
    #[setting(default = "remote", master_default = "local", in_opts)]
    pub file_client: Str,
    /// The job has no master. `salar call --local` sets it.
    pub local: bool,
    /// The sources of files in their order: `roots` and `gitfs`.
    #[setting(default = list!["roots"], in_opts)]
    pub fileserver_backend: Vec<Str>,
    /// The folders of each environment. Where two hold a file, the first wins.
    #[setting(default = map! { "base" => list!["/srv/salt", "/srv/spm/salt"] }, in_opts)]
    pub file_roots: Map,
    /// Serve a link that leads out of the file roots.
    #[setting(default = true)]
    pub fileserver_followsymlinks: bool,
    /// Globs of the files in the file roots that are neither listed nor served.
    pub file_ignore_glob: Vec<Str>,
    /// Regular expressions that hide files likewise.
    pub file_ignore_regex: Vec<Str>,
    /// The folders of each pillar environment.
    #[setting(default = map! { "base" => list!["/srv/pillar", "/srv/spm/pillar"] }, in_opts)]
    pub pillar_roots: Map,
    /// The git repositories that serve files.
    pub gitfs_remotes: Vec<Value>,
    /// These [options](../sources.md#files-from-git) hold for each of those repositories that does
    /// not set its own.
    #[setting(name = "gitfs_", family = Family::Listed(GITFS))]
    pub gitfs: Map,
    /// The further sources of pillar, each as `NAME: ARGUMENTS`.
    pub ext_pillar: Vec<Map>,
    /// The names of the sources to leave out.
    pub exclude_ext_pillar: Vec<Str>,
    /// Merge the pillar roots over those sources, and not under them.
    pub ext_pillar_first: bool,
    /// These [options](../sources.md#files-from-git) hold for each repository of the `git` source
    /// that does not set its own.
    #[setting(name = "git_pillar_", family = Family::Listed(GIT_PILLAR))]
    pub git_pillar: Map,
    /// Put the whole configuration that compiles pillar under its key `master`, secrets included.
    pub pillar_opts: bool,
    /// Let the repositories of one environment include each other's files.
    #[setting(default = true)]
    pub git_pillar_includes: bool,
    /// A folder whose `pillar` folder holds external pillars in Python.
    #[setting(default = "/var/cache/salt/{role}/extmods", in_opts, rooted)]
    pub extension_modules: Option<PathBuf>,
}

/// These settings hold for `http://` and `https://` sources, and for `http.query`.
#[derive(Clone, Settings)]
pub struct DownloadSettings {
    /// A file of the certificates to trust. Without it, or while the file is missing,
    /// `SSL_CERT_FILE` and `SSL_CERT_DIR` name them, or else the system does.
    pub ca_bundle: Option<PathBuf>,
    /// The proxy, which pip, key servers and PPAs use too. Without it, `http_proxy`, `https_proxy`
    /// or `all_proxy` in the environment names one.
    pub proxy_host: Option<Str>,
    /// The proxy's port, without which `proxy_host` does not count.
    pub proxy_port: Option<Str>,
    /// The name with which to log in to the proxy.
    pub proxy_username: Option<Str>,
    /// The password of that login.
    pub proxy_password: Option<Str>,
    /// The servers that are reached directly, in place of those in the variable `no_proxy`.
    pub no_proxy: Vec<Str>,
}

/// These settings say how values are [decrypted](../secrets.md).
#[derive(Clone, Settings)]
pub struct SecretSettings {
    /// The keyring. By default it is `gpgkeys` in the configuration folder. With no such folder, as
    /// for `salar apply -C`, it is the user's own.
    pub gpg_keydir: Option<PathBuf>,
    /// With `True`, keep plaintexts in memory between jobs, and with `False` never. By default a master
    /// keeps them for a minute. A change of the secret keys drops them.
    pub gpg_cache: Option<bool>,
    /// How long they are kept with `gpg_cache: True`.
    #[setting(default = 86_400, tuning)]
    pub gpg_cache_ttl: Duration,
    /// Keys such as `secrets:db` to decrypt once all pillar is merged. An entry `KEY: RENDERER`
    /// names its own renderer.
    pub decrypt_pillar: Vec<Value>,
    /// What separates the steps of such a key.
    #[setting(default = ":")]
    pub decrypt_pillar_delimiter: Str,
    /// The renderer that decrypts them.
    #[setting(default = "gpg")]
    pub decrypt_pillar_default: Str,
    /// The renderers that may decrypt pillar.
    #[setting(default = list!["gpg"])]
    pub decrypt_pillar_renderers: Vec<Str>,
}

/// The options that `gitfs_NAME` sets for all repositories of files.
const GITFS: &[&str] = &[
    "all_saltenvs",
    "base",
    "disable_saltenv_mapping",
    "fallback",
    "insecure_auth",
    "mountpoint",
    "passphrase",
    "password",
    "privkey",
    "proxy",
    "ref_types",
    "refspecs",
    "root",
    "saltenv",
    "saltenv_blacklist",
    "saltenv_whitelist",
    "ssl_verify",
    "update_interval",
    "user",
];

/// The options that `git_pillar_NAME` sets for all repositories of pillar.
const GIT_PILLAR: &[&str] = &[
    "all_saltenvs",
    "base",
    "branch",
    "env",
    "fallback",
    "insecure_auth",
    "passphrase",
    "password",
    "privkey",
    "proxy",
    "ref_types",
    "refspecs",
    "root",
    "ssl_verify",
    "update_interval",
    "user",
];
