use salar_data::{Arguments, Result, Str, Value, map};
use salar_engine::{Call, Caller, Function};

use crate::client::{self, Cluster, Plain, Selection, Target};
use crate::connection::{Connect, named_clusters};
use crate::fields::Fields;
use crate::secret;

#[derive(Arguments)]
pub struct Address {
    /// Such as `apps/v1`. If it is left out or null, the kind finds it.
    api_version: Option<Str>,
    /// The object's kind.
    kind: Str,
    /// The object's name.
    name: Str,
    /// Required for a kind that has namespaces.
    namespace: Option<Str>,
}

impl Address {
    pub fn target(&self, cluster: &Cluster) -> Result<Target> {
        cluster.target(&self.api_version, &self.kind, &self.namespace, &self.name)
    }
}

/// Masks a Secret's values for `module.run`, which shows the return as a state's changes.
pub fn shown(cx: &Call, object: Value) -> Value {
    if cx.caller == Caller::ModuleRun { secret::masked(object) } else { object }
}

/// Return an object, or None if it does not exist.
#[derive(Arguments)]
pub struct GetObject {
    #[arg(flatten)]
    address: Address,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for GetObject {
    fn call(self, cx: &Call) -> Result<Value> {
        let cluster = self.connect.cluster(cx)?;
        Ok(shown(cx, cluster.get(&self.address.target(&cluster)?).plain()?.into()))
    }
}

/// Return all the objects of a kind, however many pages they take.
#[derive(Arguments)]
pub struct ListResource {
    /// Such as `apps/v1`. If it is left out or null, the kind finds it.
    api_version: Option<Str>,
    /// The kind.
    kind: Str,
    /// By default, all namespaces.
    namespace: Option<Str>,
    /// Such as `app=web,tier!=cache`.
    label_selector: Option<Str>,
    /// Such as `status.phase=Running`.
    field_selector: Option<Str>,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for ListResource {
    fn call(self, cx: &Call) -> Result<Value> {
        let cluster = self.connect.cluster(cx)?;
        let [namespace, labels, fields] =
            [&self.namespace, &self.label_selector, &self.field_selector]
                .map(|it| it.as_deref().filter(|it| !it.is_empty()));
        let resource = cluster.resource(self.api_version.as_deref(), &self.kind)?;
        Ok(cluster
            .list(&resource, Selection { namespace, labels, fields })
            .plain()?
            .into_iter()
            .map(|it| shown(cx, it))
            .collect())
    }
}

/// Return whether the API server answers and accepts the credentials. If not, the log says why.
#[derive(Arguments)]
pub struct Ping {
    #[arg(flatten)]
    connect: Connect,
}

impl Function for Ping {
    fn call(self, cx: &Call) -> Result<Value> {
        let answer = self.connect.cluster(cx)?.ping();
        Ok(answer.inspect_err(|fault| log::warn!("{}", fault.error)).is_ok().into())
    }
}

/// Return the server's `server_version`, `healthz` and `api_groups`.
#[derive(Arguments)]
pub struct ClusterInfo {
    #[arg(flatten)]
    connect: Connect,
}

impl Function for ClusterInfo {
    fn call(self, cx: &Call) -> Result<Value> {
        let cluster = self.connect.cluster(cx)?;
        let mut groups: Vec<_> = cluster
            .document("/apis")
            .plain()?
            .items("groups")
            .iter()
            .map(|it| it.text("name"))
            .collect();
        groups.sort();
        let health = cluster.text("/healthz").unwrap_or_else(|_| "unavailable".into());
        Ok(map! { "server_version" => cluster.document("/version").plain()?, "healthz" => health, "api_groups" => groups }.into())
    }
}

/// Return the names that `cluster` may have.
#[derive(Arguments)]
pub struct ListClusters;

impl Function for ListClusters {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut names: Vec<_> = named_clusters(cx)?.keys().iter().map(Value::to_string).collect();
        names.sort();
        if !names.iter().any(|name| name == "default") {
            names.insert(0, "default".into());
        }
        Ok(names.into())
    }
}

/// Forget the kinds, credentials and connections of every cluster. They are found again when needed.
#[derive(Arguments)]
pub struct InvalidateCaches;

impl Function for InvalidateCaches {
    fn call(self, cx: &Call) -> Result<Value> {
        client::forget_clients(cx);
        Ok(true.into())
    }
}
