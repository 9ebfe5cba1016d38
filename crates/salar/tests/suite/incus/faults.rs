//! Against a mock, which gives its answers in order and keeps the requests.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixListener;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::scratch::{Ran, SALAR, Scratch};

fn answer(status: u16, headers: &str, body: Value) -> String {
    let body = body.to_string();
    format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len())
}

fn found(metadata: Value) -> String {
    answer(200, "", json!({"type": "sync", "metadata": metadata}))
}

fn refusal(status: u16, error: &str) -> String {
    answer(status, "", json!({"type": "error", "error": error}))
}

/// Each request's head and body, and how the call ended. All come over one connection, which
/// stays open and silent after the last answer.
fn exchange(answers: Vec<String>, line: &str) -> (Vec<(String, Value)>, Ran) {
    let scratch = Scratch::new();
    let remotes = "remotes: {mirror: {addr: 'https://127.0.0.1:1', protocol: simplestreams}}";
    let patience = if answers.is_empty() { "incus: {timeout: 1}" } else { "" };
    scratch.write("client/config.yml", remotes).write("conf/minion.d/incus.conf", patience);
    let listener = UnixListener::bind(scratch.path("unix.socket")).unwrap();
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        for answer in answers {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).unwrap() > 0 {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
            stream.read_exact(&mut body).unwrap();
            sender.send((head, serde_json::from_slice(&body).unwrap_or_default())).unwrap();
            stream.get_mut().write_all(answer.as_bytes()).unwrap();
            if answer.contains("Connection: close") {
                return;
            }
        }
        let _ = stream.read_to_end(&mut Vec::new());
    });
    let ran = call(&scratch, line);
    (requests.try_iter().collect(), ran)
}

fn call(scratch: &Scratch, line: &str) -> Ran {
    let mut command = scratch.command(SALAR, &format!("call -c conf --out json {line}"));
    command.env("INCUS_DIR", &scratch.base);
    command.envs(["INCUS_CONF", "INCUS_GLOBAL_CONF"].map(|name| (name, scratch.path("client"))));
    scratch.finish(command)
}

#[test]
fn a_server_that_does_not_answer_properly_is_never_taken_for_an_absence() {
    let absent = "state.single incus.absent web";
    call(&Scratch::new(), absent).exits(1).says("cannot talk to Incus at @BASE@/unix.socket");
    exchange(vec![], absent).1.exits(1).says("it was silent for 1s");
    let close = "HTTP/1.1 200 OK\r\nConnection: close\r\n";
    let answers = [
        ("HTTP/1.1 404 Not Found\r\nContent-Length: 2\r\n\r\nno".into(), "is not from the API"),
        ("SSH-2.0\r\n\r\n".into(), "is not HTTP"),
        (format!("{close}Content-Length: 99\r\n\r\n{{"), "closed the connection"),
        (format!("{close}Transfer-Encoding: chunked\r\n\r\nzz\r\n"), "is not HTTP"),
        (refusal(500, "database is locked"), "database is locked"),
    ];
    for (answer, reason) in answers {
        exchange(vec![answer], absent).1.exits(1).says(reason);
    }
}

#[test]
fn an_update_starts_over_when_someone_else_got_there_first() {
    let version = |tag: &str| {
        let body = json!({"type": "sync", "metadata": {"config": {"user.theirs": tag}}});
        answer(200, &format!("Etag: \"{tag}\"\r\n"), body)
    };
    let busy = refusal(500, "Instance is busy running a start operation");
    let stale = refusal(412, "ETag doesn't match");
    let answers =
        vec![version("a"), version("a"), stale, version("b"), busy, version("c"), found(json!({}))];
    let (requests, ran) = exchange(answers, "incus.config_set web user.ours 1");
    ran.exits(0);
    let (head, body) = &requests[6];
    assert!(head.starts_with("PUT ") && head.contains("if-match: \"c\""), "{head}");
    assert_eq!(body["config"], json!({"user.theirs": "c", "user.ours": "1"}));
}

#[test]
fn a_creation_names_its_image_server_and_member_and_outlasts_a_wait() {
    let operation = |code: u16| found(json!({"status_code": code, "err": "no space"}));
    let accepted = answer(202, "", json!({"type": "async", "metadata": {"id": "7"}}));
    let timed_out = refusal(500, "context deadline exceeded");
    let answers = vec![accepted, timed_out, operation(103), operation(103), operation(400)];
    let line = "incus.create web mirror:debian/12 type=virtual-machine target=@big project=p";
    let (requests, ran) = exchange(answers, line);
    ran.exits(1).says("cannot create `web`: Incus answered: no space");
    let (head, body) = &requests[0];
    assert!(head.starts_with("POST /1.0/instances?target=%40big&project=p "), "{head}");
    assert_eq!(body["type"], "virtual-machine");
    assert_eq!(
        body["source"],
        json!({
            "type": "image",
            "mode": "pull",
            "server": "https://127.0.0.1:1",
            "protocol": "simplestreams",
            "alias": "debian/12",
        })
    );
}

#[test]
fn a_network_is_deleted_although_an_interface_vanished_meanwhile() {
    let vanished = refusal(500, "Failed to delete bridge children interfaces: no such device");
    let answers = vec![found(json!({})), vanished, found(json!({}))];
    let (requests, ran) = exchange(answers, "state.single incus.network_absent br0");
    ran.exits(0);
    assert!(requests[2].0.starts_with("DELETE /1.0/networks/br0?"));
}
