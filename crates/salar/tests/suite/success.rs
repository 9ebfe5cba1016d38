//! A state succeeds only when the machine is as it says: services, mounts, crontabs and accounts.

use serde_json::{Value, json};

use crate::twin::Twin;

const CASE: &str = r#"
-- unit (755) --
#!/bin/sh
printf '%b\n' "$2" >/lib/systemd/system/$1
-- units.sh --
sleeps='[Service]\nExecStart=sleep 1h\n[Install]'
for name in real brief masked hidden; do ./unit $name.service "$sleeps\nWantedBy=multi-user.target"; done
./unit asked.service "$sleeps\nAlso=asked.socket"
./unit asked.socket '[Socket]\nListenStream=/run/asked\n[Install]\nWantedBy=sockets.target'
./unit paused.service '[Service]\nExecStart=false\nRestart=always\nRestartSec=1h'
./unit mute.service '[Service]\nType=notify\nExecStart=sleep 1h\nTimeoutStartSec=1h'
./unit mended.service '[Service]\nExecStart=sh -c "test -e /run/mended && exec sleep 1h"\nRestart=always\nRestartSec=1h'
./unit loops.service '[Unit]\nStartLimitIntervalSec=0\n[Service]\nExecStart=sh -c "sleep 0.2; exit 1"\nRestart=always\nRestartSec=0'
ln -s /lib/systemd/system/real.service /etc/systemd/system/other-name.service
systemctl -q enable asked.socket masked
systemctl -q enable --runtime brief
systemctl -q mask --runtime masked hidden
systemctl start --no-block paused mute mended loops
until [ "$(systemctl show -P SubState paused mended | grep -c auto-restart)" = 2 ] && [ "$(systemctl show -P NRestarts loops)" != 0 ]; do sleep 0.1; done
-- states/twice.sls --
first:
  cron.present: [name: worker, user: daemon]
second:
  cron.present: [name: worker, user: daemon, identifier: second]
-- states/answers --
demo demo/long string one\
two
"#;

/// One container serves them all, because starting it is most of the cost.
#[test]
fn on_a_real_machine() {
    let Some(twin) = Twin::start(CASE) else { return };
    twin.run("sh -e units.sh").exits(0);
    a_unit_between_two_starts_is_neither_running_nor_dead(&twin);
    the_next_boot_does_as_enabled_and_disabled_say(&twin);
    a_service_is_enabled_where_systemd_is_not_running(&twin);
    a_dropped_mount_option_is_no_longer_in_force(&twin);
    an_option_that_the_kernel_spells_otherwise_is_followed(&twin);
    a_bind_mount_keeps_what_its_source_gives_it(&twin);
    no_mount_is_left_below_the_one_that_is_unmounted(&twin);
    a_job_that_is_to_go_is_gone(&twin);
    a_job_that_gets_a_name_runs_once(&twin);
    plain_text_never_reaches_the_shadow_file(&twin);
    a_later_home_has_the_mode_that_useradd_gives(&twin);
    a_purge_spares_the_home_of_another_user(&twin);
    system_files_keep_their_latin_1_bytes(&twin);
    an_alias_that_the_mail_server_refuses_is_not_kept(&twin);
    answers_settle_however_they_are_written(&twin);
}

fn single(twin: &Twin, arguments: &str) -> Value {
    let report = twin.call(&format!("state.single {arguments}")).returned();
    report.as_object().and_then(|all| all.values().next()).unwrap().clone()
}

/// Applies a state that has work to do, and sees that the next run has none.
#[track_caller]
fn settle(twin: &Twin, arguments: &str) {
    let first = single(twin, arguments);
    assert!(first["result"] == true && first["changes"] != json!({}), "{arguments}: {first}");
    let second = single(twin, &format!("{arguments} test=True"));
    assert_eq!(second["result"], true, "{arguments}: {second}");
}

#[track_caller]
fn refuse(twin: &Twin, arguments: &str, reason: &str) {
    let state = single(twin, arguments);
    assert!(state["result"] == false && state["comment"].to_string().contains(reason), "{state}");
}

