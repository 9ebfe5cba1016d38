use salar_data::{Arguments, Map, Result, Str, bail};
use salar_engine::{Outcome, Plan, State, Step, Verdict};
use salar_host::HostMut;

use super::aggregate::{self, Aggregates};
use super::holds;
use super::inventory::{Inventory, change};
use super::manager::Target;
use super::options::Options;
use super::packages::Packages;
use super::request::{self, Request, Source, Wanted};
use super::version::MatchOptions;
use crate::fetch::{Download, Fetcher};

/// Install packages. When one is lacking, a dry run refreshes the package index too.
#[derive(Arguments)]
#[arg(refuse(pkg_verify = "run `rpm --verify` or `dpkg --verify` in `unless`, with `reinstall`"))]
pub struct Installed {
    /// The package, unless `pkgs` or `sources` is given. With dnf, `@NAME` stands for the packages of a group.
    name: Str,
    /// Its version: exact, with wildcards (`1.2.*`), conditions (`>=1.2,<2`), or `latest`.
    version: Option<Str>,
    /// Whether to refresh the package index before installing. By default that is done once a run.
    refresh: Option<bool>,
    /// Packages to install together: names, or `name: version`.
    pkgs: Option<Vec<Request>>,
    /// Package files to install, each as `name: address`.
    sources: Vec<Source>,
    /// Accept an installed version that is higher than the one given.
    #[arg(default)]
    allow_updates: bool,
    /// Whether to compare versions without their epochs. By default an exact version that has none is.
    ignore_epoch: Option<bool>,
    /// Install the packages again although they are there.
    #[arg(default)]
    reinstall: bool,
    /// Whether the packages are held at their version. By default that is left as it is.
    hold: Option<bool>,
    /// Check the TLS certificate of the server of a source.
    #[arg(default = true)]
    verify_ssl: bool,
    #[arg(flatten)]
    options: Options,
}

/// `Work` holds the packages of the state, sorted by what each needs.
pub struct Work {
    /// All the packages of the state.
    names: Vec<String>,
    lacking: Vec<Request>,
    again: Vec<Request>,
    /// These packages are installed, but dpkg has them selected to be purged.
    selected_for_purge: Vec<String>,
    refresh: Option<bool>,
}

impl Installed {
    fn requests(&self) -> Result<Vec<Request>> {
        match (&self.pkgs, &self.sources[..]) {
            (Some(pkgs), [_, ..]) if !pkgs.is_empty() => {
                bail!("give `pkgs` or `sources`, not both")
            }
            (None, [_, ..]) => Ok(self.sources.iter().map(|source| source.0.clone()).collect()),
            (pkgs, _) => request::named(&self.name, self.version.as_deref(), pkgs.as_deref()),
        }
    }

    fn matching(&self) -> MatchOptions {
        MatchOptions { ignore_epoch: self.ignore_epoch, allow_updates: self.allow_updates }
    }

    fn download(&self) -> Download {
        Download { use_etag: true, verify_tls: self.verify_ssl, ..Download::default() }
    }

    fn is_met(
        &self,
        request: &Request,
        inventory: &Inventory,
        packages: &Packages,
        cx: &Step,
    ) -> Result<bool> {
        let (versions, order) = (inventory.versions(&request.name), packages.manager.order());
        Ok(match &request.wanted {
            _ if versions.is_empty() => false,
            Wanted::Any | Wanted::Latest => true,
            Wanted::Version(it) => {
                versions.iter().any(|version| it.accepts(version, order, self.matching()))
            }
            Wanted::File(address) => {
                let fetcher = Fetcher::for_state(cx);
                let file = fetcher.file(&fetcher.origin(address)?, &self.download())?;
                let wanted = packages.manager.inspect(cx.host, &file)?;
                versions.iter().any(|version| order(version, &wanted).is_eq())
            }
        })
    }

