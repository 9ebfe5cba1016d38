//! The files of the roots that precompiled states name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use salar_data::regex::Pattern;
use salar_data::{Result, Value};
use salar_engine::{Scope, inside_roots};

/// A tag that reads another template by a literal name.
const IMPORT: &str =
    r#"\{%[-+]?\s*(?:import(?:_yaml|_json|_text)?|from|include|extends)\s+\[?\s*['"]([^'"]+)['"]"#;

/// Environments and paths. A folder stands for all that is in it.
#[derive(Default)]
pub(super) struct NamedFiles(HashSet<(String, PathBuf)>);

impl NamedFiles {
    /// Tells whether a path, or a folder above it, is among the named files.
    pub(super) fn covers(&self, saltenv: &str, path: &str) -> bool {
        inside_roots(path).is_some_and(|path| {
            path.ancestors().any(|above| self.0.contains(&(saltenv.into(), above.into())))
        })
    }

    /// Adds each `salt://` address in `value`. With `templates`, also what those files import.
    pub(super) fn gather(
        &mut self,
        scope: &Scope,
        saltenv: &str,
        value: &Value,
        templates: bool,
    ) -> Result<()> {
        match value {
            Value::Str(text) => {
                let Some(address) = text.strip_prefix("salt://") else { return Ok(()) };
                // `cmd.script` takes its arguments from what follows a space.
                for address in [address, address.split(' ').next().unwrap_or_default()] {
                    let (path, saltenv) =
                        address.split_once("?saltenv=").unwrap_or((address, saltenv));
                    self.add(scope, saltenv, path, templates)?;
                }
                Ok(())
            }
            Value::List(list) | Value::Tuple(list) => list
                .items()
                .iter()
                .try_for_each(|item| self.gather(scope, saltenv, item, templates)),
            Value::Map(map) => map
                .entries()
                .iter()
                .flat_map(|(key, value)| [key, value])
                .try_for_each(|item| self.gather(scope, saltenv, item, templates)),
            _ => Ok(()),
        }
    }

    fn add(&mut self, scope: &Scope, saltenv: &str, path: &str, templates: bool) -> Result<()> {
        let Some(normal) = inside_roots(path) else { return Ok(()) };
        self.0.insert((saltenv.into(), normal));
        if !templates {
            return Ok(());
        }
        let mut pending = scope.files().list(saltenv, path)?.files;
        pending.push(path.into());
        let (imports, mut read) = (Pattern::new(IMPORT, Default::default())?, HashSet::new());
        while let Some(path) = pending.pop() {
            // A file that is not text imports nothing.
            let Ok(Some(source)) = scope.source(saltenv, &path) else { continue };
            for found in imports.find_iter(&source.text) {
                let name = &source.text[found?.span(1).unwrap_or_default()];
                let folder = Path::new(&path)
                    .parent()
                    .filter(|_| name.starts_with("./") || name.starts_with("../"));
                let imported =
                    inside_roots(&folder.unwrap_or(Path::new("")).join(name).to_string_lossy());
                if let Some(imported) = imported.filter(|imported| read.insert(imported.clone())) {
                    pending.push(imported.to_string_lossy().into_owned());
                    self.0.insert((saltenv.into(), imported));
                }
            }
        }
        Ok(())
    }
}
