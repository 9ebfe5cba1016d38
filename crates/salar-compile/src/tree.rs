//! The compiler's view of a state or pillar tree, and how SLS names map to its files.

use salar_data::{Error, Map, Result, Str, error, glob};
use salar_render::Rendered;

/// A state tree or a pillar tree.
pub trait Tree {
    fn environments(&self) -> Result<Vec<String>>;

    /// Returns every file of an environment.
    fn files(&self, saltenv: &str) -> Result<Vec<String>>;

    fn has(&self, saltenv: &str, path: &str) -> Result<bool>;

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
        let all = sls_names(&tree.files(saltenv)?);
        names.extend(all.iter().filter(|name| glob::matches(pattern, name)).map(Str::from));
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

pub(crate) fn no_such_sls(tree: &dyn Tree, saltenv: &str, sls: &str) -> Error {
    let known = sls_names(&tree.files(saltenv).unwrap_or_default());
    let stem = sls.replace('.', "/");
    let error = error!("there is no SLS `{sls}` in environment `{saltenv}`");
    match sls.strip_suffix(".sls") {
        Some(bare) if known.contains(&bare.replace('/', ".")) => error.hint("leave out `.sls`"),
        _ if glob::has_wildcard(sls) => error,
        _ => error
            .hint(format!("expected `{stem}.sls` or `{stem}/init.sls`"))
            .suggest(sls, known.iter().map(String::as_str)),
    }
}
