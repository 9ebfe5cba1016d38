//! `pkgrepo` on apt's and dnf's files. Their states search whole folders, so they need a run of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::{Map, Value, json};

use super::files::{BOM, lines, text};
use super::{Rng, Sample, Settled, TextFile, pick, samples, some_of};
use crate::scratch::{CONFIGURATION, SALAR, Scratch, is_root};

/// Runs a command with the scratch folder's `apt` in place of the machine's sources.
const WITH_SOURCES: &str = r#"mount --bind apt /etc/apt; exec "$@""#;

/// Takes the samples through a dry run and two runs. Sample N has the file `path(N)`, and is called `hostN` there.
fn settle(
    scratch: &Scratch,
    samples: Vec<Sample>,
    path: impl Fn(usize) -> String,
    run: impl Fn(&str) -> Value,
) -> Vec<Settled> {
    let mut states = Map::new();
    for (index, sample) in samples.iter().enumerate() {
        scratch.write_bytes(&path(index), &sample.file.bytes());
        let arguments = sample.arguments.as_object().unwrap().iter();
        let list: Vec<_> = arguments.map(|(key, value)| json!({ key: value })).collect();
        states.insert(index.to_string(), json!({ sample.state: list }));
    }
    scratch.write("states/main.sls", &format!("#!json\n{}", Value::from(states)));
    let stored = |index| {
        let path = scratch.path(&path(index));
        let stamp = fs::metadata(&path).ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec()));
        (fs::read(path).unwrap_or_default(), stamp)
    };
    let files = || (0..samples.len()).map(stored).collect::<Vec<_>>();
    let start = files();
    let [dry, first, second] = ["test=True", "", ""].map(|options| {
        let Value::Object(states) = run(&format!("state.apply main {options}")) else {
            panic!("no state ran")
        };
        let by_id =
            states.into_values().map(|it| (it["__id__"].as_str().unwrap().parse().unwrap(), it));
        (by_id.collect::<BTreeMap<usize, Value>>(), files())
    });
    let mut all = Vec::new();
    for (index, sample) in samples.into_iter().enumerate() {
        let settled =
            Settled { sample, after: first.1[index].0.clone(), returned: first.0[&index].clone() };
        let is_changed = settled.is_changed();
        settled.check(settled.succeeded(), "the state succeeds");
        settled.check(dry.1[index] == start[index], "a dry run writes nothing");
        settled.check(dry.0[&index]["result"].is_null() == is_changed, "the dry run predicts it");
        settled.check(
            (settled.returned["changes"] != json!({})) == is_changed,
            "`changes` tells of it",
        );
        settled.check(is_changed || first.1[index] == start[index], "nothing is written in vain");
        settled.check(second.1[index] == first.1[index], "a second run writes nothing");
        settled.check(second.0[&index]["changes"] == json!({}), "a second run reports nothing");
        all.push(settled);
    }
    assert!(all.iter().filter(|it| it.is_changed()).count() * 4 > all.len());
    all
}

/// Every line that is not blank, and that `is_concerned` does not pick, is still there in its order.
fn keeps_lines(settled: &Settled, is_concerned: impl Fn(&str) -> bool) {
    let before = settled.sample.file.bytes();
    let mut after = lines(&settled.after).into_iter();
    for old in lines(&before)
        .into_iter()
        .filter(|it| !it.trim_ascii().is_empty() && !is_concerned(&text(it)))
    {
        let is_kept = after.any(|new| new == old || !old.ends_with(b"\n") && new.starts_with(old));
        settled.check(is_kept, &format!("it keeps {}", old.escape_ascii()));
    }
}

fn some_words(rng: &mut Rng, choices: &[&str]) -> String {
    let mut words = some_of(rng, choices, 3);
    words.push(pick(rng, choices).into());
    words.into_iter().collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(" ")
}

const TYPES: [&str; 2] = ["deb", "deb-src"];
const SUITES: [&str; 2] = ["one", "one-updates"];
const COMPONENTS: [&str; 4] = ["main", "contrib", "non-free", "non-free-firmware"];
const NOTES: [&str; 3] = ["# caf\u{e9}", "#", "# deb lines follow"];

fn one_line_file(rng: &mut Rng, host: &str) -> TextFile {
    let mut lines = vec![format!("deb  http://{host}/other one main")];
    for _ in 0..rng.usize(..5) {
        lines.push(format!(
            "{}{} {}http://{host}/{} {} {}{}",
            pick(rng, &["", "", "", "  ", "# ", "#"]),
            pick(rng, &TYPES),
            pick(rng, &["", "", "[arch=amd64] "]),
            pick(rng, &["a", "a/", "a", "ab"]),
            pick(rng, &SUITES),
            some_words(rng, &COMPONENTS),
            pick(rng, &["", "", "  # caf\u{e9}"]),
        ));
    }
    TextFile::with_comments(rng, lines)
}

