//! Mistakes in a configuration, as each command reports them.

use crate::scratch::Scratch;

#[test]
fn a_wrong_type_stops_every_command_with_its_line() {
    let scratch = Scratch::with_main("@ROOT@/made: file.managed");
    scratch.write("conf/minion.d/runs.conf", "failhard: True\nstate_max_parallel: several\n");
    for command in ["call -c conf --local state.apply main", "apply -c conf main", "check -c conf"]
    {
        let ran = scratch.salar(command);
        ran.exits(1).says("the setting `state_max_parallel`: expected an integer");
        ran.says("runs.conf:2");
    }
    assert!(!scratch.path("root/made").exists());
}

#[test]
fn a_misspelt_name_gets_a_warning_and_stays_in_opts() {
    let scratch = Scratch::new();
    scratch.write("conf/minion.d/runs.conf", "roles: [web]\nfialhard: True\n");
    let ran = scratch.call("--out json config.get fialhard");
    ran.exits(0).says("`fialhard` is not a setting").says("runs.conf:2");
    ran.says("did you mean `failhard`?").never_says("roles");
    assert_eq!(ran.returned(), true);
}

#[test]
fn the_manual_lists_each_setting_with_its_default() {
    Scratch::new().salar("doc settings").exits(0).says("state_top: text, default `top.sls`");
}
