mod choose;
mod matchers;

use matchers::{ById, ByKey};
use salar_data::target::Kind;
use salar_engine::{Module, function};

pub const MODULE: Module =
    Module::new("match", "Whether a target expression matches this machine.").functions(&[
        function::<ById<{ Kind::Compound as usize }>>("compound").pure(),
        function::<choose::FilterBy>("filter_by").pure(),
        function::<ById<{ Kind::Glob as usize }>>("glob").pure(),
        function::<ByKey<{ Kind::Grain as usize }>>("grain").pure(),
        function::<ByKey<{ Kind::GrainPcre as usize }>>("grain_pcre").pure(),
        function::<choose::Ifelse>("ifelse").pure(),
        function::<matchers::Ipcidr>("ipcidr").pure(),
        function::<ById<{ Kind::List as usize }>>("list").pure(),
        function::<ById<{ Kind::Pcre as usize }>>("pcre").pure(),
        function::<ByKey<{ Kind::Pillar as usize }>>("pillar").pure(),
        function::<ByKey<{ Kind::PillarPcre as usize }>>("pillar_pcre").pure(),
        function::<choose::SearchBy>("search_by").pure(),
    ]);
