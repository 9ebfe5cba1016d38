mod aggregate;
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
mod keeper;
mod latest;
mod lock;
mod manager;
mod options;
mod overriding;
mod packages;
mod queries;
mod removed;
mod request;
mod uptodate;
mod version;
mod zypper;

pub(crate) use dnf::is_dnf5;
pub(crate) use inventory::change;
pub(crate) use options::Repositories;
pub(crate) use packages::Packages;
use salar_engine::{Module, function, state};

use crate::pkgrepo::functions as repos;

pub const MODULE: Module = Module::new("pkg", "Packages, through apt, dnf or zypper.")
    .functions(&[
        function::<functions::Autoremove>("autoremove"),
        function::<queries::LatestVersion>("available_version").reads(),
        function::<repos::DelRepo>("del_repo"),
        function::<details::FileDict>("file_dict").reads(),
        function::<queries::FileList>("file_list").reads(),
        function::<repos::GetRepo>("get_repo").reads(),
        function::<queries::GetSelections>("get_selections").reads(),
        function::<groups::GroupDiff>("group_diff").reads(),
        function::<groups::GroupInfo>("group_info").reads(),
        function::<groups::GroupInstall>("group_install"),
        function::<holds::HoldFunction<true>>("hold"),
        function::<details::InfoInstalled>("info_installed").reads(),
        function::<functions::Install>("install"),
        function::<queries::LatestVersion>("latest_version").reads(),
        function::<holds::ListHolds>("list_holds").reads(),
        function::<queries::ListPkgs>("list_pkgs").reads(),
        function::<queries::ListRepoPkgs>("list_repo_pkgs").reads(),
        function::<repos::ListRepos>("list_repos").reads(),
        function::<queries::ListUpgrades>("list_upgrades").reads(),
        function::<repos::ModRepo>("mod_repo"),
        function::<queries::NormalizeName>("normalize_name").reads(),
        function::<queries::Owner>("owner").reads(),
        function::<functions::Remove<true>>("purge"),
        function::<functions::RefreshDb>("refresh_db").asks(),
        function::<functions::Remove<false>>("remove"),
        function::<details::Show>("show").reads(),
        function::<holds::HoldFunction<false>>("unhold"),
        function::<functions::Upgrade>("upgrade"),
        function::<queries::UpgradeAvailable>("upgrade_available").reads(),
        function::<queries::Version>("version").reads(),
        function::<queries::VersionCmp>("version_cmp").reads(),
    ])
    .states(&[
        state::<groups::GroupInstalled>("group_installed"),
        state::<holds::Held>("held"),
        state::<installed::Installed>("installed"),
        state::<latest::Latest>("latest"),
        state::<removed::Removed<true>>("purged"),
        state::<removed::Removed<false>>("removed"),
        state::<holds::Unheld>("unheld"),
        state::<uptodate::Uptodate>("uptodate"),
    ])
    .keepers(&[&keeper::Installed, &keeper::Holds])
    .examples(include_str!("examples.sls"));
