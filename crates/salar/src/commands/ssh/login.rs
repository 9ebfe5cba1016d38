use salar_data::{Map, Result, map};
use salar_engine::Job;

use crate::{console, roster};

/// The settings of the hosts whose entries do not have them.
#[derive(clap::Args)]
pub(super) struct Login {
    /// Who logs in [default: root]
    #[arg(long)]
    user: Option<String>,
    /// The private key
    #[arg(long = "priv", value_name = "FILE")]
    key: Option<String>,
    /// Ask for the password. SALAR_SSH_PASSWD can give it too, and SALAR_SSH_PRIV_PASSWD the key's passphrase
    #[arg(long)]
    askpass: bool,
    #[arg(long, hide = true, conflicts_with = "askpass")]
    passwd: Option<String>,
    #[arg(long, hide = true)]
    priv_passwd: Option<String>,
    /// Offer no other key
    #[arg(long)]
    identities_only: bool,
    /// Work through sudo
    #[arg(long)]
    sudo: bool,
    /// Accept an unknown or changed host key
    #[arg(short = 'i', long)]
    ignore_host_keys: bool,
    /// The same, and remember none
    #[arg(long)]
    no_host_keys: bool,
    /// An option for `ssh -o`; repeat it for more
    #[arg(long, value_name = "KEY=VALUE")]
    ssh_option: Vec<String>,
    /// Forwardings for `ssh -R`
    #[arg(long, value_name = "SPEC,...")]
    remote_port_forwards: Option<String>,
    /// Do not probe a quiet connection
    #[arg(long)]
    disable_keepalive: bool,
    /// Probe after this long [default: 60]
    #[arg(long, value_name = "SECONDS")]
    keepalive_interval: Option<u32>,
    /// Give up after this many unanswered probes [default: 3]
    #[arg(long, value_name = "N")]
    keepalive_count_max: Option<u32>,
}

impl Login {
    pub(super) fn settings(&self, job: &Job) -> Result<Map> {
        if self.passwd.is_some() || self.priv_passwd.is_some() {
            log::warn!("other users can read a password on the command line; see --askpass");
        }
        let typed = self.askpass.then(|| console::ask_secret("Password: ")).transpose()?;
        let flags = map! {
            "user" => self.user.clone(),
            "priv" => self.key.clone(),
            "passwd" => typed.or(self.passwd.clone()),
            "priv_passwd" => self.priv_passwd.clone(),
            "identities_only" => self.identities_only.then_some(true),
            "sudo" => self.sudo.then_some(true),
            "ignore_host_keys" => self.ignore_host_keys.then_some(true),
            "no_host_keys" => self.no_host_keys.then_some(true),
            "ssh_options" => Some(self.ssh_option.clone()).filter(|all| !all.is_empty()),
            "remote_port_forwards" => self.remote_port_forwards.clone(),
            "keepalive" => self.disable_keepalive.then_some(false),
            "keepalive_interval" => self.keepalive_interval,
            "keepalive_count_max" => self.keepalive_count_max,
        };
        flags.edit(|entries| entries.retain(|_, value| !value.is_none()));
        let settings = roster::login_settings(job);
        settings.update(&flags);
        Ok(settings)
    }
}
