//! `http.query`, against a server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::scratch::Scratch;

/// Answers with what it was asked, as JSON. `/late` is unavailable twice.
fn echo_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut tries = 0;
        for mut stream in listener.incoming().map(|stream| BufReader::new(stream.unwrap())) {
            let head: Vec<_> = stream
                .by_ref()
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let length = head
                .iter()
                .find_map(|line| line.strip_prefix("content-length: "))
                .map_or(0, |length| length.parse().unwrap());
            let body = std::io::read_to_string(stream.by_ref().take(length)).unwrap();
            tries += usize::from(head[0].contains("/late"));
            let status = if head[0].contains("/none") {
                404
            } else if head[0].contains("/late") && tries < 3 {
                503
            } else {
                200
            };
            let answer = json!({"head": head, "body": body}).to_string();
            write!(stream.get_mut(), "HTTP/1.1 {status} X\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{answer}", answer.len()).unwrap();
        }
    });
    address
}

#[test]
fn a_query_sends_what_it_is_given_as_text() {
    let (scratch, server) = (Scratch::new(), echo_server());
    let query = |rest: &str| scratch.call(&format!("--out json http.query {server}/{rest}"));
    let answer = query("p?a=1 method=post params='{q: x&y}' data='{k: a b}' username=u password=p decode=True headers=True status=True").returned();
    assert_eq!(
        (&answer["dict"]["head"][0], &answer["dict"]["body"]),
        (&json!("POST /p?a=1&q=x%26y HTTP/1.1"), &json!("k=a+b"))
    );
    assert!(
        answer["dict"]["head"].as_array().unwrap().contains(&json!("authorization: Basic dTpw"))
    );
    assert_eq!(
        (&answer["status"], &answer["headers"]["Content-Type"]),
        (&json!(200), &json!("application/json"))
    );
    assert_eq!(query("none").returned()["error"], "HTTP 404");
    let smuggled = query(r#"p header_dict='{X: "a\r\nInjected: b"}'"#).returned();
    assert!(smuggled["error"].is_string() && smuggled["body"].is_null(), "{smuggled}");
}

#[test]
fn the_states_judge_the_answer_and_wait_for_it() {
    let server = echo_server();
    let scratch = Scratch::with_main(&format!(
        "text: {{http.query: [name: '{server}/a', match: 'GET /[a-c]', match_type: pcre, status: [200, 204]]}}
absent: {{http.query: [name: '{server}/none', status: 404]}}
wrong: {{http.query: [name: '{server}/a', match: other, status: 200]}}
early: {{http.query: [name: '{server}/late', status: 200]}}
late: {{http.wait_for_successful_query: [name: '{server}/late', status: 200, request_interval: 0]}}"
    ));
    let results = |flags| {
        let ran = scratch.call(&format!("--out json state.apply main {flags}"));
        json!(
            ["text", "absent", "wrong", "early", "late"].map(|id| ran.state(id)["result"].clone())
        )
    };
    assert_eq!(results("test=True"), json!([null, null, null, null, null]));
    assert_eq!(results(""), json!([true, true, false, false, true]));
}

#[test]
fn the_waiting_function_asks_until_there_is_no_error() {
    let (scratch, server) = (Scratch::new(), echo_server());
    let line = format!("--out json http.wait_for_successful_query {server}/late status=True");
    assert_eq!(scratch.call(&line).exits(0).returned()["status"], 200);
}
