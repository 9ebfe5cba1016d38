//! `salar impact`, `why` and `render`.

use crate::fleet::rig::Fleet;
use crate::scratch::{Ran, Scratch};

const GRAINS: &str = r#"{"web1": {"role": "web"}, "web2": {"role": "web"}, "db1": {"role": "db"}}"#;

fn git(scratch: &Scratch, words: &str) {
    scratch
        .finish(
            scratch.command("git", &format!("-c user.name=t -c user.email=t@example.org {words}")),
        )
        .exits(0);
}

fn commit(scratch: &Scratch) {
    ["init -q", "add states pillar", "commit -qm tree"].into_iter().for_each(|it| git(scratch, it));
}

fn tree() -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in [
        ("grains.json", GRAINS),
        ("states/top.sls", "base:\n  '*': [base]\n  'G@role:web':\n    - web\n"),
        ("states/base.sls", "/etc/motd: {file.managed: [source: 'salt://motd']}\nold: test.nop\n"),
        ("states/motd", "Welcome\n"),
        ("states/web.sls", "include: [nginx]\nextend:\n  conf:\n    file:\n      - user: www\n"),
        (
            "states/nginx.sls",
            "\nconf: {file.managed: [name: /etc/n.conf, source: 'salt://n.conf', template: jinja]}\nkey: {file.managed: [name: /k, contents_pillar: 'app:pem', mode: 600, require: [conf]]}\n",
        ),
        ("states/n.conf", "port {{ pillar.app.port }}\nlogin {{ pillar.app.password }}\n"),
        ("pillar/top.sls", "base: {'*': [app], web2: [special]}"),
        (
            "pillar/app.sls",
            "include: [{defaults: {key: app}}]\napp:\n  port: 80\n  password: first-secret\n  pem: first-pem\n",
        ),
        ("pillar/defaults.sls", "password: oldest-secret\nport: 1\n"),
        ("pillar/special.sls", "app:\n\n  port: 8080\n"),
    ] {
        scratch.write(name, text);
    }
    commit(&scratch);
    scratch
}

fn impact(scratch: &Scratch, more: &str) -> Ran {
    scratch.salar(&format!("impact --grains grains.json {more}"))
}

fn edit(scratch: &Scratch, name: &str, from: &str, to: &str) {
    scratch.write(name, &scratch.read(name).replace(from, to));
}

#[test]
fn impact_shows_what_differs_for_whom() {
    let scratch = tree();
    impact(&scratch, "--exit-code").exits(0).says("differs for 0 of 3 minions");
    edit(&scratch, "states/motd", "Welcome", "Hello ```");
    edit(&scratch, "states/base.sls", "old:", "new:");
    edit(&scratch, "pillar/app.sls", "80", "81");
    edit(&scratch, "states/web.sls", "www", "nginx");
    let said = impact(&scratch, "--exit-code").exits(2).stdout.clone();
    let groups: Vec<_> = said.split("\n\n").collect();
    assert!(groups[0].starts_with("3 minions: web1, web2, db1\n~ /etc/motd"), "{said}");
    assert!(
        ["+Hello", "\n+ new test.nop", "\n- old test.nop"].iter().all(|it| groups[0].contains(it)),
        "{said}"
    );
    assert!(groups[1].starts_with("Only web1") && groups[1].contains("+port 81"), "{said}");
    assert!(
        groups[2].starts_with("Only web2")
            && groups[2].contains("www -> nginx")
            && !groups[2].contains("port"),
        "{said}"
    );
    impact(&scratch, "--out markdown")
        .exits(0)
        .says("### 3 minions\n\n````diff\n")
        .says("\n+Hello ```\n");

    commit(&scratch);
    impact(&scratch, "").says("differs for 0 of 3");
    impact(&scratch, "HEAD~1").says("differs for 3 of 3");
    impact(&scratch, "nothing").exits(1).says("has the revision `nothing`");
    edit(&scratch, "states/nginx.sls", "conf: {", "conf: {{");
    impact(&scratch, "")
        .exits(1)
        .says("nginx.sls:2")
        .says("does not compile for 2")
        .never_says("- conf");
}

