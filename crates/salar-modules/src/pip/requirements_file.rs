//! Getting a file of requirements to pip, which may run as a user who cannot read it.

use salar_data::{Result, bail, shell};
use salar_host::{Command, ScratchFile};

use crate::credentials;
use crate::fetch::{Download, Fetcher};

const DEEPEST_INCLUDE: usize = 32;

fn is_web(source: &str) -> bool {
    source.starts_with("http://") || source.starts_with("https://")
}

/// Returns the text of a file in the roots or on this machine, with the files that it includes.
pub fn read(fetcher: Fetcher, source: &str, cwd: Option<&str>) -> Result<String> {
    if source.contains("://") || source.starts_with('/') {
        return expand(fetcher, source, 0);
    }
    let folder = cwd.map(String::from).or_else(|| fetcher.host.home()).unwrap_or_default();
    expand(fetcher, &format!("{folder}/{source}"), 0)
}

fn expand(fetcher: Fetcher, source: &str, depth: usize) -> Result<String> {
    if is_web(source) {
        return Ok(format!("--requirement {source}\n"));
    }
    if depth > DEEPEST_INCLUDE {
        bail!("{source} includes itself, or files more than {DEEPEST_INCLUDE} deep");
    }
    let find = |source: &str| fetcher.file(&fetcher.origin(source)?, &Download::default());
    let mut whole = String::new();
    for line in fetcher.host.read_lossy(find(source)?)?.unwrap_or_default().lines() {
        let (option, rest) = line.trim().split_once([' ', '=']).unwrap_or_default();
        let other = rest.split(" #").next().unwrap_or_default().trim();
        let beside = match source.rsplit_once('/') {
            Some((folder, _)) if !other.contains("://") && !other.starts_with('/') => {
                format!("{folder}/{other}")
            }
            _ => other.into(),
        };
        whole += &match option {
            "-r" | "--requirement" => expand(fetcher, &beside, depth + 1)?,
            "-c" | "--constraint" if !is_web(&beside) => {
                format!("--constraint {}\n", shell::quote(&find(&beside)?.to_string_lossy()))
            }
            _ => format!("{line}\n"),
        };
    }
    Ok(whole)
}

/// Returns a private copy of the file, unless pip can and may be told where it is.
pub fn copy(
    fetcher: Fetcher,
    source: &str,
    user: Option<&str>,
    cwd: Option<&str>,
) -> Result<Option<ScratchFile>> {
    let is_within_reach = match user.or(fetcher.host.runas()) {
        _ if source.starts_with("salt://") || credentials::are_in(source) => false,
        Some(user) if source.starts_with('/') => {
            fetcher.host.query(&Command::program(["test", "-r", source]).runas(user))?.success()
        }
        _ => true,
    };
    let copy = || fetcher.host.scratch_file_for(user, read(fetcher, source, cwd)?.as_bytes());
    (!is_within_reach).then(copy).transpose()
}
