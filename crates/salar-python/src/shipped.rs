//! The Python that salar ships. It is in the binary, so it goes wherever that goes.

use salar_data::str_repr;

macro_rules! files {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../python/", $path)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "_salar/__init__.py",
    "_salar/bus.py",
    "_salar/clients.py",
    "_salar/codec.py",
    "_salar/dunders.py",
    "_salar/faults.py",
    "_salar/hosted.py",
    "_salar/installed.py",
    "_salar/link.py",
    "_salar/loader.py",
    "_salar/logs.py",
    "_salar/main.py",
    "_salar/resources.py",
    "salt/__init__.py",
    "salt/exceptions.py",
    "salt/loader.py",
    "salt/returners.py",
    "salt/state.py",
    "salt/utils/__init__.py",
    "salt/utils/args.py",
    "salt/utils/beacons.py",
    "salt/utils/data.py",
    "salt/utils/decorators/__init__.py",
    "salt/utils/decorators/path.py",
    "salt/utils/dictdiffer.py",
    "salt/utils/dictupdate.py",
    "salt/utils/files.py",
    "salt/utils/functools.py",
    "salt/utils/hashutils.py",
    "salt/utils/http.py",
    "salt/utils/itertools.py",
    "salt/utils/jid.py",
    "salt/utils/json.py",
    "salt/utils/network.py",
    "salt/utils/odict.py",
    "salt/utils/path.py",
    "salt/utils/platform.py",
    "salt/utils/resources.py",
    "salt/utils/state.py",
    "salt/utils/stringutils.py",
    "salt/utils/user.py",
    "salt/utils/versions.py",
    "salt/utils/yaml.py",
    "salt/version.py",
];

/// Returns what the helper runs, which it reads from its standard input.
pub(super) fn program() -> String {
    let entry = |(path, text): &(&str, &str)| format!("{}: {}", str_repr(path), str_repr(text));
    let files: Vec<_> = FILES.iter().map(entry).collect();
    format!("{}\nstart({{{}}})\n", include_str!("../python/bootstrap.py"), files.join(", "))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_file_is_shipped() {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("python");
        let entries = salar_host::Host::new().walk(&folder).unwrap();
        let paths =
            entries.iter().filter_map(|entry| entry.path.strip_prefix(&folder).ok()?.to_str());
        let mut found: Vec<_> =
            paths.filter(|path| path.contains('/') && path.ends_with(".py")).collect();
        let mut listed: Vec<_> = super::FILES.iter().map(|(path, _)| *path).collect();
        found.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, found);
    }
}
