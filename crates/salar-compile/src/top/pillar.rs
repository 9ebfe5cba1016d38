use salar_config::Config;
use salar_data::target::Subject;
use salar_data::{Str, Value};

use super::{Entry, Matches, Top, not_a_name};
use crate::{Problems, Tree};

/// Returns the SLS files that the top files of a pillar tree give to `subject`, and the environment
/// and name of those that may be missing.
pub fn match_pillar(
    tree: &dyn Tree,
    config: &Config,
    subject: &Subject,
    problems: &mut Problems,
) -> (Matches, Vec<(Str, Str)>) {
    let only = config.top.pillarenv.clone();
    let consulted = match &only {
        Some(pillarenv) => vec![pillarenv.clone()],
        None if config.pillar.pillar_source_merging_strategy == "none" => vec![config.saltenv()],
        None => super::environments(tree, problems),
    };
    let mut merged = Top::new();
    for saltenv in &consulted {
        for (saltenv, targets) in super::read(tree, config, saltenv, problems).into_iter().flatten()
        {
            merged.entry(saltenv).or_default().extend(targets);
        }
    }
    merged.retain(|saltenv, _| only.as_ref().is_none_or(|only| only == saltenv));
    let env_order = &config.top.env_order;
    merged.sort_by_cached_key(|saltenv, _| {
        env_order.iter().position(|name| name == saltenv).unwrap_or(usize::MAX)
    });

    let (mut matches, mut optional) = (Matches::default(), Vec::new());
    for (saltenv, mut targets) in merged {
        targets.sort_by_cached_key(|_, entry| order(entry));
        for (target, entry) in &targets {
            let names = entry
                .items
                .iter()
                .filter(|(item, _)| item.as_str().is_some())
                .map(|(item, site)| (item.to_str(), site));
            if entry.option("ignore_missing").as_ref().is_some_and(Value::is_truthy) {
                optional.extend(names.clone().map(|(sls, _)| (saltenv.clone(), sls)));
            }
            if entry.selects(target, subject, problems) {
                let is_known = |item: &Value| matches!(item, Value::Str(_) | Value::Map(_));
                for (item, site) in entry.items.iter().filter(|(item, _)| !is_known(item)) {
                    problems.warn(not_a_name(item, site));
                }
                let chosen = matches.of(&saltenv);
                for (sls, site) in names {
                    if !chosen.iter().any(|(other, _)| *other == sls) {
                        chosen.push((sls, site.clone()));
                    }
                }
            }
        }
    }
    (matches, optional)
}

fn order(entry: &Entry) -> i128 {
    entry.option("order").and_then(|order| order.to_str().parse().ok()).unwrap_or(0)
}
