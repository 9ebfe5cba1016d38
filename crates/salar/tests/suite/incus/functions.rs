use std::fs;

use serde_json::json;

use super::Trial;
use crate::lab::on_both;

#[test]
fn an_instance_lives_and_dies_by_functions() {
    on_both(|server| {
        let trial = Trial::new(server);
        assert_eq!(
            [trial.returns("exists @N@"), trial.returns("info @N@")],
            [json!(false), json!(null)]
        );
        let made = trial.returns("create @N@ busybox config='{user.a: true}' start=True");
        assert_eq!(
            (&made["state"]["status"], &made["config"]["user.a"]),
            (&json!("Running"), &json!("true"))
        );
        trial.call("@M@.create @N@ busybox").exits(1).says("cannot create");
        assert!(trial.returns("list").as_array().unwrap().contains(&json!("@N@")));

        trial.returns("config_set @N@ user.b 2");
        trial.returns("config_unset @N@ user.a");
        let add = "@M@.device_add @N@ null0 unix-char path=/dev/n major=1 properties='{minor: 3}'";
        trial.call(add).exits(0);
        trial.call(add).exits(1).says("already");
        trial.container.run("test -c /dev/n").exits(0);
        trial.returns("device_remove @N@ null0");
        trial.call("@M@.device_remove @N@ eth0").exits(1).says("no device `eth0` of its own");
        let found = trial.container.describe();
        assert_eq!(
            (&found["config"]["user.a"], &found["config"]["user.b"]),
            (&json!(null), &json!("2"))
        );
        assert_eq!(found["devices"], json!({}));

        let addresses = trial.returns("addresses @N@");
        assert_eq!(addresses["mac"], found["config"]["volatile.eth0.hwaddr"]);
        trial.returns("config_set @N@ user.access_interface lo");
        assert_eq!(trial.returns("addresses @N@")["interface"], "lo");

        let pid = || trial.query("/instances/@N@/state")["pid"].clone();
        let before = pid();
        trial.returns("restart @N@ force=True");
        assert_ne!(pid(), before);
        trial.returns("stop @N@ force=True");
        assert_eq!(trial.returns("addresses @N@")["ipv4"], json!(null));
        trial.call("@M@.exec @N@ id").exits(1).says("is not running");
        trial.returns("start @N@");
        trial.returns("delete @N@");
        trial.call("@M@.delete @N@").exits(1).says("does not exist");
    });
}

#[test]
fn commands_run_and_files_travel() {
    on_both(|server| {
        let trial = Trial::on(server.busybox());
        let script = r#"'["sh", "-c", "cat; pwd; id -g; echo $A >&2"]'"#;
        assert_eq!(
            trial.returns(&format!("exec @N@ {script} stdin=in cwd=/etc uid=5 env='{{A: a b}}'")),
            json!({"retcode": 0, "stdout": "in/etc\n5", "stderr": "a b"})
        );
        for code in [3, 126, 127] {
            let ran = trial.call(&format!("@M@.exec @N@ 'exit {code}'"));
            assert_eq!(ran.returned()["retcode"], code);
            assert_ne!(ran.status, Some(0));
        }
        trial.call("@M@.exec @N@ pwd cwd=/none").exits(1).says("/none");
        trial.call("@M@.exec @N@ 'sleep 999' timeout=0.2").exits(1).says("was killed");

        let bytes: Vec<u8> = (0..3_000_000u32).map(|number| (number % 251) as u8).collect();
        trial.scratch.write_bytes("states/blob", &bytes);
        trial.returns("file_push @N@ salt://blob '/a b?#%/blob' mode=600 create_directories=True");
        trial.container.run("cd /; ln -s a*/blob link").exits(0);
        trial.returns("file_pull @N@ /link @ROOT@/back");
        assert!(fs::read(trial.scratch.path("root/back")).unwrap() == bytes);
        trial
            .call("@M@.file_push @N@ salt://blob /none/blob")
            .exits(1)
            .says("/none does not exist");
        assert_eq!(trial.returns("file_pull @N@ /etc/group"), "root:x:0:\n");
        trial.call("@M@.file_pull @N@ /etc").exits(1).says("is not a file");
        trial.call("@M@.file_pull @N@ /none").exits(1).says("cannot read /none");
    });
}

#[test]
fn a_name_cannot_reach_another_part_of_the_api() {
    on_both(|server| {
        let trial = Trial::new(server);
        for name in ["../profiles/default", "..", "local:"] {
            trial.call(&format!("@M@.exists '\"{name}\"'")).exits(1).says("is not a valid name");
        }
        assert_eq!(trial.returns("exists 'x?project=y'"), false);
    });
}
