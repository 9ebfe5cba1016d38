use super::*;

fn sub(pattern: &str, replacement: &str, text: &str) -> String {
    Pattern::new(pattern, Flags::NONE).unwrap().sub(replacement, text, 0).unwrap()
}

#[test]
fn syntax_is_pythons() {
    assert_eq!(sub("b$", "-", "b\nb\n"), "b\n-\n");
    assert_eq!(sub(r"b\Z", "-", "b\n"), "b\n");
    assert_eq!(sub("a{b}|x{,2}y", "-", "a{b} xxy"), "- -");
    assert_eq!(sub("[[&&~~]|[]a]", "-", "[&~]a"), "-----");
    assert_eq!(sub(r"\<\101\0?", "-", "<A"), "-");
    assert_eq!(sub("(?ix) a \\  b # note", "-", "A B"), "-");
    assert_eq!(sub(r"(?P<q>['x])a(?P=q)1(?<!2)", "-", "'a'1"), "-");
    assert_eq!(sub(r"\w+", "-", "é1 a"), "- -");
    assert_eq!(sub(r"(?a)\b\w+", "-", "é1 a"), "é- -");
}

#[test]
fn empty_matches_touch_their_neighbours() {
    assert_eq!(sub("x*", "-", "abxd"), "-a-b--d-");
    assert_eq!(sub("|b", "-", "éb"), "-é---");
    assert_eq!(sub("(?m)^", "#", "a\nb\n"), "#a\n#b\n#");
}

#[test]
fn replacements_are_pythons() {
    assert_eq!(sub("(?P<n>a)(x)?", r"\g<n>\g<1>0\2\n\.$1\\\101", "a"), "aa0\n\\.$1\\A");
    let pattern = Pattern::new("a", Flags::NONE).unwrap();
    for replacement in [r"\1", r"\d", "\\", r"\g<n>"] {
        assert!(pattern.sub(replacement, "", 0).is_err(), "{replacement}");
    }
    assert_eq!(pattern.subn("b", "aaa", 2).unwrap(), ("bba".to_owned(), 2));
}

#[test]
fn anchoring_and_splitting() {
    let pattern = Pattern::new("a|ab|(,)", Flags::NONE).unwrap();
    assert!(pattern.match_start("ba").unwrap().is_none());
    assert_eq!(pattern.full_match("ab").unwrap().unwrap().as_str(), "ab");
    assert_eq!(
        pattern.split("1,2a3", 0).unwrap(),
        [Some("1"), Some(","), Some("2"), None, Some("3")]
    );
    assert_eq!(escape("a_b.c d/é"), r"a_b\.c\ d/é");
}

#[test]
fn what_python_refuses_is_refused() {
    let deep = "(".repeat(100_000) + &")".repeat(100_000);
    for source in ["(", ")", "*", "a**", "[a", "[b-a]", r"\q", r"\1", "a(?i)", "(?<n>a)", &deep] {
        assert!(Pattern::new(source, Flags::NONE).is_err(), "{source}");
    }
}
