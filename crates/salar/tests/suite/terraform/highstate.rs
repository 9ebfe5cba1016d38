//! `salar_highstate` and the provisioner, against our master and against real salt-api.

use std::net::TcpStream;

use super::{Module, TERRAFORM, TOFU, block};
use crate::fleet::rig::{Daemon, Fleet, Make, free_port};
use crate::lab::eventually;

pub const PASSWORD: &str = "open-sesame";

pub fn arguments(address: &str, minion: &str) -> String {
    format!(
        "address = \"{address}\"\nusername = \"ann\"\npassword = \"{PASSWORD}\"\nbackend = \"sharedsecret\"\n\
         minion_id = \"{minion}\"\ninterval_secs = 0.1"
    )
}

pub fn resource(name: &str, lines: &[&str]) -> String {
    block(&format!("resource \"salar_highstate\" \"{name}\""), lines)
}

fn provisioned(lines: &[&str]) -> String {
    block("resource \"terraform_data\" \"it\"", &[&block("provisioner \"salar\"", lines)])
}

/// Not yet started. Its highstate adds a line to `root/runs`.
fn plan_fleet(make: Make, transport: &str) -> (Fleet, u16) {
    let port = free_port();
    let fleet = Fleet::plan(
        make,
        &format!(
            "sharedsecret: {PASSWORD}\nexternal_auth: {{sharedsecret: {{ann: [grains.items, state.highstate], bob: [test.ping]}}}}\n\
             netapi_enable_clients: [local]\nrest_cherrypy: {{host: 127.0.0.1, port: {port}, {transport}}}\n"
        ),
    );
    fleet.write("states/top.sls", "base: {'*': [main]}");
    fleet.write("states/main.sls", "count: {cmd.run: [name: echo run >>@ROOT@/runs]}");
    (fleet, port)
}

fn a_highstate_runs(make: Make, program: &'static str) {
    let (mut fleet, port) = plan_fleet(make, "disable_ssl: True");
    fleet.start_master();
    if make == Make::Salt {
        let api = Daemon::start(
            fleet.program(make, "salt-api", "master", ""),
            fleet.write("api/log", "").path("api/log"),
        );
        fleet.daemons.insert("api".into(), api);
    }
    eventually("the API listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    let (module, usual) =
        (Module::new(program, None), arguments(&format!("http://127.0.0.1:{port}"), "web"));

    // The provisioner tells of its wait while it lasts, and the minion comes only then.
    module.declare(&provisioned(&[&usual]));
    let mut apply =
        Daemon::start(module.command("apply -auto-approve"), module.scratch.path("log"));
    let log = || module.scratch.read("log");
    eventually("it waits", || {
        log().contains("it has not registered") || apply.0.try_wait().unwrap().is_some()
    });
    fleet.add_minion("web", Make::Salar, "");
    assert!(apply.0.wait().unwrap().success(), "{}", log());
    assert!(log().contains("(salar): changed cmd.run count"), "{}", log());

    let declare = |more: &str| module.declare(&resource("it", &[&usual, more]));
    declare("triggers = { a = 1 }").apply([1, 0, 1]).never_says(PASSWORD);
    assert_eq!(module.stored("it")["attributes"]["jid"].as_str().unwrap().len(), 20);
    module.is_settled();
    declare("triggers = { a = 1 }\ntimeout_minutes = 5").apply([0, 1, 0]);
    assert_eq!(fleet.read("root/runs"), "run\nrun\n");

    fleet.write(
        "states/main.sls",
        "good: test.succeed_without_changes\nbad: {test.fail_without_changes: [comment: no luck]}\nworse: {cmd.run: [name: exit 3]}",
    );
    let ran = declare("triggers = { a = 2 }").try_apply();
    ran.exits(1)
        .says("2 of 3 states failed")
        .says("test.fail_without_changes bad: no luck")
        .says("cmd.run worse: ");
    fleet.write("states/main.sls", "include: [absent]");
    module.try_apply().exits(1).says("the states did not compile").says("absent");
    assert!(module.stored("it").is_null());

    let others = resource("a", &[&usual.replace(PASSWORD, "wrong")])
        + &resource("b", &[&usual.replace("ann", "bob")]);
    module
        .declare(&others)
        .try_apply()
        .exits(1)
        .says("refused the login of `ann`")
        .says("may not call `grains.items`");
}

#[test]
fn a_highstate_runs_through_our_master() {
    a_highstate_runs(Make::Salar, TERRAFORM);
}

#[test]
fn a_highstate_runs_through_salt_api() {
    a_highstate_runs(Make::Salt, TOFU);
}

#[test]
fn the_certificate_is_checked_and_a_wait_can_be_ended() {
    let (mut fleet, port) =
        plan_fleet(Make::Salar, "ssl_crt: @BASE@/api.crt, ssl_key: @BASE@/api.key");
    let line = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=api -keyout api.key -out api.crt \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    fleet.finish(fleet.command("openssl", line)).exits(0);
    fleet = fleet.with(&["web"]);
    let (module, address) = (Module::new(TOFU, None), format!("https://127.0.0.1:{port}"));
    module
        .declare(&resource("it", &[&arguments(&address, "web")]))
        .try_apply()
        .exits(1)
        .says("set `skip_verify`");
    let mut trusting = module.command("apply -auto-approve");
    trusting.env("SSL_CERT_FILE", fleet.path("api.crt"));
    module.scratch.finish(trusting).exits(0);

    // An id is no glob.
    let absent = arguments(&address, "w*") + "\nskip_verify = true";
    let ran = module.declare(&resource("it", &[&absent, "timeout_minutes = 0.05"])).try_apply();
    ran.exits(1).says("gave up after 3s while");
    let ran = module
        .declare(&provisioned(&[&absent]))
        .interrupt(|log| log.contains("it has not registered"));
    ran.exits(1).never_says("plugin did not respond");
    assert_eq!(module.stored("it")["status"], "tainted");
    assert_eq!(fleet.read("root/runs"), "run\n");
}
