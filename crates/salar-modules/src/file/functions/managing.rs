//! The steps of `file.managed` as functions, from which custom states are built.

use std::path::PathBuf;

use salar_data::hash::Algorithm::Sha256;
use salar_data::{Args, Arguments, Map, Reader, Result, Str, Value, error, list, map};
use salar_engine::{Call, Function, is_private, summary_of_diff};
use salar_host::Attributes;

use super::sources::described;
use crate::fetch::{Checksum, Download, Fetcher, Origin, Verification};
use crate::file::content::{Content, HIDDEN};
use crate::file::flags::Flags;
use crate::file::path::{UserPath, split};
use crate::file::permissions::{Account, Mode, Ownership, Permissions, inspect};
use crate::file::placement::{Found, Placement, Wanted, Writing};
use crate::support::arguments::{OrBlank, given};

/// The folder of the cache in which rendered templates wait for `file.manage_file`.
const RENDERED: &str = "managed_files.v1";

#[derive(Arguments)]
#[arg(refuse(
    seuser = "use `semanage` and `restorecon`",
    serole = "the same",
    setype = "the same",
    serange = "the same",
    keep_mode = "use the state `file.managed`",
    encoding = "the same",
    new_file_diff = "the same",
    ignore_ordering = "the same",
    ignore_whitespace = "the same",
    ignore_comment_characters = "the same",
    signature = "the same",
    source_hash_sig = "the same",
    signed_by_any = "the same",
    signed_by_all = "the same"
))]
struct Rights {
    /// The owner, by name or id.
    user: Option<Account>,
    /// The group, by name or id.
    group: Option<Account>,
    /// The mode, such as `'0644'`.
    mode: OrBlank<Mode>,
    /// The letters of the attributes that `chattr` sets.
    attrs: OrBlank<Flags>,
}

impl Rights {
    fn permissions(&self) -> Permissions {
        Ownership { user: self.user.clone(), group: self.group.clone() }.with_mode(self.mode.0)
    }

    /// Tells whether a diff of the file would show what only its owner may read.
    fn hides(&self, cx: &Call, name: &UserPath) -> bool {
        !cx.settings().output.show_secrets
            && (is_private(cx.host, name) || self.mode.0.is_some_and(|mode| mode.0 & 0o044 == 0))
    }

    /// Returns how a file differs from these rights and from `content`, as `changes`.
    fn compare(
        &self,
        cx: &Call,
        name: &UserPath,
        content: Option<Content>,
        follow: bool,
    ) -> Result<Map> {
        let Some(found) = inspect(cx.host, name.absolute()?, follow)? else {
            return Ok(map! { "newfile" => name.text() });
        };
        let changes = self.permissions().drift(cx.host, &found);
        if let Some(mode) = self.mode.0.filter(|mode| *mode != Mode::of(&found)) {
            changes.insert("mode", mode);
        }
        if let Some(content) = content
            && !content.is_held_by(cx.host, name)?
        {
            let diff = if cx.settings().modules.obfuscate_templates {
                HIDDEN.into()
            } else {
                content.diff_from(cx.host, &Content::File(name.to_path_buf()))?.into()
            };
            changes
                .insert("diff", if self.hides(cx, name) { summary_of_diff(&diff) } else { diff });
        }
        if let Some(flags) = &self.attrs.0
            && flags.drift(cx.host, name)?.is_some()
        {
            changes.insert("attrs", flags.letters());
        }
        Ok(changes)
    }
}

#[derive(Arguments)]
struct Source {
    /// An address or a local path, or a list of which the first that exists is taken.
    source: OrBlank<Value>,
    /// What a source outside the file roots must hash to.
    source_hash: Option<Str>,
    /// The entry to take from a file of hashes.
    source_hash_name: Option<Str>,
    #[arg(flatten)]
    rights: Rights,
}

#[derive(Arguments)]
struct Fetching {
    /// Take a download with no hash.
    #[arg(default)]
    skip_verify: bool,
    /// Check the server's TLS certificate.
    #[arg(default = true)]
    verify_ssl: bool,
    /// Ask the server whether the cached download is current.
    #[arg(default)]
    use_etag: bool,
}

#[derive(Arguments)]
struct Context {
    /// Variables for the template, which replace `defaults` of the same name.
    context: OrBlank<Map>,
    /// Variables for the template.
    defaults: OrBlank<Map>,
}

