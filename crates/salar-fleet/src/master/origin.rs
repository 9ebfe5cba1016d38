//! Where a job comes from, as far as that decides what becomes of its returns.

use salar_data::Map;

use crate::fields::Fields;

/// The source of a job.
#[derive(Clone, PartialEq)]
pub(super) enum Origin {
    /// A client of this master sent the job, and follows it on the bus.
    Client,
    /// A minion sent it, and asks for the returns.
    Peer,
    /// The master at this address sent it, and a syndic forwards the returns.
    Above(String),
    /// A script sent it, and may look for the returns in Salt's files.
    Script,
    /// It has waited in the queue.
    Queue,
    /// The queue asked at this time which minions are there.
    RollCall(f64),
}

impl Origin {
    /// Reads the origin of a stored job.
    pub(super) fn of(job: &Map) -> Self {
        match job.text("relayed") {
            Some(master) => Self::Above(master),
            None if job.flag("id") => Self::Peer,
            None if job.flag("script") => Self::Script,
            None if job.flag("queue_for") => Self::Queue,
            None => Self::Client,
        }
    }
}
