//! Each way to name a server and a user. What shows who spoke is whether namespaces may be listed.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{Trial, lab_file};
use crate::lab::VARIABLES;
use crate::scratch::{CONFIGURATION, Ran, SALAR, is_root};

const ADMIN: &str = "kube-system";
const LIMITED: &str = r#"User "limited" cannot list"#;
const ASK: &str = "call -c conf kubernetes.list_resource v1 Namespace";

fn token() -> String {
    std::fs::read_to_string(lab_file("tokens.csv")).unwrap().split(',').next().unwrap().into()
}

fn fill(text: &str) -> String {
    text.replace("@LAB@", &VARIABLES["LAB_KUBE"])
        .replace("@URL@", &VARIABLES["LAB_KUBE_URL"])
        .replace("@TOKEN@", &token())
}

fn ask(trial: &Trial, arguments: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = trial.command(&format!("{ASK} {}", fill(arguments)));
    command.envs(variables.iter().map(|(name, value)| (name, trial.scratch.expand(&fill(value)))));
    let ran = trial.scratch.finish(command);
    ran.never_says(&token());
    ran
}

fn configure(trial: &Trial, text: &str) {
    trial.write("conf/minion", &format!("{CONFIGURATION}{}", fill(text)));
}

#[test]
fn a_kubeconfig_gives_its_current_or_a_named_context() {
    let Some(trial) = Trial::bare() else { return };
    std::fs::copy(lab_file("ca.crt"), trial.scratch.path("conf/ca.crt")).unwrap();
    trial.write("conf/token", &format!("{}\n", token()));
    trial.write("conf/servers", &fill("clusters:
- {name: lab, cluster: {server: '@URL@', certificate-authority: ca.crt}}
- {name: named, cluster: {server: '@URL@', certificate-authority: ca.crt, tls-server-name: api.lab.test}}
- {name: misnamed, cluster: {server: '@URL@', certificate-authority: ca.crt, tls-server-name: other.test}}
- {name: unchecked, cluster: {server: '@URL@', insecure-skip-tls-verify: true}}"));
    trial.write("conf/users", &fill("current-context: admin
users:
- {name: admin, user: {client-certificate: '@LAB@/admin.crt', client-key: '@LAB@/admin.key'}}
- {name: file, user: {tokenFile: token}}
- {name: actor, user: {client-certificate: '@LAB@/admin.crt', client-key: '@LAB@/admin.key', as: limited}}
contexts:
- {name: admin, context: {cluster: lab, user: admin}}
- {name: file, context: {cluster: named, user: file}}
- {name: actor, context: {cluster: unchecked, user: actor}}
- {name: misnamed, context: {cluster: misnamed, user: admin}}"));
    let files = [("KUBECONFIG", "@BASE@/none:@BASE@/conf/users:@BASE@/conf/servers")];
    for (arguments, answer) in [
        ("", ADMIN),
        ("context=file", LIMITED),
        ("context=actor", LIMITED),
        ("context=misnamed", "not valid for name"),
        ("context=admni", "did you mean `admin`?"),
        ("api_key=@TOKEN@", LIMITED),
        ("kubeconfig=@LAB@/limited.kubeconfig", LIMITED),
        ("kubeconfig=@BASE@/none", "the kubeconfig @BASE@/none does not exist"),
        ("kubeconfig=a host=b", "`kubeconfig` and `host` each name a server"),
        ("api_key=a username=b", "`api_key` and `username` each name a user"),
        ("kubeconfg=a", "did you mean `kubeconfig`?"),
    ] {
        ask(&trial, arguments, &files).says(answer);
    }
    let encoded =
        salar_data::base64::encode(&std::fs::read(lab_file("limited.kubeconfig")).unwrap());
    ask(&trial, &format!("kubeconfig-data={encoded}"), &files).says(LIMITED);
    ask(&trial, "", &[]).exits(1).says("no Kubernetes cluster is configured");
}

#[test]
fn a_host_takes_a_token_or_a_certificate() {
    let Some(trial) = Trial::bare() else { return };
    for (arguments, answer) in [
        ("ca_cert=@LAB@/ca.crt api_key=@TOKEN@", LIMITED),
        ("ca_cert=@LAB@/ca.crt client_cert=@LAB@/admin.crt client_key=@LAB@/admin.key", ADMIN),
        ("verify_ssl=False api_key=@TOKEN@", LIMITED),
        ("ca_cert=@LAB@/accounts.crt api_key=@TOKEN@", "set `ca_cert` to the cluster's authority"),
        ("ca_cert=@LAB@/ca.crt api_key=wrong", "does not accept the credentials"),
        (
            "ca_cert=@LAB@/ca.crt client_cert=@LAB@/admin.crt",
            "the client key is not an unencrypted key",
        ),
        ("ca_cert=@LAB@/tokens.csv", "holds no certificate"),
    ] {
        ask(&trial, &format!("host=@URL@ {arguments}"), &[]).says(answer);
    }
    ask(
        &trial,
        "",
        &[
            ("K8S_AUTH_HOST", "@URL@"),
            ("K8S_AUTH_API_KEY", "@TOKEN@"),
            ("K8S_AUTH_VERIFY_SSL", "false"),
        ],
    )
    .says(LIMITED);
    assert_eq!(trial.returns("ping"), true);
    assert_eq!(trial.call("ping api_key=wrong").says("does not accept").returned(), false);
}

#[test]
fn arguments_beat_named_clusters_the_environment_configuration_and_pillar() {
    let Some(trial) = Trial::bare() else { return };
    let (admin, limited) =
        ([("KUBECONFIG", "@LAB@/admin.kubeconfig")], [("KUBECONFIG", "@LAB@/limited.kubeconfig")]);
    trial.write("pillar/top.sls", "base: {'*': [kube]}");
    trial.write(
        "pillar/kube.sls",
        &fill(
            "kubernetes.kubeconfig: '@LAB@/limited.kubeconfig'
kubernetes.clusters:
  small: {host: '@URL@', api_key: '@TOKEN@', ca_cert: '@LAB@/ca.crt'}
  typo: {kubeconfg: x}",
        ),
    );
    ask(&trial, "", &[]).says(LIMITED);
    configure(&trial, "kubernetes.kubeconfig: '@LAB@/admin.kubeconfig'");
    ask(&trial, "", &[]).says(ADMIN);
    ask(&trial, "", &limited).says(LIMITED);
    ask(&trial, "cluster=small", &admin).says(LIMITED);
    ask(&trial, "cluster=big", &admin)
        .exits(1)
        .says("there is no cluster `big`: `kubernetes.clusters` has `small`, `typo`");
    ask(&trial, "cluster=typo", &admin).exits(1).says("unknown setting `kubeconfg`");
    assert_eq!(trial.returns("list_clusters"), json!(["default", "small", "typo"]));

    // The configured context outlives a stray KUBECONFIG, and a configured token stays with its own server.
    configure(&trial, "kubernetes.kubeconfig: x\nkubernetes.context: production");
    ask(&trial, "", &admin).says("has no context `production`");
    trial.write("pillar/kube.sls", "");
    configure(&trial, "kubernetes.host: 'https://127.0.0.1:1'\nkubernetes.api_key: '@TOKEN@'");
    ask(&trial, "host=@URL@ verify_ssl=False", &[]).says("system:anonymous");
    trial.write(
        "pillar/kube.sls",
        &fill("kubernetes.host: 'https://127.0.0.1:1'\nkubernetes.api_key: '@TOKEN@'"),
    );
    configure(&trial, "kubernetes.host: '@URL@'\nkubernetes.verify_ssl: False");
    ask(&trial, "", &[]).says("system:anonymous");

    let tree = fill(
        "a: {kubernetes.namespace_present: [name: limited, kubeconfig: '@LAB@/admin.kubeconfig']}
b: {kubernetes.namespace_present: [name: @N@, kubeconfig: '@LAB@/limited.kubeconfig']}",
    );
    let ran = trial.apply(&tree, "test=True");
    assert_eq!([&ran.state("a")["result"], &ran.state("b")["result"]], [true, false]);
}

#[test]
fn a_plugin_runs_once_for_a_whole_run_and_again_when_it_must() {
    let Some(trial) = Trial::bare() else { return };
    let pem = |name| json!(std::fs::read_to_string(lab_file(name)).unwrap());
    trial.write("conf/plugin", "#!/bin/sh\necho \"$KUBERNETES_EXEC_INFO $1 $WHO\" >>@BASE@/runs\ncat @BASE@/answer\nmv @BASE@/next @BASE@/answer 2>&- || true\n");
    std::fs::set_permissions(trial.scratch.path("conf/plugin"), PermissionsExt::from_mode(0o755))
        .unwrap();
    trial.write("conf/config", &fill("current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: '@URL@', certificate-authority: '@LAB@/ca.crt'}}]
users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin, args: [a b], env: [{name: WHO, value: me}]}}}]"));
    configure(&trial, "kubernetes.kubeconfig: '@BASE@/conf/config'");
    let states: String = (0..3)
        .map(|n| format!("s{n}: {{kubernetes.configmap_absent: [namespace: limited]}}\n"))
        .collect();
    trial.write("states/main.sls", &states);
    let runs = |answers: &[serde_json::Value]| {
        trial.write("runs", "");
        answers
            .iter()
            .zip(["answer", "next"])
            .for_each(|(status, file)| trial.write(file, &json!({"status": status}).to_string()));
        trial.scratch.call("state.apply main").exits(0);
        trial.scratch.read("runs").lines().count()
    };
    let good = json!({"token": token()});
    assert_eq!(runs(std::slice::from_ref(&good)), 1);
    assert!(trial.scratch.read("runs").ends_with("\"spec\": {\"interactive\": false}} a b me\n"));
    assert_eq!(
        runs(&[
            json!({"clientCertificateData": pem("admin.crt"), "clientKeyData": pem("admin.key")})
        ]),
        1
    );
    assert_eq!(runs(&[json!({"token": "revoked"}), good.clone()]), 2);
    assert_eq!(
        runs(&[json!({"token": token(), "expirationTimestamp": "2001-01-01T00:00:00Z"}), good]),
        2
    );
    ask(&trial, "host=@URL@ ca_cert=@LAB@/ca.crt exec='{command: @BASE@/conf/plugin}'", &[])
        .says(LIMITED);
    trial.write("answer", &token());
    ask(&trial, "", &[]).says("printed no ExecCredential");
    ask(&trial, "exec='{command: no-such-plugin, install_hint: get it}'", &[])
        .says("the credential plugin `no-such-plugin`")
        .says("get it");
}

#[test]
fn a_pod_uses_its_service_account() {
    let Some(trial) = Trial::new().filter(|_| is_root("a private /var/run")) else { return };
    trial.kubectl("create serviceaccount robot").exits(0);
    trial.write("token", &trial.kubectl("create token robot").exits(0).stdout);
    let folder = "/var/run/secrets/kubernetes.io/serviceaccount";
    let script = format!(
        "mount -t tmpfs pod /var/run; mkdir -p {folder}; cp token {} {folder}; exec {SALAR} {ASK}",
        lab_file("ca.crt")
    );
    let mut command = trial.scratch.command("unshare", &format!("--mount sh -ec '{script}'"));
    command
        .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        .env("KUBERNETES_SERVICE_PORT", VARIABLES["LAB_KUBE_URL"].rsplit(':').next().unwrap());
    trial
        .abbreviate(trial.scratch.finish(command))
        .says(r#"User "system:serviceaccount:@NS@:robot" cannot list"#);
}

#[test]
fn a_proxy_is_used_when_it_is_set_and_not_for_loopback_by_the_environment() {
    let Some(trial) = Trial::bare() else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("http://{}", listener.local_addr().unwrap());
    let lab = VARIABLES["LAB_KUBE_URL"].trim_start_matches("https://");
    let admin = "kubeconfig=@LAB@/admin.kubeconfig";
    ask(&trial, admin, &[("HTTPS_PROXY", &proxy)]).says(ADMIN);
    ask(&trial, &format!("{admin} proxy={proxy} no_proxy=127.0.0.1"), &[]).says(ADMIN);
    let relay = std::thread::spawn(move || {
        let mut client = listener.accept().unwrap().0;
        let head: Vec<_> = BufReader::new(&client)
            .lines()
            .map(Result::unwrap)
            .take_while(|it| !it.is_empty())
            .collect();
        let mut server = TcpStream::connect(lab).unwrap();
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        let _ = std::io::copy(&mut client, &mut server);
        head
    });
    ask(&trial, &format!("{admin} proxy={proxy}"), &[]).says(ADMIN);
    assert_eq!(relay.join().unwrap()[0], format!("CONNECT {lab} HTTP/1.1"));
}
