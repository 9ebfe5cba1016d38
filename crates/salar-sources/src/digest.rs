//! A digest by which a rollout sees that its tree has changed.

use salar_data::Result;
use salar_data::hash::{Algorithm, hex};
use salar_engine::{FileServer, Scope};

use crate::Roots;

/// A larger file is known by its size and time.
const LARGEST_READ: u64 = 1 << 20;

/// Returns a digest of the file roots, the pillar roots, and the commit that git remotes give the usual environment.
pub fn digest_of_tree(scope: &Scope) -> Result<String> {
    let (host, settings, mut digest) =
        (scope.host(), &scope.settings().sources, Algorithm::Sha256.hasher());
    for roots in [Roots::of_files(host, settings)?, Roots::of_pillar(host, settings)] {
        for saltenv in roots.environments()? {
            let paths = roots.list(&saltenv, "")?.files;
            for path in paths.iter().filter(|it| !it.split('/').any(|part| part == ".git")) {
                let Some(file) = roots.fetch(&saltenv, path)? else { continue };
                let Some(found) = host.stat(&file)? else { continue };
                let content =
                    (found.len() <= LARGEST_READ).then(|| host.read(&file).ok()?).flatten();
                digest.update(format!("{saltenv}\0{path}\0{}\0", found.len()).as_bytes());
                digest.update(
                    &content.unwrap_or_else(|| format!("{:?}", found.modified().ok()).into()),
                );
            }
        }
    }
    if !scope.files().is_local() {
        digest.update(
            scope.files().revision(&scope.settings().saltenv()).unwrap_or_default().as_bytes(),
        );
    }
    Ok(hex(&digest.finish()))
}
