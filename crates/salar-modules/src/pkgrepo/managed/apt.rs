//! What a definition changes in apt's lists of sources.

use std::path::{Path, PathBuf};

use salar_data::{Prerequisite, Result, bail, error, map};
use salar_engine::FromValue;
use salar_host::Host;

use super::{Definition, Words};
use crate::pkg::change;
use crate::pkgrepo::edit::Edit;
use crate::pkgrepo::sources::{self, Entry, List, is_deb822, same_set, same_uri};

/// Whether an entry is that of the Launchpad archive `owner/name`.
pub fn is_ppa(entry: &Entry, archive: &str) -> bool {
    let hosts = ["ppa.launchpad.net", "ppa.launchpadcontent.net"];
    entry
        .uris
        .iter()
        .any(|uri| hosts.iter().any(|host| uri.contains(&format!("//{host}/{archive}/"))))
}

impl Definition {
    /// The line as `name` has it, and with the other arguments laid over it.
    fn entry(&self, name: &str) -> Result<(Entry, Entry)> {
        let named = Entry::from_line(name).ok_or_else(|| {
            error!("the name is not a line of a list of sources")
                .hint("write it as `deb ADDRESS SUITE COMPONENT...`")
        })?;
        let mut entry = Entry { disabled: !self.is_enabled()?, ..named.clone() };
        let lists = [
            (&mut entry.types, &self.types),
            (&mut entry.uris, &self.uris),
            (&mut entry.suites, &self.suites),
            (&mut entry.comps, &self.comps),
        ];
        lists
            .into_iter()
            .filter(|(_, given)| !given.0.is_empty())
            .for_each(|(list, given)| list.clone_from(&given.0));
        if !self.architectures.0.is_empty() {
            entry.set_option("arch", &self.architectures.0.join(","));
        }
        if let Some(keyring) = &self.signedby {
            entry.set_option("signed-by", &Words::from_value((**keyring).into())?.0.join(","));
        }
        if let Some(trusted) = self.trusted {
            entry.set_option("trusted", if trusted.0 { "yes" } else { "no" });
        }
        entry.options.retain(|(key, value)| key != "trusted" || value != "no");
        if let Some(comments) = &self.comments {
            entry.comment =
                comments.iter().map(|it| &**it).collect::<Vec<_>>().join(" ").trim().into();
        }
        Ok((named, entry))
    }

    pub(super) fn keyring(&self, name: &str) -> Option<PathBuf> {
        self.entry(name)
            .ok()?
            .1
            .option("signed-by")
            .filter(|it| it.starts_with('/'))
            .map(PathBuf::from)
    }

    /// What the entry `old` of the file `path` is to become.
    fn merged(&self, old: Option<&Entry>, wanted: &Entry, path: &Path) -> Result<Entry> {
        let mut new = wanted.clone();
        if !is_deb822(path)
            && [&new.types, &new.uris, &new.suites].iter().any(|list| list.len() > 1)
        {
            bail!(
                "{} takes one type, address and suite an entry; a `.sources` file takes more",
                path.display()
            );
        }
        if let Some(option) = wanted.line_only_options().next().filter(|_| is_deb822(path)) {
            bail!("salar cannot write the option `{option}` to a `.sources` file");
        }
        let Some(old) = old else { return Ok(new) };
        let lists = [
            (&mut new.types, &old.types, &self.types),
            (&mut new.uris, &old.uris, &self.uris),
            (&mut new.suites, &old.suites, &self.suites),
        ];
        for (new, old, given) in lists {
            if new.iter().all(|it| old.iter().any(|old| same_uri(old, it)))
                && (given.0.is_empty() || new.len() == old.len())
            {
                new.clone_from(old);
            }
        }
        let size = |it: &Entry| it.types.len() * it.uris.len() * it.suites.len();
        if new.disabled && !old.disabled && size(&new) > size(wanted) {
            return Err(error!("its stanza in {} gives other repositories too", path.display())
                .hint("use `pkgrepo.absent`, which keeps those"));
        }
        if is_deb822(path)
            && new.option("signed-by").is_none()
            && let Some(keyring) = old.option("signed-by")
        {
            new.set_option("signed-by", keyring);
        }
        if same_set(&new.comps, &old.comps) {
            new.comps.clone_from(&old.comps);
        }
        if same_set(&new.options, &old.options) {
            new.options.clone_from(&old.options);
        }
        if (self.comments.is_none() && new.comment.is_empty())
            || new.comment.trim() == old.comment.trim()
        {
            new.comment.clone_from(&old.comment);
        }
        Ok(new)
    }

