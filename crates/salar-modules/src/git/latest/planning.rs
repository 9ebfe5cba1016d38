//! Finding out, without a fetch, what a checkout needs and whether that is allowed.

use std::path::Path;

use salar_data::{Map, Result, bail, error, glob};
use salar_host::Host;

use super::keeping::Tags;
use super::{Checkout, Goal, Kind, Latest, Remote, Reset, note_revision, note_tags};

/// An `Update` holds what was found out about an existing checkout that must change.
pub struct Update {
    pub found: Checkout,
    /// The address that the checkout has for the remote.
    pub stored: Option<String>,
    pub is_dirty: bool,
    pub must_fetch: bool,
    pub tags: Tags,
    /// The refs of the remote.
    pub refs: Map,
}

impl Latest {
    /// Checks that the target can be cloned to, and records the clone in `changes`.
    pub(super) fn plan_clone(&self, host: &Host, remote: &Remote, changes: &Map) -> Result<()> {
        let target = &self.target;
        if host.is_file(target) {
            bail!("{target} is a file");
        }
        if host.is_dir(target) && self.force_clone {
            let (real, source) = (host.real_path(target), remote.url.trim_start_matches("file://"));
            if real == Path::new("/") {
                bail!("refusing to empty the root folder");
            } else if source.starts_with('/') && host.real_path(source).starts_with(real) {
                bail!("refusing to empty {target}: it holds the repository to clone");
            }
            changes.insert("forced clone", true);
        } else if host.is_dir(target) && !host.read_dir(target)?.is_empty() {
            return Err(error!("{target} is neither empty nor a repository")
                .hint("set `force_clone: True` to delete what it holds"));
        }
        changes.insert("new", self.arrow(target.text()));
        Ok(())
    }

    /// Plans the update of an existing checkout. Returns `None` when there is nothing to do.
    pub(super) fn plan_update(
        &self,
        host: &Host,
        remote: &Remote,
        refs: &Map,
        goal: Option<&Goal>,
        changes: &Map,
    ) -> Result<Option<Update>> {
        let repository = self.repository();
        let found = Checkout::read(host, repository)?;
        let stored =
            repository.find(host, &["config", "--get", &format!("remote.{}.url", self.remote)])?;
        let (tags, refs) = (self.sort_tags(host, &found, refs)?, refs.clone());
        let mut update = Update { found, stored, is_dirty: false, must_fetch: true, tags, refs };
        let refs = &update.refs;
        let (found, head) = (&update.found, update.found.head.as_deref());
        let Some(goal) = goal else {
            if !self.is_bare() && head.is_some() {
                bail!("the remote is empty, and {} is not", self.target);
            }
            if let Some(theirs) = refs.get("HEAD").filter(|_| self.mirror) {
                note_revision(changes, head, theirs.as_str());
            }
            return Ok(self.is_bare().then_some(update));
        };
        update.is_dirty = head.is_some()
            && !repository
                .ask(host, &["status", "--porcelain", "--untracked-files=no"])?
                .is_empty();
        let is_there = goal.is(head);
        if update.is_dirty && is_there && self.force_reset != Reset::Always {
            return Ok(None);
        }
        let has_goal = self.has_goal(host, found, goal)?;
        if has_goal && self.is_held_back(found, goal) {
            return Ok(None);
        }
        if update.is_dirty {
            self.may_discard(found)?;
        }
        self.check_pinned(&update.tags, goal)?;
        self.check_submodules(host)?;
        if has_goal {
            self.check_detached(host, found, goal)?;
        }
        let drops_commits = has_goal && self.drops_commits(host, found, goal)?;

        // A shallow clone lacks the tags of other commits, and they are no reason to fetch.
        let is_within_depth = |tag: &&str| {
            let name = format!("refs/tags/{tag}");
            let commit = refs.get(&format!("{name}^{{}}")).or_else(|| refs.get(&name));
            self.depth.is_none() || commit.is_some_and(|commit| goal.is(commit.as_str()))
        };
        let names = refs.keys();
        let new_tags: Vec<_> = (names.iter())
            .filter_map(|name| name.as_str()?.strip_prefix("refs/tags/"))
            .filter(|tag| !tag.ends_with("^{}") && found.tag_named(tag).is_none())
            .filter(|tag| self.fetch_tags && glob::matches(&self.refspec_tag, tag))
            .filter(is_within_depth)
            .collect();
        let has_moved = !remote.is_at(update.stored.as_deref());
        update.must_fetch =
            !has_goal || has_moved || !new_tags.is_empty() || !update.tags.stale.is_empty();

        if !is_there && !self.is_held_back(found, goal) {
            note_revision(changes, head, Some(&goal.commit));
        }
        if update.is_dirty && is_there || drops_commits && has_moved {
            changes.insert("forced update", true);
        }
        if changes.is_empty() {
            note_tags(changes, new_tags, &update.tags.stale);
        }
        let is_needed = update.must_fetch
            || update.is_dirty
            || !is_there
            || self.submodules
            || self.other_branch(found).is_some()
            || self.tracks_wrongly(found, goal);
        Ok(is_needed.then_some(update))
    }

    /// Tells whether the goal needs no fetch.
    fn has_goal(&self, host: &Host, found: &Checkout, goal: &Goal) -> Result<bool> {
        let has_commit = || -> Result<bool> {
            Ok(goal.is(found.head.as_deref())
                || self.repository().commit(host, &goal.commit)?.is_some())
        };
        match (goal.kind, found.tag_named(&self.rev)) {
            (Kind::Head | Kind::Commit, _) => has_commit(),
            (Kind::Branch, _) => Ok(goal.is(found.commit_of(&self.tracking_ref()))),
            (Kind::Tag, Some(ours))
                if !goal.is(Some(ours)) && self.force_reset == Reset::Never && has_commit()? =>
            {
                Err(error!("the tag `{}` has moved from {ours:.7} to {:.7}", self.rev, goal.commit)
                    .hint("set `force_reset: True` to follow it"))
            }
            (Kind::Tag, ours) => Ok(goal.is(ours)),
        }
    }

    fn may_discard(&self, found: &Checkout) -> Result<()> {
        let lacking = match self.other_branch(found) {
            _ if self.force_reset == Reset::Never => "force_reset",
            Some(_) if !self.force_checkout => "force_checkout",
            _ => return Ok(()),
        };
        Err(error!("{} has uncommitted changes", self.target)
            .hint(format!("set `{lacking}: True` to discard them")))
    }

    /// Tells whether reaching the goal drops commits. That is an error unless it is allowed.
    pub(super) fn drops_commits(&self, host: &Host, found: &Checkout, goal: &Goal) -> Result<bool> {
        let other = self.other_branch(found);
        let base = other.map_or(found.head.as_deref(), |branch| found.branch_named(branch));
        let Some(base) = base.filter(|base| !goal.is(Some(base))) else { return Ok(false) };
        let (target, commit) = (&self.target, &goal.commit);
        let drops =
            self.repository().find(host, &["merge-base", "--is-ancestor", base, commit])?.is_none();
        if drops && self.force_reset == Reset::Never {
            return Err(error!("{target} cannot be fast-forwarded from {base:.7} to {commit:.7}")
                .hint("set `force_reset: True` to drop the commits, or `branch` to use another"));
        }
        Ok(drops)
    }
}
