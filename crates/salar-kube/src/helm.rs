//! Drives the program `helm`, on the cluster and as the user that salar's own settings name.

use std::collections::BTreeMap;
use std::path::PathBuf;

use salar_data::hash::Algorithm;
use salar_data::{Context, Error, Map, Prerequisite, Result, Source, Value, error, json, yaml};
use salar_engine::fetch::{Download, Fetcher, Origin};
use salar_engine::{Action, Scope, Synopsis};
use salar_host::{Command, Host, Kind, Output};

use crate::client::{Cluster, Target};
use crate::fields::Fields;
use crate::folder::{self, Workspace};
use crate::report::Report;
use crate::sources::unpacked;
use crate::{diff, secret};

/// These would have helm reach another server, or as another user, than its kubeconfig says.
const OVERRIDING: [&str; 7] = [
    "HELM_KUBEAPISERVER",
    "HELM_KUBEASGROUPS",
    "HELM_KUBEASUSER",
    "HELM_KUBECAFILE",
    "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
    "HELM_KUBETLS_SERVER_NAME",
    "HELM_KUBETOKEN",
];

/// A handle on one release, which need not exist.
pub struct Release {
    pub cluster: Cluster,
    pub name: String,
    pub namespace: String,
    workspace: Workspace,
}

/// The objects of a release, by the keys that they have in `changes`.
pub type Objects = BTreeMap<String, Value>;

/// A chart on this machine.
pub struct Chart {
    pub path: PathBuf,
    /// Its name and its version, as in `nginx-1.2.3`.
    pub title: String,
    /// A digest of all its files.
    pub digest: String,
}

/// Returns what helm printed, or its complaint.
pub fn printed(output: Output) -> Result<String> {
    if output.success() {
        return Ok(output.stdout_text().into_owned());
    }
    let said = output.stderr_text();
    let reason = said.split_once("Error: ").map_or(&*said, |(_, reason)| reason);
    Err(Error::new(format!("helm failed: {}", reason.trim())))
}

impl Release {
    pub fn new(scope: &Scope, cluster: Cluster, name: &str, namespace: &str) -> Result<Self> {
        if scope.host().which("helm").is_none() {
            return Err(error!("the program `helm` is not installed")
                .missing(Prerequisite::Program("helm".into())));
        }
        if [name, namespace].iter().any(|word| word.is_empty() || word.starts_with('-')) {
            return Err(error!("`{namespace}/{name}` cannot be the name of a release"));
        }
        // An outage must not be taken for an answer of helm's.
        cluster.ping().map_err(|fault| fault.error)?;
        let workspace = Workspace::new(scope)?;
        workspace.write("kubeconfig", cluster.connection().to_kubeconfig()?.as_bytes())?;
        Ok(Self { cluster, name: name.into(), namespace: namespace.into(), workspace })
    }

    /// Starts a command line of helm's.
    pub fn command(&self, words: &[&str]) -> Command {
        let command =
            Command::program(["helm"].iter().chain(words)).arg("--namespace").arg(&self.namespace);
        let command = command
            .arg("--kube-context=salar")
            .arg("--kubeconfig")
            .arg(self.workspace.path().join("kubeconfig"));
        OVERRIDING.iter().fold(command, |command, name| command.env(*name, ""))
    }

    fn ask(&self, command: &Command) -> Result<String> {
        printed(self.cluster.host().query(command)?)
    }

    /// Returns what helm knows of the release, or `None` if it does not exist.
    pub fn find(&self) -> Result<Option<Value>> {
        let output = self.cluster.host().query(&self.command(&[
            "get",
            "metadata",
            &self.name,
            "--output=json",
        ]))?;
        if !output.success() && output.stderr_text().contains("release: not found") {
            return Ok(None);
        }
        let found = json::load_str(&printed(output)?).context(|| "what helm printed")?;
        Ok(Some(found).filter(|it| it.text("status") != "uninstalled"))
    }

    /// Returns the values that the release was given.
    pub fn values(&self) -> Result<Value> {
        json::load_str(&self.ask(&self.command(&["get", "values", &self.name, "--output=json"]))?)
            .context(|| "what helm printed")
    }

