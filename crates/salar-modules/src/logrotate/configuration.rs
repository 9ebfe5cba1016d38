//! Reading and editing logrotate's files, line by line.

use std::path::Path;

use bstr::ByteSlice;
use salar_data::{Map, Result, Value, bail, error};
use salar_host::Host;

use crate::support::TextFile;
use crate::support::lines::Revision;

const SCRIPTS: [&str; 5] = ["prerotate", "postrotate", "firstaction", "lastaction", "preremove"];
/// The endings of the files that logrotate passes over in a folder.
const TABOO: [&str; 9] = [
    "~",
    ".bak",
    ".disabled",
    ".dpkg-dist",
    ".dpkg-new",
    ".dpkg-old",
    ".rpmnew",
    ".rpmsave",
    ".swp",
];

struct Directive {
    line: usize,
    name: String,
    value: Value,
}

/// A stanza, or with no logs the directives outside all stanzas.
#[derive(Default)]
struct Block {
    logs: Vec<String>,
    directives: Vec<Directive>,
    /// The line of its closing brace.
    end: Option<usize>,
}

/// A `File` is one file of logrotate's configuration. Its first block holds the global directives.
pub struct File {
    pub text: TextFile,
    blocks: Vec<Block>,
}

/// Returns a value as logrotate's file would give it back.
pub fn plain(value: &Value) -> Value {
    value
        .as_str()
        .and_then(|text| text.trim().parse::<i128>().ok())
        .map_or_else(|| value.clone(), Value::from)
}

fn names_log(word: &str) -> bool {
    word.starts_with(['/', '~', '"', '\'', '*'])
}

impl File {
    fn read(host: &Host, path: &Path) -> Result<Self> {
        let text = TextFile::read(host, path)?;
        let (mut blocks, mut logs) = (vec![Block::default()], Vec::new());
        let mut lines =
            text.lines.iter().map(|line| line.to_str_lossy().trim().to_owned()).enumerate();
        while let Some((line, content)) = lines.next() {
            let open = blocks.len() - 1;
            let current = if blocks[open].end.is_none() { open } else { 0 };
            let (name, rest) = content.split_once([' ', '\t', '=']).unwrap_or((&content, ""));
            if name.is_empty() || name.starts_with('#') {
            } else if name.starts_with('}') {
                blocks[current].end = Some(line);
            } else if names_log(name) || name == "{" {
                let (names, body) = content
                    .split_once('{')
                    .map_or((&*content, None), |(names, body)| (names, Some(body)));
                logs.extend(salar_data::shell::split(names)?);
                if let Some(body) = body {
                    // A stanza on one line has no place for a further directive.
                    let end = body.contains('}').then_some(usize::MAX);
                    blocks.push(Block { logs: std::mem::take(&mut logs), end, ..Block::default() });
                }
            } else {
                let value = match rest.trim_start_matches([' ', '\t', '=']) {
                    _ if SCRIPTS.contains(&name) => {
                        lines.by_ref().map(|it| it.1).take_while(|it| it != "endscript").collect()
                    }
                    "" => true.into(),
                    rest => plain(&rest.split_whitespace().collect::<Vec<_>>().join(" ").into()),
                };
                blocks[current].directives.push(Directive { line, name: name.into(), value });
            }
        }
        drop(lines);
        Ok(Self { text, blocks })
    }

    /// Reads a file and those that it includes.
    pub fn all(host: &Host, path: &Path) -> Result<Vec<Self>> {
        let mut all = vec![Self::read(host, path)?];
        if !all[0].text.existed {
            return Err(crate::file::UserPath::new(path).absent());
        }
        let included = all[0].blocks[0].directives.iter().filter(|it| it.name == "include");
        for place in included.map(|it| it.value.to_string()).collect::<Vec<_>>() {
            let paths = if host.is_dir(&place) {
                host.read_dir(&place)?.into_iter().map(|it| it.path).collect()
            } else {
                vec![place.into()]
            };
            for path in paths.iter().filter(|it| {
                host.is_file(it) && !TABOO.iter().any(|end| it.to_string_lossy().ends_with(end))
            }) {
                all.push(Self::read(host, path)?);
            }
        }
        Ok(all)
    }

    fn block(&self, log: Option<&str>) -> Option<&Block> {
        self.blocks
            .iter()
            .find(|it| log.map_or(it.logs.is_empty(), |log| it.logs.iter().any(|own| own == log)))
    }

    pub fn has(&self, log: &str) -> bool {
        self.block(Some(log)).is_some()
    }

    /// Returns the global directives, and each log's under its name.
    pub fn to_map(&self) -> Map {
        let of = |block: &Block| {
            block.directives.iter().map(|it| (&it.name, &it.value)).collect::<Map>()
        };
        let all = of(&self.blocks[0]);
        self.blocks
            .iter()
            .flat_map(|block| block.logs.iter().map(move |log| (log, block)))
            .for_each(|(log, it)| _ = all.insert(log, of(it)));
        all
    }

    /// Sets a global directive or one of a log. False removes it.
    pub fn set(&mut self, log: Option<&str>, name: &str, value: &Value) -> Result<()> {
        if SCRIPTS.contains(&name) {
            bail!(
                "`{name}` is a script, which takes several lines; manage the file with `file.managed`"
            );
        }
        let new = match value {
            Value::Bool(on) => on.then(|| name.to_owned()),
            value => Some(format!("{name} {value}")),
        };
        let Some(block) = self.block(log) else {
            for line in [
                format!("{} {{", log.unwrap_or_default()),
                format!("    {}", new.unwrap_or_default()),
                "}".into(),
            ] {
                self.text.lines.push(line);
            }
            return Ok(());
        };
        let old: Vec<_> =
            block.directives.iter().filter(|it| it.name == name).map(|it| it.line).collect();
        // A global directive counts only for what follows it.
        let place = old
            .first()
            .copied()
            .or(if log.is_some() { block.end } else { Some(0) })
            .filter(|it| *it != usize::MAX);
        let place = place.ok_or_else(|| {
            error!("the stanza in {} does not end with a line of its own", self.text.path.display())
        })?;
        if self.text.lines.as_bytes().is_empty() {
            self.text.lines.push("");
        }
        self.text.lines.revise(|index, line| match &new {
            Some(new) if index == place && old.is_empty() => Revision::Replace(
                [if log.is_some() { b"    " } else { &b""[..] }, new.as_bytes(), b"\n", line]
                    .concat(),
            ),
            Some(new) if index == place => Revision::Replace(
                [&line[..line.len() - line.trim_ascii_start().len()], new.as_bytes()].concat(),
            ),
            _ if old.contains(&index) => Revision::Remove,
            _ => Revision::Keep,
        });
        Ok(())
    }
}
