use salar_data::merge::{self, Strategy};
use salar_data::{Arguments, Map, Result, Str, Value};
use salar_engine::{Call, Function};

/// Lay one map over another, in place, and return the changed map.
#[derive(Arguments)]
pub struct Update {
    /// The map to change.
    dest: Map,
    /// The map to lay over it.
    upd: Map,
    /// Go into the maps that both have, instead of replacing them.
    #[arg(default = true)]
    recursive_update: bool,
    /// Add to lists instead of replacing them.
    #[arg(default)]
    merge_lists: bool,
}

impl Function for Update {
    fn call(self, _: &Call) -> Result<Value> {
        if self.recursive_update {
            merge::update(&self.dest, &self.upd, self.merge_lists)?
        } else {
            self.dest.update(&self.upd)
        }
        Ok(self.dest.into())
    }
}

#[derive(Arguments)]
struct Method {
    /// `smart`, `recurse`, `overwrite`, `list`, `aggregate` or `none`.
    #[arg(default = "smart")]
    strategy: Value,
    /// `smart` means `aggregate` if this ends in `yamlex`, and otherwise `recurse`.
    #[arg(default = "yaml")]
    renderer: Str,
    /// Add to lists instead of replacing them.
    #[arg(default)]
    merge_lists: bool,
}

impl Method {
    fn merge(&self, below: &Map, above: &Map) -> Result<Map> {
        // Formulas pass on a setting that is most often null or empty.
        let named = self.strategy.is_truthy().then(|| Strategy::parse(&self.strategy.to_str()));
        let strategy = match named {
            Some(Ok(Strategy::Smart)) if self.renderer.ends_with("yamlex") => Strategy::Aggregate,
            Some(Ok(strategy)) => strategy,
            Some(Err(error)) => {
                log::warn!("{error}; merging by `recurse`");
                Strategy::None
            }
            None => Strategy::None,
        };
        merge::merge(below, above, strategy, self.merge_lists)
    }
}

/// Return a new map: one laid over another.
#[derive(Arguments)]
pub struct Merge {
    /// The map below.
    obj_a: Map,
    /// The map on top.
    obj_b: Map,
    #[arg(flatten)]
    method: Method,
}

impl Function for Merge {
    fn call(self, _: &Call) -> Result<Value> {
        self.method.merge(&self.obj_a, &self.obj_b).map(Value::Map)
    }
}

/// Return a new map: several laid over each other, the last on top.
#[derive(Arguments)]
pub struct MergeAll {
    /// The maps.
    lst: Vec<Map>,
    #[arg(flatten)]
    method: Method,
}

impl Function for MergeAll {
    fn call(self, _: &Call) -> Result<Value> {
        self.lst
            .iter()
            .try_fold(Map::new(), |below, above| self.method.merge(&below, above))
            .map(Value::Map)
    }
}
