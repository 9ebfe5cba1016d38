//! A minion's requests to one master.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use salar_data::hash::Algorithm;

use salar_config::Config;
use salar_data::{Context, Error, Map, Result, Str, Value, bail, error, map};

use super::Identity;
use crate::fields::{Fields, bytes_of};
use crate::job;
use crate::wire::messages::{
    Accepted, FireEvent, Message, Native, NotAccepted, Pillar, PillarEnvelope, Proof,
    RequestEnvelope, SignIn, SignInEnvelope, SignInReplyEnvelope, SignedPillar,
};
use crate::wire::{
    Address, BAD_LOAD, Digest, LARGEST, PublicKey, Requester, SecretKey, TOKEN, VERSION, nonce,
};
use salar_data::pack;

/// The keys that a master gives to a minion whose key it has accepted.
pub struct Credentials {
    pub publish_key: SecretKey,
    pub publish_port: u16,
    pub master_key: PublicKey,
    session_key: SecretKey,
    /// The proof of the key with which the minion signed in. It goes with every request.
    token: Vec<u8>,
    /// The master is salar.
    pub native: bool,
}

impl Credentials {
    pub(super) fn to_value(&self) -> Value {
        let Self { publish_key, publish_port, master_key, session_key, token, native } = self;
        let keys = map! { "publish" => publish_key.text(), "session" => session_key.text(), "master" => master_key.pem() };
        map! { "keys" => keys, "port" => u32::from(*publish_port), "token" => Value::bytes(&**token), "native" => *native }.into()
    }

    fn from_value(value: &Value) -> Result<Self> {
        let keys = value.raw("keys");
        Ok(Self {
            publish_key: SecretKey::parse(&keys.bytes("publish")?)?,
            publish_port: value.field("port")?,
            master_key: PublicKey::parse(&keys.field::<String>("master")?)?,
            session_key: SecretKey::parse(&keys.bytes("session")?)?,
            token: value.bytes("token")?,
            native: value.flag("native"),
        })
    }
}

/// A master's answer to a sign-in.
pub enum SignInResult {
    Accepted(Arc<Credentials>),
    /// The master refused. The error says why, and what to do about it.
    Refused(Error),
}

/// A minion's encrypted requests to one master.
pub struct Channel {
    pub(super) identity: Arc<Identity>,
    pub address: Address,
    credentials: Mutex<Option<Arc<Credentials>>>,
    /// Connections that no thread is using.
    idle: Mutex<Vec<Requester>>,
}

impl Channel {
    /// Makes a channel that has not signed in yet.
    pub fn new(identity: Arc<Identity>, address: Address) -> Self {
        Self { identity, address, credentials: Mutex::default(), idle: Mutex::default() }
    }

    /// Returns what a job's process needs to go on without signing in.
    pub(super) fn to_value(&self) -> Value {
        let credentials = self.known().map(|known| known.to_value());
        map! { "address" => self.address.to_string(), "credentials" => credentials }.into()
    }

    pub(super) fn from_value(config: &Config, value: &Value) -> Result<Self> {
        let identity = Arc::new(Identity::new(config)?);
        let channel = Self::new(identity, Address::parse(&value.field::<String>("address")?, 0)?);
        *channel.credentials.lock() = value
            .field::<Option<Value>>("credentials")?
            .as_ref()
            .map(Credentials::from_value)
            .transpose()?
            .map(Arc::new);
        Ok(channel)
    }

    /// Returns the credentials, if the channel has signed in.
    pub fn known(&self) -> Option<Arc<Credentials>> {
        self.credentials.lock().clone()
    }

    /// Returns the credentials, and signs in if there are none.
    pub(crate) fn credentials(&self) -> Result<Arc<Credentials>> {
        self.known().map_or_else(|| self.renewed(), Ok)
    }

    fn renewed(&self) -> Result<Arc<Credentials>> {
        match self.sign_in()? {
            SignInResult::Accepted(credentials) => Ok(credentials),
            SignInResult::Refused(why) => Err(why),
        }
    }

    fn exchange(&self, envelope: Map, timeout: Duration) -> Result<Value> {
        let bytes = pack::encode(&envelope.into())?;
        let idle = self.idle.lock().pop();
        let mut requester = idle.unwrap_or_else(|| {
            Requester::new(self.address.clone(), self.identity.config.fleet.ipv6)
        });
        let reply = requester.exchange(&bytes, timeout)?;
        self.idle.lock().push(requester);
        pack::decode(&reply).context(|| format!("the reply of {}", self.address))
    }

