//! Runs jobs on another machine. A [`Transport`] starts a copy of salar there, the agent, and
//! moves bytes over its standard input and output. The agent renders, compiles and runs; it asks
//! this end, the controller, for files and pillar. The controller trusts nothing that it says.

pub mod agent;
mod codec;
mod controller;
mod message;
mod transport;

pub use controller::{Agent, Application, Delivery, Leaving, Options, Returned};
pub use transport::{Process, Transport};

/// The agent's folder on a target. Only root may enter it.
const HOME: &str = "/var/lib/salar";
