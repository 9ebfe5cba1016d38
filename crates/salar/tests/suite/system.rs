//! Accounts, keys, mounts and settings, where there is no record of Salt's to compare with.

use serde_json::json;

use crate::twin::Twin;

const CASE: &str = r#"
-- spy (755) --
#!/bin/sh
echo "${0##*/} $*" >>/case/arguments
exec "$(PATH=/usr/sbin:/usr/bin command -v "${0##*/}")" "$@"
-- mount.cifs (755) --
#!/bin/sh
echo "mount.cifs $*" >>/case/arguments
echo "$PASSWD" >/case/received
mount -t tmpfs "$1" "$2"
-- states/hostile.sls --
{% set key = 'AAAAC3NzaC1lZDI1NTE5AAAAI' ~ 'A' * 43 %}
{% set line = 'x\npwned' %}
{% set sound = {
  'user.present': {'name': 'ann', 'shell': '/bin/sh', 'home': '/h', 'fullname': 'A', 'groups': 'adm', 'gid': 'adm', 'password': '$6$a$b'},
  'group.present': {'name': 'crew', 'members': 'root'},
  'cron.present': {'name': 'job', 'user': 'root', 'minute': 1, 'identifier': 'i', 'special': '@daily'},
  'cron.env_present': {'name': 'A', 'value': 'b'},
  'ssh_auth.present': {'name': key, 'user': 'root', 'enc': 'ssh-ed25519', 'comment': 'c', 'options': 'no-pty'},
  'ssh_known_hosts.present': {'name': 'host', 'key': key, 'enc': 'ssh-ed25519'},
  'host.present': {'name': 'host', 'ip': '10.0.0.1', 'comment': 'c'},
  'host.only': {'name': '10.0.0.2', 'hostnames': 'other'},
  'alias.present': {'name': 'www', 'target': 'root'},
  'sysctl.present': {'name': 'net.ipv4.ip_default_ttl', 'value': 33},
  'timezone.system': {'name': 'Asia/Tokyo'},
  'locale.system': {'name': 'C.UTF-8'},
  'acl.present': {'name': '/case/spy', 'acl_type': 'user', 'acl_name': 'nobody', 'perms': 'r'},
  'mount.mounted': {'name': '/mnt', 'device': 'tmpfs', 'fstype': 'tmpfs', 'opts': 'ro'},
} %}
{% set odd = [
  ('user.present', 'name', '-o'), ('user.absent', 'name', '--help'), ('user.present', 'password', '$6$a$b:0:0'),
  ('user.present', 'fullname', 'a:0'), ('user.present', 'groups', 'adm,root'), ('group.present', 'name', '-f'),
  ('cron.present', 'user', '-r'), ('cron.present', 'minute', '* * * * * pwned #'), ('cron.env_present', 'name', '@reboot'),
  ('ssh_auth.present', 'options', 'no-pty ssh-ed25519 ' ~ key ~ ' pwned'), ('ssh_known_hosts.present', 'name', '-f/etc/shadow'),
  ('host.present', 'name', 'a pwned'), ('host.present', 'ip', '10.0.0.1 pwned'), ('alias.present', 'name', 'a:pwned'),
  ('sysctl.present', 'name', '/../../etc/hosts'), ('sysctl.present', 'name', 'net.//.//.//.etc.hosts'),
  ('timezone.system', 'name', '../../../etc/shadow'), ('locale.present', 'name', '--purge'), ('locale.system', 'name', '$(pwned)'),
  ('kmod.present', 'name', '-a'), ('kmod.absent', 'name', '-f'), ('acl.present', 'acl_name', 'nobody:r,other:'),
  ('acl.present', 'perms', 'r,other::rwx'), ('mount.mounted', 'device', '--all'), ('mount.swap', 'name', '--all'),
] %}
{% macro try(state, argument, value) %}
{% set arguments = dict(sound.get(state, {}), **{argument: value}) %}
{{ [state, argument, value] | join(' ') | json }}:
  {{ state }}:
  {% for name, value in arguments.items() %}
    - {{ name }}: {{ value | json }}
  {% endfor %}
{% endmacro %}
{% for state, arguments in sound.items() %}
{% if pillar.get('sound') %}{{ try(state, 'name', arguments.name) }}{% continue %}{% endif %}
{% for argument, value in arguments.items() %}{{ try(state, argument, value ~ line) }}{% endfor %}
{% endfor %}
{% for state, argument, value in odd if not pillar.get('sound') %}{{ try(state, argument, value) }}{% endfor %}
-- states/secret.sls --
hashed:
  user.present: [password: $6$salt$hunter2{{ pillar.round }}]
plain:
  user.present: [password: hunter2{{ pillar.round }}, hash_password: True]
/srv/share:
  mount.mounted: [device: //server/share, fstype: cifs, mkmnt: True, opts: 'password=hunter2']
"#;

const FILES: &str = "cat /etc/passwd /etc/shadow /etc/group /etc/hosts /etc/fstab /etc/localtime /proc/mounts | cksum
    find /etc/aliases /etc/sysctl.d /etc/ssh /root/.ssh /var/spool/cron -type f 2>/dev/null | sort; getfacl spy";

/// One container serves them all, because starting it is most of the cost.
#[test]
fn on_a_real_machine() {
    let Some(twin) = Twin::start(CASE) else { return };
    text_cannot_pose_as_an_option_or_a_line(&twin);
    passwords_reach_neither_output_nor_arguments(&twin);
    asks_a_host_for_its_keys(&twin);
    managing_keys_from_a_source_revokes_only_the_others(&twin);
    a_move_to_another_file_system_keeps_acls(&twin);
    a_crontab_download_need_not_be_kept(&twin);
    mounts_settle(&twin);
    nothing_is_removed_through_a_mount(&twin);
    a_device_that_cannot_be_looked_up_is_not_taken_for_unmounted(&twin);
    a_refused_parameter_is_not_kept_for_the_next_boot(&twin);
    sets_the_hardware_clock_to_utc(&twin);
    only_those_who_are_not_root_need_systemctl_for_a_status(&twin);
}

fn text_cannot_pose_as_an_option_or_a_line(twin: &Twin) {
    // Without the one bad value, each would do its work.
    twin.call("state.apply hostile test=True 'pillar={sound: true}'").exits(0);
    let before = twin.run(FILES).stdout;
    let report = twin.call("state.apply hostile").returned();
    let states = report.as_object().unwrap();
    assert_eq!(states.len(), 68);
    for state in states.values() {
        assert_eq!((&state["result"], &state["changes"]), (&json!(false), &json!({})), "{state}");
    }
    assert_eq!(twin.run(FILES).stdout, before);

    twin.call("state.single cron.present job 'comment=\"a\\n* * * * * b\"'").exits(0);
    assert_eq!(twin.run("crontab -l | grep -v ^#").stdout, "* * * * * job\n");
}

fn passwords_reach_neither_output_nor_arguments(twin: &Twin) {
    twin.run(
        "for name in useradd usermod chpasswd passwd chage mount; do ln -s /case/spy /usr/local/sbin/$name; done
         cp mount.cifs /sbin",
    )
    .exits(0);
    for (round, test) in [(1, true), (1, false), (2, true), (2, false)] {
        let call = format!("-l debug state.apply secret test={test} 'pillar={{round: {round}}}'");
        twin.call(&call).exits(0).never_says("hunter2").never_says("$6$");
    }
    twin.call("mount.mount /srv/guessed //server/other mkmnt=True opts=password=hunter2");
    twin.run("cat arguments")
        .says("/srv/guessed")
        .says("chpasswd")
        .says("mount.cifs")
        .never_says("hunter2")
        .never_says("$6$");
    twin.run("cat received; grep ^hashed /etc/shadow").says("hunter2\n").says("$6$salt$hunter22");
    let crypt = "import crypt, spwd; known = spwd.getspnam('plain')[1]; assert crypt.crypt('hunter22', known) == known";
    twin.run(&format!("python3 -c \"{crypt}\"; rm /usr/local/sbin/*")).exits(0);
    assert_eq!(
        twin.call("state.apply secret 'pillar={round: 2}'").state("plain")["changes"],
        json!({})
    );
}

fn asks_a_host_for_its_keys(twin: &Twin) {
    let present = |more: &str| {
        twin.call(&format!("state.single ssh_known_hosts.present 127.0.0.1 {more}"))
            .state("127.0.0.1")
    };
    assert_eq!(present("fingerprint=aa:bb")["result"], false);
    twin.run("test ! -e /etc/ssh/ssh_known_hosts").exits(0);
    assert_eq!(present("")["changes"]["new"].as_array().map(Vec::len), Some(3));
    assert_eq!(present("")["changes"], json!({}));
    let key = twin.run("cut -d' ' -f2 /etc/ssh/ssh_host_ed25519_key.pub").stdout;
    let both = present(&format!("fingerprint=aa:bb enc=ssh-ed25519 key={}", key.trim()));
    assert!(both["result"] == true && both["warnings"].to_string().contains("not used"), "{both}");
    // The host is trusted, so it is only the login that fails.
    twin.run("ssh -o BatchMode=yes 127.0.0.1 true").says("Permission denied");
}

fn managing_keys_from_a_source_revokes_only_the_others(twin: &Twin) {
    twin.run(
        "for key in listed served other; do ssh-keygen -q -t ed25519 -N '' -C $key -f $key; done
         useradd -d /dev/null homeless; useradd -m keeper; mkdir ~keeper/.ssh
         cat listed.pub other.pub >~keeper/.ssh/authorized_keys; chown -R keeper ~keeper",
    )
    .exits(0);
    let manage = "state.single ssh_auth.manage x user=keeper source=/case/served.pub";
    let names = || twin.run("cut -d' ' -f3 ~keeper/.ssh/authorized_keys").stdout;
    twin.call(&format!("{manage} \"ssh_keys=[$(cat listed.pub)]\"")).exits(0);
    assert_eq!(names(), "listed\nserved\n");
    twin.call(&format!("{manage} 'ssh_keys=[]'")).exits(0);
    assert_eq!(names(), "served\n");
    twin.call("ssh.auth_keys").exits(0).says("served");
}

fn a_move_to_another_file_system_keeps_acls(twin: &Twin) {
    twin.run("install -m 600 /dev/null guarded; setfacl -m u:nobody:rw guarded").exits(0);
    twin.call("file.move /case/guarded /run/guarded").exits(0);
    twin.run("getfacl /run/guarded").says("user:nobody:rw-").says("group::---");
}

fn a_crontab_download_need_not_be_kept(twin: &Twin) {
    twin.run(
        "echo '@daily fetched' >table; systemd-run python3 -m http.server -b 127.0.0.1 -d /case 8000
         timeout 60 bash -c 'until : </dev/tcp/127.0.0.1/8000; do sleep 0.1; done'",
    )
    .exits(0);
    for (keep, status) in [(true, 0), (false, 1)] {
        let source = "http://127.0.0.1:8000/table skip_verify=True";
        twin.call(&format!("state.single cron.file {source} keep_source={keep}")).exits(0);
        twin.run("find /var/cache -path '*extrn_files*' -name table | grep .").exits(status);
    }
}

fn a_device_that_cannot_be_looked_up_is_not_taken_for_unmounted(twin: &Twin) {
    let unmounted = || twin.call("state.single mount.unmounted /dev device=LABEL=none test=True");
    unmounted().exits(0).says("is not mounted");
    twin.run("ln -s /bin/false /usr/local/sbin/blkid").exits(0);
    unmounted().says("`blkid` failed");
    twin.run("rm /usr/local/sbin/blkid").exits(0);
}

fn mounts_settle(twin: &Twin) {
    let mounted = |place: &str, arguments: &str| {
        let call = format!("state.single mount.mounted '{place}' mkmnt=True {arguments}");
        twin.call(&call).exits(0).state(place)["changes"].take()
    };
    let sized =
        |options: &str| mounted("/a b", &format!("device=tmpfs fstype=tmpfs opts={options}"));
    assert_eq!(sized("size=1M,mode=0750,exec,noatime"), json!({"mount": true, "persist": "new"}));
    assert_eq!(sized("size=1M,mode=0750,exec,noatime"), json!({}));
    twin.run("umount '/a b'; mount '/a b'").exits(0);
    assert!(sized("size=1M,mode=0750,noatime,nodev")["umount"].is_string());
    twin.run("findmnt '/a b'").says("nodev");
    assert!(sized("size=1M,mode=0750,noatime")["umount"].is_string());
    twin.run("findmnt '/a b'").never_says("nodev");

    let bound = |source: &str| mounted("/bound", &format!("device={source} fstype=none opts=bind"));
    assert_eq!(bound("/etc")["mount"], true);
    assert_eq!(bound("/etc"), json!({}));
    assert!(bound("/case")["umount"].is_string());
    twin.call("state.single mount.mounted /bound device=/dev/nowhere fstype=ext4")
        .says("does not exist");
    twin.run("test -e /bound/spy").exits(0);
}

fn a_refused_parameter_is_not_kept_for_the_next_boot(twin: &Twin) {
    for (name, complaint) in [("ip_default_ttl", "nvalid argument"), ("nowhere", "no parameter")] {
        twin.call(&format!("state.single sysctl.present net.ipv4.{name} value=999"))
            .says(complaint);
    }
    twin.run("test ! -e /etc/sysctl.d/99-salt.conf").exits(0);
}

fn sets_the_hardware_clock_to_utc(twin: &Twin) {
    twin.run("printf '0.0 0 0\\n0\\nLOCAL\\n' >/etc/adjtime").exits(0);
    let state = twin.call("state.single timezone.system Asia/Tokyo").state("Asia/Tokyo");
    assert_eq!(state["changes"], json!({"timezone": "Asia/Tokyo", "utc": true}));
    twin.run("timedatectl show").says("LocalRTC=no").says("Timezone=Asia/Tokyo");
}

fn only_those_who_are_not_root_need_systemctl_for_a_status(twin: &Twin) {
    twin.run("ln -s /case/spy /usr/local/bin/systemctl; : >arguments; chmod 666 arguments")
        .exits(0);
    for (user, needs) in [("root", false), ("nobody", true)] {
        for (unit, answer) in [("systemd-journald", "True"), ("nowhere", "False")] {
            let call = format!("salar call -c conf --local service.status {unit}");
            twin.run(&format!("setpriv --reuid={user} {call}")).says(answer);
        }
        assert_eq!(twin.run("cat arguments").stdout.contains("systemctl"), needs);
    }
}

fn nothing_is_removed_through_a_mount(twin: &Twin) {
    let setup = "useradd -m leaver; mkdir -p /shared '/home/leaver/a b/in' /home/leave; echo kept >/shared/file
        mount --bind /shared '/home/leaver/a b/in'";
    twin.run(setup).exits(0);
    for state in [
        "file.absent '/home/leaver/a b'",
        "file.absent '/home/leaver/a b/in'",
        "virtualenv.managed /home/leaver clear=True venv_bin=true",
    ] {
        twin.call(&format!("state.single {state}")).exits(2).says("a file system is mounted on");
    }
    twin.call("state.single file.absent /home/leave").exits(0);
    for state in [
        "file.tidied /home/leaver rmdirs=True",
        "file.directory /home/leaver clean=True exclude_pat=*keep",
    ] {
        twin.run("touch /shared/keep /home/leaver/stray").exits(0);
        twin.call(&format!("state.single {state}")).exits(0);
        twin.run("test ! -e /home/leaver/stray").exits(0);
    }
    twin.call("state.single user.absent leaver purge=True").exits(0).says("The home folder stays");
    assert_eq!(
        twin.run("cat /shared/file; umount '/home/leaver/a b/in'").exits(0).stdout,
        "kept\n"
    );
}
