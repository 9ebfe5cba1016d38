use salar_data::{Arguments, Map, Prerequisite, Result, Str, Value, bail, error, keypath};
use salar_engine::{Outcome, Plan, State, Step, Target, Verdict};
use salar_host::HostMut;

use super::content::spell;
use super::encoding::{Encode, split_lines};
use super::flags::Flags;
use super::path::UserPath;
use super::permissions::{FileMode, Mode};
use super::placement::{self, Found, Placement, Wanted};
use super::sourcing::{Sourced, Sourcing};
use super::triviality::Triviality;
use crate::fetch::Fetcher;

/// Keep a file's content, owner and mode.
///
/// The content comes from a `source` or from one of the `contents` arguments. With neither, only
/// the file's presence and permissions are managed.
#[derive(Arguments)]
pub struct Managed {
    /// The absolute path of the file.
    name: UserPath,
    /// A `salt://`, `file://` or HTTP(S) address, or a local path. In a list, the first one that
    /// exists is taken.
    source: Option<Value>,
    #[arg(flatten)]
    inline: Inline,
    /// The mode, such as `'0644'`, or `keep` for that of the source.
    mode: Option<FileMode>,
    /// The letters of the attributes that `chattr` sets, such as `i`. Others are cleared.
    attrs: Option<Flags>,
    /// Make the folders above the file.
    #[arg(default, alias = "make_dirs")]
    makedirs: bool,
    /// The mode of those folders. By default it follows `mode`.
    #[arg(alias = "dirmode")]
    dir_mode: Option<Mode>,
    #[arg(flatten)]
    triviality: Triviality,
    #[arg(flatten)]
    sourcing: Sourcing,
}

#[derive(Arguments)]
struct Inline {
    /// The content: text, or a list of lines.
    #[arg(text)]
    contents: Option<Value>,
    /// The pillar key that holds the content, or a list of keys.
    contents_pillar: Option<Value>,
    /// The grain that holds the content, or a list of grains.
    contents_grains: Option<Value>,
    /// End the content with a line break.
    #[arg(default = true)]
    contents_newline: bool,
    /// What separates the parts of a pillar key or a grain.
    #[arg(default = ":")]
    contents_delimiter: Str,
    /// Accept empty content.
    #[arg(default = true)]
    allow_empty: bool,
    #[arg(flatten)]
    encode: Encode,
}

/// `Work` is what must be done to the file, and afterwards about its source.
pub struct Work {
    file: Option<placement::Work>,
    sourced: Sourced,
    is_trivial: bool,
}

impl State for Managed {
    type Work = Work;
    const KEEPS: &'static [&'static str] = &["check_cmd"];

    fn target(&self) -> Target<'_> {
        Target::Itself(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let source = self.source.as_ref().filter(|source| source.is_truthy());
        let contents = self.inline.value(cx)?;
        if contents.is_some() && source.is_some() {
            bail!(
                "`source` cannot be combined with `contents`, `contents_pillar` or `contents_grains`"
            );
        }
        if contents.is_some() && matches!(self.mode, Some(FileMode::Keep)) {
            bail!("`mode: keep` needs a `source` to take the mode from");
        }
        if !self.sourcing.writing.create && !cx.host.is_file(&self.name) {
            return Ok(self.name.unchanged("is not there, and `create` is off"));
        }
        let found = Found::at(cx.host, &self.name)?;
        let mut placement = self.placement();
        let (wanted, sourced) = match (contents, source) {
            _ if found.file.is_some() && !self.sourcing.replace => {
                (Wanted::Anything, Sourced::default())
            }
            (Some(contents), _) => (Wanted::Inline(self.bytes(cx, &contents)?), Sourced::default()),
            (_, Some(source)) => {
                let fetched = self.sourcing.fetch(cx, source, &mut placement, self.mode, &found);
                fetched.map_err(|error| cx.blame("source", error))?
            }
            (None, None) => (Wanted::Anything, Sourced::default()),
        };
        let is_new = found.file.is_none();
        let (mut preview, file) = placement.check(cx, found, wanted)?.into_parts();
        if let Some(flags) = self.attrs.as_ref().filter(|_| !is_new)
            && flags.drift(cx.host, &self.name)?.is_some()
        {
            preview.changes.insert("attrs", flags.letters());
            preview = self.name.pending("would be updated", preview.changes);
        }
        if preview.result != Verdict::Pending {
            self.sourcing.release(cx, sourced)?;
            return Ok(Plan::settled(preview));
        }
        let is_trivial = self.triviality.covers(&preview.changes);
        preview.inconsequential = is_trivial;
        let plan = Plan::change(Work { file, sourced, is_trivial }, preview);
        Ok(plan.creates(Prerequisite::path(&self.name)))
    }

    fn apply(&self, work: Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let Work { file, sourced, is_trivial } = work;
        if let Some(mismatch) = sourced.mismatch {
            return Err(cx.blame("source_hash", mismatch));
        }
        let placed = file.map(|file| self.placement().apply(file, cx, host)).transpose();
        self.sourcing.release(cx, sourced)?;
        let mut outcome = placed?.unwrap_or_else(|| self.name.done("was updated", Map::new()));
        if let Some(flags) = &self.attrs
            && let Some(change) = flags.enforce(host, &self.name)?
        {
            outcome.changes.insert("attrs", change);
        }
        outcome.inconsequential = is_trivial;
        Ok(outcome)
    }

    fn lint(&self, cx: &Step) -> Result<()> {
        if let Some(contents) = self.inline.value(cx)? {
            self.bytes(cx, &contents)?;
        }
        let Some(source) = self.source.as_ref().filter(|source| source.is_truthy()) else {
            return Ok(());
        };
        self.sourcing.lint(cx, source, &self.placement()).map_err(|error| cx.blame("source", error))
    }

    fn uses(&self, _: &str) -> bool {
        self.source.is_some() && self.sourcing.engine().is_some()
    }

    fn expects(&self, extra: &str, cx: &Step) -> bool {
        let sources = self.source.clone().unwrap_or_default().one_or_many();
        Fetcher::for_state(cx).has_variable(sources.iter().filter_map(Value::as_str), extra)
    }
}

