use salar_data::{Arguments, Map, Prerequisite, Result, Str, Value, bail, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::content::HIDDEN;
use super::document::{Backup, Document, Revision};
use super::path::UserPath;
use super::words::ends_whole;
use crate::support::text::end_line;

const BLANKS: [char; 2] = [' ', '\t'];
/// The highest `count`, since a key is added until it has that many lines.
const MOST_LINES: i64 = 1_000_000;

/// Keep the values of keys in a file of `key=value` lines.
#[derive(Arguments)]
#[arg(refuse(search_only = "Salt edits the file in spite of it; use a dry run"))]
pub struct Keyvalue {
    /// The path of the file.
    name: UserPath,
    /// One key.
    key: Option<Str>,
    /// Its value.
    #[arg(text)]
    value: Option<Value>,
    /// Several keys and their values.
    #[arg(text)]
    key_values: Option<Map>,
    /// What to write between a key and its value. A line may have other spaces around it.
    #[arg(default = "=")]
    separator: Str,
    /// Add a key that is not there at the end.
    #[arg(default)]
    append_if_not_found: bool,
    /// Add a key that is not there at the start.
    #[arg(default)]
    prepend_if_not_found: bool,
    /// Show a diff. Unless this is given, a file that only its owner may read shows only a count of lines.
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
    /// The most prominent kind of line that the file has for the key.
    best: Option<Standing>,
    /// A line of the new text has the key.
    is_set: bool,
}

/// A `Standing` says how prominent a line is, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Commented,
    Indented,
    Flush,
}

/// A line that has one of the keys, in its parts.
struct Assignment<'a> {
    /// The index of the key's setting.
    setting: usize,
    standing: Standing,
    margin: &'a str,
    key: &'a str,
    /// The separator, with the spaces that the line is to keep around it.
    separator: &'a str,
    value: &'a str,
}

/// The new text, and the lines of Salt's own form of diff.
#[derive(Default)]
struct Draft {
    text: String,
    diff: Vec<String>,
}

impl State for Keyvalue {
    type Work = Revision;
    const EDITS: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Revision>> {
        let (name, mut settings) = (&self.name, self.settings()?);
        let is_split = |it: &&Setting| format!("{}{}", it.key, it.value).trim_end().contains('\n');
        if let Some(setting) = settings.iter().find(is_split) {
            bail!("`{}` and its value must be one line", setting.key);
        }
        let mut document = Document::open_or_new(cx.host, name)?;
        if document.is_new() && !self.create_if_missing {
            if self.ignore_if_missing {
                return Ok(name.unchanged("is not there, and `ignore_if_missing` is on"));
            }
            return Err(name.absent());
        }
        document.split_at_any_line_end();
        let lines = document.text.split_inclusive('\n');
        let lines: Vec<_> = lines.map(|line| (line, self.assignment(line, &settings))).collect();
        for found in lines.iter().filter_map(|(_, found)| found.as_ref()) {
            let best = &mut settings[found.setting].best;
            *best = (*best).max(Some(found.standing));
        }
        for (index, setting) in settings.iter_mut().enumerate() {
            let found = lines.iter().filter_map(|(_, found)| found.as_ref());
            self.allow_respellings(found.filter(|found| found.setting == index), setting);
        }
        let mut draft = Draft::default();
        let mut pruned = Vec::new();
        for (line, found) in lines {
            match found {
                Some(found) => self.revise(line, &found, &mut settings[found.setting], &mut draft),
                None if self.prune && !self.starts_with_key(line, &settings) => pruned.push(line),
                None => draft.text += line,
            }
        }
        self.add_lacking(&settings, document.is_new(), &mut draft);
        for line in pruned {
            draft.diff.insert(draft.diff.len().min(1), format!("- {line}"));
        }
        let Some(edit) = document.revise(draft.text)? else {
            return Ok(name.unchanged("is as it should be"));
        };
        let diff = if self.show_changes { draft.diff.concat() } else { HIDDEN.into() };
        let changes = map! { "diff" => diff };
        let preview = name.pending("would be edited", changes.clone());
        Ok(Plan::change(Revision { edit, changes }, preview).creates(Prerequisite::path(name)))
    }

    fn apply(&self, work: Revision, _: &Step, host: &HostMut) -> Result<Outcome> {
        work.apply(host, &Backup::default())
    }
}

impl Keyvalue {
    fn settings(&self) -> Result<Vec<Setting>> {
        let setting = |key: Str, value: &Value| Setting {
            key,
            value: value.clone(),
            quota: self.count,
            best: None,
            is_set: false,
        };
        match (self.key.clone().zip(self.value.as_ref()), &self.key_values) {
            _ if self.separator.is_empty() => bail!("`separator` is empty"),
            _ if self.count > MOST_LINES => {
                bail!("`count` is above {MOST_LINES}; -1 allows any number")
            }
            (Some((key, value)), None) => Ok(vec![setting(key, value)]),
            (None, Some(map)) if !map.is_empty() => {
                Ok(map.entries().iter().map(|(key, value)| setting(key.to_str(), value)).collect())
            }
            _ => bail!("give either `key` and `value`, or `key_values`"),
        }
    }

