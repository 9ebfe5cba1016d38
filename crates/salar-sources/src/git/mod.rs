//! Git repositories as sources of files and of pillar, read with the system's `git`.

mod files;
mod mirror;
mod mount;
mod pillar;
mod remote;

pub(crate) use files::GitFiles;
pub(crate) use mirror::Freshness;
pub use mirror::Updatable;
pub(crate) use pillar::GitPillar;

/// Makes a git command for a checkout that is most often another user's. It does not refresh the index, and
/// starts no monitor that the checkout names.
pub fn in_users_checkout(words: &[&str]) -> salar_host::Command {
    let safely =
        ["git", "--no-optional-locks", "-c", "safe.directory=*", "-c", "core.fsmonitor=false"];
    salar_host::Command::program(safely.iter().chain(words))
}
