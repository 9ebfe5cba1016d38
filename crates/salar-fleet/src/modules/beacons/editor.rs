//! The beacons as functions and states see them: the running minion's, or else those on disk.

use std::path::PathBuf;

use salar_data::{Context, Map, Result, Source, Value, error, map, merge, yaml};
use salar_engine::Scope;
use salar_host::{Attributes, HostMut, Lock};

use crate::beacons::Definition;
use crate::daemon::own_folder;
use crate::fields::Fields;
use crate::minion::local;

/// A minion's beacons: its own, and those from pillar.
pub(super) struct Beacons<'a> {
    scope: &'a Scope,
    /// From the configuration, and from earlier changes.
    pub own: Map,
    pub pillar: Map,
    is_running: bool,
}

/// Returns the file that beacons are saved in.
pub(super) fn file(scope: &Scope) -> Result<PathBuf> {
    let folder = scope.settings().process.config_dir.as_ref();
    let folder = folder.ok_or_else(|| {
        error!("there is no minion configuration to keep beacons in").hint("name one with -c")
    })?;
    Ok(folder.join("minion.d/beacons.conf"))
}

/// Returns all that the file holds, which may be other settings too.
fn file_content(scope: &Scope) -> Result<Map> {
    let Ok(path) = file(scope) else { return Ok(Map::new()) };
    let Some(bytes) = scope.host().read(&path)? else { return Ok(Map::new()) };
    Ok(yaml::load(&Source::decode(path.to_string_lossy(), bytes, true)?)?
        .as_map()
        .cloned()
        .unwrap_or_default())
}

/// Returns the beacons that the file holds.
pub(super) fn saved(scope: &Scope) -> Result<Map> {
    Ok(file_content(scope)?.map("beacons"))
}

/// Writes data as YAML in blocks.
pub(super) fn as_yaml(data: Map) -> Result<String> {
    yaml::dump(
        &data.deep_copy()?.into(),
        &yaml::Style { layout: yaml::Layout::Block, ..yaml::Style::default() },
    )
}

/// Tells whether two beacons have the same options, in whatever order.
pub(super) fn is_same(one: &Value, other: &Value) -> bool {
    let options = |written| {
        let options = Definition::merged(written).ok()?;
        options.insert("enabled", options.allows("enabled"));
        Some(Value::from(options))
    };
    options(one).is_some_and(|it| Some(it) == options(other))
}

/// Tells whether a beacon is to run.
pub(super) fn is_enabled(written: &Value) -> bool {
    Definition::merged(written).is_ok_and(|options| options.allows("enabled"))
}

pub(super) const fn word(enabled: bool) -> &'static str {
    if enabled { "enabled" } else { "disabled" }
}

impl<'a> Beacons<'a> {
    pub(super) fn read(scope: &'a Scope) -> Result<Self> {
        if let Some(running) = local::ask(scope.settings(), local::Request::Beacons)? {
            return Ok(Self {
                scope,
                own: running.map("own"),
                pillar: running.map("pillar"),
                is_running: true,
            });
        }
        let content = file_content(scope)?;
        let own = if content.contains("beacons") {
            content.map("beacons")
        } else {
            merge::replica(&scope.settings().plugins.beacons)?
        };
        Ok(Self { scope, own, pillar: scope.pillar()?.map("beacons"), is_running: false })
    }

    /// Fails if a change would reach neither a minion nor the file.
    pub(super) fn check_effect(&self, saves: bool) -> Result<()> {
        if saves {
            return file(self.scope).map(drop);
        }
        let lack = || {
            error!("no minion runs, so a change that is not saved would have no effect")
                .hint("use a `beacon` state with `save: True`")
        };
        self.is_running.then_some(()).ok_or_else(lack)
    }

    /// Reads, changes and writes, with other changes kept out meanwhile.
    pub(super) fn change<T>(
        scope: &'a Scope,
        host: &HostMut,
        saves: bool,
        change: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let _lock = Lock::acquire(own_folder(scope.settings())?.join("beacons.lock"))?;
        let beacons = Self::read(scope)?;
        beacons.check_effect(saves)?;
        let outcome = change(&beacons)?;
        if saves {
            beacons.save(host)?;
        }
        local::ask(scope.settings(), local::Request::SetBeacons { beacons: beacons.own })
            .context(|| "the minion")?;
        Ok(outcome)
    }

    fn save(&self, host: &HostMut) -> Result<()> {
        let (path, content) = (file(self.scope)?, file_content(self.scope)?);
        if content.insert("beacons", self.own.clone()) == Some(self.own.clone().into()) {
            return Ok(());
        }
        host.mkdirs(path.parent().unwrap_or(&path), Attributes::default())?;
        // A beacon's options may be secrets.
        let attributes =
            if host.exists(&path) { Attributes::default() } else { Attributes::mode(0o600) };
        host.write_from(&path, as_yaml(content)?.as_bytes(), attributes).map(drop)
    }

    pub(super) fn get(&self, name: &str) -> Option<Value> {
        self.own.get(name).or_else(|| self.pillar.get(name)).filter(|_| name != "enabled")
    }

    /// Returns a beacon that can be changed, which one from pillar cannot.
    pub(super) fn changeable(&self, name: &str) -> Result<Value> {
        match self.get(name) {
            None => Err(error!("there is no beacon `{name}`")),
            Some(written) if self.own.contains(name) => Ok(written),
            Some(_) => Err(error!("the beacon `{name}` comes from pillar").hint("change it there")),
        }
    }

    pub(super) fn switch(&self, name: &str, enabled: bool) -> Result<()> {
        let mut items = self.changeable(name)?.one_or_many();
        items.retain(|item| {
            item.as_map().is_none_or(|it| it.remove("enabled").is_none() || !it.is_empty())
        });
        items.push(map! { "enabled" => enabled }.into());
        self.own.insert(name, items);
        Ok(())
    }
}
