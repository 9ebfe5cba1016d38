//! What a checkout holds, and what it should.

use std::collections::BTreeMap;

use salar_data::{Map, Result, bail};
use salar_host::{Host, HostMut};

use super::repository::Repository;

/// A `Kind` says what sort of thing `rev` names.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Head,
    Branch,
    Tag,
    Commit,
}

/// A `Goal` is what `rev` means to the remote.
pub struct Goal {
    /// The commit's id, which may be abbreviated.
    pub commit: String,
    pub kind: Kind,
}

impl Goal {
    /// Looks `rev` up among the remote's refs. Returns `None` for the `HEAD` of an empty
    /// repository.
    pub fn find(rev: &str, refs: &Map) -> Result<Option<Self>> {
        let named = |name: String, kind| Some(Self { commit: refs.get(&name)?.to_string(), kind });
        if rev == "HEAD" {
            return Ok(named(rev.into(), Kind::Head));
        }
        let found = named(format!("refs/heads/{rev}"), Kind::Branch)
            .or_else(|| named(format!("refs/tags/{rev}^{{}}"), Kind::Tag))
            .or_else(|| named(format!("refs/tags/{rev}"), Kind::Tag));
        match found {
            Some(_) => Ok(found),
            None if (4..=64).contains(&rev.len())
                && rev.bytes().all(|byte| byte.is_ascii_hexdigit()) =>
            {
                Ok(Some(Self { commit: rev.to_lowercase(), kind: Kind::Commit }))
            }
            None => bail!("the remote has no branch or tag `{rev}`"),
        }
    }

    /// Tells whether `commit` is the goal's, whose id may be abbreviated.
    pub fn is(&self, commit: Option<&str>) -> bool {
        commit.is_some_and(|commit| commit.starts_with(&self.commit))
    }
}

/// A `Checkout` holds the facts about a local repository: its head, its branch and its refs.
pub struct Checkout {
    /// `None` before the first commit.
    pub head: Option<String>,
    /// `None` when `HEAD` is detached.
    pub branch: Option<String>,
    /// The ref that the branch tracks.
    pub upstream: Option<String>,
    /// The commit of each ref.
    refs: BTreeMap<String, String>,
}

impl Checkout {
    pub fn read(host: &Host, repository: Repository) -> Result<Self> {
        let format = "--format=%(HEAD)%09%(objectname)%09%(*objectname)%09%(upstream)%09%(refname)";
        let mut found = Self { head: None, branch: None, upstream: None, refs: BTreeMap::new() };
        for line in repository.ask(host, &["for-each-ref", format])?.lines() {
            let [mark, object, peeled, upstream, name] = line.split('\t').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            if mark == "*" {
                found.head = Some(object.into());
                found.branch = name.strip_prefix("refs/heads/").map(String::from);
                found.upstream = (!upstream.is_empty()).then(|| upstream.into());
            }
            found.refs.insert(name.into(), if peeled.is_empty() { object } else { peeled }.into());
        }
        if found.head.is_none() {
            found.head = repository.commit(host, "HEAD")?;
        }
        Ok(found)
    }

    /// Returns the commit of a ref, given its full name.
    pub fn commit_of(&self, name: &str) -> Option<&str> {
        self.refs.get(name).map(String::as_str)
    }

    /// Returns the commit of a local branch.
    pub fn branch_named(&self, name: &str) -> Option<&str> {
        self.commit_of(&format!("refs/heads/{name}"))
    }

    /// Returns the commit of a tag.
    pub fn tag_named(&self, name: &str) -> Option<&str> {
        self.commit_of(&format!("refs/tags/{name}"))
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.refs.keys().filter_map(|name| name.strip_prefix("refs/tags/"))
    }

    /// Returns the name and the commit of each ref.
    pub fn refs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.refs.iter().map(|(name, commit)| (name.as_str(), commit.as_str()))
    }

    /// Fails if `HEAD` is detached at a commit that no ref leads to, nor the commit `next`.
    pub fn check_may_leave(
        &self,
        host: &Host,
        repository: Repository,
        next: Option<&str>,
    ) -> Result<()> {
        let Some(head) = self.head.as_deref().filter(|_| self.branch.is_none()) else {
            return Ok(());
        };
        let others = self.refs().map(|(_, commit)| commit).chain(next);
        if !repository.commits_only_in(host, [head].into_iter(), others)?.is_empty() {
            bail!(
                "{} is at the commit {head:.7}, which is on no branch",
                repository.folder.display()
            );
        }
        Ok(())
    }

    /// Checks out a branch, which starts at `start` if it is new.
    pub fn switch(
        &self,
        host: &HostMut,
        repository: Repository,
        branch: &str,
        start: &str,
        force: bool,
    ) -> Result<()> {
        let mut arguments = vec!["checkout"];
        arguments.extend(force.then_some("--force"));
        match self.branch_named(branch) {
            Some(_) => arguments.extend([branch, "--"]),
            None => arguments.extend(["-b", branch, start, "--"]),
        }
        repository.run(host, &arguments).map(drop)
    }
}
