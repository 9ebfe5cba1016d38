//! Downloads, Kubernetes and Incus behind a proxy.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, Sender, channel};

use crate::certificates::Servers;
use crate::lab::INCUS;
use crate::scratch::{CONFIGURATION, Ran, SALAR, Scratch};

/// A proxy that speaks HTTP, SOCKS4 and SOCKS5. Whatever name it is asked for, it connects to loopback.
/// It answers a plain request by itself.
struct Proxy {
    address: String,
    requests: Receiver<String>,
}

fn take(stream: &mut impl Read, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    stream.read_exact(&mut bytes).unwrap();
    bytes
}

fn counted(stream: &mut impl Read) -> String {
    let length = take(stream, 1)[0];
    String::from_utf8(take(stream, length.into())).unwrap()
}

fn port_of(stream: &mut impl Read) -> u16 {
    u16::from_be_bytes(take(stream, 2).try_into().unwrap())
}

fn serve(mut client: TcpStream, report: &Sender<String>) {
    let mut input = BufReader::new(client.try_clone().unwrap());
    let (asked, port, answer): (String, u16, &[u8]) = match input.fill_buf().unwrap()[0] {
        5 => {
            take(&mut input, 1);
            let mut login = String::new();
            if counted(&mut input).contains('\u{2}') {
                client.write_all(&[5, 2]).unwrap();
                take(&mut input, 1);
                login = format!("{}:{} ", counted(&mut input), counted(&mut input));
                client.write_all(&[1, 0]).unwrap();
            } else {
                client.write_all(&[5, 0]).unwrap();
            }
            let host = match take(&mut input, 4)[3] {
                3 => counted(&mut input),
                _ => format!("{:?}", take(&mut input, 4)),
            };
            (format!("socks5 {login}{host}"), port_of(&mut input), &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])
        }
        4 => {
            take(&mut input, 2);
            let port = port_of(&mut input);
            (format!("socks4 {:?}", &take(&mut input, 5)[..4]), port, &[0, 90, 0, 0, 0, 0, 0, 0])
        }
        _ => {
            let lines = input.by_ref().lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let login =
                head.iter().find_map(|line| line.strip_prefix("Proxy-Authorization: Basic"));
            let words: Vec<_> = head[0].split(' ').collect();
            if words[0] != "CONNECT" {
                report.send(format!("{} {}{}", words[0], words[1], login.unwrap_or(""))).unwrap();
                return client
                    .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")
                    .unwrap();
            }
            let (host, port) = words[1].split_once(':').unwrap();
            let asked = format!("CONNECT {host}{}", login.unwrap_or(""));
            (asked, port.parse().unwrap(), b"HTTP/1.1 200 OK\r\n\r\n")
        }
    };
    report.send(asked).unwrap();
    let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
    client.write_all(answer).unwrap();
    let mut from_server = server.try_clone().unwrap();
    std::thread::spawn(move || std::io::copy(&mut from_server, &mut client));
    let _ = std::io::copy(&mut input, &mut server);
    let _ = server.shutdown(Shutdown::Both);
}

impl Proxy {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, (report, requests)) = (listener.local_addr().unwrap().to_string(), channel());
        std::thread::spawn(move || {
            for client in listener.incoming().map(Result::unwrap) {
                let report = report.clone();
                std::thread::spawn(move || serve(client, &report));
            }
        });
        Self { address, requests }
    }

    fn asked(&self) -> Vec<String> {
        let mut asked: Vec<_> = self.requests.try_iter().collect();
        asked.dedup();
        asked
    }

    fn call(&self, scratch: &Scratch, line: &str, variables: &[(&str, &str)]) -> Ran {
        let fill = |text: &str| scratch.expand(&text.replace("@PROXY@", &self.address));
        let mut command = scratch.command(SALAR, &fill(&format!("call -c conf --out json {line}")));
        command.envs(variables.iter().map(|(name, value)| (name, fill(value))));
        scratch.finish(command)
    }
}

