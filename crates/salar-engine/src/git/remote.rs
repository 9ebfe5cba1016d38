//! One entry of `gitfs_remotes` or of the `git` external pillar.

use salar_data::{Map, Result, Str, Value, bail, error};
use salar_host::Command;
use salar_host::credentials::{self, GIT_HELPER, Login};

/// The options that both kinds of entry take. `depth` and `pubkey` are not needed.
const OPTIONS: [&str; 17] = [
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
];
const REFSPECS: [&str; 2] = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"];
const SSH: &str =
    r#"ssh -oBatchMode=yes -oConnectTimeout=30 -oIdentitiesOnly=yes -i "$SALAR_GIT_IDENTITY""#;

pub(super) struct Remote {
    /// Without a login.
    pub url: String,
    login: Option<Login>,
    own: Map,
    opts: Map,
    /// What the names of the settings for all remotes start with.
    prefix: &'static str,
}

/// An entry is an address, or a map of one address to its options.
pub(super) fn entry(entry: &Value) -> Result<(Str, Map)> {
    match entry {
        Value::Str(address) => Ok((address.clone(), Map::new())),
        Value::Map(map) if let Some((address, options)) = map.only_entry() => {
            Ok((address.to_str(), joined(&options)?))
        }
        _ => bail!("a remote is an address, or one address with a list of options below it"),
    }
}

/// A list of maps as one.
pub(super) fn joined(list: &Value) -> Result<Map> {
    list.one_or_many().iter().try_fold(Map::new(), |all, item| {
        all.update(item.as_map().ok_or_else(|| error!("an option is written `- name: value`"))?);
        Ok(all)
    })
}

impl Remote {
    /// `further` are the options of this kind of entry alone.
    pub(super) fn new(
        address: &str,
        own: Map,
        opts: &Map,
        prefix: &'static str,
        further: &[&str],
    ) -> Result<Self> {
        let (url, login) = credentials::split(address);
        let known = || OPTIONS.iter().chain(further).copied().chain(["user"]);
        for key in own.keys().iter().map(Value::to_str) {
            if !known().any(|name| key == name) {
                return Err(error!("the remote {url} has no option `{key}`").suggest(&key, known()));
            }
        }
        let mut remote = Self { url, login, own, opts: opts.shallow_copy(), prefix };
        if remote.text("passphrase").is_some() {
            return Err(error!("salar cannot give ssh the `passphrase` of {}", remote.url)
                .hint("use a key that has none, or ssh-agent"));
        }
        if let Some((user, password)) = remote.text("user").zip(remote.text("password")) {
            if remote.url.starts_with("http://") && !remote.option("insecure_auth").is_truthy() {
                bail!("a password goes to {} only with `insecure_auth: True`", remote.url);
            }
            remote.login = Some(Login { user, password: Some(password) });
        }
        Ok(remote)
    }

    pub(super) fn own(&self, name: &str) -> Option<Value> {
        self.own.get(name)
    }

    pub(super) fn global(&self, name: &str) -> Option<Value> {
        self.opts.get(&format!("{}_{name}", self.prefix))
    }

    pub(super) fn option(&self, name: &str) -> Value {
        self.own(name).or_else(|| self.global(name)).unwrap_or_default()
    }

    /// Unless it is empty.
    pub(super) fn text(&self, name: &str) -> Option<String> {
        Some(self.option(name)).filter(Value::is_truthy).map(|value| value.to_string())
    }

    /// The ref of the environment `base`.
    pub(super) fn base(&self) -> String {
        self.text("base").unwrap_or_else(|| "master".into())
    }

    pub(super) fn list(&self, name: &str, usual: &[&str]) -> Vec<String> {
        match self.option(name) {
            Value::None => usual.iter().map(|item| item.to_string()).collect(),
            list => list.one_or_many().iter().map(Value::to_string).collect(),
        }
    }

    pub(super) fn ref_types(&self) -> Vec<String> {
        let kinds = self.list("ref_types", &["branch", "tag", "sha"]);
        kinds.iter().map(|kind| kind.to_lowercase()).collect()
    }

    pub(super) fn refspecs(&self) -> Vec<String> {
        self.list("refspecs", &REFSPECS)
    }

    /// Adds a fetch to a `git` command. Logins go in its environment.
    pub(super) fn fetch(&self, mut git: Command) -> Command {
        let mut settings = ["http.lowSpeedLimit=1", "http.lowSpeedTime=30", "gc.autoDetach=false"]
            .map(String::from)
            .to_vec();
        if self.option("ssl_verify").as_bool() == Some(false) {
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
        if let Some(key) = self.text("privkey") {
            git = git.env("GIT_SSH_COMMAND", SSH).env("SALAR_GIT_IDENTITY", key);
        }
        if let Some(proxy) = self.text("proxy") {
            git = git.env("http_proxy", &proxy).env("https_proxy", proxy);
        }
        let git = settings.iter().fold(git, |git, setting| git.arg("-c").arg(setting));
        let words = ["fetch", "--quiet", "--prune", "--no-tags", "--", &self.url];
        self.refspecs().iter().fold(words.iter().fold(git, Command::arg), Command::arg)
    }
}
