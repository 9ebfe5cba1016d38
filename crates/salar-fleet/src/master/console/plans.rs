//! Plans: a sealed dry run that is reviewed, approved, and then rolled out.

use std::collections::HashSet;

use salar_data::{Args, Map, Result, Value, bail, error, map};
use salar_engine::Report;

use super::audit::without_secrets;
use super::groups::Groups;
use super::outcome::brief;
use super::viewer::{Sight, Viewer};
use super::{denied, micros};
use crate::client::{Batch, Order};
use crate::fields::Fields;
use crate::job::{Target, Work, check_jid};

const FUNCTION: &str = "state.converge";

/// Returns the named arguments with which a plan is applied.
fn arguments(plan: &Map) -> Map {
    let given = |name| plan.get(name).filter(Value::is_truthy).map(|value| (name, value));
    let details = ["new_file_diff", "state_digests"].map(|name| (name, true.into()));
    ["mods", "verify"].into_iter().filter_map(given).chain(details).collect()
}

/// Sends the dry run of a new plan, and returns its id.
pub(super) fn make(viewer: &Viewer, asked: &Map) -> Result<Value> {
    if !viewer.master.config().master.job_cache {
        bail!("a plan needs `job_cache`, in which its dry run is kept");
    }
    let names = |field| {
        let text = asked.text_or(field, "")?;
        Ok::<Value, salar_data::Error>(text.split([',', ' ']).filter(|it| !it.is_empty()).collect())
    };
    let target = asked.text("target").ok_or_else(|| error!("a plan needs a target"))?;
    asked.text("batch").as_deref().map(Batch::parse).transpose()?;
    let plan = map! {
        "target" => without_secrets(&target), "mods" => names("mods")?, "verify" => names("verify")?,
        "canary" => asked.field_or::<usize>("canary", 0)?, "batch" => asked.text("batch"),
        "undo_on_failure" => asked.field_or("undo_on_failure", false)?, "note" => brief(&asked.text_or("note", "")?, 500),
        "author" => &viewer.user.name, "created" => micros(), "status" => "open",
    };
    let args = Args::from_map(&arguments(&plan)).with("test", true).with("seal", true);
    let order = Order::new(Target::new(target, "compound")?, Work::one(FUNCTION, args));
    let published = viewer.client()?.publish(&order)?;
    let jid = published.jid.ok_or_else(|| error!("no machine matches this target"))?;
    plan.update(&map! { "jid" => &jid, "machines" => published.minions });
    viewer.master.store()?.add_plan(&jid, micros(), &plan)?;
    Ok(map! { "jid" => jid }.into())
}

/// Tells whether a user sees a plan, which takes all of its machines.
fn is_visible(sight: &Sight, plan: &Map) -> bool {
    matches!(sight, Sight::All)
        || plan.raw("machines").one_or_many().iter().all(|id| sight.has(&id.to_str()))
}

/// Returns the machines whose plans a user may read: those in sight, and those on which the user may make this plan.
fn sight(viewer: &Viewer, plan: &Map) -> Result<Sight> {
    let args = Args::from_map(&arguments(plan)).with("test", true).with("seal", true);
    viewer.may_call(FUNCTION, &args)
}

fn find(viewer: &Viewer, asked: &Map) -> Result<(String, Map)> {
    let jid: String = asked.field("jid")?;
    check_jid(&jid)?;
    let plan = viewer.store.plan(&jid)?.ok_or_else(|| error!("there is no plan {jid}"))?;
    if is_visible(&viewer.sight()?.and(sight(viewer, &plan)?), &plan) {
        Ok((jid, plan))
    } else {
        Err(denied("see every machine of this plan"))
    }
}

pub(super) fn list(viewer: &Viewer, _: &Map) -> Result<Value> {
    let (seen, mut plans) = (viewer.sight()?, Vec::new());
    for plan in viewer.store.plans()? {
        let is_own = plan.raw("author") == viewer.user.name.as_str();
        if is_visible(&seen, &plan) || (is_own && is_visible(&sight(viewer, &plan)?, &plan)) {
            plan.remove("approved");
            plan.insert("machines", plan.raw("machines").one_or_many().len());
            plans.push(plan);
        }
    }
    Ok(plans.into())
}

fn results(viewer: &Viewer, jid: &str, plan: &Map) -> Result<Groups> {
    let ids = HashSet::<String>::from_iter(plan.field::<Vec<String>>("machines")?);
    Groups::of(viewer.store, &[jid], true, &|id| ids.contains(id))
}

/// Fails unless the user may send the plan, for real, to these machines.
fn check_right(viewer: &Viewer, plan: &Map, ids: &[String]) -> Result<()> {
    viewer.authorize(ids, Work::one(FUNCTION, Args::from_map(&arguments(plan))))?;
    if plan.flag("undo_on_failure") {
        viewer.authorize(ids, Work::one("state.undo", Args::new()))?;
    }
    Ok(())
}

fn check_status(plan: &Map, wanted: &[&str]) -> Result<()> {
    let status = plan.raw("status");
    if wanted.iter().any(|it| status == *it) {
        Ok(())
    } else {
        Err(error!("this plan is {status}"))
    }
}

fn check_kept(viewer: &Viewer, jid: &str) -> Result<()> {
    viewer
        .store
        .job(jid)?
        .map(drop)
        .ok_or_else(|| error!("its dry run has expired, so make a new plan"))
}

