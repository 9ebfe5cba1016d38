//! The beacon `status`.

use salar_data::{Args, Arguments, Context, Map, Result, Value, error, keypath, map, time};

use super::{Beacon, NewJob, kernel_file};

const USUAL: [&str; 5] = ["loadavg", "cpustats", "meminfo", "vmstats", "time"];
const CPU_TIMES: [&str; 8] =
    ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"];

/// Report what functions of `status` return, under `data`. The tag ends with the time.
#[derive(Arguments)]
pub(super) struct Status {
    /// For each function, such as `loadavg`, a list of the keys to report, or `all`. By default: all of
    /// `loadavg`, `cpustats`, `meminfo`, `vmstats` and `time`.
    #[arg(extra)]
    functions: Map,
}

/// Reads a file whose lines are a name and numbers.
fn counters(path: &str) -> Result<Map> {
    let entry = |line: &str| {
        let mut words = line.split_whitespace();
        let name = words.next()?.to_owned();
        let numbers: Vec<Value> =
            words.filter_map(|word| word.parse::<u64>().ok()).map(Value::from).collect();
        let (first, rest) = numbers.split_first()?;
        let value = match name.as_str() {
            "cpu" => CPU_TIMES.into_iter().zip(&numbers).collect::<Map>().into(),
            "intr" => map! { "total" => first, "irqs" => rest.to_vec() }.into(),
            "softirq" => map! { "total" => first, "softirqs" => rest.to_vec() }.into(),
            _ => first.clone(),
        };
        Some((name, value))
    };
    Ok(kernel_file(path)?.lines().filter_map(entry).collect())
}

impl Beacon for Status {
    type Memory = ();

    fn poll(&self, (): &mut (), new_job: NewJob) -> Result<Vec<Map>> {
        let usual = || USUAL.into_iter().map(|name| (name, "all")).collect();
        let wanted: Map = if self.functions.is_empty() { usual() } else { self.functions.clone() };
        let (job, data) = (new_job()?, Map::new());
        for (function, keys) in wanted.entries().iter() {
            let whole = match function.to_str().as_str() {
                "cpustats" => counters("/proc/stat")?.into(),
                "vmstats" => counters("/proc/vmstat")?.into(),
                name => job.query(&format!("status.{name}"), Args::new())?,
            };
            let keys = keys.one_or_many();
            if keys.iter().any(|key| *key == "all") {
                data.insert(function, whole);
                continue;
            }
            let part = |key: &Value| {
                let found = keypath::get(&whole, &key.to_str(), "\0");
                Ok((key.clone(), found.ok_or_else(|| error!("it has no `{key}`"))?))
            };
            data.insert(
                function,
                keys.iter()
                    .map(part)
                    .collect::<Result<Map>>()
                    .context(|| format!("`{function}`"))?,
            );
        }
        Ok(vec![
            map! { "tag" => time::strftime(&time::now_utc(), "%Y-%m-%dT%H:%M:%S.%f")?, "data" => data },
        ])
    }
}
