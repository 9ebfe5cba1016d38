mod chains;
mod firewall;
mod functions;
mod keeper;
mod rules;
mod specification;

use rules::{APPEND, DELETE, INSERT, Rules};
use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("iptables", "The firewall's chains and rules, through `iptables` and `ip6tables`.")
        .needs_program("iptables")
        .functions(&[
            function::<functions::Append>("append"),
            function::<functions::BuildRule>("build_rule").reads(),
            function::<functions::Check>("check").reads(),
            function::<functions::CheckChain>("check_chain").reads(),
            function::<functions::Delete>("delete"),
            function::<functions::DeleteChain>("delete_chain"),
            function::<functions::Flush>("flush"),
            function::<functions::GetPolicy>("get_policy").reads(),
            function::<functions::Insert>("insert"),
            function::<functions::NewChain>("new_chain"),
            function::<functions::Save>("save"),
            function::<functions::SetPolicy>("set_policy"),
            function::<functions::Version>("version").reads(),
        ])
        .states(&[
            state::<Rules<APPEND>>("append"),
            state::<chains::Chain<false>>("chain_absent").strict(),
            state::<chains::Chain<true>>("chain_present").strict(),
            state::<Rules<DELETE>>("delete"),
            state::<chains::Flush>("flush"),
            state::<Rules<INSERT>>("insert"),
            state::<chains::SetPolicy>("set_policy"),
        ])
        .keepers(&[&keeper::Firewall])
        .examples(include_str!("examples.sls"));
