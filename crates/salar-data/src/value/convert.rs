use std::path::{Path, PathBuf};

use crate::{List, Map, Str, Value};

macro_rules! conversions {
    ($($source:ty => |$from:ident| $value:expr;)*) => {$(
        impl From<$source> for Value {
            fn from($from: $source) -> Self {
                $value
            }
        }
    )*};
}

conversions! {
    () => |_unit| Value::None;
    bool => |flag| Value::Bool(flag);
    i32 => |number| Value::Int(number.into());
    u32 => |number| Value::Int(number.into());
    i64 => |number| Value::Int(number.into());
    u64 => |number| Value::Int(number.into());
    i128 => |number| Value::Int(number);
    usize => |number| Value::Int(number as i128);
    f64 => |number| Value::Float(number);
    &str => |text| Value::Str(text.into());
    String => |text| Value::Str(text.into());
    &String => |text| Value::Str(text.into());
    Str => |text| Value::Str(text);
    &Str => |text| Value::Str(text.clone());
    &Path => |path| path.to_string_lossy().as_ref().into();
    PathBuf => |path| path.as_path().into();
    &PathBuf => |path| path.as_path().into();
    List => |list| Value::List(list);
    Map => |map| Value::Map(map);
    &Value => |value| value.clone();
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Value::None, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

/// Collects into a list.
impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Value::List(items.into_iter().collect())
    }
}