    /// Signs in. An error means that the master gave no answer, or one that cannot be believed.
    pub fn sign_in(&self) -> Result<SignInResult> {
        let Identity { id, config, encryption, signing, .. } = &*self.identity;
        let (key, pinned, nonce) = (self.identity.read_key()?, self.identity.pinned()?, nonce()?);
        let challenge = SecretKey::generate()?.text();
        let encrypt = |pinned: &PublicKey| pinned.encrypt(*encryption, challenge.as_bytes());
        let request = SignIn {
            id: id.clone(),
            public_key: Some(key.public()?.pem().into()),
            nonce: Some(nonce.clone()),
            encryption: Some(encryption.name(Digest::ENCRYPTION)),
            signing: Some(signing.name(Digest::SIGNING)),
            challenge: pinned.as_ref().map(encrypt).transpose()?,
            autosign_grains: self.identity.autosign_grains.clone(),
        };
        let timeout = config.minion.auth_timeout;
        let request = SignInEnvelope {
            encryption: "clear".into(),
            version: VERSION.into(),
            load: request.into_value(),
            timeout: Some(timeout),
        };
        let envelope = SignInReplyEnvelope::read(&self.exchange(request.into_map(), timeout)?)?;

        let address = &self.address;
        let Some(bytes) = bytes_of(&envelope.load) else {
            let verdict = NotAccepted::read(&envelope.load)?.verdict;
            let said = verdict.as_str().unwrap_or(BAD_LOAD);
            bail!(
                "the master at {address} refused the sign-in with `{said}`; its log has the cause"
            );
        };
        let reply = pack::decode_at_most(bytes, 1000)?;
        let signature = envelope.signature.ok_or_else(|| error!("`sig` is missing"))?;
        // An accepted minion's reply has the nonce too, and no verdict.
        let NotAccepted { verdict, nonce: answered } = NotAccepted::read(&reply)?;
        if answered != Some(nonce) {
            bail!("the reply from {address} answers another sign-in");
        }
        if !verdict.is_none() {
            let foreign =
                pinned.is_some_and(|pinned| !pinned.verifies(*signing, bytes, &signature));
            if foreign && !config.minion.verify_master_pubkey_sign {
                return Err(self.identity.changed_key());
            }
            *self.credentials.lock() = None;
            return Ok(SignInResult::Refused(match verdict.as_bool() {
                Some(true) => error!("the master at {address} has not accepted the key of `{id}`").hint(format!("run `salar key -a {id}` there")),
                Some(false) => error!("the master at {address} has rejected the key of `{id}`, or holds another for that id")
                    .hint(format!("`salar key -d {id}` there lets it try again")),
                None => error!("the master at {address} has no room for another key"),
            }));
        }

        let reply = Accepted::read(&reply)?;
        let master_key = PublicKey::parse(&reply.master_key).context(|| "the master's key")?;
        self.identity.check_master(
            &master_key,
            pinned.as_ref(),
            reply.master_key_signature.as_deref(),
        )?;
        if reply.session_key.is_none() {
            bail!(
                "the master at {address} speaks a protocol before version {VERSION}: Salt 3006.12, 3007.4 or later is needed"
            );
        }
        let known = pinned.as_ref() == Some(&master_key);
        let secret = |field: &Option<Vec<u8>>| {
            key.decrypt(*encryption, field.as_deref().unwrap_or_default())
        };
        let genuine = master_key.verifies(*signing, bytes, &signature)
            && (!known
                || secret(&reply.challenge).is_ok_and(|token| token == challenge.as_bytes()));
        let publish_key = secret(&reply.publish_key).ok().filter(|text| {
            genuine
                && master_key.verifies_raw(
                    Algorithm::Sha256.hex(text).as_bytes(),
                    reply.publish_key_signature.as_deref().unwrap_or_default(),
                )
        });
        let publish_key = publish_key.ok_or_else(|| {
            error!("the reply from {address} is not signed with the key that it offers")
        })?;
        if !known {
            self.identity.pin(&master_key)?;
        }
        let credentials = Arc::new(Credentials {
            publish_key: SecretKey::parse(&publish_key)?,
            publish_port: reply.publish_port,
            session_key: SecretKey::parse(&secret(&reply.session_key)?)?,
            token: key.sign_raw(TOKEN)?,
            native: reply.native.0,
            master_key,
        });
        *self.credentials.lock() = Some(credentials.clone());
        Ok(SignInResult::Accepted(credentials))
    }

    /// Sends a command, as often as `request_channel_tries` allows.
    pub fn request(&self, load: &Map) -> Result<Value> {
        self.retry(|| self.request_once(load))
    }

