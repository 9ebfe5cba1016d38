pub mod index;
pub mod table;

use salar_data::{Arguments, Result, Str, Value};
use salar_engine::{Call, Function, Module, function};
use table::{Address, HostName, Hosts, Names};

use crate::support::arguments::{Line, given};

pub const MODULE: Module = Module::new(
    "hosts",
    "The names in `/etc/hosts`, or in the file that the setting `hosts.file` names.",
)
.functions(&[
    function::<Pair<true>>("add_host"),
    function::<GetAlias>("get_alias").reads(),
    function::<GetIp>("get_ip").reads(),
    function::<HasPair>("has_pair").reads(),
    function::<ListHosts>("list_hosts").reads(),
    function::<Pair<false>>("rm_host"),
    function::<SetComment>("set_comment"),
    function::<SetHost>("set_host"),
]);

fn open(cx: &Call) -> Result<Hosts> {
    Hosts::open(cx, cx.host)
}

/// Return the `aliases` and `comment` of each address, and each comment line as `comment-N`.
#[derive(Arguments)]
struct ListHosts;

impl Function for ListHosts {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(open(cx)?.describe().into())
    }
}

/// Return the first address of a name, or empty text.
#[derive(Arguments)]
struct GetIp {
    /// The name.
    host: Str,
}

impl Function for GetIp {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(open(cx)?.addresses(&self.host).into_iter().next().unwrap_or_default().into())
    }
}

/// List the names of an address.
#[derive(Arguments)]
struct GetAlias {
    /// The address.
    ip: Str,
}

impl Function for GetAlias {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(open(cx)?.names(&self.ip).into())
    }
}

/// Tell whether an address has a name.
#[derive(Arguments)]
struct HasPair {
    /// The address.
    ip: Str,
    /// The name, or a list of names that it must all have.
    #[arg(needed)]
    alias: Vec<String>,
}

impl Function for HasPair {
    fn call(self, cx: &Call) -> Result<Value> {
        let names = open(cx)?.names(&self.ip);
        Ok((!names.is_empty() && self.alias.iter().all(|name| names.contains(name))).into())
    }
}

/// Give an address a further name (`hosts.add_host`), or take one away (`hosts.rm_host`). Returns true.
#[derive(Arguments)]
struct Pair<const ADD: bool> {
    /// The address.
    ip: Address,
    /// The name.
    alias: HostName,
}

impl<const ADD: bool> Function for Pair<ADD> {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut hosts = open(cx)?;
        let edited = if ADD {
            hosts.add(&self.ip, &self.alias)
        } else {
            hosts.remove(&self.ip, &self.alias)
        };
        if edited {
            hosts.save(&cx.host_mut()?)?;
        }
        Ok(true.into())
    }
}

/// Replace the names of an address. Returns true.
#[derive(Arguments)]
struct SetHost {
    /// The address.
    ip: Address,
    /// The names. With none, the address is removed.
    alias: Names,
    /// A comment for its line.
    comment: Option<Line>,
}

impl Function for SetHost {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut hosts = open(cx)?;
        if hosts.replace(&self.ip, &self.alias, given(&self.comment)) {
            hosts.save(&cx.host_mut()?)?;
        }
        Ok(true.into())
    }
}

/// Set the comment of an address. Returns whether the address is there.
#[derive(Arguments)]
struct SetComment {
    /// The address.
    ip: Address,
    /// The comment.
    comment: Line,
}

impl Function for SetComment {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut hosts = open(cx)?;
        if hosts.comment(&self.ip, &self.comment) {
            hosts.save(&cx.host_mut()?)?;
        }
        Ok((!hosts.names(&self.ip).is_empty()).into())
    }
}