impl Managed {
    fn placement(&self) -> Placement<'_> {
        let placement = self.sourcing.placement(&self.name, self.mode);
        Placement { makedirs: self.makedirs, dir_mode: self.dir_mode, ..placement }
    }

    fn bytes(&self, cx: &Step, contents: &Value) -> Result<Vec<u8>> {
        let engine = self.sourcing.engine();
        let parts = match contents {
            Value::Bytes(bytes) => match str::from_utf8(bytes) {
                Ok(text) => vec![text.into()],
                Err(_) if engine.is_some() => bail!("binary content cannot be a template"),
                Err(_) => return Ok(bytes.to_vec()),
            },
            other => other.one_or_many(),
        };
        if parts.is_empty() {
            bail!("the content is an empty list; write `contents: ''` for an empty file");
        }
        let mut text = String::new();
        for part in parts {
            text.extend(split_lines(&spell(&part)?).flat_map(|line| [line, "\n"]));
        }
        if !self.inline.contents_newline {
            text.truncate(text.trim_end_matches('\n').len());
        }
        if let Some(engine) = engine {
            let variables = self.sourcing.variables.over(Map::new());
            let name = format!("the contents of {}", self.name);
            text = Fetcher::for_state(cx).render_text(&text, &name, &engine, variables)?;
        }
        self.inline.encode.bytes(text)
    }
}

impl Inline {
    fn value(&self, cx: &Step) -> Result<Option<Value>> {
        let value = match (&self.contents, &self.contents_pillar, &self.contents_grains) {
            (None, None, None) => return Ok(None),
            (Some(contents), None, None) => contents.clone(),
            (None, Some(keys), None) => self.look_up(cx, "pillar", cx.pillar()?, keys)?,
            (None, None, Some(keys)) => self.look_up(cx, "grains", cx.grains()?, keys)?,
            _ => bail!("give only one of `contents`, `contents_pillar` and `contents_grains`"),
        };
        if !self.allow_empty && !value.is_truthy() {
            bail!("the content is empty, and `allow_empty` is off");
        }
        Ok(Some(value).filter(|value| !value.is_none()))
    }

    fn look_up(&self, cx: &Step, what: &str, data: Map, keys: &Value) -> Result<Value> {
        let data = Value::from(data);
        let get = |key: &Value| {
            keypath::get(&data, &key.to_str(), &self.contents_delimiter).ok_or_else(|| {
                cx.blame(&format!("contents_{what}"), error!("there is no `{key}` in the {what}"))
            })
        };
        let Some(keys) = keys.as_list() else { return get(keys) };
        let texts = keys.to_vec().into_iter().map(|key| Ok(get(&key)?.to_string()));
        Ok(texts.collect::<Result<Vec<_>>>()?.join("\n").into())
    }
}
