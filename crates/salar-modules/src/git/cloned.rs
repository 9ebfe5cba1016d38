use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Result, map};
use salar_engine::{Outcome, Plan, State, Step, Target, Verdict};
use salar_host::HostMut;

use super::checkout::Checkout;
use super::remote::Authentication;
use super::repository::Runner;
use crate::credentials::redact;
use crate::fetch::Fetcher;
use crate::file::UserPath;
use crate::support::arguments::{Operand, Word};

/// Clone a repository once, and never fetch it again.
#[derive(Arguments)]
pub struct Cloned {
    /// The address of the repository.
    name: Operand,
    /// The absolute path of the checkout.
    target: UserPath,
    /// The branch to keep checked out.
    branch: Option<Word>,
    #[arg(flatten)]
    runner: Runner,
    #[arg(flatten)]
    authentication: Authentication,
}

impl Cloned {
    fn says(&self, result: Verdict, predicate: &str, changes: Map) -> Outcome {
        self.target.outcome(result, predicate).changes(changes).named(redact(&self.name))
    }
}

impl State for Cloned {
    /// The work is the changes to make and to report.
    type Work = Map;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.target)
    }

    fn makes(&self, cx: &Step, folder: &Path) -> Result<Vec<PathBuf>> {
        self.runner.at(&self.target).made_in(cx.host, folder)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Map>> {
        let target = self.target.absolute()?;
        // In any other folder, git would answer for a repository above it.
        let changes = if [".git", "refs"].iter().any(|part| cx.host.exists(target.join(part))) {
            let found = Checkout::read(cx.host, self.runner.at(target))?;
            let old = found.branch.as_deref().unwrap_or("HEAD");
            let is_tag =
                |name| found.tag_named(name).is_some_and(|it| found.head.as_deref() == Some(it));
            let Some(new) =
                self.branch.as_deref().filter(|new| *new != old && !(old == "HEAD" && is_tag(new)))
            else {
                return Ok(Plan::settled(self.says(
                    Verdict::Success,
                    "is a repository",
                    Map::new(),
                )));
            };
            found
                .check_may_leave(cx.host, self.runner.at(target), None)
                .map_err(|error| error.hint("put it on a branch, or check `branch` out by hand"))?;
            map! { "branch" => map! { "old" => old, "new" => new } }
        } else {
            map! { "new" => format!("{} => {target}", redact(&self.name)) }
        };
        let preview = self.says(Verdict::Pending, "would be checked out", changes.clone());
        Ok(Plan::change(changes, preview).fills(target.to_path_buf()))
    }

    fn apply(&self, changes: Map, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let repository = self.runner.at(&self.target);
        match self.branch.as_deref() {
            Some(branch) if changes.contains("branch") => {
                let theirs = format!("origin/{branch}");
                let arguments = match repository.commit(host, branch)? {
                    Some(_) => vec!["checkout", branch, "--"],
                    None => vec!["checkout", "-b", branch, &theirs, "--"],
                };
                repository.run(host, &arguments)?;
            }
            branch => {
                let fetcher = Fetcher::for_state(cx);
                let remote = self.authentication.remote(fetcher, &self.name, repository.user)?;
                let options: Vec<_> =
                    branch.into_iter().flat_map(|name| ["--branch", name]).collect();
                remote.clone_to(host, repository, &options)?;
            }
        }
        Ok(self.says(Verdict::Success, "was checked out", changes))
    }
}
