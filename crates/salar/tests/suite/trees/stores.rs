//! Pillar and secrets from Vault, from a web server and from the nodegroups.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::fleet::rig::{Daemon, free_port};
use crate::lab::{eventually, is_offered, provided};
use crate::scratch::Scratch;

const FILL: &str = r#"set -e
vault secrets enable -path=old kv
vault kv put old/shop word=from-the-first-kind
vault kv put secret/shop word=superseded-word
vault kv put secret/shop word=hunter2-long other=stays-there
vault kv put secret/minions/web01 own=only-for-web01
vault kv put secret/roles/web role=for-all-web
vault kv put secret/closed word=not-for-the-role
echo 'path "old/*" { capabilities = ["read"] } path "secret/data/shop" { capabilities = ["read"] }' | vault policy write reader -
vault auth enable approle
vault write auth/approle/role/it token_policies=reader token_num_uses=3 role_id=lab-role
vault write auth/approle/role/it/custom-secret-id secret_id=lab-secret"#;

/// Starts a Vault whose root token is `lab-token`, and returns its address too.
pub fn vault(scratch: &Scratch) -> (Daemon, String) {
    let address = format!("127.0.0.1:{}", free_port());
    let line = format!(
        "server -dev -dev-no-store-token -dev-root-token-id=lab-token -dev-listen-address={address}"
    );
    let program = provided("vault") + "/vault";
    let daemon = Daemon::start(scratch.command(program, &line), scratch.path("log"));
    eventually("Vault is ready", || scratch.read("log").contains("Root Token"));
    (daemon, format!("http://{address}"))
}

#[test]
#[ignore = "dev/test full runs it"]
fn vault_gives_pillar_addresses_and_secrets_that_stay_hidden() {
    let Some(scratch) = is_offered().then(Scratch::new) else { return };
    let (daemon, url) = vault(&scratch);
    let mut fill = scratch.write("fill.sh", FILL).command("sh", "@BASE@/fill.sh");
    fill.env("PATH", provided("vault") + ":/usr/bin:/bin");
    fill.envs([("VAULT_ADDR", url.as_str()), ("VAULT_TOKEN", "lab-token")]);
    scratch.finish(fill).exits(0);
    let configure = |vault: &str, more: &str| {
        let settings = format!("store: {{driver: vault}}\nvault: {vault}\n{more}");
        scratch.write("conf/minion.d/vault.conf", &settings.replace("URL", &url));
    };
    let ask = |line: &str| scratch.call(&format!("--out json {line}")).exits(0).returned();

    let pillars = "ext_pillar: [{vault: 'secret/minions/{minion}'}, {vault: {conf: 'path=secret/roles/{pillar[roles]}', nesting_key: in}}]";
    configure("{url: 'URL', auth: {token: lab-token}}", &format!("early: sdb://store/old/shop/word\n{pillars}"));
    scratch.write("pillar/top.sls", "base: {'*': [it]}").write("pillar/it.sls", "roles: [web, none]");
    assert_eq!(ask("pillar.item own in"), json!({"own": "only-for-web01", "in": {"role": "for-all-web"}}));
    assert_eq!(ask("config.get early"), "from-the-first-kind");
    assert_eq!(ask("vault.read_secret secret/shop word version=1"), "superseded-word");
    assert_eq!(ask("vault.read_secret secret/shop metadata=True")["metadata"]["version"], 2);
    assert_eq!(ask("vault.read_secret secret/none word default=spare"), "spare");
    ask("sdb.set sdb://store/secret/shop/word replaced-word");
    assert_eq!(ask("sdb.get sdb://store/secret/shop"), json!({"word": "replaced-word", "other": "stays-there"}));
    scratch.call("vault.read_secret secret/shop/../closed").exits(1).says("only dots");
    scratch.write("states/main.sls", "it: {cmd.run: [name: echo {{ salt['vault.read_secret']('secret/shop', 'word') }} {{ pillar.own }}]}");
    scratch.call("state.apply main").exits(0).never_says("replaced-word").never_says("only-for");

    // Each token of this role serves three requests, and each secret takes two.
    configure("{server: {url: 'URL'}, auth: {method: approle, role_id: lab-role, secret_id: lab-secret}}", "");
    scratch.write("states/many.sls", "{% for _ in range(3) %}\n- {{ salt.vault.read_secret('old/shop').word }}\n{% endfor %}");
    assert_eq!(ask("slsutil.renderer salt://many.sls"), json!(["from-the-first-kind"; 3]));
    scratch.call("vault.read_secret secret/closed default=spare").exits(1).says("Vault answered 403");
    configure("{url: 'URL', auth: {token: lab-token}}", pillars);
    daemon.stop();
    assert_ne!(scratch.call("pillar.items").says("`vault`").never_says("lab-token").status, Some(0));
}

#[test]
fn a_web_server_and_the_nodegroups_give_pillar() {
    let (scratch, listener) = (Scratch::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for (status, stream) in ["200 OK", "503 Busy"].into_iter().zip(listener.incoming()) {
            let lines = BufReader::new(stream.as_ref().unwrap()).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let body = json!({"asked": head[0], "is_known": head.iter().any(|it| it.ends_with("Basic YTpi"))}).to_string();
            write!(stream.unwrap(), "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        }
    });
    let settings = format!(
        "grains: {{rack: 'a/../b?c'}}
nodegroups: {{web: 'web*', db: 'db*', racked: 'G@rack:a* and N@web'}}
ext_pillar:
- nodegroups: {{pillar_name: groups}}
- http_json: {{url: 'http://{address}/%s/<rack>', with_grains: True, username: a, password: b, namespace: web}}"
    );
    scratch.write("conf/minion.d/more.conf", &settings);
    let web = json!({"asked": "GET /web01/a%2F..%2Fb%3Fc HTTP/1.1", "is_known": true});
    let pillar = scratch.call("--out json pillar.raw").exits(0).returned();
    assert_eq!(pillar, json!({"groups": ["web", "racked"], "web": web}));
    assert_ne!(scratch.call("pillar.raw").says("503").status, Some(0));
}
