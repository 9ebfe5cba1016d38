//! The beacon `service`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use salar_data::{Args, Arguments, Map, Result, map};

use super::{Beacon, Each, NewJob};
use crate::daemon::host;

/// Report whether each service runs, under its name and in the tag.
#[derive(Arguments)]
pub(super) struct Services {
    /// For each service: `onchangeonly`, and with that `emitatstartup` (true) and a `delay` in seconds for
    /// which the change must last; `is_running_state`, the only state to report; and `uncleanshutdown`, a
    /// file that a clean stop removes.
    services: Each<Options>,
}

#[derive(Arguments)]
#[arg(inert(oncleanshutdown = "Salt does not use it either."))]
struct Options {
    /// Report only changes.
    #[arg(default)]
    onchangeonly: bool,
    /// The first state counts as a change.
    #[arg(default = true)]
    emitatstartup: bool,
    /// How long a change must last.
    #[arg(default)]
    delay: Duration,
    /// The only state to report.
    is_running_state: Option<bool>,
    /// A file that a clean stop removes.
    uncleanshutdown: Option<PathBuf>,
}

/// The last state of a service, with the time of the change to it until that has been reported.
type Last = Option<(bool, Option<Instant>)>;

impl Options {
    fn is_news(&self, is_running: bool, last: &mut Last) -> bool {
        let changed = match *last {
            Some((was_running, changed)) if was_running == is_running => changed,
            None if !self.emitatstartup => None,
            _ => Some(Instant::now()),
        };
        let is_due = changed.is_some_and(|since| since.elapsed() >= self.delay);
        *last = Some((is_running, changed.filter(|_| !is_due)));
        (is_due || !self.onchangeonly)
            && self.is_running_state.is_none_or(|wanted| wanted == is_running)
    }
}

fn is_running(name: &str, new_job: NewJob) -> Result<bool> {
    // One question to systemd settles the usual case, in a fraction of the time.
    let unit = if name.contains('.') { name.into() } else { format!("{name}.service") };
    if host()
        .unit_properties(&unit, &["ActiveState"])
        .is_some_and(|it| it == "ActiveState=active\n")
    {
        return Ok(true);
    }
    Ok(new_job()?.query("service.status", Args::new().arg(name))?.is_truthy())
}

impl Beacon for Services {
    type Memory = HashMap<String, Last>;

    fn poll(&self, known: &mut Self::Memory, new_job: NewJob) -> Result<Vec<Map>> {
        // A failure must come before any change is noted, or that change would never be reported.
        let states = self
            .services
            .0
            .iter()
            .map(|(name, _)| is_running(name, new_job))
            .collect::<Result<Vec<_>>>()?;
        let mut events = Vec::new();
        for ((name, options), is_running) in self.services.0.iter().zip(states) {
            if options.is_news(is_running, known.entry(name.clone()).or_default()) {
                let state = map! { "running" => is_running };
                if let Some(file) = options.uncleanshutdown.as_ref().filter(|_| !is_running) {
                    state.insert("uncleanshutdown", host().exists(file));
                }
                events.push(map! { name => state, "service_name" => name, "tag" => name });
            }
        }
        Ok(events)
    }
}

#[cfg(test)]
mod tests {
    use salar_data::{Reader, yaml};

    use super::*;

    #[test]
    fn the_options_choose_what_is_reported() {
        for (options, expected) in [
            ("", [true; 5]),
            ("onchangeonly: true", [true, false, true, true, true]),
            ("onchangeonly: true, emitatstartup: false", [false, false, true, true, true]),
            ("onchangeonly: true, is_running_state: false", [false, false, true, false, true]),
            ("onchangeonly: true, delay: 600", [false; 5]),
        ] {
            let written = yaml::load_str(&format!("{{{options}}}")).unwrap();
            let read: Options = Reader::parse(Args::from_map(written.as_map().unwrap())).unwrap();
            let mut last = None;
            assert_eq!(
                [true, true, false, true, false].map(|it| read.is_news(it, &mut last)),
                expected,
                "{options}"
            );
        }
    }
}
