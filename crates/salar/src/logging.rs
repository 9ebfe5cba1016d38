//! The log of a command that ends. That of a daemon is in `daemon_log.rs`.

use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use log::{Level, LevelFilter};
use salar_data::secrets::{Secrets, fit_to_log};
use salar_data::{Result, bail};

use crate::console::{defused, print_error};

/// Reads one of Salt's log levels.
pub fn level(name: &str) -> Result<LevelFilter> {
    Ok(match name.to_lowercase().as_str() {
        "quiet" | "critical" => LevelFilter::Off,
        "error" => LevelFilter::Error,
        "warning" | "warn" => LevelFilter::Warn,
        "info" => LevelFilter::Info,
        "profile" | "debug" => LevelFilter::Debug,
        "trace" | "garbage" | "all" => LevelFilter::Trace,
        other => bail!(
            "`{other}` is not a log level: use quiet, critical, error, warning, info, debug or trace"
        ),
    })
}

/// Keeps the secrets of a command's configuration or job alive, so that the error with which the
/// command ends hides them too.
pub fn hide_until_exit(secrets: &Secrets) {
    std::mem::forget(secrets.clone());
}

struct Logger {
    console: LevelFilter,
    file: Option<(std::fs::File, LevelFilter)>,
    file_failed: AtomicBool,
}

/// Sends the log to standard error, and perhaps to a file as well.
pub fn start(console: LevelFilter, file: Option<(std::fs::File, LevelFilter)>) {
    static LOGGER: OnceLock<Logger> = OnceLock::new();
    let most = file.as_ref().map_or(console, |(_, level)| console.max(*level));
    if log::set_logger(LOGGER.get_or_init(|| Logger {
        console,
        file,
        file_failed: AtomicBool::new(false),
    }))
    .is_ok()
    {
        log::set_max_level(most);
    }
}

/// Tells whether the log on standard error takes messages of this level.
pub fn shows(level: Level) -> bool {
    log::logger().enabled(&log::Metadata::builder().level(level).build())
}

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.level() <= self.console
    }

    fn log(&self, record: &log::Record) {
        if !salar_engine::may_log(record.metadata()) {
            return;
        }
        let level = if record.level() == Level::Warn { "WARNING" } else { record.level().as_str() };
        let line = format!("[{level:<8}] {}\n", defused(&fit_to_log(record.args().to_string())));
        if self.enabled(record.metadata()) {
            print_error(&line);
        }
        if let Some((file, _)) = self.file.as_ref().filter(|(_, level)| record.level() <= *level) {
            let time = salar_data::time::strftime(&salar_data::time::now(), "%Y-%m-%d %H:%M:%S")
                .unwrap_or_default();
            if let Err(error) = (&*file).write_all(format!("{time} {line}").as_bytes())
                && !self.file_failed.swap(true, Ordering::Relaxed)
            {
                print_error(&format!("warning: cannot write to the log file: {error}\n"));
            }
        }
    }

    fn flush(&self) {}
}
