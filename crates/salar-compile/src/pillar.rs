//! Pillar: the files that the top file gives a machine, merged into one map.

use std::collections::HashMap;

use salar_config::Config;
use salar_data::merge::{self, Strategy};
use salar_data::target::Subject;
use salar_data::{Map, Result, Str, Value, bail, error, glob, map};

use salar_render::Positions;

use crate::site::Site;
use crate::tree::{self, SlsFile};
use crate::{Problems, Tree, top};

/// Compiles the pillar of `subject`. It may be used only if no error was added to `problems`.
pub fn compile_pillar(
    tree: &dyn Tree,
    config: &Config,
    subject: &Subject,
    overrides: &Map,
    problems: &mut Problems,
) -> Map {
    let strategy = &config.pillar.pillar_source_merging_strategy;
    let Some(strategy) = problems.take(Strategy::parse(strategy)) else { return Map::new() };
    let (matches, optional) = top::match_pillar(tree, config, subject, problems);
    let mut compiler = Compiler {
        tree,
        problems,
        strategy,
        merge_lists: config.pillar.pillar_merge_lists,
        includes_win: config.pillar.pillar_includes_override_sls,
        optional,
        rendered: HashMap::new(),
        chain: Vec::new(),
        under: Vec::new(),
    };
    let mut pillar = Map::new();
    for (saltenv, pattern, site) in matches.iter() {
        for sls in compiler.problems.take(tree::expand(tree, saltenv, pattern)).unwrap_or_default()
        {
            let data = compiler.file(saltenv, &sls, &Map::new());
            compiler.merge(&mut pillar, data.map_err(|error| site.blame(error)));
        }
    }
    compiler.merge(&mut pillar, overrides.deep_copy());
    pillar
}

/// The compiler reads and merges the pillar files of one subject.
struct Compiler<'a> {
    tree: &'a dyn Tree,
    problems: &'a mut Problems,
    strategy: Strategy,
    merge_lists: bool,
    includes_win: bool,
    optional: Vec<(Str, Str)>,
    /// The `defaults` that each file was last rendered with, and its data without its includes.
    rendered: HashMap<(Str, Str), (Map, Map, Positions)>,
    /// The files whose includes are being followed.
    chain: Vec<Str>,
    /// The keys under which those includes put their data.
    under: Vec<Str>,
}

