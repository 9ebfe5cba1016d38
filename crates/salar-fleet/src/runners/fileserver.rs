use salar_data::{Arguments, Map, Result, Value, bail};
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
        let faults: Vec<_> = remotes.iter().filter_map(|remote| (remote.update)().err()).collect();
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
