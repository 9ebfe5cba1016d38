//! Which paths of a tree are taken: patterns, and the plan of a `file.recurse`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use salar_data::regex::{Flags, Pattern};
use salar_data::yaml::Spelling;
use salar_data::{Arguments, FromValue, Result, Str, Value, bail, glob};
use salar_engine::{Listing, Scope};

use super::path::{normalize, parent};
use crate::fetch::Origin;

/// `Patterns` are shell patterns, and regular expressions that start with `E@`.
#[derive(Default)]
pub struct Patterns(Vec<Str>);

impl FromValue for Patterns {
    const KIND: &'static str = "patterns";
    const SPELLING: Spelling = Spelling::Numbers;

    fn from_value(value: Value) -> Result<Self> {
        if value.is_truthy() { Vec::from_value(value).map(Self) } else { Ok(Self::default()) }
    }

    fn absent() -> Option<Self> {
        Some(Self::default())
    }
}

impl Patterns {
    /// Tells whether any of the patterns matches the path.
    pub fn matches(&self, path: &str) -> Result<bool> {
        for pattern in &self.0 {
            let is_match = match pattern.strip_prefix("E@") {
                Some(regex) => Pattern::new(regex, Flags::NONE)?.is_found(path)?,
                None => glob::matches(pattern, path),
            };
            if is_match {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tells whether `clean` spares what is at `below` in `root`. A shell pattern may also be
    /// written as a shell takes it: from `/` or `./`, or with a `/` at its end.
    pub fn spare(&self, root: &Path, below: &Path) -> Result<bool> {
        let relative = below.to_string_lossy();
        let is_meant = |pattern: &Str| {
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            if pattern.starts_with('/') {
                glob::matches(pattern, &root.join(below).to_string_lossy())
            } else {
                glob::matches(pattern, &relative)
            }
        };
        Ok(self.matches(&relative)? || self.0.iter().any(is_meant))
    }

    /// Tells whether `path` is among these, if there are any, and not among `excluded`.
    pub fn admit(&self, path: &str, excluded: &Self) -> Result<bool> {
        Ok((self.0.is_empty() || self.matches(path)?) && !excluded.matches(path)?)
    }
}

#[derive(Arguments)]
pub struct Selection {
    /// A `salt://` folder. In a list, the first one that exists is taken.
    source: Vec<Str>,
    /// Take every source of the list. Where they clash, the earlier one wins.
    #[arg(default)]
    merge: bool,
    /// Take only the paths that match a shell pattern, or a regular expression after `E@`.
    include_pat: Patterns,
    /// Leave out the paths that match. `clean` spares them too.
    pub exclude_pat: Patterns,
    /// How many folders deep to go; 0 takes only the files at the top.
    maxdepth: Option<usize>,
    /// Make the folders that hold no files too.
    #[arg(default)]
    include_empty: bool,
    /// Copy symbolic links as links, rather than what they point to.
    #[arg(default)]
    keep_symlinks: bool,
}

/// A `Manifest` lists what a `file.recurse` manages, by paths relative to its folder.
#[derive(Default)]
pub struct Manifest {
    /// Each file and its address.
    pub files: BTreeMap<PathBuf, String>,
    /// Each link and its target.
    pub links: BTreeMap<PathBuf, String>,
    /// The folders that hold a file themselves, and the empty ones if they were asked for.
    pub folders: BTreeSet<PathBuf>,
    /// The links of the source that lead nowhere, although they were to be followed.
    pub broken: Vec<PathBuf>,
    /// A source that was passed over because it is itself a link that leads nowhere.
    pub broken_source: Option<Str>,
    /// The top is among the empty folders, where Salt lists it as `NAME/.`.
    pub lists_top: bool,
}

impl Selection {
    /// Lists what the source folder holds of the selected paths.
    pub fn manifest(&self, scope: &Scope, saltenv: &str) -> Result<Manifest> {
        let (mut manifest, mut broken_source) = (None, None);
        for source in &self.source {
            let (saltenv, path) = &Origin::parse(source, saltenv)?.in_roots()?;
            if manifest.is_none() || self.merge {
                let listing = scope.files().list(saltenv, path)?;
                if !listing.folders.is_empty() {
                    self.add(manifest.get_or_insert_default(), &listing, saltenv, path)?;
                } else if listing.broken_links().next().is_some() {
                    broken_source = Some(source.clone());
                }
            }
        }
        let Some(manifest) = manifest else {
            bail!("there is no folder {} in the file roots", self.source.join(" or "));
        };
        Ok(Manifest { broken_source, ..manifest })
    }

    fn add(&self, all: &mut Manifest, listing: &Listing, saltenv: &str, top: &str) -> Result<()> {
        let links = if self.keep_symlinks { &listing.links[..] } else { &[] };
        let is_behind_link =
            |path: &str| links.iter().any(|(link, _)| Path::new(path).starts_with(link));
        for file in listing.files.iter().filter(|file| !is_behind_link(file)) {
            if let Some(path) = self.admit(file, top)?.filter(|path| all.has_room_for(path)) {
                all.folders.insert(parent(&path).into());
                all.files.insert(path, format!("salt://{file}?saltenv={saltenv}"));
            }
        }
        for folder in listing.folders.iter().filter(|it| self.include_empty && !is_behind_link(it))
        {
            let path = self.admit(folder, top)?;
            all.folders.extend(path.filter(|path| all.has_room_for(path)));
        }
        all.lists_top |= self.include_empty && self.include_pat.admit(".", &self.exclude_pat)?;
        for link in listing.broken_links().filter(|_| !self.keep_symlinks) {
            let path = self.admit(link, top)?;
            all.broken.extend(path.filter(|path| all.has_room_for(path)));
        }
        for (link, target) in links {
            let Some(path) = self.admit(link, top)? else { continue };
            let end = normalize(&parent(Path::new(link)).join(target).to_string_lossy());
            let is_missed = |inside: &Path| {
                if listing.folders.contains(&end) {
                    all.files.contains_key(inside) || all.has_room_for(inside)
                } else {
                    // An earlier source has a folder in the place of the file that is meant.
                    listing.files.contains(&end) && all.has_folder(inside)
                }
            };
            let inside = Path::new(&end).strip_prefix(top).ok().filter(|it| it != &Path::new(""));
            let would_mislead = inside.is_some_and(is_missed);
            if all.has_room_for(&path) && !would_mislead {
                all.links.insert(path, target.clone());
            }
        }
        Ok(())
    }

    /// Returns the part of `path` below `top`, if it is to be taken.
    fn admit(&self, path: &str, top: &str) -> Result<Option<PathBuf>> {
        let Ok(below) = Path::new(path).strip_prefix(top) else { return Ok(None) };
        let is_plain = below.components().all(|it| matches!(it, std::path::Component::Normal(_)));
        let depth = below.components().count().checked_sub(1);
        let is_taken = is_plain
            && depth.is_some_and(|depth| self.maxdepth.is_none_or(|most| depth <= most))
            && self.include_pat.admit(&below.to_string_lossy(), &self.exclude_pat)?;
        Ok(is_taken.then(|| below.into()))
    }
}

impl Manifest {
    /// Returns the files, the links and the empty folders, as they will stand below `root`.
    pub fn leaves(&self, root: &Path) -> Vec<PathBuf> {
        let all = self.files.keys().chain(self.links.keys()).chain(&self.folders);
        let occupied: BTreeSet<_> = all.clone().flat_map(|path| path.ancestors().skip(1)).collect();
        let is_leaf = |path: &&PathBuf| !occupied.contains(path.as_path());
        all.filter(is_leaf).map(|path| root.join(path)).collect()
    }

    /// Returns the paths of all the files, links and folders.
    pub fn paths(&self) -> Vec<&Path> {
        self.files
            .keys()
            .chain(self.links.keys())
            .chain(&self.folders)
            .map(PathBuf::as_path)
            .collect()
    }

    fn is_blocked(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.files.contains_key(path) || self.links.contains_key(path))
    }

    fn has_folder(&self, path: &Path) -> bool {
        let next = self.folders.range(path.to_path_buf()..).next();
        next.is_some_and(|folder| folder.starts_with(path))
    }

    fn has_room_for(&self, path: &Path) -> bool {
        !self.is_blocked(path) && !self.has_folder(path)
    }
}
