//! Functions of names alone: of paths, users and groups.

use std::path::PathBuf;

use salar_data::{Arguments, FromValue, Result, Str, Value};
use salar_engine::{Call, Function};

use super::of_path;
use crate::file::path::{normalize, split};
use crate::file::permissions::Account;

of_path! {
    /// Return a path without its last part.
    Dirname(_host, path: Str) { split(&path).0 }
    /// Return the last part of a path.
    Basename(_host, path: Str) { split(&path).1 }
    /// Return a path without `.`, `..` and repeated slashes.
    Normpath(_host, path: Str) { normalize(&path) }
}

/// Join paths. An absolute one discards what comes before it.
#[derive(Arguments)]
pub struct Join {
    /// The paths.
    #[arg(rest)]
    args: Vec<PathBuf>,
}

impl Function for Join {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(self.args.iter().collect::<PathBuf>().into())
    }
}

/// Return a user's id, or empty text when there is no such user.
#[derive(Arguments)]
pub struct UserToUid {
    /// The name. By default it is the user that salar runs as.
    user: Option<Account>,
}

impl Function for UserToUid {
    fn call(self, cx: &Call) -> Result<Value> {
        let uid = self.user.map_or(Ok(cx.host.uid()), |user| user.uid(cx.host));
        Ok(uid.map_or("".into(), Value::from))
    }
}

/// Return a group's id, or empty text when there is no such group.
#[derive(Arguments)]
pub struct GroupToGid {
    /// The name.
    group: Option<Account>,
}

impl Function for GroupToGid {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.group.and_then(|group| group.gid(cx.host).ok()).map_or("".into(), Value::from))
    }
}

/// Return a user's name, or the id when it has none.
#[derive(Arguments)]
pub struct UidToUser {
    /// The id.
    uid: u32,
}

impl Function for UidToUser {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Account::user(cx.host, self.uid).0)
    }
}

/// Return a group's name, or the id when it has none.
#[derive(Arguments)]
pub struct GidToGroup {
    /// The id.
    gid: Account,
}

impl Function for GidToGroup {
    fn call(self, cx: &Call) -> Result<Value> {
        let gid = u32::from_value(self.gid.0.clone()).or_else(|_| self.gid.gid(cx.host));
        Ok(gid.map_or("".into(), |gid| Account::group(cx.host, gid).0))
    }
}
