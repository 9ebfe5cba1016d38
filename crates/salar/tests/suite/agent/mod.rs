//! States inside instances, on both real servers. The busybox image has no Python and no libc.

mod applying;
mod delivery;
mod faults;

use crate::lab::Container;
use crate::scratch::{Ran, Scratch};

/// Applies, or with `test=True` rehearses, one `sls_applied` state with these further arguments.
fn sls_applied(scratch: &Scratch, container: &Container, arguments: &str, flags: &str) -> Ran {
    write_outer(scratch, container, arguments);
    container.server.salar(scratch, &format!("call -c conf --out json state.apply outer {flags}"))
}

fn write_outer(scratch: &Scratch, Container { server, name, .. }: &Container, arguments: &str) {
    scratch.write(
        "states/outer.sls",
        &format!("outer: {{{}.sls_applied: [name: {name}, {arguments}]}}", server.module),
    );
}
