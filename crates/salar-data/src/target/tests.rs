use super::*;
use crate::yaml;

fn selects(expression: &str, kind: &str) -> bool {
    let load = |text| yaml::load_str(text).unwrap().as_map().unwrap().clone();
    let subject = Subject {
        id: "web1",
        grains: &load("{os: Debian, roles: [db, {tier: 2}], ipv4: [10.1.2.3], url: 'a:b'}"),
        pillar: &load("{app: {one: {port: 80}}}"),
        nodegroups: &load("{ids: [db1, web1], outer: 'N@ids and G@os:Debian', loop: N@loop}"),
    };
    matches(expression, Kind::parse(kind).unwrap(), &subject).unwrap()
}

#[test]
fn each_matcher_selects_and_rejects() {
    for (kind, yes, no) in [
        ("glob", "web?", "web"),
        ("pcre", "w.b", "eb"),
        ("list", "a,web1", "web10"),
        ("grain", "os:deb*", "OS:Debian"),
        ("grain", "roles:tier:2", "roles:web"),
        ("grain", "url:a:b", "url"),
        ("grain_pcre", "os:(ubuntu|debian)", "os:("),
        ("pillar", "app:*:port:80", "app:*:port:81"),
        ("pillar_exact", "app:one:port:80", "app:one:port:8*"),
        ("ipcidr", "10.0.0.0/8", "10.1.2.3/8"),
        ("nodegroup", "outer", "loop"),
    ] {
        assert!(selects(yes, kind), "{kind} {yes}");
        assert!(!selects(no, kind), "{kind} {no}");
    }
}

#[test]
fn compound_expressions_follow_pythons_precedence() {
    for expression in
        ["web1 or db and no", "* not db*", "not ( db or L@a,b ) and G%@url%a:b", "G@os or N@ids"]
    {
        assert!(selects(expression, "compound"), "{expression}");
    }
    let deep = "( ".repeat(100_000);
    for expression in ["( web1 or db ) and no", "web1 web1", "web1 or", "(web1)", "", &deep] {
        assert!(!selects(expression, "compound"), "{expression}");
    }
}
