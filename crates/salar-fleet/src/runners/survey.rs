use salar_data::{Args, Arguments, Map, Result, Value, bail, diff, map};
use salar_engine::{Call, Function, Module, function};

use super::order;
use super::salt::collect;
use crate::job::{Target, Work};

pub const MODULE: Module = Module::new("survey", "Which minions give the same answer.")
    .functions(&[function::<Survey<true>>("diff"), function::<Survey<false>>("hash")]);

/// Call a function on minions, and group them by what they return. Each group has its `pool` of ids and its
/// `result` as text. With `diff`, each further group also has a `diff` from the first.
#[derive(Arguments)]
struct Survey<const DIFF: bool> {
    /// The target expression.
    tgt: Value,
    /// The function.
    fun: String,
    /// Its arguments.
    #[arg(rest)]
    args: Vec<Value>,
    /// How the target is read.
    #[arg(default = "compound")]
    tgt_type: String,
    /// With `down` the largest group comes first, and with `up` the smallest.
    #[arg(default = "down")]
    survey_sort: String,
    /// The function's named arguments.
    #[arg(extra)]
    kwargs: Map,
}

impl<const DIFF: bool> Function for Survey<DIFF> {
    fn call(self, cx: &Call) -> Result<Value> {
        let direction = match self.survey_sort.as_str() {
            "down" => -1,
            "up" => 1,
            _ => bail!("`survey_sort` is `down` or `up`"),
        };
        let work =
            Work::one(&self.fun, Args { positional: self.args, ..Args::from_map(&self.kwargs) });
        let mut groups: Vec<(String, Vec<String>)> = Vec::new();
        for one in collect(cx, order(cx, Target::new(self.tgt, &self.tgt_type)?, work), None)? {
            let result =
                if one.no_return.is_some() { "False".into() } else { one.value.to_string() };
            match groups.iter_mut().find(|(other, _)| *other == result) {
                Some((_, pool)) => pool.push(one.id),
                None => groups.push((result, vec![one.id])),
            }
        }
        groups.sort_by_key(|(_, pool)| direction * pool.len() as i64);

        let lines = |text: &str| format!("{}\n", cx.secrets().redact(text).trim_end_matches('\n'));
        let describe = |(place, (result, pool)): (usize, &(String, Vec<String>))| {
            let group = map! { "pool" => pool.clone(), "result" => result };
            if let Some((usual, most)) = groups.first().filter(|_| DIFF && place > 0) {
                group.insert(
                    "diff",
                    diff::unified(&lines(usual), &lines(result), &most[0], &pool[0]),
                );
            }
            group
        };
        Ok(groups.iter().enumerate().map(describe).collect())
    }
}
