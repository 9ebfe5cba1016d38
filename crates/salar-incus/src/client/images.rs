//! Where a new instance's image comes from, and making an image of an instance.

use std::sync::Arc;

use salar_data::{Context, Map, Result, Value, bail, error, map};

use super::remotes::Remote;
use super::{Client, Description, Instance, encode, items, member, text};

impl Client {
    /// Returns the `source` of a new instance. `image` is an alias or a fingerprint, with or
    /// without `remote:` before it.
    pub(crate) fn image_source(&self, image: &str) -> Result<Map> {
        let (remote, name) = image.split_once(':').unwrap_or((self.remote(), image));
        if remote == self.remote() {
            return Ok(
                map! { "type" => "image", "fingerprint" => text(&self.image(name)?, "fingerprint") },
            );
        }
        let remote = Remote::find(&self.host, self.flavour, Some(remote))?;
        let source = map! {
            "type" => "image",
            "mode" => "pull",
            "server" => &remote.address,
            "protocol" => &remote.protocol,
        };
        if let Some(path) = remote.server_certificate(&self.host) {
            source.insert("certificate", self.host.read_text(path)?);
        }
        if remote.is_public || !remote.has_api() {
            source.insert("alias", name);
            return Ok(source);
        }
        let owner = Self::of(&self.host, self.flavour, remote, None, self.timeout)?;
        source.insert("fingerprint", text(&owner.image(name)?, "fingerprint"));
        source.insert("project", &owner.project);
        Ok(source)
    }

    /// Lets this server fetch a `source` from another that we are a client of.
    pub(crate) fn authorize(&self, image: &str, source: &Map) -> Result<()> {
        let fingerprint = source.get("fingerprint").filter(|_| source.contains("server"));
        let (Some(fingerprint), Some((remote, _))) = (fingerprint, image.split_once(':')) else {
            return Ok(());
        };
        let remote = Remote::find(&self.host, self.flavour, Some(remote))?;
        let owner = Self::of(&self.host, self.flavour, remote, None, self.timeout)?;
        if owner.remote.address.starts_with("unix:") {
            let environment = owner.get("")?.get("environment").unwrap_or(Value::None);
            let Some(address) = items(&environment, "addresses").into_iter().next() else {
                bail!("the remote `{}` is not on the network, to send its image", owner.remote());
            };
            source.insert("server", format!("https://{}", address.to_str()));
            source.insert("certificate", text(&environment, "certificate"));
        }
        let path = member("/images", &fingerprint.to_str())? + "/secret";
        let token = owner.accepted(owner.ask("POST", &path, None, None)?)?.metadata();
        source.insert("secret", token.get("metadata").and_then(|it| it.get("secret")));
        Ok(())
    }

    /// Tells whether `image` is known to differ from the image with this fingerprint.
    pub(crate) fn image_differs(&self, image: &str, fingerprint: &str) -> bool {
        let (remote, name) = image.split_once(':').unwrap_or((self.remote(), image));
        if fingerprint.is_empty() || fingerprint.starts_with(name) {
            return false;
        }
        if remote == self.remote() {
            return self.image(name).is_ok_and(|it| text(&it, "fingerprint") != fingerprint);
        }
        // The cached copy of a remote image remembers the alias that it was fetched by.
        let source = self.image(fingerprint).ok().and_then(|it| it.get("update_source"));
        source.map(|it| text(&it, "alias")).is_some_and(|alias| !alias.is_empty() && alias != name)
    }

    pub(crate) fn image(&self, name: &str) -> Result<Value> {
        let is_fingerprint = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let fingerprint = match self.find(&alias_path(name)?)? {
            Some(alias) => Some(text(&alias, "target")),
            None => is_fingerprint.then(|| name.to_owned()),
        };
        let found = fingerprint.map(|it| self.find(&member("/images", &it)?)).transpose()?;
        found.flatten().ok_or_else(|| {
            error!(
                "the remote `{}` has no image `{name}` in the project `{}`",
                self.remote(),
                self.project
            )
            .missing(self.prerequisite("image", name))
        })
    }
}

/// Returns the API path of an alias, which unlike other names may have slashes.
pub(crate) fn alias_path(alias: &str) -> Result<String> {
    if alias.split('/').any(|part| matches!(part, "" | "." | "..")) {
        bail!("`{alias}` is not a valid name for an image");
    }
    Ok(format!("/images/aliases/{}", encode(alias)))
}

impl Client {
    /// Points an alias at the image with this fingerprint.
    pub(crate) fn point_alias(&self, alias: &str, fingerprint: &str) -> Result<()> {
        let path = alias_path(alias)?;
        let entry = Some(map! { "name" => alias, "target" => fingerprint });
        match self.find(&path)? {
            Some(_) => self.change("PUT", &path, entry),
            None => self.change("POST", "/images/aliases", entry),
        }
        .map(drop)
    }

    /// Makes an image of a stopped instance or of `INSTANCE/SNAPSHOT`, and returns its fingerprint.
    pub(crate) fn publish(&self, origin: &str, public: bool) -> Result<String> {
        let kind = if origin.contains('/') { "snapshot" } else { "instance" };
        let request =
            map! { "source" => map! { "type" => kind, "name" => origin }, "public" => public };
        let published = self.change("POST", "/images", Some(request));
        Ok(text(&published.context(|| format!("cannot publish `{origin}`"))?, "fingerprint"))
    }

    /// Fails, in a way that a dry run can forgive, unless an instance or `INSTANCE/SNAPSHOT` exists. Returns the instance.
    pub(crate) fn require_origin(self: &Arc<Self>, origin: &str) -> Result<Description> {
        let (name, snapshot) = origin.split_once('/').map_or((origin, None), |(a, b)| (a, Some(b)));
        let instance = Instance::new(self.clone(), name)?;
        let found = instance.describe()?;
        let path = |it| member(&format!("{}/snapshots", instance.path), it);
        snapshot.map_or(Ok(()), |it| self.require("snapshot", origin, &path(it)?)).map(|()| found)
    }
}

impl Instance {
    /// Makes an image of a stopped instance, points `alias` at it, and returns its fingerprint.
    pub fn publish(&self, alias: &str, public: bool) -> Result<String> {
        alias_path(alias)?;
        let fingerprint = self.client.publish(&self.name, public)?;
        self.client.point_alias(alias, &fingerprint).map(|()| fingerprint)
    }
}
