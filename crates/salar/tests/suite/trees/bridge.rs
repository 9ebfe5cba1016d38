//! The modules of an installed Salt, and of its extensions.

use serde_json::{Value, json};

use crate::lab::{Container, INCUS, eventually, is_offered, provided};
use crate::scratch::{Ran, SALAR, Scratch};

/// Makes the runs in `scratch` use one of the lab's Salts.
pub fn with_salt(scratch: &Scratch, which: &str) {
    scratch.write(
        "conf/minion.d/python.conf",
        &format!("python_interpreter: {}/python", provided(which)),
    );
}

fn prepared(which: &str, tree: &str) -> Option<Scratch> {
    is_offered().then(|| Scratch::with_main(tree)).inspect(|scratch| with_salt(scratch, which))
}

/// Gives these modules to Salt, although salar has its own.
fn from_salt(modules: &str) -> String {
    let pairs: Vec<_> = modules.split(' ').map(|it| format!("{it}: salt")).collect();
    format!("providers: {{{}}}", pairs.join(", "))
}

/// The states with these ids are pending in a dry run, change in a run, and are then left alone.
fn converges(apply: impl Fn(&str) -> Ran, ids: &[&str], package: &str) {
    for (flags, result, changes) in [
        ("test=True", Value::Null, None),
        ("", json!(true), Some(true)),
        ("", json!(true), Some(false)),
    ] {
        let ran = apply(flags);
        for state in ids.iter().map(|id| ran.exits(0).state(id)) {
            assert_eq!(
                (&state["result"], &state["__bridged__"]),
                (&result, &json!(package)),
                "{state}"
            );
            assert!(changes.is_none_or(|it| it == (state["changes"] != json!({}))), "{state}");
        }
    }
}

#[test]
fn what_salar_lacks_runs_in_salt_s_own_modules() {
    let tree = "
rotate: {logrotate.set: [key: rotate, value: 9, conf_file: '@ROOT@/logrotate.conf']}
after: {cmd.run: [name: 'echo {{ salt['status.nproc']() > 0 }} {{ salt['file.pardir']() }} {{ salt['salt_version.get_release_number']('Oxygen') }}', onchanges: [rotate]]}";
    let Some(scratch) = prepared("salt", tree) else { return };
    scratch.write("root/logrotate.conf", "rotate 4\n");
    scratch.write("conf/minion.d/providers.conf", &from_salt("logrotate"));

    scratch.salar("plan -c conf main").exits(0).says("~ rotate logrotate.set (from salt)");
    converges(
        |flags| scratch.call(&format!("--out json state.apply main {flags}")),
        &["rotate"],
        "salt",
    );
    assert_eq!(scratch.read("root/logrotate.conf"), "rotate 9\n");
    scratch
        .call("state.single logrotate.set it key=a vaule=b")
        .exits(1)
        .says("did you mean `value`?");
    scratch.call("file.pardri").exits(255).says("salar has no function `file.pardri`");
    scratch.call("saltutil.mmodule").exits(255);
    scratch.write("conf/minion.d/more.conf", "resources: {dummy: {resource_ids: [d]}}");
    scratch
        .call("-r --tgt d salt_version.get_release_number Oxygen")
        .exits(1)
        .says("is not supported for resource type");
}

#[test]
fn salt_is_found_by_its_salt_call_and_a_tree_s_python_gets_its_package() {
    let Some(scratch) = is_offered().then(Scratch::new) else { return };
    scratch.write("states/_modules/own.py", "import salt.utils.dateutils\ndef year():\n    return salt.utils.dateutils.strftime('2001-02-03', '%Y')");
    scratch.call("own.year").exits(255).says("package lacks `salt.utils.dateutils`");
    scratch
        .call("state.single process.absent it")
        .exits(1)
        .says("install Salt, and salar runs its module");
    scratch.call("state.single composer.installed it").exits(1).says("install Salt 3006");
    scratch.write("conf/minion.d/providers.conf", &from_salt("grains"));
    scratch.call("grains.ls").says("`providers` gives `grains` to Salt, which does not have it");
    let mut command = scratch.command(SALAR, "call -c conf --out txt own.year");
    command.env("PATH", format!("/usr/bin:/bin:{}", provided("salt")));
    scratch.finish(command).exits(0).says("local: 2001");
}

