//! Runs a graph of states, and defines what a state, a function and an upstream are.

extern crate self as salar_engine;

mod arguments;
mod event;
mod ext_pillar;
pub mod fetch;
pub mod frame;
mod function;
mod git;
mod gpg;
mod invoke;
mod local;
mod memory;
mod mode;
mod outcome;
pub mod python;
mod registry;
mod roots;
mod run;
pub mod sdb;
mod session;
mod state;
mod upstream;
mod workers;

pub use arguments::{Arguments, FromValue, Parameter, Reader, Role};
pub use event::{Event, Observer};
pub use function::{Call, Caller, Function};
pub use gpg::Keyring;
pub use local::{Local, Updatable};
pub use mode::Mode;
pub use outcome::{Outcome, Plan};
pub use registry::{FunctionEntry, Module, Registry, Signature, StateEntry, function, state};
pub use roots::{Roots, inside_roots};
pub use run::{Made, Record, Waiting, may_log, run, validate};
pub use salar_compile::{Chunk, Graph, High, Matches, Problems, sls_names};
pub use salar_data::secrets::MASK;
pub use salar_derive::Arguments;
pub use session::{AsResource, Elsewhere, Session, Setup, Template};
pub use state::{State, Step, Target};
pub use upstream::{FileServer, Listing, PillarRequest, Upstream};
pub use workers::parallel_map;
