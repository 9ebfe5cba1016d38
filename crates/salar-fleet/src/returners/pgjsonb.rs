//! The returner `pgjsonb`.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use salar_data::{Arguments, Map, Result, Value, bail};
use salar_engine::Scope;

use super::{Returner, as_json};
use crate::store::Database;

const MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

const ADD_JOB: &str = "INSERT INTO jids (jid, load) SELECT it->>'jid', it \
    FROM (SELECT $1::text::jsonb AS it) AS given ON CONFLICT DO NOTHING";

const ADD_RETURN: &str = "INSERT INTO salt_returns (fun, jid, return, id, success, full_ret, alter_time) \
    SELECT left(it->>'fun', 50), it->>'jid', it->'return', it->>'id', (it->'success' = 'true')::text, it, now() \
    FROM (SELECT $1::text::jsonb AS it) AS given";

/// One statement takes a whole batch, so that one that fails leaves no part of it behind.
const ADD_EVENTS: &str = "INSERT INTO salt_events (tag, data, master_id, alter_time) \
    SELECT left(it->>'tag', 255), it->'data', $2::text, now() FROM jsonb_array_elements($1::text::jsonb) AS it";

/// Add each return to the table `salt_returns` of a PostgreSQL database, and each event to `salt_events`.
/// The tables are Salt's, and must exist. The options start with `returner.pgjsonb.`.
#[derive(Arguments)]
#[arg(refuse(
    sslcert = "salar logs in to PostgreSQL with a password",
    sslkey = "salar logs in to PostgreSQL with a password",
    sslcrl = "salar reads no list of revoked certificates",
))]
pub(super) struct Options {
    /// The server, or the folder of its socket.
    #[arg(default = "localhost")]
    host: String,
    /// Its port.
    #[arg(default = 5432)]
    port: u16,
    /// The user.
    #[arg(default = "salt")]
    user: String,
    /// The password.
    #[arg(default = "salt", name = "pass", secret)]
    password: String,
    /// The database.
    #[arg(default = "salt")]
    db: String,
    /// How many seconds a connection may take.
    #[arg(default = 10)]
    connect_timeout: u32,
    /// The use of TLS, as for [`job_store`](../fleet.md#several-masters).
    #[arg(default = "prefer")]
    sslmode: String,
    /// The file of the authorities that may sign the server's certificate.
    sslrootcert: Option<String>,
}

/// A connection to the database, which is made again after a fault.
pub(super) struct Tables {
    database: Database,
    /// The id of the master whose events these are.
    id: Value,
}

impl Options {
    pub(super) fn open(&self, scope: &Scope) -> Result<Tables> {
        let Self { host, port, user, password, db, connect_timeout, sslmode, sslrootcert } = self;
        if !MODES.contains(&sslmode.as_str()) {
            bail!("`sslmode` must be one of {}", MODES.join(", "));
        }
        let quoted = |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let [host, user, password, db] = [host, user, password, db].map(|text| quoted(text));
        let mut url = format!(
            "postgresql://{user}:{password}@{host}:{port}/{db}?sslmode={sslmode}&connect_timeout={connect_timeout}"
        );
        url.extend(sslrootcert.iter().map(|path| format!("&sslrootcert={}", quoted(path))));
        let timeout = Some(scope.settings().plugins.returner_timeout).filter(|it| !it.is_zero());
        Ok(Tables {
            database: Database::new(&url, timeout.unwrap_or(Duration::from_secs(3600)))?,
            id: scope.id().into(),
        })
    }
}

impl Returner for Tables {
    fn take_return(&mut self, returned: Map) -> Result<()> {
        self.database.execute(ADD_RETURN, &[as_json(&returned.into())?.into()])
    }

    fn take_job(&mut self, job: Map) -> Result<()> {
        self.database.execute(ADD_JOB, &[as_json(&job.into())?.into()])
    }

    fn take_events(&mut self, events: &[Value]) -> Result<()> {
        self.database
            .execute(ADD_EVENTS, &[as_json(&events.to_vec().into())?.into(), self.id.clone()])
    }
}
