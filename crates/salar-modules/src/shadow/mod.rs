pub mod entry;
pub mod hash;

use entry::{AGES, Entry};
use hash::Scheme;
use salar_data::{Arguments, Result, Str, Value, bail};
use salar_engine::{Call, Function, Module, function};

use crate::support::arguments::{Account, Line};
use crate::support::verdict;
use crate::user::database::Database;

pub const MODULE: Module = Module::new("shadow", "Passwords and their ageing.").functions(&[
    function::<DefaultHash>("default_hash").reads(),
    function::<DelPassword>("del_password"),
    function::<GenPassword>("gen_password").reads(),
    function::<Info>("info").reads(),
    function::<ListUsers>("list_users").reads(),
    function::<LockPassword>("lock_password"),
    function::<SetDate>("set_date"),
    function::<SetExpire>("set_expire"),
    function::<SetInactdays>("set_inactdays"),
    function::<SetMaxdays>("set_maxdays"),
    function::<SetMindays>("set_mindays"),
    function::<SetPassword>("set_password"),
    function::<SetWarndays>("set_warndays"),
    function::<UnlockPassword>("unlock_password"),
]);

/// Return what stands for a password that was never set.
#[derive(Arguments)]
struct DefaultHash;

impl Function for DefaultHash {
    fn call(self, _: &Call) -> Result<Value> {
        Ok("!".into())
    }
}

/// Return a hash of a password.
#[derive(Arguments)]
struct GenPassword {
    /// The plain text.
    password: Str,
    /// The salt, which may follow `rounds=N$`. By default a random one.
    crypt_salt: Option<String>,
    /// `sha512` or `sha256`.
    #[arg(default = "sha512")]
    algorithm: Str,
}

impl Function for GenPassword {
    fn call(self, _: &Call) -> Result<Value> {
        let scheme = match &*self.algorithm {
            "sha512" => Scheme::Sha512,
            "sha256" => Scheme::Sha256,
            other => bail!("salar hashes passwords with sha512 or sha256, not {other}"),
        };
        let salt = self.crypt_salt.map_or_else(hash::random_salt, Ok)?;
        hash::hash(scheme, &self.password, &salt).map(Value::from)
    }
}

/// Return a user's hash and counts of days. All are empty text for no such user.
#[derive(Arguments)]
struct Info {
    /// The user's name.
    name: Str,
    #[arg(flatten)]
    database: Database,
}

impl Function for Info {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Entry::find(cx.host, &self.database, &self.name)?.unwrap_or_default().describe().into())
    }
}

/// Return the sorted names of the users in `/etc/shadow`.
#[derive(Arguments)]
struct ListUsers {
    #[arg(flatten)]
    database: Database,
}

impl Function for ListUsers {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut names: Vec<_> =
            Entry::all(cx.host, &self.database)?.into_iter().map(|entry| entry.name).collect();
        names.sort();
        Ok(names.into())
    }
}

/// Set the hash of a user's password. Returns whether that worked.
#[derive(Arguments)]
struct SetPassword {
    /// The user's name.
    name: Account,
    /// The hash, or a lock such as `!`. Plain text is refused.
    password: Str,
    /// Has no effect: `usermod` would show the hash in the list of processes.
    #[arg(default, name = "use_usermod")]
    _use_usermod: bool,
    #[arg(flatten)]
    database: Database,
}

impl Function for SetPassword {
    fn call(self, cx: &Call) -> Result<Value> {
        entry::check_hash(&self.password).map_err(|error| error.context("argument `password`"))?;
        verdict(entry::set_hash(&cx.host_mut()?, &self.database, &self.name, &self.password))
    }
}

macro_rules! changes {
    ($($doc:tt $function:ident($($argument:ident)?) $change:expr;)*) => {$(
        #[doc = $doc]
        #[doc = "Returns whether that worked."]
        #[derive(Arguments)]
        struct $function {
            /// The user's name.
            name: Account,
            $(
                /// The new value. -1 lifts the limit.
                $argument: Line,
            )?
            #[arg(flatten)]
            database: Database,
        }

        impl Function for $function {
            fn call(self, cx: &Call) -> Result<Value> {
                verdict($change(&cx.host_mut()?, &self.database, &self.name $(, &self.$argument)?))
            }
        }
    )*};
}

changes! {
    "Let a user log in with no password." DelPassword() |host, database, name| entry::set_hash(host, database, name, "");
    "Lock a user's password." LockPassword() |host, database, name| entry::set_lock(host, database, name, true);
    "Unlock a user's password." UnlockPassword() |host, database, name| entry::set_lock(host, database, name, false);
    "Set the day of the last change of password." SetDate(date) set_age::<0>;
    "Set the fewest days between changes of password." SetMindays(mindays) set_age::<1>;
    "Set the most days between changes of password." SetMaxdays(maxdays) set_age::<2>;
    "Set the days of warning before a password expires." SetWarndays(warndays) set_age::<3>;
    "Set the days from a password's expiry until the account is locked." SetInactdays(inactdays) set_age::<4>;
    "Set the day that the account expires." SetExpire(expire) set_age::<5>;
}

fn set_age<const AGE: usize>(
    host: &salar_host::HostMut,
    database: &Database,
    name: &str,
    days: &str,
) -> Result<()> {
    AGES[AGE].set(host, database, name, days)
}
