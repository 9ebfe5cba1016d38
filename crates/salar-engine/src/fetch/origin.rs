use std::fmt;
use std::path::{Path, PathBuf};

use salar_data::{Result, Str, bail, error};
use salar_net::Url;

/// The address of a source. It prints without any password.
#[derive(Clone, Debug)]
pub enum Origin {
    Roots { saltenv: Str, path: Str },
    Local(PathBuf),
    Web(Url),
}

impl Origin {
    pub fn parse(source: &str, saltenv: &str) -> Result<Self> {
        let parts = source.split_once("://").filter(|(scheme, _)| !scheme.contains('/'));
        let Some((scheme, rest)) = parts else { return Ok(Self::Local(source.into())) };
        match scheme.to_ascii_lowercase().as_str() {
            "salt" => {
                if rest.contains("?env=") {
                    return Err(error!("{source} has `?env=`, which Salt disregards")
                        .hint("write `?saltenv=`"));
                }
                let (path, saltenv) = rest.split_once("?saltenv=").unwrap_or((rest, saltenv));
                let path = path.trim_start_matches('|').trim_matches('/');
                Ok(Self::Roots { saltenv: saltenv.into(), path: path.into() })
            }
            "file" => Ok(Self::Local(rest.into())),
            "http" | "https" => Url::parse(source).map(Self::Web),
            _ => bail!(
                "salar reads sources from salt://, file://, http:// and https://, not {scheme}://"
            ),
        }
    }

    /// Returns the environment and the path, where only the file roots will do.
    pub fn in_roots(self) -> Result<(Str, Str)> {
        match self {
            Self::Roots { saltenv, path } => Ok((saltenv, path)),
            other => bail!("{other} is not a salt:// address"),
        }
    }

    /// Returns the last part of the path.
    pub fn file_name(&self) -> &str {
        let path = match self {
            Self::Roots { path, .. } => Path::new(path.as_str()),
            Self::Local(path) => path,
            Self::Web(url) => Path::new(&url.path),
        };
        path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Roots { path, .. } => write!(f, "salt://{path}"),
            Self::Local(path) => path.display().fmt(f),
            Self::Web(url) => url.fmt(f),
        }
    }
}
