//! Downloads, and the cache that they are kept in.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use salar_data::hash::{self, Algorithm, Hasher};
use salar_data::{Error, Result};
use salar_host::{Attributes, HostMut, Request, Url};

use super::{Checksum, Fetcher, Origin};

/// How to get a source from the web. By default it is downloaded afresh.
#[derive(Clone)]
pub struct Download {
    /// What it must hash to. A cached copy that does is used.
    pub checksum: Option<Checksum>,
    /// Uses any cached copy.
    pub trust_cache: bool,
    /// Asks the server whether the cached copy is current.
    pub use_etag: bool,
    pub verify_tls: bool,
}

impl Default for Download {
    fn default() -> Self {
        Self { checksum: None, trust_cache: false, use_etag: false, verify_tls: true }
    }
}

impl Fetcher<'_> {
    /// Where a download is kept. The folder is a digest, so no address can lead out of the cache.
    pub fn cache_path(&self, url: &Url) -> PathBuf {
        let address = format!("{url}?{}", url.query.as_deref().unwrap_or_default());
        let name = Path::new(&url.path).file_name().filter(|name| name.len() < 200);
        let folder = Algorithm::Sha256.hex(address.as_bytes());
        let name = name.unwrap_or("index.html".as_ref());
        self.session.cache_dir().join("extrn_files/v1").join(folder).join(name)
    }

    /// Removes the cached copy of a download, for `keep_source: False`.
    pub fn forget(&self, origin: &Origin) -> Result<()> {
        if let Origin::Web(url) = origin
            && let Some(folder) = self.cache_path(url).parent()
        {
            self.cache().remove(folder)?;
        }
        Ok(())
    }

    pub(super) fn is_served(&self, url: &Url, verify_tls: bool) -> bool {
        let answer = self.host.download(&Request::head(url).verify_tls(verify_tls));
        answer.is_ok_and(|answer| answer.successful().is_ok())
    }

    pub(super) fn download(&self, url: &Url, how: &Download) -> Result<PathBuf> {
        let path = self.cache_path(url);
        let etag_path = path.with_added_extension("etag");
        let mut request = Request::get(url).verify_tls(how.verify_tls);
        let mut is_conditional = false;
        if self.host.is_file(&path) {
            let is_current = match &how.checksum {
                Some(checksum) => checksum.matches(self.host, &path)?,
                None => how.trust_cache && !how.use_etag,
            };
            if is_current {
                return Ok(path);
            }
            if how.use_etag
                && how.checksum.is_none()
                && let Some(etag) = self.host.read_text(&etag_path)?
            {
                request = request.header("If-None-Match", etag.trim());
                is_conditional = true;
            }
        }
        let response = self.host.download(&request)?;
        if is_conditional && response.status == 304 {
            return Ok(path);
        }
        let response = response.successful()?;
        let etag = response.header("etag").filter(|_| how.use_etag).map(str::to_owned);

        let (cache, private) = (self.cache(), Attributes::mode(0o600));
        cache.mkdirs(path.parent().unwrap_or(&path), Attributes::default())?;
        cache.remove(&etag_path)?;
        let check = how.checksum.as_ref().map(|checksum| (checksum, checksum.algorithm.hasher()));
        let mut body = Checked { body: response, check, url, mismatch: None };
        let written = cache.write_from(&path, &mut body, private);
        body.mismatch.map_or(written, Err)?;
        if let Some(etag) = etag {
            cache.write_from(&etag_path, etag.as_bytes(), private)?;
        }
        Ok(path)
    }

    /// The cache is salar's own, so a dry run may write to it.
    fn cache(&self) -> HostMut {
        HostMut::new(self.session.host().clone())
    }
}

/// A body that fails at its end when its hash is wrong, so that it never enters the cache.
struct Checked<'a, Body> {
    body: Body,
    check: Option<(&'a Checksum, Hasher)>,
    url: &'a Url,
    mismatch: Option<Error>,
}

impl<Body: Read> Read for Checked<'_, Body> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.body.read(buffer)?;
        if let Some((_, hasher)) = &mut self.check {
            hasher.update(&buffer[..count]);
        }
        if let Some((checksum, hasher)) = self.check.take_if(|_| count == 0) {
            self.mismatch = checksum.compare(&hash::hex(&hasher.finish()), self.url).err();
        }
        if self.mismatch.is_some() { Err(io::ErrorKind::InvalidData.into()) } else { Ok(count) }
    }
}
