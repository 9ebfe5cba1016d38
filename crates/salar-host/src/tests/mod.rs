mod commands;
mod journal;
mod paths;
mod replacement;

use crate::{Host, HostMut, ScratchDir};

fn scratch() -> (HostMut, ScratchDir) {
    let host = HostMut::new(Host::new());
    let folder = host.scratch_dir().unwrap();
    (host, folder)
}
