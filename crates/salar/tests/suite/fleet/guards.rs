//! The checks that a master makes of what it is sent.

use salar_data::pack;
use salar_data::{Map, Value, list, map};
use salar_fleet::wire::{Digest, PublicKey};
use serde_json::json;

use super::rig::{Fleet, Make};
use super::stranger::{Stranger, bytes, now};

const REFUSED: &str = "bad load";

#[test]
fn only_listed_commands_are_answered() {
    let fleet = Fleet::of(&["good"]);
    let stranger = Stranger::signed_in(&fleet, "odd");
    let job = |command| map! { "cmd" => command, "tgt" => "good", "fun" => "cmd.run", "arg" => list![fleet.expand("touch @ROOT@/ran")] };
    for command in [
        "publish",
        "runner",
        "wheel",
        "mk_token",
        "_prep_auth_info",
        "_send_pub",
        "_pillar",
        "_file_envs",
    ] {
        assert_eq!(
            stranger.send(&map! { "enc" => "clear", "version" => 3, "load" => job(command) }),
            REFUSED,
            "{command}"
        );
    }
    for command in ["minion_pub", "minion_runner", "_file_recv", "_syndic_return"] {
        let reply = stranger.ask(job(command));
        assert!(!reply.is_truthy() || reply.get("error").is_some(), "{command}: {reply}");
    }
    for command in ["publish", "_auth", "rotate"] {
        assert_eq!(stranger.ask(job(command)).to_string(), "{}", "{command}");
    }
    assert_eq!(fleet.pinged("good"), "good");
    assert!(!fleet.path("root/ran").exists());
}

#[test]
fn no_path_leads_outside_the_roots() {
    let fleet = Fleet::plan(
        Make::Salar,
        "file_roots: {base: [@BASE@/states], __env__: [@BASE@/envs/__env__]}\nfileserver_followsymlinks: False",
    );
    fleet.write("secret/key", "hidden").write("states/open", "plain").write("envs/dev/open", "dev");
    for (link, target) in [("file", "secret/key"), ("folder", "secret"), ("inner", "states/open")] {
        std::os::unix::fs::symlink(fleet.path(target), fleet.path("states").join(link)).unwrap();
    }
    let fleet = fleet.with(&[]);
    let stranger = Stranger::signed_in(&fleet, "odd");
    let ask = |command, saltenv, path: &str| {
        stranger
            .ask(map! { "cmd" => command, "saltenv" => saltenv, "path" => path, "prefix" => path })
            .to_string()
    };
    assert!(
        ask("_serve_file", "base", "inner").contains("plain")
            && ask("_serve_file", "dev", "open").contains("dev")
    );
    let absolute = fleet.expand("@BASE@/secret/key");
    for (saltenv, path) in [
        ("base", "../secret/key"),
        ("base", &absolute),
        ("base", "file"),
        ("base", "folder/key"),
        ("../secret", "key"),
        ("..", "secret/key"),
        ("base", "open\0"),
    ] {
        assert!(!ask("_serve_file", saltenv, path).contains("hidden"), "{path}");
        assert_eq!(ask("_file_hash", saltenv, path), "", "{path}");
    }
    assert_eq!(ask("_file_list", "base", ""), "['file', 'folder', 'inner', 'open']");
    for (saltenv, prefix) in
        [("base", "../secret/"), ("base", "../secret/k"), ("base", "folder/k"), ("../secret", "")]
    {
        assert!(!ask("_file_list", saltenv, prefix).contains("key"), "{prefix}");
    }
    for id in ["../minions/x", "a/b", "..", "", "a\0", "a\nb"] {
        assert_eq!(Stranger::new(&fleet, id).knock(), Some(false.into()), "{id:?}");
    }
    assert_eq!(fleet.key("-l accepted").stdout, "Accepted Keys:\nodd\n");
    let returned = stranger.ask(map! { "cmd" => "_return", "jid" => "../../x", "return" => 1 });
    assert!(returned.get("refused").is_some());
}

