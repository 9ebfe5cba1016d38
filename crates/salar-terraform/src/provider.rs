//! The provider's methods, in version 6 of the protocol.

use parking_lot::Mutex;
use prost::Message;
use salar_data::{Result, bail, error};
use salar_host::Host;
use salar_incus::Flavour;

use crate::highstate::Highstate;
use crate::image::Images;
use crate::instance::Instances;
use crate::interrupt::Interrupt;
use crate::messages::*;
use crate::plugin::{Refusal, Service, decode};
use crate::resource::{self, Plan, Problems, ProviderContext, Resource};
use crate::schema::{self, TEXT};
use crate::states::Engine;
use crate::value::Value;
use crate::{objects, place};

/// The Terraform provider, with its resources.
pub struct Provider {
    host: Host,
    resources: Vec<Box<dyn Resource>>,
    flavour: Mutex<Flavour>,
    interrupt: Interrupt,
}

impl Service for Provider {
    const VERSION: &str = "6";
    const PATH: &str = "/tfplugin6.Provider/";

    fn call(&self, method: &str, request: &[u8], _: &dyn Fn(Vec<u8>)) -> Result<Vec<u8>, Refusal> {
        let mut problems = Problems::default();
        Ok(match method {
            "GetProviderSchema" => self.schemas().encode_to_vec(),
            "ValidateProviderConfig" => {
                let config = Value::from_wire(&decode::<Configuration>(request)?.config);
                let config = problems.take(config).unwrap_or_default();
                problems.choose("server", &config["server"], &["incus", "lxd"]);
                Report { output: String::new(), diagnostics: problems.0 }.encode_to_vec()
            }
            "ConfigureProvider" => {
                problems.take(self.configure(&decode(request)?));
                Diagnostics { diagnostics: problems.0 }.encode_to_vec()
            }
            "ValidateResourceConfig" => {
                let NamedConfiguration { name, config } = decode(request)?;
                if let Some((resource, config)) = problems.take(self.open(&name, &config)) {
                    resource.validate(&config, &mut problems);
                }
                Diagnostics { diagnostics: problems.0 }.encode_to_vec()
            }
            "UpgradeResourceState" => {
                let state = problems.take(upgrade(decode(request)?));
                StateResponse { state, diagnostics: problems.0, private: Vec::new() }
                    .encode_to_vec()
            }
            "ReadResource" => self.read(decode(request)?).encode_to_vec(),
            "PlanResourceChange" => {
                let response = problems.take(self.plan(decode(request)?)).unwrap_or_default();
                PlanResponse { diagnostics: problems.0, ..response }.encode_to_vec()
            }
            "ApplyResourceChange" => self.apply(decode(request)?).encode_to_vec(),
            "ImportResourceState" => {
                let imported = Vec::from_iter(problems.take(self.import(decode(request)?)));
                ImportResponse { imported, diagnostics: problems.0 }.encode_to_vec()
            }
            "ValidateDataResourceConfig" => Vec::new(),
            "ReadDataSource" => {
                let state = self.look_up(decode(request)?, &mut problems);
                let state = problems.take(state).flatten();
                StateResponse { state, diagnostics: problems.0, private: Vec::new() }
                    .encode_to_vec()
            }
            "StopProvider" => {
                self.interrupt.raise();
                Vec::new()
            }
            _ => return Err(Refusal::Unimplemented),
        })
    }
}

impl Provider {
    /// Makes the provider, whose `salar_states` run on `engine`.
    pub fn new(host: &Host, engine: Engine) -> Self {
        let own: [Box<dyn Resource>; 4] =
            [Box::new(Instances), Box::new(Images), Box::new(Highstate), Box::new(engine)];
        Self {
            host: host.clone(),
            resources: own.into_iter().chain(objects::all()).collect(),
            flavour: Mutex::new(Flavour::Incus),
            interrupt: Interrupt::default(),
        }
    }

    fn schemas(&self) -> Schemas {
        let server = "What the resources talk to: `incus`, the default, or `lxd`.";
        let own = schema::Block::of([schema::Attribute::optional("server", TEXT, server)]);
        let resources = self.resources.iter().map(|it| (it.name().into(), it.schema().to_wire()));
        let sources = self
            .resources
            .iter()
            .filter_map(|it| Some((it.name().into(), it.data_schema()?.to_wire())));
        Schemas {
            own: Some(own.to_wire()),
            resources: resources.collect(),
            data_sources: sources.collect(),
        }
    }

