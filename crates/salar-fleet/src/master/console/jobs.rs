//! The list of jobs, and the results of one.

use salar_data::{Map, Result, Value, bail, map};

use super::denied;
use super::groups::Groups;
use super::viewer::{Sight, Viewer};
use crate::fields::Fields;
use crate::job::{Work, check_jid, reports_states};
use crate::store::StoredJob;

const PAGE: usize = 50;
/// One page looks at no more jobs than this, so that a search for something rare ends soon.
const MOST_SEARCHED: usize = 10_000;

/// Returns the fields of a job that say what was asked.
fn request(load: &Map) -> Map {
    // The seals of a plan mean nothing to a person.
    let shown = |argument: &Value| match argument {
        Value::Map(named) if named.contains("__kwarg__") => {
            let named = named.shallow_copy();
            named.remove("plan");
            named.into()
        }
        other => other.clone(),
    };
    let listed = load.raw("tgt").as_list().map(|ids| ids.len()).filter(|count| *count > 5);
    map! {
        "jid" => load.raw("jid"), "function" => load.raw("fun"), "user" => load.raw("user"),
        "target" => listed.map_or_else(|| load.raw("tgt"), |count| format!("a list of {count}").into()),
        "arguments" => load.raw("arg").one_or_many().iter().map(shown).collect::<Value>(),
    }
}

/// Lists the jobs before one, the latest first. A user without `@jobs` gets only their own.
pub(super) fn list(viewer: &Viewer, asked: &Map) -> Result<Value> {
    let (before, reads_all) = (asked.text("before"), viewer.reads_jobs());
    before.as_deref().map(check_jid).transpose()?;
    let search = asked.text_or("search", "")?.to_lowercase();
    let (mut jobs, mut next) = (Vec::new(), None);
    for (count, load) in viewer.store.jobs(None, before.clone()).enumerate() {
        let load = load?;
        let jid = load.raw("jid").to_string();
        if jobs.len() == PAGE || count == MOST_SEARCHED {
            next = Some(jid);
            break;
        }
        if !reads_all && load.raw("user") != viewer.user.name.as_str() {
            continue;
        }
        let job = request(&load);
        let mentions = |value: &Value| value.to_str().to_lowercase().contains(&search);
        if search.is_empty() || job.entries().values().any(mentions) {
            job.insert("awaited", viewer.store.job(&jid)?.map_or(0, |it| it.minions.len()));
            job.insert("tally", viewer.store.tally(&jid)?);
            jobs.push(job);
        }
    }
    Ok(map! { "jobs" => jobs, "next" => next, "all" => reads_all }.into())
}

/// Returns the machines on which the user has sent this job, and still may.
fn own_part(viewer: &Viewer, load: &Map) -> Result<Option<Sight>> {
    if load.raw("user") != viewer.user.name.as_str() {
        return Ok(None);
    }
    match &Work::read(load)?.calls()[..] {
        [(function, args)] => viewer.may_call(function, args).map(Some),
        _ => Ok(None),
    }
}

/// Describes a job with its results, or with those of one machine.
///
/// Without `@jobs`, a user sees a job of their own, and of another's state run only the results on machines in sight.
pub(super) fn show(viewer: &Viewer, asked: &Map) -> Result<Value> {
    let (jid, store) = (asked.field::<String>("jid")?, viewer.store);
    check_jid(&jid)?;
    let (job, run) = (store.job(&jid)?, store.some_run(&jid)?);
    let is_gone = job.is_none();
    let StoredJob { load, minions } =
        job.unwrap_or(StoredJob { load: Map::new(), minions: Vec::new() });
    let runs_states = run.is_some() || load.text("fun").is_some_and(|it| reports_states(&it));
    let own = if viewer.reads_jobs() { Some(Sight::All) } else { own_part(viewer, &load)? };
    let described = if own.is_some() && !is_gone {
        request(&load)
    } else {
        map! { "jid" => &jid }
    };
    let sight = match own {
        Some(Sight::All) if is_gone && run.is_none() => {
            bail!("there is no job {jid}, or it has expired")
        }
        Some(own) if runs_states => own.and(viewer.sight()?),
        Some(own) => own,
        None if runs_states => viewer.sight()?,
        None => return Err(denied("see this job")),
    };
    let only = asked.text("id");
    let shows = |id: &str| sight.has(id) && only.as_ref().is_none_or(|only| only == id);
    let groups = Groups::of(store, &[&jid], runs_states, &shows)?;
    let answered = groups.machines(|_| true);
    let is_waiting = |id: &&String| shows(id) && answered.binary_search(id).is_err();
    let waiting: Value = minions.iter().filter(is_waiting).collect();
    if answered.is_empty() && !waiting.is_truthy() && !described.contains("user") {
        return Err(denied("see this job"));
    }
    let run = run.unwrap_or_default();
    described.update(&groups.describe(store)?);
    described.update(&map! {
        "function" => load.get("fun").unwrap_or_else(|| run.raw("function")),
        "revision" => run.raw("revision"),
        "waiting" => waiting,
    });
    Ok(described.into())
}
