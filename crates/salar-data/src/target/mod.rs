//! Target expressions: which machines a top file entry or a command is meant for.

mod compound;
mod nested;
mod nodegroup;
#[cfg(test)]
mod tests;

pub use nested::{Comparison, matches_nested};

use crate::net::{self, Network};
use crate::regex::{Flags, Pattern};
use crate::{Map, Result, Str, Value, error, glob};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Glob,
    Pcre,
    List,
    Grain,
    GrainPcre,
    Pillar,
    PillarPcre,
    PillarExact,
    Ipcidr,
    Nodegroup,
    Compound,
    Data,
}

impl Kind {
    /// In the order of declaration.
    pub const NAMES: [(&str, Self); 12] = [
        ("glob", Self::Glob),
        ("pcre", Self::Pcre),
        ("list", Self::List),
        ("grain", Self::Grain),
        ("grain_pcre", Self::GrainPcre),
        ("pillar", Self::Pillar),
        ("pillar_pcre", Self::PillarPcre),
        ("pillar_exact", Self::PillarExact),
        ("ipcidr", Self::Ipcidr),
        ("nodegroup", Self::Nodegroup),
        ("compound", Self::Compound),
        ("data", Self::Data),
    ];

    pub fn parse(name: &str) -> Result<Self> {
        let found = Self::NAMES.iter().find(|(known, _)| *known == name);
        found.map(|(_, kind)| *kind).ok_or_else(|| {
            error!("there is no matcher `{name}`").suggest(name, Self::NAMES.map(|(name, _)| name))
        })
    }
}

/// The machine that an expression is held against.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub id: &'a str,
    pub grains: &'a Map,
    pub pillar: &'a Map,
    pub nodegroups: &'a Map,
}

/// An expression, read once to be held against many machines.
#[derive(Clone, Debug)]
pub struct Target(Test);

#[derive(Clone, Debug)]
enum Test {
    Glob(Str),
    Regex(Pattern),
    List(Vec<Str>),
    Nested { pillar: bool, expression: Str, delimiter: Str, comparison: Comparison },
    Subnet(Network),
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
}

impl Target {
    pub fn parse(expression: &str, kind: Kind, nodegroups: &Map) -> Result<Self> {
        Self::with_delimiter(expression, kind, ":", nodegroups)
    }

    /// `delimiter` separates the keys of a grain or pillar expression.
    pub fn with_delimiter(
        expression: &str,
        kind: Kind,
        delimiter: &str,
        nodegroups: &Map,
    ) -> Result<Self> {
        Test::parse(expression, kind, delimiter, nodegroups).map(Self)
    }

    /// If not, a caller need not compile pillar to match it.
    pub fn reads_pillar(&self) -> bool {
        self.0.reads_pillar()
    }

    pub fn matches(&self, subject: &Subject) -> Result<bool> {
        self.0.matches(subject)
    }
}

/// Reads an expression and holds it against one machine. As in Salt, a malformed expression is
/// logged and matches nothing, unless it is a regular expression for the id.
pub fn matches(expression: &str, kind: Kind, subject: &Subject) -> Result<bool> {
    matches_with_delimiter(expression, kind, ":", subject)
}

pub fn matches_with_delimiter(
    expression: &str,
    kind: Kind,
    delimiter: &str,
    subject: &Subject,
) -> Result<bool> {
    match Target::with_delimiter(expression, kind, delimiter, subject.nodegroups) {
        Ok(target) => target.matches(subject),
        Err(error) if kind == Kind::Pcre => Err(error),
        Err(error) => {
            log::warn!("the target `{expression}` matches nothing: {error}");
            Ok(false)
        }
    }
}

impl Test {
    fn parse(expression: &str, kind: Kind, delimiter: &str, nodegroups: &Map) -> Result<Self> {
        let nested = |pillar, comparison| {
            if delimiter.is_empty() || !expression.contains(delimiter) {
                return Err(error!(
                    "`{expression}` needs a key and a value, as in `os{delimiter}Debian`"
                ));
            }
            Ok(Self::Nested {
                pillar,
                expression: expression.into(),
                delimiter: delimiter.into(),
                comparison,
            })
        };
        match kind {
            Kind::Glob => Ok(Self::Glob(expression.into())),
            Kind::Pcre => Pattern::new(expression, Flags::NONE).map(Self::Regex),
            Kind::List => Ok(Self::List(expression.split(',').map(Str::from).collect())),
            Kind::Grain => nested(false, Comparison::Glob),
            Kind::GrainPcre => nested(false, Comparison::Regex),
            Kind::Pillar => nested(true, Comparison::Glob),
            Kind::PillarPcre => nested(true, Comparison::Regex),
            Kind::PillarExact => nested(true, Comparison::Exact),
            Kind::Ipcidr => Network::parse_strict(expression).map(Self::Subnet).ok_or_else(|| {
                error!("`{expression}` is neither an IP address nor the start of a network")
            }),
            Kind::Nodegroup => {
                compound::parse(nodegroup::words(expression, nodegroups)?, nodegroups)
            }
            Kind::Compound => {
                compound::parse(expression.split_whitespace().map(Str::from).collect(), nodegroups)
            }
            Kind::Data => Err(error!("salar has no data store for the `data` matcher to read")),
        }
    }

    fn reads_pillar(&self) -> bool {
        match self {
            Self::Nested { pillar, .. } => *pillar,
            Self::Not(test) => test.reads_pillar(),
            Self::All(tests) | Self::Any(tests) => tests.iter().any(Self::reads_pillar),
            _ => false,
        }
    }

    fn matches(&self, subject: &Subject) -> Result<bool> {
        let finds = |tests: &[Self], wanted: bool| {
            let mut outcomes = tests.iter().map(|test| test.matches(subject));
            outcomes.find(|outcome| outcome.as_ref().map_or(true, |found| *found == wanted))
        };
        match self {
            Self::Glob(pattern) => Ok(glob::matches(pattern, subject.id)),
            Self::Regex(pattern) => Ok(pattern.match_start(subject.id)?.is_some()),
            Self::List(ids) => Ok(ids.iter().any(|id| id == subject.id)),
            Self::Nested { pillar, expression, delimiter, comparison } => {
                let data = if *pillar { subject.pillar } else { subject.grains };
                matches_nested(data, expression, delimiter, *comparison)
            }
            Self::Subnet(network) => {
                let addresses = subject.grains.get(&format!("ipv{}", network.version()));
                let parse = |address: &Value| net::parse_address(address.as_str()?);
                let addresses = addresses.unwrap_or_default().one_or_many();
                Ok(addresses.iter().filter_map(parse).any(|address| network.contains(address)))
            }
            Self::Not(test) => Ok(!test.matches(subject)?),
            Self::All(tests) => finds(tests, false).unwrap_or(Ok(true)),
            Self::Any(tests) => finds(tests, true).unwrap_or(Ok(false)),
        }
    }
}
