//! Creating, updating and destroying. Ctrl-C ends a wait at once, but a change that the server has
//! begun is seen through, so that the state can record it.

use std::time::{Duration, Instant};

use salar_data::{Map, Result, error};
use salar_incus::{Addresses, Creation, Instance, Stop};
use salar_net::Retry;

use super::{VIRTUAL_MACHINE, files, find, identify, settings};
use crate::resource::ProviderContext;
use crate::value::Value;

const NETWORK: Duration = Duration::from_secs(180);
const CLOUD_INIT: Duration = Duration::from_secs(900);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
const SHUTDOWN: Duration = Duration::from_secs(300);
/// An init that is still starting misses the signal to shut down, so it is sent again this often.
const REMINDER: Duration = Duration::from_secs(15);

/// Creates an instance with its files, and starts it if that is planned. `state` records how far
/// the work got.
pub fn create(
    cx: &ProviderContext,
    instance: &Instance,
    state: &mut Value,
    planned: &Value,
) -> Result<()> {
    if instance.find()?.is_some() {
        return Err(error!("the instance `{}` exists already", instance.name).hint("import it"));
    }
    let config = Map::new();
    let devices = Map::new();
    settings::change(&config, &devices, &Value::Null, planned);
    let is_virtual_machine = planned["type"].text() == Some(VIRTUAL_MACHINE);
    cx.interrupt.check()?;
    instance.create(&Creation {
        image: planned["image"].text().unwrap_or_default().into(),
        profiles: (!planned["profiles"].is_unknown()).then(|| planned["profiles"].texts()),
        config,
        devices,
        description: planned["description"].text().map(String::from),
        copy_of: None,
        is_ephemeral: planned["ephemeral"].flag() == Some(true),
        is_virtual_machine,
        target: planned["target"].text().map(String::from),
    })?;
    // From here on, a failure leaves it in the state, which Terraform then calls tainted.
    *state = planned.clone();
    state.set("file", Value::List(Vec::new()));
    identify(instance, state);
    // A container gets its files first, so that its services find them.
    if !is_virtual_machine {
        files::push_new(cx, instance, state, planned)?;
    }
    if planned["running"].flag().or(planned["start_on_create"].flag()) == Some(false) {
        return Ok(());
    }
    start(cx, instance, state, planned)
}

/// Starts an instance, gives a virtual machine its files, and waits for what is to be waited for.
fn start(
    cx: &ProviderContext,
    instance: &Instance,
    state: &mut Value,
    planned: &Value,
) -> Result<()> {
    cx.interrupt.check()?;
    instance.start()?;
    if planned["type"].text() == Some(VIRTUAL_MACHINE) && !planned["file"].items().is_empty() {
        let guest = instance.clone();
        cx.interrupt.during(move || guest.await_guest_agent())?;
        files::push_new(cx, instance, state, planned)?;
    }
    if planned["wait_for_network"].flag() == Some(true) {
        let waited = await_network(cx, instance);
        waited.map_err(|error| {
            error.context(format_args!("`{}` has no IPv4 address", instance.name))
        })?;
    }
    if planned["wait_for_cloud_init"].flag() == Some(true) {
        let guest = instance.clone();
        cx.interrupt.during(move || guest.await_cloud_init(CLOUD_INIT))?;
    }
    Ok(())
}

fn await_network(cx: &ProviderContext, instance: &Instance) -> Result<()> {
    let mut retry = Retry::with_backoff(NETWORK, FIRST_PAUSE, LONGEST_PAUSE);
    while Addresses::of(instance, &instance.require_running()?)?.ipv4.is_none() {
        let Some(pause) = retry.pause() else {
            return Err(error!("none came within {NETWORK:?}").hint(
                "set `wait_for_network = false`, or name another interface in `user.access_interface`",
            ));
        };
        cx.interrupt.sleep_until(Instant::now() + pause)?;
    }
    Ok(())
}

/// Changes an instance in place. A file may lie on a disk device, so old files go before the
/// devices change, and new ones after.
pub fn update(
    cx: &ProviderContext,
    instance: &Instance,
    state: &mut Value,
    planned: &Value,
) -> Result<()> {
    files::remove_old(instance, state, planned)?;
    let runs = planned["running"].flag().filter(|_| planned["running"] != state["running"]);
    // Some devices change only in a stopped instance.
    if runs == Some(false) {
        shut_down(cx, instance)?;
        state.set("running", false);
    }
    if settings::ATTRIBUTES.iter().any(|name| state[name] != planned[name]) {
        instance.edit(|record| settings::edit(record, state, planned))?;
        settings::ATTRIBUTES.iter().for_each(|name| state.set(name, &planned[name]));
    }
    if runs != Some(true) || planned["type"].text() != Some(VIRTUAL_MACHINE) {
        files::push_new(cx, instance, state, planned)?;
    }
    if runs == Some(true) { start(cx, instance, state, planned) } else { Ok(()) }
}

fn shut_down(cx: &ProviderContext, instance: &Instance) -> Result<()> {
    let deadline = Instant::now() + SHUTDOWN;
    loop {
        let (stopping, asked) = (instance.clone(), Instant::now());
        let time =
            REMINDER.min(deadline.saturating_duration_since(asked)).max(Duration::from_secs(1));
        let result = cx.interrupt.during(move || stopping.stop(Stop::Within(time)));
        if result.is_ok() || asked.elapsed() < time {
            return result;
        }
        if Instant::now() >= deadline {
            return Err(error!("`{}` did not shut down within {SHUTDOWN:?}", instance.name)
                .hint("stop it by force, and try again"));
        }
    }
}

/// Shuts an instance down and deletes it, unless it is gone already.
pub fn destroy(cx: &ProviderContext, instance: &Instance) -> Result<()> {
    let Some(found) = find(instance)? else { return Ok(()) };
    instance.check_deletable(&found, true)?;
    // One that the server calls broken cannot be asked to shut down.
    let stopped = if found.status_name() == "Error" { Ok(()) } else { shut_down(cx, instance) };
    // An ephemeral instance goes by itself, at any moment from now.
    let deleted = stopped.and_then(|()| instance.delete(true));
    deleted.or_else(|error| if find(instance)?.is_none() { Ok(()) } else { Err(error) })
}
