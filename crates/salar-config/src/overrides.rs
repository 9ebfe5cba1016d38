//! Values to lay over a configuration.

use salar_data::{Map, Result, Value};

use crate::{Key, lacking};

/// Values that flags, a state run or another machine lay over a [`Config`](crate::Config).
#[derive(Clone, Default)]
#[must_use]
pub struct Overrides(pub(crate) Map);

impl Overrides {
    /// Makes overrides that change nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes settings as a user wrote them, and refuses one that salar must not run without.
    pub fn written(settings: &Map) -> Result<Self> {
        match lacking::fatal(settings) {
            Some(name) => Err(lacking::refusal(name)),
            None => Ok(Self(settings.shallow_copy())),
        }
    }

    /// Takes the settings that a user wrote for another machine, which checks them itself.
    pub fn for_agent(settings: &Map) -> Self {
        Self(settings.shallow_copy())
    }

    /// Removes a setting, and returns its value.
    pub fn take(&mut self, key: Key) -> Option<Value> {
        self.0 = self.0.shallow_copy();
        self.0.remove(key.0)
    }

    /// Sets a setting.
    pub fn set(self, key: Key, value: impl Into<Value>) -> Self {
        let values = self.0.shallow_copy();
        values.insert(key.0, value);
        Self(values)
    }

    /// Sets a setting if there is a value for it.
    pub fn set_some(self, key: Key, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.set(key, value),
            None => self,
        }
    }

    /// Lays further overrides over these.
    pub fn and(self, above: &Self) -> Self {
        let values = self.0.shallow_copy();
        values.update(&above.0);
        Self(values)
    }

    /// Returns the overrides as they travel in a message.
    pub fn into_map(self) -> Map {
        self.0
    }
}
