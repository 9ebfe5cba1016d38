//! Renders SLS files and follows their includes.

use std::collections::HashSet;

use salar_config::Config;
use salar_data::{Map, Result, Str, Value, bail, error, map};
use salar_render::Rendered;

use super::parse::Owner;
use super::{High, Item};
use crate::site::Site;
use crate::tree::{self, SlsFile};
use crate::{Matches, Problems, Tree};

/// Where `state_auto_order` starts counting.
const FIRST_ORDER: usize = 10_000;

/// The loader reads SLS files and their includes into high data.
struct Loader<'a> {
    tree: &'a dyn Tree,
    problems: &'a mut Problems,
    high: High,
    seen: HashSet<(Str, Str)>,
    /// The files whose includes are being followed, the outermost first.
    chain: Vec<Str>,
    next_order: Option<usize>,
}

impl High {
    /// Renders the SLS files that `matches` names, and all that they include.
    pub fn load(
        tree: &dyn Tree,
        matches: &Matches,
        config: &Config,
        problems: &mut Problems,
    ) -> Self {
        let mut loader = Loader::new(tree, config, problems);
        for (saltenv, pattern, site) in matches.iter() {
            loader.request(saltenv, pattern, site);
        }
        loader.high
    }

    /// Loads high data from one rendered text that is not in the tree.
    pub fn from_rendered(
        tree: &dyn Tree,
        rendered: Rendered,
        sls: &str,
        saltenv: &str,
        config: &Config,
        problems: &mut Problems,
    ) -> Self {
        let mut loader = Loader::new(tree, config, problems);
        let result = loader.absorb(rendered, &saltenv.into(), &sls.into(), false);
        loader.problems.take(result);
        loader.high
    }
}

impl<'a> Loader<'a> {
    fn new(tree: &'a dyn Tree, config: &Config, problems: &'a mut Problems) -> Self {
        let next_order = config.run.state_auto_order.then_some(FIRST_ORDER);
        Self {
            tree,
            problems,
            high: High::default(),
            seen: HashSet::new(),
            chain: Vec::new(),
            next_order,
        }
    }

    fn request(&mut self, saltenv: &Str, pattern: &str, site: &Site) {
        for sls in self.problems.take(tree::expand(self.tree, saltenv, pattern)).unwrap_or_default()
        {
            if self.seen.insert((saltenv.clone(), sls.clone()))
                && let Err(error) = self.file(saltenv, &sls)
            {
                self.high.incomplete = true;
                self.problems.error(site.blame(error));
            }
        }
    }

    fn file(&mut self, saltenv: &Str, sls: &Str) -> Result<()> {
        let file = SlsFile::find(self.tree, saltenv, sls)?
            .ok_or_else(|| tree::no_such_sls(self.tree, saltenv, sls))?;
        let rendered = file.render(self.tree, saltenv, sls, Map::new())?;
        self.absorb(rendered, saltenv, sls, file.is_init())
    }

    fn absorb(
        &mut self,
        rendered: Rendered,
        saltenv: &Str,
        sls: &Str,
        is_init: bool,
    ) -> Result<()> {
        let site = Site::file(rendered.positions);
        let data = match rendered.value {
            Value::Map(data) => data,
            empty if !empty.is_truthy() => return Ok(()),
            other => {
                return Err(site.blame(error!(
                    "the SLS `{sls}` renders to {}, not a map of ids",
                    other.kind()
                )));
            }
        };
        let first = self.high.declarations.len();
        let owner = Owner {
            sls: Some(sls).filter(|sls| !sls.is_empty()),
            saltenv: Some(saltenv),
            included_from: &self.chain,
        };
        self.high.read(&data, owner, &site, self.problems);
        let own = first..self.high.declarations.len();

        self.chain.push(sls.clone());
        let includes = data.get("include").and_then(|includes| Some(includes.as_list()?.to_vec()));
        for (index, include) in includes.unwrap_or_default().iter().enumerate() {
            let site = site.key("include").index(index);
            match included(include, saltenv, sls, is_init) {
                Ok((saltenv, pattern)) => self.request(&saltenv, &pattern, &site),
                Err(error) => self.problems.error(site.blame(error)),
            }
        }
        self.chain.pop();
        self.number(own);
        Ok(())
    }

    /// Gives states their place in the run. What a file includes comes before the file itself.
    fn number(&mut self, declarations: std::ops::Range<usize>) {
        let Some(next) = &mut self.next_order else { return };
        for declaration in self.high.declarations[declarations].values_mut() {
            for block in declaration.blocks.iter_mut().filter(|block| !block.has("order")) {
                block
                    .items
                    .push(Item { value: map! { "order" => *next }.into(), site: Site::default() });
                *next += 1;
            }
        }
    }
}

/// Returns the environment and absolute name of one entry of `include`.
fn included(entry: &Value, saltenv: &Str, sls: &str, is_init: bool) -> Result<(Str, String)> {
    let (saltenv, name) = match entry.as_map().and_then(Map::only_entry) {
        Some((saltenv, name)) => (saltenv.to_str(), name),
        None => (saltenv.clone(), entry.clone()),
    };
    let Some(name) = name.as_str() else {
        bail!("an include is an SLS name or `environment: name`, not {}", name.kind());
    };
    let relative = name.trim_start_matches('.');
    let levels = name.len() - relative.len();
    if levels == 0 {
        return Ok((saltenv, name.into()));
    }
    let mut parts: Vec<_> = sls.split('.').chain(is_init.then_some("init")).collect();
    let Some(kept) = parts.len().checked_sub(levels) else {
        bail!("the include `{name}` leads above the top of the tree");
    };
    parts.splice(kept.., [relative]);
    Ok((saltenv, parts.join(".")))
}
