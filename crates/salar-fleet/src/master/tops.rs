//! `_master_tops`: the states that `master_tops` gives a minion.

use salar_config::{Overrides, TopSettings};
use salar_data::{Map, Result, Value, error};
use salar_engine::{Cancel, Job, JobOptions, OtherMachine};

use super::Master;
use super::files::environment;
use super::requests::Request;
use crate::fields::Fields;
use crate::note::note;
use crate::wire::messages::{GetTops, Message};

impl Master {
    /// Tells whether a minion has any tops to ask for.
    pub(super) fn has_tops(&self) -> bool {
        !self.config().plugins.master_tops.is_empty()
    }

    /// Tells whether a request runs the tree's code, and so must not hold up the others.
    pub(super) fn is_slow(&self, request: &Request) -> bool {
        request.command == "_pillar" || (request.command == "_master_tops" && self.has_tops())
    }

    /// Returns a minion's SLS names by environment. Its id is the one that sealed the request.
    pub(super) fn tops(&self, Request { id, load, .. }: &Request) -> Result<Value> {
        if !self.has_tops() {
            return Ok(Map::new().into());
        }
        let timeout = self.config().master.pillar_timeout;
        let cancel = if timeout.is_zero() { Cancel::default() } else { Cancel::after(timeout) };
        let on_master =
            self.data.job(&self.platform, JobOptions { cancel, ..JobOptions::default() })?;

        let GetTops { opts, grains } = GetTops::read(load)?;
        // Salt's minions send their grains among their settings.
        let grains = if grains.is_empty() { opts.map("grains") } else { grains };
        let known = || on_master.files().environments();
        let settings = Overrides::new()
            .set_some(TopSettings::SALTENV, environment("saltenv", &opts.raw("saltenv"), known)?)
            .set_some(
                TopSettings::PILLARENV,
                environment("pillarenv", &opts.raw("pillarenv"), known)?,
            );
        let job =
            Job::for_other(&on_master, OtherMachine { id, grains, ..OtherMachine::default() })?;
        let job = job.with_settings(job.settings().with(&settings)?);

        // The cause may name data of other minions.
        job.master_tops().map(Value::from).map_err(|cause| {
            note!(Error, "`master_tops` failed", id = id, cause = cause.redacted(job.secrets()));
            error!("`master_tops` failed; the master's log has the cause")
        })
    }
}
