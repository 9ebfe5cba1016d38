mod absent;
mod helm;
mod nodes;
mod patched;
mod present;
mod table;
mod typed;

use std::time::Duration;

use salar_data::{Arguments, Map, Str};
use salar_engine::Step;
use salar_engine::fetch::Fetcher;
pub use table::STATES;

use crate::converge::Policy;
use crate::ignored::FieldPath;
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

#[derive(Arguments)]
struct Updating {
    /// Fields that are set when an object is created and then left as they are, as `spec.replicas` or `/spec/replicas`.
    /// A step into a list is an index, an item's name or `*`.
    ignore_fields: Vec<FieldPath>,
    /// Delete and create an object that cannot be changed in place, such as a Job.
    #[arg(default)]
    recreate: bool,
}

impl Updating {
    fn policy(&self, cx: &Step, waiting: &Waiting) -> Policy<'_> {
        let recreate = self.recreate.then_some(waiting.timeout);
        Policy {
            ignored: &self.ignore_fields,
            recreate,
            restart: cx.triggered_at(),
            is_partial: false,
        }
    }
}

/// Implements `State` for one whose `run(work, cx, dry)` hands the dry run on to the server.
macro_rules! delegates {
    ($state:ty, $work:ty $(, reacts: $reacts:literal)?) => {
        impl salar_engine::State for $state {
            type Work = $work;
            $(const REACTS: bool = $reacts;)?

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
