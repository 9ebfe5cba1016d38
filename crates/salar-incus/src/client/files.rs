//! Files inside an instance. A container need not be running.

use std::io::{Cursor, Read};
use std::path::Path;
use std::time::Duration;

use salar_data::hash::Algorithm;
use salar_data::{Result, bail, error};
use salar_host::Attributes;
use salar_net::Body;

use super::{Instance, Response, encode, header};

/// Reading a file of `/proc` or `/sys` may take this long.
const KERNEL_FILE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
    Symlink,
}

/// The kind, the owner and the mode of a path in an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileInfo {
    pub kind: FileKind,
    pub uid: u32,
    pub gid: u32,
    /// The API carries only the low nine bits.
    pub mode: u32,
}

impl FileInfo {
    fn of(response: &Response) -> Self {
        let field = |name| {
            let sent_by = |prefix| header(response, &format!("X-{prefix}-{name}"));
            sent_by("Incus").or_else(|| sent_by("LXD")).unwrap_or_default()
        };
        let number = |name, radix| u32::from_str_radix(field(name), radix).unwrap_or(u32::MAX);
        let kind = match field("type") {
            "directory" => FileKind::Directory,
            "symlink" => FileKind::Symlink,
            _ => FileKind::File,
        };
        Self {
            kind,
            uid: number("uid", 10),
            gid: number("gid", 10),
            mode: number("mode", 8) & 0o777,
        }
    }

    pub fn attributes(&self) -> Attributes {
        Attributes { uid: Some(self.uid), gid: Some(self.gid), mode: Some(self.mode) }
    }
}

impl Instance {
    /// Tells whether the file at `path` has exactly this content.
    pub fn holds(&self, path: &str, mut content: impl Read) -> Result<bool> {
        let digest = |content: &mut dyn Read| {
            let digest = Algorithm::Sha256.hex_of_reader(content);
            digest.map_err(|cause| error!("cannot compare {path}: {cause}"))
        };
        Ok(digest(&mut self.pull(path)?.1)? == digest(&mut content)?)
    }

