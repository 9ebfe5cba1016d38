//! The same states on dnf 4 and on dnf5.

use serde_json::{Value, json};

use crate::lab::{Container, INCUS};
use crate::scratch::{Ran, SALAR, repository};

const PREPARE: &str = r#"
mkdir -p /case /srv/r/main /srv/r/low /etc/yum.repos.d; cd /case
printf 'id: dnf\nfile_client: local\ngrains: {os_family: RedHat}\n' >minion
sed -i 's/^enabled.*/enabled=false/' /etc/dnf/*plugins/local.conf
make() { # repository name version [field]
    printf '%s\n' "Name: $2" "Version: $3" 'Release: 1' "$4" 'Summary: x' 'License: x' 'BuildArch: noarch' '%description' '%files' >x.spec
    rpmbuild --quiet -bb --define "_rpmdir /srv/r/$1" --define '__os_install_post %{nil}' x.spec
}
make main ranked 1.0; make main ranked 2.0; make low ranked 9.0; make low only-low 1.0
make main stuck 1.0; make main stuck 2.0 'Requires: nothing'
make main slim 1.0; make main full 1.0 'Conflicts: slim'; make main shut-out 1.0
for name in must usual extra other; do make main $name 1.0; done
cat >comps.xml <<'END'
<?xml version="1.0" encoding="UTF-8"?>
<comps>
<group><id>tools</id><name>Demo Tools</name><description>Some tools.</description><default>false</default><uservisible>true</uservisible><packagelist>
<packagereq type="mandatory">must</packagereq><packagereq type="default">usual</packagereq>
<packagereq type="optional">extra</packagereq><packagereq type="default">unbuilt</packagereq></packagelist></group>
<group><id>more</id><name>More</name><description>More.</description><uservisible>false</uservisible><packagelist><packagereq type="mandatory">other</packagereq></packagelist></group>
<group><id>spare</id><name>Spare</name><description>Spare.</description><packagelist><packagereq type="mandatory">extra</packagereq></packagelist></group>
<environment><id>all-environment</id><name>Everything Here</name><description>All.</description><grouplist><groupid>tools</groupid><groupid>more</groupid></grouplist><optionlist><groupid>spare</groupid></optionlist></environment>
</comps>
END
createrepo_c --quiet -g /case/comps.xml /srv/r/main; createrepo_c --quiet /srv/r/low
printf '[first]\nname=first\nbaseurl=file:///srv/r/main\ngpgcheck=0\npriority=10\nexcludepkgs=shut-out\n' >/etc/yum.repos.d/first.repo
printf '[low]\nname=low\nbaseurl=file:///srv/r/low\ngpgcheck=0\n' >/etc/yum.repos.d/low.repo
"#;

struct Machine(Container);

impl Machine {
    /// `image` is the argument of `dev/lab` that builds it.
    fn start(image: &str) -> Self {
        let built =
            std::process::Command::new(repository().join("dev/lab")).arg(image).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        let (image, container) = (String::from_utf8(built.stdout).unwrap(), INCUS.reserve());
        let name = &container.name;
        INCUS.cli(&format!("launch {} {name}", image.trim())).exits(0);
        let device =
            format!("program disk source='{SALAR}' path=/usr/local/bin/salar readonly=true");
        INCUS.cli(&format!("config device add {name} {device}")).exits(0);
        container.run(PREPARE).exits(0);
        Self(container)
    }

    fn call(&self, line: &str) -> Ran {
        self.0.run(&format!("salar call -c /case --local --out json {line}"))
    }

    fn state(&self, line: &str) -> Value {
        let returned = self.call(&format!("state.single {line}")).returned();
        returned
            .as_object()
            .and_then(|all| all.values().next())
            .unwrap_or_else(|| panic!("{returned}"))
            .clone()
    }

    /// Applies a state, checks the new version of each package that changed, and that nothing is left to do.
    #[track_caller]
    fn settles(&self, line: &str, expected: Value) {
        let state = self.state(line);
        assert_eq!(state["result"], true, "{state}");
        let changes = state["changes"].as_object().unwrap().iter();
        let new: Value = changes
            .map(|(name, change)| (name, change.get("new").unwrap_or(change).clone()))
            .collect();
        assert_eq!(new, expected, "{line}");
        let again = self.state(&format!("{line} test=True"));
        assert_eq!(again["result"], true, "{again}");
    }

    fn heeds_priorities(&self) {
        assert_eq!(
            self.call("pkg.latest_version ranked only-low").returned(),
            json!({ "ranked": "2.0-1", "only-low": "1.0-1" })
        );
        self.0.run("rpm -i /srv/r/main/noarch/ranked-1.0*").exits(0);
        assert_eq!(self.call("pkg.list_upgrades").returned(), json!({ "ranked": "2.0-1" }));
        self.settles("pkg.latest ranked", json!({ "ranked": "2.0-1" }));
        assert_eq!(self.state("pkg.uptodate all test=True")["result"], true);
        self.0.run("rpm -i /srv/r/main/noarch/stuck-1.0*").exits(0);
        self.call("state.single pkg.uptodate all setopt=best=False").says("as asked with stuck");
    }

    fn takes_salts_arguments(&self) {
        self.0.run("rpm -i /srv/r/main/noarch/slim-*").exits(0);
        self.settles("pkg.installed full", json!({ "full": "1.0-1", "slim": "" }));
        let unusual = "disableexcludes=all disablerepo=unknown,low";
        self.settles(&format!("pkg.installed shut-out {unusual}"), json!({ "shut-out": "1.0-1" }));
        assert_eq!(self.call(&format!("pkg.latest_version only-low {unusual}")).returned(), "");
    }

    fn installs_groups(&self) {
        let info = self.call("pkg.group_info tools").returned();
        assert_eq!(
            (&info["group"], &info["default"]),
            (&json!("Demo Tools"), &json!(["unbuilt", "usual"]))
        );
        self.call("state.single pkg.group_installed tools skip=must").says("cannot be skipped");
        self.call("state.single pkg.group_installed nothing").says("no repository has the group");
        self.settles(
            "pkg.group_installed 'Demo Tools' 'skip=[usual]' 'include=[only-low]'",
            json!({ "must": "1.0-1", "only-low": "1.0-1" }),
        );
        let diff = self.call("pkg.group_diff tools").returned();
        assert_eq!(diff["mandatory"], json!({ "installed": ["must"], "not installed": [] }));
        self.settles(
            "pkg.installed '@^Everything Here'",
            json!({ "other": "1.0-1", "usual": "1.0-1" }),
        );
        assert_eq!(
            self.call("pkg.group_install spare").returned(),
            json!({ "extra": { "old": "", "new": "1.0-1" } })
        );
        self.call("state.single pkg.removed @tools").says("can only be installed");
    }

    fn foresees_a_new_repository(&self) {
        let states = "new: {pkgrepo.managed: [baseurl: 'file:///srv/r/low']}\nranked: {pkg.latest: [fromrepo: new]}";
        self.0.run(&format!("cd /case; mkdir states; echo \"{states}\" >states/new.sls")).exits(0);
        let planned = self.call("--file-root /case/states state.apply new test=True");
        assert_eq!(planned.state("ranked")["result"], json!(null), "{}", planned.stdout);
        assert_eq!(self.state("pkg.latest ranked fromrepo=new test=True")["result"], false);
    }

    fn does_it_all(&self) {
        self.foresees_a_new_repository();
        self.heeds_priorities();
        self.takes_salts_arguments();
        self.installs_groups();
    }
}

#[test]
fn on_dnf4() {
    if INCUS.is_up() {
        Machine::start("twin").does_it_all();
    }
}

#[test]
fn on_dnf5() {
    if !INCUS.is_up() {
        return;
    }
    let machine = Machine::start("dnf5");
    machine.does_it_all();

    let enabled = || machine.0.run("dnf5 -q repo list | tail -n +2 | cut -d' ' -f1 | xargs").stdout;
    machine.0.run("dnf5 config-manager setopt --create-missing-dir low.enabled=0").exits(0);
    machine.call("pkg.mod_repo low cost=5").exits(0);
    assert_eq!(enabled(), "first\n");
    machine.settles("pkgrepo.managed low enabled=True", json!({ "enabled": "1" }));
    assert_eq!(enabled(), "first low\n");
    let vendor =
        "cd /usr/share/dnf5; rm /etc/dnf/repos.override.d/*; mv /etc/yum.repos.d/low.repo repos.d
        printf '[*]\\nenabled=0\\n' >repos.override.d/20-all.repo";
    machine.0.run(vendor).exits(0);
    machine.settles("pkgrepo.managed low enabled=True", json!({ "enabled": "1" }));
    assert_eq!(enabled(), "low\n");
    machine.settles("pkgrepo.absent low", json!({ "repo": "low" }));
    assert_eq!(enabled(), "\n");

    // Before 5.4, dnf5 gives up when another transaction holds its lock.
    let refusing = r#"cat >/usr/local/bin/dnf5 <<'END'
#!/bin/sh
case $* in *remove*) mkdir /refused 2>/dev/null && echo 'Failed to obtain rpm transaction lock.' >&2 && exit 1; esac
exec /usr/bin/dnf5 "$@"
END
chmod +x /usr/local/bin/dnf5"#;
    machine.0.run(refusing).exits(0);
    machine.settles("pkg.removed extra", json!({ "extra": "" }));
    machine.0.run("test -d /refused").exits(0);
}
