//! `salar swap`, on a fleet of three machines that run Salt under systemd. It is Salt 3006, since the
//! syndic of 3008.4 passes on no return.

use super::migrating::install;
use crate::lab::{Container, INCUS, eventually, provided, unique_name};

/// The tree of both masters. A minion's beacon makes its master's reactor send it a job.
const TREE: &str = r#"
mkdir -p /etc/salt /srv/salt /srv/pillar
echo "base: {'*': [site]}" >/srv/salt/top.sls
cat >/srv/salt/site.sls <<'END'
salt-minion: {service.running: [enable: True]}
/word: {file.managed: [contents_pillar: word]}
END
cat >/srv/salt/certificate.sls <<'END'
/key: {x509.private_key_managed: [algo: ec]}
/crt: {x509.certificate_managed: [ca_server: top, signing_policy: fleet, private_key: /key, CN: mid, O: forged, copypath: /stolen, days_valid: 30, days_remaining: 1]}
END
echo "it: {local.file.touch: [tgt: {{ data['id'] }}, arg: [/reacted]]}" >/srv/salt/react.sls
cat >/etc/salt/master <<'END'
auto_accept: True
worker_threads: 3
timeout: 60
enable_fqdns_grains: False
reactor: ['salt/beacon/*/status/*': [/srv/salt/react.sls]]
vault: {auth: {method: token, token: lab-token}, url: 'http://10.79.0.1:8200'}
ext_pillar: [vault: path=secret/shop]
END
"#;

const TOP: &str = r#"
systemd-run -q -E HOME=/root /opt/vault/vault server -dev -dev-root-token-id=lab-token -dev-listen-address=10.79.0.1:8200
export VAULT_ADDR=http://10.79.0.1:8200 VAULT_TOKEN=lab-token
until /opt/vault/vault kv put secret/shop word=from-vault; do sleep 1; done
echo 'path "secret/*" { capabilities = ["read"] }' | /opt/vault/vault policy write saltstack/minions -

printf 'order_masters: True\npeer: {mid: [x509.sign_remote_certificate]}\n' >>/etc/salt/master
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /ca.key -out /ca.pem -subj /CN=ca
echo 'x509_signing_policies: {fleet: {minions: mid, signing_private_key: /ca.key, signing_cert: /ca.pem, O: ours, copypath: /issued}}' >>/etc/salt/minion
mkdir /issued
"#;

/// The machine with this number, whose minion signs in to the master of another.
fn machine(network: &str, id: &str, (own, master): (u8, u8), script: &str) -> Container {
    let container = INCUS.boot(&format!("{} --network {network}", provided("twin")));
    install(&container, "salt-3006");
    let disk = format!("vault disk 'source={}' path=/opt/vault readonly=true", provided("vault"));
    INCUS.cli(&format!("config device add {} {disk}", container.name)).exits(0);
    let settings = format!(
        "id: {id}\nmaster: 10.79.0.{master}\nacceptance_wait_time: 1\nrandom_reauth_delay: 1\nrecon_default: 500\nrecon_max: 1000\n\
         enable_fqdns_grains: False\nbeacons: {{status: [interval: 10, time: [all]]}}\nfeatures: {{x509_v2: True}}\nrawfile_json.filename: /returned"
    );
    let network = format!("ip link set eth0 up; ip address add 10.79.0.{own}/24 dev eth0");
    let minion = format!("mkdir -p /etc/salt; echo '{settings}' >/etc/salt/minion");
    container
        .run(&format!("set -e; {network}; {minion}\n{script}\nsystemctl enable --now salt-minion"))
        .exits(0);
    container
}

struct Estate {
    top: Container,
    mid: Container,
    leaf: Container,
}

impl Estate {
    /// Returns the command that sends jobs from the top master.
    fn exec(&self) -> &str {
        let is_salar = self.top.holds("systemctl cat salt-master | grep salar");
        if is_salar { "salar exec" } else { "salt" }
    }

