//! The options that a place was last mounted with, which neither the kernel nor the table need show.

use std::path::PathBuf;

use salar_data::hash::Algorithm;
use salar_data::{Result, Value, json, map};
use salar_engine::Scope;
use salar_host::{Attributes, Host, HostMut};

const VERSION: i64 = 1;

/// A `Record` remembers how salar last mounted a mount point.
#[derive(Default)]
pub struct Record {
    /// The options that were asked for, in the kernel's spelling.
    pub asked: Vec<String>,
    /// What the kernel listed afterwards.
    pub listed: Vec<String>,
}

fn path(scope: &Scope, point: &str) -> PathBuf {
    scope
        .settings()
        .process
        .cachedir
        .join("mount_options")
        .join(Algorithm::Sha256.hex(point.as_bytes()))
}

impl Record {
    /// Returns an empty record where there is none that can be read.
    pub fn read(scope: &Scope, host: &Host, point: &str) -> Self {
        let text = host.read_text(path(scope, point)).ok().flatten();
        let stored = text.and_then(|text| json::load_str(&text).ok()).unwrap_or_default();
        if stored.get("version") != Some(VERSION.into()) {
            return Self::default();
        }
        let list = |key| {
            stored.get(key).unwrap_or_default().one_or_many().iter().map(Value::to_string).collect()
        };
        Self { asked: list("asked"), listed: list("listed") }
    }

    pub fn save(self, scope: &Scope, host: &HostMut, point: &str) -> Result<()> {
        let stored = map! { "version" => VERSION, "asked" => self.asked, "listed" => self.listed };
        let path = path(scope, point);
        let text = json::dump(&stored.into(), &Default::default())?;
        if let Some(folder) = path.parent() {
            host.mkdirs(folder, Attributes::default())?;
        }
        host.write_from(path, text.as_bytes(), Attributes::mode(0o600))
    }
}
