mod cache;
mod get;
mod list;

pub use cache::{cache, place};
use salar_data::{Arguments, Str};
use salar_engine::{Call, Module, function};

pub const MODULE: Module =
    Module::new("cp", "Files from the file roots and the web.").functions(&[
        function::<cache::CacheDir>("cache_dir").reads(),
        function::<cache::CacheFile>("cache_file").reads(),
        function::<cache::CacheFiles>("cache_files").reads(),
        function::<cache::CacheLocalFile>("cache_local_file").reads(),
        function::<cache::CacheMaster>("cache_master").reads(),
        function::<list::Envs>("envs").pure(),
        function::<get::GetDir>("get_dir"),
        function::<get::GetFile>("get_file"),
        function::<get::GetFileStr>("get_file_str").reads(),
        function::<get::GetTemplate>("get_template"),
        function::<get::GetUrl>("get_url").may_answer(),
        function::<list::HashFile>("hash_file").reads(),
        function::<cache::IsCached>("is_cached").reads(),
        function::<list::ListMaster>("list_master").pure(),
        function::<list::ListMasterDirs>("list_master_dirs").pure(),
        function::<list::ListMasterSymlinks>("list_master_symlinks").pure(),
        function::<cache::ListMinion>("list_minion").reads(),
        function::<list::ListStates>("list_states").pure(),
        function::<list::StatFile>("stat_file").reads(),
    ]);

#[derive(Arguments)]
struct Environment {
    /// The environment of the file roots. By default it is the `saltenv` setting, or `base`.
    saltenv: Option<Str>,
}

impl Environment {
    fn name(&self, cx: &Call) -> Str {
        self.saltenv
            .clone()
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| cx.settings().saltenv())
    }
}
