//! The URL of a PostgreSQL store, with the parameters of libpq's that `tokio-postgres` lacks.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use salar_data::{Result, bail, error};
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, Host};

/// The use of TLS that a database URL asks for.
#[derive(Clone, Copy)]
pub(super) enum Encryption {
    Never,
    /// TLS is used if the server refuses a plain connection. Its certificate is not checked.
    Allowed,
    /// TLS is used if the server offers it. Its certificate is not checked.
    Preferred,
    /// TLS is required, and the server's certificate and name are checked.
    Verified,
}

/// A parsed PostgreSQL URL.
pub(super) struct Address {
    pub config: Config,
    pub encryption: Encryption,
    /// The file of `sslrootcert`.
    pub authorities: Option<PathBuf>,
    passfile: Option<PathBuf>,
}

impl Address {
    /// Parses a PostgreSQL URL. No error quotes the URL, which may hold a password.
    pub fn parse(url: &str) -> Result<Self> {
        if !url.starts_with("postgresql://") && !url.starts_with("postgres://") {
            bail!(
                "`job_store` must be `sqlite`, or a URL such as postgresql://user:password@host/database"
            );
        }
        // A password may hold a question mark.
        let after_login = url.find('@').unwrap_or(0);
        let (base, query) = match url[after_login..].find('?') {
            Some(at) => (&url[..after_login + at], &url[after_login + at + 1..]),
            None => (url, ""),
        };
        let (mut encryption, mut authorities, mut passfile) = (None, None, None);
        let mut passed_on = Vec::new();
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let path = |value| {
                Some(PathBuf::from(OsString::from_vec(percent_decode_str(value).collect())))
            };
            match parameter.split_once('=').unwrap_or((parameter, "")) {
                ("sslmode", "disable") => encryption = Some(Encryption::Never),
                ("sslmode", "allow") => encryption = Some(Encryption::Allowed),
                ("sslmode", "prefer") => encryption = Some(Encryption::Preferred),
                ("sslmode", "require" | "verify-ca" | "verify-full") => {
                    encryption = Some(Encryption::Verified);
                }
                ("sslmode", _) => bail!(
                    "`sslmode` in `job_store` must be disable, allow, prefer, require, verify-ca or verify-full"
                ),
                ("sslrootcert", "system") => encryption = encryption.or(Some(Encryption::Verified)),
                ("sslrootcert", value) => authorities = path(value),
                ("passfile", value) => passfile = path(value),
                // The store writes, so only a primary that takes writes is of use.
                ("target_session_attrs", "primary") => {
                    passed_on.push("target_session_attrs=read-write");
                }
                _ => passed_on.push(parameter),
            }
        }
        let config: Config =
            format!("{base}?{}", passed_on.join("&")).parse().map_err(|cause| {
                let detail = std::error::Error::source(&cause).map(ToString::to_string);
                // An unknown option's name might be the rest of a password, so only a known one is
                // quoted.
                match detail.filter(|detail| detail.starts_with("invalid value for option")) {
                    Some(detail) => error!("`job_store` has an {detail}"),
                    None => error!(
                        "`job_store` is not a valid URL, or has a parameter that salar lacks"
                    ),
                }
            })?;
        let needs_proof =
            authorities.is_some() || config.get_channel_binding() == ChannelBinding::Require;
        let encryption = match encryption.unwrap_or(Encryption::Preferred) {
            Encryption::Allowed | Encryption::Preferred if needs_proof => Encryption::Verified,
            chosen => chosen,
        };
        Ok(Self { config, encryption, authorities, passfile })
    }

    /// Returns the configuration, with the password from `passfile` if the URL has none.
    pub fn with_password(&self, host: &salar_host::Host) -> Result<Config> {
        let mut config = self.config.clone();
        let (Some(path), None) = (&self.passfile, config.get_password()) else { return Ok(config) };
        let lines =
            host.read(path)?.ok_or_else(|| error!("there is no passfile {}", path.display()))?;
        let server = match config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.as_str(),
            _ => "localhost",
        };
        let port = config.get_ports().first().unwrap_or(&5432).to_string();
        let user = config.get_user().unwrap_or_default();
        let wanted = [server, &port, config.get_dbname().unwrap_or(user), user];
        let password = lines.split(|byte| *byte == b'\n').find_map(|line| {
            let mut fields = fields(line.strip_suffix(b"\r").unwrap_or(line)).into_iter();
            let mut fits = |wanted: &&str| {
                fields.next().is_some_and(|it| it == b"*" || it == wanted.as_bytes())
            };
            if wanted.iter().all(&mut fits) { fields.next() } else { None }
        });
        if let Some(password) = password {
            config.password(password);
        }
        Ok(config)
    }
}

/// Returns the fields of a line of a password file, where a backslash protects the next character.
fn fields(line: &[u8]) -> Vec<Vec<u8>> {
    let (mut fields, mut field, mut bytes) = (Vec::new(), Vec::new(), line.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => field.extend(bytes.next()),
            b':' => fields.push(std::mem::take(&mut field)),
            _ => field.push(*byte),
        }
    }
    fields.push(field);
    fields
}
