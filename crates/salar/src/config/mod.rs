//! The configuration of a minion or a master: Salt's files, Salt's defaults.

mod defaults;
mod lacking;

use std::path::{Path, PathBuf};

pub use defaults::of as defaults;
pub use lacking::without_effect;
use salar_data::{
    Context, Error, Location, Map, Result, Source, Value, bail, error, map, merge, yaml,
};
use salar_host::Host;

/// The settings that `root_dir` is put in front of.
const ROOTED: &[&str] = &[
    "autoreject_file",
    "autosign_file",
    "autosign_grains_dir",
    "cachedir",
    "extension_modules",
    "log_file",
    "pidfile",
    "pki_dir",
    "sock_dir",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Master,
    Minion,
}

impl Role {
    /// Also that of its main file.
    pub fn name(self) -> &'static str {
        if self == Self::Master { "master" } else { "minion" }
    }
}

/// The folder that a flag names, or else Salt's.
pub fn folder<'a>(host: &Host, named: Option<&'a Path>) -> Result<&'a Path> {
    match named {
        Some(folder) if !host.is_dir(folder) => {
            bail!("there is no configuration folder {}", folder.display())
        }
        folder => Ok(folder.unwrap_or(Path::new("/etc/salt"))),
    }
}

/// Reads `minion` or `master`, and the files that it includes, over the defaults.
pub fn load(host: &Host, folder: &Path, role: Role) -> Result<Map> {
    let folder = std::path::absolute(folder).context(|| "cannot find the configuration folder")?;
    let (main, opts) = (folder.join(role.name()), defaults(role));
    let usual_master = opts.remove("master");
    opts.update(&read(host, &main)?);
    // An included file's own `include` must not take the place of the main file's.
    for patterns in ["default_include", "include"].map(|key| opts.get(key).unwrap_or_default()) {
        let mut seen = vec![main.clone()];
        opts.update(&read_included(host, &folder, &patterns, &mut seen)?);
    }
    if !opts.contains("master") {
        opts.update(&map! { "master" => usual_master, "__master_unset" => true });
    }
    if let Some(saltenv) =
        opts.get("environment").filter(|_| opts.get("saltenv").is_none_or(|name| name.is_none()))
    {
        opts.insert("saltenv", saltenv);
    }
    let root = PathBuf::from(opts.get("root_dir").unwrap_or_default().to_string());
    let paths =
        ROOTED.iter().filter_map(|key| Some((*key, opts.get(key).filter(Value::is_truthy)?)));
    for (key, path) in paths.map(|(key, path)| (key, path.to_string())) {
        if !Path::new(&path).starts_with(&root) && !path.contains("://") {
            opts.insert(key, root.join(path.trim_start_matches('/')));
        }
    }
    if opts.get("id").is_some_and(|id| id.as_bool().is_some()) {
        return Err(error!("YAML reads the `id` in {} as a boolean", folder.display())
            .hint("put it in quotes"));
    }
    if role == Role::Master {
        let named = opts.get("id").is_some_and(|id| id.is_truthy());
        settle_id(host, &opts);
        if !named {
            opts.insert("id", format!("{}_master", opts.get("id").unwrap_or_default()));
        }
    } else if !opts.get("id").is_some_and(|id| id.is_truthy()) {
        let cached = host.read_text(folder.join("minion_id"))?.unwrap_or_default();
        opts.insert(
            "id",
            cached.trim_start_matches('\u{feff}').lines().next().unwrap_or_default().trim(),
        );
    }
    opts.update(&map! { "conf_file" => main, "config_dir" => folder });
    salar_engine::sdb::resolve_settings(host, &opts)?;
    Ok(opts)
}

/// Gives the machine an id if nothing else did.
pub fn settle_id(host: &Host, opts: &Map) {
    let id = opts
        .get("id")
        .filter(Value::is_truthy)
        .or_else(|| salar_host::grains::core(host, "").get("fqdn"));
    opts.insert("id", id.map_or("localhost".into(), |id| id.to_str()));
}

/// Included files merge with each other, lists too; then they replace whole settings of the main file.
fn read_included(
    host: &Host,
    folder: &Path,
    patterns: &Value,
    seen: &mut Vec<PathBuf>,
) -> Result<Map> {
    let merged = Map::new();
    for pattern in patterns.one_or_many() {
        for path in host.glob(&folder.join(pattern.to_string()).to_string_lossy()) {
            let real = host.real_path(&path);
            if seen.contains(&real) {
                continue;
            }
            seen.push(real);
            let settings = read(host, &path)?;
            let nested = settings.get("include").unwrap_or_default();
            settings.update(&read_included(host, path.parent().unwrap_or(folder), &nested, seen)?);
            merge::update(&merged, &settings, true)?;
        }
    }
    Ok(merged)
}

fn read(host: &Host, path: &Path) -> Result<Map> {
    let Some(bytes) = host.read(path)? else { return Ok(Map::new()) };
    let source = Source::decode(path.to_string_lossy(), bytes, true)?;
    let settings = match yaml::load(&source)? {
        Value::None => Map::new(),
        Value::Map(settings) => settings,
        other => bail!("{} holds {}, not a map of settings", path.display(), other.kind()),
    };
    if let Some(key) = lacking::fatal(&settings) {
        let span = yaml::Outline::parse(&source.text).locate(&[yaml::Step::Key(key.into())]);
        return Err(unsupported(key).at(span.map(|span| Location::new(&source, span))));
    }
    Ok(settings)
}

fn unsupported(key: &str) -> Error {
    error!("salar does not support this use of `{key}`, and will not run without what it asks for")
}

/// For settings that come from no configuration file.
pub fn vet(settings: &Map) -> Result<()> {
    lacking::fatal(settings).map_or(Ok(()), |key| Err(unsupported(key)))
}
