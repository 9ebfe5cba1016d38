use salar_data::{Result, Str, Value, map};
use salar_engine::{Call, Caller};

use super::client::{Connection, account};
use crate::support::functions;

/// Answers false for a template, which runs before the states that install and start the server.
fn unless_stopped(cx: &Call, answer: Result<bool>) -> Result<bool> {
    answer.or_else(|error| {
        if cx.caller == Caller::Template && error.prerequisite().is_some() {
            Ok(false)
        } else {
            Err(error)
        }
    })
}

functions! {
    /// Return the version of the server.
    Version(cx) {
        #[arg(flatten)]
        connection: Connection,
    } => connection.connect(cx, cx.host)?.column("SELECT VERSION()")?.concat();

    /// Return the names of the databases.
    DbList(cx) {
        #[arg(flatten)]
        connection: Connection,
    } => connection.connect(cx, cx.host)?.column("SHOW DATABASES")?;

    /// Tell whether a database exists. In a template, a server that is not running has none.
    DbExists(cx) {
        /// The database.
        name: Str,
        #[arg(flatten)]
        connection: Connection,
    } => unless_stopped(cx, connection.connect(cx, cx.host)?.database(&name).map(|it| it.is_some()))?;

    /// List the tables of a database, or return false if there is no such database.
    DbTables(cx) {
        /// The database.
        name: Str,
        #[arg(flatten)]
        connection: Connection,
    } => {
        let client = connection.connect(cx, cx.host)?;
        let is_there = unless_stopped(cx, client.database(&name).map(|it| it.is_some()))?;
        if is_there { Value::from(client.on(&name).column("SHOW TABLES")?) } else { false.into() }
    };

    /// Return each `User` with their `Host`.
    UserList(cx) {
        #[arg(flatten)]
        connection: Connection,
    } => {
        let rows = connection.connect(cx, cx.host)?.rows("SELECT User, Host FROM mysql.user")?;
        rows.iter().map(|row| map! { "User" => row.first(), "Host" => row.get(1) }).collect::<Value>()
    };

    /// Tell whether a user exists. In a template, a server that is not running has none.
    UserExists(cx) {
        /// The user.
        user: Str,
        /// Where they connect from.
        #[arg(default = "localhost")]
        host: Str,
        #[arg(flatten)]
        connection: Connection,
    } => unless_stopped(cx, connection.connect(cx, cx.host)?.has_user(&user, &host))?;

    /// Return a user's grants, without their password, or false if there is no such user.
    UserGrants(cx) {
        /// The user.
        user: Str,
        /// Where they connect from.
        #[arg(default = "localhost")]
        host: Str,
        #[arg(flatten)]
        connection: Connection,
    } => {
        let client = connection.connect(cx, cx.host)?;
        if !client.has_user(&user, &host)? {
            return Ok(false.into());
        }
        let plain = |line: &String| match line.split_once(" IDENTIFIED ") {
            Some((start, rest)) => format!("{start}{}", if rest.contains(" WITH GRANT OPTION") { " WITH GRANT OPTION" } else { "" }),
            None => line.clone(),
        };
        client.column(&format!("SHOW GRANTS FOR {}", account(&user, &host)))?.iter().map(plain).collect::<Value>()
    };

    /// Run SQL, and return its `columns` and `results` as text, or else the `rows affected`.
    Query(cx) {
        /// The database.
        database: Str,
        /// The statement.
        query: Str,
        #[arg(flatten)]
        connection: Connection,
    } => {
        let (client, query) = (connection.connect(cx, cx.host)?.on(&database), query.trim().trim_end_matches(';'));
        let first = query.split_whitespace().next().unwrap_or_default().to_lowercase();
        if query.contains(';') || !["select", "show", "desc", "describe", "explain"].contains(&first.as_str()) {
            cx.before_change()?;
            let count = client.script(&format!("{query}\n; SELECT ROW_COUNT()"))?.pop().unwrap_or_default().concat();
            return Ok(map! { "rows affected" => count.parse::<i64>().ok() }.into());
        }
        let mut rows = client.script(query)?.into_iter();
        let cell = |text: String| (text != "NULL").then_some(text);
        let (columns, results): (_, Vec<Value>) = (rows.next().unwrap_or_default(), rows.map(|row| row.into_iter().map(cell).collect()).collect());
        map! { "rows returned" => results.len(), "columns" => columns, "results" => results }
    };
}
