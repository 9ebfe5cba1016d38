//! States that keep a source in the cache, or out of it.

use std::path::PathBuf;

use salar_data::hash::Algorithm;
use salar_data::{Arguments, Result, Str, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use crate::cp::{cache, place};
use crate::fetch::{Checksum, Download, Fetcher, Origin, Verification};

/// Keep a copy of a source in the cache, where `cp.is_cached` finds it.
#[derive(Arguments)]
pub struct Cached {
    /// A `salt://` or HTTP(S) address. A local file is only checked.
    name: Str,
    #[arg(flatten)]
    verification: Verification,
}

fn hash(cx: &Step, file: &PathBuf, algorithm: Algorithm) -> Result<Option<String>> {
    cx.host.is_file(file).then(|| Ok(Checksum::of_file(cx.host, file, algorithm)?.hex)).transpose()
}

impl State for Cached {
    type Work = (Origin, Download);

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let fetcher = Fetcher::for_state(cx);
        let chosen = self.verification.choose(&fetcher, &(&self.name).into())?;
        let how = self.verification.download(self.verification.checksum(&fetcher, &chosen, "")?);
        let (origin, copy) = (&chosen.origin, place(&fetcher, &chosen.origin)?);
        let is_there = match (origin, &how.checksum) {
            (Origin::Web(_), Some(sum)) => {
                hash(cx, &copy, sum.algorithm)?.as_ref() == Some(&sum.hex)
            }
            (Origin::Web(_), None) => false,
            _ => {
                hash(cx, &fetcher.verified(origin, &how)?, Algorithm::Sha256)?
                    == hash(cx, &copy, Algorithm::Sha256)?
            }
        };
        if is_there {
            fetcher.file(origin, &how)?;
            return Ok(Plan::unchanged(format!("{origin} is at {}", copy.display())));
        }
        let preview = Outcome::pending(format!("{origin} would be fetched"));
        Ok(Plan::change((chosen.origin, how), preview))
    }

    fn apply(&self, (origin, how): Self::Work, cx: &Step, _: &HostMut) -> Result<Outcome> {
        let (fetcher, algorithm) = (
            Fetcher::for_state(cx),
            how.checksum.as_ref().map_or(Algorithm::Sha256, |it| it.algorithm),
        );
        let copy = place(&fetcher, &origin)?;
        let old = hash(cx, &copy, algorithm)?;
        cache(&fetcher, &origin, &how)?;
        let new = hash(cx, &copy, algorithm)?;
        let changes = (old != new).then(|| ("hash", map! { "old" => old, "new" => new }));
        Ok(Outcome::success(format!("{origin} is at {}", copy.display()))
            .changes(changes.into_iter().collect()))
    }
}

/// Remove a source's copy from the cache.
#[derive(Arguments)]
pub struct NotCached {
    /// A `salt://` or HTTP(S) address. A local file is left alone.
    name: Str,
}

impl State for NotCached {
    type Work = (Origin, PathBuf);

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let fetcher = Fetcher::for_state(cx);
        let origin = fetcher.origin(&self.name)?;
        let copy = place(&fetcher, &origin)?;
        if matches!(origin, Origin::Local(_)) || !cx.host.is_file(&copy) {
            return Ok(Plan::unchanged(format!("{origin} is not in the cache")));
        }
        let preview = Outcome::pending(format!("{origin} would leave the cache"))
            .changes(map! { "deleted" => true });
        Ok(Plan::change((origin, copy), preview))
    }

    fn apply(&self, (origin, copy): Self::Work, cx: &Step, _: &HostMut) -> Result<Outcome> {
        Fetcher::for_state(cx).forget(&origin)?;
        cx.cache_folder().remove(copy)?;
        Ok(Outcome::success(format!("{origin} has left the cache"))
            .changes(map! { "deleted" => true }))
    }
}
