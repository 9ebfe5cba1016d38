//! Runs jobs and their states.
//!
//! - `contract/` defines what a state, a function, a module and an upstream are.
//! - `job/` holds what one job knows: its machine, files, modules and secrets.
//! - `run/` compiles and runs a graph of states, and reports on it.
//! - `history/` records the runs that change something, and `undo/` takes one back.
//! - `review.rs` holds a run to a saved plan, and `confirmation.rs` undoes one that locks its controller out.
//! - `drift/` keeps a compiled run in place.
//! - `fetch/` gets the file that a `source` names.

mod confirmation;
mod contract;
pub mod drift;
pub mod fetch;
pub mod frame;
pub mod history;
mod job;
mod review;
mod run;
mod undo;
mod workers;

pub use confirmation::Confirmation;
pub use contract::digest::DIGEST;
pub use contract::function::{Call, Caller, Function, Output, Returned, RunFunction};
pub use contract::module::{Access, FunctionEntry, Module, Signature, StateEntry};
pub use contract::module::{function, run_function, state};
pub use contract::outcome::{Outcome, Verdict};
pub use contract::plan::Plan;
pub use contract::private_files::{is_private, summary_of_diff};
pub use contract::registry::Registry;
pub use contract::source;
pub use contract::state::{State, Step, Target};
pub use contract::synopsis::{Action, Synopsis};
pub use contract::upstream::{
    FileServer, Listing, PillarRequest, SECRETS_IN_MINE, Upstream, inside_roots,
};
pub use contract::withheld::InDryRun;
pub use job::{Catalog, Event, Events, Forward, Job, JobOptions, Machine, Modules};
pub use job::{
    Observer, OtherMachine, PillarCompiler, PillarLayer, Place, Scope, Setup, Template, top_matches,
};
pub use review::Review;
pub use run::{
    Applied, Care, Companion, Made, Record, Report, Run, RunLock, RunOptions, Start, Status,
    Waiting, has_slot, may_log,
};
pub use salar_compile::{Chunk, Graph, High, Matches, Problems, is_keyword, sls_names};
pub use salar_host::Cancel;
pub use undo::{LEFT, Undone};
pub use workers::parallel_map;
