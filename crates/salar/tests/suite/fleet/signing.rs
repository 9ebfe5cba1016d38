//! Certificates that a peer signs.

use super::rig::{Fleet, Make};

const POLICIES: &str = "x509_signing_policies:
  web: {minions: 'w*', signing_private_key: '@ROOT@/ca.key', signing_cert: '@ROOT@/ca.pem', O: ours, days_valid: 200}
  named: {minions: 'G@id:db', signing_private_key: '@ROOT@/ca.key', signing_cert: '@ROOT@/ca.pem'}";

#[test]
fn a_peer_gets_only_what_the_signer_s_policy_allows() {
    let rights = "peer: {'web|db': [x509.sign_remote_certificate]}\npeer_run: {ca: [match.compound_matches]}";
    let mut fleet = Fleet::plan(Make::Salar, rights).with(&["web", "db"]);
    fleet.add_minion("ca", Make::Salar, POLICIES);
    fleet.await_minion("ca");
    for key in ["ca", "own"] {
        fleet.ask(&format!("ca x509.create_private_key algo=ec path=@ROOT@/{key}.key"));
    }
    fleet.ask(
        "ca x509.create_certificate signing_private_key=@ROOT@/ca.key CN=ca path=@ROOT@/ca.pem",
    );
    let ask = |id: &str, policy: &str| {
        let state = "state.single x509.certificate_managed @ROOT@/own.pem private_key=@ROOT@/own.key CN=it O=forged not_after='2040-01-01 00:00:00'";
        fleet.exec(&format!("{id} {state} ca_server=ca signing_policy={policy}"))
    };
    ask("db", "web").exits(1).says("the policy is not for the minion db");
    ask("web", "named").exits(1).says("the policy is not for the minion web");
    ask("web", "web").exits(0).says("changed=1");
    ask("web", "web").exits(0).never_says("changed=1");
    let subject = &fleet.ask("web x509.read_certificate @ROOT@/own.pem")["web"]["subject"];
    assert_eq!([&subject["O"], &subject["CN"]], ["ours", "it"]);
    assert_eq!(fleet.ask("web x509.expires @ROOT@/own.pem days=201")["web"], true);
    ask("db", "named").exits(0).says("changed=1");

    let raw = |arg: &str| {
        fleet.exec(&format!(
            "web publish.publish ca x509.sign_remote_certificate '[web, {arg}]' timeout=60"
        ))
    };
    raw("{}, true").says("BEGIN CERTIFICATE").never_says("ca.key");
    raw("{public_key: \"@ROOT@/own.key\"}").says("not as a path");
    raw("{private_key: \"@ROOT@/own.key\"}").says("give `private_key`, `public_key` or `csr`");
    fleet
        .exec("ca x509.sign_remote_certificate web {} __pub_id=web")
        .never_says("BEGIN CERTIFICATE");
}
