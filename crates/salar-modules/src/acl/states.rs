use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Prerequisite, Result, Value, error, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::{Host, HostMut};

use super::listing::{self, Listing};
use super::rule::{Files, Holder, Kind, Rights, bits, letters};

/// `Holders` says whose entries a state is about.
pub trait Holders: Arguments {
    fn all(&self) -> &[Holder];

    /// Returns the new and the old rights of an existing entry, as the changes show them.
    fn shown(new: &Rights, old: u32) -> (Value, String);
}

#[derive(Arguments)]
pub struct One {
    /// The user or group. By default the file's own.
    #[arg(default = "")]
    acl_name: Holder,
}

impl Holders for One {
    fn all(&self) -> &[Holder] {
        std::slice::from_ref(&self.acl_name)
    }

    fn shown(new: &Rights, old: u32) -> (Value, String) {
        ((**new).into(), letters(old))
    }
}

#[derive(Arguments)]
pub struct Several {
    /// The users or groups.
    acl_names: Vec<Holder>,
}

impl Holders for Several {
    fn all(&self) -> &[Holder] {
        &self.acl_names
    }

    fn shown(new: &Rights, old: u32) -> (Value, String) {
        (bits(new).into(), old.to_string())
    }
}

#[derive(Arguments)]
struct Subject {
    /// The file or folder.
    name: PathBuf,
    /// `user`, `group`, `mask` or `other`. With `default:` before it, what new files in a folder get.
    acl_type: Kind,
    /// Also everything below the folder.
    #[arg(default)]
    recurse: bool,
}

impl Subject {
    fn files(&self) -> Files {
        Files { paths: vec![self.name.clone()], recursive: self.recurse }
    }

    /// Reads the listings of the files, starting with that of `name`. Only folders have defaults.
    fn listings(&self, host: &Host) -> Result<Vec<Listing>> {
        if !host.exists(&self.name) {
            return Err(error!("{} does not exist", self.name.display())
                .missing(Prerequisite::path(&self.name)));
        }
        let mut listings = listing::read(host, &self.files())?;
        let mut places = 0..;
        listings.retain(|listing| {
            places.next() == Some(0) || !self.acl_type.default || host.is_dir(listing.path())
        });
        Ok(listings)
    }

    /// Returns the name by which `getfacl` shows a holder, who must exist unless given by id.
    fn resolve(&self, host: &Host, holder: &str) -> Result<String> {
        let named = match (self.acl_type.class, holder.parse()) {
            _ if holder.is_empty() => return Ok(String::new()),
            ("user", Ok(id)) => host.user_by_id(id).map(|user| user.name.clone()),
            ("group", Ok(id)) => host.group_by_id(id).map(|group| group.name.clone()),
            ("user", _) => return Ok(host.user(holder)?.name.clone()),
            ("group", _) => return Ok(host.group(holder)?.name.clone()),
            (class, _) => return Err(error!("an entry of the type `{class}` has no name")),
        };
        Ok(named.unwrap_or_else(|_| holder.into()))
    }
}

fn names(holders: &impl Holders) -> String {
    holders.all().iter().map(|holder| &**holder).collect::<Vec<_>>().join(", ")
}

/// Make sure that a user or group (`acl.present`), or several (`acl.list_present`), have rights to a file.
#[derive(Arguments)]
pub struct Present<H: Holders> {
    #[arg(flatten)]
    subject: Subject,
    #[arg(flatten)]
    holders: H,
    /// The rights, such as `r-x`. `X` lets folders be entered, and makes no file executable.
    #[arg(default = "")]
    perms: Rights,
    /// When there is something to change, first remove every other entry.
    #[arg(default)]
    force: bool,
}

impl<H: Holders> Present<H> {
    fn is_granted(&self, host: &Host, listing: &Listing, holder: &str) -> bool {
        let wanted = bits(&self.perms);
        let is_spared = || self.perms.contains('X') && !host.is_dir(Path::new(&listing.path()));
        let entry = listing.find(&self.subject.acl_type, holder);
        entry.is_some_and(|it| it.bits == wanted || (it.bits | 1 == wanted && is_spared()))
    }

    fn changes(&self, old: Option<u32>) -> Map {
        let side = |perms: Value| {
            let kind = &self.subject.acl_type.written;
            map! { "acl_name" => names(&self.holders), "acl_type" => kind, "perms" => perms }
        };
        match old.map(|old| H::shown(&self.perms, old)) {
            Some((new, old)) => map! { "new" => side(new), "old" => side(old.into()) },
            None => map! { "new" => side((*self.perms).into()) },
        }
    }
}

impl<H: Holders> State for Present<H> {
    type Work = Map;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.subject.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Map>> {
        let (subject, listings) = (&self.subject, self.subject.listings(cx.host)?);
        let holders = self.holders.all().iter().map(|holder| subject.resolve(cx.host, holder));
        let holders = holders.collect::<Result<Vec<_>>>()?;
        let lacks = |name: &&String| !listings.iter().all(|it| self.is_granted(cx.host, it, name));
        let Some(holder) = holders.iter().find(lacks) else {
            return Ok(Plan::unchanged("The rights are as they should be"));
        };
        let old = listings.first().and_then(|top| top.find(&subject.acl_type, holder));
        let changes = self.changes(old.map(|entry| entry.bits));
        Ok(Plan::change(
            changes.clone(),
            Outcome::pending("The rights would be set").changes(changes),
        ))
    }

    fn apply(&self, changes: Map, _: &Step, host: &HostMut) -> Result<Outcome> {
        let files = self.subject.files();
        if self.force {
            files.wipe(host)?;
        }
        files.grant(host, &self.subject.acl_type, self.holders.all(), &self.perms)?;
        Ok(Outcome::success("The rights were set").changes(changes))
    }
}

/// Make sure that a user or group (`acl.absent`), or several (`acl.list_absent`), have no entry. As
/// in Salt, it reports no `changes`.
#[derive(Arguments)]
#[arg(inert(perms = "the entry is removed, whatever its rights"))]
pub struct Absent<H: Holders> {
    #[arg(flatten)]
    subject: Subject,
    #[arg(flatten)]
    holders: H,
}

impl<H: Holders> State for Absent<H> {
    type Work = Vec<Holder>;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.subject.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Vec<Holder>>> {
        let (kind, listings) = (&self.subject.acl_type, self.subject.listings(cx.host)?);
        let mut holders = self.holders.all().to_vec();
        holders.retain(|holder| {
            let name = self.subject.resolve(cx.host, holder).unwrap_or_else(|_| holder.to_string());
            let mut entries = listings.iter().filter_map(|listing| listing.find(kind, &name));
            // The entries that stand for the mode cannot be removed.
            entries.any(|entry| !entry.holder.is_empty() || kind.class == "mask")
        });
        if holders.is_empty() {
            return Ok(Plan::unchanged("There is no such entry"));
        }
        let comment = format!("The entries of {} would be removed", names(&self.holders));
        Ok(Plan::change(holders, Outcome::pending(comment)))
    }

    fn apply(&self, holders: Vec<Holder>, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.subject.files().revoke(host, &self.subject.acl_type, &holders)?;
        Ok(Outcome::success(format!("The entries of {} were removed", names(&self.holders))))
    }
}
