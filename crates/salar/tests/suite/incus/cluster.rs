//! Pools, networks and volumes on a cluster of three members.

use serde_json::Value;

use crate::lab::INCUS;
use crate::outages::Spare;
use crate::scratch::{SALAR, Scratch};

#[test]
fn pools_and_networks_are_made_on_every_member() {
    if !INCUS.is_up() {
        return;
    }
    let scratch = Scratch::new();
    let _cluster = Spare::start(&scratch, "cluster", None);
    let run = |program: &str, line: &str| {
        let mut command = scratch.command(program, line);
        command.env("INCUS_DIR", scratch.path("spare/2"));
        command.envs(["INCUS_CONF", "INCUS_GLOBAL_CONF"].map(|it| (it, scratch.path("client"))));
        scratch.finish(command)
    };
    let query = |path: &str| {
        serde_json::from_str::<Value>(&run("incus", &format!("query /1.0{path}")).exits(0).stdout)
            .unwrap()
    };
    ["all", "third"].iter().for_each(|name| std::fs::create_dir(scratch.path(name)).unwrap());
    let tree = |more: &str| {
        scratch.write("states/main.sls", &format!("
pool: {{incus.storage_pool_present: [driver: dir, config: {{rsync.bwlimit: 1000}}, members: {{m3: {{source: '@BASE@/third'}}}}]}}
net: {{incus.network_present: [config: {{ipv4.address: 10.22.0.1/24, ipv6.address: none, {more}}}]}}
data: {{incus.volume_present: [pool: pool, target: m3]}}
box:
  incus.present:
    - image: busybox
    - target: m3
    - devices: {{root: {{type: disk, path: /, pool: pool}}, eth0: {{type: nic, network: net}}, data: {{type: disk, path: /data, pool: pool, source: data}}}}"));
    };
    tree("");
    // An earlier run was cut off after the first member.
    run("incus", "network create net --target m1").exits(0);
    run(SALAR, "plan main").exits(0).says("4 to create");
    run(SALAR, "apply main").exits(0).says("4 created");
    assert_eq!(
        [&query("/storage-pools/pool")["status"], &query("/networks/net")["status"]],
        ["Created"; 2]
    );
    assert_eq!(query("/storage-pools/pool?target=m3")["config"]["source"], "@BASE@/third");
    run(SALAR, "apply main").exits(0).says("0 changed, 0 failed, 4 already right");

    tree("dns.domain: lab, bgp.ipv4.nexthop: 192.0.2.1");
    run(SALAR, "apply main").exits(0).says("1 changed");
    let on_first = query("/networks/net?target=m1")["config"].clone();
    assert_eq!([&on_first["dns.domain"], &on_first["bgp.ipv4.nexthop"]], ["lab", "192.0.2.1"]);
    run(SALAR, "apply main").exits(0).says("0 changed");

    scratch.write(
        "states/main.sls",
        "other: {incus.storage_pool_present: [driver: dir, members: {m4: {source: /x}}]}",
    );
    run(SALAR, "plan main").exits(1).says("`m4` is no member");

    for (address, status) in [("nonsense", 1), ("10.22.1.1/24", 0)] {
        scratch.write("states/main.sls", &format!("slip: {{incus.network_present: [config: {{ipv4.address: {address}, ipv6.address: none}}]}}"));
        run(SALAR, "apply main").exits(status);
    }
    scratch.write(
        "states/main.sls",
        "usual: {incus.server_configured: [config: {images.compression_algorithm: gzip}]}",
    );
    run(SALAR, "plan main --exit-code").exits(0);
}
