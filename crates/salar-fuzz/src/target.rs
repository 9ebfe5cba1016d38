//! Lines: an expression, a node group `a`, and a delimiter. Each matcher reads the expression.

use salar_data::target::{self, Kind, Managed, Naming, Subject, Target};
use salar_data::{list, map};

pub fn run(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let mut lines = text.split('\n');
    let [expression, group, delimiter] =
        ["", "web*", ":"].map(|usual| lines.next().unwrap_or(usual));
    let nodegroups = &map! { "a" => group, "b" => "N@a or N@c", "c" => list!["db1", "web1"] };
    let data = &crate::data();
    let managed = Managed { kind: "ssh".into(), manager: "db1".into(), naming: Naming::Claimed };
    for (_, kind) in Kind::NAMES {
        let Ok(target) = Target::with_delimiter(expression, kind, delimiter, nodegroups) else {
            continue;
        };
        for resource in [None, Some(&managed)] {
            let subject = Subject { id: "web1", grains: data, pillar: data, nodegroups, resource };
            let Ok(matches) = target.matches(&subject) else { continue };
            // A master that knows only the id must not rule out a minion that will answer.
            assert!(!matches || target.could_match(&subject).unwrap_or(true));
            // A minion knows no node groups, so it is sent their words.
            if kind == Kind::Compound {
                let words = target::expand(expression, kind, nodegroups).expect("it was read");
                let sent = Target::parse(&words, kind, &map! {}).expect("what a master sends");
                assert_eq!(sent.matches(&subject).unwrap_or(matches), matches);
            }
        }
    }
}
