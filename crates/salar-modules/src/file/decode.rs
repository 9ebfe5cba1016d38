use salar_data::hash::Algorithm;
use salar_data::{Arguments, Map, Prerequisite, Result, Str, bail, base64, error, keypath, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::path::{UserPath, ensure_parent};

/// Keep a file's content, which is given in Base64.
#[derive(Arguments)]
pub struct Decode {
    /// The absolute path of the file.
    name: UserPath,
    /// The content.
    #[arg(secret)]
    encoded_data: Option<Str>,
    /// The pillar key that holds it instead.
    contents_pillar: Option<Str>,
    /// It can only be `base64`.
    #[arg(default = "base64")]
    encoding_type: Str,
    /// The digest that `changes` has of the old and the new content.
    #[arg(default = "md5")]
    checksum: Str,
}

impl State for Decode {
    type Work = (Vec<u8>, Map);

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let text = match (&self.encoded_data, &self.contents_pillar) {
            _ if self.encoding_type != "base64" => bail!("`encoding_type` can only be `base64`"),
            (Some(text), None) => text.clone(),
            (None, Some(key)) => {
                let found = keypath::get(&cx.pillar()?.into(), key, ":");
                found.ok_or_else(|| error!("there is no `{key}` in the pillar"))?.to_str()
            }
            _ => bail!("give one of `encoded_data` and `contents_pillar`"),
        };
        let (name, new, digest) =
            (self.name.absolute()?, base64::decode(&text)?, Algorithm::parse(&self.checksum)?);
        if new.is_empty() {
            bail!("the content is empty, or is not base64");
        }
        let old = cx.host.read(name)?;

        if old.as_ref() == Some(&new) {
            return Ok(name.unchanged("is as it should be"));
        }
        let changes =
            map! { "old" => old.as_ref().map(|it| digest.hex(it)), "new" => digest.hex(&new) };
        let preview = name
            .pending("would be written", if old.is_some() { changes.clone() } else { Map::new() });
        Ok(Plan::change((new, changes), preview).creates(Prerequisite::path(name)))
    }

    fn apply(&self, (content, changes): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        ensure_parent(host, &self.name, false, Default::default())?;
        host.write(&self.name, content)?;
        Ok(self.name.done("was written", changes))
    }
}
