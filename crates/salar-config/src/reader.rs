//! Turns the values of a configuration into the types of its settings.

use std::cell::RefCell;

use salar_data::{Error, ErrorKind, FromValue, Location, Map, Result, Value, error};

use crate::{Declaration, Role};

/// A reader hands the values of one configuration to the fields of a [`Settings`](crate::Settings).
pub struct Reader<'a> {
    pub(crate) values: &'a Map,
    pub(crate) role: Role,
    /// Finds the line that sets a name.
    pub(crate) locate: &'a dyn Fn(&str) -> Option<Location>,
    /// While files are loaded, this takes the warnings of wrong values that are passed over.
    pub(crate) warnings: Option<&'a RefCell<Vec<Error>>>,
}

impl Reader<'_> {
    /// Reads one setting. An error names it, and its file and line if it has them.
    pub(crate) fn read<T: FromValue>(&self, declaration: &Declaration) -> Result<T> {
        let typed = match self.given(declaration) {
            Some(value @ (Value::List(_) | Value::Map(_)))
                if T::KIND == bool::KIND && value.is_truthy() =>
            {
                Err(error!("expected true or false, found {}", value.kind()))
            }
            Some(value) if !is_blank(&value, T::KIND) => T::from_value(value),
            // A blank value clears a setting that may be empty, whatever its default.
            Some(_) if let Some(empty) = T::absent() => Ok(empty),
            _ => self.usual(declaration),
        };
        let error = match typed {
            Ok(value) => return Ok(value),
            Err(error) => error.context(format_args!("the setting `{}`", declaration.name)),
        };
        let error = error.with_kind(ErrorKind::Invalid).at((self.locate)(declaration.name));
        let Some(warnings) = self.warnings.filter(|_| declaration.tuning) else {
            return Err(error);
        };
        warnings.borrow_mut().push(error.hint("its default is used"));
        self.values.insert(declaration.name, declaration.default_for(self.role));
        self.usual(declaration)
    }

    fn given(&self, declaration: &Declaration) -> Option<Value> {
        if declaration.family.is_none() {
            return self.values.get(declaration.name);
        }
        let entries = self.values.entries();
        let members = entries.iter().filter_map(|(key, value)| {
            let name = key.as_str().filter(|name| declaration.covers(name))?;
            Some((&name[declaration.name.len()..], value))
        });
        Some(members.collect::<Map>().into())
    }

    fn usual<T: FromValue>(&self, declaration: &Declaration) -> Result<T> {
        match (declaration.default_for(self.role), T::absent()) {
            (Some(default), _) => T::from_value(default),
            (None, Some(empty)) => Ok(empty),
            (None, None) if T::KIND == Map::KIND => T::from_value(Map::new().into()),
            (None, None) => T::from_value(Value::None),
        }
    }
}

/// Tells whether a value says that a setting is not set. Salt's own files write that as null, as
/// empty text, as `False` or as an empty list.
fn is_blank(value: &Value, kind: &str) -> bool {
    match (kind, value) {
        (_, Value::None) => true,
        ("text" | "path" | "list", _) => !value.is_truthy(),
        ("map", _) => !value.is_truthy() && value.as_map().is_none(),
        _ => false,
    }
}
