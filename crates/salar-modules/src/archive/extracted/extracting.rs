//! Carries out what examining an archive has found to be due.

use std::path::{Path, PathBuf};

use salar_data::{Map, Result, bail};
use salar_engine::Step;
use salar_host::{Attributes, HostMut};

use super::{Extracted, Findings, Request};
use crate::archive::destination::Destination;
use crate::archive::ownership;
use crate::archive::read::{Archive, Format};
use crate::archive::unpack::Unpacker;
use crate::fetch::Fetcher;

impl Extracted {
    /// Does what `findings` call for, and records it in `changes`.
    pub(super) fn perform(
        &self,
        cx: &Step,
        host: &HostMut,
        request: &Request,
        findings: &Findings,
        changes: &Map,
    ) -> Result<()> {
        let mut extracted = Map::new();
        if let Some((archive, removed)) = &findings.extraction {
            self.clear(host, removed, changes)?;
            extracted = self.extract(host, request, archive)?;
        }
        if let Some(entry) = &findings.news
            && let Err(error) = request.history.record(cx, host, entry)
        {
            cx.warn(error.context("a new version of this archive will not be noticed"));
        }
        let trees = self.owned_trees(&Destination::new(host, &self.name), findings);
        let absent =
            trees.iter().flatten().find(|tree| matches!(host.lstat(tree), Ok(None))).cloned();
        let owned = trees.and_then(|trees| ownership::enforce(host, trees, request.owner));
        if let Ok(true) = owned {
            changes.insert("updated ownership", true);
        }
        changes.update(&extracted);
        owned?;
        if let Some(path) = absent.filter(|_| self.if_missing.is_none()) {
            bail!("cannot set the owner of {}: it does not exist", path.display());
        }
        if !self.keep || !self.verification.keep_source {
            Fetcher::for_state(cx).forget(&request.source.origin)?;
        }
        Ok(())
    }

    fn clear(&self, host: &HostMut, removed: &[PathBuf], changes: &Map) -> Result<()> {
        let destination = Destination::new(host, &self.name);
        if self.clean_parent {
            changes.update(&self.removals(removed));
            if host.remove(self.folder())? && removed.is_empty() {
                let folder = self.spelt(Path::new(""));
                let words = format!("Directory {folder} was removed prior to the extraction");
                changes.insert("removed", words);
            }
            return Ok(());
        }
        let mut gone = Vec::new();
        let result = removed.iter().try_for_each(|name| {
            if host.remove(destination.place(name)?)? {
                gone.push(name.clone());
            }
            Ok(())
        });
        changes.update(&self.removals(&gone));
        result
    }

    fn extract(&self, host: &HostMut, request: &Request, archive: &Archive) -> Result<Map> {
        let changes = Map::new();
        let owner = Attributes { uid: request.owner.uid, ..Attributes::default() };
        let made = host.mkdirs(self.folder(), owner)?;
        if !made.is_empty() {
            changes.insert("directories_created", vec![self.spelt(Path::new(""))]);
        }
        let destination = Destination::new(host, &self.name);
        let keeps_modes = self.extract_perms || archive.format == Format::Tar;
        let unpacker = Unpacker::new(host, &destination, &request.options, keeps_modes);
        let mut names = unpacker.unpack(archive).inspect_err(|_| {
            made.iter().rev().for_each(|folder| _ = host.rmdir(folder));
        })?;
        if let Some(count) = self.trim()?.filter(|count| names.len() > *count) {
            names.truncate(count);
            if archive.format == Format::Zip {
                names.push(format!("List trimmed after {count} files."));
            }
        }
        changes.insert("extracted_files", names);
        Ok(changes)
    }
}
