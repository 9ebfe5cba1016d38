//! Numbers and dates that keep the spelling that they had in a file.

use std::sync::Arc;

use crate::{Object, Str, Value};

/// A number or a date as a file spells it. The writers of YAML and JSON write it as it is.
pub(crate) struct Verbatim(pub Str);

impl Verbatim {
    pub fn value(text: impl Into<Str>) -> Value {
        Value::Object(Arc::new(Self(text.into())))
    }
}

impl Object for Verbatim {
    fn type_name(&self) -> &'static str {
        "scalar"
    }

    fn repr(&self) -> String {
        self.0.to_string()
    }
}
