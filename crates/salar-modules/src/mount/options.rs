//! Mount options, and telling from the kernel's list whether they are in force.

use std::fmt;

use salar_data::{Arguments, FromValue, Map, Result, Value};
use salar_host::Host;

use super::active::Mount;
use crate::support::arguments::Line;

/// These are for `mount` and its helpers, or are defaults, so the kernel does not list them.
const UNLISTED: &str = "_netdev auto backup-volfile-servers bg bind defaults delay_connect group \
    intr loop noauto nobootwait nofail nointr nonempty nouser owner rbind reconnect remount soft \
    transform_symlinks user users";
/// The kernel does not list these options either, whatever their value.
const UNLISTED_KEYS: &str = "actimeo comment credentials direct-io-mode loop offset pass password \
    password2 port retry secret secretfile";
/// These are in force unless the kernel lists their opposite.
const DEFAULTS: [(&str, &str); 7] = [
    ("async", "sync"),
    ("atime", "noatime"),
    ("dev", "nodev"),
    ("diratime", "nodiratime"),
    ("exec", "noexec"),
    ("suid", "nosuid"),
    ("symfollow", "nosymfollow"),
];

/// `Options` are a mount's options, from a list or from text with commas. With none, they are
/// `defaults`.
#[derive(Clone, Default)]
pub struct Options(pub Vec<String>);

impl FromValue for Options {
    const KIND: &'static str = "list";

    fn from_value(value: Value) -> Result<Self> {
        let lines = Vec::<Line>::from_value(value)?;
        let options = lines.iter().flat_map(|line| line.split(',')).filter(|it| !it.is_empty());
        Ok(Self(options.map(Into::into).collect()))
    }
}

impl Options {
    pub fn has(&self, option: &str) -> bool {
        self.0.iter().any(|it| it == option)
    }
}

impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { f.write_str("defaults") } else { f.write_str(&self.0.join(",")) }
    }
}

/// What the user knows about options that the kernel shows otherwise, or not at all.
#[derive(Arguments)]
pub struct Comparison {
    /// Options that the kernel does not list, and whose absence is no reason to mount again.
    #[arg(default)]
    hidden_opts: Options,
    /// The same as `hidden_opts`.
    #[arg(default)]
    extra_mount_invisible_options: Options,
    /// The same for options with any value, by the part before `=`.
    #[arg(default)]
    extra_mount_invisible_keys: Options,
    /// The same, as a map from a type of file system to a list.
    extra_mount_ignore_fs_keys: Option<Map>,
    /// For an option, how the kernel spells it.
    extra_mount_translate_options: Option<Map>,
}

impl Comparison {
    /// Returns the option as the kernel would list it.
    pub fn spelling(&self, host: &Host, fstype: &str, option: &str) -> String {
        if let Some(spelt) =
            self.extra_mount_translate_options.as_ref().and_then(|it| it.get(option))
        {
            return spelt.to_string();
        }
        let respelt = match option.split_once('=') {
            None if ["tcp", "udp"].contains(&option) => Some(format!("proto={option}")),
            Some(("size", size)) => kibibytes(size).map(|size| format!("size={size}k")),
            Some(("mode", mode)) => {
                u32::from_str_radix(mode, 8).ok().map(|it| format!("mode={it:03o}"))
            }
            Some(("hidepid", "0")) => Some("hidepid=off".into()),
            Some(("hidepid", "1")) => Some("hidepid=noaccess".into()),
            Some(("hidepid", "2")) => Some("hidepid=invisible".into()),
            Some(("nfsvers", version)) => Some(format!("vers={version}")),
            Some(("user", name)) if fstype == "cifs" => Some(format!("username={name}")),
            Some(("uid", name)) => host.user(name).ok().map(|user| format!("uid={}", user.uid)),
            Some(("gid", name)) => host.group(name).ok().map(|group| format!("gid={}", group.gid)),
            _ => None,
        };
        respelt.unwrap_or_else(|| option.into())
    }

    /// Returns the option's spelling, if the kernel should list it and does not.
    pub fn lacking(&self, host: &Host, mount: &Mount, option: &str) -> Option<String> {
        let spelt = self.spelling(host, &mount.fstype, option);
        let lacks = !self.is_listed(host, mount, &spelt) && !self.is_unlisted(mount, &spelt);
        lacks.then_some(spelt)
    }

    pub fn is_listed(&self, host: &Host, mount: &Mount, spelt: &str) -> bool {
        if spelt == "strictatime" {
            return !mount.all_options().any(|it| ["noatime", "relatime"].contains(&it));
        }
        mount.all_options().any(|it| self.spelling(host, &mount.fstype, it) == spelt)
    }

    /// Tells whether an option is one that the kernel keeps to itself, such as a password.
    pub fn is_never_listed(option: &str) -> bool {
        UNLISTED_KEYS.split(' ').any(|it| it == key_of(option))
    }

    fn is_unlisted(&self, mount: &Mount, option: &str) -> bool {
        let (key, fstype) = (key_of(option), mount.fstype.as_str());
        let lists = |key: &str| mount.all_options().any(|it| key_of(it) == key);
        UNLISTED.split(' ').any(|it| it == option)
            || Self::is_never_listed(option)
            || key.starts_with("x-")
            || key.starts_with("X-")
            || DEFAULTS.iter().any(|(it, opposite)| *it == option && !lists(opposite))
            || (key == "size" && (fstype == "ramfs" || option.ends_with('%')))
            || (fstype == "tmpfs"
                && ["mode=1777", "uid=0", "gid=0"].contains(&option)
                && !lists(key))
            || self.is_hidden(mount, option)
    }

    /// Tells whether the state says that the kernel does not list an option.
    pub fn is_hidden(&self, mount: &Mount, option: &str) -> bool {
        let (key, fstype) = (key_of(option), mount.fstype.as_str());
        let ignored = self.extra_mount_ignore_fs_keys.as_ref().and_then(|all| all.get(fstype));
        self.hidden_opts.has(option)
            || self.extra_mount_invisible_options.has(option)
            || self.extra_mount_invisible_keys.has(key)
            || ignored.is_some_and(|keys| keys.one_or_many().iter().any(|it| *it == key))
    }
}

/// Returns the part of an option before its value.
pub fn key_of(option: &str) -> &str {
    option.split('=').next().unwrap_or(option)
}

/// Converts a size to kibibytes, rounded up to whole pages.
fn kibibytes(size: &str) -> Option<u64> {
    let digits = size.trim_end_matches(char::is_alphabetic);
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|it| size[digits.len()..].eq_ignore_ascii_case(it))?;
    Some(digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))?.div_ceil(4096) * 4)
}
