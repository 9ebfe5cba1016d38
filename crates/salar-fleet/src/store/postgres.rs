//! A store that several masters share.

use std::collections::HashMap;
use std::time::Duration;

use salar_data::{Context, Error, Result, Value, bail, error};
use tokio::runtime::Runtime;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Column, Config, Error as Fault, NoTls, Row, Socket, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Sql;

/// The advisory lock of a transaction: "salar" as a number.
const LOCK: u64 = 495_521_849_714;

pub(super) struct Postgres {
    config: Config,
    /// How long the server may take over a login or a statement.
    patience: Duration,
    /// It is made again after a fault.
    connection: Option<Connection>,
    in_transaction: bool,
}

struct Connection {
    client: Client,
    prepared: HashMap<String, Statement>,
    /// It drives the socket while a caller waits, and closes it when it is dropped.
    runtime: Runtime,
}

/// The server's own detail may quote a row, so only its message is kept.
fn failed(cause: &Fault) -> Error {
    match (cause.as_db_error(), std::error::Error::source(cause)) {
        (Some(refusal), _) => error!("{}", refusal.message()),
        (None, Some(source)) => error!("{cause}: {source}"),
        (None, None) => error!("{cause}"),
    }
}

impl Postgres {
    /// No error quotes the URL, which may hold a password.
    pub(super) fn new(url: &str, patience: Duration) -> Result<Self> {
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
        let timeout = config.get_connect_timeout().copied().unwrap_or(Duration::from_secs(10));
        let idle = config.get_keepalives_idle().min(patience);
        config.connect_timeout(timeout).keepalives_idle(idle);
        if config.get_application_name().is_none() {
            config.application_name("salar");
        }
        Ok(Self { config, patience, connection: None, in_transaction: false })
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

    fn wait<T>(&self, runtime: &Runtime, work: impl Future<Output = T>) -> Result<T> {
        runtime.block_on(async { tokio::time::timeout(self.patience, work).await }).map_err(|_| {
            error!("it did not answer within {} s (`job_store_timeout`)", self.patience.as_secs())
        })
    }

    fn connect(&self) -> Result<Connection> {
        if self.config.get_ssl_mode() != SslMode::Require {
            return self.connect_through(NoTls);
        }
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        let provider = salar_host::crypto_provider();
        let tls = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .context(|| "TLS")?;
        self.connect_through(MakeRustlsConnect::new(
            tls.with_root_certificates(roots).with_no_client_auth(),
        ))
    }

    fn connect_through(
        &self,
        tls: impl MakeTlsConnect<Socket, Stream: Send + 'static>,
    ) -> Result<Connection> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.context(|| "cannot wait for a socket")?;
        let (client, socket) =
            self.wait(&runtime, self.config.connect(tls))?.map_err(|cause| failed(&cause))?;
        runtime.spawn(socket);
        Ok(Connection { client, prepared: HashMap::new(), runtime })
    }

    /// A connection that has ended is made again, once, unless a transaction ended with it.
    /// One that is silent is given up.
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
                cause.as_db_error().is_none_or(|refusal| refusal.severity() != "ERROR")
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
            (self.patience / 2).as_millis()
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
