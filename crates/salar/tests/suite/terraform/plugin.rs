//! What needs no server: bad configurations, and the plugin's own door.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{Module, TOFU, alias, block};
use crate::fleet::rig::Daemon;
use crate::lab::eventually;
use crate::scratch::Scratch;

#[test]
fn bad_arguments_are_refused_by_name() {
    let instance = |lines: &str| ("instance", format!("name = \"a\"\nimage = \"b\"\n{lines}"));
    let file = |lines: &str| instance(&block("file", &[lines]));
    let states = |lines: &str| ("states", format!("root = \".\"\n{lines}"));
    let highstate = |lines: &str| {
        (
            "highstate",
            format!(
                "username = \"a\"\npassword = \"b\"\nbackend = \"c\"\nminion_id = \"d\"\n{lines}"
            ),
        )
    };
    let device = |kind: &str| block("device", &["name = \"d\"", &format!("type = \"{kind}\"")]);
    let cases = [
        (("instance", "name = \"a/b\"\nimage = \"c\"".into()), "`name`: it may have up to 63"),
        (instance("type = \"vm\""), "`vm` is not one of container, virtual-machine"),
        (instance("profiles = [null]"), "`profiles`: an item is empty"),
        (instance(&device("disc")), "`disc` is not one of disk"),
        (instance(&(device("nic") + &device("none"))), "two have the name `d`"),
        (instance("limits = { cpu = 1 }\nconfig = { \"limits.cpu\" = 2 }"), "has `limits.cpu` too"),
        (file("target_file = \"/a\""), "/a: it needs either `content` or `source`"),
        (file("target_file = \"\"\ncontent = \"\""), "the plain, absolute path"),
        (file("target_file = \"/b\"\ncontent = \"\"\nmode = \"4755\""), "/b: `mode` must be octal"),
        (
            file("target_file = \"/c\"\ncontent = \"\"\nuid = -1"),
            "/c: `uid` must be a whole number",
        ),
        (states("on = \"web\""), "`on`: expected"),
        (states("on = \"incus:a\"\nmods = []"), "it names no SLS"),
        (states("on = \"incus:a\"\npillar = [1]"), "`pillar`: expected an object"),
        (highstate("address = \"127.0.0.1:1\""), "`address`: expected https://"),
        (
            highstate("address = \"http://127.0.0.1:1\"\ninterval_secs = 0"),
            "`interval_secs`: it must be above 0",
        ),
    ];
    let resources = cases.iter().enumerate().map(|(at, ((kind, lines), _))| {
        block(&format!("resource \"salar_{kind}\" \"r{at}\""), &[lines])
    });
    let module = Module::new(TOFU, None);
    let ran = module.declare(&resources.collect::<String>()).run("validate");
    assert_eq!(ran.exits(1).stderr.matches("Error:").count(), cases.len(), "{}", ran.stderr);
    cases.iter().for_each(|(_, expected)| _ = ran.says(expected));
    // Each plugin has taken its socket away.
    assert_eq!(std::fs::read_dir(module.scratch.path("var")).unwrap().count(), 0);

    let newer = r#"{"version": 4, "serial": 1, "lineage": "a", "terraform_version": "1.11.0", "resources": [{"mode": "managed",
        "type": "salar_states", "name": "a", "provider": "provider[\"localhost/salar/salar\"]", "instances": [{"schema_version": 2, "attributes": {}}]}]}"#;
    module.declare("").scratch.write("work/terraform.tfstate", newer);
    module.run("plan").exits(1).says("newer provider version");
}

#[test]
fn the_plugin_serves_only_the_client_that_started_it() {
    let scratch = Scratch::new();
    scratch
        .finish(alias(&scratch, "terraform-provisioner-salar"))
        .exits(1)
        .says("this is a plugin");
    for name in ["own", "other"] {
        let line = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-521 -nodes -subj /CN=localhost -keyout {name}.key -out {name}.crt"
        );
        scratch.finish(scratch.command("openssl", &line)).exits(0);
    }
    let mut command = alias(&scratch, "terraform-provider-salar_v1");
    command
        .env(
            "TF_PLUGIN_MAGIC_COOKIE",
            "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
        )
        .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
        .env("TMPDIR", scratch.path("var"));
    let output = command.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("only with mutual TLS"));

    command
        .env("PLUGIN_CLIENT_CERT", scratch.read("own.crt"))
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut plugin =
        Daemon(std::os::unix::process::CommandExt::process_group(&mut command, 0).spawn().unwrap());
    let handshake =
        BufReader::new(plugin.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let socket = handshake.strip_prefix("1|6|unix|").unwrap().split('|').next().unwrap();
    let call = |identity: &str, path: &str| {
        let line = format!(
            "-sk --http2 --noproxy '*' -X POST -w '%{{http_code}}' --unix-socket {socket} {identity} https://localhost/{path}"
        );
        scratch.finish(scratch.command("curl", &line)).stdout
    };
    let own = "--cert own.crt --key own.key";
    assert_eq!(call("", "any"), "000");
    assert_eq!(call("--cert other.crt --key other.key", "any"), "000");
    assert_eq!(call(own, "any"), "200");
    call(own, "plugin.GRPCController/Shutdown");
    eventually("the plugin ends", || plugin.0.try_wait().unwrap().is_some());
}
