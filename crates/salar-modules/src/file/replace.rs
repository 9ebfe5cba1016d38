use salar_data::regex::{self, Flags, Pattern};
use salar_data::{Arguments, FromValue, Result, Str, Value, bail, error};
use salar_engine::{Call, Function, Outcome, Plan, State, Step, Target};
use salar_host::{Host, HostMut};

use super::document::{Backup, Document, Edit, Revision};
use super::encoding::Encoding;
use super::path::UserPath;
use super::substitution::Substitution;
use crate::support::text::end_line;

/// The keywords with which an author decides for themselves when the state runs.
const GUARDS: [&str; 5] = ["unless", "onlyif", "creates", "onchanges", "onchanges_any"];

/// Replace what a regular expression matches in a file.
///
/// A match that is the work of an earlier run is left as it is, unless the state has a guard such
/// as `unless` to tell when it should run.
#[derive(Arguments)]
pub struct Replace {
    /// The absolute path of the file.
    name: UserPath,
    #[arg(flatten)]
    replacing: Replacing,
}

/// Replace what a regular expression matches in a file, and return the diff.
#[derive(Arguments)]
#[arg(inert(
    preserve_inode = "a file with several names keeps its inode; any other is replaced atomically"
))]
pub struct ReplaceFunction {
    /// The file.
    path: UserPath,
    #[arg(flatten)]
    replacing: Replacing,
    /// Only return the diff.
    #[arg(default)]
    dry_run: bool,
    /// Only return whether the pattern matches.
    #[arg(default)]
    search_only: bool,
}

#[derive(Arguments)]
struct Replacing {
    /// A regular expression, in Python's syntax.
    pattern: Str,
    /// What replaces each match. `\1` and `\g<name>` stand for its groups.
    repl: Str,
    /// How many matches to replace; 0 replaces all.
    #[arg(default)]
    count: usize,
    /// Flags of Python's `re`, such as `[IGNORECASE, MULTILINE]`, or their sum. 8 is `MULTILINE`.
    #[arg(default = 8)]
    flags: RegexFlags,
    /// Has no effect: the pattern always sees the whole file.
    #[arg(name = "bufsize")]
    _bufsize: Option<Value>,
    /// Add a line at the end when nothing matches.
    #[arg(default)]
    append_if_not_found: bool,
    /// Add a line at the start when nothing matches.
    #[arg(default)]
    prepend_if_not_found: bool,
    /// That line, if it is not `repl`.
    not_found_content: Option<Str>,
    /// Keep the old file under this suffix, or `False` to keep none.
    #[arg(default = ".bak")]
    backup: Backup,
    /// Show a diff. By default, a file that only its owner may read shows only a count of lines.
    show_changes: Option<bool>,
    /// Succeed when the file does not exist.
    #[arg(default)]
    ignore_if_missing: bool,
    /// Take backslashes in `repl` as they are.
    #[arg(default)]
    backslash_literal: bool,
    /// The file's encoding, where it cannot be told from its content.
    encoding: Option<Encoding>,
}

/// `RegexFlags` are the `flags` argument of a regular expression.
pub struct RegexFlags(pub Flags);

impl FromValue for RegexFlags {
    const KIND: &'static str = "flags";

    fn from_value(value: Value) -> Result<Self> {
        if value.as_int().is_some() {
            return Ok(Self(Flags::from_bits(u32::from_value(value)?)));
        }
        let names = Vec::<Str>::from_value(value)?;
        names.iter().try_fold(Flags::NONE, |all, name| Ok(all | Flags::named(name)?)).map(Self)
    }
}

/// Tells whether the text has a match. Salt searches a file's bytes, where `\w` and its like know
/// only ASCII.
pub fn search(text: &str, pattern: &str, flags: Flags) -> Result<bool> {
    Pattern::new(pattern, flags | Flags::ASCII)?.is_found(text)
}

impl Replacing {
    fn flags(&self) -> Flags {
        self.flags.0 | Flags::ASCII.when(self.encoding.is_none())
    }

    /// Opens the file. Returns `None` when it is missing and may be.
    fn open(&self, host: &Host, path: &UserPath) -> Result<Option<Document>> {
        let Some(mut document) = Document::find(host, path, self.encoding)? else {
            return if self.ignore_if_missing { Ok(None) } else { Err(path.absent()) };
        };
        document.expose_line_ends_to(&self.pattern);
        Ok(Some(document))
    }

