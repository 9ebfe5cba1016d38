//! `salar_states`, in an instance that the same run creates, and over SSH.

use std::os::unix::fs::PermissionsExt;

use super::{Module, TERRAFORM, TOFU, block};
use crate::lab::on_both;
use crate::ssh::Sshd;

const TREE: &str = "\
/etc/site: {file.managed: [contents: {{ pillar['site'] | json | yaml_encode }}]}
/etc/fixed: {file.managed: [contents: {{ pillar['own'] }}]}
";

#[test]
fn a_plan_shows_drift_inside_and_an_apply_mends_it() {
    on_both(|server| {
        let container = server.reserve();
        let module = Module::new(TOFU, Some(server));
        module
            .scratch
            .write("states/top.sls", "base: {'*': [main]}")
            .write("states/main.sls", TREE);
        module
            .scratch
            .write("pillar/top.sls", "base: {'*': [own]}")
            .write("pillar/own.sls", "own: one");
        let declare = |instance: &str, states: &str| {
            let name = format!("name = \"{}\"\nimage = \"busybox\"", container.name);
            let pillar = r#"pillar = { site = { key = "hush-hush", all = [0.1, "0.1", 2, true, null], set = toset([0.3]) } }"#;
            module.declare(
                &(block("resource \"salar_instance\" \"box\"", &[&name, instance])
                    + &block(
                        "resource \"salar_states\" \"it\"",
                        &["on = salar_instance.box.id\nroot = \"..\"", pillar, states],
                    )),
            )
        };
        let content = || container.run("cat /etc/site /etc/fixed").stdout;
        let site = r#"{"all": [0.1, "0.1", 2, true, null], "key": "hush-hush", "set": [0.3]}"#;
        declare("", "").apply([2, 0, 0]).never_says("hush-hush");
        assert_eq!(content(), format!("{site}\none\n"));
        module.is_settled();

        container.run("echo drift >/etc/site").exits(0);
        let plan = module.run("plan -detailed-exitcode");
        plan.exits(2)
            .says(r#"- "file.managed /etc/site""#)
            .never_says("/etc/fixed")
            .never_says("hush-hush");
        assert_eq!(content(), "drift\none\n");
        module.scratch.write("pillar/own.sls", "own: two");
        module.apply([0, 1, 0]).says(r#"- "file.managed /etc/fixed""#);
        assert_eq!(content(), format!("{site}\ntwo\n"));

        // A new instance of the same name gets the states in the same run.
        declare("ephemeral = true", "").apply([2, 0, 2]);
        assert_eq!(content(), format!("{site}\ntwo\n"));

        module.scratch.write(
            "states/bad.sls",
            "bad: {test.fail_without_changes: [comment: not {{ pillar.site.key }}]}",
        );
        let ran = declare("ephemeral = true", "mods = [\"bad\"]").try_apply();
        ran.exits(1).says("test.fail_without_changes bad: not (sensitive)");

        // A tree that does not compile fails an apply, and bars no destroy.
        module.scratch.write("states/main.sls", "include: [absent]");
        declare("ephemeral = true", "")
            .try_apply()
            .exits(1)
            .says("the dry run failed")
            .says("did not compile");
        module.destroy();
        assert!(container.describe().is_null());
    });
}

#[test]
fn terraform_mends_a_host_over_ssh() {
    let module = Module::new(TERRAFORM, None);
    let scratch = &module.scratch;
    let Some(sshd) = Sshd::start(scratch) else { return };
    // This keeps the tester's own configuration out.
    scratch.write("bin/ssh", "#!/bin/sh\nexec /usr/bin/ssh -F none \"$@\"\n");
    std::fs::set_permissions(scratch.path("bin/ssh"), PermissionsExt::from_mode(0o755)).unwrap();
    scratch.write("states/main.sls", "/etc/site: {file.managed: [contents: {{ pillar['a'] }}]}");
    let on = format!(
        "on = \"ssh://root@127.0.0.1:{}?priv=@BASE@/key&identities_only&known_hosts_file=@BASE@/known_hosts\"",
        sshd.port
    );
    let rest = "root = \"..\"\nmods = [\"main\"]\npillar = { a = \"one\" }";
    module.declare(&block("resource \"salar_states\" \"it\"", &[&on, rest])).apply([1, 0, 0]);
    module.is_settled();
    assert_eq!(sshd.container.run("cat /etc/site; rm /etc/site").stdout, "one\n");
    module.apply([0, 1, 0]).says("file.managed /etc/site");
    assert_eq!(sshd.container.run("cat /etc/site").stdout, "one\n");

    // A host that is gone bars no destroy.
    drop(sshd);
    module.run("destroy -auto-approve").exits(0).says("the dry run failed");
}
