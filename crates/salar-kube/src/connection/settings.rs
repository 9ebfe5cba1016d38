//! Connection settings, from arguments, a named cluster, the environment, configuration and pillar.

use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use salar_data::{
    Arguments, FromValue, Map, Parameter, Reader, Result, Role, Value, bail, error, map,
};
use salar_engine::Scope;
use salar_host::Host;

use super::kubeconfig::Kubeconfig;
use super::{Connection, Identity, Plugin, User, basic, read};

/// This table has each setting, with the environment variables that give it.
const SETTINGS: &[(&str, &[&str])] = &[
    ("kubeconfig", &["KUBE_CONFIG_PATH", "KUBECONFIG", "K8S_AUTH_KUBECONFIG"]),
    ("kubeconfig-data", &[]),
    ("context", &["KUBE_CTX", "K8S_AUTH_CONTEXT"]),
    ("host", &["K8S_AUTH_HOST"]),
    ("in_cluster", &["K8S_AUTH_IN_CLUSTER"]),
    ("api_key", &["K8S_AUTH_API_KEY"]),
    ("api_key_prefix", &["K8S_AUTH_API_KEY_PREFIX"]),
    ("username", &["K8S_AUTH_USERNAME"]),
    ("password", &["K8S_AUTH_PASSWORD"]),
    ("client_cert", &["K8S_AUTH_CERT_FILE"]),
    ("client_key", &["K8S_AUTH_KEY_FILE"]),
    ("exec", &[]),
    ("ca_cert", &["K8S_AUTH_SSL_CA_CERT"]),
    ("verify_ssl", &["K8S_AUTH_VERIFY_SSL"]),
    ("proxy", &["K8S_AUTH_PROXY"]),
    ("no_proxy", &["K8S_AUTH_NO_PROXY"]),
    ("proxy_headers", &[]),
    ("persist_config", &[]),
    ("request_timeout", &[]),
    ("retry_timeout", &[]),
];

/// The settings that name a server. Of several in one place, the first counts.
const SERVERS: [&str; 4] = ["kubeconfig", "kubeconfig-data", "host", "in_cluster"];
/// The settings that say who speaks, likewise.
const USERS: [&str; 4] = ["api_key", "username", "client_cert", "exec"];
const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const CONFINED_TIMEOUT: Duration = Duration::from_secs(30);
const RETRY_TIMEOUT: Duration = Duration::from_secs(60);

/// The arguments that every state and function has. They can be given only by name.
#[derive(Default)]
pub struct Connect {
    cluster: Option<String>,
    given: Map,
}

impl Arguments for Connect {
    const DOC: &'static str = "";

    fn describe(out: &mut Vec<Parameter>) {
        let optional = Role::Optional { default: "" };
        let rows = [
            ("cluster", "text", optional, "An entry of `kubernetes.clusters`."),
            ("kubeconfig", "path", optional, "A kubeconfig file."),
            ("context", "text", optional, "By default, the kubeconfig's current one."),
            (
                "connection",
                "map",
                Role::Extra,
                "Any other [connection setting](../kubernetes.md#connecting).",
            ),
        ];
        out.extend(rows.map(|(name, kind, role, doc)| Parameter {
            is_secret: false,
            name,
            aliases: &[],
            doc,
            kind,
            spelling: salar_data::yaml::Spelling::Yaml,
            role,
        }));
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        let cluster = reader.take_named("cluster").filter(is_set).map(|name| name.to_string());
        let given = layer(|name, _| reader.take_named(name));
        given.update(&layer(|name, _| reader.take_named(&name.replace('-', "_"))));
        if let [first, second, ..] = servers(&given)?[..] {
            bail!("`{first}` and `{second}` each name a server; give one");
        }
        if let [first, second, ..] =
            USERS.iter().filter(|it| given.contains(it)).collect::<Vec<_>>()[..]
        {
            bail!("`{first}` and `{second}` each name a user; give one");
        }
        Ok(Self { cluster, given })
    }
}

impl Connect {
    /// Returns the arguments that this was read from.
    pub fn arguments(&self) -> Map {
        let all = self.given.shallow_copy();
        all.insert("cluster", self.cluster.clone());
        all
    }
}

