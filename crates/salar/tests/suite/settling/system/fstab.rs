use serde_json::json;

use super::{SAMPLES, fields, system_file};
use crate::settling::{Sample, pick, samples, settle, some_of};

const LINES: [&str; 10] = [
    "/dev/sdx1 /no/data ext4 defaults 0 0",
    "  /dev/sdx1\t/no/data/   ext4  noatime  0 2  # caf\u{e9}",
    "LABEL=data /no/data ext4",
    "/dev/sdx1 /no/data2 ext4 defaults 0 0",
    "/dev/sdx10 /no/data/below ext4 defaults",
    "#/dev/sdx1 /no/data ext4 defaults 0 0",
    "/dev/sdx2 /no/a\\040b xfs defaults 0 0",
    "/dev/sdx3 /no/caf\u{e9} xfs defaults 0 0",
    "/swapfile none swap sw,pri=5 0 0",
    "broken",
];

#[test]
fn a_mount_point_has_one_line_and_the_others_stay() {
    let all = samples(SAMPLES * 2, |rng| {
        let (device, point) =
            (pick(rng, &["/dev/sdx1", "LABEL=data"]), pick(rng, &["/no/data", "/no/a b"]));
        let options = pick(rng, &["defaults", "noatime"]);
        let choices = [
            (
                "mount.mounted",
                json!({ "name": point, "device": device, "fstype": "ext4", "opts": options, "mount": false }),
            ),
            (
                "mount.fstab_present",
                json!({ "name": device, "fs_file": point, "fs_vfstype": "ext4", "fs_mntops": options, "mount": false }),
            ),
            ("mount.fstab_absent", json!({ "name": device, "fs_file": point })),
            ("mount.unmounted", json!({ "name": point, "persist": true })),
        ];
        let (state, mut arguments) = rng.choice(choices).unwrap();
        arguments["config"] = "@FILE@".into();
        let lines = some_of(rng, &LINES, 7);
        Sample { file: system_file(rng, lines), state, arguments }
    });
    for settled in settle(all) {
        let sample = &settled.sample;
        let (device, point) = match sample.text("fs_file") {
            "" => (sample.text("device"), sample.text("name")),
            point => (sample.text("name"), point),
        };
        let is_concerned = |line: &str| {
            let [old_device, old_point, _, ..] = fields(line)[..] else { return false };
            old_point.trim_end_matches('/') == point.replace(' ', "\\040")
                && (sample.state != "mount.fstab_absent" || old_device == device)
        };
        let left: Vec<_> = settled.lines().into_iter().filter(|line| is_concerned(line)).collect();
        let is_wanted = ["mount.mounted", "mount.fstab_present"].contains(&sample.state);
        settled.check(settled.succeeded() && left.is_empty() != is_wanted, "the table is as asked");
        settled.check(left.iter().all(|line| fields(line)[0] == device), "no other device is left");
        settled.keeps_lines_but(is_concerned);
    }
}