fn a_unit_between_two_starts_is_neither_running_nor_dead(twin: &Twin) {
    refuse(twin, "service.running paused", "is not running");
    refuse(twin, "service.running loops", "is not running");
    twin.run("touch /run/mended").exits(0);
    settle(twin, "service.running mended");
    for name in ["paused", "mute", "loops"] {
        settle(twin, &format!("service.dead {name}"));
    }
    let states = twin.run("systemctl is-active mended paused mute loops").stdout;
    assert_eq!(states.replace("failed", "inactive"), "active\ninactive\ninactive\ninactive\n");
}

fn the_next_boot_does_as_enabled_and_disabled_say(twin: &Twin) {
    let is_linked = |place: &str, unit: &str| {
        twin.run(&format!("test -L /{place}/systemd/system/*.wants/{unit}")).status == Some(0)
    };
    let enabled = |name: &str| twin.call(&format!("service.enabled {name}")).returned();

    assert_eq!([enabled("other-name"), enabled("brief"), enabled("asked")], [false, false, true]);
    settle(twin, "service.running other-name enable=True");
    assert!(is_linked("etc", "real.service"));
    settle(twin, "service.running other-name enable=False");
    assert!(!is_linked("etc", "real.service"));
    twin.call("service.enable other-name").exits(0);
    assert!(is_linked("etc", "real.service"));

    settle(twin, "service.enabled brief");
    assert!(is_linked("etc", "brief.service"));
    settle(twin, "service.disabled brief");
    assert!(!is_linked("etc", "brief.service") && !is_linked("run", "brief.service"));

    settle(twin, "service.disabled asked");
    assert!(!is_linked("etc", "asked.socket"));
    settle(twin, "service.enabled asked");
    assert!(is_linked("etc", "asked.socket"));

    settle(twin, "service.dead masked enable=False");
    assert!(!is_linked("etc", "masked.service"));
    settle(twin, "service.unmasked hidden");
    assert_eq!(twin.run("systemctl is-enabled masked hidden").stdout, "masked-runtime\ndisabled\n");
}

fn a_service_is_enabled_where_systemd_is_not_running(twin: &Twin) {
    let offline = |arguments: &str| {
        let call = format!("salar call -c conf --local --out=json state.single {arguments}");
        let script = format!("mount -t tmpfs none /run; SYSTEMD_OFFLINE=1 {call}");
        let report = twin.run(&format!("unshare -m sh -ec '{script}'")).returned();
        let state = report.as_object().and_then(|all| all.values().next()).unwrap();
        (state["result"].clone(), state["changes"].clone())
    };
    let (unchanged, changed) = ((json!(true), json!({})), (json!(true), json!({ "cron": true })));
    for (state, word) in
        [("dead cron enable=False", "disabled"), ("running cron enable=True", "enabled")]
    {
        assert_eq!(offline(&format!("service.{state} test=True")).0, json!(null));
        assert_eq!(offline(&format!("service.{state}")), changed);
        assert_eq!(offline(&format!("service.{state}")), unchanged);
        twin.run("systemctl is-enabled cron").says(word);
    }
    assert_eq!(offline("service.running unknown enable=True"), unchanged);
}

fn a_purge_spares_the_home_of_another_user(twin: &Twin) {
    twin.run(
        "useradd -m owner; useradd -M -d /home/owner/ guest; useradd -m outer
         useradd -m -d /home/outer/inner inner",
    )
    .exits(0);
    settle(twin, "user.absent guest purge=True force=True");
    twin.call("user.delete outer remove=True force=True").exits(0);
    twin.run("! id outer && ls /home/owner/.profile /home/outer/inner/.profile").exits(0);
    settle(twin, "user.absent owner purge=True");
    twin.run("test -e /home/owner").exits(1);
}

