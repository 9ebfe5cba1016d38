//! The console's views over 5,000 minions and a million results, and what they cost a real minion's returns.
//!
//! The 5,000 have keys and no processes. Their returns are written to the job store and put on the master's bus, from
//! which its recorder takes them as it takes any.

use std::collections::HashMap;
use std::io::Write;
use std::net::TcpStream;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use salar_config::{Config, Overrides, ProcessSettings, Role};
use salar_data::{Map, map, pack};
use salar_fleet::client::Client;
use serde_json::{Value, json};

use crate::Result;
use crate::api::post;
use crate::rig::{Make, Rig, free_port, until};

const MINIONS: usize = 5000;
const RUNS: usize = 20;
/// This many states change or fail in each run on each minion.
const STATES: usize = 10;

fn id(number: usize) -> String {
    format!("m{number:04}")
}

/// Returns the results of a minion. One in fifty fails, and with `is_odd` no two have the same diff.
fn results(minion: usize, run: usize, is_odd: bool, is_dry: bool) -> Map {
    let state = |number: usize| {
        let (name, has_failed) = (
            format!("/etc/app/{number}.conf"),
            !is_dry && number == 0 && minion.is_multiple_of(50),
        );
        let own = if is_odd { minion } else { minion % 3 };
        let result = map! {
            "__id__" => format!("file {number}"), "__sls__" => "app", "__run_num__" => number, "name" => &name,
            "result" => (!is_dry).then_some(!has_failed), "comment" => format!("File {name} updated"),
            "changes" => map! { "diff" => format!("--- \n+++ \n@@ -1 +1 @@\n-release {run}\n+release {run}.{own}\n") },
            "__seal__" => is_dry.then(|| map! { "changes" => true }),
        };
        (format!("file_|-file {number}_|-{name}_|-managed"), result)
    };
    (0..STATES).map(state).collect()
}

/// A user's session with the console.
struct Session {
    port: u16,
    token: String,
}

impl Session {
    fn open(port: u16, user: &str) -> Result<Self> {
        let login = post(
            port,
            "/login",
            "",
            &json!({"username": user, "password": "bench", "eauth": "sharedsecret"}),
        )?;
        Ok(Self {
            port,
            token: login["return"][0]["token"].as_str().ok_or("the login failed")?.into(),
        })
    }

    fn ask(&self, name: &str, asked: &Value) -> Result<Value> {
        let mut reply = post(self.port, &format!("/console/data/{name}"), &self.token, asked)?;
        if reply["status"].is_null() {
            Ok(reply["return"].take())
        } else {
            Err(format!("{name}: {reply}").into())
        }
    }

    /// Returns the time of a ping of the real minion, from the request to the stored return.
    fn ping(&self) -> Result<Duration> {
        let started = Instant::now();
        let reply = post(
            self.port,
            "/",
            &self.token,
            &json!({"client": "local", "tgt": "real", "fun": "test.ping"}),
        )?;
        if reply["return"][0]["real"] == true {
            Ok(started.elapsed())
        } else {
            Err(format!("the ping gave {reply}").into())
        }
    }

    /// Returns the latest job that has this function, if there is one.
    fn latest(&self, function: &str) -> Result<Value> {
        Ok(self.ask("jobs", &json!({"search": function}))?["jobs"][0].take())
    }
}

/// Stands in for the minions.
struct Feeder {
    store: rusqlite::Connection,
    master: Client,
}

impl Feeder {
    /// Gives each minion's return to the latest job that awaits it.
    fn answer(&mut self, function: &str, results: &dyn Fn(usize) -> Map) -> Result<()> {
        let (mut jids, mut latest) =
            (HashMap::new(), self.store.prepare("SELECT jid, minions FROM jobs ORDER BY jid")?);
        for row in
            latest.query_map((), |row| Ok((row.get::<_, String>(0)?, row.get::<_, Vec<u8>>(1)?)))?
        {
            let (jid, minions) = row?;
            jids.extend(
                pack::decode(&minions)?
                    .one_or_many()
                    .iter()
                    .map(|id| (id.to_string(), jid.clone())),
            );
        }
        drop(latest);
        let jid = |minion| jids.get(&id(minion)).ok_or("a minion has no job");
        let returned =
            |minion| map! { "return" => results(minion), "retcode" => 0, "success" => true };
        let all: Vec<_> = (0..MINIONS).map(returned).collect();
        let writing =
            self.store.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        for (minion, returned) in all.iter().enumerate() {
            let row = (jid(minion)?, id(minion), pack::encode(&returned.clone().into())?);
            writing.execute("INSERT INTO returns VALUES ($1, $2, $3)", row)?;
        }
        writing.commit()?;
        for (minion, returned) in all.into_iter().enumerate() {
            returned.update(&map! { "fun" => function, "id" => id(minion) });
            self.master.fire(&format!("salt/job/{}/ret/{}", jid(minion)?, id(minion)), returned)?;
        }
        Ok(())
    }

    fn count(&self, table: &str) -> Result<usize> {
        let count: i64 =
            self.store.query_row(&format!("SELECT COUNT(*) FROM {table}"), (), |row| row.get(0))?;
        Ok(count as usize)
    }

    fn await_runs(&self, jobs: usize) -> Result<()> {
        until("the runs are recorded", || Ok(self.count("runs")? == jobs * MINIONS))
    }
}

