//! The functions that reach into a Pod.

use std::path::{Path, PathBuf};
use std::time::Duration;

use salar_data::{Arguments, Context, FromValue, Result, Str, Value, bail, error, limits, map};
use salar_engine::{Call, Function, inside_roots};
use salar_host::Attributes;

use crate::client::{Cluster, Ended, Execution, Plain, Target};
use crate::connection::Connect;

fn find(cx: &Call, connect: &Connect, namespace: &str, name: &str) -> Result<(Cluster, Target)> {
    let cluster = connect.cluster(cx)?;
    let pod = Target::new(cluster.resource(Some("v1"), "Pod")?, Some(namespace), name)?;
    Ok((cluster, pod))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Returns the output of `tar`, and fails if it did.
fn of_tar(ended: Ended) -> Result<Vec<u8>> {
    match ended.code {
        Some(0) => Ok(ended.stdout),
        Some(code) => {
            bail!("`tar` in the Pod ended with status {code}: {}", text(&ended.stderr).trim())
        }
        None => bail!("the copy did not end within its `timeout`"),
    }
}

/// Return what a container has printed.
#[derive(Arguments)]
pub struct Logs {
    /// The Pod.
    name: Str,
    /// Its namespace.
    #[arg(default = "default")]
    namespace: Str,
    /// Needed if it has several.
    container: Option<Str>,
    /// That of its last run, before a restart.
    #[arg(default)]
    previous: bool,
    /// Only that of so many last seconds.
    since_seconds: Option<u32>,
    /// Only so many last lines.
    tail_lines: Option<u32>,
    /// Start each line with its time.
    #[arg(default)]
    timestamps: bool,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for Logs {
    fn call(self, cx: &Call) -> Result<Value> {
        let (cluster, pod) = find(cx, &self.connect, &self.namespace, &self.name)?;
        let options = [
            ("container", self.container.map(|it| it.to_string())),
            ("previous", Some(self.previous.to_string())),
            ("sinceSeconds", self.since_seconds.map(|it| it.to_string())),
            ("tailLines", self.tail_lines.map(|it| it.to_string())),
            ("timestamps", Some(self.timestamps.to_string())),
        ];
        Ok(cluster.log(&pod, &options).plain()?.into())
    }
}

/// Run a command in a Pod, and return its `stdout`, `stderr` and `retcode`.
#[derive(Arguments)]
pub struct Exec {
    /// The Pod.
    name: Str,
    /// Text for `/bin/sh -c`, or a list of a program and its arguments.
    #[arg(text)]
    command: Value,
    /// Its namespace.
    #[arg(default = "default")]
    namespace: Str,
    /// Needed if it has several.
    container: Option<Str>,
    /// Its input.
    stdin: Option<Str>,
    /// Give it a terminal, which joins its two outputs.
    #[arg(default)]
    tty: bool,
    /// After this, `retcode` is -1 and the command may still be running.
    #[arg(default = 60)]
    timeout: Duration,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for Exec {
    fn call(self, cx: &Call) -> Result<Value> {
        let (cluster, pod) = find(cx, &self.connect, &self.namespace, &self.name)?;
        // The command line and YAML take the programs `true` and `false` for booleans.
        let word = |value: Value| {
            value
                .as_bool()
                .map_or_else(|| String::from_value(value.clone()), |flag| Ok(flag.to_string()))
        };
        let argv = match self.command.as_list() {
            Some(words) => words.to_vec().into_iter().map(word).collect::<Result<_>>()?,
            None => vec!["/bin/sh".into(), "-c".into(), word(self.command)?],
        };
        let input = self.stdin.as_deref().map(str::as_bytes);
        let how = Execution {
            argv,
            container: self.container.as_deref(),
            input,
            tty: self.tty,
            timeout: self.timeout,
        };
        let Ended { stdout, stderr, code } = cluster.execute(&pod, &how)?;
        let note = if code.is_none() {
            "\nThe time ran out, and the command may still be running.\n"
        } else {
            ""
        };
        cx.set_retcode(code.unwrap_or(-1));
        Ok(map! { "stdout" => text(&stdout), "stderr" => text(&stderr) + note, "retcode" => code.unwrap_or(-1) }.into())
    }
}

/// Copy a file or a folder into a folder of a Pod, which needs `sh` and `tar`.
#[derive(Arguments)]
pub struct CopyTo {
    /// The Pod.
    name: Str,
    /// The path on this machine.
    src_path: PathBuf,
    /// The folder in the Pod.
    dst_path: String,
    /// Its namespace.
    #[arg(default = "default")]
    namespace: Str,
    /// Needed if it has several.
    container: Option<Str>,
    /// How long the copy may take.
    #[arg(default = 600)]
    timeout: Duration,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for CopyTo {
    fn call(self, cx: &Call) -> Result<Value> {
        let (cluster, pod) = find(cx, &self.connect, &self.namespace, &self.name)?;
        let source = cx.host.real_path(&self.src_path);
        let name = Path::new(
            self.src_path
                .file_name()
                .or(source.file_name())
                .ok_or_else(|| error!("the root cannot be copied"))?,
        );
        let mut paths = vec![source.clone()];
        if cx.host.is_dir(&source) {
            paths.extend(cx.host.walk(&source)?.into_iter().map(|entry| entry.path));
        }
        let mut archive = tar::Builder::new(Vec::new());
        archive.follow_symlinks(false);
        for path in paths {
            let size = cx.host.lstat(&path)?.map_or(0, |it| it.len() as usize);
            limits::check_text(archive.get_ref().len() + size)?;
            let inside: PathBuf =
                name.join(path.strip_prefix(&source).unwrap_or(&path)).components().collect();
            archive
                .append_path_with_name(&path, inside)
                .context(|| format!("cannot read {}", path.display()))?;
        }
        let archive = archive.into_inner().context(|| "cannot make the archive")?;
        // A runtime may lose the status of a command that ends before its input does, or never report it.
        let script =
            r#"tar xf - -C "$1"; status=$?; cat >/dev/null; echo "$status"; exit "$status""#;
        let argv = ["sh", "-c", script, "sh", &self.dst_path].map(String::from).into();
        let how = Execution {
            argv,
            container: self.container.as_deref(),
            input: Some(&archive),
            tty: false,
            timeout: self.timeout,
        };
        if of_tar(cluster.execute(&pod, &how)?)? != b"0\n" {
            bail!("the Pod did not confirm the copy");
        }
        Ok(map! { "retcode" => 0 }.into())
    }
}

/// Copy a file or a folder from a Pod, which needs `tar`, into a folder of this machine. Links and special files are left out.
#[derive(Arguments)]
pub struct CopyFrom {
    /// The Pod.
    name: Str,
    /// The path in the Pod.
    src_path: String,
    /// The folder on this machine.
    dst_path: PathBuf,
    /// Its namespace.
    #[arg(default = "default")]
    namespace: Str,
    /// Needed if it has several.
    container: Option<Str>,
    /// How long the copy may take.
    #[arg(default = 600)]
    timeout: Duration,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for CopyFrom {
    fn call(self, cx: &Call) -> Result<Value> {
        let (cluster, pod) = find(cx, &self.connect, &self.namespace, &self.name)?;
        if !cx.host.is_dir(&self.dst_path) {
            bail!("{} is not a folder", self.dst_path.display());
        }
        let source = Path::new(&self.src_path);
        let name = source.file_name().ok_or_else(|| error!("`{}` names no file", self.src_path))?;
        let folder = source
            .parent()
            .map(Path::to_string_lossy)
            .filter(|it| !it.is_empty())
            .unwrap_or(".".into());
        let argv = ["tar", "cf", "-", "-C", &folder, &format!("./{}", name.display())]
            .map(String::from)
            .into();
        let how = Execution {
            argv,
            container: self.container.as_deref(),
            input: None,
            tty: false,
            timeout: self.timeout,
        };
        let (archive, host) = (of_tar(cluster.execute(&pod, &how)?)?, cx.host_mut()?);
        let unreadable = || "cannot read what the Pod sent";
        for entry in tar::Archive::new(&archive[..]).entries().context(unreadable)? {
            let entry = entry.context(unreadable)?;
            let named = entry.path().context(unreadable)?.to_string_lossy().into_owned();
            // The Pod is not trusted to send only what was asked for.
            let Some(inside) = inside_roots(&named).filter(|path| path.starts_with(name)) else {
                bail!("the Pod sent {named}, which was not asked for");
            };
            let (path, kind) = (self.dst_path.join(inside), entry.header().entry_type());
            if kind.is_dir() {
                let mode = entry.header().mode().unwrap_or(0o700) & 0o755 & !host.umask();
                host.mkdirs(path, Attributes::mode(mode | 0o700))?;
            } else if kind.is_file() {
                let mode = (!host.exists(&path))
                    .then(|| entry.header().mode().unwrap_or(0o600) & 0o755 & !host.umask());
                host.write_from(path, entry, Attributes { mode, ..Attributes::default() })?;
            } else if path == self.dst_path.join(name) {
                bail!("{} is neither a file nor a folder", self.src_path);
            } else {
                log::warn!("{named} is left out, since it is neither a file nor a folder");
            }
        }
        Ok(map! { "retcode" => 0 }.into())
    }
}
