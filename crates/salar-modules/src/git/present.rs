//! Making a new repository.

use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Result, Value, error, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::{Host, HostMut};

use super::commands::{Git, flag};
use super::repository::Runner;
use crate::file::UserPath;
use crate::support::functions;

#[derive(Arguments)]
struct Layout {
    /// A folder of files for the new repository.
    template: Option<UserPath>,
    /// Keep git's own files in this folder.
    separate_git_dir: Option<UserPath>,
    /// Who else may use it: `group`, `all`, or a mode such as `0660`.
    shared: Option<Value>,
}

impl Layout {
    fn options(&self) -> Vec<String> {
        let shared = self.shared.as_ref().map(|it| match it {
            Value::Int(mode) => format!("--shared=0{mode}"),
            other => format!("--shared={}", other.to_str().to_lowercase()),
        });
        let template = self.template.as_ref().map(|it| format!("--template={it}"));
        let apart = self.separate_git_dir.as_ref().map(|it| format!("--separate-git-dir={it}"));
        [template, apart, shared].into_iter().flatten().collect()
    }
}

/// Tells whether a folder holds anything, and fails if it does and `force`, which has this name, is off.
pub fn must_clear(host: &Host, folder: &UserPath, force: bool, name: &str) -> Result<bool> {
    let is_full = host.exists(folder) && !host.read_dir(folder)?.is_empty();
    if is_full && !force {
        return Err(error!("{folder} is neither empty nor a repository")
            .hint(format!("`{name}: True` removes all that it holds")));
    }
    Ok(is_full)
}

/// Removes all that a folder holds.
pub fn clear(host: &HostMut, folder: &Path) -> Result<()> {
    host.read_dir(folder)?.iter().try_for_each(|entry| host.remove(&entry.path).map(drop))
}

/// Make a repository, unless there is one.
#[derive(Arguments)]
pub struct Present {
    /// The absolute path.
    name: UserPath,
    /// Empty a folder that is in the way. A repository of the other kind is never removed.
    #[arg(default)]
    force: bool,
    /// Make one with no working tree.
    #[arg(default = true)]
    bare: bool,
    #[arg(flatten)]
    layout: Layout,
    #[arg(flatten)]
    runner: Runner,
}

impl State for Present {
    type Work = Map;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn makes(&self, cx: &Step, folder: &Path) -> Result<Vec<PathBuf>> {
        self.runner.at(&self.name).made_in(cx.host, folder)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Map>> {
        let name = self.name.absolute()?;
        let is_bare = cx.host.is_file(name.join("HEAD")) && cx.host.is_dir(name.join("refs"));
        let has_tree = cx.host.exists(name.join(".git"));
        if if self.bare { is_bare } else { has_tree } {
            return Ok(name.unchanged("is a repository"));
        } else if is_bare || has_tree {
            return Err(error!("{name} is a repository of the other kind")
                .hint(format!("set `bare: {}`", Value::from(is_bare))));
        }
        let changes = map! { "new" => name.text() };
        if must_clear(cx.host, name, self.force, "force")? {
            changes.insert("forced init", true);
        }
        Ok(Plan::change(changes.clone(), name.pending("would become a repository", changes))
            .fills(name.to_path_buf()))
    }

    fn apply(&self, changes: Map, _: &Step, host: &HostMut) -> Result<Outcome> {
        if changes.contains("forced init") {
            // Nothing goes unless git can run, and as that user.
            self.runner.nowhere().run(host, &["--version"])?;
            clear(host, &self.name)?;
        }
        let options = self.layout.options();
        let words = ["init"]
            .into_iter()
            .chain(self.bare.then_some("--bare"))
            .chain(options.iter().map(String::as_str));
        self.runner
            .nowhere()
            .run(host, &words.chain([self.name.text().as_str()]).collect::<Vec<_>>())?;
        Ok(self.name.done("has become a repository", changes))
    }
}

functions! {
    /// Make a repository, and return what git said.
    Init(cx) {
        /// The absolute path.
        cwd: UserPath,
        /// Make one with no working tree.
        #[arg(default)]
        bare: bool,
        #[arg(flatten)]
        layout: Layout,
        #[arg(flatten)]
        git: Git,
    } => {
        let options = layout.options();
        let command: Vec<_> = ["init", flag("--bare", bare)].into_iter().chain(options.iter().map(String::as_str)).collect();
        git.run(cx, Path::new("/"), &command, &[cwd.absolute()?.text()])?
    };
}
