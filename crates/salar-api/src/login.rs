//! Who is asking: by a password, or by a token.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use salar_data::hash::hex;
use salar_data::{Map, chance, map};

use crate::message::{ApiError, Outcome, Request};
use crate::{Api, backends};
use salar_fleet::access::{Principal, User};
use salar_fleet::fields::Fields;
use salar_fleet::job::now;
use salar_fleet::master::Counter;
use salar_fleet::note;

/// How long a wrong password holds up the logins of its address.
const PENALTY: Duration = Duration::from_secs(1);
/// How many logins of one address may wait for their turn.
const QUEUE: usize = 64;

/// A lock for each address, which lets it try one password at a time, so that many connections
/// guess no faster than one.
#[derive(Default)]
pub(crate) struct Throttle(Mutex<HashMap<IpAddr, Arc<Mutex<()>>>>);

impl Throttle {
    fn attempt<T>(
        &self,
        peer: IpAddr,
        verify: impl FnOnce() -> salar_data::Result<Option<T>>,
    ) -> Outcome<Option<T>> {
        let turn = {
            let mut all = self.0.lock();
            all.retain(|_, turn| Arc::strong_count(turn) > 1);
            all.entry(peer).or_default().clone()
        };
        if Arc::strong_count(&turn) > QUEUE + 1 {
            return Err(ApiError::new(429, "Too many logins from this address"));
        }
        let _held = turn.lock();
        let verdict = verify().unwrap_or_else(|error| {
            note!(Error, "a password cannot be checked", cause = error);
            None
        });
        if verdict.is_none() {
            std::thread::sleep(PENALTY);
        }
        Ok(verdict)
    }
}

/// The purpose of a token. A session's token is accepted in the header and the cookie, and the
/// other kind in a command too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Session,
    Command,
}

impl Api {
    /// Returns the user of the session whose token is in the request's header or cookie.
    pub(crate) fn session(&self, request: &Request) -> Outcome<Principal> {
        self.by_token(request.token(), Purpose::Session)
    }

    /// Returns the user whose password is in `fields`, and takes the credentials out of them.
    pub(crate) fn by_password(&self, request: &Request, fields: &Map) -> Outcome<Option<User>> {
        let text = |key| {
            fields
                .remove(key)
                .filter(|value| !value.is_none())
                .map(|value| value.to_string())
                .unwrap_or_default()
        };
        let [name, password, backend] = ["username", "password", "eauth"].map(text);
        let verify = || {
            if name.is_empty() {
                Ok(None)
            } else {
                backends::verify(&self.master.config().api, &backend, &name, &password)
            }
        };
        let groups = self.throttle.attempt(request.peer, verify)?;
        if groups.is_none() {
            self.master.count(Counter::FailedLogin);
            // People type their passwords into the wrong field, so not even the name is logged.
            note!(Warn, "a login failed", peer = request.peer);
        }
        Ok(groups.map(|groups| User::new(self.master.config(), name, backend, groups)))
    }

    fn by_token(&self, token: Option<&str>, purpose: Purpose) -> Outcome<Principal> {
        let found = token.map(|token| self.master.store()?.token(token)).transpose()?.flatten();
        let found = found
            .filter(|found| purpose == Purpose::Session || !found.flag("session"))
            .ok_or_else(|| {
                ApiError::new(401, "No permission: the token is missing, wrong or expired")
            })?;
        let user = User::new(
            self.master.config(),
            found.field("name")?,
            found.field("eauth")?,
            found.field("groups")?,
        );
        Ok(Principal::ApiUser(Arc::new(user)))
    }

    /// Returns the user whose token or password a command carries, and takes those out of it.
    pub(crate) fn by_command(&self, request: &Request, command: &Map) -> Outcome<Principal> {
        if let Some(token) = command.remove("token")
            && !command.contains("password")
        {
            return self.by_token(token.as_str(), Purpose::Command);
        }
        match self.by_password(request, command)? {
            Some(user) => Ok(Principal::ApiUser(Arc::new(user))),
            None => Err(ApiError::new(401, "Authentication error occurred.")),
        }
    }

    /// Issues a token, and returns it with its `start` and the time when it will `expire`.
    pub(crate) fn issue(&self, user: &User, purpose: Purpose) -> salar_data::Result<Map> {
        let token = hex(&chance::entropy(20)?);
        let start = now();
        let expire = start + self.master.config().api.token_expire.as_secs_f64();
        let kept = map! { "name" => &user.name, "eauth" => &user.backend, "groups" => user.groups.clone(), "session" => purpose == Purpose::Session };
        self.master.store()?.add_token(&token, expire, &kept)?;
        Ok(
            map! { "token" => token, "expire" => expire, "start" => start, "eauth" => &user.backend },
        )
    }
}
