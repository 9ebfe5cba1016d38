//! Copies in the cache folder. A state reads the file roots directly and needs none of them.

use std::io;
use std::path::PathBuf;

use salar_data::{Arguments, Result, Str, Value, bail};
use salar_engine::{Call, Function};
use salar_host::Attributes;

use super::Environment;
use crate::fetch::{Checksum, Download, Fetcher, Origin};
use crate::file::{Patterns, UserPath};

/// Returns where a source is, or would be, in the cache. A local file stands for itself.
pub fn place(fetcher: &Fetcher, origin: &Origin) -> Result<PathBuf> {
    Ok(match origin {
        Origin::Roots { saltenv, path } => {
            let below = format!("files/{saltenv}/{path}");
            if below.split('/').any(|part| part == "..") {
                bail!("{origin} leads out of its environment");
            }
            fetcher.scope.settings().process.cachedir.join(below)
        }
        Origin::Local(path) if path.is_absolute() => path.clone(),
        Origin::Local(_) => bail!("`{origin}` is not an absolute path"),
        Origin::Web(url) => fetcher.cache_path(url),
    })
}

/// Copies a source into the cache and returns its path there, or `None` when the file roots lack
/// it. A local file is not copied.
pub fn cache(fetcher: &Fetcher, origin: &Origin, how: &Download) -> Result<Option<PathBuf>> {
    let place = place(fetcher, origin)?;
    if matches!(origin, Origin::Local(_)) {
        return Ok(Some(place));
    }
    let Some(file) = fetcher.find(origin, how)? else { return Ok(None) };
    if file != place {
        fetcher.check_signature(origin, &file, how)?;
        let (cache, mut source) = (fetcher.scope.cache_folder(), fetcher.host.open(&file)?);
        cache.make_folder(place.parent().unwrap_or(&place), Attributes::default())?;
        cache.write_with(&place, Attributes::mode(0o600), |copy| {
            io::copy(&mut source, copy).map(drop)
        })?;
    }
    Ok(Some(place))
}

pub fn path_or_false(path: Option<PathBuf>) -> Value {
    path.map_or(false.into(), Value::from)
}

/// Copy a source into the cache, and return its path there, or false if there is no such file.
#[derive(Arguments)]
pub struct CacheFile {
    /// A `salt://` or HTTP(S) address. A local path is returned as it is.
    path: Str,
    #[arg(flatten)]
    environment: Environment,
    /// What a download must hash to. A cached copy that does is not downloaded again.
    source_hash: Option<Str>,
    /// Check the server's TLS certificate.
    #[arg(default = true)]
    verify_ssl: bool,
    /// Ask the server, by its ETag, whether the cached download is current.
    #[arg(default)]
    use_etag: bool,
}

impl Function for CacheFile {
    fn call(self, cx: &Call) -> Result<Value> {
        let saltenv = self.environment.name(cx);
        let fetcher = Fetcher::for_call(cx, &saltenv);
        let checksum = self.source_hash.as_deref().map(Checksum::parse).transpose()?;
        let how = Download {
            checksum,
            use_etag: self.use_etag,
            verify_tls: self.verify_ssl,
            signature: None,
        };
        cache(&fetcher, &fetcher.origin(&self.path)?, &how).map(path_or_false)
    }
}

/// Do `cp.cache_file` for each of several sources.
#[derive(Arguments)]
pub struct CacheFiles {
    /// A list of addresses, or text with commas between them.
    paths: Value,
    #[arg(flatten)]
    environment: Environment,
}

impl Function for CacheFiles {
    fn call(self, cx: &Call) -> Result<Value> {
        let saltenv = self.environment.name(cx);
        let fetcher = Fetcher::for_call(cx, &saltenv);
        let paths = match self.paths.as_str() {
            Some(text) => text.split(',').map(Value::from).collect(),
            None => self.paths.one_or_many(),
        };
        let one =
            |path: Value| cache(&fetcher, &fetcher.origin(&path.to_str())?, &Download::default());
        paths.into_iter().map(|path| one(path).map(path_or_false)).collect()
    }
}

