use serde_json::json;

use crate::fleet::rig::{Fleet, Make};
use crate::lab::{INCUS, eventually, on_both};
use crate::scratch::Scratch;

const MODULE: &str = r#"
import os, subprocess, sys

def pid():
    return os.getpid()

def noisy():
    print("from print")
    subprocess.run("echo from a child; cat", shell=True)
    return "heard"

def raises():
    raise ValueError("no good")

def exits():
    sys.exit(3)

def dies():
    os._exit(4)

def greet():
    return "hello " + __pillar__["who"] + " " + __grains__["custom"]
"#;

const STATE: &str = r#"
def written(name):
    return __states__["file.managed"](name, contents=__salt__["mine_own.greet"]())
"#;

pub fn lay_out(scratch: &Scratch, target: &str) {
    scratch.write("states/_modules/mine_own.py", MODULE).write("states/_states/note.py", STATE);
    scratch.write("states/_grains/own.py", "def own():\n    return {'custom': 'grain'}");
    scratch.write(
        "states/main.sls",
        &format!("#!py\ndef run():\n    return {{'{target}': 'note.written'}}"),
    );
    scratch.write("pillar/top.sls", "base: {'*': [who]}").write("pillar/who.sls", "who: world");
}

fn tree() -> Scratch {
    let scratch = Scratch::new();
    lay_out(&scratch, "@ROOT@/note");
    scratch
}

#[test]
fn a_fault_fails_its_own_call_and_one_helper_serves_the_rest() {
    let scratch = tree();
    let calls = ["pid:1", "raises", "exits", "noisy", "pid:2", "dies", "pid:3"];
    let states = calls.map(|call| format!("'{call}': {{module.run: ['mine_own.{call}': []]}}\n"));
    let ran =
        scratch.write("states/main.sls", &states.concat()).call("--out json state.apply main");
    let results = calls.map(|call| ran.state(call)["result"] == true);
    assert_eq!(results, [true, false, false, true, true, false, true]);
    ran.says("salt://_modules/mine_own.py:13: ValueError: no good").says("Traceback");
    ran.says("it exited with 3").says("Python ended (exit status: 4)");
    assert!(ran.stderr.contains("from print") && ran.stderr.contains("from a child"));
    let pid = |n| ran.state(&format!("pid:{n}"))["changes"][format!("mine_own.pid:{n}")].clone();
    assert!(pid(1).is_number() && pid(1) == pid(2) && pid(2) != pid(3));
}

#[test]
fn what_a_state_prints_goes_to_the_log() {
    let scratch = Scratch::with_main("a: talk.aloud\nb: talk.aside");
    let states = "import contextlib, io, sys
def done(name): return {'name': name, 'result': True, 'changes': {'made': name}, 'comment': 'Done'}
def aloud(name): return print('working') or done(name)
def aside(name):
    print('to the log', file=sys.stderr)
    with contextlib.redirect_stdout(io.StringIO()) as kept:
        print(name, end='')
    return done(kept.getvalue())";
    let ran = scratch.write("states/_states/talk.py", states).call("--out json state.apply main");
    assert!(ran.exits(0).stderr.contains("Python printed: working"));
    for id in ["a", "b"] {
        let state = ran.state(id);
        assert_eq!((&state["result"], &state["changes"]), (&json!(true), &json!({"made": id})));
    }
}

#[test]
fn a_faulty_state_fails_alone() {
    let scratch = Scratch::with_main(
        "a: bad.raises\nb: bad.incomplete\nc: {bad.fine: [nmae: x]}\nd: bad.fine\ne: bad.partly",
    );
    scratch.write("states/_states/bad/__init__.py", "from .states import *");
    let states = "def raises(name): raise ValueError('no good')
def incomplete(name): return {'result': True}
def fine(name): return {'name': name, 'result': True, 'changes': {}, 'comment': ''}
def partly(name): return dict(fine(name), sub_state_run=[{'result': False, 'comment': 'a part failed'}])";
    let ran =
        scratch.write("states/_states/bad/states.py", states).call("--out json state.apply main");
    assert_eq!(
        ["a", "b", "c", "d", "e"].map(|id| ran.state(id)["result"] == true),
        [false, false, false, true, false]
    );
    ran.says("salt://_states/bad/states.py:1: ValueError: no good");
    ran.says("what it returned has no `name`").says("has no argument `nmae`").says("a part failed");
}

#[test]
fn without_python_only_what_needs_it_fails() {
    let scratch = tree();
    std::fs::remove_dir_all(scratch.path("states/_grains")).unwrap();
    scratch.write("conf/minion.d/python.conf", "python_interpreter: no-such-python");
    scratch.write("states/_modules/test.py", "def echo(text):\n    return text");
    scratch.write("states/main.sls", "own: test.nop\n@ROOT@/note: note.written");
    let why = "it needs Python, and `no-such-python` is not installed";
    scratch.call("test.ping").exits(0).never_says("Python");
    scratch.call("test.echo text").exits(1).says(why).says("_modules/test.py");
    let ran = scratch.call("--out json state.apply main");
    assert_eq!(ran.says(why).state("own")["result"], true);
}

#[test]
fn python_starts_only_when_it_is_used_and_imports_nothing_from_the_current_folder() {
    let scratch = tree();
    std::fs::remove_dir_all(scratch.path("states/_grains")).unwrap();
    scratch.write("python", "#!/bin/sh\necho >> @BASE@/started; exec python3 \"$@\"");
    super::sh(&scratch, "chmod +x python; echo 'raise SystemExit' > typing.py");
    scratch.write("conf/minion.d/python.conf", "python_interpreter: @BASE@/python");
    scratch.write("states/main.sls", "{{ salt['test.echo']('id') }}: test.nop");
    scratch.call("state.apply main").exits(0);
    assert!(!scratch.path("started").exists());
    scratch.call("mine_own.pid").exits(0);
    assert_eq!(scratch.read("started"), "\n");
}

