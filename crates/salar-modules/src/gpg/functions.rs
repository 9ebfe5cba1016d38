use std::path::PathBuf;

use salar_data::{Result, Str, Value, bail, map};

use super::keyring::{Key, Keyring};
use crate::fetch::Signers;
use crate::file::UserPath;
use crate::support::functions;

functions! {
    /// Return the public keys, each with its `keyid`, `fingerprint`, `uids` and dates.
    ListKeys(cx) {
        #[arg(flatten)]
        ring: Keyring,
    } => ring.keys(cx.host)?.iter().map(Key::describe).collect::<Result<Value>>()?;

    /// Return one public key as `gpg.list_keys` does, or false.
    GetKey(cx) {
        /// Its id.
        keyid: Option<Str>,
        /// Its fingerprint.
        fingerprint: Option<Str>,
        #[arg(flatten)]
        ring: Keyring,
    } => match ring.find(cx.host, &fingerprint.or(keyid).unwrap_or_default())? {
        Some(key) => Value::from(key.describe()?),
        None => false.into(),
    };

    /// Import the keys of a text or a file.
    ImportKey(cx) {
        /// The keys.
        #[arg(secret)]
        text: Option<Str>,
        /// A file with them.
        filename: Option<UserPath>,
        #[arg(flatten)]
        ring: Keyring,
    } => {
        let bytes = match (text, filename) {
            (Some(text), None) => text.as_bytes().into(),
            (None, Some(file)) => cx.host.read(&file)?.ok_or_else(|| file.absent())?,
            _ => bail!("give one of `text` and `filename`"),
        };
        let host = cx.host_mut()?;
        ring.prepare(&host)?;
        let said = ring.program(&host, &["--status-fd=1", "--import"])?.stdin(bytes).output(&host)?;
        let is_new = said.lines().filter_map(|line| line.strip_prefix("[GNUPG:] IMPORT_OK ")).any(|it| !it.starts_with("0 "));
        map! { "res" => true, "message" => if is_new { "Successfully imported key(s)." } else { "Key(s) already exist in keychain." } }
    };

    /// Check a signature, and return the result as `res`, with a `message`.
    Verify(cx) {
        /// Signed text.
        text: Option<Str>,
        /// A file, in its place.
        filename: Option<UserPath>,
        /// The file of the signature, if it is apart.
        signature: Vec<PathBuf>,
        #[arg(flatten)]
        signers: Signers,
    } => {
        let copy = text.map(|it| cx.host.scratch_file(it.as_bytes())).transpose()?;
        let Some(file) = copy.as_ref().map(|it| it.path()).or(filename.as_deref()) else { bail!("give `text` or `filename`") };
        match signers.verify(cx.host, file, &signature).as_deref() {
            Ok([first, ..]) => map! { "res" => true, "message" => "The signature is verified.", "username" => &first.user, "key_id" => &first.key_id },
            other => map! { "res" => false, "message" => other.err().map(ToString::to_string) },
        }
    };
}
