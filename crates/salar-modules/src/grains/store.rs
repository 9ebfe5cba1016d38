//! The `grains` file, which keeps the grains that states and functions set.

use salar_data::{Context, Map, Result, Source, Value, bail, yaml};
use salar_engine::Session;
use salar_host::HostMut;

/// Sets whole grains, in the file and then for the rest of the run. With `destructive`, a grain
/// that is set to null is removed.
pub fn save(session: &Session, host: &HostMut, grains: &Map, destructive: bool) -> Result<()> {
    let path = session.grains_file();
    let text = String::from_utf8(host.read(&path)?.unwrap_or_default())
        .context(|| format!("cannot read {}", path.display()))?;
    let saved = match yaml::load(&Source::sensitive(path.to_string_lossy(), text))? {
        Value::None => Map::new(),
        Value::Map(saved) => saved,
        other => bail!("{} holds {}, not a map of grains", path.display(), other.kind()),
    };
    let change = |target: &Map| {
        for (key, value) in grains.entries().iter() {
            match value {
                Value::None if destructive => target.remove(key),
                _ => target.insert(key, value),
            };
        }
    };
    change(&saved);
    let style = yaml::Style { layout: yaml::Layout::Block, ..yaml::Style::default() };
    crate::machine::write(host, &path, &yaml::dump(&saved.into(), &style)?)?;
    change(&session.grains()?);
    Ok(())
}
