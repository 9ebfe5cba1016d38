//! Packages and services, where there is no record of Salt's to compare with.

use serde_json::json;

use crate::scratch::Scratch;
use crate::twin::Twin;

const CASE: &str = r#"
-- hold-lock.py --
import fcntl, os, time
lock = open("/var/lib/dpkg/lock-frontend", "w")
fcntl.lockf(lock, fcntl.LOCK_EX)
open("locked", "w")
while not (os.path.exists("log") and "waiting for" in open("log").read()):
    time.sleep(0.05)
-- script (755) --
#!/bin/sh
### BEGIN INIT INFO
# Provides: script
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case $1 in
status) test -e /run/script ;;
stop) rm /run/script ;;
*) echo $1 >>/run/script ;;
esac
-- states/hostile.sls --
{% for name in ['-oAPT::Get::Purge=1', 'cron-', '?name(demo-a)', 'demo.a', 'demo-a; touch /pwned'] %}
package{{ loop.index }}:
  pkg.installed: [pkgs: [{{ name | json }}]]
{% endfor %}
service:
  service.dead: [name: '--all']
line:
  pkgrepo.managed: [name: "deb file:/a ./\ndeb file:/pwned ./"]
comment:
  pkgrepo.managed: [name: 'deb file:/a ./', comments: "x\ndeb file:/pwned ./"]
not-a-key:
  pkgrepo.managed: [name: 'deb [signed-by=/pwned] file:/a ./', key_text: '<html>']
answer:
  debconf.set: [data: {a/b: {type: string, value: "x\npwned a/c string y"}}]
alternative:
  alternatives.remove: [name: ../pwned, path: /bin/true]
-- states/secret.sls --
demo:
  debconf.set: [data: {demo/secret: {type: password, value: hunter2}}]
-- states/alternatives.sls --
{% for program, priority in [('true', 10), ('false', 20)] %}
offer-{{ program }}:
  alternatives.install: [name: demo, link: /usr/local/bin/demo, path: /bin/{{ program }}, priority: {{ priority }}]
{% endfor %}
choose:
  alternatives.set: [name: demo, path: /bin/true]
-- states/keyserver.sls --
repository:
  pkgrepo.managed:
    - name: deb [signed-by=/etc/apt/keyrings/served.gpg] file:/srv/signed stable main
    - keyserver: hkp://127.0.0.1:11371
    - keyid: "{{ pillar.id }}"
demo-signed:
  pkg.latest
-- states/release.sls --
deb file:/srv/signed next main:
  pkgrepo.managed
demo-signed:
  pkg.latest: [fromrepo: next]
all:
  pkg.uptodate: [fromrepo: next]
-- states/keyring.sls --
repository:
  pkgrepo.managed:
    - name: deb [signed-by=/etc/apt/keyrings/{{ pillar.file }}] file:/srv/signed stable main
    - file: /etc/apt/sources.list.d/keyring.list
    - aptkey: {{ pillar.aptkey }}
    - refresh: False
{%- if ':' in pillar.key %}
    - key_url: {{ pillar.key }}
{%- else %}
    - key_text: {{ salt['file.read'](pillar.key) | json }}
{%- endif %}
-- states/script.sls --
/etc/init.d/script:
  file.managed: [source: /case/script, mode: 755]
/etc/script.conf:
  file.managed: [contents: "{{ pillar.word }}"]
script:
  service.running: [enable: True, reload: True, watch: [file: /etc/script.conf]]
"#;

/// One container serves them all, because starting it is most of the cost.
#[test]
fn on_a_real_machine() {
    let Some(twin) = Twin::start(CASE) else { return };
    waits_for_the_package_lock(&twin);
    text_cannot_pose_as_an_option_or_a_line(&twin);
    passwords_are_not_shown(&twin);
    chooses_alternatives(&twin);
    a_dry_run_foresees_a_new_release(&twin);
    fetches_a_key_from_a_server(&twin);
    a_list_that_is_not_utf8_is_kept(&twin);
    a_version_or_a_wildcard_is_not_passed_over(&twin);
    an_entry_is_narrowed_or_removed_only_when_that_is_asked(&twin);
    disabling_one_suite_spares_the_rest_of_its_stanza(&twin);
    a_new_line_is_trusted_as_the_earlier_entry_is(&twin);
    a_keyring_follows_its_key(&twin);
    runs_init_scripts(&twin);
}

