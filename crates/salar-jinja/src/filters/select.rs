//! Filters that look into the items of a sequence.

use std::sync::Arc;

use salar_data::{Args, List, Map, Result, Str, Value, bail, error, list};

use crate::State;
use crate::objects::{Generator, Group, Undefined};
use crate::python::{self, Comparison, Operator, bind, expect_str, flag, given, members};

/// A dotted path into an item, such as `address.lines.0`.
#[derive(Default)]
struct Path {
    steps: Vec<Value>,
    default: Option<Value>,
}

impl Path {
    fn new(attribute: Option<Value>) -> Self {
        let step = |step: &str| step.parse::<u64>().map_or_else(|_| step.into(), Value::from);
        let steps = match given(attribute) {
            Some(Value::Str(path)) => path.split('.').map(step).collect(),
            other => Vec::from_iter(other),
        };
        Self { steps, default: None }
    }

    fn or(self, default: Option<Value>) -> Self {
        Self { default: given(default), ..self }
    }

    fn follow(&self, state: &mut State, item: &Value) -> Result<Value> {
        self.steps.iter().try_fold(item.clone(), |item, step| {
            let found = state.item(&item, step)?;
            let default =
                self.default.as_ref().filter(|_| found.as_object::<Undefined>().is_some());
            Ok(default.cloned().unwrap_or(found))
        })
    }

    fn each(&self, state: &mut State, sequence: &Value) -> Result<Vec<Value>> {
        members(sequence)?.iter().map(|item| self.follow(state, item)).collect()
    }
}

/// Returns a key for sorting, in lower case unless case matters.
pub fn folded(key: Value, case_sensitive: bool) -> Value {
    match key {
        Value::Str(text)
            if !case_sensitive && (!text.is_ascii() || text.contains(char::is_uppercase)) =>
        {
            text.to_lowercase().into()
        }
        other => other,
    }
}

pub fn join(state: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [separator, attribute]) = bind(args, [], ["d", "attribute"])?;
    let separator = separator.unwrap_or_else(|| "".into());
    let items = Path::new(attribute).each(state, &value)?;
    let separator: Str =
        if state.autoescape() && items.iter().chain([&separator]).any(python::is_markup) {
            python::escape(&separator)?
        } else {
            python::to_str(&separator)?.with_markup(false)
        };
    python::join(&separator, &items).map(Value::from)
}

pub fn sum(state: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [attribute, start]) = bind(args, [], ["attribute", "start"])?;
    let mut total = start.unwrap_or(Value::Int(0));
    if total.as_str().is_some() {
        return Err(error!("cannot add up strings").hint("use `join`"));
    }
    for item in Path::new(attribute).each(state, &value)? {
        total = Operator::Add.apply(&total, &item)?;
        state.spend(total.as_list().map_or(0, List::len) / 16)?;
    }
    Ok(total)
}

pub fn sort(state: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [reverse, case_sensitive, attribute]) =
        bind(args, [], ["reverse", "case_sensitive", "attribute"])?;
    let case_sensitive = flag(case_sensitive)?;
    let paths: Vec<_> = match attribute {
        Some(Value::Str(paths)) => {
            paths.split(',').map(|path| Path::new(Some(path.into()))).collect()
        }
        other => vec![Path::new(other)],
    };
    // Keys in a list are compared for equality first, so equal ones need have no order.
    let mut key = |item: &Value| {
        paths
            .iter()
            .map(|path| Ok(folded(path.follow(state, item)?, case_sensitive)))
            .collect::<Result<Value>>()
    };
    python::sort_by_key(&members(&value)?, flag(reverse)?, &mut key).map(Value::from)
}

pub fn extreme(state: &mut State, value: &Value, args: Args, beats: Comparison) -> Result<Value> {
    let ([], [case_sensitive, attribute]) = bind(args, [], ["case_sensitive", "attribute"])?;
    let (path, case_sensitive) = (Path::new(attribute), flag(case_sensitive)?);
    let best = python::extreme(members(value)?, beats, |item| {
        Ok(folded(path.follow(state, item)?, case_sensitive))
    })?;
    Ok(best.unwrap_or_else(|| state.undefined("the sequence is empty")))
}

