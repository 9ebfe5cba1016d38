//! A run that is killed, and disks that fail it.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::scratch::{SALAR, Scratch};
use crate::twin::Twin;

#[test]
fn a_run_that_is_killed_anywhere_leaves_whole_files_and_no_litter() {
    const FILES: usize = 8;
    let scratch = Scratch::with_main(&format!(
        "{{% for n in range({FILES}) %}}\n@ROOT@/{{{{ n }}}}: {{file.managed: [source: 'salt://{{{{ pillar.side }}}}', show_changes: False]}}\n{{% endfor %}}"
    ));
    let contents = ["a", "b"].map(|side| side.repeat(100_000));
    scratch.write("states/0", &contents[0]).write("states/1", &contents[1]);
    let line =
        |round: usize| format!("call -c conf state.apply main pillar='{{side: {}}}'", round % 2);
    let mut whole_run = Duration::ZERO;
    for round in 0..=200 {
        let mut run = scratch.command(SALAR, &line(round)).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole_run.mul_f64((round as f64 * 0.618).fract()));
        run.kill().unwrap();
        run.wait().unwrap();
        let all = || (0..FILES).map(|name| scratch.read(&format!("root/{name}")));
        assert!(round == 0 || all().all(|content| contents.contains(&content)), "round {round}");

        let started = Instant::now();
        scratch.salar(&line(round)).exits(0);
        whole_run = if round == 0 { started.elapsed() } else { whole_run };
        assert!(all().all(|content| content == contents[round % 2]));
        assert_eq!(
            std::fs::read_dir(scratch.path("root")).unwrap().count(),
            FILES,
            "round {round}"
        );
    }
}

#[test]
fn a_full_a_read_only_and_a_forbidden_disk_lose_nothing() {
    let case = "-- states/main.sls --
/disk/file: {file.managed: [contents: \"{{ 'x' * 900000 }}\", show_changes: False]}
-- fleet/master --
{interface: 127.0.0.1, auto_accept: True, cachedir: /store, timeout: 60}
-- fleet/minion --
{id: a, master: 127.0.0.1, cachedir: /queue}
";
    let Some(twin) = Twin::start(case) else { return };
    twin.run("for name in disk store queue; do mkdir /$name; mount -t tmpfs -o size=1m,mode=755 tmpfs /$name; done; echo old >/disk/file").exits(0);
    let fill = |name: &str| {
        twin.run(&format!("cat /dev/zero >/{name}/filler")).says("No space left").status
    };
    fill("disk");
    twin.call("state.apply main").exits(2).says("cannot write /disk/file").says("no space left");
    twin.run("rm /disk/filler; mount -o remount,ro /disk").exits(0);
    twin.call("state.apply main")
        .exits(2)
        .says("cannot write /disk/file")
        .says("read-only file system");
    twin.run("mount -o remount,rw /disk; chmod -R a+rX /case").exits(0);
    let as_nobody = "setpriv --reuid=nobody --regid=nogroup --clear-groups salar";
    twin.run(&format!("{as_nobody} call -c conf --local --cachedir /tmp/own state.apply main"))
        .exits(1)
        .says("permission denied");
    assert_eq!(twin.run("ls -A /disk; cat /disk/file").stdout, "file\nold\n");

    for (program, folder) in [("master", "/store"), ("minion", "/queue")] {
        twin.run(&format!("{as_nobody} {program} -c fleet"))
            .exits(1)
            .says(folder)
            .says("permission denied");
        let read_only = format!(
            "mount -o remount,ro {folder}; salar {program} -c fleet || mount -o remount,rw {folder}"
        );
        twin.run(&read_only).says(folder).says("read-only file system");
    }
    let until = |test: &str| {
        twin.run(&format!(
            "for try in $(seq 300); do {test} && exit; sleep 0.2; done; cat /var/log/salt/*; exit 1"
        ))
        .exits(0)
        .stdout
        .clone()
    };
    twin.run("salar master -d -c fleet; salar minion -d -c fleet").exits(0);
    until("salar run -c fleet -t 1 manage.up | grep a");
    let send = |gate| {
        let job = format!(
            "salar exec -c fleet --async a cmd.run 'until [ -e /{gate} ]; do sleep 0.1; done; seq 20000'"
        );
        twin.run(&job).exits(0).stdout.split_whitespace().last().unwrap().to_owned()
    };

    // The return waits with the minion until the store has room, even when the minion's disk has none.
    for (gate, full) in [("first", &["store"][..]), ("second", &["store", "queue"])] {
        let jid = send(gate);
        full.iter().for_each(|name| _ = fill(name));
        twin.run(&format!("touch /{gate}")).exits(0);
        until(&format!(
            "grep 'command=_return.*disk is full' /var/log/salt/master && grep -E '(waits on disk|held in memory).*{jid}' /var/log/salt/minion"
        ));
        twin.run("salar exec -c fleet a test.echo \"$(seq 20000)\"")
            .exits(1)
            .says("the job store /store")
            .says("disk is full");
        twin.run("rm -f /store/filler /queue/filler").exits(0);
        until(&format!("salar run -c fleet jobs.lookup_jid {jid} | grep -x ' *20000'"));
    }
}

#[test]
fn what_is_not_asked_to_go_stays() {
    let tree = "
weeks: {file.retention_schedule: [name: '@ROOT@/dumps', retain: {first_of_week: all}, strptime_format: '%Y%m%d']}
empty: {file.decode: [name: '@ROOT@/kept', encoded_data: '!!!!']}
stranger: {git.present: [name: '@ROOT@/dumps', force: True, user: no-such-user]}
untracked: {git.detached: [name: '@ROOT@/up', rev: v2, target: '@ROOT@/copy', hard_reset: True]}
sections: {apache.configfile: [name: '@ROOT@/site', config: [Directory: [{this: /a, Require: all}, {this: /b}]]]}";
    let scratch = crate::scratch::Scratch::with_main(tree);
    let prepare = "cd @ROOT@; mkdir dumps; touch dumps/20251229 dumps/20260101; echo mine >kept
git init up; cd up; commit() { git -c user.name=a -c user.email=a@b commit --allow-empty -m $1; git tag $1; }
commit v1; git clone . ../copy; echo theirs >new; git add new; commit v2; echo mine >../copy/new";
    scratch.finish(scratch.write("prepare", prepare).command("sh", "-e @BASE@/prepare")).exits(0);
    scratch.call("state.apply main").exits(1).says("Succeeded: 2");
    assert!(["20251229", "20260101"].iter().all(|it| scratch.path("root/dumps").join(it).exists()));
    assert_eq!([scratch.read("root/kept"), scratch.read("root/copy/new")], ["mine\n"; 2]);
    let site = scratch.read("root/site").split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(site, "<Directory /a> Require all </Directory> <Directory /b> </Directory>");
}
