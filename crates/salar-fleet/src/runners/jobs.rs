use salar_data::time::civil;
use salar_data::{Args, Arguments, Map, Result, Value, error, glob, map};
use salar_engine::{Call, Function, Module, function};

use super::order;
use crate::MasterData;
use crate::client::Options;
use crate::fields::Fields;
use crate::job::{Target, Work};

pub const MODULE: Module = Module::new("jobs", "The job store.").functions(&[
    function::<Active>("active").reads(),
    function::<ExitSuccess>("exit_success").reads(),
    function::<LastRun>("last_run").reads(),
    function::<Describe<false>>("list_job").reads(),
    function::<List>("list_jobs").reads(),
    function::<Latest>("list_jobs_filter").reads(),
    function::<Lookup>("lookup_jid").reads(),
    function::<super::under_way::List>("master").reads(),
    function::<Describe<true>>("print_job").reads(),
]);

/// Returns a job's start time, as in `2030, Jan 31 17:00:00.000000`, or empty text for what is not
/// a jid.
fn start_time(jid: &str) -> String {
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let spell = || {
        let [year, month, day, hour, minute, second, micro] =
            [0..4, 4..6, 6..8, 8..10, 10..12, 12..14, 14..20].map(|span| jid.get(span));
        let month = MONTHS.get(month?.parse::<usize>().ok()?.checked_sub(1)?)?;
        Some(format!("{}, {month} {} {}:{}:{}.{}", year?, day?, hour?, minute?, second?, micro?))
    };
    spell().unwrap_or_default()
}

fn summary(load: &Map) -> Map {
    let summary = map! {
        "Function" => load.raw("fun"),
        "Arguments" => load.raw("arg").one_or_many(),
        "Target" => load.raw("tgt"),
        "Target-type" => load.raw("tgt_type"),
        "User" => load.get("user").unwrap_or("root".into()),
        "StartTime" => start_time(&load.raw("jid").to_str()),
    };
    if let Some(metadata) = load.get("metadata") {
        summary.insert("Metadata", metadata);
    }
    summary
}

fn describe(cx: &Call, jid: &str) -> Result<Map> {
    let master_data = MasterData::of(cx)?;
    let Some(job) = master_data.store()?.job(jid)? else {
        return Ok(
            map! { "StartTime" => start_time(jid), "Result" => Map::new(), "Error" => "Cannot contact returner or no job with this jid" },
        );
    };
    let described = summary(&job.load);
    described
        .update(&map! { "Minions" => job.minions, "Result" => master_data.store()?.returns(jid)? });
    Ok(described)
}

/// Describe a job, with its returns. `print_job` puts that under its id.
#[derive(Arguments)]
struct Describe<const KEYED: bool> {
    /// The job's id.
    jid: String,
}

impl<const KEYED: bool> Function for Describe<KEYED> {
    fn call(self, cx: &Call) -> Result<Value> {
        let job = describe(cx, &self.jid)?;
        if !KEYED {
            job.insert("jid", &self.jid);
        }
        Ok(if KEYED {
            map! { self.jid => job }
        } else {
            job
        }
        .into())
    }
}

/// Return what each minion returned for a job.
#[derive(Arguments)]
struct Lookup {
    /// The job's id.
    jid: String,
    /// Those that have returned.
    #[arg(default = true)]
    returned: bool,
    /// Those that have not.
    #[arg(default)]
    missing: bool,
}

impl Function for Lookup {
    fn call(self, cx: &Call) -> Result<Value> {
        let job = describe(cx, &self.jid)?;
        if job.contains("Error") {
            log::warn!("there is no job {}, or it has expired", self.jid);
        }
        let returns = job.map("Result").entries();
        let data: Map = returns
            .iter()
            .filter(|_| self.returned)
            .map(|(id, one)| (id, one.raw("return")))
            .collect();
        for id in job
            .raw("Minions")
            .one_or_many()
            .into_iter()
            .filter(|id| self.missing && !returns.contains_key(id))
        {
            data.insert(id, "Minion did not return");
        }
        Ok(match returns.values().find_map(|one| one.text("out")) {
            Some(format) => map! { "outputter" => format, "data" => data }.into(),
            None => data.into(),
        })
    }
}

/// Tell for each minion whether it returned, with success.
#[derive(Arguments)]
struct ExitSuccess {
    /// The job's id.
    jid: String,
}

impl Function for ExitSuccess {
    fn call(self, cx: &Call) -> Result<Value> {
        let job = describe(cx, &self.jid)?;
        let returns = job.map("Result");
        let good = |id: &Value| {
            returns
                .lookup(id)
                .is_some_and(|one| one.flag("return") && crate::job::retcode(&one) == 0)
        };
        Ok(job
            .raw("Minions")
            .one_or_many()
            .iter()
            .chain(&returns.keys())
            .map(|id| (id, good(id)))
            .collect::<Map>()
            .into())
    }
}

