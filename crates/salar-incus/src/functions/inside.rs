use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use salar_data::{Arguments, FromValue, Map, Result, Str, Value, error, limits, map};
use salar_engine::fetch::Fetcher;
use salar_engine::{Call, Function};
use salar_host::Attributes;

use crate::client;
use crate::file::File;
use crate::place::Place;

/// Run a command in an instance, and return its `retcode`, `stdout` and `stderr`.
#[derive(Arguments)]
pub struct Exec {
    /// The instance.
    name: Str,
    /// Text for `/bin/sh -c`, or a list of a program and its arguments.
    #[arg(text)]
    command: Value,
    #[arg(flatten)]
    place: Place,
    /// The folder to run it in.
    cwd: Option<String>,
    /// Environment variables.
    #[arg(text)]
    env: Option<Map>,
    /// Its input.
    stdin: Option<Str>,
    /// By default, root.
    uid: Option<u32>,
    /// By default, the same number as `uid`.
    gid: Option<u32>,
    /// Kill it and fail after this long.
    #[arg(default = 3600)]
    timeout: Duration,
}

impl Function for Exec {
    fn call(self, cx: &Call) -> Result<Value> {
        let instance = self.place.instance(cx, &self.name)?;
        // The command line and YAML take the programs `true` and `false` for booleans.
        let word = |value: Value| match value {
            Value::Bool(flag) => Ok(flag.to_string()),
            other => String::from_value(other),
        };
        let argv = match self.command.as_list() {
            Some(words) => words.to_vec().into_iter().map(word).collect::<Result<_>>()?,
            None => vec!["/bin/sh".into(), "-c".into(), word(self.command)?],
        };
        let mut env = Vec::new();
        for (name, value) in self.env.unwrap_or_default().entries().iter() {
            env.push((String::from_value(name.clone())?, String::from_value(value.clone())?));
        }
        // The servers would run the command in `/` instead.
        self.cwd.as_ref().map(|folder| instance.read_dir(folder)).transpose()?;
        let exec =
            client::Exec { argv, env, cwd: self.cwd, uid: self.uid, gid: self.gid.or(self.uid) };
        let input = self.stdin.unwrap_or_default();
        let output = instance.spawn(&exec)?.finish(input.as_bytes(), self.timeout)?;
        cx.set_retcode(output.code);
        let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
        let stdout = text(&output.stdout);
        let stderr = text(&output.stderr);
        Ok(map! { "retcode" => output.code, "stdout" => stdout, "stderr" => stderr }.into())
    }
}

/// Write a file in an instance. A container need not be running.
#[derive(Arguments)]
pub struct FilePush {
    /// The instance.
    name: Str,
    #[arg(flatten)]
    file: File,
    #[arg(flatten)]
    place: Place,
    /// The environment of a `salt://` source.
    #[arg(default = "base")]
    saltenv: Str,
}

impl Function for FilePush {
    fn call(self, cx: &Call) -> Result<Value> {
        let instance = self.place.instance(cx, &self.name)?;
        let fetcher = Fetcher::for_call(cx, &self.saltenv);
        self.file.fetch(&fetcher)?.push(cx.host, &instance)?;
        self.file.forget(&fetcher).map(|()| true.into())
    }
}

/// Return the content of a file in an instance, or copy it to this machine.
#[derive(Arguments)]
pub struct FilePull {
    /// The instance.
    name: Str,
    /// The absolute path inside the instance. Links are followed there.
    path: Str,
    /// Write it to this path, and return that. Only its owner may write a new file, and it is
    /// no more readable than the original.
    dest: Option<PathBuf>,
    #[arg(flatten)]
    place: Place,
}

impl Function for FilePull {
    fn call(self, cx: &Call) -> Result<Value> {
        let (found, content) = self.place.instance(cx, &self.name)?.pull(&self.path)?;
        if let Some(dest) = self.dest {
            let mode = (!cx.host.exists(&dest)).then(|| found.mode & 0o755 & !cx.host.umask());
            cx.host_mut()?.write_from(
                &dest,
                content,
                Attributes { mode, ..Attributes::default() },
            )?;
            return Ok(dest.into());
        }
        let mut bytes = Vec::new();
        let read = content.take(limits::TEXT as u64 + 1).read_to_end(&mut bytes);
        limits::check_text(read.map_err(|cause| error!("cannot read {}: {cause}", self.path))?)?;
        Ok(String::from_utf8(bytes).map_or_else(|it| Value::bytes(it.into_bytes()), Value::from))
    }
}
