//! The machine that a job is about.

use std::sync::Arc;

use parking_lot::Mutex;
use salar_config::Config;
use salar_data::secrets::Secrets;
use salar_data::target::Managed;
use salar_data::{Args, Map, Result, Str, Value, ahead};

use crate::PillarRequest;

/// A function that runs an execution function on another machine.
pub type Forward = dyn Fn(&str, Args) -> Result<Value> + Send + Sync;

/// The place is where a job's machine is, seen from this process.
#[derive(Clone)]
pub enum Place {
    /// The machine is the one that this process runs on.
    Here,
    /// The machine is another, which is not trusted. If there is a way to it, every function that
    /// is not pure runs there.
    Elsewhere(Option<Arc<Forward>>),
}

/// The machine that a job is about. Its grains and pillar are found when they are first asked for.
#[derive(Clone)]
pub struct Machine {
    pub(super) id: Str,
    pub(super) place: Place,
    /// No code runs for the machine here, not even for its pillar.
    pub(super) is_sealed: bool,
    /// The machine cannot be asked, and neither can its master.
    pub(super) is_absent: bool,
    resource: Option<Managed>,
    pub(super) grains: Slot,
    pub(super) pillar: Pillar,
    pub(super) decrypted: Secrets,
}

impl Machine {
    pub(super) fn new(config: &Config, place: Place, resource: Option<Managed>) -> Self {
        let pillarenv = config.pillarenv().map(|name| name.to_string());
        let request = PillarRequest { pillarenv, overrides: Map::new() };
        Self {
            id: config.machine.id.clone(),
            is_sealed: false,
            is_absent: false,
            place,
            resource,
            grains: Slot::default(),
            pillar: Pillar { value: Slot::default(), request, origin: Origin::Job },
            decrypted: Secrets::default(),
        }
    }

    /// Tells whether the machine is the one that this process runs on.
    pub fn is_here(&self) -> bool {
        matches!(self.place, Place::Here)
    }

    /// Returns the resource that the machine is, if it is one.
    pub fn resource(&self) -> Option<&Managed> {
        self.resource.as_ref()
    }

    /// Returns the request that the machine's pillar is compiled from.
    pub fn pillar_request(&self) -> &PillarRequest {
        &self.pillar.request
    }

    /// Returns the values that were decrypted for this machine. No other secret may be named to it.
    pub fn decrypted(&self) -> &Secrets {
        &self.decrypted
    }
}

/// The pillar that one scope sees.
#[derive(Clone)]
pub(super) struct Pillar {
    pub value: Slot,
    pub request: PillarRequest,
    pub origin: Origin,
}

/// The origin tells whose pillar a scope sees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// The job compiles it, and a run that asks for nothing special shares it.
    Job,
    /// The minion compiled it before the job, so each run compiles its own.
    Cached,
    /// One run compiles it for itself.
    Run,
    /// The scope is compiling pillar, and sees only the part that is there so far.
    InProgress,
}

impl Pillar {
    pub(super) fn cached(self, pillar: Map) -> Self {
        Self { value: Slot::filled(pillar), origin: Origin::Cached, ..self }
    }
}

/// A slot holds a map from when it is first needed. Clones share it.
#[derive(Clone, Default)]
pub(super) struct Slot(Arc<Mutex<Option<Map>>>);

impl Slot {
    pub(super) fn filled(map: Map) -> Self {
        Self(Arc::new(Mutex::new(Some(map))))
    }

    /// Returns the map, and makes it if it is not there. The lock is not held meanwhile, because
    /// `make` may come back for the same slot.
    pub(super) fn get_or_make(&self, make: impl FnOnce() -> Result<Map>) -> Result<Map> {
        if let Some(map) = self.0.lock().clone() {
            return Ok(map);
        }
        ahead::needs_turn();
        let map = make()?;
        Ok(self.0.lock().get_or_insert(map).clone())
    }

    pub(super) fn peek(&self) -> Option<Map> {
        self.0.lock().clone()
    }

    pub(super) fn clear(&self) {
        *self.0.lock() = None;
    }
}
