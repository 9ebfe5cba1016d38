//! Taking back changes to services, and telling them of files that have come back.

use salar_data::{Map, Result, Str, Value, map};
use salar_engine::Scope;
use salar_engine::history::{Aftermath, Case, FollowUp, Keeper, Reversal, Undoing, Watcher};
use salar_host::{Host, Note, Thing};

use super::init::{self, ActionOptions, Activity, Boot, Name};
use super::systemd;
use crate::support::{Program, machine};

const KIND: &str = "service";
/// Each field of a mask, with whether it is the one that lasts until the next boot.
const MASKS: [(&str, bool); 2] = [("masked", false), ("runtime masked", true)];

/// The keeper of whether each service runs, starts at boot and is masked.
pub struct Services;

/// Says that a service is about to change. `signature` finds its process, if its script cannot.
pub(super) fn announce(host: &Host, name: &str, signature: Option<&Str>) {
    let name = name.strip_suffix(".service").unwrap_or(name);
    host.note(Note::Changing(&Thing { key: signature.cloned().into(), ..Thing::new(KIND, name) }));
}

fn is_on(service: &Value, field: &str) -> bool {
    service.get(field).is_some_and(|it| it.is_truthy())
}

/// Lets systemd start a unit again that has failed too often, and tells whether it had failed.
fn forgive(cx: &Undoing, name: &str) -> Result<bool> {
    let unit = systemd::unit(name);
    let has_failed = machine::runs_systemd(&cx.host)
        && Program::new(["systemctl", "is-failed", "--", &unit]).query(&cx.host)?.success();
    if has_failed {
        systemd::systemctl(&cx.host, &["reset-failed", &unit])?;
    }
    Ok(has_failed)
}

/// Has a service read its files again. One that somebody has stopped stays so.
fn restart(cx: &Undoing, watcher: &Watcher) -> Result<bool> {
    let (init, name) = (init::find(&cx.scope, &cx.host)?, Name::new(&watcher.service)?);
    let status = init.status(&cx.host, &name, None)?;
    if init.is_offline()
        || !status.exists
        || (status.activity == Activity::Stopped && !forgive(cx, &name)?)
    {
        return Ok(false);
    }
    let (verb, options) = (
        if watcher.reloads && status.is_running() { "reload" } else { "restart" },
        ActionOptions::default(),
    );
    init.prepare(&cx.host, &name, status, &options)?;
    init.act(&cx.host, &name, verb, &options).map(|()| true)
}

impl Keeper for Services {
    fn kind(&self) -> &'static str {
        KIND
    }

    fn observe(&self, cx: &Scope, thing: &Thing) -> Result<Value> {
        let (host, name) = (cx.host(), Name::new(&thing.name)?);
        let status = init::find(cx, host)?.status(host, &name, thing.key.as_str())?;
        let fields = map! {
            "running" => matches!(status.activity, Activity::Running | Activity::Changing),
            "enabled" => status.boot == Boot::Enabled,
        };
        fields.update(
            &MASKS
                .map(|(field, runtime)| (field, systemd::is_masked(host, &name, runtime)))
                .into_iter()
                .collect(),
        );
        Ok(fields.into())
    }

    fn plan(&self, _: &Scope, case: &Case) -> Result<Reversal> {
        let reversal = case.revert();
        Ok(Reversal {
            comes_last: is_on(&reversal.wanted, "running") && !is_on(case.now, "running"),
            ..reversal
        })
    }

    fn restore(
        &self,
        cx: &Undoing,
        thing: &Thing,
        now: &Value,
        wanted: &Value,
    ) -> Result<Option<String>> {
        let (name, becomes) =
            (&thing.name, |field, on| is_on(wanted, field) == on && is_on(now, field) != on);
        let masks = |on, function| {
            MASKS
                .iter()
                .filter(|it| becomes(it.0, on))
                .try_for_each(|it| cx.apply(function, name, map! { "runtime" => it.1 }))
        };
        masks(false, "service.unmasked")?;
        // Its package or its unit may have gone already.
        if init::find(&cx.scope, &cx.host)?.status(&cx.host, &Name::new(name)?, None)?.exists {
            if becomes("running", true) {
                forgive(cx, name)?;
            }
            for (field, on, function) in [
                ("enabled", true, "enabled"),
                ("enabled", false, "disabled"),
                ("running", true, "running"),
                ("running", false, "dead"),
            ] {
                let how = if field == "running" {
                    map! { "sig" => &thing.key }
                } else {
                    Map::new()
                };
                if becomes(field, on) {
                    cx.apply(&format!("service.{function}"), name, how)?;
                }
            }
        }
        masks(true, "service.masked").map(|()| None)
    }

    fn is_public(&self) -> bool {
        true
    }

    fn follow_up(&self, cx: &Scope, aftermath: &Aftermath) -> Vec<FollowUp> {
        let mut all = Vec::new();
        let is_unit = |path: &&std::path::Path| {
            systemd::FOLDERS.iter().any(|folder| path.starts_with(folder))
        };
        if aftermath.paths.iter().any(is_unit) && machine::runs_systemd(cx.host()) {
            all.push(FollowUp {
                subject: "systemd".into(),
                deed: "reloaded",
                work: Box::new(|cx| systemd::reload(&cx.host).map(|()| true)),
            });
        }
        for watcher in aftermath.watchers.iter().cloned() {
            let is_switched = |(thing, now, wanted): &(&Thing, &Value, &Value)| {
                thing.kind == KIND
                    && systemd::unit(&thing.name) == systemd::unit(&watcher.service)
                    && is_on(now, "running") != is_on(wanted, "running")
            };
            if !aftermath.things.iter().any(is_switched) {
                let (subject, deed) = (
                    format!("service {}", watcher.service),
                    if watcher.reloads { "reloaded" } else { "restarted" },
                );
                all.push(FollowUp {
                    subject,
                    deed,
                    work: Box::new(move |cx| restart(cx, &watcher)),
                });
            }
        }
        all
    }

    fn made(&self, thing: &Thing, before: &Value, after: &Value) -> Vec<Str> {
        let is_new =
            ["running", "enabled"].iter().any(|field| is_on(after, field) && !is_on(before, field));
        Vec::from_iter(is_new.then(|| thing.name.clone()))
    }

    fn is_there(&self, cx: &Scope, name: &str) -> bool {
        self.observe(cx, &Thing::new(KIND, name))
            .is_ok_and(|it| is_on(&it, "running") || is_on(&it, "enabled"))
    }
}
