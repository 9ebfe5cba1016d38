//! The tree that `apply`, `plan` and `check` work on, found with no configuration.

use std::path::{Path, PathBuf};

use salar_data::{
    Context, Map, Result, Source, Str, Value, bail, cli, error, list, map, merge, yaml,
};
use salar_engine::{Matches, Problems, Session};
use salar_host::Host;

use crate::config::{self, Role};
use crate::console::ColorFlags;
use crate::logging;

#[derive(clap::Args)]
pub struct Project {
    /// SLS names or globs [default: those that top.sls gives this machine]
    #[arg(value_name = "SLS")]
    names: Vec<String>,
    /// The folder that holds salt/ (or states/) and pillar/
    #[arg(short = 'C', long = "directory", value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Take the roots and all other settings from the minion configuration in this folder
    #[arg(short = 'c', long, value_name = "DIR", conflicts_with = "folder")]
    config_dir: Option<PathBuf>,
    /// Data to merge over pillar: KEY=VALUE (keys nest with `:`), a YAML or JSON map, or @FILE
    #[arg(long, value_name = "DATA")]
    pillar: Vec<String>,
    /// The id that top files and templates see [default: the host's name]
    #[arg(long)]
    id: Option<String>,
    /// How much to log: quiet, error, warning, info, debug or trace [default: warning]
    #[arg(short = 'l', long, value_name = "LEVEL")]
    log_level: Option<String>,
    #[command(flatten)]
    color: ColorFlags,
}

impl Project {
    /// Sets the console up, and gives the configuration.
    pub fn open(&self, host: &Host) -> Result<Map> {
        self.color.install();
        let opts = match self.config_dir.as_deref() {
            None => discover(host, self.folder.as_deref().unwrap_or(Path::new(".")))?,
            named => config::load(host, config::folder(host, named)?, Role::Minion)?,
        };
        if let Some(level) = &self.log_level {
            opts.insert("log_level", level);
        }
        logging::start(
            logging::level(&opts.get("log_level").unwrap_or_default().to_string())?,
            None,
        );
        opts.insert("file_client", "local");
        if let Some(id) = &self.id {
            opts.insert("id", id);
        }
        Ok(opts)
    }

    pub fn names(&self) -> Vec<Str> {
        self.names.iter().flat_map(|names| names.split(',')).map(Str::from).collect()
    }

    /// The files that are named, or else those of the top file.
    pub fn matches(&self, session: &Session, problems: &mut Problems) -> Matches {
        match self.names() {
            names if names.is_empty() => session.top(problems),
            names => Matches::named(&session.saltenv(), names),
        }
    }

    pub fn overrides(&self, host: &Host) -> Result<Option<Map>> {
        let merged = Map::new();
        for data in &self.pillar {
            merge::update(&merged, &pillar_data(host, data).context(|| "--pillar")?, false)?;
        }
        Ok((!self.pillar.is_empty()).then_some(merged))
    }
}

pub fn discover(host: &Host, folder: &Path) -> Result<Map> {
    let folder = std::path::absolute(folder).context(|| "cannot find the current folder")?;
    let Some(states) =
        ["salt", "states"].map(|name| folder.join(name)).into_iter().find(|path| host.is_dir(path))
    else {
        let error = error!("there is no salt/ or states/ in {}", folder.display());
        return Err(error
            .hint("name the folder above the states with -C, or a minion configuration with -c"));
    };
    let opts = config::defaults(Role::Minion);
    opts.insert("file_roots", map! { "base" => list![states] });
    opts.insert("pillar_roots", map! { "base" => list![folder.join("pillar")] });
    // Root keeps the minion's cache folder, and with it the minion's lock.
    let chosen = host.env("XDG_CACHE_HOME").filter(|folder| folder.starts_with('/'));
    let home =
        || host.home().filter(|home| host.can_access(home, 2)).map(|home| format!("{home}/.cache"));
    match chosen.or_else(|| (host.uid() != 0).then(home)?) {
        Some(cache) => opts.insert("cachedir", format!("{cache}/salar")),
        None if host.uid() != 0 => {
            bail!("this user has no home to keep a cache in; set XDG_CACHE_HOME")
        }
        None => None,
    };
    Ok(opts)
}

fn pillar_data(host: &Host, data: &str) -> Result<Map> {
    let pair =
        data.split_once('=').filter(|(key, _)| !key.is_empty() && !key.contains(['{', ' ', '\n']));
    let value = match (data.strip_prefix('@'), pair) {
        (Some(path), _) => {
            let bytes = host.read(path)?.ok_or_else(|| error!("there is no file {path}"))?;
            yaml::load(&Source::sensitive(
                path,
                String::from_utf8(bytes).context(|| path.to_owned())?,
            ))?
        }
        (None, Some((key, value))) => {
            key.rsplit(':').fold(cli::parse_value(value), |inner, key| map! { key => inner }.into())
        }
        (None, None) => yaml::load(&Source::sensitive("--pillar", data))?,
    };
    match value {
        Value::Map(map) => Ok(map),
        other => Err(error!("expected a map, found {}", other.kind())
            .hint("write KEY=VALUE, '{key: value}' or @FILE")),
    }
}
