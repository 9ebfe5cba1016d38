//! A job: its id, its functions and arguments as they travel, and what it returns.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::SystemTime;

use salar_config::Config;
use salar_data::secrets::Secrets;
use salar_data::{Args, Map, Result, Severity, Value, bail, cli, map, time};
use salar_engine::{Job, Output, Returned};

use crate::fields::Fields;
use crate::masking::without_diffs;
pub use crate::selection::Target;

/// The id of a job that no master published.
pub(crate) const UNPUBLISHED_JID: &str = "req";
/// The id of a job that no master published, and whose return is announced but not stored.
pub(crate) const UNSTORED_JID: &str = "nocache";

/// Returns the seconds since 1970.
pub fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// Returns the present time in the form of an event's `_stamp`.
pub fn stamp() -> Result<String> {
    time::strftime(&time::now_utc(), "%Y-%m-%dT%H:%M:%S.%f+00:00")
}

/// Returns a new job id: the time in UTC to the microsecond, and never the same twice.
pub(crate) fn new_jid() -> Result<String> {
    static LAST: AtomicI64 = AtomicI64::new(0);
    let present = (now() * 1e6) as i64;
    let next = |last: i64| present.max(last + 1);
    let last = LAST.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |last| Some(next(last)));
    let micros = next(last.unwrap_or_default());
    let second = time::from_timestamp_utc((micros / 1_000_000) as f64)?;
    Ok(format!("{}{:06}", time::strftime(&second, "%Y%m%d%H%M%S")?, micros % 1_000_000))
}

/// Refuses a job id that could not name a file or be a part of an event's tag.
pub(crate) fn check_jid(jid: &str) -> Result<()> {
    if !(1..=64).contains(&jid.len())
        || !jid.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
    {
        bail!("a job's id has 1 to 64 letters, digits and underscores");
    }
    Ok(())
}

/// Tells whether a function returns the results of states.
pub fn reports_states(function: &str) -> bool {
    let runs = [
        "apply",
        "converge",
        "high",
        "highstate",
        "single",
        "sls",
        "sls_id",
        "template",
        "template_str",
        "test",
        "top",
        "undo",
    ];
    ["incus.sls", "lxd.sls"].contains(&function)
        || function.strip_prefix("state.").is_some_and(|name| runs.contains(&name))
}

/// Returns arguments as they travel: a list that ends with a marked map of the named ones.
pub fn pack_arguments(Args { mut positional, named }: Args) -> Value {
    if !named.is_empty() {
        let keywords = map! { "__kwarg__" => true };
        keywords.update(&named.into_iter().filter(|(name, _)| name != "__kwarg__").collect());
        positional.push(keywords.into());
    }
    positional.into()
}

/// Reads arguments as they travel. As in Salt, text such as `a=b` is a named argument too.
pub fn unpack_arguments(list: &Value) -> Args {
    list.one_or_many().into_iter().fold(Args::new(), |args, value| {
        if let Some((name, text)) = value.as_str().and_then(cli::split_named) {
            let is_forged = name.starts_with("__pub_");
            return if is_forged { args } else { args.with(name, cli::parse_value(text)) };
        }
        let Some(keywords) = value.as_map().filter(|map| map.flag("__kwarg__")) else {
            return args.arg(value);
        };
        let named = Args::from_map(keywords).named.into_iter();
        let own = named.filter(|(name, _)| name != "__kwarg__" && !name.starts_with("__pub_"));
        own.fold(args, |args, (name, value)| args.with(&name, value))
    })
}

/// Returns `args` with the entries of `named` laid over its named arguments.
pub fn with_named(args: Args, named: &Map) -> Args {
    Args::from_map(named)
        .named
        .into_iter()
        .fold(args, |args, (name, value)| args.with(&name, value))
}

/// The function, or the several functions, that a job calls, with their arguments.
#[derive(Clone, Debug)]
pub struct Work {
    /// A name, or a list of them.
    pub function: Value,
    /// A list of arguments, or one for each function.
    pub arguments: Value,
}

impl Work {
    /// Makes the work of a job that calls one function.
    pub fn one(function: &str, args: Args) -> Self {
        Self { function: function.into(), arguments: pack_arguments(args) }
    }

    /// Reads the `fun` and `arg` of a message.
    pub fn read(load: &impl Fields) -> Result<Self> {
        let work =
            Self { function: load.raw("fun"), arguments: load.raw("arg").one_or_many().into() };
        let names = work.function.one_or_many();
        if names.is_empty() || names.iter().any(|name| name.as_str().is_none_or(str::is_empty)) {
            bail!("`fun` must name a function, or list several");
        }
        Ok(work)
    }

    /// Returns each function's name with its arguments.
    pub fn calls(&self) -> Vec<(String, Args)> {
        let Some(names) = self.function.as_list() else {
            return vec![(self.function.to_string(), unpack_arguments(&self.arguments))];
        };
        let lists = self.arguments.one_or_many().into_iter().chain(std::iter::repeat(Value::None));
        names
            .items()
            .iter()
            .zip(lists)
            .map(|(name, list)| (name.to_string(), unpack_arguments(&list)))
            .collect()
    }

