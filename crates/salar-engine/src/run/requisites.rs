//! Whether a state runs, given how those that it needs ended.

use salar_compile::Requisite;

use super::Record;
use super::needs::Needed;
use crate::Verdict;

/// The decision is what a state's requisites say of it.
pub(super) enum Decision {
    /// The state runs, and answers the watched chunks that changed, if there are any.
    Run(Option<Vec<usize>>),
    /// The state does not run, for this reason.
    Skip(&'static str),
    /// The state does not run, because these states failed.
    Block(Vec<String>),
}

/// Returns the results of the states that are needed in one of these ways.
fn needed<'a>(
    needs: &'a [Needed],
    records: &'a [Option<Record>],
    kinds: &'static [Requisite],
) -> impl Iterator<Item = &'a Record> {
    let needs = needs.iter().filter(move |need| kinds.contains(&need.requisite));
    needs.filter_map(|need| records[need.node].as_ref())
}

/// Returns the names of the states whose failure keeps this one from running.
pub(super) fn failures(needs: &[Needed], records: &[Option<Record>]) -> Vec<String> {
    use Requisite::*;
    let of = |kinds| needed(needs, records, kinds);
    let mut failures: Vec<_> =
        of(&[Require, Watch, Prereq]).filter(|record| record.failed()).collect();
    for any in [&[RequireAny], &[WatchAny]] {
        if !of(any).any(|record| !record.failed() && record.ran()) {
            failures.extend(of(any).filter(|record| record.failed()));
        }
    }
    let name = |record: &Record| {
        record.sls.as_ref().map_or(record.id.to_string(), |sls| format!("{sls}.{}", record.id))
    };
    let mut names: Vec<_> = failures.into_iter().map(name).collect();
    names.dedup();
    names
}

/// Decides from the results of a state's requisites whether and how it runs.
pub(super) fn judge(needs: &[Needed], records: &[Option<Record>], owed: &[usize]) -> Decision {
    use Requisite::*;
    let of = |kinds| needed(needs, records, kinds);
    // A state in `owed` has changed in an earlier run, which did not answer that.
    let changed = |need: &&Needed| {
        owed.contains(&need.node)
            || records[need.node].as_ref().is_some_and(|it| !it.failed() && it.changed())
    };
    let any_changed = |kinds: [Requisite; 2]| {
        needs.iter().filter(changed).any(|need| kinds.contains(&need.requisite))
    };
    let succeeded = |record: &Record| record.result == Verdict::Success;

    let failed = failures(needs, records);
    if !failed.is_empty() {
        return Decision::Block(failed);
    }

    let is_quiet = |record: &Record| succeeded(record) || record.inconsequential;
    if of(&[Prereq]).next().is_some() && of(&[Prereq]).all(is_quiet) {
        return Decision::Skip("Not run: no state under `prereq` is going to change");
    }
    // In a dry run a pending state may yet fail, so it sets off `onfail`.
    let spared = |kinds| {
        of(kinds).any(succeeded) && !of(kinds).any(|record| !succeeded(record) && record.ran())
    };
    if spared(&[Onfail]) || spared(&[OnfailAny]) || of(&[OnfailAll]).any(succeeded) {
        return Decision::Skip("Not run: the states under `onfail` did not fail");
    }
    if of(&[Onchanges, OnchangesAny]).next().is_some() && !any_changed([Onchanges, OnchangesAny]) {
        return Decision::Skip("Not run: no state under `onchanges` changed");
    }
    let fired = needs.iter().filter(|need| need.requisite == Watch && changed(need));
    Decision::Run(any_changed([Watch, WatchAny]).then(|| fired.map(|need| need.node).collect()))
}
