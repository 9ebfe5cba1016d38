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
pub(crate) use quiet::is_quiet;
pub use quiet::may_log;
pub use record::{Record, Start, Status};
pub use report::Report;
use salar_compile::{Graph, High, Matches, Problems, Rules, Sls, SlsName};
use salar_config::Overrides;
use salar_data::{ErrorKind, Map, Result, Severity, error};
use salar_host::interrupt::Deferral;

use crate::workers::Ahead;
use crate::{Event, Scope, Template, top_matches};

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
pub struct Run(Scope);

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
        top_matches(self, problems)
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
        validate::validate(&Execution::new(self, graph), problems);
        problems.warnings.extend(self.take_withheld());
    }

    /// Runs the states of a graph. If the setting `test` is on, it only checks them.
    pub fn apply(&self, graph: &Graph) -> Report {
        // A signal waits until the run has stopped its commands and made its report.
        let _deferral = Deferral::begin();
        self.hide_secrets_of(&graph.chunks);
        let planned = graph.order.iter().filter(|node| !graph.nodes[**node].trial).count();
        self.events().notify(Event::Planned(planned));
        self.files().anticipate(&mut graph.chunks.iter().filter_map(|chunk| {
            let source = chunk.low.get("source")?;
            Some((chunk.saltenv.to_string(), source.as_str()?.strip_prefix("salt://")?.to_owned()))
        }));
        let mut records = schedule::run(&Execution::new(self, graph));
        records.sort_by_key(|record| record.number);
        let mut report = Report { records };
        // A run inside another leaves this to the outer one.
        if self.depth() == 1
            && let Err(error) = self.host().sync_changes()
        {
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
        report
    }
}
