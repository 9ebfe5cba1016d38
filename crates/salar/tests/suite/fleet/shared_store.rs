//! PostgreSQL as the job store.

use serde_json::json;

use super::rig::{Daemon, Fleet, Make, WAITING_JOB, free_port, installed};
use crate::lab::eventually;

/// Starts a server that wants the password `hunter2`. It refuses to run as root.
pub fn start_postgres(fleet: &mut Fleet, port: u16, options: &str) {
    let as_nobody = if salar_host::Host::new().uid() == 0 {
        "setpriv --reuid=nobody --regid=nogroup --clear-groups"
    } else {
        ""
    };
    let command = |line: &str| {
        fleet.command("env", &format!("{as_nobody} {}/{line}", installed("postgres").display()))
    };
    if !fleet.path("db/log").exists() {
        fleet.write("db/password", "hunter2").write("db/log", "");
        fleet.finish(fleet.command("chmod", "a+rwx . db")).exits(0);
        fleet
            .finish(command(
                "initdb --no-sync -U salar -A scram-sha-256 --pwfile db/password db/data",
            ))
            .exits(0);
    }
    let server = Daemon::start(
        command(&format!(
            "postgres -D db/data -p {port} -h 127.0.0.1 -k '' -c fsync=off {options}"
        )),
        fleet.path("db/log"),
    );
    eventually("PostgreSQL is ready", || {
        fleet.finish(command(&format!("pg_isready -h 127.0.0.1 -p {port}"))).status == Some(0)
    });
    fleet.daemons.insert("db".into(), server);
}

#[test]
fn masters_share_their_records_and_take_over_each_others_jobs() {
    let (database, apis) = (free_port(), [free_port(), free_port()]);
    let settings = |password, api| {
        format!(
            "job_store: postgresql://salar:{password}@127.0.0.1:{database}/postgres\n\
             sharedsecret: s\nexternal_auth: {{sharedsecret: {{ann: ['@jobs']}}}}\nnetapi_enable_clients: [runner]\n\
             rest_cherrypy: {{host: 127.0.0.1, port: {api}, disable_ssl: True}}"
        )
    };
    let mut fleet = Fleet::plan(Make::Salar, &settings("wrong-word", apis[0]));
    start_postgres(&mut fleet, database, "");
    let refused = fleet.finish(fleet.program(Make::Salar, "salt-master", "master", ""));
    refused
        .exits(1)
        .says("the job store `postgres` at 127.0.0.1: password authentication failed")
        .never_says("wrong-word");
    fleet.write("master/etc/master.d/test.conf", &settings("hunter2", apis[0]));
    fleet.start_master();
    let port = fleet.configure_master("second", &settings("hunter2", apis[1]));
    std::os::unix::fs::symlink(fleet.path("master/etc/salt"), fleet.path("second/etc/salt"))
        .unwrap();
    fleet.start_another_master("second", port);
    let minion = format!(
        "master: ['127.0.0.1:{}', '127.0.0.1:{port}']\nmaster_type: failover\n",
        fleet.port
    );
    fleet.add_minion(
        "a",
        Make::Salar,
        &format!("{minion}resources: {{dummy: {{resource_ids: [d1]}}}}"),
    );
    fleet.add_minion("b", Make::Salar, &minion);
    ["a", "b"].into_iter().for_each(|id| fleet.await_minion(id));
    fleet.exec("a mine.send test.ping").exits(0);

    let on_second = |fleet: &Fleet, line: &str| {
        let ran = fleet.finish(fleet.program(
            Make::Salar,
            "salt-run",
            "second",
            &format!("--out json {line}"),
        ));
        serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"))
    };
    assert_eq!(on_second(&fleet, "mine.get kernel:Linux test.ping grain"), json!({"a": true}));
    assert_eq!(on_second(&fleet, "resource.show_grains dummy d1")["id"], "d1");
    let curl = |fleet: &Fleet, line: String| {
        fleet.finish(fleet.command("curl", &format!("--silent --fail {line}"))).status
    };
    assert_eq!(
        curl(
            &fleet,
            format!(
                "-c jar -d username=ann -d password=s -d eauth=sharedsecret http://127.0.0.1:{}/login",
                apis[0]
            )
        ),
        Some(0)
    );
    assert_eq!(curl(&fleet, format!("-b jar http://127.0.0.1:{}/jobs", apis[1])), Some(0));

    // The database restarts too, under the master that is left.
    let jid = fleet.send(&format!("-L a,b {WAITING_JOB}"));
    eventually("both run the job", || {
        fleet
            .ask(&format!("-L a,b saltutil.find_job {jid}"))
            .as_object()
            .unwrap()
            .values()
            .all(|job| job["jid"] == jid)
    });
    fleet.daemons.remove("master");
    fleet.daemons["db"].signal("INT");
    fleet.daemons.get_mut("db").unwrap().0.wait().unwrap();
    start_postgres(&mut fleet, database, "");
    fleet.write("go", "");
    eventually("both have returned", || {
        on_second(&fleet, &format!("jobs.lookup_jid {jid}")) == json!({"a": "done", "b": "done"})
    });
    assert!(!fleet.log("second").contains("hunter2"));
}

