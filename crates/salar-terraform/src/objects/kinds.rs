//! What tells the kinds of object apart.

use salar_incus::{Kind, Rules};

use crate::value::Value;

/// The description of one resource.
pub struct Sort {
    pub name: &'static str,
    pub kind: fn(&Value) -> Kind,
    /// The attribute that names what holds the object, and its description.
    pub holder: Option<(&'static str, &'static str)>,
    /// The attribute that names the object.
    pub naming: &'static str,
    /// The attributes that are given only at creation, each with its description and whether it is required.
    pub fixed: &'static [(&'static str, &'static str, bool)],
    /// The starts of the keys that the server fills in by itself. They are left alone unless they are declared.
    pub filled: &'static [&'static str],
    /// Each kind of block, with the API's name for their list and their fields.
    pub rules: &'static [(&'static str, &'static str, &'static [&'static str])],
}

fn text(state: &Value, name: &str) -> String {
    state[name].text().unwrap_or_default().into()
}

const PLAIN: Sort = Sort {
    name: "",
    kind: |_| Kind::Profile,
    holder: None,
    naming: "name",
    fixed: &[],
    filled: &[],
    rules: &[],
};

pub const SORTS: [Sort; 8] = [
    Sort {
        name: "salar_network",
        kind: |_| Kind::Network,
        fixed: &[("type", "By default, `bridge`.", false)],
        filled: &["ipv4.address", "ipv4.nat", "ipv6.address", "ipv6.nat", "bridge.mtu", "network"],
        ..PLAIN
    },
    Sort {
        name: "salar_network_acl",
        kind: |_| Kind::NetworkAcl,
        rules: &[("ingress", "ingress", &Rules::OF_ACLS), ("egress", "egress", &Rules::OF_ACLS)],
        ..PLAIN
    },
    Sort {
        name: "salar_network_forward",
        kind: |state| Kind::NetworkForward { network: text(state, "network") },
        holder: Some(("network", "The network.")),
        naming: "listen_address",
        rules: &[("port", "ports", &Rules::OF_PORTS)],
        ..PLAIN
    },
    Sort { name: "salar_profile", ..PLAIN },
    Sort { name: "salar_project", kind: |_| Kind::Project, filled: &["features."], ..PLAIN },
    Sort {
        name: "salar_snapshot",
        kind: |state| Kind::Snapshot { instance: text(state, "instance") },
        holder: Some(("instance", "The instance.")),
        ..PLAIN
    },
    Sort {
        name: "salar_storage_pool",
        kind: |_| Kind::StoragePool,
        fixed: &[("driver", "Such as `dir`, `btrfs` or `zfs`.", true)],
        filled: &[
            "source",
            "size",
            "zfs.pool_name",
            "lvm.vg_name",
            "lvm.thinpool_name",
            "ceph.",
            "cephfs.",
            "cephobject.",
        ],
        ..PLAIN
    },
    Sort {
        name: "salar_volume",
        kind: |state| Kind::Volume {
            pool: text(state, "pool"),
            target: state["target"].text().map(String::from),
        },
        holder: Some(("pool", "The storage pool.")),
        fixed: &[("content_type", "`filesystem`, the default, or `block`.", false)],
        filled: &["size", "block.", "zfs.", "lvm."],
        ..PLAIN
    },
];

impl Sort {
    /// Tells whether the server fills a key in by itself.
    pub fn fills(&self, key: &str) -> bool {
        self.filled.iter().any(|it| key == *it || (it.ends_with('.') && key.starts_with(it)))
    }

    /// Tells whether a key stays on the server when it is no longer declared, because the object cannot do without it.
    pub fn keeps(&self, key: &str) -> bool {
        let is_optional = ["ipv4.nat", "ipv6.nat", "bridge.mtu"].contains(&key)
            || (self.is_volume() && key == "size");
        self.fills(key) && !is_optional
    }

    /// Tells whether this is a project's default profile, which the server makes and deletes with the project.
    pub fn is_default_profile(&self, state: &Value) -> bool {
        self.has_devices() && state["name"].text() == Some("default")
    }

    pub fn has_devices(&self) -> bool {
        self.name == "salar_profile"
    }

    pub fn is_snapshot(&self) -> bool {
        self.name == "salar_snapshot"
    }

    pub fn is_volume(&self) -> bool {
        self.name == "salar_volume"
    }
}
