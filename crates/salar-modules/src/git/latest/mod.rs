mod keeping;
mod moving;
mod planning;

use std::path::{Path, PathBuf};

use planning::Update;
use salar_data::{Arguments, FromValue, Map, Result, Value, bail, map};
use salar_engine::{Outcome, Plan, State, Step, Target, Verdict};
use salar_host::HostMut;

use super::checkout::{Checkout, Goal, Kind};
use super::remote::{Authentication, Remote};
use super::repository::{Repository, Runner};
use crate::credentials::redact;
use crate::fetch::Fetcher;
use crate::file::UserPath;
use crate::support::arguments::{Operand, Word};

/// Clone a repository, and keep the checkout at a branch, tag or commit of it.
///
/// Local commits and uncommitted changes are never lost unless a `force_` argument allows it.
#[derive(Arguments)]
pub struct Latest {
    /// The address of the repository.
    name: Operand,
    /// The absolute path of the checkout.
    target: UserPath,
    /// The remote's branch, tag or commit.
    #[arg(default = "HEAD")]
    rev: Word,
    /// The local branch to put it on. By default, the one that is checked out.
    branch: Option<Word>,
    #[arg(flatten)]
    runner: Runner,
    /// Move the checkout. Otherwise an existing one is only fetched.
    #[arg(default = true)]
    update_head: bool,
    /// Discard uncommitted changes in order to switch to `branch`, and leave commits behind that are on no branch.
    #[arg(default)]
    force_checkout: bool,
    /// Empty a `target` that is not a repository.
    #[arg(default)]
    force_clone: bool,
    /// Fetch a branch whose history was rewritten, and move a tag that is the only reference to its commit.
    #[arg(default)]
    force_fetch: bool,
    /// Discard local commits and uncommitted changes. `remote-changes` does so only when the
    /// checkout is not at `rev`.
    #[arg(default = false)]
    force_reset: Reset,
    /// Also update the submodules.
    #[arg(default)]
    submodules: bool,
    /// Keep a bare repository.
    #[arg(default)]
    bare: bool,
    /// Keep a bare mirror.
    #[arg(default)]
    mirror: bool,
    /// The name of the remote.
    #[arg(default = "origin")]
    remote: Word,
    /// Fetch all tags, and not only those on the fetched branches.
    #[arg(default = true)]
    fetch_tags: bool,
    /// Delete the tags that the remote lacks. One that is the only reference to a commit stays, unless
    /// `force_reset` is set.
    #[arg(default = true)]
    sync_tags: bool,
    /// Clone only this many commits. `rev` must be a branch or a tag. The tags of other commits
    /// come only when the checkout is updated.
    depth: Option<u32>,
    #[arg(flatten)]
    authentication: Authentication,
    /// The branches to fetch, as a pattern.
    #[arg(default = "*")]
    refspec_branch: Word,
    /// The tags to fetch, as a pattern.
    #[arg(default = "*")]
    refspec_tag: Word,
}

#[derive(Clone, Copy, PartialEq)]
enum Reset {
    Never,
    WhenBehind,
    Always,
}

impl FromValue for Reset {
    const KIND: &'static str = "boolean or text";

    fn from_value(value: Value) -> Result<Self> {
        match (value.as_str(), value.as_int()) {
            (Some("remote-changes"), _) => Ok(Self::WhenBehind),
            (_, Some(0)) => Ok(Self::Never),
            (_, Some(1)) => Ok(Self::Always),
            _ => bail!("expected True, False or `remote-changes`"),
        }
    }
}

/// `Work` is the clone or the update that reaches the goal.
pub struct Work {
    remote: Remote,
    /// `None` for a bare or an empty repository.
    goal: Option<Goal>,
    /// `None` when it must be cloned.
    update: Option<Update>,
}

fn note_revision(changes: &Map, old: Option<&str>, new: Option<&str>) {
    if old != new {
        changes.insert("revision", map! { "old" => old, "new" => new });
    }
}

fn note_tags(changes: &Map, new: Vec<&str>, deleted: &[String]) {
    for (key, tags) in [("new_tags", Value::from(new)), ("deleted_tags", deleted.iter().collect())]
    {
        if tags.is_truthy() {
            changes.insert(key, tags);
        }
    }
}

