//! Stopping and removing containers.

use salar_data::{Map, bail, error, map};

use super::api::{Daemon, at, place, state_of, stopping, thing};
use crate::pkg::change;
use crate::support::arguments::{Line, Word};
use crate::support::{Steps, states};

states! {
    /// Keep containers stopped.
    Stopped(cx) {
        /// The container.
        name: Line,
        /// Several, in place of `name`.
        containers: Vec<Line>,
        /// The seconds that each has to stop.
        shutdown_timeout: Option<u32>,
        /// Also stop one that is paused, which is otherwise an error.
        #[arg(default)]
        unpause: bool,
        /// Fail if one does not exist.
        #[arg(default = true)]
        error_on_absent: bool,
    } => {
        let (daemon, changes, mut steps) = (Daemon::find(cx, cx.host)?, Map::new(), Steps::new(&**name, "stopped"));
        for name in if containers.is_empty() { std::slice::from_ref(name) } else { containers } {
            match daemon.container(name)?.as_ref().map(state_of) {
                None if *error_on_absent => return Err(error!("Docker has no container {name}").missing(thing("container", name))),
                Some("paused") if !unpause => bail!("the container {name} is paused; set `unpause: True` to stop it"),
                None | Some("stopped") => {}
                Some(state) => {
                    steps = daemon.step(steps, "POST", stopping(name, *shutdown_timeout), None);
                    changes.insert(&**name, map! { "result" => true, "state" => change(state, "stopped") });
                }
            }
        }
        steps.changes(changes).plan()
    };

    /// Remove a container. Its volumes stay.
    Absent(cx) {
        /// The container.
        name: Word,
        /// Also remove one that runs.
        #[arg(default)]
        force: bool,
    } => {
        let (daemon, steps) = (Daemon::find(cx, cx.host)?, Steps::new(format!("The container {name}"), "removed"));
        let Some(found) = daemon.container(name)? else { return Ok(steps.plan()) };
        if state_of(&found) != "stopped" && !force {
            bail!("the container {name} is {}; set `force: True` to remove it", state_of(&found));
        }
        let target = format!("{}?force={force}", place("containers", name));
        daemon.step(steps, "DELETE", target, None).changes(map! { "removed" => vec![at(&found, "Id")] }).plan()
    };
}