    /// Repeats an attempt after a fault of the connection, which is the outer error. The inner
    /// error is the master's.
    fn retry<T>(&self, attempt: impl Fn() -> Result<Result<T>>) -> Result<T> {
        let mut outcome = attempt();
        for _ in 1..self.identity.config.minion.request_channel_tries {
            outcome = outcome.or_else(|_| attempt());
        }
        outcome?
    }

    /// Sends a command once. The outer error is the connection's, and the inner one the master's.
    pub(crate) fn request_once(&self, load: &Map) -> Result<Result<Value>> {
        let (credentials, nonce, reply) = self.send(load)?;
        let opened = credentials.session_key.open(&nonce, bytes_of(&reply).unwrap_or_default())?;
        let reply = opened.ok_or_else(|| {
            error!("the reply from {} is not sealed for this minion", self.address)
        })?;
        Ok(reply
            .text("__failure__")
            .filter(|_| credentials.native)
            .map_or(Ok(reply), |why| Err(error!("the master says: {why}"))))
    }

    /// Tells whether a request is small enough to be sent.
    pub(super) fn fits(load: &Map) -> bool {
        pack::encode(&load.clone().into()).is_ok_and(|bytes| bytes.len() < LARGEST - 8192)
    }

    /// Seals and sends a request. A master that has restarted no longer knows the session, so one
    /// refusal means signing in again.
    fn send(&self, load: &Map) -> Result<(Arc<Credentials>, String, Value)> {
        let Identity { id, config, encryption, signing, .. } = &*self.identity;
        let timeout = config.minion.request_channel_timeout;
        let mut credentials = self.credentials()?;
        for last in [false, true] {
            let nonce = nonce()?;
            let proof = Proof {
                id: id.into(),
                nonce: Some(nonce.clone()),
                sent: (job::now() as i64).into(),
                token: credentials.token.clone(),
            };
            let load = load.shallow_copy();
            load.update(&proof.into_map());
            let envelope = RequestEnvelope {
                encryption_algorithm: Some(encryption.name(Digest::ENCRYPTION)),
                signing_algorithm: Some(signing.name(Digest::SIGNING)),
                encryption: "aes".into(),
                version: VERSION.into(),
                id: id.clone(),
                load: credentials.session_key.seal("", &load.into())?,
                native: Native(credentials.native),
            };
            let reply = self.exchange(envelope.into_map(), timeout)?;
            if reply != BAD_LOAD {
                return Ok((credentials, nonce, reply));
            }
            if !last {
                let newer = self.known().filter(|known| !Arc::ptr_eq(known, &credentials));
                credentials = newer.map_or_else(|| self.renewed(), Ok)?;
            }
        }
        Err(error!("the master at {} refuses this minion's requests", self.address)
            .hint("its log has the cause; do the two clocks agree?"))
    }

    /// Asks for pillar, which comes signed and encrypted to the minion's own key. A salar master
    /// also says which of its values were decrypted.
    pub fn pillar(&self, load: &Map) -> Result<(Map, Vec<Str>)> {
        let Identity { encryption, signing, .. } = &*self.identity;
        let (credentials, nonce, reply) = self.retry(|| self.send(load).map(Ok))?;
        let open = || {
            let envelope = PillarEnvelope::read(&reply)?;
            let key = SecretKey::parse(&self.identity.key()?.decrypt(*encryption, &envelope.key)?)?;
            let opened = key.open("", bytes_of(&envelope.sealed).unwrap_or_default())?;
            let signed = SignedPillar::read(&opened.unwrap_or_default())?;
            if !credentials.master_key.verifies(*signing, &signed.data, &signed.signature) {
                bail!("the master did not sign it");
            }
            let data = Pillar::read(&pack::decode(&signed.data)?)?;
            if data.key != envelope.key || data.nonce.as_ref() != Some(&nonce) {
                bail!("it answers another request");
            }
            Ok::<_, Error>((data.pillar, data.secrets.unwrap_or_default()))
        };
        let (pillar, secrets) =
            open().context(|| format!("the pillar from {} cannot be used", self.address))?;
        match pillar.field::<Vec<String>>("_errors")? {
            errors if errors.is_empty() => Ok((pillar, secrets)),
            errors => Err(Error::new(errors.join("\n"))),
        }
    }
}

/// Returns the request that puts an event on the master's bus.
pub(super) fn event(tag: &str, data: Value) -> Map {
    FireEvent { tag: Some(tag.into()), data, prefix: Value::None, events: None }.into_map()
}
