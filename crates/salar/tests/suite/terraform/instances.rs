//! `salar_instance`, on real Incus and LXD.

use serde_json::json;

use super::{Module, TERRAFORM, TOFU, block};
use crate::lab::{Container, INCUS, on_both, unique_name};

fn instance(container: &Container, lines: &[&str]) -> String {
    let own = format!("name = \"{}\"\nimage = \"busybox\"", container.name);
    block("resource \"salar_instance\" \"it\"", &[&own, &lines.join("\n")])
}

fn disk(name: &str, properties: &str) -> String {
    let own = format!("name = \"{name}\"\ntype = \"disk\"");
    block(
        "device",
        &[&own, &format!("properties = {{ source = \"/usr/share/doc\", {properties} }}")],
    )
}

const STOPPED: &str = "start_on_create = false";

#[test]
fn an_instance_is_created_updated_mended_replaced_and_destroyed() {
    on_both(|server| {
        let container = server.reserve();
        let (module, name) = (Module::new(TOFU, Some(server)), &container.name);
        let cli = |line: &str| drop(server.cli(&line.replace("@N@", name)).exits(0).stdout.clone());
        let uuid = || container.describe()["config"]["volatile.uuid"].clone();
        module.scratch.write("work/tool", "one");
        let motd = block("file", &[r#"content = "hello""#, r#"target_file = "/etc/motd""#]);
        let tool = block(
            "file",
            &[
                "source = \"tool\"\ntarget_file = \"/opt/a b/tool\"\nuid = 7\ngid = 8\nmode = \"640\"",
                "create_directories = true",
            ],
        );
        module.declare(&instance(
            &container,
            &[
                r#"config = { "user.a" = "1", "user.b" = "2", "user.empty" = "", "user.null" = null }"#,
                r#"limits = { memory = "200MiB", processes = 100 }"#,
                &disk("one", r#"path = "/mnt/one", readonly = true"#),
                &disk("two", r#"path = "/mnt/two""#),
                &motd,
                &tool,
            ],
        ));
        module.apply([1, 0, 0]);
        let (stored, first) = (module.stored("it"), uuid());
        let attributes = &stored["attributes"];
        assert_eq!(stored["schema_version"], 1);
        assert_eq!(
            json!(
                ["id", "status", "type", "profiles", "target", "mac_address"]
                    .map(|key| &attributes[key])
            ),
            json!([
                format!("{}:local:default/{name}", server.module),
                "Running",
                "container",
                ["default"],
                null,
                container.describe()["config"]["volatile.eth0.hwaddr"]
            ])
        );
        assert_eq!(attributes["ip_address"], attributes["ipv4_address"]);
        container
            .run("ip address")
            .says(&format!("inet {}/", attributes["ip_address"].as_str().unwrap()));
        let files = || {
            container.run("for f in /etc/motd /opt/*/tool; do stat -c '%a %u %g' \"$f\"; cat \"$f\"; done").stdout
        };
        assert_eq!(files(), "755 0 0\nhello640 7 8\none");
        assert_eq!(container.describe()["config"]["limits.processes"], "100");

        // The profiles are not declared, and these keys are the server's.
        cli("profile add @N@ debs");
        cli("config set @N@ image.note=x");
        module.is_settled();

        // What was added by hand goes, and what is declared is mended.
        cli("config set @N@ user.other=x limits.cpu=1");
        cli("config device add @N@ other none");
        cli("config device set @N@ one required=false");
        cli("config set @N@ user.a=9");
        cli("config unset @N@ limits.memory");
        cli("config device remove @N@ two");
        container.run("echo secret >/etc/motd; chmod 600 /opt/*/tool").exits(0);
        module.apply([0, 1, 0]).never_says("secret");
        let found = container.describe();
        assert_eq!(found["config"]["user.a"], "1");
        assert_eq!(found["config"]["limits.memory"], "200MiB");
        assert_eq!(found["devices"]["two"]["path"], "/mnt/two");
        assert_eq!(files(), "755 0 0\nhello640 7 8\none");

        // What is taken out goes, and a source that has changed is sent again.
        module.scratch.write("work/tool", "two");
        let less = [
            r#"config = { "user.a" = "3" }"#,
            "limits = { processes = 50 }",
            &disk("one", r#"path = "/mnt/one""#),
            &tool,
        ];
        module.declare(&instance(&container, &less)).apply([0, 1, 0]);
        let found = container.describe();
        let keys =
            ["user.a", "user.b", "user.other", "limits.memory", "limits.processes", "limits.cpu"];
        assert_eq!(
            json!(keys.map(|key| &found["config"][key])),
            json!(["3", null, null, null, "50", null])
        );
        assert_eq!(
            found["devices"],
            json!({
                "one": {"type": "disk", "source": "/usr/share/doc", "path": "/mnt/one"},
            })
        );
        assert_eq!(found["profiles"], json!(["default", "debs"]));
        assert_eq!(container.run("test ! -e /etc/motd; cat /opt/*/tool").exits(0).stdout, "two");
        module.declare(&instance(&container, &[r#"profiles = ["default"]"#])).apply([0, 1, 0]);
        assert_eq!(
            (&container.describe()["profiles"], uuid()),
            (&json!(["default"]), first.clone())
        );
        module.is_settled();

        module.declare(&instance(&container, &["ephemeral = true"])).apply([1, 0, 1]);
        assert_ne!(uuid(), first);
        cli("delete --force @N@");
        module.apply([1, 0, 0]);
        assert_eq!(container.describe()["ephemeral"], true);
        module.destroy();
        assert!(container.describe().is_null() && module.stored("it").is_null());
    });
}

#[test]
fn an_instance_is_imported_with_its_image_or_without() {
    on_both(|server| {
        let container = server.reserve();
        let (module, name) = (Module::new(TOFU, Some(server)), &container.name);
        let import = |id: &str| module.run(&format!("import salar_instance.it {id}"));
        let declared = instance(&container, &[r#"config = { "user.own" = 1 }"#]);
        module.declare(&declared);
        import(name).exits(1).says("does not exist");
        server.cli(&format!("init busybox {name} -c user.own=1")).exits(0);
        module.try_apply().exits(1).says("exists already");
        assert!(module.stored("it").is_null());

        import(&format!("local:{name}/busybox,project=default")).exits(0);
        module.is_settled();
        module.run("state rm salar_instance.it").exits(0);
        import(name).exits(0);
        module.apply([0, 1, 0]);
        assert_eq!(container.describe()["config"]["user.own"], "1");
        module.declare(&declared.replace("busybox", "debian"));
        module.run("plan").exits(0).says(r#"image = "busybox" -> "debian" # forces replacement"#);
        module.destroy();
        assert!(container.describe().is_null());
    });
}

#[test]
fn an_interrupt_or_a_failure_after_creation_leaves_it_tainted() {
    on_both(|server| {
        let container = server.reserve();
        let module = Module::new(TOFU, Some(server));
        module.declare(&instance(
            &container,
            &[&block("device", &["name = \"eth0\"\ntype = \"none\""])],
        ));
        let ran = module.interrupt(|_| container.describe()["status"] == "Running");
        ran.exits(1).says("has no IPv4 address: interrupted");
        assert_eq!(module.stored("it")["status"], "tainted");

        let file = block("file", &["content = \"x\"\ntarget_file = \"/no/such\""]);
        module
            .declare(&instance(&container, &[&file]))
            .try_apply()
            .exits(1)
            .says("the folder /no does not exist");
        assert_eq!(module.stored("it")["status"], "tainted");
        assert_eq!(container.describe()["status"], "Stopped");
        module.destroy();
        assert!(container.describe().is_null());
    });
}

#[test]
fn terraform_creates_updates_and_stops_cleanly() {
    if !INCUS.is_up() {
        return;
    }
    let container = INCUS.reserve();
    let module = Module::new(TERRAFORM, Some(INCUS));
    // The instance's init leaves a note on the host when it is shut down.
    let inittab = r#"content = "::shutdown:/bin/touch /out/clean\n""#;
    let parts = [
        "privileged = true\nwait_for_network = false",
        &block("file", &[inittab, "target_file = \"/etc/inittab\""]),
        &block(
            "device",
            &[
                "name = \"out\"\ntype = \"disk\"",
                r#"properties = { source = "@ROOT@", path = "/out" }"#,
            ],
        ),
    ]
    .join("\n");
    module
        .declare(&instance(&container, &[&parts]))
        .apply([1, 0, 0])
        .says("Set `security.privileged`");
    assert_eq!(container.describe()["config"]["security.privileged"], "true");
    module.is_settled();

    let protected = r#"config = { "security.protection.delete" = true }"#;
    module.declare(&instance(&container, &[&parts, protected])).apply([0, 1, 0]);
    let refused = module.run("destroy -auto-approve");
    let status = container.describe()["status"].clone();
    module.declare(&instance(&container, &[&parts])).apply([0, 1, 0]);
    refused.exits(1).says("`security.protection.delete` is set");
    assert_eq!(status, "Running");
    module.destroy();
    assert!(container.describe().is_null() && module.scratch.path("root/clean").exists());
}

#[test]
fn an_instance_follows_its_project() {
    if !INCUS.is_up() {
        return;
    }
    let project = unique_name();
    INCUS
        .cli(&format!(
            "project create {project} -c features.images=false -c features.profiles=false"
        ))
        .exits(0);
    let _project = INCUS.afterwards(format!("project delete {project}"));
    let container = INCUS.reserve();
    let _moved = INCUS.afterwards(format!("delete --force {} --project {project}", container.name));
    let there = || INCUS.query(&format!("/instances/{}?project={project}", container.name));
    let module = Module::new(TOFU, Some(INCUS));
    module
        .declare(&instance(&container, &[STOPPED, &format!("project = \"{project}\"")]))
        .apply([1, 0, 0]);
    assert_eq!(there()["status"], "Stopped");
    module.declare(&instance(&container, &[STOPPED])).apply([1, 0, 1]);
    assert!(there().is_null() && !container.describe().is_null());

    // A new default of the client's moves nothing.
    let mut plan = module.command("plan -detailed-exitcode");
    plan.env("INCUS_PROJECT", &project);
    module.scratch.finish(plan).exits(0);
}
