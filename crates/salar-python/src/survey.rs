//! Which Python files a job sees: those of `base`, and of each environment that it has used.

use std::path::PathBuf;
use std::sync::Arc;

use salar_data::{Map, Result, Str, Value, ahead, map};
use salar_engine::source::{CUSTOM_FOLDERS, is_custom_code, is_hosted_code};
use salar_engine::{Scope, top_matches};

use crate::{Custom, File, Offering};

pub(super) type Files = Arc<[Arc<File>]>;

#[derive(Default)]
/// A survey is what a job has found out about the tree's Python files.
pub(super) struct Survey {
    /// These environments count beside `base`. A later one's file hides an earlier one's.
    environments: Vec<Str>,
    /// The folders of these kinds of hosted code count too.
    hosted: Vec<Offering>,
    files: Option<Result<Files>>,
    /// The files and grains are those that the minion found before this job.
    seeded: bool,
    pub grains: Option<Vec<Map>>,
}

impl Custom<'_> {
    /// Returns the Python files, which are found when they are first asked for.
    pub fn files(&self) -> Result<Files> {
        let survey = &self.shared.survey;
        let (environments, hosted) = match &*survey.lock() {
            Survey { files: Some(files), .. } => return files.clone(),
            Survey { environments, hosted, .. } => (environments.clone(), hosted.clone()),
        };
        ahead::needs_turn();
        let files = find(self.scope, &environments, &hosted);
        survey.lock().files.get_or_insert(files).clone()
    }

    /// Returns the files, or none if they cannot be listed. A state run then says so and stops, but
    /// other work goes on without them.
    pub(super) fn visible(&self) -> Files {
        self.files().unwrap_or_default()
    }

    /// Adds the files of one kind of hosted code, which most jobs never look at.
    pub fn include(&self, offering: Offering) -> Result<()> {
        let environments = match &*self.shared.survey.lock() {
            survey if survey.hosted.contains(&offering) => return Ok(()),
            survey => survey.environments.clone(),
        };
        let more = scanned(self.scope, hosted_files(self.scope, &environments, offering)?)?;
        self.files()?;

        let mut survey = self.shared.survey.lock();
        if !survey.hosted.contains(&offering) {
            survey.hosted.push(offering);
            if let Some(Ok(files)) = &mut survey.files {
                *files = files.iter().cloned().chain(more).collect();
            }
        }
        Ok(())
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
            Survey { files: Some(Ok(files)), seeded: true, grains, ..Survey::default() };
    }
}

/// Returns the environments whose code counts, with the one that wins last.
fn environments(scope: &Scope, further: &[Str]) -> Vec<Str> {
    let own =
        Some(scope.settings().saltenv()).filter(|own| scope.machine().is_here() && own != "base");
    let own = own.filter(|own| !further.contains(own));
    ["base".into()].into_iter().chain(own).chain(further.iter().cloned()).collect()
}

fn find(scope: &Scope, further: &[Str], hosted: &[Offering]) -> Result<Files> {
    let mut found = Vec::new();
    if !scope.settings().sources.ext_pillar.is_empty() {
        found = in_extension_modules(scope, "_pillar")?;
    }
    for saltenv in &environments(scope, further) {
        let paths = scope.files().custom_code(saltenv)?;
        found.extend(
            paths.iter().filter(|path| is_listed(scope, path)).map(|path| File::new(saltenv, path)),
        );
    }
    found.extend(in_folders(scope)?);
    for offering in hosted {
        found.extend(hosted_files(scope, further, *offering)?);
    }
    scanned(scope, found).map(Files::from)
}

/// Returns one kind of files below `extension_modules`. They lose to the file roots, since they may
/// be copies that Salt once made of those.
fn in_extension_modules(scope: &Scope, kind: &str) -> Result<Vec<File>> {
    let folder = scope.settings().sources.extension_modules.iter();
    files_in(scope, folder.map(|folder| (kind, folder.join(&kind[1..]))).collect())
}

