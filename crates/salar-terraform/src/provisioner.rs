//! `provisioner "salar"`, which is `salar_highstate` with output. Provisioners have only version 5 of the protocol.

use prost::Message;
use salar_data::{Result, error};
use salar_host::Host;

use crate::highstate::{self, Highstate};
use crate::interrupt::Interrupt;
use crate::messages::{Configuration, Diagnostics, Report, Schemas};
use crate::plugin::{Refusal, Service, decode};
use crate::resource::{Problems, Resource};
use crate::value::Value;

/// The Terraform provisioner, which runs a highstate.
pub struct Provisioner {
    host: Host,
    interrupt: Interrupt,
}

impl Provisioner {
    /// Makes the provisioner.
    pub fn new(host: &Host) -> Self {
        Self { host: host.clone(), interrupt: Interrupt::default() }
    }
}

impl Service for Provisioner {
    const VERSION: &str = "5";
    const PATH: &str = "/tfplugin5.Provisioner/";

    fn call(
        &self,
        method: &str,
        request: &[u8],
        stream: &dyn Fn(Vec<u8>),
    ) -> Result<Vec<u8>, Refusal> {
        let mut problems = Problems::default();
        let mut validated = || {
            let config = Value::from_wire(&decode::<Configuration>(request)?.config);
            let config = config.map_err(|_| Refusal::Malformed)?;
            Highstate.validate(&config, &mut problems);
            Ok(config)
        };
        Ok(match method {
            "GetSchema" => {
                Schemas { own: Some(highstate::arguments().to_wire()), ..Schemas::default() }
                    .encode_to_vec()
            }
            "ValidateProvisionerConfig" => {
                if !validated()?["triggers"].is_null() {
                    let warning =
                        error!("`triggers` has no effect on a provisioner, which runs once")
                            .hint("the resource `salar_highstate` runs again when they change");
                    problems.warn(Some("triggers"), &warning);
                }
                Diagnostics { diagnostics: problems.0 }.encode_to_vec()
            }
            "ProvisionResource" => {
                // Terraform validates a provisioner only while its values may still be unknown.
                let config = highstate::arguments().complete(&validated()?, &Value::Null);
                let say =
                    |output| stream(Report { output, diagnostics: Vec::new() }.encode_to_vec());
                if problems.0.is_empty() {
                    problems.take(highstate::run(&self.host, &config, &self.interrupt, &say));
                }
                Report { output: String::new(), diagnostics: problems.0 }.encode_to_vec()
            }
            "Stop" => {
                self.interrupt.raise();
                Vec::new()
            }
            _ => return Err(Refusal::Unimplemented),
        })
    }
}
