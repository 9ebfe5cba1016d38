//! Decrypts the PGP messages in data, with the system's `gpg`.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use salar_data::secrets::{self, Secrets};
use salar_data::{Error, Map, Result, Str, Value, bail, error, yaml};
use salar_host::{Command, Host};

use crate::FromValue;

const BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";
const TIMEOUT: Duration = Duration::from_secs(120);

/// What has been decrypted, by key folder and message.
#[derive(Default)]
pub(crate) struct Plaintexts(Mutex<HashMap<(Option<PathBuf>, String), Plaintext>>);

type Plaintext = (Instant, Vec<u8>);

/// With `gpg_cache`, they outlast a job.
static LASTING: LazyLock<Arc<Plaintexts>> = LazyLock::new(Arc::default);

pub struct Keyring<'a> {
    host: Host,
    /// Without one, the user's own.
    folder: Option<PathBuf>,
    known: Arc<Plaintexts>,
    life: Duration,
    /// Hears of each plaintext, as [`secrets::KNOWN`] does.
    secrets: &'a Secrets,
}

impl<'a> Keyring<'a> {
    pub fn new(host: &Host, opts: &Map) -> Result<Self> {
        Self::of_job(host, opts, Arc::default(), &secrets::KNOWN)
    }

    pub(crate) fn of_job(
        host: &Host,
        opts: &Map,
        known: Arc<Plaintexts>,
        secrets: &'a Secrets,
    ) -> Result<Self> {
        let setting = |name| opts.get(name).filter(Value::is_truthy);
        let path = |name| setting(name).map(|path| PathBuf::from(path.to_string()));
        let folder = path("gpg_keydir").or_else(|| Some(path("config_dir")?.join("gpgkeys")));
        let (known, life) = match setting("gpg_cache") {
            Some(_) => {
                let life = Duration::from_value(opts.get("gpg_cache_ttl").unwrap_or(86_400.into()));
                (LASTING.clone(), life.map_err(|error| error.context("`gpg_cache_ttl`"))?)
            }
            None => (known, Duration::MAX),
        };
        Ok(Self { host: host.without_runas(), folder, known, life, secrets })
    }

    /// A copy with each message replaced by what it says. Keys are left as they are.
    pub fn decrypt(&self, value: &Value) -> Result<Value> {
        value.check_size()?;
        self.walk(value, &mut Vec::new())
    }

    /// For text that is yet to be parsed: a message may hold whole lines of YAML.
    pub fn decrypt_document(&self, text: &str) -> Result<Value> {
        self.text(text, true)
    }

    fn walk(&self, value: &Value, path: &mut Vec<Str>) -> Result<Value> {
        let mut below = |step: Str, member: &Value| {
            path.push(step);
            let plain = self.walk(member, path);
            path.pop();
            plain
        };
        match value {
            Value::Map(map) => {
                let copy = map.shallow_copy();
                for (key, member) in map.entries().iter() {
                    copy.insert(key, below(key.to_str(), member)?);
                }
                Ok(copy.into())
            }
            Value::List(list) => (list.items().iter().enumerate())
                .map(|(index, item)| below(index.to_string().into(), item))
                .collect(),
            Value::Str(text) if text.contains(BEGIN) => self.text(text, false).map_err(|error| {
                if path.is_empty() {
                    error
                } else {
                    error.context(format_args!("`{}`", path.join(":")))
                }
            }),
            other => Ok(other.clone()),
        }
    }

    fn text(&self, text: &str, is_document: bool) -> Result<Value> {
        let (mut plain, mut rest) = (Vec::new(), text);
        while let Some(start) = rest.find(BEGIN) {
            let Some(length) = rest[start..].find(END).map(|at| at + END.len()) else {
                bail!("a PGP message has no last line");
            };
            let said = self.message(rest[start..start + length].replace("\\n", "\n"))?;
            self.conceal(&said, is_document);
            plain.extend([&rest.as_bytes()[..start], &said].concat());
            rest = &rest[start + length..];
        }
        if rest.len() == text.len() {
            return Ok(text.into());
        }
        plain.extend(rest.as_bytes());
        while plain.pop_if(|byte| *byte == b'\n').is_some() {}
        Ok(Value::text_or_bytes(plain))
    }

    fn conceal(&self, plain: &[u8], is_document: bool) {
        let Ok(text) = str::from_utf8(plain) else { return };
        let mut values = vec![Str::from(text)];
        if let Some(Ok(data)) = is_document.then(|| yaml::load_str(text))
            && data.check_size().is_ok()
        {
            leaves(&data, &mut values);
        }
        secrets::KNOWN.add(values.clone());
        self.secrets.add(values);
    }

    fn message(&self, message: String) -> Result<Vec<u8>> {
        let key = (self.folder.clone(), message);
        let fresh = |(made, _): &Plaintext| made.elapsed() < self.life;
        if let Some((_, plain)) = self.known.0.lock().get(&key).filter(|known| fresh(known)) {
            return Ok(plain.clone());
        }
        let plain = self.run(&key.1).map_err(|error| error.context("cannot decrypt"))?;
        let mut known = self.known.0.lock();
        known.retain(|_, known| fresh(known));
        known.insert(key, (Instant::now(), plain.clone()));
        Ok(plain)
    }

    fn run(&self, message: &str) -> Result<Vec<u8>> {
        let mut command = Command::program(["gpg", "--batch", "--no-tty", "--status-fd", "2"]);
        if let Some(folder) = &self.folder {
            if !self.host.is_dir(folder) {
                return Err(error!("there is no key folder {}", folder.display())
                    .hint("name it in `gpg_keydir`"));
            }
            command = command.arg("--homedir").arg(folder);
        }
        let command = command.arg("--decrypt").env("LC_ALL", "C").stdin(message);
        let output = self.host.query(&command.timeout(TIMEOUT))?;
        let said = output.stderr_text();
        let reports =
            |status| said.lines().any(|line| line.strip_prefix("[GNUPG:] ") == Some(status));
        // A signature by an unknown key makes gpg exit with 2 after a sound decryption.
        if output.success() || (reports("DECRYPTION_OKAY") && !reports("DECRYPTION_FAILED")) {
            return Ok(output.stdout);
        }
        Err(match said.lines().rfind(|line| line.starts_with("gpg: ")) {
            _ if output.timed_out => error!("gpg did not end within {TIMEOUT:?}"),
            Some(complaint) => Error::new(complaint),
            None => error!("gpg ended with status {}", output.status),
        })
    }
}

fn leaves(value: &Value, found: &mut Vec<Str>) {
    match value {
        Value::Map(map) => map.entries().values().for_each(|member| leaves(member, found)),
        Value::List(list) => list.items().iter().for_each(|item| leaves(item, found)),
        Value::Str(_) | Value::Int(_) => found.push(value.to_str()),
        _ => {}
    }
}

/// Whether any text in a value holds a PGP message.
pub(crate) fn is_encrypted(value: &Value) -> bool {
    value.to_str().contains(BEGIN)
}
