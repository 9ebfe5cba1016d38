//! Volumes, images, ACLs, forwards, the server's settings, copies and raw requests.

use serde_json::json;

use super::{Trial, change, created, deleted};
use crate::lab::{INCUS, on_both, provided};

fn made() -> serde_json::Value {
    json!({"@N@": change((), "present")})
}

#[test]
fn a_volume_is_kept_until_it_is_named_and_unused() {
    on_both(|server| {
        let trial = Trial::new(server);
        let _volume = server.afterwards(trial.expand("storage volume delete default @N@"));
        trial.fails(
            "present",
            "image: busybox, devices: {d: {type: disk, path: /d, pool: default, source: '@N@'}}",
            "the volume `default/",
        );
        trial.converges("volume_present", "pool: default, config: {size: 10MiB}", made());
        trial.converges(
            "volume_present",
            "pool: default, config: {size: 20MiB}",
            json!({"config": {"size": change("10MiB", "20MiB")}}),
        );
        trial.fails("volume_present", "pool: default, content_type: block", "cannot be changed");
        trial.fails("volume_present", "pool: nowhere", "the storage pool `nowhere` does not exist");
        trial.converges(
            "present",
            "image: busybox, devices: {d: {type: disk, path: /d, pool: default, source: '@N@'}}",
            created("busybox"),
        );
        trial.fails(
            "volume_present",
            "pool: default, content_type: blok",
            "`filesystem` or `block`",
        );
        trial
            .scratch
            .write("states/main.sls", &trial.expand("@N@: {@M@.volume_absent: [pool: default]}"));
        server.salar(&trial.scratch, "plan main").says("fails while these use it: instances/");
        trial.fails("volume_absent", "pool: default", "in use");
        trial.converges("absent", "", deleted());
        trial.converges("volume_absent", "pool: default", deleted());
    });
}

