//! `kubernetes.manifest_present` beside `kubectl apply --server-side` and saltext.kubernetes, on the lab's API server.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::Result;
use crate::measure::Cost;

const EACH: usize = 100;
const ROUNDS: usize = 7;
/// A round takes Salt most of a minute, and its times scatter little.
const SALT_ROUNDS: usize = 1;

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Salt,
    Kubectl,
    Salar,
}

struct Bench<'a> {
    salar: &'a Path,
    salt_call: &'a Path,
    kubectl: PathBuf,
    base: &'a Path,
}

fn manifests(release: usize) -> String {
    let pair = |n| {
        format!(
            "---
apiVersion: v1
kind: ConfigMap
metadata:
  name: app{n}
data:
  release: r{release}
  app.conf: |
    listen 8080
    workers {n}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app{n}
  labels: {{app: app{n}}}
spec:
  replicas: 2
  selector:
    matchLabels: {{app: app{n}}}
  template:
    metadata:
      labels: {{app: app{n}}}
    spec:
      containers:
        - name: app
          image: app:r{release}
          ports: [{{containerPort: 8080}}]
          envFrom: [{{configMapRef: {{name: app{n}}}}}]
          resources:
            requests: {{cpu: 100m, memory: 64Mi}}
"
        )
    };
    (0..EACH).map(pair).collect()
}

impl Bench<'_> {
    fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.kubectl);
        command.arg("--cache-dir").arg(self.base.join("var/kubectl")).args(arguments);
        command
    }

    fn apply(&self, tool: Tool, namespace: &str, release: usize) -> Result<Cost> {
        let file = self.base.join("states/objects.yaml");
        std::fs::write(&file, manifests(release))?;
        let state = format!(
            "all: {{kubernetes.manifest_present: [source: 'salt://objects.yaml', namespace: {namespace}]}}"
        );
        std::fs::write(self.base.join("states/main.sls"), state)?;
        let call = |program, words: &[&str]| {
            let mut command = Command::new(program);
            command.args(words).arg("-c").arg(self.base.join("conf")).args([
                "--local",
                "state.apply",
                "main",
            ]);
            command
        };
        Cost::of(match tool {
            Tool::Salt => call(self.salt_call, &[]),
            Tool::Salar => call(self.salar, &["call"]),
            Tool::Kubectl => self.kubectl(&[
                "apply",
                "--server-side",
                "-n",
                namespace,
                "-f",
                &file.to_string_lossy(),
            ]),
        })
    }

    /// The version of each object, once it is sure that all are there and at this release.
    fn versions(&self, namespace: &str, release: usize) -> Result<String> {
        let fields = r#"jsonpath={range .items[*]}{.metadata.resourceVersion} {.data.release}{..image}{"\n"}{end}"#;
        let listed = String::from_utf8(
            self.kubectl(&["get", "configmaps,deployments", "-n", namespace, "-o", fields])
                .output()?
                .stdout,
        )?;
        match listed.lines().filter(|line| line.ends_with(&format!("r{release}"))).count() {
            count if count == 2 * EACH => Ok(listed),
            count => Err(format!("{namespace} has {count} objects at release {release}").into()),
        }
    }

    /// The times to create the objects, to change nothing, and to change each.
    fn round(&self, tool: Tool, namespace: &str) -> Result<[Duration; 3]> {
        Cost::of(self.kubectl(&["create", "namespace", namespace]))?;
        let created = self.apply(tool, namespace, 1)?;
        let versions = self.versions(namespace, 1)?;
        let settled = self.apply(tool, namespace, 1)?;
        if self.versions(namespace, 1)? != versions {
            return Err("a run with nothing to change changed something".into());
        }
        let changed = self.apply(tool, namespace, 2)?;
        self.versions(namespace, 2)?;
        Ok([created, settled, changed].map(|cost| cost.time))
    }
}

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    let kubectl = std::env::var_os("LAB_KUBECTL").ok_or("this needs `dev/lab up kube`")?.into();
    let folder = tempfile::tempdir()?;
    let bench = Bench { salar, salt_call, kubectl, base: folder.path() };
    ["conf", "states"].iter().try_for_each(|name| std::fs::create_dir(bench.base.join(name)))?;
    let base = bench.base.display();
    std::fs::write(
        bench.base.join("conf/minion"),
        format!(
            "id: bench\nenable_fqdns_grains: False\nroot_dir: {base}/var\nfile_roots: {{base: [{base}/states]}}\nkubernetes.context: lab\n"
        ),
    )?;

    let tools = [Tool::Salt, Tool::Kubectl, Tool::Salar];
    let (mut times, mut namespaces) = (tools.map(|_| Vec::new()), Vec::new());
    // They take turns, so that all meet the same server. Nothing is deleted meanwhile, which would load it.
    let measured: Result<()> = (0..ROUNDS).try_for_each(|round| {
        for (tool, times) in tools
            .iter()
            .zip(&mut times)
            .filter(|(tool, _)| **tool != Tool::Salt || round < SALT_ROUNDS)
        {
            let namespace = format!("bench-{}-{}", std::process::id(), namespaces.len());
            namespaces.push(namespace.clone());
            times.push(bench.round(*tool, &namespace)?);
        }
        Ok(())
    });
    let mut clean_up =
        bench.kubectl(&["delete", "namespace", "--wait=false", "--ignore-not-found"]);
    clean_up.args(&namespaces);
    measured.and(Cost::of(clean_up))?;

    writeln!(
        out,
        "| {EACH} ConfigMaps and {EACH} Deployments | saltext.kubernetes | kubectl | salar | times faster than saltext | than kubectl |\n|---|--:|--:|--:|--:|--:|"
    )?;
    for (index, work) in ["creating them", "nothing to change", "changing each"].iter().enumerate()
    {
        let [salt, kubectl, ours] = times.each_mut().map(|times| {
            times.sort_by_key(|round| round[index]);
            times[times.len() / 2][index]
        });
        let [over_salt, over_kubectl] = [salt, kubectl].map(|time| time.div_duration_f64(ours));
        writeln!(
            out,
            "| {work} | {salt:.1?} | {kubectl:.2?} | {ours:.0?} | {over_salt:.0} | {over_kubectl:.1} |"
        )?;
    }
    Ok(())
}
