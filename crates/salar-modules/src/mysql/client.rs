//! Talking to a server. SQL goes to the client on its input, and the password in a private file.

use salar_data::{Args, Arguments, Prerequisite, Result, Str, bail, error, hash};
use salar_engine::Scope;
use salar_host::Host;

use crate::support::arguments::Line;
use crate::support::{Program, Steps};

/// An argument that is left out comes from the setting of its name, such as `mysql.host`.
#[derive(Arguments)]
pub struct Connection {
    /// The server. This and the other `connection_` arguments default to settings such as `mysql.host`.
    connection_host: Option<Line>,
    /// Its port.
    connection_port: Option<Line>,
    /// Its socket.
    connection_unix_socket: Option<Line>,
    /// The user to log in as.
    connection_user: Option<Line>,
    /// Their password.
    connection_pass: Option<Line>,
    /// The database to use.
    connection_db: Option<Line>,
    /// The character set.
    connection_charset: Option<Line>,
    /// A file of the client's options. With it, the settings are not read.
    connection_default_file: Option<Line>,
    /// A further group to read in that file, whose name starts with `client`.
    connection_default_group: Option<Line>,
}

/// A `Client` sends SQL to one server.
#[derive(Clone)]
pub struct Client {
    options: Vec<String>,
    file: Option<Str>,
    password: Option<Str>,
    host: Host,
}

/// Quotes a name for SQL.
pub fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// Quotes text for SQL. It relies on the mode that [`Client::rows`] sets.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

pub fn account(user: &str, host: &str) -> String {
    format!("{}@{}", literal(user), literal(host))
}

/// Returns the hash that `mysql_native_password` keeps of a password.
pub fn native_hash(password: &str) -> String {
    format!(
        "*{}",
        hash::Algorithm::Sha1
            .hex(&hash::Algorithm::Sha1.digest(password.as_bytes()))
            .to_uppercase()
    )
}

impl Connection {
    pub fn connect(&self, scope: &Scope, host: &Host) -> Result<Client> {
        let setting = |name: &str, given: &Option<Line>| -> Result<Option<Str>> {
            let value = match given.as_deref() {
                None if self.connection_default_file.is_none() => {
                    scope.query("config.option", Args::new().arg(format!("mysql.{name}")))?
                }
                given => given.into(),
            };
            Ok(value.is_truthy().then(|| value.to_str()))
        };
        let mut options = Vec::new();
        if let Some(group) = setting("default_group", &self.connection_default_group)? {
            let suffix = group
                .strip_prefix("client")
                .ok_or_else(|| error!("the group `{group}` must start with `client`"))?;
            options.push(format!("--defaults-group-suffix={suffix}"));
        }
        options.push("--default-character-set=utf8mb4".into());
        for (option, name, given) in [
            ("host", "host", &self.connection_host),
            ("port", "port", &self.connection_port),
            ("socket", "unix_socket", &self.connection_unix_socket),
            ("user", "user", &self.connection_user),
            ("database", "db", &self.connection_db),
            ("default-character-set", "charset", &self.connection_charset),
        ] {
            options.extend(setting(name, given)?.map(|value| format!("--{option}={value}")));
        }
        let (file, password) = (
            setting("default_file", &self.connection_default_file)?,
            setting("pass", &self.connection_pass)?,
        );
        Ok(Client { options, file, password, host: host.clone() })
    }
}

fn unescaped(cell: &str) -> String {
    cell.split("\\\\")
        .map(|part| part.replace("\\n", "\n").replace("\\t", "\t").replace("\\0", "\0"))
        .collect::<Vec<_>>()
        .join("\\")
}

impl Client {
    /// Returns a client that uses another database.
    pub fn on(&self, database: &str) -> Self {
        let mut client = self.clone();
        client.options.push(format!("--database={database}"));
        client
    }

    /// Runs a user's SQL, and returns the rows below their heading.
    pub fn script(&self, sql: &str) -> Result<Vec<Vec<String>>> {
        let name = Program::find(&self.host, &["mariadb"]).unwrap_or("mysql");
        // In a file, the password wins over that of the user's own options.
        let private = self.password.as_ref().map(|word| {
            let rest = self.file.as_ref().map(|it| format!("!include {it}\n")).unwrap_or_default();
            let text = format!(
                "{rest}[client]\npassword=\"{}\"\n",
                word.replace('\\', "\\\\").replace('"', "\\\"")
            );
            self.host.scratch_file_for(self.host.runas(), text.as_bytes())
        });
        let private = private.transpose()?;
        let file = private
            .as_ref()
            .map(|it| it.path().display().to_string())
            .or(self.file.as_ref().map(Str::to_string));
        let program = Program::new([name])
            .args(file.map(|it| format!("--defaults-file={it}")))
            .args(&self.options);
        // In binary mode the client finds no commands of its own in the text.
        let output = program
            .args(["--batch", "--binary-mode", "--column-names"])
            .stdin(sql)
            .query(&self.host)?;
        if output.success() {
            return Ok(output
                .stdout_text()
                .lines()
                .map(|line| line.split('\t').map(unescaped).collect())
                .collect());
        }
        // The client may quote the statement, which may hold a password.
        let said = output.stderr_text();
        let said = said.lines().rfind(|line| line.starts_with("ERROR")).unwrap_or(said.trim());
        if ["ERROR 2002", "ERROR 2003"].iter().any(|it| said.starts_with(it)) {
            return Err(error!("cannot reach MySQL: {said}")
                .missing(Prerequisite::other("service", "mysql")));
        }
        bail!("MySQL refused: {said}")
    }

    /// Runs salar's own SQL, and returns the rows.
    pub fn rows(&self, sql: &str) -> Result<Vec<Vec<String>>> {
        if sql.contains('\0') {
            bail!("SQL cannot hold a NUL character");
        }
        Ok(self
            .script(&format!("SET SESSION sql_mode = 'NO_ENGINE_SUBSTITUTION';\n{sql};"))?
            .into_iter()
            .skip(1)
            .collect())
    }

    /// Returns the first cell of each row.
    pub fn column(&self, sql: &str) -> Result<Vec<String>> {
        Ok(self.rows(sql)?.into_iter().filter_map(|row| row.into_iter().next()).collect())
    }

    /// Adds a statement to some steps.
    pub fn step(&self, steps: Steps, sql: String) -> Steps {
        let client = self.clone();
        steps.then(move |_| client.rows(&sql).map(drop))
    }

    pub fn has_user(&self, user: &str, host: &str) -> Result<bool> {
        Ok(!self
            .rows(&format!(
                "SELECT 1 FROM mysql.user WHERE BINARY User = {} AND LOWER(Host) = LOWER({})",
                literal(user),
                literal(host)
            ))?
            .is_empty())
    }

    /// Returns a database's character set and collation.
    pub fn database(&self, name: &str) -> Result<Option<Vec<String>>> {
        let table = "SELECT DEFAULT_CHARACTER_SET_NAME, DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA";
        Ok(self.rows(&format!("{table} WHERE BINARY SCHEMA_NAME = {}", literal(name)))?.pop())
    }
}
