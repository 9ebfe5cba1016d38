use std::fmt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::Result;

#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    /// The peak resident size, in bytes.
    memory: u64,
}

impl Cost {
    /// Runs a command that must succeed.
    pub fn of(mut command: Command) -> Result<Self> {
        let started = Instant::now();
        let usage = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn()?.wait4()?;
        if !usage.status.success() {
            return Err(format!("{command:?} ended with {}", usage.status).into());
        }
        Ok(Self { time: started.elapsed(), memory: usage.rusage.maxrss })
    }

    /// Measures two things in turns, so that a slow spell of the machine falls on both.
    pub fn in_turns(
        runs: usize,
        mut first: impl FnMut() -> Result<Self>,
        mut second: impl FnMut() -> Result<Self>,
    ) -> Result<(Self, Self)> {
        let mut seconds = Vec::new();
        let first = Self::over(runs, || {
            let cost = first()?;
            seconds.push(second()?);
            Ok(cost)
        })?;
        Ok((first, Self::over(runs, || Ok(seconds.pop().ok_or("a run is missing")?))?))
    }

    /// The median time and the highest peak of several runs.
    pub fn over(runs: usize, mut run: impl FnMut() -> Result<Self>) -> Result<Self> {
        let mut costs = (0..runs).map(|_| run()).collect::<Result<Vec<_>>>()?;
        costs.sort_by_key(|cost| cost.time);
        let memory = costs.iter().map(|cost| cost.memory).max().unwrap_or_default();
        Ok(Self { memory, ..*costs.get(runs / 2).ok_or("no run was made")? })
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1?}, {:.0} MiB", self.time, self.memory as f64 / f64::from(1 << 20))
    }
}
