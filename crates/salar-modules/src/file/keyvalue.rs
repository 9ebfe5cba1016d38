use salar_data::{Map, Prerequisite, Result, Str, Value, bail};
use salar_engine::{Arguments, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::document::{Backup, Document, Revision};
use super::path::UserPath;
use crate::machine::end_line;

/// Keep the values of keys in a file of `key=value` lines.
#[derive(Arguments)]
#[arg(refuse(search_only = "Salt edits the file in spite of it; use a dry run"))]
pub struct Keyvalue {
    /// The path of the file.
    name: UserPath,
    /// One key.
    key: Option<Str>,
    /// Its value.
    value: Option<Value>,
    /// Several keys and their values.
    key_values: Option<Map>,
    /// What stands between a key and its value, with any spaces.
    #[arg(default = "=")]
    separator: Str,
    /// Add a key that is not there at the end.
    #[arg(default)]
    append_if_not_found: bool,
    /// Add a key that is not there at the start.
    #[arg(default)]
    prepend_if_not_found: bool,
    /// Show a diff. Turn it off for secrets.
    #[arg(default = true)]
    show_changes: bool,
    /// Succeed when the file does not exist.
    #[arg(default)]
    ignore_if_missing: bool,
    /// How many lines each key may have. Further ones are removed; -1 allows any number.
    #[arg(default = 1)]
    count: i64,
    /// The characters that may comment a key out, such as `'# '`. Such a line is brought back.
    uncomment: Option<Str>,
    /// Find keys in any case.
    #[arg(default)]
    key_ignore_case: bool,
    /// Accept values in any case.
    #[arg(default)]
    value_ignore_case: bool,
    /// Create the file, with the keys, if it is not there.
    #[arg(default)]
    create_if_missing: bool,
    /// Remove every line that does not start with one of the keys.
    #[arg(default)]
    prune: bool,
}

struct Setting {
    key: Str,
    value: Value,
    /// How many more lines it may have; negative for any number.
    quota: i64,
}

/// The new text, and the lines of Salt's own form of diff.
#[derive(Default)]
struct Draft {
    text: String,
    diff: Vec<String>,
}

impl State for Keyvalue {
    type Work = Revision;

    fn check(&self, cx: &Step) -> Result<Plan<Revision>> {
        let (name, mut settings) = (&self.name, self.settings()?);
        let is_split = |it: &&Setting| format!("{}{}", it.key, it.value).trim_end().contains('\n');
        if let Some(setting) = settings.iter().find(is_split) {
            bail!("`{}` and its value must be one line", setting.key);
        }
        let document = Document::open_or_new(cx.host, name)?;
        match document.is_new() && !self.create_if_missing {
            true if self.ignore_if_missing => {
                return Ok(name.unchanged("is not there, and `ignore_if_missing` is on"));
            }
            true => return Err(name.absent()),
            false => {}
        }
        let (mut draft, mut pruned) = (Draft::default(), Vec::new());
        for line in document.text.split_inclusive('\n') {
            let bare = match &self.uncomment {
                Some(marks) => line.trim_start_matches(|c| marks.contains(c)),
                None => line.trim_start(),
            };
            let folded = fold(bare, self.key_ignore_case);
            let starts = |it: &Setting| folded.starts_with(&fold(&it.key, self.key_ignore_case));
            if self.prune && !settings.iter().any(starts) {
                pruned.push(line);
            } else {
                self.revise(line, bare, &mut settings, &mut draft);
            }
        }
        self.add_lacking(&settings, document.is_new(), &mut draft);
        for line in pruned {
            draft.diff.insert(draft.diff.len().min(1), format!("- {line}"));
        }
        let Some(edit) = document.revise(draft.text)? else {
            return Ok(name.unchanged("is as it should be"));
        };
        let changes: Map =
            self.show_changes.then(|| ("diff", draft.diff.concat())).into_iter().collect();
        let preview = name.pending("would be edited", changes.clone());
        Ok(Plan::change(Revision { edit, changes }, preview).creates(Prerequisite::path(name)))
    }

    fn apply(&self, work: Revision, _: &Step, host: &HostMut) -> Result<Outcome> {
        work.apply(host, &Backup::default())
    }
}

impl Keyvalue {
    fn settings(&self) -> Result<Vec<Setting>> {
        let setting =
            |key: Str, value: &Value| Setting { key, value: value.clone(), quota: self.count };
        match (self.key.clone().zip(self.value.as_ref()), &self.key_values) {
            _ if self.separator.is_empty() => bail!("`separator` is empty"),
            (Some((key, value)), None) => Ok(vec![setting(key, value)]),
            (None, Some(map)) if !map.is_empty() => {
                Ok(map.entries().iter().map(|(key, value)| setting(key.to_str(), value)).collect())
            }
            _ => bail!("give either `key` and `value`, or `key_values`"),
        }
    }

    /// Keeps, rewrites or drops one line. `bare` is the line without its margin or comment mark.
    fn revise(&self, line: &str, bare: &str, settings: &mut [Setting], draft: &mut Draft) {
        let found = bare.split_once(self.separator.as_str()).and_then(|(key, value)| {
            let folded = fold(key, self.key_ignore_case);
            let is_it = |it: &&mut Setting| fold(&it.key, self.key_ignore_case) == folded;
            Some((settings.iter_mut().find(is_it)?, key, value))
        });
        let Some((setting, key, value)) = found else { return draft.text.push_str(line) };
        let wanted = setting.value.to_str();
        let stays = if bare.len() < line.len() {
            setting.quota <= 0
        } else {
            let [now, wanted] = [value, &wanted].map(|it| fold(it.trim(), self.value_ignore_case));
            setting.quota != 0 && now == wanted
        };
        if stays {
            draft.text += line;
        } else {
            draft.diff.push(format!("- {line}"));
        }
        if !stays && setting.quota != 0 {
            let new = format!("{key}{}{wanted}", self.separator);
            draft.text.extend([&new, "\n"]);
            draft.diff.push(match &setting.value {
                Value::Str(_) => format!("+ {new}\n"),
                other => format!("+ {} (from {} type)\n", new.trim_end(), other.type_name()),
            });
        }
        if setting.quota > 0 {
            setting.quota -= 1;
        }
    }

    fn add_lacking(&self, settings: &[Setting], is_new: bool, draft: &mut Draft) {
        let lacking = settings.iter().filter(|setting| setting.quota > 0);
        let mut lines: Vec<_> =
            lacking.map(|it| format!("{}{}{}\n", it.key, self.separator, it.value)).collect();
        let added =
            |lines: &[String]| lines.iter().map(|line| format!("+ {line}")).collect::<Vec<_>>();
        if lines.is_empty() {
            return;
        }
        if self.append_if_not_found || is_new {
            end_line(&mut draft.text);
            draft.text += &lines.concat();
            draft.diff.extend(
                [vec!["- <EOF>\n".into()], added(&lines), vec!["+ <EOF>\n".into()]].concat(),
            );
        } else if self.prepend_if_not_found {
            lines.reverse();
            draft.text.insert_str(0, &lines.concat());
            draft.diff.splice(0..0, [vec!["  <SOF>\n".into()], added(&lines)].concat());
        }
    }
}

fn fold(text: &str, ignore_case: bool) -> String {
    if ignore_case { text.to_lowercase() } else { text.into() }
}
