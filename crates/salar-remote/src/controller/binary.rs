//! Which binary a target gets.

use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use salar_data::hash::Algorithm;
use salar_data::{Context, Result, bail, error};
use salar_engine::Session;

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

#[derive(Clone)]
pub(super) struct Binary {
    pub path: PathBuf,
    pub hash: String,
}

#[derive(Default)]
struct Known(Mutex<HashMap<String, Binary>>);

impl Binary {
    pub(super) fn for_architecture(session: &Session, architecture: &str) -> Result<Self> {
        // This process's own file never changes, so all its jobs share one hash of it.
        static OWN: LazyLock<Arc<Known>> = LazyLock::new(Arc::default);
        let is_own = architecture == std::env::consts::ARCH;
        let known = if is_own { OWN.clone() } else { session.shared::<Known>() };
        let mut known = known.0.lock();
        if let Some(binary) = known.get(architecture) {
            return Ok(binary.clone());
        }
        let path = if is_own { "/proc/self/exe".into() } else { foreign(session, architecture)? };
        let hash = Algorithm::Sha256
            .hex_of_reader(session.host().open(&path)?)
            .context(|| format!("cannot read {}", path.display()))?;
        Ok(known.entry(architecture.into()).or_insert(Self { path, hash }).clone())
    }
}

fn foreign(session: &Session, architecture: &str) -> Result<PathBuf> {
    let Some((name, machine)) = MACHINES.iter().find(|(name, _)| *name == architecture) else {
        bail!("its architecture is `{architecture}`, which salar does not know");
    };
    let folder = session
        .setting("agent_binary_dir")
        .map(|folder| folder.to_string())
        .or_else(|| session.host().env("SALAR_AGENT_BINARY_DIR"));
    let Some(path) = folder
        .map(|folder| PathBuf::from(folder).join(format!("salar-{name}")))
        .filter(|path| session.host().is_file(path))
    else {
        let error = error!(
            "it is {name}, this salar is {}, and there is no binary for it",
            std::env::consts::ARCH
        );
        return Err(error.hint(format!("put `salar-{name}` in the folder that the `agent_binary_dir` setting or SALAR_AGENT_BINARY_DIR names")));
    };
    let mut header = [0; 20];
    let read = session.host().open(&path)?.read_exact(&mut header);
    let expected = if header[5] == 2 { machine.to_be_bytes() } else { machine.to_le_bytes() };
    if read.is_err() || !header.starts_with(b"\x7fELF") || header[18..] != expected {
        bail!("{} is not a program for {name}", path.display());
    }
    Ok(path)
}
