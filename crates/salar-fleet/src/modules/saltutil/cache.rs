use salar_data::{Arguments, Result, Value};
use salar_engine::{Call, Function};

/// These folders of the cache hold only what can be fetched or found out again.
const REPLACEABLE: [&str; 4] =
    ["archive_hash", "extrn_files", "managed_files.v1", "salar/files.v1"];

/// Forget downloads, the master's files, and which archives were extracted. Backups, the history and returns that wait all stay.
#[derive(Arguments)]
pub struct ClearCache {}

impl Function for ClearCache {
    fn call(self, cx: &Call) -> Result<Value> {
        let (host, cache) = (cx.host_mut()?, &cx.settings().process.cachedir);
        REPLACEABLE.iter().try_for_each(|folder| host.remove(cache.join(folder)).map(drop))?;
        Ok(true.into())
    }
}