    fn configure(&self, request: &NamedConfiguration) -> Result<()> {
        let server = &Value::from_wire(&request.config)?["server"];
        if server.is_unknown() {
            bail!("the provider's `server` must be known when the plan is made");
        }
        *self.flavour.lock() = place::flavour(server);
        Ok(())
    }

    fn context(&self) -> ProviderContext {
        let interrupt = self.interrupt.clone();
        let flavour = *self.flavour.lock();
        ProviderContext { host: self.host.clone(), interrupt, flavour }
    }

    fn open(&self, name: &str, value: &Option<DynamicValue>) -> Result<(&dyn Resource, Value)> {
        let found = self.resources.iter().find(|resource| resource.name() == name);
        let resource = found.ok_or_else(|| error!("salar has no resource `{name}`"))?;
        Ok((&**resource, Value::from_wire(value)?))
    }

    fn read(&self, ReadRequest { type_name, state, private }: ReadRequest) -> StateResponse {
        let mut problems = Problems::default();
        let read = self.open(&type_name, &state).and_then(|(resource, mut state)| {
            resource.read(&self.context(), &mut state, &mut problems)?;
            Ok(state.to_wire())
        });
        let state = problems.take(read).unwrap_or(state);
        StateResponse { state, diagnostics: problems.0, private }
    }

    /// Reads a data source as its resource would be read after an import.
    fn look_up(
        &self,
        NamedConfiguration { name, config }: NamedConfiguration,
        problems: &mut Problems,
    ) -> Result<Option<DynamicValue>> {
        let (resource, config) = self.open(&name, &config)?;
        let cx = self.context();
        let mut state = resource.schema().blank();
        state.set("server", cx.flavour.name());
        config
            .entries()
            .filter(|(_, value)| !value.is_null())
            .for_each(|(name, value)| state.set(name, value));
        resource.adopt(&cx, &mut state)?;
        resource.read(&cx, &mut state, problems)?;
        let known = config.entries().map(|(name, _)| (name.to_owned(), state[name].clone()));
        Ok(Value::Map(known.collect()).to_wire())
    }

    fn plan(&self, request: ChangeRequest) -> Result<PlanResponse> {
        let (resource, config) = self.open(&request.type_name, &request.config)?;
        let prior = Value::from_wire(&request.prior)?;
        let planned = resource.schema().complete(&config, &prior);
        let mut plan = Plan { config: &config, prior: &prior, planned, private: request.private };
        resource.plan(&self.context(), &mut plan)?;
        Ok(PlanResponse {
            requires_replace: resource.replacing(&plan).into_iter().map(resource::path).collect(),
            planned: plan.planned.to_wire(),
            private: plan.private,
            diagnostics: Vec::new(),
        })
    }

    fn apply(&self, request: ChangeRequest) -> ApplyResponse {
        let cx = self.context();
        let mut problems = Problems::default();
        let opened = problems.take(self.open(&request.type_name, &request.prior));
        let state = match opened.zip(problems.take(Value::from_wire(&request.planned))) {
            None => request.prior,
            Some(((resource, state), Value::Null)) => {
                let destroyed = problems.take(resource.destroy(&cx, &state));
                destroyed.map_or(state, |()| Value::Null).to_wire()
            }
            Some(((resource, mut state), planned)) => {
                problems.take(resource.apply(&cx, &mut state, &planned));
                state.settled().to_wire()
            }
        };
        ApplyResponse { state, private: request.private, diagnostics: problems.0 }
    }

    fn import(&self, ImportRequest { type_name, id }: ImportRequest) -> Result<Imported> {
        let (resource, cx) = (self.open(&type_name, &None)?.0, self.context());
        let schema = resource.schema();
        let mut state = schema.complete(&schema.blank(), &Value::Null).settled();
        state.set("server", cx.flavour.name());
        let private = resource.import(&id, &mut state)?;
        resource.adopt(&cx, &mut state)?;
        Ok(Imported { type_name, state: state.to_wire(), private })
    }
}

/// Reads a stored state. There is one version so far, and Terraform takes a state back in the JSON
/// that it stored.
fn upgrade(
    UpgradeRequest { type_name, version, raw_state }: UpgradeRequest,
) -> Result<DynamicValue> {
    if version != schema::VERSION {
        bail!("this salar cannot read version {version} of the state of `{type_name}`");
    }
    Ok(DynamicValue { msgpack: Vec::new(), json: raw_state.unwrap_or_default().json })
}
