//! A store that several masters share.

use std::collections::HashMap;
use std::time::Duration;

use salar_data::{Context, Error, Result, Value, bail, error};
use salar_net::Trust;
use tokio::runtime::Runtime;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Column, Config, Error as Fault, NoTls, Row, Socket, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Sql;
use super::postgres_login::refuse_cleartext;
use super::postgres_url::{Address, Encryption};

/// The advisory lock of a transaction: "salar" as a number.
const LOCK: u64 = 495_521_849_714;

pub(super) struct Postgres {
    address: Address,
    /// How long the server may take over a login or a statement.
    timeout: Duration,
    /// The setting that gives that time.
    timeout_name: &'static str,
    /// It is made again after a fault.
    connection: Option<Connection>,
    in_transaction: bool,
}

/// A PostgreSQL database that is not the job store.
pub(crate) struct Database(Postgres);

impl Database {
    /// Reads a URL. The connection is made when it is first needed.
    pub(crate) fn new(url: &str, timeout: Duration) -> Result<Self> {
        Ok(Self(Postgres { timeout_name: "returner_timeout", ..Postgres::new(url, timeout)? }))
    }

    /// Runs a statement, whose parameters are text, integers or bytes.
    pub(crate) fn execute(&mut self, statement: &str, parameters: &[Value]) -> Result<()> {
        self.0.execute(statement, parameters).map(drop)
    }
}

struct Connection {
    client: Client,
    prepared: HashMap<String, Statement>,
    /// It drives the socket while a caller waits, and closes it when it is dropped.
    runtime: Runtime,
}

/// Turns a database fault into an error. The server's own detail may quote a row, so only its
/// message is kept.
fn failed(cause: &Fault) -> Error {
    match (cause.as_db_error(), std::error::Error::source(cause)) {
        (Some(refusal), _) => error!("{}", refusal.message()),
        (None, Some(source)) => error!("{cause}: {source}"),
        (None, None) => error!("{cause}"),
    }
}

/// Tells whether a login might succeed without TLS: the handshake failed, or `pg_hba.conf` has no
/// line for it.
fn is_about_tls(cause: &Fault) -> bool {
    cause.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
        || cause.to_string().contains("TLS handshake")
}

impl Postgres {
    pub(super) fn new(url: &str, timeout: Duration) -> Result<Self> {
        let mut address = Address::parse(url)?;
        let config = &mut address.config;
        let connect_timeout =
            config.get_connect_timeout().copied().unwrap_or(Duration::from_secs(10));
        let idle = config.get_keepalives_idle().min(timeout);
        config.connect_timeout(connect_timeout).keepalives_idle(idle);
        if config.get_application_name().is_none() {
            config.application_name("salar");
        }
        Ok(Self {
            address,
            timeout,
            timeout_name: "job_store_timeout",
            connection: None,
            in_transaction: false,
        })
    }

    /// Names the database and its host, for messages.
    pub(super) fn place(&self) -> String {
        let host = self.address.config.get_hosts().first().map(|host| match host {
            Host::Tcp(name) => name.clone(),
            Host::Unix(folder) => folder.display().to_string(),
        });
        format!(
            "the job store `{}` at {}",
            self.address.config.get_dbname().unwrap_or_default(),
            host.unwrap_or_default()
        )
    }

    fn wait<T>(&self, runtime: &Runtime, work: impl Future<Output = T>) -> Result<T> {
        runtime.block_on(async { tokio::time::timeout(self.timeout, work).await }).map_err(|_| {
            error!(
                "it did not answer within {} s (`{}`)",
                self.timeout.as_secs(),
                self.timeout_name
            )
        })
    }

