//! The commits that only a tag or a detached `HEAD` refers to, which an update must not lose.

use std::collections::BTreeSet;

use salar_data::{Map, Result, error, glob};
use salar_host::Host;

use super::{Checkout, Goal, Kind, Latest, Reset};

/// Prints the path of a submodule whose `HEAD` has a commit that nothing else refers to.
const STRANDED_SUBMODULE: &str = r#"test -z "$(git rev-list --ignore-missing -n 1 HEAD --not --branches --tags --remotes "$sha1")" || echo "$displaypath""#;

/// The checkout's tags that differ from the remote's.
#[derive(Default)]
pub struct Tags {
    /// The remote lacks these, and they are to be deleted.
    pub stale: Vec<String>,
    /// The remote has these at another commit, and they must not follow it.
    pub pinned: Vec<String>,
    /// Whether there is any that the remote lacks.
    pub has_own: bool,
}

impl Latest {
    /// Compares the checkout's tags with those in `refs`, which are the remote's.
    pub(super) fn sort_tags(&self, host: &Host, found: &Checkout, refs: &Map) -> Result<Tags> {
        let mut stale = Vec::new();
        let mut moved = Vec::new();
        let mut has_own = false;
        for tag in found.tags() {
            let name = format!("refs/tags/{tag}");
            match refs.get(&format!("{name}^{{}}")).or_else(|| refs.get(&name)) {
                None => {
                    has_own = true;
                    if self.sync_tags && !self.is_bare() {
                        stale.push(tag);
                    }
                }
                Some(theirs) => {
                    let is_fetched = self.fetch_tags && glob::matches(&self.refspec_tag, tag);
                    if is_fetched && theirs.as_str() != found.tag_named(tag) {
                        moved.push(tag);
                    }
                }
            }
        }
        let mut alone = BTreeSet::new();
        if self.force_reset == Reset::Never && !self.mirror {
            let leaving: BTreeSet<_> = stale.iter().chain(&moved).copied().collect();
            let is_kept =
                |name: &str| name.strip_prefix("refs/tags/").is_none_or(|it| !leaving.contains(it));
            let head = found.head.as_deref().filter(|_| self.other_branch(found).is_none());
            let kept = found.refs().filter(|(name, _)| is_kept(name)).map(|(_, commit)| commit);
            let tips = leaving.iter().filter_map(|tag| found.tag_named(tag));
            alone = self.repository().commits_only_in(host, tips, kept.chain(head))?;
        }
        let is_alone =
            |tag: &&str| found.tag_named(tag).is_some_and(|commit| alone.contains(commit));
        stale.retain(|tag| !is_alone(tag));
        moved.retain(|tag| is_alone(tag) && !self.force_fetch);
        let owned = |tags: Vec<&str>| tags.into_iter().map(String::from).collect();
        Ok(Tags { stale: owned(stale), pinned: owned(moved), has_own })
    }

    /// Fails if `rev` is a tag that has moved, and nothing else refers to its old commit.
    pub(super) fn check_pinned(&self, tags: &Tags, goal: &Goal) -> Result<()> {
        if goal.kind == Kind::Tag && tags.pinned.iter().any(|tag| *tag == *self.rev) {
            return Err(error!(
                "the tag `{}` has moved, and nothing else in {} refers to its old commit",
                self.rev, self.target
            )
            .hint("put that commit on a branch, or set `force_reset: True` to drop it"));
        }
        Ok(())
    }

    /// Fails if switching to `branch` would leave commits behind. The checkout must have the goal.
    pub(super) fn check_detached(&self, host: &Host, found: &Checkout, goal: &Goal) -> Result<()> {
        if self.other_branch(found).is_none()
            || self.force_checkout
            || self.force_reset != Reset::Never
        {
            return Ok(());
        }
        found.check_may_leave(host, self.repository(), Some(&goal.commit)).map_err(|error| {
            error.hint("put it on a branch, or set `force_checkout: True` to leave it behind")
        })
    }

    /// Fails if updating the submodules could leave commits behind.
    pub(super) fn check_submodules(&self, host: &Host) -> Result<()> {
        if !self.submodules || self.force_checkout || self.force_reset != Reset::Never {
            return Ok(());
        }
        let each = ["submodule", "foreach", "--quiet", "--recursive", STRANDED_SUBMODULE];
        match self.repository().ask(host, &each)?.lines().next() {
            Some(path) => Err(error!(
                "the submodule {path} of {} has a commit that is on no branch",
                self.target
            )
            .hint("put it on a branch, or set `force_checkout: True` to leave it behind")),
            None => Ok(()),
        }
    }
}
