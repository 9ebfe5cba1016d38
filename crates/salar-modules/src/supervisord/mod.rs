use salar_data::{Arguments, Map, Prerequisite, Result, Str, bail, error, map};
use salar_engine::{Module, Outcome, Plan, State, Step, function, state};
use salar_host::{Host, HostMut};

use crate::file::UserPath;
use crate::support::arguments::{Word, given};
use crate::support::{Program, Steps, functions, states};

pub const MODULE: Module = Module::new("supervisord", "The programs that supervisord runs.")
    .needs_program("supervisorctl")
    .functions(&[
        function::<Order<3>>("add"),
        function::<Order<4>>("remove"),
        function::<Reread>("reread"),
        function::<Order<2>>("restart"),
        function::<Order<0>>("start"),
        function::<Status>("status").reads(),
        function::<Order<1>>("stop"),
        function::<Order<5>>("update"),
    ])
    .states(&[state::<Dead>("dead"), state::<Running>("running")])
    .examples(include_str!("examples.sls"));

#[derive(Arguments, Clone)]
struct Control {
    /// The user to run `supervisorctl` as.
    user: Option<Str>,
    /// The configuration of supervisord.
    conf_file: Option<UserPath>,
    /// The path of `supervisorctl`, or of the virtualenv that has it.
    bin_env: Option<UserPath>,
}

impl Control {
    fn program(&self, host: &Host, words: &[&str]) -> Program {
        let path = self.bin_env.as_ref().map_or("supervisorctl".into(), |it| {
            if host.is_dir(it) { it.join("bin/supervisorctl") } else { it.to_path_buf() }
        });
        Program::localized([path])
            .option("-c", self.conf_file.as_ref())
            .args(words)
            .runas(given(&self.user))
    }

    /// Gives an order, and returns the answer. Older versions report a failure only in their words.
    fn order(&self, host: &HostMut, words: &[&str]) -> Result<String> {
        let said = self.program(host, words).output(host)?;
        let is_harmless = |line: &str| {
            ["already started", "not running", "already active"].iter().any(|it| line.contains(it))
        };
        match said.lines().find(|line| line.contains("ERROR") && !is_harmless(line)) {
            Some(line) => bail!("supervisord refused: {line}"),
            None => Ok(said),
        }
    }

    fn step(&self, steps: Steps, words: &[&str]) -> Steps {
        let (control, words) =
            (self.clone(), words.iter().map(ToString::to_string).collect::<Vec<_>>());
        steps.then(move |host| {
            control.order(host, &words.iter().map(String::as_str).collect::<Vec<_>>()).map(drop)
        })
    }

    fn status(&self, host: &Host) -> Result<Map> {
        let output = self.program(host, &["status"]).query(host)?;
        // Status 3 says that some program does not run.
        if ![0, 3].contains(&output.status)
            || output.stdout_text().contains("://") && !output.stdout_text().contains("pid")
        {
            return Err(Program::failure("supervisorctl", &output)
                .missing(Prerequisite::other("service", "supervisord")));
        }
        let one = |line: &str| {
            let (name, rest) = line.split_once(' ')?;
            let (state, reason) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
            Some((name.to_owned(), map! { "state" => state, "reason" => reason.trim() }))
        };
        Ok(output.stdout_text().lines().filter_map(one).collect())
    }

    /// Tells of each process of a program or a group whether it runs.
    fn members(&self, host: &Host, name: &str) -> Result<Vec<bool>> {
        let is_member = |own: &str| own == name || name.ends_with(':') && own.starts_with(name);
        let all = self.status(host)?.entries().into_iter().filter(|it| is_member(&it.0.to_str()));
        Ok(all
            .map(|it| it.1.get("state").is_some_and(|it| it == "RUNNING" || it == "STARTING"))
            .collect())
    }
}

/// Keep a program or a group running. One that supervisord has not yet read is added. A `watch` restarts it.
#[derive(Arguments)]
struct Running {
    /// The program, or a group with a colon after it.
    name: Word,
    /// Restart it on every run.
    #[arg(default)]
    restart: bool,
    /// Take up the changes to its configuration, which restarts it.
    #[arg(default)]
    update: bool,
    #[arg(flatten)]
    control: Control,
}

