//! A resource's attributes, declared once for Terraform's schema, the defaults and the plan.

use crate::messages as wire;
use crate::value::Value;

/// The version of every resource's state.
pub const VERSION: i64 = 1;

// Types, as Terraform spells them in JSON.
pub const TEXT: &str = r#""string""#;
pub const FLAG: &str = r#""bool""#;
pub const NUMBER: &str = r#""number""#;
pub const LIST: &str = r#"["list","string"]"#;
pub const MAP: &str = r#"["map","string"]"#;
pub const ANY: &str = r#""dynamic""#;

const NESTED_AS_SET: i32 = 3;

/// One attribute of a resource's schema.
pub struct Attribute {
    pub name: &'static str,
    kind: String,
    description: &'static str,
    origin: Origin,
    is_sensitive: bool,
    replaces: bool,
}

/// The source of an attribute's value: the configuration, a default, or the resource.
#[derive(PartialEq)]
enum Origin {
    Required,
    Optional,
    Default(Value),
    /// When it is omitted, the resource finds the value.
    Either,
    Computed,
}

impl Attribute {
    pub fn optional(name: &'static str, kind: &'static str, description: &'static str) -> Self {
        let origin = Origin::Optional;
        Self { name, kind: kind.into(), description, origin, is_sensitive: false, replaces: false }
    }

    pub fn required(name: &'static str, kind: &'static str, description: &'static str) -> Self {
        Self { origin: Origin::Required, ..Self::optional(name, kind, description) }
    }

    pub fn computed(name: &'static str, kind: &'static str, description: &'static str) -> Self {
        Self { origin: Origin::Computed, ..Self::optional(name, kind, description) }
    }

    /// Gives the attribute a default.
    pub fn or(self, default: impl Into<Value>) -> Self {
        Self { origin: Origin::Default(default.into()), ..self }
    }

    /// Lets the resource find the value when the configuration omits it.
    pub fn or_computed(self) -> Self {
        Self { origin: Origin::Either, ..self }
    }

    pub fn sensitive(self) -> Self {
        Self { is_sensitive: true, ..self }
    }

    /// Makes a change to the attribute replace the resource.
    pub fn replacing(self) -> Self {
        Self { replaces: true, ..self }
    }
}

/// The attributes and the nested blocks of a schema.
#[derive(Default)]
pub struct Block {
    pub attributes: Vec<Attribute>,
    /// Each may be repeated, in no order.
    pub blocks: Vec<(&'static str, Block)>,
}

impl Block {
    pub fn of(attributes: impl IntoIterator<Item = Attribute>) -> Self {
        Self { attributes: attributes.into_iter().collect(), blocks: Vec::new() }
    }

    /// Adds a nested block, which may be repeated.
    pub fn with(mut self, name: &'static str, block: Self) -> Self {
        self.blocks.push((name, block));
        self
    }

    /// Returns the schema of the data source that reads what this one describes. It takes the `inputs`, and
    /// lacks the attributes that only tell how to create the thing.
    pub fn for_reading(self, inputs: &[&str], lacking: &[&str]) -> Self {
        let attribute = |it: Attribute| {
            let origin = match it.origin {
                Origin::Required if inputs.contains(&it.name) => Origin::Required,
                _ if inputs.contains(&it.name) => Origin::Either,
                _ => Origin::Computed,
            };
            Attribute { origin, ..it }
        };
        let nested = |(name, block): (&'static str, Self)| {
            let fields: Vec<_> =
                block.attributes.iter().map(|it| format!(r#""{}":{}"#, it.name, it.kind)).collect();
            let kind = format!(r#"["set",["object",{{{}}}]]"#, fields.join(","));
            Attribute { kind, ..Attribute::computed(name, "", "As the resource's blocks.") }
        };
        let all =
            self.attributes.into_iter().map(attribute).chain(self.blocks.into_iter().map(nested));
        Self::of(all.filter(|it| !lacking.contains(&it.name)))
    }

    /// Returns the value of a block in which nothing is written.
    pub fn blank(&self) -> Value {
        let attributes = self.attributes.iter().map(|it| (it.name.into(), Value::Null));
        let blocks = self.blocks.iter().map(|(name, _)| ((*name).into(), Value::List(Vec::new())));
        Value::Map(attributes.chain(blocks).collect())
    }

    /// Returns the configuration with its defaults. A computed attribute stays as in `prior`, or is
    /// unknown if there is no prior state.
    pub fn complete(&self, config: &Value, prior: &Value) -> Value {
        let mut planned = config.clone();
        for Attribute { name, origin, .. } in &self.attributes {
            match origin {
                _ if !config[name].is_null() => {}
                Origin::Required | Origin::Optional => {}
                Origin::Default(value) => planned.set(name, value),
                _ if prior.is_null() => planned.set(name, Value::UNKNOWN),
                _ => planned.set(name, &prior[name]),
            }
        }
        planned
    }

    /// Returns the changed attributes that replace the resource.
    pub fn replacing(&self, prior: &Value, planned: &Value) -> Vec<&'static str> {
        let names = self.attributes.iter().filter(|it| it.replaces).map(|it| it.name);
        names.filter(|name| !prior.is_null() && prior[name] != planned[name]).collect()
    }

    pub fn to_wire(&self) -> wire::Schema {
        wire::Schema { version: VERSION, block: Some(self.block()) }
    }

    fn block(&self) -> wire::Block {
        let attribute = |it: &Attribute| wire::Attribute {
            name: it.name.into(),
            kind: it.kind.clone().into(),
            description: it.description.into(),
            required: it.origin == Origin::Required,
            optional: !matches!(it.origin, Origin::Required | Origin::Computed),
            computed: !matches!(it.origin, Origin::Required | Origin::Optional),
            sensitive: it.is_sensitive,
        };
        let nested = |(name, block): &(&str, Self)| wire::NestedBlock {
            type_name: (*name).into(),
            block: Some(block.block()),
            nesting: NESTED_AS_SET,
        };
        wire::Block {
            attributes: self.attributes.iter().map(attribute).collect(),
            block_types: self.blocks.iter().map(nested).collect(),
        }
    }
}
