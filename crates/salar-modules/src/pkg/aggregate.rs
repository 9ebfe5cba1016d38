//! One transaction for the packages of several states.

use std::collections::HashMap;

use salar_data::{Map, Result, Value, merge};
use salar_engine::{Chunk, Outcome, State, Step};

use super::manager::Target;
use super::packages::{Packages, Transaction};
use super::request::{Request, Wanted};

/// A package state whose work can share a transaction with others that have the same options.
pub trait Aggregates: State {
    /// The start of the comment of a state whose work is done.
    const DONE: &str;
    /// Whether the work may be done before that of an earlier state of another kind.
    const MAY_PASS: bool;

    /// Returns the packages that the state names.
    fn named(&self) -> Result<Vec<Request>>;

    /// Returns what the state has yet to install or remove, or `None` if it needs a turn of its own.
    fn pending(&self, cx: &Step, packages: &Packages) -> Result<Option<Vec<Target>>>;
}

/// A path with a part that starts so may tell the package manager what to do.
const STEERING: [&str; 7] = ["apt", "dpkg", "dnf", "yum", "rpm", "pki", "policy-rc.d"];

/// Tells whether a state is known to have no say in how later packages are installed.
fn is_bystander(chunk: &Chunk) -> bool {
    let steers = |part: &str| STEERING.iter().any(|start| part.starts_with(start));
    match chunk.state.as_str() {
        "file" => !chunk.name.to_str().split('/').any(steers),
        other => matches!(other, "service" | "test"),
    }
}

/// The version that the states so far have asked for of each package, or no text for any.
#[derive(Default)]
struct Wishes(HashMap<String, String>);

impl Wishes {
    /// Adds those of a state, and tells whether they agree with the earlier ones.
    fn add(&mut self, state: &impl Aggregates, packages: &Packages) -> bool {
        let Ok(requests) = state.named().and_then(|all| packages.normalize(all)) else {
            return false;
        };
        requests.into_iter().all(|Request { name, wanted }| {
            let version =
                if let Wanted::Version(it) = wanted { it.text.to_string() } else { "".into() };
            *self.0.entry(name).or_insert_with(|| version.clone()) == version
        })
    }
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
    let may_pass = |chunk: &Chunk| S::MAY_PASS && is_bystander(chunk);
    let mut companions = cx.companions::<S>(&["name", "pkgs", "version"], may_pass);
    let mut wishes = Wishes::default();
    if !companions.is_empty()
        && (state.pending(cx, packages)?.is_none() || !wishes.add(state, packages))
    {
        companions.clear();
    }
    let (mut all, mut joined) = (own.to_vec(), Vec::new());
    for companion in companions {
        let pending = companion.state.pending(cx, packages).ok().flatten();
        let Some(mut new) = pending.filter(|_| wishes.add(&companion.state, packages)) else {
            break;
        };
        new.retain(|it| all.iter().all(|other| other.name != it.name));
        if !new.is_empty() {
            cx.before_change_of(&companion);
            all.extend(new.iter().cloned());
            joined.push((companion, new));
        }
    }
    let mut done = run(&all)?;
    let is_done =
        |state: &S| matches!(state.pending(cx, packages), Ok(Some(left)) if left.is_empty());
    if joined.is_empty() {
        return Ok(done);
    }
    // A failure that has kept no state from its goal is that of all. Any other may be one state's.
    let is_common = done.failure.is_some()
        && is_done(state)
        && joined.iter().all(|(companion, _)| is_done(&companion.state));
    let common = done.failure.clone().filter(|_| is_common);
    if !is_common && done.failure.take().is_some() && !is_done(state) {
        let alone = run(own)?;
        merge::update(&done.changes, &alone.changes, false)?;
        (done.after, done.failure) = (alone.after, alone.failure);
    }
    for (companion, targets) in &joined {
        let changes = split_off(&done.changes, targets, done.is_nested);
        let names: Vec<_> = targets.iter().map(|it| &*it.name).collect();
        let comment = format!("{} {}", S::DONE, names.join(", "));
        let has_changed = |part: &Value| !done.is_nested || part.is_truthy();
        let outcome = if is_done(&companion.state) {
            common.as_ref().map_or(Outcome::success(comment), |it| Outcome::failure(it.to_string()))
        } else if changes.entries().values().any(has_changed) {
            // In its own turn, the state would not find what has already changed.
            let alone = run(targets)?;
            let unmet = if is_done(&companion.state) { &[][..] } else { &names };
            merge::update(&changes, &alone.changes, false)?;
            alone.outcome(comment, unmet)
        } else {
            continue;
        };
        cx.settle(companion, outcome.changes(changes));
    }
    Ok(done)
}
