//! One entry of `gitfs_remotes` or of the `git` external pillar.

use std::time::Duration;

use salar_data::{Args, Arguments, Map, Reader, Result, Str, Value, bail, error};
use salar_host::Command;
use salar_host::credentials::{self, GIT_HELPER, Login};

/// The options that both kinds of entry take. `depth` and `pubkey` are not needed.
const OPTIONS: [&str; 18] = [
    "all_saltenvs",
    "base",
    "depth",
    "disable_saltenv_mapping",
    "fallback",
    "insecure_auth",
    "mountpoint",
    "name",
    "passphrase",
    "password",
    "privkey",
    "proxy",
    "pubkey",
    "ref_types",
    "refspecs",
    "root",
    "ssl_verify",
    "user",
];
const REFSPECS: [&str; 2] = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"];
const SSH: &str =
    r#"ssh -oBatchMode=yes -oConnectTimeout=30 -oIdentitiesOnly=yes -i "$SALAR_GIT_IDENTITY""#;

/// The options of one remote, over those that the configuration gives all remotes.
#[derive(Arguments)]
pub(super) struct Options {
    /// The ref of the environment `base`.
    #[arg(default = "master")]
    pub base: String,
    /// The branch of a pillar remote that names none.
    #[arg(default = "master")]
    pub branch: String,
    /// The environment of a pillar remote.
    pub env: Option<String>,
    /// The folder of the repository to serve.
    pub root: Option<String>,
    /// The place where that folder appears.
    pub mountpoint: Option<String>,
    /// The options of single environments.
    #[arg(default)]
    pub saltenv: Value,
    /// The one ref of every environment.
    pub all_saltenvs: Option<String>,
    /// The ref of the environments that the remote lacks.
    pub fallback: Option<String>,
    /// The patterns of the only environments that there are.
    pub saltenv_whitelist: Vec<String>,
    /// The patterns of the environments that are left out.
    pub saltenv_blacklist: Vec<String>,
    /// No branch or tag is an environment by itself.
    #[arg(default)]
    pub disable_saltenv_mapping: bool,
    /// The kinds of ref that count.
    ref_types: Option<Vec<String>>,
    /// The refs that are fetched.
    refspecs: Option<Vec<String>>,
    /// The time between a master's fetches.
    #[arg(default = 60)]
    pub update_interval: Duration,
    /// The name of a login.
    user: Option<String>,
    /// The password of that login.
    password: Option<String>,
    /// The login may go over plain HTTP.
    #[arg(default)]
    insecure_auth: bool,
    /// The file of an SSH key.
    privkey: Option<String>,
    /// The passphrase of that key, which is refused.
    passphrase: Option<String>,
    /// The server's certificate is checked.
    #[arg(default = true)]
    ssl_verify: bool,
    /// The address of a proxy.
    proxy: Option<String>,
}

impl Options {
    /// Reads options. Salt's own files write one that is not set as empty text or as `False`.
    pub(super) fn read(options: &Map) -> Result<Self> {
        let mut args = Args::from_map(options);
        args.named.retain(|(name, value)| match value {
            Value::Bool(false) => name == "ssl_verify",
            other => !other.is_none() && *other != "",
        });
        <Self as Arguments>::read(&mut Reader::new(args))
    }
}

/// A remote is the address of a repository, with its options.
pub(super) struct Remote {
    /// The address has no login.
    pub url: String,
    login: Option<Login>,
    pub options: Options,
}

/// Reads an entry, which is an address, or a map of one address to its options.
pub(super) fn entry(entry: &Value) -> Result<(Str, Map)> {
    match entry {
        Value::Str(address) => Ok((address.clone(), Map::new())),
        Value::Map(map) if let Some((address, options)) = map.only_entry() => {
            Ok((address.to_str(), joined(&options)?))
        }
        _ => bail!("a remote is an address, or one address with a list of options below it"),
    }
}

/// Joins a list of maps into one.
pub(super) fn joined(list: &Value) -> Result<Map> {
    list.one_or_many().iter().try_fold(Map::new(), |all, item| {
        all.update(item.as_map().ok_or_else(|| error!("an option is written `- name: value`"))?);
        Ok(all)
    })
}

impl Remote {
    /// Makes a remote from its `own` options and the `general` ones. `further` names the options
    /// that only this kind of remote takes.
    pub(super) fn new(address: &str, own: Map, general: &Map, further: &[&str]) -> Result<Self> {
        let (url, mut login) = credentials::split(address);
        let known = || OPTIONS.iter().chain(further).copied();
        for key in own.keys().iter().map(Value::to_str) {
            if !known().any(|name| key == name) {
                return Err(error!("the remote {url} has no option `{key}`").suggest(&key, known()));
            }
        }
        let all = general.shallow_copy();
        all.update(&own);
        let options = Options::read(&all)?;
        if options.passphrase.is_some() {
            return Err(error!("salar cannot give ssh the `passphrase` of {url}")
                .hint("use a key that has none, or ssh-agent"));
        }
        if let Some((user, password)) = options.user.clone().zip(options.password.clone()) {
            if url.starts_with("http://") && !options.insecure_auth {
                bail!("a password goes to {url} only with `insecure_auth: True`");
            }
            login = Some(Login { user, password: Some(password) });
        }
        Ok(Self { url, login, options })
    }

    pub(super) fn ref_types(&self) -> Vec<String> {
        match &self.options.ref_types {
            Some(kinds) => kinds.iter().map(|kind| kind.to_lowercase()).collect(),
            None => ["branch", "tag", "sha"].map(String::from).to_vec(),
        }
    }

    pub(super) fn refspecs(&self) -> Vec<String> {
        self.options.refspecs.clone().unwrap_or_else(|| REFSPECS.map(String::from).to_vec())
    }

    /// Adds a fetch to a `git` command. Logins go in its environment.
    pub(super) fn fetch(&self, mut git: Command) -> Command {
        let mut settings = ["http.lowSpeedLimit=1", "http.lowSpeedTime=30", "gc.autoDetach=false"]
            .map(String::from)
            .to_vec();
        if !self.options.ssl_verify {
            settings.push("http.sslVerify=false".into());
        }
        if let Some(Login { user, password }) = &self.login {
            let server = self.url.split('/').take(3).collect::<Vec<_>>().join("/");
            settings.extend(
                ["", GIT_HELPER].map(|helper| format!("credential.{server}.helper={helper}")),
            );
            git = git.env("SALAR_GIT_USER", user);
            git = git.env("SALAR_GIT_PASSWORD", password.as_deref().unwrap_or_default());
        }
        if let Some(key) = &self.options.privkey {
            git = git.env("GIT_SSH_COMMAND", SSH).env("SALAR_GIT_IDENTITY", key);
        }
        if let Some(proxy) = &self.options.proxy {
            git = git.env("http_proxy", proxy).env("https_proxy", proxy);
        }
        let git = settings.iter().fold(git, |git, setting| git.arg("-c").arg(setting));
        let words = ["fetch", "--quiet", "--prune", "--no-tags", "--", &self.url];
        self.refspecs().iter().fold(words.iter().fold(git, Command::arg), Command::arg)
    }
}
