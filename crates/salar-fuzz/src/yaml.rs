//! Both YAML readers agree, and what is written reads back, in YAML and in JSON.

use salar_data::yaml::{self, Layout, Outline, Quoting, Step, Style};
use salar_data::{Source, Value, cli, json};

pub fn run(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let text = text.trim_start_matches('\u{feff}');
    let source = Source::new("a.sls", text);
    let loaded = yaml::load_ordered(&source).inspect_err(crate::show).ok();
    // Text that is not ASCII goes past the quick reader, and libyaml is not shown this mark.
    let by_libyaml = yaml::load_ordered(&Source::new("a.sls", format!("\u{feff}{text}"))).ok();
    assert_eq!(format!("{loaded:?}"), format!("{by_libyaml:?}"));

    let _ = yaml::load_documents(&source).inspect_err(crate::show);
    let _ = cli::parse_value(text);
    let Some(value) = loaded.or_else(|| json::load(&source).inspect_err(crate::show).ok()) else {
        return;
    };
    let key = value.as_map().and_then(|map| map.keys().pop()).unwrap_or_default();
    let span = Outline::parse(text).locate(&[Step::Key(key.to_str()), Step::Index(0)]);
    assert!(span.is_none_or(|span| span.start <= text.len()));
    reads_back(&value, text.len());
}

fn reads_back(value: &Value, choice: usize) {
    let style = Style {
        layout: [Layout::Block, Layout::Flow, Layout::Mixed][choice % 3],
        quoting: [None, None, None, Some(Quoting::Literal), Some(Quoting::Double)][choice % 5],
        allow_unicode: choice.is_multiple_of(2),
        sort_keys: false,
        ..Style::default()
    };
    let in_json = |value| json::dump(value, &json::Style::indented(choice % 3)).ok();
    let Ok(written) = yaml::dump(value, &style) else { return };
    let copy = yaml::load_str(&written).expect("what was written");
    // JSON hides that a pair comes back as a list, and lets NaN equal itself.
    assert!(*value == copy || in_json(value) == in_json(&copy), "{written}");
    if let Some(written) = in_json(value) {
        json::load_str(&written).expect("what was written");
    }
}
