//! Which distribution this is, under the names that Salt gives it.

use std::collections::BTreeMap;

use salar_data::{Map, Value, map, shell};

use super::Machine;

/// By the first ten characters of the name, in lower case, without spaces and the word Linux.
#[rustfmt::skip]
const NAMES: &[(&str, &str)] = &[
    ("alibabaclo", "Alinux"), ("almalinuxk", "AlmaLinux"), ("alt", "ALT"), ("amazonami", "Amazon"),
    ("arch", "Arch"), ("archarm", "Arch ARM"), ("astra(orel", "AstraLinuxCE"),
    ("astra(smol", "AstraLinuxSE"), ("cloudlinux", "CloudLinux"), ("cloudserve", "CloudLinux"),
    ("enterprise", "OEL"), ("fedoraremi", "Fedora"), ("gentoobase", "Gentoo"),
    ("linuxmint", "Mint"), ("manjarolin", "Manjaro"), ("neon", "KDE neon"), ("nilrt", "NILinuxRT"),
    ("oracleserv", "OEL"), ("photon", "VMware Photon OS"), ("poky", "Poky"), ("pop!_os", "Pop"),
    ("redhatente", "RedHat"), ("scientific", "ScientificLinux"), ("sles", "SUSE"),
    ("slesexpand", "RES"), ("univention", "Univention"), ("void", "Void"),
];

/// A distribution that is in no family is its own.
#[rustfmt::skip]
const FAMILIES: &[(&str, &[&str])] = &[
    ("Debian", &[
        "antiX", "AstraLinuxCE", "AstraLinuxSE", "Cumulus", "Deepin", "Devuan", "elementary",
        "elementary OS", "Kali", "KDE neon", "Linaro", "Mendel", "Mint", "OSMC", "Parrot OS", "Pop",
        "Raspbian", "GCEL", "IDMS", "Trisquel", "TurnKey", "Ubuntu", "Univention",
    ]),
    ("RedHat", &[
        "Alinux", "AlmaLinux", "ALT", "AlterOS", "Amazon", "CentOS", "CentOS Stream", "CloudLinux",
        "Fedora", "OEL", "openEuler", "OVS", "RED OS", "RES", "Rocky", "Sangoma", "ScientificLinux",
        "Chapeau", "FedBerry", "GoOSe", "Korora", "Virtuozzo", "VMware Photon OS", "XCP", "XCP-ng", "XenServer",
    ]),
    ("Suse", &[
        "alfaLinux", "alfaLinux Rise", "openSUSE", "openSUSE Leap", "openSUSE Tumbleweed", "SLED",
        "SLES_SAP", "SUSE", "SUSE Enterprise Server",
    ]),
    ("Arch", &["Antergos", "Arch ARM", "EndeavourOS", "Manjaro", "Manjaro ARM"]),
    ("Gentoo", &["Funtoo"]),
];

pub(super) fn gather(machine: &Machine) -> Map {
    describe(&|path| machine.file(path))
}

