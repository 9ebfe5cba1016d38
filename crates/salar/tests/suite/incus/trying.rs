//! `salar test`.

use crate::fleet::rig::{Daemon, kill};
use crate::lab::{INCUS, Server, eventually, on_both, unique_name};
use crate::scratch::Scratch;

/// Makes a profile by which a test knows its own instances, and returns the flags that use it.
fn marked(server: Server, profile: &str) -> String {
    server.cli(&format!("profile create {profile}")).exits(0);
    format!("--server {} --profile default --profile {profile} --image busybox", server.module)
}

fn instances(server: Server, profile: &str) -> Vec<String> {
    let users = server.query(&format!("/profiles/{profile}"))["used_by"].clone();
    users
        .as_array()
        .into_iter()
        .flatten()
        .map(|it| it.as_str().unwrap().rsplit('/').next().unwrap().into())
        .collect()
}

#[test]
fn a_tree_is_applied_twice_and_verified_in_instances_that_then_go() {
    on_both(|server| {
        let (scratch, profile) = (
            Scratch::with_main("/note: {file.managed: [contents: '{{ grains.id }}']}"),
            unique_name(),
        );
        let _profile = server.afterwards(format!("profile delete {profile}"));
        let flags = marked(server, &profile);
        let test = |line: &str| server.salar(&scratch, &format!("test {line} {flags}"));
        scratch
            .write("states/good.sls", "check: {cmd.run: [name: grep web1 /note]}")
            .write("states/restless.sls", "'<again>': {cmd.run: [name: date]}");
        test("main --verify good --id web1").exits(0).says("busybox: passed");

        scratch.write("states/other.sls", "/note: {file.managed: [contents: other]}");
        test("main --verify other").exits(1).says("1 state found the machine wrong (`/note`)");

        let ran = test("main restless --verify good --image nowhere --out junit");
        ran.exits(1).says("busybox: failed: 1 state changed twice (`<again>`); 1 state failed in `verify` (`check`)").says("nowhere: failed");
        scratch.write("junit.xml", &ran.stdout);
        let read = "import xml.etree.ElementTree as it; print([(s.get('name'), s.get('tests'), len(s.findall('*/failure')), len(s.findall('*/error'))) for s in it.parse('junit.xml').getroot()])";
        scratch
            .finish(scratch.command("python3", &format!("-c \"{read}\"")))
            .says("[('nowhere', '1', 0, 1), ('busybox', '5', 2, 0)]");
        assert_eq!(instances(server, &profile), [""; 0]);

        test("nothing --keep")
            .exits(1)
            .says("no state ran in `apply`")
            .says("the instance is kept as");
        server.cli(&format!("delete --force {}", instances(server, &profile)[0])).exits(0);
    });
}

#[test]
fn an_interrupted_trial_deletes_its_instance() {
    if !INCUS.is_up() {
        return;
    }
    let (scratch, profile) =
        (Scratch::with_main("slow: {cmd.run: [name: 'touch /began; sleep 999']}"), unique_name());
    let _profile = INCUS.afterwards(format!("profile delete {profile}"));
    let line = format!("test main {}", marked(INCUS, &profile));
    // First while the instance is being made, and then during a state.
    for is_late in [false, true] {
        let mut run = Daemon::start(INCUS.command(&scratch, &line), scratch.path("log"));
        let has_begun = |name: &String| {
            !is_late || INCUS.cli(&format!("file pull {name}/began -")).status == Some(0)
        };
        eventually("it has begun", || {
            assert_eq!(run.0.try_wait().unwrap(), None, "{}", scratch.read("log"));
            instances(INCUS, &profile).iter().any(has_begun)
        });
        kill("INT", &format!("-{}", run.0.id()));
        assert!(!run.0.wait().unwrap().success());
        assert_eq!(instances(INCUS, &profile), [""; 0], "{}", scratch.read("log"));
    }
}
