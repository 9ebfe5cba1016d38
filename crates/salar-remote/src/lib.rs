//! Runs jobs on another machine. A [`Transport`] starts a copy of salar there, the agent, and
//! moves bytes over its standard input and output. The agent renders, compiles and runs; it asks
//! this end, the controller, for files and pillar. The controller trusts nothing that it says.

pub mod agent;
mod controller;
mod message;
mod ssh;
mod transport;

pub use controller::{Agent, Application, Delivery, Leaving, Options, Preview, Returned, fuzzing};
pub use ssh::{Output, Ssh, askpass};
pub use transport::{Process, Route, Transport};

/// The agent's usual folder on a target. Only root may enter it.
const HOME: &str = "/var/lib/salar";
