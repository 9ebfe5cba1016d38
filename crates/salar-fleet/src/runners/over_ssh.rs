//! The runners of `manage` that reach the hosts of the roster through `salar ssh`.

use salar_data::{Arguments, Context, Map, Result, Str, Value, bail, json, list};
use salar_engine::{Call, Function};
use salar_host::{Command, Output};

use crate::MasterData;
use crate::fields::Fields;
use crate::keys::{KeyAction, KeySelection, KeyState};

/// Starts a command line of `salar ssh` with this master's configuration.
fn salar_ssh(cx: &Call) -> Result<Command> {
    let program = std::env::current_exe().context(|| "cannot find salar's own path")?;
    let command = Command::program([program]).arg("ssh").arg("--static").arg("--out=json");
    let folder = cx.settings().process.config_dir.iter();
    Ok(folder.fold(command, |command, folder| command.arg("-c").arg(folder)))
}

/// Returns what `salar ssh` has printed for each host.
fn answers(output: &Output) -> Result<Map> {
    match json::load_str(&output.stdout_text()) {
        Ok(Value::Map(answers)) => Ok(answers),
        _ => bail!("`salar ssh` failed: {}", output.stderr_text().trim()),
    }
}

/// Accept each waiting key that the roster's host of that name shows over SSH. Return the hosts that were accepted, and the
/// others with the reason.
#[derive(Arguments)]
pub struct SafeAccept {
    /// The hosts of the roster.
    target: Str,
    /// `glob`, `list` or `pcre`.
    #[arg(default = "glob")]
    tgt_type: Str,
    /// Where a minion has its public key.
    #[arg(default = "/etc/salt/pki/minion/minion.pub")]
    path: Str,
}

impl SafeAccept {
    /// Returns what each host has in the file, or why it could not be read.
    fn shown(&self, cx: &Call) -> Result<Map> {
        let kind = match self.tgt_type.as_str() {
            "glob" => None,
            "list" => Some("-L"),
            "pcre" => Some("-E"),
            other => bail!("`tgt_type` must be glob, list or pcre, not `{other}`"),
        };
        let words = kind.into_iter().chain(["--", &self.target, "file.read", &self.path]);
        answers(&cx.host.query(&words.fold(salar_ssh(cx)?, Command::arg))?)
    }
}

impl Function for SafeAccept {
    fn call(self, cx: &Call) -> Result<Value> {
        let (master_data, accepted, refused) = (MasterData::of(cx)?, Map::new(), Map::new());
        for (id, shown) in self.shown(cx)?.entries().iter() {
            let (id, shown) = (id.to_string(), shown.to_str());
            match master_data.keys.read(KeyState::Pending, &id)? {
                None if master_data.keys.has(KeyState::Accepted, &id) => continue,
                None => refused.insert(id, "no key of that name is waiting"),
                Some(_) if !shown.starts_with("-----BEGIN") => refused.insert(id, shown),
                Some(key) if key.trim() != shown.trim() => {
                    refused.insert(id, "the host has another key than the one that is waiting")
                }
                Some(_) => {
                    cx.host_mut()?;
                    let chosen = KeySelection([(KeyState::Pending, vec![id.clone()])].into());
                    master_data.change_keys(KeyAction::Accept, &chosen)?;
                    accepted.insert(id, true)
                }
            };
        }
        Ok(list![accepted, refused].into())
    }
}

/// Run Salt's bootstrap script, or another, on hosts of the roster. Return what `cmd.script` gives on each.
#[derive(Arguments)]
#[arg(refuse(version = "name it in `script_args`, as in `stable 3008`"))]
#[arg(inert(
    tmp_dir = "The script is kept in a private temporary folder.",
    http_backend = "salar has one HTTP client."
))]
pub struct Bootstrap {
    /// The address of the script, which each host fetches.
    #[arg(
        default = "https://github.com/saltstack/salt-bootstrap/releases/latest/download/bootstrap-salt.sh"
    )]
    script: Str,
    /// The hosts, with commas between them.
    hosts: Vec<Str>,
    /// The script's arguments.
    #[arg(default)]
    script_args: Str,
    /// The kind of roster.
    roster: Option<Str>,
    /// Who logs in, where the roster does not say.
    ssh_user: Option<Str>,
    /// The password, where the roster has none.
    ssh_password: Option<Str>,
    /// The private key, where the roster names none.
    ssh_priv_key: Option<Str>,
}

impl Function for Bootstrap {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut command = salar_ssh(cx)?;
        for (flag, value) in
            [("roster", self.roster), ("user", self.ssh_user), ("priv", self.ssh_priv_key)]
        {
            command = value.iter().fold(command, |it, value| it.arg(format!("--{flag}={value}")));
        }
        if let Some(password) = self.ssh_password {
            command = command.env("SALAR_SSH_PASSWD", password.as_str());
        }
        let hosts = self.hosts.join(",");
        let (source, args) =
            (format!("source={}", self.script), format!("args={}", self.script_args));
        let words = ["-L", "--no-parse=source,args", "--", &hosts, "cmd.script", &source, &args];
        let output = cx.host_mut()?.run(&words.into_iter().fold(command, Command::arg))?;
        let answers = answers(&output)?;
        for id in
            hosts.split(',').map(str::trim).filter(|id| !id.is_empty() && !answers.contains(id))
        {
            answers.insert(id, "it is not in the roster");
        }
        if !output.success()
            || answers.entries().values().any(|it| it.raw("retcode").as_int() != Some(0))
        {
            cx.set_retcode(1);
        }
        Ok(answers.into())
    }
}
