mod choose;
mod matchers;

use matchers::{ById, ByKey};
use salar_data::target::Kind;
use salar_engine::{Module, function};

pub const MODULE: Module = Module {
    name: "match",
    summary: "Whether a target expression matches this machine.",
    examples: "",
    functions: &[
        function::<ById<{ Kind::Compound as usize }>>("compound"),
        function::<choose::FilterBy>("filter_by"),
        function::<ById<{ Kind::Glob as usize }>>("glob"),
        function::<ByKey<{ Kind::Grain as usize }>>("grain"),
        function::<ByKey<{ Kind::GrainPcre as usize }>>("grain_pcre"),
        function::<choose::Ifelse>("ifelse"),
        function::<matchers::Ipcidr>("ipcidr"),
        function::<ById<{ Kind::List as usize }>>("list"),
        function::<ById<{ Kind::Pcre as usize }>>("pcre"),
        function::<ByKey<{ Kind::Pillar as usize }>>("pillar"),
        function::<ByKey<{ Kind::PillarPcre as usize }>>("pillar_pcre"),
        function::<choose::SearchBy>("search_by"),
    ],
    states: &[],
};
