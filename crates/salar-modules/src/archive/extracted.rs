use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use salar_data::hash::Algorithm;
use salar_data::{Map, Result, Str, Value, bail, error, map};
use salar_engine::{Arguments, FromValue, Outcome, Plan, State, Step};
use salar_host::{Attributes, Host, HostMut};

use super::contents::Contents;
use super::destination::{self, Destination};
use super::options::Options;
use super::ownership;
use super::read::{Archive, Format, Member};
use super::unpack::Unpacker;
use crate::fetch::{Checksum, Chosen, Fetcher, Origin, Verification};
use crate::file::{Ownership, UserPath};

/// Extract a tar or zip archive into a folder, unless all its members are there.
///
/// A tar archive may be compressed with gzip, bzip2, xz, lzma or zstd. No member can be written
/// outside the folder. A dry run fetches nothing, so it reports any source that is not a local
/// path as pending.
#[derive(Arguments)]
#[arg(inert(
    list_options = "the compression is told from the content",
    use_cmd_unzip = "salar reads zip archives itself"
))]
pub struct Extracted {
    /// The folder, which is made if need be.
    name: PathBuf,
    /// A path, or a `salt://` or web address; or a list, of which the first that exists is used.
    source: Value,
    #[arg(flatten)]
    verification: Verification,
    /// Another name for `keep_source`.
    #[arg(default = true)]
    keep: bool,
    /// Extract again when the archive differs from the one last seen. Needs `source_hash`.
    #[arg(default)]
    source_hash_update: bool,
    /// With `source_hash_update`, do nothing at all while a sha256 `source_hash` is unchanged.
    #[arg(default)]
    skip_files_list_verify: bool,
    /// For an encrypted zip archive.
    password: Option<Str>,
    /// GNU tar's `--strip-components`, `--exclude`, `--wildcards`, `--[no-]same-owner`,
    /// `--[no-]same-permissions`, `--numeric-owner`, `--touch`, `--skip-old-files`, the options
    /// that name a compression, and names of members. For zip, `-o` and `-q`.
    options: Option<Str>,
    /// Remove what stands in a member's place and is of another kind.
    #[arg(default)]
    force: bool,
    /// Extract on every run.
    #[arg(default)]
    overwrite: bool,
    /// Before extracting, remove the archive's top-level files and folders.
    #[arg(default)]
    clean: bool,
    /// Before extracting, remove the whole of `name`.
    #[arg(default)]
    clean_parent: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// Do nothing when this path exists.
    if_missing: Option<PathBuf>,
    /// Report only this many names; `True` is 100.
    #[arg(default = false)]
    trim_output: Value,
    /// Give the members of a zip archive the modes that it records.
    #[arg(default = true)]
    extract_perms: bool,
    /// Refuse an archive that has more than one folder, or any file, at its top.
    #[arg(default = true)]
    enforce_toplevel: bool,
    /// The path within `name` that `user` and `group` apply to, instead of what was extracted.
    enforce_ownership_on: Option<PathBuf>,
    /// By default, told from the source's name.
    archive_format: Option<Format>,
}

/// The arguments, resolved.
pub struct Request {
    source: Chosen,
    format: Format,
    options: Options,
    owner: Attributes,
    checksum: Option<Checksum>,
}

/// What the archive and the folder call for.
pub struct Findings {
    archive: Archive,
    /// The members that `user` and `group` apply to, with all below them.
    owned: Vec<PathBuf>,
    /// What to remove before extracting, or `None` when there is nothing to extract.
    extraction: Option<Vec<PathBuf>>,
    /// The archive's hash, when it is to be remembered.
    digest: Option<String>,
}

pub enum Work {
    Fetch(Request),
    Found(Request, Findings),
    Nothing,
}

const SAME_HASH: &str = "The archive's hash is the one last seen";

impl State for Extracted {
    type Work = Work;

