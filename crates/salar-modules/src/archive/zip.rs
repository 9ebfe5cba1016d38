//! Making and unpacking zip archives with no other program.

use std::io;
use std::path::{Path, PathBuf};

use salar_data::{Result, Str, Value, bail, error};
use salar_host::{Attributes, Host, Mode};
use zip::write::SimpleFileOptions;

use super::destination::{Destination, vet};
use super::options::Options;
use super::programs::{expand, trimmed};
use super::read::{Archive, Format};
use super::unpack::Unpacker;
use crate::fetch::{Checksum, Download, Fetcher};
use crate::file::UserPath;
use crate::support::arguments::Several;
use crate::support::functions;

/// Returns each path to pack, with its name in the archive. That of a folder ends with a slash.
fn members(host: &Host, sources: &[String], cwd: Option<&Path>) -> Result<Vec<(PathBuf, String)>> {
    let mut all = Vec::new();
    for source in sources {
        let top = cwd.unwrap_or(Path::new("")).join(source);
        if !top.is_absolute() {
            bail!("`{source}` is a relative path, which needs an absolute `cwd`");
        } else if !host.exists(&top) {
            return Err(UserPath::new(&top).absent());
        }
        let below = if host.is_dir(&top) { host.walk(&top)? } else { Vec::new() };
        for path in [top].into_iter().chain(below.into_iter().map(|it| it.path)) {
            let name =
                cwd.and_then(|cwd| path.strip_prefix(cwd).ok()).unwrap_or(&path).to_string_lossy();
            let name =
                format!("{}{}", name.trim_matches('/'), if host.is_dir(&path) { "/" } else { "" });
            all.extend(
                (name != "/" && (host.is_dir(&path) || host.is_file(&path)))
                    .then_some((path, name)),
            );
        }
    }
    Ok(all)
}

fn pack(host: &Host, all: &[(PathBuf, String)], out: impl io::Write + io::Seek) -> io::Result<()> {
    let mut archive = zip::ZipWriter::new(out);
    for (path, name) in all {
        let mut file = host.open(path).map_err(io::Error::other)?;
        let found = file.metadata()?;
        let how = SimpleFileOptions::default()
            .unix_permissions(Mode::of(&found).0)
            .large_file(found.len() >> 31 > 0);
        if found.is_dir() {
            archive.add_directory(name, how)?;
        } else {
            archive.start_file(name, how)?;
            io::copy(&mut file, &mut archive)?;
        }
    }
    Ok(archive.finish().map(drop)?)
}

functions! {
    /// Make a zip archive, and return the names in it.
    #[arg(refuse(template = "render the arguments in the SLS", runas = "use `archive.cmd_zip`"))]
    #[arg(inert(zip64 = "it is used where it is needed"))]
    Zip(cx) {
        /// The archive.
        zip_file: UserPath,
        /// The paths to pack, as a list or with commas between them. They may have wildcards.
        sources: Several<Str>,
        /// The folder that relative paths, and the names in the archive, start from.
        cwd: Option<PathBuf>,
    } => {
        let mut all = members(cx.host, &expand(cx, &sources.0, cwd.as_deref()), cwd.as_deref())?;
        all.retain(|(path, _)| *path != *zip_file);
        cx.host_mut()?.write_with(&zip_file, Attributes::default(), |out| pack(cx.host, &all, out))?;
        all.into_iter().map(|it| it.1).collect::<Value>()
    };

    /// Unpack a zip archive, and return the names in it.
    #[arg(refuse(template = "render the arguments in the SLS", runas = "use `archive.cmd_unzip`"))]
    #[arg(inert(options = "they are for `archive.cmd_unzip`"))]
    Unzip(cx) {
        /// The archive.
        zip_file: UserPath,
        /// The folder to unpack into.
        dest: UserPath,
        /// The names to leave out.
        #[arg(default)]
        excludes: Several<Str>,
        /// Return no more than this many names, or 100 if it is true.
        #[arg(default)]
        trim_output: Value,
        /// The archive's password.
        password: Option<Str>,
        /// Give the files the modes that the archive has for them.
        #[arg(default = true)]
        extract_perms: bool,
    } => {
        let archive = Archive { path: zip_file.to_path_buf(), label: zip_file.to_string(), format: Format::Zip, password };
        let (host, options) = (cx.host_mut()?, Options::excluding(&excludes.0));
        let members: Vec<_> = archive.members(&host)?.into_iter().filter_map(|it| options.select(it)).collect();
        vet(&members)?;
        archive.verify(&host)?;
        host.mkdirs(&dest, Attributes::default())?;
        let destination = Destination::new(&host, &dest);
        destination.admit(&members, &[])?;
        trimmed(Unpacker::new(&host, &destination, &options, extract_perms).unpack(&archive)?, &trim_output)?
    };

    /// Return whether a zip archive needs a password.
    IsEncrypted(cx) {
        /// A path, or a `salt://` or web address.
        name: Str,
        /// Remove a download from the cache afterwards.
        #[arg(default)]
        clean: bool,
        /// The environment of a `salt://` address.
        #[arg(default = "base")]
        saltenv: Str,
        /// What a download must hash to.
        source_hash: Option<Str>,
        /// Ask the server, by its ETag, whether the cached download is current.
        #[arg(default)]
        use_etag: bool,
    } => {
        let fetcher = Fetcher::for_call(cx, &saltenv);
        let (origin, checksum) = (fetcher.origin(&name)?, source_hash.as_deref().map(Checksum::parse).transpose()?);
        let file = cx.host.open(fetcher.file(&origin, &Download { checksum, use_etag, ..Download::default() })?)?;
        let mut archive = zip::ZipArchive::new(file).map_err(|_| error!("{origin} is not a zip archive"))?;
        if clean {
            fetcher.forget(&origin)?;
        }
        (0..archive.len()).any(|index| archive.by_index_raw(index).is_ok_and(|it| it.encrypted()))
    };
}
