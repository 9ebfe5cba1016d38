//! Which binary a target gets.

use std::collections::HashMap;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use salar_data::hash::Algorithm;
use salar_data::{Context, Result, bail, error};
use salar_engine::Scope;
use salar_host::Attributes;

/// The names that `uname -m` gives, and their numbers in an ELF header.
const MACHINES: &[(&str, u16)] = &[
    ("x86_64", 62),
    ("aarch64", 183),
    ("armv7l", 40),
    ("armv6l", 40),
    ("i686", 3),
    ("ppc64le", 21),
    ("riscv64", 243),
    ("s390x", 22),
];

/// A salar binary that can be sent to a target, with its hash.
#[derive(Clone)]
pub(super) struct Binary {
    pub path: PathBuf,
    pub hash: String,
}

#[derive(Default)]
struct Known(Mutex<HashMap<String, Binary>>);

impl Binary {
    pub(super) fn for_architecture(scope: &Scope, architecture: &str) -> Result<Self> {
        // This process's own file never changes, so all its jobs share one hash of it.
        static OWN: LazyLock<Arc<Known>> = LazyLock::new(Arc::default);
        let is_own = architecture == std::env::consts::ARCH;
        let known = if is_own { OWN.clone() } else { scope.cache::<Known>() };
        let mut known = known.0.lock();
        if let Some(binary) = known.get(architecture) {
            return Ok(binary.clone());
        }
        let path = if is_own { "/proc/self/exe".into() } else { foreign(scope, architecture)? };
        let hash = hash_of(scope, &path, architecture)?;
        Ok(known.entry(architecture.into()).or_insert(Self { path, hash }).clone())
    }
}

/// Returns the hash of a binary. Hashing takes longer than most runs, so the cache folder keeps the
/// hash for as long as the file stays the same.
fn hash_of(scope: &Scope, path: &Path, architecture: &str) -> Result<String> {
    let unreadable = || format!("cannot read {}", path.display());
    let file = scope.host().open(path)?;
    let found = file.metadata().context(unreadable)?;
    let stamp = format!(
        "{} {} {} {}.{} ",
        found.dev(),
        found.ino(),
        found.len(),
        found.ctime(),
        found.ctime_nsec()
    );
    let cache = scope.cache_folder();
    let place = cache.root().join(format!("agent-hash.v1-{architecture}"));
    let kept = cache.read_text(&place).ok().flatten().unwrap_or_default();
    let is_hash = |text: &&str| text.len() == 64 && text.bytes().all(|it| it.is_ascii_hexdigit());
    if let Some(hash) = kept.strip_prefix(&stamp).filter(is_hash) {
        return Ok(hash.into());
    }
    let hash = Algorithm::Sha256.hex_of_reader(file).context(unreadable)?;
    let written = cache
        .make_folder(cache.root(), Attributes::default())
        .and_then(|()| cache.write(&place, stamp + &hash));
    if let Err(error) = written {
        log::debug!("the binary will be hashed again: {error}");
    }
    Ok(hash)
}

fn foreign(scope: &Scope, architecture: &str) -> Result<PathBuf> {
    let Some((name, machine)) = MACHINES.iter().find(|(name, _)| *name == architecture) else {
        bail!("its architecture is `{architecture}`, which salar does not know");
    };
    let configured = scope.settings().ssh.agent_binary_dir.clone();
    // The packages put it in `/usr/lib/salar`, beside `/usr/bin/salar`.
    let packaged = || Some(std::env::current_exe().ok()?.parent()?.with_file_name("lib/salar"));
    let folder = configured
        .or_else(|| scope.host().env("SALAR_AGENT_BINARY_DIR").map(PathBuf::from))
        .or_else(packaged);
    let Some(path) = folder
        .map(|folder| folder.join(format!("salar-{name}")))
        .filter(|path| scope.host().is_file(path))
    else {
        let error = error!(
            "it is {name}, this salar is {}, and there is no binary for it",
            std::env::consts::ARCH
        );
        return Err(error.hint(format!("put `salar-{name}` in the folder that the `agent_binary_dir` setting or SALAR_AGENT_BINARY_DIR names")));
    };
    let mut header = [0; 20];
    let read = scope.host().open(&path)?.read_exact(&mut header);
    let expected = if header[5] == 2 { machine.to_be_bytes() } else { machine.to_le_bytes() };
    if read.is_err() || !header.starts_with(b"\x7fELF") || header[18..] != expected {
        bail!("{} is not a program for {name}", path.display());
    }
    Ok(path)
}
