//! Answers in JSON.

use std::io::Read;

use salar_data::{Context, Result, Source, Value, bail, json};
use salar_net::Response;

const LARGEST: u64 = 64 << 20;

/// Reads a response's body. An error does not quote it, since it may hold secrets.
pub(crate) fn json_of(response: Response) -> Result<Value> {
    let (url, mut bytes) = (response.url().to_string(), Vec::new());
    response.take(LARGEST + 1).read_to_end(&mut bytes).context(|| format!("cannot read {url}"))?;
    if bytes.len() as u64 > LARGEST {
        bail!("the answer of {url} is larger than the limit of {} MiB", LARGEST >> 20);
    }
    json::load(&Source::decode(url, bytes, true)?)
}
