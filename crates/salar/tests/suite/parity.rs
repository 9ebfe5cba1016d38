//! Holds salar against what real Salt did with the same input. `docs/testing.md` describes the cases.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Map, Value, json};

use crate::failures::{ERROR, Failure, unexplained};
use crate::scratch::{CONFIGURATION, SALAR, Scratch};

pub const EXPECTED: &str = "-- expected --\n";
const STATE_FIELDS: [&str; 6] = ["__id__", "__sls__", "__run_num__", "name", "result", "changes"];

pub struct Section<'a> {
    pub name: &'a str,
    flags: Vec<&'a str>,
    pub body: String,
}

/// The lines at the head of a case, and its files.
pub fn parse(text: &str) -> (Vec<&str>, Vec<Section<'_>>) {
    let (mut head, mut files) = (Vec::new(), Vec::<Section>::new());
    for line in text.split_inclusive('\n') {
        let header = line.strip_prefix("-- ").and_then(|line| line.strip_suffix(" --\n"));
        let header = header.map(|header| {
            header
                .strip_suffix(')')
                .and_then(|header| header.split_once(" ("))
                .unwrap_or((header, ""))
        });
        match (header.filter(|(name, _)| !name.contains(' ')), files.last_mut()) {
            (Some((name, flags)), _) => files.push(Section {
                name,
                flags: flags.split_whitespace().collect(),
                body: String::new(),
            }),
            (None, Some(file)) => file.body += line,
            (None, None) => head.push(line.trim_end_matches('\n')),
        }
    }
    (head, files)
}

pub fn lay_out(scratch: &Scratch, Section { name, flags, body }: &Section) {
    if *name == "minion" {
        let overridden =
            |line: &&str| body.lines().any(|own| own.split(':').next() == line.split(':').next());
        let kept: String =
            CONFIGURATION.split_inclusive('\n').filter(|line| !overridden(line)).collect();
        scratch.write("conf/minion", &(kept + body));
        return;
    }
    let mut text = scratch.expand(body);
    if flags.contains(&"noeol") && text.ends_with('\n') {
        text.pop();
    }
    if flags.contains(&"crlf") {
        text = text.replace('\n', "\r\n");
    }
    if flags.contains(&"bom") {
        text.insert(0, '\u{feff}');
    }
    let bytes = if flags.contains(&"latin1") {
        text.chars().map(|c| u8::try_from(c).unwrap()).collect()
    } else {
        text.into_bytes()
    };
    scratch.write_bytes(name, &bytes);
    let mode = flags.iter().find_map(|flag| u32::from_str_radix(flag, 8).ok()).unwrap_or(0o644);
    fs::set_permissions(scratch.path(name), fs::Permissions::from_mode(mode)).unwrap();
    for folder in Path::new(name).ancestors().skip(1).filter(|folder| *folder != Path::new("")) {
        fs::set_permissions(scratch.base.join(folder), fs::Permissions::from_mode(0o755)).unwrap();
    }
}

pub fn snapshot(scratch: &Scratch, folder: &Path, into: &mut Map<String, Value>) {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        let found = path.symlink_metadata().unwrap();
        let mode = found.permissions().mode() & 0o7777;
        let description = if found.is_symlink() {
            format!("link to {}", path.read_link().unwrap().display())
        } else if found.is_dir() {
            format!("folder {mode:04o}")
        } else {
            let escaped = |bytes: &[u8]| {
                bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>()
            };
            let text: String = fs::read(&path)
                .unwrap()
                .utf8_chunks()
                .map(|part| part.valid().to_owned() + &escaped(part.invalid()))
                .collect();
            format!("file {mode:04o} {text}")
        };
        let name = path.strip_prefix(scratch.path("root")).unwrap().to_string_lossy();
        into.insert(scratch.abbreviate(&name), scratch.abbreviate(&description).into());
        if found.is_dir() {
            snapshot(scratch, &path, into);
        }
    }
}

/// Leaves out comments, times and process ids: those may be better than Salt's, or just differ.
pub fn stable(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(stable).collect(),
        Value::Object(mut map) => {
            let is_state = map.contains_key("__run_num__");
            map.retain(|key, _| {
                key != "pid" && (!is_state || STATE_FIELDS.contains(&key.as_str()))
            });
            Value::Object(map.into_iter().map(|(key, value)| (key, stable(value))).collect())
        }
        other => other,
    }
}

