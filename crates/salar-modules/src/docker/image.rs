use salar_data::{Arguments, Map, Result, Value, bail, error, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::api::{Daemon, at, place};
use crate::fetch::{Download, Fetcher};
use crate::file::UserPath;
use crate::support::arguments::{Line, Word};
use crate::support::{Steps, states};

/// Pulls an image, and returns what to report of that.
pub fn pull(daemon: &Daemon, host: &HostMut, name: &str) -> Result<Map> {
    let said = daemon.program(&["pull", name]).with(|it| it.showing_progress()).output(host)?;
    let layers =
        |end: &str| said.lines().filter_map(|line| line.strip_suffix(end)).collect::<Value>();
    let status = said.lines().find_map(|line| line.strip_prefix("Status: "));
    Ok(
        map! { "Layers" => map! { "Already_Pulled" => layers(": Already exists"), "Pulled" => layers(": Pull complete") }, "Status" => status },
    )
}

/// Pull, build or load an image, unless it is there. A `watch` does that again.
#[derive(Arguments)]
#[arg(refuse(
    sls = "build it from a Dockerfile",
    insecure_registry = "list the registry in the daemon's configuration"
))]
#[arg(inert(client_timeout = "salar waits for as long as it takes", base = "it belongs to `sls`"))]
pub struct Present {
    /// The image.
    name: Word,
    /// Its tag, unless `name` has one.
    tag: Option<Word>,
    /// The folder to build it from.
    build: Option<UserPath>,
    /// The archive to load it from: a path, or a `salt://` or web address.
    load: Option<Line>,
    /// Get it on every run.
    #[arg(default)]
    force: bool,
    /// The Dockerfile, from that folder.
    dockerfile: Option<Line>,
}

impl Present {
    fn full_name(&self) -> String {
        self.tag
            .as_ref()
            .map_or_else(|| self.name.to_string(), |tag| format!("{}:{tag}", self.name))
    }

    fn plan(&self, cx: &Step, is_forced: bool) -> Result<Plan<(Daemon, Option<Value>)>> {
        let (daemon, name) = (Daemon::find(cx, cx.host)?, self.full_name());
        let deed = match (&self.build, &self.load) {
            (Some(_), Some(_)) => bail!("give only one of `build` and `load`"),
            (Some(_), _) => "built",
            (_, Some(_)) => "loaded",
            _ => "pulled",
        };
        Ok(match daemon.image(&name)?.map(|it| at(&it, "Id")) {
            Some(_) if !is_forced => Plan::unchanged(format!("The image {name} is there")),
            old => Plan::change(
                (daemon, old),
                Outcome::pending(format!("The image {name} would be {deed}")),
            ),
        })
    }

    fn load(&self, cx: &Step, daemon: &Daemon, host: &HostMut, source: &str) -> Result<()> {
        let fetcher = Fetcher::for_state(cx);
        let file = fetcher.file(&fetcher.origin(source)?, &Download::default())?;
        let said = daemon.program(&["load", "--quiet", "--input"]).arg(file).output(host)?;
        let loaded: Vec<_> = said
            .lines()
            .filter_map(|line| Some(line.strip_prefix("Loaded image")?.split_once(": ")?.1))
            .collect();
        match loaded[..] {
            _ if loaded.contains(&&*self.full_name()) => Ok(()),
            [only] => daemon.program(&["tag", only, &self.full_name()]).run(host),
            _ => bail!("{source} holds {} images, and none is {}", loaded.len(), self.full_name()),
        }
    }
}

impl State for Present {
    type Work = (Daemon, Option<Value>);
    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        self.plan(cx, self.force)
    }

    fn react(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        self.plan(cx, true)
    }

    fn apply(&self, (daemon, old): Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let name = self.full_name();
        let changes = match (&self.build, &self.load) {
            (Some(folder), _) => {
                let program = daemon.program(&["build", "--tag", &name]).option(
                    "--file",
                    self.dockerfile.as_ref().map(|it| folder.join(&**it).display().to_string()),
                );
                program
                    .arg(&**folder.absolute()?)
                    .with(|it| it.showing_progress())
                    .run(host)
                    .map(|()| Map::new())?
            }
            (_, Some(source)) => {
                self.load(cx, &daemon, host, source).map(|()| map! { "Path" => &**source })?
            }
            _ => pull(&daemon, host, &name)?,
        };
        let new = at(
            &daemon.image(&name)?.ok_or_else(|| error!("Docker still has no image {name}"))?,
            "Id",
        );
        if Some(&new) == old.as_ref() {
            return Ok(Outcome::success(format!("The image {name} is the newest")));
        }
        changes.update(&map! { "Image" => vec![&name], "Id" => new.to_str().trim_start_matches("sha256:").get(..12) });
        Ok(Outcome::success(format!("The image {name} is new")).changes(changes))
    }
}

states! {
    /// Remove images.
    Absent(cx) {
        /// The image.
        name: Line,
        /// Several, in place of `name`.
        images: Vec<Line>,
        /// Also remove one that a stopped container has.
        #[arg(default)]
        force: bool,
    } => {
        let (daemon, mut steps, mut tags, mut layers) = (Daemon::find(cx, cx.host)?, Steps::new(&**name, "removed"), Vec::new(), Vec::new());
        for name in if images.is_empty() { std::slice::from_ref(name) } else { images } {
            let Some(found) = daemon.image(name)? else { continue };
            steps = daemon.step(steps, "DELETE", format!("{}?force={force}", place("images", name)), None);
            tags.push(if name.rsplit('/').next().is_some_and(|it| it.contains(':')) { name.to_string() } else { format!("{name}:latest") });
            layers.extend((at(&found, "RepoTags").one_or_many().len() == 1).then(|| at(&found, "Id")));
        }
        steps.changes(map! { "Layers" => layers, "Tags" => tags, "retcode" => 0 }).plan()
    };
}