#[test]
fn a_frozen_store_refuses_jobs_by_name_and_loses_no_return() {
    let database = free_port();
    let settings = format!(
        "job_store: postgresql://salar:hunter2@127.0.0.1:{database}/postgres\njob_store_timeout: 2"
    );
    let mut fleet = Fleet::plan(Make::Salar, &settings);
    start_postgres(&mut fleet, database, "");
    fleet.start_master();
    fleet.add_minion("a", Make::Salar, "");
    fleet.await_minion("a");
    let jid = fleet.send(&format!("a {WAITING_JOB}"));
    eventually("it runs the job", || {
        fleet.ask(&format!("a saltutil.find_job {jid}"))["a"]["jid"] == jid
    });

    // Each connection has a process, and a group, of its own.
    let server = fleet.daemons["db"].0.id();
    let signal = |name: &str| {
        let all = format!("$(cat /proc/{server}/task/{server}/children)");
        fleet.write("signal", &format!("kill -{name} {server}; kill -{name} {all}"));
        fleet.finish(fleet.command("sh", "signal"));
    };
    signal("STOP");
    fleet.write("go", "");
    let ran = [fleet.exec("a test.ping"), fleet.run(&format!("jobs.lookup_jid {jid}"))];
    signal("CONT");
    for ran in ran {
        ran.exits(1).says("the job store `postgres` at 127.0.0.1: it did not answer within 2 s");
    }
    eventually("the return is stored", || {
        fleet.run(&format!("jobs.lookup_jid {jid}")).stdout.contains("done")
    });
    fleet.exec("a test.ping").exits(0);

    let set_read_only = |value: &str, then: &str| {
        let url = format!("postgresql://salar:hunter2@127.0.0.1:{database}/template1");
        let alter = format!("ALTER DATABASE postgres SET default_transaction_read_only = {value}");
        let psql = installed("postgres").join("psql");
        fleet
            .finish(fleet.command(psql.to_str().unwrap(), &format!("{url} -c '{alter}' {then}")))
            .exits(0);
    };
    let end_sessions = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = $$postgres$$";
    set_read_only("on", &format!("-c '{end_sessions}'"));
    fleet.exec("a test.ping").exits(1).says("read-only transaction");
    set_read_only("off", "");
    eventually("the store takes jobs again", || fleet.exec("a test.ping").status == Some(0));
}

