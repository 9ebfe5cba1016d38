//! What a certificate takes from its signing request.

use crate::scratch::Scratch;

#[test]
fn no_extension_of_a_request_is_dropped_in_silence() {
    let scratch = Scratch::with_main(
        "@ROOT@/crt: {x509.certificate_managed: [csr: @BASE@/csr, signing_private_key: @BASE@/ca.key, signing_cert: @BASE@/ca]}",
    );
    let openssl =
        |line: &str| scratch.finish(scratch.command("openssl", line)).exits(0).stdout.clone();
    let key = "-newkey ed25519 -nodes -subj /CN=a";
    openssl(&format!("req -x509 {key} -keyout ca.key -out ca"));
    let sign = |extensions: &str| {
        openssl(&format!("req -new {key} -keyout key -out csr {extensions}"));
        scratch.call("state.apply main")
    };
    sign("-addext 1.2.3.9=critical,ASN1:NULL").exits(1).says("critical extension 1.2.3.9");
    assert!(!scratch.path("root/crt").exists());
    sign("-addext 1.2.3.9=ASN1:NULL -addext certificatePolicies=1.2.5 -addext policyConstraints=inhibitPolicyMapping:1")
        .exits(0)
        .says("lacks these extensions of `csr`: 1.2.3.9");
    let shown = openssl("x509 -in root/crt -noout -text");
    assert!(
        shown.contains("Policy: 1.2.5") && shown.contains("Inhibit Policy Mapping:1"),
        "{shown}"
    );
}

#[test]
fn a_new_mode_is_also_given_where_salt_gives_it() {
    let scratch = Scratch::new();
    let apply = |mode| {
        scratch.call(&format!("--out json state.single x509.private_key_managed @ROOT@/key algo=ed25519 mode={mode}")).returned()
    };
    apply("600");
    let report = apply("640");
    let part = &report.as_object().unwrap().values().next().unwrap()["sub_state_run"][0];
    assert_eq!(part["changes"], serde_json::json!({"mode": "0640"}));
}