    /// Returns the line without its margin, and without a comment mark that `uncomment` names.
    fn bare<'a>(&self, line: &'a str) -> &'a str {
        let line = line.trim_start_matches(BLANKS);
        line.trim_start_matches(|c| self.uncomment.as_ref().is_some_and(|marks| marks.contains(c)))
    }

    /// Returns `key` as `text` spells it, if `text` starts with it.
    fn key_at<'a>(&self, text: &'a str, key: &str) -> Option<&'a str> {
        let key = key.trim();
        let start = text.get(..key.len())?;
        let is_folded = self.key_ignore_case && start.to_lowercase() == key.to_lowercase();
        (start == key || is_folded).then_some(start)
    }

    fn starts_with_key(&self, line: &str, settings: &[Setting]) -> bool {
        let bare = self.bare(line);
        let mut keys = settings.iter().filter_map(|setting| self.key_at(bare, &setting.key));
        keys.any(|key| ends_whole(bare, 0..key.len()))
    }

    /// Returns the parts of a line that sets a key. Of `Match` and `Match User`, the longer key
    /// counts.
    fn assignment<'a>(&self, line: &'a str, settings: &[Setting]) -> Option<Assignment<'a>> {
        let unindented = line.trim_start_matches(BLANKS);
        let margin = &line[..line.len() - unindented.len()];
        let live = if margin.is_empty() { Standing::Flush } else { Standing::Indented };
        let readings = [(unindented, live), (self.bare(line), Standing::Commented)];
        readings.into_iter().find_map(|(text, standing)| {
            let found = settings.iter().enumerate().filter_map(|(setting, wanted)| {
                let key = self.key_at(text, &wanted.key)?;
                let (separator, value) = self.split_separator(&text[key.len()..])?;
                Some(Assignment { setting, standing, margin, key, separator, value })
            });
            found.max_by_key(|found| found.key.len())
        })
    }

    /// Splits what follows a key into the separator and the value.
    fn split_separator<'a>(&self, rest: &'a str) -> Option<(&'a str, &'a str)> {
        if rest.starts_with(self.separator.as_str()) {
            return Some(rest.split_at(self.separator.len()));
        }
        let value = rest.trim_start_matches(BLANKS).strip_prefix(self.separator.trim())?;
        let value = value.trim_start_matches(BLANKS);
        (value.len() < rest.len()).then(|| rest.split_at(rest.len() - value.len()))
    }

    /// Allows for the lines that only say the same with other spaces, as Salt leaves them, so that
    /// they do not use up `count`.
    fn allow_respellings<'a>(
        &self,
        found: impl Iterator<Item = &'a Assignment<'a>>,
        setting: &mut Setting,
    ) {
        let (mut lines, mut exact) = (0, 0);
        for found in found.filter(|found| found.standing != Standing::Indented) {
            if found.standing == Standing::Commented || !self.has_value(found, setting) {
                return;
            }
            lines += 1;
            exact += i64::from(found.separator == self.separator.as_str());
        }
        if exact > 0 && exact == self.count {
            setting.quota = lines;
        }
    }

    fn has_value(&self, found: &Assignment, setting: &Setting) -> bool {
        let wanted = self.value_of(setting);
        let [now, then] = [found.value, &wanted].map(|it| fold(it.trim(), self.value_ignore_case));
        now == then
    }

    /// Keeps, rewrites or drops a line that has a key.
    fn revise(&self, line: &str, found: &Assignment, setting: &mut Setting, draft: &mut Draft) {
        let is_passed_over = match found.standing {
            Standing::Flush => false,
            // Beside a line that is not indented, this one belongs to some block.
            Standing::Indented => setting.best == Some(Standing::Flush) || setting.quota == 0,
            Standing::Commented if setting.quota < 0 => {
                setting.is_set || setting.best > Some(Standing::Commented)
            }
            Standing::Commented if setting.best == Some(Standing::Indented) => true,
            Standing::Commented => {
                setting.quota == 0
                    || (setting.best == Some(Standing::Flush) && !found.margin.is_empty())
            }
        };
        if is_passed_over {
            draft.text += line;
            return;
        }
        if setting.quota == 0 {
            draft.diff.push(format!("- {line}"));
            return;
        }
        setting.is_set = true;
        setting.best =
            Some(if found.margin.is_empty() { Standing::Flush } else { Standing::Indented });
        if setting.quota > 0 {
            setting.quota -= 1;
        }
        if self.has_value(found, setting) && found.standing != Standing::Commented {
            draft.text += line;
            return;
        }
        let new = [found.margin, found.key, found.separator, &self.value_of(setting)].concat();
        draft.text.extend([&new, "\n"]);
        draft.diff.push(format!("- {line}"));
        draft.diff.push(match &setting.value {
            Value::Str(_) => format!("+ {new}\n"),
            other => format!("+ {} (from {} type)\n", new.trim_end(), other.type_name()),
        });
    }

    /// Returns a setting's value as text. With `prune` it loses its final line breaks, since they
    /// leave an empty line that `prune` would then remove.
    fn value_of(&self, setting: &Setting) -> Str {
        let value = setting.value.to_str();
        if self.prune { value.trim_end_matches('\n').into() } else { value }
    }

    fn add_lacking(&self, settings: &[Setting], is_new: bool, draft: &mut Draft) {
        let mut lines = Vec::new();
        for setting in settings {
            let lacking = usize::try_from(setting.quota).unwrap_or(usize::from(!setting.is_set));
            if lacking > 0 && setting.best != Some(Standing::Indented) {
                let line = format!("{}{}{}\n", setting.key, self.separator, self.value_of(setting));
                lines.extend(std::iter::repeat_n(line, lacking));
            }
        }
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
