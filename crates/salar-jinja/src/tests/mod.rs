mod limits;
mod properties;

use std::sync::Arc;

use salar_data::{Result, Source};

use crate::{Environment, Host, Template, Variables, table};

struct Folder<'a>(&'a Environment, table::Files);

impl Host for Folder<'_> {
    fn load(&mut self, name: &str) -> Result<Option<Arc<Template>>> {
        self.1.get(name).map(|text| self.0.parse(&Source::new(name, text))).transpose()
    }
}

fn trace(environment: &Environment, template: &str) -> Result<crate::Output> {
    let (text, files) = table::split(template);
    let variables = Variables::default().with(vec![("given".into(), "G".into())]);
    let template = environment.parse(&Source::new("main", text))?;
    environment.render_traced(&template, variables, &mut Folder(environment, files))
}

/// Renders with the stack that the limits count on.
fn render(template: &str) -> Result<String> {
    let render = || trace(&Environment::default(), template).map(|output| output.text);
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(salar_data::limits::STACK);
        thread.spawn_scoped(scope, render).unwrap().join().unwrap()
    })
}

#[test]
fn renders_as_jinja_does() {
    let tables = [
        include_str!("syntax.table"),
        include_str!("statements.table"),
        include_str!("methods.table"),
        include_str!("filters.table"),
    ];
    let differences = table::differences(&tables.concat(), render);
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn lenient_undefined_is_empty_but_has_no_attributes() {
    let lenient = Environment { lenient: true, ..Environment::default() };
    let template =
        "[{{ x }}]{{ x | length }}{{ x or 'd' }}{{ x == y }}{% for i in x %}!{% endfor %}";
    assert_eq!(trace(&lenient, template).unwrap().text, "[]0dTrue");
    assert_eq!(
        trace(&lenient, "{{ x.y }}").err().unwrap().message().to_string(),
        "`x` is undefined"
    );
}

#[test]
fn errors_name_the_cause_and_the_place() {
    for (template, expected) in [
        ("a⏎ {{ 1 ~ nope }}", "main:2:9: `nope` is undefined"),
        ("{{ {'a': 1}.b }}", "main:1:4: the dict has no key `b`"),
        ("⏎{% if 1 %}⏎", "main:2:4: this `if` has no `endif`"),
        (
            "{% for x in [] %}{% endif %}",
            "main:1:21: unexpected `endif` (the open block ends with `endfor`)",
        ),
        ("{% inclde 'a' %}", "main:1:4: unknown tag `inclde` (did you mean `include`?)"),
        (
            "{{ 'a' | indent(widht=1) }}",
            "main:1:4: filter `indent`: there is no argument `widht` (did you mean `width`?)",
        ),
        (
            "⏎{% import 'm' as m %}⟦m⟧␍⏎␍⏎{{ 1 / 0 }}",
            "m:3:4: division by zero, imported from main:2:4",
        ),
        ("{% include 'm' %}⟦m⟧{{ ( }}", "m:1:6: expected `)`, found `}`, included from main:1:12"),
        (
            "{% from 'm' import f %}⏎{{ f() }}⟦m⟧{% macro f(a) %}{{ a }}{% endmacro %}",
            "m:1:20: `a` is undefined, called from main:2:4",
        ),
    ] {
        assert_eq!(render(template).unwrap_err().to_string(), expected);
    }
}

#[test]
fn output_is_traced_to_its_template() {
    let template = "{% for i in [1, 2] %}⏎key{{ i }}: x⏎{% endfor %}{% include 'm' %}⟦m⟧⏎⏎ end";
    let output = trace(&Environment::default(), template).unwrap();
    let place = |text| {
        let start = output.text.find(text).unwrap();
        output.map.locate(start..start + 1).unwrap().to_string()
    };
    assert_eq!(
        [place("key2"), place("2"), place("x"), place("end")],
        ["main:2:1", "main:2:4", "main:2:13", "m:3:2"]
    );
}
