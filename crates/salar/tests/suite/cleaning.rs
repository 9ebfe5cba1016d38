//! `clean` removes nothing that the tree makes or spares, and parallel states lose no edit.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use crate::scratch::Scratch;

const APPLY: &str = "--out json state.apply main";

/// Applies twice, and gives what `root/site` then holds.
fn cleaned(scratch: &Scratch) -> String {
    scratch.write("root/site/stray", "").call(APPLY).exits(0);
    scratch.salar("plan --exit-code -c conf main").exits(0);
    let listed =
        scratch.call("--out json cmd.run 'find . -mindepth 1 | sort | xargs' cwd=@ROOT@/site");
    listed.returned().as_str().unwrap().replace("./", "")
}

#[test]
fn what_any_required_state_makes_is_kept() {
    let scratch = Scratch::with_main(
        "key: {x509.private_key_managed: [name: @ROOT@/site/key, algo: ed25519]}
built: {cmd.run: [name: touch @ROOT@/site/built, creates: @ROOT@/site/built, require: [key]]}
unpacked: {archive.extracted: [name: @ROOT@/site, source: @BASE@/a.tar]}
checkout: {git.latest: [name: @BASE@/repository, target: @ROOT@/site/code]}
granted: {ssh_auth.present: [name: AAAA, user: {{ grains.username }}, config: @ROOT@/site/authorized]}
own: {mine_own.made: [name: @ROOT@/site/custom]}
@ROOT@/site: {file.directory: [clean: True, require: [built, unpacked, checkout, granted, own]]}",
    );
    scratch
        .write("pack/app/member", "")
        .write("root/site/app/old", "")
        .write("root/site/custom", "");
    scratch.write(
        "states/_states/mine_own.py",
        "def made(name):\n    return dict(name=name, result=True, changes={}, comment='')",
    );
    let prepare = "tar -cf a.tar -C pack app && git init -q --template= repository && \
        git -C repository -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a";
    scratch.call(&format!("cmd.run '{prepare}' cwd=@BASE@")).exits(0);
    let left = cleaned(&scratch);
    let outside_git: Vec<_> = left.split(' ').filter(|path| !path.contains(".git/")).collect();
    assert_eq!(outside_git.join(" "), "app app/member authorized built code code/.git custom key");
}

#[test]
fn links_on_the_way_to_a_required_file_are_kept_with_it() {
    let scratch = Scratch::with_main(
        "outer: {file.managed: [name: @ROOT@/alias/outer, contents: a]}
inner: {file.managed: [name: @ROOT@/site/current/inner, contents: a]}
last: {file.managed: [name: @ROOT@/site/last, contents: a]}
@ROOT@/alias: {file.directory: [clean: True, require: [outer, inner, last]]}",
    );
    scratch.write("root/site/v1/old", "");
    for (target, link) in [("site", "alias"), ("v1", "site/current"), ("real", "site/last")] {
        symlink(target, scratch.path(&format!("root/{link}"))).unwrap();
    }
    assert_eq!(cleaned(&scratch), "current last outer real v1 v1/inner");
}

#[test]
fn an_excluded_folder_keeps_all_that_it_holds() {
    for state in ["file.directory: [", "file.recurse: [source: 'salt://site', "] {
        let scratch = Scratch::with_main(&format!(
            "@ROOT@/site: {{{state}clean: True, exclude_pat: E@^up$]}}"
        ));
        scratch.write("states/site/up", "").write("root/site/up/deep/photo", "");
        assert_eq!(cleaned(&scratch), "up up/deep up/deep/photo");
    }
}

#[test]
fn nothing_is_cleaned_when_the_source_is_not_whole() {
    let spoilers: [fn(&Scratch); 3] = [
        |scratch| symlink("gone", scratch.path("states/site/deployed")).unwrap(),
        |scratch| {
            std::fs::write(scratch.path("states/site").join(OsStr::from_bytes(b"caf\xe9")), "")
                .unwrap()
        },
        |scratch| _ = scratch.write("states/site/deployed.j2", "{{ undefined }}"),
    ];
    for spoil in spoilers {
        let scratch = Scratch::with_main(
            "@ROOT@/site: {file.recurse: [source: 'salt://site', clean: True, template: jinja]}",
        );
        spoil(scratch.write("states/site/index", "").write("root/site/deployed", "kept"));
        scratch.call(APPLY).exits(1);
        assert_eq!(scratch.read("root/site/deployed"), "kept");
    }
}

