//! Python's `zip` and `itertools`: filters that make tuples of the items of sequences.

use salar_data::{Args, Result, Value, bail};
use salar_jinja::limits::check_list;
use salar_jinja::objects::Generator;
use salar_jinja::python::{self, bind, members};
use salar_jinja::{Filter, State};

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "zip" => |_, first, mut args| {
            let is_strict = python::flag(args.take("strict"))?;
            let columns = sequences(&first, args)?;
            let shortest = columns.iter().map(Vec::len).min().unwrap_or(0);
            if is_strict && columns.iter().any(|column| column.len() > shortest) {
                bail!("the sequences differ in length");
            }
            rows(&columns, shortest, &Value::None)
        },
        "zip_longest" => |_, first, mut args| {
            let filler = args.take("fillvalue").unwrap_or_default();
            let columns = sequences(&first, args)?;
            rows(&columns, columns.iter().map(Vec::len).max().unwrap_or(0), &filler)
        },
        "compress" => |_, items, args| {
            let ([selectors], []) = bind(args, ["selectors"], [])?;
            let pairs = members(&items)?.into_iter().zip(members(&selectors)?);
            Ok(Generator::of(
                pairs.filter(|(_, is_kept)| is_kept.is_truthy()).map(|(item, _)| item),
            ))
        },
        "product" => |state, first, mut args| {
            let repeat = args.take("repeat").as_ref().map_or(Ok(1), count)?;
            let pools = sequences(&first, args)?;
            let width = pools.len().saturating_mul(repeat);
            choose(state, &pools, width, |_, _| true)
        },
        "permutations" => |state, items, args| {
            let ([], [width]) = bind(args, [], ["r"])?;
            let pool = members(&items)?;
            let width = python::given(width).as_ref().map_or(Ok(pool.len()), count)?;
            let is_possible = width <= pool.len();
            choose(state, &[pool], width, |chosen, next| is_possible && !chosen.contains(&next))
        },
        "combinations" => |state, items, args| {
            let (pool, width) = (members(&items)?, count(&bind(args, ["r"], [])?.0[0])?);
            let length = pool.len();
            let can_finish = |chosen: &[usize], next| length - next >= width - chosen.len();
            choose(state, &[pool], width, |chosen, next| {
                chosen.last() < Some(&next) && can_finish(chosen, next)
            })
        },
        "combinations_with_replacement" => |state, items, args| {
            let width = count(&bind(args, ["r"], [])?.0[0])?;
            choose(state, &[members(&items)?], width, |chosen, next| chosen.last() <= Some(&next))
        },
        _ => return None,
    })
}

pub fn count(value: &Value) -> Result<usize> {
    let Ok(count) = usize::try_from(python::expect_int(value)?) else {
        bail!("the count is out of range")
    };
    check_list(count).map(|()| count)
}

fn sequences(first: &Value, args: Args) -> Result<Vec<Vec<Value>>> {
    std::iter::once(first).chain(&python::positional(args)?).map(members).collect()
}

fn rows(columns: &[Vec<Value>], height: usize, filler: &Value) -> Result<Value> {
    check_list(columns.len().saturating_mul(height))?;
    let row = |index| {
        Value::tuple(columns.iter().map(|column| column.get(index).unwrap_or(filler)).cloned())
    };
    Ok(Generator::of((0..height).map(row)))
}

/// Returns every tuple of `width` items, drawn from the pools in turn, whose indices `allows`
/// accepts.
fn choose(
    state: &mut State,
    pools: &[Vec<Value>],
    width: usize,
    allows: impl Fn(&[usize], usize) -> bool,
) -> Result<Value> {
    let pool = |position: usize| &pools[position % pools.len()];
    let (mut tuples, mut chosen, mut next) = (Vec::new(), Vec::<usize>::new(), 0);
    loop {
        state.spend(1)?;
        if chosen.len() == width {
            check_list((tuples.len() + 1) * (width + 4))?;
            tuples.push(Value::tuple(
                chosen.iter().enumerate().map(|(at, index)| pool(at)[*index].clone()),
            ));
        } else if next < pool(chosen.len()).len() {
            next = if allows(&chosen, next) {
                chosen.push(next);
                0
            } else {
                next + 1
            };
            continue;
        }
        let Some(last) = chosen.pop() else { return Ok(Generator::of(tuples)) };
        next = last + 1;
    }
}