#[test]
fn the_store_is_reached_over_tls_and_its_certificate_is_verified() {
    let (mut fleet, database) = (Fleet::plan(Make::Salar, ""), free_port());
    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    let script = format!(
        "for name in ours theirs; do {new} -subj /CN=$name -keyout $name.key -out $name.crt; done
        {new} -subj /CN=db -keyout db.key -out db.crt -CA ours.crt -CAkey ours.key \\
            -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1
        echo 'hostssl all all all scram-sha-256' >hba.conf
        [ $(id -u) != 0 ] || chown nobody db.key"
    );
    fleet.write("make.sh", &script).finish(fleet.command("sh", "-e make.sh")).exits(0);
    let files =
        "-c ssl_cert_file=@BASE@/db.crt -c ssl_key_file=@BASE@/db.key -c hba_file=@BASE@/hba.conf";
    start_postgres(&mut fleet, database, &format!("-c ssl=on {files}"));

    let with =
        |fleet: &Fleet, program, line: &str, (host, query, authority): (&str, &str, &str)| {
            let url = format!("postgresql://salar:hunter2@{host}:{database}/postgres?{query}");
            fleet.write("master/etc/master.d/test.conf", &format!("job_store: '{url}'"));
            let mut command = fleet.program(Make::Salar, program, "master", line);
            command.env("SSL_CERT_FILE", fleet.path(authority));
            command
        };
    for (way, fault) in [
        (("127.0.0.1", "sslmode=disable", "ours.crt"), "no encryption"),
        (("127.0.0.1", "sslmode=require", "theirs.crt"), "UnknownIssuer"),
        (("other.test", "sslmode=require&hostaddr=127.0.0.1", "ours.crt"), "not valid for name"),
        (("127.0.0.1", "sslmode=require&sslrootcert=theirs.crt", "ours.crt"), "UnknownIssuer"),
        (("127.0.0.1", "sslmode=maybe", "ours.crt"), "`sslmode` in `job_store` must be"),
    ] {
        let ran = fleet.finish(with(&fleet, "salt-run", "jobs.list_jobs", way));
        ran.exits(1).says(fault).never_says("hunter2");
    }
    let [required, verified] =
        ["sslmode=require", "sslmode=verify-full"].map(|it| ("127.0.0.1", it, "ours.crt"));
    let master =
        Daemon::start(with(&fleet, "salt-master", "-l info", required), fleet.path("master/log"));
    fleet.daemons.insert("master".into(), master);
    fleet.await_log("master", "the master is listening");
    fleet.configure_minion("a", "");
    fleet.call_as("a", "test.echo sealed").exits(0);
    let stored =
        fleet.finish(with(&fleet, "salt-run", "jobs.last_run function=test.echo", verified));
    stored.exits(0).says("return:").says("sealed");

    for way in [
        ("127.0.0.1", "", "theirs.crt"),
        ("127.0.0.1", "sslmode=prefer&target_session_attrs=primary", "theirs.crt"),
        ("127.0.0.1", "sslmode=allow", "theirs.crt"),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=ours.crt", "theirs.crt"),
        ("127.0.0.1", "sslmode=verify-full", "db.crt"),
    ] {
        fleet.finish(with(&fleet, "salt-run", "jobs.list_jobs", way)).exits(0).says("sealed");
    }
    let passwords = format!("*:1:*:salar:wrong\n127.0.0.1:{database}:*:salar:hunt\\er2\n");
    let url = format!("postgresql://salar@127.0.0.1:{database}/postgres?passfile=@BASE@/passwords");
    fleet.write("passwords", &passwords);
    fleet.write("master/etc/master.d/test.conf", &format!("job_store: '{url}'"));
    let listed = fleet.program(Make::Salar, "salt-run", "master", "jobs.list_jobs");
    fleet.finish(listed).exits(0).says("sealed");
}

#[test]
fn a_clear_password_goes_to_no_other_machine_without_tls() {
    if !crate::scratch::is_root("a network of its own") {
        return;
    }
    let fleet = Fleet::plan(Make::Salar, "");
    fleet.write("db/password", "hunter2");
    // In this namespace, 192.0.2.1 is an address of the loopback device that stands for another machine.
    let script = format!(
        "ip link set lo up; ip address add 192.0.2.1/32 dev lo; chmod a+rwx . db
        as='setpriv --reuid=nobody --regid=nogroup --clear-groups {programs}'
        $as/initdb --no-sync -U salar --pwfile db/password -A password db/data >/dev/null
        printf 'host clear all all password\\nhost all all all scram-sha-256\\n' >db/data/pg_hba.conf
        $as/pg_ctl -s -w -D db/data -l db/log -o \"-h '*' -k ''\" start
        PGPASSWORD=hunter2 {programs}/createdb -h 127.0.0.1 -U salar clear
        for place in 192.0.2.1/clear 192.0.2.1/postgres 127.0.0.1/clear; do
            echo \"job_store: postgresql://salar:hunter2@$place\" >master/etc/master.d/test.conf
            {SALAR} run -c master/etc jobs.list_jobs >/dev/null; echo $?
        done
        $as/pg_ctl -s -m immediate -D db/data stop",
        programs = installed("postgres").display(),
        SALAR = crate::scratch::SALAR,
    );
    let ran = fleet.write("script", &script).finish(fleet.command("unshare", "-n sh script"));
    ran.says("192.0.2.1:5432 wants the password in the clear").never_says("hunter2");
    assert_eq!(ran.stdout, "1\n0\n0\n");
}
