use salar_data::{Map, Value, bail, map};

use super::api::{Daemon, at, place};
use super::values::named_texts;
use crate::support::arguments::Word;
use crate::support::{Steps, states};

states! {
    /// Create a volume. The options of one that exists are left as they are.
    Present(cx) {
        /// The volume.
        name: Word,
        /// Its driver.
        driver: Option<Word>,
        /// The driver's options.
        #[arg(text)]
        driver_opts: Option<Value>,
        /// Replace one that has another driver, with the loss of all that it holds.
        #[arg(default)]
        force: bool,
    } => {
        let (daemon, target, changes) = (Daemon::find(cx, cx.host)?, place("volumes", name), Map::new());
        let mut steps = Steps::new(format!("The volume {name}"), "created");
        match daemon.get(&target)?.map(|it| at(&it, "Driver")) {
            Some(old) if driver.as_ref().is_none_or(|it| old == **it) => return Ok(steps.plan()),
            Some(old) if !force => bail!("the volume {name} has the driver {old}; `force: True` replaces it, and loses its data"),
            Some(_) => {
                                // A volume with no name shows that the driver works, before the data goes.
                let (again, trial) = (Daemon::find(cx, cx.host)?, map! { "Driver" => driver.as_deref() });
                steps = steps.then(move |host| {
                    let made = at(&again.post(host, "/volumes/create", Some(&trial))?, "Name");
                    again.delete(host, &place("volumes", &made.to_str())).map(drop)
                });
                steps = daemon.step(steps, "DELETE", target.clone(), None);
                changes.insert("removed", true);
            }
            None => {}
        }
        let body = map! { "Name" => &**name, "Driver" => driver.as_deref(), "DriverOpts" => driver_opts.as_ref().map(|it| named_texts(it, '=')) };
        let steps = daemon.step(steps, "POST", "/volumes/create".into(), Some(body));
        steps.finding(move |_| daemon.get(&target).map(|it| changes.insert("created", it)).map(|_| changes)).plan()
    };

    /// Remove a volume, with all that it holds. One that a container has is refused.
    #[arg(inert(driver = "a name has one volume"))]
    Absent(cx) {
        /// The volume.
        name: Word,
    } => {
        let (daemon, target) = (Daemon::find(cx, cx.host)?, place("volumes", name));
        let is_there = daemon.get(&target)?.is_some();
        daemon.step(Steps::new(format!("The volume {name}"), "removed"), "DELETE", target, None).changes(map! { "removed" => true }).when(is_there)
    };
}
