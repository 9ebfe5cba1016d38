//! The HTTP API, through curl and pepper, and beside real salt-api.

use std::net::TcpStream;

use serde_json::{Value, json};

use super::rig::{Daemon, Fleet, Make, free_port, installed};
use crate::lab::eventually;
use crate::twin::Twin;

const SECRET: &str = "open-sesame";

struct Api {
    fleet: Fleet,
    url: String,
}

struct Reply {
    status: u16,
    text: String,
}

impl Reply {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.text)
            .unwrap_or_else(|_| panic!("{}: {}", self.status, self.text))
    }
}

fn credentials(user: &str) -> Value {
    json!({"username": user, "password": SECRET, "eauth": "sharedsecret"})
}

fn merged(mut first: Value, second: Value) -> Value {
    first.as_object_mut().unwrap().extend(second.as_object().unwrap().clone());
    first
}

impl Api {
    /// `users` are added to `admin`, who may do everything.
    fn start(make: Make, users: &str, settings: &str, minions: &[&str]) -> Self {
        let port = free_port();
        let settings = format!(
            "sharedsecret: {SECRET}
external_auth: {{sharedsecret: {{admin: ['.*', '@runner', '@wheel', '@jobs', '@events'], {users}}}}}
netapi_enable_clients: [local, local_async, local_batch, runner, runner_async, wheel]
rest_cherrypy: {{host: 127.0.0.1, port: {port}, disable_ssl: True}}
{settings}"
        );
        let mut fleet = Fleet::plan(make, &settings).with(minions);
        if make == Make::Salt {
            let api = Daemon::start(
                fleet.program(make, "salt-api", "master", ""),
                fleet.write("api/log", "").path("api/log"),
            );
            fleet.daemons.insert("api".into(), api);
        }
        eventually("the API listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { fleet, url: format!("http://127.0.0.1:{port}") }
    }

    fn curl(&self, path: &str, token: &str, options: &[&str]) -> Reply {
        let mut command = self.fleet.command("curl", "--silent --write-out %{http_code}");
        command
            .args(["-H", &format!("X-Auth-Token: {token}")])
            .args(options)
            .arg(format!("{}{path}", self.url));
        let mut text = self.fleet.finish(command).stdout;
        Reply { status: text.split_off(text.len() - 3).parse().unwrap(), text }
    }

    fn get(&self, path: &str, token: &str) -> Reply {
        self.curl(path, token, &[])
    }

    fn post(&self, path: &str, token: &str, body: &Value) -> Reply {
        self.curl(
            path,
            token,
            &["-H", "Content-Type: application/json", "--data-binary", &body.to_string()],
        )
    }

    fn login(&self, user: &str) -> String {
        self.post("/login", "", &credentials(user)).json()["return"][0]["token"]
            .as_str()
            .unwrap()
            .into()
    }
}

/// Keys and types, without what differs from one run to the next.
fn shape(value: &Value) -> Value {
    match value {
        Value::Object(map) if map.contains_key("kernel") => json!("grains"),
        Value::Object(map) if map.keys().any(|key| key.starts_with("20")) => {
            json!({"JID": shape(map.values().next().unwrap()).as_object().unwrap().keys().collect::<Vec<_>>()})
        }
        Value::Object(map) => {
            let mut entries: Vec<_> =
                map.iter().map(|(key, value)| (key.clone(), shape(value))).collect();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.into_iter().collect()
        }
        Value::Array(items) => {
            let mut shapes: Vec<_> = items.iter().map(shape).collect();
            shapes.dedup();
            shapes.into()
        }
        Value::String(_) => json!("text"),
        Value::Number(_) => json!("number"),
        other => other.clone(),
    }
}

fn tour(api: &Api) -> Vec<String> {
    let token = &api.login("admin");
    api.fleet.write("states/ok.sls", "a: test.succeed_with_changes");
    let ping = |extra| merged(json!({"client": "local", "tgt": "web", "fun": "test.ping"}), extra);
    let started =
        api.post("/minions", token, &json!({"tgt": "web", "fun": "test.echo", "arg": ["x"]}));
    let job = started.json()["_links"]["jobs"][0]["href"].as_str().unwrap().to_owned();
    eventually("the job has returned", || api.get(&job, token).json()["return"][0]["web"] == "x");
    let mut replies = vec![
        ("start", started),
        ("job", api.get(&job, token)),
        ("no job", api.get("/jobs/20200101000000000000", token)),
        ("jobs", api.get("/jobs", token)),
        ("welcome", api.get("/", "")),
        ("login page", api.get("/login", "")),
        ("login", api.post("/login", "", &credentials("admin"))),
        ("token", api.post("/token", "", &credentials("admin"))),
        (
            "bad login",
            api.post("/login", "", &merged(credentials("admin"), json!({"password": "no"}))),
        ),
        ("no token", api.post("/", "", &ping(json!({})))),
        ("run", api.post("/run", "", &json!([ping(credentials("admin"))]))),
        ("run with a session", api.post("/run", token, &ping(json!({"token": token})))),
        (
            "form",
            api.curl("/", token, &["-d", "client=local&tgt=web&fun=test.arg&arg=1&arg=a%3Db"]),
        ),
        ("bad JSON", api.curl("/", token, &["-H", "Content-Type: application/json", "-d", "{"])),
        ("bad Accept", api.curl("/jobs", token, &["-H", "Accept: text/csv"])),
        ("minions", api.get("/minions", token)),
        ("no minion", api.get("/minions/nobody", token)),
        ("keys", api.get("/keys", token)),
        ("key", api.get("/keys/web", token)),
        ("no key", api.get("/keys/nobody", token)),
        ("hook", api.post("/hook/a/b", token, &json!({"n": 1}))),
        ("events with a query", api.get(&format!("/events?token={token}"), "")),
        ("unknown path", api.get("/nowhere", token)),
    ];
    for (name, command) in [
        ("ping", ping(json!({}))),
        ("two", json!([ping(json!({})), ping(json!({"fun": "test.echo", "arg": ["x"]}))])),
        ("full", ping(json!({"full_return": true}))),
        (
            "states",
            ping(json!({"fun": "state.apply", "kwarg": {"mods": "ok"}, "full_return": true})),
        ),
        ("no match", ping(json!({"tgt": "nobody"}))),
        ("async", ping(json!({"client": "local_async"}))),
        ("async, no match", ping(json!({"client": "local_async", "tgt": "nobody"}))),
        ("batch", ping(json!({"client": "local_batch", "batch": "1"}))),
        ("runner", json!({"client": "runner", "fun": "manage.up", "tgt": "web"})),
        ("full runner", json!({"client": "runner", "fun": "fileserver.envs", "full_return": true})),
        ("async runner", json!({"client": "runner_async", "fun": "fileserver.envs"})),
        ("wheel", json!({"client": "wheel", "fun": "key.finger", "match": "web"})),
        ("disabled", ping(json!({"client": "local_subset"}))),
        ("invalid", ping(json!({"client": "x"}))),
    ] {
        replies.push((name, api.post("/", token, &command)));
    }
    replies.extend([
        ("logout", api.post("/logout", token, &json!({}))),
        ("after logout", api.get("/jobs", token)),
    ]);
    // salt-api's errors are HTML pages.
    let describe = |(name, reply): (&str, Reply)| {
        format!(
            "{name}: {} {}",
            reply.status,
            if reply.status < 400 { shape(&reply.json()) } else { Value::Null }
        )
    };
    replies.into_iter().map(describe).collect()
}

#[test]
fn replies_have_the_shapes_of_salt_apis() {
    let [ours, theirs] =
        [Make::Salar, Make::Salt].map(|make| tour(&Api::start(make, "", "", &["web"])));
    let differing: Vec<_> = ours
        .iter()
        .zip(&theirs)
        .filter(|(a, b)| a != b)
        .map(|(a, b)| format!("salar {a}\nSalt  {b}\n"))
        .collect();
    assert!(differing.is_empty(), "{}", differing.concat());
}

#[test]
fn pepper_works_unchanged() {
    let api = Api::start(Make::Salar, "", "", &["web"]);
    let pepper = |line: &str| {
        let mut command = api.fleet.command(installed("pepper").join("pepper"), line);
        command.envs([
            ("SALTAPI_URL", &*api.url),
            ("SALTAPI_USER", "admin"),
            ("SALTAPI_PASS", SECRET),
            ("SALTAPI_EAUTH", "sharedsecret"),
        ]);
        let ran = api.fleet.finish(command);
        serde_json::from_str::<Value>(&ran.exits(0).stdout).unwrap()["return"][0].clone()
    };
    assert_eq!(pepper("'*' test.ping")["web"]["ret"], true);
    assert_eq!(
        pepper("-L web test.arg a k=v")["web"]["ret"],
        json!({"args": ["a"], "kwargs": {"k": "v"}})
    );
    assert_eq!(pepper("--run-uri -G kernel:Linux --batch 1 test.echo hi")["web"]["ret"], "hi");
    assert_eq!(pepper("-T --run-uri web test.ping")["web"]["ret"], true);
    assert_eq!(pepper("--client runner manage.up")["data"]["return"], json!(["web"]));
    assert_eq!(pepper("--client wheel key.list_all")["data"]["return"]["minions"], json!(["web"]));
}

#[test]
fn rights_hold_on_every_route_and_client() {
    let users = "nobody: [], pinger: [test.ping], webber: ['G@role:web': [test.*]], historian: ['@jobs'], keeper: ['@wheel': [key.finger]],
  picky: ['*': [test.echo: {args: ['ok|fine']}, test.arg: {kwargs: {k: v}}]]";
    let api = Api::start(Make::Salar, users, "", &["web", "db"]);
    api.fleet.exec("web grains.setval role web").exits(0);
    let local = |tgt: &str, fun: Value, extra| {
        merged(json!({"client": "local", "tgt": tgt, "fun": fun}), extra)
    };
    let touch =
        local("web", json!("cmd.run"), json!({"arg": [api.fleet.expand("touch @ROOT@/ran")]}));
    let none = || json!({});
    for (user, command, allowed) in [
        ("pinger", local("*", json!("test.ping"), none()), true),
        ("pinger", touch.clone(), false),
        ("pinger", merged(touch.clone(), json!({"client": "local_async"})), false),
        ("pinger", merged(touch.clone(), json!({"client": "local_batch"})), false),
        (
            "pinger",
            local("*", json!(["test.ping", "cmd.run"]), json!({"arg": [[], touch["arg"]]})),
            false,
        ),
        ("pinger", json!({"client": "runner", "fun": "jobs.list_jobs"}), false),
        ("webber", local("w*", json!("test.echo"), json!({"arg": [1]})), true),
        ("webber", local("*", json!("test.ping"), none()), false),
        ("historian", json!({"client": "runner", "fun": "jobs.list_jobs"}), true),
        ("historian", json!({"client": "runner_async", "fun": "manage.up"}), false),
        ("keeper", json!({"client": "wheel", "fun": "key.finger", "match": "*"}), true),
        ("keeper", json!({"client": "wheel", "fun": "key.delete", "match": "*"}), false),
        ("picky", local("db", json!("test.echo"), json!({"arg": ["ok"]})), true),
        ("picky", local("db", json!("test.echo"), json!({"arg": ["ok; more"]})), false),
        ("picky", local("db", json!("test.echo"), json!({"kwarg": {"text": "other"}})), false),
        ("picky", local("db", json!("test.arg"), json!({"arg": ["k=v"]})), true),
        (
            "picky",
            local(
                "db",
                json!("test.arg"),
                json!({"arg": [{"__kwarg__": true, "k": "v"}, "k=other"]}),
            ),
            false,
        ),
        ("nobody", local("*", json!("test.ping"), none()), false),
        ("unlisted", local("nothing", json!("test.ping"), none()), false),
    ] {
        let statuses = [
            api.post("/", &api.login(user), &command).status,
            api.post("/run", "", &merged(command.clone(), credentials(user))).status,
        ];
        assert_eq!(statuses, [if allowed { 200 } else { 401 }; 2], "{user}: {command}");
    }
    let listed = json!({"client": "runner", "fun": "jobs.list_jobs", "kwarg": [{"a": 1}]});
    assert_eq!(api.post("/", &api.login("historian"), &listed).status, 400);
    // What was checked as a named argument arrives as one.
    let unmarked = local("db", json!("test.arg"), json!({"arg": ["k=v", "__kwarg__=False"]}));
    let seen = api.post("/", &api.login("picky"), &unmarked).json();
    assert_eq!(seen["return"][0]["db"], json!({"args": [], "kwargs": {"k": "v"}}));
    let token = api.login("nobody");
    for token in [&token, ""] {
        let reads =
            ["/minions", "/minions/web", "/jobs", "/jobs/1", "/keys", "/keys/web", "/events"]
                .map(|path| api.get(path, token));
        let writes = [api.post("/minions", token, &touch), api.post("/hook/x", token, &none())];
        for reply in reads.iter().chain(&writes) {
            assert_eq!(
                (reply.status, &reply.json()["status"]),
                (401, &json!(401)),
                "{}",
                reply.text
            );
        }
    }
    assert_eq!(
        api.post("/keys", "", &merged(credentials("keeper"), json!({"mid": "new"}))).status,
        401
    );
    // One command that is not allowed keeps the others from running.
    assert_eq!(
        api.post(
            "/run",
            "",
            &json!([
                merged(touch.clone(), credentials("admin")),
                merged(touch, credentials("pinger"))
            ])
        )
        .status,
        401
    );
    assert!(!api.fleet.path("root/ran").exists());
}

#[test]
fn events_stream_and_carry_no_secret() {
    let mut api = Api::start(Make::Salar, "", "", &["web"]);
    let token = api.login("admin");
    let curl = api.fleet.command(
        "curl",
        &format!("--silent --no-buffer --cookie session_id={token} {}/events", api.url),
    );
    let stream = Daemon::start(curl, api.fleet.write("stream/log", "").path("stream/log"));
    api.fleet.daemons.insert("stream".into(), stream);
    api.fleet.await_log("stream", "retry: 400\n");
    for client in ["local", "runner", "wheel"] {
        let fun = if client == "local" {
            json!({"tgt": "web", "fun": "test.ping"})
        } else {
            json!({"fun": if client == "wheel" { "key.gen" } else { "manage.up" }})
        };
        let command = merged(merged(fun, json!({"client": client})), credentials("admin"));
        assert_eq!(
            [api.post("/run", &token, &command).status, api.post("/", &token, &command).status],
            [200, 200]
        );
    }
    api.post("/hook/a%20b/c", &token, &json!({"n": 1, "password": SECRET}));
    api.fleet.await_log(
        "stream",
        "tag: salt/netapi/hook/a b/c\ndata: {\"data\": {\"body\": \"\", \"post\": {\"n\": 1}",
    );
    assert!(api.fleet.log("stream").contains("/ret/web\ndata: "));
    for text in [
        api.fleet.log("stream"),
        api.fleet.log("master"),
        api.fleet.runner("jobs.list_jobs").to_string(),
    ] {
        assert!(!text.contains(SECRET) && !text.contains(&token) && !text.contains("PRIVATE KEY"));
    }
    api.post("/logout", &token, &json!({}));
    assert!(api.fleet.daemons.get_mut("stream").unwrap().0.wait().unwrap().success());
}

#[test]
fn tokens_expire_and_bad_requests_are_named() {
    let mut api = Api::start(Make::Salar, "", "", &[]);
    let token = api.login("admin");
    let yaml = [
        "-H",
        "Accept: application/x-yaml",
        "-H",
        "Content-Type: application/x-yaml",
        "-d",
        "[{client: runner, fun: fileserver.envs}]",
    ];
    assert_eq!(api.curl("/", &token, &yaml).text, "return:\n- - base\n");
    api.fleet.write("large", &"x".repeat(2 << 20));
    for (reply, status, text) in [
        (api.curl("/login", "", &["--data-binary", "@large"]), 413, "at most 1048576 bytes"),
        (
            api.post("/", &token, &json!({"client": "local", "fun": "test.ping"})),
            400,
            "`tgt` is missing",
        ),
        (
            api.post(
                "/",
                &token,
                &json!({"client": "local", "tgt": "*", "fun": "test.ping", "timeuot": 1}),
            ),
            400,
            "`timeout`",
        ),
        (
            api.post("/", &token, &json!({"client": "runner", "fun": "nope.nope"})),
            400,
            "`nope.nope`",
        ),
        (api.post("/", &token, &json!([1])), 400, "must be a map"),
        (api.curl("/", &token, &["-X", "DELETE"]), 405, "DELETE"),
    ] {
        assert!(
            reply.status == status && reply.json()["return"].as_str().unwrap().contains(text),
            "{}",
            reply.text
        );
    }

    let pair = |name| {
        api.curl(
            "/keys",
            "",
            &[
                "-o",
                name,
                "-d",
                &format!("mid=new&username=admin&password={SECRET}&eauth=sharedsecret"),
            ],
        )
        .status
    };
    assert_eq!([pair("first.tar"), pair("second.tar")], [200, 200]);
    let public = |name| {
        api.fleet
            .finish(api.fleet.command("tar", &format!("-xOf {name} minion.pub")))
            .exits(0)
            .stdout
            .clone()
    };
    assert_eq!(
        [public("first.tar"), public("second.tar")],
        [api.fleet.read("master/etc/salt/pki/master/minions/new"), String::new()]
    );

    // A lower bound, which a busy machine cannot break.
    let started = std::time::Instant::now();
    std::thread::scope(|scope| {
        (0..3).for_each(|_| {
            drop(scope.spawn(|| {
                api.curl("/login", "", &["-d", "username=admin&password=no&eauth=sharedsecret"])
            }))
        })
    });
    assert!(started.elapsed().as_secs() >= 3);
    assert_eq!(api.get("/healthz", "").status, 200);
    let metrics = api.get("/metrics", "").text;
    assert!(
        metrics.contains("salar_api_failed_logins_total 3\n")
            && metrics.contains("salar_keys{state=\"accepted\"} 1\n"),
        "{metrics}"
    );

    api.fleet.stop("master");
    api.fleet.write("master/etc/master.d/z.conf", "token_expire: 1");
    api.fleet.start_master();
    eventually("a token outlasts a restart", || api.get("/jobs", &token).status == 200);
    let brief = api.login("admin");
    eventually("the token expires", || api.get("/jobs", &brief).status == 401);
}

#[test]
fn tls_is_the_default_and_a_file_holds_passwords() {
    let (port, hash) = (free_port(), salar_data::hash::Algorithm::Sha256.hex(SECRET.as_bytes()));
    let settings = |tls| {
        format!(
            "external_auth: {{file: {{^filename: @BASE@/users, ^hashtype: sha256, ann: [test.ping]}}}}\nrest_cherrypy: {{host: 127.0.0.1, port: {port}, {tls}}}"
        )
    };
    let mut fleet = Fleet::plan(Make::Salar, &settings(""));
    fleet
        .finish(fleet.program(Make::Salar, "salt-master", "master", ""))
        .exits(1)
        .says("`ssl_crt` and `ssl_key` are needed");
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out crt -subj /CN=api -addext subjectAltName=IP:127.0.0.1";
    fleet.finish(fleet.command("openssl", request)).exits(0);
    fleet.write("users", &format!("ann:{hash}\r\nbob:\n")).write(
        "master/etc/master.d/test.conf",
        &settings("ssl_crt: @BASE@/crt, ssl_key: @BASE@/key"),
    );
    fleet.start_master();
    fleet.await_log("master", "the master is listening");
    let api = Api { fleet, url: format!("https://127.0.0.1:{port}") };
    let login = |user, password| {
        api.curl(
            "/login",
            "",
            &["--cacert", "crt", "-d", &format!("username={user}&password={password}&eauth=file")],
        )
    };
    assert_eq!(login("ann", SECRET).json()["return"][0]["perms"], json!(["test.ping"]));
    assert_eq!([login("ann", &hash).status, login("bob", "").status], [401, 401]);
}

#[test]
fn pam_asks_the_system() {
    let case = "-- etc/master --
interface: 127.0.0.1
external_auth: {pam: {ops%: ['@jobs']}}
rest_cherrypy: {host: 127.0.0.1, port: 8000, disable_ssl: True}
-- login --
import json, sys, urllib.error, urllib.request
try:
    reply = urllib.request.urlopen('http://127.0.0.1:8000/login', 'username={}&password={}&eauth=pam'.format(*sys.argv[1:]).encode())
    print(json.load(reply)['return'][0]['perms'])
except urllib.error.HTTPError as error:
    print(error.code)
";
    let Some(twin) = Twin::start(case) else { return };
    twin.run("groupadd ops; useradd -G ops ann; useradd -e 1 gone; for u in ann gone root; do echo $u:right | chpasswd; done; salar master -d -c etc").exits(0);
    let login = |who: &str| twin.run(&format!("python3 login {who}")).stdout;
    eventually("ann logs in", || login("ann right") == "['@jobs']\n");
    assert_eq!(
        ["ann wrong", "gone right", "root right", "nobody-at-all right"].map(login),
        ["401\n"; 4]
    );
}

#[test]
fn a_root_prefix_is_a_whole_part_of_the_path() {
    let port = free_port();
    let settings = format!(
        "rest_cherrypy: {{host: 127.0.0.1, port: {port}, disable_ssl: True, root_prefix: /api}}"
    );
    let api = Api {
        fleet: Fleet::plan(Make::Salar, &settings).with(&[]),
        url: format!("http://127.0.0.1:{port}"),
    };
    eventually("the API listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    let statuses =
        ["/api", "/api/healthz", "/apihealthz", "/healthz"].map(|path| api.get(path, "").status);
    assert_eq!(statuses, [200, 200, 404, 404]);
}

#[test]
fn each_path_and_method_has_its_status() {
    let api = Api::start(Make::Salar, "", "", &[]);
    let token = api.login("admin");
    let csv = ["-H", "Accept: text/csv"];
    let cases: &[(&str, &[&str], u16)] = &[
        ("//jobs/", &[], 200),
        ("/%6aobs", &[], 200),
        ("/jobs/a%2Fb", &[], 200),
        ("/jobs/1/2", &[], 404),
        ("/jobs/1", &["-X", "DELETE"], 404),
        ("/jobs", &["-X", "POST"], 405),
        ("/jobs", &["--head"], 405),
        ("/jobs/1", &["--head"], 404),
        ("/jobs?a=1", &[], 400),
        ("/nothing?a=1", &[], 400),
        ("/hook", &[], 405),
        ("/hook/a", &[], 404),
        ("/hook", &["-X", "POST"], 200),
        ("/hook/a/b?c=1", &["-X", "POST"], 200),
        ("/hook/a%0Ab", &["-X", "POST"], 400),
        ("/nothing", &csv, 406),
        ("/healthz", &csv, 200),
        ("/metrics", &csv, 200),
    ];
    for (path, options, status) in cases {
        assert_eq!(api.curl(path, &token, options).status, *status, "{path} {options:?}");
    }
}

#[test]
fn a_batch_and_a_slow_job_need_only_the_right_to_their_function() {
    let api = Api::start(Make::Salar, "sleeper: ['web*': [test.sleep]]", "", &["db", "web"]);
    let token = api.login("sleeper");
    let command = |client, fun| json!({"client": client, "tgt": "w*", "fun": fun, "arg": [3]});
    // The master first pings for the batch, and later asks whether the job still runs.
    let slow = merged(command("local_batch", "test.sleep"), json!({"timeout": 2}));
    assert_eq!(api.post("/", &token, &slow).json(), json!({"return": [{"web": true}]}));
    for function in ["test.ping", "saltutil.find_job", "saltutil.running"] {
        assert_eq!(api.post("/", &token, &command("local", function)).status, 401, "{function}");
    }
    let jobs = api.fleet.runner("jobs.list_jobs search_function=test.sleep");
    let users: Vec<_> = jobs.as_object().unwrap().values().map(|job| &job["User"]).collect();
    assert_eq!(users, ["sleeper"]);
}
