//! Servers with the certificates that `openssl` makes, and whether salar accepts them.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::scratch::{CONFIGURATION, Ran, SALAR, Scratch};

/// `own NAME SUBJECT OPTIONS` signs itself, and `signed NAME SUBJECT AUTHORITY EXTENSIONS OPTIONS` does not.
const MAKE: &str = r#"
key() { openssl genpkey -algorithm ec -pkeyopt ec_paramgen_curve:${2:-P-256} -out $1.key; }
own() { n=$1 s=$2; shift 2; [ -f $n.key ] || key $n; openssl req -x509 -key $n.key -subj /CN=$s -out $n.crt "$@"; }
signed() {
    n=$1 s=$2 by=$3 e=$4; shift 4; [ -f $n.key ] || key $n; printf "$e" >$n.ext
    openssl req -new -key $n.key -subj "/CN=$s" | openssl x509 -req -CA $by.crt -CAkey $by.key ${e:+-extfile $n.ext} -out $n.crt "$@"
}
here=subjectAltName=DNS:localhost
own plain localhost; own twin localhost; own named x -addext $here; own stranger elsewhere.test
own ca ca; own impostor ca; key p521 P-521; own p521 p521; key p384 P-384; own p384 p384
own narrow narrow -addext 'nameConstraints=critical,permitted;DNS:example.test'
openssl req -new -key plain.key -subj /CN=localhost | openssl x509 -req -key plain.key -days -1 -out lapsed.crt; cp plain.key lapsed.key
signed by-p521 x p521 $here -sha512; signed by-p521-sha256 x p521 $here; signed by-p384 x p384 $here -sha512
signed by-p256 x ca $here -sha512; key on-p521 P-521; signed on-p521 x ca $here
signed common localhost ca basicConstraints=CA:FALSE; signed first localhost ca ''; signed numeric 127.0.0.1 ca ''
signed middle middle ca basicConstraints=CA:TRUE; signed deep localhost middle ''; cat middle.crt >>deep.crt
signed forged localhost impostor ''; signed expired localhost ca '' -days -1; signed sha1 x ca $here -sha1
signed overruled localhost ca subjectAltName=DNS:elsewhere.test; signed outside localhost narrow ''
signed client localhost ca extendedKeyUsage=clientAuth
signed by-leaf localhost common ''; cat common.crt >>by-leaf.crt
"#;

/// Prints a port for each certificate, and answers every request with an empty list of Kubernetes's.
const SERVE: &str = r#"
import http.server, ssl, sys, threading
class Answer(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.send_header("Content-Length", "2"); self.end_headers(); self.wfile.write(b"{}")
for name in sys.stdin:
    server = http.server.HTTPServer(("127.0.0.1", 0), Answer)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.set_ciphers("DEFAULT:@SECLEVEL=0")
    tls.load_cert_chain(name.strip() + ".crt", name.strip() + ".key")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
"#;

pub struct Servers {
    pub scratch: Scratch,
    python: Child,
}

impl Servers {
    pub fn new() -> Self {
        let scratch = Scratch::new();
        scratch.write("make.sh", MAKE).write("serve.py", SERVE);
        scratch.finish(scratch.command("sh", "-e make.sh")).exits(0);
        let mut python = scratch.command("python3", "serve.py");
        python.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        Self { python: python.spawn().unwrap(), scratch }
    }

    /// Starts a server with this certificate, and returns its port.
    pub fn start(&mut self, certificate: &str) -> u16 {
        let request = format!("{certificate}\n");
        std::io::Write::write_all(self.python.stdin.as_mut().unwrap(), request.as_bytes()).unwrap();
        let mut port = String::new();
        BufReader::new(self.python.stdout.as_mut().unwrap()).read_line(&mut port).unwrap();
        port.trim().parse().unwrap()
    }

    fn call(&self, line: &str, trusted: &str) -> Ran {
        let mut command = self.scratch.command(SALAR, &format!("call -c conf --out json {line}"));
        command.env("SSL_CERT_FILE", self.scratch.path(&format!("{trusted}.crt")));
        self.scratch.finish(command)
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        self.python.kill().unwrap();
        self.python.wait().unwrap();
    }
}

#[test]
fn a_certificate_is_accepted_if_it_is_trusted_and_current_and_has_the_name() {
    let mut servers = Servers::new();
    for (certificate, trusted, refusal) in [
        ("plain", "plain", None),
        ("named", "named", None),
        ("by-p521", "p521", None),
        ("by-p521-sha256", "p521", None),
        ("by-p384", "p384", None),
        ("by-p256", "ca", None),
        ("on-p521", "ca", None),
        ("common", "ca", None),
        ("common", "common", None),
        ("first", "ca", None),
        ("numeric", "ca", None),
        ("deep", "ca", None),
        ("plain", "ca", Some("UnknownIssuer")),
        ("twin", "plain", Some("BadSignature")),
        ("forged", "ca", Some("BadSignature")),
        ("by-leaf", "ca", Some("invalid peer certificate")),
        ("lapsed", "lapsed", Some("Expired")),
        ("expired", "ca", Some("xpired")),
        ("stranger", "stranger", Some("not valid for name")),
        ("overruled", "ca", Some("not valid for name")),
        ("outside", "narrow", Some("NameConstraintViolation")),
        ("client", "ca", Some("server authentication")),
        ("sha1", "ca", Some("such as SHA-1")),
    ] {
        let host = if certificate == "numeric" { "127.0.0.1" } else { "localhost" };
        let url = format!("https://{host}:{}", servers.start(certificate));
        let answer = servers.call(&format!("http.query {url}"), trusted).returned();
        let ping = format!("kubernetes.ping host={url} ca_cert=@BASE@/{trusted}.crt");
        let cluster = servers.call(&ping, "impostor");
        match refusal {
            None => {
                assert_eq!(answer["body"], "{}", "{certificate}: {answer}");
                assert_eq!(cluster.returned(), true, "{certificate}");
            }
            Some(refusal) => {
                let error = answer["error"].as_str().unwrap_or_default();
                assert!(error.contains(refusal), "{certificate}: {answer}");
                cluster.never_says("true");
            }
        }
    }
}

#[test]
fn ca_bundle_takes_the_place_of_the_machines_authorities() {
    let mut servers = Servers::new();
    let url = format!("https://localhost:{}/f", servers.start("first"));
    let manage = format!("state.single file.managed @ROOT@/f source={url} skip_verify=True");
    let configure = |name: &str| {
        let settings = format!("{CONFIGURATION}ca_bundle: @BASE@/{name}.crt\n");
        servers.scratch.write("conf/minion", &settings);
    };
    configure("p384");
    servers.call(&manage, "ca").says("UnknownIssuer");
    let query = format!("http.query {url} ca_bundle=@BASE@/ca.crt");
    assert_eq!(servers.call(&query, "p384").returned()["body"], "{}");
    let query = format!("http.query {url} verify_ssl=False");
    assert_eq!(servers.call(&query, "p384").returned()["body"], "{}");
    configure("ca");
    servers.call(&manage, "p384").exits(0);
    assert_eq!(servers.scratch.read("root/f"), "{}");
}
