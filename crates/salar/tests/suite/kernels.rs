//! Disks and SELinux, in an emulated machine with a kernel of its own.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::lab::is_offered;
use crate::scratch::{SALAR, Scratch, repository};

/// What each run of states returned, and what the script's own commands printed.
struct Transcript(String);

impl Transcript {
    /// Runs a script in which `apply SLS [ARGUMENT]` runs salar.
    fn of(scratch: &Scratch, script: &str) -> Self {
        fs::copy(SALAR, scratch.path("states/salar")).unwrap();
        let apply = r#"apply() { salar call --local --file-root /case --out json state.apply "$@" | tr -d '\n'; echo; }"#;
        scratch.write("states/run", &format!("{apply}\n{script}"));
        let mut machine = Command::new(repository().join("dev/lab"));
        let ran = machine.arg("machine").arg(scratch.path("states")).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        Self(String::from_utf8(ran.stdout).unwrap())
    }

    /// Gives a letter for each state of each run: pending, changed, right or failed.
    fn outcomes(&self) -> Vec<String> {
        let letter = |state: &Value| match state["result"].as_bool() {
            None => 'p',
            Some(false) => 'f',
            Some(true) if state["changes"] == json!({}) => 'r',
            Some(true) => 'c',
        };
        let runs = self.0.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let letters = |run: Value| {
            let states = run["local"].as_object().unwrap_or_else(|| panic!("{run}"));
            let mut states: Vec<_> = states.values().collect();
            states.sort_by_key(|state| state["__run_num__"].as_u64());
            states.into_iter().map(letter).collect()
        };
        runs.filter(Value::is_object).map(letters).collect()
    }

    #[track_caller]
    fn shows(&self, outcomes: &[&str], texts: &[&str]) {
        assert_eq!(self.outcomes(), outcomes, "{}", self.0);
        for text in texts {
            assert!(self.0.contains(text), "{text:?} is not in:\n{}", self.0);
        }
    }
}

#[test]
#[ignore = "dev/test full runs it"]
fn volumes_are_made_grown_and_removed_but_data_is_never_overwritten() {
    let Some(scratch) = is_offered().then(Scratch::new) else { return };
    let made = "
/dev/nvme0n3: lvm.pv_present
data: {lvm.vg_present: [devices: /dev/nvme0n3]}
shop: {lvm.lv_present: [vgname: data, size: {{ pillar.get('size', '40M') }}, resizefs: True]}
/dev/data/shop: {blockdev.formatted: [fs_type: ext4]}
/dev/nvme0n4: {blockdev.tuned: [read-ahead: 1024]}";
    let refused = "
smaller: {lvm.lv_present: [name: shop, vgname: data, size: 8M]}
other: {blockdev.formatted: [name: /dev/data/shop, fs_type: ext2]}
used: {lvm.pv_present: [name: /dev/nvme0n4]}";
    let gone = "
shop: {lvm.lv_absent: [vgname: data]}
data: lvm.vg_absent
/dev/nvme0n3: lvm.pv_absent";
    let facts = "
{% set pv = salt.lvm.pvdisplay('/dev/nvme0n3')['/dev/nvme0n3']['Volume Group Name'] %}
{% set count = salt.lvm.vgdisplay('data').data['Current Logical Volumes'] %}
{{ pv }} has {{ count }} in {{ salt.lvm.lvdisplay() | first }}: test.nop";
    for (name, tree) in [("made", made), ("refused", refused), ("gone", gone), ("facts", facts)] {
        scratch.write(&format!("states/{name}.sls"), tree);
    }
    let script = r#"apply made test=True; apply made; apply made
mount /dev/data/shop /mnt; echo precious >/mnt/it; umount /mnt; mkfs.ext4 -q /dev/nvme0n4
apply made 'pillar={size: 80M}'; apply refused; apply facts
mount /dev/data/shop /mnt; echo "$(cat /mnt/it) in $(blockdev --getsize64 /dev/data/shop), ahead $(blockdev --getra /dev/nvme0n4)"; umount /mnt
apply gone test=True; apply gone; apply gone; echo "left: $(pvs --noheadings | wc -l)""#;
    Transcript::of(&scratch, script).shows(
        &["ppppp", "ccccc", "rrrrr", "rrcrr", "fff", "r", "ppp", "ccc", "rrr"],
        &["precious in 83886080, ahead 1024", "data has 1 in /dev/data/shop", "left: 0"],
    );
}

#[test]
#[ignore = "dev/test full runs it"]
fn selinux_s_switches_and_labels_are_set_in_a_running_kernel() {
    let tree = "
httpd_can_network_connect: {selinux.boolean: [value: True]}
/var/www/site: {selinux.fcontext_policy_applied: [recursive: True]}
permissive: selinux.mode";
    let Some(scratch) = is_offered().then(|| Scratch::with_main(tree)) else {
        return;
    };
    let facts = "
{% do salt.file.set_selinux_context('/var/www/site', type='etc_t') %}
{% set set = salt.file.get_selinux_context('/var/www/site').split(':')[2] %}
{% do salt.file.restorecon('/var/www/site') %}
{{ salt.selinux.getenforce() }} {{ salt.selinux.getconfig() }} {{ set }} {{ salt.selinux.list_semod().apache.Enabled }}: test.nop";
    scratch.write("states/facts.sls", facts);
    let script = "mkdir -p /var/www/site; mount -t selinuxfs none /sys/fs/selinux; load_policy
apply main test=True; apply main; apply main; apply facts; getsebool httpd_can_network_connect; ls -dZ /var/www/site";
    Transcript::of(&scratch, script).shows(
        &["ppr", "ccr", "rrr", "r"],
        &[
            "connect --> on",
            "httpd_sys_content_t:s0 /var/www/site",
            "Permissive Permissive etc_t True",
        ],
    );
}
