use salar_data::{Prerequisite, Result, Str, bail, json, map};

use super::client::{Client, Connection, account, identifier, literal, native_hash};
use crate::support::arguments::{Line, Word, given};
use crate::support::{Steps, states};

const NATIVE: &str = "mysql_native_password";

/// Returns the prerequisite for a user whom an earlier state may create.
pub fn thing(user: &str, host: &str) -> Prerequisite {
    Prerequisite::other("MySQL user", format!("{user}@{host}"))
}

/// Returns each way in which a user can log in, as a plugin and its data.
fn logins(
    client: &Client,
    user: &str,
    host: &str,
    is_mariadb: bool,
) -> Result<Vec<(String, String)>> {
    let which =
        format!("WHERE BINARY User = {} AND LOWER(Host) = LOWER({})", literal(user), literal(host));
    if !is_mariadb {
        let rows = client
            .rows(&format!("SELECT plugin, authentication_string FROM mysql.user {which}"))?;
        return Ok(rows
            .iter()
            .filter_map(|row| Some((row.first()?.clone(), row.get(1)?.clone())))
            .collect());
    }
    let Some(text) = client.column(&format!("SELECT Priv FROM mysql.global_priv {which}"))?.pop()
    else {
        return Ok(Vec::new());
    };
    let main = json::load_str(&text)?;
    let others = main
        .get("auth_or")
        .map(|it| it.one_or_many())
        .unwrap_or_default()
        .into_iter()
        .filter(|it| it.is_truthy());
    let text = |it: &salar_data::Value, key, usual: &str| {
        it.get(key).map_or(usual.into(), |it| it.to_string())
    };
    Ok([main.clone()]
        .into_iter()
        .chain(others)
        .map(|it| (text(&it, "plugin", NATIVE), text(&it, "authentication_string", "")))
        .collect())
}

states! {
    /// Create a user, or set how they log in.
    #[arg(inert(password_column = "the server says where the password is"))]
    Present(cx) {
        /// The user.
        name: Line,
        /// Where they connect from.
        #[arg(default = "localhost")]
        host: Line,
        /// Their password.
        password: Option<Line>,
        /// Its hash, in its place.
        password_hash: Option<Line>,
        /// Let them log in with no password.
        #[arg(default)]
        allow_passwordless: bool,
        /// Let the system's user of this name log in through the socket.
        #[arg(default)]
        unix_socket: bool,
        /// What checks the password. With any but the default, a changed password is noticed only if it is given as a hash.
        #[arg(default = "mysql_native_password")]
        auth_plugin: Word,
        #[arg(flatten)]
        connection: Connection,
    } => {
        let client = connection.connect(cx, cx.host)?;
        let is_mariadb = client.column("SELECT VERSION()")?.concat().contains("MariaDB");
        let is_native = &**auth_plugin == NATIVE;
        // Each way has its plugin, its data if that can be known, and its SQL.
        let mut ways: Vec<(&str, Option<Str>, String)> = Vec::new();
        let hashed = |hash: String| (&**auth_plugin, Some(hash.as_str().into()), format!("AS {}", literal(&hash)));
        match (given(password), given(password_hash)) {
            (Some(word), _) if is_native => ways.push(hashed(native_hash(word))),
            (Some(word), _) if is_mariadb => ways.push((auth_plugin, None, format!("USING PASSWORD({})", literal(word)))),
            (Some(word), _) => ways.push((auth_plugin, None, format!("BY {}", literal(word)))),
            (_, Some(hash)) => ways.push(hashed(hash.into())),
            _ if *unix_socket => {}
            _ if *allow_passwordless => ways.push(hashed(String::new())),
            _ => bail!("give `password`, `password_hash`, `unix_socket` or `allow_passwordless`"),
        }
        if *unix_socket && !is_mariadb && !ways.is_empty() {
            bail!("only MariaDB lets a user have both a password and `unix_socket`");
        }
        ways.extend(unix_socket.then(|| (if is_mariadb { "unix_socket" } else { "auth_socket" }, None, String::new())));
        let found = logins(&client, name, host, is_mariadb)?;
        let is_right = ways.iter().all(|(plugin, data, _)| found.iter().any(|it| it.0 == *plugin && data.as_ref().is_none_or(|data| *data == *it.1)));
        let how: Vec<_> = ways.iter().map(|(plugin, _, sql)| format!("{} {sql}", identifier(plugin))).collect();
        let (verb, deed, summary) = if found.is_empty() { ("CREATE", "created", "Present") } else { ("ALTER", "changed", "Updated") };
        let sql = format!("{verb} USER {} IDENTIFIED WITH {}", account(name, host), how.join(" OR "));
        let steps = client.step(Steps::new(format!("The user {name}@{host}"), deed), sql);
        steps.changes(map! { &**name => summary }).when(!is_right).creates(thing(name, host))
    };

    /// Drop a user.
    Absent(cx) {
        /// The user.
        name: Line,
        /// Where they connect from.
        #[arg(default = "localhost")]
        host: Line,
        #[arg(flatten)]
        connection: Connection,
    } => {
        let client = connection.connect(cx, cx.host)?;
        let steps = client.step(Steps::new(format!("The user {name}@{host}"), "dropped"), format!("DROP USER {}", account(name, host)));
        steps.changes(map! { &**name => "Absent" }).when(client.has_user(name, host)?)
    };
}
