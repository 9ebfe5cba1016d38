use std::cmp::Ordering;
use std::sync::Arc;

use salar_data::{Args, Map, Object, Result, Value, bail};

use super::{Function, Part, View, inner_repr};
use crate::python;

/// Python's `set`. Strings keep the order of insertion, where Python's order is random.
#[derive(Clone)]
pub struct Set(Map);

impl Set {
    pub fn of(iterable: &Value) -> Result<Self> {
        let members = python::members(iterable)?;
        members.iter().try_for_each(python::check_key)?;
        Ok(Self::holding(members))
    }

    fn holding(members: impl IntoIterator<Item = Value>) -> Self {
        Self(members.into_iter().map(|member| (member, ())).collect())
    }

    fn has(&self, member: &Value) -> bool {
        self.0.lookup(member).is_some()
    }

    fn is_subset(&self, other: &Self) -> bool {
        self.0.entries().keys().all(|member| other.has(member))
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::holding(self.0.keys().into_iter().chain(other.0.keys()))
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self::holding(self.0.keys().into_iter().filter(|member| other.has(member)))
    }

    pub fn difference(&self, other: &Self) -> Self {
        Self::holding(self.0.keys().into_iter().filter(|member| !other.has(member)))
    }

    pub fn symmetric_difference(&self, other: &Self) -> Self {
        self.difference(other).union(&other.difference(self))
    }

    /// Integers come in the order of their buckets in Python's table, collisions apart.
    fn ordered(&self) -> Vec<Value> {
        let mut members = self.0.keys();
        if members.iter().all(|member| member.as_int().is_some()) {
            let mut buckets = 8;
            while members.len() * 5 >= (buckets - 1) * 3 {
                buckets *= 4;
            }
            members.sort_by_key(|member| member.as_int().map(|n| n.rem_euclid(buckets as i128)));
        }
        members
    }
}

type Method = fn(&Set, &Value) -> Result<Value>;

fn method(name: &str) -> Option<Method> {
    Some(match name {
        "union" => |set, other| Ok(set.union(&Set::of(other)?).into()),
        "intersection" => |set, other| Ok(set.intersection(&Set::of(other)?).into()),
        "difference" => |set, other| Ok(set.difference(&Set::of(other)?).into()),
        "symmetric_difference" => {
            |set, other| Ok(set.symmetric_difference(&Set::of(other)?).into())
        }
        "issubset" => |set, other| Ok(set.is_subset(&Set::of(other)?).into()),
        "issuperset" => |set, other| Ok(Set::of(other)?.is_subset(set).into()),
        "isdisjoint" => |set, other| Ok(set.intersection(&Set::of(other)?).0.is_empty().into()),
        "update" => {
            |set, other| Set::of(other).map(|other| set.0.update(&other.0)).map(Value::from)
        }
        "add" => |set, member| python::check_key(member).map(|()| set.0.insert(member, ()).into()),
        "discard" => |set, member| Ok(set.0.remove(member).into()),
        "remove" => |set, member| match set.0.remove(member) {
            Some(none) => Ok(none),
            None => bail!("the set does not hold that value"),
        },
        _ => return None,
    })
}

/// Returns a set, or the keys or items of a map, which behave as one.
pub fn as_set(value: &Value) -> Option<Set> {
    match value.as_object::<View>() {
        Some(View(map, Part::Keys)) => Some(Set(map.clone())),
        Some(view @ View(_, Part::Items)) => Some(Set::holding(view.items())),
        _ => value.as_object::<Set>().cloned(),
    }
}

/// Sets are ordered by inclusion.
pub fn inclusion(left: &Set, right: &Set) -> Option<Ordering> {
    let is_nested = left.is_subset(right) || right.is_subset(left);
    is_nested.then(|| left.0.len().cmp(&right.0.len()))
}

impl From<Set> for Value {
    fn from(set: Set) -> Self {
        Value::Object(Arc::new(set))
    }
}

impl Object for Set {
    fn type_name(&self) -> &'static str {
        "set"
    }

    fn repr(&self) -> String {
        let list = inner_repr(&self.ordered().into());
        match list.strip_prefix('[').and_then(|list| list.strip_suffix(']')) {
            Some("") => "set()".into(),
            members => format!("{{{}}}", members.unwrap_or("...")),
        }
    }

    fn attribute(&self, name: &str) -> Option<Value> {
        let (set, method) = (self.clone(), method(name)?);
        Some(Function::value(name, move |args: Args| {
            let ([argument], []) = python::bind(args, ["other"], [])?;
            method(&set, &argument)
        }))
    }

    fn length(&self) -> Option<usize> {
        Some(self.0.len())
    }

    fn members(&self) -> Result<Vec<Value>> {
        Ok(self.ordered())
    }

    fn contains(&self, value: &Value) -> Result<bool> {
        Ok(self.has(value))
    }

    fn to_data(&self) -> Result<Value> {
        Ok(self.ordered().into())
    }
}
