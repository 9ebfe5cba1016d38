//! What a definition changes in dnf's `.repo` files.

use std::path::PathBuf;

use salar_data::secrets::MASK;
use salar_data::{FromValue, Map, Result, Value, bail, error, map};
use salar_host::Host;

use super::Definition;
use crate::pkg::change;
use crate::pkgrepo::edit::Edit;
use crate::pkgrepo::repo_file::RepoFile;
use crate::pkgrepo::yum::{self, Overrides};

/// A repository has one of these.
const ADDRESSES: [&str; 3] = ["baseurl", "mirrorlist", "metalink"];

/// Tells whether two values of a setting mean the same to dnf.
fn is_same(old: &str, new: &str) -> bool {
    let truth = |text: &str| match &*text.to_lowercase() {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    };
    old.split_whitespace().eq(new.split_whitespace())
        || truth(old).is_some_and(|it| Some(it) == truth(new))
}

impl Definition {
    /// Returns the `.repo` files that define the repository.
    pub fn dnf_files(&self, host: &Host, name: &str) -> Result<Vec<PathBuf>> {
        let id = self.copr.as_deref().map_or_else(|| name.trim().into(), yum::copr_id);
        let files = yum::defining(host, self.basedir.as_deref(), &id)?;
        Ok(files.into_iter().map(|file| file.path).collect())
    }

    /// Returns the settings as they are to be written, where empty text means absent.
    fn dnf_settings(&self, id: &str, old: &Map, enables: bool) -> Result<Vec<(String, String)>> {
        let all = self.settings.shallow_copy();
        if let Some(title) = &self.humanname {
            all.insert("name", &title.0);
        } else if !all.contains("name") && !old.contains("name") {
            all.insert("name", id);
        }
        if enables || old.is_empty() || self.enabled.or(self.disabled).is_some() {
            all.insert("enabled", self.is_enabled()?);
        }
        match ADDRESSES
            .iter()
            .filter(|key| all.get(key).is_some_and(|it| it.is_truthy()))
            .collect::<Vec<_>>()[..]
        {
            [] => {}
            [kept] => {
                ADDRESSES.iter().filter(|key| *key != kept).for_each(|key| _ = all.insert(*key, ()))
            }
            _ => bail!("give only one of `baseurl`, `mirrorlist` and `metalink`"),
        }
        let setting = |(key, value): (&Value, &Value)| {
            let key = key.to_string();
            if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
            {
                bail!("{key:?} is not the name of a repository's setting");
            }
            let texts = match value {
                Value::None => Vec::new(),
                Value::Bool(on) => vec![u8::from(*on).to_string()],
                other => Vec::from_value(other.clone()).map_err(|error| error.context(&key))?,
            };
            let lines = texts
                .iter()
                .flat_map(|text| text.split(['\n', '\r']))
                .map(str::trim)
                .filter(|it| !it.is_empty());
            Ok((key, lines.collect::<Vec<_>>().join("\n")))
        };
        all.entries().iter().map(setting).collect()
    }

    /// Works out the edit that defines the repository for dnf.
    pub fn plan_dnf(&self, host: &Host, name: &str, enables: bool) -> Result<Edit> {
        let id = self.copr.as_deref().map_or_else(|| name.into(), yum::copr_id);
        if id.is_empty()
            || id == "main"
            || !id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
        {
            bail!(
                "`{id}` is not the id of a repository: that has letters, digits and any of `-_.:`"
            );
        }
        let mut overrides = Overrides::read(host)?;
        let mut edit = Edit::default();
        let found = yum::defining(host, self.basedir.as_deref(), &id)?.into_iter().next();
        let is_new = found.is_none();
        let old = found.as_ref().map(|file| overrides.settings(file, &id)).unwrap_or_default();
        let settings = self.dnf_settings(&id, &old, enables)?;
        let mut file = match (found, &self.copr) {
            (Some(file), _) => file,
            (None, Some(project)) => {
                edit.command =
                    ["dnf", "--assumeyes", "copr", "enable", project].map(String::from).into();
                edit.changes.insert("repo", format!("copr:{project}"));
                return Ok(edit);
            }
            (None, None) => {
                if !settings
                    .iter()
                    .any(|(key, text)| ADDRESSES.contains(&key.as_str()) && !text.is_empty())
                {
                    bail!("a new repository needs `baseurl`, `mirrorlist` or `metalink`");
                }
                let folders = yum::folders(host, self.basedir.as_deref())?;
                let folder = folders.iter().find(|it| host.is_dir(it)).or(folders.first());
                let folder = folder.ok_or_else(|| error!("there is no folder for repositories"))?;
                let mut file = RepoFile::read(host, &folder.join(format!("{id}.repo")))?;
                file.add(&id);
                file
            }
        };
        for (key, new) in settings.iter().filter(|(key, _)| key != "name" || self.copr.is_none()) {
            let lower = key.to_lowercase();
            if is_new && !new.is_empty() {
                file.set(&id, key, new);
            }
            let was = overrides.settings(&file, &id).get(&lower);
            let implied = if key == "enabled" { "1" } else { "" };
            if !is_same(was.as_ref().and_then(Value::as_str).unwrap_or(implied), new) {
                if !overrides.set(host, &id, &lower, new)? {
                    if new.is_empty() {
                        file.unset(&id, key);
                    } else {
                        file.set(&id, key, new);
                    }
                }
                let now = (!new.is_empty()).then_some(new);
                edit.changes.insert(
                    key,
                    if key.contains("password") { change(MASK, MASK) } else { change(was, now) },
                );
            }
        }
        if let Some(comments) = &self.comments {
            let comments: Vec<_> =
                comments.iter().map(|it| it.0.trim_start_matches('#').trim().to_owned()).collect();
            let was = old.get("comments");
            let now = (!comments.is_empty()).then(|| Value::from(comments.clone()));
            if was != now && file.comments(&id) != comments {
                file.set_comments(&id, &comments);
                edit.changes.insert("comments", change(was, now));
            }
        }
        edit.files = file.edited().into_iter().chain(overrides.edited()).collect();
        if is_new {
            edit.changes = map! { "repo" => name };
        }
        Ok(edit)
    }
}
