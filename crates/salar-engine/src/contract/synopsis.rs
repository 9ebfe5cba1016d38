//! What a state's changes amount to, for a report that people read.

use salar_data::secrets::Secrets;
use salar_data::{Map, Value, map};

/// The action is what becomes of a thing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Action {
    Create,
    #[default]
    Change,
    Delete,
    /// The thing is deleted and created again.
    Replace,
}

impl Action {
    const NAMES: [(Self, &str); 4] = [
        (Self::Create, "create"),
        (Self::Change, "change"),
        (Self::Delete, "delete"),
        (Self::Replace, "replace"),
    ];

    /// Returns the action that the name of a state, such as `file.absent`, stands for.
    pub(crate) fn of_function(function: &str) -> Self {
        let deletes = ["absent", ".removed", ".purged"].iter().any(|it| function.ends_with(it));
        if deletes { Self::Delete } else { Self::Change }
    }
}

/// A synopsis tells people what a state does to one thing. Salt's form of a result has none.
#[derive(Clone, Debug, Default)]
pub struct Synopsis {
    pub action: Action,
    /// The name of a part. It is empty for the state's own thing.
    pub name: String,
    /// What matters about the thing, in a few words.
    pub summary: String,
    /// The fields that are shown in place of the state's `changes`.
    pub details: Map,
    /// The objects of a state that handles several. They are counted in place of the state.
    pub parts: Vec<Synopsis>,
}

impl Synopsis {
    /// Makes a synopsis that has no details and no parts.
    pub fn new(action: Action, summary: impl Into<String>) -> Self {
        Self { action, summary: summary.into(), ..Self::default() }
    }

    pub(crate) fn redacted(&self, secrets: &Secrets) -> Self {
        Self {
            action: self.action,
            name: secrets.redact(&self.name).into(),
            summary: secrets.redact(&self.summary).into(),
            details: secrets.redact_map(&self.details),
            parts: self.parts.iter().map(|part| part.redacted(secrets)).collect(),
        }
    }

    pub(crate) fn to_wire(&self) -> Value {
        let action = Action::NAMES.iter().find(|(action, _)| *action == self.action);
        let wire = map! {
            "action" => action.map(|(_, name)| *name),
            "name" => &self.name,
            "summary" => &self.summary,
            "details" => self.details.clone(),
            "parts" => self.parts.iter().map(Self::to_wire).collect::<Value>(),
        };
        wire.into()
    }

    pub(crate) fn from_wire(wire: &Value) -> Self {
        let field = |name| wire.get(name).unwrap_or_default();
        let text = |name| field(name).as_str().unwrap_or_default().to_owned();
        let action = Action::NAMES.iter().find(|(_, name)| field("action") == *name);
        Self {
            action: action.map(|(action, _)| *action).unwrap_or_default(),
            name: text("name"),
            summary: text("summary"),
            details: field("details").as_map().cloned().unwrap_or_default(),
            parts: field("parts").one_or_many().iter().map(Self::from_wire).collect(),
        }
    }
}
