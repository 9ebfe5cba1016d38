use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use salar_data::ErrorKind;
use salar_host::Host;
use tungstenite::protocol::WebSocketConfig;

use crate::{
    Body, Client, ClientCertificate, ClientOptions, Endpoint, Failure, FailureKind, Proxy,
    Timeouts, Tls, Trust, Upgrade, Url, crypto_provider,
};

const REFUSAL: &str = "HTTP/1.1 507 X\r\nContent-Length: 7\r\n\r\nno room";
const SUCCESS: &str = "HTTP/1.1 200 X\r\nContent-Length: 2\r\n\r\nhi";

fn client(endpoint: Endpoint) -> Client {
    let limit = Duration::from_secs(60);
    let timeouts =
        Timeouts { connect: limit, handshake: limit, read_write: limit, keepalive: None };
    Client::new(endpoint, ClientOptions { timeouts, health_check: None })
}

/// Reads the headers of a request, sends `answer`, and returns the request's first line.
fn answer(stream: &mut (impl Read + Write), answer: &str) -> String {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        head.extend(byte);
    }
    stream.write_all(answer.as_bytes()).unwrap();
    String::from_utf8(head).unwrap().lines().next().unwrap().into()
}

/// Runs `test` against a server on a Unix socket that answers the headers of one request and hangs up.
fn on_unix_socket<T>(reply: &'static str, test: impl FnOnce(&Client) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    let listener = UnixListener::bind(&path).unwrap();
    thread::spawn(move || answer(&mut listener.accept().unwrap().0, reply));
    test(&client(Endpoint::unix(path)))
}

fn send(client: &Client, body: Body) -> Result<(u16, String), Failure> {
    let response = client.send(client.request("POST", "/files"), body)?;
    Ok((response.status().as_u16(), io::read_to_string(response.into_body())?))
}

/// Sends far more than the buffers of a socket hold.
fn upload(client: &Client) -> Result<(u16, String), Failure> {
    send(client, Body::Stream(&mut io::repeat(0).take(64 << 20)))
}

fn key_pair() -> (CertificateDer<'static>, PrivateKeyDer<'static>) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    (made.cert.der().clone(), PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into()))
}

struct TlsServer {
    listener: TcpListener,
    url: Url,
    certificate: CertificateDer<'static>,
    config: Arc<ServerConfig>,
}

impl TlsServer {
    fn new() -> Self {
        let (certificate, key) = key_pair();
        let config = ServerConfig::builder_with_provider(crypto_provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.clone()], key)
            .unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = Url::parse(&format!("https://{}", listener.local_addr().unwrap())).unwrap();
        Self { listener, url, certificate, config: config.into() }
    }

    fn encrypt<S: Read + Write>(&self, stream: S) -> StreamOwned<ServerConnection, S> {
        StreamOwned::new(ServerConnection::new(self.config.clone()).unwrap(), stream)
    }

    fn accept(&self) -> StreamOwned<ServerConnection, TcpStream> {
        let (stream, _) = self.listener.accept().unwrap();
        stream.set_nodelay(true).unwrap();
        self.encrypt(stream)
    }

    fn trust(&self) -> Trust {
        Trust::Certificates(vec![self.certificate.clone()])
    }

    fn client(&self, trust: Trust, proxy: Option<Proxy>) -> Client {
        let tls = || Tls::new("127.0.0.1", trust, None);
        client(Endpoint::tcp(&self.url, tls, proxy, || Ok(self.trust())).unwrap())
    }
}

#[test]
fn a_server_that_refuses_a_body_in_mid_upload_is_heard() {
    assert_eq!(on_unix_socket(REFUSAL, upload).unwrap(), (507, "no room".into()));

    let server = TlsServer::new();
    let client = server.client(server.trust(), None);
    thread::spawn(move || answer(&mut server.accept(), REFUSAL));
    assert_eq!(upload(&client).unwrap(), (507, "no room".into()));
}

#[test]
fn an_upload_that_broke_off_is_never_a_success() {
    assert_eq!(on_unix_socket(SUCCESS, upload).unwrap_err().kind, FailureKind::Connection);
}

#[test]
fn a_refused_websocket_keeps_its_reason() {
    let open = |client: &Client| {
        client.websocket("/stream", &Default::default(), WebSocketConfig::default())
    };
    let Ok(Upgrade::Refused { status, body }) = on_unix_socket(REFUSAL, open) else {
        panic!("it was not refused");
    };
    assert_eq!((status, &body[..]), (507, &b"no room"[..]));
}

#[test]
fn a_tunnel_leads_through_a_proxy_that_speaks_tls() {
    let server = TlsServer::new();
    let address = server.url.to_string();
    let proxy = Proxy::select(&Host::new(), &server.url, Some(&address), Some("")).unwrap();
    let client = server.client(server.trust(), proxy);
    let connect = format!("CONNECT {} HTTP/1.1", server.url.authority);
    let asked = thread::spawn(move || {
        let mut outer = server.accept();
        let first = answer(&mut outer, "HTTP/1.1 200 OK\r\n\r\n");
        [first, answer(&mut server.encrypt(outer), SUCCESS)]
    });
    assert_eq!(send(&client, Body::Empty).unwrap(), (200, "hi".into()));
    assert_eq!(asked.join().unwrap(), [&connect, "POST /files HTTP/1.1"]);
}

#[test]
fn a_certificate_other_than_the_pinned_one_is_refused() {
    let server = TlsServer::new();
    let client =
        server.client(Trust::Pinned { certificate: key_pair().0, file: "pin".into() }, None);
    thread::spawn(move || server.accept().read_exact(&mut [0]));
    let failure = send(&client, Body::Empty).unwrap_err();
    assert_eq!(failure.kind, FailureKind::Certificate);
    assert_eq!(failure.to_string(), "its certificate is not the one in pin");
    assert_eq!(failure.into_error().kind(), &ErrorKind::Denied);
}

#[test]
fn a_client_certificate_needs_its_own_key() {
    let (certificate, key) = key_pair();
    let error = ClientCertificate::new(vec![certificate.clone()], key_pair().1).err().unwrap();
    assert_eq!(
        error.message().to_string(),
        "the client key does not belong to the client certificate"
    );
    assert!(ClientCertificate::new(vec![certificate], key).is_ok());
}