    /// Returns the objects of the revision that an upgrade starts from: the last that was deployed, or else the last.
    pub fn installed(&self, found: &Value) -> Result<Objects> {
        let mut revision = None;
        if found.text("status") != "deployed" {
            let history = json::load_str(&self.ask(&self.command(&[
                "history",
                &self.name,
                "--output=json",
            ]))?)
            .context(|| "what helm printed")?;
            revision = history
                .one_or_many()
                .iter()
                .rfind(|it| it.text("status") == "deployed")
                .map(|it| it.text("revision"));
        }
        self.revision(revision.as_deref())
    }

    /// Returns the objects of one revision, by default the last.
    pub fn revision(&self, number: Option<&str>) -> Result<Objects> {
        let revision = format!("--revision={}", number.unwrap_or("0"));
        self.objects(self.ask(&self.command(&["get", "manifest", &revision, &self.name]))?)
    }

    /// Returns the CRDs that a first installation brings before all else.
    pub fn definitions(&self, chart: &Chart) -> Result<Objects> {
        self.objects(self.ask(&self.command(&["show", "crds"]).arg(&chart.path))?)
    }

    fn with_chart(&self, words: &[&str], chart: &Chart, values: &str) -> Command {
        self.command(words).arg(&chart.path).arg("--values=-").stdin(values)
    }

    /// Masks the values of the chart's Secrets in a complaint of helm's.
    pub fn concealed(&self, error: Error, chart: &Chart, values: &str) -> Error {
        let all = self
            .ask(&self.with_chart(&["template", &self.name], chart, values))
            .and_then(|it| self.objects(it));
        let secrets: Value = all.unwrap_or_default().into_values().filter(is_secret).collect();
        Error::new(secret::conceal(&error.to_string(), Some(&secrets)))
    }

    /// Returns the objects that the release would have with this chart and these values.
    pub fn rendered(&self, chart: &Chart, values: &str) -> Result<Objects> {
        let with = |words: &[&str]| self.with_chart(words, chart, values);
        let upgrade = with(&[
            "upgrade",
            "--install",
            "--reset-values",
            "--dry-run=server",
            "--output=json",
            &self.name,
        ]);
        let output = self.cluster.host().query(&upgrade)?;
        // The server cannot judge the objects of a CRD that the chart has yet to bring.
        if !output.success() && output.stderr_text().contains("ensure CRDs are installed first") {
            return self.objects(self.ask(&with(&["template", "--no-hooks", &self.name]))?);
        }
        let answer = printed(output).map_err(|error| self.concealed(error, chart, values))?;
        self.objects(json::load_str(&answer).context(|| "what helm printed")?.text("manifest"))
    }

    fn objects(&self, manifest: String) -> Result<Objects> {
        let mut objects = Objects::new();
        let documents =
            yaml::load_documents(&Source::sensitive("the release's manifest", manifest))?;
        for (object, _) in documents.into_iter().flat_map(|it| unpacked((it, String::new()))) {
            let Some(fields) = object.as_map() else { continue };
            if is_secret(&object) {
                // The server refuses a value that is no text, and the release must still be readable.
                for section in
                    ["data", "stringData"].iter().filter_map(|it| object.get(it)?.as_map().cloned())
                {
                    let as_text = |it: &mut Value| {
                        *it = if it.is_none() { "".into() } else { it.to_str().into() }
                    };
                    section.edit(|all| {
                        all.values_mut()
                            .filter(|it| !matches!(it, Value::Bytes(_)))
                            .for_each(as_text)
                    });
                }
                secret::fold_string_data(fields)?;
            }
            let key = self.target(&object)?.map_or_else(
                || {
                    ["apiVersion", "kind", "metadata.namespace", "metadata.name"]
                        .iter()
                        .filter_map(|it| object.given(it))
                        .collect::<Vec<_>>()
                        .join("/")
                },
                |target| target.to_string(),
            );
            objects.insert(key, object);
        }
        Ok(objects)
    }

    /// Returns the address of one of its objects, unless the cluster lacks the kind.
    pub fn target(&self, object: &Value) -> Result<Option<Target>> {
        let resource = self
            .cluster
            .find(&object.text("apiVersion"), &object.text("kind"))
            .map_err(|fault| fault.error)?;
        let namespace =
            object.given("metadata.namespace").unwrap_or_else(|| self.namespace.clone());
        resource
            .map(|it| Target::new(it, Some(&namespace), &object.text("metadata.name")))
            .transpose()
    }

