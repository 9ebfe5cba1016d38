//! What a definition changes in apt's lists of sources.

use std::path::{Path, PathBuf};

use salar_data::{Error, FromValue, Map, Prerequisite, Result, bail, error, map};
use salar_host::{Host, HostMut};

use super::revision::{Place, Revision, Wanted};
use super::{Definition, Words, trust};
use crate::fetch::Fetcher;
use crate::pkg::change;
use crate::pkgrepo::edit::Edit;
use crate::pkgrepo::entry::{Entry, has, same_set};
use crate::pkgrepo::sources::{self, List, is_deb822};
use crate::pkgrepo::stanza;
use crate::support::Program;

/// Tells whether an entry is that of the Launchpad archive `owner/name`.
pub fn is_ppa(entry: &Entry, archive: &str) -> bool {
    let hosts = ["ppa.launchpad.net", "ppa.launchpadcontent.net"];
    entry
        .uris
        .iter()
        .any(|uri| hosts.iter().any(|host| uri.contains(&format!("//{host}/{archive}/"))))
}

/// Refuses an entry that the file at `path` has no form for.
fn check_form(entry: &Entry, path: &Path) -> Result<()> {
    if is_deb822(path) {
        if let Some((option, _)) = entry.options.iter().find(|(name, _)| !stanza::takes(name)) {
            bail!("salar cannot write the option `{option}` to a `.sources` file");
        }
    } else if [&entry.types, &entry.uris, &entry.suites].iter().any(|list| list.len() > 1) {
        bail!(
            "{} takes one type, address and suite an entry; a `.sources` file takes more",
            path.display()
        );
    }
    Ok(())
}

/// An entry that a state concerns: its list, its place there, and what it must become.
struct Found {
    file: usize,
    index: usize,
    is_disabled: bool,
    revision: Option<Revision>,
}

impl Definition {
    /// Works out how the lists of sources and the keyring must change.
    pub fn plan_apt(&self, fetcher: &Fetcher, name: &str, warn: &dyn Fn(Error)) -> Result<Edit> {
        if let Some(archive) = self.archive(name) {
            return self.plan_ppa(fetcher.host, archive);
        }
        let edit = self.plan_entry(fetcher.host, name)?;
        if let Some(keyring) = self.keyring(name).filter(|_| edit.is_empty()) {
            match self.key.is_lacking_in(fetcher, &keyring) {
                Ok(true) => _ = edit.changes.insert("key", keyring),
                Ok(false) => {}
                // The repository may well work with the key that it has.
                Err(error) => warn(error.context("the keyring was not compared with the key")),
            }
        }
        Ok(edit)
    }

    /// Installs the repository's key. `add-apt-repository` does that for a PPA.
    pub fn install_apt_key(&self, fetcher: &Fetcher, host: &HostMut, name: &str) -> Result<()> {
        if self.archive(name).is_none() {
            self.key.install(fetcher, host, self.keyring(name).as_deref())?;
        }
        Ok(())
    }

