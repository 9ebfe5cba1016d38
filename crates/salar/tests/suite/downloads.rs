//! Sources on the web, served from loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::json;

use crate::scratch::{SALAR, Scratch, is_root};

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
fn an_etag_shows_that_the_cached_copy_is_current() {
    for argument in ["use_etag", "skip_verify"] {
        let (scratch, requests) = managing(&format!("source: '@WEB@/hello', {argument}: True"));
        scratch.call("state.apply main").exits(0);
        scratch.write("root/f", "drifted").call("state.apply main").exits(0);
        assert_eq!(scratch.read("root/f"), "hello");
        assert_eq!(requests(), ["/hello 200", "/hello 304"]);
    }
}

/// Gives one answer to each request, and reports the request in lower case.
fn script(answers: &[&[u8]]) -> (Scratch, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let source = format!("http://{}/hello", listener.local_addr().unwrap());
    let answers: Vec<_> = answers.iter().map(|answer| [b"HTTP/1.1 ", *answer].concat()).collect();
    let (report, requests) = channel();
    std::thread::spawn(move || {
        for (answer, stream) in answers.iter().zip(listener.incoming().map(Result::unwrap)) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = report.send(head.join("\n").to_lowercase());
            let _ = (&stream).write_all(answer);
        }
    });
    let state =
        format!("f: {{file.managed: [name: @ROOT@/f, source: '{source}', skip_verify: True]}}");
    (Scratch::with_main(&state), requests)
}

#[test]
fn skip_verify_follows_its_source() {
    let (scratch, requests) = script(&[
        b"200 -\r\nLast-Modified: monday\r\n\r\none",
        b"304 -\r\n\r\n",
        b"200 -\r\nLast-Modified: friday\r\nDate: friday\r\n\r\ntwo",
        b"200 -\r\nLast-Modified: friday\r\n\r\nthree",
        b"304 -\r\nLast-Modified: monday\r\n\r\n",
        b"200 -\r\n\r\none",
        b"200 -\r\n\r\none",
        b"404 -\r\n\r\n",
    ]);
    for (test, changes, content, conditions) in [
        ("False", true, "one", &[None][..]),
        ("True", false, "one", &[Some("monday")]),
        ("False", true, "two", &[Some("monday")]),
        ("False", true, "three", &[None]),
        ("False", true, "one", &[Some("friday"), None]),
        ("True", false, "one", &[None]),
    ] {
        let state = scratch.call(&format!("state.apply main test={test} --out json")).state("f");
        assert_eq!((&state["result"], state["changes"] != json!({})), (&json!(true), changes));
        assert_eq!(scratch.read("root/f"), content);
        let heads: Vec<_> = requests.try_iter().collect();
        let asked = heads
            .iter()
            .map(|head| head.lines().find_map(|it| it.strip_prefix("if-modified-since: ")));
        assert_eq!(asked.collect::<Vec<_>>(), conditions);
    }
    assert_eq!(scratch.call("state.apply main --out json").state("f")["result"], false);
}

#[test]
fn a_redirect_beyond_ascii_is_followed() {
    let (scratch, requests) = script(&[
        "302 -\r\nLocation: /süß a?é\r\n\r\n".as_bytes(),
        b"302 -\r\nLocation: caf\xe9\r\n\r\n",
        b"200 -\r\n\r\nthere",
    ]);
    scratch.call("state.apply main").exits(0);
    assert_eq!(scratch.read("root/f"), "there");
    let paths: Vec<_> =
        requests.try_iter().map(|head| head.split(' ').nth(1).unwrap().to_owned()).collect();
    assert_eq!(paths, ["/hello", "/s%c3%bc%c3%9f%20a?%c3%a9", "/caf%e9"]);
}

#[test]
fn a_download_that_cannot_fit_leaves_nothing() {
    let unannounced = [&b"200 -\r\n\r\n"[..], &[b'x'; 65 << 10]].concat();
    let (scratch, _) =
        script(&[b"200 -\r\nContent-Length: 1000000000000000000\r\n\r\n", &unannounced]);
    scratch.call("state.apply main").says("does not fit");
    assert!(!scratch.path("root/f").exists() && cached_files(&scratch) == 0);
    if is_root("a small file system") {
        let run = format!(
            "mount -t tmpfs -o size=64k tmpfs var; {SALAR} call -c conf state.apply main; find var -path '*v1/*'"
        );
        scratch.write("run.sh", &run);
        let ran = scratch.finish(scratch.command("unshare", "--mount sh run.sh"));
        ran.says("does not fit").never_says("v1/");
    }
}

#[test]
fn the_first_source_that_is_served_is_taken_with_its_own_hash() {
    let (scratch, requests) = managing(&format!("source: ['@WEB@/gone', '@WEB@/hello': {MD5}]"));
    scratch.call("state.apply main").exits(0);
    assert_eq!(scratch.read("root/f"), "hello");
    assert_eq!(requests(), ["/gone 404", "/hello 200", "/hello 200"]);
}
