//! The resources for all that is no instance, and their data sources.

use serde_json::json;

use super::{Module, TOFU};
use crate::lab::{on_both, unique_name};

const ALL: &str = r#"
resource "salar_project" "project" { name = "@N@" }
resource "salar_storage_pool" "pool" {
  name   = "@N@"
  driver = "dir"
}
resource "salar_volume" "volume" {
  name   = "@N@"
  pool   = salar_storage_pool.pool.name
  config = { "user.a" = "@V@" }
}
resource "salar_network_acl" "acl" {
  name = "@N@"
  ingress {
    action           = "allow"
    protocol         = "tcp"
    destination_port = "80, @V@"
  }
}
resource "salar_network" "network" {
  name   = "@N@"
  config = { "ipv4.address" = "10.21.@S@.1/24", "ipv6.address" = "none", "user.a" = "@V@" }
}
resource "salar_network_forward" "forward" {
  network        = salar_network.network.name
  listen_address = "192.0.2.@S@"
  port {
    protocol       = "tcp"
    listen_port    = "@V@"
    target_address = "10.21.@S@.9"
  }
}
resource "salar_profile" "profile" {
  name        = "@N@"
  description = "number @V@"
  device {
    name       = "data"
    type       = "disk"
    properties = { path = "/data@V@", pool = salar_volume.volume.pool, source = salar_volume.volume.name }
  }
}
resource "salar_instance" "instance" {
  name             = "@N@"
  image            = "busybox"
  profiles         = ["default", salar_profile.profile.name]
  description      = "number @V@"
  running          = @V@ == 2
  wait_for_network = false
  limits           = { memory = "128MiB" }
}
resource "salar_snapshot" "snapshot" {
  name     = "first"
  instance = salar_instance.instance.name
}
resource "salar_image" "image" {
  name   = "@N@"
  image  = "busybox"
}
"#;

