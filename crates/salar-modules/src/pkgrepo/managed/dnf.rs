//! What a definition changes in dnf's `.repo` files.

use salar_data::{Result, Value, bail, error, map};
use salar_engine::{FromValue, MASK};
use salar_host::Host;

use super::Definition;
use crate::pkg::change;
use crate::pkgrepo::edit::Edit;
use crate::pkgrepo::yum::{self, RepoFile};

/// A repository has one of these.
const ADDRESSES: [&str; 3] = ["baseurl", "mirrorlist", "metalink"];

impl Definition {
    /// The settings as they are to be written, where empty text means absent.
    fn dnf_settings(&self, id: &str) -> Result<Vec<(String, String)>> {
        let all = self.settings.shallow_copy();
        if let Some(title) = self.humanname.as_deref().or((!all.contains("name")).then_some(id)) {
            all.insert("name", title);
        }
        all.insert("enabled", self.is_enabled()?);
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

    pub(super) fn plan_dnf(&self, host: &Host, name: &str) -> Result<Edit> {
        let id = self.copr.as_deref().map_or_else(|| name.into(), yum::copr_id);
        if id.is_empty() || !id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c)) {
            bail!(
                "`{id}` is not the id of a repository: that has letters, digits and any of `-_.:`"
            );
        }
        let (settings, mut edit) = (self.dnf_settings(&id)?, Edit::default());
        let mut file = match (RepoFile::find(host, self.basedir.as_deref(), &id)?, &self.copr) {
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
        let (old, truth) = (file.settings(&id), |text: &str| match &*text.to_lowercase() {
            "1" | "true" | "yes" | "on" => Some(true),
            "0" | "false" | "no" | "off" => Some(false),
            _ => None,
        });
        for (key, new) in settings.iter().filter(|(key, _)| key != "name" || self.copr.is_none()) {
            let was = old.get(&key.to_lowercase());
            let implied = if key == "enabled" && !old.is_empty() { "1" } else { "" };
            let text = was.as_ref().and_then(Value::as_str).unwrap_or(implied);
            if text != new && truth(text).is_none_or(|it| Some(it) != truth(new)) {
                file.set(&id, key, new);
                let now = (!new.is_empty()).then_some(new);
                edit.changes.insert(
                    key,
                    if key.contains("password") { change(MASK, MASK) } else { change(was, now) },
                );
            }
        }
        if let Some(comments) = &self.comments {
            let comments: Vec<_> =
                comments.iter().map(|it| it.trim_start_matches('#').trim().to_owned()).collect();
            let (was, now) = (
                old.get("comments"),
                (!comments.is_empty()).then(|| Value::from(comments.clone())),
            );
            if was != now {
                file.set_comments(&id, &comments);
                edit.changes.insert("comments", change(was, now));
            }
        }
        if !edit.changes.is_empty() {
            edit.files.push((file.path.clone(), Some(file.text())));
        }
        if old.is_empty() {
            edit.changes = map! { "repo" => name };
        }
        Ok(edit)
    }
}
