use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use super::sh;
use crate::fleet::rig::{Fleet, Make};
use crate::lab::eventually;
use crate::scratch::{SALAR, Scratch};
use crate::ssh::Sshd;

const GIT: &str = "
fileserver_backend: [gitfs]
gitfs_remotes: ['file://@BASE@/repository']
ext_pillar: [git: ['master file://@BASE@/repository': [root: pillar]]]
";

fn commit(scratch: &Scratch, word: &str) {
    scratch
        .write("repository/word", word)
        .write("repository/pillar/top.sls", "{{ saltenv }}: {'*': [data]}");
    scratch.write("repository/pillar/data.sls", &format!("word: {word}"));
    scratch.write(
        "repository/main.sls",
        "@ROOT@/{{ pillar.word }}: {file.managed: [source: salt://word]}",
    );
    sh(
        scratch,
        "cd repository; git init -qb master; git add .; git -c user.name=a -c user.email=a@b commit -qm next",
    );
}

fn configured(settings: &str) -> Scratch {
    let scratch = Scratch::with_main("@ROOT@/made: file.managed");
    scratch.write("conf/minion.d/sources.conf", settings);
    scratch
}

#[test]
fn a_remote_that_is_down_leaves_the_last_good_copy() {
    let scratch = configured(GIT);
    scratch.call("state.apply main").exits(1).says("cannot fetch file://@BASE@/repository");
    for word in ["first", "second"] {
        commit(&scratch, word);
        scratch.call("state.apply main").exits(0).never_says("WARNING");
        assert_eq!(scratch.read(&format!("root/{word}")), word);
    }
    sh(&scratch, "rm -r repository root/second");
    scratch.call("state.apply main").exits(0).says("the last good copy stays in use");
    assert_eq!(scratch.read("root/second"), "second");
}

#[test]
fn the_copy_takes_the_remotes_hash_and_outlives_a_killed_fetch() {
    for (theirs, default) in [("sha256", "sha1"), ("sha1", "sha256")] {
        let scratch = configured(GIT);
        sh(&scratch, &format!("git init -qb master --object-format={theirs} repository"));
        for word in ["first", "second"] {
            commit(&scratch, word);
            let mut call = scratch.command(SALAR, "call -c conf state.apply main");
            call.env("GIT_DEFAULT_HASH", default);
            scratch.finish(call).exits(0).never_says("WARNING");
            assert_eq!(scratch.read(&format!("root/{word}")), word);
            sh(
                &scratch,
                "for ref in $(find var -path '*/origin/master'); do touch $ref.lock; done; test $ref",
            );
        }
    }
}

#[test]
fn a_commit_is_served_as_it_is_and_no_link_leaves_it() {
    let scratch = configured(GIT);
    scratch
        .write("repository/.gitattributes", "word eol=crlf export-ignore")
        .write("outside", "private");
    sh(&scratch, "ln -s @BASE@/outside repository/out; ln -s word repository/in");
    commit(&scratch, "line\n");
    let id = sh(&scratch, "git -C repository rev-parse --short HEAD");
    commit(&scratch, "later");
    let ran =
        scratch.call(&format!("--out json cp.get_file_str salt://in saltenv=\"'{}'\"", id.trim()));
    assert_eq!(ran.returned(), "line\n");
    scratch
        .call("cp.get_file_str salt://out")
        .says("a link out of its git repository")
        .never_says("private");
}

#[test]
fn a_password_reaches_the_server_and_nothing_else() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let remote = format!("http://me:hunter2@{address}/repository/.git");
    let scratch = configured(&format!("fileserver_backend: [git]\ngitfs_remotes: ['{remote}']"));
    commit(&scratch, "first");
    sh(&scratch, "git -C repository update-server-info");
    let base = scratch.base.clone();
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) =
                match std::fs::read(base.join(&head[0].split([' ', '?']).nth(1).unwrap()[1..])) {
                    _ if !head.iter().any(|line| line.ends_with("Basic bWU6aHVudGVyMg==")) => {
                        (401, Vec::new())
                    }
                    Ok(body) => (200, body),
                    Err(_) => (404, Vec::new()),
                };
            let head =
                format!("HTTP/1.0 {status} -\r\nWWW-Authenticate: Basic realm=\"x\"\r\n\r\n");
            client.write_all(&[head.as_bytes(), &body].concat()).unwrap();
        }
    });
    scratch.call("cp.get_file_str salt://word").exits(0).says("first");
    sh(&scratch, "rm -r repository");
    scratch.call("cp.get_file_str salt://word").says("cannot fetch").never_says("hunter2");
    assert_eq!(sh(&scratch, "grep -rla hunter2 var || true"), "");
}

#[test]
fn a_remote_is_reached_with_its_key_and_through_its_proxy() {
    let scratch = Scratch::new();
    let Some(sshd) = Sshd::start(&scratch) else { return };
    // The container has no git, so what a login runs only leaves a mark.
    let program =
        "echo 'touch /logged-in' >/usr/bin/git-upload-pack; chmod +x /usr/bin/git-upload-pack";
    sshd.container.run(program).exits(0);
    scratch.write(
        "bin/ssh",
        "#!/bin/sh\nexec /usr/bin/ssh -F none -o UserKnownHostsFile=@BASE@/known_hosts \"$@\"",
    );
    sh(&scratch, "chmod +x bin/ssh; mv key \"a key's file\"");
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let remotes = json!([
        {format!("ssh://root@127.0.0.1:{}/states.git", sshd.port): [{"privkey": "@BASE@/a key's file"}]},
        {"http://127.0.0.1:1/states.git": [{"proxy": format!("http://{}", proxy.local_addr().unwrap())}]},
    ]);
    let asked =
        std::thread::spawn(move || BufReader::new(proxy.accept().unwrap().0).lines().next());
    for remote in remotes.as_array().unwrap() {
        let settings = json!({"fileserver_backend": ["git"], "gitfs_remotes": [remote]});
        scratch.write("conf/minion.d/sources.conf", &settings.to_string());
        let mut command = scratch.command(SALAR, "call -c conf cp.list_master");
        command.env("PATH", scratch.expand("@BASE@/bin:/usr/local/bin:/usr/bin:/bin"));
        scratch.finish(command).exits(1).says("cannot fetch");
    }
    assert!(sshd.container.holds("test -e /logged-in"));
    assert!(
        asked.join().unwrap().unwrap().unwrap().starts_with("GET http://127.0.0.1:1/states.git")
    );
}

