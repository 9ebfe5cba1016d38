//! Talking to a server. SQL goes to `psql` on its input, and the login in its environment.

use std::time::Duration;

use salar_data::{Args, Arguments, FromValue, Map, Prerequisite, Result, Str, Value, bail, error};
use salar_engine::Scope;
use salar_host::{Command, Host, HostMut};

use crate::support::arguments::given;

/// The connection as functions name it.
#[derive(Arguments)]
pub struct Connection {
    /// The role to log in as.
    user: Option<Str>,
    /// The server's host, or the folder of its socket.
    host: Option<Str>,
    /// The server's port.
    port: Option<Str>,
    /// The database to connect to. By default, `postgres`.
    maintenance_db: Option<Str>,
    /// The password to log in with.
    password: Option<Str>,
    /// The user to run `psql` as. For a local socket it is `postgres` by default.
    runas: Option<Str>,
}

/// The connection as states name it.
#[derive(Arguments)]
pub struct Server {
    /// The user to run `psql` as. For a local socket it is `postgres` by default.
    user: Option<Str>,
    /// The role to log in as.
    db_user: Option<Str>,
    /// The password to log in with.
    db_password: Option<Str>,
    /// The server's host, or the folder of its socket.
    db_host: Option<Str>,
    /// The server's port.
    db_port: Option<Str>,
    /// The database to connect to. By default, `postgres`.
    maintenance_db: Option<Str>,
}

impl Server {
    /// Returns a client for the server that the `db_*` arguments name.
    pub fn connect(&self, scope: &Scope, host: &Host) -> Result<Psql> {
        let connection = Connection {
            user: self.db_user.clone(),
            host: self.db_host.clone(),
            port: self.db_port.clone(),
            maintenance_db: self.maintenance_db.clone(),
            password: self.db_password.clone(),
            runas: self.user.clone(),
        };
        connection.connect(scope, host)
    }
}

impl Connection {
    /// Returns a client for this connection. What is not given comes from the settings.
    pub fn connect(&self, scope: &Scope, host: &Host) -> Result<Psql> {
        let setting = |argument: &Option<Str>, name: &str| -> Result<Option<Str>> {
            if let Some(value) = given(argument) {
                return Ok(Some(value.into()));
            }
            let value =
                scope.query("config.option", Args::new().arg(format!("postgres.{name}")))?;
            Ok(value.is_truthy().then(|| value.to_str()))
        };
        let own =
            setting(&None, "bins_dir")?.and_then(|folder| host.which(&format!("{folder}/psql")));
        let program = own.or_else(|| host.which("psql")).unwrap_or("psql".into());
        let options =
            ["--no-psqlrc", "--no-password", "--quiet", "--set=ON_ERROR_STOP=1", "--file=-"];
        let mut command = options.iter().fold(Command::program([program]), Command::arg);
        command = command.clean_env().in_home().env("PGCLIENTENCODING", "UTF8").env("LC_ALL", "C");
        let server = setting(&self.host, "host")?;
        let is_local = server.as_ref().is_none_or(|server| server.starts_with('/'));
        let runas = given(&self.runas).or(is_local.then_some("postgres"));
        for (variable, value) in [
            ("PGHOST", server),
            ("PGPORT", setting(&self.port, "port")?),
            ("PGUSER", setting(&self.user, "user")?),
            ("PGPASSWORD", setting(&self.password, "pass")?),
        ] {
            command =
                value.iter().fold(command, |command, value| command.env(variable, value.as_str()));
        }
        if let Some(seconds) = setting(&None, "timeout")? {
            command = command.timeout(Duration::from_value(seconds.into())?);
        }
        let database =
            setting(&self.maintenance_db, "maintenance_db")?.unwrap_or("postgres".into());
        Ok(Psql {
            command: runas.into_iter().fold(command, Command::runas),
            database,
            host: host.clone(),
        })
    }
}

/// `Psql` sends SQL to one database through the program `psql`.
#[derive(Clone)]
pub struct Psql {
    command: Command,
    database: Str,
    host: Host,
}

