//! Cloning, fetching and moving a checkout. Each step adds to `changes` once it is done.

use salar_data::{Map, Result, bail, error};
use salar_host::HostMut;

use super::{Checkout, Goal, Kind, Latest, Remote, Reset, Update, note_tags};
use crate::credentials;
use crate::git::repository::NotFastForward;

impl Latest {
    /// Clones the repository. With `force_clone`, the target is emptied first.
    pub(super) fn clone_afresh(
        &self,
        host: &HostMut,
        remote: &Remote,
        goal: Option<&Goal>,
        changes: &Map,
    ) -> Result<()> {
        let repository = self.repository();
        if self.force_clone && host.is_dir(&self.target) {
            for entry in host.read_dir(&self.target)? {
                host.remove(entry.path)?;
            }
            changes.insert("forced clone", true);
        }
        let depth = self.depth.map(|depth| depth.to_string());
        let mut options = Vec::new();
        options.extend(self.is_bare().then_some(if self.mirror { "--mirror" } else { "--bare" }));
        if &*self.remote != "origin" {
            options.extend(["--origin", &self.remote]);
        }
        options.extend(depth.iter().flat_map(|depth| ["--depth", depth, "--branch", &self.rev]));
        remote.clone_to(host, repository, &options)?;
        changes.insert("new", self.arrow(self.target.text()));
        let Some(goal) = goal else { return Ok(()) };
        let found = Checkout::read(host, repository)?;
        if let Some(branch) = self.other_branch(&found) {
            found.switch(host, repository, branch, &goal.commit, false)?;
        }
        if !goal.is(found.head.as_deref()) {
            repository.run(host, &["reset", "--hard", &goal.commit, "--"])?;
        }
        self.finish(host, remote, goal)
    }

    fn fetch(&self, host: &HostMut, remote: &Remote, update: &Update) -> Result<()> {
        let stored = update.stored.as_deref();
        let pinned: Vec<_> =
            update.tags.pinned.iter().map(|tag| format!("^refs/tags/{tag}")).collect();
        let branches =
            format!("refs/heads/{0}:refs/remotes/{1}/{0}", self.refspec_branch, self.remote);
        let tags = format!("+refs/tags/{0}:refs/tags/{0}", self.refspec_tag);
        let configured = if self.mirror { "+refs/*:refs/*".into() } else { format!("+{branches}") };
        // Git would show a password that is stored with the remote in its helper's command line.
        let by_url = stored.is_some_and(credentials::are_in) && remote.is_at(stored);
        let mut arguments = vec!["fetch"];
        arguments.extend(self.force_fetch.then_some("--force"));
        if update.tags.has_own && !self.mirror {
            // With `fetch.prune` in its configuration, git would delete those tags.
            arguments.push("--no-prune");
        }
        arguments.extend(["--", if by_url { remote.url.as_str() } else { &self.remote }]);
        if by_url && (self.mirror || !self.fetch_tags) {
            arguments.push(&configured);
        } else if self.fetch_tags {
            arguments.extend([branches.as_str(), &tags]);
            arguments.extend(pinned.iter().map(String::as_str));
        }
        let fetched = remote.run(host, self.repository(), &arguments);
        fetched.map_err(|error| {
            if error.cause::<NotFastForward>().is_some() {
                error.hint("set `force_fetch: True` to accept rewritten history")
            } else {
                error
            }
        })
    }