    /// Returns the same work with the arguments that [`Work::calls`] reads. Those that a minion fills
    /// in itself, such as `__pub_id`, are not among them.
    pub(crate) fn normalized(&self) -> Self {
        let mut lists = self.calls().into_iter().map(|(_, args)| pack_arguments(args));
        let arguments = match self.function.as_list() {
            Some(_) => lists.collect(),
            None => lists.next().unwrap_or_default(),
        };
        Self { function: self.function.clone(), arguments }
    }

    /// Tells whether a minion returns its resources' results within its own, as it does for states
    /// under a wildcard.
    pub(crate) fn merges(&self, target: &Target) -> bool {
        let merged =
            ["state.apply", "state.highstate", "state.single", "state.sls", "state.sls_id"];
        target.is_wildcard() && self.function.as_str().is_some_and(|name| merged.contains(&name))
    }

    /// Tells whether the work is about the minion's own process, and so is never for its resources.
    pub(crate) fn is_internal(&self) -> bool {
        self.function.one_or_many().iter().any(|name| name.to_str().starts_with("saltutil."))
    }

    /// Returns harmless work that reaches the same minions and resources.
    pub(crate) fn ping(&self) -> Self {
        Self::one(if self.is_internal() { "saltutil.running" } else { "test.ping" }, Args::new())
    }

    /// Puts the answers to [`Work::calls`] in the fields of a return. `return` is masked, and `unmasked`
    /// has what the caller gets, if that differs.
    pub(crate) fn report(&self, answers: &[Answer], config: &Config, secrets: &Secrets) -> Map {
        let ordered = config.minion.multifunc_ordered;
        let column = |cell: fn(&Answer) -> Value| match (self.function.as_list(), answers) {
            (None, [only]) => cell(only),
            (Some(names), _) if !ordered => {
                names.to_vec().into_iter().zip(answers.iter().map(cell)).collect::<Map>().into()
            }
            _ => answers.iter().map(cell).collect(),
        };
        let whole = column(|answer| answer.value.clone());
        let masked = self.masked(&whole, secrets);
        let masked = if config.output.show_secrets { without_diffs(&masked) } else { masked };
        let unmasked = (whole.check_size().is_err() || masked != whole).then_some(whole);
        let report = map! {
            "fun" => &self.function,
            "fun_args" => secrets.redact_data(&self.arguments), "return" => masked,
            "retcode" => column(|answer| answer.retcode.into()),
            "success" => column(|answer| (answer.retcode == 0).into()),
        };
        if let Some(whole) = unmasked {
            report.insert("unmasked", whole);
        }
        if self.function.as_str().is_some_and(reports_states)
            && answers.iter().all(|answer| answer.value.as_str().is_none())
        {
            report.insert("out", "highstate");
        }
        report
    }
}

/// The value and the exit status of one function call.
#[derive(Clone, Debug)]
pub struct Answer {
    pub value: Value,
    pub retcode: i32,
}

impl Answer {
    /// Makes an answer. As in Salt, a map whose `result` or `success` is false is a failure.
    pub fn new(value: Value, retcode: i32) -> Self {
        let denies = |key| value.get(key).is_some_and(|verdict| !verdict.is_truthy());
        let retcode =
            if retcode == 0 { i32::from(denies("result") || denies("success")) } else { retcode };
        Self { value, retcode }
    }

    /// Calls a function in this process, as the whole of a job.
    pub fn of(job: &Job, function: &str, args: Args) -> Result<Self> {
        job.call(function, args).map(Self::from)
    }

    /// Turns an error into an answer, whose text starts with `ERROR`.
    pub fn failure(error: salar_data::Error) -> Self {
        let report = error.report(Severity::Error, false);
        let text = format!("ERROR: {}", report.strip_prefix("error: ").unwrap_or(&report));
        Self { value: text.into(), retcode: 1 }
    }
}

impl From<Returned> for Answer {
    fn from(Returned { output, retcode }: Returned) -> Self {
        match output {
            Output::Value(value) => Self::new(value, retcode),
            Output::Report(report) => Self { value: report.to_salt(), retcode },
        }
    }
}

/// Returns the worst of the one or several statuses in a return.
pub(crate) fn retcode(load: &impl Fields) -> i32 {
    let codes = match load.raw("retcode") {
        Value::Map(codes) => codes.entries().values().cloned().collect(),
        codes => codes.one_or_many(),
    };
    let number = |code: &Value| code.as_int().and_then(|code| code.try_into().ok());
    let codes = codes.iter().map(|code| number(code).unwrap_or(i32::from(code.is_truthy())));
    codes.max_by_key(|code| code.unsigned_abs()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use salar_data::list;

    use super::*;

    #[test]
    fn jids_grow() {
        let jids: Vec<_> = (0..1000).map(|_| new_jid().unwrap()).collect();
        assert!(jids.windows(2).all(|pair| pair[0] < pair[1] && pair[0].len() == 20));
    }

    #[test]
    fn named_arguments_come_in_two_forms() {
        let marked = map! { "__kwarg__" => true, "b" => "2", "__pub_user" => "root" };
        let args = unpack_arguments(&list!["1", "a=1", map! { "c" => 3 }, marked].into());
        assert_eq!(
            pack_arguments(args).to_string(),
            "['1', {'c': 3}, {'__kwarg__': True, 'a': 1, 'b': '2'}]"
        );
    }
}
