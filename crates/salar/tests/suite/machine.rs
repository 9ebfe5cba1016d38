//! Functions that look at a whole machine or restart it, inside a container.

use serde_json::json;

use crate::lab::{self, INCUS};
use crate::scratch::Scratch;

#[test]
fn network_dns_holds_and_reboot_work_on_a_real_system() {
    if !INCUS.is_up() {
        return;
    }
    let (container, scratch) = (INCUS.debian(), Scratch::new());
    let call = |line: &str| {
        INCUS.salar(
            &scratch,
            &format!("call -c conf --out json incus.call {} {line}", container.name),
        )
    };
    container.run("ip address add 192.0.2.1/24 brd + dev eth0; ip address add 192.0.2.2/24 dev eth0 label eth0:x; echo '192.0.2.9 named' >> /etc/hosts").exits(0);
    assert_eq!(
        call("network.ip_addrs eth0 cidr=192.0.2.0/24").returned(),
        json!(["192.0.2.1", "192.0.2.2"])
    );
    let secondary = json!([{"type": "inet", "address": "192.0.2.2", "netmask": "255.255.255.0", "broadcast": null, "label": "eth0:x"}]);
    assert_eq!(call("network.interfaces").returned()["eth0"]["secondary"], secondary);
    call("network.subnets").says("192.0.2.0/24");
    assert_eq!(call("dnsutil.A named").returned(), json!(["192.0.2.9"]));
    let serials = [(); 2].map(|()| {
        call("dnsutil.serial update=True").returned().as_str().unwrap().parse::<u64>().unwrap()
    });
    assert_eq!(serials[0] + 1, serials[1]);

    container.run("apt-mark hold dash").exits(0);
    assert_eq!(call("pkg.list_holds").returned(), json!(["dash"]));

    call("system.reboot at_time=--help").exits(1).says("HH:MM");
    container.run("touch /run/before").exits(0);
    call("system.reboot");
    lab::eventually("it has restarted", || {
        container.run("test ! -e /run/before").status == Some(0)
    });
}
