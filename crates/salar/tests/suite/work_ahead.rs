//! Work ahead on threads changes no result.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::parity::{difference, snapshot};
use crate::scratch::Scratch;

/// Lines of a template. In each, `#` stands for a small number.
const TAGS: &[&str] = &[
    "{% do pillar.update({'n': #}) %}",
    "{% do pillar.list.append(#) %}",
    "{% do grains.update({'role': 'r#'}) %}",
    "{% do opts.update({'own': #}) %}",
    "{% do shared.update({'n': #}) %}",
    "{% do salt['pillar.get']('list').append(#) %}",
    "{% do salt['cmd.run']('echo # >>@ROOT@/rendered', python_shell=True) %}",
    "{% do salt['environ.setval']('OWN', '#') %}",
    "{% do salt['file.write']('@ROOT@/f#', 'from a template') %}",
    "{% do pillar.update({'turns': cycler(1, 2, 3), 'numbers': range(99) | select}) %}",
    "{% set own = [] %}{% do own.append(#) %}",
];

/// What an SLS or a file's template can see of the work before it.
const SEEN: &str = "{{ pillar.n }} {{ pillar.list | join('-') }} {{ grains.role }} {{ opts.get('own') }} \
    {{ pillar.turns.next() if 'turns' in pillar }} {{ pillar.numbers | first if 'turns' in pillar }} \
    {{ salt['environ.get']('OWN') }} {{ salt['file.file_exists']('@ROOT@/f1') }}";

/// States, each up to the end of its arguments.
const STATES: &[&str] = &[
    "file.managed: [name: '@ROOT@/f#', contents: 'text #'",
    "file.managed: [name: '@ROOT@/f#', contents: same",
    "file.managed: [name: '@ROOT@/f#', contents: same, mode: '064#'",
    "file.managed: [name: '@ROOT@/f#', source: '@ROOT@/f#'",
    "file.managed: [name: '@ROOT@/own@', contents: '{{ seen }} {{ shared.n }}'",
    "file.managed: [name: '@ROOT@/own@', source: 'salt://template', template: jinja",
    "file.managed: [name: '@ROOT@/own@', source: 'salt://changing', template: jinja",
    "file.managed: [name: '@ROOT@/own@', source: 'salt://source#'",
    "file.managed: [name: '@BASE@/states/source#', contents: 'text #'",
    "file.managed: [name: '@ROOT@/d#/f', contents: same",
    "file.recurse: [name: '@ROOT@/own@', source: 'salt://folder', template: jinja",
    "file.directory: [name: '@ROOT@/d#'",
    "file.symlink: [name: '@ROOT@/link#', target: '@ROOT@/f#'",
    "file.absent: [name: '@ROOT@/f#'",
    "file.replace: [name: '@ROOT@/f#', pattern: 'text #', repl: same, backup: false",
    "file.exists: [name: '@ROOT@/f#'",
    "cmd.run: [name: 'echo # >@ROOT@/f#'",
    "test.nop: [unless: 'rm -f @ROOT@/f#'",
    "test.fail_without_changes: [name: n#",
];

const REQUISITES: &[&str] =
    &["require", "require", "onchanges", "onfail", "watch", "prereq", "require_any"];

fn pick(rng: &mut Rng, texts: &[&str]) -> String {
    let text = texts[rng.usize(..texts.len())];
    text.chars().map(|it| if it == '#' { rng.char('0'..='3') } else { it }).collect()
}