/// List the jobs, by id.
#[derive(Arguments, Default)]
struct List {
    /// Only those with one of these entries in their metadata.
    #[arg(alias = "metadata")]
    search_metadata: Option<Map>,
    /// Only those whose function matches one of these globs.
    #[arg(alias = "function")]
    search_function: Vec<String>,
    /// Only those whose target matches one of these globs.
    #[arg(alias = "target")]
    search_target: Vec<String>,
    /// Only those from this time on, in UTC: `2030-01-31 17:00`.
    start_time: Option<String>,
    /// Only those up to this time.
    end_time: Option<String>,
}

impl List {
    /// Returns what `make` makes of the latest jobs that match, at most `count` and the oldest first.
    fn jobs<T>(&self, cx: &Call, count: usize, make: impl Fn(&Map) -> T) -> Result<Vec<T>> {
        let bound = |text: &String| {
            let moment = text
                .parse::<civil::DateTime>()
                .or_else(|_| civil::DateTime::strptime("%Y, %b %d %H:%M:%S%.f", text));
            let moment = moment
                .map_err(|_| error!("`{text}` is not a time: write it as 2030-01-31 17:00"))?;
            Ok::<_, salar_data::Error>(moment.strftime("%Y%m%d%H%M%S%6f").to_string())
        };
        let (start, end) = (
            self.start_time.as_ref().map(bound).transpose()?,
            self.end_time.as_ref().map(bound).transpose()?,
        );
        let found = |patterns: &[String], names: Value| {
            let mut globs = patterns.iter().flat_map(|patterns| patterns.split(','));
            patterns.is_empty()
                || globs.any(|pattern| {
                    names
                        .one_or_many()
                        .iter()
                        .any(|name| glob::matches(pattern.trim(), &name.to_str()))
                })
        };
        let matches = |job: &Map| {
            let metadata = job.map("metadata");
            found(&self.search_function, job.raw("fun"))
                && found(&self.search_target, job.raw("tgt"))
                && self.search_metadata.as_ref().is_none_or(|wanted| {
                    wanted
                        .entries()
                        .iter()
                        .any(|(key, value)| metadata.lookup(key).as_ref() == Some(value))
                })
        };
        let master_data = MasterData::of(cx)?;
        let jobs =
            master_data.store()?.jobs(start, end).filter(|job| job.as_ref().map_or(true, matches));
        let mut made =
            jobs.take(count).map(|job| job.map(|job| make(&job))).collect::<Result<Vec<_>>>()?;
        made.reverse();
        Ok(made)
    }
}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Map::from_iter(self.jobs(cx, usize::MAX, |job| (job.raw("jid"), summary(job)))?).into())
    }
}

/// Describe the last job that matches, or return false.
#[derive(Arguments)]
struct LastRun {
    #[arg(flatten)]
    search: List,
}

impl Function for LastRun {
    fn call(self, cx: &Call) -> Result<Value> {
        let jid = self.search.jobs(cx, 1, |job| job.raw("jid").to_string())?.pop();
        jid.map_or(Ok(false.into()), |jid| Describe::<true> { jid }.call(cx))
    }
}

/// List the latest jobs.
#[derive(Arguments)]
#[arg(inert(filter_find_job = "The questions that follow a slow job are never stored."))]
struct Latest {
    /// How many.
    count: usize,
}

impl Function for Latest {
    fn call(self, cx: &Call) -> Result<Value> {
        let one = |job: &Map| {
            let summary = summary(job);
            summary.insert("JID", job.raw("jid"));
            summary
        };
        List::default().jobs(cx, self.count, one).map(Value::from)
    }
}

/// Ask every minion for the jobs that it runs.
#[derive(Arguments)]
struct Active {}

impl Function for Active {
    fn call(self, cx: &Call) -> Result<Value> {
        let (master_data, active) = (MasterData::of(cx)?, Map::new());
        let question =
            order(cx, Target::new("*", "glob")?, Work::one("saltutil.running", Args::new()));
        for answer in master_data
            .connect()?
            .collect(&question, &Options::new(&master_data.config, None).brief())?
        {
            for job in answer.value.one_or_many().iter().filter_map(Value::as_map) {
                let jid = job.raw("jid").to_string();
                if !active.contains(&jid) {
                    let entry = summary(job);
                    entry.update(&map! { "Running" => Vec::<Value>::new(), "Returned" => master_data.store()?.returned(&jid)? });
                    active.insert(&jid, entry);
                }
                if let Value::List(running) = active.raw(&jid).raw("Running") {
                    running.push(map! { &answer.id => job.raw("pid") });
                }
            }
        }
        Ok(active.into())
    }
}
