use std::sync::Arc;

use salar_config::{Config, Overrides, Role};
use salar_data::yaml::Step;
use salar_data::{Args, Map, Result, Source, Value, bail, map};
use salar_jinja::table;

use crate::{Calls, Files, Rendered, Renderer, Request, Scope};

struct Roots(Vec<Arc<Source>>);

impl Files for Roots {
    fn source(&self, _: &str, path: &str) -> Result<Option<Arc<Source>>> {
        Ok(self.0.iter().find(|source| source.name == path).cloned())
    }
}

struct Functions;

impl Calls for Functions {
    fn has(&self, function: &str) -> bool {
        ["test.echo", "test.grow", "test.fail", "match.filter_by"].contains(&function)
    }

    fn call(&self, function: &str, args: Args) -> Result<Value> {
        match function {
            "test.grow" => args.positional[0].as_list().unwrap().push(1),
            "test.fail" => bail!("it failed"),
            _ => {}
        }
        Ok(args.positional[0].clone())
    }
}

fn with_request<T>(
    opts: Map,
    template: &str,
    run: impl FnOnce(&Renderer, Request) -> Result<T>,
) -> Result<T> {
    let (text, files) = table::split(template);
    let roots = Roots(files.into_iter().map(|(name, text)| Source::new(name, text)).collect());
    let (grains, pillar) =
        (map! { "os" => "Debian" }, map! { "port" => 80, "password" => "hunter2: [" });
    let request = Request {
        source: Source::new("app/web.sls", text),
        path: Some("app/web.sls"),
        full_path: Some("/srv/salt/app/web.sls"),
        saltenv: "base",
        sls: Some("app.web"),
        scope: &Scope { calls: Arc::new(Functions), grains, pillar, opts: opts.clone() },
        context: Map::new(),
    };
    let config = Config::new(Role::Minion, &Overrides::written(&opts)?)?;
    run(&Renderer::new(&config.render, Arc::new(roots))?, request)
}

fn text(template: &str) -> Result<String> {
    with_request(Map::new(), template, |renderer, request| renderer.template("jinja", &request))
}

fn render(template: &str) -> Result<Rendered> {
    with_request(Map::new(), template, |renderer, request| renderer.render(&request, "jinja|yaml"))
}

fn outcome(template: &str) -> String {
    render(template)
        .map_or_else(|error| error.to_string(), |rendered| format!("{:?}", rendered.value))
}

#[test]
fn renders_as_salt_does() {
    let tables = [
        include_str!("templates.table"),
        include_str!("filters.table"),
        include_str!("queries.table"),
    ];
    let differences = table::differences(&tables.concat(), text);
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn the_first_line_chooses_the_pipeline() {
    for (template, expected) in [
        ("a: {{ 1 + 1 }}", "{'a': 2}"),
        (" ⏎", "{}"),
        ("{# nothing #}", "{}"),
        ("#!yaml⏎a: '{{ 1 }}'", "{'a': '{{ 1 }}'}"),
        ("#!jinja | json␍⏎{\"a\": {{ 1 }}}", "{'a': 1}"),
        ("#!json_jinja⏎", "{}"),
        ("#!jinja␍⏎{{ 1 }}␍⏎", r"'#!jinja\r\n1\r\n'"),
        ("#!/bin/sh⏎a: 1", "{'a': 1}"),
        ("\u{feff}a: 1", "{'a': 1}"),
        (
            "#!jinja|mako⏎{{ nope }}",
            "app/web.sls:1:1: salar has no renderer `mako` (these are built in: jinja, yaml, json, text, gpg, py)",
        ),
        (
            "#!yaml|jinja⏎a: 1",
            "app/web.sls:1:1: the renderer `jinja` needs text, but the one before it made a map",
        ),
    ] {
        assert_eq!(outcome(template), expected);
    }
}

#[test]
fn options_come_from_the_configuration() {
    let opts =
        map! { "jinja_sls_env" => map! { "trim_blocks" => true }, "allow_undefined" => true };
    let both = with_request(opts, "{% if 1 %}⏎a{{ nope }}{% endif %}", |renderer, request| {
        Ok([
            renderer.template("jinja", &request)?,
            renderer.template("jinja", &Request { sls: None, ..request })?,
        ])
    });
    assert_eq!(both.unwrap(), ["a", "\na"]);
    let forbidden = with_request(
        map! { "renderer_blacklist" => vec!["jinja"] },
        "a: 1",
        |renderer, request| renderer.render(&request, "jinja|yaml"),
    );
    assert_eq!(
        forbidden.err().unwrap().message().to_string(),
        "the configuration forbids the renderer `jinja`"
    );
}

#[test]
fn functions_get_the_templates_own_lists() {
    let template =
        "{% set l = [] %}{% do salt.test.grow(l) %}{{ l }} {{ salt['test.echo'](l | select) }}";
    assert_eq!(text(template).unwrap(), "[1] [1]");
    assert_eq!(outcome("⏎{{ salt.test.fail() }}"), "app/web.sls:2:4: it failed");
    assert_eq!(outcome("{{ salt['a.b']() }}"), "app/web.sls:1:4: there is no function `a.b`");
    assert_eq!(outcome("{{ salt.test.echo(nope) }}"), "app/web.sls:1:4: `nope` is undefined");
    assert!(outcome("{{ 'ls' | which }}").contains("it needs the function `cmd.which`"));
}

#[test]
fn errors_in_rendered_text_name_the_template_line_and_quote_no_output() {
    for (template, name, line) in [
        (
            "{% for i in range(9) %}⏎k{{ i }}: 1⏎{% endfor %}⏎a: {{ pillar.password }}⏎",
            "app/web.sls",
            4,
        ),
        ("#jinja2: {\"trim_blocks\": true}⏎a: 1⏎{% include 'm' %}⟦m⟧{# #}⏎⏎a: 2", "m", 3),
        ("{% import_yaml 'd' as d %}⟦d⟧{% set x = 1 %}⏎⏎a: {{ pillar.password }}", "d", 3),
        ("⏎{% load_yaml as d %}⏎a: {{ pillar.password }}⏎{% endload %}", "app/web.sls", 3),
        ("⏎{{ ('a: ' ~ pillar.password) | load_yaml }}", "app/web.sls", 2),
    ] {
        let error = render(template).err().unwrap();
        let place = error.location().unwrap();
        assert_eq!((place.source.name.as_str(), place.line()), (name, line), "{error}");
        assert!(!error.report(salar_data::Severity::Error, false).contains("hunter2"));
    }
}

#[test]
fn data_is_traced_to_the_template() {
    let rendered =
        render("{% for id in 'ab' %}⏎{{ id }}:⏎  file.managed:⏎    - mode: 1⏎{% endfor %}")
            .unwrap();
    let key = |key: &str| Step::Key(key.into());
    let place = |path: &[Step]| rendered.positions.locate(path).unwrap().to_string();
    assert_eq!(place(&[key("b")]), "app/web.sls:2:1");
    assert_eq!(
        place(&[key("b"), key("file.managed"), Step::Index(0), key("mode")]),
        "app/web.sls:4:7"
    );
}

#[test]
fn runaway_filters_are_refused() {
    for expression in [
        "range(20) | permutations(19)",
        "[1] | product(repeat=10**12)",
        "'::/0' | network_hosts",
        "(10**12) | random_str",
    ] {
        assert!(outcome(&format!("{{{{ {expression} }}}}")).contains("limit"), "{expression}");
    }
}