#[test]
fn impact_misses_no_way_in_which_a_state_takes_its_content() {
    let pillar = "sed -i s/80/81/ pillar/app.sls";
    for (state, before, change, status) in [
        ("file.append: [source: 'salt://n.conf']", "", pillar, 2),
        ("file.blockreplace: [source: 'salt://n.conf']", "", pillar, 2),
        ("file.managed: [contents_pillar: app|port, contents_delimiter: '|']", "", pillar, 2),
        ("file.managed: [source: [{'salt://f': sha256=aa}]]", "", "echo b >states/f", 2),
        ("file.managed: [source: 'salt://f', mode: keep]", "", "chmod +x states/f", 2),
        (
            "file.managed: [source: 'salt://l']",
            "ln -s $PWD/states/f states/l",
            "echo b >states/f",
            2,
        ),
        ("file.managed: [contents: \"a\\n\"]", "", "sed -i 's/a.n/&\\\\n/' states/base.sls", 2),
        ("file.serialize: [dataset: {a: 1}]", "", "sed -i s/1/true/ states/base.sls", 2),
        (
            "file.recurse: [source: 'salt://d', keep_symlinks: True]",
            "mkdir states/d; touch states/d/a states/d/b; ln -s a states/d/l",
            "ln -sf b states/d/l",
            2,
        ),
        (
            "file.managed: [source: 'salt://f', template: jinja]",
            "echo '{{ salt.cmd.run(1) }}' >states/f",
            "echo b >>states/f",
            2,
        ),
        (
            "file.managed: [source: 'salt://f', template: jinja]",
            "echo '{{ salt.cmd.run(1) }}' >states/f",
            "",
            3,
        ),
        ("file.managed: [source: 'salt://f']", "", "rm states/f", 1),
        ("file.managed: [contents: '__slot__:salt:pillar.get(app:port)']", "", pillar, 3),
        ("file.managed: [context: {port: '__slot__:salt:pillar.get(app:port)'}]", "", pillar, 3),
        (
            "cmd.run: [name: '{% raw %}echo {{ pillar.app.port }}{% endraw %}', template: jinja]",
            "",
            pillar,
            2,
        ),
        (
            "file.managed: [source: 'salt://f', template: jinja]",
            "echo '{{ accumulator.a }}' >states/f",
            "",
            0,
        ),
        ("file.managed: [contents_pillar: 'app:pem']", "", "sed -i /pem/d pillar/app.sls", 1),
        (
            "test.nop: []",
            "echo '{{ salt.cmd.run(1) }}' >states/web.sls",
            "echo 'b: test.nop' >>states/base.sls",
            2,
        ),
    ] {
        let scratch = tree();
        let shell = |script| {
            _ = scratch.write("script", script).finish(scratch.command("sh", "-e script")).exits(0)
        };
        scratch
            .write("states/web.sls", "")
            .write("states/f", "a")
            .write("states/base.sls", &format!("/x: {{{state}}}\n"));
        shell(before);
        commit(&scratch);
        shell(change);
        let ran = impact(&scratch, "--exit-code");
        assert_eq!(ran.status, Some(status), "{state}: {}", ran.stdout);
    }
}

#[test]
fn impact_shows_no_secret_of_either_revision() {
    let scratch = tree();
    edit(&scratch, "pillar/app.sls", "first-", "second-");
    impact(&scratch, "")
        .exits(0)
        .says("~ conf")
        .says("~ key")
        .says("private file")
        .never_says("first-")
        .never_says("second-");
}