#[test]
fn tls_goes_through_each_kind_of_proxy_unless_no_proxy_names_the_server() {
    let (proxy, mut servers) = (Proxy::start(), Servers::new());
    let port = servers.start("plain");
    let with_port = format!("localhost:{port}");
    for (address, exempt, host, expected) in [
        ("@PROXY@", "", "localhost", Some("CONNECT localhost")),
        ("http://u:p%40@@PROXY@", "", "localhost", Some("CONNECT localhost dTpwQA==")),
        ("socks5h://@PROXY@", "", "localhost", Some("socks5 localhost")),
        ("socks5://u:p%40@@PROXY@", "", "localhost", Some("socks5 u:p@ [127, 0, 0, 1]")),
        ("socks4://@PROXY@", "", "localhost", Some("socks4 [127, 0, 0, 1]")),
        ("@PROXY@", "10.0.0.0/8,0.0.1,host,localhost:1", "127.0.0.1", Some("CONNECT 127.0.0.1")),
        ("@PROXY@", "::1/128,127.0.0.0/8", "127.0.0.1", None),
        ("@PROXY@", &with_port, "localhost", None),
    ] {
        let url = format!("https://{host}:{port} verify_ssl=False");
        let variables = [("ALL_PROXY", address), ("no_proxy", exempt)];
        let answer = proxy.call(&servers.scratch, &format!("http.query {url}"), &variables);
        assert_eq!(answer.returned()["body"], "{}", "{address}: {}", answer.stdout);
        assert_eq!(proxy.asked(), expected.as_slice());
        let ping = format!("kubernetes.ping host={url} proxy='\"{address}\"'");
        assert_eq!(proxy.call(&servers.scratch, &ping, &variables[1..]).returned(), true);
        assert_eq!(proxy.asked(), expected.as_slice());
    }
}

#[test]
fn plain_http_is_a_plain_request_to_the_proxy_of_the_settings_or_else_the_environment() {
    let (proxy, scratch) = (Proxy::start(), Scratch::new());
    let query = "http.query http://web.invalid:81/a?b";
    proxy.call(&scratch, query, &[("http_proxy", "http://@PROXY@")]).says("{}");
    assert_eq!(proxy.asked(), ["GET http://web.invalid:81/a?b"]);

    let (host, port) = proxy.address.split_once(':').unwrap();
    let settings = format!(
        "{CONFIGURATION}proxy_host: {host}\nproxy_port: {port}\nproxy_username: u\nproxy_password: p@\n\
         no_proxy: [127.0.0.1]\n"
    );
    scratch.write("conf/minion", &settings);
    let manage = "state.single file.managed @ROOT@/f source=http://web.invalid/f skip_verify=True";
    proxy.call(&scratch, manage, &[("http_proxy", "gopher://@PROXY@")]).exits(0);
    assert_eq!(scratch.read("root/f"), "{}");
    assert_eq!(proxy.asked(), ["GET http://web.invalid/f dTpwQA=="]);
    proxy.call(&scratch, &format!("http.query http://{}/own", proxy.address), &[]).says("{}");
    assert_eq!(proxy.asked(), ["GET /own"]);
}

#[test]
fn a_proxy_that_cannot_be_used_is_named_without_its_password() {
    let (proxy, scratch) = (Proxy::start(), Scratch::new());
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (scheme, complaint) in [
        ("gopher", "the proxy in all_proxy is not a valid"),
        ("socks5h", "the proxy socks5h://127"),
    ] {
        let address = format!("{scheme}://u:hunter2@{closed}");
        let ran = proxy.call(&scratch, "http.query http://web.invalid", &[("all_proxy", &address)]);
        ran.says(complaint).never_says("hunter2");
    }
}

#[test]
fn incus_is_reached_through_the_proxy_of_the_environment() {
    if !INCUS.is_up() {
        return;
    }
    let (proxy, scratch) = (Proxy::start(), Scratch::new());
    for (fact, name) in
        [("CERT", "client.crt"), ("KEY", "client.key"), ("SERVER_CERT", "servercerts/far.crt")]
    {
        scratch.write_bytes(&format!("client/{name}"), &std::fs::read(INCUS.fact(fact)).unwrap());
    }
    let url = INCUS.fact("URL").replace("127.0.0.1", "far.invalid");
    scratch.write(
        "client/config.yml",
        &format!("default-remote: far\nremotes: {{far: {{addr: '{url}'}}}}"),
    );
    for (address, expected) in
        [("@PROXY@", "CONNECT far.invalid"), ("socks5h://@PROXY@", "socks5 far.invalid")]
    {
        let variables = [("INCUS_CONF", "@BASE@/client"), ("https_proxy", address)];
        assert_eq!(proxy.call(&scratch, "incus.exists nothing", &variables).returned(), false);
        assert_eq!(proxy.asked(), [expected]);
    }
}