/// Each resource with the id that imports it, and what its data source is given.
const NAMES: [(&str, &str, &str); 10] = [
    ("project", "@N@", r#"name = "@N@""#),
    ("storage_pool", "@N@", r#"name = "@N@""#),
    ("volume", "@N@/@N@", "name = \"@N@\"\npool = \"@N@\""),
    ("network_acl", "local:@N@,project=default", r#"name = "@N@""#),
    ("network", "@N@", r#"name = "@N@""#),
    ("network_forward", "@N@/192.0.2.@S@", "network = \"@N@\"\nlisten_address = \"192.0.2.@S@\""),
    ("profile", "@N@", r#"name = "@N@""#),
    ("instance", "@N@", r#"name = "@N@""#),
    ("snapshot", "@N@/first", "name = \"first\"\ninstance = \"@N@\""),
    ("image", "@N@", r#"name = "@N@""#),
];

#[test]
fn every_kind_is_made_changed_read_imported_and_destroyed() {
    on_both(|server| {
        let name = unique_name();
        let expand = |text: &str| text.replace("@N@", &name).replace("@S@", "41");
        let _cleanup = [
            "delete -f @N@",
            "image alias delete @N@",
            "profile delete @N@",
            "network delete @N@",
            "network acl delete @N@",
            "storage volume delete @N@ @N@",
            "storage delete @N@",
            "project delete @N@",
        ]
        .map(|line| server.afterwards(expand(line)));
        let (query, module) =
            (|path: &str| server.query(&expand(path)), Module::new(TOFU, Some(server)));
        module.declare(&expand(ALL).replace("@V@", "1")).apply([10, 0, 0]);
        assert_eq!(query("/instances/@N@")["status"], "Stopped");
        module.is_settled();

        module.declare(&expand(ALL).replace("@V@", "2")).apply([0, 6, 0]);
        assert_eq!(query("/network-acls/@N@")["ingress"][0]["destination_port"], "80,2");
        assert_eq!(query("/networks/@N@/forwards/192.0.2.@S@")["ports"][0]["listen_port"], "2");
        assert_eq!(query("/profiles/@N@")["devices"]["data"]["path"], "/data2");
        let instance = query("/instances/@N@");
        assert_eq!([&instance["status"], &instance["description"]], ["Running", "number 2"]);
        module.is_settled();

        for line in [
            "config set @N@ security.nesting=true",
            "config device add @N@ host disk source=/usr path=/host",
            "network set @N@ dns.domain=by.hand",
        ] {
            server.cli(&expand(line)).exits(0);
        }
        module
            .run("plan -detailed-exitcode")
            .exits(2)
            .says(r#"- "security.nesting" = "true""#)
            .says(r#""source" = "/usr""#)
            .says("by.hand")
            .never_says("volatile.");
        module.apply([0, 2, 0]);
        assert_eq!(query("/instances/@N@")["devices"], json!({}));
        module.is_settled();

        let reader = Module::new(TOFU, Some(server));
        let sources = NAMES
            .map(|(kind, _, given)| format!("data \"salar_{kind}\" \"{kind}\" {{\n{given}\n}}\n"));
        reader.declare(&expand(&sources.concat())).apply([0, 0, 0]);
        let read = |kind: &str| reader.stored(kind)["attributes"].clone();
        assert_eq!(read("network")["config"]["ipv4.address"], "10.21.41.1/24");
        assert_eq!(read("profile")["device"][0]["properties"]["path"], "/data2");
        assert_eq!(
            [&read("storage_pool")["driver"], &read("instance")["limits"]["memory"]],
            ["dir", "128MiB"]
        );
        assert_eq!(read("image")["fingerprint"], query("/images/aliases/busybox")["target"]);
        reader
            .declare("data \"salar_profile\" \"it\" { name = \"nowhere\" }")
            .try_apply()
            .exits(1)
            .says("the profile `nowhere` does not exist");

        let importer = Module::new(TOFU, Some(server));
        let imports = NAMES
            .map(|(kind, id, _)| format!("import {{\nto = salar_{kind}.it\nid = \"{id}\"\n}}\n"));
        importer.declare(&expand(&imports.concat()));
        importer
            .run("plan -generate-config-out=generated.tf")
            .exits(0)
            .says("10 to import, 0 to add, 0 to change, 0 to destroy");
        let generated = super::squeeze(&importer.scratch.read("work/generated.tf"));
        for part in [
            r#"memory = "128MiB""#,
            r#"path = "/data2""#,
            r#"driver = "dir""#,
            r#"destination_port = "80,2""#,
        ] {
            assert!(generated.contains(part), "no {part} in {generated}");
        }
        importer.apply([0, 0, 0]);
        importer.is_settled();

        module.destroy();
        assert!(
            ["/networks/@N@", "/storage-pools/@N@", "/projects/@N@", "/images/aliases/@N@"]
                .iter()
                .all(|path| query(path).is_null())
        );
        assert!(!query("/images/aliases/busybox").is_null());
    });
}

#[test]
fn a_plan_shows_no_sensitive_key_and_does_what_it_says() {
    on_both(|server| {
        let (name, module) = (unique_name(), Module::new(TOFU, Some(server)));
        let _cleanup = ["project delete", "network delete", "image alias delete"]
            .map(|it| server.afterwards(format!("{it} {name}")));
        let declare = |keys: &str| {
            module.declare(&format!(
                r#"
resource "salar_project" "it" {{ name = "{name}" }}
resource "salar_profile" "it" {{
  name    = "default"
  project = salar_project.it.name
  config  = {{ "environment.PASS" = sensitive("Xk39-long"), "user.note" = length({keys}) }}
}}
resource "salar_network" "it" {{
  name   = "{name}"
  config = {keys}
}}
resource "salar_image" "it" {{
  name  = "{name}"
  image = "busybox"
}}"#
            ))
        };
        declare(
            r#"{ "ipv4.address" = "10.21.44.1/24", "ipv4.nat" = true, "ipv6.address" = "none" }"#,
        )
        .apply([4, 0, 0]);
        declare(r#"{ "ipv6.address" = "none" }"#).apply([0, 2, 0]).never_says("Xk39");
        let kept = json!({"ipv4.address": "10.21.44.1/24", "ipv6.address": "none"});
        assert_eq!(server.query(&format!("/networks/{name}"))["config"], kept);
        module.is_settled();
        module.destroy();
        assert!(
            server.query(&format!("/projects/{name}")).is_null()
                && !server.query("/images/aliases/busybox").is_null()
        );
    });
}
