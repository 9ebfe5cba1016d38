use salar_data::{Arguments, Map, Result, Str, Value, bail, map};
use salar_engine::{Call, Function, Module, function};
use salar_sources::Local;

const FILES: u8 = 0;
const FOLDERS: u8 = 1;
const EMPTY_FOLDERS: u8 = 2;
const LINKS: u8 = 3;

pub const MODULE: Module = Module::new("fileserver", "The file roots.").functions(&[
    function::<Update>("clear_file_list_cache"),
    function::<List<FOLDERS>>("dir_list").reads(),
    function::<List<EMPTY_FOLDERS>>("empty_dir_list").reads(),
    function::<Environments>("envs").reads(),
    function::<List<FILES>>("file_list").reads(),
    function::<List<LINKS>>("symlink_list").reads(),
    function::<Update>("update"),
]);

pub const GIT_PILLAR: Module =
    Module::new("git_pillar", "Pillar from git.").functions(&[function::<Update>("update")]);

/// List the environments.
#[derive(Arguments)]
struct Environments {}

impl Function for Environments {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.files().environments().map(Value::from)
    }
}

/// List the files, folders or links of an environment.
#[derive(Arguments)]
struct List<const KIND: u8> {
    /// The environment.
    #[arg(default = "base")]
    saltenv: String,
}

impl<const KIND: u8> Function for List<KIND> {
    fn call(self, cx: &Call) -> Result<Value> {
        let listing = cx.files().list(&self.saltenv, "")?;
        let paths = match KIND {
            FILES => listing.files,
            FOLDERS => listing.folders,
            EMPTY_FOLDERS => listing.empty_folders,
            _ => return Ok(Map::from_iter(listing.links).into()),
        };
        Ok(paths.into_iter().map(|path| if path.is_empty() { ".".into() } else { path }).collect())
    }
}

/// Fetch every git remote, of files and of pillar, and check that the roots can be read.
#[derive(Arguments)]
struct Update {}

impl Function for Update {
    fn call(self, cx: &Call) -> Result<Value> {
        let local = Local::new(cx.host, cx.settings())?;
        let remotes = local.remotes();
        let faults: Vec<_> = remotes.iter().filter_map(|remote| remote.update().err()).collect();
        if !faults.is_empty() {
            bail!("{}", faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
        }
        let files = cx.files();
        files
            .environments()?
            .iter()
            .try_for_each(|saltenv| files.list(saltenv, "").map(drop))
            .map(|()| true.into())
    }
}

/// Remove the locks that a killed git has left in the copies of remotes. A fetch that is under way
/// is waited for. The next fetch would remove them too.
#[derive(Arguments)]
#[arg(inert(r#type = "Only a fetch can leave a lock behind."))]
pub(super) struct ClearGitLock {
    /// `gitfs` or `git_pillar`.
    role: Str,
    /// Only the remotes whose address has this text.
    #[arg(default)]
    remote: Str,
}

impl Function for ClearGitLock {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.before_change()?;
        let local = Local::new(cx.host, cx.settings())?;
        let remotes: Vec<_> = match self.role.as_str() {
            "gitfs" => local.file_remotes().collect(),
            "git_pillar" => local.pillar_remotes().collect(),
            other => bail!("`role` must be gitfs or git_pillar, not `{other}`"),
        };
        let mut cleared = Vec::new();
        for remote in remotes.iter().filter(|it| it.url().contains(self.remote.as_str())) {
            cleared.extend(remote.unlock()?);
        }
        if cleared.is_empty() {
            return Ok("There was no lock to remove".into());
        }
        Ok(map! { "cleared" => cleared }.into())
    }
}