fn is_set(value: &Value) -> bool {
    !value.is_none() && *value != ""
}

fn layer(mut find: impl FnMut(&str, &[&str]) -> Option<Value>) -> Map {
    SETTINGS
        .iter()
        .filter_map(|(name, variables)| Some((*name, find(name, variables).filter(is_set)?)))
        .collect()
}

fn switch(settings: &Map, name: &str) -> Result<Option<bool>> {
    let read = |value: Value| match value.to_str().trim().to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(error!("the setting `{name}` must be true or false")),
    };
    settings.get(name).map(read).transpose()
}

fn seconds(settings: &Map, name: &str) -> Result<Option<Duration>> {
    let time = settings.get(name).map(Duration::from_value).transpose();
    time.map_err(|error| error.context(format_args!("the setting `{name}`")))
}

fn servers(layer: &Map) -> Result<Vec<&'static str>> {
    let is_inside = switch(layer, "in_cluster")? == Some(true);
    let is_named =
        |name: &&str| if *name == "in_cluster" { is_inside } else { layer.contains(name) };
    Ok(SERVERS.into_iter().filter(is_named).collect())
}

/// Returns each `kubernetes.NAME` under its `NAME`, for the three places that have them: the
/// configuration, pillar, and the master's configuration in pillar.
fn configuration(scope: &Scope) -> Result<[Map; 3]> {
    let pillar = scope.pillar()?;
    let master = pillar.get("master").and_then(|it| it.as_map().cloned()).unwrap_or_default();
    let of_kubernetes = |place: Map| -> Map {
        let names = SETTINGS.iter().map(|(name, _)| *name).chain(["clusters"]);
        names.filter_map(|name| Some((name, place.get(&format!("kubernetes.{name}"))?))).collect()
    };
    Ok([scope.settings().modules.kubernetes.clone(), of_kubernetes(pillar), of_kubernetes(master)])
}

/// Returns the setting `kubernetes.clusters` from the first place that has it.
pub fn named_clusters(scope: &Scope) -> Result<Map> {
    let clusters = configuration(scope)?
        .iter()
        .find_map(|place| place.get("clusters").filter(is_set))
        .map_or_else(|| Ok(Map::new()), Map::from_value);
    clusters.map_err(|error| error.context("the setting `kubernetes.clusters`"))
}

fn named_cluster(scope: &Scope, name: &str) -> Result<Map> {
    let clusters = named_clusters(scope)?;
    let entry = match clusters.get(name) {
        Some(entry) => {
            Map::from_value(entry).map_err(|it| it.context(format_args!("the cluster `{name}`")))?
        }
        None if name == "default" => Map::new(),
        None => {
            let known: Vec<_> = clusters.keys().iter().map(|key| format!("`{key}`")).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            bail!("there is no cluster `{name}`: `kubernetes.clusters` has {known}");
        }
    };
    read_entry(name, &entry)
}

fn read_entry(name: &str, entry: &Map) -> Result<Map> {
    let bare = |key: &Value| {
        key.to_str().trim_start_matches("kubernetes.").replace("kubeconfig_", "kubeconfig-")
    };
    let entry: Map = entry.entries().iter().map(|(key, value)| (bare(key), value)).collect();
    let names = || SETTINGS.iter().map(|(name, _)| *name);
    // A misspelt `kubeconfig` would send the work to the default cluster.
    if let Some(key) = entry.keys().iter().find(|key| names().all(|name| **key != name)) {
        return Err(error!("the cluster `{name}` has an unknown setting `{key}`")
            .suggest(&key.to_str(), names()));
    }
    Ok(layer(|name, _| entry.get(name)))
}

/// The settings of the one cluster of a job that is confined, the strongest first, and how long it may be silent.
#[derive(Default)]
struct Confined(OnceLock<(Vec<Map>, Duration)>);

