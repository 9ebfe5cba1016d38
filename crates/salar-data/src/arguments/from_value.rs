use std::path::PathBuf;
use std::time::Duration;

use crate::yaml::Spelling;
use crate::{Error, List, Map, Result, Str, Value, error};

/// A type that an argument can have. Implement it for a module's own types, such as a file mode.
///
/// Messages do not quote the value: it may be a secret.
pub trait FromValue: Sized {
    /// The type, in a word or two, for the reference.
    const KIND: &'static str;

    /// Text and paths are taken as they were typed, even where YAML sees a number or a boolean.
    const SPELLING: Spelling = match Self::KIND.as_bytes() {
        b"text" | b"path" => Spelling::Text,
        _ => Spelling::Yaml,
    };

    fn from_value(value: Value) -> Result<Self>;

    /// Returns what an argument that is left out becomes, if it may be.
    fn absent() -> Option<Self> {
        None
    }
}

fn mismatch(expected: &str, found: &Value) -> Error {
    error!("expected {expected}, found {}", found.kind())
}

impl FromValue for Value {
    const KIND: &'static str = "any";

    fn from_value(value: Value) -> Result<Self> {
        Ok(value)
    }
}

/// Null is `None`.
impl<T: FromValue> FromValue for Option<T> {
    const KIND: &'static str = T::KIND;
    const SPELLING: Spelling = T::SPELLING;

    fn from_value(value: Value) -> Result<Self> {
        if value.is_none() { Ok(None) } else { T::from_value(value).map(Some) }
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

/// A list, or one value as a list of one.
impl<T: FromValue> FromValue for Vec<T> {
    const KIND: &'static str = "list";
    const SPELLING: Spelling = T::SPELLING;

    fn from_value(value: Value) -> Result<Self> {
        data(value)?.one_or_many().into_iter().map(T::from_value).collect()
    }

    fn absent() -> Option<Self> {
        Some(Vec::new())
    }
}

/// Python's truth. Quoted `'False'` is true there, which with `clean` or `force` destroys data.
impl FromValue for bool {
    const KIND: &'static str = "boolean";

    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            Some(text)
                if ["false", "no", "off"].iter().any(|word| text.eq_ignore_ascii_case(word)) =>
            {
                Err(error!("the text '{text}' is not a boolean, and Salt takes it as true")
                    .hint("remove the quotes"))
            }
            _ => Ok(value.is_truthy()),
        }
    }
}

/// Text, or a number or boolean as Python prints it.
impl FromValue for Str {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        match data(value)? {
            Value::Str(text) => Ok(text.with_markup(false)),
            scalar @ (Value::Int(_) | Value::Float(_) | Value::Bool(_)) => Ok(scalar.to_str()),
            Value::Bytes(bytes) => {
                str::from_utf8(&bytes).map(Str::from).map_err(|_| error!("expected UTF-8 text"))
            }
            other => Err(mismatch("text", &other)),
        }
    }
}

impl FromValue for String {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        Str::from_value(value).map(|text| text.as_str().into())
    }
}

impl FromValue for PathBuf {
    const KIND: &'static str = "path";

    fn from_value(value: Value) -> Result<Self> {
        String::from_value(value).map(Self::from)
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl FromValue for $integer {
            const KIND: &'static str = "integer";

            fn from_value(value: Value) -> Result<Self> {
                let number = value.as_int().or_else(|| value.as_str()?.trim().parse().ok());
                let number = number.ok_or_else(|| mismatch("an integer", &value))?;
                Self::try_from(number).map_err(|_| error!("expected an integer from {} to {}", Self::MIN, Self::MAX))
            }
        }
    )*};
}

integers!(u16, i32, u32, i64, u64, usize);

impl FromValue for f64 {
    const KIND: &'static str = "number";

    fn from_value(value: Value) -> Result<Self> {
        let number = value.as_float().or_else(|| value.as_str()?.trim().parse().ok());
        number.ok_or_else(|| mismatch("a number", &value))
    }
}

impl FromValue for Duration {
    const KIND: &'static str = "seconds";

    fn from_value(value: Value) -> Result<Self> {
        // Far enough to mean "never", and near enough to add to the clock.
        const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
        let duration = Self::try_from_secs_f64(f64::from_value(value)?);
        Ok(duration.map_err(|_| error!("expected a number of seconds, zero or more"))?.min(CENTURY))
    }
}

/// The caller's own map, not a copy.
impl FromValue for Map {
    const KIND: &'static str = "map";

    fn from_value(value: Value) -> Result<Self> {
        match data(value)? {
            Value::Map(map) => Ok(map),
            other => Err(mismatch("a map", &other)),
        }
    }
}

/// The caller's own list, not a copy.
impl FromValue for List {
    const KIND: &'static str = "list";

    fn from_value(value: Value) -> Result<Self> {
        match data(value)? {
            Value::List(list) | Value::Tuple(list) => Ok(list),
            other => Err(mismatch("a list", &other)),
        }
    }
}

/// Turns a value into plain data. A template may pass a range or a generator for a list.
fn data(value: Value) -> Result<Value> {
    if let Value::Object(object) = &value { object.to_data() } else { Ok(value) }
}
