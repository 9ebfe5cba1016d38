//! `salar-bench SALAR SALT_BIN`: whole processes, timed in one run. `dev/bench` starts it.

mod local;
mod measure;
mod tree;

use std::path::PathBuf;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let paths = std::env::args_os()
        .skip(1)
        .map(std::path::absolute)
        .collect::<std::io::Result<Vec<PathBuf>>>()?;
    let [salar, salt] = &paths[..] else { return Err("usage: salar-bench SALAR SALT_BIN".into()) };
    local::compare(salar, &salt.join("salt-call"), &mut std::io::stdout())
}
