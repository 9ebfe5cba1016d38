//! `_auth`: files a minion's key, and gives an accepted one the keys to talk with.

use std::time::{Duration, Instant};

use salar_data::{Context, Map, Result, Value, bail, map};

use super::Master;
use crate::keys::{KeyState, autosign, check_id};
use crate::note::note;
use crate::wire::messages::{
    Accepted, Message, Native, NotAccepted, SignIn, SignInEnvelope, SignInReplyEnvelope,
};
use crate::wire::{Digest, PublicKey, VERSION};
use salar_data::pack;

/// The master's decision on a key that a minion offers.
#[derive(Clone, Copy, PartialEq)]
enum Decision {
    Accept,
    Pend,
    Reject,
    Deny,
    Full,
}

/// The number of keys that wait, and when they were counted. The folder is counted again only now
/// and then.
#[derive(Default)]
pub(super) struct Pending(Option<(Instant, usize)>);

/// Refuses a version of the protocol that is too old.
pub(super) fn check_version(version: &Value) -> Result<()> {
    if version.as_int().is_none_or(|version| version < VERSION.into()) {
        bail!(
            "it speaks a protocol before version {VERSION}: Salt 3006.12, 3007.4 or later is needed"
        );
    }
    Ok(())
}

/// Returns a request's nonce, and refuses one that is missing or malformed.
pub(super) fn check_nonce(nonce: Option<&str>) -> Result<String> {
    match nonce {
        Some(nonce) if nonce.len() == 32 && nonce.bytes().all(|c| c.is_ascii_hexdigit()) => {
            Ok(nonce.into())
        }
        _ => bail!("its nonce is not 32 hex digits"),
    }
}

impl Master {
    /// Returns the signed reply to a minion's sign-in.
    pub(super) fn sign_in(&self, envelope: &SignInEnvelope) -> Result<Value> {
        let request = SignIn::read(&envelope.load)?;
        let id = &request.id;
        check_version(&envelope.version)
            .inspect_err(|error| note!(Warn, "a minion is too old", id = id, cause = error))?;
        let nonce = check_nonce(request.nonce.as_deref())?;
        // A minion that has forgotten the master's key would pin the one that is being replaced.
        if !self.data.keys.root().join("master.pem").exists() {
            note!(Error, "the master's key was deleted, so it must be restarted", id = id);
            bail!("the master's key was deleted");
        }
        let wrap = |load, signature| {
            Ok(SignInReplyEnvelope { encryption: "clear".into(), load, signature }.into_value())
        };
        let unsigned = |reason: &str| {
            wrap(NotAccepted { verdict: reason.into(), nonce: None }.into_value(), None)
        };
        let Ok(encryption) = Digest::parse(Digest::ENCRYPTION, request.encryption.clone()) else {
            return unsigned("bad enc algo");
        };
        let Ok(signing) = Digest::parse(Digest::SIGNING, request.signing.clone()) else {
            return unsigned("bad sig algo");
        };

        let not_accepted =
            |verdict: Value| NotAccepted { verdict, nonce: Some(nonce) }.into_value();
        let pem = request.public_key.as_deref().unwrap_or_default();
        let grains = request.autosign_grains.clone().unwrap_or_default();
        let reply = match check_id(id).and_then(|()| PublicKey::parse(pem)) {
            Ok(key) => match self.decide(id, &key, &grains)? {
                Decision::Accept => {
                    self.queue.wake_for(id);
                    self.accepted_reply(&request, &key, encryption, signing)?.into_value()
                }
                Decision::Pend => not_accepted(true.into()),
                Decision::Full => not_accepted("full".into()),
                Decision::Reject | Decision::Deny => not_accepted(false.into()),
            },
            Err(error) => {
                note!(Warn, "a sign-in was refused", id = id, cause = error);
                not_accepted(false.into())
            }
        };
        let bytes = pack::encode(&reply)?;
        let signature = self.key.sign(signing, &bytes)?;
        wrap(Value::bytes(bytes), Some(signature))
    }

