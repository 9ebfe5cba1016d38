//! The runners that are at work, in the master's process or in that of a command.

use std::path::PathBuf;

use salar_config::Config;
use salar_data::{Arguments, Map, Result, Value, pack};
use salar_engine::{Call, Function};
use salar_host::Process;

use crate::daemon::{host, own, own_folder, private_folder, remove_own};
use crate::fields::Fields;
use crate::note::note;

fn folder(config: &Config) -> Result<PathBuf> {
    let folder = own_folder(config)?.join("runners.v1");
    private_folder(&folder).map(|()| folder)
}

/// The record of a runner that is at work. It goes when this is dropped.
pub(super) struct Record(PathBuf);

impl Record {
    /// Records a runner by the data of its first event.
    pub(super) fn keep(config: &Config, event: &Map) -> Result<Self> {
        let (record, pid) = (event.shallow_copy(), std::process::id());
        record.insert("pid", pid);
        record.insert("born", Process::find(pid).map(|process| process.born));
        let path = folder(config)?.join(event.raw("jid").to_string());
        own(&path).write_transient(&path, &pack::encode(&record.into())?).map(|()| Self(path))
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if let Err(error) = remove_own(&self.0) {
            note!(Info, "a runner's record stays behind", cause = error);
        }
    }
}

/// List the runners that are at work on this master, each with its `jid`, `fun`, `user` and `pid`.
#[derive(Arguments)]
pub(super) struct List {}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut alive = Vec::new();
        for entry in host().read_dir(folder(cx.settings())?)? {
            let Ok(Value::Map(record)) =
                pack::decode(&host().read(&entry.path)?.unwrap_or_default())
            else {
                continue;
            };
            let born = Process::find(record.field("pid")?).map(|process| Value::from(process.born));
            if born == record.remove("born") {
                alive.push(record);
            } else {
                remove_own(entry.path)?;
            }
        }
        Ok(alive.into())
    }
}
