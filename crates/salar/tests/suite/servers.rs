//! States for which Salt cannot be recorded on Debian, against the real programs.

use serde_json::{Value, json};

use crate::twin::Twin;

/// The states with these ids are pending in a dry run, change in a run, and are then left alone.
fn converges(twin: &Twin, sls: &str, ids: &[&str]) {
    for (flags, result, is_changed) in
        [("test=True", Value::Null, false), ("", json!(true), true), ("", json!(true), false)]
    {
        let ran = twin.call(&format!("state.apply {sls} {flags}"));
        for state in ids.iter().map(|id| ran.exits(0).state(id)) {
            let seen = (&state["result"], flags.is_empty() && state["changes"] != json!({}));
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
mkdir -p /etc/rpm; echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros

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
    twin.call("state.single pkg.installed nowhere").exits(2).says("nowhere");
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
fn a_file_of_sql_runs_once_and_no_password_is_on_a_command_line() {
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

    let prepare = r#"mariadb -e 'GRANT ALL ON *.* TO ann@localhost IDENTIFIED BY "hunter2"'
printf '#!/bin/sh\necho "$*" >>/case/arguments; exec /usr/bin/mariadb "$@"' >/usr/local/bin/mariadb
chmod +x /usr/local/bin/mariadb; echo 'mysql.pass: hunter2' >>conf/minion"#;
    twin.run(prepare).exits(0);
    let tables =
        |name| twin.call(&format!("mysql.db_tables {name} connection_user=ann")).returned();
    assert_eq!([tables("shop"), tables("other")], [json!(["stock"]), json!(false)]);
    twin.run("cat arguments").says("--user=ann").never_says("hunter2");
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

#[test]
#[ignore = "dev/test full runs it"]
fn neighbours_are_listed_pinged_and_looked_up() {
    let Some(twin) = Twin::start("") else { return };
    let prepare = "apt-get -qq update; apt-get -qq -y install bind9-dnsutils
ip neighbour add 10.9.0.2 lladdr 02:00:00:00:00:02 dev eth0
printf '#!/bin/sh\\necho $@\\n' >/usr/local/bin/ping; chmod +x /usr/local/bin/ping";
    twin.run(prepare).exits(0);
    assert_eq!(twin.call("network.arp").returned()["02:00:00:00:00:02"], "10.9.0.2");
    assert!(twin.call("status.netdev").returned()["eth0"]["rx_bytes"].is_number());
    twin.call("network.ping 127.0.0.1").exits(0).says("127.0.0.1");
    twin.call("network.dig $(hostname).incus").exits(0).says("ANSWER SECTION");
}

#[test]
#[ignore = "dev/test full runs it"]
fn a_mistake_opens_no_port_and_costs_no_privilege() {
    let case = "-- states/new.sls --
filter: nftables.table_present
input: nftables.chain_present
web: {nftables.append: [chain: input, proto: tcp, dport: 80, jump: accept]}
-- states/slips.sls --
empty: {nftables.append: [chain: input, proto: tcp, dport: 3306, source: null, jump: accept]}
misspelt: {mysql_grants.present: [grant: selct, database: my_db.*, user: cat, host: DB.Example.COM, revoke_first: True]}
half: {firewalld.present: [name: work, ports: [81/tcp], rich_rules: [rule bogus]]}
-- states/gone.sls --
grant: {mysql_grants.absent: [grant: all, database: my_db.*, user: cat, host: DB.Example.COM]}
cat: {mysql_user.absent: [host: DB.Example.COM]}
";
    let Some(twin) = Twin::with_services(case) else { return };
    converges(&twin, "new", &["filter", "input", "web"]);
    let sql = r#"CREATE USER cat@"db.example.com"; GRANT ALL ON my_db.* TO cat@"db.example.com""#;
    twin.run(&format!("systemctl start mariadb firewalld; mariadb -e '{sql}'")).exits(0);
    twin.call("state.apply slips").says("`source` is empty").says("no privilege SELCT");
    twin.run("firewall-cmd --zone work --list-ports; nft list ruleset")
        .says("81/tcp")
        .never_says("3306");
    converges(&twin, "gone", &["grant", "cat"]);
}

#[test]
#[ignore = "dev/test full runs it"]
fn what_docker_refuses_leaves_the_old_as_it_was() {
    let start =
        crate::parity::parse(include_str!("../twins/services/docker.twin")).1.remove(0).body;
    let case = format!("-- start.sh --\n{start}{}", "-- states/main.sls --
side: {docker_container.running: [image: 'lab/base:1', command: /busybox sleep 999, network_mode: 'container:gone', environment: [DB_PASSWORD: {{ pillar.get('it', 'Older-123') }}]]}
-- states/slips.sls --
network: {docker_network.present: [name: old, subnet: 10.78.0.0/24, gateway: 10.1.1.1]}
volume: {docker_volume.present: [name: old, driver: nope, force: True]}
");
    let Some(twin) = Twin::with_services(&case) else { return };
    twin.run("sh start.sh; docker network connect old gone").exits(0);
    converges(&twin, "main", &["side"]);
    let changed = twin.call("state.apply main test=True pillar='{it: Newer-456}'");
    changed.says("DB_PASSWORD").never_says("Older-123").never_says("Newer-456");
    twin.call("state.apply slips").never_says(r#""result": true"#);
    twin.run("docker volume inspect old && docker network inspect old").exits(0).says(r#""gone""#);
}