#[test]
fn states_never_run_on_half_a_pillar() {
    for (source, why) in [
        ("cmd_yaml: 'echo a: 1; echo broke >&2; exit 3'", "status 3: broke"),
        ("cmd_yaml: echo text", "it gave text, not a map"),
        ("cmd_json: echo {", "the command's output"),
        ("file_tree: {root_dir: @BASE@/nowhere}", "there is no folder"),
        ("git: ['other file://@BASE@/repository']", "has no branch or tag `other`"),
        ("git: ['master file://@BASE@/nowhere']", "cannot fetch"),
        ("git: ['master file://@BASE@/repository': [rot: x]]", "did you mean `root`?"),
        ("vault: hunter2", "has no `vault:server:url`"),
        ("consul: hunter2", "`consul`: salar has none of that name"),
    ] {
        let scratch = configured(&format!("ext_pillar:\n  - {source}"));
        commit(&scratch, "first");
        scratch.call("state.apply main").exits(1).says(why).never_says("hunter2");
        assert!(!scratch.path("root/made").exists());
    }
}

#[test]
fn a_branch_can_follow_the_pillar_environment() {
    let scratch =
        configured("ext_pillar: [git: ['__env__ file://@BASE@/repository': [root: pillar]]]");
    commit(&scratch, "first");
    sh(&scratch, "git -C repository checkout -qb dev");
    commit(&scratch, "second");
    for (pillarenv, word) in [("base", "first"), ("dev", "second")] {
        let ran =
            scratch.call(&format!("--out json pillar.items unmask=True pillarenv={pillarenv}"));
        assert_eq!(ran.returned(), json!({ "word": word }));
    }
}

#[test]
fn an_id_is_not_handed_to_a_shell() {
    let scratch = configured("ext_pillar: [cmd_yaml: 'echo \"id: %s\"']");
    scratch.call("--id '$(touch made)' pillar.items").exits(1).says("a shell would interpret");
    assert!(!scratch.path("made").exists());
    for source in ["cmd_yaml", "cmd_json"] {
        let scratch = configured(&format!("ext_pillar: [{source}: 'echo %s']"));
        scratch.call("--id=-n pillar.items").exits(1).says("taken for an option");
    }
}

#[test]
fn ext_pillar_first_is_seen_by_the_roots_and_loses_to_them() {
    let scratch =
        configured("ext_pillar_first: True\next_pillar: [cmd_yaml: 'echo \"{a: 1, b: 1}\"']");
    scratch.write("pillar/top.sls", "base: {'a:1': [match: pillar, own]}");
    scratch.write("pillar/own.sls", "b: {{ pillar.a + 1 }}");
    assert_eq!(
        scratch.call("--out json pillar.items unmask=True").returned(),
        json!({ "a": 1, "b": 2 })
    );
}

#[test]
fn a_master_follows_its_remotes() {
    let fleet = Fleet::plan(
        Make::Salar,
        &format!("{GIT}gitfs_update_interval: 3600\ngit_pillar_update_interval: 0.2"),
    );
    commit(&fleet, "first");
    let fleet = fleet.with(&["m1"]);
    fleet.exec("m1 state.apply main").exits(0);
    assert_eq!(fleet.read("root/first"), "first");

    commit(&fleet, "second");
    eventually("it fetches", || fleet.ask("m1 pillar.items unmask=True")["m1"]["word"] == "second");
    sh(&fleet, "git -C repository tag v2");
    fleet.run("fileserver.update").exits(0);
    assert_eq!(fleet.runner("fileserver.envs"), json!(["base", "v2"]));

    sh(&fleet, "rm -r repository");
    fleet.await_log("master", "its last good copy stays in use");
    fleet.run("fileserver.update").exits(1).says("cannot fetch");
    fleet.exec("m1 state.apply main").exits(0);
    assert_eq!(fleet.read("root/second"), "second");
}

#[test]
fn a_runner_clears_the_locks_of_git() {
    let fleet = Fleet::plan(Make::Salar, GIT);
    let nothing = json!("There was no lock to remove");
    assert_eq!(fleet.runner("cache.clear_git_lock gitfs"), nothing);
    commit(&fleet, "first");
    fleet.run("fileserver.update").exits(0);
    sh(
        &fleet,
        "for it in master/var/cache/salt/master/git.v1/*; do touch $it/repository/config.lock; done",
    );
    assert_eq!(fleet.runner("cache.clear_git_lock gitfs remote=elsewhere"), nothing);
    let cleared = &fleet.runner("cache.clear_git_lock git_pillar type=update")["cleared"][0];
    assert!(cleared.as_str().unwrap().ends_with("repository/config.lock"));
    assert!(!std::path::Path::new(cleared.as_str().unwrap()).exists());
    fleet.run("cache.clear_git_lock winrepo").exits(1).says("must be gitfs or git_pillar");
}
