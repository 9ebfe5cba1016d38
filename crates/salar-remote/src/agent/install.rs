use std::time::{Duration, SystemTime};

use salar_data::hash::Algorithm;
use salar_data::{Context, Result};
use salar_host::OwnFiles;

/// An upload that is older than this was abandoned.
const UPLOAD_TIME: Duration = Duration::from_secs(3600);

/// Returns the time that a binary of this size is dated once it has been hashed. Any write changes
/// it.
fn seal(size: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(size)
}

/// Gives the hash of this binary. If it has just arrived whole, it takes the place of all older
/// copies; if it is damaged, it goes.
pub(super) fn settle(home: &OwnFiles, expected: &str) -> Result<String> {
    let host = OwnFiles::new(home, home.real_path(home.root().join("agent")));
    let own = std::env::current_exe().context(|| "cannot find the agent's own path")?;
    let (folder, file) = (host.root(), host.open("/proc/self/exe")?);
    let unreadable = || "cannot read the agent's binary";
    let (place, found) = (folder.join(expected), file.metadata().context(unreadable)?);
    // Hashing takes longer than most runs do.
    if own == place && found.modified().ok() == Some(seal(found.len())) {
        return Ok(expected.into());
    }
    let hash = Algorithm::Sha256.hex_of_reader(&file).context(unreadable)?;
    if own.parent() != Some(folder) {
        return Ok(hash);
    }
    if hash != expected {
        return host.remove(&own).map(|_| hash);
    }
    if own == place {
        // By now it is most often on disk already. Without the seal it is only hashed again.
        let _ = file.sync_all().and_then(|()| file.set_modified(seal(found.len())));
        return Ok(hash);
    }
    home.chmod(home.root(), 0o700)?;
    host.rename(&own, &place)?;
    for entry in host.read_dir(folder)?.into_iter().filter(|entry| entry.path != place) {
        let age = host.lstat(&entry.path)?.and_then(|found| found.modified().ok()?.elapsed().ok());
        if !entry.name().starts_with('.') || age.is_some_and(|age| age > UPLOAD_TIME) {
            host.remove(&entry.path)?;
        }
    }
    Ok(hash)
}
