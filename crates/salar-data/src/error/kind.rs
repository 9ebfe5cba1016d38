//! What went wrong, in a form that code can act on.

use std::fmt;
use std::path::{Path, PathBuf};

/// The class of an [`Error`](super::Error). Code decides by this, and never by the message.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ErrorKind {
    /// What the user wrote is wrong: an argument, a setting or a file's syntax.
    Invalid,
    /// The request is valid in Salt, but salar has no such function, state or argument.
    Unsupported,
    /// Something is not there yet. A dry run forgives this if an earlier state would provide it.
    Missing(Prerequisite),
    /// The system or a server refused permission, or a peer could not prove who it is.
    Denied,
    /// A server or an agent could not be reached, or stopped answering. A later try may succeed.
    Unreachable,
    /// The user stopped the work.
    Cancelled,
    /// The work was tried, and failed for any other reason.
    #[default]
    Failed,
    /// salar has a fault of its own.
    Internal,
}

impl ErrorKind {
    /// The kinds that mean the same in another process. What is missing here may be present there,
    /// so [`ErrorKind::Missing`] arrives as [`ErrorKind::Failed`].
    const PORTABLE: [(Self, &str); 6] = [
        (Self::Invalid, "invalid"),
        (Self::Unsupported, "unsupported"),
        (Self::Denied, "denied"),
        (Self::Unreachable, "unreachable"),
        (Self::Cancelled, "cancelled"),
        (Self::Internal, "internal"),
    ];

    pub(super) fn wire_name(&self) -> Option<&'static str> {
        Self::PORTABLE.into_iter().find(|(kind, _)| kind == self).map(|(_, name)| name)
    }

    pub(super) fn from_wire_name(name: &str) -> Self {
        let known = Self::PORTABLE.into_iter().find(|(_, known)| *known == name);
        known.map(|(kind, _)| kind).unwrap_or_default()
    }
}

/// Something that a state needs, and that an earlier state could create.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Prerequisite {
    /// A file or folder. Make this variant with [`Prerequisite::path`].
    Path(PathBuf),
    /// A user, by name or number.
    User(String),
    /// A group, by name or number.
    Group(String),
    Program(String),
    Package(String),
    Repository(String),
    Service(String),
    Device(String),
    Grain(String),
    Minion(String),
    /// Something that only one family of states creates and needs, such as an Incus profile.
    /// `kind` is what a message calls it.
    Other {
        kind: &'static str,
        name: String,
    },
}

impl Prerequisite {
    /// Names a file or folder, with doubled and final slashes removed from its path.
    pub fn path(path: impl AsRef<Path>) -> Self {
        let mut normal = PathBuf::with_capacity(path.as_ref().as_os_str().len());
        normal.extend(path.as_ref().components());
        Self::Path(normal)
    }

    /// Makes a [`Prerequisite::Other`].
    pub fn other(kind: &'static str, name: impl Into<String>) -> Self {
        Self::Other { kind, name: name.into() }
    }
}

impl fmt::Display for Prerequisite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, name) = match self {
            Self::Path(path) => return write!(f, "path `{}`", path.display()),
            Self::User(name) => ("user", name),
            Self::Group(name) => ("group", name),
            Self::Program(name) => ("program", name),
            Self::Package(name) => ("package", name),
            Self::Repository(name) => ("repository", name),
            Self::Service(name) => ("service", name),
            Self::Device(name) => ("device", name),
            Self::Grain(name) => ("grain", name),
            Self::Minion(name) => ("minion", name),
            Self::Other { kind, name } => (*kind, name),
        };
        write!(f, "{kind} `{name}`")
    }
}