/// Runs the calls of a case. Returns what each led to, and the failures among them.
fn observe(
    program: &str,
    subcommand: &str,
    settings: &str,
    input: &str,
) -> (Vec<Value>, Vec<Failure>) {
    let (scratch, (head, files)) = (Scratch::new(), parse(input));
    files.iter().for_each(|file| lay_out(&scratch, file));
    scratch.write("conf/minion", &(scratch.read("conf/minion") + settings));
    let (mut steps, mut failures) = (Vec::new(), Vec::new());
    for (index, line) in head.iter().enumerate() {
        let Some(call) = line.strip_prefix("$ ") else { continue };
        let line =
            format!("{subcommand} -c @BASE@/conf --local --out=json --retcode-passthrough {call}");
        let ran = scratch.finish(scratch.command(program, &line));
        let answer =
            serde_json::from_str::<Value>(&ran.stdout).map(|mut whole| whole["local"].take());
        let returned = match answer {
            Ok(value) if ran.status == Some(0) || value.is_object() || value.is_boolean() => {
                failures.extend(Failure::of_states(index, &value));
                stable(value)
            }
            _ if matches!(ran.status, None | Some(0 | 101)) => {
                format!("no answer: {}{}", ran.stdout, ran.stderr).into()
            }
            _ => {
                failures.push(Failure::of_call(index, &ran));
                ERROR.into()
            }
        };
        let mut root = Map::new();
        snapshot(&scratch, &scratch.path("root"), &mut root);
        steps.push(json!({ "call": call, "exit": ran.status, "return": returned, "root": root }));
    }
    (steps, failures)
}

/// The difference from what was recorded, if there is one.
fn compare(case: &Path, settings: &str) -> Option<String> {
    let text = fs::read_to_string(case).unwrap();
    let Some((input, recorded)) = text.split_once(EXPECTED) else {
        return Some("nothing is recorded: run dev/record".into());
    };
    let expected: Vec<Value> =
        recorded.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    // `dev/test arm` names a program that runs another build in an emulator.
    let program = std::env::var("SALAR_PARITY_PROGRAM").unwrap_or(SALAR.into());
    let (mut seen, failures) = observe(&program, "call", settings, input);
    for (step, wanted) in seen.iter_mut().zip(&expected) {
        step.as_object_mut().unwrap().retain(|key, _| wanted.get(key).is_some());
    }
    difference(expected, seen).or_else(|| unexplained(&parse(input).0, &failures))
}

pub fn difference(expected: Vec<Value>, seen: Vec<Value>) -> Option<String> {
    let [expected, seen] = [expected, seen].map(|steps| {
        let mut steps = Value::from(steps);
        steps.sort_all_objects();
        format!("{steps:#}\n").replace("\\n", "\\n\n")
    });
    (seen != expected).then(|| {
        similar::TextDiff::from_lines(&expected, &seen)
            .unified_diff()
            .header("Salt", "salar")
            .to_string()
    })
}

/// Runs a case with Salt, and writes the results into it.
fn record(case: &Path, salt_call: &str) {
    assert!(
        !case.file_name().unwrap().to_str().unwrap().starts_with("fixed"),
        "Salt gets a `fixed_` case wrong, so its results are written out and not recorded"
    );
    let text = fs::read_to_string(case).unwrap();
    let input = text.split(EXPECTED).next().unwrap();
    let steps: String =
        observe(salt_call, "", "", input).0.iter().map(|step| format!("{step}\n")).collect();
    fs::write(case, [input, EXPECTED, &steps].concat()).unwrap();
}

/// Holds salar against a case, or records the case when `dev/record` asks for that.
fn play(name: &str) {
    let case = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name);
    if let Ok(salt_call) = std::env::var("SALAR_RECORD_WITH") {
        return record(&case, &salt_call);
    }
    for settings in ["state_work_ahead: never\n", "state_work_ahead: always\n"] {
        if let Some(difference) = compare(&case, settings) {
            panic!("{} with {settings}{difference}", case.display());
        }
    }
}

salar_case_list::parity_tests!(crate::parity::play);
