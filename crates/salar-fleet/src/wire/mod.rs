//! Salt's ZeroMQ protocol, version 3: how messages are packed, sealed, signed and carried.

mod message;
pub(crate) mod messages;

mod pair;
mod sealed;
pub(crate) mod socket;

pub use pair::{Digest, PrivateKey, PublicKey, fingerprint};
pub use sealed::{SecretKey, nonce};
pub use socket::{Address, Requester};

pub const VERSION: i32 = 3;

/// The largest message that either side takes.
pub const LARGEST: usize = 64 << 20;

/// The master's answer to a request that it cannot open. The minion then signs in again.
pub(crate) const BAD_LOAD: &str = "bad load";

/// What a minion signs to show that it holds its key.
pub(crate) const TOKEN: &[u8] = b"salt";
