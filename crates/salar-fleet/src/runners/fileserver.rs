use salar_data::{Map, Result, Value, bail};
use salar_engine::{Arguments, Call, Function, Local, Module, function};

const FILES: u8 = 0;
const FOLDERS: u8 = 1;
const EMPTY_FOLDERS: u8 = 2;
const LINKS: u8 = 3;

pub const MODULE: Module = Module {
    name: "fileserver",
    summary: "The file roots.",
    examples: "",
    functions: &[
        function::<Update>("clear_file_list_cache"),
        function::<List<FOLDERS>>("dir_list"),
        function::<List<EMPTY_FOLDERS>>("empty_dir_list"),
        function::<Environments>("envs"),
        function::<List<FILES>>("file_list"),
        function::<List<LINKS>>("symlink_list"),
        function::<Update>("update"),
    ],
    states: &[],
};

pub const GIT_PILLAR: Module = Module {
    name: "git_pillar",
    summary: "Pillar from git.",
    examples: "",
    functions: &[function::<Update>("update")],
    states: &[],
};

/// List the environments.
#[derive(Arguments)]
struct Environments {}

impl Function for Environments {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.session.files().environments().map(Value::from)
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
        let listing = cx.session.files().list(&self.saltenv, "")?;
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
        let local = Local::new(cx.host, cx.session.opts())?;
        let remotes = local.remotes();
        let faults: Vec<_> = remotes.iter().filter_map(|remote| (remote.update)().err()).collect();
        if !faults.is_empty() {
            bail!("{}", faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
        }
        let files = cx.session.files();
        files
            .environments()?
            .iter()
            .try_for_each(|saltenv| files.list(saltenv, "").map(drop))
            .map(|()| true.into())
    }
}
