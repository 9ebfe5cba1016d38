use salar_data::{Result, Value, error, map};
use salar_engine::{Call, Caller};

use super::api::{Daemon, at, place, state_of};
use crate::pkg::change;
use crate::support::arguments::Word;
use crate::support::functions;

fn container(cx: &Call, name: &str) -> Result<Value> {
    Daemon::find(cx, cx.host)?
        .container(name)?
        .ok_or_else(|| error!("Docker has no container {name}"))
}

/// Returns the names that a listing has under `key`, in order.
fn names(cx: &Call, target: &str, key: &str) -> Result<Vec<String>> {
    let listed = Daemon::find(cx, cx.host)?.get(target)?.unwrap_or_default().one_or_many();
    let all = listed
        .iter()
        .flat_map(|it| at(it, key).one_or_many())
        .filter(|it| it.is_truthy() && *it != "<none>:<none>");
    let mut all: Vec<_> = all.map(|it| it.to_str().trim_start_matches('/').to_owned()).collect();
    all.sort();
    Ok(all)
}

functions! {
    /// Tell whether a container exists. In a template, a daemon that is not running has none.
    Exists(cx) {
        /// The container.
        name: Word,
    } => match Daemon::find(cx, cx.host)?.container(&name) {
        Err(error) if cx.caller == Caller::Template && error.prerequisite().is_some() => false,
        found => found?.is_some(),
    };

    /// Return `running`, `paused` or `stopped`.
    ContainerState(cx) {
        /// The container.
        name: Word,
    } => state_of(&container(cx, &name)?);

    /// Return all that Docker knows of a container or an image.
    Inspect<IS_CONTAINER>(cx) {
        /// Its name or id.
        name: Word,
    } => if IS_CONTAINER {
        container(cx, &name)?
    } else {
        Daemon::find(cx, cx.host)?.image(&name)?.ok_or_else(|| error!("Docker has no image {name}"))?
    };

    /// Return the names of the running containers.
    ListContainers(cx) {
        /// Also the others.
        #[arg(default)]
        all: bool,
    } => names(cx, &format!("/containers/json?all={all}"), "Names")?;

    /// Return the names of the images.
    ListTags(cx) {} => names(cx, "/images/json", "RepoTags")?;

    /// Restart a container, and return its `state` before and after.
    Restart(cx) {
        /// The container.
        name: Word,
        /// The seconds that it has to stop.
        #[arg(default = 10)]
        timeout: u32,
    } => {
        let old = state_of(&container(cx, &name)?);
        Daemon::find(cx, cx.host)?.post(&cx.host_mut()?, &format!("{}/restart?t={timeout}", place("containers", &name)), None)?;
        let new = state_of(&container(cx, &name)?);
        map! { "result" => new == "running", "state" => change(old, new), "restarted" => new == "running" }
    };

    /// Send a signal to a container.
    Signal(cx) {
        /// The container.
        name: Word,
        /// Its name or number.
        signal: Word,
    } => {
        let target = format!("{}/kill?signal={}", place("containers", &at(&container(cx, &name)?, "Id").to_str()), salar_net::percent_encoded(&signal));
        Daemon::find(cx, cx.host)?.post(&cx.host_mut()?, &target, None).map(|_| true)?
    };
}
