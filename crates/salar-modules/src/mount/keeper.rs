//! Taking back what is mounted. The table is no part of that: it is in the history as a file.

use std::path::Path;

use salar_data::{Result, Value, bail, map};
use salar_engine::Scope;
use salar_engine::history::{Case, Keeper, Reversal, Undoing};
use salar_host::{Host, HostMut, Note, Thing};

use super::active;
use super::options::Options;
use super::programs::Request;

/// A remount keeps these restrictions unless it is told otherwise.
const LIFTING: [&str; 4] = ["suid", "dev", "exec", "diratime"];

/// The keeper of mount points.
pub struct Mounts;

fn text(mount: &Value, field: &str) -> String {
    mount.get(field).map(|it| it.to_string()).unwrap_or_default()
}

/// Tells whether a mount's files are gone once it is unmounted.
fn is_in_memory(fstype: &str, root: &str) -> bool {
    ["tmpfs", "ramfs"].contains(&fstype) && root == "/"
}

/// Says that a mount point is about to change, and with `unmounts` that it loses what it has.
pub(super) fn announce(host: &HostMut, point: &Path, unmounts: bool) {
    let Some(point) = host.keeps_history().then(|| host.real_path(point)) else { return };
    host.will_change("mount", &point.to_string_lossy());
    let is_lost = |mount: active::Mount| {
        is_in_memory(&mount.fstype, &mount.root)
            && host.read_dir(&point).is_ok_and(|it| !it.is_empty())
    };
    if unmounts && active::at(host, &point).ok().flatten().is_some_and(is_lost) {
        host.note(Note::Irreversible(
            "the files of a file system in memory are gone once it is unmounted",
        ));
    }
}

/// Returns an option as `mount` takes it. In a container, the kernel lists owners by their ids outside.
fn as_given(host: &Host, option: &str) -> String {
    let inner = || {
        let (name, id) = option.split_once('=').filter(|it| ["uid", "gid"].contains(&it.0))?;
        let (id, ranges) =
            (id.parse::<u64>().ok()?, host.read(format!("/proc/self/{name}_map")).ok()??);
        let numbers: Vec<u64> =
            str::from_utf8(&ranges).ok()?.split_whitespace().flat_map(str::parse).collect();
        let [inside, outside, _] = numbers
            .as_chunks()
            .0
            .iter()
            .find(|[_, first, count]| (*first..first + count).contains(&id))?;
        Some(format!("{name}={}", id - outside + inside))
    };
    inner().unwrap_or_else(|| option.into())
}

fn keeps_device(now: &Value, wanted: &Value) -> bool {
    ["device", "fstype", "root"].iter().all(|field| now.get(field) == wanted.get(field))
}

impl Keeper for Mounts {
    fn kind(&self) -> &'static str {
        "mount"
    }

    fn observe(&self, cx: &Scope, thing: &Thing) -> Result<Value> {
        let Some(mount) = active::at(cx.host(), thing.name.as_str())? else {
            return Ok(Value::None);
        };
        let options =
            Vec::from_iter(mount.all_options().map(|it| as_given(cx.host(), it))).join(",");
        Ok(map! { "device" => mount.origin(cx.host()), "fstype" => &mount.fstype, "root" => &mount.root, "options" => options }.into())
    }

    fn plan(&self, cx: &Scope, case: &Case) -> Result<Reversal> {
        let reversal = case.revert();
        if !reversal.left.is_empty() {
            return Ok(Reversal::refused(case, "it has changed since"));
        }
        if is_in_memory(&text(case.now, "fstype"), &text(case.now, "root"))
            && !keeps_device(case.now, &reversal.wanted)
            && let Some(other) = cx
                .host()
                .read_dir(case.thing.name.as_str())?
                .into_iter()
                .find(|it| !(case.removes)(&it.path))
        {
            return Ok(Reversal::refused(
                case,
                format!("it holds {}, which would be lost", other.name()),
            ));
        }
        Ok(reversal)
    }

    fn restore(
        &self,
        cx: &Undoing,
        thing: &Thing,
        now: &Value,
        wanted: &Value,
    ) -> Result<Option<String>> {
        let (point, again) = (thing.name.as_str(), keeps_device(now, wanted));
        if !again && !now.is_none() {
            if is_in_memory(&text(now, "fstype"), &text(now, "root"))
                && !cx.host.read_dir(point)?.is_empty()
            {
                return Ok(Some("it holds files, which would be lost".into()));
            }
            super::programs::unmount(&cx.host, point.as_ref(), false, None)?;
        }
        if wanted.is_none() {
            return Ok(None);
        }
        let (device, fstype, listed) =
            (text(wanted, "device"), text(wanted, "fstype"), text(wanted, "options"));
        let options =
            Options(LIFTING.into_iter().chain(listed.split(',')).map(Into::into).collect());
        // The kernel does not tell the source of a bind mount, nor a server's password.
        let needs_table = !again
            && (text(wanted, "root") != "/"
                || fstype.starts_with("fuse")
                || ["cifs", "smb3"].contains(&fstype.as_str()));
        let request = Request {
            point,
            device: Some(&device),
            fstype: &fstype,
            options: &options,
            user: None,
        };
        let request = if needs_table {
            Request { device: None, fstype: "", options: &Options::default(), ..request }
        } else {
            request
        };
        request.mount(&cx.host, again)?;
        let got = self.observe(&cx.scope, thing)?;
        if !keeps_device(&got, wanted) {
            bail!("it now has {}, and not {device}", text(&got, "device"));
        }
        Ok((got != *wanted)
            .then(|| format!("its options are now {}, and were {listed}", text(&got, "options"))))
    }

    fn is_public(&self) -> bool {
        true
    }
}