#[test]
fn a_template_never_overwrites_its_source() {
    for source in ["@ROOT@/motd", "@ROOT@/link", "salt://motd"] {
        let scratch = Scratch::with_main(&format!(
            "@ROOT@/motd: {{file.managed: [source: '{source}', template: jinja]}}"
        ));
        scratch.write("root/motd", "{{ grains.id }}");
        for link in ["root/link", "states/motd"] {
            symlink(scratch.path("root/motd"), scratch.path(link)).unwrap();
        }
        scratch.call(APPLY).exits(1).says("rendering it would destroy it");
        assert_eq!(scratch.read("root/motd"), "{{ grains.id }}");
    }
}

#[test]
fn a_backup_that_is_asked_for_is_made() {
    let scratch = Scratch::with_main("@ROOT@/f: {file.managed: [contents: new, backup: True]}");
    scratch.write("root/f", "old").call(APPLY).exits(0);
    scratch
        .call("cmd.run 'find @BASE@/var -path \"*file_backup*\" -type f | xargs cat'")
        .says("old");
}

#[test]
fn parallel_edits_of_one_file_all_survive() {
    let scratch = Scratch::with_main(
        "{% for n in range(8) %}
a{{ n }}: {file.append: [name: @ROOT@/hosts, text: '# a{{ n }}.', parallel: True]}
p{{ n }}: {file.prepend: [name: @ROOT@/link, text: '# p{{ n }}.', parallel: True]}
r{{ n }}: {file.replace: [name: @ROOT@/hosts, pattern: 'old{{ n }}', repl: 'r{{ n }}.', backup: False, parallel: True]}
m{{ n }}: {module.run: [file.prepend: [@ROOT@/hosts, '# m{{ n }}.'], parallel: True]}
h{{ n }}.example: {host.present: [ip: 192.0.2.{{ n }}, parallel: True]}
{% endfor %}",
    );
    scratch.write("conf/minion.d/hosts.conf", "hosts.file: @ROOT@/hosts");
    scratch.write("root/hosts", &(0..8).map(|n| format!("# old{n}\n")).collect::<String>());
    symlink("hosts", scratch.path("root/link")).unwrap();
    scratch.call(APPLY).exits(0);
    let hosts = scratch.read("root/hosts");
    for mark in (0..8).flat_map(|n| ["a", "p", "r", "m", "h"].map(|kind| format!("{kind}{n}."))) {
        assert!(hosts.contains(&mark), "no {mark} in {hosts}");
    }
}

#[test]
fn an_excluded_folder_may_be_written_as_for_a_shell() {
    for pattern in ["uploads/", "./uploads", "@ROOT@/site/uploads", "@ROOT@/site/up*/"] {
        let scratch = Scratch::with_main(&format!(
            "@ROOT@/site: {{file.directory: [clean: True, exclude_pat: '{pattern}']}}"
        ));
        assert_eq!(cleaned(scratch.write("root/site/uploads/photo", "")), "uploads uploads/photo");
    }
}

#[test]
fn nothing_is_cleaned_while_a_whole_source_is_a_dangling_link() {
    let scratch = Scratch::with_main(
        "@ROOT@/site: {file.recurse: [source: ['salt://own', 'salt://common'], merge: True, clean: True]}",
    );
    scratch.write("states/common/a", "").write("root/site/from-own", "kept");
    symlink("unmounted", scratch.path("states/own")).unwrap();
    scratch.call(APPLY).exits(1).says("salt://own is a link that leads nowhere");
    assert_eq!(scratch.read("root/site/from-own"), "kept");
    std::fs::remove_file(scratch.path("states/own")).unwrap();
    assert_eq!(cleaned(&scratch), "a");
}

#[test]
fn nothing_destroys_its_own_source_or_target() {
    let scratch = Scratch::new();
    scratch.write("states/site/next/page", "{{ 1 }}");
    symlink("states/site", scratch.path("alias")).unwrap();
    for (line, cause) in [
        (
            "state.single file.recurse @BASE@/alias source=salt://site/next clean=True",
            "`clean` would remove it",
        ),
        ("cp.get_template salt://site/next/page @BASE@/alias/next/page", "would destroy it"),
        (
            "state.single file.symlink @BASE@/alias/next/page target=@BASE@/states/site/next/page force=True",
            "in a circle",
        ),
    ] {
        scratch.call(line).exits(1).says(cause);
        assert_eq!(scratch.read("states/site/next/page"), "{{ 1 }}");
    }
}
