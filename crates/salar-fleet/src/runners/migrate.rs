//! Copies an operator's banks between the files of Salt's cache and the job store.

use std::path::PathBuf;

use salar_data::{Arguments, Context, FromValue, Result, Value, bail, map, pack};
use salar_engine::{Call, Function};
use salar_host::{Attributes, Kind, OwnFiles};

use super::banks::Bank;
use crate::MasterData;
use crate::daemon::own;
use crate::store::Store;

#[derive(Clone, Copy, PartialEq)]
enum Driver {
    Files,
    JobStore,
}

impl FromValue for Driver {
    const KIND: &'static str = "`localfs` or `job_store`";

    fn from_value(value: Value) -> Result<Self> {
        match String::from_value(value)?.as_str() {
            "localfs" => Ok(Self::Files),
            "job_store" => Ok(Self::JobStore),
            other => bail!("`{other}` is neither `localfs` nor `job_store`"),
        }
    }
}

/// Copy a bank of `cache.store`, and those below it, from Salt's files to the job store or back.
/// Return the keys that were `copied`, and those that were `kept` as they are,
/// because they differ there or have a time of expiry.
#[derive(Arguments)]
pub(super) struct Migrate {
    /// `localfs` for Salt's files, or `job_store`.
    #[arg(default = "localfs")]
    src_driver: Driver,
    /// The other of the two.
    dst_driver: Option<Driver>,
    /// The bank, such as `deploys`.
    bank: Bank,
    /// The folder of Salt's files. By default, the master's `cachedir`.
    cachedir: Option<PathBuf>,
    /// Only tell what would be copied.
    #[arg(default)]
    dry_run: bool,
    /// Replace the keys that have other data there.
    #[arg(default)]
    overwrite: bool,
}

/// Both places in which a bank can be. A key is named with its bank.
struct Places<'a> {
    files: OwnFiles,
    store: &'a Store,
}

impl Places<'_> {
    fn path(&self, name: &str) -> Result<PathBuf> {
        if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
            bail!("`{name}` cannot name a file of Salt's cache");
        }
        Ok(self.files.root().join(name))
    }

    fn file(&self, (bank, key): &(String, String)) -> Result<PathBuf> {
        if key.contains('/') {
            bail!("the key `{key}` of `{bank}` cannot name a file of Salt's cache");
        }
        self.path(&format!("{bank}/{key}.p"))
    }

    fn keys(&self, driver: Driver, bank: &str) -> Result<Vec<(String, String)>> {
        if driver == Driver::JobStore {
            return self.store.keys_within(bank);
        }
        let top = self.path(bank)?;
        let entries = if self.files.is_dir(&top) { self.files.walk(top)? } else { Vec::new() };
        let named = entries.iter().filter(|it| it.kind != Kind::Directory).filter_map(|entry| {
            let name = entry.path.strip_prefix(self.files.root()).ok()?.to_str()?;
            let (bank, key) = name.strip_suffix(".p")?.rsplit_once('/')?;
            Some((bank.into(), key.into()))
        });
        Ok(named.collect())
    }

    fn get(&self, driver: Driver, key: &(String, String)) -> Result<Option<Value>> {
        if driver == Driver::JobStore {
            return self.store.get_from_bank(&key.0, &key.1);
        }
        let file = self.file(key)?;
        let bytes = self.files.read(&file)?;
        bytes.map(|bytes| pack::decode(&bytes).context(|| file.display())).transpose()
    }

    fn put(&self, driver: Driver, key: &(String, String), data: &Value) -> Result<()> {
        if driver == Driver::JobStore {
            return self.store.put_in_bank(&key.0, &key.1, data);
        }
        self.files.make_folder(self.path(&key.0)?, Attributes::mode(0o700))?;
        self.files.write_with_mode(self.file(key)?, &pack::encode(data)?, 0o600)
    }
}

impl Function for Migrate {
    fn call(self, cx: &Call) -> Result<Value> {
        let (master_data, from) = (MasterData::of(cx)?, self.src_driver);
        let to = if from == Driver::Files { Driver::JobStore } else { Driver::Files };
        if self.dst_driver == Some(from) {
            bail!("`src_driver` and `dst_driver` are the same");
        }
        let folder = self.cachedir.as_ref().unwrap_or(&master_data.config.process.cachedir);
        let places = Places { files: own(folder), store: master_data.store()? };
        let mut keys = places.keys(from, &self.bank.0)?;
        if keys.is_empty() {
            bail!("there is nothing in the bank `{}` to copy", self.bank.0);
        }
        keys.sort();

        // All is read first, so that a bad entry stops the copy before it starts.
        let (mut copies, mut kept) = (Vec::new(), Vec::new());
        for key in &keys {
            match (places.get(from, key)?, places.get(to, key)?) {
                (Some(data), Some(there)) if pack::encode(&data)? == pack::encode(&there)? => {}
                (data, there) if data == there => {}
                (Some(data), _) if data.get("_expires").is_some() => kept.push(key),
                (_, Some(_)) if !self.overwrite => kept.push(key),
                (data, _) => copies.extend(data.map(|data| (key, data))),
            }
        }
        if !self.dry_run {
            cx.before_change()?;
            copies.iter().try_for_each(|(key, data)| places.put(to, key, data))?;
        }
        let name = |(bank, key): &(String, String)| Value::from(format!("{bank}/{key}"));
        let copied: Value = copies.iter().map(|(key, _)| name(key)).collect();
        Ok(map! { "copied" => copied, "kept" => kept.into_iter().map(name).collect::<Value>() }
            .into())
    }
}
