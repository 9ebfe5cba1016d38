//! Replies that a real master cannot be made to give at will.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::highstate::{PASSWORD, arguments, resource};
use super::{Module, TOFU};

const LOGIN: &str = r#"200 {"return": [{"token": "t"}]}"#;
const GRAINS: &str = r#"200 {"return": [{"web": {"os": "Debian"}}]}"#;
const SUCCESS: &str =
    r#"200 {"return": [{"web": {"retcode": 0, "ret": {"a_|-b_|-c_|-d": {"result": true}}}}]}"#;
const SILENCE: &str = "";

/// Gives its replies in turn, whatever is asked. Each is a status and a body.
struct Master {
    address: String,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Master {
    fn start(replies: &[&str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let master = Self {
            address: format!("http://{}", listener.local_addr().unwrap()),
            asked: Arc::default(),
        };
        let (asked, replies) =
            (master.asked.clone(), replies.iter().map(|it| it.to_string()).collect::<Vec<_>>());
        std::thread::spawn(move || {
            for (reply, stream) in replies.iter().zip(listener.incoming()) {
                let mut stream = BufReader::new(stream.unwrap());
                let head: Vec<_> = stream
                    .by_ref()
                    .lines()
                    .map(Result::unwrap)
                    .take_while(|it| !it.is_empty())
                    .collect();
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
                stream
                    .read_exact(&mut vec![0; length.map_or(0, |it| it.parse().unwrap())])
                    .unwrap();
                asked.lock().unwrap().push(head[0].split(' ').nth(1).unwrap().into());
                match reply.split_once(' ') {
                    Some((status, body)) => {
                        let head = format!(
                            "HTTP/1.1 {status} X\r\nlocation: /elsewhere\r\ncontent-length: {}",
                            body.len()
                        );
                        write!(stream.get_mut(), "{head}\r\n\r\n{body}").unwrap();
                    }
                    None => drop(stream.read_to_end(&mut Vec::new())),
                }
            }
        });
        master
    }

    fn resource(&self, name: &str, more: &str) -> String {
        resource(name, &[&arguments(&self.address, "web"), more])
    }

    fn runs(&self) -> usize {
        self.asked.lock().unwrap().iter().filter(|path| *path == "/run").count()
    }
}

fn returning(item: &str) -> String {
    format!(r#"200 {{"return": [{item}]}}"#)
}

#[test]
fn a_minion_that_is_not_there_is_tried_three_times() {
    let absences = [
        "{}",
        r#""No minions matched the target. No command was sent, no jid was assigned.""#,
        r#"{"web": false}"#,
        r#"{"web": null}"#,
        r#"{"web": "Minion did not return. [Not connected]"}"#,
        r#"{"web": {"failed": true}}"#,
        r#"{"web": {"ret": false}}"#,
        r#"{"web": {"out": "no_return", "ret": "Minion did not return. [No response]", "retcode": 1}}"#,
    ]
    .map(returning);
    let late = absences
        .iter()
        .map(|it| Master::start(&[LOGIN, it, GRAINS, it, GRAINS, it, GRAINS, SUCCESS]));
    let mut masters: Vec<_> = late.collect();
    let absent = &absences[0];
    masters.push(Master::start(&[
        LOGIN, GRAINS, absent, GRAINS, absent, GRAINS, absent, GRAINS, SUCCESS,
    ]));
    // A master that is starting, a token that expires, an outage, and a minion with no grains yet.
    let bare = returning(r#"{"web": {}}"#);
    masters.push(Master::start(&["503 ", LOGIN, "401 ", LOGIN, "502 ", &bare, GRAINS, SUCCESS]));

    let module = Module::new(TOFU, None);
    let text: String =
        masters.iter().enumerate().map(|(at, it)| it.resource(&format!("r{at}"), "")).collect();
    let ran = module.declare(&text).try_apply();
    ran.exits(1).says("unregistered or offline in each of 3 tries");
    let outcome =
        |(at, it): (usize, &Master)| (it.runs(), !module.stored(&format!("r{at}")).is_null());
    let outcomes: Vec<_> = masters.iter().enumerate().map(outcome).collect();
    assert_eq!(
        outcomes,
        [vec![(3, true); 8], vec![(3, false), (1, true)]].concat(),
        "{}",
        ran.stderr
    );
}

#[test]
fn an_odd_reply_is_an_error() {
    let of_run = |reply: &str| Master::start(&[LOGIN, GRAINS, reply]);
    let of_minion = |answer: &str| of_run(&returning(&format!(r#"{{"web": {answer}}}"#)));
    let cases = [
        (Master::start(&["200 <html>"]), "the reply to /login is not salt-api's"),
        (Master::start(&[&returning(r#"{"token": "a\r\nb"}"#)]), "the login gave no token"),
        (Master::start(&["307 "]), "/login answered with the status 307"),
        (
            Master::start(&[LOGIN, &returning("1, 2")]),
            "/minions: the reply is not what was expected",
        ),
        (of_run("400 <h2>400</h2><p>Client disabled</p>"), "status 400 Client disabled"),
        (of_run(&format!("500 you said {PASSWORD}\x1b")), "you said (sensitive)\u{fffd}"),
        (of_run(&format!("200 {}", "[".repeat(100_000))), "[[[..."),
        (of_run(&returning("17")), "expected 17"),
        (of_minion(r#"{"ret": {}, "retcode": "0"}"#), "'retcode': '0'"),
        (of_minion(r#"{"ret": {"a": 18}, "retcode": 0}"#), "{'a': 18}"),
        (of_minion(r#"{"ret": [], "retcode": 0}"#), "expected []"),
        (of_minion(r#"{"ret": {}, "retcode": 5}"#), "the job ended with the status 5"),
        (of_minion(r#"{"ret": "ERROR: broken", "retcode": 0}"#), "no state ran ERROR: broken"),
        (
            of_minion(r#"{"ret": ["x is running as PID 1"], "retcode": 1}"#),
            "no state ran x is running",
        ),
        (
            of_minion(r#"{"ret": {"a": {"result": null, "comment": ["b", 1]}}, "retcode": 0}"#),
            "a (only tested): b 1",
        ),
    ];
    let module = Module::new(TOFU, None);
    let text: String =
        cases.iter().enumerate().map(|(at, it)| it.0.resource(&format!("r{at}"), "")).collect();
    let ran = module.declare(&text).try_apply();
    assert_eq!(ran.exits(1).stderr.matches("Error:").count(), cases.len(), "{}", ran.stderr);
    for (at, (_, expected)) in cases.iter().enumerate() {
        // The resource's line is quoted between an error's summary and its detail.
        let place = format!("with salar_highstate.r{at},");
        let (summary, rest) =
            ran.stderr.split("Error:").find_map(|it| it.split_once(&place)).unwrap();
        let whole = format!("{summary}{}", rest.split_once('{').unwrap().1.trim());
        assert!(whole.contains(expected), "no {expected:?} in {whole}");
    }
}

#[test]
fn a_request_that_hangs_ends_at_the_deadline_or_with_ctrl_c() {
    let module = Module::new(TOFU, None);
    let ran = module
        .declare(&Master::start(&[SILENCE]).resource("it", "timeout_minutes = 0.01"))
        .try_apply();
    ran.exits(1).says("gave up after 600ms while logging in");

    let master = Master::start(&[LOGIN, GRAINS, SILENCE]);
    let ran = module.declare(&master.resource("it", "")).interrupt(|_| master.runs() == 1);
    ran.exits(1).says("interrupted while running the highstate");
    assert!(module.stored("it").is_null());
}
