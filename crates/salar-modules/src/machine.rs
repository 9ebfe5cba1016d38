//! The machine's own configuration files, as the states that administer it use them.

use std::path::{Path, PathBuf};

use salar_data::{Args, FromValue, Result, Value, error};
use salar_engine::Scope;
use salar_host::{Attributes, Host, HostMut};

/// The answer of a function that, as in Salt, tells of a failure by returning false.
pub fn verdict(result: Result<()>) -> Result<Value> {
    Ok(result.inspect_err(|error| log::error!("{error}")).is_ok().into())
}

/// A file that may be written back, so no byte of it may be lost.
pub fn read(host: &Host, path: impl AsRef<Path>) -> Result<Option<String>> {
    host.read(&path)?.map(|bytes| decode(bytes, path.as_ref())).transpose()
}

pub fn decode(bytes: Vec<u8>, path: &Path) -> Result<String> {
    String::from_utf8(bytes).map_err(|_| error!("{} is not UTF-8 text", path.display()))
}

/// Gives the last line of `text` its line break, so that more can follow.
pub fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}

/// A path from the configuration, the grains or pillar, such as `hosts.file`.
pub fn configured_path(scope: &Scope, key: &str) -> Result<PathBuf> {
    let value = scope.query("config.option", Args::new().arg(key))?;
    PathBuf::from_value(value).map_err(|error| error.context(format_args!("the setting `{key}`")))
}

pub fn runs_systemd(host: &Host) -> bool {
    host.is_dir("/run/systemd/system")
}

pub fn grain(scope: &Scope, name: &str) -> Result<Value> {
    Ok(scope.grains()?.get(name).unwrap_or(Value::None))
}

/// The value that a file of `NAME="value"` lines gives to a name.
pub fn variable(text: &str, name: &str) -> Option<String> {
    let value = text.lines().rev().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
    Some(value.trim().trim_matches(['"', '\'']).into())
}

/// Writes a file, and the folders above it if they are missing.
pub fn write(host: &HostMut, path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    if let Some(folder) = path.parent().filter(|folder| !host.is_dir(folder)) {
        host.mkdirs(folder, Attributes::default())?;
    }
    host.write(path, content)
}

/// Reads the escapes, such as `\040` for a space, of the mount tables and of `getfacl`.
pub fn unescape(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        let byte = after.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(before.bytes().chain([byte.unwrap_or(b'\\')]));
        rest = if byte.is_some() { &after[3..] } else { after.strip_prefix('\\').unwrap_or(after) };
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into()
}
