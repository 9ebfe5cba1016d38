//! What comes down an agent's pipe: a stream of frames, the body of one, or one as JSON.

use std::path::PathBuf;
use std::sync::Arc;

use salar_config::{Config, Overrides, Role};
use salar_data::{Map, Result, Value, codec};
use salar_engine::{
    Event, FileServer, Job, JobOptions, Listing, Modules, Observer, PillarCompiler, Registry,
    Setup, Upstream,
};
use salar_host::Host;
use salar_python::TreePython;
use salar_remote::fuzzing;
use salar_sources::gpg_renderer;

/// A controller's surroundings, with no files.
struct Empty;

impl FileServer for Empty {
    fn environments(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn fetch(&self, _: &str, _: &str) -> Result<Option<PathBuf>> {
        Ok(None)
    }

    fn list(&self, _: &str, _: &str) -> Result<Listing> {
        Ok(Listing::default())
    }
}

impl Upstream for Empty {
    fn pillar(&self, compiler: &PillarCompiler) -> Result<Map> {
        let request = compiler.request();
        Ok(request.overrides.clone())
    }
}

impl Observer for Empty {
    fn observe(&self, _: usize, event: Event) {
        match event {
            Event::Problem(_, error) | Event::Refused(error) => crate::show(error),
            Event::Finished(record) => {
                record.error.iter().chain(&record.warnings).for_each(crate::show);
                let _ = (record.to_salt(), record.to_wire());
            }
            Event::Planned(_) | Event::Started { .. } | Event::Progress(_) | Event::Notice(_) => {}
        }
    }
}

fn encoded(value: &Value) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    codec::encode(value, &mut bytes).ok().map(|()| bytes)
}

pub fn run(input: &[u8]) {
    let body = crate::as_json(input).as_ref().and_then(encoded).unwrap_or_else(|| input.into());
    if let Some(once) = codec::decode(&body).ok().as_ref().and_then(encoded) {
        assert_eq!(encoded(&codec::decode(&once).expect("what was written")), Some(once));
    }
    let (upstream, observer) = (Arc::new(Empty), Arc::new(Empty));
    let config = Config::new(Role::Minion, &Overrides::new()).expect("the defaults");
    let modules = Modules::new(Arc::new(TreePython), Registry::new("salar", &[]), gpg_renderer);
    #[expect(clippy::disallowed_methods, reason = "a fuzz target has no binary around it")]
    let host = Host::new();
    let job = Job::new(Setup { config, modules, upstream, host, observer }, JobOptions::default());
    let frame = [&(body.len() as u32).to_be_bytes()[..], &body].concat();
    for stream in [input, &frame] {
        fuzzing::read_stream(&job, stream).iter().for_each(crate::show);
    }
}
