mod rule;
mod ruleset;
mod states;

use salar_engine::{Module, state};

pub const MODULE: Module = Module::new("nftables", "The kernel's packet filter, through `nft`.")
    .states(&[
        state::<states::Add<false>>("append"),
        state::<states::ChainAbsent>("chain_absent").strict(),
        state::<states::ChainPresent>("chain_present").strict(),
        state::<states::Delete>("delete"),
        state::<states::Flush>("flush"),
        state::<states::Add<true>>("insert"),
        state::<states::SetPolicy>("set_policy"),
        state::<states::Table<false>>("table_absent"),
        state::<states::Table<true>>("table_present"),
    ])
    .examples(include_str!("examples.sls"));
