//! A state run: compiling SLS files to a graph, and going through that graph.

mod aggregation;
mod broadcast;
mod check_ahead;
mod dry_run;
mod execution;
mod file_locks;
mod guards;
mod keywords;
mod lanes;
mod listeners;
mod lock;
mod made;
mod needs;
mod owed;
mod pass;
mod places;
mod quiet;
mod record;
mod report;
mod requisites;
mod retry;
mod salt_jobs;
mod schedule;
mod slots;
mod task;
mod validate;
mod wire;

use std::ops::Deref;

pub(crate) use aggregation::Aggregation;
pub use aggregation::Companion;
use execution::Execution;
pub(crate) use file_locks::FileLocks;
pub use guards::is_guard_option;
pub(crate) use keywords::{arguments, filled_arguments};
pub use lock::{RunLock, Waiting};
pub use made::Made;
pub(crate) use made::made_by_required;
pub(crate) use owed::Ledger;
pub(crate) use pass::{Look, Pass, always_runs};
pub(crate) use places::Places;
pub(crate) use quiet::is_quiet;
pub use quiet::may_log;
pub use record::{Record, Start, Status};
pub use report::Report;
use salar_compile::{Graph, High, Matches, Problems, Rules, Sls, SlsName};
use salar_config::{Overrides, RunSettings};
use salar_data::{ErrorKind, Map, Result, Severity, error};
use salar_host::interrupt::Deferral;
pub use slots::contains as has_slot;

use crate::history::{Destination, History, Purpose, Recording, UsedTop};
use crate::workers::Ahead;
use crate::{Confirmation, Event, Review, Scope, Template, top_matches};

/// The fewest SLS files that are worth a thread.
const LEAST_AHEAD: usize = 4;

/// The ways in which a run differs from the job or the run around it.
#[derive(Default)]
pub struct RunOptions {
    /// These settings are laid over the others. `test` among them makes the run dry.
    pub settings: Overrides,
    /// This data is merged over pillar.
    pub pillar: Option<Map>,
}

/// A run is one execution of states. It offers all that its [`Scope`] does. A run inside it is
/// another `Run`.
pub struct Run(pub(crate) Scope);

/// The safeguards of a run.
#[derive(Clone, Copy, Default)]
pub struct Care<'a> {
    /// The run may make only the changes that this rehearsal has found.
    pub review: Option<&'a Review>,
    /// The run is undone unless it is confirmed.
    pub confirmation: Option<&'a Confirmation>,
}

/// The report of a run, with the number that it has in the history if it changed something.
pub struct Applied {
    pub report: Report,
    pub number: Option<u64>,
}

impl Deref for Run {
    type Target = Scope;

    fn deref(&self) -> &Scope {
        &self.0
    }
}

impl Run {
    /// Starts a run. Among the modules, a lint leaves this to the `state` functions.
    pub fn new(outer: &Scope, options: RunOptions) -> Result<Self> {
        outer.for_run(options).map(Self)
    }

    /// Lays further settings over the run's, and keeps its grains and pillar.
    pub fn configure(&mut self, settings: &Overrides) -> Result<()> {
        self.0 = self.with_settings(self.settings().with(settings)?);
        Ok(())
    }

    /// Returns the SLS files that the top file gives the machine.
    pub fn top(&self, problems: &mut Problems) -> Matches {
        self.cache::<UsedTop>().0.store(true, std::sync::atomic::Ordering::Relaxed);
        top_matches(self, problems)
    }

    pub(crate) fn has_top_file(&self) -> bool {
        let path = &self.settings().top.state_top;
        matches!(
            self.locate(&self.settings().saltenv(), path.trim_start_matches("salt://")),
            Ok(Some(_))
        )
    }

    /// Tells whether an environment has an SLS of this name, or one that fits this glob.
    pub fn has_sls(&self, saltenv: &str, name: &str) -> Result<bool> {
        let names = crate::sls_names(&self.files().list(saltenv, "")?.files);
        Ok(names.iter().any(|it| salar_data::glob::matches(name.trim_end_matches(".init"), it)))
    }

    /// Returns a dry run like this one, which tells its observer of nothing but a refusal.
    pub fn rehearsal(&self) -> Result<Self> {
        let settings = self.settings().with(&Overrides::new().set(RunSettings::TEST, true))?;
        Ok(Self(self.with_settings(settings).silenced()))
    }

    /// Fails unless the run's changes will be recorded, so that they can be undone.
    pub fn require_history(&self) -> Result<()> {
        if !matches!(self.destination(), Destination::Undecided) {
            return Err(error!("a run inside another cannot be undone by itself"));
        }
        Recording::require(self).map(drop)
    }

    /// Renders SLS files, and all that they include.
    pub fn load(&self, matches: &Matches, problems: &mut Problems) -> High {
        self.files().anticipate(&mut matches.likely_files());
        let custom = self.modules().custom();
        custom.enter(self, matches.environments().into_iter().collect());
        problems.take(custom.check(self));
        let mut ahead = Ahead::new(self, LEAST_AHEAD);
        let render = |name: &SlsName| Sls::render(&self.0, name).ok();
        let mut render_ahead =
            |upcoming: &mut dyn Iterator<Item = SlsName>| ahead.work(upcoming, render);
        High::load(&self.0, &mut render_ahead, matches, self.settings(), problems)
    }