    /// Returns the edit to make. With `settles`, the next run finds nothing left to do.
    fn edit(&self, document: Document, settles: bool) -> Result<Option<Edit>> {
        if self.append_if_not_found && self.prepend_if_not_found {
            bail!("give only one of `append_if_not_found` and `prepend_if_not_found`");
        }
        let literal = self.backslash_literal.then(|| self.repl.replace('\\', "\\\\"));
        let repl = literal.as_deref().unwrap_or(&self.repl);
        let substitution = Substitution::new(&self.pattern, self.flags(), repl, self.count)?;
        let substitute = if settles { Substitution::settle } else { Substitution::apply };
        let (mut text, matches) = substitute(&substitution, &document.text)?;
        if !self.append_if_not_found && !self.prepend_if_not_found {
            return document.revise(text);
        }
        // Where the replacement has left no match, the next run would add the line.
        let is_revised = settles && text != document.text;
        let is_found = matches > 0 && (!is_revised || substitution.pattern.is_found(&text)?);
        if !is_found && let Some(line) = self.lacking_line(&substitution, &text, matches)? {
            if self.prepend_if_not_found {
                text = format!("{line}\n{text}");
            } else {
                end_line(&mut text);
                text.extend([&line, "\n"]);
            }
            if settles {
                (text, _) = substitution.settle(&text)?;
            }
        }
        document.revise(text)
    }

    /// Returns the line to add to a text that has no match, unless the text has it.
    fn lacking_line(
        &self,
        substitution: &Substitution,
        text: &str,
        matches: usize,
    ) -> Result<Option<String>> {
        let given = self.not_found_content.as_ref().filter(|line| !line.is_empty());
        let line = given.map(|line| line.to_string()).or_else(|| substitution.text_without_match());
        // Salt adds `repl` as it is written, with its escapes unread.
        let spellings = [line.as_deref(), Some(given.unwrap_or(&self.repl).as_str())];
        let flags =
            Flags::MULTILINE | Flags::IGNORECASE.when(self.flags.0.contains(Flags::IGNORECASE));
        for spelling in spellings.into_iter().flatten() {
            let escaped = regex::escape(spelling.trim_end_matches(['\r', '\n']));
            if search(text, &format!("^{escaped}\r?$"), flags)? {
                return Ok(None);
            }
        }
        if substitution.has_replacement(text)? {
            return Ok(None);
        }
        if line.is_none() && matches == 0 {
            return Err(error!("nothing matches, so the groups that `repl` names have no text")
                .hint("give the line to add as `not_found_content`"));
        }
        // An empty `not_found_content` asks for no text.
        let is_declined = self.not_found_content.as_ref().is_some_and(|line| line.is_empty());
        Ok(line.filter(|_| !is_declined))
    }

    /// Saves the edit and its backup. A link gets a backup too: a link to the backup of its target.
    fn save(&self, host: &HostMut, edit: &Edit) -> Result<()> {
        edit.save(host, &self.backup)?;
        let path = &edit.document.path;
        match (&self.backup.0, host.read_link(path)?) {
            (Some(suffix), Some(target)) => {
                host.symlink(format!("{}{suffix}", target.display()), format!("{path}{suffix}"))
            }
            _ => Ok(()),
        }
    }
}

impl State for Replace {
    type Work = Revision;
    const EDITS: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Revision>> {
        let Self { name, replacing } = self;
        let Some(document) = replacing.open(cx.host, name.absolute()?)? else {
            return Ok(name.unchanged("is not there, and `ignore_if_missing` is on"));
        };
        let is_guarded = GUARDS.iter().any(|guard| cx.chunk.low.contains(guard));
        let edit = replacing.edit(document, !is_guarded)?;
        Ok(Revision::plan(name, edit, |edit| edit.summary(replacing.show_changes)))
    }

    fn apply(&self, work: Revision, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.replacing.save(host, &work.edit)?;
        Ok(self.name.done("was edited", work.changes))
    }
}

impl Function for ReplaceFunction {
    fn call(self, cx: &Call) -> Result<Value> {
        let replacing = &self.replacing;
        let Some(document) = replacing.open(cx.host, &self.path)? else {
            return Ok(false.into());
        };
        if self.search_only {
            let pattern = Pattern::new(&replacing.pattern, replacing.flags())?;
            return pattern.is_found(&document.text).map(Value::from);
        }
        let Some(edit) = replacing.edit(document, false)? else {
            return Ok(if replacing.show_changes != Some(false) {
                "".into()
            } else {
                false.into()
            });
        };
        if !self.dry_run {
            replacing.save(&cx.host_mut()?, &edit)?;
        }
        Ok(edit.returned(cx, replacing.show_changes))
    }
}
