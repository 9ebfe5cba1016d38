use serde_json::json;

use super::{SAMPLES, system_file};
use crate::settling::{Sample, samples, settle, some_of};

/// The kernel has this value already, so only the file changes.
#[test]
fn a_parameter_is_set_for_the_next_boot_and_the_other_lines_stay() {
    let lines = [
        "kernel.ostype=Linux",
        "  kernel.ostype\t=  Other ",
        "kernel/ostype = Other",
        "-kernel.ostype = Other",
        "kernel.ostypes = Other",
        "; kernel.ostype = caf\u{e9}",
        "vm.swappiness=1",
    ];
    let all = samples(SAMPLES, |rng| {
        let arguments = json!({ "name": "kernel.ostype", "value": "Linux", "config": "@FILE@" });
        let lines = some_of(rng, &lines, 5);
        Sample { file: system_file(rng, lines), state: "sysctl.present", arguments }
    });
    for settled in settle(all) {
        let is_ours = |line: &str| {
            !line.starts_with(';') && line.split('=').next().unwrap().trim().ends_with("ostype")
        };
        let last = settled.lines().into_iter().rfind(|line| is_ours(line));
        settled.check(last.is_some_and(|line| line.ends_with("Linux")), "the last line is right");
        settled.keeps_lines_but(is_ours);
    }
}