impl Source {
    /// Gets, verifies and renders the source, if there is one.
    fn fetch(
        &self,
        fetcher: Fetcher,
        name: &str,
        (template, context): (&Option<Str>, &Context),
        (fetching, extra): (&Fetching, &Map),
    ) -> Result<Option<(Origin, Content)>> {
        let Some(source) = &self.source.0 else { return Ok(None) };
        let mut checks = Reader::parse::<Verification>(Args::new())?;
        checks.source_hash.clone_from(&self.source_hash);
        checks.source_hash_name.clone_from(&self.source_hash_name);
        (checks.skip_verify, checks.verify_ssl, checks.use_etag) =
            (fetching.skip_verify, fetching.verify_ssl, fetching.use_etag);
        let chosen = checks.choose(&fetcher, source)?;
        let how = checks.download(checks.checksum(&fetcher, &chosen, split(name).1)?);
        let Some(engine) = given(template) else {
            let file = fetcher.verified(&chosen.origin, &how)?;
            return Ok(Some((chosen.origin, Content::File(file))));
        };
        let Rights { user, group, mode, attrs } = &self.rights;
        let variables = map! {
            "name" => name,
            "source" => chosen.text,
            "user" => user.as_ref().map(|user| &user.0),
            "group" => group.as_ref().map(|group| &group.0),
            "mode" => mode.0,
            "attrs" => attrs.0.as_ref().map(Flags::letters),
        };
        variables.update(extra);
        [&context.defaults.0, &context.context.0]
            .into_iter()
            .flatten()
            .for_each(|it| variables.update(it));
        let bytes = fetcher.render(&chosen.origin, &how, engine, variables)?;
        Ok(Some((chosen.origin, Content::Bytes(bytes))))
    }
}

fn fetcher<'a>(cx: &'a Call, saltenv: &'a Option<Str>) -> Fetcher<'a> {
    Fetcher::for_call(cx, given(saltenv).unwrap_or("base"))
}

/// Fetch and render a source for `file.manage_file`. Returns a list of a local copy, its `hash_type`
/// and `hsum`, and a text that is empty unless it failed. A plain `salt://` source needs no copy.
#[derive(Arguments)]
pub struct GetManaged {
    /// The file that the source will become.
    #[arg(default)]
    name: Str,
    /// Render the source with this engine, such as `jinja`.
    template: Option<Str>,
    #[arg(flatten)]
    source: Source,
    /// The environment of `salt://` addresses.
    saltenv: Option<Str>,
    #[arg(flatten)]
    context: Context,
    #[arg(flatten)]
    fetching: Fetching,
    /// Further variables for the template.
    #[arg(extra)]
    extra: Map,
}

impl GetManaged {
    fn copy(&self, cx: &Call) -> Result<(PathBuf, Map)> {
        let (fetcher, rendering) = (fetcher(cx, &self.saltenv), (&self.template, &self.context));
        let sum =
            |file: &PathBuf| Checksum::of_file(cx.host, file, Sha256).map(|it| described(&it));
        let file = match self.source.fetch(
            fetcher,
            &self.name,
            rendering,
            (&self.fetching, &self.extra),
        )? {
            None => return Ok(Default::default()),
            Some((Origin::Roots { .. }, Content::File(file))) => {
                return Ok(("".into(), sum(&file)?));
            }
            Some((_, Content::File(file))) => file,
            Some((_, Content::Bytes(bytes))) => {
                let cache = cx.cache_folder();
                let folder = cache.root().join(RENDERED);
                let file = folder.join(Sha256.hex(&[self.name.as_bytes(), &bytes].concat()));
                cache.make_folder(folder, Attributes::mode(0o700))?;
                cache.write_with_mode(&file, &bytes, 0o600).map(|()| file)?
            }
        };
        sum(&file).map(|sum| (file, sum))
    }
}

impl Function for GetManaged {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Value::from(match self.copy(cx) {
            Ok((file, sum)) => list![file, sum, ""],
            Err(error) => list!["", Map::new(), error.to_string()],
        }))
    }
}

/// Return the changes that `file.managed` would make. `file.check_managed` returns a list instead:
/// true if there are none and otherwise null, and a text. A source that fails gives false and a text.
#[derive(Arguments)]
pub struct CheckManaged<const LISTS_CHANGES: bool> {
    #[arg(flatten)]
    question: Question,
}