    fn file_request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: Body,
    ) -> Result<Response> {
        if !path.starts_with('/') {
            bail!("`{path}` is not an absolute path");
        }
        let target = format!("{}/files?path={}", self.path, encode(path));
        self.client.send(method, &target, headers, body)
    }

    /// Reads a reply that is an envelope rather than a file.
    fn file_reply(&self, verb: &str, path: &str, response: Response) -> Result<super::Reply> {
        let reply = self.client.reply(response)?;
        if reply.status == 404 {
            self.describe()?;
        }
        self.doing(&format!("{verb} {path} in"), self.client.accepted(reply))
    }

    /// Describes what is at `path`, if anything is. A link is not followed.
    pub fn stat(&self, path: &str) -> Result<Option<FileInfo>> {
        let mut response = self.file_request("HEAD", path, &[], Body::Empty)?;
        if !matches!(response.status().as_u16(), 200 | 404) {
            // Only GET gives a reason.
            response = self.file_request("GET", path, &[], Body::Empty)?;
        }
        match response.status().as_u16() {
            200 => Ok(Some(FileInfo::of(&response))),
            404 => self.describe().map(|_| None),
            _ => self.file_reply("inspect", path, response).map(|_| None),
        }
    }

    /// Streams a file, following links. What is returned with it describes the file itself.
    pub fn pull(&self, path: &str) -> Result<(FileInfo, Box<dyn Read + Send>)> {
        let (end, response) = self.open(path, FileKind::File)?;
        let found = FileInfo::of(&response);
        if !["/proc", "/sys"].iter().any(|folder| Path::new(&end).starts_with(folder)) {
            return Ok((found, Box::new(response.into_body())));
        }
        // The server sends as many bytes as the file claims to have, and these files claim any size.
        let output = self.exec(&["cat", &end], &[])?.finish(b"", KERNEL_FILE)?;
        if output.code != 0 {
            bail!(
                "cannot read {path} in `{}`: {}",
                self.name,
                String::from_utf8_lossy(&output.stderr).trim()
            );
        }
        Ok((found, Box::new(Cursor::new(output.stdout))))
    }

    /// Returns the names in a folder, sorted.
    pub fn read_dir(&self, path: &str) -> Result<Vec<String>> {
        let listing = self.file_reply("list", path, self.open(path, FileKind::Directory)?.1)?;
        let names = super::items(&listing.envelope, "metadata");
        let mut names: Vec<_> = names.iter().map(|name| name.to_str().to_string()).collect();
        names.sort_unstable();
        Ok(names)
    }

    /// Follows links, and returns the path that they lead to with the answer for it.
    fn open(&self, path: &str, wanted: FileKind) -> Result<(String, Response)> {
        const LONGEST_CHAIN: usize = 40;
        let mut end = path.to_owned();
        for _ in 0..LONGEST_CHAIN {
            let response = self.file_request("GET", &end, &[], Body::Empty)?;
            if response.status().as_u16() != 200 {
                self.file_reply("read", path, response)?;
                break;
            }
            match FileInfo::of(&response).kind {
                kind if kind == wanted => return Ok((end, response)),
                FileKind::Symlink => {
                    end.clear();
                    let read = response.into_body().take(4096).read_to_string(&mut end);
                    read.map_err(|cause| self.client.unreachable(cause))?;
                }
                _ => break,
            }
        }
        let kind = if wanted == FileKind::File { "file" } else { "folder" };
        Err(error!("{path} in `{}` is not a {kind}", self.name))
    }

    /// Writes a file in a folder that exists, replacing a link. What `attributes` leaves out is
    /// kept, or for a new file, is root's and 0644. The write is not atomic.
    pub fn push(&self, path: &str, mut content: impl Read, attributes: Attributes) -> Result<()> {
        let old = self.stat(path)?;
        let kept = old.filter(|old| old.kind == FileKind::File).map(|old| old.attributes());
        let attributes = attributes.or(kept.unwrap_or(Attributes::mode(0o644)));
        check_mode(attributes)?;
        match old.map(|old| old.kind) {
            Some(FileKind::Directory) => bail!("{path} in `{}` is a folder", self.name),
            // The servers disregard the owner and the mode when they overwrite.
            Some(_) if kept != Some(attributes) => self.remove(path)?,
            _ => {}
        }
        self.make("file", path, attributes, Body::Stream(&mut content))
    }

    /// Makes one folder, by default root's and 0755. One that exists is left as it is.
    pub fn mkdir(&self, path: &str, attributes: Attributes) -> Result<()> {
        check_mode(attributes)?;
        self.make("directory", path, attributes.or(Attributes::mode(0o755)), Body::Empty)
    }

    /// Makes a folder and those above it. Only the new ones get `attributes`.
    pub fn mkdirs(&self, path: &str, attributes: Attributes) -> Result<()> {
        let path = path.trim_end_matches('/');
        let mut absent = Vec::new();
        for end in [path.len()].into_iter().chain(path.rmatch_indices('/').map(|(at, _)| at)) {
            if end == 0 || self.stat(&path[..end])?.is_some() {
                break;
            }
            absent.push(&path[..end]);
        }
        absent.into_iter().rev().try_for_each(|folder| self.mkdir(folder, attributes))
    }

    /// Removes a file, a link or an empty folder.
    pub fn remove(&self, path: &str) -> Result<()> {
        let response = self.file_request("DELETE", path, &[], Body::Empty)?;
        self.file_reply("remove", path, response).map(drop)
    }

    fn make(&self, kind: &str, path: &str, attributes: Attributes, body: Body) -> Result<()> {
        let [uid, gid] = [attributes.uid, attributes.gid].map(|id| id.unwrap_or(0).to_string());
        let mode = format!("0{:o}", attributes.mode.unwrap_or(0));
        // Each server overlooks the other's headers, and a remote may be of either kind.
        let headers = [
            ("X-Incus-type", kind),
            ("X-Incus-uid", &uid),
            ("X-Incus-gid", &gid),
            ("X-Incus-mode", &mode),
            ("X-LXD-type", kind),
            ("X-LXD-uid", &uid),
            ("X-LXD-gid", &gid),
            ("X-LXD-mode", &mode),
        ];
        self.file_reply("write", path, self.file_request("POST", path, &headers, body)?).map(drop)
    }
}

fn check_mode(attributes: Attributes) -> Result<()> {
    if attributes.mode.is_some_and(|mode| mode > 0o777) {
        bail!("the server cannot set the set-user-ID, set-group-ID or sticky bit");
    }
    Ok(())
}
