use parking_lot::Mutex;
use salar_data::{Arguments, Error, List, Map, Result, Value, error, list, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::edit::{self, Edit};
use super::value_states::{Grain, no_such_grain, prerequisite};

fn not_a_list(path: &str) -> Error {
    error!("the grain `{path}` is not a list")
}

/// `Planned` holds what has been planned and not added, as in a dry run: the state, the grain and
/// the value.
#[derive(Default)]
struct Planned(Mutex<Vec<(usize, String, Value)>>);

/// Make sure that a list in the grains has some values. The list is made if need be.
#[derive(Arguments)]
pub struct ListPresent {
    #[arg(flatten)]
    grain: Grain,
    /// A value, or a list of them.
    value: Value,
}

impl State for ListPresent {
    /// The values to add.
    type Work = Vec<Value>;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Vec<Value>>> {
        let path = self.grain.path();
        let current = Edit::new(cx, &path, ":")?.current();
        let known = match &current {
            Some(Value::List(list)) => list.clone(),
            None | Some(Value::None) => List::new(),
            Some(_) => return Err(not_a_list(&path)),
        };
        let (planned, state) = (cx.shared::<Planned>(), std::ptr::from_ref(cx.chunk).addr());
        let mut planned = planned.0.lock();
        planned.retain(|(planner, ..)| *planner != state);

        let mut wanted = Vec::new();
        for value in edit::members(&self.value) {
            let is_planned =
                |(_, grain, other): &(_, String, Value)| *other == value && *grain == path;
            if !known.contains(&value) && !planned.iter().any(is_planned) {
                planned.push((state, path.clone(), value.clone()));
                wanted.push(value);
            }
        }
        if wanted.is_empty() {
            return Ok(Plan::settled(Outcome::success("The list has these values").named(path)));
        }
        let changes = map! { "new" => current.unwrap_or_else(|| "".into()) };
        let preview =
            Outcome::pending("Values would be added to the list").changes(changes).named(&path);
        Ok(Plan::change(wanted, preview).creates(prerequisite(&path)))
    }

    fn apply(&self, wanted: Vec<Value>, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let path = self.grain.path();
        cx.shared::<Planned>().0.lock().retain(|(_, grain, _)| *grain != path);
        let changes = map! { "new" => add(cx, host, &path, &wanted.into())? };
        Ok(Outcome::success("Added values to the list").changes(changes).named(path))
    }
}

fn add(cx: &Step, host: &HostMut, path: &str, value: &Value) -> Result<Map> {
    let edit = Edit::new(cx, path, ":")?;
    edit::extend(&edit.list(true)?.ok_or_else(|| not_a_list(path))?, &value.deep_copy()?);
    edit.save(host, false)
}

/// Make sure that a list in the grains lacks some values.
#[derive(Arguments)]
pub struct ListAbsent {
    #[arg(flatten)]
    grain: Grain,
    /// A value, or a list of them.
    value: Value,
}

impl State for ListAbsent {
    /// The values to remove.
    type Work = Vec<Value>;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Vec<Value>>> {
        let path = self.grain.path();
        let list = match Edit::new(cx, &path, ":")?.current() {
            Some(Value::List(list)) => list.shallow_copy(),
            Some(other) if other.is_truthy() => return Err(not_a_list(&path)),
            _ => List::new(),
        };
        let mut unwanted = edit::members(&self.value);
        unwanted.retain(|value| edit::remove_all(&list, value));
        if unwanted.is_empty() {
            return Ok(Plan::settled(Outcome::success("The list lacks these values").named(path)));
        }
        let preview = Outcome::pending("Values would be taken out of the list").named(path);
        Ok(Plan::change(unwanted.clone(), preview.changes(map! { "deleted" => unwanted })))
    }

    fn apply(&self, mut unwanted: Vec<Value>, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let path = self.grain.path();
        let edit = Edit::new(cx, &path, ":")?;
        let list = edit.list(false)?.ok_or_else(|| not_a_list(&path))?;
        unwanted.retain(|value| edit::remove_all(&list, value));
        edit.save(host, false)?;
        let outcome = Outcome::success("Took values out of the list").named(&path);
        Ok(outcome.changes(map! { "deleted" => unwanted }))
    }
}

/// Add a value to a list that is in the grains already.
#[derive(Arguments)]
pub struct Append {
    #[arg(flatten)]
    grain: Grain,
    /// A value, or a list of them.
    value: Value,
    /// Turn a grain that is not a list into one.
    #[arg(default)]
    convert: bool,
}

impl Append {
    /// Tells whether the list has the value already. A value that is a list is added member by
    /// member, so its members count too.
    fn is_in(&self, list: &List) -> bool {
        list.contains(&self.value) || edit::members(&self.value).iter().all(|it| list.contains(it))
    }
}

impl State for Append {
    /// The work is the value to add.
    type Work = Value;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Value>> {
        let path = self.grain.path();
        let added = match Edit::new(cx, &path, ":")?.current() {
            None => return Err(no_such_grain(&path)),
            Some(Value::List(list)) if self.is_in(&list) => {
                return Ok(Plan::settled(Outcome::success("The list has this value").named(path)));
            }
            Some(Value::List(_)) => self.value.clone(),
            Some(_) if self.convert => list![&self.value].into(),
            Some(_) => return Err(not_a_list(&path).hint("set `convert: True` to make it one")),
        };
        let preview = Outcome::pending("The value would be added to the list").named(path);
        Ok(Plan::change(added, preview.changes(map! { "added" => &self.value })))
    }

    fn apply(&self, added: Value, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let path = self.grain.path();
        add(cx, host, &path, &added)?;
        let outcome = Outcome::success("Added the value to the list").named(path);
        Ok(outcome.changes(map! { "added" => &self.value }))
    }
}
