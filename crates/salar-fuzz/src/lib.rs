//! Fuzz targets. Each takes any bytes and panics only if salar has a fault. None runs a command,
//! touches a file or opens a socket. `dev/fuzz` drives them, and the test replays `inputs/`.
#![allow(clippy::expect_used, reason = "a panic is how a target reports a fault")]

mod agent;
mod api;
mod jinja;
mod target;
mod wire;
mod yaml;

use salar_data::{Error, Map, Severity, Value};

type Target = fn(&[u8]);

pub const TARGETS: [(&str, Target); 6] = [
    ("jinja", jinja::run),
    ("yaml", yaml::run),
    ("target", target::run),
    ("wire", wire::run),
    ("agent", agent::run),
    ("api", api::run),
];

/// Every error must be fit to print, here and on the other side of a connection.
fn show(error: &Error) {
    let copy = Error::from_value(&error.to_value());
    assert_eq!(copy.to_string(), error.to_string());
    assert!(!error.report(Severity::Error, false).is_empty());
}

/// Grains or pillar, with a value of each kind.
fn data() -> Map {
    let text = "{os: Debian, ipv4: [10.1.2.3], ipv6: ['::1'], roles: [db, {tier: 2}], 80: 1.5, \
                app: {one: {port: 80, tls: yes}, é: ~, '*': []}}";
    let value = salar_data::yaml::load_str(text).ok();
    value.as_ref().and_then(Value::as_map).cloned().expect("a map")
}

/// Binary formats also take JSON, in which a mutation seldom breaks the whole message.
fn as_json(input: &[u8]) -> Option<Value> {
    salar_data::json::load_str(str::from_utf8(input).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::{fs, thread};

    #[test]
    fn seeds_and_inputs_that_once_failed_pass() {
        for (name, target) in super::TARGETS {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("inputs").join(name);
            for entry in fs::read_dir(folder).unwrap() {
                let path = entry.unwrap().path();
                let input = fs::read(&path).unwrap();
                let replay = thread::Builder::new().stack_size(salar_data::limits::STACK);
                let outcome = replay.spawn(move || target(&input)).unwrap().join();
                assert!(outcome.is_ok(), "{}", path.display());
            }
        }
    }
}
