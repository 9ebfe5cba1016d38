use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use salar_data::regex::{Flags, Pattern};
use salar_data::{Arguments, FromValue, Result, Str, Value, bail, error, map, time};
use salar_engine::{Outcome, Plan, State, Step, Target, Verdict};
use salar_host::{Host, HostMut, Metadata};

use super::path::{UserPath, place_of};

/// Remove the old or large files below a folder. With neither `age` nor `size`, all that match go.
#[derive(Arguments)]
pub struct Tidied {
    /// The absolute path of the folder.
    name: UserPath,
    /// Remove what is at least this many calendar days old.
    #[arg(default)]
    age: u32,
    /// Regular expressions, one of which must match at the start of a name. By default all do.
    matches: Option<Vec<Expression>>,
    /// Also remove folders, with what they hold. One that holds something excluded stays.
    #[arg(default)]
    rmdirs: bool,
    /// Remove files of at least this size: bytes, or text such as `10M`, `10MiB` or `10MB`.
    #[arg(default)]
    size: Size,
    /// Regular expressions for the names to keep.
    exclude: Vec<Expression>,
    /// Match the whole path rather than the name.
    #[arg(default)]
    full_path_match: bool,
    /// Enter links to folders.
    #[arg(default)]
    followlinks: bool,
    /// The time that gives the age: `atime`, `mtime` or `ctime`.
    #[arg(default = "atime")]
    time_comparison: Str,
    /// `OR` removes what is old or large, and `AND` what is both.
    #[arg(default = "OR")]
    age_size_logical_operator: Str,
    /// `age` or `size`, to disregard the other.
    age_size_only: Option<Str>,
    /// Also remove symbolic links.
    #[arg(default = true)]
    rmlinks: bool,
}

struct Expression(Pattern);

impl FromValue for Expression {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        Pattern::new(&Str::from_value(value)?, Flags::from_bits(0)).map(Self)
    }
}

fn any_matches(expressions: &[Expression], name: &str) -> Result<bool> {
    expressions.iter().try_fold(false, |found, it| Ok(found || it.0.match_start(name)?.is_some()))
}

#[derive(Default)]
struct Size(u64);

impl FromValue for Size {
    const KIND: &'static str = "size";

    fn from_value(value: Value) -> Result<Self> {
        let text = Str::from_value(value)?.trim().to_lowercase();
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = text[..text.len() - unit.len()].parse::<f64>().ok();
        let power = |prefix: char| "kmgtpezy".find(prefix).map(|index| index as i32 + 1);
        let factor = match unit.trim().chars().collect::<Vec<_>>()[..] {
            [] | ['b'] => Some(1.0),
            [prefix] | [prefix, 'i', 'b'] => power(prefix).map(|power| 1024f64.powi(power)),
            [prefix, 'b'] => power(prefix).map(|power| 1000f64.powi(power)),
            _ => None,
        };
        let size = number.zip(factor).map(|(number, factor)| Self((number * factor) as u64));
        size.ok_or_else(|| error!("expected a size such as 4096 or `10M`"))
    }
}

struct Search<'a> {
    state: &'a Tidied,
    host: &'a Host,
    time: fn(&Metadata) -> i64,
    /// From whether something is old enough and whether it is large enough.
    is_due: fn(bool, bool) -> bool,
    today: time::civil::Date,
    /// The folders being searched, so that a link cannot lead in a circle.
    above: Vec<(u64, u64)>,
    /// The mount points below the folder, which count as excluded.
    mounts: Vec<PathBuf>,
    due: Vec<PathBuf>,
}

