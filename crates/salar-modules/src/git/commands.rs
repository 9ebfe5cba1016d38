//! The functions that stand for one command of git's.

use std::path::Path;

use salar_data::{Arguments, Map, Result, Str, Value, bail, error, map};
use salar_engine::Call;

use super::functions::{Access, Options, by_remote};
use super::repository::{Repository, answer};
use crate::credentials::{self, redact};
use crate::file::UserPath;
use crate::support::arguments::{Operand, Several};
use crate::support::functions;

#[derive(Arguments)]
pub struct Git {
    /// Further options for the command.
    #[arg(default)]
    opts: Options,
    /// Options for git itself, such as `-c user.name=bot`.
    #[arg(default)]
    git_opts: Options,
    #[arg(flatten)]
    access: Access,
}

impl Git {
    pub fn at<'a>(&'a self, folder: &'a Path) -> Repository<'a> {
        self.access.runner.at(folder)
    }

    /// Runs `command`, with the user's options between it and the operands. Empty words are left out.
    pub fn ask(
        &self,
        cx: &Call,
        folder: &Path,
        command: &[&str],
        operands: &[&str],
    ) -> Result<String> {
        let words = self.words(command, operands);
        self.access.remote(cx, "")?.attempt(cx.host, self.at(folder), &words)
    }

    /// Runs a local command that reports on standard error, and returns all that it said.
    pub fn tell(
        &self,
        cx: &Call,
        folder: &Path,
        command: &[&str],
        operands: &[&str],
    ) -> Result<String> {
        let command = self.at(folder).command(&self.words(command, operands));
        super::repository::answer(cx.host_mut()?.run(&command.merge_stderr())?)
    }

    fn words<'a>(&'a self, command: &[&'a str], operands: &[&'a str]) -> Vec<&'a str> {
        let mut words =
            [&self.git_opts.words()[..], command, &self.opts.words(), operands].concat();
        words.retain(|word| !word.is_empty());
        words
    }

    pub fn run(
        &self,
        cx: &Call,
        folder: &Path,
        command: &[&str],
        operands: &[&str],
    ) -> Result<String> {
        cx.host_mut().and_then(|_| self.ask(cx, folder, command, operands))
    }
}

pub fn word(text: &Option<Operand>) -> &str {
    text.as_deref().unwrap_or_default()
}

pub fn flag(name: &str, is_set: bool) -> &str {
    if is_set { name } else { "" }
}

fn words(all: &Several<Operand>) -> Vec<&str> {
    all.0.iter().map(|it| &**it).collect()
}

/// Returns the short id of each tag and each branch of a remote.
fn fetched_refs(cx: &Call, repository: Repository) -> Result<Map> {
    let listed = repository.ask(
        cx.host,
        &["for-each-ref", "--format=%(refname) %(objectname:short)", "refs/tags", "refs/remotes"],
    )?;
    Ok(listed
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|it| !it.0.ends_with("/HEAD"))
        .collect())
}

fn news(before: &Map, after: &Map) -> Map {
    let (mut lists, updated) = (std::collections::BTreeMap::<_, Vec<String>>::new(), Map::new());
    for (name, id) in
        after.entries().iter().filter(|(name, id)| before.lookup(name).as_ref() != Some(id))
    {
        let (old, name) = (before.lookup(name), name.to_str());
        let branch = name.splitn(4, '/').nth(3).unwrap_or_default();
        match (name.strip_prefix("refs/tags/"), old) {
            (Some(tag), old) => lists
                .entry(if old.is_some() { "updated tags" } else { "new tags" })
                .or_default()
                .push(tag.into()),
            (None, None) => lists.entry("new branches").or_default().push(branch.into()),
            (None, old) => _ = updated.insert(branch, map! { "old" => old, "new" => id }),
        }
    }
    let all: Map = lists.into_iter().collect();
    all.update(
        &(!updated.is_empty()).then_some(("updated branches", updated)).into_iter().collect(),
    );
    all
}

fn remote(cx: &Call, repository: Repository, name: &str, hides_login: bool) -> Result<Value> {
    let listed = repository.ask(cx.host, &["remote", "--verbose"])?;
    by_remote(&if hides_login { redact(&listed) } else { listed })
        .get(name)
        .ok_or_else(|| error!("there is no remote `{name}`"))
}

