//! `file` blocks. What is in the instance is never copied into the state: it may be a secret.

use std::collections::BTreeSet;
use std::io::Read;

use salar_data::{Result, bail, error};
use salar_host::{Attributes, Host};
use salar_incus::{Description, FileKind, Instance, Status};

use crate::resource::{Problems, ProviderContext};
use crate::schema::{Attribute, Block, FLAG, NUMBER, TEXT};
use crate::value::Value;

const USUAL_MODE: u32 = 0o755;

pub fn schema() -> Block {
    Block::of([
        Attribute::optional("content", TEXT, "Its text."),
        Attribute::optional("source", TEXT, "A file on this machine, in place of `content`."),
        Attribute::required("target_file", TEXT, "The absolute path in the instance."),
        Attribute::optional("uid", NUMBER, "Its owner, by default 0."),
        Attribute::optional("gid", NUMBER, "Its group, by default 0."),
        Attribute::optional("mode", TEXT, "In octal, by default 0755."),
        Attribute::optional("create_directories", FLAG, "Make the folders above it."),
    ])
}

pub fn validate(config: &Value, problems: &mut Problems) {
    let mut targets = BTreeSet::new();
    for file in config["file"].items().iter().filter(|file| !file.is_unknown()) {
        let target = file["target_file"].text();
        let origins = [&file["content"], &file["source"]];
        let is_odd = |part: &str| matches!(part, "" | "." | "..");
        let fault =
            if target.is_some_and(|it| !it.starts_with('/') || it[1..].split('/').any(is_odd)) {
                error!("`target_file` must be the plain, absolute path of a file")
            } else if target.is_some_and(|target| !targets.insert(target)) {
                error!("it is declared twice")
            } else if origins[0].is_null() == origins[1].is_null()
                && !origins.iter().any(|it| it.is_unknown())
            {
                error!("it needs either `content` or `source`")
            } else if let Err(error) = attributes(file) {
                error
            } else {
                continue;
            };
        problems.refuse("file", format!("{}: {fault}", target.unwrap_or("a file")));
    }
}

fn attributes(file: &Value) -> Result<Attributes> {
    let id = |name| match &file[name] {
        Value::Null | Value::Unknown(..) => Ok(Some(0)),
        Value::Int(id) if (0..i64::from(u32::MAX)).contains(id) => Ok(Some(*id as u32)),
        _ => Err(error!("`{name}` must be a whole number below {}", u32::MAX)),
    };
    let mode = file["mode"].text().map_or(Ok(USUAL_MODE), |mode| u32::from_str_radix(mode, 8));
    let Ok(mode @ ..=0o777) = mode else { bail!("`mode` must be octal, and at most 0777") };
    Ok(Attributes { uid: id("uid")?, gid: id("gid")?, mode: Some(mode) })
}

fn target(file: &Value) -> &str {
    file["target_file"].text().unwrap_or_default()
}

fn open<'a>(host: &Host, file: &'a Value) -> Result<Box<dyn Read + 'a>> {
    match (file["content"].text(), file["source"].text()) {
        (Some(text), _) => Ok(Box::new(text.as_bytes())),
        (None, Some(path)) if host.is_file(path) => Ok(Box::new(host.open(path)?)),
        (None, Some(path)) => bail!("the source {path} is not a file"),
        (None, None) => bail!("{} needs either `content` or `source`", target(file)),
    }
}

/// Compares each declared file with the instance's. One whose content differs loses `content` and
/// `source`, but stays in the state, so that it is still removed if its block is.
pub fn refresh(
    host: &Host,
    instance: &Instance,
    found: &Description,
    state: &mut Value,
) -> Result<()> {
    let is_readable = match found.status() {
        Status::Running => true,
        Status::Stopped => !found.is_virtual_machine(),
        Status::Frozen | Status::Other => false,
    };
    if !is_readable {
        return Ok(());
    }
    let mut files = state["file"].items().to_vec();
    for file in &mut files {
        let live = instance.stat(target(file))?.filter(|live| live.kind == FileKind::File);
        if live.is_none() || !has_content(host, instance, file)? {
            ["content", "source"].into_iter().for_each(|name| file.set(name, Value::Null));
        }
        let (Some(live), wanted) = (live, attributes(file)?) else { continue };
        for (name, live, wanted) in [("uid", live.uid, wanted.uid), ("gid", live.gid, wanted.gid)] {
            if Some(live) != wanted {
                file.set(name, Value::Int(live.into()));
            }
        }
        if Some(live.mode) != wanted.mode {
            file.set("mode", format!("{:04o}", live.mode));
        }
    }
    state.set("file", Value::List(files));
    Ok(())
}

/// Tells whether the instance's file has the declared content. A source that cannot be read counts
/// as a difference: the configuration may name another by now.
fn has_content(host: &Host, instance: &Instance, file: &Value) -> Result<bool> {
    let Ok(wanted) = open(host, file) else { return Ok(false) };
    instance.holds(target(file), wanted)
}

fn forget(state: &mut Value, path: &str) {
    let others = state["file"].items().iter().filter(|file| target(file) != path);
    state.set("file", Value::from_iter(others));
}

/// Removes the files that are no longer declared. A folder in the place of one is someone else's.
pub fn remove_old(instance: &Instance, state: &mut Value, planned: &Value) -> Result<()> {
    for path in state["file"].clone().items().iter().map(target) {
        if !planned["file"].items().iter().any(|file| target(file) == path) {
            if instance.stat(path)?.is_some_and(|live| live.kind != FileKind::Directory) {
                instance.remove(path)?;
            }
            forget(state, path);
        }
    }
    Ok(())
}

/// Writes the files that are new or have changed.
pub fn push_new(
    cx: &ProviderContext,
    instance: &Instance,
    state: &mut Value,
    planned: &Value,
) -> Result<()> {
    for file in planned["file"].items() {
        if !state["file"].items().contains(file) {
            cx.interrupt.check()?;
            push(&cx.host, instance, file)?;
            forget(state, target(file));
            state.set("file", Value::from_iter(state["file"].items().iter().chain([file])));
        }
    }
    Ok(())
}

fn push(host: &Host, instance: &Instance, file: &Value) -> Result<()> {
    let content = open(host, file)?;
    let attributes = attributes(file)?;
    let folder = target(file).rsplit_once('/').unwrap_or_default().0;
    if file["create_directories"].flag() == Some(true) {
        instance.mkdirs(folder, Attributes { mode: None, ..attributes })?;
    } else if instance.stat(&format!("{folder}/"))?.is_none() {
        return Err(error!("the folder {folder} does not exist in `{}`", instance.name)
            .hint("set `create_directories = true`"));
    }
    instance.push(target(file), content, attributes)
}
