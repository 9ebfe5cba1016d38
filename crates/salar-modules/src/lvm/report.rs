//! Asking LVM, and passing options to it.

use salar_data::{Arguments, Map, Prerequisite, Result, Str, Value, error, keypath};
use salar_engine::{Call, Function};
use salar_host::Host;

use crate::support::Program;
use crate::support::arguments::check_operand;

/// Each kind's program, and Salt's names for the fields that it prints.
const KINDS: [(&str, &str); 3] = [
    (
        "pvdisplay",
        "Physical Volume Device|Volume Group Name|Physical Volume Size (kB)|Internal Physical Volume Number|\
        Physical Volume Status|Physical Volume (not) Allocatable|Current Logical Volumes Here|Physical Extent Size (kB)|\
        Total Physical Extents|Free Physical Extents|Allocated Physical Extents",
    ),
    (
        "vgdisplay",
        "Volume Group Name|Volume Group Access|Volume Group Status|Internal Volume Group Number|\
        Maximum Logical Volumes|Current Logical Volumes|Open Logical Volumes|Maximum Logical Volume Size|\
        Maximum Physical Volumes|Current Physical Volumes|Actual Physical Volumes|Volume Group Size (kB)|\
        Physical Extent Size (kB)|Total Physical Extents|Allocated Physical Extents|Free Physical Extents|UUID",
    ),
    (
        "lvdisplay",
        "Logical Volume Name|Volume Group Name|Logical Volume Access|Logical Volume Status|\
        Internal Logical Volume Number|Open Logical Volumes|Logical Volume Size|Current Logical Extents Associated|\
        Allocated Logical Extents|Allocation Policy|Read Ahead Sectors|Major Device Number|Minor Device Number",
    ),
];
pub const GROUPS: usize = 1;
pub const VOLUMES: usize = 2;

/// Returns one of LVM's commands. It has no input, so it takes "no" for the answer to any question.
pub fn lvm(words: &[&str]) -> Program {
    Program::new(["lvm"])
        .args(words)
        .named(words[0])
        .env("LVM_SUPPRESS_FD_WARNINGS", "1")
        .stdin("")
        .uninterruptible()
}

/// Returns the rows of `pvs`, `vgs` or `lvs`, with sizes in bytes.
pub fn rows(host: &Host, kind: &str, fields: &str) -> Result<Vec<Value>> {
    let report = lvm(&[
        &format!("{kind}s"),
        "--reportformat=json",
        "--units=b",
        "--nosuffix",
        "--options",
        fields,
    ])
    .read_json(host)?;
    Ok(keypath::get(&report, &format!("report:0:{kind}"), ":")
        .map(|it| it.one_or_many())
        .unwrap_or_default())
}

pub fn cell(row: &Value, field: &str) -> Str {
    row.get(field).map(|it| it.to_str()).unwrap_or_default()
}

pub fn thing(name: &str) -> Prerequisite {
    Prerequisite::other("LVM volume", name)
}

/// Returns the objects of one kind in Salt's form, or only the one of this name.
pub fn display(host: &Host, kind: usize, name: &str) -> Result<Map> {
    let (program, labels) = KINDS[kind];
    let listed = lvm(&[program, "--colon"]).read(host)?;
    let all = listed.lines().map(str::trim).filter_map(|line| {
        Some((line.split_once(':')?.0, labels.split('|').zip(line.split(':')).collect::<Map>()))
    });
    Ok(all.filter(|it| name.is_empty() || it.0 == name).collect())
}

/// Turns further arguments into options, if `known` has them. True stands for an option with no value.
pub fn options(given: &Map, known: &str) -> Result<Vec<String>> {
    let one = |(key, value): (Value, Value)| {
        if !known.split(' ').any(|it| key == it) {
            return Err(
                error!("there is no argument `{key}`").suggest(&key.to_str(), known.split(' '))
            );
        }
        let is_flag = ["nosync", "noudevsync", "ignoremonitoring", "thin", "norestorefile"]
            .iter()
            .any(|it| key == *it);
        Ok(match value {
            Value::Bool(on) if is_flag => on.then(|| format!("--{key}")),
            Value::Bool(on) => Some(format!("--{key}={}", if on { "y" } else { "n" })),
            _ => check_operand(&value.to_str()).map(|()| Some(format!("--{key}={value}")))?,
        })
    };
    given.entries().into_iter().filter_map(|it| one(it).transpose()).collect()
}

/// Return the physical volumes, the volume groups or the logical volumes, each with its figures.
#[derive(Arguments)]
#[arg(inert(quiet = "a missing one is no error"))]
pub struct Display<const KIND: usize> {
    /// Only this one. A volume is named by its path.
    #[arg(default, alias = "pvname", alias = "vgname", alias = "lvname")]
    name: Str,
}

impl<const KIND: usize> Function for Display<KIND> {
    fn call(self, cx: &Call) -> Result<Value> {
        display(cx.host, KIND, &self.name).map(Value::from)
    }
}
