//! What the console records, shows and does, through its routes. `console_page.rs` has its page.

use std::net::TcpStream;

use serde_json::{Value, json};

use super::rig::{Daemon, Fleet, Make, free_port, installed};
use super::shared_store::start_postgres;
use crate::lab::eventually;
use crate::scratch::{SALAR, Scratch, repository};

pub const PASSWORD: &str = "open-sesame";

/// `ann` may do everything, `bob` has the web machines, `cat` may only make plans, and `dan` may only ping.
const USERS: &str = "{ann: ['.*', '@runner', '@wheel'], bob: [{'web*': ['state.*', 'history.*']}], \
                     cat: [{'*': [{state.converge: {kwargs: {test: 'True'}}}]}], dan: [test.ping]}";

/// A state that writes its text to a file of the minion's own.
pub fn page(text: &str) -> String {
    format!(
        "page:\n  file.managed:\n    - name: {{{{ opts.root_dir }}}}/page\n    - contents: {text}\n"
    )
}

/// A master with a console.
pub struct Site {
    pub fleet: Fleet,
    pub address: String,
    port: u16,
}

impl Site {
    /// Nothing runs yet.
    pub fn plan(settings: &str) -> Self {
        let port = free_port();
        let fleet = Fleet::plan(
            Make::Salar,
            &format!(
                "sharedsecret: {PASSWORD}\nexternal_auth: {{sharedsecret: {USERS}}}\nnetapi_enable_clients: [local, runner, wheel]\n\
                 rest_cherrypy: {{host: 127.0.0.1, port: {port}, disable_ssl: True}}\n{settings}"
            ),
        );
        fleet.write("states/top.sls", "base: {'*': [main]}");
        Self { fleet, address: format!("http://127.0.0.1:{port}"), port }
    }

    pub fn with(self, ids: &[&str]) -> Self {
        let site = Self { fleet: self.fleet.with(ids), ..self };
        eventually("the API listens", || TcpStream::connect(("127.0.0.1", site.port)).is_ok());
        site
    }

    /// Commits `main.sls` with this text, and returns the commit.
    pub fn commit(&self, text: &str) -> String {
        self.fleet.write("states/main.sls", text);
        let line = "-c 'cd states && git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm edit && git rev-parse HEAD'";
        let commit =
            self.fleet.finish(self.fleet.command("sh", line)).exits(0).stdout.trim().into();
        // The master takes a revision to hold for a moment.
        std::thread::sleep(std::time::Duration::from_millis(250));
        commit
    }

    /// Lets a minion with this id ask for its key to be accepted.
    pub fn knock(&mut self, id: &str) {
        self.fleet.add_minion("newcomer", Make::Salar, &format!("id: {}", json!(id)));
        let key = self.fleet.path("master/etc/salt/pki/master/minions_pre").join(id);
        eventually("its key waits", || key.exists());
    }

    fn curl(&self, line: &str) -> String {
        self.fleet
            .finish(
                self.fleet.command("curl", &format!("-s {}", line.replace("@AT@", &self.address))),
            )
            .stdout
    }

    /// Returns the whole reply to a user's request, and logs in first if need be.
    fn reply(&self, user: &str, name: &str, asked: &Value) -> Value {
        if !self.fleet.path(user).exists() {
            self.curl(&format!("-c {user} @AT@/login -d username={user} -d password={PASSWORD} -d eauth=sharedsecret"));
        }
        self.fleet.write("body", &asked.to_string());
        let text = self.curl(&format!(
            "-b {user} -H Content-Type:application/json -d @body @AT@/console/data/{name}"
        ));
        serde_json::from_str(&text).unwrap_or_else(|_| panic!("{text}"))
    }

    #[track_caller]
    fn ask(&self, user: &str, name: &str, asked: Value) -> Value {
        let reply = self.reply(user, name, &asked);
        assert!(reply["status"].is_null(), "{name}: {reply}");
        reply["return"].clone()
    }

    #[track_caller]
    fn refuses(&self, user: &str, name: &str, asked: Value, status: u16, reason: &str) {
        let reply = self.reply(user, name, &asked);
        assert!(
            reply["status"] == status && reply["return"].to_string().contains(reason),
            "{name}: {reply}"
        );
    }