    /// Brings an existing checkout to the goal, and records that in `changes`.
    pub(super) fn update(
        &self,
        host: &HostMut,
        remote: &Remote,
        goal: Option<&Goal>,
        update: &Update,
        changes: &Map,
    ) -> Result<()> {
        let (repository, found) = (self.repository(), &update.found);
        if !remote.is_at(update.stored.as_deref()) {
            let verb = if update.stored.is_some() { "set-url" } else { "add" };
            repository.run(host, &["remote", verb, "--", &self.remote, &remote.url])?;
            if update.stored.is_none() {
                changes.insert("new", self.arrow(&self.remote));
            }
        }
        if update.must_fetch {
            self.fetch(host, remote, update)?;
        }
        let Some(goal) = goal else { return Ok(()) };
        if update.must_fetch {
            // The fetch may have brought a branch that leads to the commit of a tag, or moved one away.
            let fetched = Checkout::read(host, repository)?;
            let stale = self.sort_tags(host, &fetched, &update.refs)?.stale;
            let names: Vec<_> = stale.iter().map(String::as_str).collect();
            for tags in names.chunks(500) {
                repository.run(host, &[&["tag", "--delete", "--"], tags].concat())?;
            }
            let is_new = |tag: &&str| found.tag_named(tag).is_none() && !names.contains(tag);
            note_tags(changes, fetched.tags().filter(is_new).collect(), &stale);
            if repository.commit(host, &goal.commit)?.is_none() {
                bail!("fetching {} did not bring `{}`", remote.url, self.rev);
            }
        }
        if self.is_held_back(found, goal) {
            return Ok(());
        }
        self.advance(host, goal, update, changes)?;
        self.finish(host, remote, goal)
    }

    fn advance(&self, host: &HostMut, goal: &Goal, update: &Update, changes: &Map) -> Result<()> {
        let (repository, found) = (self.repository(), &update.found);
        let (is_there, other) = (goal.is(found.head.as_deref()), self.other_branch(found));
        let drops_commits = self.drops_commits(host, found, goal)?;
        if let Some(branch) = other {
            if found.branch.is_none() {
                self.check_detached(host, &Checkout::read(host, repository)?, goal)?;
            }
            found.switch(host, repository, branch, &goal.commit, self.force_checkout)?;
        }
        if drops_commits || update.is_dirty {
            repository.run(host, &["reset", "--hard", &goal.commit, "--"])?;
            // Salt does not call it forced when a fetch leads to a fast-forward.
            if drops_commits || is_there || self.force_reset == Reset::Always && !update.must_fetch
            {
                changes.insert("forced update", true);
            }
        } else if other.is_some() || !is_there {
            let is_detached = other.is_none() && found.branch.is_none() && found.head.is_some();
            if is_detached && matches!(goal.kind, Kind::Head | Kind::Branch) {
                return Err(error!("{} is on no branch", self.target).hint("set `branch`"));
            }
            // `merge` would stop at an untracked file, which `force_reset` gives up.
            let is_forced =
                self.force_reset != Reset::Never && matches!(goal.kind, Kind::Tag | Kind::Commit);
            let [verb, how] = if is_forced { ["reset", "--hard"] } else { ["merge", "--ff-only"] };
            repository.run(host, &[verb, how, &goal.commit])?;
        }
        Ok(())
    }

    /// Sees to the upstream and the submodules of a checkout that has reached its goal.
    fn finish(&self, host: &HostMut, remote: &Remote, goal: &Goal) -> Result<()> {
        let repository = self.repository();
        let found = Checkout::read(host, repository)?;
        if !goal.is(found.head.as_deref()) {
            bail!("{} did not end at `{}`", self.target, self.rev);
        }
        match found.branch.as_ref().filter(|_| self.tracks_wrongly(&found, goal)) {
            // `--set-upstream-to` refuses a branch that a shallow clone did not start with.
            Some(branch) if goal.kind == Kind::Branch => {
                let theirs = format!("refs/heads/{}", self.rev);
                for (key, value) in [("remote", &*self.remote), ("merge", &theirs)] {
                    repository.run(host, &["config", &format!("branch.{branch}.{key}"), value])?;
                }
            }
            Some(_) => drop(repository.run(host, &["branch", "--unset-upstream"])?),
            None => {}
        }
        if self.submodules {
            remote.run(host, repository, &["submodule", "update", "--init", "--recursive"])?;
        }
        Ok(())
    }
}