#[test]
fn acls_and_forwards_have_exactly_their_rules() {
    on_both(|server| {
        let trial = Trial::new(server);
        let _cleanup = ["network acl delete @N@", "network delete @N@"]
            .map(|line| server.afterwards(trial.expand(line)));
        let rules = "ingress: [{action: allow, protocol: tcp, destination_port: '80, 443'}]";
        trial.converges("network_acl_present", rules, made());
        let old = json!([{"action": "allow", "protocol": "tcp", "destination_port": "80,443", "state": "enabled"}]);
        trial.converges(
            "network_acl_present",
            "ingress: []",
            json!({"ingress": change(old, json!([]))}),
        );
        trial.fails(
            "network_acl_present",
            "ingress: [{action: allow, sorce: 10.0.0.1}]",
            "a rule has no field `sorce`",
        );
        trial.converges("network_acl_absent", "", deleted());

        let tree = |port: u16| {
            format!("
'@N@': {{@M@.network_present: [config: {{ipv4.address: 10.21.42.1/24, ipv6.address: none}}]}}
192.0.2.42: {{@M@.network_forward_present: [network: '@N@', ports: [{{protocol: tcp, listen_port: {port}, target_address: 10.21.42.9}}]]}}")
        };
        for (port, options, is_changed) in [
            (80, "test=True", true),
            (80, "", true),
            (80, "", false),
            (81, "", true),
            (81, "", false),
        ] {
            assert_eq!(
                trial.apply(&tree(port), options).exits(0).state("192.0.2.42")["changes"]
                    != json!({}),
                is_changed
            );
        }
        assert_eq!(
            trial.query("/networks/@N@/forwards/192.0.2.42")["ports"][0]["listen_port"],
            "81"
        );
        trial.apply("192.0.2.42: {@M@.network_forward_absent: [network: '@N@']}", "").exits(0);
        assert_eq!(trial.query("/networks/@N@/forwards"), json!([]));
    });
}

#[test]
fn a_forward_is_found_however_its_address_is_spelt() {
    on_both(|server| {
        let trial = Trial::new(server);
        let _network = server.afterwards(trial.expand("network delete @N@"));
        trial.converges(
            "network_present",
            "config: {ipv4.address: none, ipv6.address: 'fd42:21:43::1/64'}",
            made(),
        );
        let run = |end: &str| {
            let tree = format!(
                "it: {{@M@.network_forward_{end}: [name: '2001:DB8:0::43', network: '@N@']}}"
            );
            trial.apply(&tree, "").exits(0).state("it")["changes"] != json!({})
        };
        assert_eq!(["present", "present", "absent", "absent"].map(run), [true, false, true, false]);
    });
}

#[test]
fn no_key_shows_a_secret_and_no_address_is_written_as_none() {
    on_both(|server| {
        let trial = Trial::new(server);
        let _profile = server.afterwards(trial.expand("profile delete @N@"));
        trial.state("profile_present", "config: {environment.DB_PASSWORD: Xk39-long}", "").exits(0);
        trial
            .state("profile_present", "config: {environment.DB_PASSWORD: Xk39-other}", "")
            .exits(0)
            .says("DB_PASSWORD")
            .never_says("Xk39");
        trial.converges("present", "image: busybox", created("busybox"));
        let peer = "peer: {@M@.profile_present: [name: '@N@', config: {user.peer: '__slot__:salt:@M@.addresses(@N@).ipv4'}]}";
        trial.apply(peer, "").exits(1).says("is not running");
        let start = "start: {@M@.present: [name: '@N@', running: True]}";
        trial.apply(&format!("{start}\n{peer}"), "test=True").exits(0).says("Depends on");
    });
}

#[test]
fn instances_are_copied_restored_and_made_images() {
    on_both(|server| {
        let (trial, copy) = (Trial::on(server.busybox()), Trial::new(server));
        let (name, other) = (&trial.container.name, &copy.container.name);
        let _image = server.afterwards(trial.expand("image delete @N@"));
        trial.container.run("echo one >/note").exits(0);
        trial.apply("first: {@M@.snapshot_present: [instance: '@N@']}", "").exits(0);
        trial.container.run("echo two >/note").exits(0);
        copy.converges(
            "present",
            &format!("copy_of: {name}/first"),
            created(&format!("{name}/first")),
        );
        assert_eq!(copy.returns("file_pull @N@ /note"), "one\n");
        copy.converges("absent", "", deleted());
        trial.returns(&format!("copy @N@ {other}"));
        assert_eq!(copy.returns("file_pull @N@ /note"), "two\n");
        trial.call(&format!("@M@.copy @N@ {other}")).exits(1).says("exists already");
        trial.call("@M@.restore @N@ second").says("does not exist");
        trial.returns("restore @N@ first");
        assert_eq!(trial.returns("file_pull @N@ /note"), "one\n");
        assert!(
            trial
                .returns("file_pull @N@ /proc/version")
                .as_str()
                .unwrap()
                .starts_with("Linux version")
        );
        assert_eq!(trial.returns("file_pull @N@ /sys/class/net/lo/mtu"), "65536\n");

        trial.converges("image_present", "instance: '@N@/first'", made());
        trial.converges(
            "image_present",
            "instance: '@N@/first', public: True",
            json!({"public": change(false, true)}),
        );
        let path = trial.scratch.path("states");
        trial.cli(&format!("image export @N@ {}/image", path.display())).exits(0);
        trial.converges("image_absent", "", deleted());
        trial.converges("image_present", "source: 'salt://image.tar.gz'", made());
        assert!(!trial.query("/images/aliases/@N@").is_null());
        trial.converges("image_absent", "", deleted());
        trial.converges("image_present", "image: busybox", made());
        trial.converges("image_absent", "", deleted());
        assert!(!trial.query("/images/aliases/busybox").is_null());
    });
}

#[test]
fn the_server_has_settings_and_takes_any_request() {
    on_both(|server| {
        let trial = Trial::new(server);
        let key = |value: serde_json::Value, old: serde_json::Value| json!({"config": {"user.@N@": change(old, value)}});
        trial.converges("server_configured", "config: {user.@N@: 1}", key(json!("1"), json!(null)));
        assert_eq!(trial.returns("query /1.0")["config"]["user.@N@"], "1");
        trial.converges("server_configured", "config: {user.@N@: ~}", key(json!(null), json!("1")));
        assert_eq!(trial.query("")["config"]["core.https_address"], "127.0.0.1:8443");

        let create = "{% do salt['@M@.query']('/1.0/instances', 'POST', {'name': '@N@', 'source': {'type': 'none'}}) %}\nit: test.nop";
        for (options, exists) in [("test=True", false), ("", true)] {
            trial.apply(create, options).exits(0);
            assert_eq!(trial.returns("exists @N@"), exists);
        }
        trial.call("@M@.query /instances").says("must start with `/1.0`");
    });
}

#[test]
fn a_plan_describes_what_waits_for_an_earlier_state() {
    on_both(|server| {
        let trial = Trial::new(server);
        trial.scratch.write("states/inner.sls", "a: test.nop\nb: test.nop");
        trial.scratch.write("states/main.sls", &trial.expand("
project: {@M@.project_present: [name: '@N@']}
image: {@M@.image_present: [name: base, project: '@N@', image: 'images:alpine']}
profile: {@M@.profile_present: [name: small, project: '@N@', config: {limits.cpu: 1}]}
box: {@M@.present: [project: '@N@', image: base, profiles: [small], limits: {memory: 1GiB}, config: {user.long: text}]}
up: {@M@.running: [name: box, project: '@N@']}
inside: {@M@.sls_applied: [name: box, project: '@N@', mods: inner]}"));
        let plan = |flags: &str| server.salar(&trial.scratch, &format!("plan main {flags}"));
        plan("")
            .exits(0)
            .says("small  limits.cpu: 1\n")
            .says(".present  image: base, limits.memory: 1GiB\n")
            .says("status: Stopped -> Running")
            .says("applies 2 states of inner")
            .says("4 to create, 2 to change, 0 failed");
        plan("-v").says("user.long: text");
        trial.scratch.write("states/inner.sls", "a: test.nop\nb: {test.nop: [require: [c]]}");
        plan("").exits(1).says("The states inside do not compile").says("inner.sls:2");
    });
}

#[test]
fn the_client_s_configuration_and_all_its_addresses_are_found() {
    if !INCUS.is_up() {
        return;
    }
    let trial = Trial::on(INCUS.busybox());
    let addresses = format!("unix://@BASE@/nothing,unix://{}", INCUS.fact("SOCKET"));
    trial.scratch.write(
        "xdg/incus/config.yml",
        &format!("default-remote: c\nremotes: {{c: {{addr: '{addresses}'}}}}"),
    );
    let run = |line: &str| {
        let mut command = INCUS.command(&trial.scratch, &trial.expand(line));
        command
            .env_remove("INCUS_CONF")
            .env("INCUS_SOCKET", trial.scratch.path("nothing"))
            .env("XDG_CONFIG_HOME", trial.scratch.path("xdg"));
        trial.scratch.finish(command)
    };
    run("call -c conf incus.exists @N@").exits(0).says("True");
    let (start, last) = trial.container.name.split_at(trial.container.name.len() - 1);
    run(&format!("call -c conf --on 'incus:{start}[{last}]' test.echo found"))
        .exits(0)
        .says(&trial.container.name);
    run("call -c conf --on 'incus:@N@?*?*?*' test.ping").exits(1).says("no instance matches");
}

#[test]
#[ignore = "dev/test full runs it"]
fn cloud_init_is_waited_for() {
    let (image, seed) = (provided("node"), "/var/lib/cloud/seed/nocloud");
    let arguments = |script: &str| {
        let file = |name, content: &str| json!({"target_file": format!("{seed}/{name}"), "content": content, "create_directories": true});
        let files = json!([
            file("meta-data", "instance-id: one"),
            file("user-data", &format!("#cloud-config\nlocale: false\nruncmd: ['{script}']\n"))
        ]);
        format!("image: {image}, running: True, wait_for_cloud_init: True, files: {files}")
    };
    let trial = Trial::new(INCUS);
    trial.converges("present", &arguments("sleep 2; touch /done"), created(&image));
    trial.container.run("test -e /done").exits(0);
    Trial::new(INCUS).fails("present", &arguments("exit 3"), "cloud-init failed");
    for (image, reason) in [("busybox", "is not installed"), (&image, "is turned off")] {
        Trial::new(INCUS).fails(
            "present",
            &format!("image: {image}, running: True, wait_for_cloud_init: True"),
            reason,
        );
    }
}