    /// Asks as `ann` until the answer is as wanted.
    #[track_caller]
    fn until(&self, name: &str, asked: Value, holds: impl Fn(&Value) -> bool) -> Value {
        let mut last = Value::Null;
        for _ in 0..600 {
            last = self.ask("ann", name, asked.clone());
            if holds(&last) {
                return last;
            }
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        panic!("{name} stays {last}");
    }

    #[track_caller]
    fn await_statuses(&self, wanted: &str) -> Value {
        self.until("fleet", json!({}), |fleet| column(&fleet["machines"], 1) == wanted)
    }

    /// Makes a plan, and returns its id once every machine has answered.
    #[track_caller]
    fn make_plan(&self, user: &str, plan: Value) -> Value {
        let jid = self.ask(user, "make-plan", plan)["jid"].clone();
        self.until("plan", json!({"jid": jid}), |plan| plan["waiting"] == json!([]));
        jid
    }
}

/// Joins one field of each item with spaces.
fn column(items: &Value, field: impl serde_json::value::Index) -> String {
    let text =
        |item: &Value| item[&field].as_str().map_or_else(|| item[&field].to_string(), String::from);
    items.as_array().unwrap().iter().map(text).collect::<Vec<_>>().join(" ")
}

/// Follows a state from its first run through drift and failure, to its repair.
fn follow_a_state(site: &Site) {
    let (fleet, good) = (&site.fleet, site.commit(&page("one")));
    site.await_statuses("unknown unknown");
    fleet.exec("'*' state.apply").exits(0);
    site.await_statuses("right right");

    fleet.write("web2/page", "edited\n");
    fleet.exec("'*' state.apply test=True").exits(0);
    let drifted = site.await_statuses("right drifted");
    assert_eq!(drifted["problems"][0]["machines"], json!(["web2"]));

    let failing =
        "check: test.fail_without_changes\nlater:\n  test.nop:\n    - require: [{test: check}]\n";
    let bad = site.commit(&(page("one") + failing));
    fleet.exec("'*' state.apply").exits(1);
    site.await_statuses("failed failed");
    let later = site.commit(&(page("one") + failing + "# A later commit.\n"));
    let jid = fleet.send("'*' state.apply");
    // A state that only waits for a failed one is no problem of its own.
    let fleet_view = site
        .until("fleet", json!({}), |it| column(&it["machines"], 4) == format!("{later} {later}"));
    assert_eq!(column(&fleet_view["problems"], "title"), "check");
    let problem = &fleet_view["problems"][0];
    assert_eq!((&problem["revision"], &problem["previous"]), (&json!(bad), &json!(good)));

    let job = site.ask("ann", "job", json!({"jid": jid}));
    assert_eq!(column(&job["groups"], "machines"), r#"["web1","web2"]"#);
    assert_eq!(column(&job["groups"][0]["outcome"]["states"], "status"), "failed blocked");
    assert_eq!(job["onsets"][problem["key"].as_str().unwrap()]["revision"], bad);
    let listed = site.ask("ann", "jobs", json!({"search": "STATE.apply"}));
    assert_eq!(listed["jobs"][0]["tally"], json!({"failed": 2, "returned": 2}));

    let machine = site.ask("ann", "machine", json!({"id": "web2"}));
    assert_eq!(column(&machine["runs"], "status"), "failed failed pending changed");
    assert_eq!(
        site.ask("ann", "read-history", json!({"id": "web2"}))[0]["revision"]
            .as_str()
            .map(str::len),
        Some(40)
    );
    let states = machine["states"].as_array().unwrap();
    let key = &states.iter().find(|it| it["title"].to_string().contains("page")).unwrap()["key"];
    let history = site.ask("ann", "state", json!({"id": "web2", "key": key}));
    assert_eq!(column(&history, "revision"), format!("{bad} {good} {good}"));
    assert!(history[0]["state"]["changes"]["diff"].to_string().contains("-edited"), "{history}");

    // A run of other states says nothing of this one, and a whole run does even when the state has gone.
    fleet.write("states/other.sls", "other: test.nop");
    fleet.exec("web1 state.apply other").exits(0);
    site.commit(&page("one"));
    fleet.exec("web2 state.apply").exits(0);
    site.await_statuses("failed right");
    fleet.exec("web2 state.apply nowhere").exits(1);
    site.await_statuses("failed failed");
    fleet.exec("web2 state.apply other").exits(0);
    site.await_statuses("failed right");
    site.until("fleet", json!({}), |it| {
        it["chart"].as_array().unwrap().last().is_some_and(|last| last["failed"] == 1)
    });
}

#[test]
fn a_failure_is_traced_to_the_commit_at_which_it_began() {
    let mut site = Site::plan("console_silence: 6").with(&["web1", "web2"]);
    follow_a_state(&site);
    site.fleet.stop("web2");
    site.await_statuses("failed silent");
    site.fleet.start("web2", Make::Salar, "salt-minion");
    site.await_statuses("failed right");
}

#[test]
fn a_dry_run_hides_neither_a_failure_nor_the_commit_before_it() {
    let site = Site::plan("").with(&["a"]);
    let good = site.commit("check: test.nop");
    site.fleet.exec("a state.apply").exits(0);
    let bad = site.commit("'false': cmd.run");
    site.fleet.exec("a state.apply test=True").exits(0);
    site.fleet.exec("a state.apply").exits(1);
    site.fleet.exec("a state.apply test=True").exits(0);
    let machine = site.until("machine", json!({"id": "a"}), |it| {
        column(&it["runs"], "dry") == "true false true false"
    });
    let problem = machine["problems"].as_object().unwrap().values().next().unwrap();
    assert_eq!(
        [&problem["status"], &problem["revision"], &problem["previous"]],
        [&json!("failed"), &json!(bad), &json!(good)]
    );
}

#[test]
fn drift_is_recorded_only_for_the_minion_that_reports_it() {
    let mut site = Site::plan("").with(&["liar"]);
    site.commit(&page("one"));
    site.fleet.write("repairs/page", "one\n").write("reports/page", "one\n");
    site.fleet.add_minion("repairs", Make::Salar, "drift_repair: True\ndrift_interval: 1");
    site.fleet.add_minion(
        "reports",
        Make::Salar,
        "drift_repair: True\ndrift_interval: 1\ndrift_report_only: True",
    );
    ["repairs", "reports"].into_iter().for_each(|id| site.fleet.await_minion(id));
    let forged = "'{function: a.b, ret: {result: false, name: forged, __id__: forged}}'";
    site.fleet.exec(&format!("liar event.send salar/drift/repairs/found {forged}")).exits(0);
    site.fleet.write("reports/page", "edited\n");
    eventually("a repair is recorded", || {
        site.fleet.write("repairs/page", "edited\n");
        std::thread::sleep(std::time::Duration::from_secs(1));
        column(&site.ask("ann", "machine", json!({"id": "repairs"}))["runs"], "function")
            .contains("drift.repaired")
    });
    let fleet = site.await_statuses("unknown right drifted");
    assert_eq!(column(&fleet["problems"], "id"), "page");
}

#[test]
fn a_plan_needs_a_second_person_and_is_applied_once_as_it_was_reviewed() {
    let site = Site::plan("console_second_person: True").with(&["web1", "web2"]);
    let fleet = &site.fleet;
    site.commit(&page("one"));
    site.refuses("ann", "make-plan", json!({"target": "none"}), 400, "no machine matches");
    site.refuses(
        "ann",
        "make-plan",
        json!({"target": "*", "batch": "some"}),
        400,
        "not a batch size",
    );
    site.refuses(
        "ann",
        "make-plan",
        json!({"target": "*", "pillar": {}}),
        400,
        "takes no `pillar`",
    );
    site.refuses("dan", "make-plan", json!({"target": "*"}), 403, "may not call");

    let jid = site.make_plan("bob", json!({"target": "web*", "canary": 1}));
    let (plan, seen) = (json!({"jid": jid}), json!({"jid": jid, "answered": 2}));
    site.refuses("ann", "apply-plan", plan.clone(), 400, "this plan is open");
    site.refuses("bob", "approve-plan", seen.clone(), 403, "second person");
    site.refuses("cat", "approve-plan", seen.clone(), 403, "may not call");
    site.refuses("dan", "plan", plan.clone(), 403, "every machine");
    site.refuses(
        "ann",
        "approve-plan",
        json!({"jid": jid, "answered": 1}),
        400,
        "review the plan again",
    );
    site.ask("ann", "approve-plan", seen);
    site.refuses("cat", "apply-plan", plan.clone(), 403, "may not call");
    assert!(!fleet.path("web1/page").exists());
    let rollout = site.ask("bob", "apply-plan", plan.clone());
    site.refuses("ann", "apply-plan", plan, 400, "this plan is applied");
    let done = site.until("rollout", rollout, |it| it["status"] == "done");
    assert_eq!(done["members"], json!([["web1", 1, "changed"], ["web2", 2, "changed"]]));
    assert_eq!(fleet.read("web2/page"), "one\n");

    // The tree changes after the review, so the canary refuses and the rollout halts.
    site.commit(&page("two"));
    let jid = site.make_plan("cat", json!({"target": "*", "canary": 1}));
    site.ask("bob", "approve-plan", json!({"jid": jid, "answered": 2}));
    site.commit(&page("unreviewed"));
    let rollout = site.ask("ann", "apply-plan", json!({"jid": jid}));
    let halted = site.until("rollout", rollout.clone(), |it| it["status"] == "halted");
    assert!(halted["groups"].to_string().contains("no longer holds"), "{halted}");
    assert_eq!(fleet.read("web1/page") + &fleet.read("web2/page"), "one\none\n");
    site.refuses("dan", "rollout", rollout.clone(), 403, "see this rollout");
    site.refuses("bob", "cancel-rollout", rollout.clone(), 403, "may not call");
    site.refuses("ann", "pause-rollout", rollout.clone(), 400, "which is halted");
    site.commit(&page("two"));
    site.fleet.write("web2/page", "edited\n");
    site.ask("ann", "resume-rollout", rollout.clone());
    site.until("rollout", rollout.clone(), |it| {
        it["status"] == "halted" && column(&it["members"], 2) == "changed failed"
    });
    site.ask("ann", "cancel-rollout", rollout.clone());
    assert_eq!(site.ask("bob", "rollout", rollout)["status"], "cancelled");

    site.commit("broken: test.fail_without_changes");
    let jid = site.make_plan("bob", json!({"target": "web1"}));
    site.refuses("ann", "approve-plan", json!({"jid": jid, "answered": 1}), 400, "a state fails");
    site.ask("bob", "reject-plan", json!({"jid": jid}));
    assert_eq!(column(&site.ask("bob", "plans", json!({})), "status"), "rejected applied applied");
    assert_eq!(site.ask("dan", "plans", json!({})), json!([]));

    let own = site.ask("cat", "audit", json!({}))["entries"].clone();
    assert_eq!(column(&own, "action"), "make-plan apply-plan approve-plan log-in");
    assert_eq!(column(&own, "outcome"), "done refused refused done");
    let all = column(&site.ask("ann", "audit", json!({}))["entries"], "user");
    assert!(["ann", "bob", "cat", "dan"].iter().all(|user| all.contains(user)), "{all}");
}

#[test]
fn a_user_sees_only_what_their_rights_allow_and_no_secret() {
    let mut site = Site::plan("");
    site.fleet
        .write("pillar/top.sls", "base: {'*': [p]}")
        .write("pillar/p.sls", "db_password: swordfish-9");
    site = site.with(&["db1"]);
    site.fleet.add_minion("web1", Make::Salar, "grains: {api_token: hunter2-hunter2, shelf: top}");
    site.fleet.await_minion("web1");
    site.commit("leak:\n  cmd.run:\n    - name: echo {{ pillar.db_password }}");
    let (run, other) = (site.fleet.send("'*' state.apply"), site.fleet.send("'*' pillar.items"));
    site.await_statuses("right right");
    site.until("job", json!({"jid": other}), |job| job["waiting"] == json!([]));
    let plan = site.make_plan("ann", json!({"target": "db* and I@db_password:swordfish-9"}));
    let seen = [
        ("plan", json!({"jid": plan})),
        ("audit", json!({})),
        ("jobs", json!({})),
        ("job", json!({"jid": run})),
        ("job", json!({"jid": other})),
        ("grains", json!({"id": "web1"})),
        ("machine", json!({"id": "web1"})),
    ];
    let seen = seen.map(|(name, asked)| site.ask("ann", name, asked).to_string()).concat();
    assert!(
        seen.contains("db_password") && seen.contains("shelf") && seen.contains("leak"),
        "{seen}"
    );
    assert!(!seen.contains("swordfish") && !seen.contains("hunter2"), "{seen}");

    let (fleet, job) =
        (site.ask("bob", "fleet", json!({})), site.ask("bob", "job", json!({"jid": run})));
    assert_eq!((column(&fleet["machines"], 0), &fleet["chart"]), ("web1".into(), &Value::Null));
    assert_eq!(
        (column(&job["groups"], "machines"), &job["target"]),
        (r#"["web1"]"#.into(), &Value::Null)
    );
    assert_eq!(site.ask("bob", "jobs", json!({}))["jobs"], json!([]));
    assert_eq!(site.ask("dan", "fleet", json!({}))["machines"], json!([]));
    for (user, name, asked) in [
        ("bob", "machine", json!({"id": "db1"})),
        ("bob", "state", json!({"id": "db1", "key": "a"})),
        ("bob", "grains", json!({"id": "web1"})),
        ("bob", "job", json!({"jid": other})),
        ("bob", "job", json!({"jid": run, "id": "db1"})),
        ("bob", "keys", json!({})),
        ("bob", "accept-key", json!({"id": "a", "fingerprint": "b"})),
        ("bob", "read-history", json!({"id": "db1"})),
        ("bob", "undo", json!({"id": "db1", "run": 1})),
        ("bob", "make-plan", json!({"target": "*"})),
        ("dan", "job", json!({"jid": run})),
    ] {
        site.refuses(user, name, asked, 403, "");
    }
    assert_eq!(site.ask("bob", "read-history", json!({"id": "web1"}))[0]["run"], 1);
    assert_eq!(column(&site.ask("bob", "jobs", json!({}))["jobs"], "function"), "history.list");
}

#[test]
fn a_key_is_accepted_only_by_its_exact_id_and_fingerprint() {
    let mut site = Site::plan("auto_accept: False").with(&[]);
    site.knock("*");
    site.fleet.write("master/etc/salt/pki/master/minions_pre/other", "-----\nanother key\n-----\n");
    let waiting = site.ask("ann", "keys", json!({}))["waiting"].clone();
    assert_eq!(column(&waiting, 0), "* other");
    site.fleet.key("-F").says(waiting[0][1].as_str().unwrap());
    site.refuses(
        "ann",
        "accept-key",
        json!({"id": "*", "fingerprint": waiting[1][1]}),
        400,
        "no key with this fingerprint",
    );
    site.ask("ann", "accept-key", json!({"id": "*", "fingerprint": waiting[0][1]}));
    site.ask("ann", "reject-key", json!({"id": "other", "fingerprint": waiting[1][1]}));
    let keys = site.ask("ann", "keys", json!({}));
    assert_eq!((&keys["accepted"], column(&keys["rejected"], 0)), (&json!(1), "other".into()));
}

#[test]
fn the_page_needs_no_login_and_its_cookie_works_from_no_other_site() {
    let mut site = Site::plan("").with(&[]);
    let page = site.curl("-iL -H Accept:text/html @AT@");
    assert!(page.contains("console.js") && page.contains("frame-ancestors 'none'"), "{page}");
    assert!(site.curl("-L @AT@/console").contains("console.js"));
    assert!(site.curl("-X POST @AT@/console/data/fleet").contains("401"));
    site.refuses("ann", "nothing", json!({}), 404, "no such path");
    for path in ["console/data/session", "logout", ""] {
        for header in ["Sec-Fetch-Site:same-site", "Origin:http://127.0.0.1:1", "Origin:null"] {
            assert!(
                site.curl(&format!("-b ann -X POST -H {header} @AT@/{path}")).contains("401"),
                "{header}"
            );
        }
    }
    assert!(
        site.curl("-b ann -X POST -H Origin:@AT@ @AT@/console/data/session").contains("\"ann\"")
    );

    let restart = |site: &mut Site, settings| {
        site.fleet.stop("master");
        let file = "master/etc/master.d/test.conf";
        site.fleet.write(file, &site.fleet.read(file).replace("[local, runner, wheel]", settings));
        site.fleet.start_master();
    };
    restart(&mut site, "[]");
    site.refuses("ann", "keys", json!({}), 400, "`wheel` in `netapi_enable_clients`");
    site.refuses(
        "ann",
        "make-plan",
        json!({"target": "*"}),
        400,
        "`local` in `netapi_enable_clients`",
    );
    site.refuses("ann", "machine", json!({"id": "a"}), 403, "see this machine");
    site.fleet.write("master/etc/master.d/off.conf", "console: False");
    restart(&mut site, "[]");
    assert!(site.curl("@AT@/console/").contains("404"));
    site.refuses("ann", "fleet", json!({}), 404, "no such path");
}

/// Runs Python with `store` as a connection to the master's SQLite file, and returns what it prints.
fn in_sqlite(fleet: &Fleet, code: &str) -> String {
    fleet.write(
        "script.py",
        &format!(
            "import sqlite3\nstore = sqlite3.connect('{STORE}', isolation_level=None)\n{code}"
        ),
    );
    fleet.finish(fleet.command("python3", "script.py")).exits(0).stdout.clone()
}

const STORE: &str = "master/var/cache/salt/master/salar/master.sqlite";

#[test]
fn a_master_without_the_api_records_nothing() {
    let fleet = Fleet::of(&["a"]);
    fleet.exec("a state.single test.succeed_with_changes one").exits(0);
    let counts = "print([store.execute(f'SELECT COUNT(*) > 0 FROM {table}').fetchone()[0] for table in ['returns', 'machines', 'runs']])";
    assert_eq!(in_sqlite(&fleet, counts), "[1, 0, 0]\n");
}

fn with_the_released_store(settings: &str) -> Site {
    let site = Site::plan(&format!("keep_jobs_seconds: 0\nconsole_silence: 6\n{settings}"));
    let fixture = repository().join("crates/salar/tests/stored/0.1.0/master.sqlite");
    site.fleet.write_bytes(STORE, &std::fs::read(fixture).unwrap());
    site
}

/// The jobs of the released store are shown, and new ones are recorded.
fn check_the_migrated_store(site: &Site) {
    let job = site.ask("ann", "job", json!({"jid": "20261230065311251198"}));
    assert_eq!(
        (&job["groups"][0]["outcome"]["value"], &job["groups"][0]["machines"]),
        (&json!("café"), &json!(["web"]))
    );
    follow_a_state(site);
    let jid = site.make_plan("ann", json!({"target": "*"}));
    site.ask("ann", "reject-plan", json!({"jid": jid}));
    assert_eq!(
        column(&site.ask("ann", "audit", json!({}))["entries"], "action"),
        "reject-plan make-plan read-history log-in"
    );
}

#[test]
fn the_released_store_gains_the_tables_in_sqlite_and_old_records_expire() {
    let site = with_the_released_store("").with(&["web1", "web2"]);
    check_the_migrated_store(&site);
    in_sqlite(
        &site.fleet,
        "for table in ['runs', 'plans', 'audit']: store.execute(f'UPDATE {table} SET taken = 1')",
    );
    let count = "print(sum(store.execute(f'SELECT COUNT(*) FROM {table}').fetchone()[0] for table in ['runs', 'results', 'outcomes', 'plans', 'audit']))";
    eventually("they are gone", || in_sqlite(&site.fleet, count) == "0\n");
}

#[test]
fn the_released_store_gains_the_tables_in_postgresql() {
    let port = free_port();
    let url = format!("postgresql://salar:hunter2@127.0.0.1:{port}/postgres");
    let mut site = with_the_released_store(&format!("job_store: {url}"));
    start_postgres(&mut site.fleet, port, "");
    // The release made its tables with the same statements in both, and only bytes are spelt otherwise.
    let dump = in_sqlite(
        &site.fleet,
        r#"import re; print(re.sub(r"X'([0-9A-F]*)'", r"'\\x\1'", '\n'.join(store.iterdump())))"#,
    );
    site.fleet.write("dump.sql", &dump);
    let line = format!("-v ON_ERROR_STOP=1 -f dump.sql {url}");
    site.fleet.finish(site.fleet.command(installed("postgres").join("psql"), &line)).exits(0);
    let mut site = site.with(&["web1", "web2"]);
    check_the_migrated_store(&site);
    site.fleet.stop("web2");
    site.until("fleet", json!({}), |fleet| fleet["counts"]["silent"] == 1);
}

#[test]
#[ignore = "dev/test full runs it"]
fn the_example_starts_a_fleet_with_its_console_and_leaves_nothing() {
    let is_free = |port| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok();
    let port =
        (32_100..32_700).step_by(3).find(|port| (0..3).all(|more| is_free(port + more))).unwrap();
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("t")).unwrap();
    let mut command = scratch.command(repository().join("examples/fleet/start"), "");
    command.env("SALAR", SALAR).env("PORT", port.to_string()).env("TMPDIR", scratch.path("t"));
    let example = Daemon::start(command, scratch.path("log"));
    eventually("it has started", || scratch.read("log").contains("Ctrl-C"));
    let log = scratch.read("log");
    let password =
        log.lines().find_map(|line| line.trim().strip_prefix("The password is ")).unwrap();
    let curl = |line: String| {
        scratch.finish(
            scratch.command("curl", &format!("-s -b jar -c jar http://127.0.0.1:{port}/{line}")),
        )
    };
    curl(format!("login -d username=ann -d password={password} -d eauth=sharedsecret"))
        .says("token");
    eventually("its runs are recorded", || {
        curl("console/data/fleet -X POST".into()).stdout.contains(r#""right": 5, "drifted": 1"#)
    });
    curl("console/data/keys -X POST".into()).says("web5");
    assert!(example.stop().success());
    assert_eq!(scratch.path("t").read_dir().unwrap().count(), 0);
}
