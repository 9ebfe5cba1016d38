//! Reads from a file's text what it uses. Nothing is rendered, so every branch counts.

use std::ops::Range;

use salar_data::Result;
use salar_data::regex::Pattern;
use salar_python::Offering;

/// One place where a file names a state, a function or a renderer.
pub struct Use {
    pub offering: Offering,
    pub name: String,
    pub line: usize,
}

pub struct Scanner {
    calls: Pattern,
    jinja: Pattern,
    /// This finds the function of a slot or of a guard.
    arguments: Pattern,
}

/// A line of YAML, with the lines that it stands below.
struct Line<'a> {
    indent: usize,
    text: &'a str,
    number: usize,
}

fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_full_name(text: &str) -> bool {
    text.split_once('.').is_some_and(|(module, name)| is_word(module) && is_word(name))
}

/// Splits `key: value`. A line with no colon is all key.
fn entry(text: &str) -> (&str, Option<&str>) {
    let split = text.strip_suffix(':').map(|key| (key, "")).or_else(|| {
        text.rsplit_once(": ")
            .filter(|_| !text.contains(['[', '{']))
            .or_else(|| text.split_once(": "))
    });
    split.map_or((text, None), |(key, value)| {
        (key.trim().trim_matches(['"', '\'']), Some(value.trim().trim_matches(['"', '\''])))
    })
}

impl Scanner {
    pub fn new() -> Result<Self> {
        let pattern = |text| Pattern::new(text, Default::default());
        Ok(Self {
            calls: pattern(
                r#"(?s)\{#.*?#\}|\b(?:salt|__salt__)(?:\[\s*['"](\w+\.\w+)['"]\s*\]|\.(\w+\.\w+)\s*\()"#,
            )?,
            arguments: pattern(r"(?:__slot__:salt:|\bfun: +)(\w+\.\w+)")?,
            jinja: pattern(
                r"(?s)\{#.*?#\}|\{%-?\s*load_\w+.*?endload\s*-?%\}|\{%.*?%\}|(\{\{.*?\}\})",
            )?,
        })
    }

    /// Returns each function that a template or some Python calls, with its place in the text.
    pub fn calls(&self, text: &str) -> Result<Vec<Range<usize>>> {
        let is_template = text.contains("{{") || text.contains("{%");
        let mut spans = Vec::new();
        for found in self.calls.find_iter(text) {
            let found = found?;
            spans.extend(found.span(1).or_else(|| found.span(2).filter(|_| is_template)));
        }
        Ok(spans)
    }

    /// Returns all that a file uses. Only a file of the state tree declares states.
    pub fn scan(&self, path: &str, text: &str, has_states: bool) -> Result<Vec<Use>> {
        let mut uses = Vec::new();
        let (is_sls, is_python) = (path.ends_with(".sls"), path.ends_with(".py"));
        let pipeline =
            salar_render::shebang(text.trim_start_matches('\u{feff}')).filter(|_| is_sls);
        for part in pipeline
            .iter()
            .flat_map(|it| it.split('|'))
            .filter_map(|it| it.split_whitespace().next())
        {
            uses.push(Use { offering: Offering::Renderer, name: part.into(), line: 1 });
        }
        let is_python = is_python || uses.iter().any(|it| it.name.starts_with("py"));
        if is_python || text.contains("{{") || text.contains("{%") {
            // In Python, `salt.utils.path(...)` is a module of Salt's and no call of a function.
            for span in self
                .calls(text)?
                .into_iter()
                .filter(|it| !is_python || !text[..it.start].ends_with('.'))
            {
                let line = text[..span.start].matches('\n').count() + 1;
                uses.push(Use { offering: Offering::Function, name: text[span].into(), line });
            }
        }
        // A folder of pillar may lie in the file roots. `macros.jinja` may declare states, and `app.conf.jinja` does not.
        let is_data = path
            .rsplit_once('/')
            .is_some_and(|(folder, _)| folder.split(['/', '-', '_']).any(|word| word == "pillar"));
        let is_macros = path
            .rsplit('/')
            .next()
            .and_then(|it| it.split_once('.'))
            .is_some_and(|(_, ending)| ending == "jinja");
        if has_states && !is_python && !is_data && (is_sls || is_macros) {
            let plain = self.without_jinja(text)?;
            let line = |at: usize| plain[..at].matches('\n').count() + 1;
            for span in self.arguments.find_iter(&plain).filter_map(|it| it.ok()?.span(1)) {
                uses.push(Use {
                    offering: Offering::Function,
                    line: line(span.start),
                    name: plain[span].into(),
                });
            }
            if uses.iter().any(|it| it.name == "json") {
                uses.extend(in_braces(&plain).map(|(at, name)| Use {
                    offering: Offering::State,
                    name: name.into(),
                    line: line(at),
                }));
            } else {
                declarations(&plain, &mut uses);
            }
        }
        Ok(uses)
    }