/// Makes the job work on this cluster and no other. Fails unless the cluster answers within the
/// `timeout` among its settings.
pub fn confine(scope: &Scope, settings: &Map) -> Result<()> {
    let id = scope.id();
    let settings = settings.shallow_copy();
    let timeout = seconds(&settings, "timeout")?.unwrap_or(CONFINED_TIMEOUT);
    settings.remove("timeout");
    let settings = read_entry(&id, &settings)?;
    if servers(&settings)?.is_empty() {
        bail!("the cluster `{id}` names no server: give `kubeconfig`, `host` or `in_cluster`");
    }
    scope.cache::<Confined>().0.get_or_init(|| (vec![settings], timeout));
    let cluster = Connect::default().cluster(scope)?;
    cluster.until(Instant::now() + timeout).ping().map_err(|fault| fault.error)
}

/// Returns the settings with which a minion reaches its own cluster, for [`confine_as_manager`].
pub fn manager_settings(scope: &Scope) -> Result<Vec<Map>> {
    Connect::default().layers(scope)
}

/// Makes the job work on its manager's cluster and no other.
pub fn confine_as_manager(scope: &Scope, settings: Vec<Map>) {
    scope.cache::<Confined>().0.get_or_init(|| (settings, CONFINED_TIMEOUT));
}

impl Connect {
    /// Returns the settings of each place that they can come from, the strongest first.
    fn layers(&self, scope: &Scope) -> Result<Vec<Map>> {
        if let Some((own, _)) = scope.cache::<Confined>().0.get() {
            if self.cluster.is_some() || !self.given.is_empty() {
                bail!("`{}` is one cluster, and takes no connection arguments", scope.id());
            }
            return Ok(own.clone());
        }
        let named = self
            .cluster
            .as_ref()
            .map(|name| named_cluster(scope, name))
            .transpose()?
            .unwrap_or_default();
        let configured = configuration(scope)?;
        let variable = |name: &&str| scope.host().env(name).filter(|it| !it.is_empty());
        let environment =
            layer(|_, variables| variables.iter().find_map(variable).map(Value::from));
        let stands_alone = !servers(&named)?.is_empty();
        let mut layers = vec![self.given.clone(), named];
        if !stands_alone {
            layers.push(environment);
            layers.extend(configured.map(|place| layer(|name, _| place.get(name))));
        }
        Ok(layers)
    }

    /// Merges the settings of all places into one connection, and reads the kubeconfig if one is
    /// named.
    pub fn resolve(&self, scope: &Scope) -> Result<Connection> {
        let host = scope.host();
        let mut layers = self.layers(scope)?;
        let mut named: Vec<_> =
            layers.iter().map(|it| Ok(servers(it)?.first().copied())).collect::<Result<_>>()?;
        // A named cluster that lacks its server is a mistake, which must not lead to another cluster.
        let is_guessed = named.iter().all(Option::is_none)
            && !is_in_pod(host, &layers)
            && scope.settings().modules.home_kubeconfig == Some(true)
            && self.cluster.as_deref().is_none_or(|name| name == "default")
            && host
                .env("HOME")
                .is_some_and(|home| host.exists(Path::new(&home).join(".kube/config")));
        if is_guessed {
            layers.push(map! { "kubeconfig" => "~/.kube/config" });
            named.push(Some("kubeconfig"));
        }
        let (place, way) = match named
            .iter()
            .enumerate()
            .find_map(|(place, way)| Some((place, (*way)?)))
        {
            Some(found) => found,
            None if is_in_pod(host, &layers) => (layers.len() - 1, "in_cluster"),
            None => {
                return Err(error!("no Kubernetes cluster is configured").hint(
                    "set KUBECONFIG, or `kubernetes.kubeconfig` or `kubernetes.host` in the configuration or pillar",
                ));
            }
        };
        let server = layers[place].get(way).unwrap_or_default();
        let settings = Map::new();
        let mut user = None;
        for (index, layer) in layers.iter().enumerate().rev() {
            let is_for_another = named[index].is_some() && layer.get(way).as_ref() != Some(&server);
            if index <= place || !is_for_another && way == "host" {
                settings.update(layer);
                user = USERS.into_iter().find(|it| layer.contains(it)).or(user);
            } else {
                // Credentials stay with their server. The context does not, so that a stray
                // KUBECONFIG cannot swap the configured one for its own current one.
                let general = [
                    "context",
                    "request_timeout",
                    "retry_timeout",
                    "proxy",
                    "no_proxy",
                    "proxy_headers",
                    "verify_ssl",
                ];
                let general = &general[..if is_for_another { 3 } else { general.len() }];
                settings.update(
                    &general.iter().filter_map(|name| Some((*name, layer.get(name)?))).collect(),
                );
            }
        }
        let context = settings.get("context").map(|name| name.to_string());
        let mut connection = match way {
            "kubeconfig" => Kubeconfig::read(host, &server.to_str())?.connection(host, context)?,
            "kubeconfig-data" => Kubeconfig::decode(&server)?.connection(host, context)?,
            _ if self.given.contains("context") => {
                bail!("`context` needs a kubeconfig, and `{way}` is in use")
            }
            "host" => Connection { server: server.to_string(), ..Connection::default() },
            _ => from_inside(host)?,
        };
        adjust(&mut connection, host, &settings, user)?;
        connection.is_guessed = is_guessed;
        let confined = scope.cache::<Confined>().0.get().map(|(_, timeout)| *timeout);
        connection.timeout = connection.timeout.or(confined);
        Ok(connection)
    }
}

