//! INI files as Python's `configparser` writes and reads them.

use std::sync::Arc;

use salar_data::{Location, Map, Result, Source, Value, bail, error};

const DEFAULT: &str = "DEFAULT";

pub fn dump(sections: &Map) -> Result<String> {
    let sections = sections.entries();
    let mut sections: Vec<_> = sections.iter().map(|(name, keys)| (name.to_str(), keys)).collect();
    sections.sort_by_key(|(name, _)| *name != DEFAULT);
    let mut text = String::new();
    for (name, options) in sections {
        let Some(options) = options.as_map() else {
            bail!("the section `{name}` must be a map, and is {}", options.kind());
        };
        if name == DEFAULT && options.is_empty() {
            continue;
        }
        text += &format!("[{name}]\n");
        // Keys that differ only in case are one option.
        let options: Map = options
            .entries()
            .iter()
            .map(|(key, value)| (key.to_str().to_lowercase(), value))
            .collect();
        for (key, value) in options.entries().iter() {
            if value.is_none() {
                bail!("`{key}` in the section `{name}` has no value");
            }
            let value = value.to_string().replace('\n', "\n\t");
            text += &format!("{key} = {value}\n");
        }
        text.push('\n');
    }
    Ok(text)
}

/// `DEFAULT` stays a section and `%` stays as written, so that writing the data back loses neither.
pub fn load(source: &Arc<Source>) -> Result<Map> {
    let (sections, mut section) = (Map::new(), None::<Map>);
    // The option that a more deeply indented line would continue, and its own indentation.
    let mut open: Option<(String, usize)> = None;
    let (mut start, mut blank_lines) = (0, 0);
    for raw in source.text.split_inclusive('\n') {
        let span = start..start + raw.len();
        start = span.end;
        let (line, indent) = (raw.trim(), raw.len() - raw.trim_start().len());
        if line.is_empty() || line.starts_with(['#', ';']) {
            blank_lines += usize::from(line.is_empty());
            continue;
        }
        let breaks = "\n".repeat(std::mem::take(&mut blank_lines) + 1);
        let header = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']'));
        match (&section, &open, header, line.split_once(['=', ':'])) {
            (Some(options), Some((key, depth)), ..) if indent > *depth => {
                let so_far = options.get(key).unwrap_or_default();
                options.insert(key, format!("{so_far}{breaks}{line}"));
            }
            (_, _, Some((name, _)), _) => {
                let options = sections.get(name).as_ref().and_then(Value::as_map).cloned();
                let options = options.unwrap_or_default();
                sections.insert(name, options.clone());
                (section, open) = (Some(options), None);
            }
            (Some(options), _, _, Some((key, value))) => {
                let key = key.trim().to_lowercase();
                options.insert(&key, value.trim());
                open = Some((key, indent));
            }
            _ => {
                let error = error!("expected a section, or an option in one");
                return Err(error.at(Location::new(source, span)));
            }
        }
    }
    Ok(sections)
}