#[test]
fn a_minion_gets_only_its_own_pillar() {
    let fleet = Fleet::plan(Make::Salar, "");
    fleet.write(
        "pillar/top.sls",
        "base: {'*': [all], 'db*': [db], 'not odd': [db], broken: [broken]}",
    );
    fleet
        .write("pillar/all.sls", "me: {{ grains.id }}")
        .write("pillar/db.sls", "password: hunter2");
    fleet.write("pillar/broken.sls", "password: hunter2\n  wrong: [");
    let fleet = fleet.with(&["db1"]);
    let stranger = Stranger::signed_in(&fleet, "odd");
    assert_eq!(
        stranger.pillar(map! { "grains" => map! { "id" => "db1" } }).to_string(),
        "{'me': 'odd'}"
    );
    assert_eq!(stranger.pillar(map! { "id" => "db1" }), REFUSED);
    let (envelope, _) = stranger.seal(&map! { "cmd" => "_pillar", "id" => "db1" });
    envelope.insert("id", "db1");
    assert_eq!(stranger.send(&envelope), REFUSED);

    // Nor through a resource, whose id is only its manager's word.
    stranger.ask(map! { "cmd" => "_register_resources", "resources" => map! { "dummy" => list!["db1", "db2"] } });
    assert!(stranger.pillar(map! { "resource_id" => "db1" }).get("_errors").is_some());
    assert_eq!(stranger.pillar(map! { "resource_id" => "db2" }).to_string(), "{'me': 'db2'}");

    // Nor by guessing it through the mine.
    fleet.exec("db1 mine.send test.ping").exits(0);
    let guess = |pattern| {
        stranger.ask(map! { "cmd" => "_mine_get", "tgt" => pattern, "tgt_type" => "compound", "fun" => "test.ping" }).to_string()
    };
    assert_eq!(
        ["I@password:hunter2", "I@password:h*", "J@password:h.*"].map(guess),
        ["{'db1': True}", "{}", "{}"]
    );

    let on_demand =
        stranger.pillar(map! { "ext" => map! { "cmd_yaml" => fleet.expand("touch @ROOT@/ran") } });
    assert!(on_demand.get("_errors").is_some() && !fleet.path("root/ran").exists());
    assert!(stranger.pillar(map! { "pillarenv" => "../x" }).get("_errors").is_some());
    let broken = Stranger::signed_in(&fleet, "broken").pillar(Map::new()).to_string();
    assert!(broken.contains("broken.sls:2") && !broken.contains("hunter2"), "{broken}");
    assert!(!fleet.log("master").contains("hunter2") && !fleet.log("db1").contains("hunter2"));
}

#[test]
fn a_request_needs_a_token_an_accepted_key_and_a_new_nonce() {
    let fleet = Fleet::of(&[]);
    let stranger = Stranger::signed_in(&fleet, "odd");
    let with = |field, value: Value| stranger.ask(map! { "cmd" => "_file_envs", field => value });
    assert_eq!(with("ts", (now() - 100).into()).to_string(), "['base']");
    for (field, value) in [
        ("tok", Value::None),
        ("tok", Value::bytes([7; 256])),
        ("ts", "never".into()),
        ("nonce", "short".into()),
    ] {
        assert_eq!(with(field, value), REFUSED, "{field}");
    }
    let (envelope, _) = stranger.seal(&map! { "cmd" => "_file_envs" });
    assert_ne!(stranger.send(&envelope), REFUSED);
    assert_eq!(stranger.send(&envelope), REFUSED, "it was replayed");

    for envelope in [stranger.sign_in(), stranger.seal(&map! { "cmd" => "_file_envs" }).0] {
        envelope.insert("version", 2);
        assert_eq!(stranger.send(&envelope), REFUSED);
    }
    std::fs::remove_file(fleet.path("master/etc/salt/pki/master/minions/odd")).unwrap();
    assert_eq!(with("ts", now().into()), REFUSED);
}

