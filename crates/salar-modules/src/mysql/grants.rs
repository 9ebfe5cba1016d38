use std::collections::BTreeSet;

use salar_data::{Map, Result, Str, bail, error, map};

use super::client::{Client, Connection, account, identifier, literal};
use super::user::thing;
use crate::support::arguments::Line;
use crate::support::{Steps, states};

const ALL: &str = "ALL PRIVILEGES";
const OPTION: &str = "GRANT OPTION";

/// Reads a list of privileges. One on columns becomes one for each column.
fn privileges(list: &str) -> Result<BTreeSet<String>> {
    let (mut all, mut rest) = (BTreeSet::new(), list.trim());
    while !rest.is_empty() {
        let (name, after) = rest.split_at(rest.find([',', '(']).unwrap_or(rest.len()));
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ").to_uppercase();
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphabetic() || " _".contains(c)) {
            bail!("`{name}` is not the name of a privilege");
        }
        let name = match name.as_str() {
            "ALL" => ALL,
            "BINLOG MONITOR" => "REPLICATION CLIENT",
            "REPLICATION REPLICA" => "REPLICATION SLAVE",
            "REPLICA MONITOR" => "SLAVE MONITOR",
            name => name,
        };
        rest = after;
        if let Some((columns, after)) = after.strip_prefix('(').and_then(|it| it.split_once(')')) {
            all.extend(
                columns
                    .split(',')
                    .map(|it| format!("{name} ({})", identifier(it.trim().trim_matches('`')))),
            );
            rest = after;
        } else {
            all.insert(name.to_owned());
        }
        rest = rest
            .trim_start()
            .strip_prefix(',')
            .map_or_else(
                || {
                    if rest.trim().is_empty() {
                        Ok("")
                    } else {
                        Err(error!("`{list}` is not a list of privileges"))
                    }
                },
                Ok,
            )?
            .trim();
    }
    all.remove("USAGE");
    Ok(all)
}

/// Returns `database.table` as `SHOW GRANTS` spells it.
fn level(text: &str, escapes: bool) -> Result<String> {
    let (database, table) = text
        .rsplit_once('.')
        .ok_or_else(|| error!("`database` is `DATABASE.TABLE` or `DATABASE.*`, not `{text}`"))?;
    let quoted = |name: &str| {
        if name == "*" {
            name.into()
        } else {
            identifier(if escapes { name } else { name.trim_matches('`') })
        }
    };
    // In a grant on a whole database, these two would match other databases as well.
    let exact = if escapes && table == "*" {
        database.replace('_', "\\_").replace('%', "\\%")
    } else {
        database.into()
    };
    Ok(format!("{}.{}", quoted(&exact), quoted(table)))
}

/// Returns the privileges that a user has at a level.
fn held(client: &Client, account: &str, level: &str) -> Result<BTreeSet<String>> {
    let mut all = BTreeSet::new();
    for line in client.column(&format!("SHOW GRANTS FOR {account}"))? {
        if let Some((list, rest)) =
            line.strip_prefix("GRANT ").and_then(|it| it.split_once(&format!(" ON {level} TO ")))
        {
            all.extend(
                privileges(list)?
                    .into_iter()
                    .chain(rest.contains(" WITH GRANT OPTION").then(|| OPTION.into())),
            );
        }
    }
    // MySQL 8 spells out all the privileges of the whole server.
    if ["SHUTDOWN", "CREATE TABLESPACE", "SYSTEM_VARIABLES_ADMIN", "ROLE_ADMIN", "TRIGGER"]
        .iter()
        .all(|it| all.contains(*it))
    {
        all.insert(ALL.into());
    }
    Ok(all)
}

fn requirements(options: &[Map]) -> Result<Vec<String>> {
    let one = |(key, value): (salar_data::Value, salar_data::Value)| match key
        .to_str()
        .trim()
        .to_uppercase()
    {
        key if key == "SSL" || key == "X509" => Ok(value.is_truthy().then_some(key)),
        key if ["CIPHER", "ISSUER", "SUBJECT"].contains(&&*key) => {
            Ok(Some(format!("{key} {}", literal(&value.to_str()))))
        }
        key => Err(error!("`ssl_option` has no `{key}`")),
    };
    options.iter().flat_map(Map::entries).filter_map(|it| one(it).transpose()).collect()
}

