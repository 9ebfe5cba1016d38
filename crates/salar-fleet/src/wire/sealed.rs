//! The symmetric layer: AES-192-CBC, and then HMAC-SHA256.

use aes::Aes192;
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use hmac::{Hmac, KeyInit, Mac};
use salar_data::hash::{Algorithm, hex};
use salar_data::{Context, Result, Value, base64, chance, error};
use sha2::Sha256;

use salar_data::pack;

const CIPHER_KEY: usize = 24;
const KEY: usize = CIPHER_KEY + 32;
const IV: usize = 16;
const TAG: usize = 32;
/// What every plaintext starts with. No pickle follows it.
const PREAMBLE: &[u8] = b"pickle::";

/// A key that encrypts and authenticates messages. It has no `Debug` or `Display`, so it cannot
/// reach a log.
#[derive(Clone, PartialEq, Eq)]
pub struct SecretKey([u8; KEY]);

/// Returns a random word that binds a reply to its request.
pub fn nonce() -> Result<String> {
    Ok(hex(&chance::entropy(16)?))
}

impl SecretKey {
    pub fn generate() -> Result<Self> {
        Self::from_bytes(&chance::entropy(KEY)?)
    }

    /// Reads what [`SecretKey::text`] gave.
    pub fn parse(text: &[u8]) -> Result<Self> {
        Self::from_bytes(&base64::decode(&String::from_utf8_lossy(text)).unwrap_or_default())
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        bytes.try_into().map(Self).map_err(|_| error!("a key has the wrong length"))
    }

    /// Returns the key in the form in which it is sent.
    pub fn text(&self) -> String {
        base64::encode(&self.0)
    }

    /// Derives a key for a label. The new key tells nothing of this one.
    pub fn derive(&self, label: &[u8]) -> Result<Self> {
        Self::from_bytes(&Algorithm::Sha512.hmac(&self.0, label)[..KEY])
    }

    fn mac(&self, bytes: &[u8]) -> Result<Hmac<Sha256>> {
        let mac = Hmac::new_from_slice(&self.0[CIPHER_KEY..]).context(|| "bad key")?;
        Ok(mac.chain_update(bytes))
    }

    /// Encrypts and authenticates a value. `nonce` is empty unless the value is a reply.
    pub fn seal(&self, nonce: &str, value: &Value) -> Result<Value> {
        let mut sealed = chance::entropy(IV)?;
        let plain = [PREAMBLE, nonce.as_bytes(), &pack::encode(value)?].concat();
        let cipher = cbc::Encryptor::<Aes192>::new_from_slices(&self.0[..CIPHER_KEY], &sealed);
        sealed.extend(cipher.context(|| "bad key")?.encrypt_padded_vec::<Pkcs7>(&plain));
        let tag = self.mac(&sealed)?.finalize().into_bytes();
        sealed.extend(tag);
        Ok(Value::bytes(sealed))
    }

    /// Decrypts a value, or returns `None` if another key sealed it. Nothing is decrypted before
    /// that is known.
    pub fn open(&self, nonce: &str, sealed: &[u8]) -> Result<Option<Value>> {
        let Some((body, tag)) = sealed.split_last_chunk::<TAG>() else { return Ok(None) };
        let genuine = self.mac(body)?.verify_slice(tag).is_ok();
        let Some((iv, text)) = body.split_at_checked(IV).filter(|_| genuine) else {
            return Ok(None);
        };
        let cipher = cbc::Decryptor::<Aes192>::new_from_slices(&self.0[..CIPHER_KEY], iv);
        let plain = cipher.context(|| "bad key")?.decrypt_padded_vec::<Pkcs7>(text);
        let plain = plain.unwrap_or_default();
        let content =
            plain.strip_prefix(PREAMBLE).ok_or_else(|| error!("the message is malformed"))?;
        let content = content.strip_prefix(nonce.as_bytes());
        pack::decode(content.ok_or_else(|| error!("the reply answers another request"))?).map(Some)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fields::bytes_of;

    #[test]
    fn a_box_opens_only_whole_and_with_its_key_and_nonce() {
        let (key, other) = (SecretKey::generate().unwrap(), SecretKey::generate().unwrap());
        let sealed = bytes_of(&key.seal("n1", &"secret".into()).unwrap()).unwrap().to_vec();
        let copy = SecretKey::parse(key.text().as_bytes()).unwrap();
        assert_eq!(copy.open("n1", &sealed).unwrap().unwrap(), "secret");
        assert!(other.open("n1", &sealed).unwrap().is_none());
        assert!(key.open("n2", &sealed).is_err());
        for index in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[index] ^= 1;
            assert!(key.open("n1", &changed).unwrap().is_none());
            assert!(key.open("n1", &sealed[..index]).unwrap().is_none());
        }
    }
}
