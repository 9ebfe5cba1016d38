use salar_data::{Args, Arguments, Result, Str, Value};
use salar_engine::{Call, Function, Module, function};
use salar_host::Command;

use crate::support::Program;
use crate::support::arguments::Line;

pub const MODULE: Module =
    Module::new("mysql", "A MySQL or MariaDB server, through the `mysql` program.")
        .needs_program("mysql")
        .functions(&[function::<DbTables>("db_tables").reads()]);

/// List the tables of a database, or return false if there is no such database. An argument that is
/// left out comes from the setting of its name, such as `mysql.host`.
#[derive(Arguments)]
struct DbTables {
    /// The database.
    name: Str,
    /// The server.
    connection_host: Option<Line>,
    /// Its port.
    connection_port: Option<Line>,
    /// Its socket.
    connection_unix_socket: Option<Line>,
    /// The user to log in as.
    connection_user: Option<Line>,
    /// Their password.
    connection_pass: Option<Str>,
    /// The character set.
    connection_charset: Option<Line>,
    /// A file of the client's options. With it, the settings are not read.
    connection_default_file: Option<Line>,
}

impl DbTables {
    fn client(&self, cx: &Call) -> Result<Command> {
        let setting = |name: &str, given: Option<&str>| -> Result<Option<Str>> {
            let value = match given {
                None if self.connection_default_file.is_none() => {
                    cx.call("config.option", Args::new().arg(format!("mysql.{name}")))?
                }
                given => given.into(),
            };
            Ok(value.is_truthy().then(|| value.to_str()))
        };
        let mut command = Command::program(["mysql"]);
        for (option, name, given) in [
            // The program wants this one first.
            ("defaults-file", "default_file", &self.connection_default_file),
            ("host", "host", &self.connection_host),
            ("port", "port", &self.connection_port),
            ("socket", "unix_socket", &self.connection_unix_socket),
            ("user", "user", &self.connection_user),
            ("default-character-set", "charset", &self.connection_charset),
        ] {
            if let Some(value) = setting(name, given.as_deref())? {
                command = command.arg(format!("--{option}={value}"));
            }
        }
        // Every user can read a command line.
        if let Some(password) = setting("pass", self.connection_pass.as_deref())? {
            command = command.env("MYSQL_PWD", &*password);
        }
        Ok(command.arg("--batch").arg("--raw").arg("--skip-column-names"))
    }
}

impl Function for DbTables {
    fn call(self, cx: &Call) -> Result<Value> {
        let client = self.client(cx)?;
        let ask = |client: Command| Program::from_command("mysql", client).read(cx.host);
        let databases = ask(client.clone().arg("--execute=SHOW DATABASES"))?;
        if !databases.lines().any(|name| self.name == name) {
            return Ok(false.into());
        }
        let client = client.arg(format!("--database={}", self.name));
        Ok(ask(client.arg("--execute=SHOW TABLES"))?.lines().collect())
    }
}
