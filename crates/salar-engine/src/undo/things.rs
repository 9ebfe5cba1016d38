//! Deciding what becomes of each thing other than a path that a run has changed.

use std::path::Path;

use foldhash::HashSet;
use salar_data::{Map, Result, Value, map};

use super::Left;
use super::paths::PathDeed;
use crate::history::{Case, Keeper, PastRun, PastThing, Undoing, differences, revert};
use crate::{Action, Scope};

/// A thing that is to be brought back.
pub(super) struct ThingDeed<'a> {
    pub past: &'a PastThing,
    keeper: &'static dyn Keeper,
    pub now: Value,
    pub wanted: Value,
    pub comes_last: bool,
    /// The paths of its step wait for it, and stay if it does.
    pub binds_paths: bool,
}

fn title(past: &PastThing) -> String {
    format!("{} {}", past.thing.kind, past.thing.name).trim_end().into()
}

/// Returns the things to bring back, and adds what cannot be to `left`. The paths that are bound to those go from `paths`.
pub(super) fn plan<'a>(
    scope: &Scope,
    run: &'a PastRun,
    paths: &mut Vec<PathDeed>,
    is_urgent: bool,
    left: &mut Vec<Left>,
) -> Vec<ThingDeed<'a>> {
    let removed: HashSet<&Path> =
        paths.iter().filter(|it| it.removes()).map(|it| it.past.path.as_path()).collect();
    let (mut deeds, mut held) = (Vec::new(), Vec::<usize>::new());
    for past in run.things.iter().filter(|it| it.is_open || it.before != it.after) {
        let PastThing { thing, before, after, is_open, steps, .. } = past;
        let is_final = |step: &usize| run.steps[*step].info.is_final;
        let plan = || -> Result<_> {
            let keeper = scope.modules().built_in().keeper(&thing.kind)?;
            let now = keeper.observe(scope, thing)?;
            let case = Case {
                thing,
                before,
                after,
                now: &now,
                is_open: *is_open,
                is_urgent,
                removes: &|path| removed.contains(path),
            };
            Ok((keeper, keeper.plan(scope, &case)?, now))
        };
        let reasons = match (steps.iter().find(|step| !is_final(step)), steps.iter().any(is_final))
        {
            (None, _) => continue,
            (Some(_), true) => vec!["a state that has `undo: False` has changed it too".into()],
            (Some(_), false) => match plan() {
                Ok((keeper, reversal, now)) => {
                    let (wanted, comes_last) = (reversal.wanted, reversal.comes_last);
                    let binds_paths = keeper.binds_paths() && before.is_none() != after.is_none();
                    held.extend(
                        steps
                            .iter()
                            .filter(|_| binds_paths && wanted == now && !reversal.left.is_empty()),
                    );
                    deeds.extend((wanted != now).then_some(ThingDeed {
                        past,
                        keeper,
                        now,
                        wanted,
                        comes_last,
                        binds_paths,
                    }));
                    reversal.left
                }
                Err(error) => vec![error.to_string()],
            },
        };
        let step = steps.iter().copied().find(|step| !is_final(step)).unwrap_or_default();
        left.extend(reasons.into_iter().map(|reason| (step, format!("{}: {reason}", title(past)))));
    }
    paths.retain(|it| !held.contains(&it.past.steps[0]));
    deeds
}

impl ThingDeed<'_> {
    /// Brings the thing back, or returns why it is left after all.
    pub(super) fn restore(&self, cx: &Undoing) -> Result<Option<String>> {
        let thing = &self.past.thing;
        // The deeds before this one may have changed it, as removing a user changes its groups.
        let now = self.keeper.observe(&cx.scope, thing)?;
        let wanted = revert(&self.wanted, &self.now, &now, "", &mut None);
        if wanted == now {
            return Ok(None);
        }
        let left = self
            .keeper
            .restore(cx, thing, &now, &wanted)
            .map_err(|error| error.context(title(self.past)))?;
        Ok(left.map(|reason| format!("{}: {reason}", title(self.past))))
    }

    /// Adds the deed to a record's changes.
    pub(super) fn describe(&self, changes: &Map) -> Action {
        let (change, action) = match (&self.now, &self.wanted) {
            (_, Value::None) => ("removed".into(), Action::Delete),
            (Value::None, _) => ("brought back".into(), Action::Create),
            (now, wanted) => {
                let shown = |(field, old, new)| -> (String, Value) {
                    (
                        field,
                        if self.keeper.is_public() {
                            map! { "old" => old, "new" => new }.into()
                        } else {
                            "as before the run".into()
                        },
                    )
                };
                (
                    Value::from(
                        differences(now, wanted, "").into_iter().map(shown).collect::<Map>(),
                    ),
                    Action::Change,
                )
            }
        };
        changes.insert(title(self.past), change);
        action
    }
}
