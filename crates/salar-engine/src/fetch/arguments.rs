//! The arguments that go with a state's `source`.

use std::path::PathBuf;

use salar_data::{Arguments, FromValue, Map, Prerequisite, Result, Str, Value, bail, error};

use super::{Checksum, Download, Fetcher, Origin, Signature, Signers};

#[derive(Arguments, Clone)]
pub struct Verification {
    /// What a source outside the file roots must hash to: `sha256=HEX`, bare hex, or the path or
    /// address of a file of hashes.
    pub source_hash: Option<Str>,
    /// The entry to take from a file of hashes.
    pub source_hash_name: Option<Str>,
    /// Take a download with no hash. The server is then asked on each run whether the cached copy is current.
    #[arg(default)]
    pub skip_verify: bool,
    /// Check the server's TLS certificate.
    #[arg(default = true)]
    pub verify_ssl: bool,
    /// Ask the server, by its ETag or date, whether the cached download is current. No hash is needed.
    #[arg(default)]
    pub use_etag: bool,
    /// Keep a download in the cache afterwards.
    #[arg(default = true)]
    pub keep_source: bool,
    /// The address of an OpenPGP signature that the source must have, or true if the source holds its own.
    signature: Option<Value>,
    /// The same for the file of hashes.
    source_hash_sig: Option<Value>,
    #[arg(flatten)]
    signers: Signers,
    /// What checks the signatures. It can only be `gpg`.
    #[arg(default = "gpg")]
    sig_backend: Str,
}

/// The source that a state settled on.
pub struct Chosen {
    /// As the user wrote it, with any password.
    pub text: Str,
    pub origin: Origin,
    /// The hash that was written beside it in a list.
    pub hash: Option<Str>,
}

impl Verification {
    fn check_signing(&self) -> Result<()> {
        let [of_source, of_hashes] = [&self.signature, &self.source_hash_sig]
            .map(|it| it.as_ref().is_some_and(Value::is_truthy));
        if self.sig_backend != "gpg" {
            bail!("`sig_backend` can only be `gpg`");
        } else if self.signers.are_named() && !of_source && !of_hashes {
            bail!("`signed_by_any` and `signed_by_all` need `signature` or `source_hash_sig`");
        } else if of_hashes && (self.skip_verify || self.source_hash.is_none()) {
            bail!("`source_hash_sig` needs a `source_hash`, and no `skip_verify`");
        }
        Ok(())
    }

    /// Reads a `source_hash`. In a file of hashes, `source_hash_name` and then `names` are tried in order.
    pub fn read_hash(&self, fetcher: &Fetcher, spec: &str, names: &[&str]) -> Result<Checksum> {
        let signature = Signature::of(self.source_hash_sig.as_ref(), &self.signers);
        let how = Download { verify_tls: self.verify_ssl, signature, ..Download::default() };
        fetcher.checksum(
            spec,
            &[&[self.source_hash_name.as_deref().unwrap_or_default()], names].concat(),
            &how,
        )
    }

    /// Takes one source, or the first that exists from a list of sources and `source: hash` pairs.
    pub fn choose(&self, fetcher: &Fetcher, source: &Value) -> Result<Chosen> {
        self.check_signing()?;
        let read = |text: Value, hash: Value| -> Result<Chosen> {
            let text = Str::from_value(text)?;
            let hash = hash.is_truthy().then(|| hash.to_str());
            Ok(Chosen { origin: fetcher.origin(&text)?, text, hash })
        };
        let Some(candidates) = source.as_list() else { return read(source.clone(), Value::None) };
        let mut tried = Vec::new();
        for candidate in candidates.to_vec() {
            let chosen = match candidate.as_map().map(|map| map.entries()) {
                None => read(candidate, Value::None)?,
                Some(entries) => match entries.first() {
                    Some((text, hash)) if entries.len() == 1 => read(text.clone(), hash.clone())?,
                    _ => bail!("a map in a list of sources must be one source and its hash"),
                },
            };
            let exists = match &chosen.origin {
                Origin::Web(url) => fetcher.is_served(url, self.verify_ssl),
                origin => fetcher.find(origin, &Download::default())?.is_some(),
            };
            if exists {
                return Ok(chosen);
            }
            tried.push(chosen.origin);
        }
        let names: Vec<_> = tried.iter().map(Origin::to_string).collect();
        let error = error!("none of the sources exists: {}", names.join(", "));
        Err(match tried.iter().find(|origin| matches!(origin, Origin::Local(_))) {
            Some(local) => error.missing(Prerequisite::path(local.to_string())),
            None => error,
        })
    }

    /// Returns what the source must hash to. `target` is the name of the file that it will become.
    pub fn checksum(
        &self,
        fetcher: &Fetcher,
        source: &Chosen,
        target: &str,
    ) -> Result<Option<Checksum>> {
        let origin = &source.origin;
        let spec = source.hash.as_ref().or(self.source_hash.as_ref()).filter(|it| !it.is_empty());
        match (origin, spec) {
            _ if self.skip_verify => Ok(None),
            (Origin::Web(_), None) if !self.use_etag => {
                Err(error!("there is no hash to check {origin} against")
                    .hint("set `source_hash`, `use_etag` or `skip_verify`"))
            }
            (Origin::Roots { .. }, _) | (_, None) => Ok(None),
            (_, Some(spec)) => {
                self.read_hash(fetcher, spec, &[target, origin.file_name(), &source.text]).map(Some)
            }
        }
    }

    /// Reads the whole of a source that becomes no file. `variables` is given the source that was
    /// chosen.
    pub fn content(
        &self,
        fetcher: &Fetcher,
        source: &Value,
        engine: Option<&str>,
        variables: impl FnOnce(&Str) -> Map,
    ) -> Result<Vec<u8>> {
        let chosen = self.choose(fetcher, source)?;
        let how = self.download(self.checksum(fetcher, &chosen, "")?);
        let content = fetcher.content(&chosen.origin, &how, engine, variables(&chosen.text))?;
        if !self.keep_source {
            fetcher.forget(&chosen.origin)?;
        }
        Ok(content)
    }

    /// Returns the options for downloading a source that must have `checksum`.
    pub fn download(&self, checksum: Option<Checksum>) -> Download {
        Download {
            checksum,
            use_etag: self.use_etag || self.skip_verify,
            verify_tls: self.verify_ssl,
            signature: Signature::of(self.signature.as_ref(), &self.signers),
        }
    }
}

impl Fetcher<'_> {
    /// Works like [`Fetcher::file`], but a local file must have the checksum too.
    pub fn verified(&self, origin: &Origin, how: &Download) -> Result<PathBuf> {
        let path = self.file(origin, how)?;
        if let (Origin::Local(_), Some(checksum)) = (origin, &how.checksum) {
            checksum.verify(self.host, &path, origin)?;
        }
        Ok(path)
    }
}
