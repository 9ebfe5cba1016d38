//! Checks that every execution function is called by some case or test, by reading their text.

use std::fs;
use std::path::Path;

use crate::parity::EXPECTED;
use crate::scratch::Scratch;

/// The tests in these folders put the module's name before a function's by themselves.
const IMPLIED_MODULES: [(&str, &[&str]); 3] = [
    ("suite/agent", &["incus", "lxd"]),
    ("suite/incus", &["incus", "lxd"]),
    ("suite/kubernetes", &["kubernetes"]),
];

/// Returns the text of the cases and tests in a folder, without comments and recorded results.
fn text_of(folder: &Path) -> String {
    let mut all = String::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let extension = path.extension().and_then(|it| it.to_str());
        if path.is_dir() {
            all += &text_of(&path);
        } else if matches!(extension, Some("case" | "twin" | "rs")) && !path.ends_with(file!()) {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.split(EXPECTED).next().unwrap().split_inclusive('\n');
            let is_comment =
                |line: &&str| line.trim_start().starts_with("//") || line.starts_with("? ");
            all.extend(lines.filter(|line| !is_comment(line)));
        }
    }
    all
}

/// Returns what stands before and after each use of `name` as a whole word.
fn uses<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(name)
        .map(move |(at, _)| (&text[..at], &text[at + name.len()..]))
        .filter(move |(before, after)| !before.ends_with(is_word) && !after.starts_with(is_word))
}

/// Tells whether a use of a name calls a function. A state may have the same name.
fn is_call((before, after): (&str, &str)) -> bool {
    let in_template = after.starts_with('(') || before.ends_with("salt['");
    let in_module_run = before.ends_with("- ") && after.starts_with(':');
    let on_command_line = after.starts_with([' ', '\n', '"']) && !before.ends_with("state.single ");
    let is_declaration = before.ends_with(": ") || before.ends_with("  ");
    in_template || in_module_run || (on_command_line && !is_declaration)
}

/// Tells whether a use of a function's short name starts a command line in a Rust test.
fn is_short_call((before, after): (&str, &str)) -> bool {
    let starts_line = ["\"", "}.", "@M@."].iter().any(|start| before.ends_with(start));
    starts_line && after.starts_with([' ', '"'])
}

#[test]
fn every_function_is_called_by_a_test() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let everything = text_of(&tests);
    let implied = IMPLIED_MODULES.map(|(folder, modules)| (text_of(&tests.join(folder)), modules));
    let from_a_table = crate::kubernetes::typed::typed_functions();
    let is_called = |function: &&str| {
        let (module, short) = function.split_once('.').unwrap();
        let mut folders = implied.iter().filter(|(_, modules)| modules.contains(&module));
        from_a_table.iter().any(|it| it == function)
            || uses(&everything, function).any(is_call)
            || folders.any(|(text, _)| uses(text, short).any(is_short_call))
    };
    let functions = Scratch::new().call("--out json sys.list_functions").exits(0).returned();
    let names = functions.as_array().unwrap().iter().map(|name| name.as_str().unwrap());
    let untested: Vec<_> = names.filter(|name| !is_called(name)).collect();
    assert!(untested.is_empty(), "no case or test calls {untested:?}");
}

#[test]
fn a_state_of_the_same_name_is_no_call() {
    let is_called = |text| uses(text, "shop.open").any(is_call);
    assert!(is_called("$ shop.open now\n") && is_called("{{ salt.shop.open() }}"));
    assert!(!is_called("door:\n  shop.open:\n") && !is_called("door: shop.open\n"));
    assert!(!is_called("$ state.single shop.open door\n") && !is_called("$ shop.open_late\n"));
}
