//! The mode and the booleans.

use salar_data::{FromValue, Map, Result, Str, Value, bail, error};
use salar_host::Host;

use crate::pkg::change;
use crate::support::arguments::{Switch, Word};
use crate::support::{Program, Steps, TextFile, functions, states, text};

const CONFIGURATION: &str = "/etc/selinux/config";
const ENFORCE: &str = "/sys/fs/selinux/enforce";
const DISABLED: &str = "Disabled";

fn mode_named(text: &str) -> Result<&'static str> {
    Ok(match text.to_lowercase().as_str() {
        "enforcing" | "1" | "on" | "true" => "Enforcing",
        "permissive" | "0" | "off" | "false" => "Permissive",
        "disabled" => DISABLED,
        _ => bail!("expected `enforcing`, `permissive` or `disabled`, not `{text}`"),
    })
}

fn running(host: &Host) -> Result<&'static str> {
    host.read_lossy(ENFORCE)?.map_or(Ok(DISABLED), |it| mode_named(it.trim()))
}

fn configured(host: &Host) -> Result<Option<&'static str>> {
    host.read_lossy(CONFIGURATION)?
        .and_then(|it| text::variable(&it, "SELINUX"))
        .as_deref()
        .map(mode_named)
        .transpose()
}

/// Returns each boolean's value now, and that after the next start.
fn booleans(host: &Host, wants_lasting: bool) -> Result<Map> {
    if !wants_lasting {
        let listed = Program::new(["getsebool", "-a"]).read(host)?;
        return Ok(listed.lines().filter_map(|line| line.split_once(" --> ")).collect());
    }
    let listed = Program::new(["semanage", "boolean", "--list", "--noheading"]).read(host)?;
    let one = |line: &str| {
        let (name, rest) = line.split_once('(')?;
        Some((
            name.trim().to_owned(),
            rest.split_once(')')?.0.split(',').map(str::trim).collect::<Value>(),
        ))
    };
    Ok(listed.lines().filter_map(one).collect())
}

states! {
    /// Set the mode, now and for the next start. To or from `disabled` it changes only at that start.
    Mode(cx) {
        /// `enforcing`, `permissive` or `disabled`.
        name: Str,
    } => {
        let (new, now, lasting) = (mode_named(name)?, running(cx.host)?, configured(cx.host)?);
        let mut steps = Steps::new("SELinux", format!("set to {new}")).going(if now == new { lasting } else { Some(now) }, new);
        if lasting != Some(new) {
            let mut file = TextFile::read(cx.host, CONFIGURATION)?;
            if !file.existed {
                return Err(crate::file::UserPath::new(&file.path).absent());
            }
            file.lines.set(&format!("SELINUX={}", new.to_lowercase()), |line| line.trim_start().starts_with("SELINUX="));
            steps = steps.then(move |host| file.write(host));
        }
        if now != DISABLED && (now == "Enforcing") != (new == "Enforcing") {
            steps = steps.then(move |host| host.write_control(ENFORCE, if new == "Enforcing" { "1" } else { "0" }));
        }
        if now != new && [now, new].contains(&DISABLED) {
            cx.warn(error!("SELinux will be {new} only once the machine has restarted"));
        }
        steps.plan()
    };

    /// Set booleans.
    Boolean(cx) {
        /// The boolean.
        name: Str,
        /// Whether it is on.
        value: Option<Value>,
        /// Several, in place of `name`: names that take `value`, or maps with values of their own.
        #[arg(name = "booleans")]
        several: Vec<Value>,
        /// Keep the values after a restart.
        #[arg(default)]
        persist: bool,
    } => {
        let (found, changes, mut program) = (booleans(cx.host, *persist)?, Map::new(), Program::new(["setsebool"]).flag("-P", *persist));
        let pairs = |item: Value| item.as_map().map_or_else(|| vec![(item.clone(), value.clone().into())], |it| it.entries().into_iter().collect());
        for (name, value) in if several.is_empty() { vec![name.into()] } else { several.clone() }.into_iter().flat_map(pairs) {
            let name = Word::from_value(name)?;
            let old = found.get(&name).ok_or_else(|| error!("the policy has no boolean `{name}`").missing(salar_data::Prerequisite::other("SELinux boolean", &*name)))?;
            let word = if value.is_none() { bail!("`{name}` has no `value`") } else if Switch::from_value(value)?.0 { "on" } else { "off" };
            if old.one_or_many().iter().any(|it| *it != word) {
                changes.insert(&*name, change(old, if *persist { Value::from(vec![word; 2]) } else { word.into() }));
                program = program.arg(format!("{name}={word}"));
            }
        }
        Steps::new(format!("The boolean {name}"), "set").run(program).foreseen(changes.clone()).when(!changes.is_empty())
    };
}

functions! {
    /// Return `Enforcing`, `Permissive` or `Disabled`.
    Getenforce(cx) {} => running(cx.host)?;

    /// Return the mode for the next start, or null.
    Getconfig(cx) {} => configured(cx.host)?;
}