#[test]
fn salt_s_modules_get_the_grains_the_settings_and_the_commands_that_they_expect() {
    let Some(scratch) = prepared("salt", "'@ROOT@/repo': {git.present: [bare: False]}") else {
        return;
    };
    scratch.write("conf/minion.d/providers.conf", &from_salt("git"));
    converges(
        |flags| scratch.call(&format!("--out json state.apply main {flags}")),
        &["@ROOT@/repo"],
        "salt",
    );
    scratch
        .call(r#"file.apply_template_on_contents "'is {{ grains.role }}'" jinja {} {} base"#)
        .exits(0)
        .says("is web");
    let code = "import salt.fileclient\ndef read():\n    assert __salt__['config.option']('user') == __grains__['username']\n    return open(salt.fileclient.get_file_client(__opts__).cache_file('salt://main.sls')).read()";
    scratch.write("states/_modules/own.py", code).call("own.read").exits(0).says("git.present");
    scratch
        .write("states/main.sls", "a: firewalld.presnt\nb: cmd.call\nc: file.sed")
        .salar("audit -c conf")
        .exits(1)
        .says("3 blockers");
}

#[test]
fn a_module_that_salt_has_dropped_comes_from_salt_3006() {
    let tree = "port: {xml.value_present: [name: '@ROOT@/it.xml', xpath: .//port, value: eighty]}";
    let Some(scratch) = prepared("salt-3006", tree) else { return };
    scratch.write("root/it.xml", "<a><port>one</port></a>");
    converges(
        |flags| scratch.call(&format!("--out json state.apply main {flags}")),
        &["port"],
        "salt",
    );
}

#[test]
fn a_module_that_declines_is_pending_after_a_state_that_may_install_its_program() {
    let tree = "install: {cmd.run: [name: 'true']}\nqueue: ipset.set_absent";
    let Some(scratch) = prepared("salt", tree) else { return };
    scratch.salar("check -c conf main").exits(0).says("1 warning");
    scratch.salar("plan -c conf main").exits(0).says("Depends on");
    scratch
        .salar("apply -c conf main")
        .exits(1)
        .says("`ipset.set_absent` is not available")
        .says("declines to load");
}

#[test]
fn renderers_and_external_pillar_are_bridged() {
    let tree = "#!pyobjects\nfrom salt://names.sls import name\nwith Test.nop('first'):\n    File.managed(name, contents=pillar('stacked'))";
    let Some(scratch) = prepared("salt", tree) else { return };
    scratch.write("states/names.sls", "#!pyobjects\nname = '@ROOT@/made'");
    scratch
        .write("stack/stack.cfg", "one.yml")
        .write("stack/one.yml", "stacked: for {{ minion_id }}");
    scratch.write("conf/minion.d/more.conf", "ext_pillar: [{stack: '@BASE@/stack/stack.cfg'}]");
    scratch.call("state.apply main").exits(0);
    assert_eq!(scratch.read("root/made"), "for web01\n");
    scratch.write("states/main.sls", "#!jinja|yamlex\nit: {test.nop: []}");
    scratch.call("state.apply main").exits(0).says("test.nop");
}

#[test]
#[ignore = "dev/test full runs it"]
fn vault_s_extension_gives_states_functions_pillar_and_sdb() {
    let tree = "
policy: {vault.policy_present: [rules: 'path \"a\" { capabilities = [\"read\"] }']}
secret: {vault_secret.present: [name: secret/shop, values: {word: hunter2-long}]}";
    let Some(scratch) = prepared("salt", tree) else { return };
    let (_vault, url) = super::stores::vault(&scratch);
    let settings = format!(
        "vault: {{auth: {{method: token, token: lab-token}}, server: {{url: '{url}'}}}}\nstore: {{driver: vault}}\n"
    );
    scratch.write("conf/minion.d/vault.conf", &settings);
    let call = |line: &str| {
        let mut command = scratch.command(SALAR, &format!("call -c conf --out json {line}"));
        command.env("PYTHONPATH", provided("extensions"));
        scratch.finish(command)
    };
    converges(
        |flags| call(&format!("state.apply main {flags}")),
        &["policy", "secret"],
        "saltext.vault",
    );
    assert_eq!(call("vault.read_secret secret/shop word").returned(), "hunter2-long");
    call("sdb.set sdb://store/secret/other/key some-value").exits(0);
    assert_eq!(call("sdb.get sdb://store/secret/other/key").returned(), "some-value");
    scratch.write("conf/minion.d/pillar.conf", "ext_pillar: [{vault: secret/shop}]");
    assert_eq!(call("pillar.get word").returned(), "hunter2-long");
    scratch.write("states/word.mako", "${pillar['word'].upper()}");
    call("state.single file.managed @ROOT@/word source=salt://word.mako template=mako").exits(0);
    assert_eq!(scratch.read("root/word"), "HUNTER2-LONG");
}

/// A container in which Salt is where `pip` puts it, so that salar needs no setting.
struct Machine(Container);

impl Machine {
    fn start(salt: &str, modules: &str, prepare: &str) -> Self {
        let container = INCUS.reserve();
        let name = &container.name;
        INCUS.cli(&format!("init {} {name} -c security.nesting=true", provided("bridge"))).exits(0);
        let packages = format!("{}/../lib/python3.11/site-packages", provided(salt));
        let mounts = [
            (SALAR.into(), "/usr/local/bin/salar"),
            (packages, "/usr/local/lib/python3.11/dist-packages"),
            (provided("extensions"), "/usr/lib/python3.11/dist-packages"),
        ];
        for (number, (source, path)) in mounts.iter().enumerate() {
            INCUS.cli(&format!("config device add {name} d{number} disk source='{source}' path={path} readonly=true")).exits(0);
        }
        INCUS.cli(&format!("start {name}")).exits(0);
        eventually("it has booted", || {
            container.holds("systemctl is-system-running | grep -E 'running|degraded'")
        });
        let providers = if modules.is_empty() { String::new() } else { from_salt(modules) };
        container.run(&format!("set -e; mkdir -p /srv/salt /etc/salt; echo 'file_client: local\n{providers}' >/etc/salt/minion\n{prepare}")).exits(0);
        Self(container)
    }

    fn apply(&self, tree: &str, flags: &str) -> Ran {
        self.0.run(&format!("cat >/srv/salt/main.sls <<'END'\n{tree}\nEND\nsalar call --local --out json state.apply main {flags}"))
    }
}

#[test]
#[ignore = "dev/test full runs it"]
fn firewalld_is_driven_by_salt_s_state() {
    let machine = Machine::start("salt", "firewalld", "systemctl start firewalld");
    converges(
        |flags| {
            machine
                .apply("public: {firewalld.present: [ports: [8080/tcp], services: [http]]}", flags)
        },
        &["public"],
        "salt",
    );
    machine.0.run("firewall-cmd --list-ports").says("8080/tcp");
}

#[test]
#[ignore = "dev/test full runs it"]
fn supervisord_answers_a_watch() {
    let machine = Machine::start(
        "salt-3006",
        "supervisord",
        "printf '[program:nap]\\ncommand=sleep 999\\nautostart=false\\n' >/etc/supervisor/conf.d/nap.conf; systemctl start supervisor\nuntil supervisorctl pid; do sleep 0.1; done",
    );
    let tree =
        "nap: {supervisord.running: [watch: [/note]]}\n/note: {file.managed: [contents: one]}";
    converges(|flags| machine.apply(tree, flags), &["nap"], "salt");
    let pid = || machine.0.run("supervisorctl pid nap").stdout;
    let before = pid();
    machine.apply(&tree.replace("one", "two"), "").exits(0);
    assert!(pid() != before && pid() != "0\n");
}

#[test]
#[ignore = "dev/test full runs it"]
fn pacman_takes_the_place_of_the_built_in_packages() {
    let prepare = r"mkdir -p /repo/it/opt /var/lib/pacman; cd /repo/it; echo hello >opt/demo
printf 'pkgname = demo\npkgver = 1.0-1\narch = any\nsize = 6\n' >.PKGINFO; tar czf ../demo-1.0-1-any.pkg.tar.gz .PKGINFO opt
repo-add -q /repo/lab.db.tar.gz /repo/*.pkg.tar.gz
printf '[options]\nSigLevel = Never\n[lab]\nServer = file:///repo\n' >/etc/pacman.conf; pacman -Sy
echo 'providers: {pkg: pacmanpkg}' >>/etc/salt/minion";
    let machine = Machine::start("salt", "", prepare);
    converges(|flags| machine.apply("demo: pkg.installed", flags), &["demo"], "salt");
    machine.0.run("cat /opt/demo").says("hello");
    machine
        .0
        .run("echo 'file_client: local\ngrains: {os_family: Arch}' >/etc/salt/minion")
        .exits(0);
    converges(|flags| machine.apply("demo: pkg.removed", flags), &["demo"], "salt");
    machine.0.run("salar call --local pkg.get_selections").exits(1).says("is not available");
}

#[test]
#[ignore = "dev/test full runs it"]
fn docker_is_driven_by_its_extension() {
    let prepare = r"if [ -L /sys/fs/cgroup/cpu ] && [ ! -e /sys/fs/cgroup/cpu/tasks ]; then
  mount -o remount,rw /sys/fs/cgroup
  for it in cpu cpuacct; do rm /sys/fs/cgroup/$it; mkdir /sys/fs/cgroup/$it; mount -t cgroup -o $it cgroup /sys/fs/cgroup/$it; done
  rmdir /sys/fs/cgroup/cpu,cpuacct
fi
systemctl start docker; tar -C /usr/bin -c busybox 2>/dev/null | docker import - lab/busybox:1";
    let machine = Machine::start("salt", "docker docker_container docker_volume", prepare);
    let tree = "data: docker_volume.present\nnap: {docker_container.running: [image: 'lab/busybox:1', command: /busybox sleep 999, network_mode: none]}";
    converges(|flags| machine.apply(tree, flags), &["data", "nap"], "saltext.dockermod");
    machine.0.run("docker ps").says("nap");
}
