//! An image on a server, known by an alias.

use std::path::PathBuf;
use std::sync::Arc;

use salar_data::hash::Algorithm;
use salar_data::{Context, Map, Result, Value, map};

use crate::client::{Client, alias_path, items, member, text};

/// A handle on the image that an alias names, which need not exist.
pub struct Image {
    pub client: Arc<Client>,
    pub alias: String,
}

/// Where an image comes from.
pub enum ImageSource {
    /// An alias or a fingerprint, after `remote:` if it is on another server.
    Image(String),
    /// A unified tarball on this machine.
    File(PathBuf),
    /// A stopped instance, or `INSTANCE/SNAPSHOT`.
    Instance(String),
}

impl Image {
    /// Returns the server's record of the image, or `None` if there is no such alias.
    pub fn find(&self) -> Result<Option<Value>> {
        let Some(alias) = self.client.find(&alias_path(&self.alias)?)? else { return Ok(None) };
        self.client.find(&member("/images", &text(&alias, "target"))?)
    }

    /// Returns the fingerprint that an image from `source` will have, if that can be told here.
    pub(crate) fn fingerprint_of(&self, source: &ImageSource) -> Result<Option<String>> {
        let ImageSource::File(path) = source else { return Ok(None) };
        let digest = Algorithm::Sha256.hex_of_reader(self.client.host.open(path)?);
        digest.context(|| format!("cannot read {}", path.display())).map(Some)
    }

    /// Brings the image to the server, unless it is there, and points the alias at it.
    pub fn create(&self, source: &ImageSource) -> Result<()> {
        alias_path(&self.alias)?;
        let fingerprint =
            self.bring(source).context(|| format!("cannot create the image `{}`", self.alias))?;
        self.client.point_alias(&self.alias, &fingerprint)
    }

    fn bring(&self, source: &ImageSource) -> Result<String> {
        let client = &self.client;
        if let Some(known) = self.fingerprint_of(source)?
            && client.find(&member("/images", &known)?)?.is_some()
        {
            return Ok(known);
        }
        let made = match source {
            ImageSource::File(path) => client.upload("/images", &mut client.host.open(path)?)?,
            ImageSource::Instance(origin) => return client.publish(origin, false),
            ImageSource::Image(image) => {
                let source = client.image_source(image)?;
                if !source.contains("server") {
                    return Ok(text(&source.into(), "fingerprint"));
                }
                client.authorize(image, &source)?;
                client.change("POST", "/images", Some(map! { "source" => source }))?
            }
        };
        Ok(text(&made, "fingerprint"))
    }

    /// Sets fields of the image's record, such as `public`.
    pub fn update(&self, fields: &Map) -> Result<()> {
        let path = member("/images", &text(&self.client.image(&self.alias)?, "fingerprint"))?;
        let edit = |record: &Value| {
            record.as_map().inspect(|record| record.update(fields));
            Ok(())
        };
        self.client
            .update(&path, edit)
            .context(|| format!("cannot update the image `{}`", self.alias))
    }

    /// Tells whether `source` is known to be another image than the one with this fingerprint.
    pub fn differs(&self, source: &ImageSource, fingerprint: &str) -> bool {
        match source {
            ImageSource::Image(image) => self.client.image_differs(image, fingerprint),
            other => {
                self.fingerprint_of(other).is_ok_and(|it| it.is_some_and(|it| it != fingerprint))
            }
        }
    }

    /// Deletes the alias alone.
    pub fn forget(&self) -> Result<()> {
        let Some(_) = self.find()? else { return Ok(()) };
        self.remove(&alias_path(&self.alias)?)
    }

    /// Deletes the alias, and the image too unless it has another.
    pub fn delete(&self) -> Result<()> {
        let Some(found) = self.find()? else { return Ok(()) };
        let path = member("/images", &text(&found, "fingerprint"))?;
        if items(&found, "aliases").len() > 1 {
            self.remove(&alias_path(&self.alias)?)?;
            // The other aliases may have been deleted meanwhile, each in the belief that this one stays.
            if self.client.find(&path)?.is_none_or(|now| !items(&now, "aliases").is_empty()) {
                return Ok(());
            }
        }
        self.remove(&path).or_else(|error| self.client.find(&path)?.map_or(Ok(()), |_| Err(error)))
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.client
            .change("DELETE", path, None)
            .map(drop)
            .context(|| format!("cannot delete the image `{}`", self.alias))
    }
}
