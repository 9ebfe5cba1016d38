//! One transaction for the packages of several states.

use salar_data::{Map, Result, Value, merge};
use salar_engine::{Chunk, Outcome, State, Step};

use super::manager::Target;
use super::packages::{Packages, Transaction};

/// A package state whose work can share a transaction with others that have the same options.
pub trait Aggregates: State {
    /// The start of the comment of a state whose work is done.
    const DONE: &str;

    /// Returns what the state has yet to install or remove, or `None` if it needs a turn of its own.
    fn pending(&self, cx: &Step, packages: &Packages) -> Result<Option<Vec<Target>>>;
}

/// Tells whether a state of another kind may change what the package states after it would do.
fn is_obstacle(chunk: &Chunk) -> bool {
    matches!(chunk.state.as_str(), "pkg" | "pkgrepo" | "debconf")
}

/// Moves the entries of some packages out of a transaction's changes.
fn split_off(changes: &Map, targets: &[Target], is_nested: bool) -> Map {
    if is_nested {
        let part = |(key, part): (&Value, &Value)| {
            Some((key.clone(), split_off(part.as_map()?, targets, false)))
        };
        return changes.entries().iter().filter_map(part).collect();
    }
    targets.iter().filter_map(|it| Some((&it.name, changes.remove(it.name.as_str())?))).collect()
}

/// Has `run` deal with a state's targets, and with those of the states that may be aggregated with
/// it. Each of those whose work is then done gets its result, and any other runs in its own turn. What
/// no state names, such as a dependency, is a change of this state.
pub fn transact<S: Aggregates>(
    state: &S,
    cx: &Step,
    packages: &Packages,
    own: &[Target],
    run: impl Fn(&[Target]) -> Result<Transaction>,
) -> Result<Transaction> {
    let mut companions = cx.companions::<S>(&["name", "pkgs", "version"], is_obstacle);
    if !companions.is_empty() && state.pending(cx, packages)?.is_none() {
        companions.clear();
    }
    let (mut all, mut joined) = (own.to_vec(), Vec::new());
    for companion in companions {
        let targets = companion.state.pending(cx, packages).ok().flatten().unwrap_or_default();
        let (named, new): (Vec<_>, Vec<_>) =
            targets.into_iter().partition(|it| all.iter().any(|other| other.name == it.name));
        // Two states that want different versions of a package keep their order.
        if !new.is_empty() && named.iter().all(|it| all.contains(it)) {
            cx.before_change_of(&companion);
            all.extend(new.iter().cloned());
            joined.push((companion, new));
        }
    }
    let mut done = run(&all)?;
    if joined.is_empty() {
        return Ok(done);
    }
    let is_done =
        |state: &S| matches!(state.pending(cx, packages), Ok(Some(left)) if left.is_empty());
    if done.failure.take().is_some() && !is_done(state) {
        // The fault may be another state's.
        let alone = run(own)?;
        merge::update(&done.changes, &alone.changes, false)?;
        (done.after, done.failure) = (alone.after, alone.failure);
    }
    for (companion, targets) in joined.iter().filter(|(companion, _)| is_done(&companion.state)) {
        let names: Vec<_> = targets.iter().map(|it| &*it.name).collect();
        let outcome = Outcome::success(format!("{} {}", S::DONE, names.join(", ")));
        cx.settle(companion, outcome.changes(split_off(&done.changes, targets, done.is_nested)));
    }
    Ok(done)
}
