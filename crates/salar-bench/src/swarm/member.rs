//! A light minion: it signs in, answers every job with `true`, and signs in again for a new key.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::time::SystemTime;

use salar_data::pack;
use salar_data::{Map, Value, map};
use salar_fleet::wire::{Digest, PrivateKey, PublicKey, SecretKey, nonce};

use super::zmtp::Socket;
use crate::Result;

/// What the members of a process share: one key pair, and so what is made with it.
pub struct Shared {
    key: PrivateKey,
    public: String,
    proof: Vec<u8>,
    /// Makes the master decrypt something, as a minion that has pinned its key does.
    challenge: Vec<u8>,
    /// By the master's signature over each.
    publish_keys: RefCell<HashMap<Vec<u8>, SecretKey>>,
    /// The size of the first pillar, which is the one that is decrypted and looked at.
    pillar_size: OnceCell<usize>,
}

impl Shared {
    pub fn new(master: &PublicKey) -> Result<Self> {
        let key = PrivateKey::generate(2048)?;
        let (public, proof) = (key.public()?.pem().into(), key.sign_raw(b"salt")?);
        let challenge = master.encrypt(Digest::Sha1, SecretKey::generate()?.text().as_bytes())?;
        Ok(Self {
            key,
            public,
            proof,
            challenge,
            publish_keys: RefCell::default(),
            pillar_size: OnceCell::new(),
        })
    }

    fn secret(&self, reply: &Value, field: &str) -> Result<SecretKey> {
        Ok(SecretKey::parse(&self.key.decrypt(Digest::Sha1, &bytes(reply, field)?)?)?)
    }
}

fn bytes(message: &Value, field: &str) -> Result<Vec<u8>> {
    match message.get(field) {
        Some(Value::Bytes(bytes)) => Ok(bytes.to_vec()),
        _ => Err(format!("the master's message has no `{field}`").into()),
    }
}

pub struct Member {
    id: String,
    pub requests: Socket,
    pub jobs: Option<Socket>,
    /// The publish key and the session key.
    keys: Option<(SecretKey, SecretKey)>,
    signing_in: bool,
    pub awaits_pillar: bool,
    /// A job that waits for its key.
    held: Option<Vec<u8>>,
}

impl Member {
    pub fn new(id: String, port: u16) -> Result<Self> {
        Ok(Self {
            id,
            requests: Socket::connect(port, "REQ")?,
            jobs: None,
            keys: None,
            signing_in: false,
            awaits_pillar: false,
            held: None,
        })
    }

    pub fn is_signed_in(&self) -> bool {
        self.keys.is_some()
    }

    fn sign_in(&mut self, shared: &Shared) -> Result<()> {
        let load = map! { "cmd" => "_auth", "id" => &self.id, "pub" => &shared.public, "nonce" => nonce()?, "token" => Value::bytes(&*shared.challenge) };
        self.signing_in = true;
        Ok(self.requests.request(&pack::encode(
            &map! { "enc" => "clear", "version" => 3, "patience" => 300, "load" => load }.into(),
        )?)?)
    }

    pub fn ask(&mut self, shared: &Shared, load: Map) -> Result<()> {
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        load.update(&map! { "id" => &self.id, "nonce" => nonce()?, "ts" => now, "tok" => Value::bytes(&*shared.proof) });
        let sealed = self.keys.as_ref().ok_or("it has not signed in")?.1.seal("", &load.into())?;
        Ok(self.requests.request(&pack::encode(
            &map! { "enc" => "aes", "version" => 3, "id" => &self.id, "load" => sealed }.into(),
        )?)?)
    }

    pub fn ask_for_pillar(&mut self, shared: &Shared) -> Result<()> {
        let grains = map! { "id" => &self.id, "os" => "Debian", "os_family" => "Debian", "kernel" => "Linux" };
        self.awaits_pillar = true;
        self.ask(shared, map! { "cmd" => "_pillar", "ver" => "2", "grains" => grains, "saltenv" => (), "pillarenv" => () })
    }

    /// Tells whether the pillar has come, and fails if it is not the right one.
    pub fn hear_pillar(&mut self, shared: &Shared) -> Result<bool> {
        let Some(reply) = self.requests.receive()?.pop() else { return Ok(false) };
        let reply = pack::decode(&reply)?;
        let sealed = bytes(&reply, "pillar")?;
        if shared.pillar_size.get().is_none() {
            let signed = shared.secret(&reply, "key")?.open("", &sealed)?.unwrap_or_default();
            let pillar = pack::decode(&bytes(&signed, "data")?)?.get("pillar").unwrap_or_default();
            if pillar.get("value0").is_none_or(|it| it != super::pillar::VALUE) {
                return Err(format!("the pillar is wrong: {pillar}").into());
            }
        }
        // Ids differ in their length.
        if shared.pillar_size.get_or_init(|| sealed.len()).abs_diff(sealed.len()) > 32 {
            return Err("a pillar has another size than the first".into());
        }
        self.awaits_pillar = false;
        Ok(true)
    }

    /// Gives the publish port, once it has signed in.
    pub fn hear_reply(&mut self, shared: &Shared) -> Result<Option<u16>> {
        let (was_ready, replies) = (self.requests.ready, self.requests.receive()?);
        if !was_ready && self.requests.ready {
            self.sign_in(shared)?;
        }
        let Some(envelope) = replies.first().filter(|_| std::mem::take(&mut self.signing_in))
        else {
            return Ok(None);
        };
        let reply = pack::decode(&bytes(&pack::decode(envelope)?, "load")?)?;
        let (signature, mut known) = (bytes(&reply, "sig")?, shared.publish_keys.borrow_mut());
        let publish_key =
            known.get(&signature).cloned().map_or_else(|| shared.secret(&reply, "aes"), Ok)?;
        known.insert(signature, publish_key.clone());
        self.keys = Some((publish_key, shared.secret(&reply, "session")?));
        self.held.take().map(|job| self.obey(shared, job)).transpose()?;
        Ok(reply.get("publish_port").and_then(|port| port.as_int()?.try_into().ok()))
    }

    /// True once, when it has subscribed.
    pub fn hear_job(&mut self, shared: &Shared) -> Result<bool> {
        let Some(socket) = &mut self.jobs else { return Ok(false) };
        let (was_ready, messages) = (socket.ready, socket.receive()?);
        let subscribes = !was_ready && socket.ready;
        subscribes.then(|| socket.subscribe()).transpose()?;
        for message in messages {
            self.obey(shared, bytes(&pack::decode(&message)?, "load")?)?;
        }
        Ok(subscribes)
    }

    fn obey(&mut self, shared: &Shared, sealed: Vec<u8>) -> Result<()> {
        match self.keys.as_ref().ok_or("it has not signed in")?.0.open("", &sealed)? {
            Some(job) => {
                let (jid, function) = (job.get("jid"), job.get("fun"));
                let load = map! { "cmd" => "_return", "jid" => jid, "fun" => function, "fun_args" => Vec::<Value>::new(), "return" => true, "retcode" => 0, "success" => true };
                self.ask(shared, load)
            }
            None if self.signing_in => Ok(()),
            None => {
                self.held = Some(sealed);
                self.sign_in(shared)
            }
        }
    }
}
