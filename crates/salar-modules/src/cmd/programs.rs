use salar_data::{Arguments, Result, Value};
use salar_engine::{Call, Function};

use super::functions::finish;
use super::options::{Line, Options};
use super::script::stage;

/// Return the path of a program, or null.
#[derive(Arguments)]
pub struct Which {
    /// Its name.
    cmd: String,
}

impl Function for Which {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(cx.host.which(&self.cmd).into())
    }
}

/// Return the path of the first of these programs that is installed, or null.
#[derive(Arguments)]
pub struct WhichBin {
    /// Their names.
    cmds: Vec<String>,
}

impl Function for WhichBin {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.cmds.iter().find_map(|name| cx.host.which(name)).into())
    }
}

/// Return whether a program is installed.
#[derive(Arguments)]
pub struct HasExec {
    /// Its name.
    cmd: String,
}

impl Function for HasExec {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(cx.host.which(&self.cmd).is_some().into())
    }
}

/// Return the shells that `/etc/shells` lists.
#[derive(Arguments)]
pub struct Shells;

impl Function for Shells {
    fn call(self, cx: &Call) -> Result<Value> {
        let text = cx.host.read_lossy("/etc/shells")?.unwrap_or_default();
        Ok(text
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .collect())
    }
}

/// Give code to an interpreter. `cmd.exec_code` returns the output, and `cmd.exec_code_all` what `cmd.run_all` does.
#[derive(Arguments)]
pub struct ExecCode<const ALL: bool> {
    /// The interpreter.
    lang: String,
    /// The code.
    code: String,
    #[arg(flatten)]
    options: Options,
    /// Arguments for the code.
    args: Vec<String>,
}

impl<const ALL: bool> Function for ExecCode<ALL> {
    fn call(self, cx: &Call) -> Result<Value> {
        let file = stage(cx.host, &self.options, &cx.host.temp_dir(), "", self.code.as_bytes())?;
        let words =
            [self.lang, file.path().to_string_lossy().into_owned()].into_iter().chain(self.args);
        let finished = finish(cx, &Line::Words(words.collect()), &self.options)?;
        Ok(if ALL { finished.to_map().into() } else { finished.stdout.into() })
    }
}