/// Writes a tree in which many pieces of work can see what others do.
fn generate(seed: u64, mode: &str) -> Scratch {
    let (mut rng, scratch) = (Rng::with_seed(seed), Scratch::new());
    scratch.write("conf/minion.d/ahead.conf", &format!("state_work_ahead: {mode}"));
    scratch
        .write("pillar/top.sls", "base: {'*': [data]}")
        .write("pillar/data.sls", "{n: 9, list: []}");
    scratch.write("states/map.jinja", "{% set shared = {'n': 9} %}").write("states/template", SEEN);
    scratch.write("states/changing", "{% do pillar.list.append(7) %}{{ pillar.list }}");
    scratch.write("states/folder/a", "{% do salt['cmd.shell']('echo >>@ROOT@/recursed') %}");
    for number in 0..4 {
        scratch.write(&format!("states/source{number}"), "first");
        scratch.write(&format!("root/f{number}"), "same\n");
    }
    let (files, mut count) = (rng.usize(3..12), 0);
    for file in 0..files {
        let mut text = String::from("{% from 'map.jinja' import shared %}\n");
        if rng.u8(..3) == 0 {
            text += &pick(&mut rng, TAGS);
        }
        text += &format!("\n{{% set seen %}}{SEEN}{{% endset %}}\n");
        if rng.u8(..4) == 0 {
            text += &format!("include: [s{}]\n", rng.usize(..files));
        }
        for _ in 0..rng.usize(1..8) {
            let state = pick(&mut rng, STATES).replace("own@", &format!("own{count}"));
            let requisite = match pick(&mut rng, REQUISITES) {
                _ if count == 0 || rng.u8(..5) > 0 => String::new(),
                // Any other way round, a `prereq` could close a circle.
                name if name == "prereq" => format!(", prereq_in: [id{}]", count - 1),
                name => format!(", {name}: [id{}]", rng.usize(..count)),
            };
            text += &format!("id{count}: {{{state}{requisite}]}}\n");
            count += 1;
        }
        scratch.write(&format!("states/s{file}.sls"), &text);
    }
    let names: Vec<_> = (0..files).map(|file| format!("s{file}")).collect();
    scratch.write("states/top.sls", &format!("base: {{'*': [{}]}}", names.join(", ")));
    scratch
}

/// Returns all that a few runs show and leave behind, and how many pieces were done ahead.
fn observe(scratch: &Scratch) -> (Vec<Value>, usize) {
    let (mut steps, mut ahead) = (Vec::new(), 0);
    let is_chatter = |line: &str| line.starts_with("[DEBUG") || line.contains("` ended with ");
    for arguments in ["test=True", "", ""] {
        let ran = scratch.call(&format!("--out json -l debug state.apply {arguments}"));
        let counts = ran.stderr.lines().filter_map(|line| line.split_once("worked ahead by "));
        ahead += counts.map(|(_, count)| count.parse::<usize>().unwrap()).sum::<usize>();
        let (mut states, mut root) = (ran.returned(), Map::new());
        for state in states.as_object_mut().into_iter().flat_map(Map::values_mut) {
            state
                .as_object_mut()
                .unwrap()
                .retain(|key, _| key != "start_time" && key != "duration");
            state["changes"].as_object_mut().unwrap().remove("pid");
        }
        snapshot(scratch, &scratch.path("root"), &mut root);
        let warnings: Vec<_> = ran.stderr.lines().filter(|it| !is_chatter(it)).collect();
        steps.push(
            json!({"exit": ran.status, "states": states, "root": root, "warnings": warnings}),
        );
    }
    (steps, ahead)
}

#[test]
fn generated_trees_give_the_same_results_with_and_without_work_ahead() {
    let seeds = std::env::var("SALAR_AHEAD_TREES").map_or(30, |count| count.parse().unwrap());
    let (mut states, mut ahead) = (0, 0);
    for seed in 0..seeds {
        let [(in_turn, none), (early, some)] =
            ["never", "always"].map(|mode| observe(&generate(seed, mode)));
        assert_eq!(none, 0);
        states += in_turn[2]["states"].as_object().map_or(0, Map::len) as u64;
        ahead += some as u64;
        if let Some(difference) = difference(in_turn, early) {
            panic!("the tree of seed {seed} differs:\n{difference}");
        }
    }
    assert!(states > 15 * seeds && ahead > 15 * seeds, "{states} states, {ahead} done ahead");
}