pub fn unique(state: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [case_sensitive, attribute]) = bind(args, [], ["case_sensitive", "attribute"])?;
    let (path, case_sensitive, seen) = (Path::new(attribute), flag(case_sensitive)?, Map::new());
    Ok(generate(state, &value, |state, item| {
        let key = folded(path.follow(state, &item)?, case_sensitive);
        python::check_key(&key).map(|()| seen.insert(key, ()).is_none().then_some(item))
    }))
}

pub fn group_by(state: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([attribute], [default, case_sensitive]) =
        bind(args, ["attribute"], ["default", "case_sensitive"])?;
    let (path, case_sensitive) = (Path::new(Some(attribute)).or(default), flag(case_sensitive)?);
    let sorted = python::sort_by_key(&members(&value)?, false, &mut |item| {
        Ok(folded(path.follow(state, item)?, case_sensitive))
    })?;
    let (groups, mut current): (_, Option<(Value, List)>) = (List::new(), None);
    for item in sorted {
        let label = path.follow(state, &item)?;
        let key = folded(label.clone(), case_sensitive);
        match &current {
            Some((known, group)) if python::equals(known, &key)? => group.push(item),
            _ => {
                let group = list![item];
                groups.push(Value::Object(Arc::new(Group(list![label, group.clone()]))));
                current = Some((key, group));
            }
        }
    }
    Ok(groups.into())
}

/// Returns a generator of what `step` makes of each item. Anything false, `None` too, has no items.
fn generate(
    state: &mut State,
    sequence: &Value,
    mut step: impl FnMut(&mut State, Value) -> Result<Option<Value>>,
) -> Value {
    Generator::value(|out| {
        if python::is_true(sequence)? {
            for item in python::iterate(sequence)? {
                state.spend(1)?;
                out.extend(step(state, item?)?);
            }
        }
        Ok(())
    })
}

fn take_first(args: &mut Args) -> Option<Value> {
    (!args.positional.is_empty()).then(|| args.positional.remove(0))
}

pub fn map(state: &mut State, value: Value, mut args: Args) -> Result<Value> {
    let Some(name) = take_first(&mut args) else {
        let ([attribute], [default]) = bind(args, ["attribute"], ["default"])?;
        let path = Path::new(Some(attribute)).or(default);
        return Ok(generate(state, &value, |state, item| path.follow(state, &item).map(Some)));
    };
    let filter = state.environment().filter(expect_str(&name)?);
    Ok(generate(state, &value, |state, item| {
        let Some(filter) = filter else { bail!("there is no filter named `{name}`") };
        state.apply(filter, item, args.clone()).map(Some)
    }))
}

pub fn by_item(state: &mut State, value: &Value, args: Args, keeps: bool) -> Result<Value> {
    choose(state, value, &Path::default(), args, keeps)
}

pub fn by_attribute(
    state: &mut State,
    value: &Value,
    mut args: Args,
    keeps: bool,
) -> Result<Value> {
    let attribute =
        take_first(&mut args).ok_or_else(|| error!("the name of an attribute is missing"))?;
    choose(state, value, &Path::new(Some(attribute)), args, keeps)
}

fn choose(
    state: &mut State,
    value: &Value,
    path: &Path,
    mut args: Args,
    keeps: bool,
) -> Result<Value> {
    let name = take_first(&mut args);
    let test = name
        .as_ref()
        .map(expect_str)
        .transpose()?
        .map(|name| (name, state.environment().test(name)));
    Ok(generate(state, value, |state, item| {
        let subject = path.follow(state, &item)?;
        let passes = match test {
            None => python::is_true(&subject)?,
            Some((_, Some(test))) => test(state, &subject, args.clone())?,
            Some((name, None)) => bail!("there is no test named `{name}`"),
        };
        Ok((passes == keeps).then_some(item))
    }))
}