/// Returns the machines that an approval by this user would cover, or the reason why there can be none.
fn approvable(viewer: &Viewer, jid: &str, plan: &Map, groups: &Groups) -> Result<Vec<String>> {
    check_status(plan, &["open"])?;
    check_kept(viewer, jid)?;
    if !groups.machines(|status| *status == "failed").is_empty() {
        bail!("a plan in which a state fails cannot be approved");
    }
    let ids = groups.machines(|status| *status != "right");
    if ids.is_empty() {
        bail!("no machine has reported anything to change");
    }
    if viewer.master.config().api.console_second_person
        && plan.raw("author") == viewer.user.name.as_str()
    {
        return Err(denied("approve your own plan: it needs a second person"));
    }
    check_right(viewer, plan, &ids).map(|()| ids)
}

/// Returns the machines to which this user could apply the plan now, or the reason why that cannot be.
fn applicable(viewer: &Viewer, jid: &str, plan: &Map) -> Result<Vec<String>> {
    check_status(plan, &["approved"])?;
    check_kept(viewer, jid)?;
    if viewer.master.config().api.console_second_person
        && plan.raw("author") == plan.raw("decided_by")
    {
        bail!("its own author approved it, and now a second person is required");
    }
    let ids: Vec<String> = plan.field("approved")?;
    check_right(viewer, plan, &ids).map(|()| ids)
}

/// Describes a plan with the results of its dry run, and the `obstacle` to this user's next step if there is one.
pub(super) fn show(viewer: &Viewer, asked: &Map) -> Result<Value> {
    let (jid, plan) = find(viewer, asked)?;
    let groups = results(viewer, &jid, &plan)?;
    let next = match plan.raw("status").as_str() {
        Some("open") => approvable(viewer, &jid, &plan, &groups).err(),
        Some("approved") => applicable(viewer, &jid, &plan).err(),
        _ => None,
    };
    let (answered, mut waiting) =
        (groups.machines(|_| true), plan.field::<Vec<String>>("machines")?);
    waiting.retain(|id| answered.binary_search(id).is_err());
    plan.update(&groups.describe(viewer.store)?);
    plan.update(&map! {
        "machines" => plan.raw("machines").one_or_many().len(),
        "approved" => plan.raw("approved").one_or_many().len(),
        "waiting" => waiting,
        "obstacle" => next.map(|error| error.to_string()),
        "revision" => viewer.store.some_run(&jid)?.unwrap_or_default().raw("revision"),
    });
    Ok(plan.into())
}

/// Stores a plan with these fields changed, and returns it.
fn change(viewer: &Viewer, jid: &str, plan: &Map, fields: &Map) -> Result<Map> {
    let new = plan.shallow_copy();
    new.update(fields);
    viewer.master.store()?.replace_plan(jid, plan, &new).map(|()| new)
}

fn decision(viewer: &Viewer, status: &str) -> Map {
    map! { "status" => status, "decided_by" => &viewer.user.name, "decided" => micros() }
}

/// Approves a plan for the machines that have `answered`, whose number shows that the user has seen them all.
pub(super) fn approve(viewer: &Viewer, asked: &Map) -> Result<Value> {
    let (jid, plan) = find(viewer, asked)?;
    let groups = results(viewer, &jid, &plan)?;
    let fields = decision(viewer, "approved");
    fields.insert("approved", approvable(viewer, &jid, &plan, &groups)?);
    if groups.machines(|_| true).len() != asked.field::<usize>("answered")? {
        bail!("more machines have answered since you looked, so review the plan again");
    }
    change(viewer, &jid, &plan, &fields).map(|_| Value::None)
}

/// Closes a plan. Its author may, and whoever could apply it.
pub(super) fn reject(viewer: &Viewer, asked: &Map) -> Result<Value> {
    let (jid, plan) = find(viewer, asked)?;
    check_status(&plan, &["open", "approved"])?;
    if plan.raw("author") != viewer.user.name.as_str() {
        check_right(viewer, &plan, &plan.field::<Vec<String>>("machines")?)?;
    }
    change(viewer, &jid, &plan, &decision(viewer, "rejected")).map(|_| Value::None)
}

/// Returns what a machine needs in order to hold a run to its dry run.
fn seals(viewer: &Viewer, jid: &str, id: &str) -> Result<Value> {
    let stored = viewer.store.return_of(jid, id)?;
    let report = stored.and_then(|it| Report::from_salt(&it.raw("return")));
    let records =
        report.ok_or_else(|| error!("the dry run of `{id}` is gone"))?.records.into_iter();
    Ok(records
        .filter_map(|it| {
            Some(map! { "id" => it.id, "function" => it.function, "seal" => it.seal? })
        })
        .collect())
}

/// Starts the rollout of an approved plan, and returns its id.
pub(super) fn apply(viewer: &Viewer, asked: &Map) -> Result<Value> {
    let (jid, plan) = find(viewer, asked)?;
    let ids = applicable(viewer, &jid, &plan)?;
    let plans = ids.iter().map(|id| Ok((id, seals(viewer, &jid, id)?))).collect::<Result<Map>>()?;
    let order = map! {
        "minions" => ids, "args" => arguments(&plan), "plans" => plans,
        "canary" => plan.raw("canary"), "batch" => plan.raw("batch"), "undo_on_failure" => plan.raw("undo_on_failure"),
    };
    // The plan is claimed first, so that two clicks cannot start two rollouts.
    let claimed = change(
        viewer,
        &jid,
        &plan,
        &map! { "status" => "applied", "applied_by" => &viewer.user.name },
    )?;
    match viewer.master.manage_rollout(viewer.who, "start", &order) {
        Ok(id) => {
            let started = map! { "rollout" => id };
            change(viewer, &jid, &claimed, &started).map(|_| started.into())
        }
        Err(error) => viewer.master.store()?.replace_plan(&jid, &claimed, &plan).and(Err(error)),
    }
}