    fn lint(&self, cx: &Step) -> Result<()> {
        let paths =
            [Some(&self.name), self.if_missing.as_ref(), self.enforce_ownership_on.as_ref()];
        if let Some(path) = paths.into_iter().flatten().find(|path| !path.is_absolute()) {
            bail!("`{}` is not an absolute path", path.display());
        }
        self.owned_path().transpose()?;
        if self.clean && self.clean_parent {
            bail!("only one of `clean` and `clean_parent` may be set");
        }
        if self.skip_files_list_verify && self.verification.skip_verify {
            bail!("only one of `skip_files_list_verify` and `skip_verify` may be set");
        }
        if self.source_hash_update && self.verification.source_hash.is_none() {
            cx.warn(error!("`source_hash_update` has no effect without `source_hash`"));
        }
        self.trim().map(drop)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        self.lint(cx)?;
        if cx.host.is_file(self.folder()) {
            bail!("{} is not a folder", self.name.display());
        }
        if let Some(path) = self.if_missing.as_ref().filter(|path| cx.host.exists(path)) {
            return Ok(Plan::unchanged(format!("{} exists", path.display())));
        }
        let request = self.request(cx)?;
        let (origin, folder) = (request.source.origin.to_string(), self.name.display());
        if self.skip_files_list_verify
            && let Some(checksum) = &request.checksum
            && cx.host.read_text(self.record(cx, &request))?.as_ref() == Some(&checksum.hex)
        {
            return Ok(Plan::change(Work::Nothing, Outcome::pending(SAME_HASH)));
        }
        if !matches!(request.source.origin, Origin::Local(_)) {
            let comment =
                format!("{origin} would be fetched, and extracted if {folder} lacks any of it");
            return Ok(
                Plan::change(Work::Fetch(request), Outcome::pending(comment)).fills(&self.name)
            );
        }
        let findings = self.examine(cx, &request)?;
        if let Some(removed) = &findings.extraction {
            let preview = Outcome::pending(format!("{origin} would be extracted to {folder}"));
            let changes = if self.clean { Map::new() } else { self.removals(removed) };
            return Ok(Plan::change(Work::Found(request, findings), preview.changes(changes))
                .fills(&self.name));
        }
        let trees = self.owned_trees(&Destination::new(cx.host, &self.name), &findings)?;
        let preview = if ownership::strays(cx.host, trees, request.owner)?.is_empty() {
            self.complete(&origin)
        } else {
            Outcome::pending(format!("What {origin} put in {folder} would change owner"))
                .changes(map! { "updated ownership" => true })
        };
        Ok(Plan::change(Work::Found(request, findings), preview))
    }

    fn apply(&self, work: Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let (findings, request) = match work {
            Work::Nothing => return Ok(Outcome::success(SAME_HASH)),
            Work::Fetch(request) => (self.examine(cx, &request)?, request),
            Work::Found(request, findings) => (findings, request),
        };
        let (changes, label) = (Map::new(), &findings.archive.label);
        let outcome = match self.carry_out(cx, host, &request, &findings, &changes) {
            Err(error) if changes.is_empty() => return Err(error),
            Err(error) => Outcome::failure(error.message()),
            Ok(()) if findings.extraction.is_none() => self.complete(label),
            Ok(()) => Outcome::success(format!("{label} was extracted to {}", self.name.display())),
        };
        Ok(outcome.changes(changes))
    }
}

impl Extracted {
    /// Without a trailing slash.
    fn folder(&self) -> &Path {
        self.name.components().as_path()
    }

    /// How the report spells a member, or with an empty name, the folder.
    fn spelt(&self, name: &Path) -> String {
        format!("{}/{}", self.name.to_string_lossy().trim_end_matches('/'), name.display())
    }

    fn complete(&self, origin: &str) -> Outcome {
        Outcome::success(format!("All of {origin} is in {}", self.name.display()))
    }

    fn trim(&self) -> Result<Option<usize>> {
        match &self.trim_output {
            Value::Bool(true) => Ok(Some(100)),
            count if count.is_truthy() => {
                usize::from_value(count.clone()).map(Some).map_err(|e| e.context("`trim_output`"))
            }
            _ => Ok(None),
        }
    }

    fn owned_path(&self) -> Option<Result<PathBuf>> {
        let within = self.enforce_ownership_on.as_ref()?.strip_prefix(&self.name).ok();
        let within = within.and_then(|path| destination::relative(path).ok());
        Some(within.ok_or_else(|| error!("`enforce_ownership_on` is not within `name`")))
    }

    fn request(&self, cx: &Step) -> Result<Request> {
        let owner = self.ownership.with_mode(None).resolve(cx.host)?;
        let fetcher = Fetcher::for_state(cx);
        let mut source = self.verification.choose(&fetcher, &self.source)?;
        if let Origin::Local(path) = &mut source.origin {
            *path = UserPath::from_value(path.to_string_lossy().as_ref().into())?.to_path_buf();
        }
        let file_name = source.origin.file_name();
        let format = self.archive_format.map_or_else(|| Format::guess(file_name), Ok)?;
        if self.password.is_some() && format != Format::Zip {
            bail!("`password` is only for zip archives");
        }
        let options = Options::parse(self.options.as_deref(), format);
        let options = options.map_err(|error| cx.blame("options", error))?;
        let checksum = match (&source.origin, &self.verification.source_hash) {
            (Origin::Roots { .. }, Some(spec)) if !self.verification.skip_verify => {
                let entry = self.verification.source_hash_name.as_deref().unwrap_or_default();
                Some(fetcher.checksum(spec, &[entry, file_name], self.verification.verify_ssl)?)
            }
            _ => self.verification.checksum(&fetcher, &source, "")?,
        };
        Ok(Request { source, format, options, owner, checksum })
    }

