//! The client's own interface to commands, files and images.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use salar_host::Attributes;
use salar_incus::{Creation, FileKind, Instance, Process, Stop};

use crate::lab::{INCUS, eventually, on_both};
use crate::scratch::Scratch;

/// A command that has started, and will go on until it is ended.
fn sleeper(instance: &Instance) -> Process {
    let mut process = instance.exec(&["sh", "-c", "printf x; exec sleep 9999"], &[]).unwrap();
    process.stdout.read_exact(&mut [0]).unwrap();
    process
}

#[test]
fn a_command_converses_and_can_be_signalled_and_aborted() {
    on_both(|server| {
        let container = server.busybox();
        let instance = container.direct();
        let Process { mut stdin, stdout, handle, .. } = instance.exec(&["cat"], &[]).unwrap();
        let mut lines = BufReader::new(stdout).lines();
        for word in ["one", "two"] {
            writeln!(stdin, "{word}").unwrap();
            assert_eq!(lines.next().unwrap().unwrap(), word);
        }
        drop(stdin);
        assert!(lines.next().is_none());
        assert_eq!(handle.wait().unwrap(), 0);

        let (bytes, limit) = (vec![7; 5 << 20], Duration::from_secs(600));
        let finish = |argv| instance.exec(argv, &[]).unwrap().finish(&bytes, limit).unwrap();
        assert!(finish(&["cat"]).stdout == bytes);
        assert_eq!(finish(&["false"]).code, 1);
        assert_eq!(instance.exec(&["seq", "300000"], &[]).unwrap().wait().unwrap(), 0);

        let process = sleeper(&instance);
        process.handle.signal(15).unwrap();
        assert_eq!(process.wait().unwrap(), 143);

        let Process { mut stdout, handle, stdin: _stdin, stderr: _stderr } = sleeper(&instance);
        let reader = thread::spawn(move || stdout.read(&mut [0]));
        handle.abort();
        assert!(reader.join().unwrap().is_err() && handle.wait().is_err());
        drop(sleeper(&instance));
        eventually("both are killed", || container.run("pidof sleep").status != Some(0));
    });
}

#[test]
fn output_can_be_read_after_the_server_has_pinged_and_hung_up() {
    on_both(|server| {
        let container = server.busybox();
        let process = container.direct().exec(&["echo", "late"], &[]).unwrap();
        assert_eq!(process.handle.wait().unwrap(), 0);
        assert_eq!(io::read_to_string(process.stdout).unwrap(), "late\n");
    });
}

#[test]
fn a_command_does_not_outlive_its_instance_or_its_server() {
    on_both(|server| {
        let (container, scratch) = (server.busybox(), Scratch::new());
        let relay = UnixListener::bind(scratch.path("relay")).unwrap();
        let (sender, connections) = mpsc::channel();
        thread::spawn(move || {
            for near in relay.incoming().map(Result::unwrap) {
                let far = UnixStream::connect(server.fact("SOCKET")).unwrap();
                let copy = |stream: &UnixStream| stream.try_clone().unwrap();
                for (mut from, mut to) in [(copy(&near), copy(&far)), (far, copy(&near))] {
                    thread::spawn(move || io::copy(&mut from, &mut to));
                }
                if sender.send(near.try_clone().unwrap()).is_err() {
                    _ = near.shutdown(Shutdown::Both);
                }
            }
        });
        let mut process = sleeper(&container.through(&scratch.expand("@BASE@/relay")));
        let open: Vec<_> = connections.try_iter().collect();
        drop(connections);
        open.iter().for_each(|stream| _ = stream.shutdown(Shutdown::Both));
        assert!(process.stdout.read(&mut [0]).is_err());
        assert!(process.stdin.write_all(b"x").is_err());

        let process = sleeper(&container.direct());
        server.cli(&format!("stop --force {}", container.name)).exits(0);
        let ending = process.finish(b"", Duration::from_secs(600));
        assert!(ending.map_or_else(
            |it| !it.message().to_string().contains("killed after"),
            |it| it.code == 137
        ));
    });
}

#[test]
fn an_instance_becomes_an_image() {
    on_both(|server| {
        let (container, copy) = (server.reserve(), server.reserve());
        let (instance, alias) = (container.direct(), format!("{}/built", container.name));
        instance.create(&Creation { image: "busybox".into(), ..Creation::default() }).unwrap();
        assert_eq!(instance.describe().unwrap().architecture(), std::env::consts::ARCH);
        instance.start().unwrap();
        instance.mkdirs("/a/b", Attributes::mode(0o700)).unwrap();
        for name in ["/a/b/y", "/a/b/x", "/a/b/z"] {
            instance.push(name, &b"built"[..], Attributes::default()).unwrap();
        }
        instance.remove("/a/b/z").unwrap();
        assert_eq!(instance.read_dir("/a/b").unwrap(), ["x", "y"]);
        let folder = instance.stat("/a").unwrap().unwrap();
        assert_eq!(
            (folder.kind, folder.mode, instance.stat("/b").unwrap()),
            (FileKind::Directory, 0o700, None)
        );
        instance.stop(Stop::Kill).unwrap();

        let _images = ["/a/b/y", "/etc/group"].map(|name| {
            instance.remove(name).unwrap();
            server.afterwards(format!("image delete {}", instance.publish(&alias, false).unwrap()))
        });
        copy.direct().create(&Creation { image: alias, ..Creation::default() }).unwrap();
        assert_eq!(io::read_to_string(copy.direct().pull("/a/b/x").unwrap().1).unwrap(), "built");
        assert_eq!(copy.direct().stat("/etc/group").unwrap(), None);
    });
}

#[test]
fn debian_boots_with_its_packages_at_hand() {
    if INCUS.is_up() {
        let container = INCUS.debian();
        let script = "apt-get -qq update && apt-cache show tree && systemctl is-active dbus.socket";
        assert_eq!(container.direct().exec(&["sh", "-c", script], &[]).unwrap().wait().unwrap(), 0);
    }
}
