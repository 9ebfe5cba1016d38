//! Renders SLS files and follows their includes.

use foldhash::{HashMap, HashSet};
use salar_config::Config;
use salar_data::{Map, Result, Str, Value, ahead, bail, error, limits, map};
use salar_render::Rendered;

use super::parse::Owner;
use super::{High, Item};
use crate::includers::Includers;
use crate::site::Site;
use crate::tree::{self, Sls, SlsName};
use crate::{Matches, Problems, Tree};

/// Where `state_auto_order` starts counting.
const FIRST_ORDER: usize = 10_000;

/// A function that renders some of the upcoming files ahead of their turn, from the first on.
pub type RenderAhead<'a> = dyn FnMut(&mut dyn Iterator<Item = SlsName>) -> Vec<(SlsName, Sls)> + 'a;

/// The loader reads SLS files and their includes into high data.
struct Loader<'a> {
    tree: &'a dyn Tree,
    problems: &'a mut Problems,
    high: High,
    seen: HashSet<SlsName>,
    /// The files whose includes are being followed.
    chain: Includers,
    render_ahead: Option<&'a mut RenderAhead<'a>>,
    /// The files that were rendered ahead, while nothing has happened that could change them.
    early: HashMap<SlsName, Sls>,
    next_order: Option<usize>,
}

impl High {
    /// Renders the SLS files that `matches` names, and all that they include.
    pub fn load<'a>(
        tree: &'a dyn Tree,
        render_ahead: &'a mut RenderAhead<'a>,
        matches: &Matches,
        config: &Config,
        problems: &'a mut Problems,
    ) -> Self {
        let mut loader = Loader::new(tree, config, problems);
        loader.render_ahead = Some(render_ahead);
        let names: Vec<_> =
            matches.iter().map(|(saltenv, sls, _)| (saltenv.clone(), sls.clone())).collect();
        for (index, (.., site)) in matches.iter().enumerate() {
            loader.request(&names[index], site, &names[index + 1..]);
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
            seen: HashSet::default(),
            chain: Includers::default(),
            render_ahead: None,
            early: HashMap::default(),
            next_order,
        }
    }

    /// Loads the files that a name or a glob stands for. `later` are those that follow in its list.
    fn request(&mut self, (saltenv, pattern): &SlsName, site: &Site, later: &[SlsName]) {
        let found = self.problems.take(tree::expand(self.tree, saltenv, pattern));
        let names: Vec<_> = found.into_iter().flatten().map(|sls| (saltenv.clone(), sls)).collect();
        for (index, name) in names.iter().enumerate() {
            if self.seen.contains(name) {
                continue;
            }
            let file = self.render(name, names[index..].iter().chain(later));
            self.seen.insert(name.clone());
            let loaded = file.and_then(|it| self.absorb(it.rendered, saltenv, &name.1, it.is_init));
            if let Err(error) = loaded {
                self.high.incomplete = true;
                self.problems.error(site.blame(error));
            }
        }
    }

    /// Renders a file, which is the first of `upcoming`, unless that was done ahead.
    fn render<'n>(
        &mut self,
        name: &SlsName,
        upcoming: impl Iterator<Item = &'n SlsName>,
    ) -> Result<Sls> {
        if self.chain.depth() >= limits::INCLUDES {
            bail!("includes nest more than {} levels deep", limits::INCLUDES);
        }
        if !self.early.contains_key(name)
            && let Some(render_ahead) = &mut self.render_ahead
        {
            let is_due = |it: &&SlsName| !self.seen.contains(*it) && !self.early.contains_key(*it);
            let rendered = render_ahead(&mut upcoming.filter(is_due).cloned());
            self.early.extend(rendered);
        }
        self.early.remove(name).map_or_else(
            || {
                let (file, has_effect) = ahead::observe(|| Sls::render(self.tree, name));
                if has_effect {
                    self.early.clear();
                }
                file
            },
            Ok,
        )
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

        let includes = data.get("include").and_then(|includes| Some(includes.as_list()?.items()));
        let includes: Vec<_> =
            includes.iter().flatten().map(|it| included(it, saltenv, sls, is_init)).collect();
        let names: Vec<_> = includes.iter().flatten().cloned().collect();
        let (inner, mut later) = (self.chain.then(sls.clone()), &names[..]);
        let outer = std::mem::replace(&mut self.chain, inner);
        for (index, include) in includes.into_iter().enumerate() {
            let site = site.key("include").index(index);
            match include {
                Ok(name) => {
                    later = &later[1..];
                    self.request(&name, &site, later);
                }
                Err(error) => self.problems.error(site.blame(error)),
            }
        }
        self.chain = outer;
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
fn included(entry: &Value, saltenv: &Str, sls: &str, is_init: bool) -> Result<SlsName> {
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
    Ok((saltenv, parts.join(".").into()))
}
