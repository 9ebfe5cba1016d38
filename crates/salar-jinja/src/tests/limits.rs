use super::render;

#[track_caller]
fn refuses(template: &str, cause: &str) {
    let error = render(template).unwrap_err();
    assert!(error.message().to_string().contains(cause), "{}", error.message());
}

#[test]
fn deep_and_long_syntax_is_refused() {
    for piece in ["(", "[", "{1:", "not ", "-", "f(", "x[", "1 if 1 else ", "x is in ["] {
        let closer = match piece.rfind(['(', '[', '{']).map(|at| &piece[at..=at]) {
            Some("(") => ")",
            Some("[") => "]",
            Some(_) => "}",
            None => "",
        };
        refuses(&format!("{{{{ {}1{} }}}}", piece.repeat(20_000), closer.repeat(20_000)), "nests");
    }
    refuses(&"{% if 1 %}".repeat(20_000), "nests");
    refuses(&format!("{{% set {}a{} = 1 %}}", "(".repeat(20_000), ")".repeat(20_000)), "nests");
    for link in [" + 1", " | int", ".a", "()", "[0]", " or 1", " if 1", " is odd()"] {
        refuses(&format!("{{{{ x{} }}}}", link.repeat(20_000)), "chains");
    }
}

#[test]
fn endless_recursion_is_refused() {
    refuses("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "too deeply");
    refuses("{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "too deeply");
    refuses("{% set l = [] %}{% do l.append(l.sort), l.sort(l.sort) %}", "too deeply");
    refuses("{% block a %}{{ self.a() }}{% endblock %}", "too deeply");
    refuses("{% import 'm' as m %}⟦m⟧{% import 'm' as m %}", "too deeply");
    refuses("{% extends 'm' %}⟦m⟧{% extends 'm' %}", "extend each other");
    let (open, close) = ("{% for i in [1] %}".repeat(190), "{% endfor %}".repeat(190));
    let call = format!("{open}{{{{ f(){} }}}}{close}", " + 1".repeat(990));
    refuses(&format!("{{% macro f() %}}{call}{{% endmacro %}}{{{{ f() }}}}"), "too deeply");
}

#[test]
fn huge_values_are_refused_before_they_are_made() {
    for expression in [
        "'x' * 10**12",
        "[1] * 10**12",
        "2 ** (10**9)",
        "10**38 * 10",
        "range(10**12)",
        "'x'.center(10**12)",
        "'x'.zfill(10**30)",
        "'%999999999999d' % 1",
        "'%.999999f' % 1",
        "'{:99999999999999999999999}'.format(1)",
        "'a\nb' | indent(10**12)",
        "('x' * 10**5).replace('x', 'y' * 10**5)",
        "[1] | batch(10**12, 0)",
        "'\t'.expandtabs(10**12)",
        "lipsum(10**9)",
    ] {
        refuses(&format!("{{{{ {expression} }}}}"), "limit");
    }
    refuses("{% set x = 'x' * 10**6 %}{% for i in range(300) %}{{ x }}{% endfor %}", "limit");
}

#[test]
fn endless_work_is_refused() {
    let mut environment = crate::Environment::default();
    environment.extensions.global = |name| {
        let tire: crate::Global =
            |state, _| state.spend(crate::limits::STEPS - 10_000).map(Into::into);
        (name == "tire").then_some(tire)
    };
    for endless in [
        "{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
        "{% set n = namespace(s='x') %}{% for i in range(24) %}{% set n.s = n.s * 2 %}{% endfor %}",
        "{% set l = [1] %}{% for x in l %}{% do l.append(1) %}{% endfor %}",
        "{% macro f(n) %}{% if n %}{{ f(n - 1) ~ f(n - 1) }}{% endif %}{% endmacro %}{{ f(30) }}",
    ] {
        let error =
            super::trace(&environment, &["{% do tire() %}", endless].concat()).err().unwrap();
        assert!(error.message().to_string().contains("steps"), "{error}");
    }
}

#[test]
fn values_that_hold_themselves_or_nest_deeply_are_safe() {
    let cycle = "{% set a, b = [], [] %}{% do a.append(a), b.append(b) %}";
    for expression in ["a", "a == b", "a < b", "a | pprint", "a ~ ''", "[a, b] | sort"] {
        refuses(&format!("{cycle}{{{{ {expression} }}}}"), "contains itself");
    }
    let namespace = render("{% set n = namespace() %}{% set n.n = n %}{{ n }}").unwrap();
    assert_eq!(namespace, "<Namespace {'n': <Namespace {'n': <Namespace ...>}>}>");
    let chain = "{% set n = namespace(v=0) %}{% for i in range(20000) %}\
        {% set n.v = joiner(cycler([namespace(v=n.v)] | select)) %}{% endfor %}freed";
    assert_eq!(super::trace(&Default::default(), chain).unwrap().text, "freed");
}
