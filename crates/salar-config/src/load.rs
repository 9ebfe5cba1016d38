//! Reads Salt's configuration files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use salar_data::secrets::Secrets;
use salar_data::{Context, Error, Location, Map, Result, Source, Value};
use salar_data::{bail, error, map, merge, near_miss, yaml};
use salar_host::Host;

use crate::config::{Origin, declarations, visible_defaults};
use crate::sdb::Resolver;
use crate::{Config, Declaration, Reader, Role, Sdb, lacking};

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
    /// second part of the result are warnings of misspelt names.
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
        name_machine(host, &folder, role, &values).map_err(|it| it.at(files.locate("id")))?;
        values.update(&map! { "conf_file" => main, "config_dir" => &folder });

        let reader = Reader { values: &values, role, locate: &|name| files.locate(name) };
        let secrets = Secrets::default();
        let resolver = Resolver { host, folder: &folder, sdb, reader: &reader, secrets: &secrets };
        let resolved = resolver.resolve_all();
        let origin = Origin { names_master: files.last_with("master").is_some(), secrets };
        let config = resolved.and_then(|()| Self::read(&reader, origin.clone()));
        Ok((config.map_err(|error| error.redacted(&origin.secrets))?, files.misspellings()))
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

    /// Returns a warning for each name that is not Salt's, and is one slip from a name that is. Any
    /// other unknown name is legal, because trees keep their own keys in the configuration.
    fn misspellings(&self) -> Vec<Error> {
        let is_declared = |name: &str| declarations().any(|it| it.covers(name));
        let mut warnings = Vec::new();
        for (source, names) in &self.read {
            for name in names.iter().filter_map(Value::as_str) {
                if is_declared(name) || lacking::names().any(|lacked| lacked == name) {
                    continue;
                }
                let known: Vec<_> = declarations().flat_map(Declaration::names).collect();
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

/// Fills in an `id` that is not set: a master's from its host's name, and a minion's from the file
/// `minion_id`.
fn name_machine(host: &Host, folder: &Path, role: Role, values: &Map) -> Result<()> {
    let id = values.get("id").unwrap_or_default();
    if id.as_bool().is_some() {
        let error = error!("YAML reads the `id` in {} as a boolean", folder.display());
        return Err(error.hint("put it in quotes"));
    }
    if id.is_truthy() {
        return Ok(());
    }
    if role == Role::Master {
        values.insert("id", format!("{}_master", host_name(host)));
    } else {
        let cached = host.read_text(folder.join("minion_id"))?.unwrap_or_default();
        let line = cached.trim_start_matches('\u{feff}').lines().next();
        values.insert("id", line.unwrap_or_default().trim());
    }
    Ok(())
}

/// Returns the name that a machine goes by when nothing gives it an id. Finding it may ask DNS.
pub(crate) fn host_name(host: &Host) -> Value {
    salar_host::grains::core(host, "").get("fqdn").unwrap_or_else(|| "localhost".into())
}
