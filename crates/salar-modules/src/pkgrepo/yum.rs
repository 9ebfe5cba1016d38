//! dnf's `.repo` files. What is not edited stays as it is.

use std::ops::Range;
use std::path::{Path, PathBuf};

use salar_data::{Map, Result, Value};
use salar_host::Host;

pub struct RepoFile {
    pub path: PathBuf,
    lines: Vec<String>,
}

fn heading(line: &str) -> Option<&str> {
    line.trim_end().strip_prefix('[')?.strip_suffix(']')
}

fn key(line: &str) -> Option<&str> {
    let (key, _) = line.split_once('=').filter(|_| !line.starts_with([' ', '\t', '#', ';']))?;
    Some(key.trim_end())
}

/// The id that dnf gives the COPR project `owner/name`.
pub fn copr_id(project: &str) -> String {
    format!("copr:copr.fedorainfracloud.org:{}", project.replace('@', "group_").replace('/', ":"))
}

/// Where dnf looks, unless `basedir` says otherwise. New files go to the first.
pub fn folders(host: &Host, basedir: Option<&str>) -> Result<Vec<PathBuf>> {
    let configured =
        RepoFile::read(host, Path::new("/etc/dnf/dnf.conf"))?.settings("main").get("reposdir");
    let configured = configured.map(|folders| folders.to_string());
    let folders = basedir
        .or(configured.as_deref())
        .unwrap_or("/etc/yum.repos.d,/etc/yum/repos.d,/etc/distro.repos.d");
    Ok(folders.split([',', ' ']).filter(|it| !it.is_empty()).map(PathBuf::from).collect())
}

impl RepoFile {
    pub fn read(host: &Host, path: &Path) -> Result<Self> {
        let lines = host.read_text(path)?.unwrap_or_default().lines().map(String::from).collect();
        Ok(Self { path: path.into(), lines })
    }

    pub fn all(host: &Host, basedir: Option<&str>) -> Result<Vec<Self>> {
        let entries = folders(host, basedir)?
            .into_iter()
            .flat_map(|it| host.read_dir(it).unwrap_or_default());
        let files = entries.filter(|entry| entry.name().ends_with(".repo"));
        files.map(|entry| Self::read(host, &entry.path)).collect()
    }

    pub fn find(host: &Host, basedir: Option<&str>, id: &str) -> Result<Option<Self>> {
        Ok(Self::all(host, basedir)?.into_iter().find(|file| file.section(id).is_some()))
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter_map(|line| heading(line))
    }

    fn section(&self, id: &str) -> Option<Range<usize>> {
        let start = self.lines.iter().position(|line| heading(line) == Some(id))?;
        let body = self.lines.iter().skip(start + 1).take_while(|line| heading(line).is_none());
        Some(start..start + 1 + body.count())
    }

    /// The lines of the setting that starts at `start`.
    fn setting(&self, start: usize) -> Range<usize> {
        let continues = |line: &&String| line.starts_with([' ', '\t']) && !line.trim().is_empty();
        start..start + 1 + self.lines.iter().skip(start + 1).take_while(continues).count()
    }

    /// A repository's settings as text, and its `comments` as a list.
    pub fn settings(&self, id: &str) -> Map {
        let (settings, mut comments) = (Map::new(), Vec::new());
        for index in self.section(id).unwrap_or_default() {
            let line = &self.lines[index];
            comments.extend(line.strip_prefix('#').map(str::trim));
            if let Some(key) = key(line) {
                let text = self.lines[self.setting(index)]
                    .iter()
                    .map(|it| it.trim())
                    .collect::<Vec<_>>()
                    .join("\n");
                settings.insert(
                    key.to_lowercase(),
                    text.split_once('=').map_or("", |(_, value)| value.trim()),
                );
            }
        }
        if !comments.is_empty() {
            settings.insert("comments", Value::from(comments));
        }
        settings
    }

    pub fn add(&mut self, id: &str) {
        self.lines.extend([format!("[{id}]"), String::new()]);
    }

    pub fn remove(&mut self, id: &str) {
        self.lines.drain(self.section(id).unwrap_or_default());
    }

    /// Empty text removes the setting. Further lines are indented, and so stay part of the value.
    pub fn set(&mut self, id: &str, name: &str, value: &str) {
        let Some(section) = self.section(id) else { return };
        let starts = section.clone().filter(|index| key(&self.lines[*index]).is_some());
        let end =
            starts.clone().next_back().map_or(section.start + 1, |last| self.setting(last).end);
        let found = starts.into_iter().rfind(|index| {
            key(&self.lines[*index]).is_some_and(|it| it.eq_ignore_ascii_case(name))
        });
        let place = found.map_or(end..end, |start| self.setting(start));
        let text = format!("{name}={}", value.replace('\n', "\n "));
        self.lines.splice(place, text.lines().map(String::from).filter(|_| !value.is_empty()));
    }

    pub fn set_comments(&mut self, id: &str, comments: &[String]) {
        let Some(section) = self.section(id) else { return };
        let mut kept: Vec<_> =
            self.lines[section.clone()].iter().filter(|it| !it.starts_with('#')).cloned().collect();
        let end = kept.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1);
        kept.splice(end..end, comments.iter().map(|comment| format!("# {comment}")));
        self.lines.splice(section, kept);
    }

    pub fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }
}