/// Returns the median and the longest of some times.
fn spread(mut times: Vec<Duration>) -> String {
    times.sort();
    match (times.get(times.len() / 2), times.last()) {
        (Some(median), Some(longest)) => format!("{median:.0?} | {longest:.0?}"),
        _ => "- | -".into(),
    }
}

pub fn measure(salar: &Path, out: &mut impl Write) -> Result<()> {
    let port = free_port(24_000)?;
    let settings = format!(
        "sharedsecret: bench\nexternal_auth: {{sharedsecret: {{all: ['.*', '@runner', '@wheel'], some: [{{'m0*': ['.*']}}]}}}}\n\
         netapi_enable_clients: [local, runner, wheel]\nconsole_silence: 86400\ntimeout: 3600\n\
         rest_cherrypy: {{host: 127.0.0.1, port: {port}, disable_ssl: True}}\n"
    );
    let rig = Rig::new(Make::Salar(salar), &settings)?;
    let _daemons = [rig.start("salt-master", "master")?, rig.start_minion("real", "")?];
    until("the API listens", || Ok(TcpStream::connect(("127.0.0.1", port)).is_ok()))?;
    (0..MINIONS).try_for_each(|minion| {
        rig.write(&format!("master/etc/salt/pki/master/minions/{}", id(minion)), "")
    })?;
    let socket = Overrides::new().set(ProcessSettings::SOCK_DIR, rig.path("master/sock"));
    let mut feeder = Feeder {
        store: rusqlite::Connection::open(
            rig.path("master/var/cache/salt/master/salar/master.sqlite"),
        )?,
        master: Client::connect(&Config::new(Role::Master, &socket)?)?,
    };
    let (all, some) = (Session::open(port, "all")?, Session::open(port, "some")?);

    let (mut jids, mut recording, mut while_recording) = (Vec::new(), Vec::new(), Vec::new());
    for run in 1..=RUNS {
        rig.exec(&["--async", "m*", "state.apply"]).output()?;
        let (jid, started) = (all.latest("state.apply")?["jid"].take(), Instant::now());
        feeder.answer("state.apply", &|minion| results(minion, run, run == RUNS, false))?;
        while feeder.count("runs")? < run * MINIONS && started.elapsed().as_secs() < 600 {
            while_recording.push(all.ping()?);
            std::thread::sleep(Duration::from_millis(50));
        }
        recording.push(started.elapsed());
        jids.push(json!({"jid": jid}));
    }
    let plan = all.ask("make-plan", &json!({"target": "m*"}))?;
    feeder.answer("state.converge", &|minion| results(minion, 0, false, true))?;
    feeder.await_runs(RUNS + 1)?;
    all.ask("approve-plan", &json!({"jid": plan["jid"], "answered": MINIONS}))?;
    let earlier = feeder.count("jobs")?;
    let rollout = all.ask("apply-plan", &plan)?;
    until("the rollout has sent its jobs", || Ok(feeder.count("jobs")? >= earlier + MINIONS))?;
    feeder.answer("state.converge", &|minion| results(minion, 0, false, false))?;
    feeder.await_runs(RUNS + 2)?;
    until("the rollout has ended", || Ok(all.ask("rollout", &rollout)?["status"] != "running"))?;

    let machine = json!({"id": id(50)});
    let state = json!({"id": id(50), "key": all.ask("machine", &machine)?["states"][0]["key"]});
    let views = [
        ("the fleet", &all, "fleet", &json!({})),
        ("the fleet, for a user with 1,000 machines", &some, "fleet", &json!({})),
        ("a machine", &all, "machine", &machine),
        ("a state's history", &all, "state", &state),
        ("the jobs", &all, "jobs", &json!({"search": "state", "before": plan["jid"]})),
        ("a job with a few outcomes", &all, "job", &jids[0]),
        ("a job with an outcome for each machine", &all, "job", &jids[RUNS - 1]),
        ("the plans", &all, "plans", &json!({})),
        ("a plan", &all, "plan", &plan),
        ("the rollouts", &all, "rollouts", &json!({})),
        ("a rollout", &all, "rollout", &rollout),
        ("the keys", &all, "keys", &json!({})),
        ("the audit log", &all, "audit", &json!({})),
    ];
    let results = feeder.count("results")?;
    writeln!(out, "| {MINIONS} minions, {results} results | median | longest |\n|---|--:|--:|")?;
    for (label, session, name, asked) in views {
        let time = |_| {
            let started = Instant::now();
            session.ask(name, asked).map(|_| started.elapsed())
        };
        writeln!(out, "| {label} | {} |", spread((0..7).map(time).collect::<Result<_>>()?))?;
    }

    let pings = || (0..51).map(|_| all.ping()).collect::<Result<Vec<_>>>().map(spread);
    writeln!(out, "| recording the runs of all minions | {} |", spread(recording))?;
    writeln!(out, "| a ping, with the console idle | {} |", pings()?)?;
    writeln!(out, "| a ping, while runs are recorded | {} |", spread(while_recording))?;
    let is_done = AtomicBool::new(false);
    let (busy, has_read) = std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let mut wanted = views.iter().cycle().take_while(|_| !is_done.load(Ordering::Relaxed));
            wanted.all(|(_, session, name, asked)| session.ask(name, asked).is_ok())
        });
        let busy = pings();
        is_done.store(true, Ordering::Relaxed);
        (busy, reader.join().unwrap_or(false))
    });
    if !has_read {
        return Err("a view failed".into());
    }
    Ok(writeln!(out, "| a ping, while views are read without a pause | {} |", busy?)?)
}
