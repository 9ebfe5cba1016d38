use std::convert::Infallible;

use salar_data::{Arguments, Error, List, Map, Result, Str, Value, error};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;
use salar_jinja::objects::UndefinedVariable;

use super::path::UserPath;

/// Gather text for a later `file.managed` or `file.blockreplace`.
///
/// A template finds the text in the list `accumulator[NAME]`; a block gets it as further lines.
#[derive(Arguments)]
pub struct Accumulated {
    /// The list to add to.
    name: Str,
    /// The file that the text is for.
    filename: UserPath,
    /// One item, or a list of them. An item that is already there is not added again.
    #[arg(text)]
    text: Option<Value>,
}

/// `Accumulators` hold what one run has gathered. Both maps go from a file to a name to a list.
#[derive(Default)]
pub struct Accumulators {
    items: Map,
    /// The ids of the states that wait for each list.
    readers: Map,
}

impl State for Accumulated {
    type Work = Infallible;

    fn check(&self, cx: &Step) -> Result<Plan<Infallible>> {
        let text = self.text.as_ref().ok_or_else(|| error!("argument `text` is required"))?;
        let readers: Vec<_> = cx.dependents().filter(|chunk| chunk.state == "file").collect();
        if readers.is_empty() {
            return Err(error!("no `file` state waits for the accumulator `{}`", self.name)
                .hint("name that state in `require_in` or `watch_in`"));
        }
        let all = cx.shared::<Accumulators>();
        self.add(&all.items, text.one_or_many());
        self.add(&all.readers, readers.iter().map(|chunk| Value::from(&chunk.id)));
        Ok(Plan::unchanged(format!("Gathered text for {}", self.filename)))
    }

    fn apply(&self, work: Infallible, _: &Step, _: &HostMut) -> Result<Outcome> {
        match work {}
    }
}

impl Accumulated {
    fn add(&self, by_file: &Map, items: impl IntoIterator<Item = Value>) {
        let entry = |map: &Map, key: &Str, empty: Value| {
            map.edit(|entries| entries.get_or_insert(key.into(), empty))
        };
        if let Value::Map(by_name) = entry(by_file, self.filename.text(), Map::new().into())
            && let Value::List(list) = entry(&by_name, &self.name, List::new().into())
        {
            items.into_iter().filter(|item| !list.contains(item)).for_each(|item| list.push(item));
        }
    }
}

/// Tells whether a template failed because no `file.accumulated` has run for its file yet.
pub fn lacks_accumulator(error: &Error) -> bool {
    error.cause::<UndefinedVariable>().is_some_and(|variable| variable.0 == "accumulator")
}

impl Accumulators {
    /// Returns the accumulators of one file, by name.
    pub fn of_file(&self, path: &UserPath) -> Option<Value> {
        self.items.get(path.text())
    }

    /// Returns the items that were gathered for the state `id`, or all of the file's if none were.
    pub fn of_block(&self, path: &UserPath, id: &Str) -> Vec<Value> {
        let Some(Value::Map(by_name)) = self.of_file(path) else { return Vec::new() };
        let readers = self.readers.get(path.text()).unwrap_or_default();
        let is_ours = |name: &Value| {
            readers.get(&name.to_str()).is_some_and(|ids| ids.one_or_many().contains(&id.into()))
        };
        let lists = by_name.entries();
        let has_own = lists.keys().any(is_ours);
        let chosen = lists.iter().filter(|(name, _)| !has_own || is_ours(name));
        chosen.flat_map(|(_, items)| items.one_or_many()).collect()
    }
}
