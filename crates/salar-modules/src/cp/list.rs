//! What the file roots hold.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use salar_data::hash::Algorithm;
use salar_data::{Arguments, Map, Result, Str, Value, map};
use salar_engine::{Call, Function, Listing, sls_names};

use super::Environment;
use crate::fetch::{Checksum, Download, Fetcher, Origin};

/// Return the names of the environments.
#[derive(Arguments)]
pub struct Envs;

impl Function for Envs {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.files().environments().map(Value::from)
    }
}

#[derive(Arguments)]
struct Scope {
    #[arg(flatten)]
    environment: Environment,
    /// Only the paths that start with this.
    #[arg(default)]
    prefix: Str,
}

impl Scope {
    fn list(&self, cx: &Call) -> Result<Listing> {
        let prefix = self.prefix.trim_matches('/');
        let folder = prefix.rsplit_once('/').map_or("", |(folder, _)| folder);
        let mut listing = cx.files().list(&self.environment.name(cx), folder)?;
        listing.files.retain(|path| path.starts_with(prefix));
        listing.folders.retain(|path| path.starts_with(prefix));
        listing.links.retain(|(path, _)| path.starts_with(prefix));
        Ok(listing)
    }
}

/// Return the files of an environment.
#[derive(Arguments)]
pub struct ListMaster {
    #[arg(flatten)]
    scope: Scope,
}

impl Function for ListMaster {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.scope.list(cx)?.files.into())
    }
}

/// Return the folders of an environment.
#[derive(Arguments)]
pub struct ListMasterDirs {
    #[arg(flatten)]
    scope: Scope,
}

impl Function for ListMasterDirs {
    fn call(self, cx: &Call) -> Result<Value> {
        let folders = self.scope.list(cx)?.folders.into_iter();
        Ok(folders.filter(|folder| !matches!(folder.as_str(), "" | ".")).collect())
    }
}

/// Return the symbolic links of an environment, and their targets.
#[derive(Arguments)]
pub struct ListMasterSymlinks {
    #[arg(flatten)]
    scope: Scope,
}

impl Function for ListMasterSymlinks {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.scope.list(cx)?.links.into_iter().collect::<Map>().into())
    }
}

/// Return the names of the SLS files of an environment.
#[derive(Arguments)]
pub struct ListStates {
    #[arg(flatten)]
    environment: Environment,
}

impl Function for ListStates {
    fn call(self, cx: &Call) -> Result<Value> {
        let files = cx.files().list(&self.environment.name(cx), "")?.files;
        Ok(sls_names(&files).into())
    }
}

#[derive(Arguments)]
struct Subject {
    /// A `salt://` address or a local path.
    path: Str,
    #[arg(flatten)]
    environment: Environment,
}

impl Subject {
    fn find(&self, cx: &Call) -> Result<(Origin, Option<PathBuf>)> {
        let saltenv = self.environment.name(cx);
        let fetcher = Fetcher::for_call(cx, &saltenv);
        let origin = fetcher.origin(&self.path)?;
        let file = match origin {
            Origin::Web(_) => None,
            _ => fetcher.find(&origin, &Download::default())?.filter(|file| cx.host.is_file(file)),
        };
        Ok((origin, file))
    }
}

/// Return the digest of a file as `hsum` and `hash_type`, or something empty if it is not there.
#[derive(Arguments)]
pub struct HashFile {
    #[arg(flatten)]
    subject: Subject,
}

impl Function for HashFile {
    fn call(self, cx: &Call) -> Result<Value> {
        let file = match self.subject.find(cx)? {
            (_, Some(file)) => file,
            (Origin::Roots { .. }, None) => return Ok("".into()),
            (_, None) => return Ok(Map::new().into()),
        };
        let name = &cx.settings().modules.hash_type;
        let checksum = Checksum::of_file(cx.host, &file, Algorithm::parse(name)?)?;
        Ok(map! { "hsum" => checksum.hex, "hash_type" => name }.into())
    }
}

/// Return the mode of a file, or null if it is not there.
#[derive(Arguments)]
pub struct StatFile {
    #[arg(flatten)]
    subject: Subject,
    /// Return text such as `0644`, rather than the number that the system keeps.
    #[arg(default = true)]
    octal: bool,
}

impl Function for StatFile {
    fn call(self, cx: &Call) -> Result<Value> {
        let file = self.subject.find(cx)?.1.map(|file| cx.host.stat(file)).transpose()?.flatten();
        let spell = |mode: u32| {
            if self.octal { format!("{:04o}", mode & 0o7777).into() } else { mode.into() }
        };
        Ok(file.map_or(Value::None, |file| spell(file.mode())))
    }
}
