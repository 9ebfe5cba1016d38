//! Finds a server as the `incus` and `lxc` programs do: by `config.yml` and the environment.

use std::path::{Path, PathBuf};

use salar_data::{Result, Source, Value, bail, error, yaml};
use salar_host::Host;

use super::text;

/// The kind of server: Incus or LXD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flavour {
    Incus,
    Lxd,
}

impl Flavour {
    /// Returns the name of the flavour's module.
    pub fn name(self) -> &'static str {
        self.pick("incus", "lxd")
    }

    /// Returns the product's name, for messages.
    pub fn title(self) -> &'static str {
        self.pick("Incus", "LXD")
    }

    fn pick<T>(self, incus: T, lxd: T) -> T {
        if self == Self::Incus { incus } else { lxd }
    }

    fn variable(self, host: &Host, suffix: &str) -> Option<String> {
        host.env(&format!("{}_{suffix}", self.pick("INCUS", "LXD"))).filter(|it| !it.is_empty())
    }

    fn image_server(self, name: &str) -> Option<&'static str> {
        match (self, name) {
            (Self::Incus, "images") => Some("https://images.linuxcontainers.org"),
            (Self::Lxd, "images") => Some("https://images.lxd.canonical.com"),
            (Self::Lxd, "ubuntu") => Some("https://cloud-images.ubuntu.com/releases"),
            (Self::Lxd, "ubuntu-daily") => Some("https://cloud-images.ubuntu.com/daily"),
            (Self::Lxd, "ubuntu-minimal") => {
                Some("https://cloud-images.ubuntu.com/minimal/releases")
            }
            (Self::Lxd, "ubuntu-minimal-daily") => {
                Some("https://cloud-images.ubuntu.com/minimal/daily")
            }
            _ => None,
        }
    }

    /// Returns the path of the local server's socket. That is the restricted user socket if only it
    /// is writable.
    pub(super) fn socket(self, host: &Host) -> PathBuf {
        if let Some(path) = self.variable(host, "SOCKET") {
            return path.into();
        }
        let [first, last] = self
            .pick(["/run/incus", "/var/lib/incus"], ["/var/snap/lxd/common/lxd", "/var/lib/lxd"]);
        let usual = || if host.exists(Path::new(first).join("unix.socket")) { first } else { last };
        let folder = PathBuf::from(self.variable(host, "DIR").unwrap_or_else(|| usual().into()));
        let [full, confined] = ["unix.socket", "unix.socket.user"].map(|name| folder.join(name));
        if !host.can_access(&full, 2) && host.can_access(&confined, 2) { confined } else { full }
    }

    /// Returns the folders of the client's configuration: the user's, then the machine's.
    fn folders(self, host: &Host) -> Vec<PathBuf> {
        let own = self
            .variable(host, "CONF")
            .map(PathBuf::from)
            .or_else(|| {
                // Only newer clients look there, and they make the folder when they first run.
                let chosen = host
                    .env("XDG_CONFIG_HOME")
                    .filter(|it| self == Self::Incus && it.starts_with('/'));
                chosen.map(|it| Path::new(&it).join("incus")).filter(|it| host.is_dir(it))
            })
            .or_else(|| {
                let home = PathBuf::from(host.home()?);
                let snap = home.join("snap/lxd/common/config");
                let usual = home.join(self.pick(".config/incus", ".config/lxc"));
                Some(if self == Self::Lxd && host.is_dir(&snap) { snap } else { usual })
            });
        let global = self.variable(host, "GLOBAL_CONF");
        let global = global.unwrap_or_else(|| self.pick("/etc/incus", "/etc/lxd").into());
        own.into_iter().chain([global.into()]).collect()
    }
}

/// A server as the client's configuration describes it.
pub struct Remote {
    pub name: String,
    /// `unix://`, `unix:///path` or `https://host:port`.
    pub address: String,
    /// The addresses to try in turn if that one is down.
    pub other_addresses: Vec<String>,
    pub protocol: String,
    pub is_public: bool,
    pub project: String,
    folders: Vec<PathBuf>,
}

impl Remote {
    /// Finds the remote called `name`, or else the default one.
    pub fn find(host: &Host, flavour: Flavour, name: Option<&str>) -> Result<Self> {
        let folders = flavour.folders(host);
        let mut files = Vec::new();
        for path in folders.iter().map(|folder| folder.join("config.yml")) {
            if let Some(text) = host.read_text(&path)? {
                files.push(yaml::load_standard(&Source::new(path.display().to_string(), text))?);
            }
        }
        let configured = files.iter().map(|file| text(file, "default-remote"));
        let chosen = name.map(String::from).into_iter();
        let chosen = chosen.chain(host.env(flavour.pick("INCUS_REMOTE", "LXC_REMOTE")));
        let name = chosen.chain(configured).find(|it| !it.is_empty()).unwrap_or("local".into());

        let entry = files.iter().find_map(|file| file.get("remotes")?.get(&name));
        let project = flavour.variable(host, "PROJECT");
        let project = project.or_else(|| Some(text(entry.as_ref()?, "project")));
        let mut remote = Self {
            address: "unix://".into(),
            other_addresses: Vec::new(),
            protocol: flavour.name().into(),
            is_public: false,
            project: project.filter(|it| !it.is_empty()).unwrap_or("default".into()),
            folders,
            name,
        };
        match (entry, flavour.image_server(&remote.name)) {
            (Some(entry), _) => remote.read(&entry)?,
            (None, Some(address)) => {
                (remote.address, remote.protocol) = (address.into(), "simplestreams".into());
            }
            (None, None) if remote.name == "local" => {}
            (None, None) => {
                let name = remote.name;
                let program = flavour.pick("incus", "lxc");
                return Err(error!("{} has no remote `{name}`", flavour.title())
                    .hint(format!("`{program} remote add` adds one")));
            }
        }
        Ok(remote)
    }

    fn read(&mut self, entry: &Value) -> Result<()> {
        // Newer clients list several addresses.
        let listed = text(entry, "addr");
        let mut addresses = listed.split(',').map(|it| it.trim().to_owned());
        self.address = addresses.next().unwrap_or_default();
        self.other_addresses = addresses.filter(|it| !it.is_empty()).collect();
        self.is_public = entry.get("public").is_some_and(|it| it.is_truthy());
        if let Some(protocol) = entry.get("protocol").filter(Value::is_truthy) {
            self.protocol = protocol.to_str().to_string();
        }
        match text(entry, "auth_type").as_str() {
            "" | "tls" | "file access" => Ok(()),
            other => {
                bail!("the remote `{}` logs in with {other}; salar uses certificates", self.name)
            }
        }
    }

    /// Tells whether the remote speaks the REST API, rather than only serving images.
    pub fn has_api(&self) -> bool {
        matches!(self.protocol.as_str(), "incus" | "lxd")
    }

    /// Returns the path of the certificate that is stored for this remote, if there is one.
    pub fn server_certificate(&self, host: &Host) -> Option<PathBuf> {
        self.paths(format!("servercerts/{}.crt", self.name)).find(|path| host.exists(path))
    }

    /// Returns the paths of the client's certificate and of its key.
    pub fn identity(&self, host: &Host) -> Option<(PathBuf, PathBuf)> {
        let own = self.paths(format!("clientcerts/{}.crt", self.name));
        let certificate = own.chain(self.paths("client.crt".into())).find(|it| host.exists(it))?;
        let key = certificate.with_extension("key");
        Some((certificate, key))
    }

    fn paths(&self, name: String) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().map(move |folder| folder.join(&name))
    }
}
