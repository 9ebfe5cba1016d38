//! Which package has a module that salar lacks. This is known with nothing installed.

use salar_engine::source::Kind;

/// Each line has a package, a kind and names. A name is a module's, or a member's where salar has a
/// part of that module. `dev/origins.py` writes it.
const ORIGINS: &str = include_str!("origins.txt");

/// Each extension, with the starts of the names that it has taken over from Salt.
const EXTENSIONS: [(&str, &[&str]); 8] = [
    ("saltext.acme", &["acme"]),
    ("saltext.dockermod", &["docker"]),
    ("saltext.helm", &["helm"]),
    ("saltext.mysql", &["mysql"]),
    ("saltext.redis", &["redis"]),
    ("saltext.ufw", &["ufw"]),
    ("saltext.vault", &["vault"]),
    ("saltext.zfs", &["zfs", "zpool"]),
];

/// These modules work on the insides of Salt's own minion, or would sign in to a master. They are never bridged.
const INTERNAL: [&str; 14] = [
    "beacon", "beacons", "cp", "event", "mine", "minion", "pillar", "publish", "ret", "salt",
    "saltutil", "schedule", "state", "sys",
];

/// These runners work on the keys, caches or sockets of Salt's own master. They are never bridged.
const INTERNAL_RUNNERS: &[&str] = &[
    "auth",
    "batch",
    "cache",
    "cluster",
    "config",
    "doc",
    "event",
    "fileserver",
    "git_pillar",
    "jobs",
    "manage",
    "match",
    "mine",
    "pillar",
    "pki",
    "reactor",
    "resource",
    "salt",
    "saltutil",
    "sdb",
    "ssh",
    "state",
    "survey",
];

/// Tells whether a module of Salt's, or one of its members, cannot work inside salar.
pub(super) fn is_internal(offering: Offering, name: &str) -> bool {
    match offering {
        // These pass Python's functions through the compiled states, or call Salt's other renderers.
        Offering::State if ["cmd.call", "cmd.wait_call"].contains(&name) => true,
        Offering::Renderer => ["pydsl", "stateconf"].contains(&name),
        Offering::State | Offering::Function => {
            INTERNAL.contains(&name.split('.').next().unwrap_or_default())
        }
        Offering::Engine => {
            ["reactor", "thorium"].contains(&name.split('.').next().unwrap_or_default())
        }
        // This one reads only the files of salt-cloud, so its module is opened.
        Offering::Runner if ["cache", "cache.cloud"].contains(&name) => false,
        Offering::Runner => INTERNAL_RUNNERS.contains(&name.split('.').next().unwrap_or_default()),
        Offering::Pillar
        | Offering::Sdb
        | Offering::Beacon
        | Offering::Returner
        | Offering::Top => false,
    }
}

/// An offering is a kind of thing that a module of Salt's supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Offering {
    State,
    Function,
    Pillar,
    Sdb,
    Renderer,
    Beacon,
    Engine,
    Returner,
    Runner,
    Top,
}

impl From<Kind> for Offering {
    fn from(kind: Kind) -> Self {
        if kind == Kind::State { Self::State } else { Self::Function }
    }
}

impl Offering {
    /// The kinds of code whose folder is read only when it is asked for.
    pub const HOSTED: [Self; 7] = [
        Self::Beacon,
        Self::Engine,
        Self::Renderer,
        Self::Returner,
        Self::Runner,
        Self::Sdb,
        Self::Top,
    ];

    /// Returns the folder of a tree that would hold such a module. Salt's own lacks the underscore.
    pub fn folder(self) -> &'static str {
        match self {
            Self::State => "_states",
            Self::Function => "_modules",
            Self::Pillar => "_pillar",
            Self::Sdb => "_sdb",
            Self::Renderer => "_renderers",
            Self::Beacon => "_beacons",
            Self::Engine => "_engines",
            Self::Returner => "_returners",
            Self::Runner => "_runners",
            Self::Top => "_tops",
        }
    }
}

/// Where something that salar lacks can be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// This package must be installed.
    Package(&'static str),
    /// Salt has it only for Windows, macOS or a BSD.
    OtherSystem,
}

/// Returns the origin of a name, such as `ipset.present` or `vault`.
pub fn origin(offering: Offering, name: &str) -> Option<Origin> {
    let module = name.split('.').next().unwrap_or_default();
    let listed = ORIGINS.lines().find_map(|line| {
        let mut words = line.split(' ');
        let (package, folder) = (words.next()?, words.next()?);
        (folder == &offering.folder()[1..] && words.any(|it| it == name || it == module))
            .then_some(package)
    });
    let stem = module.split('_').next().unwrap_or_default();
    let extension = EXTENSIONS.iter().find(|(_, starts)| starts.contains(&stem));
    match listed {
        _ if is_internal(offering, name) => None,
        Some("3008") => Some(Origin::Package("Salt")),
        _ if let Some((package, _)) = extension => Some(Origin::Package(package)),
        Some("3006") => Some(Origin::Package("Salt 3006")),
        Some(_) => Some(Origin::OtherSystem),
        None => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{Offering, Origin, origin};

    #[test]
    fn the_newest_package_that_has_a_name_is_its_origin() {
        let of = |name| origin(Offering::State, name);
        assert_eq!(of("ipset.present"), Some(Origin::Package("Salt")));
        assert_eq!(of("docker_container.run"), Some(Origin::Package("saltext.dockermod")));
        assert_eq!(of("composer.installed"), Some(Origin::Package("Salt 3006")));
        assert_eq!([of("file.manged"), of("nothing.present"), of("beacon.present")], [None; 3]);
        assert_eq!(origin(Offering::Renderer, "mako"), Some(Origin::Package("Salt")));
    }
}
