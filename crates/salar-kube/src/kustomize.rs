//! Builds a folder that has a kustomization, with the program `kustomize` or else with kubectl.

use std::collections::BTreeSet;
use std::path::Path;

use salar_data::{Prerequisite, Result, Source, Value, bail, error, yaml};
use salar_engine::fetch::Origin;
use salar_engine::inside_roots;
use salar_host::{Command, Host};

use crate::fields::Fields;
use crate::folder::{self, Workspace};
use crate::sources::Rendering;

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// The fields that may name another folder.
const REFERENCES: [&str; 6] =
    ["resources", "bases", "components", "generators", "transformers", "validators"];

/// Tells whether a path is that of a kustomization.
pub fn is_kustomization(path: &str) -> bool {
    NAMES.contains(&path.rsplit('/').next().unwrap_or_default())
}

/// Returns the manifests that a folder builds to, or `None` if it has no kustomization.
pub fn build(rendering: &Rendering, origin: &Origin) -> Result<Option<String>> {
    let (scope, host) = (rendering.fetcher.scope, rendering.fetcher.host);
    match origin {
        Origin::Local(folder) if NAMES.iter().any(|name| host.is_file(folder.join(name))) => {
            if rendering.engine().is_some() {
                bail!("`template` renders a kustomization only in the file roots");
            }
            run(host, folder).map(Some)
        }
        Origin::Roots { saltenv, path } if scope.files().fetch(saltenv, path)?.is_none() => {
            let path = path.trim_end_matches('/');
            let files = scope.files().list(saltenv, path)?.files;
            if !NAMES.iter().any(|name| files.contains(&format!("{path}/{name}"))) {
                return Ok(None);
            }
            let workspace = Workspace::new(scope)?;
            copy(rendering, saltenv, path, &workspace)?;
            let shown = |error: salar_data::Error| {
                error
                    .message()
                    .to_string()
                    .replace(&format!("{}/", workspace.path().display()), "salt://")
            };
            run(host, &workspace.path().join(path)).map(Some).map_err(|it| {
                if it.prerequisite().is_some() { it } else { error!("{}", shown(it)) }
            })
        }
        _ => Ok(None),
    }
}

/// Copies a folder, and the folders that its kustomizations name, such as `../base`.
fn copy(rendering: &Rendering, saltenv: &str, first: &str, workspace: &Workspace) -> Result<()> {
    let (mut open, mut copied) = (vec![first.to_owned()], BTreeSet::new());
    while let Some(next) = open.pop() {
        if copied.contains(&next) {
            continue;
        }
        for (path, mut bytes) in folder::read(rendering.fetcher.scope, saltenv, &next)? {
            if !copied.insert(path.clone()) {
                continue;
            }
            let (name, is_root) = (format!("salt://{path}"), is_kustomization(&path));
            if rendering.engine().is_some()
                && (is_root || path.ends_with(".yaml") || path.ends_with(".yml"))
            {
                let text = Source::decode(&name, bytes, true)?.text.to_string();
                bytes = rendering.render(&name, Some(&path), text)?.into_bytes();
            }
            workspace.write(&path, &bytes)?;
            if is_root {
                let content = yaml::load_standard(&Source::sensitive(
                    &name,
                    String::from_utf8_lossy(&bytes).into_owned(),
                ))?;
                let named = REFERENCES
                    .iter()
                    .flat_map(|field| content.items(field))
                    .filter_map(|it| it.as_str().map(String::from));
                for reference in named.filter(|it| it.trim_start_matches("./").starts_with("..")) {
                    let Some(other) = inside_roots(&format!("{path}/../{reference}")) else {
                        bail!("{name} names {reference}, which is outside the file roots");
                    };
                    open.push(Value::from(other).to_string());
                }
            }
        }
        copied.insert(next);
    }
    Ok(())
}

fn run(host: &Host, folder: &Path) -> Result<String> {
    let Some(words) = [["kustomize", "build"], ["kubectl", "kustomize"]]
        .into_iter()
        .find(|it| host.which(it[0]).is_some())
    else {
        return Err(error!("a kustomization needs the program `kustomize` or `kubectl`")
            .missing(Prerequisite::Program("kustomize".into())));
    };
    let output = host.query(&Command::program(words).arg(folder))?;
    if !output.success() {
        bail!("kustomize failed: {}", output.stderr_text().trim().trim_start_matches("Error: "));
    }
    String::from_utf8(output.stdout).map_err(|_| error!("what kustomize printed is not UTF-8"))
}
