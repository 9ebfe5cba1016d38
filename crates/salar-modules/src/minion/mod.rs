use salar_data::{Map, Result, Value};
use salar_engine::{Module, function};

use crate::support::functions;

pub const MODULE: Module = Module::new("minion", "The minions of the master on this machine.")
    .functions(&[function::<List>("list").reads()]);

functions! {
    /// Return the ids in each of the master's folders of keys. Those of `minions` are accepted.
    List(cx) {} => {
        let keys = crate::config::whole_configuration(cx).get("pki_dir").unwrap_or_default().to_str().replace("pki/minion", "pki/master");
        let ids = |state: &'static str| {
            let folder = format!("{keys}/{state}");
            let entries = if cx.host.is_dir(&folder) { cx.host.read_dir(&folder)? } else { Vec::new() };
            let mut ids: Vec<_> = entries.iter().map(|it| it.name().to_string()).filter(|it| !it.starts_with('.')).collect();
            ids.sort_by_key(|id| id.to_lowercase());
            Ok((state, Value::from(ids)))
        };
        ["minions", "minions_pre", "minions_rejected", "minions_denied"].into_iter().map(ids).collect::<Result<Map>>()?
    };
}
