//! The port that jobs go out on, and the key that they are sealed with.

use parking_lot::Mutex;
use salar_config::Config;
use salar_data::hash::Algorithm;
use salar_data::{Context, Map, Result};

use crate::fields::bytes_of;
use crate::note::note;
use crate::wire::messages::{JobEnvelope, Message};
use crate::wire::socket::{networked, set_lossless, uninterrupted};
use crate::wire::{Address, Digest, PrivateKey, SecretKey};
use salar_data::pack;

/// How long a job waits for a minion that has `pub_hwm` jobs unread.
const PATIENCE_MS: i32 = 20_000;

/// The socket that publishes jobs, with the key that seals them.
pub(super) struct Publisher {
    pub port: u16,
    digest: Digest,
    /// With `zmq_filtering`, minions take only what has a topic.
    topical: bool,
    sending: Mutex<Sending>,
    /// The publish key with the master's signature over it. A sign-in reads this while a job waits.
    offered: Mutex<(SecretKey, Vec<u8>)>,
}

struct Sending {
    socket: zmq::Socket,
    key: SecretKey,

    /// The number of the last job. Minions refuse one that does not grow, so it never starts again
    /// under the same key.
    serial: u64,
}

fn fresh(signer: &PrivateKey) -> Result<(SecretKey, Vec<u8>)> {
    let key = SecretKey::generate()?;
    let proof = signer.sign_raw(Algorithm::Sha256.hex(key.text().as_bytes()).as_bytes())?;
    Ok((key, proof))
}

impl Publisher {
    pub(super) fn bind(config: &Config, address: &Address, signer: &PrivateKey) -> Result<Self> {
        let backlog = config.master.pub_hwm;
        let bind = || {
            let mut socket = networked(zmq::PUB, address, false)?;
            set_lossless(&mut socket, true)?;
            socket.set_sndtimeo(PATIENCE_MS)?;
            socket.set_sndhwm(backlog)?;
            // Subscribers send nothing but their topics.
            socket.set_maxmsgsize(4096)?;
            socket.set_backlog(8192)?;
            socket.bind(&address.endpoint()).map(|()| socket)
        };
        let socket = bind().context(|| format!("cannot listen on {address}"))?;
        let (key, proof) = fresh(signer)?;
        Ok(Self {
            port: address.port,
            digest: Digest::parse(Digest::SIGNING, config.keys.publish_signing_algorithm.clone())?,
            topical: config.master.zmq_filtering,
            offered: Mutex::new((key.clone(), proof)),
            sending: Mutex::new(Sending { socket, key, serial: 0 }),
        })
    }

    /// Returns the publish key, and the proof that it is this master's.
    pub(super) fn key(&self) -> (SecretKey, Vec<u8>) {
        self.offered.lock().clone()
    }

    /// Replaces the publish key.
    pub(super) fn rotate(&self, signer: &PrivateKey) -> Result<()> {
        let (key, proof) = fresh(signer)?;
        let mut sending = self.sending.lock();
        *self.offered.lock() = (key.clone(), proof);
        (sending.key, sending.serial) = (key, 0);
        Ok(())
    }

    /// Seals, signs and publishes a job.
    pub(super) fn send(&self, load: &Map, signer: &PrivateKey) -> Result<()> {
        let (load, mut sending) = (load.shallow_copy(), self.sending.lock());
        sending.serial += 1;
        load.insert("serial", sending.serial);
        let sealed = sending.key.seal("", &load.into())?;
        let envelope = JobEnvelope {
            encryption: "aes".into(),
            signature: Some(signer.sign(self.digest, bytes_of(&sealed).unwrap_or_default())?),
            load: sealed,
            signing_algorithm: Some(self.digest.name(Digest::SIGNING)),
        };
        let message = pack::encode(&envelope.into_value())?;
        let frames = [&b"broadcast"[..], &message];
        let frames = &frames[usize::from(!self.topical)..];
        let send = |socket: &zmq::Socket| {
            uninterrupted(|| socket.send_multipart(frames.iter().copied(), 0))
        };
        let socket = &mut sending.socket;
        match send(socket) {
            // ZeroMQ then passes over that minion, without a wait, until it reads again.
            Err(zmq::Error::EAGAIN) => {
                note!(Warn, "a minion has stopped reading, and misses jobs until it reads again");
                let sent = set_lossless(socket, false).and_then(|()| send(socket));
                set_lossless(socket, true).and(sent)
            }
            sent => sent,
        }
        .context(|| "cannot publish")
    }
}
