//! The minion's configuration: Salt's files, Salt's defaults.

use std::path::{Path, PathBuf};

use salar_data::{
    Context, Location, Map, Result, Source, Value, bail, error, list, map, merge, yaml,
};
use salar_host::Host;

/// Settings that supply files or pillar, or that forbid something. A run that passed over one
/// would do what the operator did not ask for.
const UNSUPPORTED: &[&str] = &[
    "cmd_blacklist_glob",
    "cmd_whitelist_glob",
    "decrypt_pillar",
    "disable_modules",
    "ext_pillar",
    "file_ignore_glob",
    "file_ignore_regex",
    "fileserver_ignoresymlinks",
    "gitfs_remotes",
    "grains_blacklist",
    "master_tops",
    "pillar_opts",
    "sudo_user",
    "whitelist_modules",
    "whitelist_state_modules",
];

/// The settings that `root_dir` is put in front of.
const ROOTED: &[&str] = &["cachedir", "extension_modules", "log_file", "pki_dir", "sock_dir"];

pub fn defaults() -> Map {
    map! {
        "__cli" => "salt-call",
        "__role" => "minion",
        "backup_mode" => "",
        "cachedir" => "/var/cache/salt/minion",
        "cmd_safe" => true,
        "default_include" => "minion.d/*.conf",
        "default_top" => "base",
        "env_order" => list![],
        "extension_modules" => "/var/cache/salt/minion/extmods",
        "failhard" => false,
        "file_client" => "remote",
        "file_roots" => map! { "base" => list!["/srv/salt", "/srv/spm/salt"] },
        "fileserver_backend" => list!["roots"],
        "grains" => map! {},
        "hash_type" => "sha256",
        "id" => "",
        "log_file" => "/var/log/salt/minion",
        "log_level" => "warning",
        "master" => "salt",
        "master_port" => 4506,
        "master_type" => "str",
        "nodegroups" => map! {},
        "pillar_mask_output" => true,
        "pillar_merge_lists" => false,
        "pillar_roots" => map! { "base" => list!["/srv/pillar", "/srv/spm/pillar"] },
        "pillar_source_merging_strategy" => "smart",
        "pillarenv" => (),
        "pki_dir" => "/etc/salt/pki/minion",
        "renderer" => "jinja|yaml",
        "root_dir" => "/",
        "saltenv" => (),
        "sock_dir" => "/var/run/salt/minion",
        "state_auto_order" => true,
        "state_output" => "full",
        "state_output_profile" => true,
        "state_top" => "top.sls",
        "state_verbose" => true,
        "test" => false,
        "top_file_merging_strategy" => "merge",
    }
}

/// Reads `minion` and the files that it includes, over the defaults.
pub fn load(host: &Host, folder: &Path) -> Result<Map> {
    let folder = std::path::absolute(folder).context(|| "cannot find the configuration folder")?;
    let (main, opts) = (folder.join("minion"), defaults());
    opts.update(&read(host, &main)?);
    for key in ["default_include", "include"] {
        let mut seen = vec![main.clone()];
        opts.update(&read_included(host, &folder, &opts.get(key).unwrap_or_default(), &mut seen)?);
    }
    if let Some(saltenv) =
        opts.get("environment").filter(|_| opts.get("saltenv").is_none_or(|name| name.is_none()))
    {
        opts.insert("saltenv", saltenv);
    }
    let root = PathBuf::from(opts.get("root_dir").unwrap_or_default().to_string());
    for (key, path) in ROOTED.iter().filter_map(|key| Some((*key, opts.get(key)?.to_string()))) {
        if !Path::new(&path).starts_with(&root) {
            opts.insert(key, root.join(path.trim_start_matches('/')));
        }
    }
    if !opts.get("id").is_some_and(|id| id.is_truthy()) {
        let cached = host.read_text(folder.join("minion_id"))?.unwrap_or_default();
        opts.insert(
            "id",
            cached.trim_start_matches('\u{feff}').lines().next().unwrap_or_default().trim(),
        );
    }
    opts.update(&map! { "conf_file" => main, "config_dir" => folder });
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
    let text = String::from_utf8(bytes)
        .map_err(|_| error!("{} is not UTF-8", path.display()).hint("save the file as UTF-8"))?;
    let source = Source::sensitive(path.to_string_lossy(), text);
    let settings = match yaml::load(&source)? {
        Value::None => Map::new(),
        Value::Map(settings) => settings,
        other => bail!("{} holds {}, not a map of settings", path.display(), other.kind()),
    };
    let backends = settings.get("fileserver_backend").unwrap_or_default().one_or_many();
    let foreign =
        backends.iter().any(|backend| *backend != "roots").then_some("fileserver_backend");
    let lacking = UNSUPPORTED
        .iter()
        .copied()
        .find(|key| settings.get(key).is_some_and(|value| value.is_truthy()));
    if let Some(key) = lacking.or(foreign) {
        let span = yaml::Outline::parse(&source.text).locate(&[yaml::Step::Key(key.into())]);
        let error = error!(
            "salar does not support this use of `{key}`, and will not run without what it asks for"
        );
        return Err(error.at(span.map(|span| Location::new(&source, span))));
    }
    Ok(settings)
}
