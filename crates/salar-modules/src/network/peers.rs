//! Connections, neighbours, and whether others can be reached.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use salar_data::{Args, Context, Map, Result, Str, Value, bail, error, map};
use salar_engine::Call;
use salar_host::canonical_name;

use crate::support::arguments::{Several, Word};
use crate::support::{Program, functions, kernel};

const STATES: [&str; 12] = [
    "",
    "ESTABLISHED",
    "SYN_SENT",
    "SYN_RECV",
    "FIN_WAIT1",
    "FIN_WAIT2",
    "TIME_WAIT",
    "CLOSE",
    "CLOSE_WAIT",
    "LAST_ACK",
    "LISTEN",
    "CLOSING",
];

/// Reads an address and a port as the kernel lists them.
fn endpoint(text: &str) -> Option<(String, u16)> {
    let (address, port) = text.split_once(':')?;
    let words = (0..address.len())
        .step_by(8)
        .map(|at| u32::from_str_radix(address.get(at..at + 8)?, 16).ok());
    let bytes: Vec<u8> =
        words.collect::<Option<Vec<_>>>()?.into_iter().flat_map(u32::to_ne_bytes).collect();
    let address = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(four) => IpAddr::from(four),
        Err(_) => Ipv6Addr::from(<[u8; 16]>::try_from(bytes).ok()?).into(),
    };
    Some((address.to_string(), u16::from_str_radix(port, 16).ok()?))
}

struct Socket {
    protocol: &'static str,
    local: (String, u16),
    remote: (String, u16),
    state: &'static str,
    row: Vec<String>,
}

fn sockets(cx: &Call, protocols: &[&'static str]) -> Vec<Socket> {
    let read = |protocol, row: Vec<String>| {
        let state = STATES.get(usize::from_str_radix(row.get(3)?, 16).ok()?)?;
        Some(Socket { protocol, local: endpoint(&row[1])?, remote: endpoint(&row[2])?, state, row })
    };
    let of = |protocol: &&'static str| {
        let (protocol, rows) = (*protocol, kernel::rows(cx.host, &format!("net/{protocol}")));
        rows.unwrap_or_default().into_iter().filter_map(move |row| read(protocol, row))
    };
    protocols.iter().flat_map(of).collect()
}

/// Returns `PID/NAME` by the `socket:[INODE]` that it holds.
fn owners(cx: &Call) -> Result<Map> {
    let owners = Map::new();
    for process in crate::ps::processes(cx.host)? {
        let open = cx.host.read_dir(format!("/proc/{}/fd", process.pid)).unwrap_or_default();
        for target in open.iter().filter_map(|it| cx.host.read_link(&it.path).ok()?) {
            owners.insert(target, format!("{}/{}", process.pid, process.name));
        }
    }
    Ok(owners)
}

