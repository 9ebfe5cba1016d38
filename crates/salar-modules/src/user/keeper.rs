//! Taking back changes to users. A home is no part of that: its files are in the history as paths.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use salar_data::{Map, Result, Value, map};
use salar_engine::Scope;
use salar_engine::history::{Case, Keeper, Reversal, Undoing};
use salar_host::{HostMut, Note, Thing};

use super::database::{Database, GECOS, split_gecos};
use crate::shadow::entry::{self, AGES, Entry};

/// The keeper of accounts.
pub struct Users;

/// Says that a user is about to change. With `moves_home`, a new home is the old one, moved.
pub(super) fn announce(host: &HostMut, name: &str, moves_home: bool) {
    host.note(Note::Changing(&Thing { key: moves_home.into(), ..Thing::new("user", name) }));
}

impl Keeper for Users {
    fn kind(&self) -> &'static str {
        "user"
    }

    fn observe(&self, cx: &Scope, thing: &Thing) -> Result<Value> {
        let host = cx.host();
        host.forget_accounts();
        let Ok(user) = host.user(&thing.name) else { return Ok(Value::None) };
        let joined =
            host.groups(None)?.into_iter().filter(|group| group.members.contains(&user.name));
        let groups: Map = joined.map(|group| (group.name.clone(), true)).collect();
        let fields = map! { "uid" => user.uid, "gid" => user.gid, "home" => &user.home, "shell" => &user.shell, "groups" => groups };
        fields.update(&GECOS.into_iter().zip(split_gecos(&user.gecos)).collect());
        if let Some(entry) = Entry::find(host, &Database::default(), &user.name)? {
            fields.insert("password", &entry.hash);
            fields.insert(
                "ages",
                AGES.iter().map(|age| (age.argument, entry.days(*age))).collect::<Map>(),
            );
        }
        Ok(fields.into())
    }

    fn plan(&self, cx: &Scope, case: &Case) -> Result<Reversal> {
        let (host, reversal) = (cx.host(), case.revert());
        let uid = |user: &Value| u32::try_from(user.get("uid")?.as_int()?).ok();
        match (uid(case.now), uid(&reversal.wanted)) {
            // The next user that is added would get the uid, and with it whatever is left.
            (Some(uid), None) => {
                let spools = ["/var/spool/cron/crontabs", "/var/spool/cron", "/var/mail"]
                    .map(|it| Path::new(it).join(case.thing.name.as_str()));
                let home = host.real_path(case.now.get("home").unwrap_or_default().to_string());
                let stays = |path: &&PathBuf| {
                    matches!(host.lstat(path), Ok(Some(it)) if it.uid() == uid && (it.is_dir() || it.len() > 0))
                        && !(case.removes)(path)
                };
                if let Some(path) = [&home].into_iter().chain(&spools).find(stays) {
                    return Ok(Reversal::refused(
                        case,
                        format!("it stays for as long as {} does", path.display()),
                    ));
                }
            }
            (None, Some(uid)) if let Ok(other) = host.user_by_id(uid) => {
                return Ok(Reversal::refused(
                    case,
                    format!("its uid {uid} now belongs to {}", other.name),
                ));
            }
            _ => {}
        }
        Ok(reversal)
    }

    fn binds_paths(&self) -> bool {
        true
    }

    fn restore(
        &self,
        cx: &Undoing,
        thing: &Thing,
        now: &Value,
        wanted: &Value,
    ) -> Result<Option<String>> {
        let (name, host, database) = (&thing.name, &cx.host, Database::default());
        let Some(fields) = wanted.as_map().map(Map::shallow_copy) else {
            // `userdel` takes the group of the user's name with it, even one that was there before the user.
            let group = host.group(name).ok();
            cx.apply("user.absent", name, Map::new())?;
            let lost = group.filter(|_| host.group(name).is_err());
            return lost
                .map_or(Ok(()), |it| {
                    cx.apply("group.present", name, map! { "gid" => it.gid, "non_unique" => true })
                })
                .map(|()| None);
        };
        let (password, ages) =
            (fields.remove("password"), fields.remove("ages").unwrap_or_default());
        let groups =
            fields.remove("groups").and_then(|it| Some(it.as_map()?.keys())).unwrap_or_default();
        fields.update(&map! {
            "groups" => Vec::<Value>::new(), "optional_groups" => groups, "createhome" => false, "persist_home" => thing.key.is_truthy(),
            "allow_uid_change" => true, "allow_gid_change" => true,
        });
        cx.apply("user.present", name, fields)?;
        announce(host, name, false);
        if let Some(hash) = password.filter(|it| now.get("password").as_ref() != Some(it)) {
            entry::set_hash(host, &database, name, &hash.to_str())?;
        }
        let set = Entry::find(host, &database, name)?.unwrap_or_default();
        for (age, days) in AGES.into_iter().filter_map(|age| Some((age, ages.get(age.argument)?))) {
            if days != Value::from(set.days(age)) {
                age.set(host, &database, name, &days.to_str())?;
            }
        }
        Ok(None)
    }
}
