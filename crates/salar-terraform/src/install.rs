//! Puts this binary where Terraform and OpenTofu look before they ask any registry.

use std::io;
use std::path::{Path, PathBuf};

use salar_data::Result;
use salar_host::{Attributes, OwnFiles};

pub const PROVIDER: &str = "terraform-provider-salar";
pub const PROVISIONER: &str = "terraform-provisioner-salar";
/// The provider's address in `required_providers`. Its host is one that no stranger can own.
pub const SOURCE: &str = "localhost/salar/salar";

/// Installs the provider and the provisioner in a folder of plugins, and returns their paths.
pub fn install(host: &OwnFiles) -> Result<[PathBuf; 2]> {
    let plugins = host.root();
    let platform = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        "powerpc64" => "ppc64le",
        other => other,
    };
    let folder = format!("{SOURCE}/{}/linux_{platform}", env!("CARGO_PKG_VERSION"));
    let within = Path::new(&folder).join(PROVIDER);
    let provider = plugins.join(&within);
    let provisioner = plugins.join(PROVISIONER);
    host.make_folder(plugins.join(folder), Attributes::default())?;
    // A copy, because lock files hold its hash: behind a link, an upgrade of salar would break them.
    let mut binary = host.open("/proc/self/exe")?;
    host.write_with(&provider, Attributes::mode(0o755), |copy| {
        io::copy(&mut binary, copy).map(drop)
    })?;
    host.symlink(within, &provisioner)?;
    Ok([provider, provisioner])
}
