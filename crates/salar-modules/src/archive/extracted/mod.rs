mod examining;
mod extracting;

use std::path::{Path, PathBuf};

use salar_data::{Arguments, FromValue, Map, Result, Str, Value, bail, error, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::{Attributes, HostMut};

use super::destination::{self, Destination};
use super::history::{Entry, History};
use super::options::Options;
use super::ownership;
use super::read::{Archive, Format};
use crate::fetch::{Checksum, Chosen, Fetcher, Origin, Verification};
use crate::file::{Ownership, UserPath};

/// Extract a tar or zip archive into a folder, unless all its members are there.
/// It is extracted again when it differs from the one that salar extracted or found there.
///
/// A tar archive may be compressed with gzip, bzip2, xz, lzma or zstd. No member can be written
/// outside the folder, and an archive that cannot fit is refused.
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
    /// Extract again when the archive differs from the one last seen.
    #[arg(default = true)]
    source_hash_update: bool,
    /// Do nothing at all while `source_hash` is unchanged, even if members are missing.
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
    history: History,
}

/// `Findings` hold what the archive and the folder call for.
pub struct Findings {
    /// The members that `user` and `group` apply to, with all below them.
    owned: Vec<PathBuf>,
    /// The archive to extract and what to remove first, or `None` when there is nothing to extract.
    extraction: Option<(Archive, Vec<PathBuf>)>,
    /// What is to be remembered of the archive, if anything is new.
    news: Option<Entry>,
}

/// `Work` is a request whose archive is yet to be fetched, or one that has been examined.
pub enum Work {
    Fetch(Request),
    Found(Request, Box<Findings>),
}

impl State for Extracted {
    type Work = Work;

    fn lint(&self, _: &Step) -> Result<()> {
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
        self.trim().map(drop)
    }

    fn target(&self) -> Target<'_> {
        Target::Followed(self.folder())
    }

    fn makes(&self, cx: &Step, folder: &Path) -> Result<Vec<PathBuf>> {
        let own = cx.host.real_path(self.folder());
        if !folder.starts_with(&own) || !cx.host.is_dir(&own) {
            return Ok(vec![self.folder().into()]);
        }
        let names = self.leaves(cx, &self.request(cx)?)?;
        Ok(names.iter().map(|name| self.folder().join(name)).collect())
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
            && cx.host.is_dir(self.folder())
            && let Some(checksum) = &request.checksum
            && (self.known_by_checksum(&request).is_some()
                || request.history.first_version_digest(cx)? == Some(checksum.hex.clone().into()))
        {
            return Ok(Plan::unchanged("The archive's hash is the one last seen"));
        }
        // A dry run need not fetch what is sure to be extracted.
        let is_due = self.overwrite || !cx.host.is_dir(self.folder());
        if is_due && !matches!(request.source.origin, Origin::Local(_)) {
            let comment = format!("{origin} would be fetched, and extracted to {folder}");
            return Ok(
                Plan::change(Work::Fetch(request), Outcome::pending(comment)).fills(&self.name)
            );
        }
        let findings = Box::new(self.examine(cx, &request)?);
        if let Some((_, removed)) = &findings.extraction {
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
            Work::Fetch(request) => (self.examine(cx, &request)?, request),
            Work::Found(request, findings) => (*findings, request),
        };
        let changes = Map::new();
        let label = &request.source.origin.to_string();
        let outcome = match self.perform(cx, host, &request, &findings, &changes) {
            Err(error) if changes.is_empty() => return Err(error),
            Err(error) => Outcome::failure(error.message().to_string()),
            Ok(()) if findings.extraction.is_none() => self.complete(label),
            Ok(()) => Outcome::success(format!("{label} was extracted to {}", self.name.display())),
        };
        Ok(outcome.changes(changes))
    }
}

impl Extracted {
    /// Returns the destination folder, without a trailing slash.
    fn folder(&self) -> &Path {
        self.name.components().as_path()
    }

    /// Returns a member's path as the report spells it, or for an empty name, the folder's.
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
                Some(self.verification.read_hash(&fetcher, spec, &[file_name])?)
            }
            _ => self.verification.checksum(&fetcher, &source, "")?,
        };
        let history = History::of(cx, self.folder(), &source.origin.to_string())?;
        Ok(Request { source, format, options, owner, checksum, history })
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
}
