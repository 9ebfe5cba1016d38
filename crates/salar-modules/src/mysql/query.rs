//! States that run a user's SQL.

use salar_data::{Arguments, Prerequisite, Result, Str, bail, error, map};
use salar_engine::{Plan, Step};

use super::client::Connection;
use crate::fetch::{Download, Fetcher};
use crate::file::UserPath;
use crate::support::arguments::Line;
use crate::support::{Steps, TextFile, states};

#[derive(Arguments)]
#[arg(refuse(grain = "write the result to a file", key = "write the result to a file"))]
#[arg(inert(client_flags = "several statements are always allowed"))]
pub struct Running {
    /// The database.
    database: Line,
    /// Write the result to this file, as a line of `column:value` for each cell.
    output: Option<UserPath>,
    /// If this is off, the SQL runs only while `output` is missing.
    #[arg(default = true)]
    overwrite: bool,
    /// If this is off, the SQL runs in no database while that one is missing.
    #[arg(default = true)]
    check_db_exists: bool,
    #[arg(flatten)]
    connection: Connection,
}

impl Running {
    fn plan(&self, cx: &Step, name: &str, sql: Str) -> Result<Plan<Steps>> {
        let (client, database) = (self.connection.connect(cx, cx.host)?, &*self.database);
        let client = match client.database(database)? {
            Some(_) => client.on(database),
            None if self.check_db_exists => {
                return Err(error!("MySQL has no database {database}")
                    .missing(Prerequisite::other("MySQL database", database)));
            }
            None => client,
        };
        let output = self.output.as_ref().map(|it| it.absolute().cloned()).transpose()?;
        let is_due = self.overwrite || !output.as_ref().is_some_and(|it| cx.host.exists(it));
        let summary =
            output.as_ref().map_or("Executed".into(), |it| format!("Executed. Output into {it}"));
        let steps = Steps::new(format!("The SQL of {name}"), "run")
            .changes(map! { "query" => summary })
            .then(move |host| {
                let rows = client.script(&sql)?;
                let cells = rows.iter().skip(1).flat_map(|row| rows[0].iter().zip(row));
                let text: String =
                    cells.map(|(column, value)| format!("{column}:{value}\n")).collect();
                output.map_or(Ok(()), |path| TextFile::replace(host, &path, text))
            });
        Ok(steps.when(is_due).unpredictable())
    }
}

states! {
    /// Run SQL, on every run unless a requisite or a guard holds it back.
    Run(cx) {
        /// Any name.
        name: Str,
        /// The statements.
        query: Str,
        #[arg(flatten)]
        running: Running,
    } => running.plan(cx, name, query.clone())?;

    /// Run the SQL of a file, on every run unless a requisite or a guard holds it back.
    RunFile(cx) {
        /// Any name.
        name: Str,
        /// A path, or a `salt://` or web address.
        query_file: Str,
        #[arg(flatten)]
        running: Running,
    } => {
        let fetcher = Fetcher::for_state(cx);
        let Some(sql) = cx.host.read_text(fetcher.file(&fetcher.origin(query_file)?, &Download::default())?)? else {
            bail!("{query_file} is gone");
        };
        running.plan(cx, name, sql.into())?
    };
}
