//! The manual's own commands and links.

use std::path::Path;

use crate::scratch::{SALAR, Scratch, repository};

/// The blocks of shell commands on a page.
pub fn commands_of(page: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository().join("docs").join(page)).unwrap();
    text.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0.into()).collect()
}

#[test]
fn the_first_tree_does_what_its_comments_say() {
    let (scratch, blocks) = (Scratch::new(), commands_of("getting-started.md"));
    scratch.write("script", &format!("cd root\n{}", blocks[0]));
    scratch.finish(scratch.command("sh", "-e script")).exits(0);
    for (line, expected) in blocks[1].lines().map(|line| line.split_once(" # ").unwrap()) {
        let mut command = scratch.command(SALAR, line.strip_prefix("salar ").unwrap());
        command.current_dir(scratch.path("root"));
        scratch.finish(command).exits(0).says(expected);
    }
    assert_eq!(scratch.read("root/motd"), "This Linux machine belongs to operations.\n");
}

#[test]
fn cargo_run_knows_which_program_the_readme_means() {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    let said = cargo.current_dir(repository()).output().unwrap().stdout;
    let workspace: serde_json::Value = serde_json::from_slice(&said).unwrap();
    let packages = workspace["packages"].as_array().unwrap().iter();
    let defaults: Vec<_> = packages.filter_map(|it| it["default_run"].as_str()).collect();
    assert_eq!(defaults, ["salar"]);
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = std::fs::read_to_string(page).unwrap().to_lowercase();
    let mut headings = text.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
    let dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
    headings.any(|(_, title)| title.replace(dropped, "").replace(' ', "-") == anchor)
}

#[test]
fn every_link_leads_somewhere() {
    let docs = std::fs::read_dir(repository().join("docs")).unwrap().map(|it| it.unwrap().path());
    let mut broken = Vec::new();
    for page in docs
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .chain([repository().join("README.md")])
    {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(anchor.is_empty() || has_heading(&target, anchor)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
