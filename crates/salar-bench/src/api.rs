//! A ping through the HTTP API, beside one through salt-api.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::Result;
use crate::rig::{Make, Rig, free_port, until};

/// On a connection of its own.
pub fn post(port: u16, path: &str, token: &str, body: &Value) -> Result<Value> {
    let (mut stream, body, mut reply) =
        (TcpStream::connect(("127.0.0.1", port))?, body.to_string(), String::new());
    let head = format!(
        "POST {path} HTTP/1.0\r\nHost: 127.0.0.1\r\nAccept: application/json\r\nContent-Type: application/json\r\nX-Auth-Token: {token}\r\nContent-Length: {}",
        body.len()
    );
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
    stream.read_to_string(&mut reply)?;
    Ok(serde_json::from_str(reply.split_once("\r\n\r\n").ok_or("the reply has no body")?.1)?)
}

fn measure(make: Make, runs: usize) -> Result<Duration> {
    let port = free_port(24_000)?;
    let settings = format!(
        "sharedsecret: bench\nexternal_auth: {{sharedsecret: {{bench: ['.*']}}}}\nnetapi_enable_clients: [local]\n\
         rest_cherrypy: {{host: 127.0.0.1, port: {port}, disable_ssl: True}}\n"
    );
    let rig = Rig::new(make, &settings)?;
    let _daemons = [rig.start("salt-master", "master")?, rig.start_minion("minion", "")?];
    let _api =
        matches!(make, Make::Salt(_)).then(|| rig.start("salt-api", "master")).transpose()?;
    until("the API listens", || Ok(TcpStream::connect(("127.0.0.1", port)).is_ok()))?;
    let login = post(
        port,
        "/login",
        "",
        &json!({"username": "bench", "password": "bench", "eauth": "sharedsecret"}),
    )?;
    let token = login["return"][0]["token"].as_str().ok_or("the login failed")?;
    let ping = |_| {
        let started = Instant::now();
        let reply = post(
            port,
            "/",
            token,
            &json!({"client": "local", "tgt": "minion", "fun": "test.ping"}),
        )?;
        if reply["return"][0]["minion"] == true {
            Ok(started.elapsed())
        } else {
            Err(format!("the ping gave {reply}").into())
        }
    };
    let mut times = (0..runs).map(ping).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[runs / 2])
}

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    let (theirs, ours) = (measure(Make::Salt(salt_call), 11)?, measure(Make::Salar(salar), 101)?);
    writeln!(out, "| | salt-api | salar | times faster |\n|---|--:|--:|--:|")?;
    Ok(writeln!(
        out,
        "| a ping through the API | {theirs:.0?} | {ours:.1?} | {:.0} |",
        theirs.div_duration_f64(ours)
    )?)
}