#[test]
fn check_lists_the_python_and_names_what_it_lacks() {
    let scratch = tree();
    scratch.write("states/_modules/cloudy.py", "import os\nimport salt.utils.cloud");
    scratch.write("states/_modules/needy.py", "import no_such_library");
    scratch.write("states/_modules/typo.py", "def f(:").write("states/_output/b.py", "");
    scratch
        .write("states/text.sls", "/text: {file.managed: [source: 'salt://text.py', template: py]}")
        .write("states/text.py", "def run():\n    return ''")
        .salar("check main,text -c conf")
        .exits(0)
        .says("salt://_modules/cloudy.py:2: ModuleNotFoundError: salar's `salt` package lacks `salt.utils.cloud`")
        .says("salt://_modules/needy.py:1: it imports `no_such_library`, which is not installed")
        .says("salt://_modules/typo.py:1: SyntaxError")
        .says("does not run salt://_output/b.py")
        .says("These files need Python:\n  _grains/own.py\n")
        .says("  _states/note.py\n  main.sls\n  text.py\n");
}

#[test]
fn parallel_custom_states_overlap() {
    let scratch = Scratch::with_main(
        "a: {meet.other: [other: b, parallel: True]}\nb: {meet.other: [other: a, parallel: True]}",
    );
    let state = "def other(name, other):
    met = __salt__['cmd.retcode']('touch %s; until [ -e %s ]; do sleep 0.05; done' % (name, other), cwd='@ROOT@', python_shell=True, timeout=60)
    return {'name': name, 'result': met == 0, 'changes': {}, 'comment': ''}";
    scratch.write("states/_states/meet.py", state).call("state.apply main").exits(0);
}

#[test]
fn a_minion_runs_the_python_of_either_master() {
    if !crate::lab::is_offered() {
        return;
    }
    for make in [Make::Salar, Make::Salt] {
        let fleet = Fleet::plan(make, "");
        lay_out(&fleet, "@ROOT@/note");
        let fleet = fleet.with(&["m1"]);
        assert_eq!(
            fleet.ask("-G custom:grain mine_own.greet"),
            json!({ "m1": "hello world grain" })
        );
        fleet.exec("m1 state.apply main").exits(0);
        assert_eq!(fleet.read("root/note"), "hello world grain\n");

        fleet.write("states/_modules/late.py", "def answer():\n    return 42");
        eventually("a new module needs no sync", || {
            fleet.ask("m1 late.answer") == json!({ "m1": 42 })
        });
    }
}

#[test]
fn a_master_keeps_no_helper_after_compiling_pillar() {
    let fleet = Fleet::plan(Make::Salar, "ext_pillar: [own: [given]]");
    lay_out(&fleet, "@ROOT@/note");
    fleet.write("pillar/lib.jinja", "{% macro pid() %}{{ salt['mine_own.pid']() }}{% endmacro %}");
    fleet.write("pillar/who.sls", "{% from 'lib.jinja' import pid %}pid: {{ pid() }}");
    let source =
        "def ext_pillar(minion, pillar, word):\n    return {'own': [minion, word, list(pillar)]}";
    fleet.write("states/_pillar/own.py", source);
    let pillar = fleet.with(&["m1"]);
    let items = &pillar.ask("m1 pillar.items unmask=True")["m1"];
    assert_eq!(items["own"], json!(["m1", "given", ["pid"]]));
    let process = format!("/proc/{}", items["pid"].as_u64().unwrap());
    eventually("the helper ends", || !std::path::Path::new(&process).exists());
}

#[test]
fn an_instance_runs_it_with_its_own_python() {
    if !INCUS.is_up() {
        return;
    }
    let (container, scratch) = (INCUS.debian(), Scratch::new());
    lay_out(&scratch, "/note");
    for precompiled in [false, true] {
        let arguments = format!("name: {}, mods: main, precompiled: {precompiled}", container.name);
        scratch.write("states/outer.sls", &format!("outer: {{incus.sls_applied: [{arguments}]}}"));
        INCUS.salar(&scratch, "call -c conf state.apply outer").exits(0);
        container.run("cat /note && rm /note").says("hello world grain");
    }
}

#[test]
fn an_instance_with_no_python_says_so() {
    on_both(|server| {
        let (container, scratch) = (server.busybox(), tree());
        let line = format!("call -c conf --on {}:{} mine_own.greet", server.module, container.name);
        server.salar(&scratch, &line).exits(1).says("`python3` is not installed");
    });
}

#[test]
fn threads_and_forks_may_log_and_yaml_is_written_as_by_salt() {
    let module = "import logging, multiprocessing, salt.utils.yaml
from concurrent.futures import ThreadPoolExecutor
def note(text):
    logging.getLogger().warning('noted ' + text)
    return text
def forks(): return multiprocessing.Pool(1).map(note, ['forked'])
def threads(): return list(ThreadPoolExecutor(2).map(note, ['one', 'two']))
def nested(): return __salt__['slsutil.renderer'](string='{{ salt.busy.threads() }}')
def dump(): return salt.utils.yaml.safe_dump({'a': 'é'})";
    let scratch = Scratch::new();
    scratch.write("states/_modules/busy.py", module);
    let returned = |function| scratch.call(&format!("--out json busy.{function}")).returned();
    assert_eq!(returned("nested"), json!(["one", "two"]));
    assert_eq!(returned("forks"), json!(["forked"]));
    assert_eq!(returned("dump"), "{a: é}\n");
}