    /// Returns the versions that would come.
    fn preview(&self, work: &Work, packages: &Packages) -> Map {
        let named = work.lacking.iter().filter(|it| !matches!(it.wanted, Wanted::File(_)));
        let names: Vec<_> = named.map(|it| &*it.name).collect();
        // An earlier state may yet add the repository that `fromrepo` names.
        let offers = packages.offers(&names, &self.options.repositories).unwrap_or_default();
        let coming = |request: &Request| {
            let offer = offers.get(&request.name)?;
            match &request.wanted {
                Wanted::Version(it)
                    if it.is_exact() && packages.manager.previews_exact_version() =>
                {
                    let fits = |version: &&String| {
                        it.accepts(version, packages.manager.order(), MatchOptions::default())
                    };
                    offer.versions.iter().find(fits).map(String::as_str)
                }
                Wanted::Version(_) => None,
                _ => offer.candidate.as_deref(),
            }
        };
        let others = work
            .again
            .iter()
            .map(|it| &it.name)
            .chain(&work.selected_for_purge)
            .map(|name| (name, None));
        let all = work.lacking.iter().map(|it| (&it.name, coming(it))).chain(others);
        all.map(|(name, version)| (name, change("", version.unwrap_or("installed")))).collect()
    }

    /// Sets the holds, and adds that to `changes` in Salt's forms.
    fn settle_holds(
        &self,
        work: &Work,
        packages: &Packages,
        host: &HostMut,
        changes: &Map,
    ) -> Result<()> {
        let Some(hold) = self.hold else { return Ok(()) };
        let alone =
            work.lacking.is_empty() && work.again.is_empty() && work.selected_for_purge.is_empty();
        for (name, old, new) in holds::set(packages, host, &work.names, hold)? {
            let joined = |key, last: &str| match changes.get(&name).and_then(|it| it.get(key)) {
                Some(version) if version.is_truthy() => format!("{version}\n{last}"),
                _ => last.to_owned(),
            };
            let entry =
                change(joined("old", old.as_deref().unwrap_or_default()), joined("new", new));
            if !alone && !changes.contains(&name) {
                entry.remove("old");
            }
            changes.insert(name, entry);
        }
        Ok(())
    }
}

impl Aggregates for Installed {
    const DONE: &str = "Installed";
    const MAY_PASS: bool = true;

    fn named(&self) -> Result<Vec<Request>> {
        self.requests()
    }

    fn pending(&self, cx: &Step, packages: &Packages) -> Result<Option<Vec<Target>>> {
        let (requests, inventory) = (packages.normalize(self.requests()?), packages.inventory()?);
        let is_plain = |it: &Request| {
            matches!(it.wanted, Wanted::Any | Wanted::Version(_))
                && inventory.selection(&it.name) != Some("purge")
        };
        let has_more_to_do = self.hold.is_some() || self.reinstall || self.options.downloadonly;
        let Some(requests) =
            requests.ok().filter(|all| !has_more_to_do && all.iter().all(is_plain))
        else {
            return Ok(None);
        };
        let mut lacking = Vec::new();
        for request in requests {
            if !self.is_met(&request, &inventory, packages, cx)? {
                lacking.push(request);
            }
        }
        let (fetcher, from) = (Fetcher::for_state(cx), &self.options.repositories);
        packages.targets(&lacking, &fetcher, &self.download(), self.matching(), from).map(Some)
    }
}

impl State for Installed {
    type Work = Work;
    const REACTS: bool = true;

