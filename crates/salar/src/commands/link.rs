use std::path::PathBuf;

use salar_data::{Context, Result, error};
use salar_host::{Attributes, Host, OwnFiles};

use crate::cli::ALIASES;
use crate::console;

#[derive(clap::Args)]
pub struct Link {
    /// Where to put the links, such as /usr/local/bin
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Replace what is there under those names
    #[arg(long)]
    force: bool,
}

impl Link {
    pub fn run(self, host: &Host) -> Result<u8> {
        let host = OwnFiles::new(host, &self.folder);
        let program = std::env::current_exe().context(|| "cannot find salar's own path")?;
        let links: Vec<_> = ALIASES.iter().map(|(name, _)| self.folder.join(name)).collect();
        for link in links.iter().filter(|_| !self.force) {
            if host.lstat(link)?.is_some() && host.real_path(link) != program {
                return Err(error!("{} is there already, and is not salar", link.display())
                    .hint("replace it with --force"));
            }
        }
        host.make_folder(&self.folder, Attributes::default())?;
        for link in links {
            // The binary itself may go by that name.
            if host.real_path(&link) != program {
                host.symlink(&program, &link)?;
            }
            console::print(&format!("{} -> {}\n", link.display(), program.display()))?;
        }
        Ok(0)
    }
}