impl<'a> Search<'a> {
    fn new(state: &'a Tidied, host: &'a Host) -> Result<Self> {
        let time: fn(&Metadata) -> i64 = match state.time_comparison.to_lowercase().as_str() {
            "atime" => Metadata::atime,
            "mtime" => Metadata::mtime,
            "ctime" => Metadata::ctime,
            _ => bail!("`time_comparison` is `atime`, `mtime` or `ctime`"),
        };
        let only = state.age_size_only.as_deref().unwrap_or_default().to_lowercase();
        let operator = state.age_size_logical_operator.to_lowercase();
        let is_due: fn(bool, bool) -> bool = match (only.as_str(), operator.as_str()) {
            ("age", _) => |old, _| old,
            ("size", _) => |_, large| large,
            ("", "or") if state.age > 0 && state.size.0 > 0 => |old, large| old || large,
            // Everything passes a limit of zero, which must not overrule the limit that is set.
            ("", "or" | "and") => |old, large| old && large,
            ("", _) => bail!("`age_size_logical_operator` is `AND` or `OR`"),
            _ => bail!("`age_size_only` is `age` or `size`"),
        };
        let today = time::now().date();
        Ok(Self {
            state,
            host,
            time,
            is_due,
            today,
            above: Vec::new(),
            mounts: host.mounts_below(&state.name),
            due: Vec::new(),
        })
    }

    /// Notes what is due below a folder, deepest first, and tells whether anything is excluded.
    fn folder(&mut self, folder: &Path) -> Result<bool> {
        let id = self.host.stat(folder)?.map(|it| (it.dev(), it.ino()));
        let Some(id) = id.filter(|id| !self.above.contains(id)) else { return Ok(false) };
        self.above.push(id);
        let mut entries = Vec::new();
        for entry in self.host.read_dir(folder)? {
            let is_folder = self.host.is_dir(&entry.path);
            let enters =
                is_folder && (self.state.followlinks || !self.host.is_symlink(&entry.path));
            let is_mounted =
                !self.mounts.is_empty() && self.mounts.contains(&place_of(self.host, &entry.path));
            let shelters = is_mounted || (enters && self.folder(&entry.path)?);
            let Some(found) = self.host.lstat(&entry.path)? else { continue };
            entries.push((is_folder, entry, found, shelters));
        }
        self.above.pop();
        entries.sort_by_key(|(is_folder, ..)| *is_folder);
        let mut holds_excluded = false;
        for (_, entry, found, shelters) in entries {
            let name = if self.state.full_path_match {
                entry.path.to_string_lossy()
            } else {
                entry.name()
            };
            let is_kept = shelters || any_matches(&self.state.exclude, &name)?;
            holds_excluded |= is_kept;
            if !is_kept && self.wants(&name, &found)? {
                self.due.push(entry.path);
            }
        }
        Ok(holds_excluded)
    }

    fn wants(&self, name: &str, found: &Metadata) -> Result<bool> {
        let Tidied { age, size, matches, rmdirs, rmlinks, .. } = self.state;
        if found.is_dir() && !rmdirs || found.is_symlink() && !rmlinks {
            return Ok(false);
        }
        let day = time::from_timestamp((self.time)(found) as f64)?.date();
        let days = self.today.duration_since(day).as_secs().abs() / (24 * 3600);
        let length = if found.is_dir() || found.is_symlink() { 0 } else { found.len() };
        Ok((self.is_due)(days >= i64::from(*age), length >= size.0)
            && matches.as_ref().map_or(Ok(true), |matches| any_matches(matches, name))?)
    }
}

impl State for Tidied {
    type Work = Vec<PathBuf>;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Vec<PathBuf>>> {
        let (name, mut search) = (self.name.absolute()?, Search::new(self, cx.host)?);
        match cx.host.stat(name)? {
            None => return Err(name.absent()),
            Some(found) if !found.is_dir() => bail!("{name} is not a folder"),
            Some(_) => search.folder(name)?,
        };
        if search.due.is_empty() {
            return Ok(name.unchanged("holds nothing to remove"));
        }
        let preview = name.pending("would be tidied", map! { "removed" => search.due.clone() });
        Ok(Plan::change(search.due, preview))
    }

    fn apply(&self, due: Vec<PathBuf>, _: &Step, host: &HostMut) -> Result<Outcome> {
        let mut removed = Vec::new();
        let ended =
            due.into_iter().try_for_each(|path| host.remove(&path).map(|_| removed.push(path)));
        let outcome = match ended {
            Ok(()) => self.name.outcome(Verdict::Success, "was tidied"),
            Err(error) if removed.is_empty() => return Err(error),
            Err(error) => {
                self.name.outcome(Verdict::Failure, &format!("was tidied in part: {error}"))
            }
        };
        Ok(outcome.changes(map! { "removed" => removed }))
    }
}
