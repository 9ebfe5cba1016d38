use salar_data::{Arguments, Result, Str, Value, map};
use salar_engine::{Call, Function};

use super::contents::Contents;
use super::options::Options;
use super::read::{Archive, Format};
use crate::fetch::{Download, Fetcher};

/// List what a tar or zip archive holds.
#[derive(Arguments)]
#[arg(inert(options = "the compression is told from the content"))]
pub struct List {
    /// A path, or a `salt://` or web address.
    name: Str,
    /// By default, told from the name.
    archive_format: Option<Format>,
    /// Leave out this many leading folders.
    strip_components: Option<usize>,
    /// Remove a download from the cache afterwards.
    #[arg(default)]
    clean: bool,
    /// Return a map of `dirs`, `files` and `links`, and of those at the top level.
    #[arg(default)]
    verbose: bool,
    /// The environment of a `salt://` address.
    #[arg(default = "base")]
    saltenv: Str,
    /// What a download must hash to.
    source_hash: Option<Str>,
    /// Ask the server, by its ETag, whether the cached download is current.
    #[arg(default)]
    use_etag: bool,
}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        let fetcher = Fetcher::for_call(cx, &self.saltenv);
        let origin = fetcher.origin(&self.name)?;
        let format = self.archive_format.map_or_else(|| Format::guess(origin.file_name()), Ok)?;
        let checksum = self.source_hash.as_ref();
        let checksum = checksum
            .map(|spec| fetcher.checksum(spec, &[origin.file_name()], &Download::default()));
        let how =
            Download { checksum: checksum.transpose()?, use_etag: self.use_etag, ..<_>::default() };
        let path = fetcher.file(&origin, &how)?;
        let archive = Archive { path, label: origin.to_string(), format, password: None };
        let options = Options::stripping(self.strip_components.unwrap_or(0));
        let members = archive.members(cx.host)?.into_iter();
        let members: Vec<_> = members.filter_map(|member| options.select(member)).collect();
        if self.clean {
            fetcher.forget(&origin)?;
        }
        let contents = Contents::of(&members, format);
        if !self.verbose {
            let mut names: Vec<_> = contents.all().collect();
            names.sort_unstable();
            return Ok(names.into());
        }
        Ok(map! {
            "dirs" => contents.dirs.clone(),
            "files" => contents.files.clone(),
            "links" => contents.links.clone(),
            "top_level_dirs" => contents.top_dirs(),
            "top_level_files" => contents.top_files(),
            "top_level_links" => contents.top_links(),
        }
        .into())
    }
}