fn waits_for_the_package_lock(twin: &Twin) {
    twin.run(
        "python3 hold-lock.py >/dev/null 2>&1 & until test -e locked; do sleep 0.05; done
         salar call -c conf --local state.single pkg.installed demo-b 2>log || { echo waiting for >log; false; }
         grep 'waiting for' log; cat /etc/demo-b.conf",
    )
    .exits(0)
    .says("2.0-1");
}

fn text_cannot_pose_as_an_option_or_a_line(twin: &Twin) {
    let report = twin.call("state.apply hostile").returned();
    let states = report.as_object().unwrap();
    assert_eq!(states.len(), 11);
    for state in states.values() {
        assert_eq!((&state["result"], &state["changes"]), (&json!(false), &json!({})), "{state}");
    }
    twin.run("test -x /usr/sbin/cron; test ! -e /pwned; test ! -e /etc/demo-a.conf").exits(0);
    twin.run("grep -r pwned /etc/apt /var/cache/debconf").exits(1);
}

fn passwords_are_not_shown(twin: &Twin) {
    for call in ["state.apply secret test=True", "state.apply secret"] {
        twin.call(call).exits(0).says("password hidden").never_says("hunter2");
    }
    twin.run("debconf-get-selections").says("hunter2");
}

fn a_list_that_is_not_utf8_is_kept(twin: &Twin) {
    let list = "/etc/apt/sources.list.d/latin.list";
    twin.run(&format!("printf '# caf\\351\\n' | tee before >{list}")).exits(0);
    twin.call(&format!("state.single pkgrepo.managed 'deb file:/a ./' file={list} refresh=False"))
        .exits(0);
    twin.run(&format!("echo 'deb file:/a ./' | cat before - | cmp - {list} && rm {list}")).exits(0);
}

fn a_version_or_a_wildcard_is_not_passed_over(twin: &Twin) {
    twin.run("dpkg -i /srv/demo/demo-c_1.0-1.deb").exits(0);
    for state in ["latest", "uptodate"] {
        twin.call(&format!("state.single pkg.{state} x 'pkgs=[demo-c: 1.5-1]' refresh=False"))
            .says("the newest version of demo-c is 2.0-1");
    }
    twin.call("state.single pkg.removed 'demo-[c]*'").says("matches demo-c, and");
    twin.call("state.single pkg.removed 'nothing-*'").exits(0);
    twin.run("cat /etc/demo-c.conf").says("1.0-1");
}

fn an_entry_is_narrowed_or_removed_only_when_that_is_asked(twin: &Twin) {
    let stanza = |suites: &str, components: &str| {
        format!(
            "Types: deb\nURIs: file:/a\nSuites: {suites}\nComponents: {components}\nSigned-By: /key\n"
        )
    };
    let (both, line) =
        (stanza("one two", "main extra"), "deb [arch=amd64,i386] file:/a one main extra\n");
    for (suffix, before, call, after) in [
        ("sources", &*both, "managed 'deb file:/a one extra' dist=one", both.clone()),
        (
            "sources",
            &both,
            "managed 'deb file:/a one main new'",
            stanza("two", "main extra") + "\n" + &stanza("one", "main extra new"),
        ),
        (
            "sources",
            &both,
            "managed 'deb file:/a one main' comps=main",
            stanza("two", "main extra") + "\n" + &stanza("one", "main"),
        ),
        (
            "sources",
            &both,
            "managed 'deb file:/a one main' suites=one,three",
            stanza("one three", "main extra"),
        ),
        (
            "sources",
            &both,
            "managed 'deb file:/a one main' clean_file=True file=$list",
            stanza("one", "main"),
        ),
        (
            "sources",
            &both,
            "managed 'deb file:/a one main extra' dist=two disabled=True",
            stanza("one", "main extra") + "\n" + &stanza("two", "main extra") + "Enabled: no\n",
        ),
        ("list", line, "managed 'deb file:/a one extra' file=$list", line.into()),
        (
            "list",
            line,
            "managed 'deb\n  file:/a one main\n' comps=main",
            "deb file:/a one main\n".into(),
        ),
        ("list", line, "absent 'deb file:/a one extra'", line.replace(" extra", "")),
        ("list", line, "absent 'deb [arch=i386] file:/a one'", line.replace(",i386", "")),
    ] {
        let script = format!(
            "list=/etc/apt/sources.list.d/x.{suffix}; printf '{before}' >$list
             salar call -c conf --local state.single pkgrepo.{call} refresh=False >&2 || :; cat $list; rm $list"
        );
        assert_eq!(twin.run(&script).stdout, after, "{call}");
    }
}

