//! An archive's names, sorted into kinds as Salt sorts them.

use std::collections::BTreeSet;

use super::read::{Format, Kind, Member};

/// `Contents` holds the names of an archive's members, by kind.
#[derive(Default)]
pub struct Contents {
    /// Each ends in a slash.
    pub dirs: Vec<String>,
    pub files: Vec<String>,
    pub links: Vec<String>,
}

impl Contents {
    /// Sorts the names of the members by kind.
    pub fn of(members: &[Member], format: Format) -> Self {
        let mut contents = Self::default();
        // Zip archives often have no members for their folders.
        let mut zip_dirs = BTreeSet::new();
        for member in members {
            let name = member.name.to_string_lossy();
            match (&member.kind, format) {
                (Kind::Symlink(_), _) => contents.links.push(name.into()),
                (Kind::Folder, Format::Zip) => drop(zip_dirs.insert(name.into_owned())),
                (Kind::Folder, _) => contents.dirs.push(format!("{}/", name.trim_end_matches('/'))),
                _ => {
                    if let (Some(slash), Format::Zip) = (name.rfind('/'), format) {
                        zip_dirs.insert(name[..=slash].to_owned());
                    }
                    contents.files.push(name.into());
                }
            }
        }
        contents.dirs.extend(zip_dirs);
        for names in [&mut contents.dirs, &mut contents.files, &mut contents.links] {
            names.sort_unstable();
        }
        contents
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.dirs.iter().chain(&self.files).chain(&self.links).map(String::as_str)
    }

    /// Returns the folders at the top, with the one that holds everything even if it is not a
    /// member.
    pub fn top_dirs(&self) -> Vec<&str> {
        let dirs = self.dirs.iter().map(String::as_str);
        let mut top: Vec<_> = dirs.filter(|dir| dir.matches('/').count() == 1).collect();
        let first = self.all().next().and_then(|name| Some(&name[..=name.find('/')?]));
        let is_shared = |first: &&str| self.all().all(|name| name.starts_with(first));
        top.extend(first.filter(is_shared).filter(|first| !top.contains(first)));
        top
    }

    pub fn top_files(&self) -> Vec<&str> {
        at_top(&self.files)
    }

    pub fn top_links(&self) -> Vec<&str> {
        at_top(&self.links)
    }
}

fn at_top(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).filter(|name| !name.contains('/')).collect()
}
