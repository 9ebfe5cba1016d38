//! A minion whose every message the test writes, to send what no real one would.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use salar_data::pack;
use salar_data::{Map, Value, map};
use salar_fleet::wire::{Address, Digest, PrivateKey, Requester, SecretKey, nonce};

use super::rig::Fleet;

/// Making a key is slow, and an id does not need one of its own.
static KEY: LazyLock<PrivateKey> = LazyLock::new(|| PrivateKey::generate(2048).unwrap());

static TOKEN: LazyLock<Vec<u8>> = LazyLock::new(|| KEY.sign_raw(b"salt").unwrap());

pub fn bytes(value: Option<Value>) -> Vec<u8> {
    match value.unwrap() {
        Value::Bytes(bytes) => bytes.to_vec(),
        text => text.to_string().into_bytes(),
    }
}

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

pub struct Stranger {
    pub id: String,
    address: Address,
    session: Option<SecretKey>,
}

impl Stranger {
    pub fn new(fleet: &Fleet, id: &str) -> Self {
        Self {
            id: id.into(),
            address: Address { host: "127.0.0.1".into(), port: fleet.port },
            session: None,
        }
    }

    pub fn signed_in(fleet: &Fleet, id: &str) -> Self {
        let mut stranger = Self::new(fleet, id);
        assert_eq!(stranger.knock(), None);
        stranger
    }

    pub fn exchange(&self, message: &[u8]) -> salar_data::Result<Value> {
        pack::decode(
            &Requester::new(self.address.clone(), false)
                .exchange(message, Duration::from_secs(60))?,
        )
    }

    pub fn send(&self, envelope: &Map) -> Value {
        self.exchange(&pack::encode(&envelope.clone().into()).unwrap()).unwrap()
    }

    pub fn sign_in(&self) -> Map {
        let load = map! { "cmd" => "_auth", "id" => &self.id, "pub" => KEY.public().unwrap().pem(), "nonce" => nonce().unwrap() };
        map! { "enc" => "clear", "version" => 3, "patience" => 60, "load" => load }
    }

    /// The master's `ret`, which is `None` when it accepts.
    pub fn knock(&mut self) -> Option<Value> {
        let reply = pack::decode(&bytes(self.send(&self.sign_in()).get("load"))).unwrap();
        let session =
            reply.get("session").map(|key| KEY.decrypt(Digest::Sha1, &bytes(Some(key))).unwrap());
        self.session = session.map(|key| SecretKey::parse(&key).unwrap());
        reply.get("ret")
    }

    /// A sealed request, with `fields` laid over what a good one has.
    pub fn seal(&self, fields: &Map) -> (Map, String) {
        let nonce = nonce().unwrap();
        let load = map! { "id" => &self.id, "nonce" => &nonce, "ts" => now(), "tok" => Value::bytes(&TOKEN[..]) };
        load.update(fields);
        let sealed = self.session.as_ref().unwrap().seal("", &load.into()).unwrap();
        (map! { "enc" => "aes", "version" => 3, "id" => &self.id, "load" => sealed }, nonce)
    }

    /// The reply, opened, or `bad load`.
    pub fn ask(&self, fields: Map) -> Value {
        let (envelope, nonce) = self.seal(&fields);
        let reply = self.send(&envelope);
        self.session
            .as_ref()
            .unwrap()
            .open(&nonce, &bytes(Some(reply.clone())))
            .unwrap()
            .unwrap_or(reply)
    }

    /// Works like [`Stranger::ask`] for a salar minion, which is told why a request fails.
    pub fn refusal(&self, fields: Map) -> String {
        let (envelope, nonce) = self.seal(&fields);
        envelope.insert("salar", 1);
        let sealed = bytes(Some(self.send(&envelope)));
        let reply = self.session.as_ref().unwrap().open(&nonce, &sealed).unwrap().unwrap();
        reply.get("__failure__").unwrap_or_else(|| panic!("it was taken: {reply}")).to_string()
    }

    pub fn pillar(&self, fields: Map) -> Value {
        fields.insert("cmd", "_pillar");
        let reply = self.send(&self.seal(&fields).0);
        let Some(wrapped) = reply.get("key") else { return reply };
        let key =
            SecretKey::parse(&KEY.decrypt(Digest::Sha1, &bytes(Some(wrapped))).unwrap()).unwrap();
        let signed = key.open("", &bytes(reply.get("pillar"))).unwrap().unwrap();
        pack::decode(&bytes(signed.get("data"))).unwrap().get("pillar").unwrap()
    }
}
