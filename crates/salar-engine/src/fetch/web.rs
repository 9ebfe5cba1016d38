//! Downloads, and the cache that they are kept in.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use salar_data::hash::{self, Algorithm, Hasher};
use salar_data::{Error, Result, ahead, error, limits};
use salar_host::Attributes;
use salar_net::{Request, Response, Url};

use super::validator::Validator;
use super::{Checksum, Fetcher, Origin};

/// The most that a download leaves free on the cache's file system, for other programs.
const RESERVE: u64 = 64 << 20;

/// The options for getting a source from the web. By default it is downloaded afresh.
#[derive(Clone)]
pub struct Download {
    /// What it must hash to. A cached copy that does is used.
    pub checksum: Option<Checksum>,
    /// Asks the server whether the cached copy is current.
    pub use_etag: bool,
    pub verify_tls: bool,
    pub signature: Option<super::Signature>,
}

impl Default for Download {
    fn default() -> Self {
        Self { checksum: None, use_etag: false, verify_tls: true, signature: None }
    }
}

impl Fetcher<'_> {
    /// Returns where a download is kept. The folder is a digest, so no address can lead out of the
    /// cache.
    pub fn cache_path(&self, url: &Url) -> PathBuf {
        let address = format!("{url}?{}", url.query.as_deref().unwrap_or_default());
        let name = Path::new(&url.path).file_name().filter(|name| name.len() < 200);
        let folder = Algorithm::Sha256.hex(address.as_bytes());
        let name = name.unwrap_or("index.html".as_ref());
        self.scope.settings().process.cachedir.join("extrn_files/v1").join(folder).join(name)
    }

    /// Removes the cached copy of a download, for `keep_source: False`.
    pub fn forget(&self, origin: &Origin) -> Result<()> {
        if let Origin::Web(url) = origin
            && let Some(folder) = self.cache_path(url).parent()
        {
            self.scope.cache_folder().remove(folder)?;
        }
        Ok(())
    }

    /// Tells whether a `HEAD` request for `url` succeeds.
    pub(super) fn is_served(&self, url: &Url, verify_tls: bool) -> bool {
        let answer = self.send(Request::head(url).verify_tls(verify_tls));
        answer.is_ok_and(|answer| answer.successful().is_ok())
    }

    fn send(&self, request: Request) -> Result<Response> {
        ahead::effect();
        request.configured(self.host, &self.scope.settings().downloads).send(self.host)
    }

    pub(super) fn download(&self, url: &Url, how: &Download) -> Result<PathBuf> {
        let path = self.cache_path(url);
        let request = Request::get(url).verify_tls(how.verify_tls);
        let mut validator = None;
        if self.host.is_file(&path) {
            match &how.checksum {
                Some(checksum) if checksum.matches(self.host, &path)? => return Ok(path),
                None if how.use_etag => validator = Validator::load(self.host, &path)?,
                _ => {}
            }
        }
        let response = match validator {
            Some(validator) => match self.send(validator.condition(request.clone()))? {
                response if response.status != 304 => response,
                response if validator.is_confirmed_by(&response) => return Ok(path),
                _ => self.send(request)?,
            },
            None => self.send(request)?,
        };
        let (cache, folder) = (self.scope.cache_folder(), path.parent().unwrap_or(&path));
        let stored = self.store(url, response.successful()?, how, &path);
        if stored.is_err() && self.host.read_dir(folder).is_ok_and(|entries| entries.is_empty()) {
            cache.remove(folder)?;
        }
        stored.map(|()| path)
    }

    fn store(&self, url: &Url, response: Response, how: &Download, path: &Path) -> Result<()> {
        let room =
            self.host.space(path)?.bytes.map_or(u64::MAX, |free| free - RESERVE.min(free / 20));
        let length = response.header("content-length").and_then(|it| it.parse::<u64>().ok());
        let too_large = if room < limits::DOWNLOAD {
            let cache = self.scope.settings().process.cachedir.display();
            error!("{url} does not fit in {cache}, which has room for {room} bytes")
        } else {
            error!("{url} is larger than the limit of {} GiB", limits::DOWNLOAD >> 30)
        };
        let room = room.min(limits::DOWNLOAD);
        if length.is_some_and(|length| length > room) {
            return Err(too_large);
        }
        let (cache, validator) = (self.scope.cache_folder(), Validator::of(&response));
        cache.make_folder(path.parent().unwrap_or(path), Attributes::default())?;
        Validator::remove(&cache, path)?;
        let check = how.checksum.as_ref().map(|checksum| (checksum, checksum.algorithm.hasher()));
        let mut body = Checked { body: response, check, url, room, too_large, refusal: None };
        let written = cache
            .write_with(path, Attributes::mode(0o600), |file| io::copy(&mut body, file).map(drop));
        body.refusal.map_or(written, Err)?;
        validator.map_or(Ok(()), |validator| validator.save(&cache, path))
    }
}

/// A body that fails when it outgrows its room or ends with the wrong hash, so that it never enters
/// the cache.
struct Checked<'a, Body> {
    body: Body,
    check: Option<(&'a Checksum, Hasher)>,
    url: &'a Url,
    /// How many more bytes fit.
    room: u64,
    too_large: Error,
    refusal: Option<Error>,
}

impl<Body: Read> Read for Checked<'_, Body> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.body.read(buffer)?;
        match self.room.checked_sub(count as u64) {
            Some(left) => self.room = left,
            None => self.refusal = Some(self.too_large.clone()),
        }
        if let Some((_, hasher)) = &mut self.check {
            hasher.update(&buffer[..count]);
        }
        if let Some((checksum, hasher)) = self.check.take_if(|_| count == 0) {
            self.refusal = checksum.compare(&hash::hex(&hasher.finish()), self.url).err();
        }
        if self.refusal.is_some() { Err(io::ErrorKind::InvalidData.into()) } else { Ok(count) }
    }
}
