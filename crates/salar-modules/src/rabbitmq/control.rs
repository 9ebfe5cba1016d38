//! Running `rabbitmqctl`. Secrets go to it on its input.

use salar_data::{Arguments, Map, Prerequisite, Result, Str, Value, json};
use salar_host::Host;

use crate::support::Program;
use crate::support::arguments::given;

/// The status with which the programs say that the server is not there.
const UNAVAILABLE: i32 = 69;

#[derive(Arguments)]
pub struct Control {
    /// The user to run RabbitMQ's programs as.
    runas: Option<Str>,
}

pub fn vhost(name: &str) -> Prerequisite {
    Prerequisite::other("RabbitMQ virtual host", name)
}

impl Control {
    fn tool(&self, name: &str, words: &[&str]) -> Program {
        Program::new([name, "--quiet"])
            .args(words)
            .env("LC_ALL", "C.UTF-8")
            .with(|it| it.in_home())
            .runas(given(&self.runas))
    }

    pub fn program(&self, words: &[&str]) -> Program {
        self.tool("rabbitmqctl", words)
    }

    pub fn plugins(&self, words: &[&str]) -> Program {
        self.tool("rabbitmq-plugins", words)
    }

    pub fn ask(&self, host: &Host, words: &[&str]) -> Result<Value> {
        let output = self.program(&[&["--formatter=json"], words].concat()).query(host)?;
        if output.status == UNAVAILABLE {
            let said = output.stderr_text().lines().next().unwrap_or_default().to_owned();
            return Err(salar_data::error!("cannot reach RabbitMQ: {said}")
                .missing(Prerequisite::other("service", "rabbitmq")));
        }
        json::load_str(&Program::stdout("rabbitmqctl", output)?)
    }

    /// Returns the rows of a listing by one of their columns, which they lose.
    pub fn table(&self, host: &Host, words: &[&str], key: &str) -> Result<Map> {
        let rows = self.ask(host, words)?.one_or_many();
        Ok(rows.iter().filter_map(|row| Some((row.as_map()?.remove(key)?, row))).collect())
    }

    pub fn users(&self, host: &Host) -> Result<Map> {
        Ok(self
            .table(host, &["list_users"], "user")?
            .entries()
            .into_iter()
            .map(|(name, row)| (name, row.get("tags")))
            .collect())
    }

    pub fn permissions(&self, host: &Host, user: &str) -> Result<Map> {
        self.table(host, &["list_user_permissions", "--", user], "vhost")
    }

    pub fn vhosts(&self, host: &Host) -> Result<Map> {
        self.table(host, &["list_vhosts"], "name")
    }

    /// Tells whether a plugin is enabled, by name or as what another needs.
    pub fn has_plugin(&self, host: &Host, name: &str) -> Result<bool> {
        Ok(self
            .plugins(&["list", "--minimal", "--implicitly-enabled"])
            .read(host)?
            .lines()
            .any(|line| line.trim() == name))
    }
}