fn describe(read: &dyn Fn(&str) -> Option<String>) -> Map {
    let release = variables(read("/etc/os-release").or_else(|| read("/usr/lib/os-release")));
    let field = |name: &str| release.get(name).map(String::as_str);
    let lsb = variables(read("/etc/lsb-release"));
    let has_lsb = lsb.contains_key("DISTRIB_ID");
    let lsb_or = |key: &str, fallback| {
        lsb.get(key).map(String::as_str).or(if has_lsb { None } else { fallback })
    };

    // The standard gives this default.
    let pretty_name = field("PRETTY_NAME").or(field("ID").map(|_| "Linux"));
    let lsb_id = lsb_or("DISTRIB_ID", field("NAME"));
    let mut full_name = field("NAME").or(lsb_id).unwrap_or("Linux");
    let mut os = short_name(full_name);
    let mut lsb_release = lsb_or("DISTRIB_RELEASE", field("VERSION_ID"));
    let mut lsb_codename = lsb_or("DISTRIB_CODENAME", field("VERSION_CODENAME").or(pretty_name));

    let cpe: Vec<_> =
        field("CPE_NAME").unwrap_or_default().split(':').filter(|part| *part != "2.3").collect();
    if let [_, _, vendor @ ("suse" | "opensuse"), _, version, ..] = cpe[..]
        && !has_lsb
    {
        os = "SUSE".to_owned();
        full_name = if full_name == "openSUSE Leap" { "Leap" } else { full_name };
        lsb_release = if vendor == "opensuse" { Some(version) } else { lsb_release };
    }
    if matches!(os.as_str(), "Rocky" | "AlmaLinux") {
        lsb_codename = lsb_codename.map(|name| in_parentheses(name).unwrap_or(name));
    }

    // CentOS before Stream has only its major version in os-release.
    let centos = (full_name == "CentOS Linux").then(|| read("/etc/centos-release")).flatten();
    let centos = centos.as_deref().and_then(|line| line.split(' ').find(|word| word.contains('.')));
    lsb_release = lsb_release.filter(|_| centos.is_none());
    let version =
        field("SUSE_SUPPORT_PRODUCT_VERSION").or(lsb_release).or(centos).or(field("VERSION_ID"));
    let version = version.map(str::to_owned).or_else(|| {
        let ids = [field("ID"), field("ID_LIKE")].map(Option::unwrap_or_default);
        let own_file = read(&format!("/etc/{}-release", ids[0]));
        let in_a_name =
            own_file.as_deref().and_then(last_number).or(pretty_name.and_then(last_number));
        let is_debian = ids.iter().any(|ids| ids.split(' ').any(|id| id == "debian"));
        let debian =
            || if is_debian || release.is_empty() { read("/etc/debian_version") } else { None };
        in_a_name.map(str::to_owned).or_else(debian)
    });
    let version = version.unwrap_or_default();
    let codename = field("SUSE_PRETTY_NAME")
        .or(lsb_codename.filter(|name| !name.is_empty() && !name.contains("Red Hat")))
        .or_else(|| field("VERSION_CODENAME").or_else(|| in_parentheses(field("VERSION")?)));

    let family = FAMILIES.iter().find(|(_, members)| members.contains(&os.as_str()));
    let grains = map! {
        "os" => &os,
        "os_family" => family.map_or(os.as_str(), |(family, _)| family),
        "oscodename" => codename.unwrap_or_default(),
        "osfullname" => full_name,
    };
    grains.update(&release_grains(&os, full_name, &version));
    let description = lsb_or("DISTRIB_DESCRIPTION", None);
    for (key, value) in [
        ("id", lsb_id),
        ("release", lsb_release),
        ("codename", lsb_codename),
        ("description", description),
    ] {
        if let Some(value) = value {
            grains.insert(format!("lsb_distrib_{key}"), value);
        }
    }
    grains
}

fn release_grains(os: &str, full_name: &str, version: &str) -> Map {
    let part = |part: &str| part.parse::<u64>().map_or_else(|_| part.into(), Value::from);
    let parts: Vec<Value> = version.split('.').map(part).collect();
    let major = parts.first().cloned().unwrap_or_default();
    let name = if matches!(os, "Debian" | "Raspbian" | "AlmaLinux") { os } else { full_name };
    let number =
        if matches!(os, "Ubuntu" | "Pop" | "NixOS") { version.into() } else { major.clone() };
    let grains = map! {
        "osrelease" => version,
        "osrelease_info" => Value::tuple(parts),
        "osfinger" => format!("{name}-{number}"),
    };
    if major.as_int().is_some() {
        grains.insert("osmajorrelease", major);
    }
    grains
}

fn variables(text: Option<String>) -> BTreeMap<String, String> {
    let variable = |line: &str| {
        let (name, value) = line.split_once('=')?;
        Some((name.trim().to_owned(), shell::split(value).ok()?.join(" ").trim().to_owned()))
    };
    text.unwrap_or_default().lines().filter_map(variable).collect()
}

fn short_name(full_name: &str) -> String {
    let mut name = full_name.to_owned();
    for word in [" gnu/linux", " linux", "/linux", "-linux"] {
        while let Some(at) = name.to_ascii_lowercase().find(word) {
            name.replace_range(at..at + word.len(), "");
        }
    }
    let key: String = name.to_lowercase().chars().filter(|c| *c != ' ').take(10).collect();
    NAMES.iter().find(|(known, _)| *known == key).map_or(name.trim(), |(_, name)| name).to_owned()
}

