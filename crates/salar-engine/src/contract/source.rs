//! Where functions and states come from. Only a crate that supplies them at run time needs this.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use salar_data::{Args, Error, Map, Result, Role, Source, Str, Value};

pub use super::invoke::{Depth, Invocation, Invoked, Unreadable, call_built_in_state};
pub use super::plan::Effect;
pub use crate::job::is_file_of_built_in;
pub use crate::run::is_guard_option;
use crate::{Access, Call, FileServer, InDryRun, Output, Scope, Step};

/// A module offers two kinds of thing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Function,
    State,
}

/// A source of functions and states. A job asks its sources in order, and the first answer counts.
pub trait ModuleSource: Send + Sync {
    /// Finds a function by its full name. An error means that the source should have had it, and
    /// so no later source is asked.
    fn function(&self, scope: &Scope, name: &str) -> Result<Option<FunctionRef>>;

    /// Finds a state, as [`ModuleSource::function`] finds a function.
    fn state(&self, scope: &Scope, module: &str, name: &str) -> Result<Option<StateRef>>;

    /// Tells whether the states of a module answer `watch`.
    fn reacts(&self, scope: &Scope, module: &str) -> bool;

    /// Returns every full name, each with its manual unless that is in the built-in reference.
    fn list(&self, scope: &Scope, kind: Kind) -> Vec<(String, Option<String>)>;

    /// Adds to the error for a name that no source has what would supply it.
    fn explain(&self, _: &Scope, _: Kind, _name: &str, lack: Error) -> Error {
        lack
    }
}

/// A function of any source.
pub trait AnyFunction: Send + Sync {
    /// Returns the parameters in their order, and then their other names.
    fn parameters(&self) -> Vec<(Str, Role)>;

    /// Tells how far the function reaches.
    fn access(&self) -> Access;

    /// Tells what a dry run does with the function, if it is marked as changing.
    fn in_dry_run(&self) -> InDryRun;

    /// Runs the function.
    fn call(&self, cx: &Call, args: Args) -> Result<Output>;
}

/// A state of any source.
pub trait AnyState: Send + Sync {
    /// Tells whether the state has an argument of this name.
    fn takes(&self, argument: &str) -> bool;

    /// Tells whether the engine leaves one of its keywords to the state.
    fn keeps(&self, _keyword: &str) -> bool {
        false
    }

    /// Tells whether every argument that the state lacks is refused.
    fn is_strict(&self) -> bool {
        false
    }

    /// Returns the installed package whose module runs the state, such as `salt` or `saltext.vault`.
    fn bridged_package(&self) -> Option<Str> {
        None
    }

    /// Returns the paths that the state makes: see [`State::makes`](crate::State::makes).
    fn makes(&self, step: &Step, folder: &Path) -> Result<Vec<PathBuf>>;

    /// Takes the state as far as the invocation asks. The inner error is the state's own failure.
    fn invoke(&self, invocation: Invocation) -> Result<Result<Invoked>, Unreadable>;
}

/// A handle to an entry, which is a constant if it is built in, and else is made when it is found.
pub enum Entry<T: ?Sized + 'static> {
    Static(&'static T),
    Found(Box<T>),
}

/// A function that a source has found.
pub type FunctionRef = Entry<dyn AnyFunction>;
/// A state that a source has found.
pub type StateRef = Entry<dyn AnyState>;

impl<T: ?Sized> Deref for Entry<T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Static(entry) => entry,
            Self::Found(entry) => entry,
        }
    }
}

/// The runner of a tree's own code, which supplies grains, pillar and renderers beside its modules.
pub trait CustomCode: ModuleSource {
    /// Returns the modules of an installed Salt, which are asked last.
    fn bridge(&self) -> &dyn ModuleSource;

    /// Fails unless an installed Salt has this renderer.
    fn check_renderer(&self, scope: &Scope, name: &str) -> Result<()>;

    /// Sends text or data through an installed renderer, whose named arguments are `options`.
    fn render_with(&self, scope: &Scope, name: &str, input: Value, options: Map) -> Result<Value>;

    /// Tells whether the tree has an sdb driver of this name.
    fn has_sdb(&self, scope: &Scope, driver: &str) -> Result<bool>;

    /// Calls `get` or `set` of an sdb driver of the tree's, or of an installed one.
    fn sdb(&self, scope: &Scope, driver: &str, function: &str, args: Args) -> Result<Value>;

    /// Tells whether the tree or an installed Salt may have this function, without running any of its code.
    fn may_have(&self, scope: &Scope, function: &str) -> bool;

    /// Makes the code of these environments visible, beside that of `base`.
    fn enter(&self, scope: &Scope, environments: Vec<Str>);

    /// Makes the code of the environments visible in which the top file gives the machine
    /// something.
    fn enter_top(&self, scope: &Scope);

    /// Fails if the tree's code cannot be listed.
    fn check(&self, scope: &Scope) -> Result<()>;

    /// Returns the layers of grains that the tree's code gives. `core` is all that this code sees.
    fn grains(&self, scope: &Scope, core: &dyn Fn() -> Map) -> Vec<Map>;

    /// Runs a source that is a program, and returns its data.
    fn render(
        &self,
        scope: &Scope,
        source: &Source,
        path: Option<&str>,
        variables: Map,
    ) -> Result<Value>;

    /// Calls the tree's external pillar of this name.
    fn ext_pillar(&self, scope: &Scope, name: &str, args: Args) -> Result<Value>;

    /// Calls the `top` of the tree's, or of an installed, module for `master_tops`.
    fn top(&self, scope: &Scope, name: &str, args: Args) -> Result<Value>;

    /// Forgets the grains, so that they are gathered again.
    fn forget_grains(&self, scope: &Scope);

    /// Forgets the modules that did not load, since a state may have installed what they lacked.
    fn forget_failures(&self, scope: &Scope);
}

/// A function that replaces the encrypted messages in data. If the flag is set, the data is a
/// document that is yet to be parsed.
pub type Decrypt = fn(&Scope, &Value, bool) -> Result<Value>;

/// The folders of the file roots that hold a tree's own code.
pub const CUSTOM_FOLDERS: [&str; 6] =
    ["_grains", "_modules", "_pillar", "_resources", "_states", "_utils"];

/// The folders whose code most jobs do not need. Each is read only when it is asked for.
pub const HOSTED_FOLDERS: [&str; 7] =
    ["_beacons", "_engines", "_renderers", "_returners", "_runners", "_sdb", "_tops"];

/// Tells whether a path in the file roots is a file of the code in [`HOSTED_FOLDERS`].
pub fn is_hosted_code(path: &str) -> bool {
    path.ends_with(".py")
        && path.split_once('/').is_some_and(|(top, _)| HOSTED_FOLDERS.contains(&top))
}

/// Tells whether a path in the file roots is a file of the tree's own code.
pub fn is_custom_code(path: &str) -> bool {
    let top = path.split_once('/').map(|(top, _)| top);
    path.ends_with(".py") && top.is_some_and(|top| CUSTOM_FOLDERS.contains(&top))
}

/// Lists the tree's own code in an environment, folder by folder.
pub fn list_custom_code(server: &(impl FileServer + ?Sized), saltenv: &str) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for folder in CUSTOM_FOLDERS {
        let files = server.list(saltenv, folder)?.files;
        all.extend(files.into_iter().filter(|path| is_custom_code(path)));
    }
    Ok(all)
}
