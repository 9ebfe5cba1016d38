//! The forms in which resources and their settings are declared.

use salar_data::{Context, FromValue, Map, Result, Value};

/// Ids with their settings. A master vouches only for ids that stand in a list or as keys, so
/// those are the two forms.
#[derive(Default)]
pub(crate) struct Listing(pub Vec<(String, Map)>);

impl FromValue for Listing {
    const KIND: &'static str = "list or map";

    fn from_value(value: Value) -> Result<Self> {
        let entry = |(id, settings): (&Value, &Value)| {
            let settings =
                Option::<Map>::from_value(settings.clone()).context(|| format!("`{id}`"));
            Ok((String::from_value(id.clone())?, settings?.unwrap_or_default()))
        };
        match &value {
            Value::Map(all) => all.entries().iter().map(entry).collect::<Result<_>>(),
            ids => ids.one_or_many().iter().map(|id| entry((id, &Value::None))).collect(),
        }
        .map(Self)
    }

    fn absent() -> Option<Self> {
        Some(Self::default())
    }
}

/// Settings of one resource, over those of the type.
pub(crate) fn over(general: Map, own: &Map) -> Map {
    general.update(own);
    general
}
