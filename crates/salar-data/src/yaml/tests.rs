use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Map, Source, Value, json, list, map};

fn loaded(text: &str) -> String {
    format!("{:?}", load_str(text).unwrap())
}

fn refusal(text: &str) -> String {
    load(&Source::new("f", text)).unwrap_err().to_string()
}

#[test]
fn scalars_have_salts_types() {
    assert_eq!(
        loaded("[0644, -0644, 000, 08, 0x1F, 1_000, 22:22, 80:80]"),
        "[644, -420, 0, '08', 31, 1000, 1342, '80:80']"
    );
    assert_eq!(
        loaded("[1e3, 1.0e+3, .5, -.5, 1:30.5, -.inf]"),
        "['1e3', 1000.0, 0.5, '-.5', 90.5, -inf]"
    );
    assert_eq!(
        loaded("[yes, y, ~, None, 2001-01-01, '1', !!str 1, !!binary aGk]"),
        "[True, 'y', None, 'None', '2001-01-01', '1', '1', b'hi']"
    );
    assert_eq!(loaded("\u{feff}# nothing"), "None");
}

#[test]
fn merged_keys_come_first_and_aliases_share() {
    assert_eq!(
        loaded("[&a {x: 1, y: 1}, {z: 2, x: 2, <<: *a}]"),
        "[{'x': 1, 'y': 1}, {'y': 1, 'z': 2, 'x': 2}]"
    );
    let value = load_str("{a: &l [], b: *l}").unwrap();
    value.get("a").unwrap().as_list().unwrap().push(1);
    assert_eq!(value.to_string(), "{'a': [1], 'b': [1]}");
}

#[test]
fn surrogate_pairs_are_joined_only_in_double_quotes() {
    let text = r#"{"\ud83d\ude80": ['\ud83d\ude80', "\\\ud83d\ude80!"]}"#;
    assert_eq!(loaded(text), r"{'🚀': ['\\ud83d\\ude80', '\\🚀!']}");
}

#[test]
fn errors_name_the_place() {
    assert_eq!(
        refusal("\u{feff}é: {a: 1}\nb: 2\nb: 3"),
        "f:3:1: the key `b` appears twice, first at f:2:1"
    );
    assert!(refusal("a:\n\tb: 1").starts_with("f:2:1: invalid YAML"));
    assert!(refusal("a: \"open\nb: 1\n").starts_with("f:1:4: "));
    assert!(refusal("a: 1\n---\nb: 2").starts_with("f:2:1: only one"));
    assert!(!refusal("password: *hunter2").contains("hunter2"));
}

#[test]
fn bombs_and_deep_nesting_are_refused() {
    let level = |n: usize| format!("- &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10));
    let bomb: String = (1..30).map(level).collect();
    assert!(refusal(&format!("- &a0 x\n{bomb}")).contains("aliases are expanded"));
    let chain: String = (1..600).map(|n| format!("- &a{n} [*a{}]\n", n - 1)).collect();
    assert!(refusal(&format!("- &a0 x\n{chain}")).contains("levels deep"));
    assert!(refusal(&"[".repeat(100_000)).contains("levels deep"));
    assert!(refusal("&a [*a]").contains("inside the value"));
}

#[test]
fn an_outline_finds_the_deepest_step_that_exists() {
    let text = "base: &b {mode: 1}\nid:\n  file.managed:\n    - name: x\n    - <<: *b\n";
    let outline = Outline::parse(text);
    let key = |name: &str| Step::Key(name.into());
    let quoted = |path: &[Step]| outline.locate(path).map(|span| &text[span]);
    assert_eq!(quoted(&[key("id"), key("file.managed"), Step::Index(0)]), Some("name"));
    assert_eq!(
        quoted(&[key("id"), key("file.managed"), Step::Index(1), key("mode")]),
        Some("mode")
    );
    assert_eq!(quoted(&[key("id"), key("other")]), Some("id"));
    assert_eq!(quoted(&[key("other")]), None);
}

#[test]
fn writes_what_salt_writes() {
    let shared = list![1e20, "0644"];
    let value = map! { "b" => shared.clone(), "a" => shared, "é" => "x\ny" }.into();
    let mixed = "a: &id001 [1.0e+20, '0644']\nb: *id001\n\"\\xE9\": 'x\n\n  y'";
    assert_eq!(dump(&value, &Style::serializer()).unwrap(), mixed);
    assert_eq!(dump(&"é🚀".into(), &Style::filter(Layout::Flow)).unwrap(), r#""é\U0001F680""#);
    assert_eq!(dump(&"on".into(), &Style::filter(Layout::Flow)).unwrap(), "'on'");
    assert_eq!(
        dump(&map! { "a" => list![()] }.into(), &Style::outputter()).unwrap(),
        "a:\n- null\n"
    );
}

#[test]
fn only_the_serializer_sorts_what_the_renderer_read() {
    let value = load_ordered(&Source::new("f", "{z: 1, a: 2}")).unwrap().deep_copy().unwrap();
    assert_eq!(dump(&value, &Style::filter(Layout::Flow)).unwrap(), "{z: 1, a: 2}");
    assert_eq!(dump(&value, &Style::serializer()).unwrap(), "{a: 2, z: 1}");
}

fn data() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::None),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
        "[-0-9:._ eEx+#'\"\n]{0,8}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 40, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec(("[a-z0-9<= ]{0,3}", inner), 0..5)
                .prop_map(|pairs| Map::from_iter(pairs).into()),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_loads_or_is_refused_with_a_place(
        text in r#"([-?:,\[\]{}#&*!|>'"%\\ \n\t]|[a0.é]|: |<<|!!int |\\ud83d\\ude80){0,30}"#
    ) {
        for error in [load_str(&text).err(), json::load_str(&text).err()].into_iter().flatten() {
            prop_assert!(error.location().is_some());
        }
        let span = Outline::parse(&text).locate(&[Step::Key("a".into()), Step::Index(0)]);
        prop_assert!(span.is_none_or(|span| span.start <= text.len()));
    }

    #[test]
    fn what_is_written_reads_back(value in data()) {
        for style in [Style::serializer(), Style::outputter(), Style::filter(Layout::Flow)] {
            prop_assert_eq!(&load_str(&dump(&value, &style).unwrap()).unwrap(), &value);
        }
        let style = json::Style { ensure_ascii: true, ..json::Style::indented(2) };
        prop_assert_eq!(&json::load_str(&json::dump(&value, &style).unwrap()).unwrap(), &value);
    }
}
