//! Reads many objects in few requests, once or until they are as wanted.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use salar_data::{Error, Result, Value, error};
use salar_net::Retry;

use crate::client::{Cause, Cluster, Fault, Plain, Selection, Target, is_broken};
use crate::fields::Fields;

/// So many objects of one kind in one namespace are listed, rather than read one by one.
const WORTH_LISTING: usize = 8;
/// A list is cut off at this many times the objects that are wanted: the namespace may hold far more.
const SURPLUS: usize = 4;
const LONGEST_PAGE: usize = 2000;
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A wait outlasts a server that is away for this long, as one is that restarts.
const LONGEST_OUTAGE: Duration = Duration::from_secs(15);

/// Returns each object, or `None` where it or its whole kind is absent.
pub fn read(cluster: &Cluster, targets: &[&Target]) -> Vec<Result<Option<Value>, Fault>> {
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    // Listing Secrets would read those of others.
    for (index, target) in targets.iter().enumerate().filter(|(_, it)| !it.resource.is_secret()) {
        groups
            .entry((&target.resource.api_version, &target.resource.kind, &target.namespace))
            .or_default()
            .push(index);
    }
    let groups: Vec<_> =
        groups.into_values().filter(|group| group.len() >= WORTH_LISTING).collect();
    let pages = cluster.each(&groups, |group| {
        let Target { resource, namespace, .. } = targets[group[0]];
        let selection = Selection { namespace: namespace.as_deref(), ..Selection::default() };
        cluster.page(resource, selection, LONGEST_PAGE.min(SURPLUS * group.len()), None)
    });
    let mut known: Vec<_> = targets.iter().map(|_| None).collect();
    for (group, page) in groups.iter().zip(pages) {
        match page {
            Ok((items, more)) => {
                let items: HashMap<_, _> =
                    items.iter().map(|item| (item.text("metadata.name"), item)).collect();
                for index in group {
                    let found = items.get(&targets[*index].name).copied().cloned();
                    if found.is_some() || more.is_none() {
                        cluster.saw(targets[*index], found.as_ref());
                    }
                    known[*index] = (found.is_some() || more.is_none()).then_some(Ok(found));
                }
            }
            Err(fault) if fault.cause == Cause::Outage => {
                return targets.iter().map(|_| Err(fault.clone())).collect();
            }
            // A user may be allowed to get and not to list.
            Err(_) => {}
        }
    }
    let rest: Vec<_> = targets
        .iter()
        .zip(&known)
        .filter(|(_, it)| it.is_none())
        .map(|(target, _)| *target)
        .collect();
    let mut rest = cluster
        .each(&rest, |target| match cluster.get(target) {
            Err(Fault { cause: Cause::NoKind, .. }) => Ok(None),
            other => other,
        })
        .into_iter();
    known.into_iter().filter_map(|known| known.or_else(|| rest.next())).collect()
}

/// A verdict says what is still awaited of an object, and is `None` once nothing is. An error ends
/// the wait for that object.
pub type Verdict = Result<Option<String>>;

/// Waits as [`wait`] does, but judges a Job that its time to live has removed as it last stood.
/// `seen` holds what is already known of each target.
pub fn wait_until_ready(
    cluster: &Cluster,
    targets: &[&Target],
    seen: Vec<Option<Value>>,
    timeout: Duration,
    judge: impl Fn(usize, Option<&Value>) -> Verdict,
) -> Vec<(usize, Error)> {
    let seen = RefCell::new(seen);
    wait(cluster, targets, timeout, |index, object| {
        let last = &mut seen.borrow_mut()[index];
        if object.is_some() {
            *last = object.cloned();
            return judge(index, object);
        }
        let expired = last.as_ref().map(|last| cluster.expired_job(targets[index], last));
        judge(index, expired.transpose()?.flatten().as_ref())
    })
}

/// Waits until `judge`, which is given each target's index and object, awaits nothing more. Returns
/// the index and the error of each target that failed or timed out.
pub fn wait(
    cluster: &Cluster,
    targets: &[&Target],
    timeout: Duration,
    judge: impl Fn(usize, Option<&Value>) -> Verdict,
) -> Vec<(usize, Error)> {
    let cluster = cluster.until(Instant::now() + timeout);
    let mut retry = Retry::with_backoff(timeout, FIRST_PAUSE, LONGEST_PAUSE);
    let mut pending: Vec<_> = (0..targets.len()).collect();
    let (mut failed, mut last_answer) = (Vec::new(), Instant::now());
    while !pending.is_empty() {
        let objects =
            read(&cluster, &pending.iter().map(|index| targets[*index]).collect::<Vec<_>>());
        let is_last_round = retry.is_expired();
        let is_away =
            |it: &Result<_, Fault>| it.as_ref().is_err_and(|fault| is_broken(&fault.error));
        if !objects.iter().any(is_away) {
            last_answer = Instant::now();
        } else if !is_last_round && last_answer.elapsed() < LONGEST_OUTAGE {
            cluster.host().report_progress("waiting for the Kubernetes API to come back");
            retry.wait();
            continue;
        }
        let mut first_reason = None;
        for (index, object) in std::mem::take(&mut pending).into_iter().zip(objects) {
            match object.plain().and_then(|object| judge(index, object.as_ref())) {
                Ok(None) => {}
                Ok(Some(awaited)) if !is_last_round => {
                    first_reason.get_or_insert((index, awaited));
                    pending.push(index);
                }
                Ok(Some(awaited)) => {
                    failed.push((index, error!("after {} s, {awaited}", timeout.as_secs_f64())))
                }
                Err(error) => failed.push((index, error)),
            }
        }
        if let Some((index, awaited)) = first_reason {
            let others = if pending.len() > 1 {
                format!(" (and for {} more)", pending.len() - 1)
            } else {
                String::new()
            };
            cluster
                .host()
                .report_progress(&format!("waiting for {}: {awaited}{others}", targets[index]));
            retry.wait();
        }
    }
    failed
}
