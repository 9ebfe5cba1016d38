//! Chooses the Python that runs a tree's code and the bridge. It is Salt's own where there is one.

use std::io::Read;

use salar_engine::Scope;
use salar_host::Host;
use salar_host::grains::SALT_PYTHON;

const SYSTEM: &str = "python3";
/// These are the places of Salt and its extensions if the system's Python has them.
const SYSTEM_PACKAGES: [&str; 2] =
    ["/usr/lib*/python3*/*-packages/salt*", "/usr/local/lib*/python3*/*-packages/salt*"];

/// Returns the name or the path of the Python that a job uses.
pub fn interpreter(scope: &Scope) -> String {
    of_salt(scope).unwrap_or_else(|| SYSTEM.into())
}

/// Tells, without starting it, whether the Python may have Salt or an extension.
pub(crate) fn may_have_salt(scope: &Scope) -> bool {
    let host = scope.host();
    match of_salt(scope) {
        Some(python) => host.which(&python).is_some(),
        None => SYSTEM_PACKAGES.iter().any(|pattern| !host.glob(pattern).is_empty()),
    }
}

fn of_salt(scope: &Scope) -> Option<String> {
    let named = scope.settings().modules.python_interpreter.as_ref().map(|it| it.to_string());
    let host = scope.host();
    named
        .or_else(|| host.is_file(SALT_PYTHON).then(|| SALT_PYTHON.into()))
        .or_else(|| behind_salt_call(host))
}

/// Returns the Python that the script `salt-call` names, as one does that pip has installed.
fn behind_salt_call(host: &Host) -> Option<String> {
    let mut start = Vec::new();
    host.open(host.which("salt-call")?).ok()?.take(4096).read_to_end(&mut start).ok()?;
    let line = start.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let is_python =
        |word: &&str| word.rsplit('/').next().is_some_and(|it| it.starts_with("python"));
    str::from_utf8(line).ok()?.split_whitespace().find(is_python).map(String::from)
}
