use salar_data::{Arguments, Result, Str, Value, map};
use salar_engine::{Call, Function};

use super::kernel::{Kernel, canonical};
use crate::support::arguments::{Line, Word, check_word};

fn kernel<'a>(cx: &'a Call) -> Kernel<'a> {
    Kernel { scope: cx, host: cx.host }
}

/// List the modules that the running kernel has on disk or built in.
#[derive(Arguments)]
pub struct Available;

impl Function for Available {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(kernel(cx).available()?.into_iter().collect())
    }
}

/// Tell whether a module is loaded (`kmod.is_loaded`), or could be (`kmod.check_available`).
#[derive(Arguments)]
pub struct Is<const LOADED: bool> {
    /// The module.
    #[arg(name = "mod")]
    module: Str,
}

impl<const LOADED: bool> Function for Is<LOADED> {
    fn call(self, cx: &Call) -> Result<Value> {
        let names = if LOADED { kernel(cx).loaded()? } else { kernel(cx).available()? };
        Ok(names.contains(&canonical(&self.module)).into())
    }
}

/// List the loaded modules, each with its `module`, `size`, `depcount` and `deps`.
#[derive(Arguments)]
pub struct Lsmod;

impl Function for Lsmod {
    fn call(self, cx: &Call) -> Result<Value> {
        let describe = |row: Vec<String>| {
            let [module, size, count, users @ ..] = &row[..] else { return None };
            let users: Value = users.iter().take(1).flat_map(|users| users.split(',')).collect();
            Some(map! { "size" => size, "module" => module, "depcount" => count, "deps" => users })
        };
        Ok(kernel(cx).table()?.into_iter().filter_map(describe).collect())
    }
}

/// List the names of the loaded modules.
#[derive(Arguments)]
pub struct ModList {
    /// List those that `persist` has set to be loaded at boot instead.
    #[arg(default)]
    only_persist: bool,
}

impl Function for ModList {
    fn call(self, cx: &Call) -> Result<Value> {
        let names =
            if self.only_persist { kernel(cx).persistent()? } else { kernel(cx).loaded()? };
        Ok(names.into_iter().collect())
    }
}

/// Load a module, and list all that were loaded for it.
#[derive(Arguments)]
pub struct Load {
    /// The module, perhaps followed by its parameters.
    #[arg(name = "mod")]
    module: Line,
    /// Load it at boot too.
    #[arg(default)]
    persist: bool,
}

impl Function for Load {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut words = self.module.split_whitespace();
        let (name, parameters) = (words.next().unwrap_or_default(), words.collect::<Vec<_>>());
        parameters.iter().chain([&name]).try_for_each(|word| check_word(word))?;
        Ok(kernel(cx).load(&cx.host_mut()?, name, &parameters, self.persist)?.into_iter().collect())
    }
}

/// Unload a module, and list all that went.
#[derive(Arguments)]
pub struct Remove {
    /// The module.
    #[arg(name = "mod")]
    module: Word,
    /// No longer load it at boot.
    #[arg(default)]
    persist: bool,
    /// With `persist`, turn its line into a comment. Otherwise the line is emptied.
    #[arg(default = true)]
    comment: bool,
}

impl Function for Remove {
    fn call(self, cx: &Call) -> Result<Value> {
        let gone = kernel(cx).remove(&cx.host_mut()?, &self.module, self.persist, self.comment)?;
        Ok(gone.into_iter().collect())
    }
}