fn a_new_line_is_trusted_as_the_earlier_entry_is(twin: &Twin) {
    let parts = "/etc/apt/sources.list.d";
    let stanza = "Types: deb\nURIs: file:/a\nSuites: one\nComponents: main\nSigned-By: /k1 /k2\n";
    twin.run(&format!("printf '{stanza}' >{parts}/m.sources")).exits(0);
    for (file, line, written) in [
        ("a", "deb file:/a one early", "deb file:/a one early\n"),
        ("x", "deb file:/a/ one late", "deb [signed-by=/k1,/k2] file:/a/ one late\n"),
        ("y", "deb-src file:/a one main", "deb-src [signed-by=/k1,/k2] file:/a one main\n"),
        ("z", "deb file:/a two main", "deb file:/a two main\n"),
    ] {
        let list = format!("{parts}/{file}.list");
        let call = format!("state.single pkgrepo.managed '{line}' file={list} refresh=False");
        twin.call(&call).exits(0);
        assert_eq!(twin.call(&call).state(line)["changes"], json!({}));
        assert_eq!(twin.run(&format!("cat {list}")).stdout, written);
        twin.run("apt-get indextargets").exits(0);
    }
    twin.run(&format!("rm {parts}/m.sources {parts}/[axyz].list")).exits(0);
}

fn a_dry_run_foresees_a_new_release(twin: &Twin) {
    let planned = twin.call("state.apply release test=True");
    for id in ["demo-signed", "all"] {
        assert_eq!(planned.state(id)["result"], json!(null), "{}", planned.stdout);
    }
    twin.call("state.single pkg.latest demo-signed fromrepo=next test=True").exits(2);
}

fn a_keyring_follows_its_key(twin: &Twin) {
    twin.run(
        "mkdir keys; cp /srv/signed/key.asc keys/new; export GNUPGHOME=$(mktemp -d)
         gpg -q --batch --passphrase '' --quick-generate-key old@localhost ed25519 sign never
         gpg --export --armor >keys/old; gpgconf --kill all
         systemd-run -u keys python3 -m http.server -b 127.0.0.1 -d /case/keys 8123
         until bash -c '</dev/tcp/127.0.0.1/8123'; do sleep 0.1; done",
    )
    .exits(0);
    let web = "http://127.0.0.1:8123";
    for (file, aptkey, place) in [
        ("a.gpg", false, web),
        ("b.asc", false, "/case/keys"),
        ("c.gpg", true, "/case/keys"),
        ("d.asc", true, web),
    ] {
        let changes = |key: &str| {
            let pillar = json!({ "file": file, "aptkey": aptkey, "key": format!("{place}/{key}") });
            let state = twin.call(&format!("state.apply keyring pillar='{pillar}'"));
            state.exits(0).state("repository")["changes"].clone()
        };
        let keyring = format!("/etc/apt/keyrings/{file}");
        changes("old");
        assert_eq!(changes("new"), json!({ "key": keyring }));
        assert_eq!(changes("new"), json!({}));
        let keys =
            twin.run(&format!("gpg --show-keys {keyring}")).says("lab@localhost").stdout.clone();
        assert_eq!(keys.contains("old@localhost"), aptkey, "{keys}");
        if place == web {
            assert_eq!(changes("gone"), json!({}));
        }
    }
    twin.run("systemctl stop keys").exits(0);
}

