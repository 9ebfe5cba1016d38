mod checkout;
mod cloned;
mod config;
mod functions;
mod latest;
mod remote;
mod repository;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "git",
    summary: "Checkouts and their configuration, through the system's `git`.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<functions::Checkout>("checkout"),
        function::<functions::CloneInto>("clone"),
        function::<config::Get>("config_get"),
        function::<config::GetRegexp>("config_get_regexp"),
        function::<config::Set>("config_set"),
        function::<config::Unset>("config_unset"),
        function::<functions::CurrentBranch>("current_branch"),
        function::<functions::Describe>("describe"),
        function::<functions::ListBranches>("list_branches"),
        function::<functions::ListTags>("list_tags"),
        function::<functions::RemoteRefs>("remote_refs"),
        function::<functions::Remotes>("remotes"),
        function::<functions::RevParse>("rev_parse"),
        function::<functions::Revision>("revision"),
        function::<functions::Status>("status"),
        function::<functions::Version>("version"),
    ],
    states: &[
        state::<cloned::Cloned>("cloned").strict(),
        state::<config::Set>("config_set"),
        state::<config::Unset>("config_unset"),
        state::<latest::Latest>("latest"),
    ],
};
