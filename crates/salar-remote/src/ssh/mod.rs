//! Reaching a machine through the system's `ssh`. `docs/ssh.md` is the manual.

pub mod askpass;
mod client;
pub(crate) mod shell;
mod url;

use std::time::Duration;

pub use client::Output;
use salar_config::{MachineSettings, Overrides};
use salar_data::{Args, Arguments, Map, Reader, Result, bail};

/// An SSH host, and how to log in to it. The type has no `Debug`, because it holds secrets.
pub struct Ssh {
    id: String,
    settings: Settings,
}

/// Salt's settings of a host. What is not given is left to the configuration of `ssh`.
#[derive(Arguments)]
#[arg(refuse(
    cmd_umask = "set `umask` on the states that need it",
    set_path = "set PATH on the host, or with the `environ.setenv` state",
    ssh_pre_flight = "the host needs no preparation; for anything else, use a state",
    ssh_pre_flight_args = "there is no pre-flight script",
    ssh_pre_hook = "set the environment with the `environ.setenv` state",
    mine_functions = "only minions publish to the mine",
    winrm = "salar manages only Linux"
))]
#[arg(inert(relenv = "No Python is needed."))]
struct Settings {
    /// Its name or address.
    host: String,
    /// The port.
    port: Option<u16>,
    /// Who logs in.
    user: Option<String>,
    /// The password, which sudo gets too.
    passwd: Option<String>,
    /// The file of a private key, or `agent-forwarding` for the keys of an agent.
    #[arg(name = "priv")]
    key: Option<String>,
    /// That key's passphrase.
    priv_passwd: Option<String>,
    /// Offer no other key.
    #[arg(default)]
    identities_only: bool,
    /// Work through sudo.
    #[arg(default)]
    sudo: bool,
    /// As whom.
    #[arg(default = "root")]
    sudo_user: String,
    /// Give sudo a terminal, for `requiretty`. That needs `script` on the host.
    #[arg(default)]
    tty: bool,
    /// How long logging in may take.
    #[arg(default = 30)]
    timeout: Duration,
    /// Where the host's key is listed.
    known_hosts_file: Option<String>,
    /// Accept and remember an unknown host key, and tolerate a changed one.
    #[arg(default)]
    ignore_host_keys: bool,
    /// Accept any host key, and remember none.
    #[arg(default)]
    no_host_keys: bool,
    /// The file that `ssh` reads in place of its usual configuration.
    config_file: Option<String>,
    /// Options for `ssh -o`. They win over all else.
    ssh_options: Vec<String>,
    /// Forwardings for `ssh -R`, separated by commas.
    remote_port_forwards: Option<String>,
    /// Probe a quiet connection.
    #[arg(default = true)]
    keepalive: bool,
    /// After how many seconds.
    #[arg(default = 60)]
    keepalive_interval: u32,
    /// How many probes may go unanswered.
    #[arg(default = 3)]
    keepalive_count_max: u32,
    /// The folder in which the agent's own folder goes.
    thin_dir: Option<String>,
    /// Further grains.
    #[arg(default)]
    grains: Map,
    /// Further settings of the agent.
    #[arg(default)]
    minion_opts: Map,
}

impl Ssh {
    /// Describes a host from Salt's settings for it, as in a roster. Nothing connects yet.
    pub fn new(id: &str, settings: &Map) -> Result<Self> {
        if let Some(why) = settings.get("unsupported") {
            bail!("salar cannot reach this host as its entry asks: {why}");
        }
        let settings: Settings = Reader::parse(Args::from_map(settings))?;
        let Settings { host, user, passwd, sudo_user, thin_dir, .. } = &settings;
        // `ssh` puts these two in the shell commands of a proxy.
        for (name, word) in [("host", Some(host)), ("user", user.as_ref())] {
            let plain = |c: char| c.is_alphanumeric() || "._-:@%+[]/\\".contains(c);
            if word.is_some_and(|it| it.is_empty() || it.starts_with('-') || !it.chars().all(plain))
            {
                bail!("`{name}` is not a valid name");
            }
        }
        let lines = [
            ("passwd", passwd.as_ref()),
            ("priv_passwd", settings.priv_passwd.as_ref()),
            ("sudo_user", Some(sudo_user)),
            ("thin_dir", thin_dir.as_ref()),
        ];
        if let Some((name, _)) =
            lines.iter().find(|(_, text)| text.is_some_and(|text| text.contains(['\n', '\0'])))
        {
            bail!("`{name}` must be one line");
        }
        if thin_dir.as_ref().is_some_and(|folder| !folder.starts_with('/')) {
            bail!("`thin_dir` must be an absolute path");
        }
        if settings.timeout.is_zero() {
            bail!("`timeout` must be more than zero");
        }
        Ok(Self { id: id.into(), settings })
    }

    /// Describes a host from `ssh://[USER@]HOST[:PORT][?SETTING=VALUE&...]`, laid over `settings`.
    /// The host is the id.
    pub fn from_url(url: &str, settings: &Map) -> Result<Self> {
        let (settings, own) = (settings.shallow_copy(), url::parse(url)?);
        settings.update(&own);
        Self::new(&own.get("host").unwrap_or_default().to_str(), &settings)
    }

    /// Has each login make a connection of its own, and never use one that `ssh` keeps open.
    pub fn unshared(mut self, timeout: Duration) -> Self {
        self.settings.ssh_options.insert(0, "ControlPath=none".into());
        self.settings.timeout = self.settings.timeout.min(timeout);
        self
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn server(&self) -> String {
        let port = self.settings.port.map(|port| format!(", port {port}"));
        format!("sshd at {}{}", self.settings.host, port.unwrap_or_default())
    }

    /// Returns what the host's entry lays over the agent's settings, and the grains that it gives.
    pub(crate) fn agent_settings(&self) -> (Overrides, Map) {
        let mut settings = Overrides::for_agent(&self.settings.minion_opts);
        let grains = settings.take(MachineSettings::GRAINS).unwrap_or_default();
        let grains = grains.as_map().map(Map::shallow_copy).unwrap_or_default();
        grains.update(&self.settings.grains);
        (settings, grains)
    }
}

#[cfg(test)]
mod tests {
    use salar_data::map;

    use super::*;

    #[test]
    fn bad_settings_are_refused_by_name() {
        for (settings, expected) in [
            (map! { "host" => "-oProxyCommand=x" }, "`host` is not a valid name"),
            (map! { "host" => "a", "user" => "b;c" }, "`user` is not a valid name"),
            (map! { "host" => "a", "passwd" => "b\nc" }, "`passwd` must be one line"),
            (map! { "host" => "a", "thin_dir" => "here" }, "`thin_dir` must be an absolute"),
            (map! { "host" => "a", "port" => 70000 }, "argument `port`"),
            (map! { "host" => "a", "prot" => 22 }, "there is no argument `prot`"),
            (map! { "host" => "a", "winrm" => true }, "`winrm` is not supported"),
            (map! { "user" => "a" }, "`host` is required"),
        ] {
            let error = Ssh::new("id", &settings).err().unwrap().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