    /// Returns the PPA that the definition or `name` names, as `owner/name`.
    fn archive<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.ppa
            .as_deref()
            .map(|it| it.trim_start_matches("ppa:"))
            .or(name.trim().strip_prefix("ppa:"))
    }

    fn wanted(&self, name: &str) -> Result<Wanted> {
        let mut named = Entry::from_name(name)?;
        let mut entry = Entry { disabled: !self.is_enabled()?, ..named.clone() };
        let lists = [
            (&mut entry.types, [&self.types, &self.types]),
            (&mut entry.uris, [&self.uris, &self.uri]),
            (&mut entry.suites, [&self.suites, &self.dist]),
            (&mut entry.comps, [&self.comps, &self.comps]),
        ];
        for (list, arguments) in lists {
            if let Some(given) = arguments.into_iter().find(|given| !given.0.is_empty()) {
                list.clone_from(&given.0);
            }
        }
        if named.comps.is_empty() {
            named.comps.clone_from(&entry.comps);
        }
        if !self.architectures.0.is_empty() {
            entry.set_option("arch", &self.architectures.0.join(","));
        }
        if let Some(keyring) = &self.signedby {
            entry.set_option("signed-by", &Words::from_value((**keyring).into())?.0.join(","));
        }
        if let Some(trusted) = self.trusted {
            entry.set_option("trusted", if trusted.0 { "yes" } else { "no" });
        }
        if let Some(comments) = &self.comments {
            let comments: Vec<_> = comments.iter().map(|it| it.0.as_str()).collect();
            entry.comment = comments.join(" ").trim().into();
        }
        let is_whole =
            [&self.types, &self.uris, &self.suites, &self.comps].map(|it| !it.0.is_empty());
        let sets_comment = self.comments.is_some() || !entry.comment.is_empty();
        Ok(Wanted { named, entry, is_whole, sets_comment })
    }

    fn keyring(&self, name: &str) -> Option<PathBuf> {
        let entry = self.wanted(name).ok()?.entry;
        entry.option("signed-by").filter(|it| it.starts_with('/')).map(PathBuf::from)
    }

    /// Returns the lists that give this repository, and its key.
    pub fn apt_files(&self, host: &Host, name: &str) -> Result<Vec<PathBuf>> {
        let archive = self.archive(name);
        let wanted = if archive.is_none() { Some(self.wanted(name)?) } else { None };
        let is_ours = |entry: &Entry| {
            archive.is_some_and(|archive| is_ppa(entry, archive))
                || wanted.as_ref().is_some_and(|wanted| wanted.concerns(entry))
        };
        let lists = List::all(host)?.into_iter();
        let giving = lists.filter(|list| list.entries().any(|(_, entry)| is_ours(entry)));
        Ok(giving
            .map(|list| list.path)
            .chain(self.file.clone())
            .chain(self.keyring(name))
            .collect())
    }

    /// Returns the keyring that an entry for `target` must take over, if the state gives none. Once
    /// an address and suite have a keyring, a later entry without it makes apt refuse all its
    /// sources.
    fn shared_keyring<'a>(
        &self,
        lists: &'a [List],
        target: &Path,
        wanted: &Wanted,
    ) -> Option<&'a str> {
        let is_unsigned = |entry: &Entry| entry.option("signed-by").is_none();
        let is_there =
            |entry: &Entry| !entry.disabled && wanted.concerns(entry) && is_unsigned(entry);
        let mut all = lists.iter().flat_map(List::entries);
        if wanted.entry.disabled || !is_unsigned(&wanted.entry) || all.any(|(_, it)| is_there(it)) {
            return None;
        }
        let place = |path: &Path| (path != Path::new(sources::MAIN), path.to_owned());
        let is_read_earlier = |list: &&List| {
            if list.path == target { !self.clean_file } else { place(&list.path) < place(target) }
        };
        let is_sibling = |entry: &&Entry| {
            !entry.disabled
                && !wanted.concerns(entry)
                && wanted.entry.uris.iter().any(|uri| has(&entry.uris, uri))
                && wanted.entry.suites.iter().any(|suite| has(&entry.suites, suite))
        };
        let earlier = lists.iter().filter(is_read_earlier).flat_map(List::entries);
        let mut siblings = earlier.map(|(_, entry)| entry).filter(is_sibling);
        let keyring = siblings.find_map(|entry| entry.option("signed-by"));
        // A line cannot hold a key that is written out, or a list with spaces.
        keyring.filter(|keyring| is_deb822(target) || !keyring.contains(char::is_whitespace))
    }

    /// Returns the entry to look at next. One that is in use comes first, and then one that is
    /// right already.
    fn find(&self, lists: &[List], home: usize, wanted: &Wanted) -> Option<Found> {
        let all = lists.iter().enumerate();
        let all =
            all.flat_map(|(file, list)| list.entries().map(move |(index, it)| (file, index, it)));
        let mut concerned: Vec<_> = all.filter(|(.., entry)| wanted.concerns(entry)).collect();
        // The line of `name` is rewritten by the other arguments only while their result is not there.
        let is_result = |entry: &Entry| {
            entry.overlaps(&wanted.entry) && (wanted.entry.disabled || !entry.disabled)
        };
        if concerned.iter().any(|(.., entry)| is_result(entry)) {
            concerned.retain(|(.., entry)| entry.overlaps(&wanted.entry));
        }
        let cleaned = self.clean_file.then_some(home);
        let ranked = concerned.iter().map(|&(file, index, entry)| {
            let others = concerned.iter().filter(|(other_file, other_index, other)| {
                (*other_file, *other_index) != (file, index)
                    && !other.disabled
                    && !(self.clean_file && *other_file == home)
                    && other.overlaps(&wanted.entry)
            });
            let mut given_elsewhere: Vec<_> =
                others.flat_map(|(.., it)| it.comps.clone()).collect();
            let is_single = [&wanted.entry.types, &wanted.entry.uris, &wanted.entry.suites]
                .iter()
                .all(|it| it.len() == 1);
            if !is_single || !entry.overlaps(&wanted.entry) {
                given_elsewhere.clear();
            }
            let place = Place {
                is_stanza: is_deb822(&lists[file].path),
                is_cleaned: self.clean_file && file == home,
                given_elsewhere: &given_elsewhere,
                demanded: &trust::demanded(lists, (file, index), &wanted.entry, cleaned),
            };
            let revision = wanted.revise(entry, &place);
            let rank = (
                entry.disabled,
                !entry.overlaps(&wanted.entry),
                revision.is_some(),
                !same_set(&entry.comps, &wanted.entry.comps),
                file != home,
            );
            (rank, Found { file, index, is_disabled: entry.disabled, revision })
        });
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, found)| found)
    }

    /// Carries a revision out, notes it in `changes`, and returns the list and the index of the new entry.
    fn revise(
        &self,
        lists: &mut [List],
        home: usize,
        (file, index): (usize, usize),
        Revision { old, new, mut rest }: Revision,
        wanted: &Entry,
        changes: &Map,
    ) -> Result<(usize, usize)> {
        let was = lists[file].describe(index, wanted);
        was.update(&map! { "types" => old.types, "uris" => old.uris, "suites" => old.suites });
        // An entry that may give more than this repository stays where it is.
        let is_ours =
            !is_deb822(&lists[file].path) && new.comps.iter().all(|it| wanted.comps.contains(it));
        let (file, index) = if self.file.is_some() && file != home && is_ours {
            check_form(&new, &lists[home].path)?;
            lists[file].replace(index, rest);
            (home, lists[home].push(new))
        } else {
            check_form(&new, &lists[file].path)?;
            rest.push(new);
            (file, lists[file].replace(index, rest) - 1)
        };
        for (key, now) in lists[file].describe(index, wanted).entries().iter() {
            let was =
                was.lookup(key).filter(|was| was != now && *key != "file" && *key != "enabled");
            if let Some(was) = was {
                changes.insert(key, change(was, now));
            }
        }
        Ok((file, index))
    }

    fn plan_ppa(&self, host: &Host, archive: &str) -> Result<Edit> {
        if !self.is_enabled()? {
            bail!("a `ppa` cannot be disabled; use `pkgrepo.absent`");
        }
        let lists = List::all(host)?;
        if lists.iter().flat_map(List::entries).any(|(_, it)| !it.disabled && is_ppa(it, archive)) {
            return Ok(Edit::default());
        }
        if !Program::is_installed(host, "add-apt-repository") {
            let error = error!("a `ppa` needs add-apt-repository")
                .hint("install software-properties-common");
            return Err(error.missing(Prerequisite::Program("add-apt-repository".into())));
        }
        let archive = format!("ppa:{archive}");
        let changes = map! { "repo" => &archive };
        Ok(Edit {
            command: vec!["add-apt-repository".into(), "--yes".into(), archive],
            changes,
            ..Edit::default()
        })
    }

    fn plan_entry(&self, host: &Host, name: &str) -> Result<Edit> {
        self.key.lint()?;
        let mut wanted = self.wanted(name)?;
        let mut lists = List::all(host)?;
        let target = self.file.as_deref().unwrap_or(Path::new(sources::MAIN));
        if !target.is_absolute() || (self.clean_file && self.file.is_none()) {
            bail!("`file` must be an absolute path, and `clean_file` needs it");
        }
        let home = lists.iter().position(|list| list.path == target).unwrap_or(lists.len());
        if home == lists.len() {
            lists.push(List::read(host, target)?);
        }
        if let Some(keyring) = self.shared_keyring(&lists, target, &wanted) {
            wanted.entry.set_option("signed-by", keyring);
        }
        let before: Vec<_> = lists.iter().map(List::bytes).collect();
        let mut edit = Edit::default();
        let mut ours = None;
        while let Some(found) = self.find(&lists, home, &wanted) {
            // To switch a repository off, each entry that gives it is switched off.
            if ours.is_some() && (found.is_disabled || !wanted.entry.disabled) {
                break;
            }
            let place = (found.file, found.index);
            ours = Some(match found.revision {
                Some(revision) => {
                    self.revise(&mut lists, home, place, revision, &wanted.entry, &edit.changes)?
                }
                None => place,
            });
        }
        let (file, index) = match ours {
            Some(place) => place,
            None => {
                check_form(&wanted.entry, target)?;
                (home, lists[home].push(wanted.fresh()))
            }
        };
        trust::inherit(&mut lists, (file, index), self.clean_file.then_some(home))?;
        let is_edited =
            |lists: &[List]| lists.iter().zip(&before).any(|(list, old)| list.bytes() != *old);
        let is_other =
            |(other, entry): (usize, &Entry)| !entry.disabled && (home, other) != (file, index);
        if self.clean_file && (is_edited(&lists) || lists[home].entries().any(is_other)) {
            let items = std::mem::take(&mut lists[home].items);
            lists[home].items.extend(items.into_iter().nth(index).filter(|_| file == home));
        }
        for (list, old) in lists.iter().zip(&before) {
            if list.bytes() != *old {
                edit.files.push((list.path.clone(), Some(list.bytes())));
            }
        }
        if !edit.files.is_empty() && edit.changes.is_empty() {
            edit.changes.insert("repo", name);
        }
        Ok(edit)
    }
}
