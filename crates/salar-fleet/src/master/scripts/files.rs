//! The jobs of scripts and their returns, in the files of Salt's job cache.

use std::path::PathBuf;
use std::time::Duration;

use salar_data::hash::Algorithm;
use salar_data::{Map, Result, Value, pack};
use salar_host::{Attributes, Kind, OwnFiles};

use crate::daemon::own;
use crate::master::Master;
use crate::note::note;

/// The file that tells salar's jobs from those that Salt has left in the same folder.
const MARK: &str = ".salar.v1";

impl Master {
    fn job_cache(&self) -> OwnFiles {
        own(self.config().process.cachedir.join("jobs"))
    }

    /// Writes files to the folder of a job, or to a minion's folder in that.
    fn write_for_scripts(
        &self,
        jid: &str,
        id: Option<&str>,
        files: &[(&str, Vec<u8>)],
    ) -> Result<()> {
        let hash = Algorithm::parse(&self.config().modules.hash_type)?.hex(jid.as_bytes());
        let cache = self.job_cache();
        let mut folder = PathBuf::from(cache.root());
        for name in [&hash[..2], &hash[2..]].into_iter().chain(id) {
            folder.push(name);
            cache.make_folder(&folder, Attributes::mode(0o700))?;
        }
        files
            .iter()
            .try_for_each(|(name, content)| cache.write_transient(folder.join(name), content))
    }

    /// Writes a job where its script looks for it before it waits for any return.
    pub(super) fn show_job_to_scripts(&self, jid: &str, job: Map) -> Result<()> {
        // Salt fails on a job that lacks the list of minions, though it needs none in it.
        let nobody = pack::encode(&Vec::<Value>::new().into())?;
        let files = [
            (MARK, Vec::new()),
            (".minions.p", nobody),
            ("jid", jid.into()),
            (".load.p", pack::encode(&job.into())?),
        ];
        self.write_for_scripts(jid, None, &files)
    }

    /// Writes the stored copy of a return where a script that did not wait looks for it.
    pub(in crate::master) fn show_return_to_scripts(&self, jid: &str, id: &str, stored: &Map) {
        let write = || {
            let mut files = Vec::new();
            for (name, content) in
                [("out.p", stored.get("out")), ("return.p", Some(Value::from(stored.clone())))]
            {
                files.extend(
                    content.as_ref().map(pack::encode).transpose()?.map(|bytes| (name, bytes)),
                );
            }
            self.write_for_scripts(jid, Some(id), &files)
        };
        if let Some(Err(error)) = stored.contains("return").then(write) {
            note!(Warn, "a return was not written for its script", jid = jid, cause = error);
        }
    }

    /// Removes the files of the jobs that the job store has dropped.
    pub(super) fn remove_old_files_of_scripts(&self) -> Result<()> {
        let (cache, store) = (self.job_cache(), self.data.store()?);
        let groups =
            if cache.is_dir(cache.root()) { cache.read_dir(cache.root())? } else { Vec::new() };
        for group in groups.iter().filter(|group| group.kind == Kind::Directory) {
            for job in cache.read_dir(&group.path)?.iter().filter(|job| job.kind == Kind::Directory)
            {
                let age = cache
                    .stat(job.path.join(MARK))?
                    .and_then(|mark| mark.modified().ok()?.elapsed().ok());
                // The files are written just before the job is stored.
                if age > Some(Duration::from_secs(600))
                    && store
                        .job(&cache.read_lossy(job.path.join("jid"))?.unwrap_or_default())?
                        .is_none()
                {
                    cache.remove(&job.path)?;
                }
            }
        }
        Ok(())
    }
}