    pub(super) fn plan_ppa(&self, host: &Host, archive: &str) -> Result<Edit> {
        if !self.is_enabled()? {
            bail!("a `ppa` cannot be disabled; use `pkgrepo.absent`");
        }
        let lists = List::all(host)?;
        if lists.iter().flat_map(List::entries).any(|(_, it)| !it.disabled && is_ppa(it, archive)) {
            return Ok(Edit::default());
        }
        if host.which("add-apt-repository").is_none() {
            let error = error!("a `ppa` needs add-apt-repository")
                .hint("install software-properties-common");
            return Err(error.missing(Prerequisite::new("program", "add-apt-repository")));
        }
        let archive = format!("ppa:{archive}");
        let changes = map! { "repo" => &archive };
        Ok(Edit {
            command: vec!["add-apt-repository".into(), "--yes".into(), archive],
            changes,
            ..Edit::default()
        })
    }

    pub(super) fn plan_apt(&self, host: &Host, name: &str) -> Result<Edit> {
        self.key.lint()?;
        let (named, wanted) = self.entry(name)?;
        let mut lists = List::all(host)?;
        let target = self.file.as_deref().unwrap_or(Path::new(sources::MAIN));
        if !target.is_absolute() || (self.clean_file && self.file.is_none()) {
            bail!("`file` must be an absolute path, and `clean_file` needs it");
        }
        let home = lists.iter().position(|list| list.path == target).unwrap_or(lists.len());
        if home == lists.len() {
            lists.push(List::read(host, target)?);
        }
        let before: Vec<_> = lists.iter().map(List::text).collect();
        let all = lists
            .iter()
            .enumerate()
            .flat_map(|(file, list)| list.entries().map(move |(index, it)| (file, index, it)));
        let found = all.filter(|(.., it)| it.overlaps(&wanted) || it.overlaps(&named)).min_by_key(
            |(file, _, it)| {
                (
                    it.disabled,
                    !it.overlaps(&wanted),
                    !same_set(&it.comps, &wanted.comps),
                    *file != home,
                )
            },
        );
        let found = found.map(|(file, index, entry)| (file, index, entry.clone()));
        let mut edit = Edit::default();
        let crowded = |kept: Option<usize>| {
            self.clean_file
                && lists[home].entries().any(|(index, it)| !it.disabled && Some(index) != kept)
        };
        match found {
            None => {
                lists[home].items.retain(|_| !self.clean_file);
                lists[home].push(self.merged(None, &wanted, target)?);
                edit.changes.insert("repo", name);
            }
            Some((file, index, old)) => {
                let new = self.merged(Some(&old), &wanted, &lists[file].path)?;
                if new != old || crowded((file == home).then_some(index)) {
                    let was = lists[file].describe(index, &wanted);
                    // A stanza may give more than this repository, so it stays where it is.
                    let moves =
                        self.file.is_some() && file != home && !is_deb822(&lists[file].path);
                    let (file, index) = if moves || (self.clean_file && file == home) {
                        lists[file].replace(index, Vec::new());
                        lists[home].items.retain(|_| !self.clean_file);
                        lists[home].push(self.merged(None, &new, target)?);
                        (home, lists[home].items.len() - 1)
                    } else {
                        lists[file].replace(index, vec![new]);
                        lists[home].items.retain(|_| !self.clean_file);
                        (file, index)
                    };
                    for (key, now) in lists[file].describe(index, &wanted).entries().iter() {
                        if let Some(was) = was
                            .lookup(key)
                            .filter(|was| was != now && *key != "file" && *key != "enabled")
                        {
                            edit.changes.insert(key, change(was, now));
                        }
                    }
                }
            }
        }
        let edited = lists.into_iter().zip(before).filter(|(list, before)| list.text() != *before);
        edit.files = edited.map(|(list, _)| (list.path.clone(), Some(list.text()))).collect();
        if let Some(keyring) = self
            .keyring(name)
            .filter(|it| edit.is_empty() && self.key.is_given() && !host.exists(it))
        {
            edit.changes.insert("key", keyring);
        }
        Ok(edit)
    }
}
