//! Reads Salt's configuration files.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use salar_data::secrets::{Secrets, found_in};
use salar_data::{Context, Error, Location, Map, Result, Source, Value};
use salar_data::{bail, error, map, merge, near_miss, yaml};
use salar_host::Host;

use crate::config::{Origin, declarations, visible_defaults};
use crate::sdb::Resolver;
use crate::{
    Config, Declaration, MachineSettings, Overrides, ProcessSettings, Reader, Role, Sdb,
    SourceSettings, lacking,
};

/// Returns the configuration folder that a flag names, or else Salt's.
pub fn configuration_folder<'a>(host: &Host, named: Option<&'a Path>) -> Result<&'a Path> {
    match named {
        Some(folder) if !host.is_dir(folder) => {
            bail!("there is no configuration folder {}", folder.display())
        }
        folder => Ok(folder.unwrap_or(Path::new("/etc/salt"))),
    }
}

impl Config {
    /// Reads `minion` or `master` in a folder, and the files that it includes. The errors in the
    /// second part of the result are warnings of settings that have no effect.
    pub fn load(host: &Host, folder: &Path, role: Role, sdb: Sdb) -> Result<(Self, Vec<Error>)> {
        let folder =
            std::path::absolute(folder).context(|| "cannot find the configuration folder")?;
        let main = folder.join(role.name());
        let mut files = Files { host, read: Vec::new() };
        let values = visible_defaults(role);
        values.update(&files.read(&main)?);
        // An included file's own `include` must not take the place of the main file's.
        for patterns in ["default_include", "include"].map(|key| values.get(key)) {
            let patterns = patterns.unwrap_or_default();
            values.update(&files.read_included(&folder, &patterns, &mut vec![main.clone()])?);
        }
        if values.get("saltenv").is_none_or(|name| name.is_none())
            && let Some(saltenv) = values.get("environment")
        {
            values.insert("saltenv", saltenv);
        }
        put_below_root_dir(&values);
        check_id(&folder, &values).map_err(|it| it.at(files.locate("id")))?;
        values.update(&map! { "conf_file" => main, "config_dir" => &folder });

        let warnings = RefCell::default();
        let reader = Reader {
            values: &values,
            role,
            locate: &|name| files.locate(name),
            warnings: Some(&warnings),
        };
        let secrets = Secrets::default();
        let resolver = Resolver { host, folder: &folder, sdb, reader: &reader, secrets: &secrets };
        let resolved = resolver.resolve_all();
        secrets.add(found_in(&values.clone().into()));
        let origin = Origin { names_master: files.last_with("master").is_some(), secrets };
        let config = resolved.and_then(|()| Self::read(&reader, origin.clone()));
        let config = config.map_err(|error| error.redacted(&origin.secrets))?;
        let config = name_machine(host, &folder, config, &files)?;
        let mut warnings = warnings.into_inner();
        warnings.extend(files.misspellings());
        warnings.extend(files.without_effect(&config, &values));
        Ok((config, warnings))
    }
}

/// The configuration files that have been read, in order, each with the names that it sets.
struct Files<'a> {
    host: &'a Host,
    read: Vec<(Arc<Source>, Vec<Value>)>,
}

impl Files<'_> {
    fn read(&mut self, path: &Path) -> Result<Map> {
        let Some(bytes) = self.host.read(path)? else { return Ok(Map::new()) };
        let source = Source::decode(path.to_string_lossy(), bytes, true)?;
        let settings = match yaml::load(&source)? {
            Value::None => Map::new(),
            Value::Map(settings) => settings,
            other => bail!("{} holds {}, not a map of settings", path.display(), other.kind()),
        };
        self.read.push((source, settings.keys()));
        match lacking::fatal(&settings) {
            Some(name) => Err(lacking::refusal(name).at(self.locate(name))),
            None => Ok(settings),
        }
    }

    /// Included files merge with each other, lists too. Then they replace whole settings of the
    /// main file.
    fn read_included(
        &mut self,
        folder: &Path,
        patterns: &Value,
        seen: &mut Vec<PathBuf>,
    ) -> Result<Map> {
        let merged = Map::new();
        for pattern in patterns.one_or_many() {
            for path in self.host.glob(&folder.join(pattern.to_string()).to_string_lossy()) {
                let real = self.host.real_path(&path);
                if seen.contains(&real) {
                    continue;
                }
                seen.push(real);
                let settings = self.read(&path)?;
                let nested = settings.get("include").unwrap_or_default();
                let below = path.parent().unwrap_or(folder);
                settings.update(&self.read_included(below, &nested, seen)?);
                merge::update(&merged, &settings, true)?;
            }
        }
        Ok(merged)
    }

    fn last_with(&self, name: &str) -> Option<&Arc<Source>> {
        let file = self.read.iter().rfind(|(_, names)| names.iter().any(|one| *one == name));
        file.map(|(source, _)| source)
    }

    /// Finds the line that has the last word on a setting.
    fn locate(&self, name: &str) -> Option<Location> {
        line_of(self.last_with(name)?, name)
    }

    /// Returns a warning for each setting of Salt's that asks for something which salar does not do.
    fn without_effect(&self, config: &Config, values: &Map) -> Vec<Error> {
        let names = self.read.iter().flat_map(|(_, names)| names).filter_map(Value::as_str);
        let mut names: Vec<_> = names.filter(|name| lacking::is_missed(name, values)).collect();
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(*name));
        let lacked = |name| lacking::warning(name).at(self.locate(name));
        let mut warnings: Vec<_> = names.into_iter().map(lacked).collect();
        if config.downloads.proxy_host.is_some() && config.downloads.proxy_port.is_none() {
            warnings.push(
                error!("`proxy_host` has no effect without `proxy_port`")
                    .at(self.locate("proxy_host")),
            );
        }
        warnings
    }

    /// Returns a warning for each name that is not Salt's, and is one slip from a name that is. Any
    /// other unknown name is legal, because trees keep their own keys in the configuration.
    fn misspellings(&self) -> Vec<Error> {
        let mut warnings = Vec::new();
        for (source, names) in &self.read {
            for name in names.iter().filter_map(Value::as_str) {
                if is_setting(name) {
                    continue;
                }
                let lacked = lacking::names().filter(|name| name.contains('_')).map(String::from);
                let known: Vec<_> =
                    declarations().flat_map(Declaration::names).chain(lacked).collect();
                // In a word as short as `users` or `tests`, one letter makes another word.
                let long = known.iter().map(String::as_str).filter(|known| known.len() > 5);
                if let Some(meant) = near_miss(name, long) {
                    let warning = error!("`{name}` is not a setting").at(line_of(source, name));
                    warnings.push(warning.hint(format!("did you mean `{meant}`?")));
                }
            }
        }
        warnings
    }
}

