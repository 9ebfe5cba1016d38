//! What a tree's own `pkg.install`, `pkg.remove` or `pkg.purge` gets from a built-in state.

use salar_data::{Args, Value, map};
use salar_engine::Chunk;

use super::manager::{Pick, Target};

/// The state has seen to these itself.
const HANDLED: [&str; 7] = ["hold", "name", "names", "pkgs", "refresh", "sources", "version"];

/// Returns the packages that are to change, as `pkgs` or `sources`, and the state's other arguments.
pub fn arguments(state: &Chunk, targets: &[Target]) -> Args {
    let entry = |Target { name, pick, .. }: &Target| match pick {
        Pick::Candidate => Value::from(name),
        Pick::Version(version) => map! { name => version }.into(),
        Pick::File(path) => map! { name => path.clone() }.into(),
    };
    let has_files = targets.iter().any(|it| matches!(it.pick, Pick::File(_)));
    let mut args = Args::new().with(
        if has_files { "sources" } else { "pkgs" },
        targets.iter().map(entry).collect::<Value>(),
    );
    for (name, value) in state.low.entries().iter().map(|(name, value)| (name.to_str(), value)) {
        if !salar_engine::is_keyword(&name) && !HANDLED.contains(&name.as_str()) {
            args = args.with(&name, value);
        }
    }
    args
}
