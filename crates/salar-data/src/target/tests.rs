use super::*;
use crate::yaml;

fn selects(expression: &str, kind: &str) -> bool {
    let load = |text| yaml::load_str(text).unwrap().as_map().unwrap().clone();
    let subject = Subject {
        id: "web1",
        grains: &load("{os: Debian, roles: [db, {tier: 2}], ipv4: [10.1.2.3], url: 'a:b'}"),
        pillar: &load("{app: {one: {port: 80}}}"),
        nodegroups: &load("{ids: [db1, web1], outer: 'N@ids and G@os:Debian', loop: N@loop}"),
        resource: None,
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

#[test]
fn a_faulty_word_under_not_selects_nobody() {
    for expression in ["not S@10.0.0.0/33", "not ( db or P@os:[a )"] {
        assert!(!selects(expression, "compound"), "{expression}");
    }
    assert!(selects("S@10.0.0.0/33 or not P@os:(red|blue)", "compound"));
}

/// Holds a compound expression against `db-x`, an SSH host that `web1` manages.
fn on_resource(expression: &str, naming: Naming) -> bool {
    let (empty, kind, manager) = (Map::new(), "ssh".into(), "web1".into());
    let resource = Some(&Managed { kind, manager, naming });
    let subject =
        Subject { id: "db-x", grains: &empty, pillar: &empty, nodegroups: &empty, resource };
    matches(expression, Kind::Compound, &subject).unwrap()
}

#[test]
fn a_resource_is_selected_by_its_type_its_manager_and_its_id() {
    for (expression, own, inherited, claimed) in [
        ("T@ssh", true, true, true),
        ("T@ssh:db-x and M@web1", true, true, true),
        ("T@dummy or T@ssh:other or M@db-x", false, false, false),
        ("db-x", true, true, true),
        ("web1", false, false, false),
        ("web*", false, true, false),
        ("db*", true, true, false),
        ("E@db", true, true, false),
        ("*", true, true, true),
        ("not web1", true, true, false),
        ("not web*", true, false, false),
    ] {
        let found = [Naming::Own, Naming::Inherited, Naming::Claimed]
            .map(|naming| on_resource(expression, naming));
        assert_eq!(found, [own, inherited, claimed], "{expression}");
    }
    assert!(selects("M@web1 and not T@ssh", "compound"));
}

#[test]
fn only_the_id_rules_out_a_machine_whose_data_is_unknown() {
    let empty = Map::new();
    let subject =
        Subject { id: "web1", grains: &empty, pillar: &empty, nodegroups: &empty, resource: None };
    let could = |expression| {
        Target::parse(expression, Kind::Compound, &empty).unwrap().could_match(&subject).unwrap()
    };
    assert!(could("G@os:Debian and not I@a:b and web*"));
    assert!(!could("G@os:Debian and db*"));
    assert!(!could("not ( G@os:Debian or web1 )"));
}
