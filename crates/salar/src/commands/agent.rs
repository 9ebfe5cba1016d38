use std::path::PathBuf;

use salar_data::Result;
use salar_host::Host;
use salar_remote::agent::{self, Start, reaper};

/// What a controller starts on a target. People have no use for it.
#[derive(clap::Args)]
pub struct Agent {
    /// The hash that this binary should have
    #[arg(long)]
    hash: Option<String>,
    /// Its folder
    #[arg(long)]
    home: Option<PathBuf>,
    /// Tidy up after the agent with this process id
    #[arg(long, value_parser = clap::value_parser!(i32).range(2..))]
    reap: Option<i32>,
    /// A folder to remove then
    #[arg(requires = "reap")]
    litter: Option<PathBuf>,
}

impl Agent {
    pub fn run(self, host: &Host) -> Result<u8> {
        match self.reap {
            Some(pid) => reaper::watch(host, pid, self.litter.as_deref())?,
            None => agent::serve(Start {
                host: host.clone(),
                modules: crate::jobs::modules(),
                expected_hash: self.hash,
                home: self.home,
            })?,
        }
        Ok(0)
    }
}
