use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Result, error, map};
use salar_engine::{Outcome, Plan, State, Step, Target, Verdict};
use salar_host::HostMut;

use super::checkout::Checkout;
use super::present::{clear, must_clear};
use super::remote::{Authentication, Remote};
use super::repository::Runner;
use crate::credentials::redact;
use crate::fetch::Fetcher;
use crate::file::UserPath;
use crate::support::arguments::{Operand, Word};

/// Keep a checkout at one commit, on no branch.
#[derive(Arguments)]
pub struct Detached {
    /// The address of the repository.
    name: Operand,
    /// A commit's id, a tag or a branch.
    rev: Word,
    /// The absolute path of the checkout.
    target: UserPath,
    /// The name of the remote.
    #[arg(default = "origin")]
    remote: Word,
    #[arg(flatten)]
    runner: Runner,
    /// Empty a folder that is in the way.
    #[arg(default)]
    force_clone: bool,
    /// Discard the changes, and leave the commits, that are in the way.
    #[arg(default)]
    force_checkout: bool,
    /// Ask the remote. Otherwise only what was fetched before counts.
    #[arg(default = true)]
    fetch_remote: bool,
    /// Discard all changes to tracked files.
    #[arg(default)]
    hard_reset: bool,
    /// Update the submodules after a checkout.
    #[arg(default)]
    submodules: bool,
    #[arg(flatten)]
    authentication: Authentication,
}

pub struct Work {
    /// `None` if there is no checkout yet.
    found: Option<Checkout>,
    /// The commit, or what was given for one that is yet to be fetched.
    wanted: String,
    changes: Map,
}

impl Detached {
    fn says(&self, result: Verdict, predicate: &str, changes: Map) -> Outcome {
        self.target.outcome(result, predicate).changes(changes).named(redact(&self.name))
    }

    fn remote(&self, cx: &Step) -> Result<Remote> {
        self.authentication.remote(Fetcher::for_state(cx), &self.name, self.runner.nowhere().user)
    }

    fn wanted(&self, cx: &Step, is_there: bool) -> Result<String> {
        let (rev, repository) = (&*self.rev, self.runner.at(&self.target));
        let local = |name: &str| if is_there { repository.commit(cx.host, name) } else { Ok(None) };
        let is_id = rev.len() >= 4 && rev.bytes().all(|byte| byte.is_ascii_hexdigit());
        let found = match local(rev)? {
            Some(id) if is_id && id.starts_with(&rev.to_lowercase()) => Some(id),
            found if is_there && !self.fetch_remote => {
                local(&format!("{}/{rev}", self.remote))?.or(found)
            }
            _ => {
                let refs = self.remote(cx)?.refs(cx.host, self.runner.nowhere(), &[], None)?;
                let names = [
                    format!("refs/heads/{rev}"),
                    format!("refs/tags/{rev}^{{}}"),
                    format!("refs/tags/{rev}"),
                    rev.into(),
                ];
                names
                    .iter()
                    .find_map(|name| refs.get(name))
                    .map(|it| it.to_string())
                    .or(is_id.then(|| rev.into()))
            }
        };
        found.ok_or_else(|| error!("{} has no revision `{rev}`", redact(&self.name)))
    }
}

impl State for Detached {
    type Work = Work;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.target)
    }

    fn makes(&self, cx: &Step, folder: &Path) -> Result<Vec<PathBuf>> {
        self.runner.at(&self.target).made_in(cx.host, folder)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (target, changes) = (self.target.absolute()?, Map::new());
        let repository = self.runner.at(target);
        let found = cx
            .host
            .exists(target.join(".git"))
            .then(|| Checkout::read(cx.host, repository))
            .transpose()?;
        let wanted = self.wanted(cx, found.is_some())?;
        let head = found.as_ref().and_then(|it| it.head.as_ref());
        match &found {
            None if must_clear(cx.host, target, self.force_clone, "force_clone")? => {
                _ = changes.insert("forced clone", true)
            }
            Some(_)
                if self.hard_reset
                    && !repository
                        .ask(cx.host, &["status", "--porcelain", "--untracked-files=no"])?
                        .is_empty() =>
            {
                changes.insert("reset", true);
            }
            _ => {}
        }
        if head != Some(&wanted) {
            if let Some(found) = found.as_ref().filter(|_| !self.force_checkout) {
                found
                    .check_may_leave(cx.host, repository, None)
                    .map_err(|it| it.hint("put it on a branch, or set `force_checkout`"))?;
            }
            changes.insert("HEAD", map! { "old" => head, "new" => &wanted });
        }
        if changes.is_empty() {
            return Ok(Plan::settled(self.says(
                Verdict::Success,
                &format!("is at {wanted}"),
                changes,
            )));
        }
        let preview =
            self.says(Verdict::Pending, &format!("would be at {wanted}"), changes.clone());
        Ok(Plan::change(Work { found, wanted, changes }, preview).fills(target.to_path_buf()))
    }

    fn apply(
        &self,
        Work { found, wanted, changes }: Work,
        cx: &Step,
        host: &HostMut,
    ) -> Result<Outcome> {
        let (repository, remote) = (self.runner.at(&self.target), self.remote(cx)?);
        if changes.contains("forced clone") {
            clear(host, &self.target)?;
        }
        if found.is_none() {
            remote.clone_to(host, repository, &["--no-checkout", "--origin", &self.remote])?;
        } else if repository.commit(host, &wanted)?.is_none() {
            let branches = format!("+refs/heads/*:refs/remotes/{}/*", self.remote);
            remote.run(
                host,
                repository,
                &["fetch", "--no-tags", "--", &remote.url, &branches, "+refs/tags/*:refs/tags/*"],
            )?;
        }
        let commit = repository
            .commit(host, &wanted)?
            .ok_or_else(|| error!("there is no commit {wanted}"))?;
        if changes.contains("reset") {
            repository.run(host, &["reset", "--hard", "--quiet"])?;
        }
        let force = (self.force_checkout || found.is_none()).then_some("--force");
        repository
            .run(host, &[&["checkout", "--detach"], force.as_slice(), &[&commit, "--"]].concat())?;
        if self.submodules {
            remote.run(host, repository, &["submodule", "update", "--init", "--recursive"])?;
        }
        if let Some(Some(head)) = changes.get("HEAD").as_ref().map(|it| it.as_map()) {
            head.insert("new", &commit);
        }
        Ok(self.says(Verdict::Success, &format!("is now at {commit}"), changes))
    }
}