impl Compiler<'_> {
    fn merge(&mut self, into: &mut Map, data: Result<Map>) {
        let merged = data.and_then(|data| match self.strategy {
            _ if data.is_empty() => Ok(()),
            // The entries are taken over, or a chain of includes would copy them at every level.
            Strategy::Smart | Strategy::Recurse if into.is_empty() => {
                *into = data.entries().into();
                Ok(())
            }
            // In place, or every file would copy all that came before it.
            Strategy::Smart | Strategy::Recurse => merge::update(into, &data, self.merge_lists),
            strategy => {
                merge::merge(into, &data, strategy, self.merge_lists).map(|merged| *into = merged)
            }
        });
        self.problems.take(merged);
    }

    /// Compiles one pillar file, with what it includes.
    fn file(&mut self, saltenv: &Str, sls: &Str, defaults: &Map) -> Result<Map> {
        let key = (saltenv.clone(), sls.clone());
        let Some(file) = SlsFile::find(self.tree, saltenv, sls)? else {
            // A top file may be shared with environments that this machine has no roots for.
            if self.optional.contains(&key)
                || !self.tree.environments()?.iter().any(|name| saltenv == name.as_str())
            {
                return Ok(Map::new());
            }
            return Err(tree::no_such_sls(self.tree, saltenv, sls).context("pillar"));
        };
        let rendered = file.render(self.tree, saltenv, sls, defaults.shallow_copy())?;
        let site = Site::file(rendered.positions.clone());
        let own = match rendered.value {
            Value::Map(data) => data,
            empty if !empty.is_truthy() => Map::new(),
            other => {
                return Err(site.blame(error!(
                    "the pillar SLS `{sls}` renders to {}, not a map",
                    other.kind()
                )));
            }
        };
        let includes = own.remove("include");
        self.rendered.insert(key, (defaults.clone(), own.deep_copy()?, rendered.positions.clone()));
        let tell =
            |compiler: &Self| compiler.tree.merges(sls, &compiler.under, &own, &rendered.positions);
        if includes.is_none() || self.includes_win {
            tell(self);
        }
        let site = site.key("include");
        let includes = match includes {
            None => return Ok(own),
            Some(Value::List(includes)) => includes.items(),
            Some(other) => {
                return Err(site.blame(error!("`include` takes a list, not {}", other.kind())));
            }
        };

        let mut merged = if self.includes_win { own.clone() } else { Map::new() };
        let package = if file.is_init() {
            sls.as_str()
        } else {
            sls.rsplit_once('.').map_or("", |(package, _)| package)
        };
        // As in Salt, `defaults` hold for the later includes too, until another entry has options.
        let mut defaults = defaults.clone();
        self.chain.push(sls.clone());
        for (index, entry) in includes.iter().enumerate() {
            let result = Include::parse(entry).and_then(|include| {
                defaults = include.defaults.clone().unwrap_or_else(|| defaults.clone());
                for sls in include.names(self.tree, saltenv, package)? {
                    let depth = self.under.len();
                    self.under
                        .extend(include.key.iter().flat_map(|it| it.split(':')).map(Str::from));
                    let data = self.included(saltenv, &sls, &defaults, &include);
                    self.under.truncate(depth);
                    self.merge(&mut merged, Ok(include.nest(data?)));
                }
                Ok(())
            });
            self.problems.take(result.map_err(|error| site.index(index).blame(error)));
        }
        self.chain.pop();
        if !self.includes_win {
            tell(self);
            self.merge(&mut merged, Ok(own));
        }
        Ok(merged)
    }

    /// Returns the data of an included file. A file that was read before gives its own keys again,
    /// but not its includes. Under a `key`, or with other `defaults`, it is a different thing and
    /// is read whole.
    fn included(
        &mut self,
        saltenv: &Str,
        sls: &Str,
        defaults: &Map,
        include: &Include,
    ) -> Result<Map> {
        if let Some((earlier, own, positions)) = self.rendered.get(&(saltenv.clone(), sls.clone()))
        {
            let same = include.key.is_none()
                && Value::from(earlier.clone()) == Value::from(defaults.clone());
            if same || include.defaults.is_none() || self.chain.contains(sls) {
                self.tree.merges(sls, &self.under, own, positions);
                return own.deep_copy();
            }
        }
        self.file(saltenv, sls, defaults)
    }
}

/// One entry of a pillar file's `include`.
struct Include {
    pattern: Str,
    key: Option<Str>,
    /// `None` for a bare name.
    defaults: Option<Map>,
}

impl Include {
    fn parse(entry: &Value) -> Result<Self> {
        let (pattern, options) = match entry {
            Value::Str(pattern) => {
                return Ok(Self { pattern: pattern.clone(), key: None, defaults: None });
            }
            Value::Map(entry) if let Some((name, options)) = entry.only_entry() => {
                (name.to_str(), options)
            }
            _ => bail!(
                "an include is an SLS name, or one name with `key` and `defaults` indented below it"
            ),
        };
        let defaults = match (&options, options.get("defaults").unwrap_or_default()) {
            (Value::Map(_), Value::Map(defaults)) => defaults,
            (Value::Map(_), Value::None) => Map::new(),
            _ => bail!("the options of the include `{pattern}`, and its `defaults`, are maps"),
        };
        let key = options.get("key").filter(Value::is_truthy).map(|key| key.to_str());
        Ok(Self { pattern, key, defaults: Some(defaults) })
    }

    /// Returns the SLS names that the include stands for. Salt reads `.name` as the sibling, and
    /// also as `name` at the top of the tree.
    fn names(&self, tree: &dyn Tree, saltenv: &str, package: &str) -> Result<Vec<Str>> {
        let bare = self.pattern.trim_start_matches('.').replace('/', ".");
        let Some(relative) = self.pattern.strip_prefix('.').filter(|_| !package.is_empty()) else {
            return tree::expand(tree, saltenv, &bare);
        };
        let sibling = format!("{package}.{relative}");
        let mut names = Vec::new();
        for pattern in [&bare, &sibling] {
            for name in tree::expand(tree, saltenv, pattern)? {
                if !glob::has_wildcard(&name) && SlsFile::find(tree, saltenv, &name)?.is_some() {
                    names.push(name);
                }
            }
        }
        Ok(if names.is_empty() { vec![sibling.into()] } else { names })
    }

    fn nest(&self, data: Map) -> Map {
        match &self.key {
            Some(key) if !data.is_empty() => {
                key.rsplit(':').fold(data, |inner, part| map! { part => inner })
            }
            _ => data,
        }
    }
}
