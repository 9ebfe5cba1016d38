use std::time::Duration;

use super::scratch;
use crate::{Command, Host, Lock};

fn says(host: &Host, command: Command) -> String {
    host.query(&command).unwrap().stdout_text().trim().into()
}

#[test]
fn large_input_and_output_do_not_deadlock() {
    let input = vec![b'x'; 3 << 20];
    let command = Command::shell("head -c 1000000 /dev/zero >&2; cat").stdin(input.clone());
    let output = Host::new().query(&command).unwrap();
    assert!(output.stdout == input && output.stderr.len() == 1_000_000);
    assert!(Host::new().query(&Command::shell("true").stdin(input)).unwrap().success());
}

#[test]
fn statuses_are_pythons() {
    let status = |line| Host::new().query(&Command::shell(line)).unwrap().status;
    assert_eq!((status("exit 3"), status("kill -TERM $$")), (3, -15));
}

#[test]
fn a_timeout_ends_the_command_whether_or_not_it_holds_its_output() {
    for line in ["sleep 600 & wait", "exec >&- 2>&-; sleep 600"] {
        let command = Command::shell(line).timeout(Duration::from_millis(50));
        let output = Host::new().query(&command).unwrap();
        assert_eq!((output.timed_out, output.status), (true, -9));
    }
}

#[test]
fn the_environment_folder_and_umask_reach_the_command() {
    let (host, folder) = scratch();
    host.set_env("SALAR_A", "overlay").unwrap();
    let line = Command::shell("echo $SALAR_A $B ${PATH%%:*} $(umask); pwd -P >&2").env("B", "b");
    let line = line.prepend_path("/first").cwd(folder.path()).merge_stderr();
    let expected = format!("overlay b /first 0027\n{}", host.real_path(folder.path()).display());
    assert_eq!(says(&host.with_umask(0o027), line), expected);
    assert_eq!(says(&host, Command::program(["env"]).clean_env().env("A", "1")), "A=1");
    assert!(std::env::var_os("SALAR_A").is_none());
}

#[test]
fn a_program_is_found_on_the_path_that_it_gets() {
    let (host, _) = scratch();
    let path = || Command::program(["printenv", "PATH"]);
    let inherited = std::env::var("PATH").unwrap();
    assert_eq!(says(&host, path().prepend_path("/first")), format!("/first:{inherited}"));
    host.set_env("PATH", "/usr/bin:/bin:/set").unwrap();
    assert_eq!(says(&host, path().prepend_path("/first")), "/first:/usr/bin:/bin:/set");
    host.unset_env("PATH");
    assert_eq!(says(&host, path()), "");
    assert!(!host.environment().contains_key("PATH"));
}

#[test]
fn what_is_missing_is_named() {
    let missing =
        |command| Host::new().query(&command).unwrap_err().prerequisite().unwrap().to_string();
    assert_eq!(
        missing(Command::shell("true").runas("salar-no-such-user")),
        "user `salar-no-such-user`"
    );
    assert_eq!(
        missing(Command::shell("true").group("salar-no-such-group")),
        "group `salar-no-such-group`"
    );
    assert_eq!(
        missing(Command::shell("true").cwd("/salar/no/such/folder")),
        "path `/salar/no/such/folder`"
    );
    assert_eq!(
        missing(Command::program(["salar-no-such-program"])),
        "program `salar-no-such-program`"
    );
}

#[test]
fn runas_takes_the_users_identity_or_is_refused() {
    let host = Host::new();
    let user = host.user("nobody").unwrap();
    let command = Command::shell("echo $(id -u) $(id -G) $USER $HOME");
    if host.uid() == 0 {
        let expected = format!("{} {} nobody {}", user.uid, user.gid, user.home);
        assert_eq!(says(&host.with_runas("nobody"), command), expected);
    } else {
        assert!(
            host.query(&command.runas("root"))
                .unwrap_err()
                .message()
                .to_string()
                .contains("only root")
        );
    }
}

#[test]
fn a_background_command_gets_its_input() {
    let (host, folder) = scratch();
    let pipe = folder.path().join("pipe");
    host.run(&Command::program(["mkfifo"]).arg(&pipe)).unwrap();
    host.start(&Command::shell("cat > pipe").stdin("later").cwd(folder.path())).unwrap();
    assert_eq!(std::fs::read(pipe).unwrap(), b"later");
}

#[test]
fn a_lock_has_one_holder() {
    let (_, folder) = scratch();
    let path = folder.path().join("a/b/lock");
    let lock = Lock::acquire(&path).unwrap();
    assert!(Lock::try_acquire(&path).unwrap().is_none());
    drop(lock);
    assert!(Lock::try_acquire(&path).unwrap().is_some());
}