fn deb822_file(rng: &mut Rng, host: &str) -> TextFile {
    let mut lines =
        vec![format!("Types: deb\nURIs: http://{host}/other\nSuites: one\nComponents: main")];
    for _ in 0..rng.usize(..4) {
        lines.push(pick(rng, &["", "\n", "\n# apart\n"]).into());
        lines.extend(some_of(rng, &NOTES, 2));
        lines.push(format!("Types: {}", some_words(rng, &TYPES)));
        lines.push(format!(
            "uris:  {}",
            some_words(rng, &["@a/", "@ab"]).replace('@', &format!("http://{host}/"))
        ));
        lines.push(format!(
            "Suites: {}",
            some_words(rng, &SUITES).replace(' ', pick(rng, &[" ", "\n "]))
        ));
        lines.push(format!("Components: {}", some_words(rng, &COMPONENTS)));
        lines.extend(some_of(rng, &["X-Note: kept", "Enabled: no", "Architectures: amd64"], 1));
    }
    let lines = lines.iter().flat_map(|line| line.split('\n')).map(String::from).collect();
    TextFile::new(rng, lines)
}

#[test]
fn apt_gains_or_loses_just_what_a_state_names() {
    if !is_root("apt's sources") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("conf/minion", &format!("{CONFIGURATION}providers: {{pkg: aptpkg}}\n"));
    // `pkgrepo.absent` would fetch the index.
    scratch.write("bin/apt-get", "#!/bin/sh\n").finish(scratch.command("chmod", "+x bin/apt-get"));
    let path =
        |index: usize| format!("apt/sources.list.d/{index}.{}", ["list", "sources"][index % 2]);
    let count = std::cell::Cell::new(0);
    let samples = samples(240, |rng| {
        let index = count.replace(count.get() + 1);
        let (host, make) =
            (format!("host{index}.invalid"), [one_line_file, deb822_file][index % 2]);
        // apt itself refuses a byte order mark.
        let file =
            std::iter::repeat_with(|| make(rng, &host)).find(|it| !it.bytes().starts_with(BOM));
        let (kind, suite) = (pick(rng, &TYPES), pick(rng, &SUITES));
        let name = format!(
            "{kind} http://{host}/a {suite} {}{}",
            some_words(rng, &COMPONENTS),
            pick(rng, &["", "\n"])
        );
        let (state, arguments) = match rng.u8(..4) {
            0 => ("pkgrepo.absent", json!({ "name": name })),
            way => {
                let file = format!("/etc/{}", path(index));
                (
                    "pkgrepo.managed",
                    json!({ "name": name, "file": file, "disabled": way == 1, "refresh": false }),
                )
            }
        };
        Sample { file: file.unwrap(), state, arguments }
    });
    let inside = |line: &str| {
        let ran = scratch.finish(
            scratch.command("unshare", &format!("--mount sh -ec '{WITH_SOURCES}' sh {line}")),
        );
        assert!(!ran.stdout.is_empty(), "{ran:?}");
        ran
    };
    let in_use = || {
        let format = "'$(TARGET_OF) $(REPO_URI) $(RELEASE) $(COMPONENT)'";
        let listed = inside(&format!(
            "apt-get indextargets --no-release-info -oDir::Cache=@BASE@/var --format {format}"
        ));
        listed.stdout.lines().map(String::from).collect::<BTreeSet<_>>()
    };
    for (index, sample) in samples.iter().enumerate() {
        scratch.write_bytes(&path(index), &sample.file.bytes());
    }
    let before = in_use();
    let run = |line: &str| {
        inside(&format!("env PATH=@BASE@/bin {SALAR} call -c conf --out json {line}")).returned()
    };
    let all = settle(&scratch, samples, path, run);
    let after = in_use();

    for (index, settled) in all.iter().enumerate() {
        let name: Vec<_> = settled.sample.text("name").split_whitespace().collect();
        let named = name[3..]
            .iter()
            .map(|it| format!("{} {}/ {} {it}", name[0], name[1], name[2]))
            .collect();
        let of_sample = |all: &BTreeSet<String>| -> BTreeSet<_> {
            all.iter().filter(|it| it.contains(&format!("//host{index}."))).cloned().collect()
        };
        let is_wanted = settled.sample.arguments["disabled"] == false;
        let expected =
            if is_wanted { &of_sample(&before) | &named } else { &of_sample(&before) - &named };
        settled.check(of_sample(&after) == expected, &format!("apt uses {expected:?}"));
        if index % 2 == 0 {
            let is_named = |word: &str| word.trim_end_matches('/') == name[1];
            settled.keeps_lines_but(|line| line.split(' ').any(is_named));
            let comments = |bytes: &[u8]| bytes.windows(7).filter(|it| it == b"  # caf").count();
            let is_removed = settled.sample.state == "pkgrepo.absent";
            let is_kept = comments(&settled.after) >= comments(&settled.sample.file.bytes());
            settled.check(is_removed || is_kept, "the comment of an edited line is kept");
        } else {
            keeps_lines(settled, |line| !line.starts_with('#') && !line.contains("/other"));
        }
    }
}