    fn lint(&self, _: &Step) -> Result<()> {
        self.requests().map(drop)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let requests = self.requests()?;
        if requests.is_empty() {
            return Ok(Plan::unchanged("The list of packages is empty"));
        }
        let packages = Packages::new(cx, cx.host)?;
        let requests = packages.without_groups(requests, &self.options.repositories)?;
        let (requests, inventory) = (packages.normalize(requests)?, packages.inventory()?);
        let names: Vec<_> = requests.iter().map(|it| it.name.clone()).collect();
        let mut refresh = self.refresh;
        let latest = requests
            .iter()
            .filter(|it| matches!(it.wanted, Wanted::Latest) && inventory.has(&it.name));
        let latest: Vec<_> = latest.map(|it| &*it.name).collect();
        if !latest.is_empty() {
            packages.refresh(refresh.replace(false), &self.options.repositories)?;
        }
        let newer = packages.newer(&latest, &self.options.repositories)?;
        let selected_for_purge =
            names.iter().filter(|it| inventory.has(it) && inventory.selection(it) == Some("purge"));
        let mut work = Work {
            selected_for_purge: selected_for_purge.cloned().collect(),
            names,
            lacking: Vec::new(),
            again: Vec::new(),
            refresh,
        };
        for request in requests {
            if newer.contains_key(&request.name)
                || !self.is_met(&request, &inventory, &packages, cx)?
            {
                work.lacking.push(request);
            } else if self.reinstall {
                work.again.push(request);
            }
        }
        // The preview needs the index. If it cannot be had now, installing tries again and says why.
        if work.lacking.iter().any(|it| !matches!(it.wanted, Wanted::File(_)))
            && packages.refresh(work.refresh, &self.options.repositories).is_ok()
        {
            work.refresh = Some(false);
        }
        let changes = self.preview(&work, &packages);
        if !changes.is_empty() {
            let names: Vec<_> = changes.keys().iter().map(ToString::to_string).collect();
            let preview = Outcome::pending(format!("Would install {}", names.join(", ")));
            return Ok(Plan::change(work, preview.changes(changes)).unpredictable());
        }
        if let Some(hold) = self.hold
            && let wrong @ [_, ..] = &holds::differing(&packages, &work.names, hold)?[..]
        {
            let preview =
                Outcome::pending(format!("Would {} {}", holds::verb(hold), wrong.join(", ")));
            return Ok(Plan::change(work, preview));
        }
        Ok(Plan::unchanged(match &work.names[..] {
            [name] => format!("{name} {} is installed", inventory.version(name)),
            names => format!("All {} packages are installed", names.len()),
        }))
    }

    fn apply(&self, work: Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let packages = Packages::for_state(cx, host)?;
        let requests = [&work.lacking[..], &work.again].concat();
        let mut outcome =
            Outcome::success("The packages are installed, and are now marked as asked");
        if !requests.is_empty() {
            let from = &self.options.repositories;
            packages.refresh(work.refresh, from)?;
            let mut targets = packages.targets(
                &requests,
                &Fetcher::for_state(cx),
                &self.download(),
                self.matching(),
                from,
            )?;
            targets.iter_mut().skip(work.lacking.len()).for_each(|target| target.again = true);
            let install = |targets: &[Target]| packages.install(host, targets, &self.options);
            let done = aggregate::transact(self, cx, &packages, &targets, install)?;
            let mut unmet = Vec::new();
            for request in &work.lacking {
                let met = match request.wanted {
                    Wanted::File(_) | Wanted::Latest => done.changes.contains(&request.name),
                    _ => self.is_met(request, &done.after, &packages, cx)?,
                };
                unmet.extend((!met).then_some(&*request.name));
            }
            let names: Vec<_> = requests.iter().map(|it| &*it.name).collect();
            outcome = done.outcome(format!("Installed {}", names.join(", ")), &unmet);
        }
        let mark = || {
            if !work.selected_for_purge.is_empty() {
                let inventory = packages.inventory()?;
                packages.manager.cancel_purge(host, &work.selected_for_purge)?;
                let kept = work
                    .selected_for_purge
                    .iter()
                    .map(|name| (name, change(inventory.version(name), "")));
                outcome.changes.insert("purge_desired", kept.collect::<Map>());
            }
            self.settle_holds(&work, &packages, host, &outcome.changes)
        };
        Ok(match (outcome.result == Verdict::Success).then(mark) {
            Some(Err(error)) => Outcome::failure(error.to_string()).changes(outcome.changes),
            _ => outcome,
        })
    }
}