    /// Renders and loads one SLS text that is not in the file roots.
    pub fn load_text(&self, template: Template, problems: &mut Problems) -> High {
        let (sls, saltenv) = (template.sls.unwrap_or_default(), template.saltenv);
        let Some(rendered) = problems.take(self.render_sls(template, None)) else {
            return High::default();
        };
        High::from_rendered(&self.0, rendered, sls, saltenv, self.settings(), problems)
    }

    /// Links and orders declarations. See [`Rules::as_declared`].
    pub fn link(&self, high: High, as_declared: bool, problems: &mut Problems) -> Graph {
        let reacts = &|module: &str| self.modules().reacts(module);
        let disabled = &self.settings().run.disabled_requisites;
        Graph::build(high, &Rules { reacts, disabled, as_declared }, problems)
    }

    /// Tells the observer of the warnings, which are then forgotten.
    pub fn announce_warnings(&self, problems: &mut Problems) {
        for warning in problems.warnings.drain(..) {
            self.events().notify(Event::Problem(Severity::Warning, &warning));
        }
    }

    /// Reads the arguments of every state, and runs none.
    pub fn validate(&self, graph: &Graph, problems: &mut Problems) {
        self.hide_secrets_of(&graph.chunks);
        validate::validate(&Execution::new(self, graph, &Pass::default()), problems);
        problems.warnings.extend(self.take_withheld());
    }

    /// Runs the states of a graph. If the setting `test` is on, it only checks them.
    pub fn apply(&self, graph: &Graph) -> Report {
        self.pass(graph, &Pass::default()).report
    }

    /// Runs the states of a graph with safeguards. If it fails, nothing has been changed.
    pub fn apply_with(&self, graph: &Graph, care: Care) -> Result<Applied> {
        let bounds =
            care.review.map(|review| review.bounds(self, graph)).transpose()?.unwrap_or_default();
        let token = care.confirmation.map(|it| it.token.clone());
        Ok(self.pass(graph, &Pass { bounds, token, ..Pass::default() }))
    }

    /// Runs the states of a graph as the health check of another run.
    pub fn verify(&self, graph: &Graph) -> Report {
        self.pass(graph, &Pass { purpose: Purpose::Verify, ..Pass::default() }).report
    }

    pub(crate) fn pass(&self, graph: &Graph, pass: &Pass) -> Applied {
        // A signal waits until the run has stopped its commands and made its report.
        let _deferral = Deferral::begin();
        self.hide_secrets_of(&graph.chunks);
        let planned = graph.order.iter().filter(|node| !graph.nodes[**node].trial).count();
        self.events().notify(Event::Planned(planned));
        self.files().anticipate(&mut graph.chunks.iter().filter_map(|chunk| {
            let source = chunk.low.get("source")?;
            Some((chunk.saltenv.to_string(), source.as_str()?.strip_prefix("salt://")?.to_owned()))
        }));
        let is_first =
            !self.settings().run.test && matches!(self.destination(), Destination::Undecided);
        if is_first
            && pass.purpose == Purpose::Apply
            && let Ok(history) = History::of(self)
        {
            history.tell_watchers(self, &graph.chunks);
        }
        let recording =
            is_first.then(|| Recording::start(self, pass.purpose, pass.token.clone())).flatten();
        let recorded = recording.clone().map(|it| self.recorded_in(Destination::Run(it)));
        let mut records =
            schedule::run(&Execution::new(recorded.as_ref().unwrap_or(self), graph, pass));
        // A run inside another leaves the sync to the outer one.
        let sync = || if self.depth() == 1 { self.host().sync_changes() } else { Ok(()) };
        let (number, synced) = std::thread::scope(|threads| {
            let syncing = recording.as_ref().filter(|it| it.is_long());
            let syncing =
                syncing.and_then(|_| std::thread::Builder::new().spawn_scoped(threads, sync).ok());
            let number = recording.and_then(|it| it.finish(!self.cancel().is_cancelled()));
            (
                number,
                syncing.map_or_else(sync, |it| {
                    it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                }),
            )
        });
        records.sort_by_key(|record| record.number);
        let mut report = Report { records };
        if let Err(error) = synced {
            let error = error.context("the changes may not be on disk");
            self.events().notify(Event::Refused(&error));
            report.add_failure("no_|-sync_|-sync_|-None", "sync", error.to_string());
        }
        if self.cancel().is_cancelled() {
            let cut_off = report
                .records
                .iter()
                .filter(|record| record.was_cut_off)
                .map(|it| format!("`{}`", it.id));
            let place = match (cut_off.collect::<Vec<_>>(), report.records.last()) {
                (ids, _) if !ids.is_empty() => format!("during {}", ids.join(", ")),
                (_, Some(last)) => format!("after `{}`", last.id),
                (_, None) => "before its first state".into(),
            };
            let error = error!("the run was interrupted {place}").with_kind(ErrorKind::Cancelled);
            let id = self.id();
            self.events().notify(Event::Refused(&error));
            report.add_failure(&format!("no_|-{id}_|-{id}_|-None"), &id, error.to_string());
        }
        Applied { report, number }
    }
}
