//! `_auth`: files a minion's key, and gives an accepted one the keys to talk with.

use std::time::{Duration, Instant};

use salar_data::{Context, Map, Result, Value, bail, map};

use super::Master;
use crate::fields::Fields;
use crate::keys::{Standing, autosign, check_id};
use crate::note::note;
use crate::wire::{Digest, PublicKey, VERSION, pack};

#[derive(Clone, Copy, PartialEq)]
enum Ruling {
    Accept,
    Pend,
    Reject,
    Deny,
    Full,
}

/// How many keys wait. The folder is counted again only now and then.
#[derive(Default)]
pub(super) struct Pending(Option<(Instant, usize)>);

pub(super) fn check_version(envelope: &Value) -> Result<()> {
    if envelope.raw("version").as_int().is_none_or(|version| version < VERSION.into()) {
        bail!(
            "it speaks a protocol before version {VERSION}: Salt 3006.12, 3007.4 or later is needed"
        );
    }
    Ok(())
}

pub(super) fn nonce_of(load: &Value) -> Result<String> {
    match load.text("nonce") {
        Some(nonce) if nonce.len() == 32 && nonce.bytes().all(|c| c.is_ascii_hexdigit()) => {
            Ok(nonce)
        }
        _ => bail!("its nonce is not 32 hex digits"),
    }
}

impl Master {
    pub(super) fn sign_in(&self, envelope: &Value) -> Result<Value> {
        let load = envelope.raw("load");
        let id: String = load.field("id")?;
        check_version(envelope)
            .inspect_err(|error| note!(Warn, "a minion is too old", id = id, cause = error))?;
        let nonce = nonce_of(&load)?;
        let unsigned =
            |verdict| Ok(map! { "enc" => "clear", "load" => map! { "ret" => verdict } }.into());
        let Ok(encryption) = Digest::parse(Digest::ENCRYPTION, load.text("enc_algo")) else {
            return unsigned("bad enc algo");
        };
        let Ok(signing) = Digest::parse(Digest::SIGNING, load.text("sig_algo")) else {
            return unsigned("bad sig algo");
        };

        let key = check_id(&id).and_then(|()| PublicKey::parse(&load.field::<String>("pub")?));
        let reply = match key {
            Ok(key) => match self.rule(&id, &key, &load.map("autosign_grains"))? {
                Ruling::Accept => self.welcome(&id, &key, &load, encryption, signing)?,
                Ruling::Pend => map! { "ret" => true },
                Ruling::Full => map! { "ret" => "full" },
                Ruling::Reject | Ruling::Deny => map! { "ret" => false },
            },
            Err(error) => {
                note!(Warn, "a sign-in was refused", id = id, cause = error);
                map! { "ret" => false }
            }
        };
        reply.insert("nonce", nonce);
        let bytes = pack::encode(&reply.into())?;
        let signature = Value::bytes(self.key.sign(signing, &bytes)?);
        Ok(map! { "enc" => "clear", "load" => Value::bytes(bytes), "sig" => signature }.into())
    }

    fn rule(&self, id: &str, key: &PublicKey, grains: &Map) -> Result<Ruling> {
        let filed = self.file_key(id, key, grains);
        let ruling = filed
            .inspect_err(|error| note!(Error, "a key cannot be filed", id = id, cause = error))?;
        let act = match ruling {
            Ruling::Accept => "accept",
            Ruling::Pend => "pend",
            Ruling::Reject => "reject",
            Ruling::Deny => "denied",
            Ruling::Full => "full",
        };
        match ruling {
            Ruling::Deny => note!(Warn, "a second key was offered for an id that has one", id = id),
            Ruling::Full => note!(
                Warn,
                "a key was turned away: `max_minions` or `max_pending_keys` is reached",
                id = id
            ),
            _ => note!(Info, "a minion signed in", id = id, key = act),
        }
        if self.opts().allows("auth_events") {
            let result = matches!(ruling, Ruling::Accept | Ruling::Pend);
            self.bus.fire(
                "salt/auth",
                map! { "result" => result, "act" => act, "id" => id, "pub" => key.pem() },
            );
        }
        Ok(ruling)
    }

    /// A key on file is never replaced by another.
    fn file_key(&self, id: &str, key: &PublicKey, grains: &Map) -> Result<Ruling> {
        let (keys, opts) = (&self.office.keys, self.opts());
        let same = |standing| {
            let pem = keys.read(standing, id)?;
            Ok::<_, salar_data::Error>(pem.map(|pem| key.is_in(&pem)))
        };
        let mut pending = self.filing.lock();
        if keys.has(Standing::Rejected, id) {
            return Ok(Ruling::Reject);
        }
        let (accepted, waiting) = (same(Standing::Accepted)?, same(Standing::Pending)?);
        if accepted.or(waiting) == Some(false) {
            return keys.write(Standing::Denied, id, key.pem()).map(|()| Ruling::Deny);
        }
        if accepted.is_some() {
            return Ok(Ruling::Accept);
        }
        let most = opts.field_or("max_minions", 0_usize)?;
        let (standing, ruling) = if autosign::rejects(opts, id)? {
            (Standing::Rejected, Ruling::Reject)
        } else if most > 0 && keys.list(Standing::Accepted)?.len() >= most {
            return Ok(Ruling::Full);
        } else if autosign::accepts(opts, id, grains)? {
            (Standing::Accepted, Ruling::Accept)
        } else {
            (Standing::Pending, Ruling::Pend)
        };
        if waiting.is_some() {
            return if ruling == Ruling::Pend {
                Ok(ruling)
            } else {
                keys.shift(id, Standing::Pending, standing).map(|()| ruling)
            };
        }
        // Rejected keys are bounded with the pending ones, since anyone can send either.
        if ruling != Ruling::Accept {
            let (counted, count) =
                match pending.0.filter(|(counted, _)| counted.elapsed() < Duration::from_secs(1)) {
                    Some(known) => known,
                    None => (
                        Instant::now(),
                        keys.list(Standing::Pending)?.len() + keys.list(Standing::Rejected)?.len(),
                    ),
                };
            let full = count >= opts.field_or("max_pending_keys", 20_000_usize)?;
            pending.0 = Some((counted, count + usize::from(!full)));
            if full {
                return Ok(Ruling::Full);
            }
        }
        keys.write(standing, id, key.pem()).map(|()| ruling)
    }

    fn welcome(
        &self,
        id: &str,
        key: &PublicKey,
        load: &Value,
        encryption: Digest,
        signing: Digest,
    ) -> Result<Map> {
        let (publish_key, proof) = self.publisher.key();
        let wrapped = |secret: &[u8]| key.encrypt(encryption, secret).map(Value::bytes);
        let session = self.sessions.of(&self.office.keys, id).context(|| "the key has gone")?;
        if !session.holds(key) {
            bail!("the key of `{id}` changed while it signed in");
        }
        let reply = map! {
            "enc" => "pub",
            "pub_key" => self.public.pem(),
            "publish_port" => u32::from(self.publisher.port),
            "aes" => wrapped(publish_key.text().as_bytes())?,
            "session" => wrapped(session.key.text().as_bytes())?,
            "sig" => Value::bytes(proof),
            "salar" => 1,
        };
        // One that does not decrypt is left out, whatever is wrong with it.
        let token =
            load.bytes("token").and_then(|token| wrapped(&self.key.decrypt(encryption, &token)?));
        token.ok().map(|token| reply.insert("token", token));
        self.vouch(signing)?.map(|signature| reply.insert("pub_sig", signature));
        Ok(reply)
    }
}
