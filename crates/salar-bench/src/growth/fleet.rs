//! Large returns, and queries of a large job store.

use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::measure::Cost;
use crate::rig::{Make, Rig};

const STATES: usize = 1000;
const LINES: usize = 100_000;
const JOBS: usize = 10_000;
/// Copies a job of the store until there are as many copies as is asked.
const FILL: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
    INSERT OR IGNORE INTO jobs SELECT printf('202001010000%08d', i), started, load, minions
    FROM n, (SELECT * FROM jobs LIMIT 1)";
const EXECUTE: &str = "import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as store: store.execute(sys.argv[2], [int(sys.argv[3])])";

/// A piece of work with its smaller size, and what the two sizes cost.
type Row = (&'static str, usize, (Cost, Cost));

pub fn measure(salar: &Path) -> Result<Vec<Row>> {
    let rig = Rig::new(Make::Salar(salar), "")?;
    rig.write("pillar/top.sls", "base: {'*': [secrets]}")?;
    rig.write("pillar/secrets.sls", "password: something-to-search-for")?;
    let states =
        "{% for n in range(pillar.count) %}\ns{{ n }}: test.succeed_with_changes\n{% endfor %}";
    rig.write("states/many.sls", states)?;
    let _daemons = (rig.start("salt-master", "master")?, rig.start_minion("one", "")?);

    let call = |words: &[&str]| Cost::of(rig.exec(&[&["-t", "60", "one"], words].concat()));
    let report =
        |count: usize| call(&["state.apply", "many", &format!("pillar={{count: {count}}}")]);
    let output = |count: usize| call(&["cmd.run", &format!("seq {count}")]);
    let mut rows = vec![
        (
            "states in a return",
            STATES,
            Cost::in_turns(5, || report(STATES), || report(10 * STATES))?,
        ),
        ("lines in a return", LINES, Cost::in_turns(5, || output(LINES), || output(10 * LINES))?),
    ];

    let queries = |count: usize| -> Result<[Cost; 2]> {
        let mut fill = Command::new("python3");
        let store = rig.path("master/var/cache/salt/master/salar/master.sqlite");
        fill.args(["-c", EXECUTE]).arg(store).arg(FILL).arg(count.to_string());
        Cost::of(fill)?;
        let ask = |words: [&str; 2]| {
            Cost::over(5, || {
                let mut command = rig.command("salt-run", "master");
                command.args(words);
                Cost::of(command)
            })
        };
        Ok([
            ask(["jobs.list_jobs_filter", "5"])?,
            ask(["jobs.list_jobs", "search_function=cmd.*"])?,
        ])
    };
    let (once, tenfold) = (queries(JOBS)?, queries(10 * JOBS)?);
    rows.push((
        "jobs in the store, of which the last five are listed",
        JOBS,
        (once[0], tenfold[0]),
    ));
    rows.push(("jobs in the store, which are searched", JOBS, (once[1], tenfold[1])));
    Ok(rows)
}
