//! What can be asked of a Pod alone: its log, a command inside it, and its eviction.

use std::time::{Duration, Instant};

use salar_data::{Error, Result, Value, bail, error, json, limits, map};
use salar_host::interrupt::{self, Cancel};
use salar_net::{Failure, FailureKind};
use tungstenite::Message;

use super::{Cluster, Fault, Plain, Request, Target};
use crate::fields::Fields;

/// Each message starts with the number of its stream. Kubernetes 1.30 brought this version, which can
/// end the input.
const PROTOCOL: &str = "v5.channel.k8s.io";
const INPUT: u8 = 0;
const STATUS: u8 = 3;
const CLOSE: u8 = 255;
const PIECE: usize = 16 << 10;
/// A wait for output looks this often whether it should give up.
const TICK: Duration = Duration::from_millis(200);

/// A command to run in a Pod.
pub struct Execution<'a> {
    pub argv: Vec<String>,
    pub container: Option<&'a str>,
    pub input: Option<&'a [u8]>,
    pub tty: bool,
    pub timeout: Duration,
}

/// The output of a command. It has no exit code if its time ran out.
#[derive(Default)]
pub struct Ended {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub code: Option<i32>,
}

impl Ended {
    /// Takes in a message from the server.
    fn take(&mut self, message: &[u8]) -> Result<()> {
        match message.split_first() {
            Some((1, bytes)) => self.stdout.extend(bytes),
            Some((2, bytes)) => self.stderr.extend(bytes),
            Some((&STATUS, bytes)) if !bytes.is_empty() => {
                let status = json::load_str(&String::from_utf8_lossy(bytes)).unwrap_or_default();
                let code = status
                    .items("details.causes")
                    .into_iter()
                    .find(|it| it.text("reason") == "ExitCode");
                self.code = match code.and_then(|it| it.text("message").parse().ok()) {
                    None if status.text("status") == "Success" => Some(0),
                    None => bail!("the command did not start: {}", status.text("message")),
                    code => code,
                };
            }
            _ => {}
        }
        limits::check_text(self.stdout.len() + self.stderr.len())
    }
}

fn lost(failure: Failure) -> Error {
    failure
        .into_error()
        .context("the connection to the Pod was lost, and the command may still be running")
}

impl Cluster {
    /// Returns a Pod's log. `options` are the parameters of the request.
    pub fn log(&self, pod: &Target, options: &[(&str, Option<String>)]) -> Result<String, Fault> {
        let request = Request::get(pod.path() + "/log");
        self.plain_text(
            options
                .iter()
                .fold(request, |request, (name, value)| request.query(name, value.as_deref())),
        )
    }

    /// Asks for a Pod to be deleted once its disruption budget allows, which is asked again while it does not.
    pub fn evict(&self, pod: &Target, uid: &Value, grace: Option<u32>) -> Result<(), Fault> {
        let body = map! {
            "apiVersion" => "policy/v1",
            "kind" => "Eviction",
            "metadata" => map! { "name" => &pod.name, "namespace" => pod.namespace.clone() },
            "deleteOptions" => map! { "gracePeriodSeconds" => grace, "preconditions" => map! { "uid" => uid } },
        };
        self.send(&Request {
            method: "POST",
            body: Some(body.into()),
            ..Request::get(pod.path() + "/eviction")
        })
        .map(drop)
    }

    /// Runs a command in a Pod, and collects what it prints.
    pub fn execute(&self, pod: &Target, how: &Execution) -> Result<Ended> {
        // A refused websocket may come without its reason.
        self.get(pod).plain()?.ok_or_else(|| error!("{pod} does not exist"))?;
        let request = how.argv.iter().fold(Request::get(pod.path() + "/exec"), |it, word| {
            it.query("command", word.as_str())
        });
        let flags = [
            ("stdin", how.input.is_some()),
            ("stdout", true),
            ("stderr", !how.tty),
            ("tty", how.tty),
        ];
        let request =
            flags.iter().fold(request, |it, (name, is_on)| it.query(name, is_on.then_some("true")));
        let request = request.query("container", how.container);
        let opened = self.client.channel(None)?.websocket(&request.target, PROTOCOL)?;
        let mut socket = opened.map_err(|answer| Fault::of(&answer, &request).error)?;
        let pieces = how
            .input
            .into_iter()
            .flat_map(|all| all.chunks(PIECE))
            .map(|piece| [&[INPUT], piece].concat());
        let mut unsent = pieces.chain(how.input.map(|_| vec![CLOSE, INPUT]));
        let (mut ended, started) = (Ended::default(), Instant::now());
        while ended.code.is_none() && started.elapsed() < how.timeout {
            if interrupt::is_requested() {
                return Err(Cancel::error());
            }
            // Output is read between the pieces of input, or a command that echoes them would stall.
            if socket.get_ref().is_idle()
                && let Some(piece) = unsent.next()
            {
                socket
                    .get_mut()
                    .set_timeout(Some(how.timeout.saturating_sub(started.elapsed())))
                    .map_err(|it| lost(it.into()))?;
                // A command is free not to read its input. A connection that has broken shows at the next read.
                let _ = socket.send(Message::binary(piece));
                continue;
            }
            socket.get_mut().set_timeout(Some(TICK)).map_err(|it| lost(it.into()))?;
            match socket.read().map_err(Failure::from) {
                Ok(Message::Binary(message)) => ended.take(&message)?,
                Ok(_) => {}
                Err(failure) if failure.kind == FailureKind::Timeout => {}
                Err(failure) => return Err(lost(failure)),
            }
        }
        Ok(ended)
    }
}
