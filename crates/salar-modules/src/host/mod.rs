use std::collections::HashMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use salar_data::{Arguments, FromValue, List, Map, Result, error, map};
use salar_engine::{Module, Outcome, Plan, State, Step, state};
use salar_host::HostMut;

use crate::hosts::index::Index;
use crate::hosts::table::{Address, HostName, Hosts, Names};
use crate::support::arguments::{Line, given};
use crate::support::machine;

pub const MODULE: Module =
    Module::new("host", "The names in `/etc/hosts`. The functions are in `hosts`.")
        .states(&[
            state::<Absent>("absent").strict(),
            state::<Only>("only").strict(),
            state::<Present>("present").strict(),
        ])
        .examples(include_str!("examples.sls"));

/// The edited file, and the changes to report.
type Work = (Hosts, Map);

fn save((hosts, changes): Work, host: &HostMut) -> Result<Outcome> {
    hosts.save(host)?;
    Ok(Outcome::success(format!("{} was changed", hosts.file.path.display())).changes(changes))
}

/// The comments that the states of this run have asked for so far, by address.
#[derive(Default)]
struct Comments(Mutex<HashMap<String, Vec<String>>>);

/// `Addresses` hold one address or several.
struct Addresses(Vec<Address>);

impl FromValue for Addresses {
    const KIND: &'static str = "list";

    fn from_value(value: salar_data::Value) -> Result<Self> {
        if value.is_none() {
            return Err(error!("expected an IP address"));
        }
        Vec::from_value(value).map(Self)
    }
}

/// Make sure that a name has these addresses.
#[derive(Arguments)]
struct Present {
    /// The host's name.
    name: HostName,
    /// Its address, or a list of them.
    ip: Addresses,
    /// A comment for the line of each address.
    comment: Option<Line>,
    /// Take the name away from every other address. Otherwise those bring a warning.
    #[arg(default)]
    clean: bool,
}

impl Present {
    /// Tells whether the index shows that the state has nothing to do or to say.
    fn is_met(&self, cx: &Step, index: &Index) -> bool {
        let (name, wanted) = (&*self.name, &self.ip.0);
        let found = index.addresses(name);
        let is_same = |found: &Vec<u8>, wanted: &Address| found == wanted.as_bytes();
        if !wanted.iter().all(|wanted| found.iter().any(|found| is_same(found, wanted)))
            || !found.iter().all(|found| wanted.iter().any(|wanted| is_same(found, wanted)))
        {
            return false;
        }
        let Some(comment) = given(&self.comment).map(str::trim) else { return true };
        if wanted
            .iter()
            .any(|address| index.excerpt(address).comment_name(address, name, comment, &[]))
        {
            return false;
        }
        let comments = cx.shared::<Comments>();
        for address in wanted {
            comments.0.lock().entry(address.to_string()).or_default().push(comment.into());
        }
        true
    }
}

impl State for Present {
    type Work = Work;
    const EDITS: bool = true;

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(vec![machine::configured_path(cx, "hosts.file")?])
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let name = &*self.name;
        let unchanged = || Ok(Plan::unchanged(format!("{name} has its addresses")));
        if Index::of(cx).is_some_and(|index| self.is_met(cx, &index)) {
            return unchanged();
        }
        let wanted = &self.ip.0;
        let changes = Map::new();
        let mut hosts = Hosts::open(cx, cx.host)?;
        let note = |kind: &str, address: &str, item: &str| {
            let notes = changes.get(kind).and_then(|it| it.as_map().cloned()).unwrap_or_default();
            notes.insert(address, List::from_iter([item]));
            changes.insert(kind, notes);
        };
        for address in wanted.iter().filter(|address| hosts.add(address, name)) {
            note("added", address, name);
        }
        if let Some(comment) = given(&self.comment) {
            let comments = cx.shared::<Comments>();
            let mut comments = comments.0.lock();
            for address in wanted {
                let taken = comments.entry(address.to_string()).or_default();
                if hosts.comment_name(address, name, comment.trim(), taken) {
                    note("comment_added", address, comment);
                }
                taken.push(comment.trim().into());
            }
        }
        for other in hosts.addresses(name) {
            if wanted.iter().any(|address| **address == *other) {
                continue;
            }
            if self.clean {
                hosts.remove(&other, name);
                note("removed", &other, name);
            } else {
                let warning = error!("{name} also has the address {other}");
                cx.warn(warning.hint("add it to `ip`, or set `clean: true` to remove it"));
            }
        }
        if changes.is_empty() {
            return unchanged();
        }
        let preview = Outcome::pending(format!("{} would change", hosts.file.path.display()));
        Ok(Plan::change((hosts, changes.clone()), preview.changes(changes)))
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        save(work, host)
    }
}

/// Make sure that a name does not have these addresses.
#[derive(Arguments)]
struct Absent {
    /// The host's name.
    name: HostName,
    /// The address, or a list of them.
    ip: Addresses,
}

impl State for Absent {
    type Work = Work;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let name = &*self.name;
        let unchanged = || Ok(Plan::unchanged(format!("{name} has none of those addresses")));
        let is_unwanted = |found: &Vec<u8>| self.ip.0.iter().any(|it| found == it.as_bytes());
        if Index::of(cx).is_some_and(|index| !index.addresses(name).iter().any(is_unwanted)) {
            return unchanged();
        }
        let mut hosts = Hosts::open(cx, cx.host)?;
        let addresses = self.ip.0.iter().map(|address| &**address);
        let removed: Vec<_> = addresses.filter(|address| hosts.remove(address, name)).collect();
        if removed.is_empty() {
            return unchanged();
        }
        let preview = Outcome::pending(format!("{name} would lose {}", removed.join(", ")));
        Ok(Plan::change((hosts, map! { "host" => name }), preview))
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        save(work, host)
    }
}

/// Make sure that an address has these names, and no others.
#[derive(Arguments)]
struct Only {
    /// The address.
    name: Address,
    /// Its names, in order. With none, the address is removed.
    hostnames: Names,
}

impl State for Only {
    type Work = Work;
    const EDITS: bool = true;

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(vec![machine::configured_path(cx, "hosts.file")?])
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (address, new) = (&*self.name, &self.hostnames.0);
        let unchanged = || Ok(Plan::unchanged(format!("{address} has the names `{new}`")));
        if Index::of(cx)
            .is_some_and(|index| index.excerpt(address).names(address).join(" ") == *new)
        {
            return unchanged();
        }
        let mut hosts = Hosts::open(cx, cx.host)?;
        let old = hosts.names(address).join(" ");
        if old == *new {
            return unchanged();
        }
        hosts.replace(address, &self.hostnames, None);
        let preview = Outcome::pending(format!("{address} would get `{new}` for `{old}`"));
        Ok(Plan::change((hosts, map! { address => map! { "old" => old, "new" => new } }), preview))
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        save(work, host)
    }
}
