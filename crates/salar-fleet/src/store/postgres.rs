//! A store that several masters share.

use std::collections::HashMap;
use std::time::Duration;

use postgres::config::{Host, SslMode};
use postgres::types::{ToSql, Type};
use postgres::{Client, Config, NoTls, Row, Statement};
use salar_data::{Context, Error, Result, Value, bail, error};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Sql;

/// The advisory lock of a transaction: "salar" as a number.
const BEGIN: &str = "BEGIN; SELECT pg_advisory_xact_lock(495521849714)";

pub(super) struct Postgres {
    config: Config,
    /// With the statements that it has prepared. It is made again after a fault.
    connection: Option<(Client, HashMap<String, Statement>)>,
    in_transaction: bool,
}

/// The server's own detail may quote a row, so only its message is kept.
fn failed(cause: &postgres::Error) -> Error {
    match (cause.as_db_error(), std::error::Error::source(cause)) {
        (Some(refusal), _) => error!("{}", refusal.message()),
        (None, Some(source)) => error!("{cause}: {source}"),
        (None, None) => error!("{cause}"),
    }
}

impl Postgres {
    /// No error quotes the URL, which may hold a password.
    pub(super) fn new(url: &str) -> Result<Self> {
        // `require` verifies all that these two ask for.
        let url = ["verify-ca", "verify-full"].iter().fold(url.to_owned(), |url, mode| {
            url.replace(&format!("sslmode={mode}"), "sslmode=require")
        });
        let mut config: Config = match url.parse() {
            Ok(config) if url.starts_with("postgresql://") || url.starts_with("postgres://") => {
                config
            }
            _ if url.contains("sslrootcert=") => {
                return Err(error!("`job_store` cannot have `sslrootcert`")
                    .hint("add the authority to the system's, or name it in SSL_CERT_FILE"));
            }
            _ => bail!(
                "`job_store` must be `sqlite`, or a URL such as postgresql://user:password@host/database"
            ),
        };
        let patience = Duration::from_secs(10);
        config.connect_timeout(*config.get_connect_timeout().unwrap_or(&patience));
        config
            .tcp_user_timeout(3 * patience)
            .keepalives_idle(3 * patience)
            .application_name("salar");
        Ok(Self { config, connection: None, in_transaction: false })
    }

    pub(super) fn place(&self) -> String {
        let host = self.config.get_hosts().first().map(|host| match host {
            Host::Tcp(name) => name.clone(),
            Host::Unix(folder) => folder.display().to_string(),
        });
        format!(
            "the job store `{}` at {}",
            self.config.get_dbname().unwrap_or_default(),
            host.unwrap_or_default()
        )
    }

    fn connect(&self) -> Result<Client> {
        if self.config.get_ssl_mode() != SslMode::Require {
            return self.config.connect(NoTls).map_err(|cause| failed(&cause));
        }
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        let provider = salar_host::crypto_provider();
        let tls = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .context(|| "TLS")?;
        self.config
            .connect(MakeRustlsConnect::new(
                tls.with_root_certificates(roots).with_no_client_auth(),
            ))
            .map_err(|cause| failed(&cause))
    }

    /// A connection that has ended is made again, once, unless a transaction ended with it.
    fn with<T>(
        &mut self,
        work: impl Fn(&mut Client, &mut HashMap<String, Statement>) -> Result<T, postgres::Error>,
    ) -> Result<T> {
        loop {
            let was_open = self.connection.is_some();
            let (mut client, mut prepared) = match self.connection.take() {
                Some(connection) => connection,
                None if self.in_transaction => bail!("the connection ended"),
                None => (self.connect()?, HashMap::new()),
            };
            let outcome = work(&mut client, &mut prepared);
            let lost = |cause: &postgres::Error| {
                cause.as_db_error().is_none_or(|refusal| refusal.severity() != "ERROR")
            };
            if !outcome.as_ref().is_err_and(lost) {
                self.connection = Some((client, prepared));
            } else if was_open && !self.in_transaction {
                continue;
            }
            return outcome.map_err(|cause| failed(&cause));
        }
    }

    fn run<T>(
        &mut self,
        statement: &str,
        parameters: &[Value],
        run: impl Fn(&mut Client, &Statement, &[&(dyn ToSql + Sync)]) -> Result<T, postgres::Error>,
    ) -> Result<T> {
        let bind = |value: &Value| -> Box<dyn ToSql + Sync> {
            match value {
                Value::Int(number) => Box::new(*number as i64),
                Value::Bytes(bytes) => Box::new(bytes.to_vec()),
                text => Box::new(text.to_string()),
            }
        };
        let bound: Vec<_> = parameters.iter().map(bind).collect();
        let bound: Vec<_> = bound.iter().map(Box::as_ref).collect();
        self.with(|client, prepared| {
            let ready =
                prepared.get(statement).cloned().map_or_else(|| client.prepare(statement), Ok)?;
            run(client, prepared.entry(statement.into()).or_insert(ready), &bound)
        })
    }
}

fn cells(row: &Row) -> Result<Vec<Value>, postgres::Error> {
    let cell = |(index, column): (usize, &postgres::Column)| match *column.type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(index).map(Value::from),
        Type::BYTEA => {
            row.try_get::<_, Option<&[u8]>>(index).map(|bytes| bytes.map(Value::bytes).into())
        }
        _ => row.try_get::<_, Option<&str>>(index).map(Value::from),
    };
    row.columns().iter().enumerate().map(cell).collect()
}

impl Sql for Postgres {
    fn execute(&mut self, statement: &str, parameters: &[Value]) -> Result<usize> {
        self.run(statement, parameters, |client, ready, bound| {
            client.execute(ready, bound).map(|count| count as usize)
        })
    }

    fn query(&mut self, statement: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        self.run(statement, parameters, |client, ready, bound| {
            client.query(ready, bound)?.iter().map(cells).collect()
        })
    }

    fn begin(&mut self) -> Result<()> {
        self.with(|client, _| client.batch_execute(BEGIN)).map(|()| self.in_transaction = true)
    }

    fn end(&mut self, statement: &str) -> Result<()> {
        let ended = self.with(|client, _| client.batch_execute(statement));
        self.in_transaction = false;
        ended
    }
}