/// Copy the files below a folder of the file roots into the cache, and return their paths there.
#[derive(Arguments)]
pub struct CacheDir {
    /// A `salt://` address.
    path: Str,
    #[arg(flatten)]
    environment: Environment,
    /// Make the empty folders too.
    #[arg(default)]
    include_empty: bool,
    /// Only the files that match a shell pattern, or a regular expression after `E@`.
    include_pat: Patterns,
    /// Leave out the files that match.
    exclude_pat: Patterns,
}

impl Function for CacheDir {
    fn call(self, cx: &Call) -> Result<Value> {
        let (saltenv, path) = Origin::parse(&self.path, &self.environment.name(cx))?.in_roots()?;
        let (fetcher, listing) =
            (Fetcher::for_call(cx, &saltenv), cx.files().list(&saltenv, &path)?);
        let origin = |path: &String| Origin::Roots { saltenv: saltenv.clone(), path: path.into() };
        let mut cached = Vec::new();
        for file in &listing.files {
            if self.include_pat.admit(file, &self.exclude_pat)? {
                cached.extend(cache(&fetcher, &origin(file), &Download::default())?);
            }
        }
        for folder in listing.empty_folders.iter().filter(|_| self.include_empty) {
            let place = place(&fetcher, &origin(folder))?;
            cx.cache_folder().make_folder(&place, Attributes::default())?;
            cached.push(place);
        }
        Ok(cached.into())
    }
}

/// Return the path of a source in the cache, or empty text if it is not there.
#[derive(Arguments)]
pub struct IsCached {
    /// A `salt://` or HTTP(S) address.
    path: Str,
    #[arg(flatten)]
    environment: Environment,
}

impl Function for IsCached {
    fn call(self, cx: &Call) -> Result<Value> {
        let saltenv = self.environment.name(cx);
        let fetcher = Fetcher::for_call(cx, &saltenv);
        let place = match fetcher.origin(&self.path)? {
            Origin::Local(path) => local_place(cx, &path),
            origin => place(&fetcher, &origin)?,
        };
        Ok(Some(place).filter(|it| cx.host.exists(it)).unwrap_or_default().into())
    }
}

crate::support::functions! {
    /// Copy all the files of an environment into the cache, and return their paths there.
    CacheMaster(cx) {
        #[arg(flatten)]
        environment: Environment,
    } => cx.call_built_in("cp.cache_dir", salar_data::Args::new().arg("salt://").arg(environment.name(cx)))?;

    /// Copy a local file into the cache, and return its path there, or empty text if there is no such file.
    CacheLocalFile(cx) {
        /// The absolute path.
        path: UserPath,
    } => {
        if !cx.host.is_file(path.absolute()?) {
            return Ok("".into());
        }
        let (cache, mut source) = (cx.cache_folder(), cx.host.open(&path)?);
        let place = local_place(cx, &path);
        cache.make_folder(place.parent().unwrap_or(&place), Attributes::mode(0o700))?;
        cache.write_with(&place, Attributes::mode(0o600), |copy| io::copy(&mut source, copy).map(drop))?;
        place
    };

    /// Return the paths of the cached files of an environment, and of the cached local files.
    ListMinion(cx) {
        #[arg(flatten)]
        environment: Environment,
    } => {
        let of_roots = place(&Fetcher::for_call(cx, ""), &Origin::Roots { saltenv: environment.name(cx), path: "".into() })?;
        let mut all = Vec::new();
        for folder in [of_roots, local_place(cx, "/".as_ref())].iter().filter(|it| cx.host.is_dir(it)) {
            all.extend(cx.host.walk(folder)?.into_iter().map(|it| it.path).filter(|it| cx.host.is_file(it)));
        }
        all.sort();
        all
    };
}

fn local_place(cx: &Call, path: &std::path::Path) -> PathBuf {
    let real = cx.host.real_path(path);
    cx.settings().process.cachedir.join("localfiles").join(real.strip_prefix("/").unwrap_or(&real))
}
