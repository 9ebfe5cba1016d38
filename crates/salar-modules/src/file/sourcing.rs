//! From a `source` to the content of one file.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use salar_data::{Arguments, Error, Map, Result, Str, Value, bail, map};
use salar_engine::Step;

use super::accumulated::{Accumulators, lacks_accumulator};
use super::content::Content;
use super::path::{UserPath, split};
use super::permissions::{FileMode, Mode, Ownership};
use super::placement::{Found, Placement, Wanted, Writing};
use crate::fetch::{Fetcher, Origin, Variables, Verification};

/// The arguments that `file.recurse` hands on for each of its files.
#[derive(Arguments)]
#[arg(refuse(
    selinux = "salar keeps a file's label but does not set one; use `semanage` and `restorecon`"
))]
pub struct Sourcing {
    #[arg(flatten)]
    pub ownership: Ownership,
    /// Render the content with this engine, such as `jinja`.
    template: Option<Value>,
    #[arg(flatten)]
    pub variables: Variables,
    /// Change the content of a file that exists.
    #[arg(default = true)]
    pub replace: bool,
    #[arg(flatten)]
    verification: Verification,
    #[arg(flatten)]
    pub writing: Writing,
    /// Further variables for the template.
    #[arg(extra)]
    extra: Map,
}

/// `Sourced` says what is left to do about a source once its content is known.
#[derive(Default)]
pub struct Sourced {
    /// As in Salt, a local source with the wrong hash fails the real run but not the dry one.
    pub mismatch: Option<Error>,
    download: Option<Origin>,
}

impl Sourcing {
    /// Returns the template engine, if the source is a template.
    pub fn engine(&self) -> Option<Str> {
        self.template.as_ref().filter(|engine| engine.is_truthy()).map(Value::to_str)
    }

    /// Returns the placement of the file at `path`, by these arguments.
    pub fn placement<'a>(&'a self, path: &'a UserPath, mode: Option<FileMode>) -> Placement<'a> {
        let mode = if let Some(FileMode::Fixed(mode)) = mode { Some(mode) } else { None };
        let permissions = self.ownership.with_mode(mode);
        Placement {
            path,
            writing: &self.writing,
            permissions,
            makedirs: true,
            dir_mode: None,
            is_mended: self.replace,
        }
    }

    /// Gets and renders a source, and gives `placement` its mode if that is to be kept.
    pub fn fetch(
        &self,
        cx: &Step,
        source: &Value,
        placement: &mut Placement,
        mode: Option<FileMode>,
        found: &Found,
    ) -> Result<(Wanted, Sourced)> {
        let (fetcher, path, engine) = (Fetcher::for_state(cx), placement.path, self.engine());
        let chosen = self.verification.choose(&fetcher, source)?;
        let checksum = self.verification.checksum(&fetcher, &chosen, split(path.text()).1)?;
        let (origin, how) = (&chosen.origin, self.verification.download(checksum));
        let is_download = matches!(origin, Origin::Web(_));
        // A later state may remove a source that is on this machine.
        placement.is_mended &= !matches!(origin, Origin::Local(_));
        let mut sourced = Sourced { mismatch: None, download: is_download.then(|| origin.clone()) };
        if let Origin::Local(local) = origin
            && cx.host.stat(local)?.is_some_and(|local| !local.is_file())
        {
            bail!("the source {origin} is not a regular file");
        }
        let offered = engine.map(|engine| (engine, self.offered(cx, &chosen.text, placement)));
        if matches!(mode, Some(FileMode::Keep)) && !is_download {
            let source = cx.host.stat(fetcher.file(origin, &how)?)?;
            placement.permissions.mode = source.as_ref().map(Mode::of);
        }
        if let Some((engine, variables)) = offered {
            let replaces_link = found.is_link && !self.writing.follow_symlinks;
            if !is_download
                && !replaces_link
                && is_at(cx, &fetcher.file(origin, &how)?, path, found)?
            {
                bail!("the template {origin} is {path} itself, and rendering it would destroy it");
            }
            let bytes = fetcher.render(origin, &how, &engine, variables)?;
            return Ok((Wanted::Sourced(Content::Bytes(bytes)), sourced));
        }
        if let Some(checksum) = &how.checksum
            && found.file.as_ref().is_some_and(|file| file.is_file())
            && (!found.is_link || self.writing.follow_symlinks)
            && checksum.matches(cx.host, path)?
        {
            return Ok((Wanted::Anything, sourced));
        }
        let file = fetcher.file(origin, &how)?;
        if let Some(checksum) = how.checksum.as_ref().filter(|_| !is_download) {
            sourced.mismatch = checksum.verify(cx.host, &file, origin).err();
        }
        Ok((Wanted::Sourced(Content::File(file)), sourced))
    }

    /// Finds and renders a source in the file roots. Any other may exist only once earlier states have run.
    pub fn lint(&self, cx: &Step, source: &Value, placement: &Placement) -> Result<()> {
        let in_roots =
            |source: &Value| source.as_str().is_some_and(|text| text.starts_with("salt://"));
        if !source.one_or_many().iter().all(in_roots) {
            return Ok(());
        }
        let fetcher = Fetcher::for_state(cx);
        let (chosen, how) =
            (self.verification.choose(&fetcher, source)?, self.verification.download(None));
        let Some(engine) = self.engine() else {
            return fetcher.file(&chosen.origin, &how).map(drop);
        };
        match fetcher.render(
            &chosen.origin,
            &how,
            &engine,
            self.offered(cx, &chosen.text, placement),
        ) {
            // Earlier states would have supplied it.
            Err(error) if error.prerequisite().is_some() || lacks_accumulator(&error) => Ok(()),
            rendered => rendered.map(drop),
        }
    }

    /// Returns the variables of a template.
    fn offered(&self, cx: &Step, source: &Str, placement: &Placement) -> Map {
        let variables = map! {
            "name" => placement.path.text(),
            "source" => source,
            "user" => self.ownership.user.as_ref().map(|user| &user.0),
            "group" => self.ownership.group.as_ref().map(|group| &group.0),
            "mode" => placement.permissions.mode,
            "attrs" => cx.chunk.low.get("attrs"),
        };
        variables.update(&self.extra);
        if let Some(gathered) = cx.shared::<Accumulators>().of_file(placement.path) {
            variables.insert("accumulator", gathered);
        }
        self.variables.over(variables)
    }

    /// Removes a download from the cache, unless `keep_source` keeps it.
    pub fn release(&self, cx: &Step, sourced: Sourced) -> Result<()> {
        match sourced.download {
            Some(origin) if !self.verification.keep_source => {
                Fetcher::for_state(cx).forget(&origin)
            }
            _ => Ok(()),
        }
    }
}

/// Tells whether `source` is the file at `path`, under any spelling. A further hard link is not,
/// since the file is replaced and not written into.
fn is_at(cx: &Step, source: &Path, path: &Path, found: &Found) -> Result<bool> {
    let Some(target) = &found.file else { return Ok(false) };
    let Some(file) = cx.host.stat(source)? else { return Ok(false) };
    let is_same = (target.dev(), target.ino()) == (file.dev(), file.ino());
    Ok(is_same && (file.nlink() == 1 || cx.host.real_path(source) == cx.host.real_path(path)))
}
