//! Mistakes in a configuration, as each command reports them.

use serde_json::json;

use crate::scratch::{CONFIGURATION, SALAR, Scratch, is_root};

#[test]
fn a_wrong_type_stops_every_command_with_its_line() {
    let scratch = Scratch::with_main("@ROOT@/made: file.managed");
    scratch.write("conf/minion.d/runs.conf", "state_queue: True\nfailhard: [several]\n");
    for command in ["call -c conf --local state.apply main", "apply -c conf main", "check -c conf"]
    {
        let ran = scratch.salar(command);
        ran.exits(1).says("the setting `failhard`: expected");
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

/// Makes a tree with one state, and a minion with these further settings.
fn configured(settings: &str) -> Scratch {
    let scratch = Scratch::with_main("a: test.nop");
    scratch.write("conf/minion.d/more.conf", settings);
    scratch
}

#[test]
fn a_setting_without_effect_is_reported_with_its_line_and_stops_nothing() {
    for (setting, said) in [
        ("state_max_parallel: several", "the setting `state_max_parallel`: expected an integer"),
        ("ext_job_cache: redis", "salar lacks the setting `ext_job_cache`"),
        ("module_executors: [splay, direct_call]", "salar lacks the setting `module_executors`"),
        ("autoload_dynamic_modules: False", "salar lacks the setting `autoload_dynamic_modules`"),
        ("proxy_host: proxy.example", "no effect without `proxy_port`"),
    ] {
        let scratch = configured(&format!("winrepo_dir: /x\n{setting}"));
        for command in ["call -c conf state.apply main", "apply -c conf main", "check -c conf main"]
        {
            scratch.salar(command).exits(0).says(said).says("more.conf:2").never_says("winrepo");
        }
        scratch.salar("check -c conf main --strict").exits(1);
    }
}

#[test]
fn a_machine_without_an_id_gets_the_one_that_salt_gives_it() {
    if !is_root("a host name of its own") {
        return;
    }
    let salt = crate::fleet::rig::installed("salt").join("salt-call");
    for (hosts, settings, id) in [
        ("127.0.0.1 localhost Web01", "", "Web01"),
        ("127.0.1.1 Web01 Web01.Example.test", "minion_id_lowercase: True", "web01.example.test"),
        (
            "127.0.1.1 Web01.a.test Web01",
            "minion_id_remove_domain: A.test\nappend_domain: b.test",
            "Web01.b.test",
        ),
        ("127.0.1.1 Web01.a.test Web01", "minion_id_remove_domain: True", "Web01"),
    ] {
        let scratch = configured(&format!("minion_id_caching: False\n{settings}"));
        scratch.write("conf/minion", &CONFIGURATION.replace("id: web01\n", ""));
        scratch.write("hosts", hosts).write("conf/minion_id", "saved");
        for program in [format!("{SALAR} call"), salt.display().to_string()] {
            let script = format!(
                "hostname Web01; mount --bind hosts /etc/hosts; {program} -c conf --out json grains.get id"
            );
            let ran = scratch.finish(scratch.command("unshare", &format!("-mun sh -c '{script}'")));
            assert_eq!(ran.returned(), id, "{program}");
        }
    }
    let appended =
        configured("append_domain: example.test\nappend_minionid_config_dirs: [cachedir]");
    appended.call("config.get cachedir").says("minion/web01.example.test");
}

#[test]
fn ignored_files_are_neither_listed_nor_served() {
    let scratch = configured("file_ignore_glob: ['*.swp']\nfile_ignore_regex: ['/\\.git($|/)']");
    scratch
        .write("states/main.sls.swp", "")
        .write("states/.git/config", "")
        .write("states/a/.git/b", "");
    assert_eq!(scratch.call("--out json cp.list_master").returned(), json!(["main.sls"]));
    scratch.call("cp.list_master_dirs").never_says(".git");
    for hidden in ["main.sls.swp", ".git/config"] {
        scratch
            .call(&format!("state.single file.managed @ROOT@/copy source=salt://{hidden}"))
            .exits(1);
    }
    configured("file_ignore_regex: ['(']").call("test.ping").exits(1).says("`file_ignore_regex`");
}

#[test]
fn modules_are_forbidden_and_supplied() {
    let scratch = configured(
        "disable_modules: [vsphere, cmdmod, third]\nmodule_dirs: [@BASE@/more]\ngrains_dirs: [@BASE@/facts]
extmod_blacklist: {modules: [second]}\nextmod_whitelist: {grains: [wanted]}",
    );
    for file in [
        "states/_modules/first",
        "states/_modules/second",
        "states/_modules/third",
        "more/fourth",
        "more/modules/fifth",
    ] {
        scratch.write(&format!("{file}.py"), "def go():\n    return 'ran'\n");
    }
    for (file, grain) in
        [("states/_grains/wanted", "one"), ("states/_grains/other", "two"), ("facts/own", "three")]
    {
        scratch.write(&format!("{file}.py"), &format!("def all():\n    return {{'{grain}': 1}}\n"));
    }
    for (module, status) in
        [("first", 0), ("second", 255), ("third", 255), ("fourth", 0), ("fifth", 0)]
    {
        scratch.call(&format!("{module}.go")).exits(status);
    }
    let grains = scratch.call("--out json grains.item one two three").returned();
    assert_eq!(grains, json!({"one": 1, "two": "", "three": 1}));
    scratch.call("cmd.run true").exits(255).says("`disable_modules` has `cmdmod`");
    scratch.call("state.single cmd.run 'touch @ROOT@/ran'").exits(1);
    assert!(!scratch.path("root/ran").exists());
}

#[test]
fn states_are_forbidden() {
    configured("disable_states: [test]")
        .salar("apply -c conf main")
        .exits(1)
        .says("`disable_states`");
}

#[test]
fn a_job_runs_only_the_commands_that_the_lists_allow() {
    let scratch = configured("cmd_whitelist_glob: ['echo *']\ncmd_blacklist_glob: ['*secret*']");
    scratch.call("cmd.run 'echo hello'").exits(0);
    scratch.call("cmd.run_all 'echo secret'").exits(1).says("`cmd_blacklist_glob`");
    scratch.call("cmd.shell 'touch @ROOT@/ran'").exits(1).says("`cmd_whitelist_glob`");
    assert!(!scratch.path("root/ran").exists());
    scratch.call("state.single cmd.run 'touch @ROOT@/ran'").exits(0);
}

#[test]
fn pillar_opts_puts_the_configuration_in_pillar() {
    let scratch = configured("pillar_opts: True\nsite: north");
    assert_eq!(scratch.call("--out json pillar.get master:site").returned(), "north");
}
