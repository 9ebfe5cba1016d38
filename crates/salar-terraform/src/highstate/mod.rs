//! `salar_highstate`: waits for a minion, and has its master apply its states.

mod api;

use std::time::{Duration, Instant};

use api::{Api, Login};
use salar_data::{self as data, Result, bail, error};
use salar_engine::Status;
use salar_host::Host;
use salar_net::Retry;

use crate::interrupt::Interrupt;
use crate::resource::{Problems, ProviderContext, Resource};
use crate::results::{self, fit_to_show, unexpected};
use crate::schema::{Attribute, Block, FLAG, MAP, NUMBER, TEXT};
use crate::value::Value;

const TRIES: usize = 3;
/// The most that `timeout_minutes` and `interval_secs` may be.
const LONGEST: f64 = 1e6;
/// How long a master that may be starting has to come up.
const STARTING: Duration = Duration::from_secs(60);

/// The resource `salar_highstate`.
pub struct Highstate;

/// Returns the arguments that the resource and the provisioner share.
pub fn arguments() -> Block {
    Block::of([
        Attribute::required("address", TEXT, "The master's HTTP API, such as https://salt:8000."),
        Attribute::required("username", TEXT, "Who logs in."),
        Attribute::required("password", TEXT, "Their password.").sensitive(),
        Attribute::required("backend", TEXT, "The `external_auth` backend, such as `pam`."),
        Attribute::optional("skip_verify", FLAG, "Accept any certificate.").or(false),
        Attribute::required("minion_id", TEXT, "The minion.").replacing(),
        Attribute::optional("timeout_minutes", NUMBER, "How long all of it may take.")
            .or(Value::Int(30)),
        Attribute::optional("interval_secs", NUMBER, "The pause between looks for the minion.")
            .or(Value::Int(10)),
        Attribute::optional("triggers", MAP, "The highstate runs again when these change.")
            .replacing(),
    ])
}

impl Resource for Highstate {
    fn name(&self) -> &'static str {
        "salar_highstate"
    }

    fn schema(&self) -> Block {
        let mut schema = arguments();
        schema.attributes.push(Attribute::computed("jid", TEXT, "The id of the highstate's job."));
        schema
    }

    fn validate(&self, config: &Value, problems: &mut Problems) {
        problems.require_content(config, &["username", "password", "backend", "minion_id"]);
        if let Some(Err(error)) = config["address"].text().map(api::check_address) {
            problems.refuse("address", error);
        }
        for name in ["timeout_minutes", "interval_secs"] {
            if config[name].number().is_some_and(|number| number <= 0.0 || number > LONGEST) {
                problems.refuse(name, format!("it must be above 0, and at most {LONGEST}"));
            }
        }
    }

    fn apply(&self, cx: &ProviderContext, state: &mut Value, planned: &Value) -> Result<()> {
        let mut applied = planned.clone();
        if state.is_null() {
            applied
                .set("jid", run(&cx.host, planned, &cx.interrupt, &|line| log::info!("{line}"))?);
        }
        *state = applied;
        Ok(())
    }
}

/// Waits for the minion, runs its highstate, and returns the job's id. `say` is told of the
/// progress.
pub fn run(
    host: &Host,
    config: &Value,
    interrupt: &Interrupt,
    say: &dyn Fn(String),
) -> Result<Option<String>> {
    let text = |name| config[name].text().unwrap_or_default();
    let seconds = |name, unit: f64| {
        let number = config[name].number().unwrap_or_default().clamp(0.0, LONGEST);
        Duration::try_from_secs_f64(number * unit).unwrap_or_default()
    };
    let minion = text("minion_id");
    let timeout = seconds("timeout_minutes", 60.0);
    let secrets = [text("password")];
    let login = Login { user: text("username"), password: secrets[0], backend: text("backend") };
    let deadline = Instant::now() + timeout;
    let verify = config["skip_verify"].flag() != Some(true);
    let mut job = Job {
        api: Api::new(host, text("address"), login, verify, interrupt, deadline),
        minion,
        interval: seconds("interval_secs", 1.0),
        say: &|line| say(fit_to_show(&line, &secrets)),
        waiting: String::new(),
    };
    let result = job.run().map_err(|error| {
        let reason = match interrupt.check() {
            Err(_) => format!("interrupted while {}", job.waiting),
            Ok(()) if Instant::now() >= deadline => {
                format!("gave up after {timeout:?} while {}", job.waiting)
            }
            Ok(()) => error.to_string(),
        };
        error!("the highstate of `{minion}`: {}", fit_to_show(&reason, &secrets))
    });
    job.api.log_out();
    result
}

