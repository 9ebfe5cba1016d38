use salar_data::{Map, Prerequisite, map};

use super::client::{Connection, identifier, literal};
use crate::support::arguments::{Line, Word};
use crate::support::{Steps, states};

/// Tells whether two names mean one character set or collation.
fn is_same(found: &str, wanted: &str) -> bool {
    let plain = |name: &str| name.to_lowercase().replace("utf8mb3", "utf8");
    plain(found) == plain(wanted)
}

states! {
    /// Create a database, or change its default character set and collation.
    Present(cx) {
        /// The database.
        name: Line,
        /// Its default character set.
        character_set: Option<Word>,
        /// Its default collation.
        collate: Option<Word>,
        #[arg(flatten)]
        connection: Connection,
    } => {
        let (client, wanted) = (connection.connect(cx, cx.host)?, [character_set, collate]);
        let options = ["CHARACTER SET", "COLLATE"].iter().zip(wanted).filter_map(|(word, it)| Some(format!(" {word} {}", literal(it.as_ref()?))));
        let rest = format!("DATABASE {}{}", identifier(name), options.collect::<String>());
        let Some(old) = client.database(name)? else {
            let steps = client.step(Steps::new(format!("The database {name}"), "created"), format!("CREATE {rest}"));
            return Ok(steps.changes(map! { &**name => "Present" }).plan().creates(Prerequisite::other("MySQL database", &**name)));
        };
        let differs = old.iter().zip(wanted).any(|(old, new)| new.as_ref().is_some_and(|new| !is_same(old, new)));
        let (steps, name) = (client.step(Steps::new(format!("The database {name}"), "changed"), format!("ALTER {rest}")), name.clone());
        let steps = steps.finding(move |_| {
            let pairs = ["character_set", "collate"].into_iter().zip(old.into_iter().zip(client.database(&name)?.unwrap_or_default()));
            Ok(pairs.filter(|it| it.1.0 != it.1.1).map(|(key, (old, new))| (key, map! { "before" => old, "now" => new })).collect::<Map>())
        });
        steps.when(differs)
    };

    /// Drop a database, with all its tables.
    Absent(cx) {
        /// The database.
        name: Line,
        #[arg(flatten)]
        connection: Connection,
    } => {
        if ["mysql", "information_schema", "performance_schema", "sys"].contains(&&**name) {
            salar_data::bail!("the database {name} is the server's own");
        }
        let client = connection.connect(cx, cx.host)?;
        let steps = client.step(Steps::new(format!("The database {name}"), "dropped"), format!("DROP DATABASE {}", identifier(name)));
        steps.changes(map! { &**name => "Absent" }).when(client.database(name)?.is_some())
    };
}
