//! `file_tree`: folders as maps and files as values, below `hosts/ID` and `nodegroups/NAME`.

use std::path::{Path, PathBuf};


use salar_data::{Arguments, Map, Result, Value, bail, glob, merge};
use salar_engine::{Scope, Template};

#[derive(Arguments)]
#[arg(
    inert(debug = "a fault is an error"),
    refuse(renderer_blacklist = "use the setting", renderer_whitelist = "use the setting")
)]
pub(super) struct Source {
    /// A relative one is looked for in each root of the pillar environment.
    root_dir: PathBuf,
    /// Enter the folders that links lead to.
    #[arg(default)]
    follow_dir_links: bool,
    /// Keep the last line break: of all files, or of those that match a list of globs.
    #[arg(default)]
    keep_newline: Value,
    /// The renderers of a file that names none.
    render_default: Option<String>,
    /// Render the files.
    #[arg(default)]
    template: bool,
}

impl Source {
    pub(super) fn read(&self, scope: &Scope) -> Result<Map> {
        let (host, id, pillar) = (scope.host(), scope.id(), Map::new());
        if id.contains('/') || id.chars().all(|c| c == '.') {
            bail!("the id `{id}` cannot be the name of a folder");
        }
                let mut groups = super::nodegroups::of_machine(scope)?;
        groups.sort();
        let mut folders: Vec<_> = groups.iter().map(|it| format!("nodegroups/{it}")).collect();
        folders.push(format!("hosts/{id}"));
        for root in self.roots(scope)? {
            for top in folders.iter().map(|folder| root.join(folder)).filter(|top| host.exists(top))
            {
                merge::update(&pillar, &self.folder(scope, &top)?, false)?;
            }
        }
        Ok(pillar)
    }

    fn roots(&self, scope: &Scope) -> Result<Vec<PathBuf>> {
        let mut roots = vec![self.root_dir.clone()];
        if self.root_dir.is_relative() {
            let Some(pillarenv) = &scope.settings().top.pillarenv else {
                bail!("a relative `root_dir` needs `pillarenv`");
            };
            let listed = scope.settings().sources.pillar_roots.get(pillarenv);
            let below = |root: &Value| Path::new(&*root.to_str()).join(&self.root_dir);
            roots = listed.unwrap_or_default().one_or_many().iter().map(below).collect();
        }
        roots.retain(|root| scope.host().is_dir(root));
        if roots.is_empty() {
            bail!("there is no folder {}", self.root_dir.display());
        }
        Ok(roots)
    }

    fn folder(&self, scope: &Scope, top: &Path) -> Result<Map> {
        let (host, tree, top) = (scope.host(), Map::new(), &scope.host().real_path(top));
        let entries = if self.follow_dir_links { host.walk_following(top) } else { host.walk(top) };
        for entry in entries? {
            let relative = entry.path.strip_prefix(top).unwrap_or(&entry.path);
            let mut node = tree.clone();
            for name in relative.parent().into_iter().flatten() {
                let below = node.get(&name.to_string_lossy());
                node = below.and_then(|below| below.as_map().cloned()).unwrap_or_default();
            }
            let value = match host.stat(&entry.path)? {
                Some(found) if found.is_dir() => Map::new().into(),
                Some(found) if found.is_file() => self.file(scope, &entry.path, relative)?,
                _ => bail!("{} is neither a file nor a folder", entry.path.display()),
            };
            node.insert(entry.name().as_ref(), value);
        }
        Ok(tree)
    }

    fn file(&self, scope: &Scope, path: &Path, relative: &Path) -> Result<Value> {
        let (mut bytes, name) =
            (scope.host().read(path)?.unwrap_or_default(), relative.to_string_lossy());
        let keeps = self.keep_newline.as_bool().unwrap_or_else(|| {
            // Salt writes the files at the top as `./name`.
            let dotted = if name.contains('/') { name.to_string() } else { format!("./{name}") };
            let patterns = self.keep_newline.one_or_many();
            patterns.iter().any(|pattern| glob::matches(&pattern.to_str(), &dotted))
        });
        bytes.pop_if(|byte| !keeps && *byte == b'\n');
        if !self.template {
            return Ok(Value::text_or_bytes(bytes));
        }
        let source = salar_data::Source::decode(path.to_string_lossy(), bytes, true)?;
        let template =
            Template { source, path: None, saltenv: "base", sls: None, context: Map::new() };
        scope.render(template, self.render_default.as_deref().unwrap_or("text"))
    }
}
