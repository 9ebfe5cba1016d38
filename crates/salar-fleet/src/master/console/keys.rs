//! The keys that wait for acceptance.

use salar_data::hash::Algorithm;
use salar_data::{Args, Map, Result, Value, bail, list, map};

use super::denied;
use super::viewer::Viewer;
use crate::fields::Fields;
use crate::keys::KeyState;
use crate::runners::Family;
use crate::wire::fingerprint;

fn finger(viewer: &Viewer, key_state: KeyState, id: &str) -> Result<Option<String>> {
    let algorithm = Algorithm::parse(&viewer.master.config().modules.hash_type)?;
    Ok(viewer.master.data.keys.read(key_state, id)?.map(|pem| fingerprint(&pem, algorithm)))
}

/// Lists the keys that are not accepted, with their fingerprints.
pub(super) fn list(viewer: &Viewer, _: &Map) -> Result<Value> {
    viewer.need_client("wheel")?;
    if !viewer.may_run(Family::Wheel, "key.finger") {
        return Err(denied("see keys"));
    }
    let keys = &viewer.master.data.keys;
    let all = map! { "accepted" => keys.list(KeyState::Accepted)?.len(), "may_decide" => viewer.may_run(Family::Wheel, "key.accept") };
    for (name, key_state) in [
        ("waiting", KeyState::Pending),
        ("rejected", KeyState::Rejected),
        ("denied", KeyState::Denied),
    ] {
        let line = |id: &String| Ok(list![id, finger(viewer, key_state, id)?]);
        all.insert(name, keys.list(key_state)?.iter().map(line).collect::<Result<Value>>()?);
    }
    Ok(all.into())
}

/// Accepts or rejects the key that the user has seen the fingerprint of, and no other.
pub(super) fn decide(viewer: &Viewer, asked: &Map, function: &str) -> Result<Value> {
    viewer.need_client("wheel")?;
    let id: String = asked.field("id")?;
    // An id may have a star or a comma in it, so it must not be taken for a pattern.
    let args = Args::new().with("match", map! { KeyState::Pending.folder() => list![&id] });
    viewer.who.check_runner(Family::Wheel, function, &args)?;
    if finger(viewer, KeyState::Pending, &id)? != Some(asked.field("fingerprint")?) {
        bail!("no key with this fingerprint waits under that id");
    }
    let job = viewer.master.begin_runner(viewer.who, Family::Wheel, function, args, Vec::new())?;
    job.finish().0.map(|_| Value::None)
}
