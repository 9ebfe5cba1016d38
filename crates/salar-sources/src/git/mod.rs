//! Git repositories as sources of files and of pillar, read with the system's `git`.

mod files;
mod mirror;
mod mount;
mod pillar;
mod remote;

pub(crate) use files::GitFiles;
pub(crate) use mirror::Freshness;
pub(crate) use pillar::GitPillar;
