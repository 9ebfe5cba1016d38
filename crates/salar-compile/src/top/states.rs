use indexmap::IndexMap;
use salar_config::Config;
use salar_data::target::Subject;
use salar_data::{Str, Value, error};

use super::{Entry, Matches, Targets, Top, not_a_name};
use crate::{Problems, Tree};

/// Returns the SLS files that the top files of a state tree give to `subject`.
pub fn match_states(
    tree: &dyn Tree,
    config: &Config,
    subject: &Subject,
    problems: &mut Problems,
) -> Matches {
    let known = super::environments(tree, problems);
    let only = config.top.saltenv.clone();
    let order = config.top.env_order.clone();
    let consulted = match only.clone().or_else(|| config.top.state_top_saltenv.clone()) {
        Some(saltenv) => vec![saltenv],
        None if order.is_empty() => known.clone(),
        None => order.into_iter().filter(|saltenv| known.contains(saltenv)).collect(),
    };
    let files = consulted
        .into_iter()
        .map(|saltenv| (saltenv.clone(), super::read(tree, config, &saltenv, problems)))
        .collect();
    let mut matcher = Matcher { subject, known: &known, matches: Matches::default() };
    for (saltenv, targets) in &merge(files, config, problems) {
        if only.as_ref().is_none_or(|only| only == saltenv) {
            matcher.visit(saltenv, targets, problems);
        }
    }
    matcher.matches
}

/// Makes one top from the files of each environment, by `top_file_merging_strategy`.
fn merge(mut files: IndexMap<Str, Vec<Top>>, config: &Config, problems: &mut Problems) -> Top {
    let mut merged = Top::new();
    match config.top.top_file_merging_strategy.as_str() {
        // `base` may speak for any environment; another speaks for itself if `base` did not.
        "merge" => {
            for (saltenv, targets) in files.shift_remove("base").into_iter().flatten().flatten() {
                merged.entry(saltenv).or_default().extend(targets);
            }
            for (saltenv, tops) in files {
                if let Some(targets) = tops.iter().find_map(|top| top.get(&saltenv)) {
                    merged.entry(saltenv).or_insert_with(|| targets.clone());
                }
            }
        }
        "same" => {
            let fallback = files.get(&config.top.default_top);
            for (saltenv, own) in &files {
                let tops =
                    if own.iter().all(Top::is_empty) { fallback.unwrap_or(own) } else { own };
                for targets in tops.iter().filter_map(|top| top.get(saltenv)) {
                    merged.entry(saltenv.clone()).or_default().extend(targets.clone());
                }
            }
        }
        "merge_all" => {
            for (saltenv, targets) in files.into_values().flatten().flatten() {
                let section = merged.entry(saltenv).or_default();
                for (target, Entry { items, site }) in targets {
                    let all = &mut section
                        .entry(target)
                        .or_insert(Entry { items: Vec::new(), site })
                        .items;
                    for item in items {
                        if item.0.as_str().is_none()
                            || !all.iter().any(|(other, _)| *other == item.0)
                        {
                            all.push(item);
                        }
                    }
                }
            }
        }
        other => problems.error(error!(
            "`top_file_merging_strategy` is `{other}`, not merge, same or merge_all"
        )),
    }
    merged
}

struct Matcher<'a> {
    subject: &'a Subject<'a>,
    known: &'a [Str],
    matches: Matches,
}

impl Matcher<'_> {
    fn visit(&mut self, saltenv: &Str, targets: &Targets, problems: &mut Problems) {
        for (target, entry) in targets {
            if !entry.selects(target, self.subject, problems) {
                continue;
            }
            self.matches.of(saltenv);
            for (item, site) in &entry.items {
                let Value::Map(options) = item else {
                    match item {
                        Value::Str(sls) => {
                            self.matches.of(saltenv).push((sls.clone(), site.clone()))
                        }
                        other => problems.warn(not_a_name(other, site)),
                    }
                    continue;
                };
                for (key, value) in options.entries().iter() {
                    let key = key.to_str();
                    if key == "subfilter" {
                        self.visit(
                            saltenv,
                            &super::parse_targets(value, &site.key(key), problems),
                            problems,
                        );
                    } else if self.known.contains(&key) {
                        self.matches.of(&key).push((value.to_str(), site.clone()));
                    } else if key != "match" {
                        problems.warn(site.blame(error!(
                            "`{key}` is neither an option nor an environment, and has no effect"
                        )));
                    }
                }
            }
        }
    }
}
