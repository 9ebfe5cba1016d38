use salar_data::{Map, Result};

use super::Session;

pub(super) fn gather(session: &Session) -> Result<Map> {
    Ok(session.opts().get("grains").and_then(|grains| grains.as_map().cloned()).unwrap_or_default())
}
