use salar_data::{Arguments, Result, Str, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::edit::{self, Edit};
use super::manager::RepoManager;
use crate::pkg::Packages;
use crate::support::arguments::Word;

/// Remove a repository, and its file if that has no other.
#[derive(Arguments)]
#[arg(inert(file = "every list of sources is searched"))]
#[arg(refuse(
    keyid_ppa = "give the archive's key as `keyid`",
    ppa_auth = "give the whole `deb` line as `name`"
))]
pub struct Absent {
    /// With apt, the whole line. With dnf, the repository's id.
    name: Str,
    /// On Ubuntu, an archive as `owner/name`, in place of `name`.
    ppa: Option<Str>,
    /// With dnf, a COPR project as `owner/name`, in place of `name`.
    copr: Option<Str>,
    /// With apt, a key to remove along with it, by `apt-key`.
    keyid: Option<Word>,
    /// With dnf, the folders of `.repo` files, with commas between them.
    basedir: Option<Str>,
}

impl Absent {
    /// Returns the name of the repository to remove.
    fn subject(&self, repos: &dyn RepoManager) -> String {
        let hosted = repos.hosted_name(self.ppa.as_deref(), self.copr.as_deref());
        hosted.unwrap_or_else(|| self.name.to_string())
    }
}

impl State for Absent {
    type Work = Edit;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Edit>> {
        let repos = Packages::new(cx, cx.host)?.manager.repositories();
        let edit =
            repos.plan_removal(cx.host, self.subject(repos).trim(), self.basedir.as_deref())?;
        if edit.is_empty() {
            return Ok(Plan::unchanged("The repository is absent"));
        }
        Ok(Plan::change(edit, Outcome::pending("The repository would be removed")))
    }

    fn apply(&self, edit: Edit, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let packages = Packages::new(cx, host)?;
        edit.write(&packages, host)?;
        let repos = packages.manager.repositories();
        let changes = map! { "repo" => self.subject(repos) };
        let finish = || {
            if let Some(id) = &self.keyid
                && repos.remove_key(host, id)?
            {
                changes.insert("keyid", &**id);
            }
            edit::refresh(&packages)
        };
        Ok(match finish() {
            Ok(()) => Outcome::success("Removed the repository"),
            Err(error) => Outcome::failure(format!("Removed the repository, but {error}")),
        }
        .changes(changes))
    }
}
