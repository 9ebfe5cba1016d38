//! The commands of `docs/migrating.md`, on a machine that runs Salt's master and minion.

use crate::lab::{Container, INCUS, eventually, provided};
use crate::manual::commands_of;
use crate::scratch::{SALAR, repository};

const PROGRAMS: &str = r#"
for name in salt salt-api salt-call salt-master salt-minion salt-syndic; do
  entry=$(echo $name | sed 's/^salt$/salt-main/; s/-/_/')
  printf '#!/usr/bin/python3\nimport sys\nsys.path.insert(0, "/opt/salt")\nimport salt.scripts\nif __name__ == "__main__": salt.scripts.%s()\n' $entry >/usr/bin/$name
  chmod +x /usr/bin/$name
done
for name in salt-api salt-master salt-minion salt-syndic; do
  printf '[Service]\nExecStart=/usr/bin/%s\nTimeoutStopSec=20\n[Install]\nWantedBy=multi-user.target\n' $name >/etc/systemd/system/$name.service
done
"#;

const SALT: &str = r#"
mkdir -p /etc/salt /srv/salt/_modules /srv/pillar
printf 'interface: 127.0.0.1\nauto_accept: True\nworker_threads: 3\ntimeout: 60\nenable_fqdns_grains: False\n' >/etc/salt/master
printf 'id: web01\nmaster: 127.0.0.1\nacceptance_wait_time: 1\nrandom_reauth_delay: 1\nenable_fqdns_grains: False\n' >/etc/salt/minion
echo "base: {'*': [site]}" | tee /srv/salt/top.sls >/srv/pillar/top.sls
echo 'word: hello' >/srv/pillar/site.sls
echo 'def loud(text): return text.upper()' >/srv/salt/_modules/own.py
echo "/note: {file.managed: [contents: {{ salt['own.loud'](pillar.word) }}]}" >/srv/salt/site.sls
systemctl enable --now salt-master salt-minion
"#;

/// Puts salar in a container, and Salt with its units.
pub fn install(container: &Container, salt: &str) {
    let packages = provided(salt) + "/../lib/python3.11/site-packages";
    let units = repository().join("packaging/systemd").canonicalize().unwrap();
    for (device, source, path) in [
        ("salt", packages.as_str(), "/opt/salt"),
        ("salar", SALAR, "/usr/bin/salar"),
        ("units", units.to_str().unwrap(), "/usr/local/lib/systemd/system"),
    ] {
        let disk = format!("{device} disk 'source={source}' path={path} readonly=true");
        INCUS.cli(&format!("config device add {} {disk}", container.name)).exits(0);
    }
    container.run(PROGRAMS).exits(0);
}

#[test]
fn the_guide_moves_a_machine_from_salt_and_back() {
    if !INCUS.is_up() {
        return;
    }
    let container = INCUS.debian();
    install(&container, "salt");
    container.run(SALT).exits(0);

    let settled = |exec: &str| {
        let ping = format!("{exec} -t 3 web01 test.ping | grep True");
        eventually("the minion answers", || container.holds(&ping));
        container
            .run(&format!("{exec} web01 state.apply"))
            .exits(0)
            .says("Succeeded: 1")
            .stdout
            .clone()
    };
    assert!(settled("salt").contains("changed=1"));

    let blocks = commands_of("migrating.md");
    let masters = ["", "", "", "salt", "salar exec", "salt"];
    assert_eq!(blocks.len(), masters.len());
    for (block, exec) in blocks.iter().zip(masters) {
        for line in block.lines() {
            // Someone who types it gives the minion a moment to sign in.
            if line.contains("test.ping") {
                assert!(settled(exec).contains("Succeeded: 1\n"));
            }
            container.run(line).exits(0);
        }
    }
    container.run("salt-call saltutil.sync_all").exits(0);

    assert!(settled("salt").contains("Succeeded: 1\n"));
    assert_eq!(container.run("cat /note; pgrep -x salar || true").stdout, "HELLO\n");
}

#[test]
fn what_only_salt_3006_compiles_gets_a_warning() {
    let tree = "a: test.nop\nb:\n  test.nop:\n    - require:\n      - test: a\n        cmd: nowhere\n  require:\n    - test: nowhere\nc:\n  watch:\n    - test: a";
    let scratch = crate::scratch::Scratch::with_main(tree);
    scratch
        .salar("apply main")
        .exits(0)
        .says("2 already right")
        .says("this `require` has no effect")
        .says("only the first pair");
}
