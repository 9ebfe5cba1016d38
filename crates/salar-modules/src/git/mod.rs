mod checkout;
mod cloned;
mod commands;
mod config;
mod detached;
mod functions;
mod latest;
mod present;
mod remote;
mod repository;
mod worktrees;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("git", "Checkouts and their configuration, through the system's `git`.")
        .needs_program("git")
        .functions(&[
            function::<commands::Stage<true>>("add"),
            function::<commands::Archive>("archive"),
            function::<commands::Branch>("branch"),
            function::<functions::Checkout>("checkout"),
            function::<functions::CloneInto>("clone"),
            function::<commands::Commit>("commit"),
            function::<config::Get>("config_get").reads(),
            function::<config::GetRegexp>("config_get_regex").reads(),
            function::<config::GetRegexp>("config_get_regexp").reads(),
            function::<config::Set>("config_set"),
            function::<config::Unset>("config_unset"),
            function::<functions::CurrentBranch>("current_branch").reads(),
            function::<functions::Describe>("describe").reads(),
            function::<commands::Diff>("diff").reads(),
            function::<commands::DiscardLocalChanges>("discard_local_changes"),
            function::<commands::Fetch>("fetch"),
            function::<present::Init>("init"),
            function::<worktrees::IsWorktree>("is_worktree").reads(),
            function::<functions::ListBranches>("list_branches").reads(),
            function::<functions::ListTags>("list_tags").reads(),
            function::<worktrees::ListWorktrees>("list_worktrees").reads(),
            function::<commands::LsRemote>("ls_remote").reads(),
            function::<commands::Merge>("merge"),
            function::<commands::MergeBase>("merge_base").reads(),
            function::<commands::MergeTree>("merge_tree").reads(),
            function::<commands::Plain<true>>("pull"),
            function::<commands::Push>("push"),
            function::<commands::Rebase>("rebase"),
            function::<commands::RemoteGet>("remote_get").reads(),
            function::<functions::RemoteRefs>("remote_refs").reads(),
            function::<commands::RemoteSet>("remote_set"),
            function::<functions::Remotes>("remotes").reads(),
            function::<commands::Plain<false>>("reset"),
            function::<functions::RevParse>("rev_parse").reads(),
            function::<functions::Revision>("revision").reads(),
            function::<commands::Stage<false>>("rm"),
            function::<commands::Stash>("stash"),
            function::<functions::Status>("status").reads(),
            function::<commands::Submodule>("submodule"),
            function::<commands::SymbolicRef>("symbolic_ref"),
            function::<commands::Tag>("tag"),
            function::<functions::Version>("version").reads(),
            function::<worktrees::WorktreeAdd>("worktree_add"),
            function::<worktrees::WorktreePrune>("worktree_prune"),
            function::<worktrees::WorktreeRm>("worktree_rm"),
        ])
        .states(&[
            state::<cloned::Cloned>("cloned").strict(),
            state::<config::Set>("config_set"),
            state::<config::Unset>("config_unset"),
            state::<detached::Detached>("detached"),
            state::<latest::Latest>("latest"),
            state::<present::Present>("present").strict(),
        ])
        .examples(include_str!("examples.sls"));