    /// Tries with and without TLS in the order that libpq does.
    fn connect(&self) -> Result<Connection> {
        let host = crate::daemon::host();
        let config = self.address.with_password(&host)?;
        let plain = || {
            refuse_cleartext(&config)
                .and_then(|()| self.connect_through(&config, SslMode::Disable, NoTls))
        };
        let encrypted = |mode, trust: Trust| {
            let tls = MakeRustlsConnect::new(trust.client_config(None)?);
            self.connect_through(&config, mode, tls)
        };
        let connected = match self.address.encryption {
            Encryption::Never => plain()?,
            Encryption::Allowed => match plain()? {
                Err(refusal) if refusal.as_db_error().is_some() => {
                    encrypted(SslMode::Require, Trust::Anyone)?.map_err(|_| refusal)
                }
                connected => connected,
            },
            Encryption::Preferred => match encrypted(SslMode::Require, Trust::Anyone)? {
                Err(refusal) if refusal.as_db_error().is_none() && is_about_tls(&refusal) => {
                    plain()?
                }
                Err(refusal) if is_about_tls(&refusal) => plain()?.map_err(|_| refusal),
                connected => connected,
            },
            Encryption::Verified => {
                let trust = match &self.address.authorities {
                    Some(path) => Trust::from_path(&host, path)?,
                    None => Trust::system(&host)?,
                };
                encrypted(SslMode::Require, trust)?
            }
        };
        connected.map_err(|cause| failed(&cause))
    }

    /// Opens a connection. The outer error is ours or a silence, and the inner one is the
    /// connection's.
    fn connect_through(
        &self,
        config: &Config,
        mode: SslMode,
        tls: impl MakeTlsConnect<Socket, Stream: Send + 'static>,
    ) -> Result<Result<Connection, Fault>> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.context(|| "cannot wait for a socket")?;
        let connected = self.wait(&runtime, config.clone().ssl_mode(mode).connect(tls))?;
        Ok(connected.map(|(client, socket)| {
            runtime.spawn(socket);
            Connection { client, prepared: HashMap::new(), runtime }
        }))
    }

    /// Does some work on the connection. A connection that has ended is made again, once, unless a
    /// transaction ended with it. One that is silent is given up.
    fn with<T>(
        &mut self,
        work: impl AsyncFn(&Client, &mut HashMap<String, Statement>) -> Result<T, Fault>,
    ) -> Result<T> {
        loop {
            let was_open = self.connection.is_some();
            let mut open = match self.connection.take() {
                Some(connection) => connection,
                None if self.in_transaction => bail!("the connection ended"),
                None => self.connect()?,
            };
            let outcome = self.wait(&open.runtime, work(&open.client, &mut open.prepared))?;
            let lost = |cause: &Fault| {
                // A connection stays read-only when its server no longer is, or is no longer the
                // primary.
                cause.as_db_error().is_none_or(|refusal| refusal.severity() != "ERROR")
                    || cause.code() == Some(&SqlState::READ_ONLY_SQL_TRANSACTION)
            };
            if !outcome.as_ref().is_err_and(lost) {
                self.connection = Some(open);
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
        run: impl AsyncFn(&Client, &Statement, &[&(dyn ToSql + Sync)]) -> Result<T, Fault>,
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
        self.with(async |client, prepared| {
            if !prepared.contains_key(statement) {
                prepared.insert(statement.into(), client.prepare(statement).await?);
            }
            run(client, &prepared[statement], &bound).await
        })
    }
}

fn cells(row: &Row) -> Result<Vec<Value>, Fault> {
    let cell = |(index, column): (usize, &Column)| match *column.type_() {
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
        self.run(statement, parameters, async |client, ready, bound| {
            client.execute(ready, bound).await.map(|count| count as usize)
        })
    }

    fn query(&mut self, statement: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        self.run(statement, parameters, async |client, ready, bound| {
            client.query(ready, bound).await?.iter().map(cells).collect()
        })
    }

    fn begin(&mut self) -> Result<()> {
        // A master that freezes loses the lock before the others give up waiting for it.
        let begin = format!(
            "BEGIN; SET LOCAL idle_in_transaction_session_timeout = {}; SELECT pg_advisory_xact_lock({LOCK})",
            (self.timeout / 2).as_millis()
        );
        let begun = self.with(async |client, _| client.batch_execute(&begin).await);
        // A refusal leaves the connection inside a transaction that takes no statement.
        begun.inspect_err(|_| self.connection = None)?;
        self.in_transaction = true;
        Ok(())
    }

    fn end(&mut self, statement: &str) -> Result<()> {
        let ended = self.with(async |client, _| client.batch_execute(statement).await);
        self.in_transaction = false;
        ended
    }
}