/// Quotes a name for SQL.
pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Quotes text for SQL, so that it reads the same whatever `standard_conforming_strings` says.
pub fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

/// Returns the prerequisite for an object that an earlier state may create.
pub fn thing(kind: &str, name: &str) -> Prerequisite {
    Prerequisite::other("PostgreSQL", format!("{kind} {name}"))
}

/// Returns a row's text for a column. Null is empty, and booleans are `t` and `f`.
pub fn cell(row: &Map, column: &str) -> Str {
    row.get(column).map_or("".into(), |value| value.to_str())
}

impl Psql {
    /// Returns a client for another database of the same server.
    pub fn on(&self, database: &str) -> Self {
        Self { database: database.into(), ..self.clone() }
    }

    fn send(&self, sql: &str) -> Result<String> {
        // psql would drop the rest of the line, and with it a closing quote.
        if sql.contains('\0') {
            bail!("SQL cannot hold a NUL character");
        }
        let command = self.command.clone().env("PGDATABASE", self.database.as_str()).stdin(sql);
        let output = self.host.query(&command)?;
        if output.success() {
            return Ok(output.stdout_text().into());
        }
        // The server quotes the statement, which may hold a password.
        let said = output.stderr_text();
        let lines = said.lines().filter(|line| !line.starts_with("LINE ") && line.trim() != "^");
        let said = lines.collect::<Vec<_>>().join("\n");
        Err(match output.status {
            _ if output.timed_out => error!("`psql` ran out of time"),
            3 => error!(
                "PostgreSQL refused: {}",
                said.split_once("ERROR:").map_or(&*said, |it| it.1).trim()
            ),
            _ => {
                error!("cannot reach PostgreSQL: {said}").missing(thing("database", &self.database))
            }
        })
    }

    /// Tells whether no server listens, as opposed to one that refuses this user.
    pub fn is_stopped(&self) -> bool {
        let is_silent = |said: &str| said.contains("Is the server running");
        self.host
            .query(&self.command.clone().stdin(""))
            .is_ok_and(|it| is_silent(&it.stderr_text()))
    }

    /// Runs SQL that may change the database.
    pub fn run(&self, _: &HostMut, sql: &str) -> Result<()> {
        self.send(sql).map(drop)
    }

    /// Runs `preamble` and then a query, and returns the rows. `\gexec` hands the query straight to
    /// the server, so that psql finds no commands in it.
    pub fn rows_after(&self, preamble: &str, query: &str) -> Result<Vec<Map>> {
        let copy = literal(&format!("COPY ({query}\n) TO STDOUT WITH CSV HEADER"));
        let mut records =
            records(&self.send(&format!("{preamble} SELECT {copy} \\gexec\n"))?).into_iter();
        let header = records.next().unwrap_or_default();
        Ok(records.map(|record| header.iter().map(Value::from).zip(record).collect()).collect())
    }

    /// Runs a query, and returns each row as a map.
    pub fn rows(&self, query: &str) -> Result<Vec<Map>> {
        self.rows_after("", query)
    }

    /// Runs a query, and returns its last row.
    pub fn row(&self, query: &str) -> Result<Option<Map>> {
        Ok(self.rows(query)?.pop())
    }

    /// Tells whether a catalogue has a row of this name.
    pub fn has(&self, catalogue: &str, column: &str, name: &str) -> Result<bool> {
        Ok(self
            .row(&format!("SELECT 1 FROM {catalogue} WHERE {column} = {}", literal(name)))?
            .is_some())
    }
}

fn records(csv: &str) -> Vec<Vec<String>> {
    let mut records = Vec::new();
    let mut record = Vec::new();
    let mut field = String::new();
    let (mut characters, mut is_quoted) = (csv.chars().peekable(), false);
    while let Some(character) = characters.next() {
        match character {
            '"' if is_quoted && characters.next_if_eq(&'"').is_some() => field.push('"'),
            '"' => is_quoted = !is_quoted,
            ',' | '\n' if !is_quoted => {
                record.push(std::mem::take(&mut field));
                records.extend((character == '\n').then(|| std::mem::take(&mut record)));
            }
            other => field.push(other),
        }
    }
    records
}
