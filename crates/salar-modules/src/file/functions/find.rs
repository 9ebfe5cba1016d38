use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use salar_data::hash::Algorithm;
use salar_data::regex::{self, Flags, Pattern};
use salar_data::{Arguments, FromValue, Result, Str, Value, bail, error};
use salar_engine::{Call, Function};
use salar_host::{Host, Kind, Metadata};

use super::describe::kind;
use crate::fetch::Checksum;
use crate::file::path::{UserPath, split};
use crate::file::permissions::Account;

/// Return the paths at and below `path` that meet all the given conditions, sorted.
#[derive(Arguments)]
#[arg(refuse(exec = "pass the paths that are found to `cmd.run`"))]
pub struct Find {
    /// Where to start; a shell pattern may name several places.
    path: UserPath,
    /// The word `delete` stands for `delete=f`, and `print` for `print=path`.
    #[arg(rest)]
    words: Vec<Str>,
    /// A pattern for the name, with `*`, `?` and `[...]`.
    name: Option<Str>,
    /// As `name`, in any case.
    iname: Option<Str>,
    /// A regular expression that matches at the start of the name.
    regex: Option<Str>,
    /// As `regex`, in any case.
    iregex: Option<Str>,
    /// Some of the letters `bcdpfls`, as for `find`. A link counts as what it points to.
    #[arg(name = "type")]
    kinds: Option<Str>,
    /// The owner is one of these names or ids.
    #[arg(alias = "user")]
    owner: Option<Str>,
    /// The group is one of these names or ids.
    group: Option<Str>,
    /// The size, such as `10k`, at least `+1m` or at most `-100`.
    size: Option<Size>,
    /// The age, such as at least `1w3d` or at most `-12h`.
    mtime: Option<Age>,
    /// A regular expression that matches in the content.
    grep: Option<Str>,
    /// How many levels to pass over first.
    #[arg(default)]
    mindepth: usize,
    /// How many levels to look at.
    maxdepth: Option<usize>,
    /// What to return of each: some of `path`, `name`, `size`, `type`, `mode`, `mtime`, `user`,
    /// `group` and `md5`.
    print: Option<Str>,
    /// Remove what is found, if its type is among these letters; `a` is any.
    delete: Option<Str>,
    /// Only return what `delete` would remove.
    #[arg(default)]
    test: bool,
}

struct Size(RangeInclusive<u64>);

impl FromValue for Size {
    const KIND: &'static str = "size";

    fn from_value(value: Value) -> Result<Self> {
        let text = Str::from_value(value)?.trim().to_lowercase();
        let power = text.chars().last().and_then(|unit| "bkmgt".find(unit));
        let digits =
            text[..text.len() - usize::from(power.is_some())].trim_start_matches(['+', '-']);
        let number: f64 = digits.trim().parse().map_err(|_| error!("`{text}` is not a size"))?;
        let unit = 1_u64 << (10 * power.unwrap_or(0));
        let bytes = (number * unit as f64) as u64;
        Ok(Self(match text.chars().next() {
            Some('-') => 0..=bytes,
            Some('+') => bytes..=u64::MAX,
            _ => bytes..=bytes.saturating_add(unit - 1),
        }))
    }
}

struct Age {
    span: Duration,
    is_most: bool,
}

impl FromValue for Age {
    const KIND: &'static str = "interval";

    fn from_value(value: Value) -> Result<Self> {
        const UNITS: [(char, f64); 5] =
            [('w', 604_800.0), ('d', 86_400.0), ('h', 3600.0), ('m', 60.0), ('s', 1.0)];
        let text = Str::from_value(value)?.to_lowercase();
        let seconds =
            text.trim_start_matches(['+', '-']).split_inclusive(char::is_alphabetic).map(|part| {
                let unit = UNITS
                    .iter()
                    .find_map(|(letter, unit)| Some((part.strip_suffix(*letter)?, *unit)));
                let (number, unit) = unit.unwrap_or((part, 86_400.0));
                number.trim().parse().ok().map(|number: f64| number * unit)
            });
        let span = seconds.sum::<Option<f64>>().and_then(|it| Duration::try_from_secs_f64(it).ok());
        let span = span.ok_or_else(|| error!("`{text}` is not an interval, such as `1w3d`"))?;
        Ok(Self { span, is_most: text.starts_with('-') })
    }
}

