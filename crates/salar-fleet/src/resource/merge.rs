//! The state results of a minion and its resources, as one.

use salar_data::Value;
use salar_engine::Report;

use crate::job::Answer;

/// Merges the answers to one state function. A part with no id is the minion's own.
pub(super) fn merge<'a>(
    minion: &str,
    parts: impl Iterator<Item = (Option<&'a str>, Answer)>,
) -> Answer {
    let (mut all, mut worst) = (Report::default(), 0);
    for (resource, Answer { value, retcode }) in parts {
        worst = worst.max(retcode);
        if let Some(report) = Report::from_salt(&value) {
            all.append(report, resource);
            continue;
        }
        let id = resource.unwrap_or(minion);
        let comment = value.one_or_many().iter().map(Value::to_str).collect::<Vec<_>>().join("\n");
        all.add_failure(&format!("no_|-{id}_|-{id}_|-None"), id, comment);
        worst = worst.max(1);
    }
    Answer { value: all.to_salt(), retcode: worst }
}

#[cfg(test)]
mod tests {
    use salar_data::{list, map};

    use super::*;
    use crate::fields::Fields;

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