#[derive(Arguments)]
struct Question {
    /// The absolute path of the file.
    name: UserPath,
    #[arg(flatten)]
    source: Source,
    /// Render the source with this engine, such as `jinja`.
    template: Option<Str>,
    #[arg(flatten)]
    context: Context,
    /// The environment of `salt://` addresses.
    saltenv: Option<Str>,
    /// The content, in place of a source.
    contents: Option<Str>,
    #[arg(flatten)]
    fetching: Fetching,
    /// Look at the owner and mode of what a symbolic link points to.
    #[arg(default)]
    follow_symlinks: bool,
    /// Further variables for the template.
    #[arg(extra)]
    extra: Map,
}

impl<const LISTS_CHANGES: bool> Function for CheckManaged<LISTS_CHANGES> {
    fn call(self, cx: &Call) -> Result<Value> {
        self.question.answer(cx, LISTS_CHANGES)
    }
}

impl Question {
    fn answer(&self, cx: &Call, lists_changes: bool) -> Result<Value> {
        let Self { name, source, template, context, saltenv, fetching, extra, .. } = self;
        let content = match &self.contents {
            Some(text) => Some(Content::Bytes(text.as_bytes().into())),
            None => {
                match source.fetch(
                    fetcher(cx, saltenv),
                    name.text(),
                    (template, context),
                    (fetching, extra),
                ) {
                    Ok(fetched) => fetched.map(|(_, content)| content),
                    Err(error) => return Ok(list![false, error.to_string()].into()),
                }
            }
        };
        let changes = source.rights.compare(cx, name, content, self.follow_symlinks)?;
        let lines: String =
            changes.entries().iter().map(|(key, to)| format!("\n{key}: {to}")).collect();
        Ok(match lines.is_empty() {
            _ if lists_changes => changes.into(),
            true => list![true, format!("{name} is as it should be")].into(),
            false => list![(), format!("{name} would change:{lines}")].into(),
        })
    }
}

/// A source as `file.get_managed` has left it.
#[derive(Arguments)]
struct Fetched {
    /// The source, which is read if there is no copy.
    source: Option<Str>,
    /// The `hash_type` and `hsum` that the content must have.
    source_sum: OrBlank<Map>,
    #[arg(flatten)]
    rights: Rights,
    /// The environment of `salt://` addresses.
    saltenv: Option<Str>,
}

impl Fetched {
    /// Returns the first of `contents`, the copy and the source that is given.
    fn content(
        &self,
        cx: &Call,
        (contents, copy): (&Option<Str>, &Option<Str>),
        (skip_verify, verify_tls): (bool, bool),
    ) -> Result<Option<Content>> {
        if let Some(text) = contents {
            return Ok(Some(Content::Bytes(text.as_bytes().into())));
        }
        let Some(source) = given(copy).or(given(&self.source)) else { return Ok(None) };
        let (fetcher, sum) = (fetcher(cx, &self.saltenv), self.source_sum.0.as_ref());
        let hex = sum.and_then(|sum| sum.get("hsum")).filter(|_| !skip_verify);
        let checksum = hex.map(|hex| Checksum::parse(&hex.to_str())).transpose()?;
        let origin = fetcher.origin(source)?;
        if matches!(origin, Origin::Web(_)) && checksum.is_none() && !skip_verify {
            return Err(
                error!("there is no hash to check {origin} against").hint("set `source_sum`")
            );
        }
        let how = Download { checksum, use_etag: skip_verify, verify_tls, signature: None };
        Ok(Some(Content::File(fetcher.verified(&origin, &how)?)))
    }
}

/// Return how a file differs from what `file.get_managed` has fetched, and from an owner and mode.
#[derive(Arguments)]
pub struct CheckFileMeta {
    /// The absolute path of the file.
    name: UserPath,
    /// The local copy of the source. Without a `source_sum`, neither is compared.
    sfn: Option<Str>,
    #[arg(flatten)]
    fetched: Fetched,
    /// The content, in place of a source.
    contents: Option<Str>,
    /// Check the server's TLS certificate.
    #[arg(default = true)]
    verify_ssl: bool,
    /// Look at the owner and mode of what a symbolic link points to.
    #[arg(default)]
    follow_symlinks: bool,
}

