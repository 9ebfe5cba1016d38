use salar_data::hash::Algorithm;
use salar_data::{Arguments, Map, Prerequisite, Result, Str, Value, bail, error, json, map, merge};
use salar_engine::{Action, Outcome, Plan, State, Step, Synopsis, Verdict};
use salar_host::{Command, HostMut};

use super::{Templating, Waiting};
use crate::client::{Plain, Target};
use crate::connection::Connect;
use crate::dry_run::DryRunObjects;
use crate::fields::{Fields, covers, same};
use crate::helm::{self, Chart, Objects, Release};
use crate::live;
use crate::manifest::as_json;

/// A release has the digest of its chart and its values in this label. A chart may render differently each
/// time, as one does that makes up a password, so its manifests cannot tell whether it has changed.
const DIGEST: &str = "salar-digest";

#[derive(Arguments)]
struct Named {
    /// The release.
    name: Str,
    /// Its namespace.
    #[arg(default = "default")]
    namespace: Str,
    #[arg(flatten)]
    waiting: Waiting,
    #[arg(flatten)]
    connect: Connect,
}

impl Named {
    fn release(&self, cx: &Step) -> Result<Release> {
        Release::new(cx, self.connect.cluster(cx)?, &self.name, &self.namespace)
    }

    /// Runs a command that changes the release. Cut short, it would leave the release locked.
    fn run(&self, host: &HostMut, command: Command) -> Result<()> {
        let command = command.arg(format!("--timeout={}ms", self.waiting.timeout.as_millis()));
        let command = if self.waiting.wait { command.arg("--wait") } else { command };
        helm::printed(host.run(&command.uninterruptible())?).map(drop)
    }

    /// Returns the outcome of going from one version of the release to another.
    fn outcome(
        &self,
        titles: [Option<&str>; 2],
        [old, new]: [&Objects; 2],
        dry: bool,
    ) -> Result<Outcome> {
        let (action, deed) = match titles {
            [None, _] => (Action::Create, "installed"),
            [_, None] => (Action::Delete, "uninstalled"),
            _ => (Action::Change, "upgraded"),
        };
        let objects = helm::compare(old, new).outcome(dry)?;
        let changes = map! { "release" => map! { "old" => titles[0], "new" => titles[1] } };
        changes.update(&objects.changes);
        let mut shown: Vec<_> = titles.into_iter().flatten().collect();
        shown.dedup();
        let synopsis = Synopsis {
            parts: objects.synopsis.map(|it| it.parts).unwrap_or_default(),
            ..Synopsis::new(action, shown.join(" -> "))
        };
        let comment =
            format!("The release `{}` {} {deed}", self.name, if dry { "would be" } else { "was" });
        Ok(Outcome::new(if dry { Verdict::Pending } else { Verdict::Success }, comment)
            .changes(changes)
            .synopsis(synopsis))
    }
}

/// Install or upgrade a Helm release, with the program `helm`.
///
/// The release is left alone while its chart and its values are the same and all its objects exist.
#[derive(Arguments)]
pub struct Present {
    #[arg(flatten)]
    named: Named,
    /// A `salt://` or local folder or archive, `REPOSITORY/NAME`, an `oci://` or web address, or a name in `repo`.
    chart: Str,
    /// The address of the chart's repository.
    repo: Option<Str>,
    /// The chart's version. By default, the newest.
    version: Option<Str>,
    /// Files of values. A later one wins.
    values_files: Vec<Str>,
    /// Values, over those of the files. Those that the release had and that are not given go.
    values: Option<Map>,
    #[arg(flatten)]
    templating: Templating,
    /// Create the namespace if it does not exist.
    #[arg(default)]
    create_namespace: bool,
}

/// An upgrade or an installation that is due.
pub struct Work {
    release: Release,
    chart: Chart,
    values: String,
    digest: String,
    /// The title of the installed chart, and its objects that exist.
    old: (Option<String>, Objects),
    /// The CRDs that helm creates beside the release.
    definitions: Objects,
}

impl Present {
    fn require_namespace(&self, cx: &Step, release: &Release) -> Result<()> {
        let (cluster, name) = (&release.cluster, &release.namespace);
        let target = Target::new(cluster.resource(Some("v1"), "Namespace")?, None, name)?;
        // A user who is confined to the namespace may not read it.
        if self.create_namespace
            || DryRunObjects::of(cx, cluster).has(&target)
            || !matches!(cluster.get(&target), Ok(None))
        {
            return Ok(());
        }
        let error =
            error!("the namespace `{name}` does not exist").hint("set `create_namespace: True`");
        Err(error.missing(Prerequisite::other("namespace", name)))
    }

    fn values(&self, cx: &Step) -> Result<Value> {
        let values = Map::new();
        for source in &self.values_files {
            for (document, place) in self.templating.rendering(cx).documents(source)? {
                let Some(document) = document.as_map() else { bail!("{place} is not a map") };
                merge::update(&values, document, false)?;
            }
        }
        merge::update(&values, &self.values.clone().unwrap_or_default().deep_copy()?, false)?;
        as_json(&values.into())
    }
}

/// Returns what the cluster has of these objects.
fn read_live(release: &Release, objects: &Objects) -> Result<Objects> {
    let mut known = Vec::new();
    for (key, object) in objects {
        known.extend(release.target(object)?.map(|target| (key.clone(), target)));
    }
    let found = live::read(&release.cluster, &known.iter().map(|(_, it)| it).collect::<Vec<_>>());
    let entry = |((key, _), live): ((String, _), Result<Option<Value>, _>)| {
        live.plain().map(|it| Some((key, it?))).transpose()
    };
    known.into_iter().zip(found).filter_map(entry).collect()
}

