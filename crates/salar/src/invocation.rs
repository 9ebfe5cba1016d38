//! The flags that all of Salt's commands share: the configuration and the log.

use std::path::PathBuf;

use salar_data::{Map, Result};
use salar_host::Host;

use crate::config::{self, Role};
use crate::logging;
use crate::output::open_private;

#[derive(clap::Args)]
pub struct Invocation {
    /// The folder of the configuration [default: /etc/salt]
    #[arg(short = 'c', long, value_name = "DIR", env = "SALT_CONFIG_DIR")]
    config_dir: Option<PathBuf>,
    /// How much to log: quiet, critical, error, warning, info, debug or trace
    #[arg(short = 'l', long, value_name = "LEVEL")]
    log_level: Option<String>,
    /// Also log to this file
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
    /// How much to log to that file
    #[arg(long, value_name = "LEVEL")]
    log_file_level: Option<String>,
}

impl Invocation {
    /// For when no flag names the configuration folder.
    pub fn prefer_folder(&mut self, folder: PathBuf) {
        self.config_dir.get_or_insert(folder);
    }

    /// The configuration, with these flags laid over it.
    pub fn configuration(&self, host: &Host, role: Role) -> Result<Map> {
        let opts = config::load(host, config::folder(host, self.config_dir.as_deref())?, role)?;
        if let Some(level) = &self.log_level {
            opts.insert("log_level", level);
        }
        if let Some(file) = &self.log_file {
            opts.insert("log_file", std::path::absolute(file).unwrap_or(file.clone()));
        }
        if let Some(level) = &self.log_file_level {
            opts.insert("log_level_logfile", level);
        }
        Ok(opts)
    }

    /// Loads the configuration and starts the log of a command that is no daemon. The log goes to a
    /// file only if the flag names one.
    pub fn begin(&self, host: &Host, role: Role) -> Result<Map> {
        let opts = self.configuration(host, role)?;
        let name = opts.get("log_level").unwrap_or_default().to_string();
        if self.log_file.is_none() && self.log_file_level.is_some() {
            salar_data::bail!("--log-file-level needs --log-file");
        }
        let to_file = |path: &PathBuf| -> Result<_> {
            Ok((
                open_private(path, true)?,
                logging::level(self.log_file_level.as_ref().unwrap_or(&name))?,
            ))
        };
        logging::start(logging::level(&name)?, self.log_file.as_ref().map(to_file).transpose()?);
        Ok(opts)
    }
}