#[test]
fn impact_runs_no_code_of_the_tree() {
    let touch = "touch @BASE@/ran";
    let python = "open('@BASE@/ran', 'w')\ndef run():\n    return {}\n";
    for (name, text, code) in [
        ("states/nginx.sls", format!("{{{{ salt['cmd.run']('{touch}') }}}}"), "cmd.run"),
        ("states/n.conf", format!("{{{{ salt.cmd.shell('{touch}') }}}}"), "cmd.shell"),
        ("pillar/special.sls", format!("a: {{{{ salt['cmd.run']('{touch}') }}}}"), "cmd.run"),
        ("states/n.conf", "{{ salt['mine.get']('*', 'a') }}".into(), "mine.get"),
        ("pillar/special.sls", "a: {{ salt['own.run']() }}".into(), "own.run"),
        (
            "states/nginx.sls",
            "{% if 'own.run' in salt %}{{ salt.own.run() }}{% endif %}".into(),
            "own.run",
        ),
        ("states/nginx.sls", format!("#!py\n{python}"), "#!py"),
        ("states/nginx.sls", "#!own\n-".into(), "#!own"),
    ] {
        let scratch = tree();
        for folder in ["_modules", "_grains", "_renderers"] {
            scratch.write(&format!("states/{folder}/own.py"), python);
        }
        scratch.write(name, &text);
        let ran = impact(&scratch, "");
        ran.exits(0)
            .says(&format!("`{code}` would have to run"))
            .says("_modules differs")
            .never_says("- conf");
        assert!(!scratch.path("ran").exists(), "{text}");
    }
}

#[test]
fn a_master_gives_the_grains_and_the_roots() {
    let mut fleet = Fleet::of(&[]);
    fleet.add_minion("web", crate::fleet::rig::Make::Salar, "grains: {colour: blue}");
    fleet.await_minion("web");
    fleet.stop("web");
    fleet
        .write("states/top.sls", "base: {'*': [main]}")
        .write("states/main.sls", "")
        .write("pillar/top.sls", "");
    commit(&fleet);
    fleet.write("states/main.sls", "{{ grains.colour }}: test.nop");
    fleet.salar("impact -c master/etc").exits(0).says("Only web\n+ blue");
    assert_eq!(
        fleet.salar("render main -c master/etc --minion web").exits(0).stdout.trim(),
        "blue: test.nop"
    );
    fleet.write("grains.json", &fleet.run("cache.grains '*' --out json").stdout);
    impact(&fleet, "").exits(0).says("Only web\n+ blue");
}

#[test]
fn why_names_the_line_that_set_a_value_and_those_that_it_overrode() {
    let scratch = tree();
    let why = |more: &str| scratch.salar(&format!("why --grains grains.json {more}"));
    assert_eq!(
        why("pillar:app:port --minion web2").exits(0).stdout,
        "app:port: 8080\n  set by pillar/special.sls:3\n  overrides pillar/app.sls:3: 80\n  overrides pillar/defaults.sls:2: 1\n"
    );
    why("pillar:app --minion web2")
        .exits(0)
        .says("merged from pillar/app.sls:2")
        .never_says("-secret");
    why("pillar:app:password --minion db1")
        .exits(0)
        .says("set by pillar/app.sls:4")
        .never_says("-secret");
    why("pillar:app:password --minion db1 --show-secrets").says("oldest-secret");
    why("pillar:app:port --minion db1 --pillar app:port=2")
        .says("app:port: 2\n  set by --pillar\n  overrides pillar/app.sls:3");
    why("pillar:nothing --minion db1").exits(1).says("has no `nothing`");
    why("pillar:app --minion wbe1").exits(1).says("`wbe1` are not known");

    assert_eq!(
        why("/etc/n.conf --minion web1").exits(0).stdout,
        "conf file.managed /etc/n.conf\n  is declared in `nginx`, at nginx.sls:2\n  `nginx` is included by `web`\n  \
         `web` is given to the target 'G@role:web', at top.sls:4\n  its `user` is set at web.sls:5\n  comes before `key` (require)\n"
    );
    why("conf --minion db1").exits(1).says("has no state `conf`");
}

#[test]
fn render_shows_the_text_even_if_it_is_no_yaml() {
    let scratch = tree();
    scratch.write(
        "states/half/init.sls",
        "# {{ sls }}\n{% for it in [1, 2] %}a{{ it }}: [\n{% endfor %}",
    );
    assert_eq!(scratch.salar("render half").exits(0).stdout, "# half\na1: [\na2: [\n");
    scratch.salar("render n.conf").exits(0).says("port 80").never_says("first-secret");
    scratch.salar("render n.conf --show-secrets").says("login first-secret");
    scratch.salar("render nothing").exits(1).says("no SLS or file `nothing`");
}
