//! Holds salar against what real Salt did to a whole machine: two containers from one image.
//!
//! A case in `tests/twins` has the layout of a parity case. Its files are in `/case`, and its head has:
//!
//! | line | meaning |
//! |---|---|
//! | `$ ARGUMENTS` | A call. Its value is compared; of a state, its `result` and `changes`. |
//! | `~ ID JSON` | The fields of a state of that call where salar differs on purpose. |
//! | `? ID: WORDS` | Words that the message of a failure has: see [`crate::failures`]. |
//! | `! SCRIPT` | A shell line, run in `/case`. Its output and status are compared. |
//!
//! `dev/record` runs Salt's side and writes it into the case. The cases in `services` start from an
//! image with servers, and are recorded with Salt 3006, since later releases have dropped their modules.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use crate::failures::{ERROR, Failure, unexplained};
use crate::lab::{Container, INCUS, provided};
use crate::parity::{EXPECTED, difference, lay_out, parse, stable};
use crate::scratch::{Ran, SALAR, Scratch};

const CONFIGURATION: &str = "\
id: twin
file_client: local
enable_fqdns_grains: False
file_roots: {base: [/case/states]}
pillar_roots: {base: [/case/pillar]}
";

const SALT_CALL: &str = r#"python3 -c 'import sys; sys.path[:0] = ["/opt/salt", "/opt/extensions"]; from salt.scripts import salt_call; salt_call()'"#;

static IMAGE: LazyLock<String> = LazyLock::new(|| provided("twin"));
static SERVICES: LazyLock<String> =
    LazyLock::new(|| provided("services") + " -c security.nesting=true");

/// A booted container with the files of a case, and with salar or Salt.
pub struct Twin {
    container: Container,
    program: &'static str,
}

impl Twin {
    /// With salar. `case` needs no head. `None` when the lab is not up.
    pub fn start(case: &str) -> Option<Self> {
        INCUS.is_up().then(|| Self::with(case, &IMAGE, None))
    }

    /// Works like [`Twin::start`], from the image with servers.
    pub fn with_services(case: &str) -> Option<Self> {
        INCUS.is_up().then(|| Self::with(case, &SERVICES, None))
    }

    /// `salt` is the folder of its Python packages.
    fn with(case: &str, image: &str, salt: Option<&str>) -> Self {
        let (files, mut configuration) = (Scratch::new(), CONFIGURATION.to_owned());
        for file in parse(case).1 {
            match file.name {
                "minion" => configuration += &file.body,
                _ => lay_out(&files, &file),
            }
        }
        if salt.is_none() {
            let mode = std::env::var("SALAR_TWINS_AHEAD").unwrap_or_else(|_| "always".into());
            configuration += &format!("state_work_ahead: {mode}\n");
        }
        files.write("conf/minion", &configuration);
        let container = INCUS.boot(image);
        let (source, path, program) = match salt {
            Some(packages) => (packages, "/opt/salt", SALT_CALL),
            None => (SALAR, "/usr/local/bin/salar", "salar call"),
        };
        let name = &container.name;
        let source = shlex::try_quote(source).unwrap();
        let device = format!("program disk source={source} path={path} readonly=true");
        INCUS.cli(&format!("config device add {name} {device}")).exits(0);
        let archive = files.path("var/case.tar");
        let mut tar = Command::new("tar");
        tar.args(["--exclude=./var", "--exclude=./root", "--owner=0", "--group=0", "-cf"]);
        assert!(tar.arg(&archive).arg("-C").arg(&files.base).arg(".").status().unwrap().success());
        INCUS.cli(&format!("file push '{}' {name}/case.tar", archive.display())).exits(0);
        container.run("mkdir /case; tar -C /case -xf /case.tar; chmod 755 /case").exits(0);
        Self { container, program }
    }

    /// Runs a shell script in `/case`.
    pub fn run(&self, script: &str) -> Ran {
        self.container.run(&format!("cd /case; {script}"))
    }

    /// Returns JSON, for [`Ran::state`] and [`Ran::returned`].
    pub fn call(&self, arguments: &str) -> Ran {
        let options = "-c /case/conf --local --out=json --retcode-passthrough";
        self.run(&format!("{} {options} {arguments}", self.program))
    }