#[test]
fn a_minion_answers_and_speaks_only_for_itself() {
    let mut fleet = Fleet::plan(Make::Salar, "").with(&[]);
    fleet.watch_events();
    let (stranger, other) =
        (Stranger::signed_in(&fleet, "odd"), Stranger::signed_in(&fleet, "other"));
    other.ask(
        map! { "cmd" => "_register_resources", "resources" => map! { "dummy" => list!["theirs"] } },
    );
    let jid = fleet.send("-L other,theirs test.ping");
    let answer = |who: &Stranger, value, extra: Map| {
        extra.update(&map! { "cmd" => "_return", "jid" => &jid, "return" => value });
        who.ask(extra)
    };
    assert!(answer(&stranger, "forged", Map::new()).get("refused").is_some());
    assert!(
        answer(&stranger, "forged", map! { "resource_id" => "theirs" }).get("refused").is_some()
    );
    assert!(
        answer(&stranger, "forged", map! { "resource_id" => "other" }).get("refused").is_some()
    );
    assert_eq!(answer(&stranger, "forged", map! { "id" => "other" }), REFUSED);
    assert!(
        answer(&other, "first", Map::new()).is_none()
            && answer(&other, "second", Map::new()).is_none()
    );
    assert_eq!(fleet.runner(&format!("jobs.lookup_jid {jid}")), json!({"other": "first"}));

    let return_tag = format!("salt/job/{jid}/ret/theirs");
    let reserved = [
        &return_tag,
        "salt/job/1/new",
        "salt/auth",
        "salt/key",
        "key",
        "salt/run/1/ret",
        "salt/minion/other/start",
        "salt/job/1/prog/other/0",
    ];
    for tag in reserved {
        let (head, tail) = tag.split_once('/').unwrap_or(("", tag));
        let listed = |tag: &str| list![map! { "tag" => tag, "data" => map! {} }];
        for form in [
            map! { "tag" => tag, "data" => 1 },
            map! { "events" => listed(tag) },
            map! { "events" => listed(tail), "pretag" => head },
        ] {
            form.insert("cmd", "_minion_event");
            assert_eq!(stranger.ask(form), "", "{tag}");
        }
    }
    stranger.ask(map! { "cmd" => "_minion_event", "events" => list![map! { "tag" => "my/news", "data" => map! { "id" => "other" } }] });
    assert_eq!(fleet.await_event("my/news")["id"], "odd");
    assert!(
        fleet.events(&return_tag).is_empty() && fleet.events("salt/minion/other/start").is_empty()
    );
    assert_eq!(fleet.events(&format!("salt/job/{jid}/ret/other")).len(), 1);
}

#[test]
fn a_sign_in_is_signed_and_tells_nothing_of_a_bad_token() {
    let fleet = Fleet::of(&[]);
    let stranger = Stranger::new(&fleet, "odd");
    let master = PublicKey::parse(&fleet.read("master/etc/salt/pki/master/master.pub")).unwrap();
    let fields = |token: Value| {
        let request = stranger.sign_in();
        let load = request.get("load").unwrap();
        load.as_map().unwrap().insert("token", token);
        let envelope = stranger.send(&request);
        assert!(master.verifies(
            Digest::Sha1,
            &bytes(envelope.get("load")),
            &bytes(envelope.get("sig"))
        ));
        let reply = pack::decode(&bytes(envelope.get("load"))).unwrap();
        assert_eq!(reply.get("nonce"), load.get("nonce"));
        reply.as_map().unwrap().keys()
    };
    let none = fields(Value::None);
    assert_eq!(
        fields(Value::bytes(master.encrypt(Digest::Sha1, b"mine").unwrap())).len(),
        none.len() + 1
    );
    for bad in
        [vec![0; 256], vec![255; 256], vec![1], master.encrypt(Digest::Sha224, b"mine").unwrap()]
    {
        assert_eq!(fields(Value::bytes(bad)), none);
    }
}

#[test]
fn malformed_and_oversized_messages_harm_nobody_else() {
    let fleet = Fleet::plan(
        Make::Salar,
        "max_pending_keys: 2\nauto_accept: False\nautosign_file: /autosign",
    );
    fleet.write("master/autosign", "good\nodd");
    let fleet = fleet.with(&["good"]);
    let stranger = Stranger::signed_in(&fleet, "odd");
    let whole = pack::encode(&stranger.seal(&map! { "cmd" => "_file_envs" }).0.into()).unwrap();
    for message in [
        &b""[..],
        b"\xc1",
        &[0x91; 100_000],
        b"\xdd\xff\xff\xff\xff",
        &whole[..whole.len() - 1],
        b"\x81\xa3enc\xa3aes",
    ] {
        assert_eq!(stranger.exchange(message).unwrap(), REFUSED);
    }
    assert!(
        stranger
            .exchange(&vec![0; 65 << 20])
            .unwrap_err()
            .to_string()
            .contains("closed the connection")
    );
    for command in
        ["_return", "_minion_event", "_mine", "_mine_get", "_serve_file", "_register_resources"]
    {
        let odd = map! { "cmd" => command, "data" => 1, "tag" => list![], "tgt" => map! {}, "path" => "x", "loc" => -1, "resources" => 1, "jid" => 1.5 };
        assert_ne!(stranger.ask(odd), REFUSED, "{command}");
    }
    assert_eq!(
        ["p1", "p2", "p3"].map(|id| Stranger::new(&fleet, id).knock().unwrap().to_string()),
        ["True", "True", "full"]
    );
    assert_eq!(fleet.pinged("good"), "good");
    assert!(!fleet.log("master").contains("panicked"));
}

#[test]
fn a_daemon_that_cannot_start_in_the_background_says_why() {
    let fleet = Fleet::of(&[]);
    let second = fleet.program(Make::Salar, "salt-master", "master", "-d");
    fleet.finish(second).exits(1).says("a master already runs");
}
