//! `salar audit`.

use serde_json::{Value, json};

use crate::lab::is_offered;
use crate::scratch::Scratch;

const TREE: &str = r#"
{% load_yaml as settings %}
site:
  not.astate:
    - one
{% endload %}
{# nor: {salt: salt['no.function']() } #}
{% if grains.os == 'Windows' %}
it: {win_path.exists: [name: x]}
{% elif grains.os == 'Fedora' %}
{{ salt['vault.list_secrets']('a') }}:
    ipset.present:
    - context:
        sysctl.conf:
          - one
  docker_container:
    - run
{% endif %}
/a:
  file.managed:
    - template: mako
    - contents: |
        other.words:
          - here
/b:
  file.managed:
    - source: salt://b
  module.run:
    - at.atq:
own: note.written
"#;

fn names(section: &Value) -> Vec<&str> {
    section.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

#[test]
fn every_branch_is_read_and_only_what_nothing_has_blocks() {
    let scratch = Scratch::with_main(TREE);
    scratch.write(
        "states/_states/note.py",
        "def written(name):\n    return __salt__['test.echo'](name)",
    );
    for data in ["test/pillar/a.sls", "example-pillar/a.sls", "app.conf.jinja"] {
        scratch.write(&format!("states/{data}"), "sites:\n  example.org:\n    - www");
    }
    scratch.write("pillar/it.sls", "#!jinja|yamlex\na: 1");
    scratch
        .salar("audit")
        .exits(0)
        .says("Bridged to saltext.vault, which is not installed here: 1 name, 1 use")
        .says("main.sls:11")
        .says("Nothing blocks the move.");
    let found: Value = serde_json::from_str(&scratch.salar("audit --out json").stdout).unwrap();
    assert_eq!(names(&found["built_in"]), ["file.managed", "test.echo", "jinja", "module.run"]);
    assert_eq!(
        found["built_in"][0],
        json!({"kind": "state", "name": "file.managed", "count": 2, "first": "main.sls:20"})
    );
    let bridged =
        ["at.atq", "mako", "yamlex", "ipset.present", "docker_container.run", "vault.list_secrets"];
    assert_eq!(names(&found["bridged"]), bridged);
    assert_eq!(
        [names(&found["own"]), names(&found["other_systems"])],
        [["note.written"], ["win_path.exists"]]
    );

    scratch.write("states/slip.sls", "a:\n  'file.manged': [unless: [{fun: no.guard}]]\nb: {test.nop: [name: '__slot__:salt:no.slot()'], no.state: []}").write("states/_proxy/e.py", "");
    scratch.write("conf/minion.d/more.conf", "ext_pillar: [{nowhere: x}]\next_job_cache: redis\nbeacons: {load: []}\nengines: [unheard_of]");
    let ran = scratch.salar("audit -c conf");
    ran.exits(1)
        .says("The move has 8 blockers.")
        .says("state file.manged")
        .says("slip.sls:2")
        .says("folder _proxy")
        .says("external pillar nowhere")
        .says("engine unheard_of")
        .never_says("beacon load")
        .says("`ext_job_cache`");
}

#[test]
fn a_comparison_names_where_salt_differs() {
    if !is_offered() {
        return;
    }
    let scratch = Scratch::with_main("same: test.nop\n@ROOT@/new: {file.managed: [contents: one]}");
    scratch.write("states/top.sls", "base: {'*': [main]}");
    super::bridge::with_salt(&scratch, "salt");
    scratch
        .salar("audit -c conf --compare")
        .exits(0)
        .says("Beside Salt on this machine: 0 differences");
    scratch.write("states/main.sls", "slip: {cmd.run: [name: date, ulness: 'true']}");
    scratch
        .salar("audit -c conf --compare")
        .exits(1)
        .says("cmd.run `slip` (date) would change with Salt, and fails with salar");
}

#[test]
fn what_would_run_or_is_never_reached_does_not_block() {
    let scratch = Scratch::with_main(
        "#!jinja|yaml|own
{% if grains['saltversioninfo'] >= [2015, 8, 0, 0] %}
{% for it in [] %}{% else %}
a: made.up
{% endfor %}
{% elif grains.os %}
{% if 1 %}b: old.first{% endif %}
{% else %}
b: old.second
{% endif %}
{% if salt['grains.get']('saltversioninfo')[0] < 3000 %}
c: old.third
{% elif other['saltversioninfo'] < [2018, 3] or grains.os %}
c: live.first
{% else %}
c: live.second
{% endif %}{% if mined.saltversioninfo[0] < 3000 %}d: live.third{% endif %}
{% if not(grains.saltversioninfo[0] < 3000) %}d: live.third{% endif %}",
    );
    scratch.write("states/_states/made.py", "for it in ['up']: globals()[it] = None");
    scratch.write("states/_renderers/own.py", "def render(data): pass");
    scratch.write("states/_renderers/json.py", "def render(data): pass");
    scratch.write("states/_sdb/keys.py", "def get(key): pass");
    scratch.write("var/ext/pillar/site.py", "def ext_pillar(id, pillar): return {'site': 7}");
    let settings = "extension_modules: /ext\next_pillar: [site: {}]\nprofile: {driver: keys}";
    scratch.write("conf/minion.d/more.conf", settings);

    let found: Value =
        serde_json::from_str(&scratch.salar("audit -c conf --out json").stdout).unwrap();
    assert_eq!(names(&found["blockers"]), ["live.third", "json", "live.first", "live.second"]);
    assert_eq!(found["blockers"][3]["first"], "main.sls:16");
    assert_eq!(found["blockers"][0]["count"], 2);
    assert_eq!(names(&found["own"]), ["site", "own", "keys", "made.up"]);
    scratch.call("pillar.get site").exits(0).says("7");
}
