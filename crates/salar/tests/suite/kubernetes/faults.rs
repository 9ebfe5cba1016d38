//! A mock server, for answers that the real one cannot be made to give and for counting requests.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{config_map, mentions};
use crate::scratch::{CONFIGURATION, Scratch};

struct Mock {
    scratch: Scratch,
    /// The method, the target and any credentials of each request.
    requests: Arc<Mutex<Vec<String>>>,
}

/// A status, with any headers after it, and a body. With no status, the connection is cut.
type Answer = (&'static str, Value);

impl Mock {
    /// `answer` gets a request and how many like it came before. Discovery of `v1` is built in.
    fn new(answer: fn(&str, usize) -> Answer) -> Self {
        let (listener, scratch) = (TcpListener::bind("127.0.0.1:0").unwrap(), Scratch::new());
        scratch.write(
            "conf/minion",
            &format!("{CONFIGURATION}kubernetes.host: http://{}", listener.local_addr().unwrap()),
        );
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let log = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(|stream| BufReader::new(stream.unwrap())) {
                let head: Vec<_> = stream
                    .by_ref()
                    .lines()
                    .map(Result::unwrap)
                    .take_while(|it| !it.is_empty())
                    .collect();
                let length =
                    head.iter().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
                std::io::read_to_string(stream.by_ref().take(length.unwrap_or(0))).unwrap();
                let user = head.iter().find_map(|it| it.strip_prefix("authorization:"));
                let request = &*head[0].replace(" HTTP/1.1", user.unwrap_or_default());
                let mut log = log.lock().unwrap();
                let kinds = json!([{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}, {"name": "secrets", "kind": "Secret", "namespaced": true}]);
                let (status, body) = match request {
                    "GET /api/v1" => ("200 OK", json!({"resources": kinds})),
                    _ => answer(request, log.iter().filter(|it| *it == request).count()),
                };
                log.push(request.into());
                if status.is_empty() {
                    continue;
                }
                let body = body.to_string();
                write!(
                    stream.get_mut(),
                    "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                    body.len()
                )
                .unwrap();
            }
        });
        Self { scratch, requests }
    }

    fn count(&self, start: &str) -> usize {
        self.requests.lock().unwrap().iter().filter(|it| it.starts_with(start)).count()
    }

    fn present(&self, manifests: &str, arguments: &str) -> crate::scratch::Ran {
        self.scratch.write("states/objects.yaml", manifests);
        self.scratch.write("states/main.sls", &format!("it: {{kubernetes.manifest_present: [source: 'salt://objects.yaml', namespace: n, {arguments}]}}"));
        self.scratch.call("--out json state.apply main")
    }
}

#[test]
fn a_cut_connection_and_a_passing_fault_are_sat_out() {
    let mock = Mock::new(|request, earlier| {
        let object = |ready| json!({"metadata": {"name": "it"}, "status": {"conditions": [{"type": "Ready", "status": ready}]}});
        match (request.starts_with("PATCH"), earlier) {
            (true, 0) | (false, 0 | 3..9) => ("", json!({})),
            (true, 1) => ("504 Gateway Timeout\r\nretry-after: 0", json!({})),
            (true, _) => ("201 Created", object("False")),
            (false, 1) => ("500 Internal Server Error\r\nretry-after: 0", json!({})),
            (false, 2) => absent(),
            (false, _) => ("200 OK", object("True")),
        }
    });
    mock.present(&config_map("it", ""), "wait: True").exits(0);
    assert_eq!(mock.count("GET /api/v1/namespaces/n/configmaps/it"), 10);
}

fn absent() -> Answer {
    ("404 Not Found", json!({"details": {"name": "it"}}))
}

#[test]
fn a_busy_server_is_asked_again() {
    let mock = Mock::new(|request, before| match before {
        _ if request.starts_with("GET") => absent(),
        0 => ("429 Too Many Requests\r\nretry-after: 0", json!({})),
        1 => ("503 Service Unavailable", json!("")),
        _ => ("201 Created", json!({})),
    });
    mock.present(&config_map("a", ""), "").exits(0);
    assert_eq!(mock.count("PATCH"), 3);
}

