//! The results of trials as JUnit's XML, which CI systems show.

use super::trial::Results;
use crate::console::Paint;
use crate::report::{Detail, Entries};

/// Makes text fit for an attribute or an element. XML has no way to write most control characters.
fn escaped(text: &str) -> String {
    let one = |c: char| match c {
        '<' | '>' | '&' | '"' => format!("&#{};", u32::from(c)),
        '\n' | '\t' => c.into(),
        _ if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => {
            char::REPLACEMENT_CHARACTER.into()
        }
        _ => c.into(),
    };
    text.chars().map(one).collect()
}

fn case(class: &str, name: &str, seconds: f64, inside: &str) -> String {
    format!(
        "    <testcase classname=\"{}\" name=\"{}\" time=\"{seconds:.3}\">{inside}</testcase>\n",
        escaped(class),
        escaped(name)
    )
}

fn suite(image: &str, results: &Results) -> String {
    let entries = Entries { detail: Detail::Differences, paint: Paint(false) };
    let (mut cases, mut failures) = (Vec::new(), 0);
    for (stage, records) in &results.stages {
        for record in records {
            let failure = stage.fault(record).map(|why| {
                format!("<failure message=\"{why}\">{}</failure>", escaped(&entries.of(record, "")))
            });
            failures += usize::from(failure.is_some());
            let name = format!("{} ({})", record.id, record.function);
            cases.push(case(
                &format!("{image}, {}", stage.name()),
                &name,
                record.duration.as_secs_f64(),
                &failure.unwrap_or_default(),
            ));
        }
    }
    for error in &results.errors {
        cases.push(case(
            image,
            "the trial",
            0.0,
            &format!("<error>{}</error>", escaped(&error.to_string())),
        ));
    }
    let (name, tests, errors) = (escaped(image), cases.len(), results.errors.len());
    format!(
        "  <testsuite name=\"{name}\" tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\">\n{}  </testsuite>\n",
        cases.concat()
    )
}

pub fn document<'a>(trials: impl Iterator<Item = (&'a str, &'a Results)>) -> String {
    let suites: String = trials.map(|(image, results)| suite(image, results)).collect();
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n{suites}</testsuites>\n")
}