    /// Where the hash of the archive that this folder last got from this source is kept.
    fn record(&self, cx: &Step, request: &Request) -> PathBuf {
        let key = format!("{}\0{}", request.source.origin, self.folder().display());
        cx.session.cache_dir().join("archive_hash/v1").join(Algorithm::Sha256.hex(key.as_bytes()))
    }

    fn examine(&self, cx: &Step, request: &Request) -> Result<Findings> {
        let (host, origin) = (cx.host, &request.source.origin);
        let how = self.verification.download(request.checksum.clone());
        let path = Fetcher::for_state(cx).file(origin, &how)?;
        let verify =
            |path| request.checksum.iter().try_for_each(|it| it.verify(host, path, origin));
        if matches!(origin, Origin::Roots { .. }) {
            verify(&path)?;
        }
        let archive = Archive {
            path: path.clone(),
            label: origin.to_string(),
            format: request.format,
            password: self.password.clone(),
        };
        let (members, contents) = self.members(cx, &archive, &request.options)?;

        let (mut digest, mut is_updated) = (None, false);
        if self.source_hash_update && request.checksum.is_some() {
            let now = Checksum::of_file(host, &path, Algorithm::Sha256)?.hex;
            let before = host.read_text(self.record(cx, request))?;
            is_updated = before.as_ref().is_some_and(|before| *before != now);
            digest = Some(now).filter(|now| before.as_ref() != Some(now));
        }

        let destination = Destination::new(host, &self.name);
        let survey = destination.survey(&members)?;
        let is_blocked = !survey.in_the_way.is_empty();
        if is_blocked && !self.force && !self.clean {
            let paths: Vec<_> = survey.in_the_way.iter().map(|name| self.spelt(name)).collect();
            let paths = paths.join(", ");
            return Err(error!("the archive has another kind of file for {paths}")
                .hint("`force: True` removes what is in the way"));
        }
        let mut extraction = None;
        if self.overwrite || is_updated || is_blocked || survey.lacks_members {
            if matches!(origin, Origin::Local(_)) {
                verify(&path)?;
            }
            let removed = if self.clean { cleaned(&contents) } else { survey.in_the_way };
            if self.clean_parent {
                spare(host, &archive, self.folder())?;
            } else {
                destination.admit(&members, &removed)?;
                removed
                    .iter()
                    .try_for_each(|name| spare(host, &archive, &destination.place(name)?))?;
            }
            archive.verify(host)?;
            extraction = Some(removed);
        }
        let top = [contents.top_dirs(), contents.top_files(), contents.top_links()];
        let owned = match self.owned_path() {
            _ if request.owner == Attributes::default() => Vec::new(),
            Some(path) => vec![path?],
            None => top.into_iter().flatten().map(PathBuf::from).collect(),
        };
        Ok(Findings { archive, owned, extraction, digest })
    }

    /// The members that the options leave, if they may be extracted.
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

    fn removals(&self, removed: &[PathBuf]) -> Map {
        match removed {
            [] => Map::new(),
            _ => map! { "removed" => removed.iter().map(|it| self.spelt(it)).collect::<Value>() },
        }
    }

    fn owned_trees(&self, destination: &Destination, findings: &Findings) -> Result<Vec<PathBuf>> {
        findings.owned.iter().map(|name| destination.place(name)).collect()
    }

    fn carry_out(
        &self,
        cx: &Step,
        host: &HostMut,
        request: &Request,
        findings: &Findings,
        changes: &Map,
    ) -> Result<()> {
        let mut extracted = Map::new();
        if let Some(removed) = &findings.extraction {
            self.clear(host, removed, changes)?;
            extracted = self.extract(host, request, &findings.archive)?;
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
        if let Some(digest) = &findings.digest {
            crate::machine::write(host, &self.record(cx, request), digest)?;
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
        if !host.mkdirs(self.folder(), owner)?.is_empty() {
            changes.insert("directories_created", vec![self.spelt(Path::new(""))]);
        }
        let destination = Destination::new(host, &self.name);
        let keeps_modes = self.extract_perms || archive.format == Format::Tar;
        let unpacker = Unpacker::new(host, &destination, &request.options, keeps_modes);
        let mut names = unpacker.unpack(archive)?;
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

/// Refuses to remove a path if the archive would go with it.
fn spare(host: &Host, archive: &Archive, doomed: &Path) -> Result<()> {
    let is_inside = || host.real_path(&archive.path).starts_with(host.real_path(doomed));
    if archive.path.starts_with(doomed) || !host.is_symlink(doomed) && is_inside() {
        bail!("{} is in {}, which would be removed first", archive.label, doomed.display());
    }
    Ok(())
}

/// What `clean` removes. For an archive of `.`, that is its own members and not the whole folder.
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
