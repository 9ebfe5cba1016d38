use salar_data::{Arguments, Context, Map, Result, Str, Value, bail, json, list};
use salar_engine::{Call, Function};
use salar_host::Command;

use crate::MasterData;
use crate::keys::{KeyAction, KeySelection, KeyState};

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
        let program = std::env::current_exe().context(|| "cannot find salar's own path")?;
        let mut command = Command::program([program]).arg("ssh").arg("--static").arg("--out=json");
        if let Some(folder) = &cx.settings().process.config_dir {
            command = command.arg("-c").arg(folder);
        }
        let words = kind.into_iter().chain(["--", &self.target, "file.read", &self.path]);
        let output = cx.host.query(&words.fold(command, Command::arg))?;
        match json::load_str(&output.stdout_text()) {
            Ok(Value::Map(answers)) => Ok(answers),
            _ => bail!("`salar ssh` failed: {}", output.stderr_text().trim()),
        }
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
