use std::path::{Path, PathBuf};

use salar_data::{Arguments, Prerequisite, Result, Str, error, map};
use salar_engine::{Module, Outcome, Plan, State, Step, state};
use salar_host::HostMut;

use crate::ssh::key::Fingerprints;
use crate::ssh::known_hosts::{self, Entry, HostName, KnownHosts};
use crate::ssh::pinning::{Finding, Pin};
use crate::support::arguments::given;

pub const MODULE: Module =
    Module::new("ssh_known_hosts", "The keys of the hosts that SSH connects to.")
        .states(&[state::<Absent>("absent").strict(), state::<Present>("present").strict()])
        .examples(include_str!("examples.sls"));

/// Make sure that a host's keys are known. With neither `key` nor `fingerprint`, the host is asked
/// on every run, and whatever it answers is trusted.
#[derive(Arguments)]
struct Present {
    /// The host.
    name: HostName,
    /// The user whose file it is. By default the machine's own.
    user: Option<Str>,
    #[arg(flatten)]
    pin: Pin,
}

impl State for Present {
    type Work = (KnownHosts, Option<Vec<Entry>>);
    const EDITS: bool = true;

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        let known = KnownHosts::open(cx.host, &self.user, &self.pin.config);
        Ok(known.iter().map(|known| known.file.path().into()).collect())
    }

    fn lint(&self, _: &Step) -> Result<()> {
        self.pin.lint()
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        if self.pin.has_idle_fingerprint() {
            cx.warn(
                cx.blame("fingerprint", error!("`fingerprint` is not used, as `key` is given")),
            );
        }
        let (name, known) = (&self.name, KnownHosts::open(cx.host, &self.user, &self.pin.config)?);
        let path = known.file.path().to_owned();
        let Finding::Outdated(scanned) = self.pin.compare(cx.host, &known, name)? else {
            return Ok(Plan::unchanged(format!("{name} is in {}", path.display())));
        };
        if let Some(error) = known.file.obstacle() {
            return Err(error);
        }
        let preview =
            Outcome::pending(format!("The keys of {name} would be stored in {}", path.display()));
        Ok(Plan::change((known, scanned), preview).creates(Prerequisite::path(path)))
    }

    fn apply(&self, (known, scanned): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let outcome = Outcome::success(format!(
            "The keys of {} were stored in {}",
            self.name,
            known.file.path().display()
        ));
        Ok(outcome.changes(self.pin.store(host, known, &self.name, scanned)?))
    }
}

/// Make sure that a host's keys are not known.
#[derive(Arguments)]
struct Absent {
    /// The host, or `[host]:port`.
    name: HostName,
    /// The user whose file it is. By default the machine's own.
    user: Option<Str>,
    /// The file. By default `.ssh/known_hosts` in the user's home, or `/etc/ssh/ssh_known_hosts`.
    config: Option<Str>,
}

impl State for Absent {
    type Work = KnownHosts;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<KnownHosts>> {
        if let Some(user) = given(&self.user).filter(|user| cx.host.user(user).is_err()) {
            return Ok(Plan::unchanged(format!("There is no user {user}")));
        }
        let known = KnownHosts::open(cx.host, &self.user, &self.config)?;
        let (name, path) = (&self.name, known.file.path().display().to_string());
        if known.entries(name).is_empty() {
            return Ok(Plan::unchanged(format!("{name} is not in {path}")));
        }
        Ok(Plan::change(known, Outcome::pending(format!("{name} would be removed from {path}"))))
    }

    fn apply(&self, known: KnownHosts, _: &Step, host: &HostMut) -> Result<Outcome> {
        let old = known_hosts::describe(&known.entries(&self.name), &Fingerprints::default())?;
        let comment = format!("{} was removed from {}", self.name, known.file.path().display());
        known.forget(host, &self.name)?;
        Ok(Outcome::success(comment)
            .changes(map! { "old" => old, "new" => salar_data::Value::None }))
    }
}
