//! Plans that are saved, and applied later.

use serde_json::Value;

use super::{assert_is, picture, shell};
use crate::scratch::Scratch;

const TREE: &str = "\
conf: {file.managed: [name: @ROOT@/app.conf, source: 'salt://app.conf', template: jinja]}
key: {file.managed: [name: @ROOT@/key, contents_pillar: password, mode: 600]}
right: {file.managed: [name: @ROOT@/right, contents: right]}
";

fn planned(tree: &str) -> Scratch {
    let scratch = Scratch::with_main(tree);
    scratch
        .write("states/app.conf", "port = {{ pillar.port }}\npassword = {{ pillar.password }}\n");
    scratch
        .write("pillar/top.sls", "base: {'*': [app]}")
        .write("pillar/app.sls", "{port: 80, password: hunter2-secret}");
    scratch
        .write("root/app.conf", "port = 1\n")
        .write("root/key", "former-secret\n")
        .write("root/right", "right\n");
    scratch.salar("plan -c conf main --save plan.json").exits(0);
    scratch
}

#[test]
fn a_saved_plan_holds_no_secret_and_is_applied_once() {
    let scratch = planned(TREE);
    let text = scratch.read("plan.json");
    assert!(!text.contains("-secret"), "{text}");
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap()["version"], 1);
    scratch.salar("apply --plan plan.json").exits(0);
    assert_eq!(scratch.read("root/key"), "hunter2-secret\n");
    scratch.salar("apply --plan plan.json").exits(1).says("nothing to change any more");
}

#[test]
fn a_plan_remembers_the_folder_that_it_was_made_in() {
    let scratch = Scratch::with_main("@ROOT@/new: {file.managed: [contents: a]}");
    scratch.salar("plan main --save root/plan.json").exits(0);
    let mut elsewhere = scratch.command(crate::scratch::SALAR, "apply --plan plan.json");
    elsewhere.current_dir(scratch.path("root"));
    scratch.finish(elsewhere).exits(0).says("1 created");
}

#[test]
fn a_folder_that_an_earlier_state_makes_on_its_way_is_unknown() {
    let scratch = planned(
        "@ROOT@/e/f: {file.managed: [contents: a, makedirs: True]}\n@ROOT@/e: {file.directory: [mode: 750]}",
    );
    scratch.salar("apply --plan plan.json").exits(0);
}

#[test]
fn a_plan_that_would_differ_is_refused_before_any_change() {
    let cases = [
        ("echo extra >>../states/app.conf", "`conf` (file.managed) has another source"),
        ("sed -i s/80/81/ ../pillar/app.sls", "`conf`"),
        ("sed -i s/hunter2/hunter3/ ../pillar/app.sls", "`key`"),
        ("sed -i s/600/640/ ../states/main.sls", "`key` (file.managed) is declared otherwise"),
        ("sed -i /^key/d ../states/main.sls", "`key` (file.managed) is gone"),
        (
            "echo 'more: {cmd.run: [name: touch @ROOT@/x]}' >>../states/main.sls",
            "`more` (cmd.run) would change",
        ),
        ("echo other-secret >key", "`key` (file.managed) finds its file changed"),
        ("echo wrong >right", "`right` (file.managed) would change something"),
    ];
    for (change, complaint) in cases {
        let scratch = planned(TREE);
        shell(&scratch, change);
        let before = picture(&scratch);
        scratch.salar("apply --plan plan.json").exits(1).says(complaint).never_says("-secret");
        assert_is(&scratch, &before, change);
    }
}

#[test]
fn a_change_that_leaves_the_plan_as_it_is_does_no_harm() {
    let scratch = planned(TREE);
    shell(
        &scratch,
        "sed -i '1i # A remark' ../states/main.sls; sed -i 's/{/{more: 1, /' ../pillar/app.sls; touch key",
    );
    scratch.salar("apply --plan plan.json").exits(0);
}

#[test]
fn what_follows_a_command_is_marked_as_unknown() {
    let scratch = planned(&format!("spoil: {{cmd.run: [name: echo wrong >@ROOT@/right]}}\n{TREE}"));
    let plan: Value = serde_json::from_str(&scratch.read("plan.json")).unwrap();
    let right = plan["targets"]["local"].as_array().unwrap().iter().find(|it| it["id"] == "right");
    assert_eq!(right.unwrap()["unknown"], true);
    scratch.salar("apply --plan plan.json").exits(0);
    assert_eq!(scratch.read("root/right"), "right\n");
}

#[test]
fn a_file_that_is_no_plan_for_this_machine_is_refused() {
    let (scratch, other) = (planned(TREE), planned(TREE));
    let text = scratch.read("plan.json");
    for (bad, complaint) in [
        (text.replace("\"version\": 1", "\"version\": 2"), "version 2"),
        (text[..text.len() / 2].into(), "no saved plan"),
        ("{}".into(), "no saved plan"),
        (other.read("plan.json"), "another machine"),
    ] {
        scratch.write("bad.json", &bad).salar("apply --plan bad.json").exits(1).says(complaint);
    }
    assert_eq!(scratch.read("root/key"), "former-secret\n");
}

#[test]
fn what_a_plan_cannot_show_is_held_to_it_too() {
    let cases = [
        ("cmd.script: [source: 'salt://script', template: jinja]", "echo : >../states/part"),
        ("module.run: [state.apply: [inner]]", "echo 'other: test.nop' >../states/inner.sls"),
        ("file.absent: [name: @ROOT@/folder]", "touch folder/upload"),
        ("file.recurse: [name: @ROOT@/folder, source: 'salt://site']", "echo edited >folder/key"),
    ];
    for (state, change) in cases {
        let scratch = Scratch::with_main(&format!("it: {{{state}}}"));
        scratch
            .write("states/script", "#!/bin/sh\n{% include 'part' %}")
            .write("states/part", "true");
        scratch.write("states/inner.sls", "inner: test.nop").write("states/site/key", "new\n");
        shell(&scratch, "mkdir folder; echo old >folder/key; chmod 600 folder/key");
        scratch.salar("plan -c conf main --save plan.json").exits(0);
        shell(&scratch, change);
        scratch.salar("apply --plan plan.json").exits(1).says("no longer holds");
        scratch.salar("plan -c conf main --save plan.json").exits(0);
        scratch.salar("apply --plan plan.json").exits(0);
    }
}
