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
    /// Set when it is a resource, and not a minion.
    pub resource: Option<&'a Managed>,
}

/// What a resource has that a minion lacks.
#[derive(Clone, Debug)]
pub struct Managed {
    pub kind: Str,
    pub manager: Str,
    pub naming: Naming,
}

impl Managed {
    /// The grains that every resource has.
    pub fn grains(&self, id: &str) -> Map {
        crate::map! { "id" => id, "resource_id" => id, "resource_type" => &self.kind }
    }
}

/// How far the id of a resource's manager counts, where an expression tests the id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// Not at all, as in a top file.
    Own,
    /// A wildcard that matches the manager selects the resource too, as in a job.
    Inherited,
    /// The manager chose the id, so a pattern must hold for both of them. Otherwise a minion
    /// could claim `db-x` and read the pillar of `db*`.
    Claimed,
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
    Resource { kind: Str, id: Option<Str> },
    Manager(Str),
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

    /// Exactly these ids, whatever they contain.
    pub fn list(ids: impl IntoIterator<Item = Str>) -> Self {
        Self(Test::List(ids.into_iter().collect()))
    }

    /// If not, a caller need not compile pillar to match it.
    pub fn reads_pillar(&self) -> bool {
        self.0.has(&|test| matches!(test, Test::Nested { pillar: true, .. }))
    }

    /// Tells whether the target may look at a top-level key of pillar.
    pub fn reads_pillar_key(&self, key: &str) -> bool {
        self.0.has(&|test| matches!(test, Test::Nested { pillar: true, expression, .. } if expression.starts_with(key) || expression.starts_with('*')))
    }

    pub fn reads_grains(&self) -> bool {
        self.0.has(&|test| matches!(test, Test::Nested { pillar: false, .. } | Test::Subnet(_)))
    }

    /// Tells whether the target compares pillar with a wildcard or a regular expression.
    pub fn has_pillar_pattern(&self) -> bool {
        self.0.has(&Test::is_pillar_pattern)
    }

    /// Makes the target compare pillar exactly, for someone who must not guess it letter by letter. That never
    /// selects more, since a pattern that excludes machines is an error.
    pub fn without_pillar_patterns(mut self) -> Result<Self> {
        self.0.make_pillar_exact(true).map(|()| self)
    }

    pub fn matches(&self, subject: &Subject) -> Result<bool> {
        self.0.matches(subject, true, Data::Read)
    }

    /// Whether it would match, given the right grains and pillar.
    pub fn could_match(&self, subject: &Subject) -> Result<bool> {
        self.0.matches(subject, true, Data::Favourable)
    }
}

/// How a test of grains or pillar is decided.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Data {
    Read,
    Favourable,
}

/// A compound expression or the name of a node group as a compound expression that names no group.
pub fn expand(expression: &str, kind: Kind, nodegroups: &Map) -> Result<String> {
    let words = match kind {
        Kind::Nodegroup => nodegroup::words(expression, nodegroups)?,
        _ => compound::expand(expression.split_whitespace().map(Str::from).collect(), nodegroups)?,
    };
    Ok(words.join(" "))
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

    fn has(&self, wanted: &dyn Fn(&Self) -> bool) -> bool {
        match self {
            Self::Not(test) => test.has(wanted),
            Self::All(tests) | Self::Any(tests) => tests.iter().any(|test| test.has(wanted)),
            single => wanted(single),
        }
    }

    fn is_pillar_pattern(&self) -> bool {
        let Self::Nested { pillar: true, comparison, expression, .. } = self else { return false };
        *comparison == Comparison::Regex
            || (*comparison == Comparison::Glob && glob::has_wildcard(expression))
    }

    /// `positive` is false under an odd number of `not`.
    fn make_pillar_exact(&mut self, positive: bool) -> Result<()> {
        if !positive && self.is_pillar_pattern() {
            return Err(error!(
                "here pillar is compared exactly, so no pattern on it can follow `not`"
            ));
        }
        match self {
            Self::Nested { pillar: true, comparison, .. } => *comparison = Comparison::Exact,
            Self::Not(test) => test.make_pillar_exact(!positive)?,
            Self::All(tests) | Self::Any(tests) => {
                tests.iter_mut().try_for_each(|test| test.make_pillar_exact(positive))?
            }
            _ => {}
        }
        Ok(())
    }

    fn names(&self, id: &str) -> Result<bool> {
        Ok(match self {
            Self::Glob(pattern) => glob::matches(pattern, id),
            Self::Regex(pattern) => pattern.match_start(id)?.is_some(),
            Self::List(ids) => ids.iter().any(|listed| listed == id),
            _ => false,
        })
    }

    fn matches_id(&self, subject: &Subject, positive: bool) -> Result<bool> {
        let own = self.names(subject.id)?;
        let Some(Managed { manager, naming, .. }) = subject.resource else { return Ok(own) };
        let wildcard = matches!(self, Self::Glob(pattern) if glob::has_wildcard(pattern));
        Ok(match naming {
            Naming::Inherited if wildcard => own || self.names(manager)?,
            Naming::Claimed if !positive => own || self.names(manager)?,
            Naming::Claimed if wildcard || matches!(self, Self::Regex(_)) => {
                own && self.names(manager)?
            }
            _ => own,
        })
    }

    /// `positive` is false under an odd number of `not`.
    fn matches(&self, subject: &Subject, positive: bool, data: Data) -> Result<bool> {
        let finds = |tests: &[Self], wanted: bool| {
            let mut outcomes = tests.iter().map(|test| test.matches(subject, positive, data));
            outcomes.find(|outcome| outcome.as_ref().map_or(true, |found| *found == wanted))
        };
        match self {
            Self::Glob(_) | Self::Regex(_) | Self::List(_) => self.matches_id(subject, positive),
            Self::Resource { kind, id } => {
                Ok(subject.resource.is_some_and(|resource| resource.kind == *kind)
                    && id.as_ref().is_none_or(|id| glob::matches(id, subject.id)))
            }
            Self::Manager(pattern) => Ok(glob::matches(
                pattern,
                subject.resource.map_or(subject.id, |resource| &resource.manager),
            )),
            // A job is aimed without a resource's pillar, so such a test never counts in its
            // favour.
            Self::Nested { pillar: true, .. }
                if subject.resource.is_some_and(|it| it.naming == Naming::Inherited) =>
            {
                Ok(!positive)
            }
            Self::Nested { .. } | Self::Subnet(_) if data == Data::Favourable => Ok(positive),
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
            Self::Not(test) => Ok(!test.matches(subject, !positive, data)?),
            Self::All(tests) => finds(tests, false).unwrap_or(Ok(true)),
            Self::Any(tests) => finds(tests, true).unwrap_or(Ok(false)),
        }
    }
}
