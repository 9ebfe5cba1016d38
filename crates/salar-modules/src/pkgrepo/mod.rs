mod absent;
mod apt;
mod dnf;
mod edit;
mod entry;
pub(crate) mod functions;
mod keys;
mod lines;
mod managed;
mod manager;
mod repo_file;
mod sources;
mod stanza;
mod yum;

pub(crate) use apt::AptRepos;
pub(crate) use dnf::DnfRepos;
pub(crate) use manager::RepoManager;
use salar_engine::{Module, state};

pub const MODULE: Module =
    Module::new("pkgrepo", "The repositories of apt and dnf. Their functions are in `pkg`.")
        .states(&[state::<absent::Absent>("absent"), state::<managed::Managed>("managed")])
        .examples(include_str!("examples.sls"));
