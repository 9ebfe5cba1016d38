//! What lets a server say that a cached download is still current. It is kept beside the download.

use std::path::Path;

use salar_data::Result;
use salar_host::{Host, OwnFiles};
use salar_net::{Request, Response};

const ETAG: &str = "etag";
const LAST_MODIFIED: &str = "last-modified";

/// An HTTP cache validator, with which a server is asked whether a download has changed.
pub enum Validator {
    Etag(String),
    /// A date says nothing of another file, so the address that answered is kept with it.
    LastModified {
        date: String,
        address: String,
    },
}

impl Validator {
    /// Returns the response's ETag, or else its modification date if that can be relied on.
    pub fn of(response: &Response) -> Option<Self> {
        if let Some(etag) = response.header(ETAG) {
            return Some(Self::Etag(etag.into()));
        }
        // A file that changed in the second of the download may change again in that second.
        let date =
            response.header(LAST_MODIFIED).filter(|it| response.header("date") != Some(it))?;
        Some(Self::LastModified { date: date.into(), address: response.url().to_string() })
    }

    pub fn load(host: &Host, download: &Path) -> Result<Option<Self>> {
        if let Some(etag) = host.read_text(download.with_added_extension(ETAG))? {
            return Ok(Some(Self::Etag(etag.trim().into())));
        }
        let text = host.read_text(download.with_added_extension(LAST_MODIFIED))?;
        let lines = text.as_deref().and_then(|text| text.split_once('\n'));
        Ok(lines.map(|(date, address)| Self::LastModified {
            date: date.into(),
            address: address.into(),
        }))
    }

    pub fn save(&self, host: &OwnFiles, download: &Path) -> Result<()> {
        let (extension, text) = match self {
            Self::Etag(etag) => (ETAG, etag.clone()),
            Self::LastModified { date, address } => (LAST_MODIFIED, format!("{date}\n{address}")),
        };
        let path = download.with_added_extension(extension);
        host.write_with_mode(path, text.as_bytes(), 0o600)
    }

    pub fn remove(host: &OwnFiles, download: &Path) -> Result<()> {
        for extension in [ETAG, LAST_MODIFIED] {
            host.remove(download.with_added_extension(extension))?;
        }
        Ok(())
    }

    /// Makes a request conditional on the file having changed.
    pub fn condition(&self, request: Request) -> Request {
        match self {
            Self::Etag(etag) => request.header("If-None-Match", etag),
            Self::LastModified { date, .. } => request.header("If-Modified-Since", date),
        }
    }

    /// Tells whether an answer of "not modified" is about the cached file, and not about an older
    /// one in its place.
    pub fn is_confirmed_by(&self, response: &Response) -> bool {
        match self {
            Self::Etag(_) => true,
            Self::LastModified { date, address } => {
                response.url().to_string() == *address
                    && response.header(LAST_MODIFIED).is_none_or(|now| now == date)
            }
        }
    }
}
