//! The compiler's view of a state or pillar tree, and how SLS names map to its files.

use std::sync::Arc;

use salar_data::glob::GlobIndex;
use salar_data::{Error, Map, Result, Str, error, glob};
use salar_render::{Positions, Rendered};

/// A state tree or a pillar tree.
pub trait Tree {
    fn environments(&self) -> Result<Vec<String>>;

    /// Returns the name of every SLS of an environment.
    fn names(&self, saltenv: &str) -> Result<Arc<GlobIndex>>;

    fn has(&self, saltenv: &str, path: &str) -> Result<bool>;

    /// Hears of the data of a pillar file as it is merged. `under` has the keys that includes put it under.
    fn merges(&self, _sls: &str, _under: &[Str], _data: &Map, _positions: &Positions) {}

    /// Renders a file with further variables, or gives `None` if there is no such file.
    fn render(
        &self,
        saltenv: &str,
        path: &str,
        sls: Option<&str>,
        context: Map,
    ) -> Result<Option<Rendered>>;
}

/// Returns the SLS names that these files offer, sorted.
pub fn sls_names(files: &[String]) -> Vec<String> {
    let stems = files
        .iter()
        .filter_map(|file| file.strip_suffix("/init.sls").or_else(|| file.strip_suffix(".sls")));
    let mut names: Vec<_> = stems.map(|stem| stem.replace('/', ".")).collect();
    names.sort();
    names.dedup();
    names
}

/// Returns the SLS names that a glob matches. Any other pattern, and a glob that matches nothing,
/// stands for itself.
pub(crate) fn expand(tree: &dyn Tree, saltenv: &str, pattern: &str) -> Result<Vec<Str>> {
    let mut names = Vec::new();
    if glob::has_wildcard(pattern) {
        names.extend(tree.names(saltenv)?.matching(pattern).into_iter().cloned());
    }
    if names.is_empty() {
        names.push(pattern.into());
    }
    Ok(names)
}

/// Returns where an SLS is looked for, in order.
pub(crate) fn places(sls: &str) -> [String; 2] {
    let stem = sls.replace('.', "/");
    [format!("{stem}.sls"), format!("{stem}/init.sls")]
}

/// The file in which an SLS is stored.
pub(crate) struct SlsFile {
    path: String,
}

impl SlsFile {
    pub(crate) fn find(tree: &dyn Tree, saltenv: &str, sls: &str) -> Result<Option<Self>> {
        for path in places(sls) {
            if tree.has(saltenv, &path)? {
                return Ok(Some(Self { path }));
            }
        }
        Ok(None)
    }

    pub(crate) fn is_init(&self) -> bool {
        self.path.ends_with("/init.sls")
    }

    pub(crate) fn render(
        &self,
        tree: &dyn Tree,
        saltenv: &str,
        sls: &str,
        context: Map,
    ) -> Result<Rendered> {
        let rendered = tree.render(saltenv, &self.path, Some(sls), context)?;
        rendered.ok_or_else(|| error!("`{}` was removed while it was being read", self.path))
    }
}

/// The environment and the name of an SLS.
pub type SlsName = (Str, Str);

/// An SLS file that has been rendered.
pub struct Sls {
    pub(crate) rendered: Rendered,
    pub(crate) is_init: bool,
}

impl Sls {
    /// Finds and renders an SLS.
    pub fn render(tree: &dyn Tree, (saltenv, sls): &SlsName) -> Result<Self> {
        let file = SlsFile::find(tree, saltenv, sls)?;
        let file = file.ok_or_else(|| no_such_sls(tree, saltenv, sls))?;
        Ok(Self { rendered: file.render(tree, saltenv, sls, Map::new())?, is_init: file.is_init() })
    }
}

pub(crate) fn no_such_sls(tree: &dyn Tree, saltenv: &str, sls: &str) -> Error {
    let known = tree.names(saltenv).unwrap_or_default();
    let known = known.names();
    let stem = sls.replace('.', "/");
    let error = error!("there is no SLS `{sls}` in environment `{saltenv}`");
    match sls.strip_suffix(".sls") {
        Some(bare) if known.contains(&bare.replace('/', ".").into()) => {
            error.hint("leave out `.sls`")
        }
        _ if glob::has_wildcard(sls) => error,
        _ => error
            .hint(format!("expected `{stem}.sls` or `{stem}/init.sls`"))
            .suggest(sls, known.iter().map(Str::as_str)),
    }
}