#[test]
fn retries_end_at_the_deadline_and_are_not_repeated_for_each_object() {
    let mock = Mock::new(|request, _| match request {
        _ if request.starts_with("GET") => ("200 OK", json!({"items": []})),
        _ => ("503 Service Unavailable", json!({"message": "etcd is away"})),
    });
    let state = mock
        .present(
            &(0..100).map(|n| config_map(&format!("c{n}"), "")).collect::<String>(),
            "retry_timeout: 0.2",
        )
        .state("it");
    mentions(&state, "the server answered 503: etcd is away");
    mentions(&state, "and 80 more failures");
    assert!((2..100).contains(&mock.count("PATCH")), "{}", mock.count("PATCH"));

    let mock = Mock::new(|_, _| ("429 Too Many Requests\r\nretry-after: 3600", json!({})));
    mock.scratch.call("kubernetes.get_object v1 ConfigMap a n").exits(1).says("gave up after");
    assert_eq!(mock.count("GET /api/v1/"), 1);
    let mock = Mock::new(|_, _| ("500 Internal Server Error", json!({"message": "broken"})));
    mock.scratch
        .call("kubernetes.get_object v1 ConfigMap a n")
        .exits(1)
        .says("answered 500: broken");
    assert_eq!(mock.count("GET /api/v1/"), 1);
}

#[test]
fn discovery_is_asked_once_until_the_caches_are_dropped() {
    let mock = Mock::new(|_, _| absent());
    let tree = "{% do salt.kubernetes.get_object('v1', 'ConfigMap', 'a?b c', 'n') %}
a: kubernetes.configmap_absent
b: kubernetes.secret_absent\n";
    let discoveries = |tree: &str| {
        mock.requests.lock().unwrap().clear();
        mock.scratch.write("states/main.sls", tree).call("state.apply main").exits(0);
        mock.count("GET /api/v1") - mock.count("GET /api/v1/")
    };
    assert_eq!(discoveries(tree), 1);
    assert_eq!(mock.count("GET /api/v1/namespaces/n/configmaps/a%3Fb%20c"), 1);
    assert_eq!(discoveries(&format!("{tree}{{% do salt.kubernetes.invalidate_caches() %}}")), 2);
}

#[test]
fn an_old_server_s_groups_are_searched_one_by_one() {
    let mock = Mock::new(|request, _| {
        let kinds = |kinds: &[&str]| {
            kinds.iter().map(|it| json!({"name": it.to_lowercase(), "kind": it})).collect::<Value>()
        };
        let groups = ["down.test/v1", "a.test/v1", "b.test/v1"]
            .map(|it| json!({"versions": [{"groupVersion": it}]}));
        match request {
            "GET /apis" => ("200 OK", json!({"groups": groups})),
            "GET /apis/a.test/v1" => ("200 OK", json!({"resources": kinds(&["Both", "Sole"])})),
            "GET /apis/b.test/v1" => ("200 OK", json!({"resources": kinds(&["Both"])})),
            "GET /apis/a.test/v1/sole/x" => ("200 OK", json!({"found": "yes"})),
            _ => ("503 Service Unavailable", json!({})),
        }
    });
    mock.scratch.call("kubernetes.get_object kind=Sole name=x").exits(0).says("found");
    mock.scratch
        .call("kubernetes.get_object kind=Both name=x")
        .exits(1)
        .says("is in `a.test/v1` and in `b.test/v1`");
}

#[test]
fn a_list_whose_pages_expire_starts_again() {
    let mock = Mock::new(|request, before| match (request.ends_with("continue=a%2Bb"), before) {
        (false, _) => ("200 OK", json!({"metadata": {"continue": "a+b"}, "items": [{"n": 1}]})),
        (true, 0) => ("410 Gone", json!({})),
        (true, _) => ("200 OK", json!({"metadata": {"continue": ""}, "items": [{"n": 2}]})),
    });
    let found = mock.scratch.call("--out json kubernetes.list_resource v1 ConfigMap").returned();
    assert_eq!(json!([found[0]["n"], found[1]["n"], found[2]]), json!([1, 2, null]));
}

#[test]
fn a_webhook_that_quotes_a_secret_is_masked() {
    let mock = Mock::new(|request, _| match request {
        _ if request.starts_with("GET") => absent(),
        _ => (
            "400 Bad Request\r\nwarning: 299 - \"hunter2 is weak\"",
            json!({"message": "denied: aHVudGVyMg== (hunter2)"}),
        ),
    });
    let ran = mock.present(
        "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {k: hunter2}}",
        "",
    );
    ran.says("denied: ")
        .says("Kubernetes warns: ")
        .says(" is weak")
        .never_says("hunter")
        .never_says("aHVudGVy");
}

#[test]
fn a_password_and_a_token_s_prefix_are_sent() {
    let mock = Mock::new(|_, _| ("200 OK", json!({})));
    mock.scratch.call("kubernetes.ping username=u password=p").exits(0);
    mock.scratch.call("kubernetes.ping api_key=k api_key_prefix=Token").exits(0);
    assert_eq!(*mock.requests.lock().unwrap(), ["GET /api Basic dTpw", "GET /api Token k"]);
}

#[test]
fn a_server_that_knows_no_path_does_not_make_an_object_absent() {
    let mock = Mock::new(|_, _| ("404 Not Found", json!("")));
    mock.scratch.call("state.single kubernetes.cluster_role_binding_absent it").exits(1);
}
