//! Which packages a state or function is about.

use std::collections::BTreeMap;

use salar_data::yaml::Spelling;
use salar_data::{FromValue, Result, Str, Value, bail, error};

use super::version::{Constraint, MatchOptions, Order};
use crate::support::arguments::{Operand, Word};

/// `Wanted` says which version of a package is asked for.
#[derive(Clone, Debug)]
pub enum Wanted {
    Any,
    Latest,
    Version(Constraint),
    /// The address of a package file.
    File(Str),
}

/// A `Request` is one entry of `pkgs`: a name, or a name and its version.
#[derive(Clone, Debug)]
pub struct Request {
    pub name: String,
    pub wanted: Wanted,
}

/// Fails if the newest version is not the one that was given. This is for the states that always
/// take the newest.
pub fn check_versions(
    requests: &[Request],
    newest: &BTreeMap<String, String>,
    order: Order,
) -> Result<()> {
    for Request { name, wanted } in requests {
        if let (Wanted::Version(given), Some(newest)) = (wanted, newest.get(name))
            && !given.accepts(newest, order, MatchOptions::default())
        {
            return Err(error!(
                "the newest version of {name} is {newest}, and not `{}`",
                given.text
            )
            .hint("use `pkg.installed` to keep to a version, or leave the version out"));
        }
    }
    Ok(())
}

/// A `Source` is one entry of `sources`.
#[derive(Clone)]
pub struct Source(pub Request);

impl Request {
    pub fn new(name: &str, version: Option<&str>) -> Result<Self> {
        let (name, version) = name.split_once('=').map_or((name, version), |(n, v)| (n, Some(v)));
        let wanted = match version.map(str::trim) {
            None | Some("") => Wanted::Any,
            Some("latest") => Wanted::Latest,
            Some(text) => Wanted::Version(Constraint::parse(text)?),
        };
        let name = match name.strip_prefix('@') {
            Some(group) => Operand::new(group).map(|_| name.into())?,
            None => package_name(name)?,
        };
        Ok(Self { name, wanted })
    }

    pub fn is_group(&self) -> bool {
        self.name.starts_with('@')
    }
}

/// Checks the name of a package. To apt, a final dash means "remove", and a first `?` or `~` starts
/// a search.
pub fn package_name(name: &str) -> Result<String> {
    Word::new(name).map_err(|error| error.context(format_args!("the package {name:?}")))?;
    if name.ends_with('-') || !name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '*') {
        bail!("`{name}` is not the name of a package");
    }
    Ok(name.into())
}

fn pair(value: &Value) -> Result<Option<(String, Option<Str>)>> {
    let Some(map) = value.as_map() else { return Ok(None) };
    match map.entries().first() {
        Some((name, value)) if map.len() == 1 => {
            Ok(Some((String::from_value(name.clone())?, FromValue::from_value(value.clone())?)))
        }
        _ => Err(error!("expected one package in each entry, found {}", map.len())
            .hint("start each package's line with a dash")),
    }
}

impl FromValue for Request {
    const KIND: &'static str = "package";
    const SPELLING: Spelling = Spelling::Text;

    fn from_value(value: Value) -> Result<Self> {
        match pair(&value)? {
            Some((name, version)) => Self::new(&name, version.as_deref()),
            None => Self::new(&String::from_value(value)?, None),
        }
    }
}

impl FromValue for Source {
    const KIND: &'static str = "package file";

    fn from_value(value: Value) -> Result<Self> {
        let Some((name, Some(address))) = pair(&value)? else {
            bail!("expected entries such as `- name: salt://name.deb`");
        };
        if !address.starts_with('/') && !address.contains("://") {
            bail!("the source of `{name}` is neither an absolute path nor an address");
        }
        Ok(Self(Request { name: package_name(&name)?, wanted: Wanted::File(address) }))
    }
}

/// Returns the requests of `pkgs` if it is there, even empty, and otherwise that of `name`.
pub fn named(name: &str, version: Option<&str>, pkgs: Option<&[Request]>) -> Result<Vec<Request>> {
    pkgs.map_or_else(|| Ok(vec![Request::new(name, version)?]), |pkgs| Ok(pkgs.to_vec()))
}

/// Returns the requests as [`named`] does, for a function, whose `name` may be several with commas
/// between them.
pub fn listed(
    name: Option<&str>,
    version: Option<&str>,
    pkgs: Vec<Request>,
) -> Result<Vec<Request>> {
    match name {
        _ if !pkgs.is_empty() => Ok(pkgs),
        Some(names) => names.split(',').map(|name| Request::new(name, version)).collect(),
        None => bail!("give `name` or `pkgs`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_mean_something_else_to_apt() {
        for name in ["-oDebug=1", "sudo-", "?installed", "~i", "a b", "./a.deb", "a\nb", ""] {
            assert!(Request::new(name, None).is_err(), "{name}");
        }
        assert_eq!(Request::new("g++=4:12", None).unwrap().name, "g++");
    }
}