fn is_in_pod(host: &Host, layers: &[Map]) -> bool {
    let is_denied = layers.iter().any(|layer| layer.contains("in_cluster"));
    !is_denied && host.env("KUBERNETES_SERVICE_HOST").is_some()
}

fn from_inside(host: &Host) -> Result<Connection> {
    let [Some(address), Some(port)] =
        ["HOST", "PORT"].map(|it| host.env(&format!("KUBERNETES_SERVICE_{it}")))
    else {
        bail!(
            "`in_cluster` needs KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT, which a Pod has"
        );
    };
    let folder = Path::new(SERVICE_ACCOUNT);
    let address = if address.contains(':') { format!("[{address}]") } else { address };
    Ok(Connection {
        server: format!("https://{address}:{port}"),
        authority: Some(read(host, &folder.join("ca.crt"), "service account's file")?),
        user: User { token_file: Some(folder.join("token")), ..User::default() },
        ..Connection::default()
    })
}

/// Lays the settings over what the kubeconfig or the Pod gave. `user` names the setting that
/// supplies the credentials.
fn adjust(
    connection: &mut Connection,
    host: &Host,
    settings: &Map,
    user: Option<&str>,
) -> Result<()> {
    let text = |name| settings.get(name).map(|value| value.to_string());
    let pem = |name| match text(name) {
        Some(text) if text.contains("-----BEGIN") => Ok(Some(text.into_bytes())),
        path => path.map(|path| read(host, path.as_ref(), &format!("`{name}`"))).transpose(),
    };
    if settings.get("proxy_headers").is_some_and(|it| it.is_truthy()) {
        return Err(error!("the setting `proxy_headers` is not supported")
            .hint("put credentials in the proxy's address"));
    }
    if let Some(way) = user {
        let mut user = User::default();
        let value = text(way).unwrap_or_default();
        match way {
            "api_key" => {
                let prefix = text("api_key_prefix").unwrap_or_else(|| "Bearer".into());
                user.authorization = Some(format!("{prefix} {}", value.trim()));
            }
            "username" => {
                user.authorization = Some(basic(&value, &text("password").unwrap_or_default()))
            }
            "client_cert" => {
                user.identity = Identity::new(pem("client_cert")?, pem("client_key")?)?
            }
            _ => user.plugin = Some(Plugin::parse(&settings.get(way).unwrap_or_default(), None)?),
        }
        connection.user = user;
    }
    connection.authority = pem("ca_cert")?.or(connection.authority.take());
    connection.insecure =
        switch(settings, "verify_ssl")?.map_or(connection.insecure, |verify| !verify);
    connection.proxy = text("proxy").or(connection.proxy.take());
    connection.no_proxy = text("no_proxy");
    connection.retry_timeout = seconds(settings, "retry_timeout")?.unwrap_or(RETRY_TIMEOUT);
    connection.timeout = seconds(settings, "request_timeout")?;
    if connection.timeout.is_some_and(|it| it.is_zero()) {
        bail!("the setting `request_timeout` must be more than zero");
    }
    Ok(())
}
