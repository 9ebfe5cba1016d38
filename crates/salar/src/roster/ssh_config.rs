//! The hosts that a configuration of `ssh` names. What it says of them is left to `ssh`.

use std::path::{Path, PathBuf};

use salar_data::{Context, Result, bail, error, map, shell};
use salar_host::Host;

use super::Roster;

/// `ssh` follows `Include` this deep.
const DEEPEST: usize = 16;

/// Reads the named file, or else the user's own.
pub(super) fn read(host: &Host, named: Option<&PathBuf>) -> Result<Roster> {
    let home = PathBuf::from(host.home().ok_or_else(|| error!("this user has no home"))?);
    let path = named.map_or_else(|| home.join(".ssh/config"), |path| in_home(&home, path));
    let mut names = Vec::new();
    gather(host, &home, &path, 0, &mut names)?;
    // With `-F`, `ssh` would leave the machine's own configuration out.
    let file = named.map(|_| path);
    let hosts = names.into_iter().map(|name| (name, map! { "config_file" => file.clone() }));
    Ok(Roster { hosts: hosts.collect(), ..Roster::default() })
}

fn in_home(home: &Path, path: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| path.into(), |below| home.join(below))
}

fn gather(
    host: &Host,
    home: &Path,
    path: &Path,
    depth: usize,
    names: &mut Vec<String>,
) -> Result<()> {
    if depth > DEEPEST {
        bail!("{} is included more than {DEEPEST} levels deep", path.display());
    }
    let text =
        host.read_lossy(path)?.ok_or_else(|| error!("there is no file {}", path.display()))?;
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let is_gap = |c: char| c.is_whitespace() || c == '=';
        let (keyword, rest) = line.trim().split_once(is_gap).unwrap_or_default();
        let words = || {
            let rest = rest.trim_start_matches(is_gap);
            let comment =
                rest.match_indices('#').find(|(at, _)| rest[..*at].ends_with(char::is_whitespace));
            shell::split(comment.map_or(rest, |(at, _)| &rest[..at]))
                .context(|| format!("{}:{number}", path.display()))
        };
        if keyword.eq_ignore_ascii_case("host") {
            for name in words()? {
                if !name.contains(['*', '?', '!']) && !names.contains(&name) {
                    names.push(name);
                }
            }
        } else if keyword.eq_ignore_ascii_case("include") {
            for pattern in words()? {
                let pattern = home.join(".ssh").join(in_home(home, pattern.as_ref()));
                for included in
                    host.glob(&pattern.to_string_lossy()).iter().filter(|it| host.is_file(it))
                {
                    gather(host, home, included, depth + 1, names)?;
                }
            }
        }
    }
    Ok(())
}
