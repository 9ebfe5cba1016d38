mod cache;
mod get;
mod list;

use salar_data::Str;
use salar_engine::{Arguments, Call, Module, function};

pub const MODULE: Module = Module {
    name: "cp",
    summary: "Files from the file roots and the web.",
    examples: "",
    functions: &[
        function::<cache::CacheDir>("cache_dir"),
        function::<cache::CacheFile>("cache_file"),
        function::<cache::CacheFiles>("cache_files"),
        function::<list::Envs>("envs"),
        function::<get::GetDir>("get_dir"),
        function::<get::GetFile>("get_file"),
        function::<get::GetFileStr>("get_file_str"),
        function::<get::GetTemplate>("get_template"),
        function::<get::GetUrl>("get_url"),
        function::<list::HashFile>("hash_file"),
        function::<cache::IsCached>("is_cached"),
        function::<list::ListMaster>("list_master"),
        function::<list::ListMasterDirs>("list_master_dirs"),
        function::<list::ListMasterSymlinks>("list_master_symlinks"),
        function::<list::ListStates>("list_states"),
        function::<list::StatFile>("stat_file"),
    ],
    states: &[],
};

#[derive(Arguments)]
struct Environment {
    /// The environment of the file roots. By default it is the `saltenv` setting, or `base`.
    saltenv: Option<Str>,
}

impl Environment {
    fn name(&self, cx: &Call) -> Str {
        self.saltenv.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| cx.session.saltenv())
    }
}
