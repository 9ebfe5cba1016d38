//! RSA key pairs, and the three things that Salt does with them.

use getrandom::SysRng;
use rsa::BoxedUint;
use rsa::hazmat::{rsa_decrypt_and_check, rsa_encrypt};
use rsa::pkcs1::{DecodeRsaPrivateKey, DecodeRsaPublicKey, EncodeRsaPrivateKey, LineEnding};
use rsa::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePublicKey};
use rsa::traits::PublicKeyParts;
use salar_data::hash::Algorithm;
use salar_data::{Context, Result, bail, error};
use sha1::Sha1;
use sha2::Sha224;

/// The hash inside OAEP, or under a signature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Digest {
    #[default]
    Sha1,
    Sha224,
}

impl Digest {
    pub const ENCRYPTION: &str = "OAEP";
    pub const SIGNING: &str = "PKCS1v15";

    /// Reads a name such as `OAEP-SHA1`. No name is the default.
    pub fn parse(scheme: &str, name: Option<String>) -> Result<Self> {
        let Some(name) = name else { return Ok(Self::default()) };
        let known =
            [Self::Sha1, Self::Sha224].into_iter().find(|digest| digest.name(scheme) == name);
        known.ok_or_else(|| error!("the algorithm must be {scheme}-SHA1 or {scheme}-SHA224"))
    }

    pub fn name(self, scheme: &str) -> String {
        format!("{scheme}-{}", if self == Self::Sha1 { "SHA1" } else { "SHA224" })
    }
}

/// Returns PEM as it is sent and compared: plain line ends, and none after the last line.
fn tidy(pem: &str) -> String {
    pem.trim().lines().collect::<Vec<_>>().join("\n")
}

/// Returns a key's fingerprint as `salt-key -f` prints it.
pub fn fingerprint(pem: &str, algorithm: Algorithm) -> String {
    let lines: Vec<_> = pem.lines().filter(|line| !line.trim().is_empty()).collect();
    let body = lines.get(1..lines.len().saturating_sub(1)).unwrap_or_default();
    let digest = algorithm.digest((body.join("\n") + "\n").as_bytes());
    digest.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":")
}

/// An RSA public key, with its PEM.
#[derive(Clone)]
pub struct PublicKey {
    key: rsa::PublicKey,
    pem: String,
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl PublicKey {
    /// Tells whether `pem` holds this key.
    pub fn is_in(&self, pem: &str) -> bool {
        pem.trim() == self.pem() || Self::parse(pem).is_ok_and(|filed| filed == *self)
    }

    pub fn parse(pem: &str) -> Result<Self> {
        let pem = tidy(pem);
        let key = rsa::PublicKey::from_public_key_pem(&pem)
            .or_else(|_| rsa::PublicKey::from_pkcs1_pem(&pem))
            .map_err(|_| error!("it is not a public RSA key in PEM"))?;
        if key.size() < 256 {
            bail!("the key has fewer than 2048 bits");
        }
        Ok(Self { key, pem })
    }

    pub fn pem(&self) -> &str {
        &self.pem
    }

    pub fn encrypt(&self, digest: Digest, text: &[u8]) -> Result<Vec<u8>> {
        match digest {
            Digest::Sha1 => self.key.oaep_encrypt::<Sha1>(text),
            Digest::Sha224 => self.key.oaep_encrypt::<Sha224>(text),
        }
        .context(|| "cannot encrypt")
    }

    pub fn verifies(&self, digest: Digest, message: &[u8], signature: &[u8]) -> bool {
        match digest {
            Digest::Sha1 => self.key.pkcs1v15_verify::<Sha1>(message, signature).is_ok(),
            Digest::Sha224 => self.key.pkcs1v15_verify::<Sha224>(message, signature).is_ok(),
        }
    }

    /// Checks what [`PrivateKey::sign_raw`] made.
    pub fn verifies_raw(&self, message: &[u8], signature: &[u8]) -> bool {
        let modulus = self.key.n().as_ref();
        let signature = BoxedUint::from_be_slice(signature, self.key.n_bits_precision()).ok();
        let raised =
            signature.filter(|number| number < modulus).map(|s| rsa_encrypt(&self.key, &s));
        match (raised, padded(&self.key, message)) {
            (Some(Ok(found)), Ok(block)) => found == block || modulus.wrapping_sub(&found) == block,
            _ => false,
        }
    }
}

/// Returns the block of ANSI X9.31, with no hash and no hash identifier.
fn padded(key: &impl PublicKeyParts, message: &[u8]) -> Result<BoxedUint> {
    let filling =
        key.size().checked_sub(message.len() + 3).ok_or_else(|| error!("too long to sign"))?;
    let block = [&[0x6b][..], &vec![0xbb; filling], &[0xba], message, &[0xcc]].concat();
    BoxedUint::from_be_slice(&block, key.n_bits_precision()).context(|| "cannot sign")
}

/// An RSA private key. It has no `Debug` or `Display`, so it cannot reach a log.
#[derive(Clone)]
pub struct PrivateKey(rsa::PrivateKey);

impl PrivateKey {
    pub fn generate(bits: usize) -> Result<Self> {
        if !(2048..=8192).contains(&bits) {
            bail!("a key has from 2048 to 8192 bits, not {bits}");
        }
        rsa::PrivateKey::new(&mut SysRng, bits).map(Self).context(|| "cannot make a key")
    }

