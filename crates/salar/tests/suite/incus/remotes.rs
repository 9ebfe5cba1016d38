use std::fs;

use serde_json::json;

use super::{Trial, created, deleted};
use crate::lab::{INCUS, LXD, Server, on_both};

/// Gives the scratch client the remote `far`, which is `server` over HTTPS, with `more` settings.
fn add_remote(trial: &Trial, server: Server, more: &str) {
    let copy = |fact, name| trial.scratch.write_bytes(name, &fs::read(server.fact(fact)).unwrap());
    copy("CERT", "client/client.crt");
    copy("KEY", "client/client.key");
    copy("SERVER_CERT", "client/servercerts/far.crt");
    let config = format!("remotes:\n  far:\n    addr: {}\n{more}", server.fact("URL"));
    trial.scratch.write("client/config.yml", &config);
}

#[test]
fn everything_works_over_https() {
    on_both(|server| {
        let trial = Trial::new(server);
        add_remote(&trial, server, "");
        let arguments =
            "remote: far, image: busybox, running: True, files: [{target_file: /f, content: x}]";
        trial.converges("present", arguments, created("busybox"));
        assert_eq!(trial.returns("exec far:@N@ 'cat /f -' stdin=y")["stdout"], "xy");
        trial.converges("absent", "remote: far", deleted());
    });
}

#[test]
fn each_side_must_be_known_to_the_other() {
    on_both(|server| {
        let trial = Trial::new(server);
        add_remote(&trial, server, "default-remote: far\n");
        assert_eq!(trial.returns("exists @N@"), false);

        fs::remove_file(trial.scratch.path("client/client.crt")).unwrap();
        trial.fails("absent", "", "does it trust this client's certificate?");
        add_remote(&trial, server, "default-remote: far\n");
        trial.scratch.write("client/client.key", "not a key");
        trial.fails("absent", "", "holds no unencrypted key");

        add_remote(&trial, server, "default-remote: far\n");
        let pin = trial.scratch.path("client/servercerts/far.crt");
        fs::copy(server.fact("CERT"), &pin).unwrap();
        trial.fails("absent", "", "its certificate is not the one in");
        fs::remove_file(pin).unwrap();
        trial.fails("absent", "", "invalid peer certificate");

        add_remote(&trial, server, "    project: nowhere\n");
        trial.fails("absent", "remote: far", "the project `nowhere` does not exist");
        assert_eq!(trial.returns("exists far:@N@ project=default"), false);
        trial.fails("absent", "remote: near", "has no remote `near`");
    });
}

#[test]
fn a_private_image_is_fetched_from_another_remote() {
    on_both(|server| {
        let trial = Trial::new(server);
        add_remote(&trial, server, "");
        // The lab's servers cannot reach each other, so each fetches from itself, into a project.
        let fingerprint = trial.query("/images/aliases/busybox")["target"].clone();
        let image = format!("image delete {} --project @N@", fingerprint.as_str().unwrap());
        let _cleanup = ["delete @N@ --project @N@", &image, "project delete @N@"]
            .map(|line| server.afterwards(trial.expand(line)));
        trial.cli("project create @N@ -c features.profiles=false").exits(0);
        let arguments = "remote: far, project: @N@, image: 'local:busybox'";
        trial.converges("present", arguments, created("local:busybox"));
        let found = trial.query("/instances/@N@?project=@N@");
        assert_eq!(found["config"]["volatile.base_image"], fingerprint);
    });
}

#[test]
fn one_module_can_drive_the_other_server() {
    if INCUS.is_up() && LXD.is_up() {
        let container = LXD.busybox();
        let trial = Trial::new(INCUS);
        add_remote(&trial, LXD, "    protocol: lxd\n");
        let push = format!("file_push far:{} target_file=/f content=x mode=640", container.name);
        assert_eq!(trial.returns(&push), json!(true));
        assert_eq!(container.run("stat -c %a /f").stdout, "640\n");
    }
}
