//! Gives back the text that YAML took for a number or a boolean: `1.10`, `0123`, `20:25`, `no`.

use super::outline::{Outline, Shape, Step};
use crate::{Map, Value};

/// A spelling says which scalars of a value are wanted as they were typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// All stay as YAML reads them.
    Yaml,
    /// Numbers are wanted as typed, and booleans stay booleans.
    Numbers,
    /// So are numbers and words such as `no` and `on`. `true` and `false` are booleans in any
    /// spelling, as when a template wrote them, and print as in Salt.
    Text,
    /// Every number and boolean is wanted as typed.
    Exact,
}

impl Spelling {
    /// Tells whether `value` is or holds a scalar that may have been typed otherwise than it
    /// prints.
    pub fn concerns(self, value: &Value) -> bool {
        match value {
            _ if self == Self::Yaml => false,
            Value::Int(_) | Value::Float(_) => true,
            Value::Bool(_) => self != Self::Numbers,
            Value::List(list) => list.items().iter().any(|item| self.concerns(item)),
            Value::Map(map) => {
                map.entries().iter().any(|(key, value)| self.concerns(key) || self.concerns(value))
            }
            _ => false,
        }
    }
}

impl Outline {
    /// Returns `value`, which was read at `path`, with text in place of each scalar that would
    /// print otherwise than it was typed. A part that is not what stands there stays as it is.
    pub fn as_typed(&self, path: &[Step], value: &Value, spelling: Spelling) -> Value {
        let node = path.iter().try_fold(0, |node, step| Some(self.member(node, step)?.1));
        self.respell(node, value, spelling)
    }

    fn respell(&self, node: Option<usize>, value: &Value, spelling: Spelling) -> Value {
        let Some(node) = node.filter(|_| spelling.concerns(value)) else { return value.clone() };
        match (value, self.shape(node)) {
            (Value::List(list), _) => {
                let item = |(index, item)| {
                    let node = self.member(node, &Step::Index(index)).map(|(_, item)| item);
                    self.respell(node, item, spelling)
                };
                list.items().iter().enumerate().map(item).collect()
            }
            (Value::Map(map), _) => {
                let entry = |(key, value): (&Value, &Value)| {
                    let (key_node, value_node) =
                        self.member(node, &Step::Key(key.to_str())).unzip();
                    (
                        self.respell(key_node, key, spelling),
                        self.respell(value_node, value, spelling),
                    )
                };
                let entries = map.entries().iter().map(entry).collect();
                if map.is_ordered() { Map::ordered(entries) } else { Map::from(entries) }.into()
            }
            (Value::Bool(_), Some(Shape::Scalar(printed, typed)))
                if spelling == Spelling::Text && typed.eq_ignore_ascii_case(printed) =>
            {
                value.clone()
            }
            (_, Some(Shape::Scalar(printed, typed)))
                if typed != printed && *printed == value.to_str() =>
            {
                typed.into()
            }
            _ => value.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_prints_otherwise_becomes_text() {
        let text =
            "v: &v 1.10\na: [*v, 0123, 20:25, 0x1F, 80, no, true, {010: 1_000}, '1.10', !!int 07]";
        let value = crate::yaml::load_str(text).unwrap().get("a").unwrap();
        let typed = |spelling| {
            Outline::parse(text).as_typed(&[Step::Key("a".into())], &value, spelling).to_string()
        };
        let expected =
            "['1.10', '0123', '20:25', '0x1F', 80, 'no', True, {'010': '1_000'}, '1.10', 7]";
        assert_eq!(typed(Spelling::Text), expected);
        assert_eq!(typed(Spelling::Exact), expected.replace("True", "'true'"));
        assert_eq!(typed(Spelling::Numbers), expected.replace("'no'", "False"));
    }
}