fn an_option_that_the_kernel_spells_otherwise_is_followed(twin: &Twin) {
    let listed = |point: &str| twin.run(&format!("findmnt -no OPTIONS {point}"));
    for persist in [true, false] {
        let point = format!("/m/share-{persist}");
        let state =
            format!("mount.mounted {point} device=tmpfs fstype=tmpfs mkmnt=True persist={persist}");
        let mut seen = Vec::new();
        for options in ["size=1m", "size=10%", "size=20%", "size=20%,nosymfollow"] {
            settle(twin, &format!("{state} opts={options}"));
            let now = listed(&point).stdout;
            assert!(!seen.contains(&now), "{options}: {now}");
            seen.push(now);
        }
        settle(twin, &format!("{state} opts=size=20%"));
        assert_eq!(listed(&point).stdout, seen[2]);
    }
    settle(twin, "mount.mounted /m/proc device=proc fstype=proc mkmnt=True opts=hidepid=2");
    listed("/m/proc").says("hidepid");
    settle(twin, "mount.mounted /m/proc device=proc fstype=proc");
    listed("/m/proc").never_says("hidepid");
}

fn options_at(twin: &Twin, point: &str) -> String {
    twin.run(&format!("findmnt -no VFS-OPTIONS {point}")).stdout.trim().into()
}

fn a_dropped_mount_option_is_no_longer_in_force(twin: &Twin) {
    for (point, persist) in [("/m/listed", true), ("/m/unlisted", false)] {
        let state = |options: &str| {
            let rest = format!("device=tmpfs fstype=tmpfs mkmnt=True persist={persist}");
            format!("mount.mounted {point} {rest} opts={options}")
        };
        settle(twin, &state("ro,noexec,noatime,size=1m,mode=700"));
        settle(twin, &state("noexec,size=1m,mode=700"));
        assert_eq!(options_at(twin, point), "rw,noexec,relatime");
        settle(twin, &state("strictatime,mode=700"));
        assert_eq!(options_at(twin, point), "rw");
        twin.run(&format!("head -c 2M /dev/zero >{point}/large")).exits(0);
        for options in ["mode=755", "defaults", "defaults"] {
            refuse(twin, &state(options), "did not change mode=");
        }
    }
}

fn a_bind_mount_keeps_what_its_source_gives_it(twin: &Twin) {
    twin.run(
        "mkdir /m/source; mount -t tmpfs -o nosuid,size=1m tmpfs /m/source; mkdir /m/source/sub",
    )
    .exits(0);
    let state = |options: &str| {
        format!("mount.mounted /m/bound device=/m/source/sub fstype=none mkmnt=True opts={options}")
    };
    settle(twin, &state("bind"));
    settle(twin, &state("bind,ro,noexec"));
    settle(twin, &state("bind,noexec"));
    assert_eq!(options_at(twin, "/m/bound"), "rw,nosuid,noexec,relatime");
    twin.run("grep /m/bound /etc/fstab").says("\tbind,noexec\t");
    // Salt's second run leaves the line like this.
    twin.run("sed -i s/bind,noexec/bind,noexec,nosuid,relatime,rw,size=1024k/ /etc/fstab").exits(0);
    assert_eq!(single(twin, &state("bind,noexec"))["changes"], json!({}));
}

fn no_mount_is_left_below_the_one_that_is_unmounted(twin: &Twin) {
    twin.run("mkdir /m/stack; mount -t tmpfs lower /m/stack; mount -t tmpfs upper /m/stack")
        .exits(0);
    settle(twin, "mount.unmounted /m/stack");
    twin.run("findmnt /m/stack").exits(1);
}

fn a_job_that_is_to_go_is_gone(twin: &Twin) {
    let marker = "# Lines below here are managed by Salt, do not edit";
    let table = format!(
        "# mine\n1 1 * * * early\n{marker}\n# SALT_CRON_IDENTIFIER:boot\n@reboot start\n\
         2 2 * * * twice\n3 3 * * * twice\n# SALT_CRON_IDENTIFIER:kept\n4 4 * * * named\n"
    );
    twin.run(&format!("printf '{table}' | crontab -")).exits(0);
    for job in ["early", "anything identifier=boot", "twice"] {
        settle(twin, &format!("cron.absent {job}"));
    }
    refuse(twin, "cron.absent named", "the job `kept` has this command");
    assert_eq!(single(twin, "cron.absent named identifier=other")["result"], true);
    let left = format!("# mine\n{marker}\n# SALT_CRON_IDENTIFIER:kept\n4 4 * * * named\n");
    assert_eq!(twin.run("crontab -l").stdout, left);
}