    pub fn parse(pem: &str) -> Result<Self> {
        let pem = tidy(pem);
        rsa::PrivateKey::from_pkcs1_pem(&pem)
            .or_else(|_| rsa::PrivateKey::from_pkcs8_pem(&pem))
            .map(Self)
            .map_err(|_| error!("it is not a private RSA key in PEM, or it has a passphrase"))
    }

    pub fn pem(&self) -> Result<String> {
        let pem = self.0.to_pkcs1_pem(LineEnding::LF).context(|| "cannot write the key")?;
        Ok(pem.as_str().into())
    }

    pub fn public(&self) -> Result<PublicKey> {
        let key = self.0.to_public_key();
        let pem = key.to_public_key_pem(LineEnding::LF).context(|| "cannot write the key")?;
        Ok(PublicKey { key, pem: tidy(&pem) })
    }

    /// Decrypts with OAEP. Every failure looks the same.
    pub fn decrypt(&self, digest: Digest, text: &[u8]) -> Result<Vec<u8>> {
        match digest {
            Digest::Sha1 => self.0.oaep_decrypt::<Sha1>(text),
            Digest::Sha224 => self.0.oaep_decrypt::<Sha224>(text),
        }
        .map_err(|_| error!("it was not encrypted for this key"))
    }

    pub fn sign(&self, digest: Digest, message: &[u8]) -> Result<Vec<u8>> {
        match digest {
            Digest::Sha1 => self.0.pkcs1v15_sign::<Sha1>(message),
            Digest::Sha224 => self.0.pkcs1v15_sign::<Sha224>(message),
        }
        .context(|| "cannot sign")
    }

    /// Signs a short message itself, and not its hash.
    pub fn sign_raw(&self, message: &[u8]) -> Result<Vec<u8>> {
        let block = padded(&self.0, message)?;
        let signature =
            rsa_decrypt_and_check(&self.0, Some(&mut SysRng), &block).context(|| "cannot sign")?;
        let bytes = self.0.n().as_ref().wrapping_sub(&signature).min(signature).to_be_bytes();
        Ok(bytes[bytes.len().saturating_sub(self.0.size())..].to_vec())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_one_half_makes_the_other_checks() {
        let private =
            PrivateKey::parse(&PrivateKey::generate(2048).unwrap().pem().unwrap()).unwrap();
        let public =
            PublicKey::parse(&private.public().unwrap().pem().replace('\n', "\r\n")).unwrap();
        for (digest, other) in [(Digest::Sha1, Digest::Sha224), (Digest::Sha224, Digest::Sha1)] {
            let secret = public.encrypt(digest, b"key").unwrap();
            assert_eq!(private.decrypt(digest, &secret).unwrap(), b"key");
            assert!(private.decrypt(other, &secret).is_err());
            let signature = private.sign(digest, b"job").unwrap();
            assert!(public.verifies(digest, b"job", &signature));
            assert!(!public.verifies(digest, b"jab", &signature));
        }
        // Half of all signatures are sent as their complement.
        for message in 0..8_u8 {
            let signature = private.sign_raw(&[message]).unwrap();
            assert!(public.verifies_raw(&[message], &signature));
            assert!(!public.verifies_raw(&[message + 1], &signature));
        }
        assert!(!public.verifies_raw(b"salt", &[255; 256]) && !public.verifies_raw(b"salt", &[]));
    }
}