fn line_of(source: &Arc<Source>, name: &str) -> Option<Location> {
    let span = yaml::Outline::parse(&source.text).locate(&[yaml::Step::Key(name.into())])?;
    Some(Location::new(source, span))
}

fn put_below_root_dir(values: &Map) {
    let root = PathBuf::from(values.get("root_dir").unwrap_or_default().to_string());
    for name in declarations().filter(|it| it.rooted).map(|it| it.name) {
        if let Some(Value::Str(path)) = values.get(name).filter(Value::is_truthy)
            && !Path::new(path.as_str()).starts_with(&root)
            && !path.contains("://")
        {
            values.insert(name, root.join(path.trim_start_matches('/')));
        }
    }
}

fn check_id(folder: &Path, values: &Map) -> Result<()> {
    if values.get("id").is_some_and(|id| id.as_bool().is_some()) {
        let error = error!("YAML reads the `id` in {} as a boolean", folder.display());
        return Err(error.hint("put it in quotes"));
    }
    Ok(())
}

/// Returns the id that a minion has saved: beside its configuration, or where Salt keeps it.
fn saved_id(host: &Host, folder: &Path, config: &Config) -> Result<Option<String>> {
    let salts = config.process.root_dir.join("etc/salt");
    for file in [folder, &salts].map(|folder| folder.join("minion_id")) {
        let text = if host.can_access(&file, 4) { host.read_text(file)? } else { None };
        let text = text.unwrap_or_default();
        let id = text.trim_start_matches('\u{feff}').lines().next().unwrap_or_default().trim();
        if !id.is_empty() && id != "localhost" {
            return Ok(Some(id.into()));
        }
    }
    Ok(None)
}

/// Completes the id. A minion that has none, and has saved none, gets one only when it needs it.
fn name_machine(host: &Host, folder: &Path, config: Config, files: &Files) -> Result<Config> {
    let machine = &config.machine;
    let saved = match config.role {
        Role::Minion if machine.id.is_empty() && machine.minion_id_caching => {
            saved_id(host, folder, &config)?
        }
        _ => None,
    };
    let id = match saved.or_else(|| Some(machine.id.to_string()).filter(|id| !id.is_empty())) {
        Some(id) => config.with_domain(id),
        None if config.values_ask_for("id_function") => {
            return Err(lacking::refusal("id_function")
                .hint("set `id`")
                .at(files.locate("id_function")));
        }
        None if config.role == Role::Master => format!("{}_master", config.generated_id(host)),
        None if machine.append_minionid_config_dirs.is_empty() => return Ok(config),
        None => config.generated_id(host),
    };
    if machine.id == id.as_str() && machine.append_minionid_config_dirs.is_empty() {
        return Ok(config);
    }
    let mut own = Overrides::new().set(MachineSettings::ID, &id);
    for name in &machine.append_minionid_config_dirs {
        let (key, path) = match name.as_str() {
            "cachedir" => (ProcessSettings::CACHEDIR, Some(&config.process.cachedir)),
            "pki_dir" => (ProcessSettings::PKI_DIR, Some(&config.process.pki_dir)),
            "extension_modules" => {
                (SourceSettings::EXTENSION_MODULES, config.sources.extension_modules.as_ref())
            }
            _ => {
                let name = "append_minionid_config_dirs";
                return Err(lacking::refusal(name).at(files.locate(name)));
            }
        };
        own = own.set_some(key, path.map(|path| path.join(&id)));
    }
    config.with(&own)
}

/// Tells whether a name is that of a setting of salar's or of Salt's.
pub fn is_setting(name: &str) -> bool {
    declarations().any(|it| it.covers(name)) || lacking::names().any(|lacked| lacked == name)
}
