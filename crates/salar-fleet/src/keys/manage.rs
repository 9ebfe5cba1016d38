//! What an operator does with keys: for `salar key` and the `key` wheel.

use std::collections::BTreeMap;

use salar_data::hash::Algorithm;
use salar_data::{Map, Result, Value, glob, map};

use super::Standing;
use crate::Office;
use crate::client::Client;
use crate::daemon::host;
use crate::fields::Fields;
use crate::wire::fingerprint;

/// Ids by their standing. None of the lists is empty.
#[derive(Default)]
pub struct Chosen(pub BTreeMap<Standing, Vec<String>>);

impl Chosen {
    pub fn to_map(&self) -> Map {
        self.0.iter().map(|(standing, ids)| (standing.folder(), ids.clone())).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Accept,
    Reject,
    Delete,
}

impl Verdict {
    /// The keys that it can be given to: those that wait, and the others that are asked for.
    pub fn reach(self, accepted: bool, rejected: bool, denied: bool) -> Vec<Standing> {
        let reaches = |standing: &Standing| match standing {
            _ if self == Self::Delete => true,
            Standing::Pending => true,
            Standing::Accepted => accepted && self != Self::Accept,
            Standing::Rejected => rejected && self != Self::Reject,
            Standing::Denied => denied,
        };
        Standing::ALL.into_iter().filter(reaches).collect()
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Accept => "accept",
            Self::Reject => "reject",
            Self::Delete => "delete",
        }
    }
}

/// Whether one of several globs, separated by commas, matches.
fn matches(patterns: &str, name: &str) -> bool {
    patterns == name || patterns.split(',').any(|pattern| glob::matches(pattern.trim(), name))
}

impl Office {
    pub fn choose_keys(&self, patterns: &str, among: &[Standing]) -> Result<Chosen> {
        let mut chosen = Chosen::default();
        for standing in among {
            let mut ids = self.keys.list(*standing)?;
            ids.retain(|id| matches(patterns, id));
            chosen.0.extend((!ids.is_empty()).then_some((*standing, ids)));
        }
        Ok(chosen)
    }

    /// Every id under the name of its folder, with the empty folders too.
    pub fn list_keys(&self, among: &[Standing]) -> Result<Map> {
        among.iter().map(|standing| Ok((standing.folder(), self.keys.list(*standing)?))).collect()
    }

    /// The master's own key files.
    pub fn local_keys(&self) -> Result<Vec<String>> {
        let folder = self.keys.root();
        let entries = if folder.is_dir() { host().read_dir(folder)? } else { Vec::new() };
        let names = entries.iter().map(|entry| entry.name().into_owned());
        Ok(names.filter(|name| name.ends_with(".pem") || name.ends_with(".pub")).collect())
    }

    /// The PEM of each key that matches, by folder and id.
    pub fn key_texts(&self, patterns: &str) -> Result<Map> {
        self.describe_keys(patterns, &|pem| pem.into())
    }

    /// The same with fingerprints, and those of the master's own files under `local`.
    pub fn fingerprints(&self, patterns: &str, hash: Option<&str>) -> Result<Map> {
        let configured = self.opts.text_or("hash_type", "sha256")?;
        let algorithm = Algorithm::parse(hash.unwrap_or(&configured))?;
        let local = Map::new();
        for name in self.local_keys()?.iter().filter(|name| matches(patterns, name)) {
            let pem = host().read_text(self.keys.root().join(name))?.unwrap_or_default();
            local.insert(name, fingerprint(&pem, algorithm));
        }
        let all = if local.is_empty() {
            Map::new()
        } else {
            map! { "local" => local }
        };
        all.update(&self.describe_keys(patterns, &|pem| fingerprint(pem, algorithm).into())?);
        Ok(all)
    }

    fn describe_keys(&self, patterns: &str, describe: &dyn Fn(&str) -> Value) -> Result<Map> {
        let folder = |(standing, ids): (Standing, Vec<String>)| {
            let one = |id: &String| {
                Ok((id.clone(), describe(&self.keys.read(standing, id)?.unwrap_or_default())))
            };
            Ok((standing.folder(), ids.iter().map(one).collect::<Result<Map>>()?))
        };
        self.choose_keys(patterns, &Standing::ALL)?.0.into_iter().map(folder).collect()
    }

    /// A minion that loses its place also loses its cached data, and the publish key changes.
    pub fn decide(&self, verdict: Verdict, chosen: &Chosen) -> Result<()> {
        let mut master = Client::try_connect(&self.opts)?;
        let mut evicted = false;
        let outcome = chosen.0.iter().try_for_each(|(from, ids)| {
            ids.iter().try_for_each(|id| {
                let replaces = verdict == Verdict::Accept && self.keys.has(Standing::Accepted, id);
                match verdict {
                    Verdict::Accept => self.keys.shift(id, *from, Standing::Accepted)?,
                    Verdict::Reject => self.keys.shift(id, *from, Standing::Rejected)?,
                    Verdict::Delete => self.keys.remove(*from, id)?,
                }
                if replaces || *from == Standing::Accepted {
                    evicted = true;
                    if !self.opts.flag("preserve_minion_cache") {
                        self.store()?.forget_minion(id)?;
                    }
                }
                let event = map! { "result" => true, "act" => verdict.verb(), "id" => id };
                master.as_mut().map_or(Ok(()), |master| master.fire("salt/key", event))
            })
        });
        match master {
            Some(mut master) if evicted && self.opts.allows("rotate_aes_key") => {
                outcome.and(master.rotate())
            }
            _ => outcome,
        }
    }
}
