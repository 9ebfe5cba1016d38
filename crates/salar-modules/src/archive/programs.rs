//! The functions that run `gzip`, `gunzip` and `tar`.

use std::path::PathBuf;

use salar_data::{Args, Arguments, Result, Str, Value, bail, glob};
use salar_engine::{Call, Function};

use crate::support::arguments::Several;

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

impl Tar {
    /// Returns the paths that a pattern matches, as tar must be given them, or else the pattern itself.
    fn expand(&self, cx: &Call, pattern: &str) -> Vec<String> {
        let base = self.cwd.clone().filter(|_| !pattern.starts_with('/')).unwrap_or_default();
        let found = if glob::has_wildcard(pattern) {
            cx.host.glob(&base.join(pattern).to_string_lossy())
        } else {
            Vec::new()
        };
        let spelt = |path: &PathBuf| {
            path.strip_prefix(&base).unwrap_or(path).to_string_lossy().into_owned()
        };
        if found.is_empty() { vec![pattern.into()] } else { found.iter().map(spelt).collect() }
    }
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
        argv.extend(self.sources.0.iter().flat_map(|it| self.expand(cx, it)));
        self.running.lines(cx, argv, self.cwd)
    }
}
