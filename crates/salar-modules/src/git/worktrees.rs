//! The further working trees of a repository.

use std::path::Path;

use salar_data::{Map, Result, Value, bail, map};
use salar_host::Host;

use super::commands::{Git, commands, flag, word};
use super::repository::Repository;
use crate::file::UserPath;
use crate::support::arguments::Operand;
use crate::support::functions;

fn is_worktree(host: &Host, repository: Repository) -> bool {
    let folders =
        repository.ask(host, &["rev-parse", "--git-dir", "--git-common-dir"]).unwrap_or_default();
    let real = |it: &str| host.real_path(repository.folder.join(it));
    folders.split_once('\n').is_some_and(|(own, common)| real(own) != real(common))
}

fn describe(host: &Host, repository: Repository, block: &str) -> Result<Option<(String, Map)>> {
    let field =
        |name: &str| block.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    let (Some(path), Some(head)) = (field("worktree"), field("HEAD")) else { return Ok(None) };
    let branch = field("branch").map(|it| it.trim_start_matches("refs/heads/"));
    let found = map! { "stale" => !host.is_dir(Path::new(path)), "HEAD" => head, "detached" => branch.is_none(), "branch" => branch };
    let tags = if branch.is_none() {
        repository.ask(host, &["tag", "--points-at", head])?
    } else {
        String::new()
    };
    if !tags.is_empty() {
        found.insert("tags", tags.lines().collect::<Value>());
    }
    Ok(Some((path.into(), found)))
}

commands! {
    /// Return whether a folder is in a working tree that `git worktree add` has made.
    IsWorktree(cx, git, cwd) {} => is_worktree(cx.host, git.at(&cwd));

    /// Return the working trees, each with its `HEAD` and `branch`.
    ListWorktrees(cx, git, cwd) {
        /// Return those whose folder is gone instead.
        #[arg(default)]
        stale: bool,
        /// Return both kinds.
        #[arg(default)]
        all: bool,
    } => {
        let listed = git.ask(cx, &cwd, &["worktree", "list", "--porcelain"], &[])?;
        let found = listed.split("\n\n").map(|block| describe(cx.host, git.at(&cwd), block)).collect::<Result<Vec<_>>>()?;
        found.into_iter().flatten().filter(|it| all || it.1.is_on("stale") == stale).collect::<Map>()
    };

    /// Add a working tree, and return what git said.
    WorktreeAdd(cx, git, cwd) {
        /// Its folder.
        worktree_path: Operand,
        /// The revision to start from.
        #[arg(name = "ref")]
        start: Option<Operand>,
        /// Move the branch if it exists.
        #[arg(default)]
        reset_branch: bool,
        /// Allow a branch that is checked out elsewhere.
        #[arg(default)]
        force: bool,
        /// Make no branch.
        #[arg(default)]
        detach: bool,
        /// The new branch. By default it has the folder's name.
        branch: Option<Operand>,
    } => {
        let name = branch.as_deref().or(worktree_path.trim_end_matches('/').rsplit('/').next()).unwrap_or_default();
        let how = if detach { ["--detach", word(&branch)] } else { [if reset_branch { "-B" } else { "-b" }, name] };
        git.tell(cx, &cwd, &["worktree", "add", flag("--force", force), how[0], how[1]], &[&worktree_path, word(&start)])?
    };

    /// Forget the working trees whose folders are gone, and return what git said.
    WorktreePrune(cx, git, cwd) {
        /// Only say which.
        #[arg(default)]
        dry_run: bool,
        /// Say which.
        #[arg(default = true)]
        verbose: bool,
        /// Only those that are older than this.
        expire: Option<Operand>,
    } => {
        let words = ["worktree", "prune", flag("--dry-run", dry_run), flag("--verbose", verbose), flag("--expire", expire.is_some()), word(&expire)];
        git.tell(cx, &cwd, &words, &[])?
    };

    /// Remove the folder of a working tree, with all that it holds.
    WorktreeRm(cx, git, cwd) {} => {
        if !cx.host.is_file(cwd.join(".git")) || !is_worktree(cx.host, git.at(&cwd)) {
            bail!("{cwd} is not a git worktree");
        }
        cx.host_mut()?.remove(&cwd)?
    };
}
