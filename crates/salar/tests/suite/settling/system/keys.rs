use serde_json::json;

use super::{SAMPLES, system_file};
use crate::scratch::Scratch;
use crate::settling::{Sample, pick, samples, settle, settle_in, some_of};

/// Each is the start of the next, as far as Base64 allows.
const KEYS: [&str; 2] = ["AAAAC3NzaC1lZDI1NTE5", "AAAAC3NzaC1lZDI1NTE5AAAA"];

fn with_keys(lines: Vec<String>) -> Vec<String> {
    lines.iter().map(|line| line.replace("OURS", KEYS[0]).replace("OTHER", KEYS[1])).collect()
}

fn has_key(line: &str, key: &str) -> bool {
    !line.starts_with('#') && line.split_ascii_whitespace().any(|word| word == key)
}

fn own_name() -> String {
    let host = salar_host::Host::new();
    host.user_by_id(host.uid()).unwrap().name.clone()
}

#[test]
fn a_key_is_granted_or_revoked_and_the_other_lines_stay() {
    let lines = [
        "ssh-ed25519 OURS east",
        "  from=\"10.0.0.1\"  ssh-ed25519\tOURS  east ",
        "from=\"10.0.0.2\" ssh-ed25519 OURS caf\u{e9}",
        "ssh-ed25519 OURS",
        "# ssh-ed25519 OURS off",
        "\tcommand=\"echo caf\u{e9}\" ssh-ed25519 OTHER  two  words ",
        "ssh-ed25519 OTHER",
        "not a key",
    ];
    let scratch = Scratch::new();
    let served = [
        &b"from=\"10.0.0.1\" ssh-ed25519 "[..],
        KEYS[0].as_bytes(),
        b" east\r\nfrom=\"10.0.0.3\" ssh-ed25519 ",
        KEYS[0].as_bytes(),
        b" s\xfcd",
    ];
    scratch.write_bytes("states/keys", &served.concat());
    let all = samples(SAMPLES * 2, |rng| {
        let state = pick(rng, &["ssh_auth.present", "ssh_auth.absent", "ssh_auth.manage"]);
        let options = pick(rng, &["", "from=\"10.0.0.1\" ", "no-pty "]);
        let line = format!("{options}ssh-ed25519 {} east", KEYS[0]);
        let mut arguments = json!({ "name": line, "user": own_name(), "config": "@FILE@" });
        let has_source = rng.u8(..3) == 0;
        if has_source {
            arguments["source"] = "salt://keys".into();
        }
        if state == "ssh_auth.manage" {
            arguments["ssh_keys"] = if has_source { json!([]) } else { json!([line]) };
        }
        let lines = with_keys(some_of(rng, &lines, 5));
        Sample { file: system_file(rng, lines), state, arguments }
    });
    for settled in settle_in(scratch, all) {
        let (sample, lines) = (&settled.sample, settled.lines());
        let ours = lines.iter().filter(|line| has_key(line, KEYS[0]));
        let ours: Vec<_> =
            ours.map(|line| line.split_ascii_whitespace().collect::<Vec<_>>().join(" ")).collect();
        let wanted = match (sample.state, sample.text("source")) {
            ("ssh_auth.absent", _) => Vec::new(),
            (_, "") => vec![sample.text("name").to_owned()],
            _ => with_keys(vec![
                "from=\"10.0.0.1\" ssh-ed25519 OURS east".into(),
                "from=\"10.0.0.3\" ssh-ed25519 OURS s\u{fc}d".into(),
            ]),
        };
        settled.check(wanted.iter().all(|line| ours.contains(line)), "each line is granted");
        let is_open = |line: &String| line.starts_with("ssh-");
        let may_stay = |line: &String| {
            sample.state == "ssh_auth.present" && (!is_open(line) || wanted.iter().any(is_open))
        };
        let is_right = |line| wanted.contains(line) || may_stay(line);
        settled.check(settled.succeeded() && ours.iter().all(is_right), "no more is granted");
        let is_exclusive = sample.state == "ssh_auth.manage";
        let has_other = lines.iter().any(|line| has_key(line, KEYS[1]));
        settled.check(!(is_exclusive && has_other), "other keys are revoked");
        settled
            .keeps_lines_but(|it| has_key(it, KEYS[0]) || (is_exclusive && has_key(it, KEYS[1])));
    }
}

#[test]
fn a_host_is_known_or_forgotten_and_the_other_hosts_stay_known() {
    let lines = [
        "web1 ssh-ed25519 OURS",
        "  web1\tssh-ed25519  OTHER caf\u{e9}",
        "web1 ssh-rsa OTHER",
        "db,web1 ssh-ed25519 OTHER shared",
        "web* ssh-ed25519 OTHER wildcard",
        "web10 ssh-ed25519 OURS caf\u{e9}",
        "[web1]:2222 ssh-ed25519 OURS",
        "@revoked web1 ssh-rsa OURS",
        "# web1 ssh-ed25519 OURS",
    ];
    let all = samples(SAMPLES, |rng| {
        let mut arguments = json!({ "name": "web1", "config": "@FILE@" });
        let state = pick(rng, &["ssh_known_hosts.present", "ssh_known_hosts.absent"]);
        if state == "ssh_known_hosts.present" {
            arguments["key"] = KEYS[0].into();
            arguments["enc"] = "ssh-ed25519".into();
            arguments["hash_known_hosts"] = rng.bool().into();
        }
        let lines = with_keys(some_of(rng, &lines, 5));
        Sample { file: system_file(rng, lines), state, arguments }
    });
    for settled in settle(all) {
        let hosts =
            |line: &str| line.split_ascii_whitespace().next().unwrap_or_default().to_owned();
        let is_ours = |line: &str| {
            ["web1", "db,web1", "web*"].contains(&&*hosts(line)) || line.starts_with("|1|")
        };
        let (before, after) = (&settled.sample.file.lines, settled.lines());
        let is_wanted = settled.sample.state == "ssh_known_hosts.present";
        let is_known = after.iter().any(|it| is_ours(it) && (!is_wanted || has_key(it, KEYS[0])));
        settled.check(settled.succeeded() && is_known == is_wanted, "the host is as asked");
        for (start, end) in [("db", "shared"), ("web*", "wildcard")] {
            let count = |lines: &[String]| {
                lines.iter().filter(|line| line.starts_with(start) && line.ends_with(end)).count()
            };
            settled.check(count(before) == count(&after), "a host on the same line stays known");
        }
        settled
            .keeps_lines_but(|line| is_ours(line) || ["db", "web*,!web1"].contains(&&*hosts(line)));
    }
}
