//! Short digests, by which a plan tells machines apart whose changes would look alike.

use salar_data::hash::Algorithm;
use salar_data::{Map, Value};

use crate::run::arguments;
use crate::{Scope, Step};

/// The key of the digest among a state's changes. A state may put that of its content there.
pub const DIGEST: &str = "digest";

impl Scope {
    /// Returns a short digest of a text without its secrets, so that no secret can be tried against it.
    pub fn digest_of_text(&self, text: &str) -> String {
        Algorithm::Sha256.hex(self.secrets().redact(text).as_bytes())[..6].into()
    }
}

/// Adds the state's arguments to the digest, if its changes do not show all that it would do. A private file's
/// content has no part in it.
pub(super) fn complete(step: &Step, changes: &mut Map, is_new: bool, is_private: bool) {
    let is_binary = changes.get("diff").is_some_and(|it| it == "Replace binary file");
    if !(is_new || is_binary || step.chunk.state == "cmd") {
        return;
    }
    *changes = changes.shallow_copy();
    let content = changes.remove(DIGEST).filter(|_| !is_private);
    // The variables of a template count only through its text.
    let counts = |name: &str| {
        !["name", "context", "defaults", "contents"].contains(&name)
            && (!is_private || ["user", "group", "mode", "source"].contains(&name))
    };
    let mut parts = arguments(step.chunk).map(|it| it.0.named).unwrap_or_default();
    parts.retain(|(name, _)| counts(name));
    parts.extend(content.map(|it| (DIGEST.into(), it)));
    if !parts.is_empty() && !step.chunk.asks_for("no_log") {
        let parts = step.secrets().redact_data(&Value::from(Map::from_iter(parts)));
        changes.insert(DIGEST, step.digest_of_text(&parts.to_str()));
    }
}