/// Returns the files of one kind of hosted code.
fn hosted_files(scope: &Scope, further: &[Str], offering: Offering) -> Result<Vec<File>> {
    let (settings, kind) = (scope.settings(), offering.folder());
    let mut found = in_extension_modules(scope, kind)?;
    for saltenv in &environments(scope, further) {
        let paths = scope.files().list(saltenv, kind)?.files;
        let usable = paths.iter().filter(|path| is_hosted_code(path) && is_listed(scope, path));
        found.extend(usable.map(|path| File::new(saltenv, path)));
    }

    let own: &[PathBuf] = match offering {
        Offering::Beacon => &settings.plugins.beacons_dirs,
        Offering::Engine => &settings.plugins.engines_dirs,
        Offering::Returner => &settings.plugins.returner_dirs,
        Offering::Runner => &settings.plugins.runner_dirs,
        _ => &[],
    };
    let shared =
        settings.modules.module_dirs.iter().flat_map(|it| [it.join(kind), it.join(&kind[1..])]);
    found
        .extend(files_in(scope, shared.chain(own.iter().cloned()).map(|it| (kind, it)).collect())?);
    Ok(found)
}

/// Reads what each file may offer, and drops those that are disabled or hidden by a later one.
fn scanned(scope: &Scope, found: Vec<File>) -> Result<Vec<Arc<File>>> {
    let is_disabled = |file: &File| {
        let disabled = &scope.settings().modules.disable_modules;
        file.module().is_some_and(|(folder, stem)| {
            folder == "_modules" && disabled.iter().any(|it| it == stem)
        })
    };
    let mut files = Vec::<Arc<File>>::new();
    for mut file in found.into_iter().filter(|file| !is_disabled(file)) {
        if file.module().is_some() {
            let text = text(scope, &file)?;
            file = file.scanned(&text);
        }
        files.retain(|earlier| earlier.path != file.path);
        files.push(Arc::new(file));
    }
    Ok(files)
}

/// Tells whether `extmod_whitelist` and `extmod_blacklist` let a file of the tree be used.
fn is_listed(scope: &Scope, path: &str) -> bool {
    let settings = &scope.settings().modules;
    let (kind, rest) = path.trim_start_matches('_').split_once('/').unwrap_or_default();
    let name = rest.trim_end_matches(".py").replace('/', ".");
    let package = rest.split('/').next().unwrap_or_default();
    let has_it = |list: Value| {
        let names = list.one_or_many().iter().map(Value::to_str).collect::<Vec<_>>().join(",");
        names.split(',').map(str::trim).any(|listed| listed == name || listed == package)
    };
    settings.extmod_whitelist.get(kind).is_none_or(has_it)
        && !settings.extmod_blacklist.get(kind).is_some_and(has_it)
}

/// Returns the files in `module_dirs`, `grains_dirs` and `states_dirs`.
fn in_folders(scope: &Scope) -> Result<Vec<File>> {
    let settings = &scope.settings().modules;
    let mut folders = Vec::new();
    for folder in &settings.module_dirs {
        folders.push(("_modules", folder.clone()));
        for kind in CUSTOM_FOLDERS {
            folders.extend([kind, &kind[1..]].map(|name| (kind, folder.join(name))));
        }
    }
    folders.extend(settings.grains_dirs.iter().map(|folder| ("_grains", folder.clone())));
    folders.extend(settings.states_dirs.iter().map(|folder| ("_states", folder.clone())));
    files_in(scope, folders)
}

/// Returns the Python files in folders of this machine, each of which stands for a folder of the tree.
fn files_in(scope: &Scope, folders: Vec<(&str, PathBuf)>) -> Result<Vec<File>> {
    let (host, mut files) = (scope.host(), Vec::new());
    // A later file hides an earlier one, and the first folder of a list is to win.
    for (kind, folder) in folders.into_iter().rev().filter(|(_, folder)| host.is_dir(folder)) {
        let folder = host.real_path(folder);
        for entry in host.walk_following(&folder)? {
            let below = entry.path.strip_prefix(&folder).unwrap_or(&entry.path);
            let path = format!("{kind}/{}", below.display());
            if is_custom_code(&path) || is_hosted_code(&path) {
                let mut file = File::new("base", &path);
                file.local = Some(entry.path.to_string_lossy().as_ref().into());
                files.push(file);
            }
        }
    }
    Ok(files)
}

/// Reads a Python file. A file that cannot be decoded fails only when it is loaded.
fn text(scope: &Scope, file: &File) -> Result<String> {
    let text = file.fetch(scope)?.map(|path| scope.host().read_lossy(path)).transpose()?;
    Ok(text.flatten().unwrap_or_default())
}
