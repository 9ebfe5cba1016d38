//! The sources that an editing state takes its text from.

use salar_data::{Arguments, Map, Result, Str, Value, bail};
use salar_engine::Step;

use crate::fetch::{Download, Fetcher, Origin, Variables};

#[derive(Arguments)]
pub struct Texts {
    /// Take the text from this `salt://`, `file://` or HTTP(S) address, or local path.
    source: Option<Str>,
    /// What `source` must hash to, unless it is in the file roots.
    source_hash: Option<Str>,
    /// Take the text from each of these in turn.
    sources: Vec<Str>,
    /// A hash for each of `sources`.
    source_hashes: Vec<Option<Str>>,
    /// The engine that renders the sources, or `False` for none.
    #[arg(default = "jinja")]
    template: Value,
    #[arg(flatten)]
    variables: Variables,
}

impl Texts {
    /// Fetches the content of `source`, or of each of `sources`.
    pub fn fetch(&self, cx: &Step) -> Result<Vec<Vec<u8>>> {
        match self.source.as_ref().filter(|source| !source.is_empty()) {
            Some(_) if !self.sources.is_empty() => bail!("give only one of `source` and `sources`"),
            Some(_) if !self.source_hashes.is_empty() => {
                bail!("the hash of `source` goes in `source_hash`")
            }
            None if self.source_hash.is_some() && !self.sources.is_empty() => {
                bail!("the hashes of `sources` go in `source_hashes`")
            }
            Some(source) => Ok(vec![self.one(cx, source, self.source_hash.as_ref())?]),
            None => {
                let hashes =
                    self.source_hashes.iter().map(Option::as_ref).chain(std::iter::repeat(None));
                self.sources
                    .iter()
                    .zip(hashes)
                    .map(|(source, hash)| self.one(cx, source, hash))
                    .collect()
            }
        }
    }

    fn one(&self, cx: &Step, source: &str, hash: Option<&Str>) -> Result<Vec<u8>> {
        let fetcher = Fetcher::for_state(cx);
        let origin = fetcher.origin(source)?;
        let hash = hash.filter(|hash| !hash.is_empty() && !matches!(origin, Origin::Roots { .. }));
        let checksum =
            hash.map(|hash| fetcher.checksum(hash, &[origin.file_name()], &Download::default()));
        let how = Download { checksum: checksum.transpose()?, ..Download::default() };
        let engine = self.template.is_truthy().then(|| self.template.to_str());
        let bytes =
            fetcher.content(&origin, &how, engine.as_deref(), self.variables.over(Map::new()))?;
        if bytes.is_empty() || bytes.contains(&0) {
            bail!("the source {origin} gives no text");
        }
        Ok(bytes)
    }
}