#[test]
fn a_new_entry_takes_the_keyring_of_its_address_and_suite() {
    if !is_root("apt's sources") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("conf/minion", &format!("{CONFIGURATION}providers: {{pkg: aptpkg}}\n"));
    scratch.write(
        "apt/sources.list.d/base.sources",
        "Types: deb\nURIs: http://host.invalid/a/\nSuites: one two\nComponents: main\nSigned-By: /k.gpg\n",
    );
    scratch.write(
        "states/main.sls",
        "{% for suite in ['one', 'three'] %}
deb http://host.invalid/a {{ suite }} contrib:
  pkgrepo.managed: [file: /etc/apt/sources.list.d/more.list, refresh: False]
{% endfor %}",
    );
    let inside = |line: &str| {
        let line = format!("--mount sh -ec '{WITH_SOURCES}' sh {line}");
        scratch.finish(scratch.command("unshare", &line)).exits(0);
    };
    for _ in 0..2 {
        inside(&format!("{SALAR} call -c conf --retcode-passthrough state.apply main"));
        assert_eq!(
            fs::read_to_string(scratch.path("apt/sources.list.d/more.list")).unwrap(),
            "deb [signed-by=/k.gpg] http://host.invalid/a one contrib\n\
             deb http://host.invalid/a three contrib\n"
        );
    }
    inside("apt-get indextargets --no-release-info -oDir::Cache=@BASE@/var");
}

#[test]
fn a_repo_file_changes_only_in_the_settings_that_are_given() {
    let scratch = Scratch::new();
    scratch.write("conf/minion", &format!("{CONFIGURATION}providers: {{pkg: yumpkg}}\n"));
    let count = std::cell::Cell::new(0);
    let samples = samples(200, |rng| {
        let mut lines = Vec::new();
        for id in some_of(rng, &["web", "web", "web1", "Web"], 3).into_iter().chain(["last".into()])
        {
            lines.extend(some_of(rng, &["", "; about\u{e9}", "#[web]"], 2));
            lines.push(format!("[{id}]{}", pick(rng, &["", " ", " # why"])));
            // Each line of another repository says so.
            let other = if id == "web" { "" } else { "other" };
            for setting in some_of(
                rng,
                &[
                    "name = Caf\u{e9} ",
                    "baseurl=http://old/",
                    "mirrorlist=http://list/",
                    "gpgkey=file:///one\n  file:///two",
                    "priority = 1",
                    "enabled=0",
                    "cost=1",
                ],
                5,
            ) {
                lines.extend(setting.lines().map(|line| format!("{line}{other}")));
                lines.extend(some_of(rng, &["#enabled=1"], 1));
            }
        }
        let mut arguments = json!({ "name": "web", "basedir": format!("@ROOT@/{}", count.replace(count.get() + 1)) });
        let state = pick(rng, &["pkgrepo.absent", "pkgrepo.managed", "pkgrepo.managed"]);
        if state == "pkgrepo.managed" {
            arguments["baseurl"] = "http://new/".into();
            arguments["priority"] = pick(rng, &["", "1", "10"]).into();
            arguments["gpgkey"] =
                json!(["file:///one", pick(rng, &["file:///two", "file:///three"])]);
            if rng.u8(..3) == 0 {
                arguments["comments"] = json!(["ours\n"]);
            }
        }
        Sample { file: TextFile::new(rng, lines), state, arguments }
    });
    let run = |line: &str| scratch.call(&format!("--out json {line}")).returned();
    for settled in settle(&scratch, samples, |index| format!("root/{index}/web.repo"), run) {
        let (sample, after) = (&settled.sample, settled.lines());
        let is_others = |line: &str| {
            line.ends_with("other") || line.starts_with('[') && !line.starts_with("[web]")
        };
        let own: Vec<_> =
            after.iter().filter(|line| !is_others(line)).map(|it| it.replace(' ', "")).collect();
        let last = |key: &str| own.iter().rev().find_map(|line| line.strip_prefix(key));
        if sample.state == "pkgrepo.absent" {
            keeps_lines(&settled, |line| !is_others(line));
            settled.check(
                own.iter().all(|it| it.is_empty() || it.starts_with(['#', ';'])),
                "it is gone",
            );
            continue;
        }
        let sets_comments = !sample.arguments["comments"].is_null();
        keeps_lines(&settled, |line| {
            let is_comment = line.starts_with(['#', ';']);
            let is_unnamed =
                line.starts_with("name") || line.starts_with("cost") || line.starts_with('[');
            if is_comment { sets_comments } else { !is_others(line) && !is_unnamed }
        });
        settled.check(
            last("baseurl=") == Some("http://new/") && last("mirrorlist=").is_none(),
            "it has the address",
        );
        settled.check(
            last("priority=").unwrap_or("") == sample.text("priority"),
            "it has the priority",
        );
        settled.check(last("enabled=") != Some("0"), "it is enabled");
    }
}
