use std::collections::BTreeMap;

use salar_data::{Arguments, FromValue, Map, Result, Str, Value, shell};
use salar_engine::{Call, Function};

use super::remote::{Authentication, Remote};
use super::repository::{Runner, answer};
use crate::credentials::redact;
use crate::fetch::Fetcher;
use crate::file::UserPath;
use crate::support::Program;
use crate::support::arguments::Operand;

/// A list, or text that is split as a shell would split it.
#[derive(Default)]
pub struct Options(Vec<String>);

impl FromValue for Options {
    const KIND: &'static str = "text or list";

    fn from_value(value: Value) -> Result<Self> {
        value.as_str().map_or_else(|| Vec::from_value(value.clone()), shell::split).map(Self)
    }
}

impl Options {
    pub fn words(&self) -> Vec<&str> {
        self.0.iter().map(String::as_str).collect()
    }
}

/// Declares functions whose arguments are a repository, their own, and the user.
macro_rules! in_repository {
    ($($(#[$($doc:tt)*])* $name:ident { $($fields:tt)* } |$this:ident, $git:ident, $cx:ident| $body:block)*) => {$(
        $(#[$($doc)*])*
        #[derive(Arguments)]
        pub struct $name {
            /// The repository.
            cwd: UserPath,
            $($fields)*
            #[arg(flatten)]
            runner: Runner,
        }

        impl Function for $name {
            fn call(self, cx: &Call) -> Result<Value> {
                let ($this, $git, $cx) = (&self, self.runner.at(&self.cwd), cx);
                Ok($body.into())
            }
        }
    )*};
}

in_repository! {
    /// Return the name of the branch that is checked out, or `HEAD`.
    CurrentBranch {} |_this, git, cx| { git.ask(cx.host, &["rev-parse", "--abbrev-ref", "HEAD"])? }

    /// Return the id of a revision.
    Revision {
        /// The revision.
        #[arg(default = "HEAD")]
        rev: Operand,
        /// Abbreviate it.
        #[arg(default)]
        short: bool,
    } |this, git, cx| {
        let short = this.short.then_some("--short");
        git.ask(cx.host, &[&["rev-parse"], short.as_slice(), &[&*this.rev]].concat())?
    }

    /// Return what `git rev-parse` prints.
    RevParse {
        /// The revision.
        rev: Option<Operand>,
        /// Further options.
        #[arg(default)]
        opts: Options,
    } |this, git, cx| {
        let rev = this.rev.as_deref();
        git.ask(cx.host, &[&["rev-parse"], &this.opts.words()[..], rev.as_slice()].concat())?
    }

    /// Return a revision's name, made from the nearest annotated tag.
    Describe {
        /// The revision.
        #[arg(default = "HEAD")]
        rev: Operand,
    } |this, git, cx| { git.ask(cx.host, &["describe", "--always", &this.rev])? }

    /// Return the names of the branches.
    ListBranches {
        /// List those of the remotes.
        #[arg(default)]
        remote: bool,
    } |this, git, cx| {
        let below = if this.remote { "refs/remotes/" } else { "refs/heads/" };
        git.ask(cx.host, &["for-each-ref", SHORT_NAMES, below])?.lines().collect::<Value>()
    }

    /// Return the names of the tags.
    ListTags {} |_this, git, cx| {
        git.ask(cx.host, &["for-each-ref", SHORT_NAMES, "refs/tags/"])?.lines().collect::<Value>()
    }

    /// Return the `modified`, `new`, `deleted` and `untracked` files.
    Status {} |_this, git, cx| { by_status(&git.ask(cx.host, &["status", "-z", "--porcelain"])?) }

    /// Return each remote's `fetch` and `push` addresses.
    Remotes {
        /// Hide the logins in them.
        #[arg(default = true)]
        redact_auth: bool,
    } |this, git, cx| {
        let listed = git.ask(cx.host, &["remote", "--verbose"])?;
        by_remote(&if this.redact_auth { redact(&listed) } else { listed })
    }

    /// Check out a revision, and return what git said.
    Checkout {
        /// The revision.
        rev: Option<Operand>,
        /// Discard uncommitted changes.
        #[arg(default)]
        force: bool,
        /// Further options.
        #[arg(default)]
        opts: Options,
    } |this, git, cx| {
        let (force, rev) = (this.force.then_some("--force"), this.rev.as_deref());
        let arguments = [&["checkout"], force.as_slice(), &this.opts.words(), rev.as_slice()].concat();
        answer(cx.host_mut()?.run(&git.command(&arguments).merge_stderr())?)?
    }
}

const SHORT_NAMES: &str = "--format=%(refname:short)";

fn by_status(listed: &str) -> Map {
    let (mut files, mut entries) = (BTreeMap::<_, Vec<_>>::new(), listed.split('\0'));
    while let Some((code, path)) = entries.next().and_then(|it| Some((it.get(..2)?, it.get(3..)?)))
    {
        if code.contains(['R', 'C']) {
            // The name that it had.
            entries.next();
        }
        let status = match code.trim() {
            "M" => "modified",
            "A" => "new",
            "D" => "deleted",
            "??" => "untracked",
            other => other,
        };
        files.entry(status).or_default().push(path);
    }
    files.into_iter().collect()
}

pub fn by_remote(listed: &str) -> Map {
    let mut remotes = BTreeMap::<_, Map>::new();
    for (name, rest) in listed.lines().filter_map(|line| line.split_once('\t')) {
        let (url, purpose) = rest.rsplit_once(" (").unwrap_or((rest, "fetch"));
        remotes.entry(name).or_default().insert(purpose.split(')').next(), url);
    }
    remotes.into_iter().collect()
}

#[derive(Arguments)]
pub struct Access {
    #[arg(flatten)]
    pub runner: Runner,
    #[arg(flatten)]
    authentication: Authentication,
    /// The environment of a `salt://` identity.
    #[arg(default = "base")]
    saltenv: Str,
}

impl Access {
    pub fn remote(&self, cx: &Call, url: &str) -> Result<Remote> {
        let user = self.runner.nowhere().user;
        self.authentication.remote(Fetcher::for_call(cx, &self.saltenv), url, user)
    }
}

/// Clone a repository.
#[derive(Arguments)]
pub struct CloneInto {
    /// The absolute path of the checkout, or with `name`, of the folder above it.
    cwd: UserPath,
    /// The address of the repository.
    url: Operand,
    /// The name of the checkout.
    name: Option<Operand>,
    /// Further options.
    #[arg(default)]
    opts: Options,
    #[arg(flatten)]
    access: Access,
}

impl Function for CloneInto {
    fn call(self, cx: &Call) -> Result<Value> {
        let target = self.cwd.absolute()?.join(self.name.as_deref().unwrap_or_default());
        let remote = self.access.remote(cx, &self.url)?;
        remote.clone_to(&cx.host_mut()?, self.access.runner.at(&target), &self.opts.words())?;
        Ok(true.into())
    }
}

/// Return the refs of another repository, with their ids.
#[derive(Arguments)]
pub struct RemoteRefs {
    /// The address of the repository.
    url: Operand,
    /// List the branches, and leave out what is not asked for.
    #[arg(default)]
    heads: bool,
    /// List the tags, and leave out what is not asked for.
    #[arg(default)]
    tags: bool,
    #[arg(flatten)]
    access: Access,
    /// A pattern for the names.
    filter: Option<Operand>,
}

impl Function for RemoteRefs {
    fn call(self, cx: &Call) -> Result<Value> {
        let options = [self.heads.then_some("--heads"), self.tags.then_some("--tags")];
        let options: Vec<_> = options.into_iter().flatten().collect();
        let (remote, here) = (self.access.remote(cx, &self.url)?, self.access.runner.nowhere());
        remote.refs(cx.host, here, &options, self.filter.as_deref()).map(Value::from)
    }
}

/// Return the version of git.
#[derive(Arguments)]
pub struct Version {
    /// Return it as a list of its parts.
    #[arg(default)]
    versioninfo: bool,
}

impl Function for Version {
    fn call(self, cx: &Call) -> Result<Value> {
        let printed = answer(Program::new(["git", "--version"]).query(cx.host)?)?;
        let version = printed.split_whitespace().nth(2).unwrap_or_default();
        let part = |part: &str| part.parse::<u32>().map_or(part.into(), Value::from);
        Ok(if self.versioninfo { version.split('.').map(part).collect() } else { version.into() })
    }
}