    /// What a line of a case's head leads to, and what to show if that is not as expected.
    /// The line's failures are added to `failures`.
    fn step(
        &self,
        index: usize,
        line: &str,
        failures: &mut Vec<Failure>,
    ) -> Option<(Value, String)> {
        if let Some(script) = line.strip_prefix("! ") {
            let ran = self.run(script);
            return Some((
                json!({ "step": line, "exit": ran.status, "output": ran.stdout }),
                ran.stderr,
            ));
        }
        let ran = self.call(line.strip_prefix("$ ")?);
        let returned =
            serde_json::from_str(&ran.stdout).map(|mut whole: Value| whole["local"].take());
        let mut remarks = ran.stderr.clone();
        let returned = match returned {
            Ok(Value::Object(mut all))
                if all.values().any(|it| it.get("__run_num__").is_some()) =>
            {
                // Salt's `x509` states also report the `file.managed` that they call.
                let inner =
                    all.keys().filter_map(|key| key.strip_prefix("x509")?.rsplit_once("_|-"));
                let inner: Vec<_> =
                    inner.map(|(middle, _)| format!("file{middle}_|-managed")).collect();
                all.retain(|key, _| !inner.contains(key));
                failures.extend(Failure::of_states(index, &all.clone().into()));
                let mut states = Map::new();
                for (key, state) in &all {
                    let id = state["__id__"].as_str().unwrap_or(key);
                    if state["result"] == false {
                        remarks += &format!("{id}: {}\n", state["comment"]);
                    }
                    let seen = json!({ "result": state["result"], "changes": without_ids(stable(state["changes"].clone())) });
                    // An id may hold several states.
                    let shared = all.values().filter(|other| other["__id__"] == id).count() > 1;
                    states.insert(if shared { key.clone() } else { id.into() }, seen);
                }
                states.into()
            }
            Ok(value) if ran.status == Some(0) || value.is_boolean() => stable(value),
            _ => {
                remarks += &ran.stdout;
                failures.push(Failure::of_call(index, &ran));
                ERROR.into()
            }
        };
        Some((json!({ "step": line, "return": returned }), remarks))
    }
}

/// Leaves out what differs in each run of Docker: its times, and the ids of its objects.
fn without_ids(value: Value) -> Value {
    let is_id = |key: &str| ["container_id", "Id", "image", "CreatedAt"].contains(&key);
    match value {
        Value::Object(mut map) => {
            map.remove("Time_Elapsed");
            let one = |(key, value): (String, Value)| {
                let is_listed =
                    key == "removed" && value[0].as_str().is_some_and(|it| it.len() == 64);
                let value =
                    if is_id(&key) || is_listed { "<varies>".into() } else { without_ids(value) };
                (key, value)
            };
            map.into_iter().map(one).collect()
        }
        other => other,
    }
}

/// Salt's record, with the differences that the case declares.
fn expectation(head: &[&str], recorded: &str) -> Vec<Value> {
    let mut steps: Vec<Value> =
        recorded.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut count = 0;
    for line in head {
        count += usize::from(line.starts_with("$ ") || line.starts_with("! "));
        let Some((id, fields)) = line.strip_prefix("~ ").and_then(|rest| rest.split_once(" {"))
        else {
            continue;
        };
        let state = steps[count - 1]["return"][id]
            .as_object_mut()
            .unwrap_or_else(|| panic!("no state for {line}"));
        let salts = state.clone();
        state.extend(serde_json::from_str::<Map<_, _>>(&format!("{{{fields}")).unwrap());
        assert_ne!(*state, salts, "Salt does the same: {line}");
    }
    steps
}

/// Holds salar against a case, or records the case when `dev/record` asks for that.
fn play(name: &str) {
    if !INCUS.is_up() {
        return;
    }
    let case = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/twins").join(name);
    let mut salt = std::env::var("SALAR_RECORD_TWINS").ok();
    let has_services = name.starts_with("services/");
    if has_services && salt.is_some() {
        salt = Some(provided("salt-3006") + "/../lib/python3.11/site-packages");
    }

    let text = fs::read_to_string(&case).unwrap();
    let (input, recorded) = text.split_once(EXPECTED).unwrap_or((&text, ""));
    let image = if has_services { &SERVICES } else { &IMAGE };
    let (twin, head) = (Twin::with(input, image, salt.as_deref()), parse(input).0);
    if has_services && salt.is_some() {
        // Salt's states for Docker need its Python client.
        let (name, source) = (&twin.container.name, provided("extensions"));
        let device = format!("disk source='{source}/docker' path=/opt/extensions/docker");
        INCUS.cli(&format!("config device add {name} docker {device} readonly=true")).exits(0);
    }

    let mut failures = Vec::new();
    let step = |(index, line): (usize, &&str)| twin.step(index, line, &mut failures);
    let (seen, remarks): (Vec<_>, String) = head.iter().enumerate().filter_map(step).unzip();
    // HACK-BEGIN
    fs::write(
        format!(
            "/tmp/seen/{}{}",
            name.replace('/', "-"),
            if salt.is_some() { ".salt" } else { "" }
        ),
        json!([seen, remarks]).to_string(),
    )
    .unwrap();
    // HACK-END
    if salt.is_some() {
        let steps: String = seen.iter().map(|step| format!("{step}\n")).collect();
        fs::write(case, [input, EXPECTED, &steps].concat()).unwrap();
        std::io::Write::write_all(&mut std::io::stderr(), remarks.as_bytes()).unwrap();
    } else if let Some(difference) = difference(expectation(&head, recorded), seen) {
        panic!("{}\n{difference}\nsalar's failures and warnings:\n{remarks}", case.display());
    } else if let Some(faults) = unexplained(&head, &failures) {
        panic!("{}\n{faults}", case.display());
    }
}

salar_case_list::twin_tests!(crate::twin::play);