/// Declares functions whose arguments are a repository, their own, and those of [`Git`].
macro_rules! commands {
    ($($(#[$($outer:tt)*])* $name:ident $(<$flag:ident>)? ($cx:ident, $git:ident, $cwd:ident) { $($fields:tt)* } => $value:expr;)*) => {
        functions! {$(
            $(#[$($outer)*])*
            $name $(<$flag>)? ($cx) {
                /// The repository.
                $cwd: UserPath,
                $($fields)*
                #[arg(flatten)]
                $git: Git,
            } => $value;
        )*}
    };
}
pub(super) use commands;

commands! {
    /// Add a path to the index (`add`), or remove it (`rm`).
    Stage<ADDS>(cx, git, cwd) {
        /// The path, from the repository.
        filename: Str,
    } => git.run(cx, &cwd, if ADDS { &["add", "--verbose"] } else { &["rm"] }, &["--", &filename])?;

    /// Write a revision's files to an archive.
    Archive(cx, git, cwd) {
        /// The archive.
        output: UserPath,
        /// The revision.
        #[arg(default = "HEAD")]
        rev: Operand,
        /// What the names in the archive start with. By default it is the name of the repository's folder.
        prefix: Option<Str>,
        /// The format. By default it is told from the name.
        format: Option<Operand>,
    } => {
        let usual = || format!("{}/", cwd.file_name().unwrap_or_default().display()).into();
        let (prefix, output) = (format!("--prefix={}", prefix.unwrap_or_else(usual)), format!("--output={output}"));
        git.run(cx, &cwd, &["archive", &prefix, &output, flag("--format", format.is_some()), word(&format)], &[&rev]).map(|_| true)?
    };

    /// Run `git branch`.
    Branch(cx, git, cwd) {
        /// The branch.
        name: Option<Operand>,
    } => git.run(cx, &cwd, &["branch"], &[word(&name)]).map(|_| true)?;

    /// Commit what is staged.
    Commit(cx, git, cwd) {
        /// The message.
        message: Str,
        /// Commit only this path.
        filename: Option<Str>,
    } => git.run(cx, &cwd, &["commit", &format!("--message={message}")], &["--", filename.as_deref().unwrap_or_default()])?;

    /// Return the difference between revisions, the index or files.
    Diff(cx, git, cwd) {
        /// A revision, or with `no_index` a path.
        item1: Option<Operand>,
        /// Another.
        item2: Option<Operand>,
        /// Compare two paths.
        #[arg(default)]
        no_index: bool,
        /// Compare the index.
        #[arg(default)]
        cached: bool,
        /// Only these paths.
        #[arg(default)]
        paths: Several<Operand>,
    } => if no_index {
        // Status 1 says that they differ.
        let words = [&["diff", "--no-index"], &git.opts.words()[..], &[word(&item1), word(&item2)]].concat();
        let output = cx.host.query(&git.at(&cwd).command(&words))?;
        if output.status == 1 && output.stderr.is_empty() { output.stdout_text().trim_end().into() } else { answer(output)? }
    } else {
        git.ask(cx, &cwd, &["diff", flag("--cached", cached)], &[&[word(&item1), word(&item2), "--"], &words(&paths)[..]].concat())?
    };

    /// Discard the changes that are not staged.
    DiscardLocalChanges(cx, git, cwd) {
        /// Only those below this path.
        #[arg(default = ".")]
        path: Str,
    } => git.run(cx, &cwd, &["checkout"], &["--", &path])?;

    /// Fetch from a remote, and return the branches and tags that are new or updated.
    Fetch(cx, git, cwd) {
        /// The remote.
        remote: Option<Operand>,
        /// Accept a history that was rewritten.
        #[arg(default)]
        force: bool,
        /// What to fetch.
        #[arg(default)]
        refspecs: Several<Operand>,
    } => {
        let before = fetched_refs(cx, git.at(&cwd))?;
        git.run(cx, &cwd, &["fetch", flag("--force", force)], &[&[word(&remote)], &words(&refspecs)[..]].concat())?;
        news(&before, &fetched_refs(cx, git.at(&cwd))?)
    };

    /// Merge a revision into the branch that is checked out.
    Merge(cx, git, cwd) {
        /// The revision.
        rev: Option<Operand>,
    } => git.run(cx, &cwd, &["merge"], &[word(&rev)])?;

    /// Return the common ancestor of revisions.
    MergeBase(cx, git, cwd) {
        /// The revisions.
        #[arg(default)]
        refs: Several<Operand>,
        /// Find the one for a merge of them all.
        #[arg(default)]
        octopus: bool,
        /// Return whether the first is an ancestor of the second.
        #[arg(default)]
        is_ancestor: bool,
        /// Find one that no other leads to.
        #[arg(default)]
        independent: bool,
        /// Find where they left this branch.
        fork_point: Option<Operand>,
        /// Return a list of all.
        #[arg(default)]
        all: bool,
    } => if is_ancestor {
        Value::from(git.at(&cwd).find(cx.host, &[&["merge-base", "--is-ancestor"], &words(&refs)[..]].concat())?.is_some())
    } else {
        let (forks, modes) = (flag("--fork-point", fork_point.is_some()), [flag("--octopus", octopus), flag("--independent", independent)]);
        let found = git.ask(cx, &cwd, &["merge-base", flag("--all", all), modes[0], modes[1], forks, word(&fork_point)], &words(&refs))?;
        if all { found.lines().collect() } else { found.lines().next().into() }
    };

    /// Return what a merge of two revisions would give.
    MergeTree(cx, git, cwd) {
        /// A revision.
        ref1: Operand,
        /// Another.
        ref2: Operand,
        /// Their ancestor. By default git finds it.
        base: Option<Operand>,
    } => {
        let base = base.map_or_else(|| git.at(&cwd).ask(cx.host, &["merge-base", &ref1, &ref2]), |it| Ok(it.to_string()))?;
        git.ask(cx, &cwd, &["merge-tree"], &[&base, &ref1, &ref2])?
    };

    /// Run `git pull` or `git reset`.
    Plain<PULLS>(cx, git, cwd) {} => git.run(cx, &cwd, &[if PULLS { "pull" } else { "reset" }], &[])?;

    /// Push to a remote.
    Push(cx, git, cwd) {
        /// The remote.
        remote: Option<Operand>,
        /// What to push.
        #[arg(name = "ref")]
        what: Option<Operand>,
    } => git.run(cx, &cwd, &["push"], &[word(&remote), word(&what)])?;

    /// Rebase the branch that is checked out.
    Rebase(cx, git, cwd) {
        /// What onto.
        #[arg(default = "master")]
        rev: Options,
    } => {
        if git.opts.words().iter().any(|it| ["-i", "--interactive"].contains(it)) {
            bail!("a rebase cannot be interactive here");
        }
        git.run(cx, &cwd, &["rebase"], &rev.words())?
    };

    /// Return a remote's `fetch` and `push` addresses.
    RemoteGet(cx, git, cwd) {
        /// The remote.
        #[arg(name = "remote", default = "origin")]
        name: Operand,
        /// Hide the logins in them.
        #[arg(default = true)]
        redact_auth: bool,
    } => remote(cx, git.at(&cwd), &name, redact_auth)?;

    /// Add a remote or change its addresses, and return them. A login in an address is not stored.
    #[arg(refuse(push_https_user = "logins are not stored", push_https_pass = "logins are not stored"))]
    RemoteSet(cx, git, cwd) {
        /// The address.
        url: Operand,
        /// The remote.
        #[arg(name = "remote", default = "origin")]
        name: Operand,
        /// Another address for pushing.
        push_url: Option<Operand>,
    } => {
        let (host, repository) = (cx.host_mut()?, git.at(&cwd));
        let verb = if remote(cx, repository, &name, true).is_ok() { "set-url" } else { "add" };
        repository.run(&host, &["remote", verb, &name, &credentials::split(&url).0])?;
        let key = format!("remote.{name}.pushurl");
        match push_url {
            Some(url) => _ = repository.run(&host, &["config", "--replace-all", &key, &credentials::split(&url).0])?,
            None => _ = host.run(&repository.command(&["config", "--unset-all", &key]))?,
        }
        remote(cx, repository, &name, true)?
    };

    /// Run `git stash`.
    Stash(cx, git, cwd) {
        /// Such as `pop` or `list`.
        #[arg(default = "save")]
        action: Operand,
    } => git.run(cx, &cwd, &["stash", &action], &[])?;

    /// Run `git submodule`.
    Submodule(cx, git, cwd) {
        /// Such as `update`.
        command: Operand,
    } => git.run(cx, &cwd, &["submodule", &command], &[])?;

    /// Return or set what a symbolic ref points to.
    SymbolicRef(cx, git, cwd) {
        /// Such as `HEAD`.
        #[arg(name = "ref")]
        name: Operand,
        /// What it is to point to.
        value: Option<Operand>,
    } => git.run(cx, &cwd, &["symbolic-ref"], &[&name, word(&value)])?;

    /// Make a tag, or with `opts='-d'` delete one.
    Tag(cx, git, cwd) {
        /// The tag.
        name: Operand,
        /// What it names. By default, `HEAD`.
        #[arg(name = "ref")]
        what: Option<Operand>,
        /// Annotate it with this.
        message: Option<Str>,
    } => git.run(cx, &cwd, &["tag", &message.map(|it| format!("--message={it}")).unwrap_or_default()], &[&name, word(&what)])?;
}

functions! {
    /// Return the refs of a remote, with their ids.
    LsRemote(cx) {
        /// The repository, if `remote` is a name.
        cwd: Option<UserPath>,
        /// A remote or an address.
        #[arg(default = "origin")]
        remote: Operand,
        /// A pattern for the names.
        #[arg(name = "ref")]
        pattern: Option<Operand>,
        #[arg(flatten)]
        git: Git,
    } => {
        let here = git.at(cwd.as_deref().unwrap_or(Path::new("/")));
        git.access.remote(cx, &remote)?.refs(cx.host, here, &git.opts.words(), pattern.as_deref())?
    };
}
