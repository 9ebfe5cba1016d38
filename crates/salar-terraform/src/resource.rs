//! What a kind of resource must do, and how it reports trouble.

use salar_data::{Error, Result, bail, error};
use salar_host::Host;
use salar_incus::Flavour;

use crate::interrupt::Interrupt;
use crate::messages::{AttributePath, Diagnostic, Step};
use crate::schema::Block;
use crate::value::Value;

/// The host, the settings and the interrupt that the provider gives each resource.
pub struct ProviderContext {
    pub host: Host,
    pub interrupt: Interrupt,
    /// The provider's `server`.
    pub flavour: Flavour,
}

/// The planned change of one resource.
pub struct Plan<'a> {
    pub config: &'a Value,
    /// Null for a new resource.
    pub prior: &'a Value,
    pub planned: Value,
    /// Notes that Terraform keeps with the state.
    pub private: Vec<u8>,
}

/// A type of Terraform resource. Its state is null while the resource does not exist.
pub trait Resource: Send + Sync {
    fn name(&self) -> &'static str;

    fn schema(&self) -> Block;

    /// Checks a configuration, any part of which may be unknown. Terraform asks again once it is
    /// known.
    fn validate(&self, config: &Value, problems: &mut Problems);

    /// Amends what the schema alone has planned.
    fn plan(&self, _: &ProviderContext, _: &mut Plan) -> Result<()> {
        Ok(())
    }

    /// Returns the attributes whose change replaces the resource.
    fn replacing(&self, plan: &Plan) -> Vec<&'static str> {
        self.schema().replacing(plan.prior, &plan.planned)
    }

    /// Brings `state` up to date.
    fn read(&self, _: &ProviderContext, _state: &mut Value, _: &mut Problems) -> Result<()> {
        Ok(())
    }

    /// Creates or updates the resource. `state` is kept after a failure too, so it must tell how
    /// far the work got.
    fn apply(&self, cx: &ProviderContext, state: &mut Value, planned: &Value) -> Result<()>;

    fn destroy(&self, _: &ProviderContext, _state: &Value) -> Result<()> {
        Ok(())
    }

    /// Puts what the id of an import says into a blank state, and returns the notes to keep with it.
    fn import(&self, _id: &str, _state: &mut Value) -> Result<Vec<u8>> {
        bail!("`{}` cannot be imported: declare it, and apply", self.name())
    }

    /// Takes a thing that exists into a state that only names it, as far as `read` does not.
    fn adopt(&self, _: &ProviderContext, _state: &mut Value) -> Result<()> {
        Ok(())
    }

    /// Returns the schema of the data source of the same name, if there is one.
    fn data_schema(&self) -> Option<Block> {
        None
    }
}

/// The errors and warnings that a call reports to Terraform.
#[derive(Default)]
pub struct Problems(pub Vec<Diagnostic>);

const ERROR: i32 = 1;
const WARNING: i32 = 2;

impl Problems {
    /// Returns the value of `result`, or records its error.
    pub fn take<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.add(ERROR, None, &error)).ok()
    }

    /// Records an error about an attribute.
    pub fn refuse(&mut self, attribute: &str, why: impl std::fmt::Display) {
        self.add(ERROR, Some(attribute), &error!("`{attribute}`: {why}"));
    }

    pub fn warn(&mut self, attribute: Option<&str>, warning: &Error) {
        self.add(WARNING, attribute, warning);
    }

    /// Refuses text that is not among `choices`.
    pub fn choose(&mut self, attribute: &str, value: &Value, choices: &[&str]) {
        if let Some(text) = value.text().filter(|text| !choices.contains(text)) {
            self.refuse(attribute, format!("`{text}` is not one of {}", choices.join(", ")));
        }
    }

    /// Refuses those attributes that are empty text, or lists with a null.
    pub fn require_content(&mut self, config: &Value, attributes: &[&str]) {
        for name in attributes {
            let mut values = config[name].items().iter();
            if config[name].text() == Some("") {
                self.refuse(name, "it is empty");
            } else if values.any(|item| item.is_null() || item.text() == Some("")) {
                self.refuse(name, "an item is empty");
            }
        }
    }

    fn add(&mut self, severity: i32, attribute: Option<&str>, error: &Error) {
        let text = error.to_string();
        let (summary, detail) = text.split_once('\n').unwrap_or((&text, ""));
        let summary = summary.into();
        let detail = detail.into();
        let attribute = attribute.map(path);
        self.0.push(Diagnostic { severity, summary, detail, attribute });
    }
}

pub fn path(attribute: &str) -> AttributePath {
    AttributePath { steps: vec![Step { attribute_name: attribute.into() }] }
}