impl Function for CheckFileMeta {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { name, sfn, fetched, contents, verify_ssl, follow_symlinks } = self;
        let has_sum = fetched.source_sum.0.as_ref().is_some_and(|sum| sum.contains("hsum"));
        let content = (has_sum || contents.is_some())
            .then(|| fetched.content(cx, (&contents, &sfn), (false, verify_ssl)));
        let content = content.transpose()?.flatten();
        Ok(fetched.rights.compare(cx, &name, content, follow_symlinks)?.into())
    }
}

/// Give a file what `file.get_managed` has fetched, and an owner and mode. Returns a state's result.
#[derive(Arguments)]
pub struct ManageFile {
    /// The absolute path of the file.
    name: UserPath,
    /// The local copy of the source. A template that was rendered into the cache is removed afterwards.
    sfn: Option<Str>,
    /// The result so far, which is added to.
    ret: OrBlank<Map>,
    #[arg(flatten)]
    fetched: Fetched,
    /// `minion` keeps the replaced version, as for `file.managed`.
    backup: Option<Value>,
    /// Make the folders above the file.
    #[arg(default)]
    makedirs: bool,
    /// Not needed, since `file.get_managed` renders the source.
    #[arg(name = "template")]
    _engine: Option<Value>,
    /// Show a diff. A file that only its owner may read shows only a count of lines.
    #[arg(default = true)]
    show_changes: bool,
    /// The content, in place of a source.
    contents: Option<Str>,
    /// The mode of the folders that are made.
    dir_mode: OrBlank<Mode>,
    /// Write to what a symbolic link points to. Otherwise the link is replaced with a file.
    #[arg(default = true)]
    follow_symlinks: bool,
    /// Take the source whatever it hashes to.
    #[arg(default)]
    skip_verify: bool,
    /// Check the server's TLS certificate.
    #[arg(default = true)]
    verify_ssl: bool,
}

impl ManageFile {
    fn write(&self, cx: &Call) -> Result<Map> {
        let (name, rights, host) = (&self.name, &self.fetched.rights, cx.host_mut()?);
        let trust = (self.skip_verify, self.verify_ssl);
        let wanted = match self.fetched.content(cx, (&self.contents, &self.sfn), trust)? {
            None => Wanted::Anything,
            Some(Content::Bytes(bytes)) => Wanted::Inline(bytes),
            Some(file) => Wanted::Sourced(file),
        };
        let writing = Writing {
            backup: self.backup.clone(),
            show_changes: self.show_changes,
            follow_symlinks: self.follow_symlinks,
            ..Reader::parse(Args::new())?
        };
        let placement = Placement {
            path: name,
            writing: &writing,
            permissions: rights.permissions(),
            makedirs: self.makedirs,
            dir_mode: self.dir_mode.0,
            is_mended: false,
        };
        let (found, hides) = (Found::at(&host, name)?, rights.hides(cx, name));
        let (_, work) = placement.compare(cx, &host, found, wanted)?.into_parts();
        let done = work.map(|work| placement.write(work, cx, None, &host)).transpose()?;
        let changes = done.map(|outcome| outcome.changes).unwrap_or_default();
        if let Some(diff) = changes.get("diff").filter(|_| hides) {
            changes.insert("diff", summary_of_diff(&diff));
        }
        if let Some(flags) = &rights.attrs.0
            && let Some(change) = flags.enforce(&host, name)?
        {
            changes.insert("attrs", change);
        }
        Ok(changes)
    }
}

impl Function for ManageFile {
    fn call(self, cx: &Call) -> Result<Value> {
        let (name, written, cache) = (&self.name, self.write(cx), cx.cache_folder());
        let copy = PathBuf::from(given(&self.sfn).unwrap_or_default());
        if copy.file_name().is_some() && copy.parent() == Some(&cache.root().join(RENDERED)) {
            cache.remove(copy)?;
        }
        let changes = Map::new();
        let result = map! { "name" => name.text(), "changes" => (), "result" => true };
        result.update(&self.ret.0.unwrap_or_default());
        if let Some(Value::Map(earlier)) = result.insert("changes", changes.clone()) {
            changes.update(&earlier);
        }
        let comment = match written {
            Ok(made) if made.is_empty() => format!("{name} is as it should be"),
            Ok(made) => {
                changes.update(&made);
                format!("{name} was written")
            }
            Err(error) => {
                result.insert("result", false);
                error.to_string()
            }
        };
        result.insert("comment", comment);
        Ok(result.into())
    }
}