impl Function for Find {
    fn call(mut self, cx: &Call) -> Result<Value> {
        for word in &self.words {
            match word.as_str() {
                "delete" => self.delete = Some("f".into()),
                "print" => self.print = Some("path".into()),
                _ => bail!("`{word}` is neither `delete` nor `print`"),
            }
        }
        for letters in [&self.kinds, &self.delete].into_iter().flatten() {
            if let Some(letter) = letters.chars().find(|letter| !"abcdpfls, ".contains(*letter)) {
                bail!("`{letter}` is not a type of file; the letters are `bcdpfls`");
            }
        }
        let mut found = self.search(cx.host)?;
        found.sort_by(|a, b| a.0.cmp(&b.0));
        let mut rows = found
            .iter()
            .map(|(path, file)| self.row(cx.host, path, file))
            .collect::<Result<Vec<_>>>()?;
        if self.delete.is_some() && !self.test {
            found.iter().try_for_each(|(path, _)| cx.host_mut()?.remove(path).map(drop))?;
        }
        let key = |cell: &Value| (cell.as_int(), cell.to_str());
        rows.sort_by_cached_key(|row| row.one_or_many().iter().map(key).collect::<Vec<_>>());
        Ok(rows.into())
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ']).filter(|item| !item.is_empty())
}

impl Find {
    fn search(&self, host: &Host) -> Result<Vec<(String, Metadata)>> {
        let patterns = self.name_patterns()?;
        let starts = host.glob(self.path.text()).into_iter();
        let mut pending: Vec<_> = starts.map(|path| (host.is_dir(&path), path, 0)).collect();
        let mut found = Vec::new();
        while let Some((is_folder, path, depth)) = pending.pop() {
            if is_folder && self.maxdepth.is_none_or(|most| depth < most) {
                // As in Salt, a folder that cannot be listed is passed over.
                let entries = host.read_dir(&path).unwrap_or_default().into_iter();
                pending.extend(entries.map(|it| (it.kind == Kind::Directory, it.path, depth + 1)));
            }
            let text = path.to_string_lossy();
            let mut is_match = depth >= self.mindepth;
            for pattern in &patterns {
                is_match = is_match && pattern.match_start(split(&text).1)?.is_some();
            }
            if is_match
                && let Some(file) = host.stat(&path).ok().flatten().or(host.lstat(&path)?)
                && self.suits(host, &path, &file)?
            {
                found.push((text.into_owned(), file));
            }
        }
        Ok(found)
    }

    fn name_patterns(&self) -> Result<Vec<Pattern>> {
        let from_glob = |glob: &Str| {
            let parts = glob.chars().map(|c| match c {
                '*' => ".*".into(),
                '?' => ".?".into(),
                '[' | ']' | '-' | '^' => c.to_string(),
                c => regex::escape(&c.to_string()),
            });
            parts.collect::<String>().replace("[!", "[^") + "$"
        };
        let sources = [
            (self.name.as_ref().map(from_glob), Flags::NONE),
            (self.iname.as_ref().map(from_glob), Flags::IGNORECASE),
            (self.regex.as_ref().map(Str::to_string), Flags::NONE),
            (self.iregex.as_ref().map(Str::to_string), Flags::IGNORECASE),
        ];
        sources
            .into_iter()
            .filter_map(|(source, flags)| Some(Pattern::new(&source?, flags)))
            .collect()
    }

    fn suits(&self, host: &Host, path: &Path, file: &Metadata) -> Result<bool> {
        let is_among = |list: &Option<Str>, id: u32, account: fn(&Host, u32) -> Account| {
            list.as_ref().is_none_or(|list| {
                items(list).any(|item| {
                    item.parse() == Ok(id) || account(host, id).0.as_str() == Some(item)
                })
            })
        };
        let age = file.modified().ok().and_then(|time| SystemTime::now().duration_since(time).ok());
        let age = age.unwrap_or_default();
        let suits = [&self.kinds, &self.delete]
            .into_iter()
            .flatten()
            .all(|it| it.contains(['a', kind(file).1]))
            && is_among(&self.owner, file.uid(), Account::user)
            && is_among(&self.group, file.gid(), Account::group)
            && self.size.as_ref().is_none_or(|size| size.0.contains(&file.len()))
            && self
                .mtime
                .as_ref()
                .is_none_or(|it| if it.is_most { age <= it.span } else { age >= it.span });
        match &self.grep {
            Some(pattern) if suits && file.is_file() => Pattern::new(pattern, Flags::NONE)?
                .is_found(&host.read_lossy(path)?.unwrap_or_default()),
            pattern => Ok(suits && pattern.is_none()),
        }
    }

    fn row(&self, host: &Host, path: &str, file: &Metadata) -> Result<Value> {
        let cell = |column| -> Result<Value> {
            Ok(match column {
                "path" => path.into(),
                "name" => split(path).1.into(),
                "size" => file.len().into(),
                "type" => kind(file).1.to_string().into(),
                "mode" => (file.mode() & 0o777).into(),
                "mtime" => file.mtime().into(),
                "user" => Account::user(host, file.uid()).0,
                "group" => Account::group(host, file.gid()).0,
                "md5" if !file.is_file() => "".into(),
                "md5" => {
                    Checksum::of_file(host, path.as_ref(), Algorithm::parse("md5")?)?.hex.into()
                }
                _ => bail!("`print` has no column `{column}`"),
            })
        };
        let cells =
            items(self.print.as_deref().unwrap_or("path")).map(cell).collect::<Result<Vec<_>>>()?;
        Ok(if let [only] = &cells[..] { only.clone() } else { cells.into() })
    }
}