/// Takes out the objects that someone has deleted, and tells whether there were any.
fn drop_missing(release: &Release, objects: &mut Objects) -> Result<bool> {
    let (live, count) = (read_live(release, objects)?, objects.len());
    // A Job may be removed by its time to live.
    objects.retain(|key, it| {
        live.contains_key(key) || !it.at("spec.ttlSecondsAfterFinished").is_none()
    });
    Ok(objects.len() < count)
}

/// Returns the objects as a failed upgrade has left them: some are new, some are old, and some are missing.
fn left_behind(release: &Release, old: &Objects, new: Objects) -> Result<Objects> {
    let mut all = old.clone();
    all.extend(new);
    let state = |(key, live): (String, Value)| {
        let object =
            old.get(&key).filter(|_| !covers(&live, &all[&key])).unwrap_or(&all[&key]).clone();
        (key, object)
    };
    Ok(read_live(release, &all)?.into_iter().map(state).collect())
}

impl State for Present {
    type Work = Work;

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (name, release, values) = (&self.named.name, self.named.release(cx)?, self.values(cx)?);
        let fetcher = self.templating.rendering(cx).fetcher;
        let chart =
            release.fetch(&fetcher, &self.chart, self.repo.as_deref(), self.version.as_deref())?;
        let text = json::dump(
            &values,
            &json::Style { sort_keys: true, ensure_ascii: false, ..Default::default() },
        )?;
        let digest =
            Algorithm::Sha256.hex(format!("{}{text}", chart.digest).as_bytes())[..32].to_owned();
        let mut old = (None, Objects::new());
        if let Some(found) = release.find()? {
            let status = found.text("status");
            if status.starts_with("pending") || status == "uninstalling" {
                bail!(
                    "the release `{name}` is {status}: another helm is at work, or `helm rollback` must mend it"
                );
            }
            let title = format!("{}-{}", found.text("chart"), found.text("version"));
            let mut objects = release.installed(&found)?;
            let is_whole = !drop_missing(&release, &mut objects)?;
            let is_same = match found.at("labels").given(DIGEST) {
                _ if status != "deployed" || title != chart.title || !is_whole => false,
                Some(known) if known != digest => false,
                // Someone else's upgrade keeps the label, and may have given other values.
                _ if !same(
                    &Some(release.values()?)
                        .filter(Value::is_truthy)
                        .unwrap_or_else(|| Map::new().into()),
                    &values,
                ) =>
                {
                    false
                }
                Some(_) => true,
                None => {
                    helm::compare(&objects, &release.rendered(&chart, &text)?).changes.is_empty()
                }
            };
            if is_same {
                return Ok(Plan::unchanged(format!(
                    "The release `{name}` is {title}, with these values"
                )));
            }
            old = (Some(title), objects);
        }
        let mut definitions =
            if old.0.is_none() { release.definitions(&chart)? } else { Objects::new() };
        let present = read_live(&release, &definitions)?;
        definitions.retain(|key, _| !present.contains_key(key));
        self.require_namespace(cx, &release)?;
        // A chart may bring kinds and namespaces that later states need.
        Ok(Plan::delegated(Work { release, chart, values: text, digest, old, definitions })
            .unpredictable())
    }

    fn rehearse(
        &self,
        Work { release, chart, values, old, definitions: mut new, .. }: Work,
        _: &Step,
    ) -> Result<Outcome> {
        new.extend(release.rendered(&chart, &values)?);
        self.named.outcome([old.0.as_deref(), Some(&chart.title)], [&old.1, &new], true)
    }

    fn apply(
        &self,
        Work { release, chart, values, digest, old, definitions }: Work,
        _: &Step,
        host: &HostMut,
    ) -> Result<Outcome> {
        let label = format!("--labels={DIGEST}={digest}");
        let command = release.command(&[
            "upgrade",
            "--install",
            "--reset-values",
            "--values=-",
            &label,
            &release.name,
        ]);
        let command = command
            .arg(&chart.path)
            .arg(format!("--create-namespace={}", self.create_namespace))
            .stdin(values.as_str());
        let done = self.named.run(host, command);
        let outcome =
            |new| self.named.outcome([old.0.as_deref(), Some(&chart.title)], [&old.1, &new], false);
        let attempted = || {
            Ok::<_, salar_data::Error>(
                definitions.clone().into_iter().chain(release.revision(None)?).collect(),
            )
        };
        let Err(error) = done else { return outcome(attempted()?) };
        let error = release.concealed(error, &chart, &values);
        // A release that failed may have changed some of its objects all the same.
        let has_begun =
            release.find().is_ok_and(|it| it.is_some_and(|it| it.text("status") == "failed"));
        match has_begun.then(|| left_behind(&release, &old.1, attempted()?)) {
            Some(Ok(now)) if !helm::compare(&old.1, &now).changes.is_empty() => Ok(Outcome {
                result: Verdict::Failure,
                comment: error.to_string(),
                ..outcome(now)?
            }),
            _ => Err(error),
        }
    }
}

/// Uninstall a Helm release, with the program `helm`.
#[derive(Arguments)]
pub struct Absent {
    #[arg(flatten)]
    named: Named,
}

impl State for Absent {
    type Work = (Release, Outcome);

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let release = self.named.release(cx)?;
        let Some(found) = release.find()? else {
            return Ok(Plan::unchanged(format!("The release `{}` does not exist", release.name)));
        };
        let (title, objects) = (
            format!("{}-{}", found.text("chart"), found.text("version")),
            release.installed(&found)?,
        );
        let outcome =
            |dry| self.named.outcome([Some(&title), None], [&objects, &Objects::new()], dry);
        Ok(Plan::change((release, outcome(false)?), outcome(true)?))
    }

    fn apply(&self, (release, outcome): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.named.run(host, release.command(&["uninstall", &release.name])).map(|()| outcome)
    }
}