    fn decide(&self, id: &str, key: &PublicKey, grains: &Map) -> Result<Decision> {
        let filed = self.file_key(id, key, grains);
        let decision = filed
            .inspect_err(|error| note!(Error, "a key cannot be filed", id = id, cause = error))?;
        let act = match decision {
            Decision::Accept => "accept",
            Decision::Pend => "pend",
            Decision::Reject => "reject",
            Decision::Deny => "denied",
            Decision::Full => "full",
        };
        match decision {
            Decision::Deny => {
                note!(Warn, "a second key was offered for an id that has one", id = id)
            }
            Decision::Full => note!(
                Warn,
                "a key was turned away: `max_minions` or `max_pending_keys` is reached",
                id = id
            ),
            _ => note!(Info, "a minion signed in", id = id, key = act),
        }
        if self.config().keys.auth_events {
            let result = matches!(decision, Decision::Accept | Decision::Pend);
            self.bus.fire(
                "salt/auth",
                map! { "result" => result, "act" => act, "id" => id, "pub" => key.pem() },
            );
        }
        Ok(decision)
    }

    /// Puts a minion's key in the folder where it belongs. A key on file is never replaced by
    /// another.
    fn file_key(&self, id: &str, key: &PublicKey, grains: &Map) -> Result<Decision> {
        let (keys, config) = (&self.data.keys, self.config());
        let same = |key_state| {
            let pem = keys.read(key_state, id)?;
            Ok::<_, salar_data::Error>(pem.map(|pem| key.is_in(&pem)))
        };
        let mut pending = self.filing.lock();
        if keys.has(KeyState::Rejected, id) {
            return Ok(Decision::Reject);
        }
        let (accepted, waiting) = (same(KeyState::Accepted)?, same(KeyState::Pending)?);
        if accepted.or(waiting) == Some(false) {
            return keys.write(KeyState::Denied, id, key.pem()).map(|()| Decision::Deny);
        }
        if accepted.is_some() {
            return Ok(Decision::Accept);
        }
        let most = config.keys.max_minions;
        let (key_state, decision) = if autosign::rejects(config, id)? {
            (KeyState::Rejected, Decision::Reject)
        } else if most > 0 && keys.list(KeyState::Accepted)?.len() >= most {
            return Ok(Decision::Full);
        } else if autosign::accepts(config, id, grains)? {
            (KeyState::Accepted, Decision::Accept)
        } else {
            (KeyState::Pending, Decision::Pend)
        };
        if waiting.is_some() {
            return if decision == Decision::Pend {
                Ok(decision)
            } else {
                keys.shift(id, KeyState::Pending, key_state).map(|()| decision)
            };
        }
        // Rejected keys are bounded with the pending ones, since anyone can send either.
        if decision != Decision::Accept {
            let (counted, count) =
                match pending.0.filter(|(counted, _)| counted.elapsed() < Duration::from_secs(1)) {
                    Some(known) => known,
                    None => (
                        Instant::now(),
                        keys.list(KeyState::Pending)?.len() + keys.list(KeyState::Rejected)?.len(),
                    ),
                };
            let full = count >= config.keys.max_pending_keys;
            pending.0 = Some((counted, count + usize::from(!full)));
            if full {
                return Ok(Decision::Full);
            }
        }
        keys.write(key_state, id, key.pem()).map(|()| decision)
    }

    fn accepted_reply(
        &self,
        request: &SignIn,
        key: &PublicKey,
        encryption: Digest,
        signing: Digest,
    ) -> Result<Accepted> {
        let id = &request.id;
        let (publish_key, proof) = self.publisher.key();
        let session = self.sessions.of(&self.data.keys, id).context(|| "the key has gone")?;
        if !session.holds(key) {
            bail!("the key of `{id}` changed while it signed in");
        }
        // A challenge that does not decrypt is left out, whatever is wrong with it.
        let challenge = request.challenge.as_ref().and_then(|challenge| {
            key.encrypt(encryption, &self.key.decrypt(encryption, challenge).ok()?).ok()
        });
        Ok(Accepted {
            encryption: "pub".into(),
            master_key: self.public.pem().into(),
            publish_port: self.publisher.port,
            publish_key: Some(key.encrypt(encryption, publish_key.text().as_bytes())?),
            session_key: Some(key.encrypt(encryption, session.key.text().as_bytes())?),
            publish_key_signature: Some(proof),
            native: Native(true),
            challenge,
            master_key_signature: self.sign_public_key(signing)?,
            nonce: request.nonce.clone(),
        })
    }
}