impl Latest {
    fn repository(&self) -> Repository<'_> {
        self.runner.at(&self.target)
    }

    fn is_bare(&self) -> bool {
        self.bare || self.mirror
    }

    fn says(&self, result: Verdict, predicate: &str, changes: Map) -> Outcome {
        self.target.outcome(result, predicate).changes(changes).named(redact(&self.name))
    }

    fn arrow(&self, to: &str) -> String {
        format!("{} => {to}", redact(&self.name))
    }

    fn tracking_ref(&self) -> String {
        format!("refs/remotes/{}/{}", self.remote, self.rev)
    }

    /// Returns the branch to switch to, if it is not checked out.
    fn other_branch(&self, found: &Checkout) -> Option<&str> {
        self.branch.as_deref().filter(|branch| found.branch.as_deref() != Some(branch))
    }

    fn is_held_back(&self, found: &Checkout, goal: &Goal) -> bool {
        !self.update_head && !goal.is(found.head.as_deref()) && self.other_branch(found).is_none()
    }

    fn tracks_wrongly(&self, found: &Checkout, goal: &Goal) -> bool {
        found.branch.is_some()
            && match goal.kind {
                Kind::Head => false,
                Kind::Branch => found.upstream != Some(self.tracking_ref()),
                Kind::Tag | Kind::Commit => found.upstream.is_some(),
            }
    }
}

impl State for Latest {
    type Work = Work;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.target)
    }

    fn makes(&self, cx: &Step, folder: &Path) -> Result<Vec<PathBuf>> {
        self.runner.at(&self.target).made_in(cx.host, folder)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (host, target) = (cx.host, self.target.absolute()?);
        if self.is_bare() && &*self.rev != "HEAD" {
            bail!("`rev` cannot be combined with `bare` or `mirror`");
        }
        let here = self.runner.nowhere();
        let remote = self.authentication.remote(Fetcher::for_state(cx), &self.name, here.user)?;
        let refs = remote.refs(host, here, &[], None)?;
        let goal = if self.is_bare() { None } else { Goal::find(&self.rev, &refs)? };
        let is_named = goal.as_ref().is_some_and(|it| matches!(it.kind, Kind::Branch | Kind::Tag));
        if self.depth.is_some() && !is_named {
            bail!("`depth` needs a `rev` that is a branch or a tag");
        }
        let changes = Map::new();
        let mut update = None;
        let settled = self.says(Verdict::Success, "is up to date", Map::new());
        if host.exists(target.join(if self.is_bare() { "refs" } else { ".git" })) {
            update = self.plan_update(host, &remote, &refs, goal.as_ref(), &changes)?;
            if update.is_none() {
                return Ok(Plan::settled(settled));
            }
        } else {
            self.plan_clone(host, &remote, &changes)?;
        }
        let predicate = if update.is_some() { "would be updated" } else { "would be cloned" };
        let work = Work { remote, goal, update };
        if changes.is_empty() {
            return Ok(Plan::change(work, settled));
        }
        Ok(Plan::change(work, self.says(Verdict::Pending, predicate, changes))
            .fills(target.to_path_buf()))
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let (Work { remote, goal, update }, changes) = (work, Map::new());
        let ended = match &update {
            Some(update) => self.update(host, &remote, goal.as_ref(), update, &changes),
            None => self.clone_afresh(host, &remote, goal.as_ref(), &changes),
        };
        if let Err(error) = ended {
            if changes.is_empty() {
                return Err(error);
            }
            let hint = error.help().map(|hint| format!("; {hint}")).unwrap_or_default();
            let predicate = format!("was left unfinished: {}{hint}", error.message());
            return Ok(self.says(Verdict::Failure, &predicate, changes));
        }
        let old = update.as_ref().and_then(|update| update.found.head.as_deref());
        note_revision(&changes, old, self.repository().commit(host, "HEAD")?.as_deref());
        let predicate = match update {
            None => "was cloned",
            Some(_) if changes.is_empty() => "is up to date",
            Some(_) => "was updated",
        };
        Ok(self.says(Verdict::Success, predicate, changes))
    }
}
