//! Compares an archive with its folder, and finds what an extraction would take.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use salar_data::hash::Algorithm;
use salar_data::{Context, Result, bail, error};
use salar_engine::Step;
use salar_host::{Attributes, Host};

use super::{Extracted, Findings, Request};
use crate::archive::contents::Contents;
use crate::archive::destination::{self, Destination, Survey};
use crate::archive::history::Entry;
use crate::archive::options::Options;
use crate::archive::read::{Archive, Member};
use crate::archive::room;
use crate::fetch::{Checksum, Fetcher, Origin};

impl Extracted {
    fn is_known(&self, entry: &Entry) -> bool {
        entry.options == self.options.as_deref().unwrap_or_default()
    }

    /// Returns the folder's entry for the archive that `source_hash` names.
    pub(super) fn known_by_checksum<'a>(&self, request: &'a Request) -> Option<&'a Entry> {
        let hex = request.checksum.as_ref()?.hex.as_str();
        let has_it = |entry: &Entry| entry.digest == hex || entry.checksum.as_deref() == Some(hex);
        request.history.find(|entry| has_it(entry) && self.is_known(entry))
    }

    fn fetch(&self, cx: &Step, request: &Request) -> Result<Archive> {
        let origin = &request.source.origin;
        let how = self.verification.download(request.checksum.clone());
        let path = Fetcher::for_state(cx).file(origin, &how)?;
        if let (Origin::Roots { .. }, Some(checksum)) = (origin, &request.checksum) {
            checksum.verify(cx.host, &path, origin)?;
        }
        if !cx.host.is_file(&path) {
            bail!("the source {origin} is not a file");
        }
        let password = self.password.clone();
        Ok(Archive { path, label: origin.to_string(), format: request.format, password })
    }

    /// Returns the members that hold no others.
    pub(super) fn leaves(&self, cx: &Step, request: &Request) -> Result<Vec<PathBuf>> {
        let members = match self.known_by_checksum(request) {
            Some(known) => known.members.clone(),
            None => self.members(cx, &self.fetch(cx, request)?, &request.options)?.0,
        };
        let names: Vec<_> =
            members.iter().map(|it| destination::relative(&it.name)).collect::<Result<_>>()?;
        let folders: HashSet<_> = names.iter().flat_map(|name| name.ancestors().skip(1)).collect();
        Ok(names.iter().filter(|name| !folders.contains(name.as_path())).cloned().collect())
    }

    /// Compares the archive with the folder, and finds what must be done.
    pub(super) fn examine(&self, cx: &Step, request: &Request) -> Result<Findings> {
        let (host, origin) = (cx.host, &request.source.origin);
        let destination = Destination::new(host, &self.name);
        let is_whole = |entry: &Entry| {
            let survey = destination.survey(&entry.members);
            !self.overwrite && survey.is_ok_and(|it| !it.lacks_members && it.in_the_way.is_empty())
        };
        let settled = |known: &Entry| -> Result<Findings> {
            let owned = self.owned(request, &Contents::of(&known.members, request.format))?;
            Ok(Findings { owned, extraction: None, news: None })
        };
        // A download need not be made again to learn what it holds.
        if let Origin::Web(_) = origin
            && let Some(known) = self.known_by_checksum(request).filter(|it| is_whole(it))
        {
            return settled(known);
        }
        let archive = self.fetch(cx, request)?;
        let digest = Checksum::of_file(host, &archive.path, Algorithm::Sha256)?.hex;
        let known = request.history.find(|it| it.digest == *digest && self.is_known(it));
        if let Some(known) = known.filter(|it| is_whole(it)) {
            return settled(known);
        }

        let (members, contents) = self.members(cx, &archive, &request.options)?;
        let survey = destination.survey(&members)?;
        let mut entry = Entry {
            digest: digest.into(),
            checksum: request.checksum.as_ref().map(|it| it.hex.as_str().into()),
            source: origin.to_string().into(),
            options: self.options.clone().unwrap_or_default(),
            state: cx.chunk.id.clone(),
            was_extracted: false,
            members,
        };
        let is_new_version = known.is_none() && request.history.holds_other(cx, &entry)?;
        let owned = self.owned(request, &contents)?;
        entry.was_extracted = self.overwrite
            || survey.lacks_members
            || !survey.in_the_way.is_empty()
            || (is_new_version && self.source_hash_update);
        if !entry.was_extracted {
            let news = Some(entry).filter(|_| !is_new_version);
            return Ok(Findings { owned, extraction: None, news });
        }
        if let (Origin::Local(_), Some(checksum)) = (origin, &request.checksum) {
            checksum.verify(host, &archive.path, origin)?;
        }
        let removed = self.make_way(host, &archive, &entry.members, &contents, survey)?;
        archive.verify(host)?;
        Ok(Findings { owned, extraction: Some((archive, removed)), news: Some(entry) })
    }

    /// Returns what must be removed before the archive is extracted, if it can be extracted at all.
    fn make_way(
        &self,
        host: &Host,
        archive: &Archive,
        members: &[Member],
        contents: &Contents,
        survey: Survey,
    ) -> Result<Vec<PathBuf>> {
        if !survey.in_the_way.is_empty() && !self.force && !self.clean {
            let paths: Vec<_> = survey.in_the_way.iter().map(|name| self.spelt(name)).collect();
            let paths = paths.join(", ");
            return Err(error!("the archive has another kind of file for {paths}")
                .hint("`force: True` removes what is in the way"));
        }
        let destination = Destination::new(host, &self.name);
        let removed = if self.clean { cleaned(contents) } else { survey.in_the_way };
        if self.clean_parent {
            spare(host, archive, self.folder())?;
        } else {
            destination.admit(members, &removed)?;
            removed.iter().try_for_each(|name| spare(host, archive, &destination.place(name)?))?;
        }
        room::require(host, &destination.root, members, self.clean || self.clean_parent)
            .context(|| format!("{} does not fit", archive.label))?;
        Ok(removed)
    }

    /// Returns the members that `user` and `group` apply to.
    fn owned(&self, request: &Request, contents: &Contents) -> Result<Vec<PathBuf>> {
        let top = [contents.top_dirs(), contents.top_files(), contents.top_links()];
        Ok(match self.owned_path() {
            _ if request.owner == Attributes::default() => Vec::new(),
            Some(path) => vec![path?],
            None => top.into_iter().flatten().map(PathBuf::from).collect(),
        })
    }

    /// Returns the members that the options leave, if they may be extracted.
    fn members(
        &self,
        cx: &Step,
        archive: &Archive,
        options: &Options,
    ) -> Result<(Vec<Member>, Contents)> {
        let (all, label) = (archive.members(cx.host)?, &archive.label);
        if let Some(name) = options.unmatched(&all) {
            bail!("{label} has no member `{name}`");
        }
        let members: Vec<_> = all.into_iter().filter_map(|it| options.select(it)).collect();
        if members.is_empty() {
            bail!("{label} holds nothing to extract");
        }
        destination::vet(&members).map_err(|error| error.context(label))?;
        let contents = Contents::of(&members, archive.format);
        if self.enforce_toplevel
            && (contents.top_dirs().len() > 1 || !contents.top_files().is_empty())
        {
            return Err(error!("{label} does not keep its members in one top-level folder")
                .hint("if `name` is a folder of its own, set `enforce_toplevel: False`"));
        }
        Ok((members, contents))
    }
}

/// Refuses to remove a path if the archive would go with it.
fn spare(host: &Host, archive: &Archive, doomed: &Path) -> Result<()> {
    let is_inside = || host.real_path(&archive.path).starts_with(host.real_path(doomed));
    if archive.path.starts_with(doomed) || !host.is_symlink(doomed) && is_inside() {
        bail!("{} is in {}, which would be removed first", archive.label, doomed.display());
    }
    Ok(())
}

/// Returns what `clean` removes. For an archive of `.`, that is its own members and not the whole
/// folder.
fn cleaned(contents: &Contents) -> Vec<PathBuf> {
    let mut top = [contents.top_dirs(), contents.top_files()].concat();
    if top.contains(&"./") {
        let names = contents.all().map(|name| name.trim_start_matches("./"));
        let firsts = names.filter_map(|name| name.split_inclusive('/').next());
        top = firsts.collect::<BTreeSet<_>>().into_iter().collect();
    }
    let is_member = |name: &&str| Path::new(name).file_name().is_some();
    top.into_iter().filter(is_member).map(PathBuf::from).collect()
}