    /// Brings a chart to this machine, from the file roots or through `helm pull`.
    pub fn fetch(
        &self,
        fetcher: &Fetcher,
        chart: &str,
        repo: Option<&str>,
        version: Option<&str>,
    ) -> Result<Chart> {
        let is_own = chart.starts_with("salt://") || chart.starts_with('/');
        let path = match is_own.then(|| fetcher.origin(chart)).transpose()? {
            Some(Origin::Roots { saltenv, path }) => {
                let files = folder::read(fetcher.scope, &saltenv, path.trim_end_matches('/'))?;
                if files.is_empty() {
                    return Err(error!("there is no {chart}"));
                }
                files.iter().try_for_each(|(path, bytes)| {
                    self.workspace.write(&format!("chart/{path}"), bytes)
                })?;
                self.workspace.path().join("chart").join(path.as_str())
            }
            Some(origin) if !fetcher.host.is_dir(chart) => {
                fetcher.file(&origin, &Download::default())?
            }
            Some(_) => chart.into(),
            None => {
                let folder = self.workspace.path().join("chart");
                let options = [("--repo=", repo), ("--version=", version)]
                    .into_iter()
                    .filter_map(|(flag, it)| Some(format!("{flag}{}", it?)));
                let pull = options
                    .fold(self.command(&["pull", "--untar"]), Command::arg)
                    .arg("--untardir")
                    .arg(&folder);
                // Otherwise a folder of the chart's name where salar was started would be taken for it.
                self.ask(&pull.cwd(self.workspace.path()).arg("--").arg(chart))?;
                let mut entries =
                    fetcher.host.read_dir(&folder)?.into_iter().map(|entry| entry.path);
                entries
                    .find(|it| fetcher.host.is_file(it.join("Chart.yaml")))
                    .ok_or_else(|| error!("helm pulled no chart"))?
            }
        };
        let about = yaml::load_standard(&Source::new(
            "Chart.yaml",
            self.ask(&self.command(&["show", "chart"]).arg(&path))?,
        ))?;
        if let Some(version) = version.filter(|it| is_own && *it != about.text("version")) {
            return Err(error!(
                "`version` is {version}, and {chart} has {}",
                about.text("version")
            ));
        }
        Ok(Chart {
            title: format!("{}-{}", about.text("name"), about.text("version")),
            digest: digest(fetcher.host, &path)?,
            path,
        })
    }
}

fn is_secret(object: &Value) -> bool {
    object.text("apiVersion") == "v1" && object.text("kind") == "Secret"
}

fn digest(host: &Host, chart: &std::path::Path) -> Result<String> {
    let below = if host.is_dir(chart) { host.walk_following(chart)? } else { Vec::new() };
    let mut paths: Vec<_> =
        below.into_iter().filter(|it| it.kind != Kind::Directory).map(|it| it.path).collect();
    paths.extend(host.is_file(chart).then(|| chart.to_owned()));
    paths.sort();
    let mut listing = String::new();
    for path in paths.iter().filter(|it| host.is_file(it)) {
        let digest = Algorithm::Sha256
            .hex_of_reader(host.open(path)?)
            .context(|| format!("cannot read {}", path.display()))?;
        listing += &format!("{digest} {}\n", path.strip_prefix(chart).unwrap_or(path).display());
    }
    Ok(Algorithm::Sha256.hex(listing.as_bytes()))
}

/// Returns how two versions of a release differ.
pub fn compare(old: &Objects, new: &Objects) -> Report {
    let mut report = Report::default();
    for (key, object) in new {
        let details: Map =
            diff::changes(is_secret(object), old.get(key).unwrap_or(&Value::None), object);
        let (status, synopsis) = match old.contains_key(key) {
            true if details.is_empty() => {
                report.count("unchanged");
                continue;
            }
            true => ("changed", Synopsis::new(Action::Change, "")),
            false => ("created", Synopsis::new(Action::Create, diff::summary(object))),
        };
        report.record(key, status, details.clone(), Synopsis { details, ..synopsis });
    }
    for (key, object) in old.iter().filter(|(key, _)| !new.contains_key(*key)) {
        if object
            .at("metadata.annotations")
            .get("helm.sh/resource-policy")
            .is_some_and(|it| it == "keep")
        {
            report.count("kept");
        } else {
            report.record_deletion(key);
        }
    }
    report
}
