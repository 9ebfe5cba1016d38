//! The kernel's files under `/proc`.

use salar_data::{Result, Value, error};
use salar_host::Host;

pub fn read(host: &Host, name: &str) -> Result<String> {
    host.read_lossy(format!("/proc/{name}"))?.ok_or_else(|| error!("there is no /proc/{name}"))
}

/// Returns the words of each line that has any.
pub fn rows(host: &Host, name: &str) -> Result<Vec<Vec<String>>> {
    let text = read(host, name)?;
    let rows =
        text.lines().map(|line| line.split_whitespace().map(String::from).collect::<Vec<_>>());
    Ok(rows.filter(|row| !row.is_empty()).collect())
}

/// Returns a word as a whole number if it is one, and else as text.
pub fn number(word: &String) -> Value {
    word.parse::<i128>().map_or_else(|_| word.into(), Value::from)
}

/// Returns a row's number in a column, or zero.
pub fn count(row: &[String], column: usize) -> u64 {
    row.get(column).and_then(|word| word.parse().ok()).unwrap_or(0)
}

/// Returns the counters of each network interface, after its name.
pub fn interfaces(host: &Host) -> Result<Vec<(String, Vec<String>)>> {
    let text = read(host, "net/dev")?;
    let rows = text.lines().filter_map(|line| line.rsplit_once(':'));
    Ok(rows
        .map(|(name, rest)| {
            (name.trim().into(), rest.split_whitespace().map(String::from).collect())
        })
        .collect())
}
