//! Taking back changes to groups.

use salar_data::{Map, Result, Value, map};
use salar_engine::Scope;
use salar_engine::history::{Case, Keeper, Reversal, Undoing};
use salar_host::Thing;

/// The keeper of groups.
pub struct Groups;

impl Keeper for Groups {
    fn kind(&self) -> &'static str {
        "group"
    }

    fn observe(&self, cx: &Scope, thing: &Thing) -> Result<Value> {
        cx.host().forget_accounts();
        let Ok(group) = cx.host().group(&thing.name) else { return Ok(Value::None) };
        Ok(map! { "gid" => group.gid, "members" => group.members.iter().map(|it| (it, true)).collect::<Map>() }.into())
    }

    fn plan(&self, _: &Scope, case: &Case) -> Result<Reversal> {
        // An earlier attempt may have removed a user, and with that a member.
        let members = |group: &Value| {
            group.get("members").and_then(|it| Some(it.as_map()?.keys())).unwrap_or_default()
        };
        let has_only_lost = case.before.is_none()
            && case.now.get("gid") == case.after.get("gid")
            && members(case.now).iter().all(|it| members(case.after).contains(it));
        Ok(Case { is_open: case.is_open || has_only_lost, ..*case }.revert())
    }

    fn restore(
        &self,
        cx: &Undoing,
        thing: &Thing,
        now: &Value,
        wanted: &Value,
    ) -> Result<Option<String>> {
        let members = |group: &Value| {
            group.get("members").and_then(|it| Some(it.as_map()?.keys())).unwrap_or_default()
        };
        if wanted.is_none() {
            let owner = cx
                .host
                .users(None)?
                .into_iter()
                .find(|user| now.get("gid") == Some(user.gid.into()));
            return match owner {
                Some(user) => Ok(Some(format!("it is the primary group of {}", user.name))),
                None => cx.apply("group.absent", &thing.name, Map::new()).map(|()| None),
            };
        }
        let (old, mut new) = (members(now), members(wanted));
        let leaving: Vec<_> = old.into_iter().filter(|it| !new.contains(it)).collect();
        // A user who comes back later joins their groups then.
        new.retain(|user| cx.host.user(&user.to_str()).is_ok());
        let how = map! { "gid" => wanted.get("gid"), "addusers" => new, "delusers" => leaving };
        cx.apply("group.present", &thing.name, how).map(|()| None)
    }

    fn is_public(&self) -> bool {
        true
    }
}
