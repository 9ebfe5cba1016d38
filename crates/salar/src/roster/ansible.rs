//! An Ansible inventory, as `ansible-inventory` reads it: in any of its formats, with its variables.

use std::collections::BTreeSet;
use std::path::Path;

use salar_data::{Context, Map, Result, Value, bail, json, shell};
use salar_host::{Command, Host};

use super::Roster;

/// Each setting of a host, with the variables that give it. The last one counts.
const SETTINGS: [(&str, &[&str]); 7] = [
    ("host", &["ansible_host", "ansible_ssh_host"]),
    ("port", &["ansible_port", "ansible_ssh_port"]),
    ("user", &["ansible_user", "ansible_ssh_user"]),
    (
        "passwd",
        &[
            "ansible_become_pass",
            "ansible_become_password",
            "ansible_sudo_pass",
            "ansible_password",
            "ansible_ssh_pass",
            "ansible_ssh_password",
        ],
    ),
    ("priv", &["ansible_private_key_file", "ansible_ssh_private_key_file"]),
    ("sudo", &["ansible_sudo", "ansible_become"]),
    ("sudo_user", &["ansible_become_user"]),
];

pub(super) fn read(host: &Host, path: &Path) -> Result<Roster> {
    let command = Command::program(["ansible-inventory", "--list", "--inventory"]).arg(path);
    // Otherwise a file that it cannot read is an empty inventory.
    let command = command.env("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true");
    let output = host
        .query(&command)
        .map_err(|error| error.hint("the roster `ansible` needs Ansible's `ansible-inventory`"))?;
    if !output.success() {
        bail!("cannot read the inventory {}: {}", path.display(), output.stderr_text().trim());
    }
    let inventory =
        json::load_str(&output.stdout_text()).context(|| "what `ansible-inventory` printed")?;
    let variables = inventory.get("_meta").and_then(|it| it.get("hostvars")).unwrap_or_default();
    let mut roster = Roster::default();
    for group in
        inventory.as_map().map(Map::keys).unwrap_or_default().iter().filter(|it| **it != "_meta")
    {
        roster.groups.insert(group.to_string(), members(&inventory, &group.to_str()));
    }
    for id in members(&inventory, "all") {
        let own = variables.get(&id).and_then(|it| it.as_map().cloned()).unwrap_or_default();
        roster.hosts.push((id, settings(&own)));
    }
    Ok(roster)
}

/// Returns the hosts of a group and of the groups below it.
fn members(inventory: &Value, group: &str) -> Vec<String> {
    let (mut hosts, mut seen, mut open) =
        (BTreeSet::new(), BTreeSet::new(), vec![group.to_owned()]);
    while let Some(name) = open.pop() {
        let names =
            |key| inventory.get(&name).and_then(|it| it.get(key)).unwrap_or_default().one_or_many();
        hosts.extend(names("hosts").iter().map(|it| plain(it).to_string()));
        open.extend(
            names("children").iter().map(Value::to_string).filter(|it| seen.insert(it.clone())),
        );
    }
    hosts.into_iter().collect()
}

/// Takes off the mark that Ansible puts on text from a script.
fn plain(value: &Value) -> Value {
    value.get("__ansible_unsafe").unwrap_or_else(|| value.clone())
}

/// Returns a host's settings. What salar cannot follow goes under `unsupported`, so that the host
/// fails alone and is not reached in another way than was meant.
fn settings(variables: &Map) -> Map {
    let settings = Map::new();
    let get = |name: &str| variables.get(name).filter(|it| !it.is_none()).map(|it| plain(&it));
    let refuse = |why: String| drop(settings.insert("unsupported", why));
    for (setting, names) in SETTINGS {
        let Some((name, value)) = names.iter().rev().find_map(|name| Some((name, get(name)?)))
        else {
            continue;
        };
        if value.as_map().is_some() || value.to_str().contains("{{") {
            refuse(format!("`{name}` is a template or is encrypted"));
        }
        let is_on =
            || matches!(value.to_str().to_lowercase().as_str(), "true" | "yes" | "on" | "1");
        settings.insert(setting, if setting == "sudo" { is_on().into() } else { value });
    }
    for (name, known) in [
        ("ansible_connection", &["ssh", "smart", "paramiko"][..]),
        ("ansible_become_method", &["sudo"]),
    ] {
        if let Some(way) = get(name).filter(|way| !known.iter().any(|it| *way == *it)) {
            refuse(format!("`{name}` is `{way}`"));
        }
    }
    let mut options = Vec::new();
    for name in ["ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"] {
        match get(name).map(|words| as_options(&words.to_str())) {
            Some(None) => {
                refuse(format!("`{name}` has a template, or a flag other than -o, -J and -C"))
            }
            more => options.extend(more.flatten().into_iter().flatten()),
        }
    }
    if !options.is_empty() {
        settings.insert("ssh_options", options);
    }
    settings.insert("minion_opts", data(variables));
    settings
}

/// Returns the variables that `config.get` is to find. One such as `test` must not become a setting.
fn data(variables: &Map) -> Map {
    let (data, mut unreadable) = (Map::new(), Vec::new());
    for (name, value) in variables.entries().iter() {
        let text = name.to_str();
        if text.starts_with("ansible_") || salar_config::is_setting(&text) {
            continue;
        }
        match literal(value) {
            Some(value) => drop(data.insert(name, value)),

            None => unreadable.push(name.clone()),
        }
    }
    data.insert("unreadable_keys", unreadable);
    data
}

/// Returns a value, unless only Ansible can tell it, because a part is encrypted or is a template.
fn literal(value: &Value) -> Option<Value> {
    match value {
        _ if let Some(verbatim) = value.get("__ansible_unsafe") => Some(verbatim),
        _ if value.get("__ansible_vault").is_some() => None,
        Value::Str(text) if text.contains("{{") || text.contains("{%") => None,
        Value::List(list) => list.items().iter().map(literal).collect(),
        Value::Map(map) => map
            .entries()
            .iter()
            .map(|(key, it)| Some((key, literal(it)?)))
            .collect::<Option<Map>>()
            .map(Value::from),
        other => Some(other.clone()),
    }
}

/// Turns flags of `ssh` into its options.
fn as_options(flags: &str) -> Option<Vec<String>> {
    let mut words = shell::split(flags).ok().filter(|_| !flags.contains("{{"))?.into_iter();
    let mut options = Vec::new();
    while let Some(word) = words.next() {
        let (flag, attached) = word.split_at_checked(2)?;
        let mut value = || if attached.is_empty() { words.next() } else { Some(attached.into()) };
        options.push(match flag {
            "-o" => value()?,
            "-J" => format!("ProxyJump={}", value()?),
            "-C" if attached.is_empty() => "Compression=yes".into(),
            _ => return None,
        });
    }
    Some(options)
}
