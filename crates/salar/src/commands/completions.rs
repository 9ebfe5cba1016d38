use clap::CommandFactory;
use clap_complete::Shell;
use salar_data::Result;

use crate::cli::Cli;
use crate::console;

#[derive(clap::Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<u8> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "salar", &mut script);
        console::print(&String::from_utf8_lossy(&script)).map(|()| 0)
    }
}
