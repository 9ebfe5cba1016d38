//! The log of a master, a minion and its jobs: one line of `key=value` fields for each message.

use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use log::LevelFilter;
use salar_config::ProcessSettings;
use salar_data::secrets::fit_to_log;
use salar_data::{Result, Severity, time};
use salar_engine::{Event, Observer};
use salar_fleet::{FIELDS, quoted};

use crate::console;
use crate::jobs::Log;
use crate::logging;
use crate::output::open_private;

struct DaemonLog {
    console: LevelFilter,
    file: Option<(PathBuf, LevelFilter)>,
    file_failed: AtomicBool,
    /// Fields for every line.
    context: String,
}

/// Logs to standard error and to `log_file`.
pub fn start(settings: &ProcessSettings, context: String) -> Result<()> {
    static LOG: OnceLock<DaemonLog> = OnceLock::new();
    let console = logging::level(&settings.log_level)?;
    let of_file = settings.log_level_logfile.as_deref().map_or(Ok(console), logging::level)?;
    let file = settings.log_file.clone().map(|path| (path, of_file));
    log::set_max_level(file.as_ref().map_or(console, |(_, level)| console.max(*level)));
    // It fails only if a logger is there already.
    let _ = log::set_logger(LOG.get_or_init(|| DaemonLog {
        console,
        file,
        file_failed: AtomicBool::new(false),
        context,
    }));
    Ok(())
}

impl log::Log for DaemonLog {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.level() <= self.console
    }

    fn log(&self, record: &log::Record) {
        if !salar_engine::may_log(record.metadata()) {
            return;
        }
        let text = fit_to_log(record.args().to_string());
        let fields =
            if record.target() == FIELDS { text } else { format!("msg={}", quoted(&text)) };
        let time = time::strftime(&time::now_utc(), "%Y-%m-%dT%H:%M:%S.%fZ").unwrap_or_default();
        let line = format!(
            "time={time} level={} {fields}{}\n",
            record.level().as_str().to_lowercase(),
            self.context
        );
        if self.enabled(record.metadata()) {
            console::print_error(&line);
        }
        let Some((path, _)) = self.file.as_ref().filter(|(_, level)| record.level() <= *level)
        else {
            return;
        };
        // It is opened for each line, so that it can be rotated.
        let open = || {
            let folder = path.parent().filter(|_| path.is_absolute());
            folder.and_then(|folder| std::fs::create_dir_all(folder).ok());
            open_private(path, true)
        };
        let written = open_private(path, true)
            .or_else(|_| open())
            .is_ok_and(|mut file| file.write_all(line.as_bytes()).is_ok());
        if !written && !self.file_failed.swap(true, Ordering::Relaxed) {
            let path = path.to_string_lossy();
            console::print_error(&format!(
                "time={time} level=warn msg=\"the log file cannot be written\" file={}\n",
                quoted(&path)
            ));
        }
    }

    fn flush(&self) {}
}

/// Puts what a run has to say into the log.
pub struct DaemonObserver;

impl Observer for DaemonObserver {
    fn observe(&self, depth: usize, event: Event) {
        match event {
            Event::Problem(Severity::Warning, problem) => log::warn!("{problem}"),
            Event::Problem(_, problem) => log::error!("{problem}"),
            other => Log.observe(depth, other),
        }
    }
}
