//! Programs that hand out credentials, as the clouds' command lines do.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use salar_data::{Context, Map, Result, Value, bail, base64, error, json, map};
use salar_host::{Command, Host};

use super::{Connection, Identity, bearer};
use crate::fields::Fields;

const TIMEOUT: Duration = Duration::from_secs(120);

/// A credential plugin, which is a program that prints a token or a client certificate.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Plugin {
    program: PathBuf,
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
    api_version: String,
    install_hint: Option<String>,
    wants_cluster: bool,
}

/// The credentials that a plugin printed.
pub struct Grant {
    pub authorization: Option<String>,
    pub identity: Option<Identity>,
    pub expires: Option<Timestamp>,
}

impl Plugin {
    /// Reads a kubeconfig's `exec`, or the setting of that name, which spells it as Python would.
    pub fn parse(exec: &Value, folder: Option<&Path>) -> Result<Self> {
        let Some(command) = exec.given("command") else {
            bail!("`exec` must be a map with a `command`")
        };
        let either = |a, b| exec.given(a).or_else(|| exec.given(b));
        let variables = match exec.at("env") {
            Value::Map(map) => {
                map.entries().iter().map(|(name, it)| (name.to_string(), it.to_string())).collect()
            }
            list => {
                list.one_or_many().iter().map(|it| (it.text("name"), it.text("value"))).collect()
            }
        };
        Ok(Self {
            program: folder
                .filter(|_| command.contains('/'))
                .unwrap_or(Path::new(""))
                .join(&command),
            arguments: exec.items("args").iter().map(Value::to_string).collect(),
            variables,
            api_version: either("apiVersion", "api_version")
                .unwrap_or_else(|| "client.authentication.k8s.io/v1beta1".into()),
            install_hint: either("installHint", "install_hint"),
            wants_cluster: exec.at("provideClusterInfo").is_truthy(),
        })
    }

    /// Returns the plugin as a kubeconfig has it.
    pub fn to_kubeconfig(&self) -> Map {
        let variables: Vec<_> = self
            .variables
            .iter()
            .map(|(name, value)| map! { "name" => name, "value" => value })
            .collect();
        // A kubeconfig's relative path would be taken from the kubeconfig's own folder.
        let is_path = self.program.components().count() > 1;
        let program = std::path::absolute(&self.program)
            .ok()
            .filter(|_| is_path)
            .unwrap_or_else(|| self.program.clone());
        map! {
            "apiVersion" => &self.api_version,
            "command" => program,
            "args" => self.arguments.clone(),
            "env" => variables,
            "provideClusterInfo" => self.wants_cluster,
            "interactiveMode" => "Never",
        }
    }

    /// Runs the plugin, and returns the credentials that it prints.
    pub fn run(&self, host: &Host, connection: &Connection) -> Result<Grant> {
        let name = format!("the credential plugin `{}`", self.program.display());
        let spec = map! { "interactive" => false };
        if self.wants_cluster {
            let cluster = map! {
                "server" => &connection.server,
                "certificate-authority-data" => connection.authority.as_deref().map(base64::encode),
                "tls-server-name" => connection.server_name.clone(),
                "insecure-skip-tls-verify" => connection.insecure,
            };
            if let Some(config) = &connection.plugin_config {
                cluster.insert("config", json::load_str(config)?);
            }
            spec.insert("cluster", cluster);
        }
        let question =
            map! { "apiVersion" => &self.api_version, "kind" => "ExecCredential", "spec" => spec };
        let command = self.arguments.iter().fold(Command::program([&self.program]), Command::arg);
        let command =
            self.variables.iter().fold(command, |command, (name, value)| command.env(name, value));
        let command = command
            .env("KUBERNETES_EXEC_INFO", json::dump(&question.into(), &json::Style::default())?);
        let output =
            host.query(&command.timeout(TIMEOUT)).context(|| &name).map_err(|error| match &self
                .install_hint
            {
                Some(hint) => error.hint(hint.trim()),
                None => error,
            })?;
        if output.timed_out {
            bail!("{name} did not answer within {} s", TIMEOUT.as_secs());
        }
        if !output.success() {
            bail!("{name} ended with status {}: {}", output.status, output.stderr_text().trim());
        }
        // What it printed is never quoted: it may be a bare token.
        let printed = str::from_utf8(&output.stdout)
            .map_err(|_| error!("what {name} printed is not UTF-8"))?;
        let status = json::load_str(printed).unwrap_or_default().at("status");
        let pem = |field| status.given(field).map(String::into_bytes);
        let expires = status.given("expirationTimestamp").map(|time| time.parse());
        let grant = Grant {
            authorization: status.given("token").map(|token| bearer(&token)),
            identity: Identity::new(pem("clientCertificateData"), pem("clientKeyData"))
                .context(|| &name)?,
            expires: expires
                .transpose()
                .map_err(|_| error!("{name} gave an unreadable `expirationTimestamp`"))?,
        };
        if grant.authorization.is_none() && grant.identity.is_none() {
            bail!("{name} printed no ExecCredential with a token or a certificate");
        }
        Ok(grant)
    }
}