functions! {
    /// Return the established TCP connections, by number.
    ActiveTcp(cx) {} => {
        let open = sockets(cx, &["tcp", "tcp6"]).into_iter().filter(|it| it.state == STATES[1]).map(|it| map! {
            "local_addr" => it.local.0, "local_port" => u32::from(it.local.1), "remote_addr" => it.remote.0, "remote_port" => u32::from(it.remote.1),
        });
        open.enumerate().collect::<Map>()
    };

    /// Return every TCP and UDP socket, with its addresses, state, user and program.
    Netstat(cx) {} => {
        let owners = owners(cx)?;
        let shown = |(address, port): &(String, u16)| if *port == 0 { format!("{address}:*") } else { format!("{address}:{port}") };
        let one = |it: Socket| {
            let (sent, received) = it.row.get(4)?.split_once(':')?;
            let [sent, received] = [sent, received].map(|hex| u64::from_str_radix(hex, 16).unwrap_or(0).to_string());
            let socket = map! {
                "proto" => it.protocol, "recv-q" => received, "send-q" => sent,
                "local-address" => shown(&it.local), "remote-address" => shown(&it.remote),
                "user" => it.row.get(7), "inode" => it.row.get(9),
                "program" => owners.get(&format!("socket:[{}]", it.row.get(9)?)).unwrap_or("-".into()),
            };
            socket.update(&it.protocol.starts_with("tcp").then_some(("state", it.state)).into_iter().collect());
            Some(socket)
        };
        sockets(cx, &["tcp", "tcp6", "udp", "udp6"]).into_iter().filter_map(one).collect::<Value>()
    };

    /// Return the address of each neighbour, by its hardware address.
    Neighbours<IS_V6>(cx) {} => {
        let listed = Program::new(["ip", "-json", if IS_V6 { "-6" } else { "-4" }, "neigh"]).read_json(cx.host)?;
        listed.one_or_many().iter().filter_map(|it| it.get("lladdr").zip(it.get("dst"))).collect::<Map>()
    };

    /// Try to open a TCP connection, and return the `result` with a `comment`.
    Connect(_) {
        /// A name or an address.
        host: Str,
        /// The port.
        port: u16,
        /// It can only be `tcp`.
        #[arg(default = "tcp")]
        proto: Str,
        /// The seconds to wait.
        #[arg(default = 5)]
        timeout: Duration,
        /// `ipv4` or `ipv6`. By default, either.
        family: Option<Str>,
    } => {
        if proto != "tcp" {
            bail!("`proto` can only be `tcp`, since UDP has no connections");
        }
        let fits = |it: &std::net::SocketAddr| family.as_ref().is_none_or(|family| (*family == "ipv6") == it.is_ipv6());
        let mut found = (host.as_str(), port).to_socket_addrs().into_iter().flatten().filter(fits);
        let (result, comment) = match found.next().map(|it| (it.ip(), TcpStream::connect_timeout(&it, timeout).is_ok())) {
            None => (false, format!("Unable to resolve host {host} on tcp port {port}")),
            Some((ip, false)) => (false, format!("Unable to connect to {host} ({ip}) on tcp port {port}")),
            Some((ip, true)) => (true, format!("Successfully connected to {host} ({ip}) on tcp port {port}")),
        };
        map! { "result" => result, "comment" => comment }
    };

    /// Ping a host four times, and return what `ping` printed.
    Ping(cx) {
        /// A name or an address.
        host: Word,
        /// The seconds to wait for each answer.
        timeout: Option<Value>,
        /// Return only whether it answered.
        #[arg(default)]
        return_boolean: bool,
    } => {
        let program = Program::new(["ping", "-c", "4"]).option("-W", timeout.filter(Value::is_truthy)).arg(&*host);
        let output = program.with(|it| it.merge_stderr()).query(cx.host)?;
        if return_boolean { Value::from(output.success()) } else { output.stdout_text().trim_end().into() }
    };

    /// Return what `dig` prints for a name.
    Dig(cx) {
        /// The name.
        host: Word,
    } => Program::new(["dig", &host]).query(cx.host)?.stdout_text().trim_end();

    /// Send the packet that wakes a machine.
    Wol(_) {
        /// Its hardware address.
        mac: Str,
        /// The broadcast address.
        #[arg(default = "255.255.255.255")]
        bcast: Str,
        /// The port.
        #[arg(default = 9)]
        destport: u16,
    } => {
        let digits = mac.replace([':', '-', '.'], "");
        let number = u64::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 12);
        let address = number.ok_or_else(|| error!("`{mac}` is not a hardware address"))?.to_be_bytes();
        let packet = [vec![0xff; 6], address[2..].repeat(16)].concat();
        let send = |it: UdpSocket| it.set_broadcast(true).and_then(|()| it.send_to(&packet, (bcast.as_str(), destport)));
        UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).and_then(send).context(|| "cannot send the packet")?;
        true
    };

    /// Return the names that this machine's addresses lead back to, under `fqdns`.
    Fqdns(cx) {} => {
        let mut names = std::collections::BTreeSet::new();
        for function in ["network.ip_addrs", "network.ip_addrs6"] {
            let all = cx.call_built_in(function, Args::new())?.one_or_many();
            names.extend(all.iter().filter_map(|it| canonical_name(it.to_str().parse().ok()?)));
        }
        map! { "fqdns" => names.into_iter().collect::<Value>() }
    };

    /// Return the interfaces that have an IPv4 address with this beginning.
    IfaceStartsWith(_) {
        /// The beginning, such as `10.0`.
        cidr: Str,
    } => {
        let all = salar_host::interface_addresses().into_iter();
        all.filter(|it| it.address.is_some_and(|it| it.is_ipv4() && it.to_string().starts_with(&*cidr))).map(|it| it.label).collect::<Value>()
    };

    /// Return an IPv4 address in hex.
    IpHexVal(_) {
        /// The address.
        ip: Str,
    } => format!("{:08X}", ip.parse::<Ipv4Addr>().map_err(|_| error!("`{ip}` is not an IPv4 address"))?.to_bits());

    /// Return the networks that this machine is on.
    IpNetworks<IS_V6>(_) {
        /// Only those of these interfaces.
        #[arg(default)]
        interface: Several<Str>,
        /// Include the loopback network.
        #[arg(default)]
        include_loopback: bool,
    } => {
        let one = |it: salar_host::InterfaceAddress| {
            let address = it.address.filter(|it| it.is_ipv6() == IS_V6 && (include_loopback || !it.is_loopback()))?;
            let is_chosen = interface.0.is_empty() || interface.0.iter().any(|name| salar_data::glob::matches(name, &it.label));
            let length = salar_data::net::to_number(it.netmask?).count_ones();
            Some(salar_data::net::Network::new(address, length).filter(|_| is_chosen)?.network().to_string())
        };
        let all: std::collections::BTreeSet<_> = salar_host::interface_addresses().into_iter().filter_map(one).collect();
        all.into_iter().collect::<Value>()
    };
}
