//! Getting the file that a `source` names: from the file roots, this machine or the web.

mod arguments;
mod binary;
mod checksum;
mod origin;
mod signature;
mod template;
mod validator;
mod variables;
mod web;

use std::path::PathBuf;

pub use arguments::{Chosen, Verification};
pub use binary::{BINARY_SAMPLE, is_binary};
pub use checksum::Checksum;
pub use origin::Origin;
use salar_data::{Prerequisite, Result, error};
use salar_host::Host;
use salar_host::footprint::note_source;
pub use signature::{Signature, Signed, Signers};
pub use template::Variables;
pub use web::Download;

use crate::{Call, Scope, Step};

/// A fetcher finds and reads sources: in the file roots, on this machine or on the web.
#[derive(Clone, Copy)]
pub struct Fetcher<'a> {
    pub scope: &'a Scope,
    pub host: &'a Host,
    /// For a `salt://` address that names no environment, and for what templates import.
    pub saltenv: &'a str,
}

impl<'a> Fetcher<'a> {
    pub fn for_state(cx: &'a Step) -> Self {
        Self { scope: cx, host: cx.host, saltenv: cx.saltenv() }
    }

    pub fn for_call(cx: &'a Call, saltenv: &'a str) -> Self {
        Self { scope: cx, host: cx.host, saltenv }
    }

    pub fn origin(&self, source: &str) -> Result<Origin> {
        Origin::parse(source, self.saltenv)
    }

    /// Returns where the content can be read on this machine, or `None` when there is no such file.
    pub fn find(&self, origin: &Origin, how: &Download) -> Result<Option<PathBuf>> {
        match origin {
            Origin::Roots { saltenv, path } => self.scope.locate(saltenv, path),
            Origin::Local(path) => {
                self.host.check_links(path)?;
                note_source(path);
                Ok(self.host.exists(path).then(|| path.clone()))
            }
            Origin::Web(url) => self.download(url, how).inspect(|file| note_source(file)).map(Some),
        }
    }

    /// Works like [`Fetcher::find`], but a file that is not there, or not signed as it must be, is an error.
    pub fn file(&self, origin: &Origin, how: &Download) -> Result<PathBuf> {
        let file = self.find(origin, how)?.ok_or_else(|| match origin {
            Origin::Roots { saltenv, .. } => {
                error!("the source {origin} is not in the environment `{saltenv}`")
            }
            _ => error!("the source {origin} does not exist")
                .missing(Prerequisite::path(origin.to_string())),
        })?;
        self.check_signature(origin, &file, how).map(|()| file)
    }
}
