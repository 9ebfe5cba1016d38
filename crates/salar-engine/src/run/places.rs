//! Where the runs on a machine keep their lock, their history, and the reactions that they owe.

use std::path::PathBuf;

use salar_config::Role;

use crate::Scope;

/// The places that all the runs on one machine agree on.
pub(crate) struct Places {
    /// The locks to try. The first that can be created counts.
    pub locks: Vec<PathBuf>,
    pub owed: PathBuf,
    /// An orchestration and a resource have no history.
    pub history: Option<PathBuf>,
    /// The folders in which Salt's minion lists its jobs.
    pub salt_jobs: Vec<PathBuf>,
}

impl Places {
    /// Returns the places of a scope's machine. Root's depend on `root_dir` alone, so that runs
    /// meet there whatever their id, cache folder or transport.
    pub(crate) fn of(scope: &Scope) -> Self {
        let (settings, folders) = (scope.settings(), &scope.settings().process);
        let is_machine = scope.machine().is_here() && settings.role == Role::Minion;
        let own = folders.state_lock_dir.as_ref().unwrap_or(&folders.cachedir);
        let mut places = Self {
            locks: vec![own.join("state.lock")],
            owed: folders.cachedir.join("owed.v1"),
            history: is_machine.then(|| folders.cachedir.join("history.v1")),
            salt_jobs: vec![folders.cachedir.join("proc")],
        };
        if !is_machine {
            // An orchestration or a resource must not keep out a run on the machine that hosts it.
            let id = scope.id().replace('%', "%25").replace('/', "%2F");
            places.locks = vec![own.join(format!("state-{id}.lock"))];
            places.salt_jobs.clear();
        } else if scope.host().uid() == 0 && folders.state_lock_dir.is_none() {
            places.locks.insert(0, folders.root_dir.join("run/salar/state.lock"));
            places.owed = folders.root_dir.join("var/lib/salar/owed.v1");
            places.history = Some(folders.root_dir.join("var/lib/salar/history.v1"));
            places.salt_jobs.push(folders.root_dir.join("var/cache/salt/minion/proc"));
            places.salt_jobs.dedup();
        }
        places
    }
}
