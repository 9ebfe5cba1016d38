//! The part of a job that falls to one minion: itself, some of its resources, or both.

use salar_data::target::Subject;
use salar_data::{Args, Map, Result, Value, map};
use salar_engine::Job;

use super::{Resource, each, merge};
use crate::Platform;
use crate::daemon::catch_panic;
use crate::fields::Fields;
use crate::job::{Answer, Target, Work};
use crate::note;
use crate::selection::selects_resource;

/// Takes the answers of a resource, or with no id those of the minion.
pub(crate) type Deliver<'a> = &'a (dyn Fn(Option<&str>, Vec<Answer>) + Sync);

/// The part of a job that falls to one minion: itself, some of its resources, or both.
pub(crate) struct Share {
    own: bool,
    resources: Vec<Resource>,
    /// There is one return, which holds the resources' results too.
    merged: bool,
}

impl Share {
    /// Returns a share for the minion alone, with none of its resources.
    pub(crate) fn own() -> Self {
        Self { own: true, resources: Vec::new(), merged: false }
    }

    /// Works out whether a job targets the minion itself, and which of its resources.
    pub(crate) fn of(
        target: &Target,
        work: &Work,
        nodegroups: &Map,
        (id, grains, pillar): (&str, &Map, Option<&Map>),
        all: &[Resource],
    ) -> Result<Self> {
        let matcher = target.matcher(nodegroups)?;
        let mut resources = Vec::new();
        for one in all.iter().filter(|_| !work.is_internal()) {
            if selects_resource(&matcher, (&one.kind, &one.id, id), Some(&one.grains))? {
                resources.push(one.clone());
            }
        }
        let empty = Map::new();
        let subject =
            Subject { id, grains, pillar: pillar.unwrap_or(&empty), nodegroups, resource: None };
        // Without pillar, `not I@role:db` would match the database too.
        let is_unknown = pillar.is_none() && matcher.reads_pillar();
        if is_unknown && matcher.could_match(&subject)? {
            note!(
                Warn,
                "a job is passed over, because its target needs the pillar that has not compiled"
            );
        }
        let own = !is_unknown && matcher.matches(&subject)?;
        Ok(Self { own, merged: work.merges(target) && !resources.is_empty(), resources })
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.own && self.resources.is_empty()
    }

    /// Returns whom a return is expected for: resources by their ids, and the minion as `None`.
    pub(crate) fn answerers(&self) -> Vec<Option<String>> {
        let separate =
            self.resources.iter().filter(|_| !self.merged).map(|one| Some(one.id.clone()));
        (self.own || self.merged).then_some(None).into_iter().chain(separate).collect()
    }

    pub(crate) fn to_value(&self) -> Value {
        let resources: Value = self.resources.iter().map(Resource::to_value).collect();
        map! { "own" => self.own, "merged" => self.merged, "resources" => resources }.into()
    }

    pub(crate) fn from_value(value: &Value) -> Result<Self> {
        let resources = value
            .raw("resources")
            .one_or_many()
            .iter()
            .map(Resource::from_value)
            .collect::<Result<_>>()?;
        Ok(Self { own: value.flag("own"), merged: value.flag("merged"), resources })
    }

    /// Runs the job on the minion and its resources side by side. A resource that fails does so
    /// alone.
    pub(crate) fn run(&self, platform: &Platform, manager: &Job, work: &Work, deliver: Deliver) {
        let own = self.own.then_some(None);
        let parts: Vec<_> = own.into_iter().chain(self.resources.iter().map(Some)).collect();
        let kept = each(manager, &parts, |resource| {
            // Each gets arguments of its own, since templates may change them.
            let answers = work.arguments.deep_copy().and_then(|arguments| {
                let calls = Work { arguments, function: work.function.clone() }.calls();
                let here = |(function, args): (String, Args)| own_answer(manager, &function, args);
                match resource {
                    Some(resource) => resource.run(platform, manager, &calls),
                    None => Ok(calls.into_iter().map(here).collect()),
                }
            });
            let mut answers =
                answers.unwrap_or_else(|error| vec![Answer::failure(error); work.calls().len()]);
            let id = resource.map(|resource| resource.id.as_str());
            if !self.merged {
                deliver(id, std::mem::take(&mut answers));
            }
            answers.into_iter().map(move |answer| (id, answer))
        });
        if self.merged {
            deliver(None, vec![merge::merge(&manager.id(), kept.into_iter().flatten())]);
        }
    }
}

fn own_answer(job: &Job, function: &str, args: Args) -> Answer {
    match job.modules().offers(function) {
        Ok(()) => catch_panic(|| Answer::of(job, function, args)).unwrap_or_else(Answer::failure),
        // Scripts look for this sentence.
        Err(error) if job.modules().may_be_custom(function) => {
            Answer::new(format!("'{function}' is not available.\n{error}").into(), 1)
        }
        Err(error) => {
            let hint = error.help().map(|hint| format!(" ({hint})")).unwrap_or_default();
            Answer::new(format!("'{function}' is not available.{hint}").into(), 1)
        }
    }
}
