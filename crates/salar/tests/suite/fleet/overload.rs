//! A master with more work than it can do at once, and one that does very much.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use salar_config::{Config, Overrides, ProcessSettings, Role};
use salar_data::{Args, map, pack};
use salar_fleet::client::{Client, Order};
use salar_fleet::job::{Target, Work};
use salar_fleet::wire::{Address, Requester};

use super::rig::{Fleet, Make};
use super::stranger::Stranger;
use crate::lab::eventually;

fn client(fleet: &Fleet) -> Client {
    let folder = Overrides::new().set(ProcessSettings::SOCK_DIR, fleet.path("master/sock"));
    Client::connect(&Config::new(Role::Master, &folder).unwrap()).unwrap()
}

fn echo(id: &str, text: &str) -> Order {
    Order::new(Target::new(id, "glob").unwrap(), Work::one("test.echo", Args::new().arg(text)))
}

/// Subscribes to the master's jobs by hand, so that the test decides when they are read.
fn subscribe(fleet: &Fleet) -> TcpStream {
    let settings = fleet.read("master/etc/master");
    let port = settings.lines().find_map(|line| line.strip_prefix("publish_port: ")).unwrap();
    let mut greeting = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL".to_vec();
    greeting.resize(64, 0);
    greeting.extend(b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03SUB");
    let mut stream = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.write_all(&greeting).unwrap();
    let mut head = [0; 66];
    stream.read_exact(&mut head).unwrap();
    stream.read_exact(&mut vec![0; head[65].into()]).unwrap();
    stream.write_all(b"\0\x01\x01").unwrap();
    let mut client = client(fleet);
    stream.set_nonblocking(true).unwrap();
    eventually("the subscription holds", || {
        client.publish(&echo("odd", "")).unwrap();
        stream.peek(&mut [0]).is_ok()
    });
    stream.set_nonblocking(false).unwrap();
    stream
}

/// Reads jobs until so many large ones have come.
fn read_large_jobs(mut stream: &TcpStream, mut count: usize) {
    while count > 0 {
        let mut head = [0; 9];
        assert!(stream.read_exact(&mut head).is_ok(), "{count} jobs were lost");
        let size = u64::from_be_bytes(head[1..].try_into().unwrap());
        std::io::copy(&mut stream.take(size), &mut std::io::sink()).unwrap();
        count -= usize::from(size > 100_000);
    }
}

#[test]
fn jobs_wait_for_a_minion_that_reads_slowly() {
    const JOBS: usize = 60;
    let fleet = Fleet::plan(Make::Salar, "pub_hwm: 2\njob_cache: False").with(&[]);
    Stranger::signed_in(&fleet, "odd");
    let (stream, order) = (subscribe(&fleet), echo("odd", &"x ".repeat(100_000)));
    let sent = || fleet.log("master").matches("a job was published").count();
    std::thread::scope(|scope| {
        let (mut client, mut before) = (client(&fleet), sent());
        let sender =
            scope.spawn(move || (0..JOBS).for_each(|_| drop(client.publish(&order).unwrap())));
        eventually("the master stands still", || {
            std::thread::sleep(Duration::from_secs(2));
            std::mem::replace(&mut before, sent()) == before
        });
        assert!(!sender.is_finished());
        read_large_jobs(&stream, JOBS);
    });
}

#[test]
#[ignore = "dev/test full runs it"]
fn a_minion_that_has_stopped_reading_holds_up_jobs_only_once() {
    let fleet = Fleet::plan(Make::Salar, "pub_hwm: 2\njob_cache: False").with(&["a"]);
    Stranger::signed_in(&fleet, "odd");
    let (_stream, order, mut client) =
        (subscribe(&fleet), echo("odd", &"x ".repeat(100_000)), client(&fleet));
    (0..60).for_each(|_| drop(client.publish(&order).unwrap()));
    assert_eq!(fleet.log("master").matches("has stopped reading").count(), 1);
    assert_eq!(fleet.pinged("a"), "a");
}

#[test]
fn a_reactor_that_is_behind_loses_no_event() {
    const EVENTS: usize = 40;
    let settings =
        "reactor: [{note: [@BASE@/note.sls]}]\nreactor_worker_threads: 1\nreactor_worker_hwm: 1";
    let fleet = Fleet::plan(Make::Salar, settings);
    let command =
        "while [ -e @BASE@/states -a ! -e @BASE@/go ]; do sleep 0.1; done; echo >>@ROOT@/count";
    fleet.write(
        "note.sls",
        &format!(
            "note: {{runner.state.orchestrate_single: [args: {{fun: cmd.run, name: '{command}'}}]}}"
        ),
    );
    let fleet = fleet.with(&[]);
    let odd = Stranger::signed_in(&fleet, "odd");
    for _ in 0..EVENTS {
        assert!(
            odd.ask(map! { "cmd" => "_minion_event", "tag" => "note", "data" => 1 }).is_truthy()
        );
    }
    fleet.write("root/count", "").write("go", "");
    eventually("every reaction has run", || fleet.read("root/count").len() == EVENTS);
}

#[test]
fn more_commands_at_once_than_workers_all_get_their_returns() {
    let fleet = Fleet::plan(Make::Salar, "worker_threads: 1\npub_hwm: 2").with(&["a", "b"]);
    std::thread::scope(|scope| {
        for number in 0..30 {
            let fleet = &fleet;
            scope.spawn(move || {
                let returns = fleet.ask(&format!("'*' test.echo n{number}"));
                assert!(
                    returns["a"] == format!("n{number}") && returns["b"] == returns["a"],
                    "{returns}"
                );
            });
        }
    });
}

#[test]
#[ignore = "dev/test full runs it"]
fn memory_is_flat_over_100_000_jobs() {
    let mut fleet = Fleet::plan(Make::Salar, "");
    let command = fleet.program(Make::Salar, "salt-master", "master", "");
    fleet
        .daemons
        .insert("master".into(), super::rig::Daemon::start(command, fleet.path("master/log")));
    fleet.await_file("master/sock/salar/master.v1");
    let status = format!("/proc/{}/status", fleet.daemons["master"].0.id());
    let resident = || -> usize {
        // The master hands free memory back once a second.
        std::thread::sleep(Duration::from_secs(2));
        let status = std::fs::read_to_string(&status).unwrap();
        let line = status.lines().find(|line| line.starts_with("RssAnon:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    let (odd, mut client) = (Stranger::signed_in(&fleet, "odd"), client(&fleet));
    let mut line = Requester::new(Address { host: "127.0.0.1".into(), port: fleet.port }, false);
    let mut run = |count: usize| {
        let (order, mut jid) = (echo("odd", "text"), String::new());
        for _ in 0..count {
            jid = client.publish(&order).unwrap().jid.unwrap();
            let (envelope, _) =
                odd.seal(&map! { "cmd" => "_return", "jid" => &jid, "return" => "text" });
            line.exchange(&pack::encode(&envelope.into()).unwrap(), Duration::from_secs(60))
                .unwrap();
        }
        assert_eq!(fleet.await_return(&jid, "odd"), "text");
        resident()
    };
    let (early, late) = (run(5000), run(95_000));
    writeln!(
        std::io::stderr(),
        "the master has {early} KiB after 5,000 jobs, and {late} KiB after 100,000"
    )
    .unwrap();
    // The nonces of the last 20 minutes take up to 20 bytes each.
    assert!(late < early + 4096, "{early} KiB grew to {late} KiB");
}
