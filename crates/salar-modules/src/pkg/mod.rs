mod apt;
mod details;
mod dnf;
mod dpkg;
mod facts;
mod functions;
mod groups;
mod holds;
mod installed;
mod inventory;
mod latest;
mod lock;
mod manager;
mod options;
mod packages;
mod queries;
mod removed;
mod request;
mod uptodate;
mod version;

pub(crate) use dnf::is_dnf5;
pub(crate) use inventory::change;
pub(crate) use options::Repositories;
pub(crate) use packages::Packages;
use salar_engine::{Module, function, state};

use crate::pkgrepo::functions as repos;

pub const MODULE: Module = Module {
    name: "pkg",
    summary: "Packages, through apt or dnf.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<functions::Autoremove>("autoremove"),
        function::<queries::LatestVersion>("available_version"),
        function::<repos::DelRepo>("del_repo"),
        function::<details::FileDict>("file_dict"),
        function::<queries::FileList>("file_list"),
        function::<repos::GetRepo>("get_repo"),
        function::<queries::GetSelections>("get_selections"),
        function::<groups::GroupDiff>("group_diff"),
        function::<groups::GroupInfo>("group_info"),
        function::<groups::GroupInstall>("group_install"),
        function::<holds::HoldFunction<true>>("hold"),
        function::<details::InfoInstalled>("info_installed"),
        function::<functions::Install>("install"),
        function::<queries::LatestVersion>("latest_version"),
        function::<holds::ListHolds>("list_holds"),
        function::<queries::ListPkgs>("list_pkgs"),
        function::<queries::ListRepoPkgs>("list_repo_pkgs"),
        function::<repos::ListRepos>("list_repos"),
        function::<queries::ListUpgrades>("list_upgrades"),
        function::<repos::ModRepo>("mod_repo"),
        function::<queries::NormalizeName>("normalize_name"),
        function::<queries::Owner>("owner"),
        function::<functions::Remove<true>>("purge"),
        function::<functions::RefreshDb>("refresh_db"),
        function::<functions::Remove<false>>("remove"),
        function::<details::Show>("show"),
        function::<holds::HoldFunction<false>>("unhold"),
        function::<functions::Upgrade>("upgrade"),
        function::<queries::UpgradeAvailable>("upgrade_available"),
        function::<queries::Version>("version"),
        function::<queries::VersionCmp>("version_cmp"),
    ],
    states: &[
        state::<groups::GroupInstalled>("group_installed"),
        state::<holds::Held>("held"),
        state::<installed::Installed>("installed"),
        state::<latest::Latest>("latest"),
        state::<removed::Removed<true>>("purged"),
        state::<removed::Removed<false>>("removed"),
        state::<holds::Unheld>("unheld"),
        state::<uptodate::Uptodate>("uptodate"),
    ],
};
