//! `cmd_yaml` and `cmd_json`: pillar that a command prints.

use std::sync::Arc;
use std::time::Duration;

use salar_data::{Context, Result, Value, bail, json, shell, yaml};
use salar_host::Command;

use crate::{Arguments, Session};

const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Arguments)]
pub(super) struct Source {
    /// `%s` stands for the minion's id.
    command: String,
}

impl Source {
    pub(super) fn yaml(&self, session: &Session) -> Result<Value> {
        let id = session.id();
        // `%s` may stand inside any kind of quotes, so no quoting of ours would be safe.
        let plain = |c: char| c.is_alphanumeric() || "_-.@:+,=".contains(c);
        if self.command.contains("%s") && !id.chars().all(plain) {
            bail!("the id `{id}` has characters that a shell would interpret");
        }
        yaml::load(&printed(session, Command::shell(&self.command.replace("%s", &id)))?)
    }

    /// As in Salt, no shell sees this one.
    pub(super) fn json(&self, session: &Session) -> Result<Value> {
        let words = shell::split(&self.command)?;
        let words = words.iter().map(|word| word.replace("%s", &session.id()));
        json::load(&printed(session, Command::program(words))?)
    }
}

fn printed(session: &Session, command: Command) -> Result<Arc<salar_data::Source>> {
    let output = session.host().query(&command.in_home().timeout(PATIENCE))?;
    if output.timed_out {
        bail!("the command did not end within {PATIENCE:?}");
    }
    if !output.success() {
        bail!("the command ended with status {}: {}", output.status, output.stderr_text().trim());
    }
    let text = String::from_utf8(output.stdout).context(|| "the command's output")?;
    Ok(salar_data::Source::sensitive("the command's output", text))
}
