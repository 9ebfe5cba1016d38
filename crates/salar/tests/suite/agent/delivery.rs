//! How the binary gets into an instance, and out of an image.

use salar_data::hash::Algorithm;

use super::sls_applied;
use crate::lab::{self, on_both};
use crate::scratch::{SALAR, Scratch};

#[test]
fn the_binary_is_sent_once_and_kept_under_its_hash() {
    let hash = Algorithm::Sha256.hex(&std::fs::read(SALAR).unwrap());
    on_both(|server| {
        let (container, scratch) = (server.busybox(), Scratch::with_main("a: test.nop"));
        container.run("mkdir -p /var/lib/salar/agent; touch /var/lib/salar/agent/older").exits(0);
        let apply = || sls_applied(&scratch, &container, "mods: main", "-l info");
        apply().exits(0).says("sending salar");
        assert_eq!(
            container.run("ls -A /var/lib/salar/agent; stat -c '%a %u' /var/lib/salar").stdout,
            format!("{hash}\n700 0\n")
        );
        apply().exits(0).never_says("sending salar");
        let sealed =
            "test $(stat -c %Y /var/lib/salar/agent/*) = $(stat -c %s /var/lib/salar/agent/*)";
        assert!(container.holds(sealed));
        apply().exits(0).never_says("sending salar");
        container.run(&format!("echo damage >> /var/lib/salar/agent/{hash}")).exits(0);
        apply().exits(0).says("wrong hash");
        container.run("sha256sum /var/lib/salar/agent/*").says(&format!("{hash}  "));

        let baked = || sls_applied(&scratch, &container, "mods: main, transport: baked", "");
        baked().exits(1).says("needs salar on its PATH");
        container
            .run(&format!("mv /var/lib/salar/agent/{hash} /bin/salar; rm -r /var/lib/salar"))
            .exits(0);
        baked().exits(0);
        container.run("test ! -e /var/lib/salar").exits(0);
    });
}

#[test]
fn another_architecture_takes_its_binary_from_a_folder() {
    on_both(|server| {
        // A 64-bit PC runs such a container, and in it 64-bit programs too.
        let (container, scratch) = (server.reserve(), Scratch::with_main("a: test.nop"));
        let body = format!(
            r#"{{"name": "{}", "architecture": "x86_64", "source": {{"type": "image", "alias": "busybox"}}}}"#,
            container.name
        );
        server.cli(&format!("query --wait -X POST /1.0/instances -d '{body}'")).exits(0);
        let mut description = container.describe();
        description["architecture"] = "i686".into();
        server
            .cli(&format!(
                "query --wait -X PUT /1.0/instances/{} -d '{description}'",
                container.name
            ))
            .exits(0);
        server.cli(&format!("start {}", container.name)).exits(0);

        let apply = || sls_applied(&scratch, &container, "mods: main", "-l info");
        apply().exits(1).says("it is i686").says("`salar-i686`");
        scratch.write("conf/minion.d/agent.conf", "agent_binary_dir: @BASE@/bin");
        scratch.write_bytes("bin/salar-i686", &std::fs::read(SALAR).unwrap()[..64]);
        apply().exits(1).says("salar-i686 is not a program for i686");
        // The header of a 32-bit program, and nothing more: it is sent, and cannot start.
        scratch.write_bytes("bin/salar-i686", b"\x7fELF\x01\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\x03\0");
        apply().exits(1).says("sending salar").says("cannot start the agent");
        assert_eq!(container.run("cat /var/lib/salar/agent/.[0-9a-f]* | wc -c").stdout, "20\n");
    });
}

#[test]
fn a_built_image_holds_the_states_and_nothing_of_salar() {
    on_both(|server| {
        let (scratch, alias, module) = (
            Scratch::with_main("/built: {file.managed: [contents: yes-built]}"),
            lab::unique_name(),
            server.module,
        );
        scratch.write("states/bad.sls", "bad: test.fail_without_changes");
        let _image = server.afterwards(format!("image delete {alias}"));
        let build = |rest: &str| {
            server.salar(
                &scratch,
                &format!("call -c conf --out json {module}.sls_build {alias} busybox {rest}"),
            )
        };
        build("bad").exits(1).says("no image was published");
        assert_eq!(build("main test=True").exits(0).returned()["published"], false);
        assert!(server.query(&format!("/images/aliases/{alias}")).is_null());
        build("main").exits(0);

        let container = server.reserve();
        server.cli(&format!("launch {alias} {}", container.name)).exits(0);
        assert_eq!(container.run("cat /built; find / -xdev -name '*salar*'").stdout, "yes-built\n");
    });
}
