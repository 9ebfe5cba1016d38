//! The id stands for the name only where no name is written.

use super::{APPLY, is_refused};
use crate::scratch::Scratch;

fn removing(argument: &str) -> Scratch {
    let scratch = Scratch::with_main(&format!("@ROOT@/data:\n  file.absent:\n    - {argument}\n"));
    scratch.write("root/data", "kept");
    scratch
}

#[test]
fn a_name_that_is_empty_or_no_text_is_refused() {
    is_refused(&removing("name: {{ '' }}"), "the name is empty", 3);
    is_refused(&removing("name: [a]"), "the name is a list", 3);
    is_refused(&removing("names: [null]"), "the name is empty", 3);
}

#[test]
fn an_empty_list_of_names_does_nothing() {
    let scratch = removing("names: []");
    scratch.call(APPLY).exits(0).says("`names` is empty");
    assert_eq!(scratch.read("root/data"), "kept");
}

#[test]
fn a_name_that_looks_like_a_number_is_text() {
    let scratch = Scratch::with_main(
        "a: {test.nop: [name: 1.10]}\nb: {test.nop: [names: [007]]}\nc: {cmd.run: [name: true]}",
    );
    let ran = scratch.call(APPLY);
    assert_eq!(
        ["a", "b", "c"].map(|id| ran.exits(0).state(id)["name"].clone()),
        ["1.10", "007", "true"]
    );
}

#[test]
fn an_empty_command_is_no_success() {
    let scratch = Scratch::with_main("it: {cmd.run: [name: '{{ pillar.get('command', '') }}']}");
    scratch.call(APPLY).exits(1).says("the command is empty");
}