impl Running {
    fn plan(&self, cx: &Step, restarts: bool) -> Result<Plan<Steps>> {
        let (name, control) = (self.name.trim_end_matches('*'), &self.control);
        let (members, group) =
            (control.members(cx.host, name)?, name.split(':').next().unwrap_or(name));
        // This only compares the files with what runs.
        let news = if self.update || members.is_empty() {
            control.program(cx.host, &["reread"]).read(cx.host)?
        } else {
            String::new()
        };
        let has_news = |what: &str| news.lines().any(|line| line == format!("{group}: {what}"));
        let kind = if name.ends_with(':') { "group" } else { "service" };
        let (deed, summary, orders) = if members.is_empty() {
            let summary =
                format!("Adding service: {name} Starting: {name}");
            ("started", summary, vec![["update", group], ["start", name]])
        } else if has_news("changed") {
            ("updated", "Updating supervisor".into(), vec![["update", group], ["start", name]])
        } else if members.contains(&false) {
            ("started", format!("Starting {kind}: {name}"), vec![["start", name]])
        } else {
            (
                "restarted",
                format!("Restarting {kind}: {name}"),
                restarts.then_some(["restart", name]).into_iter().collect(),
            )
        };
        let plan = orders
            .iter()
            .fold(Steps::new(name, deed), |steps, order| control.step(steps, order))
            .changes(map! { name => summary })
            .plan();
        if members.is_empty() && !has_news("available") {
            return Ok(plan.needs(
                error!("supervisord has no program `{name}`")
                    .missing(Prerequisite::other("supervisord", name)),
            ));
        }
        Ok(plan)
    }
}

impl State for Running {
    type Work = Steps;
    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Steps>> {
        self.plan(cx, self.restart)
    }

    fn react(&self, cx: &Step) -> Result<Plan<Steps>> {
        self.plan(cx, true)
    }

    fn apply(&self, steps: Steps, _: &Step, host: &HostMut) -> Result<Outcome> {
        steps.apply(host)
    }
}

states! {
    /// Keep a program or a group stopped.
    Dead(cx) {
        /// The program, or a group with a colon after it.
        name: Word,
        #[arg(flatten)]
        control: Control,
    } => {
        let name = name.trim_end_matches('*');
        let steps = control.step(Steps::new(name, "stopped"), &["stop", name]).changes(map! { name => format!("Stopping service: {name}") });
        steps.when(control.members(cx.host, name)?.contains(&true))
    };
}

/// Start, stop, restart, add, remove or update a program, and return what supervisord said.
#[derive(Arguments)]
struct Order<const VERB: usize> {
    /// The program, or a group with a colon after it.
    #[arg(default = "all")]
    name: Word,
    #[arg(flatten)]
    control: Control,
}

impl<const VERB: usize> salar_engine::Function for Order<VERB> {
    fn call(self, cx: &salar_engine::Call) -> Result<salar_data::Value> {
        let verb = ["start", "stop", "restart", "add", "remove", "update"][VERB];
        let name = if VERB < 3 { &*self.name } else { self.name.trim_end_matches([':', '*']) };
        Ok(self.control.order(&cx.host_mut()?, &[verb, name])?.into())
    }
}

functions! {
    /// Read the configuration, and return what differs from what runs.
    Reread(cx) {
        #[arg(flatten)]
        control: Control,
    } => control.order(&cx.host_mut()?, &["reread"])?;

    /// Return the `state` of each process, with a `reason`.
    Status(cx) {
        /// Only this program or group.
        name: Option<Str>,
        #[arg(flatten)]
        control: Control,
    } => {
        let is_chosen = |own: &str| name.as_deref().is_none_or(|it| it == own || it.contains(':') && own.starts_with(it.trim_end_matches('*')));
        control.status(cx.host)?.entries().into_iter().filter(|it| is_chosen(&it.0.to_str())).collect::<Map>()
    };
}