fn a_job_that_gets_a_name_runs_once(twin: &Twin) {
    let jobs = |user: &str| twin.run(&format!("crontab -u {user} -l | sed 1d")).stdout;
    settle(twin, "cron.present sweep user=nobody hour=2 comment=Old");
    settle(twin, "cron.present sweep user=nobody hour=2 identifier=nightly");
    assert_eq!(jobs("nobody"), "# Old SALT_CRON_IDENTIFIER:nightly\n* 2 * * * sweep\n");
    // Two states are two jobs.
    twin.call("state.apply twice").exits(0);
    assert_eq!(jobs("daemon").matches("* * * * * worker").count(), 2);
}

fn plain_text_never_reaches_the_shadow_file(twin: &Twin) {
    twin.run("useradd ann").exits(0);
    let before = twin.run("cat /etc/passwd /etc/shadow").stdout;
    for plain in ["opensesame", "!opensesame", "$open$sesame", "opensesame123"] {
        for call in [
            format!("state.single user.present ann 'password={plain}'"),
            format!("state.single user.present newcomer 'password={plain}'"),
            format!("shadow.set_password ann '{plain}'"),
        ] {
            let ran = twin.call(&call);
            assert_ne!(ran.says("hash_password").never_says("sesame").status, Some(0));
        }
    }
    assert_eq!(twin.run("cat /etc/passwd /etc/shadow").stdout, before);
    for hash in ["*", "!!", "*LK*", "abJnggxhB/yWI", "!$y$j9T$salt$digest"] {
        settle(twin, &format!("user.present ann 'password=\"{hash}\"'"));
        twin.run("cat /etc/shadow").says(&format!("ann:{hash}:"));
    }
}

fn a_later_home_has_the_mode_that_useradd_gives(twin: &Twin) {
    for (name, setting, mode) in [("bea", "UMASK 027", "750"), ("cy", "HOME_MODE 0710", "710")] {
        twin.run(&format!(
            "echo {setting} >>/etc/login.defs; useradd -M {name}; useradd -m {name}2"
        ))
        .exits(0);
        settle(twin, &format!("user.present {name}"));
        let modes = twin.run(&format!("stat -c %a /home/{name} /home/{name}2")).stdout;
        assert_eq!(modes, format!("{mode}\n{mode}\n"));
    }
}

fn system_files_keep_their_latin_1_bytes(twin: &Twin) {
    twin.run(
        r#"printf '# caf\351\n' | tee -a /etc/locale.gen /etc/modules-load.d/salt_managed.conf | crontab -u games -
           echo dummy >>/etc/modules-load.d/salt_managed.conf
           printf '#!/bin/sh\necho Module\n' >/usr/local/sbin/lsmod; chmod +x /usr/local/sbin/lsmod
           useradd -c "$(printf 'caf\351,1')" dee
           iptables -A FORWARD -m comment --comment "$(printf 'caf\351')""#,
    )
    .exits(0);
    settle(twin, "locale.present 'en_NZ ISO-8859-1'");
    settle(twin, "kmod.absent dummy persist=True");
    settle(twin, "cron.present job user=games");
    settle(twin, "user.present dee roomnumber=2");
    twin.call("iptables.save /run/rules").exits(0);
    let files = "/etc/locale.gen /etc/modules-load.d/salt_managed.conf \
                 /var/spool/cron/crontabs/games /etc/passwd /run/rules";
    assert_eq!(twin.run(&format!(r#"LC_ALL=C grep -L "$(printf 'caf\351')" {files}"#)).stdout, "");
}

fn an_alias_that_the_mail_server_refuses_is_not_kept(twin: &Twin) {
    twin.run("echo 'www: root' >/etc/aliases; ln -s /bin/false /usr/local/bin/newaliases").exits(0);
    refuse(twin, "alias.present www target=ann", "`newaliases` failed");
    assert_eq!(twin.run("cat /etc/aliases").stdout, "www: root\n");
}

fn answers_settle_however_they_are_written(twin: &Twin) {
    settle(twin, "debconf.set tzdata 'data={tzdata/Areas: {type: string, value: Asia}}'");
    let from_file = "debconf.set_file x source=salt://answers";
    assert_eq!(single(twin, from_file)["result"], true);
    assert_eq!(single(twin, &format!("{from_file} test=True"))["result"], true);
}
