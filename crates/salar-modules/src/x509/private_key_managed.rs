use salar_data::{Arguments, Error, Map, Prerequisite, Result, Str};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::key::{PrivateKey, Unusable, usual_size};
use super::pem::Encoding;
use crate::file::{Generated, Mode};
use crate::support::arguments::given;

const PRIVATE: Option<Mode> = Some(Mode(0o400));

#[derive(Arguments)]
#[arg(inert(
    cipher = "it is AES-256",
    verbose = "nothing is printed",
    text = "nothing is printed"
))]
pub struct Kind {
    /// `rsa`, `ec`, `ed25519` or `ed448`.
    #[arg(default = "rsa")]
    pub algo: Str,
    /// For `rsa`, 2048 by default and up to 8192. For `ec`, 256 by default, 384 or 521.
    #[arg(alias = "bits")]
    pub keysize: Option<usize>,
    /// Encrypt it with this.
    pub passphrase: Option<Str>,
    /// `pem`, `der` or `pkcs12`.
    #[arg(default = "pem")]
    pub encoding: Encoding,
    /// Encrypt a PKCS #12 file with Triple DES, for old programs.
    #[arg(default)]
    pkcs12_encryption_compat: bool,
}

impl Kind {
    pub fn write(&self, key: &PrivateKey) -> Result<Vec<u8>> {
        key.write(self.encoding, given(&self.passphrase), self.pkcs12_encryption_compat)
    }
}

/// Keep a private key in a file, of mode 0400 by default. A key of another kind or size is replaced.
#[derive(Arguments)]
pub struct PrivateKeyManaged {
    #[arg(flatten)]
    file: Generated,
    #[arg(flatten)]
    kind: Kind,
    /// Replace the key on every run. Use it with `prereq`.
    #[arg(default)]
    new: bool,
    /// Replace a file that is not a key, or that the passphrase does not open.
    #[arg(default)]
    overwrite: bool,
}

/// `Work` says how much of the key's file must be made again.
pub enum Work {
    Generate,
    Encode(Box<PrivateKey>),
    Permissions,
}

impl PrivateKeyManaged {
    fn compare(&self, bytes: Option<Vec<u8>>, changes: &Map) -> Result<Work> {
        let (name, Kind { algo, keysize, passphrase, encoding, .. }) =
            (&self.file.name, &self.kind);
        let size = usual_size(algo, *keysize)?;
        let afresh = |key| {
            changes.insert(key, name.text());
            Ok(Work::Generate)
        };
        let Some(bytes) = bytes else { return afresh("created") };
        if self.new {
            return afresh("replaced");
        }
        let (key, is_encrypted) = match PrivateKey::read(&bytes, given(passphrase)) {
            Ok(found) => found,
            Err(Unusable::NotAKey) if self.overwrite => return afresh("created"),
            Err(Unusable::Locked) if self.overwrite => {
                changes.insert("passphrase", true);
                return afresh("created");
            }
            Err(why @ Unusable::Unsupported) => return Err(Error::from(why).context(name)),
            Err(why) => {
                return Err(Error::from(why)
                    .context(name)
                    .hint("set `overwrite: True` to replace it"));
            }
        };
        if given(passphrase).is_some() && !is_encrypted {
            changes.insert("passphrase", true);
        }
        if Encoding::of(&bytes) != *encoding {
            changes.insert("encoding", encoding.name());
        }
        if *algo != key.algo {
            changes.insert("algo", algo);
        } else if key.size != size {
            changes.insert("keysize", size);
        } else {
            return Ok(if changes.is_empty() {
                Work::Permissions
            } else {
                Work::Encode(key.into())
            });
        }
        Ok(Work::Generate)
    }
}

impl State for PrivateKeyManaged {
    type Work = (Work, Map);
    const KEEPS: &'static [&'static str] = &["check_cmd"];

    fn target(&self) -> Target<'_> {
        Target::Itself(&self.file.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let name = &self.file.name;
        let bytes = self.file.read(cx)?;
        let changes = Map::new();
        if bytes.is_none() && !self.file.create {
            return Ok(name.unchanged("is not there, and `create` is off"));
        }
        let work = self.compare(bytes, &changes)?;
        changes.update(&self.file.drift(cx, PRIVATE)?);
        if changes.is_empty() {
            return Ok(name.unchanged("is the key that it should be"));
        }
        let preview = name.pending("would be written", changes.clone()).with_file_part();
        Ok(Plan::change((work, changes), preview).creates(Prerequisite::path(name)))
    }

    fn apply(&self, (work, changes): Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let Kind { algo, keysize, .. } = &self.kind;
        let key = match work {
            Work::Generate => Some(PrivateKey::generate(algo, *keysize)?),
            Work::Encode(key) => Some(*key),
            Work::Permissions => None,
        };
        let content = key.map(|key| self.kind.write(&key)).transpose()?;
        self.file.write(cx, host, PRIVATE, content)?;
        Ok(self.file.name.done("was written", changes).with_file_part())
    }
}
