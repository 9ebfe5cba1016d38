//! Files as people really save them give the clean file's result, or a message that names the cause.

use crate::scratch::{CONFIGURATION, Ran, SALAR, Scratch};

/// Written into every file, and expected in every result.
const WORD: &str = "@WORD@";

struct Kind {
    path: &'static str,
    text: String,
    /// The command that shows what was read.
    line: &'static str,
}

fn kinds() -> Vec<Kind> {
    let (states, ssh) = ("call -c conf state.show_highstate", "ssh -c conf web1 -r true");
    let site = format!("site:\n  town: {WORD}\n");
    let user = format!("roster_defaults:\n  user: {WORD}\n");
    let state = |id| format!("{id}:\n  test.nop:\n    - name: {WORD}\n");
    let pillar = format!("#!yaml\nraw: '{{{{ x }}}}'\n{site}");
    let kinds = [
        ("states/main.sls", format!("#!yaml\n{}    - raw: '{{{{ x }}}}'\n", state("a")), states),
        ("states/part.sls", state("b"), states),
        ("states/data.yaml", site.clone(), states),
        ("states/top.sls", format!("base:\n  '* not {WORD}':\n    - main\n"), states),
        ("pillar/app.sls", pillar, "call -c conf pillar.items unmask=True"),
        ("conf/roster", format!("web1:\n  host: 127.0.0.1\n  user: {WORD}\n"), ssh),
        ("conf/master", format!("root_dir: @BASE@/var\n{user}"), ssh),
        ("conf/master.d/more.conf", user, ssh),
        ("conf/minion", format!("{CONFIGURATION}{site}"), "call -c conf config.get site"),
        ("conf/minion.d/more.conf", site.clone(), "call -c conf config.get site"),
        ("conf/grains", site.replace("site", "place"), "call -c conf grains.get place"),
    ];
    kinds.map(|(path, text, line)| Kind { path, text, line }).into()
}

impl Kind {
    fn read(&self, word: &str, save: impl Fn(&str) -> Vec<u8>) -> Ran {
        let scratch = Scratch::with_main(
            "{% import_yaml 'data.yaml' as data %}\nc: {test.nop: [{{ data }}]}\n{% include 'part.sls' %}",
        );
        scratch
            .write("states/top.sls", "base: {'*': [main]}")
            .write("states/data.yaml", "a: 1")
            .write("states/part.sls", "")
            .write("pillar/top.sls", "base: {'*': [app]}")
            .write("pillar/app.sls", "")
            .write("conf/master", "root_dir: @BASE@/var")
            .write("conf/roster", "web1: 127.0.0.1")
            .write_bytes(self.path, &save(&scratch.expand(&self.text.replace(WORD, word))));
        // In place of a login, the arguments for it are printed.
        std::os::unix::fs::symlink("/bin/echo", scratch.path("var/ssh")).unwrap();
        let mut command = scratch.command(SALAR, self.line);
        command.env("PATH", scratch.expand("@BASE@/var:/usr/bin:/bin"));
        scratch.finish(command)
    }
}

fn reads_the_same(word: &str, save: fn(&str) -> String) {
    for kind in kinds() {
        let clean = kind.read("Oslo", |text| text.into());
        assert!(clean.exits(0).stdout.contains("Oslo") || kind.path == "states/top.sls");
        let saved = kind.read(word, |text| save(text).into());
        assert_eq!(saved.exits(0).stdout, clean.stdout.replace("Oslo", word), "{}", kind.path);
    }
}

fn is_refused(cause: &str, save: fn(&str) -> Vec<u8>) {
    for kind in kinds() {
        let name = kind.path.trim_start_matches("states/");
        kind.read("Oslo", save).exits(1).says(cause).says(&format!("{name}:"));
    }
}

#[test]
fn crlf() {
    reads_the_same("Oslo", |text| text.replace('\n', "\r\n"));
}

#[test]
fn a_byte_order_mark() {
    reads_the_same("Oslo", |text| format!("\u{feff}{text}"));
}

#[test]
fn no_final_newline() {
    reads_the_same("Oslo", |text| text.trim_end().into());
}

#[test]
fn other_scripts() {
    reads_the_same("Київ-東京-القاهرة", str::to_owned);
}

#[test]
fn tabs() {
    reads_the_same("Oslo", |text| text.replace(": ", ":\t"));
    is_refused("not tabs", |text| text.replace("\n  ", "\n\t").into());
}

#[test]
fn utf_16() {
    is_refused("UTF-16", |text| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    });
    is_refused("UTF-16", |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect());
}

#[test]
fn latin_1() {
    for kind in kinds() {
        let above = kind.read("Oslo", |text| [b"\n# caf\xe9\n", text.as_bytes()].concat());
        let below = kind.read("Oslo", |text| [text.as_bytes(), b"# caf\xe9\n"].concat());
        // States edit the grains file, and no comment blocks a state.
        if kind.path == "conf/grains" {
            above.exits(0).says("Oslo");
            below.exits(0).says("Oslo");
            continue;
        }
        let name = kind.path.trim_start_matches("states/");
        above.exits(1).says(&format!("{name}:2:6"));
        below.exits(1).says("0xe9 is not UTF-8").says(&format!("{name}:"));
    }
}
