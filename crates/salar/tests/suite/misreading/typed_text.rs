//! An argument that is text is the text that was typed, whatever YAML takes it for.

use super::APPLY;
use crate::scratch::Scratch;

const WORDS: [&str; 8] = ["1.10", "0123", "20:25", "0x1F", "1_000", "+1", "no", "on"];

#[test]
fn each_kind_of_argument_gets_what_was_typed() {
    for word in WORDS {
        let scratch = Scratch::with_main(
            &"@ROOT@/contents: {file.managed: [contents: W]}
@ROOT@/lines: {file.managed: [contents: [W]]}
model: {file.symlink: [name: @ROOT@/model, target: W]}
heir: {file.symlink: [name: @ROOT@/heir, use: [model]]}
listed: {file.symlink: [names: [@ROOT@/listed: [target: W]]]}
env: {cmd.run: [name: echo $V > @ROOT@/env, env: [V: W], onlyif: test $V = W]}
function: {module.run: [file.symlink: [W, path: @ROOT@/function]]}
@ROOT@/appended: {file.append: [text: W]}
@ROOT@/pair: {file.keyvalue: [key: k, value: W, append_if_not_found: True]}
@ROOT@/ini: {ini.options_present: [sections: {s: {k: W}}]}
@ROOT@/data: {file.serialize: [dataset: [1.10, 0123, no], serializer: json]}"
                .replace('W', &format!("{word} ")),
        );
        scratch.write("root/pair", "").write("root/ini", "").call(APPLY).exits(0);
        scratch.call(&format!("state.single file.symlink @ROOT@/single target={word}")).exits(0);
        scratch.call(&format!("file.symlink {word} @ROOT@/called")).exits(0);
        for file in ["contents", "lines", "env", "appended"] {
            assert_eq!(scratch.read(&format!("root/{file}")), format!("{word}\n"), "{file}");
        }
        for link in ["model", "heir", "listed", "function", "single", "called"] {
            let target = scratch.path(&format!("root/{link}")).read_link().unwrap();
            assert_eq!(target.to_str(), Some(word), "{link}");
        }
        assert_eq!(scratch.read("root/pair"), format!("k={word}\n"));
        assert!(scratch.read("root/ini").contains(&format!("k = {word}\n")));
        assert_eq!(
            scratch.read("root/data").split_whitespace().collect::<String>(),
            "[1.1,123,false]"
        );
    }
}

#[test]
fn a_function_in_a_guard_gets_what_was_typed() {
    for call in ["path: @ROOT@/version, pattern: 1.10", "args: [@ROOT@/version, 1.10]"] {
        let scratch = super::touching(&format!("unless: [true, {{fun: file.search, {call}}}]"));
        scratch.write("root/version", "1.10").call(APPLY).exits(0);
        assert!(!super::has_run(&scratch), "{call}");
        scratch.write("root/version", "1.1").call(APPLY).exits(0);
        assert!(super::has_run(&scratch), "{call}");
    }
}

#[test]
fn bytes_in_a_list_of_lines_are_text_or_an_error() {
    for state in [
        "@ROOT@/out: {file.managed: [contents: [!!binary B ]]}",
        "it: {module.run: [file.write: [@ROOT@/out, !!binary B ]]}",
    ] {
        let scratch = Scratch::with_main(&state.replace(" B ", " Y2Fmw6k= "));
        scratch.call(APPLY).exits(0);
        scratch.write("states/main.sls", &state.replace(" B ", " Y2Fm6Q== "));
        scratch.call(APPLY).exits(1).says("expected UTF-8 text");
        assert_eq!(scratch.read("root/out"), "café\n");
    }
}
