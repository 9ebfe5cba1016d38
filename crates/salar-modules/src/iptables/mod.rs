mod chains;
mod firewall;
mod functions;
mod rules;
mod specification;

use rules::{APPEND, DELETE, INSERT, Rules};
use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "iptables",
    summary: "The firewall's chains and rules, through `iptables` and `ip6tables`.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<functions::Append>("append"),
        function::<functions::BuildRule>("build_rule"),
        function::<functions::Check>("check"),
        function::<functions::CheckChain>("check_chain"),
        function::<functions::Delete>("delete"),
        function::<functions::DeleteChain>("delete_chain"),
        function::<functions::Flush>("flush"),
        function::<functions::GetPolicy>("get_policy"),
        function::<functions::Insert>("insert"),
        function::<functions::NewChain>("new_chain"),
        function::<functions::Save>("save"),
        function::<functions::SetPolicy>("set_policy"),
        function::<functions::Version>("version"),
    ],
    states: &[
        state::<Rules<APPEND>>("append"),
        state::<chains::Chain<false>>("chain_absent").strict(),
        state::<chains::Chain<true>>("chain_present").strict(),
        state::<Rules<DELETE>>("delete"),
        state::<chains::Flush>("flush"),
        state::<Rules<INSERT>>("insert"),
        state::<chains::SetPolicy>("set_policy"),
    ],
};
