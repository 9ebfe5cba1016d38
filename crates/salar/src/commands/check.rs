use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use salar_config::Overrides;

use salar_data::secrets::Secrets;
use salar_data::{Error, Location, Map, Result, Severity, error};
use salar_engine::source::{is_custom_code, is_hosted_code};
use salar_engine::{
    Event, FileServer, Listing, Matches, Observer, PillarCompiler, Problems, Run, Upstream,
};
use salar_host::Host;
use salar_python::Custom;
use salar_sources::Local;

use super::audit::Scanner;
use crate::console::{self, GREEN, Paint, RED, YELLOW};
use crate::jobs;
use crate::project::Project;
use crate::report::counted;

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    project: Project,
    /// Check every SLS file by itself, not only those that top.sls gives this machine
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// Count warnings as failures
    #[arg(long)]
    strict: bool,
}

impl Check {
    pub fn run(self, host: &Host) -> Result<u8> {
        let (config, of_settings) = self.project.open_quietly(host, Overrides::new())?;
        let upstream =
            Arc::new(Watched { local: Local::new(host, &config)?, fetched: Mutex::default() });
        let found = Arc::new(Findings::default());
        let job = jobs::start(host, config, upstream.clone(), found.clone(), Default::default())?;
        let run = self.project.dry_run(&job)?;

        let mut problems = Problems::default();
        // Without pillar, every state that reads it would be blamed too.
        let states = match problems.take(run.pillar()) {
            Some(_) => self.compile(&run, &mut problems)?,
            None => 0,
        };
        let fetched = upstream.fetched.lock().clone();
        let python = needing_python(&run, &mut problems)?;
        for (saltenv, path) in fetched {
            lacking_functions(&run, &saltenv, &path, &mut problems)?;
        }
        let Problems { errors, warnings } = std::mem::take(&mut *found.0.lock());
        problems.errors.splice(..0, errors);
        problems.warnings.splice(..0, of_settings.into_iter().chain(warnings));
        problems.warnings.extend(run.take_withheld());
        self.tell(problems, states, &python, job.secrets())
    }

    /// Compiles what is to be checked, and returns the number of states.
    fn compile(&self, run: &Run, problems: &mut Problems) -> Result<usize> {
        let mut runs = vec![self.project.matches(run, problems)];
        if self.all || runs[0].is_empty() {
            for saltenv in run.files().environments()? {
                let names = salar_engine::sls_names(&run.files().list(&saltenv, "")?.files);
                runs.extend(
                    names
                        .iter()
                        .filter(|name| *name != "top")
                        .map(|name| Matches::named(&saltenv, [name.into()])),
                );
            }
        }
        if runs.iter().all(Matches::is_empty) && problems.errors.is_empty() {
            let error = salar_data::error!("there is no SLS file to check");
            problems.errors.push(error.hint("a minion's tree is on its master, so check it there"));
        }
        let mut states = HashSet::new();
        for matches in runs {
            let graph = run.link(run.load(&matches, problems), false, problems);
            run.validate(&graph, problems);
            states.extend(graph.chunks.iter().map(|chunk| chunk.tag()));
        }
        Ok(states.len())
    }

    fn tell(
        &self,
        problems: Problems,
        states: usize,
        python: &[String],
        secrets: &Secrets,
    ) -> Result<u8> {
        let paint = Paint::for_stream(&std::io::stdout());
        let place = |error: &Error| error.location().map(|at| (at.source.name.clone(), at.line()));
        let mut all: Vec<_> =
            problems.errors.iter().map(|error| (Severity::Error, error)).collect();
        all.extend(problems.warnings.iter().map(|warning| (Severity::Warning, warning)));
        // A loop repeats a fault for each state that it makes.
        let mut seen = HashSet::new();
        all.retain(|(_, error)| seen.insert((place(error), error.message().to_string())));
        all.sort_by_cached_key(|(_, error)| place(error));

        let errors = all.iter().filter(|(severity, _)| *severity == Severity::Error).count();
        let warnings = all.len() - errors;
        let mut text: String = all
            .iter()
            .map(|(severity, error)| error.redacted(secrets).report(*severity, paint.0) + "\n\n")
            .collect();
        if !python.is_empty() {
            text += &format!("These files need Python:\n  {}\n\n", python.join("\n  "));
        }
        let (style, verdict) = match (errors, warnings) {
            (0, 0) => (GREEN, "no problems".into()),
            _ => (
                if errors > 0 { RED } else { YELLOW },
                format!("{}, {}", counted(errors, "error"), counted(warnings, "warning")),
            ),
        };
        text += &format!("{} checked: {}\n", counted(states, "state"), paint.on(style, verdict));
        console::print(&text)?;
        Ok(u8::from(errors > 0 || (self.strict && warnings > 0)))
    }
}

/// Returns the files that need Python. It also warns of the modules that do not load, and of the kinds that salar does not run.
fn needing_python(run: &Run, problems: &mut Problems) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for file in Custom::of(run).files()?.iter() {
        names.push(file.name());
        if file.module().is_some()
            && let Err(error) = Custom::of(run).load(file)
        {
            problems.warn(error);
        }
    }
    for path in run.files().list(&run.settings().saltenv(), "")?.files {
        let is_code = path.starts_with('_') && path.ends_with(".py") && path.contains('/');
        if is_code && !is_custom_code(&path) && !is_hosted_code(&path) {
            problems.warn(error!("salar does not run salt://{path}"));
        }
    }
    names.extend(Custom::of(run).rendered());
    names.sort();
    names.dedup();
    Ok(names)
}

/// Reports the functions that a file calls and that salar lacks. Rendering stops at the first
/// function that salar lacks, and never sees a branch for another system. Reading the text finds
/// the others.
fn lacking_functions(run: &Run, saltenv: &str, path: &str, problems: &mut Problems) -> Result<()> {
    let Ok(Some(source)) = run.source(saltenv, path) else { return Ok(()) };
    if !source.text.contains("{{") && !source.text.contains("{%") {
        return Ok(());
    }
    for span in Scanner::new()?.calls(&source.text)? {
        let Err(error) = run.modules().parameters(&source.text[span.clone()]) else { continue };
        let at = Location::new(&source, span);
        let same_line =
            |other: &Location| other.source.name == source.name && other.line() == at.line();
        if !problems.errors.iter().any(|error| error.location().is_some_and(same_line)) {
            problems.warn(error.at(at));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Findings(Mutex<Problems>);

impl Observer for Findings {
    fn observe(&self, _: usize, event: Event) {
        match event {
            Event::Problem(Severity::Error, error) => self.0.lock().error(error.clone()),
            Event::Problem(Severity::Warning, warning) => self.0.lock().warn(warning.clone()),
            _ => {}
        }
    }
}

/// Notes which files of the roots are asked for.
struct Watched {
    local: Local,
    fetched: Mutex<BTreeSet<(String, String)>>,
}

impl FileServer for Watched {
    fn environments(&self) -> Result<Vec<String>> {
        self.local.environments()
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        self.fetched.lock().insert((saltenv.into(), path.into()));
        self.local.fetch(saltenv, path)
    }

    fn relative_path(&self, saltenv: &str, absolute: &Path) -> Option<String> {
        self.local.relative_path(saltenv, absolute)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        self.local.list(saltenv, prefix)
    }
}

impl Upstream for Watched {
    fn tops(&self, scope: &salar_engine::Scope) -> Result<Map> {
        self.local.tops(scope)
    }

    fn pillar(&self, compiler: &PillarCompiler) -> Result<Map> {
        self.local.pillar(compiler)
    }
}
