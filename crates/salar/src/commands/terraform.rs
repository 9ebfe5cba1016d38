use std::path::PathBuf;
use std::sync::Arc;

use salar_config::{Config, Role};
use salar_data::{Args, Error, Result, Value, error};
use salar_engine::Record;
use salar_host::{Host, OwnFiles};
use salar_terraform::{Engine, Provider, Provisioner, Run, SOURCE};

use crate::console::Paint;
use crate::jobs::{self, Log};
use crate::logging;
use crate::report::{Detail, Entries};
use crate::target::Target;
use crate::{console, project};

#[derive(clap::Subcommand)]
pub enum Terraform {
    /// Put the provider and the provisioner where Terraform and OpenTofu find them offline
    Install {
        /// The folder of plugins [default: ~/.terraform.d/plugins]
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    /// What the name terraform-provider-salar runs
    #[command(hide = true)]
    Provider,
    /// What the name terraform-provisioner-salar runs
    #[command(hide = true)]
    Provisioner,
}

impl Terraform {
    pub fn run(self, host: &Host) -> Result<u8> {
        // Terraform keeps a plugin's standard error for its own log.
        logging::start(log::LevelFilter::Warn, None);
        let check_target = |on: &str| Target::parse(on).map(drop).map_err(Error::new);
        match self {
            Self::Install { folder } => install(host, folder),
            Self::Provider => salar_terraform::serve(
                host,
                Provider::new(host, Engine { check_target, apply, describe }),
                console::print,
            ),
            Self::Provisioner => {
                salar_terraform::serve(host, Provisioner::new(host), console::print)
            }
        }
        .map(|()| 0)
    }
}

fn install(host: &Host, folder: Option<PathBuf>) -> Result<()> {
    let usual = || Some(PathBuf::from(host.home()?).join(".terraform.d/plugins"));
    let folder =
        folder.or_else(usual).ok_or_else(|| error!("this user has no home: name a folder"))?;
    let [provider, provisioner] = salar_terraform::install(&OwnFiles::new(host, folder))?;
    console::print(&format!(
        "{}\n{}\nIn `required_providers`, write: salar = {{ source = \"{SOURCE}\" }}\n",
        provider.display(),
        provisioner.display()
    ))
}

fn describe(record: &Record) -> String {
    Entries { detail: Detail::Differences, paint: Paint(false) }.of(record, "")
}

/// Does what `salar apply -C ROOT --on TARGET` does.
fn apply(host: &Host, Run { on, root, mods, pillar, dry }: Run) -> Result<Value> {
    // Its hint names flags.
    let found = project::discover(host, &root).map_err(|error| error!("{}", error.message()))?;
    let job = jobs::local(host, Config::new(Role::Minion, &found)?, Arc::new(Log))?;
    let args = Args::new().arg(mods).with("test", dry.then_some(true)).with("pillar", pillar);
    Ok(Target::parse(&on).map_err(Error::new)?.call(&job, "state.apply", args)?.output.to_value())
}
