//! `publisher_acl` and its blacklist: jobs of users who are not the master's own.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use salar_data::{Map, Value, list, map, pack};

use super::rig::{Fleet, Make};
use crate::scratch::{SALAR, is_root};

fn as_user(fleet: &Fleet, user: &str, line: &str) -> Command {
    fleet.command("setpriv", &format!("--reuid={user} --regid=nogroup --clear-groups {line}"))
}

/// Sends one request to the users' socket as `nobody`, as a program of that user's own could.
fn request(fleet: &Fleet, message: Map) -> String {
    let program = "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); \
        s.sendall(sys.stdin.buffer.read()); sys.stdout.buffer.write(s.recv(65536))";
    let line = format!("/usr/bin/python3 -c '{program}' master/sock/salar-users.v1");
    let mut child = as_user(fleet, "nobody", &line)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (body, mut reply) = (pack::encode(&message.into()).unwrap(), Vec::new());
    child
        .stdin
        .take()
        .unwrap()
        .write_all(&[&(body.len() as u32).to_be_bytes()[..], &body].concat())
        .unwrap();
    child.stdout.take().unwrap().read_to_end(&mut reply).unwrap();
    child.wait().unwrap();
    String::from_utf8_lossy(&reply).into()
}

#[test]
fn a_colleague_runs_only_what_publisher_acl_allows() {
    if !is_root("acting as another user") {
        return;
    }
    let rights = "publisher_acl: {'nob.*': [test.ping, test.sleep, {web: [test.echo, cmd.run]}], bin: ['.*']}\n\
        publisher_acl_blacklist: {users: [bin], modules: [cmd]}\nsudo_acl: True";
    let fleet = Fleet::plan(Make::Salar, rights).with(&["db", "web"]);
    fleet.finish(fleet.command("chmod", "a+x .")).exits(0);
    let copy = fleet.path("salar");
    std::fs::hard_link(SALAR, &copy).or_else(|_| std::fs::copy(SALAR, &copy).map(drop)).unwrap();
    let exec = |user, line: &str| {
        fleet.finish(as_user(
            &fleet,
            user,
            &format!("env SUDO_USER=boss ./salar exec -c master/etc {line}"),
        ))
    };
    exec("nobody", "'*' test.ping").exits(0).says("db:").says("web:");
    exec("nobody", "web test.echo hello").exits(0).says("hello");
    exec("nobody", "-t 0.2 web test.sleep 3").exits(0).says("web is still running");
    let jobs = fleet.runner("jobs.list_jobs search_function=test.echo");
    assert_eq!(jobs.as_object().unwrap().values().next().unwrap()["User"], "nobody");

    exec("nobody", "'*' test.echo hello").exits(1).says("may not call `test.echo`");
    exec("nobody", "web test.echo,grains.items x,").exits(1).says("may not call `grains.items`");
    exec("nobody", "web test.ping --show-secrets").exits(1).says("may not show secrets");
    exec("nobody", "web cmd.run id").exits(1).says("`publisher_acl_blacklist` forbids `cmd.run`");
    let writing = "web test.ping --return rawfile_json --return_kwargs '{filename: @ROOT@/it}'";
    exec("nobody", writing).exits(1).says("may not give options to a returner");
    fleet.write("pillar/top.sls", "base: {web: [it]}").write("pillar/it.sls", "word: Hunter2");
    fleet.exec("web saltutil.refresh_pillar wait=True").exits(0);
    exec("nobody", "-I word:Hunter2 test.ping").exits(0).says("web:");
    for target in ["-I 'word:Hun*'", "-C 'not I@word:Hun*'", "-C 'not J@word:Hun'"] {
        exec("nobody", &format!("{target} test.ping"))
            .exits(1)
            .says("give the exact value")
            .never_says("web:");
    }
    fleet.write("pillar/top.sls", "base: {db: [it]}");
    fleet.exec("'*' saltutil.refresh_pillar wait=True").exits(0);
    for guess in ["Hunter2", "wrong"] {
        exec("nobody", &format!("-I word:{guess} test.echo a")).exits(2).never_says("may not");
    }
    exec("bin", "web test.ping").exits(1).says("forbids the user `bin`");
    exec("daemon", "web test.ping").exits(1).says("gives the user `daemon` no rights");
    fleet.exec("web cmd.run id").exits(1).says("forbids `cmd.run`");
    let with_sudo = |line| {
        let mut command = fleet.program(Make::Salar, "salt", "master", line);
        command.env("SUDO_USER", "nobody");
        fleet.finish(command)
    };
    with_sudo("db test.ping").exits(0);
    with_sudo("db test.echo x").exits(1).says("may not call");

    assert!(
        request(&fleet, map! { "cmd" => "watch", "pattern" => "*" }).contains("needs `@events`")
    );
    let jid = fleet.send("db test.echo private");
    let job = |function, more: Map| {
        more.update(
            &map! { "cmd" => "publish", "tgt" => "db", "fun" => function, "user" => "root" },
        );
        more
    };
    for message in [
        map! { "cmd" => "follow", "jid" => &jid },
        map! { "cmd" => "watch_as_syndic" },
        map! { "cmd" => "fire", "tag" => "deploy", "data" => Value::None },
        map! { "cmd" => "rotate" },
        job("grains.items", map! {}),
        job("saltutil.running", map! { "probe" => true }),
        job("test.ping", map! { "probe" => true }),
        job("saltutil.find_job", map! { "probe" => true, "arg" => list![&jid] }),
        job("test.ping", map! { "relay" => map! { "jid" => "1" } }),
    ] {
        let reply = request(&fleet, message.clone());
        assert!(reply.contains("this user may not"), "{}: {reply}", Value::from(message));
    }
}

#[test]
fn there_is_no_socket_for_users_without_publisher_acl() {
    let fleet = Fleet::of(&[]);
    assert!(!fleet.path("master/sock/salar-users.v1").exists());
}
