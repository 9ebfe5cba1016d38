//! A machine's own key pair: `NAME.pem` and `NAME.pub`.

use std::path::Path;

use salar_data::{Context, Result, bail};
use salar_host::Lock;

use crate::daemon::{host, own, private_folder};
use crate::wire::{PrivateKey, PublicKey};

pub fn read_public(path: &Path) -> Result<Option<PublicKey>> {
    let pem = host().read_text(path)?;
    pem.map(|pem| PublicKey::parse(&pem).context(|| path.display())).transpose()
}

fn read_private(folder: &Path, name: &str) -> Result<Option<PrivateKey>> {
    let path = folder.join(format!("{name}.pem"));
    let pem = host().read_text(&path)?;
    pem.map(|pem| PrivateKey::parse(&pem).context(|| path.display())).transpose()
}

/// Reads a daemon's own key pair, and makes it if there is none.
pub fn own_key(folder: &Path, name: &str, bits: usize) -> Result<PrivateKey> {
    if let Some(key) = read_private(folder, name)? {
        return Ok(key);
    }
    private_folder(folder)?;
    // A minion and a `salar call` may both be first.
    let _lock = Lock::acquire(folder.join(".lock"))?;
    read_private(folder, name)?.map_or_else(|| create_pair(folder, name, bits), Ok)
}

/// Makes a key pair in a folder, and never replaces a private key.
pub fn create_pair(folder: &Path, name: &str, bits: usize) -> Result<PrivateKey> {
    let (host, private) = (own(folder), folder.join(format!("{name}.pem")));
    if host.lstat(&private)?.is_some() {
        bail!("{} is there already", private.display());
    }
    private_folder(folder)?;
    let key = PrivateKey::generate(bits)?;
    host.write(folder.join(format!("{name}.pub")), format!("{}\n", key.public()?.pem()))?;
    host.write_with_mode(private, key.pem()?.as_bytes(), 0o400)?;
    Ok(key)
}
