//! Which Python files a job sees: those of `base`, and of each environment that it has used.

use std::sync::Arc;

use salar_data::{Map, Result, Str, Value, map};
use salar_engine::{FileServer, Scope, top_matches};

use crate::{Custom, File};

pub(super) type Files = Arc<[Arc<File>]>;

#[derive(Default)]
/// A survey is what a job has found out about the tree's Python files.
pub(super) struct Survey {
    /// These environments count beside `base`. A later one's file hides an earlier one's.
    environments: Vec<Str>,
    files: Option<Result<Files>>,
    /// The files and grains are those that the minion found before this job.
    seeded: bool,
    pub grains: Option<Vec<Map>>,
}

impl Custom<'_> {
    /// Returns the Python files, which are found when they are first asked for.
    pub fn files(&self) -> Result<Files> {
        let survey = &self.shared.survey;
        let environments = match &*survey.lock() {
            Survey { files: Some(files), .. } => return files.clone(),
            Survey { environments, .. } => environments.clone(),
        };
        let files = find(self.scope, &environments);
        survey.lock().files.get_or_insert(files).clone()
    }

    /// Returns the files, or none if they cannot be listed. A state run then says so and stops, but
    /// other work goes on without them.
    pub(super) fn visible(&self) -> Files {
        self.files().unwrap_or_default()
    }

    fn has_grains(&self) -> bool {
        self.visible().iter().any(|file| file.is_in("_grains"))
    }

    /// Adds environments, and looks afresh if what is known is older than the job.
    pub(crate) fn enter(&self, environments: impl IntoIterator<Item = Str>) {
        let mut survey = self.shared.survey.lock();
        let mut stale = std::mem::take(&mut survey.seeded);
        for saltenv in environments {
            if saltenv != "base" && !survey.environments.contains(&saltenv) {
                survey.environments.push(saltenv);
                stale = true;
            }
        }
        if stale && let Some(before) = survey.files.take() {
            drop(survey);
            let had_grains =
                before.iter().flat_map(|files| files.iter()).any(|file| file.is_in("_grains"));
            if self.scope.machine().is_here() && (had_grains || self.has_grains()) {
                self.scope.refresh_grains();
            }
        }
    }

    /// Adds the environments in which the top file gives this machine something.
    pub(crate) fn enter_top(&self) {
        let is_alone = |all: Vec<String>| all.iter().all(|saltenv| saltenv == "base");
        self.enter([]);
        if !self.scope.files().environments().is_ok_and(is_alone) {
            self.enter(top_matches(self.scope, &mut Default::default()).environments());
        }
    }

    /// Returns what a minion keeps, so that a job need not ask the master or start Python to begin.
    pub fn memo(&self) -> Value {
        let Ok(files) = self.files() else { return Value::None };
        let files: Value = files.iter().map(|file| file.to_value()).collect();
        map! { "files" => files, "grains" => self.shared.survey.lock().grains.clone() }.into()
    }

    /// Starts a job from what [`Custom::memo`] returned.
    pub fn seed(&self, memo: &Value) {
        let Some(files) = memo.get("files") else { return };
        let files = files.one_or_many().iter().filter_map(File::from_value).map(Arc::new).collect();
        let layers = memo.get("grains").unwrap_or_default().one_or_many();
        let grains = Some(layers.iter().filter_map(Value::as_map).cloned().collect());
        *self.shared.survey.lock() =
            Survey { environments: Vec::new(), files: Some(Ok(files)), seeded: true, grains };
    }
}

fn find(scope: &Scope, further: &[Str]) -> Result<Files> {
    let (server, mut files) = (scope.files(), Vec::<Arc<File>>::new());
    let own =
        Some(scope.settings().saltenv()).filter(|own| scope.machine().is_here() && own != "base");
    let own = own.filter(|own| !further.contains(own));
    for saltenv in ["base"].into_iter().chain(own.as_deref()).chain(further.iter().map(Str::as_str))
    {
        for path in server.custom_code(saltenv)? {
            let mut file = File::new(saltenv, &path);
            if file.module().is_some() {
                file = file.scanned(&text(scope, server, saltenv, &path)?);
            }
            files.retain(|earlier| earlier.path != file.path);
            files.push(Arc::new(file));
        }
    }
    Ok(files.into())
}

/// Reads a Python file. A file that cannot be decoded fails only when it is loaded.
fn text(scope: &Scope, server: &dyn FileServer, saltenv: &str, path: &str) -> Result<String> {
    let bytes = server.fetch(saltenv, path)?.map(|file| scope.host().read(file)).transpose()?;
    Ok(String::from_utf8_lossy(&bytes.flatten().unwrap_or_default()).into())
}
