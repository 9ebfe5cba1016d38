//! The flags that all of Salt's commands share: the configuration and the log.

use std::path::{Path, PathBuf};

use salar_config::{Config, Overrides, ProcessSettings, Role, configuration_folder};
use salar_data::{Error, Result, bail};
use salar_host::Host;
use salar_sources::sdb;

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
    /// Sets the configuration folder, unless a flag names one.
    pub fn prefer_folder(&mut self, folder: PathBuf) {
        self.config_dir.get_or_insert(folder);
    }

    /// Tells whether a flag names the log file.
    pub fn names_log_file(&self) -> bool {
        self.log_file.is_some()
    }

    /// Loads the configuration, and lays these flags and the command's own over it. The errors that
    /// come with it are warnings, which must wait for the log.
    pub fn configuration(
        &self,
        host: &Host,
        role: Role,
        flags: &Overrides,
    ) -> Result<(Config, Vec<Error>)> {
        let (config, warnings) = load(host, self.config_dir.as_deref(), role)?;
        let absolute = |file: &PathBuf| std::path::absolute(file).unwrap_or(file.clone());
        let logging = Overrides::new()
            .set_some(ProcessSettings::LOG_LEVEL, self.log_level.as_ref())
            .set_some(ProcessSettings::LOG_FILE, self.log_file.as_ref().map(absolute))
            .set_some(ProcessSettings::LOG_LEVEL_LOGFILE, self.log_file_level.as_ref());
        Ok((config.with(&logging.and(flags))?, warnings))
    }

    /// Loads the configuration and starts the log of a command that is no daemon. The log goes to a
    /// file only if the flag names one.
    pub fn begin(&self, host: &Host, role: Role, flags: &Overrides) -> Result<Config> {
        let (config, warnings) = self.configuration(host, role, flags)?;
        if self.log_file.is_none() && self.log_file_level.is_some() {
            bail!("--log-file-level needs --log-file");
        }
        let level = logging::level(&config.process.log_level)?;
        let to_file = |path: &PathBuf| -> Result<_> {
            let of_file = self.log_file_level.as_deref().map_or(Ok(level), logging::level)?;
            Ok((open_private(path, true)?, of_file))
        };
        logging::start(level, self.log_file.as_ref().map(to_file).transpose()?);
        warnings.iter().for_each(|warning| log::warn!("{warning}"));
        Ok(config)
    }
}

/// Loads the configuration in a folder, or else in that of `SALT_CONFIG_DIR` or Salt's, and returns it with its warnings.
pub fn load(host: &Host, folder: Option<&Path>, role: Role) -> Result<(Config, Vec<Error>)> {
    let usual = host.env("SALT_CONFIG_DIR").filter(|it| !it.is_empty()).map(PathBuf::from);
    let folder = configuration_folder(host, folder.or(usual.as_deref()))?;
    let (config, warnings) = Config::load(host, folder, role, sdb::for_configuration)?;
    logging::hide_until_exit(config.secrets());
    Ok((config, warnings))
}
