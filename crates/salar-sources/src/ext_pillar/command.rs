//! `cmd_yaml` and `cmd_json`: pillar that a command prints.

use std::sync::Arc;
use std::time::Duration;

use salar_data::{Arguments, Result, Str, Value, bail, json, shell, yaml};
use salar_engine::Scope;
use salar_host::Command;

const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Arguments)]
pub(super) struct Source {
    /// `%s` stands for the minion's id.
    command: String,
}

impl Source {
    fn id(&self, scope: &Scope) -> Result<Str> {
        let id = scope.id();
        if self.command.contains("%s") && id.starts_with('-') {
            bail!("the id `{id}` would be taken for an option");
        }
        Ok(id)
    }

    pub(super) fn yaml(&self, scope: &Scope) -> Result<Value> {
        let id = self.id(scope)?;
        // `%s` may stand inside any kind of quotes, so no quoting of ours would be safe.
        let plain = |c: char| c.is_alphanumeric() || "_-.@:+,=".contains(c);
        if self.command.contains("%s") && !id.chars().all(plain) {
            bail!("the id `{id}` has characters that a shell would interpret");
        }
        yaml::load(&printed(scope, Command::shell(&self.command.replace("%s", &id)))?)
    }

    /// Runs the command of `cmd_json`. As in Salt, no shell reads it.
    pub(super) fn json(&self, scope: &Scope) -> Result<Value> {
        let (words, id) = (shell::split(&self.command)?, self.id(scope)?);
        let words = words.iter().map(|word| word.replace("%s", &id));
        json::load(&printed(scope, Command::program(words))?)
    }
}

fn printed(scope: &Scope, command: Command) -> Result<Arc<salar_data::Source>> {
    let output = scope.host().query(&command.in_home().timeout(TIMEOUT))?;
    if output.timed_out {
        bail!("the command did not end within {TIMEOUT:?}");
    }
    if !output.success() {
        bail!("the command ended with status {}: {}", output.status, output.stderr_text().trim());
    }
    salar_data::Source::decode("the command's output", output.stdout, true)
}
