use salar_data::hash::Algorithm;
use salar_data::{Arguments, Map, Result, Str, Value, bail, json, map, merge};
use salar_engine::{Action, Outcome, Plan, State, Step, Synopsis, Verdict};
use salar_host::{Command, HostMut};

use super::{Templating, Waiting};
use crate::client::Plain;
use crate::connection::Connect;
use crate::fields::Fields;
use crate::fields::same;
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
}

impl Present {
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

/// Takes out the objects that someone has deleted, and tells whether there were any.
fn drop_missing(release: &Release, objects: &mut Objects) -> Result<bool> {
    let mut known = Vec::new();
    // A Job may be removed by its time to live.
    for (key, object) in
        objects.iter().filter(|(_, it)| it.at("spec.ttlSecondsAfterFinished").is_none())
    {
        known.extend(release.target(object)?.map(|target| (key.clone(), target)));
    }
    let count = objects.len();
    for ((key, _), live) in known
        .iter()
        .zip(live::read(&release.cluster, &known.iter().map(|(_, it)| it).collect::<Vec<_>>()))
    {
        if live.plain()?.is_none() {
            objects.remove(key);
        }
    }
    Ok(objects.len() < count)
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
            let mut objects = release.installed()?;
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
        // A chart may bring kinds and namespaces that later states need.
        Ok(Plan::delegated(Work { release, chart, values: text, digest, old }).unpredictable())
    }

    fn rehearse(
        &self,
        Work { release, chart, values, old, .. }: Work,
        _: &Step,
    ) -> Result<Outcome> {
        self.named.outcome(
            [old.0.as_deref(), Some(&chart.title)],
            [&old.1, &release.rendered(&chart, &values)?],
            true,
        )
    }

    fn apply(
        &self,
        Work { release, chart, values, digest, old }: Work,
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
            .stdin(values);
        let done = self.named.run(host, command);
        let outcome =
            |new| self.named.outcome([old.0.as_deref(), Some(&chart.title)], [&old.1, &new], false);
        let Err(error) = done else { return outcome(release.installed()?) };
        // A release that failed has most often changed its objects all the same.
        match release
            .find()
            .ok()
            .flatten()
            .filter(|it| it.text("status") == "failed")
            .and_then(|_| release.installed().ok())
        {
            Some(new) => Ok(Outcome {
                result: Verdict::Failure,
                comment: error.to_string(),
                ..outcome(new)?
            }),
            None => Err(error),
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
        let (title, objects) =
            (format!("{}-{}", found.text("chart"), found.text("version")), release.installed()?);
        let outcome =
            |dry| self.named.outcome([Some(&title), None], [&objects, &Objects::new()], dry);
        Ok(Plan::change((release, outcome(false)?), outcome(true)?))
    }

    fn apply(&self, (release, outcome): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.named.run(host, release.command(&["uninstall", &release.name])).map(|()| outcome)
    }
}
