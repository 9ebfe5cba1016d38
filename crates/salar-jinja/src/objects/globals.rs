//! Jinja's global functions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use salar_data::ahead::Maker;
use salar_data::{Args, List, Map, Object, Result, Str, Value, bail, list};

use super::{Function, Range, inner_repr};
use crate::python::{self, bind};
use crate::{Global, State};

pub fn global(name: &str) -> Option<Global> {
    Some(match name {
        "range" => |_, args| Range::create(args),
        "dict" => |_, args| dict(args).map(Value::Map),
        "namespace" => |_, args| Ok(Value::Object(Arc::new(Namespace(dict(args)?)))),
        "cycler" => cycler,
        "joiner" => joiner,
        "lipsum" => lipsum,
        _ => return None,
    })
}

/// Implements Python's `dict(...)`: a map or a sequence of pairs, and then named entries.
pub fn dict(args: Args) -> Result<Map> {
    let map = match &args.positional[..] {
        [] => Map::new(),
        [Value::Map(map)] if map.is_ordered() => map.entries().into(),
        [Value::Map(map)] => map.shallow_copy(),
        [pairs] => {
            let entry = |pair: &Value| match <[Value; 2]>::try_from(python::members(pair)?) {
                Ok([key, value]) => python::check_key(&key).map(|()| (key, value)),
                Err(_) => bail!("expected a dict, or pairs of a key and a value"),
            };
            python::members(super::defined(pairs)?)?.iter().map(entry).collect::<Result<_>>()?
        }
        more => bail!("expected at most 1 positional argument, found {}", more.len()),
    };
    for (name, value) in args.named {
        map.insert(name, value);
    }
    Ok(map)
}

/// The object that Jinja's `namespace()` returns.
pub struct Namespace(pub Map);

impl Object for Namespace {
    fn type_name(&self) -> &'static str {
        "Namespace"
    }

    fn repr(&self) -> String {
        format!("<Namespace {}>", inner_repr(&self.0.clone().into()))
    }

    fn attribute(&self, name: &str) -> Option<Value> {
        // Jinja's sandbox hides such attributes.
        self.0.get(name).filter(|_| !name.starts_with('_'))
    }
}

/// The object that Jinja's `cycler()` returns.
#[derive(Clone)]
struct Cycler {
    items: List,
    turns: Arc<AtomicUsize>,
    maker: Maker,
}

fn cycler(_: &mut State, args: Args) -> Result<Value> {
    let items: List = python::positional(args)?.into_iter().collect();
    if items.is_empty() {
        bail!("there is nothing to cycle through");
    }
    Ok(Value::Object(Arc::new(Cycler { items, turns: Arc::default(), maker: Maker::default() })))
}

impl Object for Cycler {
    fn type_name(&self) -> &'static str {
        "Cycler"
    }

    fn attribute(&self, name: &str) -> Option<Value> {
        let Self { items, turns, maker } = self.clone();
        let position = turns.load(Ordering::Relaxed) % items.len();
        Some(match name {
            "current" => items.get(position)?,
            "pos" => position.into(),
            "items" => Value::Tuple(items),
            "next" => Function::value(name, move |args| {
                bind(args, [], [])?;
                maker.before_change();
                Ok(items.get(turns.fetch_add(1, Ordering::Relaxed) % items.len()).into())
            }),
            "reset" => Function::value(name, move |args| {
                maker.before_change();
                bind(args, [], []).map(|_| turns.store(0, Ordering::Relaxed)).map(Value::from)
            }),
            _ => return None,
        })
    }
}

fn joiner(_: &mut State, args: Args) -> Result<Value> {
    let ([], [separator]) = bind(args, [], ["sep"])?;
    // In a list, because lists are freed without recursion however deeply they nest.
    let separator = list![separator.unwrap_or_else(|| ", ".into())];
    let (is_used, maker) = (AtomicBool::new(false), Maker::default());
    Ok(Function::value("joiner", move |args| {
        bind(args, [], [])?;
        maker.before_change();
        Ok(if is_used.swap(true, Ordering::Relaxed) { separator.get(0).into() } else { "".into() })
    }))
}

fn lipsum(state: &mut State, args: Args) -> Result<Value> {
    const WORDS: &str = "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod \
        tempor incididunt ut labore et dolore magna aliqua enim ad minim veniam quis nostrud";
    let ([], [count, html, least, most]) = bind(args, [], ["n", "html", "min", "max"])?;
    let number = |argument: Option<Value>, default| {
        let number = argument.as_ref().map_or(Ok(default), python::expect_int);
        number.map(|number| number.clamp(0, u32::MAX.into()) as usize)
    };
    let (count, lengths) = (number(count, 5)?, number(least, 20)?..number(most, 100)?);
    let is_html = html.as_ref().map_or(Ok(true), python::is_true)?;
    if lengths.is_empty() {
        bail!("`max` must be more than `min`");
    }
    state.spend(count.saturating_mul(lengths.end))?;
    let words: Vec<_> = WORDS.split(' ').collect();
    let paragraph = |_| {
        let chosen =
            (0..fastrand::usize(lengths.clone())).filter_map(|_| fastrand::choice(&words).copied());
        let text = python::capitalize(&chosen.collect::<Vec<_>>().join(" "));
        if is_html { format!("<p>{text}.</p>") } else { text + "." }
    };
    let text =
        (0..count).map(paragraph).collect::<Vec<_>>().join(if is_html { "\n" } else { "\n\n" });
    Ok(Str::from(text).with_markup(is_html).into())
}
