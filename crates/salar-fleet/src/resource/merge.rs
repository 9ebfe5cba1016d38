//! The state results of a minion and its resources, as one.

use salar_data::{Map, Value, map};

use crate::fields::Fields;
use crate::job::Answer;

/// A part with no id is the minion's own.
pub(super) fn merge<'a>(
    minion: &str,
    parts: impl Iterator<Item = (Option<&'a str>, Answer)>,
) -> Answer {
    let (all, mut worst, mut number) = (Map::new(), 0, 0);
    for (resource, Answer { value, retcode }) in parts {
        worst = worst.max(retcode);
        let results = value.as_map().filter(|results| {
            results.entries().values().all(|result| result.get("result").is_some())
        });
        let Some(results) = results else {
            let id = resource.unwrap_or(minion);
            let comment =
                value.one_or_many().iter().map(Value::to_str).collect::<Vec<_>>().join("\n");
            let entry = map! { "result" => false, "name" => id, "changes" => Map::new(), "comment" => comment, "__run_num__" => number };
            all.insert(format!("no_|-{id}_|-{id}_|-None"), entry);
            (worst, number) = (worst.max(1), number + 1);
            continue;
        };
        let first = number;
        for (key, result) in results.entries().iter() {
            let result = result.as_map().map(Map::shallow_copy).unwrap_or_default();
            let place =
                first + result.raw("__run_num__").as_int().unwrap_or(0).clamp(0, u32::MAX.into());
            result.insert("__run_num__", place);
            number = number.max(place + 1);
            let mut key = resource.map_or(key.to_string(), |id| {
                key.to_str().replacen("_|-", &format!("_|-{id} "), 2)
            });
            // A failure must not hide behind a state of the minion's that has the same key.
            while all.contains(&key) {
                key = key.replacen("_|-", "_|- ", 1) + if key.contains("_|-") { "" } else { " " };
            }
            all.insert(key, result);
        }
    }
    Answer { value: all.into(), retcode: worst }
}

#[cfg(test)]
mod tests {
    use salar_data::list;

    use super::*;

    #[test]
    fn every_result_is_kept_in_order() {
        let run = |key: &str, result| {
            Answer::new(map! { key => map! { "result" => result, "__run_num__" => 0 } }.into(), 0)
        };
        let parts = [
            (None, run("test_|-d1 a_|-d1 b_|-nop", true)),
            (Some("d1"), run("test_|-a_|-b_|-nop", false)),
            (Some("d2"), Answer::new(list!["no", "SLS"].into(), 0)),
        ];
        let Answer { value, retcode } = merge("m", parts.into_iter());
        let entries = value.as_map().unwrap().entries();
        let shown: Vec<_> = entries
            .iter()
            .map(|(key, one)| format!("{key} {} {}", one.raw("result"), one.raw("__run_num__")))
            .collect();
        assert_eq!(
            shown,
            [
                "test_|-d1 a_|-d1 b_|-nop True 0",
                "test_|- d1 a_|-d1 b_|-nop False 1",
                "no_|-d2_|-d2_|-None False 2"
            ]
        );
        assert_eq!(retcode, 1);
    }
}
