//! The names that a device goes by.

use std::os::unix::fs::{FileTypeExt, MetadataExt};

use salar_data::{Prerequisite, Result, bail, error};
use salar_host::Host;

use super::active::Mount;
use crate::support::Program;

const TAGS: [&str; 4] = ["UUID", "LABEL", "PARTUUID", "PARTLABEL"];

/// Returns a name as the tables have it, with no slash at the end.
pub fn trimmed(name: &str) -> &str {
    if name.trim_end_matches('/').is_empty() { name } else { name.trim_end_matches('/') }
}

fn blkid(host: &Host, words: &[&str]) -> Result<Vec<String>> {
    let output = Program::new(["blkid"].iter().chain(words).copied()).query(host)?;
    // 2 says that nothing was found.
    if ![0, 2].contains(&output.status) {
        return Err(Program::failure("blkid", &output));
    }
    Ok(output.stdout_text().lines().map(Into::into).collect())
}

/// Returns one of a device's tags, such as its `UUID`.
pub fn tag(host: &Host, path: &str, tag: &str) -> Result<Option<String>> {
    Ok(blkid(host, &["-o", "value", "-s", tag, "--", path])?.pop())
}

/// Returns the devices that a name such as `LABEL=data` stands for. Any other name stands for
/// itself.
pub fn resolve(host: &Host, name: &str) -> Result<Vec<String>> {
    let tagged = name.split_once('=').map(|(tag, value)| (tag.to_uppercase(), value));
    let Some((tag, value)) = tagged.filter(|(tag, _)| TAGS.contains(&tag.as_str())) else {
        return Ok(vec![name.into()]);
    };
    let value = value.trim_matches('"');
    let link = format!("/dev/disk/by-{}/{value}", tag.to_lowercase());
    let mut devices = blkid(host, &["-o", "device", "-t", &format!("{tag}={value}")])?;
    if devices.is_empty() && host.exists(&link) {
        devices.push(host.real_path(link).to_string_lossy().into());
    }
    if devices.is_empty() {
        return Err(error!("no device has {name}").missing(Prerequisite::Device(name.to_string())));
    }
    Ok(devices)
}

/// Returns the name of a device by one of its tags, or with `device`, by its path.
pub fn rename(host: &Host, name: &str, by: Option<&str>) -> Result<String> {
    let Some(by) = by.map(str::to_uppercase) else { return Ok(name.into()) };
    if by != "DEVICE" && !TAGS.contains(&by.as_str()) {
        bail!("`mount_by` is `device`, `uuid`, `label`, `partuuid` or `partlabel`");
    }
    if name.strip_prefix(&by).is_some_and(|rest| rest.starts_with('=')) {
        return Ok(name.into());
    }
    let [path] = &resolve(host, name)?[..] else { bail!("several devices have {name}") };
    if by == "DEVICE" {
        return Ok(path.clone());
    }
    let missing = || error!("{path} has no {by}").missing(Prerequisite::Device(name.to_string()));
    Ok(format!("{by}={}", tag(host, path, &by)?.ok_or_else(missing)?))
}

/// Tells whether `name` is what is mounted there.
pub fn is_mounted(host: &Host, name: &str, mount: &Mount) -> Result<bool> {
    let stat = |path: &str| host.stat(path).ok().flatten();
    let is_it = |name: &String| {
        // FUSE has an old form, `sshfs#host:path`.
        let plain = name.split_once('#').map_or(name.as_str(), |(_, device)| device);
        if [name, plain].map(trimmed).contains(&trimmed(&mount.device)) {
            return true;
        }
        let Some(file) = stat(name).filter(|_| name.starts_with('/')) else { return false };
        let Ok(Some(point)) = host.stat(&mount.point) else { return false };
        // A bind mount shows the very same file.
        (file.dev(), file.ino()) == (point.dev(), point.ino())
            || (file.file_type().is_block_device() && file.rdev() == point.dev())
            || [mount.device.clone(), mount.origin(host)].iter().any(|device| {
                device.starts_with('/') && host.real_path(device) == host.real_path(name)
            })
    };
    Ok(resolve(host, name)?.iter().any(is_it))
}
