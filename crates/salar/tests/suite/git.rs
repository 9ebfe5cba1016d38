//! `git.latest` and `git.cloned` keep every commit that no `force_` argument gives up.

use serde_json::{Value, json};

use crate::scratch::Scratch;

/// The repository `origin`, and a checkout of it in `root/copy`.
struct Pair(Scratch);

impl Pair {
    fn new() -> Self {
        let pair = Self(Scratch::new());
        pair.0.write(
            ".gitconfig",
            "[user]\nname=a\nemail=a@localhost\n[protocol \"file\"]\nallow=always\n",
        );
        pair.sh("git init -qb main origin; cd origin; commit one; git tag release; cd ..; git clone -q origin root/copy");
        pair
    }

    /// `commit WORD` commits on the branch, and `aside WORD` prints a new commit that is on none.
    fn sh(&self, script: &str) -> String {
        let tools = "commit() { git commit -q --allow-empty -m $1; }; aside() { git commit-tree -p HEAD -m $1 HEAD^{tree}; }";
        self.0.write("script", &format!("{tools}\n{script}"));
        self.0.finish(self.0.command("sh", "-e script")).exits(0).stdout.trim().into()
    }

    fn state(&self, function: &str, arguments: &str) -> Value {
        let state = format!(
            "s: {{git.{function}: [name: @BASE@/origin, target: @ROOT@/copy, {arguments}]}}"
        );
        self.0.write("states/main.sls", &state).call("state.apply main --out json").state("s")
    }

    /// The subjects of all the commits that a ref or `HEAD` leads to.
    fn commits(&self) -> String {
        self.sh("git -C root/copy log --all --format=%s | sort | xargs")
    }
}

#[test]
fn a_tag_that_alone_holds_a_commit_is_neither_deleted_nor_moved() {
    let pair = Pair::new();
    pair.sh("cd root/copy; git config fetch.prune true; git tag spare
        git tag fix $(aside fix); git tag twin fix; git tag -fam note release $(aside mine)
        cd ../../origin; commit two");
    let state = pair.state("latest", "");
    assert_eq!(state["changes"]["deleted_tags"], json!(["spare"]), "{state}");
    assert_eq!(pair.commits(), "fix mine one two");
    let again = pair.state("latest", "test: True");
    assert_eq!((&again["result"], &again["changes"]), (&json!(true), &json!({})));

    pair.sh("cd origin; commit three; git tag -f release");
    let state = pair.state("latest", "rev: release");
    assert!(state["comment"].as_str().unwrap().contains("has moved"), "{state}");
    assert_eq!(pair.commits(), "fix mine one two");
    assert_eq!(
        pair.state("latest", "force_reset: True")["changes"]["deleted_tags"],
        json!(["fix", "twin"])
    );
    assert_eq!(pair.commits(), "one three two");
}

#[test]
fn a_detached_head_is_not_left_with_its_commits() {
    let pair = Pair::new();
    pair.sh("cd root/copy; git checkout -q --detach; commit mine");
    for (function, upstream) in
        [("cloned", ":"), ("latest", ":"), ("latest", "cd origin; commit two")]
    {
        pair.sh(upstream);
        let state = pair.state(function, "branch: main");
        assert!(state["comment"].as_str().unwrap().contains("is on no branch"), "{state}");
        assert_eq!(pair.sh("git -C root/copy log -1 --format=%s"), "mine");
    }
    assert_eq!(pair.state("latest", "branch: main, force_checkout: True")["result"], true);
    assert_eq!(pair.commits(), "one two");
    pair.sh("git -C root/copy checkout -q release");
    assert_eq!(pair.state("cloned", "branch: main")["result"], true);
}

#[test]
fn a_commit_in_a_submodule_is_not_left_behind() {
    let pair = Pair::new();
    pair.sh(
        "git clone -q origin part; cd origin; git submodule -q add @BASE@/part part; commit two",
    );
    assert_eq!(pair.state("latest", "submodules: True")["result"], true);
    assert_eq!(pair.state("latest", "submodules: True")["result"], true);
    pair.sh("cd root/copy; git config submodule.part.ignore all; cd part; commit mine");
    let state = pair.state("latest", "submodules: True");
    assert!(state["comment"].as_str().unwrap().contains("the submodule part"), "{state}");
    assert_eq!(pair.sh("git -C root/copy/part log -1 --format=%s"), "mine");
}
