use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use salar_data::{Result, str_repr};

use crate::{Environment, Syntax};

fn render_with(syntax: Syntax, template: &str) -> Result<String> {
    super::trace(&Environment { syntax, ..Environment::default() }, template)
        .map(|output| output.text)
}

fn render(template: &str) -> Result<String> {
    render_with(Syntax { keep_trailing_newline: true, ..Syntax::default() }, template)
}

fn one_of(words: &'static str) -> impl Strategy<Value = &'static str> + Clone {
    select(words.split(' ').collect::<Vec<_>>())
}

fn fragment() -> impl Strategy<Value = &'static str> {
    prop_oneof![
        one_of(
            "{{ }} {% %} {# #} - + ( ) [ ] { } , . : | = ' \" \\ * ** ~ \n \r \t é % # 0 1. 0x e"
        ),
        one_of(
            "if else endif for in endfor set endset macro endmacro call raw endraw block x is not"
        ),
        select(vec![" ", "{% if x %}", "{% for x in y %}", "{% endfor %}", "{% endif %}", "{{ x"]),
    ]
}

fn operand() -> impl Strategy<Value = &'static str> + Clone {
    one_of(
        "0 1 2 (-1) (-7) 0.5 (-2.5) 1e308 (2**126) (-(2**126)*2) none true nope '' 'é' 'a,b\\né-c' '%' \
         '%5.2s' '{}' '{:é^5}' '{0[' '\\t' [] [2,1] ['é',none] (1,2) [[1,2]] {} {'a':1} range(3) 'é'.encode()",
    )
}

fn operation() -> impl Strategy<Value = String> {
    let filter = one_of(
        "abs attr batch center default dictsort filesizeformat first float format groupby indent int \
         items join last length list map max pprint reject replace reverse round select selectattr \
         slice sort striptags sum title trim truncate unique urlencode urlize wordwrap xmlattr",
    );
    let method = one_of(
        "center count decode encode endswith expandtabs find format get hex index insert join maketrans \
         partition pop remove replace rfind rsplit setdefault split strip to_bytes translate update zfill",
    );
    let arguments = prop::collection::vec(operand(), 0..4).prop_map(|values| values.join(","));
    prop_oneof![
        (filter, arguments.clone()).prop_map(|(name, arguments)| format!("|{name}({arguments})")),
        (method, arguments).prop_map(|(name, arguments)| format!(".{name}({arguments})")),
        (one_of("+ - * / // % ** < in ~"), operand())
            .prop_map(|(op, right)| format!(" {op} {right}")),
        [operand(), operand(), operand()].prop_map(|bounds| format!("[{}]", bounds.join(":"))),
    ]
}

/// Returns an expression and its value, with only the brackets that precedence calls for.
fn arithmetic() -> impl Strategy<Value = (String, i128)> {
    let number = (0..10i128).prop_map(|n| (n.to_string(), n, 2));
    let tree = number.prop_recursive(4, 16, 2, |inner| {
        (inner.clone(), one_of("+ - *"), inner).prop_map(|(left, operator, right)| {
            let (value, level) = match operator {
                "+" => (left.1 + right.1, 0),
                "-" => (left.1 - right.1, 0),
                _ => (left.1 * right.1, 1),
            };
            let side = |text, is_loose| if is_loose { format!("({text})") } else { text };
            (
                format!(
                    "{} {operator} {}",
                    side(left.0, left.2 < level),
                    side(right.0, right.2 <= level)
                ),
                value,
                level,
            )
        })
    });
    tree.prop_map(|(text, value, _)| (text, value))
}

proptest! {
    #![proptest_config(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_text_renders_or_fails_at_a_place(
        fragments in prop::collection::vec(fragment(), 0..16),
        [trim_blocks, lstrip_blocks, has_prefixes] in any::<[bool; 3]>(),
    ) {
        let [line_statement_prefix, line_comment_prefix] = ["%", "é"].map(|p| has_prefixes.then(|| p.into()));
        let syntax = Syntax { trim_blocks, lstrip_blocks, line_statement_prefix, line_comment_prefix, ..Syntax::default() };
        prop_assert!(render_with(syntax, &fragments.concat()).err().is_none_or(|error| error.location().is_some()));
    }

    #[test]
    fn any_operation_gives_a_value_or_fails_at_a_place(subject in operand(), operation in operation()) {
        let result = render(&format!("{{{{ ({subject}){operation} }}}}"));
        prop_assert!(result.err().is_none_or(|error| error.location().is_some()));
    }

    #[test]
    fn plain_and_raw_text_is_kept(text in "[a-c \n\té}%#-]*", tags in "[{}%# x]*") {
        prop_assert_eq!(render(&format!("{text}{{% raw %}}{tags} {{% endraw %}}")).unwrap(), format!("{text}{tags} "));
    }

    #[test]
    fn a_string_literal_reads_back(text in "[^⏎␍⟦]{0,12}") {
        prop_assert_eq!(render(&format!("{{{{ {} }}}}", str_repr(&text))).unwrap(), text);
    }

    #[test]
    fn operators_group_by_precedence((text, value) in arithmetic()) {
        prop_assert_eq!(render(&format!("{{{{ {text} }}}}")).unwrap(), value.to_string());
    }
}
