//! Functions that read and search a file's content.

use std::os::unix::fs::FileTypeExt;

use salar_data::regex::{Flags, Pattern};
use salar_data::{Args, Arguments, Context, Result, Str, Value, bail, error, glob, limits, shell};
use salar_engine::{Call, Function};

use crate::file::content::Content;
use crate::file::document::Document;
use crate::file::path::UserPath;
use crate::file::replace::{RegexFlags, search};

/// Return what a file holds.
#[derive(Arguments)]
pub struct Read {
    /// The file.
    path: UserPath,
    /// Return bytes rather than text.
    #[arg(default)]
    binary: bool,
}

impl Function for Read {
    fn call(self, cx: &Call) -> Result<Value> {
        let bytes = cx.host.read(&self.path)?.ok_or_else(|| self.path.absent())?;
        if self.binary {
            return Ok(Value::bytes(bytes));
        }
        let error = || error!("{} is not UTF-8 text", self.path).hint("set `binary=True`");
        String::from_utf8(bytes).map(Value::from).map_err(|_| error())
    }
}

/// Return some of a file's bytes.
#[derive(Arguments)]
pub struct SeekRead {
    /// The file.
    path: UserPath,
    /// How many bytes to read at most.
    size: u64,
    /// How many bytes to skip first.
    offset: u64,
}

impl Function for SeekRead {
    fn call(self, cx: &Call) -> Result<Value> {
        use std::io::{Read, Seek, SeekFrom};
        let mut file = cx.host.open(&self.path)?;
        let mut bytes = Vec::new();
        let size = self.size.min(limits::TEXT as u64 + 1);
        file.seek(SeekFrom::Start(self.offset))
            .and_then(|_| file.take(size).read_to_end(&mut bytes))
            .context(|| format!("cannot read {}", self.path))?;
        limits::check_text(bytes.len()).map(|()| Value::bytes(bytes))
    }
}

/// Return whether a regular expression matches anywhere in a file.
#[derive(Arguments)]
pub struct Search {
    /// The file.
    path: UserPath,
    /// A regular expression, in Python's syntax.
    pattern: Str,
    /// Flags of Python's `re`, by name or as their sum. 8 is `MULTILINE`.
    #[arg(default = 8)]
    flags: RegexFlags,
    /// Has no effect: the pattern always sees the whole file.
    #[arg(name = "bufsize")]
    _bufsize: Option<Value>,
    /// Return false when the file does not exist.
    #[arg(default)]
    ignore_if_missing: bool,
    /// Add the flag `MULTILINE`.
    #[arg(default)]
    multiline: bool,
}

impl Function for Search {
    fn call(self, cx: &Call) -> Result<Value> {
        let flags = self.flags.0 | Flags::MULTILINE.when(self.multiline);
        match Document::find(cx.host, &self.path, None)? {
            Some(mut document) => {
                document.expose_line_ends_to(&self.pattern);
                search(&document.text, &self.pattern, flags).map(Value::from)
            }
            None if self.ignore_if_missing => Ok(false.into()),
            None => Err(self.path.absent()),
        }
    }
}

/// Tests a file's text. What is not a file holds nothing.
fn holds(cx: &Call, path: &UserPath, test: impl FnOnce(&str) -> Result<bool>) -> Result<Value> {
    let text = if cx.host.is_file(path) { cx.host.read_lossy(path)? } else { None };
    text.map_or(Ok(false), |text| test(&text)).map(Value::from)
}

/// Return whether a file holds some text.
#[derive(Arguments)]
pub struct Contains {
    /// The file.
    path: UserPath,
    /// The text. White space around it is disregarded.
    text: Str,
}

impl Function for Contains {
    fn call(self, cx: &Call) -> Result<Value> {
        holds(cx, &self.path, |text| Ok(text.contains(self.text.trim())))
    }
}

/// Return whether a regular expression matches in a line of a file.
#[derive(Arguments)]
pub struct ContainsRegex {
    /// The file.
    path: UserPath,
    /// A regular expression, in Python's syntax.
    regex: Str,
    /// Characters to take off the start of each line first.
    #[arg(default)]
    lchar: Str,
}

impl Function for ContainsRegex {
    fn call(self, cx: &Call) -> Result<Value> {
        let pattern = Pattern::new(&self.regex, Flags::NONE)?;
        holds(cx, &self.path, |text| {
            let lines = text.split_inclusive('\n');
            let mut found = lines
                .map(|line| pattern.is_found(line.trim_start_matches(|c| self.lchar.contains(c))));
            found.find(|found| !matches!(found, Ok(false))).unwrap_or(Ok(false))
        })
    }
}

/// Return whether the whole of a file matches a shell pattern.
#[derive(Arguments)]
pub struct ContainsGlob {
    /// The file.
    path: UserPath,
    /// The pattern, such as `*word*`.
    glob_expr: Str,
}

impl Function for ContainsGlob {
    fn call(self, cx: &Call) -> Result<Value> {
        holds(cx, &self.path, |text| Ok(glob::matches(&self.glob_expr, text)))
    }
}

/// Run `grep`, and return what `cmd.run_all` does.
#[derive(Arguments)]
pub struct Grep {
    /// The file, or a shell pattern for several.
    path: UserPath,
    /// What to look for.
    pattern: Str,
    /// Options of `grep`, one an argument.
    #[arg(rest)]
    opts: Vec<Str>,
}

impl Function for Grep {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut argv = vec![Value::from("grep")];
        for option in &self.opts {
            match &shell::split(option)?[..] {
                [] => {}
                [word] => argv.push(word.into()),
                _ => bail!("give each word of `{option}` as an argument of its own"),
            }
        }
        argv.extend(["-e".into(), self.pattern.into(), "--".into()]);
        let files = cx.host.glob(self.path.text());
        for file in &files {
            if cx.host.stat(file)?.is_some_and(|found| found.file_type().is_fifo()) {
                bail!("{} is a named pipe, not a regular file", file.display());
            }
        }
        argv.extend(files.iter().map(Value::from));
        argv.extend(files.is_empty().then(|| self.path.text().into()));
        cx.call("cmd.run_all", Args::new().arg(argv).with("python_shell", false))
    }
}

/// Return the unified diff of two files, or empty text when they are the same.
#[derive(Arguments)]
pub struct GetDiff {
    /// The old file: a path or an address.
    file1: Str,
    /// The new file: a path or an address.
    file2: Str,
    /// The environment of `salt://` addresses.
    #[arg(default = "base")]
    saltenv: Str,
    /// Name the files in the header.
    #[arg(default = true)]
    show_filenames: bool,
}

impl Function for GetDiff {
    fn call(self, cx: &Call) -> Result<Value> {
        let fetcher = crate::fetch::Fetcher::for_call(cx, &self.saltenv);
        let locate = |source| fetcher.file(&fetcher.origin(source)?, &Default::default());
        let (old, new) = (locate(&self.file1)?, locate(&self.file2)?);
        let header = format!("--- {}\n+++ {}\n", old.display(), new.display());
        let new = Content::File(new);
        if new.is_held_by(cx.host, &old)? {
            return Ok("".into());
        }
        let diff = new.diff_from(cx.host, &Content::File(old))?;
        Ok(if self.show_filenames { diff.replacen("--- \n+++ \n", &header, 1) } else { diff }
            .into())
    }
}
