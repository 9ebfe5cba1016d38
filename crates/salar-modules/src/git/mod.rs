mod checkout;
mod cloned;
mod config;
mod functions;
mod latest;
mod remote;
mod repository;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("git", "Checkouts and their configuration, through the system's `git`.")
        .needs_program("git")
        .functions(&[
            function::<functions::Checkout>("checkout"),
            function::<functions::CloneInto>("clone"),
            function::<config::Get>("config_get").reads(),
            function::<config::GetRegexp>("config_get_regexp").reads(),
            function::<config::Set>("config_set"),
            function::<config::Unset>("config_unset"),
            function::<functions::CurrentBranch>("current_branch").reads(),
            function::<functions::Describe>("describe").reads(),
            function::<functions::ListBranches>("list_branches").reads(),
            function::<functions::ListTags>("list_tags").reads(),
            function::<functions::RemoteRefs>("remote_refs").reads(),
            function::<functions::Remotes>("remotes").reads(),
            function::<functions::RevParse>("rev_parse").reads(),
            function::<functions::Revision>("revision").reads(),
            function::<functions::Status>("status").reads(),
            function::<functions::Version>("version").reads(),
        ])
        .states(&[
            state::<cloned::Cloned>("cloned").strict(),
            state::<config::Set>("config_set"),
            state::<config::Unset>("config_unset"),
            state::<latest::Latest>("latest"),
        ])
        .examples(include_str!("examples.sls"));
