//! Decrypts the PGP messages in data, with the system's `gpg`.

use std::cell::OnceCell;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use salar_config::{Role, SdbRequest, SecretSettings};
use salar_data::secrets::{Found, Secrets, found_in};
use salar_data::{Error, Result, Str, Value, bail, error, yaml};
use salar_engine::Scope;
use salar_host::{Command, Host};

const BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";
const TIMEOUT: Duration = Duration::from_secs(120);

/// How long a master keeps a plaintext by default, so that it serves a whole fleet that asks at once.
const ON_MASTER: Duration = Duration::from_secs(60);

/// The inode and the time of change of each file of secret keys.
type Keys = Vec<(u64, i64, i64)>;

/// A cache of what has been decrypted, by key folder and message.
#[derive(Default)]
struct Plaintexts(Mutex<HashMap<(Option<PathBuf>, String), Plaintext>>);

/// What a message says, with when and by which keys that was found out.
struct Plaintext {
    made: Instant,
    keys: Keys,
    bytes: Vec<u8>,
}

/// The plaintexts that outlast a job.
static LASTING: LazyLock<Arc<Plaintexts>> = LazyLock::new(Arc::default);

/// A keyring decrypts PGP messages, and notes each plaintext as a secret.
pub struct Keyring<'a> {
    host: Host,
    /// The folder of the keys. Without one, they are the user's own.
    folder: Option<PathBuf>,
    known: Arc<Plaintexts>,
    life: Duration,
    /// The secret keys as they are now, once a message has come.
    keys: OnceCell<Keys>,
    owner: Owner<'a>,
}

/// The owner of a keyring is what its plaintexts are secrets of.
enum Owner<'a> {
    Job(&'a Scope),
    Configuration(&'a Secrets),
}

impl<'a> Keyring<'a> {
    /// Returns the keyring of a job.
    pub fn of_job(scope: &'a Scope) -> Self {
        let (settings, owner) = (scope.settings(), Owner::Job(scope));
        let folder = settings.process.config_dir.as_deref();
        let keyring = Self::new(scope.host(), &settings.gpg, folder, scope.cache(), owner);
        if settings.role == Role::Master && settings.gpg.gpg_cache.is_none() {
            return Self { known: LASTING.clone(), life: ON_MASTER, ..keyring };
        }
        keyring
    }

    /// Returns the keyring of a configuration that is being loaded.
    pub(crate) fn of_configuration(request: &SdbRequest<'a>) -> Self {
        let owner = Owner::Configuration(request.secrets);
        Self::new(request.host, request.settings, Some(request.folder), Arc::default(), owner)
    }

    fn new(
        host: &Host,
        settings: &SecretSettings,
        config_dir: Option<&Path>,
        known: Arc<Plaintexts>,
        owner: Owner<'a>,
    ) -> Self {
        let folder = settings.gpg_keydir.clone().or_else(|| Some(config_dir?.join("gpgkeys")));
        let (known, life) = if settings.gpg_cache == Some(true) {
            (LASTING.clone(), settings.gpg_cache_ttl)
        } else {
            (known, Duration::MAX)
        };
        Self { host: host.without_runas(), folder, known, life, keys: OnceCell::new(), owner }
    }

    /// Returns a copy with each message replaced by what it says. Keys are left as they are.
    pub fn decrypt(&self, value: &Value) -> Result<Value> {
        value.check_size()?;
        self.walk(value, &mut Vec::new())
    }

    /// Decrypts text that is yet to be parsed, in which a message may hold whole lines of YAML.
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
        // A listing of pillar finds a short secret by the whole value that it is a part of.
        if !is_document && !text.trim_start().starts_with(BEGIN) {
            self.note(str::from_utf8(&plain).ok().map(Str::from).into_iter().collect());
        }
        Ok(Value::text_or_bytes(plain))
    }

    fn conceal(&self, plain: &[u8], is_document: bool) {
        let Ok(text) = str::from_utf8(plain) else { return };
        let mut values = vec![Str::from(text)];
        values.extend(found_in(&text.into()));
        if let Some(Ok(data)) = is_document.then(|| yaml::load_str(text))
            && data.check_size().is_ok()
        {
            leaves(&data, &mut values);
        }
        self.note(values);
    }

    /// Notes all that a value from a secret store holds as secrets.
    pub fn conceal_fetched(&self, value: &Value) {
        let mut found = Found::default();
        found.add_secret(value);
        self.note(found.into_iter().collect());
    }

    fn note(&self, values: Vec<Str>) {
        match self.owner {
            Owner::Job(scope) => scope.conceal(values),
            Owner::Configuration(secrets) => secrets.add(values),
        }
    }

    fn message(&self, message: String) -> Result<Vec<u8>> {
        let key = (self.folder.clone(), message);
        let keys = self.keys.get_or_init(|| self.secret_keys());
        let fresh = |known: &Plaintext| known.made.elapsed() < self.life;
        if let Some(known) =
            self.known.0.lock().get(&key).filter(|it| fresh(it) && it.keys == *keys)
        {
            return Ok(known.bytes.clone());
        }
        let bytes = self.run(&key.1).map_err(|error| error.context("cannot decrypt"))?;
        let mut known = self.known.0.lock();
        known.retain(|_, known| fresh(known));
        known.insert(
            key,
            Plaintext { made: Instant::now(), keys: keys.clone(), bytes: bytes.clone() },
        );
        Ok(bytes)
    }

    /// Returns what changes when a secret key is added or taken away.
    fn secret_keys(&self) -> Keys {
        let paths = self
            .folder
            .iter()
            .flat_map(|it| ["private-keys-v1.d", "secring.gpg"].map(|name| it.join(name)));
        let found = paths.filter_map(|path| self.host.stat(path).ok()?);
        found.map(|it| (it.ino(), it.ctime(), it.ctime_nsec())).collect()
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
        Value::Str(_) | Value::Int(_) | Value::Float(_) => found.push(value.to_str()),
        _ => {}
    }
}

/// Tells whether any text in a value holds a PGP message.
pub(crate) fn is_encrypted(value: &Value) -> bool {
    value.to_str().contains(BEGIN)
}
