//! The functions that run `gzip`, `tar`, `zip` and their like.

use std::path::{Path, PathBuf};

use salar_data::{Args, Arguments, FromValue, Result, Str, Value, bail, glob};
use salar_engine::{Call, Function};

use crate::support::arguments::{Operand, Several};

#[derive(Arguments)]
struct Running {
    /// The engine that renders the command line first.
    template: Option<Str>,
    /// The user to run it as.
    runas: Option<Str>,
}

impl Running {
    /// Runs a program, and returns the lines that it has printed.
    fn lines(self, cx: &Call, argv: Vec<String>, cwd: Option<PathBuf>) -> Result<Value> {
        cx.before_change()?;
        let program = argv[0].clone();
        let args = Args::new()
            .arg(argv)
            .with("cwd", cwd)
            .with("template", self.template)
            .with("runas", self.runas);
        let ran = cx.call_built_in(
            "cmd.run_all",
            args.with("python_shell", false).with("redirect_stderr", true),
        )?;
        let printed = ran.get("stdout").unwrap_or_default().to_str();
        if ran.get("retcode").is_some_and(|code| code.is_truthy()) {
            bail!("`{program}` failed: {printed}");
        }
        Ok(printed.lines().collect())
    }
}

fn words(text: Option<&str>) -> impl Iterator<Item = String> {
    text.unwrap_or_default().split_whitespace().map(String::from)
}

/// Compress a file in its place with `gzip`, or with `gunzip` undo that. Returns the lines that the program printed.
#[derive(Arguments)]
pub struct Gzip<const PACKS: bool> {
    /// The file. `gunzip` calls it `gzipfile`.
    #[arg(alias = "gzipfile")]
    sourcefile: String,
    #[arg(flatten)]
    running: Running,
    /// Options for the program, such as `-9 -k`.
    options: Option<Str>,
}

impl<const PACKS: bool> Function for Gzip<PACKS> {
    fn call(self, cx: &Call) -> Result<Value> {
        let program = words(Some(if PACKS { "gzip" } else { "gunzip" }));
        let argv =
            program.chain(words(self.options.as_deref())).chain(["--".into(), self.sourcefile]);
        self.running.lines(cx, argv.collect(), None)
    }
}

/// Run `tar`, and return the lines that it printed.
#[derive(Arguments)]
pub struct Tar {
    /// Its options, the last of which is `f`, as in `czf`.
    options: Str,
    /// The archive.
    tarfile: String,
    /// The paths to pack or unpack, as a list or with commas between them. They may have wildcards.
    #[arg(default)]
    sources: Several<Str>,
    /// The folder to unpack into.
    dest: Option<String>,
    /// The folder to run it in.
    cwd: Option<PathBuf>,
    #[arg(flatten)]
    running: Running,
}

/// Returns the paths that each pattern matches, as a program in `cwd` must be given them, or else the pattern itself.
pub fn expand(cx: &Call, patterns: &[Str], cwd: Option<&Path>) -> Vec<String> {
    let one = |pattern: &Str| {
        let base = cwd.filter(|_| !pattern.starts_with('/')).unwrap_or(Path::new(""));
        let found = if glob::has_wildcard(pattern) {
            cx.host.glob(&base.join(&**pattern).to_string_lossy())
        } else {
            Vec::new()
        };
        let spelt =
            |path: &PathBuf| path.strip_prefix(base).unwrap_or(path).to_string_lossy().into_owned();
        if found.is_empty() { vec![pattern.to_string()] } else { found.iter().map(spelt).collect() }
    };
    patterns.iter().flat_map(one).collect()
}

/// Cuts a list as `trim_output` asks.
pub fn trimmed<T: Into<Value>>(names: Vec<T>, limit: &Value) -> Result<Value> {
    let count = match limit {
        Value::Bool(true) => 100,
        Value::Bool(false) | Value::None => usize::MAX,
        number => usize::from_value(number.clone())?,
    };
    let note = (names.len() > count).then(|| format!("List trimmed after {count} files.").into());
    Ok(names.into_iter().take(count).map(Into::into).chain(note).collect())
}

crate::support::functions! {
    /// Make an archive with `zip` (`cmd_zip`) or `rar`, and return the lines that the program printed.
    Pack<IS_RAR>(cx) {
        /// The archive. `rar` calls it `rarfile`.
        #[arg(alias = "rarfile")]
        zip_file: Operand,
        /// The paths to pack, as a list or with commas between them. They may have wildcards.
        sources: Several<Str>,
        #[arg(flatten)]
        running: Running,
        /// The folder to run it in.
        cwd: Option<PathBuf>,
    } => {
        let start = words(Some(if IS_RAR { "rar a -idp" } else { "zip -r" })).chain([zip_file.to_string(), "--".into()]);
        running.lines(cx, start.chain(expand(cx, &sources.0, cwd.as_deref())).collect(), cwd)?
    };

    /// Unpack an archive with `unzip` (`cmd_unzip`) or `unrar`, and return the lines that the program printed.
    #[arg(refuse(password = "it would be on the command line; use `archive.unzip`"))]
    Unpack<IS_RAR>(cx) {
        /// The archive. `unrar` calls it `rarfile`.
        #[arg(alias = "rarfile")]
        zip_file: Operand,
        /// The folder to unpack into.
        dest: Operand,
        /// The names to leave out.
        #[arg(default)]
        excludes: Several<Operand>,
        /// Options for the program.
        options: Option<Str>,
        #[arg(flatten)]
        running: Running,
        /// Return no more than this many lines, or 100 if it is true.
        #[arg(default)]
        trim_output: Value,
    } => {
        let mut argv: Vec<_> = words(Some(if IS_RAR { "unrar x -idp" } else { "unzip" })).chain(words(options.as_deref())).collect();
        if IS_RAR {
            argv.extend(excludes.0.iter().map(|it| format!("-x{it}")).chain([zip_file.to_string(), format!("{dest}/")]));
        } else {
            argv.extend([zip_file.to_string(), "-d".into(), dest.to_string()]);
            argv.extend(excludes.0.iter().flat_map(|it| ["-x".into(), it.to_string()]));
        }
        trimmed(running.lines(cx, argv, None)?.one_or_many(), &trim_output)?
    };
}

impl Function for Tar {
    fn call(self, cx: &Call) -> Result<Value> {
        if self.options.trim().is_empty() {
            bail!("`options` is empty");
        }
        let mut argv: Vec<_> = words(Some("tar")).chain(words(Some(&self.options))).collect();
        argv.push(self.tarfile.clone());
        argv.extend(self.dest.iter().flat_map(|dest| ["-C".into(), dest.clone()]));
        argv.push("--".into());
        argv.extend(expand(cx, &self.sources.0, self.cwd.as_deref()));
        self.running.lines(cx, argv, self.cwd)
    }
}
