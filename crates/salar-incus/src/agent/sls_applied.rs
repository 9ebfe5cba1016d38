use salar_data::{Arguments, Map, Result, Severity, Str, Value, error};
use salar_engine::{Action, Event, Outcome, Plan, Record, State, Step, Synopsis, Verdict};
use salar_host::HostMut;
use salar_remote::{Application, Leaving, Preview, Returned};

use super::{Inside, Request};
use crate::Addresses;
use crate::needs::Needs;
use crate::place::Place;

/// This address stands in for one that is not known yet. No network has it.
const UNKNOWN_ADDRESS: &str = "192.0.2.0";

/// Apply SLS files inside a running instance, which needs neither an agent nor Python.
///
/// Templates render inside, with the instance's grains, and files are fetched as they are needed. Each inner
/// state's changes appear under its key. The state fails if any inner state does, or if none ran.
#[derive(Arguments)]
pub struct SlsApplied {
    /// The instance.
    name: Str,
    #[arg(flatten)]
    request: Request,
    /// Other instances, whose addresses the states need. Pillar gets them under `addresses`, by their names.
    addresses: Vec<Str>,
    #[arg(flatten)]
    place: Place,
}

/// The way into the instance unless it does not run, and the addresses that are known.
pub struct Work(Option<Inside>, Map);

impl SlsApplied {
    fn application(&self, known: &Map, dry: bool) -> Result<Application> {
        let mut application = self.request.application(dry)?;
        if !self.addresses.is_empty() {
            let address = |name: &Str| known.get(name).unwrap_or(UNKNOWN_ADDRESS.into());
            let pillar = application.pillar.as_ref().map(Map::shallow_copy).unwrap_or_default();
            pillar.insert(
                "addresses",
                self.addresses.iter().map(|name| (name, address(name))).collect::<Map>(),
            );
            application.pillar = Some(pillar);
        }
        Ok(application)
    }

    fn address_of(&self, cx: &Step, name: &str) -> Result<String> {
        let instance = self.place.instance(cx, name)?;
        let Addresses { ipv4, ipv6, has_global_ipv6, .. } =
            Addresses::of(&instance, &instance.require_running()?)?;
        ipv4.or(ipv6.filter(|_| has_global_ipv6)).ok_or_else(|| {
            error!("the instance `{name}` has no address")
                .hint("give its state `wait_for_network: True`")
        })
    }

    /// Compiles the SLS files here. Those that name this state again are not followed.
    fn preview(&self, cx: &Step, known: &Map) -> Result<Preview> {
        let application = self.application(known, true)?;
        // What a slot gives is known only in a run.
        let has_slot =
            |name| cx.chunk.low.get(name).is_some_and(|it| it.to_str().contains("__slot__:"));
        if !cx.machine().is_here() || ["mods", "pillar", "saltenv"].into_iter().any(has_slot) {
            return Ok(Preview { is_partial: true, ..Preview::default() });
        }
        let mut preview =
            application.preview(cx, self.name.rsplit(':').next().unwrap_or_default())?;
        preview.warnings.drain(..).for_each(|warning| cx.warn(warning));
        Ok(preview)
    }
}

impl State for SlsApplied {
    type Work = Work;

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        self.request.application(false)?;
        let (mut needs, known) = (Needs::default(), Map::new());
        let inside = needs.note(self.place.instance(cx, &self.name)?.inside())?;
        for name in &self.addresses {
            if let Some(address) = needs.note(self.address_of(cx, name))? {
                known.insert(name, address);
            }
        }
        Ok(needs.of(Plan::delegated(Work(inside, known))))
    }

    fn rehearse(&self, Work(inside, known): Work, cx: &Step) -> Result<Outcome> {
        if let Some(inside) = inside {
            let outcome = summarise(self.request.run(
                cx,
                &inside,
                &self.application(&known, true)?,
                Leaving::KeepBinary,
            )?);
            if known.len() < self.addresses.len() {
                cx.warn(error!(
                    "{UNKNOWN_ADDRESS} stands in for each address that is not known yet"
                ));
            }
            return Ok(outcome);
        }
        let Preview { states, errors, is_partial, .. } = self.preview(cx, &known)?;
        if !errors.is_empty() {
            let reports: Vec<_> =
                errors.iter().map(|error| error.report(Severity::Error, false)).collect();
            return Ok(Outcome::failure(format!(
                "The states inside do not compile\n{}",
                reports.join("\n")
            )));
        }
        let mods = self.request.application(true)?.mods.join(", ");
        let count = if is_partial && states.is_empty() {
            String::new()
        } else {
            format!("{} state{} of ", states.len(), if states.len() == 1 { "" } else { "s" })
        };
        let summary = format!("applies {count}{mods}, once the instance runs");
        let comment = if is_partial {
            "A template needs the instance, so not all could be compiled".into()
        } else {
            states.join(", ")
        };
        Ok(Outcome::pending(comment).synopsis(Synopsis::new(Action::Change, summary)))
    }

    fn apply(&self, Work(inside, known): Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let hint = format!(
            "the instance has its own history, for `salar undo --on {}:{}`",
            cx.chunk.state, self.name
        );
        host.note(salar_host::Note::Irreversible(&hint));
        let inside = inside.map_or_else(|| self.place.instance(cx, &self.name)?.inside(), Ok)?;
        self.request
            .run(cx, &inside, &self.application(&known, false)?, Leaving::KeepBinary)
            .map(summarise)
    }

    fn lint(&self, cx: &Step) -> Result<()> {
        for error in self.preview(cx, &Map::new())?.errors {
            cx.events().notify(Event::Problem(
                Severity::Error,
                &error.at(cx.chunk.argument_location("mods")),
            ));
        }
        Ok(())
    }
}

/// Makes one outcome of a whole run.
pub(super) fn summarise(Returned { output, records, loss, .. }: Returned) -> Outcome {
    if records.is_empty() && loss.is_none() {
        let reasons: Vec<_> = output
            .to_value()
            .as_list()
            .map(|list| list.items().iter().map(Value::to_string).collect())
            .unwrap_or_default();
        return Outcome::failure(format!("No state ran inside\n{}", reasons.join("\n")).trim_end());
    }
    let changes: Map = records
        .iter()
        .filter(|record| !record.changes.is_empty())
        .map(|record| (&record.tag, record.changes.clone()))
        .collect();
    let failures: Vec<_> = records.iter().filter(|record| record.failed()).collect();
    let pending = records.iter().filter(|record| record.result == Verdict::Pending).count();
    let total = records.len();
    let outcome = if let Some(loss) = loss {
        Outcome::failure(format!("Only {total} of the states inside finished: {loss}"))
    } else if !failures.is_empty() {
        let line = |record: &&Record| {
            format!("\n`{}`: {}", record.id, record.comment.lines().next().unwrap_or_default())
        };
        Outcome::failure(format!(
            "{} of {total} states inside failed:{}",
            failures.len(),
            failures.iter().map(line).collect::<String>()
        ))
    } else if pending > 0 {
        Outcome::pending(format!("{pending} of {total} states inside would change"))
    } else {
        Outcome::success(format!("{} of {total} states inside changed", changes.len()))
    };
    Outcome { inner: records, ..outcome.changes(changes) }
}
