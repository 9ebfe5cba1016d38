//! Calls functions on a resource through an agent.

use salar_data::{Args, Result};
use salar_engine::Job;
use salar_fleet::job::Answer;
use salar_remote::{Agent, Leaving, Options, Route};

/// Makes all the calls through one agent.
pub(crate) fn run(job: &Job, route: Route, calls: &[(String, Args)]) -> Result<Vec<Answer>> {
    let mut agent = Agent::start(job, route, Options::default())?;
    let answer = |(function, args): &(String, Args)| match agent.call(function, args.clone()) {
        Ok(returned) => Answer::new(returned.output.to_value(), returned.retcode),
        Err(error) => Answer::failure(error),
    };
    let answers = calls.iter().map(answer).collect();
    agent.leave(Leaving::KeepBinary);
    Ok(answers)
}
