//! Where the output of one of Salt's commands goes.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use salar_config::Config;
use salar_data::{Context, Result};

use super::{Flags, Printer};
use crate::console::{self, ColorFlags, Paint};

#[derive(clap::Args)]
pub struct SinkFlags {
    #[command(flatten)]
    format: Flags,
    /// Write the output to this file
    #[arg(long, alias = "output-file", value_name = "FILE")]
    out_file: Option<PathBuf>,
    /// Add to that file
    #[arg(long, alias = "output-file-append", requires = "out_file")]
    out_file_append: bool,
    #[command(flatten)]
    color: ColorFlags,
}

impl SinkFlags {
    pub fn open(&self, config: &Config) -> Result<(Printer, Sink)> {
        self.color.install();
        let paint = if self.out_file.is_some() {
            Paint::for_file()
        } else {
            Paint::for_stream(&std::io::stdout())
        };
        let sink = Sink { path: self.out_file.clone(), append: self.out_file_append, paint };
        Ok((Printer::new(&self.format, config, paint)?, sink))
    }
}

/// The destination of a command's output: a file, or standard output.
pub struct Sink {
    path: Option<PathBuf>,
    append: bool,
    pub paint: Paint,
}

impl Sink {
    pub fn write(&mut self, text: &str) -> Result<()> {
        let Some(path) = &self.path else { return console::print(text) };
        let written = open_private(path, std::mem::replace(&mut self.append, true))
            .and_then(|mut file| file.write_all(text.as_bytes()).context(|| path.display()));
        // The function has run, and its result must not be lost.
        written.or_else(|error| console::print(text).and(Err(error)))
    }
}

/// Opens a file for output. A new file is private: results and logs may quote what the states
/// manage.
pub fn open_private(path: &Path, append: bool) -> Result<File> {
    let file = File::options()
        .create(true)
        .write(true)
        .append(append)
        .truncate(!append)
        .mode(0o600)
        .open(path);
    file.context(|| format!("cannot write to {}", path.display()))
}
