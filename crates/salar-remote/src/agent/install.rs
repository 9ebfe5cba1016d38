use std::path::Path;
use std::time::Duration;

use salar_data::hash::Algorithm;
use salar_data::{Context, Result};
use salar_host::HostMut;

/// An upload that is older than this was abandoned.
const UPLOAD_TIME: Duration = Duration::from_secs(3600);

/// Hashes this binary. If it has just arrived whole, it takes the place of all older copies; if it
/// is damaged, it goes.
pub(super) fn settle(host: &HostMut, home: &Path, expected: &str) -> Result<String> {
    let own = std::env::current_exe().context(|| "cannot find the agent's own path")?;
    let hash = Algorithm::Sha256
        .hex_of_reader(host.open("/proc/self/exe")?)
        .context(|| "cannot read the agent's binary")?;
    let folder = host.real_path(home.join("agent"));
    let place = folder.join(&hash);
    if own == place || own.parent() != Some(&folder) {
        return Ok(hash);
    }
    if hash != expected {
        return host.remove(&own).map(|_| hash);
    }
    host.chmod(home, 0o700)?;
    host.rename(&own, &place)?;
    for entry in host.read_dir(&folder)?.into_iter().filter(|entry| entry.path != place) {
        let age = host.lstat(&entry.path)?.and_then(|found| found.modified().ok()?.elapsed().ok());
        if !entry.name().starts_with('.') || age.is_some_and(|age| age > UPLOAD_TIME) {
            host.remove(&entry.path)?;
        }
    }
    Ok(hash)
}