    /// Takes out statements and comments, and puts `?` for each expression. The lines keep their numbers.
    fn without_jinja(&self, text: &str) -> Result<String> {
        let (mut plain, mut done) = (String::new(), 0);
        for found in self.jinja.find_iter(text) {
            let found = found?;
            let whole = found.span(0).unwrap_or_default();
            plain += &text[done..whole.start];
            plain.extend(found.span(1).map(|_| '?'));
            plain.extend(text[whole.clone()].matches('\n'));
            done = whole.end;
        }
        Ok(plain + &text[done..])
    }
}

/// Returns the keys such as `file.managed` that have a list and are in none, each with its place.
fn in_braces(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut depth = 0_usize;
    text.match_indices(['[', ']']).filter_map(move |(at, bracket)| {
        depth = if bracket == "[" { depth + 1 } else { depth.saturating_sub(1) };
        let before =
            text[..at].trim_end().strip_suffix(':').filter(|_| bracket == "[" && depth == 1)?;
        let key = before.rsplit_once(['{', ','])?.1.trim().trim_matches(['"', '\'']);
        is_full_name(key).then_some((at, key))
    })
}

fn declarations(yaml: &str, uses: &mut Vec<Use>) {
    let lines = yaml.lines().zip(1..).filter_map(|(line, number)| {
        let text = line.split(" #").next().unwrap_or_default().trim();
        // A list may stand at the indentation of its key.
        let indent = line.len() - line.trim_start().len() + usize::from(text.starts_with("- "));
        (!text.is_empty() && !text.starts_with('#') && text != "?").then_some(Line {
            indent,
            text,
            number,
        })
    });
    let lines: Vec<_> = lines.collect();
    let mut above: Vec<&Line> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        above.retain(|it| it.indent < line.indent);
        let path: Vec<_> =
            above.iter().map(|it| it.text).skip_while(|it| *it == "extend:").collect();
        let has_arguments = lines
            .get(at + 1)
            .is_none_or(|next| next.indent <= line.indent || next.text.starts_with("- "));
        if let Some((offering, name)) = declared(&path, line.text, has_arguments) {
            uses.push(Use { offering, name, line: line.number });
        }
        if path.is_empty() {
            uses.extend(in_braces(line.text).map(|(_, name)| Use {
                offering: Offering::State,
                name: name.into(),
                line: line.number,
            }));
        }
        above.push(line);
    }
}

/// Returns what a line names, if it stands below the lines of `path`.
fn declared(path: &[&str], text: &str, has_arguments: bool) -> Option<(Offering, String)> {
    let is_id = |line: &str| {
        line.ends_with(':') && !line.starts_with("- ") && !["include:", "exclude:"].contains(&line)
    };
    let (key, value) = entry(text.trim_start_matches("- ").trim_start());
    let found = |offering, name: &str| Some((offering, name.to_owned()));
    match (path, text.starts_with("- ")) {
        ([], false) => found(Offering::State, value.filter(|it| is_full_name(it))?),
        ([id], false)
            if is_id(id)
                && is_full_name(key)
                && value
                    .is_none_or(|it| (it.is_empty() && has_arguments) || it.starts_with('[')) =>
        {
            found(Offering::State, key)
        }
        ([id, state], true) if is_id(id) => {
            let state = state.strip_suffix(':')?;
            let is_call = state.split('.').next() == Some("module");
            match value {
                None if is_word(state) && is_word(key) => {
                    found(Offering::State, &format!("{state}.{key}"))
                }
                _ if is_call && is_full_name(key) => found(Offering::Function, key),
                Some(name) if is_call && key == "name" && is_full_name(name) => {
                    found(Offering::Function, name)
                }
                Some(engine)
                    if key == "template" && state.starts_with("file") && is_word(engine) =>
                {
                    found(Offering::Renderer, engine)
                        .filter(|_| !["none", "null", "false"].contains(&&*engine.to_lowercase()))
                }
                _ => None,
            }
        }
        _ => None,
    }
}