    /// Checks all that the fleet does, and which program each of its six daemons runs.
    fn check(&self, programs: &str) {
        let (all, exec) = ([&self.top, &self.mid, &self.leaf], self.exec());
        let ping = format!("[ $({exec} -t 10 -L top,mid,leaf test.ping | grep -c True) = 3 ]");
        eventually("all minions answer", || self.top.holds(&ping));
        for machine in all {
            machine.run("rm -f /word /reacted /returned /crt");
        }
        self.top.run(&format!("{exec} -L top,mid,leaf state.apply --return rawfile_json")).exits(0);
        for machine in all {
            assert_eq!(machine.run("cat /word").stdout, "from-vault\n");
            eventually("the reactor and the returner have worked", || {
                machine.holds("[ -e /reacted ] && grep state.apply /returned")
            });
        }
        self.top.run(&format!("{exec} mid state.apply certificate")).exits(0);
        self.top
            .run(&format!("{exec} mid state.apply certificate"))
            .exits(0)
            .never_says("changed=");
        self.mid
            .run("openssl x509 -in /crt -noout -subject -issuer")
            .says("O = ours, CN = mid")
            .says("CN = ca");
        self.top.run("ls /issued/* && ! ls /stolen").exits(0);
        let daemons = [
            (&self.top, "master"),
            (&self.top, "minion"),
            (&self.mid, "master"),
            (&self.mid, "syndic"),
            (&self.mid, "minion"),
            (&self.leaf, "minion"),
        ];
        let is_salar = |(machine, name): (&Container, &str)| {
            let program = machine.run(&format!(
                "readlink /proc/$(systemctl show --value -p MainPID salt-{name})/exe"
            ));
            if program.exits(0).stdout.contains("salar") { 'r' } else { 't' }
        };
        assert_eq!(String::from_iter(daemons.map(is_salar)), programs);
    }

    /// Has the top master tell a minion to move, and waits until it has.
    fn move_by_job(&self, id: &str, machine: &Container, flags: &str) {
        let job = format!("{} {id} cmd.run 'salar swap minion {flags}'", self.exec());
        self.top.run(&job).exits(0).says("once this job has returned");
        eventually("the swap has ended", || !machine.holds("systemctl is-active salar-swap"));
    }
}

#[test]
#[ignore = "dev/test full runs it"]
fn a_fleet_moves_one_daemon_at_a_time_and_moves_back() {
    let network = unique_name();
    let _cleanup = INCUS.afterwards(format!("network delete {network}"));
    INCUS.cli(&format!("network create {network} ipv4.address=none ipv6.address=none")).exits(0);
    let master = "systemctl enable --now salt-master";
    let syndic =
        format!("{TREE}echo 'syndic_master: 10.79.0.1' >>/etc/salt/master; {master} salt-syndic");
    let fleet = Estate {
        top: machine(&network, "top", (1, 1), &format!("{TREE}{TOP}{master}")),
        mid: machine(&network, "mid", (2, 1), &syndic),
        leaf: machine(&network, "leaf", (3, 2), ""),
    };
    fleet.check("tttttt");
    fleet.move_by_job("leaf", &fleet.leaf, "");
    fleet.check("tttttr");
    for (machine, line, programs) in [
        (&fleet.top, "minion", "trtttr"),
        (&fleet.mid, "master", "trrrtr"),
        (&fleet.top, "master", "rrrrtr"),
        (&fleet.mid, "minion", "rrrrrr"),
        (&fleet.top, "minion --back", "rtrrrr"),
        (&fleet.top, "--back", "ttrrrr"),
        (&fleet.mid, "--back", "tttttr"),
    ] {
        machine.run(&format!("salar swap {line}")).exits(0).says("Moved the");
        fleet.check(programs);
    }
    fleet.move_by_job("leaf", &fleet.leaf, "--back");
    fleet.check("tttttt");
}

#[test]
fn a_blocker_stops_a_swap_and_a_minion_that_cannot_sign_in_goes_back() {
    if !INCUS.is_up() {
        return;
    }
    let machine = INCUS.debian();
    install(&machine, "salt");
    machine.run("salar swap").exits(1).says("neither salt-minion nor salt-master runs here");
    let configure = "mkdir -p /etc/salt/minion.d; echo 'master: 127.0.0.1' >/etc/salt/minion";
    machine.run(&format!("{configure}; systemctl start salt-minion")).exits(0);
    let blocked = "echo 'transport: tcp' >/etc/salt/minion.d/it.conf; salar swap";
    machine.run(blocked).exits(1).says("transport").says("nothing was moved");
    machine
        .run("rm /etc/salt/minion.d/it.conf; salar swap --within 2s")
        .exits(1)
        .says("the minion is Salt's again");
    machine
        .run("systemctl is-active salt-minion && systemctl cat salt-minion")
        .exits(0)
        .never_says("salar");
    machine.run("salar swap --back").exits(0).says("Nothing to move");

    let job = "salt-call --local cmd.run 'touch /begun; sleep 4; touch /ended' >/dev/null 2>&1 &";
    let swap = "until [ -e /begun ]; do sleep 0.1; done; salar swap --within 0s || ls /ended";
    machine.run(&format!("{job} {swap}")).exits(0);
    let elsewhere =
        "sed -i 's|^ExecStart.*|& -c /etc/other|' /etc/systemd/system/salt-minion.service";
    machine
        .run(&format!("{elsewhere}; systemctl daemon-reload; salar swap"))
        .exits(1)
        .says("reads /etc/other");
}
