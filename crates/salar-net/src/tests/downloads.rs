use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;
use std::time::Duration;

use salar_data::ErrorKind;
use salar_host::{Host, HostMut};

use crate::{Request, Url};

fn direct() -> HostMut {
    let host = HostMut::new(Host::new());
    host.set_env("no_proxy", "*").unwrap();
    host
}

/// Gives one answer a connection, and returns the requests in lower case.
fn serve(answers: Vec<String>) -> (String, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let answer = move |answer: String| {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        write!(stream, "HTTP/1.1 {answer}").unwrap();
        request.join("\n").to_lowercase()
    };
    (address, std::thread::spawn(move || answers.into_iter().map(answer).collect()))
}

fn get(host: &Host, url: &str) -> Result<String, String> {
    let response = Request::get(&Url::parse(url).unwrap()).send(host);
    let mut response = response.and_then(|it| it.successful()).map_err(|it| it.to_string())?;
    let mut body = String::new();
    response.read_to_string(&mut body).map(|_| body).map_err(|it| it.to_string())
}

#[test]
fn credentials_follow_a_redirect_only_within_their_origin() {
    let (other, stranger) = serve(vec!["200 OK\r\nContent-Length: 2\r\n\r\nhi".into()]);
    let redirect = |to: &str| format!("302 Found\r\nLocation: {to}\r\nContent-Length: 0\r\n\r\n");
    let (address, origin) = serve(vec![redirect("../c?d"), redirect(&format!("http://{other}"))]);
    assert_eq!(get(&direct(), &format!("http://u:p%40@{address}/a b/x")).unwrap(), "hi");
    let requests = origin.join().unwrap();
    assert!(requests[0].starts_with("get /a%20b/x ") && requests[1].starts_with("get /c?d "));
    assert!(requests.iter().all(|request| request.contains("authorization: basic dtpwqa==")));
    assert!(!stranger.join().unwrap()[0].contains("authorization"));
}

#[test]
fn failures_name_the_address_but_no_secret() {
    let short = "200 OK\r\nContent-Length: 9\r\n\r\ncut";
    let (address, _) = serve(vec!["404 Not Found\r\n\r\n".into(), short.into()]);
    for cause in ["404 Not Found", "broke off"] {
        let error = get(&direct(), &format!("http://u:secret@{address}/f?key=secret")).unwrap_err();
        assert!(
            error.contains(cause) && error.contains("/f") && !error.contains("secret"),
            "{error}"
        );
    }
    assert!(
        !Url::parse("http://u:secret/x@host/")
            .unwrap_err()
            .message()
            .to_string()
            .contains("secret")
    );
}

#[test]
fn a_silent_server_meets_the_deadline() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    for scheme in ["http", "https"] {
        let url = Url::parse(&format!("{scheme}://{}", listener.local_addr().unwrap())).unwrap();
        let request = Request::get(&url).verify_tls(false).timeout(Duration::from_millis(50));
        let error = request.send(&direct()).err().unwrap();
        assert!(error.message().to_string().ends_with("it was silent for 50ms"), "{error}");
        assert_eq!(error.kind(), &ErrorKind::Unreachable);
    }
}

#[test]
fn the_proxy_of_the_environment_is_asked() {
    let (proxy, asked) = serve(vec!["403 Forbidden\r\nContent-Length: 0\r\n\r\n".into()]);
    let host = direct();
    host.set_env("no_proxy", "example.invalid").unwrap();
    host.set_env("http_proxy", &format!("http://{proxy}")).unwrap();
    let unused = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = unused.local_addr().unwrap().to_string();
    assert!(get(&host, &format!("http://{address}/")).unwrap_err().contains("403"));
    assert!(asked.join().unwrap()[0].contains(&address));
}

#[test]
fn a_status_gives_the_error_its_kind() {
    for (status, kind) in
        [(403, ErrorKind::Denied), (503, ErrorKind::Unreachable), (404, ErrorKind::Failed)]
    {
        let (address, _) = serve(vec![format!("{status} X\r\n\r\n")]);
        let request = Request::get(&Url::parse(&format!("http://{address}")).unwrap());
        assert_eq!(request.send(&direct()).unwrap().successful().err().unwrap().kind(), &kind);
    }
}
