//! One machine: its runs, the history of its states, its grains, and undo.

use salar_data::secrets::{Secrets, found_in};
use salar_data::{Args, Map, Result, Value, bail, error, map};

use super::viewer::Viewer;
use super::{denied, problems};
use crate::client::Options;
use crate::fields::Fields;
use crate::job::Work;
use crate::keys::KeyState;
use crate::store::Bank;

/// How long a machine may take to read its history.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(15);

/// Returns the machine that a request names, if the user may see its runs.
fn visible(viewer: &Viewer, asked: &Map) -> Result<String> {
    let id: String = asked.field("id")?;
    if viewer.sight()?.has(&id) { Ok(id) } else { Err(denied("see this machine")) }
}

pub(super) fn show(viewer: &Viewer, asked: &Map) -> Result<Value> {
    let (id, store) = (visible(viewer, asked)?, viewer.store);
    let known = store.machines(Some(&id))?;
    if known.is_empty() && !viewer.master.data.keys.has(KeyState::Accepted, &id) {
        bail!("there is no machine `{id}`");
    }
    let record = known.map(&id);
    record.update(&map! {
        "status" => problems::status(&record),
        "problems" => record.map("problems"),
        "runs" => store.runs_of(&id)?,
        "states" => store.states_of(&id)?,
        "may_undo" => viewer.may_call("state.undo", &Args::new())?.has(&id),
    });
    Ok(record.into())
}

/// Returns the grains that the machine last sent, with their secrets masked.
pub(super) fn grains(viewer: &Viewer, asked: &Map) -> Result<Value> {
    let id: String = asked.field("id")?;
    if !viewer.may_call("grains.items", &Args::new())?.has(&id) {
        return Err(denied("call `grains.items` on this machine"));
    }
    let Some(grains) = viewer.store.cached(Bank::Grains, &id)?.map(Value::from) else {
        return Ok(Map::new().into());
    };
    let known =
        [viewer.master.data.secrets_of(&id), viewer.master.config().secrets().list()].concat();
    Ok(Secrets::apart(found_in(&grains).into_iter().chain(known)).redact_data(&grains))
}

pub(super) fn state(viewer: &Viewer, asked: &Map) -> Result<Value> {
    let id = visible(viewer, asked)?;
    viewer.store.history_of(&id, &asked.field::<String>("key")?).map(Value::from)
}

/// Asks a machine for its own history, or for one run of it. Only the machine knows which changes were corrective.
pub(super) fn history(viewer: &Viewer, asked: &Map) -> Result<Value> {
    let work = match asked.field::<Option<u64>>("run")? {
        Some(run) => Work::one("history.show", Args::new().arg(run)),
        None => Work::one("history.list", Args::new().with("limit", 50)),
    };
    let order = viewer.authorize(&[asked.field("id")?], work)?;
    let options = Options::new(viewer.master.config(), Some(PATIENCE)).brief();
    let answer =
        viewer.client()?.collect(&order, &options)?.pop().filter(|it| it.no_return.is_none());
    match answer.ok_or_else(|| error!("the machine does not answer"))?.value {
        Value::Str(refusal) => Err(error!("{refusal}")),
        history => Ok(history),
    }
}

/// Starts the job that takes back a run, or the dry run of that, and returns its id.
pub(super) fn undo(viewer: &Viewer, asked: &Map, is_dry: bool) -> Result<Value> {
    let args = Args::new().arg(asked.field::<u64>("run")?).with("test", is_dry);
    let order = viewer.authorize(&[asked.field("id")?], Work::one("state.undo", args))?;
    let jid =
        viewer.client()?.publish(&order)?.jid.ok_or_else(|| error!("there is no such machine"))?;
    Ok(map! { "jid" => jid }.into())
}
