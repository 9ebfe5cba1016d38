//! The module `kubernetes`, on a real API server and judged with kubectl, and on a mock for what that cannot be made to do.

mod connecting;
mod example;
mod faults;
mod functions;
mod manifests;
mod packaging;
mod pods;
mod pruning;
mod saltext;
mod secrets;
pub mod typed;
mod undoing;
mod updating;
mod waiting;

use std::process::Command;

use serde_json::Value;

use crate::lab::{VARIABLES, is_up, unique_name};
use crate::scratch::{Ran, SALAR, Scratch};

/// A kubeconfig, a certificate or a key of the lab's.
fn lab_file(name: &str) -> String {
    format!("{}/{name}", VARIABLES["LAB_KUBE"])
}

/// One test's dealings with the cluster. In its texts, `@N@` is a name that is its alone, and `@NS@` its namespace.
struct Trial {
    scratch: Scratch,
    name: String,
    namespace: String,
    /// `admin` or `limited`.
    user: &'static str,
    /// The folder of the cluster's kubeconfigs.
    lab: String,
}

impl Trial {
    /// The namespace does not exist yet.
    fn bare() -> Option<Self> {
        let name = unique_name();
        is_up("kube", "LAB_KUBE").then(|| Self {
            scratch: Scratch::new(),
            namespace: format!("{name}-ns"),
            name,
            user: "admin",
            lab: VARIABLES["LAB_KUBE"].clone(),
        })
    }

    fn new() -> Option<Self> {
        Self::bare().inspect(|trial| _ = trial.kubectl("create namespace @NS@").exits(0))
    }

    /// On the cluster whose Pods run.
    fn with_pods() -> Self {
        let mut trial = Self::bare().unwrap();
        trial.lab = VARIABLES
            .get("LAB_PODS")
            .unwrap_or_else(|| panic!("this needs `dev/lab up pods`"))
            .clone();
        trial.kubectl("create namespace @NS@").exits(0);
        trial
    }

    /// All such trials share one namespace.
    fn limited() -> Option<Self> {
        let mut trial = Self::bare()?;
        (trial.namespace, trial.user) = ("limited".into(), "limited");
        Some(trial)
    }

    fn as_both() -> impl Iterator<Item = Self> {
        [Self::new, Self::limited].into_iter().filter_map(|new| new())
    }

    fn expand(&self, text: &str) -> String {
        text.replace("@NS@", &self.namespace).replace("@N@", &self.name)
    }

    fn abbreviate(&self, mut ran: Ran) -> Ran {
        let namespace = if self.user == "admin" {
            self.namespace.clone()
        } else {
            format!("/{}/", self.namespace)
        };
        let short = if self.user == "admin" { "@NS@" } else { "/@NS@/" };
        for text in [&mut ran.stdout, &mut ran.stderr] {
            *text = text.replace(&namespace, short).replace(&self.name, "@N@");
        }
        ran
    }

    fn write(&self, name: &str, text: &str) {
        self.scratch.write(name, &self.expand(text));
    }

    /// As the admin, in the trial's namespace.
    fn kubectl(&self, line: &str) -> Ran {
        let line = format!(
            "--kubeconfig {}/admin.kubeconfig --cache-dir @BASE@/var --namespace @NS@ {line}",
            self.lab
        );
        self.abbreviate(
            self.scratch
                .finish(self.scratch.command(&VARIABLES["LAB_KUBECTL"], &self.expand(&line))),
        )
    }

    /// What kubectl sees, or null.
    #[track_caller]
    fn object(&self, what: &str) -> Value {
        serde_json::from_str(
            &self.kubectl(&format!("get --ignore-not-found -o json {what}")).exits(0).stdout,
        )
        .unwrap_or_default()
    }

    /// The binary, with no connection set.
    fn command(&self, line: &str) -> Command {
        self.scratch.command(SALAR, &self.expand(line))
    }

    fn salar(&self, line: &str) -> Ran {
        let mut command = self.command(line);
        command.env("KUBECONFIG", format!("{}/{}.kubeconfig", self.lab, self.user));
        self.abbreviate(self.scratch.finish(command))
    }

    fn call(&self, line: &str) -> Ran {
        self.salar(&format!("call -c conf --out json kubernetes.{line}"))
    }

    #[track_caller]
    fn returns(&self, line: &str) -> Value {
        self.call(line).exits(0).returned()
    }

    fn apply(&self, tree: &str, flags: &str) -> Ran {
        self.write("states/main.sls", tree);
        self.salar(&format!("call -c conf --out json state.apply main {flags}"))
    }

    /// The result of one state whose source holds `manifests`.
    #[track_caller]
    fn state(&self, function: &str, manifests: &str, arguments: &str, flags: &str) -> Value {
        self.write("states/objects.yaml", manifests);
        self.apply(
            &format!("it: {{kubernetes.{function}: [source: 'salt://objects.yaml', {arguments}]}}"),
            flags,
        )
        .state("it")
    }

    #[track_caller]
    fn present(&self, manifests: &str, arguments: &str) -> Value {
        self.state("manifest_present", manifests, &format!("namespace: @NS@, {arguments}"), "")
    }

    #[track_caller]
    fn plan(&self, manifests: &str, arguments: &str) -> Value {
        self.state(
            "manifest_present",
            manifests,
            &format!("namespace: @NS@, {arguments}"),
            "test=True",
        )
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        if self.user == "admin" {
            self.kubectl("delete --wait=false --ignore-not-found namespace/@NS@ namespace/@N@ crd/widgets.@N@.test");
        }
    }
}

/// Asserts a state's result and which objects it changed.
#[track_caller]
fn gives<'a>(state: &'a Value, result: impl Into<Value>, changed: &[&str]) -> &'a Value {
    let mut keys: Vec<_> = state["changes"]
        .as_object()
        .unwrap()
        .keys()
        .map(|key| key.rsplit('/').next().unwrap())
        .collect();
    keys.sort();
    assert_eq!((&state["result"], &keys[..]), (&result.into(), changed), "{state:#}");
    state
}

#[track_caller]
fn mentions(state: &Value, text: &str) {
    assert!(state["comment"].as_str().unwrap().contains(text), "no {text:?} in {state:#}");
}

fn config_map(name: &str, data: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: '{name}'}}, data: {{{data}}}}}\n"
    )
}

const NAMESPACE: &str = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: '@NS@'}}\n";

const DEPLOYMENT: &str = "---
apiVersion: apps/v1
kind: Deployment
metadata: {name: '@N@'}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: 'nginx:1', ports: [{containerPort: 80}]}]
";

const DEFINITION: &str = "---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: 'widgets.@N@.test'}
spec:
  group: '@N@.test'
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}
";

const WIDGET: &str =
    "---\n{apiVersion: '@N@.test/v1', kind: Widget, metadata: {name: one}, spec: {size: 1}}\n";
