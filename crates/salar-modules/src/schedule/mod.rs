use salar_data::{Map, Result, Value};
use salar_engine::{Arguments, Call, Function, Module, function};

pub const MODULE: Module = Module {
    name: "schedule",
    summary: "The schedule that the configuration and pillar declare. salar does not run it.",
    functions: &[function::<IsEnabled>("is_enabled")],
    states: &[],
};

/// Return a job of the schedule, with its `enabled`, or an empty map if there is none. With no name, return whether the schedule is on.
#[derive(Arguments)]
struct IsEnabled {
    /// The job.
    name: Option<String>,
}

impl Function for IsEnabled {
    fn call(self, cx: &Call) -> Result<Value> {
        let (key, sources) = (
            self.name.as_deref().unwrap_or("enabled"),
            [cx.session.opts().clone(), cx.session.pillar()?],
        );
        let found = sources.iter().find_map(|source| source.get("schedule")?.get(key));
        Ok(match (found, &self.name) {
            (found, None) => found.unwrap_or(true.into()),
            (Some(Value::Map(job)), _) => {
                let job = job.shallow_copy();
                job.insert("enabled", job.get("enabled").unwrap_or(true.into()));
                job.into()
            }
            _ => Map::new().into(),
        })
    }
}