fn disabling_one_suite_spares_the_rest_of_its_stanza(twin: &Twin) {
    let list = "/etc/apt/sources.list.d/two.sources";
    let stanza = "Types: deb\\nURIs: file:/a\\nSuites: one two\\nComponents: main\\n";
    twin.run(&format!("printf '{stanza}' >{list}")).exits(0);
    let state =
        format!("pkgrepo.managed 'deb file:/a two main' file={list} disabled=True refresh=False");
    twin.call(&format!("state.single {state}")).exits(0);
    let (kept, off) = (stanza.replace(" two", ""), stanza.replace("one ", ""));
    twin.run(&format!("printf '{kept}\\n{off}Enabled: no\\n' | cmp - {list} && rm {list}"))
        .exits(0);
}

fn chooses_alternatives(twin: &Twin) {
    let chosen = |path: &str| _ = twin.run("readlink /etc/alternatives/demo").says(path);
    assert!(
        twin.call("state.apply alternatives test=True").exits(0).state("choose")["result"]
            .is_null()
    );
    twin.run("test ! -L /usr/local/bin/demo").exits(0);
    assert_eq!(
        twin.call("state.apply alternatives").state("choose")["changes"],
        json!({"path": "/bin/true"})
    );
    chosen("/bin/true");
    twin.call("state.apply alternatives").exits(0).never_says("\"path\"");
    twin.call("state.single alternatives.auto demo").exits(0);
    chosen("/bin/false");
    let removed = twin.call("state.single alternatives.remove demo path=/bin/false").state("demo");
    assert_eq!(removed["changes"], json!({"path": "/bin/true"}));
}

fn fetches_a_key_from_a_server(twin: &Twin) {
    let id = twin.run(
        "mkdir pks; cp /srv/signed/key.asc pks/lookup
         systemd-run -q python3 -m http.server -d /case -b 127.0.0.1 11371
         until ss -ltn | grep -q 11371; do sleep 0.05; done
         gpg -q --with-colons --show-keys pks/lookup | grep ^fpr | cut -d: -f10",
    );
    let apply = format!("state.apply keyserver 'pillar={{id: \"{}\"}}'", id.stdout.trim());
    twin.call(&apply).exits(0);
    twin.run("test -e /etc/demo-signed.conf; rm /etc/apt/keyrings/served.gpg").exits(0);
    assert_eq!(
        twin.call(&apply).exits(0).state("repository")["changes"],
        json!({"key": "/etc/apt/keyrings/served.gpg"})
    );
}

/// First through systemd, which makes a unit of the script, and then directly.
fn runs_init_scripts(twin: &Twin) {
    let apply = |word: &str| {
        twin.call(&format!("state.apply script 'pillar={{word: {word}}}'")).exits(0).state("script")
    };
    let dry = twin.call("state.apply script test=True 'pillar={word: one}'");
    assert!(dry.exits(0).state("script")["result"].is_null());
    for direct in [false, true] {
        assert_eq!(apply("one")["changes"], json!({"script": true}));
        assert_eq!(apply("one")["changes"], json!({}));
        twin.run("test -L /etc/rc2.d/S??script").exits(0);
        if direct {
            apply("two");
        }
        assert_eq!(
            twin.run("cat /run/script").stdout,
            if direct { "start\nreload\n" } else { "start\n" }
        );
        twin.call("state.single service.dead script enable=False").exits(0);
        twin.run("test ! -e /run/script; test -L /etc/rc2.d/K??script").exits(0);
        twin.run("grep -q providers conf/minion || echo 'providers: {service: debian_service}' >>conf/minion");
    }
}

#[test]
fn another_package_manager_fails_by_name() {
    let scratch = Scratch::new();
    scratch.write("conf/grains", "os_family: Gentoo\n");
    scratch
        .call("--local pkg.version vim")
        .exits(1)
        .says("not those of `Gentoo`")
        .says("install Salt");
}