/// Returns the version in a name such as `Gentoo Base System release 2.6`.
fn last_number(name: &str) -> Option<&str> {
    let words = name.lines().next()?.split('(').next()?.split(' ').skip(1);
    words.filter(|word| word.starts_with(|c: char| c.is_ascii_digit())).last()
}

fn in_parentheses(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distributions_have_salts_names() {
        for (release, other, expected) in [
            (
                "NAME='Debian GNU/Linux';VERSION_ID=12;VERSION_CODENAME=bookworm",
                ("", ""),
                "Debian|Debian|12|bookworm|Debian-12",
            ),
            (
                "NAME=Ubuntu",
                (
                    "/etc/lsb-release",
                    "DISTRIB_ID=Ubuntu;DISTRIB_RELEASE=24.04;DISTRIB_CODENAME=noble",
                ),
                "Ubuntu|Debian|24.04|noble|Ubuntu-24.04",
            ),
            (
                "NAME='Rocky Linux';VERSION_ID=9.3;PRETTY_NAME='Rocky 9.3 (Blue Onyx)'",
                ("", ""),
                "Rocky|RedHat|9.3|Blue Onyx|Rocky Linux-9",
            ),
            (
                "NAME='Red Hat Enterprise Linux';VERSION_ID=9.4;VERSION='9.4 (Plow)'",
                ("", ""),
                "RedHat|RedHat|9.4|Plow|Red Hat Enterprise Linux-9",
            ),
            (
                "NAME='CentOS Linux';VERSION_ID=7",
                ("/etc/centos-release", "CentOS Linux release 7.9.2009 (Core)"),
                "CentOS|RedHat|7.9.2009||CentOS Linux-7",
            ),
            (
                "NAME='openSUSE Leap';CPE_NAME=cpe:/o:opensuse:leap:15.5",
                ("", ""),
                "SUSE|Suse|15.5||Leap-15",
            ),
            (
                "NAME='Alpine Linux';VERSION_ID=3.20.1",
                ("", ""),
                "Alpine|Alpine|3.20.1||Alpine Linux-3",
            ),
            (
                "NAME='MIRACLE LINUX';VERSION_ID=9.4;PRETTY_NAME='MIRACLE LINUX 9.4'",
                ("", ""),
                "MIRACLE|MIRACLE|9.4|MIRACLE LINUX 9.4|MIRACLE LINUX-9",
            ),
            (
                "NAME='Arch Linux 32';ID=arch32;PRETTY_NAME='Arch Linux 32'",
                ("", ""),
                "Arch 32|Arch 32|32|Arch Linux 32|Arch Linux 32-32",
            ),
            (
                "NAME=Gentoo;ID=gentoo;PRETTY_NAME=Gentoo/Linux",
                ("/etc/gentoo-release", "Gentoo Base System release 2.6"),
                "Gentoo|Gentoo|2.6|Gentoo/Linux|Gentoo-2",
            ),
            (
                "NAME=Gentoo;ID=gentoo;PRETTY_NAME=Gentoo/Linux",
                ("/etc/debian_version", "12.1"),
                "Gentoo|Gentoo||Gentoo/Linux|Gentoo-",
            ),
            (
                "NAME=Nexus;ID=nexus;VERSION_ID='7.0(B)';VERSION='7.0(B)'",
                ("", ""),
                "Nexus|Nexus|7.0(B)|Linux|Nexus-7",
            ),
            ("", ("", ""), "Linux|Linux|||Linux-"),
        ] {
            let files = [("/etc/os-release", release), other];
            let grains = describe(&|path| {
                files
                    .iter()
                    .find(|(name, _)| *name == path)
                    .map(|(_, text)| text.replace(';', "\n"))
            });
            let keys = ["os", "os_family", "osrelease", "oscodename", "osfinger"];
            assert_eq!(keys.map(|key| grains.get(key).unwrap().to_string()).join("|"), expected);
        }
    }
}
