//! Sources on the web, served from loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::json;

use crate::scratch::Scratch;

const MD5: &str = "5d41402abc4b2a76b9719d911017c592";

/// Serves `hello` at `/hello` and its hash at `/sums`. Reports each request as `PATH STATUS`.
fn serve() -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (report, requests) = channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            let (status, body) = match path {
                "/hello" if head.iter().any(|line| line.ends_with("\"v1\"")) => {
                    (304, String::new())
                }
                "/hello" => (200, "hello".into()),
                "/sums" => (200, format!("{}  other\n{MD5}  hello\n", "0".repeat(32))),
                _ => (404, String::new()),
            };
            let _ = report.send(format!("{path} {status}"));
            let length = body.len();
            let _ = write!(
                stream,
                "HTTP/1.1 {status} -\r\nETag: \"v1\"\r\nContent-Length: {length}\r\n\r\n{body}"
            );
        }
    });
    (address, requests)
}

fn managing(arguments: &str) -> (Scratch, impl Fn() -> Vec<String> + use<>) {
    let (address, requests) = serve();
    let arguments = arguments.replace("@WEB@", &format!("http://me:hunter2@{address}"));
    let scratch =
        Scratch::with_main(&format!("f: {{file.managed: [name: @ROOT@/f, {arguments}]}}"));
    (scratch, move || requests.try_iter().collect())
}

fn cached_files(scratch: &Scratch) -> usize {
    let entries = salar_host::Host::new().walk(scratch.path("var")).unwrap();
    entries.iter().filter(|entry| entry.name() == "hello").count()
}

#[test]
fn a_file_that_has_the_hash_is_not_downloaded_again() {
    let (scratch, requests) =
        managing("source: '@WEB@/hello', source_hash: '@WEB@/sums', keep_source: False");
    scratch.call("state.apply main").exits(0);
    assert_eq!((scratch.read("root/f").as_str(), cached_files(&scratch)), ("hello", 0));
    assert_eq!(scratch.call("state.apply main --out json").state("f")["changes"], json!({}));
    assert_eq!(requests(), ["/sums 200", "/hello 200", "/sums 200"]);
}

#[test]
fn a_wrong_hash_changes_nothing_and_caches_nothing() {
    for template in ["False", "jinja"] {
        let hash = "1".repeat(32);
        let (scratch, _) = managing(&format!(
            "source: '@WEB@/hello', source_hash: md5={hash}, template: {template}"
        ));
        scratch.write("root/f", "old");
        scratch
            .call("state.apply main --retcode-passthrough")
            .exits(2)
            .says(MD5)
            .never_says("hunter2");
        assert_eq!((scratch.read("root/f").as_str(), cached_files(&scratch)), ("old", 0));
    }
}

#[test]
fn a_download_needs_a_hash() {
    let (scratch, requests) = managing("source: '@WEB@/hello'");
    scratch.call("state.apply main").says("set `source_hash`").never_says("hunter2");
    assert!(requests().is_empty());
}

#[test]
fn an_etag_revalidates_and_skip_verify_trusts_the_cache() {
    for (argument, expected) in
        [("use_etag", &["/hello 200", "/hello 304"][..]), ("skip_verify", &["/hello 200"])]
    {
        let (scratch, requests) = managing(&format!("source: '@WEB@/hello', {argument}: True"));
        scratch.call("state.apply main").exits(0);
        scratch.write("root/f", "drifted").call("state.apply main").exits(0);
        assert_eq!(scratch.read("root/f"), "hello");
        assert_eq!(requests(), expected);
    }
}

#[test]
fn the_first_source_that_is_served_is_taken_with_its_own_hash() {
    let (scratch, requests) = managing(&format!("source: ['@WEB@/gone', '@WEB@/hello': {MD5}]"));
    scratch.call("state.apply main").exits(0);
    assert_eq!(scratch.read("root/f"), "hello");
    assert_eq!(requests(), ["/gone 404", "/hello 200", "/hello 200"]);
}
