//! OpenPGP signatures on sources, checked by the system's `gpg`.

use std::path::{Path, PathBuf};

use salar_data::{Arguments, Prerequisite, Result, Str, Value, bail, error};
use salar_host::{Command, Host};

use super::{Download, Fetcher, Origin};

const CLEAR_TEXT: &str = "-----BEGIN PGP SIGNED MESSAGE-----";
const END: &str = "-----END PGP SIGNATURE-----";

/// The arguments that say whose signatures count.
#[derive(Arguments, Clone)]
pub struct Signers {
    /// Fingerprints of keys, of which one must have signed. By default, any key of the keyring will do.
    signed_by_any: Vec<Str>,
    /// Fingerprints of keys that must all have signed.
    signed_by_all: Vec<Str>,
    /// The file of public keys, in place of GnuPG's own.
    keyring: Option<PathBuf>,
    /// GnuPG's folder.
    gnupghome: Option<PathBuf>,
}

/// A signature by a key that is known, and neither expired nor revoked.
pub struct Signed {
    pub key_id: String,
    pub user: String,
    /// That of the primary key.
    pub fingerprint: String,
}

/// What a source's signature is held against.
#[derive(Clone)]
pub struct Signature {
    /// Where the signatures are. With none, the file holds its own.
    detached: Vec<Str>,
    signers: Signers,
}

impl Signature {
    /// Reads an argument that is true, or the address of a signature, or several.
    pub(super) fn of(given: Option<&Value>, signers: &Signers) -> Option<Self> {
        let all = given.filter(|it| it.is_truthy())?.one_or_many();
        let detached = all.iter().filter(|it| it.as_bool().is_none()).map(Value::to_str).collect();
        Some(Self { detached, signers: signers.clone() })
    }
}

fn good_signatures(status: &str) -> Vec<Signed> {
    let one = |part: &str| {
        let after = |word: &str| {
            part.lines().find_map(|line| line.strip_prefix("[GNUPG:] ")?.strip_prefix(word))
        };
        let (key_id, user) = after("GOODSIG ")?.split_once(' ')?;
        let fingerprint = after("VALIDSIG ")?.rsplit(' ').next()?.into();
        Some(Signed { key_id: key_id.into(), user: user.into(), fingerprint })
    };
    status.split("\n[GNUPG:] NEWSIG").filter_map(one).collect()
}

/// Fails if a file with a signature in clear text holds anything that the signature does not cover.
fn check_whole(host: &Host, file: &Path) -> Result<()> {
    let text = host.read_lossy(file)?.unwrap_or_default();
    let marks = |mark| text.lines().filter(|line| line.trim_end() == mark).count();
    let is_whole =
        text.trim().starts_with(CLEAR_TEXT) && text.trim().ends_with(END) && marks(END) == 1;
    if marks(CLEAR_TEXT) > 0 && !is_whole {
        bail!("it has text outside the part that is signed");
    }
    Ok(())
}

impl Signers {
    /// Names what a check of a signature may lack, and `gpg.present` supplies.
    pub fn key() -> Prerequisite {
        Prerequisite::other("signer's key for", "gpg")
    }

    /// Tells whether particular keys must have signed.
    pub fn are_named(&self) -> bool {
        !self.signed_by_any.is_empty() || !self.signed_by_all.is_empty()
    }

    fn run(&self, host: &Host, files: &[&Path]) -> Result<Vec<Signed>> {
        // In batch mode, gpg stops at the first signature that it cannot check.
        let options = [
            "--no-options",
            "--no-tty",
            "--no-batch",
            "--no-autostart",
            "--trust-model=always",
            "--status-fd=1",
        ];
        let mut command = Command::program(["gpg"].into_iter().chain(options)).env("LC_ALL", "C");
        if let Some(home) = &self.gnupghome {
            command = command.arg("--homedir").arg(home);
        }
        if let Some(keyring) = &self.keyring {
            command = command.arg("--no-default-keyring").arg("--keyring").arg(keyring);
        }
        let output =
            host.query(&files.iter().fold(command.arg("--verify").arg("--"), Command::arg))?;
        if output.stdout_text().contains("[GNUPG:] BADSIG") {
            bail!("a signature does not fit the content");
        }
        Ok(good_signatures(&output.stdout_text()))
    }

    /// Returns the good signatures of a file, or an error that says why they are not enough.
    pub fn verify(&self, host: &Host, file: &Path, detached: &[PathBuf]) -> Result<Vec<Signed>> {
        let mut found = Vec::new();
        for signature in detached {
            found.extend(self.run(host, &[signature, file])?);
        }
        if detached.is_empty() {
            check_whole(host, file)?;
            found = self.run(host, &[file])?;
        }
        let has_signed = |key: &Str| {
            found.iter().any(|it| it.fingerprint.eq_ignore_ascii_case(&key.replace(' ', "")))
        };
        if found.is_empty() {
            return Err(error!("it has no good signature by a key of the keyring")
                .missing(Self::key())
                .hint("`gpg.present` adds a key"));
        } else if let Some(key) = self.signed_by_all.iter().find(|key| !has_signed(key)) {
            bail!("it has no good signature by {key}, which `signed_by_all` names");
        } else if !self.signed_by_any.is_empty() && !self.signed_by_any.iter().any(has_signed) {
            bail!("it has no good signature by a key that `signed_by_any` names");
        }
        Ok(found)
    }
}

impl Fetcher<'_> {
    /// Fails unless `file`, which came from `origin`, is signed as `how` asks.
    pub fn check_signature(&self, origin: &Origin, file: &Path, how: &Download) -> Result<()> {
        let Some(Signature { detached, signers }) = &how.signature else { return Ok(()) };
        let plain = Download { verify_tls: how.verify_tls, ..Download::default() };
        let detached = detached.iter().map(|it| self.file(&self.origin(it)?, &plain));
        let verified = signers.verify(self.host, file, &detached.collect::<Result<Vec<_>>>()?);
        verified.map(drop).map_err(|error| {
            // A download that is kept could be taken for a good one.
            _ = self.forget(origin);
            error.context(format_args!("{origin} is refused"))
        })
    }
}