/// One highstate on one minion, from the login to the result.
struct Job<'a> {
    api: Api<'a>,
    minion: &'a str,
    interval: Duration,
    say: &'a dyn Fn(String),
    /// What is going on, for the message if the wait ends there.
    waiting: String,
}

impl Job<'_> {
    fn run(&mut self) -> Result<Option<String>> {
        self.log_in()?;
        for attempt in 1..=TRIES {
            self.await_minion()?;
            self.note("running the highstate, which only the minion can stop".into());
            let reply = self.api.highstate(self.minion)?;
            if let Some(answer) = answer(&reply, self.minion)? {
                return self.judge(&answer);
            }
            self.note(format!("waiting after try {attempt} of {TRIES}, which got no answer"));
            if attempt < TRIES {
                self.api.pause(self.interval)?;
            }
        }
        bail!("the minion was unregistered or offline in each of {TRIES} tries")
    }

    fn note(&mut self, doing: String) {
        if self.waiting != doing {
            (self.say)(doing.clone());
            self.waiting = doing;
        }
    }

    fn log_in(&mut self) -> Result<()> {
        self.note("logging in".into());
        let mut retry = Retry::at_interval(STARTING, self.interval.min(Duration::from_secs(1)));
        while let Err(outage) = self.api.log_in()? {
            let Some(pause) = retry.pause() else { return Err(outage) };
            self.note(format!("waiting for the master: {outage}"));
            self.api.pause(pause)?;
        }
        Ok(())
    }

    fn await_minion(&mut self) -> Result<()> {
        self.note("waiting for the minion".into());
        loop {
            let lack = match self.api.grains(self.minion)? {
                Err(outage) => outage.to_string(),
                Ok(reply) => match (answer(&reply, self.minion)?, reply.get(self.minion)) {
                    (Some(data::Value::Map(grains)), _) if !grains.is_empty() => return Ok(()),
                    (Some(_), _) => "it has no grains yet".into(),
                    (None, Some(_)) => "it is offline".into(),
                    (None, None) => "it has not registered, or its key is not accepted".into(),
                },
            };
            self.note(format!("waiting for the minion: {lack}"));
            self.api.pause(self.interval)?;
        }
    }

    fn judge(&self, answer: &data::Value) -> Result<Option<String>> {
        let (Some(returned), Some(data::Value::Int(retcode))) =
            (answer.get("ret"), answer.get("retcode"))
        else {
            return Err(unexpected(answer));
        };
        let states = results::read(&returned)?;
        let changed = states.iter().filter(|it| it.status() == Status::Changed);
        let changed =
            changed.inspect(|it| (self.say)(format!("changed {}", results::title(it)))).count();
        results::require_success(&states)?;
        if retcode != 0 {
            bail!("no state failed, but the job ended with the status {retcode}");
        }
        (self.say)(format!("{} states succeeded, and {changed} of them changed", states.len()));
        Ok(answer.get("jid").and_then(|jid| jid.as_str().map(String::from)))
    }
}

/// Returns the minion's part of a reply, or `None` for each way in which masters say that it is not
/// there.
fn answer(reply: &data::Value, minion: &str) -> Result<Option<data::Value>> {
    let is_silence = |value: &data::Value| match value {
        data::Value::None | data::Value::Bool(_) => true,
        data::Value::Str(text) => {
            ["Minion did not return", "No minions matched"].iter().any(|it| text.starts_with(it))
        }
        _ => false,
    };
    match reply {
        data::Value::Map(minions) => Ok(minions.get(minion).filter(|answer| {
            let is_absent = is_silence(answer)
                || answer.get("out").is_some_and(|out| out == "no_return")
                || answer.get("ret").is_some_and(|returned| is_silence(&returned))
                || answer.as_map().is_some_and(|map| map.len() == 1 && map.contains("failed"));
            !is_absent
        })),
        data::Value::Str(_) if is_silence(reply) => Ok(None),
        other => Err(unexpected(other)),
    }
}
