mod absent;
mod kinds;
mod patched;
mod present;
mod shorthand;
mod typed;

use std::time::Duration;

pub use kinds::STATES;
use salar_data::{Arguments, Map, Str};
use salar_engine::Step;
use salar_engine::fetch::Fetcher;

use crate::sources::Rendering;

#[derive(Arguments)]
struct Templating {
    /// The engine that renders the text first, such as `jinja`.
    template: Option<Str>,
    /// Variables for the template.
    template_context: Option<Map>,
}

impl Templating {
    fn rendering<'a>(&'a self, cx: &'a Step) -> Rendering<'a> {
        Rendering {
            fetcher: Fetcher::for_state(cx),
            template: &self.template,
            context: &self.template_context,
            data_as_typed: false,
        }
    }
}

#[derive(Arguments)]
struct Waiting {
    /// Wait until what is applied is ready, and what is deleted is gone.
    #[arg(default)]
    wait: bool,
    /// The limit on each wait.
    #[arg(default = 60)]
    timeout: Duration,
}

impl Waiting {
    fn limit(&self) -> Option<Duration> {
        self.wait.then_some(self.timeout)
    }
}

/// Implements `State` for one whose `run(work, cx, dry)` hands the dry run on to the server.
macro_rules! delegates {
    ($state:ty, $work:ty) => {
        impl salar_engine::State for $state {
            type Work = $work;

            fn check(&self, cx: &Step) -> Result<salar_engine::Plan<$work>> {
                self.prepare(cx).map(salar_engine::Plan::delegated)
            }

            fn rehearse(&self, work: $work, cx: &Step) -> Result<Outcome> {
                self.run(work, cx, true)
            }

            fn apply(&self, work: $work, cx: &Step, _: &salar_host::HostMut) -> Result<Outcome> {
                self.run(work, cx, false)
            }

            fn lint(&self, cx: &Step) -> Result<()> {
                self.check_arguments(cx)
            }
        }
    };
}

use delegates;