states! {
    /// Give a user privileges (`present`), or take them away (`absent`).
    Grants<GIVES>(cx) {
        /// Any name.
        name: Str,
        /// The privileges, with commas between them, such as `select, insert` or `all privileges`.
        grant: Line,
        /// `DATABASE.TABLE`, `DATABASE.*` or `*.*`.
        database: Line,
        /// The user.
        user: Line,
        /// Where they connect from.
        #[arg(default = "localhost")]
        host: Line,
        /// Also the right to pass the privileges on.
        #[arg(default)]
        grant_option: bool,
        /// Take `_` and `%` in the database's name as they are, and not as wildcards.
        #[arg(default = true)]
        escape: bool,
        /// Take away the user's other privileges on this database or table.
        #[arg(default)]
        revoke_first: bool,
        /// What the user's connections need, such as `SSL: True` or `SUBJECT: /CN=shop`.
        ssl_option: Vec<Map>,
        #[arg(flatten)]
        connection: Connection,
    } => {
                let (client, who, loose, level) = (connection.connect(cx, cx.host)?, account(user, host), level(database, false)?, level(database, *escape)?);

        let (mut wanted, is_there) = (privileges(grant)?, client.has_user(user, host)?);
                let known = privileges(&client.column("SHOW PRIVILEGES")?.join(","))?;
        if let Some(slip) = wanted.iter().find(|it| *it != ALL && !known.contains(it.split(" (").next().unwrap_or(it))) {
            bail!("the server has no privilege {slip}");
        }
        wanted.extend(grant_option.then(|| OPTION.into()));
        let has = if is_there { held(&client, &who, &level)? } else { BTreeSet::new() };
        let is_held = |it: &&String| has.contains(*it) || *it != OPTION && has.contains(ALL);
        let is_named = |it: &&String| wanted.contains(*it) || *it != OPTION && wanted.contains(ALL);
        let going: Vec<_> = if !GIVES && has.contains(ALL) {
            wanted.iter().filter(is_held).collect()
        } else {
            has.iter().filter(|it| if GIVES { *revoke_first && !is_named(it) } else { is_named(it) }).collect()
        };
        let mut steps = Steps::new(format!("`{grant}` on {database} for {user}@{host}"), if GIVES { "granted" } else { "revoked" });
        for privilege in &going {
            steps = client.step(steps, format!("REVOKE {privilege} ON {level} FROM {who}"));
        }
                // A grant that was made by hand has its `_` as a wildcard, and covers this database too.
        if !GIVES && is_there && loose != level {
            let by_hand = held(&client, &who, &loose)?;
            let all = if by_hand.contains(ALL) { &wanted } else { &by_hand };
            for privilege in all.iter().filter(is_named) {
                steps = client.step(steps, format!("REVOKE {privilege} ON {loose} FROM {who}"));
            }
        }
        if GIVES && (!going.is_empty() || !wanted.iter().all(|it| is_held(&it))) {
            let list: Vec<_> = wanted.iter().filter(|it| *it != OPTION).map(String::as_str).collect();
            let list = if list.is_empty() { "USAGE".into() } else { list.join(", ") };
            steps = client.step(steps, format!("GRANT {list} ON {level} TO {who}{}", if wanted.contains(OPTION) { " WITH GRANT OPTION" } else { "" }));
        }
        let needs = requirements(ssl_option)?;
        if GIVES && !needs.is_empty() {
            let shown = if is_there { client.column(&format!("SHOW CREATE USER {who}"))?.concat() } else { String::new() };
            if !shown.split_once(" REQUIRE ").is_some_and(|(_, rest)| needs.iter().all(|it| rest.contains(it))) {
                steps = client.step(steps, format!("ALTER USER {who} REQUIRE {}", needs.join(" AND ")));
            }
        }
        if GIVES && !is_there {
            // MariaDB would make the user, with no password.
            return Err(error!("MySQL has no user {user}@{host}").missing(thing(user, host)));
        }
        steps.changes(map! { name => if GIVES { "Present" } else { "Absent" } }).plan()
    };
}
