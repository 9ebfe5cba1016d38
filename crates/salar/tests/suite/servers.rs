//! States for which Salt cannot be recorded on Debian, against the real programs.

use serde_json::{Value, json};

use crate::twin::Twin;

/// The states with these ids are pending in a dry run, change in a run, and are then left alone.
fn converges(twin: &Twin, sls: &str, ids: &[&str]) {
    for (flags, result, is_changed) in
        [("test=True", Value::Null, true), ("", json!(true), true), ("", json!(true), false)]
    {
        let ran = twin.call(&format!("state.apply {sls} {flags}"));
        for state in ids.iter().map(|id| ran.exits(0).state(id)) {
            let seen = (&state["result"], state["changes"] != json!({}));
            assert_eq!(seen, (&result, is_changed), "{flags}: {state}");
        }
    }
}

#[test]
#[ignore = "dev/test full runs it"]
fn zypper_installs_upgrades_holds_and_removes() {
    let case = r#"-- minion --
grains: {os: SUSE, os_family: Suse, osarch: x86_64}
-- prepare.sh --
set -e
for it in a-1 a-2 b-1 b-2 c-1 d-1; do
  printf 'Name: demo-%s\nVersion: %s\nRelease: 1\nSummary: x\nLicense: x\nBuildArch: noarch\n%%description\n%%files\n' ${it%-*} ${it#*-} >x.spec
  rpmbuild --quiet -bb x.spec
done
mv ~/rpmbuild/RPMS/noarch /srv/rpms; createrepo_c -q /srv/rpms; rpm -i /srv/rpms/demo-[bc]-1-*
zypper -n addrepo -G /srv/rpms lab
-- states/main.sls --
old: {pkg.installed: [name: demo-a, version: 1-1]}
demo-b: pkg.latest
demo-c: pkg.removed
demo-d: {pkg.installed: [hold: True]}
spare: {pkgrepo.managed: [baseurl: 'file:///srv/spare', enabled: False]}
"#;
    let Some(twin) = Twin::with_services(case) else { return };
    twin.run("sh prepare.sh").exits(0);
    converges(&twin, "main", &["old", "demo-b", "demo-c", "demo-d", "spare"]);
    let packages = twin.run("rpm -qa --qf '%{NAME}=%{VERSION}\\n' | sort").stdout;
    assert_eq!(packages, "demo-a=1\ndemo-b=2\ndemo-d=1\n");
    twin.run("zypper locks; zypper repos").says("demo-d").says("spare");
    twin.call("state.single pkg.installed nowhere").exits(1).says("nowhere");
}

#[test]
#[ignore = "dev/test full runs it"]
fn the_states_that_crash_in_salt_work() {
    let case = "-- states/main.sls --
known: {nftables.insert: [chain: input, connstate: established, jump: accept]}
telnet: {nftables.delete: [chain: input, proto: tcp, dport: 23, jump: accept]}
spare: nftables.chain_absent
plpgsql: {postgres_language.absent: [maintenance_db: postgres]}
";
    let Some(twin) = Twin::with_services(case) else { return };
    let rules = "table filter { chain spare {}; chain input { tcp dport 23 accept; tcp dport 80 accept; }; }";
    twin.run(&format!("pg_ctlcluster 15 main start; nft '{rules}'")).exits(0);
    converges(&twin, "main", &["known", "telnet", "spare", "plpgsql"]);
    let left = twin.run("echo $(nft list ruleset)").stdout;
    let rules = "ct state established accept tcp dport 80 accept";
    assert_eq!(left, format!("table ip filter {{ chain input {{ {rules} }} }}\n"));
    twin.run("su postgres -c 'psql -c \\\\dL'").exits(0).never_says("plpgsql");
}

#[test]
#[ignore = "dev/test full runs it"]
fn a_file_of_sql_runs_once() {
    let case = "-- rows.sql --
CREATE TABLE stock (word text);
INSERT INTO stock VALUES ('a;b');
-- states/main.sls --
rows: {mysql_query.run_file: [database: shop, query_file: /case/rows.sql, output: /case/done, overwrite: False]}
";
    let Some(twin) = Twin::with_services(case) else { return };
    twin.run("systemctl start mariadb; mariadb -e 'CREATE DATABASE shop'").exits(0);
    twin.call("state.apply main").exits(0);
    twin.call("state.apply main").exits(0);
    assert_eq!(twin.run("mariadb -Ne 'SELECT * FROM shop.stock'").stdout, "a;b\n");
}

#[test]
#[ignore = "dev/test full runs it"]
fn selinux_s_policy_gains_and_loses_contexts_ports_and_modules() {
    let case = "-- states/present.sls --
path: {selinux.fcontext_policy_present: [name: '/srv/shop(/.*)?', sel_type: httpd_sys_content_t]}
tcp/8123: {selinux.port_policy_present: [sel_type: http_port_t]}
telnet: {selinux.module: [module_state: disabled]}
-- states/absent.sls --
path: {selinux.fcontext_policy_absent: [name: '/srv/shop(/.*)?']}
tcp/8123: selinux.port_policy_absent
";
    let Some(twin) = Twin::with_services(case) else { return };
    converges(&twin, "present", &["path", "tcp/8123", "telnet"]);
    twin.run("semanage export").says("/srv/shop(/.*)?").says("8123").says("-d telnet");
    converges(&twin, "absent", &["path", "tcp/8123"]);
    twin.run("semanage export").never_says("/srv/shop").never_says("8123");
}
